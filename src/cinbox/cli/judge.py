"""`cinbox judge`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..base.options import size
from ..judge import Results, Rules, add_absent, find_submissions, judge, load_problem
from ..judge.problems import Problem
from ..judge.records import Submission
from ..judge.settings import COMPARISONS, SETTINGS_FILE
from .arguments import GROUPS, CommandLine, Option, UsageError, seconds, size_limit
from .judge_outputs import OUTPUTS, Values, check_outputs, write_outputs
from .judge_reports import as_json, print_table
from .judge_similar import SIMILAR_OPTIONS, print_similar, read_starter, similar_pairs
from .render import printable


def _count(text: str) -> int:
    if (value := int(text)) < 1:
        raise ValueError(text)
    return value


def _tolerance(text: str) -> float:
    if not 0 <= (value := float(text)) < float("inf"):
        raise ValueError(text)
    return value


_SHARED = {option.names[-1]: option for group in GROUPS.values() for option in group}
OPTIONS = {
    "Students": [
        Option("--roster", "FILE", str, "a CSV file of the class, so that those who are absent get a row too"),
        Option("--main", "NAME", str, "the file to start from, where a student has several; it may be repeated"),
        Option("--student", "NAME", str, "take all that is named for this one student's work"),
    ],
    "Tests": [
        Option("--tests", "FOLDER", str, "a folder or zip of tests, or a problem package; it may be repeated"),
        Option(
            "--settings", "FILE", str, f"points, hidden tests and options (default: {SETTINGS_FILE} with the tests)"
        ),
        Option("--all-tests", "", None, "run even the tests that cannot change a score, and list them all in JSON"),
        Option("--fail-fast", "", None, "stop at a submission's first failure; the other tests score nothing"),
    ],
    "Grading": [
        Option(
            "--compare", "UNIT", COMPARISONS, "lines (the default), or tokens, between which any white space will do"
        ),
        Option(
            "--tolerance", "ERROR", _tolerance, "accept numbers within this relative or absolute error, such as 1e-6"
        ),
        Option("--checker", "FILE", str, "a program whose check(input, answer, output) gives a share from 0 to 1"),
        Option("--interactor", "FILE", str, "a program whose interact(input, answer) talks with the submission"),
        Option("--driver", "FILE", str, "a program whose main calls the student's functions; one for each language"),
        Option("--trust-validators", "", None, "build and run validators in C++ or Python, outside the sandbox"),
    ],
    "Limits": [
        Option("--timeout", "SECONDS", seconds, "processor time for each test (default 2)"),
        Option("--mem-size", "BYTES", size, "for each test (default 256M)"),
        Option("--max-output", "BYTES", size_limit, "for each test (default 64M)"),
        _SHARED["--max-instructions"],
        Option("--compile-timeout", "SECONDS", seconds, "for each submission (default 20)"),
        Option("--checker-timeout", "SECONDS", seconds, "for a checker or an interactor on each test (default 10)"),
    ],
    "Reports": [
        Option("--json", "", None, "print JSON instead of a table"),
        *(output.option for output in OUTPUTS),
        *SIMILAR_OPTIONS,
    ],
    "Running": [
        Option("-j --jobs", "N", _count, "how many at once (default: one for each core)"),
        Option("--dask", "ADDRESS", str, "use the Dask cluster with this scheduler"),
        Option("--seed", "N", int, "start the random numbers of each test as srand(N) would (default 0)"),
        *(_SHARED[name] for name in ("--optimize", "--gc", "--no-cache", "--debug", "--help")),
    ],
}
_USAGE = """\
usage: cinbox judge SUBMISSION... --tests FOLDER [options]

Runs each student's program in a sandbox on each test, and scores it. A SUBMISSION is a program, a student's folder or
zip, a folder of those, or a download from Moodle, Canvas, Blackboard or GitHub Classroom.
"""
_ENDING = """
Verdicts: AC accepted, WA wrong answer, TLE time, MLE memory, OLE output, RE run-time error, CE compile error,
NS no program submitted, JE judge error.

Example:
  cinbox judge submissions --tests tests --timeout 1 --csv grades.csv"""


def run_judge(words: list[str]) -> int:
    line = CommandLine(words, OPTIONS)
    line.expand_wildcards()
    values = {name.replace("-", "_"): value for name, value in line.values.items()}
    if line.stray:
        CommandLine(line.stray, OPTIONS)  # There is no program to take it, so this refuses it.
    if "help" in values:
        from .help import describe

        print(_USAGE + describe(OPTIONS) + _ENDING)
        return 0
    if line.positional and "similar" in values and "tests" not in values:
        _only_compare(line, values)
        return 0
    if not line.positional or "tests" not in values:
        raise UsageError("judge needs SUBMISSION... and --tests FOLDER; see cinbox judge --help")
    problem = _load_problem(line, values)
    submissions = _find_submissions(line, values, problem)
    check_outputs(values, _inputs(line, problem, submissions), students=len(submissions))
    starter = read_starter(line)
    with _progress(len(submissions)) as advance:
        where = {"jobs": values.get("jobs"), "dask": values.get("dask")}
        reports = judge(submissions, problem.tests, problem.rules, problem.scoring, **where, on_report=advance)
    results = Results(tuple(problem.tests), tuple(reports))
    if "similar" in values:
        results = results._replace(similar=similar_pairs(submissions, starter))
    try:
        write_outputs(results, values)
    finally:
        if "json" in values:
            print(as_json(results, lists_all=problem.rules.all_tests or problem.scoring is not None))
        else:
            print_table(results)
        if results.similar is not None:
            print_similar(results.similar, beside_json="json" in values)
    return 0


def _only_compare(line: CommandLine, values: Values) -> None:
    for key in ("json", *(output.key for output in OUTPUTS)):
        if key in values:
            raise UsageError(f"--{key} needs --tests FOLDER")
    starter = read_starter(line)
    print_similar(similar_pairs(_find_submissions(line, values), starter), beside_json=False)


def _note(text: str) -> None:
    print(printable(f"cinbox: {text}"), file=sys.stderr)


def _load_problem(line: CommandLine, values: Values) -> Problem:
    names = (*Rules._fields, "main", "settings", "checker", "trust_validators")
    options = {name: values[name] for name in names if name in values}
    if "no_cache" in values:
        options["cache"] = False
    return load_problem(line.all("tests"), _note, drivers=line.all("driver"), **options)


def _named_files(line: CommandLine) -> list[str]:
    """The teacher's own, which are no submissions even if they lie among them."""
    return [
        path
        for option in ("tests", "roster", "settings", "checker", "interactor", "driver", "starter")
        for path in line.all(option)
    ]


def _find_submissions(line: CommandLine, values: Values, problem: Problem | None = None) -> list[Submission]:
    skipped: list[str] = []
    outputs = [values[output.key] for output in OUTPUTS if output.key in values]
    submissions = find_submissions(
        line.positional,
        skipped.append,
        main=line.all("main") or (problem.main if problem else None),
        drivers=problem.rules.drivers if problem else (),
        student=values.get("student"),
        exclude=_named_files(line) + outputs,
    )
    skipped = [path for path in skipped if not path.lower().endswith((".in", ".out", ".ans"))]
    if skipped:
        _note(f"not a program, so not judged: {', '.join(skipped)}")
    return add_absent(submissions, values["roster"], _note) if "roster" in values else submissions


def _inputs(line: CommandLine, problem: Problem, submissions: list[Submission]) -> list[str]:
    tests = [file for test in problem.tests for file in (test.input, test.expected) if isinstance(file, str)]
    return [*line.positional, *_named_files(line), *tests, *(path for each in submissions for path in each.paths)]


@contextmanager
def _progress(total: int) -> Iterator[Callable[[object], None]]:
    if not sys.stderr.isatty():
        yield lambda report: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("Judging", total=total)
        yield lambda report: progress.advance(task)
