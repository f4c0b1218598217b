"""The tables in which a program counts for `--coverage` and `--profile`.

Each is a run of words in the instance's memory. A compiled program holds its address and says what each row is about.

    coverage    a word for each row: how often it was reached
    profile     a word with the offset of the row that is running, and then for each row the words BYTES and OBJECTS

The first row of a profile is for no line. It is the one that is running before any line has begun.
"""

from __future__ import annotations

from typing import NamedTuple

from .layout import WORD

RUNNING_ROW, FIRST_ROW = 0, WORD  # Offsets in a profile.
BYTES, OBJECTS, ROW_BYTES = 0, WORD, 2 * WORD  # Offsets in its rows.

MOST_PRIVATE_BYTES = 1 << 16  # A longer table does not fit beside the runtime's data, and takes the program's memory.


class Row(NamedTuple):
    """A line of one of the user's files."""

    file_base: int
    line: int
    function: str = ""  # In a profile, the one that holds the line. For coverage, the one whose calls are counted.
    function_line: int = 0  # In a profile, where that function starts.


class Table(NamedTuple):
    """`Compiled` holds one as plain tuples, so that no other run imports this module."""

    address: int
    rows: list[Row]

    def to_plain(self) -> tuple[int, list[tuple[int, int, str, int]]]:
        return self.address, [(*row,) for row in self.rows]

    @classmethod
    def from_plain(cls, plain: tuple[int, list[tuple[int, int, str, int]]]) -> Table:
        address, rows = plain
        return cls(address, [Row(*row) for row in rows])
