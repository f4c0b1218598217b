r"""Refuses strings such as `"\d+"` in a program that imports regex.cin.

CIN drops the backslash of an escape that it does not know, so that pattern would be `d+`, and would quietly match the
wrong text. A pattern may reach its search by any path, so every string of such a program is checked.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...base.source import Source, Span, span_end, span_start
from ..unit import Problem, Unit
from .lexer import FORMATTED, STRING, every_token
from .parse_interpolation import ScannedField

# What may follow a backslash and mean the same to CIN as to a pattern. `\b` does not: it is a word boundary there.
_HARMLESS = "ntr0afvxuU\\\"'"


def refuse_lost_backslashes(unit: Unit, sources: list[Source]) -> None:
    """Reports the first such escape of each string."""
    for source in sources:
        text = source.text or ""
        if "\\" not in text:
            continue
        for start, stop in _escaped_texts(source, 0, len(text)):
            at = text.find("\\", start, stop)
            while at >= 0 and text[at + 1] in _HARMLESS:
                at = text.find("\\", at + 2, stop)
            if at >= 0:
                unit.report(_problem(source.span(at, at + 2), text[at + 1]))


def _escaped_texts(source: Source, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The offsets of the texts in which escapes count: plain strings, and formatted ones around their fields."""

    def offsets(span: Span) -> tuple[int, int]:
        return span_start(span) - source.base, span_end(span) - source.base

    follows_import = False
    for token in every_token(source, start, stop):
        first, last = offsets(token.span)
        if token.kind is STRING and (source.text or "")[first] == '"' and not follows_import:
            yield first, last
        elif token.kind is FORMATTED:
            for field in token.value:
                if isinstance(field, ScannedField):
                    field_start, field_stop = offsets(field.span)
                    yield first, field_start
                    yield from _escaped_texts(source, *offsets(field.value))
                    first = field_stop
            yield first, last
        follows_import = token.value == "import"


def _problem(span: Span, letter: str) -> Problem:
    meaning = "a backspace" if letter == "b" else f"just {letter!r}"
    hint = 'write a pattern as a raw string, r"...", or double the backslash'
    return Problem(
        span, f"In this string \\{letter} is {meaning}, so no regular expression would see a backslash", hint
    )
