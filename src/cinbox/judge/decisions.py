"""What a comparison, a checker or an interactor makes of one run."""

from __future__ import annotations

import numbers
from typing import NamedTuple

from .comparison import Difference

MOST_MESSAGE_BYTES = 1 << 12


class Decision(NamedTuple):
    verdict: str  # AC, WA or JE.
    message: str = ""
    share: float = 0.0  # Of the test's points.
    score: float | None = None  # In place of a share: the points that a package's validator has given.
    difference: Difference | None = None
    next_input: str | None = None  # The path of the input with which the submission is to run again.
    student_message: str | None = None  # In place of a message that is for the teacher alone.


def by_share(share: object, message: str, role: str) -> Decision:
    """All the points are AC, and fewer are WA. Anything but a number from 0 to 1 is the fault of the `role`."""
    if not isinstance(share, numbers.Real) or not 0 <= float(share) <= 1:
        return Decision("JE", f"the {role} gave {share!r}, which is no share from 0 to 1")
    if share == 1:
        return Decision("AC", message, 1.0)
    usual = f"the {role} gave {float(share):g} of the points" if share else f"the {role} rejected the output"
    return Decision("WA", message or usual, float(share))


def as_message(printed: bytes) -> str:
    """The start of what a teacher's program has printed."""
    return printed[:MOST_MESSAGE_BYTES].decode(errors="backslashreplace").strip()
