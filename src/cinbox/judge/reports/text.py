"""Text and numbers as every report shows them."""

from __future__ import annotations

import math
import re

# Controls but for the tab and LF, the marks that reorder a line, surrogates, and what XML forbids.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_ESCAPED_BYTES = range(0xDC80, 0xDD00)


def safe(text: str) -> str:
    """The text with an escape for each character that HTML or XML cannot hold, or that would mislead a reader."""
    return _UNSAFE.sub(lambda match: escape(match[0]), text)


def escape(character: str) -> str:
    """As a program would write it. A surrogate stands for a byte that is not UTF-8."""
    if ord(character) in _ESCAPED_BYTES:
        return f"\\x{ord(character) & 0xFF:02x}"
    return ascii(character)[1:-1]


def points(score: float) -> str:
    """A score with at most two decimals."""
    return f"{score:.2f}".rstrip("0").rstrip(".")


def is_bounded(max_score: float) -> bool:
    """Whether there is a highest score to show."""
    return 0 < max_score < math.inf


def score_text(score: float, max_score: float) -> str:
    """Such as `7.5 / 10`."""
    return f"{points(score)} / {points(max_score)}" if is_bounded(max_score) else points(score)


def duration(seconds: float) -> str:
    """In milliseconds below a second."""
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def counted(count: int, noun: str) -> str:
    """Such as `1 test` and `2 tests`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
