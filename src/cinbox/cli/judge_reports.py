"""The judge's reports as a table, as JSON and for a spreadsheet. In each, what a student wrote stays text."""

from __future__ import annotations

import csv
import io
import json
import sys
import unicodedata
from collections import Counter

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
}
_JSON_FIELDS = ("name", "verdict", "seconds", "instructions", "resident_bytes")


def _summary(report: Report) -> tuple[int, float, int, str]:
    """The tests passed, the longest time, the most memory, and the test that failed first."""
    tests = report.tests
    return (
        sum(test.verdict == "AC" for test in tests),
        max((test.seconds for test in tests), default=0.0),
        max((test.resident_bytes for test in tests), default=0),
        next((test.name for test in tests if test.verdict != "AC"), ""),
    )


def _unicode(value: object) -> object:
    """A file's name need not be UTF-8."""
    return encode(value).decode(errors="backslashreplace") if isinstance(value, str) else value


def as_json(results: Results) -> str:
    rows = (
        {
            **{name: _unicode(getattr(report, name)) for name in ("submission", "verdict", "message")},
            "tests": [{name: _unicode(getattr(test, name)) for name in _JSON_FIELDS} for test in report.tests],
        }
        for report in results.reports
    )
    return "[" + ",\n ".join(map(json.dumps, rows)) + "]"


def _cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from taking the text for a formula."""
    text = printable(text)
    return "'" + text if unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@")) else text


def as_csv(results: Results) -> bytes:
    """With a BOM, without which Excel misreads names that are not ASCII."""
    text = io.StringIO()
    text.write("submission,verdict,passed,tests,seconds,resident_bytes,failed_test,message\r\n")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for report in results.reports:
        passed, seconds, resident, failed = _summary(report)
        figures = passed, len(results.tests), seconds, resident
        writer.writerow([_cell(report.submission), report.verdict, *figures, _cell(failed), _cell(report.message)])
    return text.getvalue().encode("utf-8-sig")


def _size(count: int) -> str:
    return f"{count >> 10} KiB" if count < 1 << 20 else f"{count / (1 << 20):.1f} MiB"


def print_table(results: Results) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    figures = (Column(name, justify="right", no_wrap=True) for name in ("Passed", "Time", "Memory"))
    names, details = (Column(name, overflow="fold") for name in ("Submission", "First failure"))
    table = Table(names, Column("Verdict", no_wrap=True), *figures, details, box=None, pad_edge=False)
    for report in results.reports:
        passed, seconds, resident, failed = _summary(report)
        table.add_row(
            Text(printable(report.submission)),
            Text(report.verdict, f"bold {_COLOURS[report.verdict]}"),
            Text(f"{passed}/{len(results.tests)}"),
            *map(Text, (f"{seconds * 1000:.1f} ms", _size(resident)) if report.tests else ("", "")),
            Text(printable(f"test {failed}: {report.message}" if failed else report.message)),
        )
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as captured:
        console.print(table)
    counts = Counter(report.verdict for report in results.reports)
    print(*map(str.rstrip, captured.get().splitlines()), "", sep="\n")
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in _COLOURS if verdict in counts))
