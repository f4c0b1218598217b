"""The judge's reports as a table, as JSON and for a spreadsheet. In each, what a student wrote stays text."""

from __future__ import annotations

import csv
import io
import json
import re
import sys
import unicodedata
from collections import Counter
from typing import NamedTuple

from ..base.source import encode
from ..judge import Report, Results
from .render import printable

_COLOURS = {
    "AC": "green",
    "WA": "red",
    "TLE": "yellow",
    "MLE": "yellow",
    "OLE": "yellow",
    "RE": "magenta",
    "CE": "cyan",
    "NS": "blue",
    "JE": "reverse",
}
_REPORT_KEYS = ("submission", "verdict", "message", "student", "score", "max_score")
_TEST_KEYS = ("name", "verdict", "seconds", "instructions", "resident_bytes", "score", "max_score", "message")
_CSV_HEADER = "submission,verdict,passed,tests,seconds,resident_bytes,failed_test,message,student,score,max_score,notes"


class _Summary(NamedTuple):
    passed: int
    seconds: float  # The most that any test took.
    resident_bytes: int
    failed_test: str


def _summary(report: Report) -> _Summary:
    tests, failure = report.tests, report.first_failure
    return _Summary(
        sum(test.verdict == "AC" for test in tests),
        max((test.seconds for test in tests), default=0.0),
        max((test.resident_bytes for test in tests), default=0),
        failure.name if failure else "",
    )


def _plain(value: object) -> object:
    """A file's name need not be UTF-8, and a whole score has no decimals."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return encode(value).decode(errors="backslashreplace") if isinstance(value, str) else value


def as_json(results: Results, lists_all: bool) -> str:
    """A report's tests end with its first failure, unless it `lists_all`."""
    rows = []
    for report in results.reports:
        tests, failure = report.tests, report.first_failure
        if failure and not lists_all:
            tests = tests[: tests.index(failure) + 1]
        row = {key: _plain(getattr(report, key)) for key in _REPORT_KEYS}
        row["notes"] = [_plain(note) for note in report.notes]
        row["tests"] = [{key: _plain(getattr(test, key)) for key in _TEST_KEYS} for test in tests]
        rows.append(json.dumps(row))
    return "[" + ",\n ".join(rows) + "]"


def _cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from taking text for a formula. Some start a new cell after any semicolon."""
    pieces = printable(text).split(";")
    return ";".join("'" + piece if _is_formula(piece) else piece for piece in pieces)


def _is_formula(text: str) -> bool:
    return bool(re.match(r'[\s"]*[-+=@]', unicodedata.normalize("NFKC", text)))


def as_csv(results: Results) -> bytes:
    """With a BOM, without which Excel misreads names that are not ASCII."""
    text = io.StringIO()
    id_headings = dict.fromkeys(heading for report in results.reports for heading, _ in report.ids)
    csv.writer(text).writerow([*_CSV_HEADER.split(","), *map(_cell, id_headings)])
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for report in results.reports:
        summary = _summary(report)
        row = [report.submission, report.verdict, summary.passed, len(results.tests), summary.seconds]
        row += [summary.resident_bytes, summary.failed_test, report.message, report.student]
        row += [_plain(report.score), _plain(report.max_score), ". ".join(report.notes)]
        row += [dict(report.ids).get(heading, "") for heading in id_headings]
        writer.writerow([_cell(each) if isinstance(each, str) else each for each in row])
    return text.getvalue().encode("utf-8-sig")


def _size(count: int) -> str:
    return f"{count >> 10} KiB" if count < 1 << 20 else f"{count / (1 << 20):.1f} MiB"


def _cells(report: Report, test_count: int) -> dict[str, str]:
    summary = _summary(report)
    place = f"test {summary.failed_test}: " if summary.failed_test else ""
    return {
        "Student": report.student,
        "Submission": report.submission,
        "Verdict": report.verdict,
        "Score": f"{round(report.score, 2):.12g}" + (f"/{round(report.max_score, 2):.12g}" if report.max_score else ""),
        "Passed": f"{summary.passed}/{test_count}",
        "Time": f"{summary.seconds * 1000:.1f} ms" if report.tests else "",
        "Memory": _size(summary.resident_bytes) if report.tests else "",
        "First failure": place + " ".join(report.message.splitlines()),
    }


def _headings(rows: list[dict[str, str]]) -> list[str]:
    """A column is left out if it only repeats another."""
    headings = list(rows[0])
    if all(row["Student"] in (row["Submission"], row["Submission"].rpartition(".")[0]) for row in rows):
        headings.remove("Student")
    else:
        headings.remove("Submission")
    if all(row["Score"] == row["Passed"] for row in rows):
        headings.remove("Score")
    return headings


def print_table(results: Results) -> None:
    """Prints a row for each student, the notes about their files, and the count of each verdict."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    rows = [_cells(report, len(results.tests)) for report in results.reports]
    headings = _headings(rows)
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        is_figure = heading in ("Score", "Passed", "Time", "Memory")
        no_wrap = is_figure or heading == "Verdict"
        table.add_column(heading, justify="right" if is_figure else "left", no_wrap=no_wrap, overflow="fold")
    for row in rows:
        styles = {"Verdict": f"bold {_COLOURS[row['Verdict']]}"}
        table.add_row(*(Text(printable(row[heading]), styles.get(heading, "")) for heading in headings))
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as captured:
        console.print(table)
    print(*map(str.rstrip, captured.get().splitlines()), "", sep="\n")
    if notes := [printable(f"{report.student}: {note}") for report in results.reports for note in report.notes]:
        print(*notes, "", sep="\n")
    counts = Counter(report.verdict for report in results.reports)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in _COLOURS if verdict in counts))
