"""The commonest failures of a class. Each student counts once, by the failure that gave the verdict."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..records import Report


class Failure(NamedTuple):
    """The students who got one verdict on one test, or one kind of compile error."""

    verdict: str
    test: str  # Empty if no test ran.
    students: list[str]
    message: str  # The commonest among them.
    with_message: int  # How many of them got it.


def commonest_failures(reports: Iterable[Report]) -> list[Failure]:
    """Every kind of failure, the commonest first."""
    groups = defaultdict(list)
    for report in reports:
        if report.verdict != "AC":
            failure = report.first_failure
            kind = _message(report).partition(":")[0] if report.verdict == "CE" else ""  # A name follows the colon.
            groups[report.verdict, failure.name if failure else "", kind].append(report)
    failures = []
    for (verdict, test, _), group in groups.items():
        ((message, times),) = Counter(map(_message, group)).most_common(1)
        failures.append(Failure(verdict, test, [report.student for report in group], message, times))
    return sorted(failures, key=lambda failure: -len(failure.students))


def _message(report: Report) -> str:
    """Without its place, which differs from student to student."""
    if failure := report.first_failure:
        return failure.error.message if failure.error else failure.message
    return next((each.message for each in report.diagnostics if each.severity == "error"), report.message)
