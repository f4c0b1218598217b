"""Each exercise of the tour is passed by its solution, and not yet by its starter. test_docs.py runs the examples."""

import re
from pathlib import Path

import pytest

import cinbox

TOUR = (Path(__file__).parent.parent / "docs/tutorial.md").read_text("utf-8")
EXERCISES = dict(re.findall(r"^## ([^\n]*)\n.*?^### Exercise\n(.*?)</details>", TOUR, re.M | re.S))
CHECK = re.compile(r"(?:^```input\n(.*?)^```\n)?^```output\n(.*?)^```\n", re.M | re.S)


def program(exercise, role):
    [source] = re.findall(rf"^```cin {role}\n(.*?)^```\n", exercise, re.M | re.S)
    return cinbox.compile(source, optimize=0)


def test_every_lesson_has_an_exercise():
    assert list(EXERCISES) == re.findall(r"^## (.*)", TOUR, re.M)


@pytest.mark.parametrize("exercise", EXERCISES.values(), ids=EXERCISES)
def test_exercise(exercise):
    inputs, outputs = zip(*CHECK.findall(exercise), strict=True)
    starter, solution = program(exercise, "starter"), program(exercise, "solution")

    def printed(program):
        return tuple(program.run(stdin=given, timeout=60).stdout.decode() for given in inputs)

    assert printed(solution) == outputs != printed(starter)
    assert starter.warnings == solution.warnings == ()
