"""Gradescope's `results.json`, which is about one student.

A hidden test is listed with only its verdict. Gradescope's own `hidden` is no substitute: it is meant for tests without
points.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

from ..records import Outcome, Report, Test
from .feedback import feedback_for, outcome_text, report_text
from .text import is_bounded, safe


def as_gradescope(report: Report, tests: Sequence[Test]) -> bytes:
    """The file's content. Every text in it is declared plain, so that none is taken for HTML."""
    report, outcomes = feedback_for(report, tests)
    results = {
        "score": report.score,  # It overrides the sum of the tests, which a package's rules need not follow.
        "output": report_text(report),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",  # The judge's table is there, with the messages of hidden tests.
        "tests": [_test(outcome) for outcome in outcomes],
    }
    return json.dumps(results, indent=2).encode() + b"\n"


def _test(outcome: Outcome) -> dict[str, object]:

    test: dict[str, object] = {
        "name": safe(outcome.name),
        "status": "passed" if outcome.verdict == "AC" else "failed",
        "score": outcome.score,
        "output": outcome_text(outcome),
    }
    if is_bounded(outcome.max_score):
        test["max_score"] = outcome.max_score
    return test
