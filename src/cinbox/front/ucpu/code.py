"""A program, whether it was assembled or read from a `.bin`."""

from __future__ import annotations

from ...abi.pages import Segment
from .instructions import Instruction

MOST_INSTRUCTIONS = 1 << 20
TOO_LONG = f"The program is longer than the limit of {MOST_INSTRUCTIONS} instructions"


class Code:
    """The instructions of a program, the index where it starts, and its data."""

    def __init__(self, instructions: list[Instruction], entry: int) -> None:
        self.instructions = instructions
        self.entry = entry
        self.memory: list[Segment] = []  # What memory holds at the start.
        self.data_end = 0
        self.names: dict[int, str] = {}  # A label of each index that has one.
        self.mentioned: set[int] = set()  # The labels that are used as values: likely targets of computed jumps.
