"""What one student may see of the results: nothing of other students, and only the verdict of a hidden test."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..records import VERDICTS, Diagnostic, Excerpt, Outcome, Report, Test
from .text import safe, score_text

NOT_RUN = ""  # In place of a verdict.
_JUDGE_ERROR = "The judge failed, through no fault of this program. Please tell your teacher."


class Feedback(NamedTuple):
    report: Report
    outcomes: list[Outcome]  # One for every test, whether it ran or not.


def feedback_for(report: Report, tests: Sequence[Test]) -> Feedback:
    """A student's view of a report."""
    report = report.for_student()
    if report.verdict == "JE":
        report = report._replace(message=_JUDGE_ERROR)
    return Feedback(report, all_outcomes(report, tests))


def all_outcomes(report: Report, tests: Sequence[Test]) -> list[Outcome]:
    """An outcome for every test. One that did not run has the verdict NOT_RUN."""
    ran = {outcome.name: outcome for outcome in report.tests}
    return [
        ran.get(test.name)
        or Outcome(test.name, NOT_RUN, group=test.group, hidden=test.hidden, max_score=test.max_score)
        for test in tests
    ]


def verdict_name(verdict: str) -> str:
    """Such as `Wrong answer`."""
    return "Not run" if verdict == NOT_RUN else VERDICTS[verdict].capitalize()


def place(diagnostic: Diagnostic) -> str:
    """`file:line:column`, as far as they are known."""
    return ":".join(str(part) for part in (diagnostic.file, diagnostic.line, diagnostic.column) if part)


def report_text(report: Report) -> str:
    """The verdict, the notes and the compiler's messages, as plain text."""
    lines = [f"{verdict_name(report.verdict)}. Score: {score_text(report.score, report.max_score)}"]
    if failure := report.first_failure:
        lines.append(f"First failure: test {failure.name}")
    has_errors = any(diagnostic.severity == "error" for diagnostic in report.diagnostics)
    if report.message and not has_errors:
        lines.append(report.message)
    lines += report.notes
    for diagnostic in report.diagnostics:
        lines.append(f"{place(diagnostic)}: {diagnostic.severity}: {diagnostic.message}")
        if diagnostic.hint:
            lines.append(f"  help: {diagnostic.hint}")
    return safe("\n".join(lines))


def headline(outcome: Outcome) -> str:
    """A test's verdict and its message, as plain text."""
    name = verdict_name(outcome.verdict)
    if outcome.hidden:
        return f"{name} (hidden test)"
    return safe(f"{name}: {outcome.message}" if outcome.message else name)


def outcome_text(outcome: Outcome) -> str:
    """The headline, with the input and both outputs if the test has them."""
    parts = [headline(outcome)]
    if excerpts := outcome.excerpts:
        parts.append(_excerpt_text("Input", excerpts.input))
        parts.append(_excerpt_text("Expected output", excerpts.expected))
        parts.append(_excerpt_text("Your output", excerpts.actual))
    return "\n\n".join(parts)


def _excerpt_text(title: str, excerpt: Excerpt) -> str:
    lines = [f"{number:>4} | {line}" for number, line in enumerate(excerpt.lines, excerpt.first_line)]
    if excerpt.has_more:
        lines.append("     | ...")
    return safe("\n".join([f"{title}:", *(lines or ["     (nothing)"])]))
