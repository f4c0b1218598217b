"""A reference that may stand for many variables goes through accessors, and must do what any other does."""

import random

import pytest

import cinbox
from cinbox.front.chill import variables

NAMES = "abcdefg"
STATEMENTS = [
    *["(ref {0} {1})"] * 5,
    *["(set {0} {2})", "(set {0} (+ {1} 0.5))", "(let {0} {2})", "(print {0} {1})", "(for {0} in 1 to 2 (print {1}))"],
    "(if (> {0} {1}) (ref {0} {1}))",
    "((function [] (ref r {0}) (ref s r) (set s {2}) (ref r {1}) (print r s)))",
]


def outcome(source, optimize=0):
    try:
        return cinbox.compile(source, language="chill", optimize=optimize, cache=False).run().stdout
    except cinbox.RunError as error:
        return str(error), [str(frame) for frame in error.stack], error.stdout


def random_program(seed):
    chance = random.Random(seed)
    lines = [f"(let {name} {number})" for number, name in enumerate(NAMES)]
    if seed % 3 == 0:
        lines.append("(restrict a Integer)")
    lines += [chance.choice(STATEMENTS).format(*chance.choices(NAMES, k=2), number) for number in range(10, 35)]
    body = "\n".join([*lines, f"(print {' '.join(NAMES)})"])
    return f"(defunc run [] {body}) (run)" if seed % 2 else body


@pytest.mark.parametrize("seed", range(8))
def test_accessors_change_nothing(seed, monkeypatch):
    source = random_program(seed)
    monkeypatch.setattr(variables, "_MOST_TESTED", variables.MAX_LINKED)
    expected = outcome(source)
    monkeypatch.setattr(variables, "_MOST_TESTED", 1 + seed % 4)
    assert outcome(source, optimize=seed % 3) == expected, source


def test_a_module_assigns_its_own_variable_through_a_reference_of_the_file(monkeypatch):
    monkeypatch.setattr(variables, "_MOST_TESTED", 1)
    assert outcome("(module M (let v 1) (defunc put [] (set r 2))) (ref r M.v) (M.put) (print M.v)") == b"2"


def test_code_follows_the_size_of_the_source():
    chain = "(let a0 1)" + "".join(f"(ref a{number + 1} a{number})" for number in range(99))
    source = chain + "(set a99 (+ a98 1))" * 50 + "(print a0)"
    program = cinbox.compile(source, language="chill", optimize=0, cache=False)
    assert program.to_cms().count("\n") < 20 * len(source)
    assert program.run().stdout == b"51"
