"""`cinbox judge`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..judge import Results, Rules, find_submissions, find_tests, judge
from .arguments import GROUPS, CommandLine, Option, UsageError, seconds, size, size_limit
from .judge_outputs import OUTPUTS, Values, check_outputs, write_outputs
from .judge_reports import as_json, print_table
from .judge_similar import SIMILAR_OPTIONS, print_similar, read_starter, with_similar
from .render import printable

_MOST_SKIPPED_NAMED = 5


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
    "Tests": [
        Option("--tests", "FOLDER", str, "holds each NAME.in with its NAME.out or NAME.ans"),
        Option(
            "--tolerance", "ERROR", _tolerance, "accept numbers within this relative or absolute error, such as 1e-6"
        ),
        Option("--all-tests", "", None, "go on after a submission's first failure"),
    ],
    "Limits": [
        Option("--timeout", "SECONDS", seconds, "for each test (default 2)"),
        Option("--mem-size", "BYTES", size, "for each test (default 256M)"),
        Option("--max-output", "BYTES", size_limit, "for each test (default 64M)"),
        _SHARED["--max-instructions"],
        Option("--compile-timeout", "SECONDS", seconds, "for each submission (default 20)"),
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

Runs each submission (a program, or a folder of programs) in a sandbox on each test, and compares its output.
"""
_ENDING = """
Verdicts: AC accepted, WA wrong answer, TLE time, MLE memory, OLE output, RE run-time error, CE compile error.

Example:
  cinbox judge submissions --tests tests --timeout 1 --csv grades.csv"""


def run_judge(words: list[str]) -> int:
    line = CommandLine(words, OPTIONS)
    values = {name.replace("-", "_"): value for name, value in line.values.items()}
    if line.stray:
        CommandLine(line.stray, OPTIONS)  # There is no program to take it, so this refuses it.
    if "help" in values:
        from .help import describe

        print(_USAGE + describe(OPTIONS) + _ENDING)
        return 0
    if not line.positional or "tests" not in values:
        raise UsageError("judge needs SUBMISSION... and --tests FOLDER; see cinbox judge --help")
    rules = Rules(**{name: values[name] for name in Rules._fields if name in values}, cache="no_cache" not in values)
    skipped: list[Path] = []
    tests, submissions = find_tests(values["tests"]), find_submissions(line.positional, skipped.append)
    _note_skipped([path for path in skipped if not _is_part_of_tests(path, values["tests"])])
    test_files = [file for test in tests for file in (test.input, test.expected) if isinstance(file, str)]
    check_outputs(values, [*(each.path for each in submissions), *test_files], students=len(submissions))
    starter = read_starter(line)
    with _progress(len(submissions)) as advance:
        reports = judge(submissions, tests, rules, jobs=values.get("jobs"), dask=values.get("dask"), on_report=advance)
    results = Results(tuple(tests), tuple(reports))
    if "similar" in values:
        results = with_similar(results, starter)
    try:
        write_outputs(results, values)
    finally:
        _print_results(results, values)
    return 0


def _is_part_of_tests(path: Path, tests: str) -> bool:
    return path.suffix.lower() in (".in", ".out", ".ans") or path.resolve() == Path(tests).resolve()


def _note_skipped(paths: list[Path]) -> None:
    if paths:
        names = ", ".join(map(str, paths[:_MOST_SKIPPED_NAMED]))
        if len(paths) > _MOST_SKIPPED_NAMED:
            names += f", and {len(paths) - _MOST_SKIPPED_NAMED} more"
        print(printable(f"cinbox: not a program, so not judged: {names}"), file=sys.stderr)


def _print_results(results: Results, values: Values) -> None:
    if "json" in values:
        print(as_json(results))
    else:
        print_table(results)
    if results.similar is not None:
        print_similar(results.similar, beside_json="json" in values)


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
