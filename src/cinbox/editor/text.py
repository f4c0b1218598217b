"""A file's text, and places in it.

The services count offsets in the text as the compiler reads it, with LF line ends and no BOM. An editor counts lines
and columns in the text as it was given, and its columns are units of an encoding. `Text` converts between the two.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from ..base.errors import CompileError
from ..base.source import decode

_BOM = "\ufeff"
_LINE_END = re.compile("\r\n?|\n")
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}  # A codec, and a unit's bytes.


class Position(NamedTuple):
    """A line and a column, both from 0."""

    line: int
    column: int


class Text:
    """One version of a file, which never changes."""

    def __init__(self, name: str, path: str | None, given: str, language: str = "cin") -> None:
        self.name = name  # What the editor calls it. For a file that is not open, its path.
        self.path = path  # The real path. A text that was never saved has none.
        self.given = given
        self.language = language
        # JSON can hold half of a surrogate pair. It becomes a "?", which is as wide.
        self.data = given.encode("utf-8", "replace")

    @cached_property
    def content(self) -> str:
        """The text as the compiler reads it. It is empty if the compiler refuses it as a whole."""
        try:
            return decode(self.data, self.name)
        except CompileError:
            return ""

    @cached_property
    def line_end(self) -> str:
        """What its first line ends in."""
        first = _LINE_END.search(self.given)
        return first[0] if first else "\n"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer("[\r\n]", self.content))]

    def line(self, number: int) -> str:
        """The content of a line, without its end."""
        starts = self._line_starts
        return self.content[starts[number] : starts[number + 1] - 1 if number + 1 < len(starts) else None]

    def line_of(self, offset: int) -> int:
        """The number of the line that holds an offset."""
        return bisect_right(self._line_starts, offset) - 1

    def position(self, offset: int, encoding: str = "utf-16") -> Position:
        """The line and column of an offset."""
        line = self.line_of(offset)
        before = self.content[self._line_starts[line] : offset]
        return Position(line, width(self._mark_before(line) + before, encoding))

    def offset(self, position: Position, encoding: str = "utf-16") -> int:
        """The offset at a line and column. One that is past the end of its line, or of the text, means that end."""
        if position.line >= len(self._line_starts):
            return len(self.content)
        mark = self._mark_before(position.line)
        characters = _characters(mark + self.line(position.line), position.column, encoding)
        return self._line_starts[position.line] + max(characters - len(mark), 0)

    def _mark_before(self, line: int) -> str:
        return _BOM if line == 0 and self.given.startswith(_BOM) else ""

    def word_at(self, offset: int) -> Place:
        """The letters, digits and underscores around an offset, which may be none."""
        start = end = offset
        while start > 0 and _is_in_word(self.content[start - 1]):
            start -= 1
        while end < len(self.content) and _is_in_word(self.content[end]):
            end += 1
        return Place(self, start, end)

    def common_ends(self, other: str) -> tuple[int, int]:
        """How many characters the content shares with `other` at the start, and how many of the rest at the end."""
        start = _common_start(self.content, other)
        return start, _common_start(self.content[start:][::-1], other[start:][::-1])

    def replaced(self, start: Position, end: Position, new: str, encoding: str = "utf-16") -> str:
        """The given text after an editor's change."""
        ends = [*_LINE_END.finditer(self.given)]

        def given_offset(position: Position) -> int:
            if position.line > len(ends):
                return len(self.given)
            first = ends[position.line - 1].end() if position.line else 0
            last = ends[position.line].start() if position.line < len(ends) else None
            return first + _characters(self.given[first:last], position.column, encoding)

        return self.given[: given_offset(start)] + new + self.given[given_offset(end) :]


class Place(NamedTuple):
    """The content of a text from one offset up to another."""

    text: Text
    start: int
    end: int

    @property
    def content(self) -> str:
        return self.text.content[self.start : self.end]

    def __str__(self) -> str:
        return f"{self.text.name}:{self.text.line_of(self.start) + 1}"


class Edit(NamedTuple):
    """New text for a place. Its lines end as those of the place's text do."""

    place: Place
    new: str


def _common_start(first: str, second: str) -> int:
    """A search that compares whole slices, which is many times quicker than a loop over characters."""
    lengths = range(min(len(first), len(second)) + 1)
    return bisect_right(lengths, False, key=lambda length: not second.startswith(first[:length])) - 1


def _is_in_word(character: str) -> bool:
    return character.isalnum() or character == "_"


def width(text: str, encoding: str) -> int:
    """How many columns a text takes, where a column is a unit of "utf-8", "utf-16" or "utf-32"."""
    codec, unit = _UNITS[encoding]
    return len(text.encode(codec, "replace")) // unit


def _characters(line: str, column: int, encoding: str) -> int:
    """How many whole characters lie before a column."""
    codec, unit = _UNITS[encoding]
    return len(line.encode(codec, "replace")[: column * unit].decode(codec, "ignore"))
