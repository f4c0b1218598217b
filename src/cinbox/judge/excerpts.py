"""Reads small parts of files of any size, for messages and for the pages that show a failed test."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from .records import Excerpt

BLOCK_BYTES = 1 << 16
_LINES_BEFORE, _LINES = 3, 12
_EXCERPT_WIDTH = 160
_MESSAGE_WIDTH = 48
_MOST_CHARACTER_BYTES = 4
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Place(NamedTuple):
    line: int  # From 1.
    column: int  # Bytes, from 0.


def blocks(path: str) -> Iterator[bytes]:
    """A file in blocks, with LF for every kind of line end."""
    with open(path, encoding="latin-1") as file:  # That changes no other byte.
        while block := file.read(BLOCK_BYTES):
            yield block.encode("latin-1")


def _slices(path: str, first_line: int, start: int, end: int) -> Iterator[tuple[bytes, int]]:
    """From that line on, the bytes of each between two columns, and its whole length."""
    line, kept, length = 1, b"", 0
    for block in blocks(path):
        if line + (count := block.count(b"\n")) < first_line:
            line += count
            continue
        for number, piece in enumerate(block.split(b"\n")):
            if number:
                if line >= first_line:
                    yield kept, length
                line, kept, length = line + 1, b"", 0
            kept += piece[max(0, start - length) : max(0, end - length)]
            length += len(piece)
    if length and line >= first_line:
        yield kept, length


def _lines(path: str, first_line: int, column: int, width: int) -> Iterator[str]:
    """From that line on, at most `width` characters of each, which include the column."""
    start = column - width // 3 if column > 2 * width // 3 else 0
    for kept, length in _slices(path, first_line, start, start + _MOST_CHARACTER_BYTES * width):
        text = (kept.lstrip(_CONTINUATION_BYTES) if start else kept).decode(errors="backslashreplace")
        is_cut = len(text) > width or start + len(kept) < length
        yield ("..." if start and length else "") + text[:width] + ("..." if is_cut else "")


def excerpt(path: str, around: Place | None = None) -> Excerpt:
    """The lines around a place, or the first ones."""
    line, column = around or Place(1, 0)
    first_line = max(1, line - _LINES_BEFORE)
    lines = list(islice(_lines(path, first_line, column, _EXCERPT_WIDTH), _LINES + 1))
    return Excerpt(tuple(lines[:_LINES]), first_line, has_more=len(lines) > _LINES)


def shown_line(path: str, place: Place) -> str:
    """A line for a message, or the part of it around the place. Quotes show blanks that might otherwise be missed."""
    _, length = next(_slices(path, place.line, 0, 0), (b"", 0))
    column = place.column if length > _MESSAGE_WIDTH else 0
    text = next(_lines(path, place.line, column, _MESSAGE_WIDTH), "").rstrip(" \t\v\f")
    if not text:
        return "an empty line"
    return f'"{text}"' if text != " ".join(text.split()) else text


def shown_word(path: str, place: Place) -> str:
    """The word at a place, or the part of it around there."""
    start = max(0, place.column - _MESSAGE_WIDTH // 2)
    kept, _ = next(_slices(path, place.line, start, start + 2 * _MESSAGE_WIDTH), (b"", 0))
    before = re.split(rb"\s", kept[: place.column - start])[-1]
    after = re.split(rb"\s", kept[place.column - start :])[0]
    text = (before + after).decode(errors="backslashreplace")
    lead = "..." if start and len(before) == place.column - start else ""
    return lead + text[:_MESSAGE_WIDTH] + ("..." if len(text) > _MESSAGE_WIDTH else "")
