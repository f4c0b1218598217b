"""The files that `cinbox judge` can write, as one table.

To add one, write a function of the results, and give it a row in OUTPUTS. The command then takes its option, refuses a
bad path before anything runs, and reports a failure to write. A function imports what only it needs.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..base.errors import Error
from ..base.files import write_atomically
from ..judge import Results
from .arguments import Option
from .judge_reports import as_csv

Values = dict[str, Any]  # The options that were given, by their long names, with _ for -.


class Output(NamedTuple):
    """An option whose value is a FILE or a FOLDER, and what writes the results there."""

    option: Option
    write: Callable[[str, Results, Values], None]
    check: Callable[[str, int], None] | None = None  # Given the path and the number of students, before anything runs.

    @property
    def key(self) -> str:
        """The option's name in `Values`."""
        return self.option.names[-1].removeprefix("--").replace("-", "_")


def _write_csv(path: str, results: Results, values: Values) -> None:
    write_atomically(path, [as_csv(results)])


def _check_report(path: str, students: int) -> None:
    from ..judge.reports.folder import ReportFolder

    try:
        ReportFolder(path)
    except OSError as error:
        raise Error(f"Cannot write '{path}': {error.strerror}") from None


def _write_report(path: str, results: Results, values: Values) -> None:
    from ..judge.reports.pages import write_pages

    write_pages(path, results)


def _check_gradescope(path: str, students: int) -> None:
    if students != 1:
        message = f"Cannot write '{path}': Gradescope takes the results of one student, and there are {students}"
        raise Error(message, hint="add --student NAME if all of it is one student's work, or use --csv")


def _write_gradescope(path: str, results: Results, values: Values) -> None:
    from ..judge.reports.gradescope import as_gradescope

    write_atomically(path, [as_gradescope(results.reports[0], results.tests)])


def _write_junit(path: str, results: Results, values: Values) -> None:
    from ..judge.reports.junit import as_junit

    write_atomically(path, [as_junit(results)])


OUTPUTS = [
    Output(Option("--csv", "FILE", str, "also write a file for a spreadsheet"), _write_csv),
    Output(Option("--report", "FOLDER", str, "write pages for you and for each student"), _write_report, _check_report),
    Output(
        Option("--gradescope", "FILE", str, "write one student's results.json"), _write_gradescope, _check_gradescope
    ),
    Output(Option("--junit", "FILE", str, "write JUnit XML"), _write_junit),
]


def check_outputs(values: Values, inputs: Iterable[str], students: int) -> None:
    """Refuses a path that cannot be written, or is one of the input files. A slip must not cost a long batch."""
    taken = {os.path.realpath(path): "it is a submission, a test or another input" for path in inputs}
    for output in OUTPUTS:
        if output.key not in values:
            continue
        path = values[output.key]
        if output.option.value == "FOLDER":
            if os.path.exists(path) and not os.path.isdir(path):
                raise Error(f"Cannot write '{path}': it must be a folder")
        elif os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            raise Error(f"Cannot write '{path}': it must be a file in a folder that exists")
        if reason := taken.get(os.path.realpath(path)):
            raise Error(f"Cannot write '{path}': {reason}")
        taken[os.path.realpath(path)] = f"{output.option.names[-1]} writes it too"
        if output.check:
            output.check(path, students)


def write_outputs(results: Results, values: Values) -> None:
    """Writes each output that was asked for. If some fail, the others are still written, and the first is raised."""
    failures = []
    for output in OUTPUTS:
        if output.key in values:
            try:
                output.write(values[output.key], results, values)
            except OSError as error:
                failures.append(Error(f"Cannot write '{values[output.key]}': {error.strerror}"))
            except Error as error:
                failures.append(error)
    if failures:
        raise failures[0]
