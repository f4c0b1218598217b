"""Checkers, interactors, drivers and validators, and the fairness of verdicts."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import needs
import psutil
import pytest
from judge_files import ADD_ONE, pairs, write

from cinbox import Error
from cinbox.judge import find_submissions, judge, load_problem


@pytest.fixture
def grade(tmp_path):
    """The reports of a class, by student."""

    def run(students, tests, **options):
        write(tmp_path, {"class": students, "tests": tests})
        problem = load_problem(tmp_path / "tests", trust_validators=True, optimize=0, **options)
        reports = judge(find_submissions([tmp_path / "class"]), problem.tests, problem.rules, problem.scoring, jobs=1)
        return {report.student: report for report in reports}

    return run


def program(statements):
    return f"function main() {{ {statements} }}"


def verdicts_follow_names(reports):
    assert {name: each[1:3] for name, each in reports.items() if each.verdict != name.split("-")[0]} == {}


def test_projects_excerpts_and_saved_files(grade):
    students = {
        "AC": {
            "src/main.cin": 'import "../util.cin"\n' + program("echo()"),
            "util.cin": 'function echo() { print(read_all().replace("\\n", "/")) }',
        },
        "CE": {"main.cin": 'import "./util.cin"\n' + program(""), "util.cin": "\nfunction f() { g() }"},
        "NS": {"essay.pdf": ""},
        "WA.cin": program("println(3)"),
    }
    tests = {"1.in": "\ufeff1\r\n2\r\n", "1.out": "\ufeff1/2/\r\n", "secret": {"2.in": "5\r", "2.out": "5/"}}
    reports = grade(students, tests)
    verdicts_follow_names(reports)
    assert reports["CE"].diagnostics[0][:3] == ("error", "util.cin", 2)
    shown, hidden = reports["WA"].tests
    assert [each.lines for each in shown.excerpts[:3]] == [("1", "2"), ("1/2/",), ("3",)]
    assert hidden.excerpts is None and hidden.message and not hidden.for_student().message


CHECKER = """
int calls
function check(string input, string answer, string output) -> float {
    assert(++calls == 1 && input == "1\\n" && answer == "2\\n")
    if (output == "loop") { while (true) {} }
    print("you gave ", output)
    return parse_float(output)
}"""


def test_a_checker(grade):
    outputs = {"AC": "1", "WA-part": "0.25", "WA": "0", "JE-range": "7", "JE-loop": "loop"}
    students = {f"{name}.cin": program(f'print("{text}")') for name, text in outputs.items()}
    settings = "checker = 'check.cin'\nchecker_timeout = 0.2\ntests.a.points = 8"
    tests = pairs(a=(1, 2)) | {"check.cin": CHECKER, "judge.toml": settings}
    reports = grade(students | {"RE.cin": program("print(1)  exit(1)")}, tests)
    verdicts_follow_names(reports)
    assert (reports["WA-part"].score, reports["WA-part"].max_score, reports["WA-part"].message) == (
        2,
        8,
        "you gave 0.25",
    )


def test_a_checker_in_chill_from_a_zip(tmp_path):
    checker = "(defunc check [input answer output] (if (= answer output) 1 else 0.5))"
    tests = {"1.in": "1", "1.out": "2\n", "2.in": "1", "c.chl": checker, "judge.toml": "checker = 'c.chl'"}
    write(tmp_path, {"a.cin": ADD_ONE, "t.zip": tests})
    problem = load_problem(tmp_path / "t.zip")
    assert judge(find_submissions([tmp_path / "a.cin"]), problem.tests, problem.rules)[0].score == 1.5


INTERACTOR = """
function interact(string input, string answer) -> float {
    println(atoi(input))
    int reply = read_int()
    assert(reply != 13)
    return reply == atoi(answer) ? 1.0 : 0.0
}"""
HOST_INTERACTOR = """
import sys
print(open(sys.argv[1]).read(), end="", flush=True)
reply = sys.stdin.readline()
assert reply != "13\\n"
sys.exit(42 if reply == open(sys.argv[2]).read() else 43)
"""
TALKERS = {
    "AC.cin": ADD_ONE,
    "JE.cin": program("println(13)"),
    "RE-first.cin": program("assert(read_int() == 0)"),
    "RE-last.cin": program("println(read_int() + 1)  read_int()"),
    "TLE-deadlock.cin": program("read_int()  read_int()"),
    "TLE-loop.cin": program("while (true) {}"),
    "WA-silent.cin": program(""),
    "WA-words.cin": program('println("two")'),
    "WA-then-fails.cin": program("println(5)  exit(1)"),
    "WA-then-loops.cin": program("println(5)  while (true) {}"),
    "WA-then-reads.cin": program("println(5)  while (true) read_int()"),
}


@pytest.mark.parametrize(
    "tests",
    [
        {"a.in": "1\n", "a.ans": "2\n", "talk.cin": INTERACTOR, "judge.toml": "interactor = 'talk.cin'"},
        {
            "problem.yaml": "validation: custom interactive",
            "data/secret": pairs(a=(1, 2)),
            "output_validators/talk/talk.py": HOST_INTERACTOR,
        },
    ],
    ids=["sandboxed", "host"],
)
def test_an_interactor(grade, tests):
    if needs.IS_WINE and "problem.yaml" in tests:
        pytest.skip("Wine gives the caller's processor time for any process, so no validator seems idle")
    reports = grade(TALKERS, tests, timeout=0.1)
    verdicts_follow_names(reports)
    assert "deadlock" in reports["TLE-deadlock"].message


def test_drivers(grade):
    next_in_cms = (
        ".exports\n .func next\n.func next\n .arg %1, cms#int64\n .res cms#int64\n call %res, cms#int64#+, %1 1\n"
    )
    students = {
        "AC": {"main.cin": "function next(int n) -> int { return n + 1 }\n" + program("println(0)")},
        "AC-chill 2.chl": "(defunc next [n] (+ n 1))\n(defunc main [] (println 0))",
        "AC-cms.cms": next_in_cms,
        "CE-missing.cin": ADD_ONE,
        "CE-language.asm": "main: halt",
        "RE (1).cin": "\nfunction next(int n) -> int { assert(false)  return 0 }",
    }
    drivers = {
        "main.cin": 'import "./show.cin"\n' + program("show(next(1))"),
        "show.cin": "function show(int n) { println(n) }",
        "driver.chl": "(defunc main [] (println (next 1)))",
        "judge.toml": "driver = ['main.cin', 'driver.chl']",
    }
    reports = grade(students, pairs(a=(1, 2)) | drivers)
    assert reports.pop("RE (1)").tests[0].error[1:3] == ("RE (1).cin", 2)
    verdicts_follow_names(reports)
    assert not reports["AC"].diagnostics
    assert reports["CE-missing"].message == "CE-missing.cin: The tests need next, which this program does not define"


DRIVER = """
import "./model.cin"
import "./given.cin"
struct Tally { int count  function twice() -> int { return 2 * count } }
const int STEP = 1
int count = 1
extern function ask() -> int
function ask() -> int { return 1 }
function hint() -> int { return 1 }
function helper(int n) -> int { return n * count * STEP * ask() * one() }
function main() {
    Tally tally = {1}
    println(f"{helper(next(1)) + model(1) - tally.twice() * tally.count}")
}
"""


def test_a_driver_keeps_its_own_names(grade):
    def student(value, before=""):
        return f"{before}\nfunction next(int n) -> int {{ return {value} }}"

    students = {
        "AC-clash.cin": student(
            "helper(n)", "const int STEP = 4  int count = 5\nfunction helper(int n) -> int { return n + count - STEP }"
        ),
        "AC-shared.cin": student("n + ask() * hint() * one()", 'import "./given.cin"'),
        "CE-model.cin": student("model(n)"),
        "CE-extern.cin": student("model(n)", "extern function model(int n) -> int"),
        "CE-guess.cin": student("mode(n)"),
    }
    drivers = {
        "driver.cin": DRIVER,
        "model.cin": "function model(int n) -> int { return n + 1 }",
        "given.cin": "function one() -> int { return 1 }",
        "judge.toml": "driver = 'driver.cin'",
    }
    reports = grade(students, pairs(a=(1, 2)) | drivers)
    verdicts_follow_names(reports)
    assert not any("model_" in each.message for each in reports.values())


def test_a_model_solution_beside_the_driver_passes_nobody(grade):
    right, wrong = (f"function next(int n) -> int {{ return n + {step} }}" for step in (1, 2))
    drivers = {
        "driver.cin": 'import "./solution.cin"\n' + program("println(next(1))"),
        "solution.cin": right,
        "judge.toml": "driver = 'driver.cin'",
    }
    students = {"AC": {"solution.cin": right}, "WA": {"solution.cin": wrong}, "CE.cin": wrong}
    verdicts_follow_names(grade(students, pairs(a=(1, 2)) | drivers))


SCORING_VALIDATOR = """
import sys
_, _, _, feedback, file = sys.argv
score = sys.stdin.read()
open(feedback + "judgemessage.txt", "w").write("got " + score)
open(feedback + file, "w").write(score)
sys.exit({"0": {{no}}, "crash": 0}.get(score, 42))
"""


def test_a_validator_gives_scores(grade):
    tests = {
        "problem.yaml": "problem_format_version: 2025-09\ntype: scoring\nconstants: {'no': 43}",
        "output_validator/v.py": SCORING_VALIDATOR,
        "data/secret": pairs(a=(1, 2), b=(1, 2)),
        "data/secret/test_group.yaml": "output_validator_args: [score.txt]",
        "data/secret/b.yaml": "output_validator_args: [score_multiplier.txt]",
    }
    outputs = {"AC": "0.5", "WA": "0", "JE": "crash", "JE-much": "51"}
    reports = grade({f"{name}.cin": program(f'print("{text}")') for name, text in outputs.items()}, tests)
    verdicts_follow_names(reports)
    assert (reports["AC"].score, reports["AC"].max_score, reports["WA"].message) == (25.5, 100, "got 0")


TALKING_VALIDATOR = """
import sys
status, *files = input().split()
print("for stderr", file=sys.stderr)
for file in files:
    open(sys.argv[3] + file + "message.txt", "w").write("for " + file)
sys.exit(int(status))
"""


def test_a_student_sees_only_the_message_for_teams(grade):
    tests = {
        "problem.yaml": "validation: custom",
        "output_validators/v.py": TALKING_VALIDATOR,
        "data/sample": pairs(a=(1, 2)),
    }
    messages = {
        "43 judge team": ("for judge\nfor team", "for team"),
        "43 judge": ("for judge", "the validator rejected the output"),
        "43": ("for stderr", "the validator rejected the output"),
        "42 judge": ("for judge", ""),
    }
    reports = grade({f"{text}.cin": program(f'print("{text}")') for text in messages}, tests)
    assert {
        text: (each.tests[0].message, each.for_student().tests[0].message) for text, each in reports.items()
    } == messages


def test_passes_and_a_grader(grade):
    again = "import sys\nn = int(input())\nif n < 3: open(sys.argv[3] + 'nextpass.in', 'w').write(str(n))\nsys.exit(42)"
    tests = {
        "problem.yaml": "type: scoring multi-pass",
        "output_validators/v.py": again,
        "graders/g.py": "import sys\nprint('AC', 7 * float(sys.stdin.read().split()[1]))",
        "data/secret": pairs(a=(1, 2)) | {"testdata.yaml": "grading: custom\nrange: 0 10"},
    }
    reports = grade({"AC.cin": ADD_ONE, "JE.cin": program("println(1)")}, tests)
    verdicts_follow_names(reports)
    assert (reports["AC"].score, reports["AC"].max_score) == (7, 10)


TESTLIB_CHECKER = """
#include <stdio.h>
#include "testlib.h"
int main(int count, char **files) {
    int status = 3;
    fscanf(fopen(files[2], "r"), "%d", &status);
    fputs(status == POINTS ? "points 0.5 half" : "as told", stderr);
    return status;
}"""


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_a_testlib_checker(grade):
    statuses = {"AC": 0, "WA": 1, "JE": 3, "WA-points": 7}
    tests = {"01": "", "01.a": "", "check.cpp": TESTLIB_CHECKER, "testlib.h": "#define POINTS 7"}
    reports = grade({f"{name}.cin": program(f"print({status})") for name, status in statuses.items()}, tests)
    verdicts_follow_names(reports)
    assert (reports["WA"].message, reports["WA-points"].score) == ("as told", 0.5)


@pytest.mark.parametrize(
    ("validator", "phrase"),
    [({"v.java": ""}, "Cannot tell how to run"), ({"v.py": "\nprint 'AC'"}, "v.py:2: This is not valid Python 3")],
)
def test_a_validator_that_does_not_build_is_refused(grade, validator, phrase):
    tests = {"problem.yaml": "validation: custom", "data/secret": pairs(a=(1, 2)), "output_validators": validator}
    with pytest.raises(Error, match=phrase):
        grade({"a.cin": ADD_ONE}, tests)


def test_comparing_is_not_charged(grade, tmp_path):
    """The program takes milliseconds, and comparing its output several tenths of a second."""
    student = program('print("1 ".repeat(150000))')
    reports = grade({"AC.cin": student}, pairs(a=("", "1.0 " * 150000)), tolerance=1e-6, timeout=0.1)
    verdicts_follow_names(reports)


@pytest.fixture
def busy_worker(tmp_path):
    """A judge, and its worker in the middle of a run."""
    started = []

    def start(statements, *options):
        write(tmp_path, {"a.cin": program(f'print("-".repeat(100000))  {statements}'), "scratch": {}})
        write(tmp_path, {"tests": pairs(a=("", "-" * 100000))})
        line = [sys.executable, "-m", "cinbox", "judge", "a.cin", "--tests", "tests", *options]
        environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
        started.append(judging := subprocess.Popen(line, cwd=tmp_path, env=environment, stdout=subprocess.PIPE))
        while not any(file.stat().st_size for file in tmp_path.glob("scratch/*/output")):
            assert judging.poll() is None
            time.sleep(0.005)
        return judging, psutil.Process(judging.pid).children()[-1]

    yield start
    for each in started:
        each.kill()
        each.communicate()


@pytest.mark.skipif(os.name != "posix", reason="finds the worker by its parent")
def test_time_without_a_processor_is_not_charged(busy_worker):
    loop = "int x = 1  for (int i = 0; i < 100000000; i++) x = (x * 3 + i) ^ (x >> 7)  assert(x != 0)"
    judging, worker = busy_worker(loop, "--timeout", "1")
    worker.suspend()
    time.sleep(1.1)
    worker.resume()
    assert judging.stdout.read().endswith(b"1 AC\n")


@pytest.mark.skipif(os.name != "posix", reason="finds the worker by its parent")
def test_a_worker_ends_with_the_judge(busy_worker, tmp_path):
    judging, worker = busy_worker("while (true) {}", "--timeout", "60")
    judging.kill()
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert not list(tmp_path.glob("scratch/*"))
