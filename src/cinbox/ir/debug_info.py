"""What the debug variant's compilation finds out, and the memory that its code shares with a debugger.

A front end marks where each statement starts with a `Point`, which lists the variables in sight there.
`passes/debug_frames.py` gives every function that leads to a point a frame on the guest's stack, and describes each
place where such a function can stand by a `Site`. A frame is one or two of the stack's records, and starts like this:

    [ record header ][ number of the site: 32 bits, FRAME_MARK + number of the function: 32 bits ] ...
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from ..abi.layout import WORD
from ..base.source import USER, Source, SourceMap, Span, span_start
from .builder import Builder
from .model import ANYTHING, Callee, Datum, Operand, Slot
from .types import VOID

RESUME = "<resume>"  # The export that goes on from the frames in memory.
AT_STEP = "debug#at_step"  # The import that a step calls when the clock has reached its limit.

FRAME_SITE, FRAME_FUNCTION = WORD, WORD + 4  # Offsets in a frame.
FRAME_MARK = 0x7DB00000  # No reference looks like this, so it tells a frame from the stack's other records.

# Offsets in `DebugInfo.state`.
CLOCK = 0  # The steps so far. Its complement, which is negative, tells the function being called to resume.
RESULT, SECOND_RESULT = WORD, 2 * WORD  # What a resumed function has returned, for its caller's frame.
RETURN_TO = 3 * WORD  # Resuming ends when the stack pointer has risen to this address.
HAS_ENDED, STATUS = 4 * WORD, 5 * WORD
FILTERED_LIMIT = 6 * WORD  # The limit of a step whose filter holds.
LIMITS = 7 * WORD  # The limit of each step, by its number.


class Place(NamedTuple):
    """A place in a file of the user's. The line and the column count from 1, in characters."""

    path: str
    line: int
    column: int


@dataclass(eq=False)
class Variable:
    """A variable, and the operands that hold its value."""

    name: str
    type: object  # A type of CIN's front end, or None for a dynamic value.
    words: Sequence[Operand]
    is_in_memory: bool  # Its only word is the address of its value.
    link: Variable | None = None  # Of a reference in Chill: holds the `number` of the variable that it stands for.
    number: int = 0


class Point(Callee):
    """The start of a statement. An instruction calls it, with no argument or with the outcome of a filter."""

    __slots__ = ("number", "place", "variables")

    def __init__(self, place: Place, variables: Sequence[Variable], number: int | None) -> None:
        super().__init__("debug#point", (), VOID, ANYTHING)
        self.place = place
        self.variables = variables  # One that is hidden by another of its name comes before that.
        # Among the steps. None if it shares its line with the statement before, and so only changes the scope.
        self.number = number


# Builds a cheap test at a point, which holds whenever the condition of its breakpoint does. None if there is none.
Filter = Callable[[Builder, Point, "DebugInfo"], Operand | None]


@dataclass(eq=False)
class FrameLayout:
    """Where one function keeps its values."""

    name: str
    is_users: bool  # Whether it has points. The others only lie between those that do.
    started: Slot  # Holds the clock as it was when the frame's latest statement started, or 0.
    size: int = 0
    offsets: dict[Operand, int] = field(default_factory=dict)  # Of each slot, and of each register's copy.


@dataclass(eq=False)
class Site:
    """A place where a frame can stand: a step, a call, or a check that has failed."""

    layout: FrameLayout
    place: Place | None
    variables: Sequence[Variable]
    step_number: int | None = None  # Of its point, if it is a step.
    is_filtered: bool = False
    live: Sequence[Operand] = ()  # The registers that the code after it still needs.


class DebugInfo:
    """All that a debugger needs to know of one compiled program. `Unit.debug` asks the front ends to fill it in."""

    def __init__(self, sources: SourceMap) -> None:
        self._sources = sources
        self._line_starts: dict[Source, list[int]] = {}
        self.statements: set[Place] = set()  # Also those that no code is made for.
        self.globals: list[Variable] = []
        self.constants: list[Variable] = []
        self.chill_functions: list[str] = []  # The names of the function values, by their numbers,
        self.cin_functions: dict[int, str] = {}  # in each language.
        self.sites: list[Site] = []
        self.step_count = 0  # How many of the points are steps.
        self.state = Datum("debugger", LIMITS, private=True)

    def place(self, span: Span) -> Place | None:
        """Where the span starts, or None if that is not in a file of the user's."""
        source = self._sources.source_of(span)
        if not source or source.owner != USER or source.text is None:
            return None
        if source not in self._line_starts:
            self._line_starts[source] = [0, *accumulate(len(line) + 1 for line in source.text.split("\n"))]
        starts, offset = self._line_starts[source], span_start(span) - source.base
        line = bisect_right(starts, offset)
        return Place(source.path or source.name, line, offset - starts[line - 1] + 1)

    def note_statement(self, span: Span) -> None:
        """Records that a breakpoint can be set on the span's line."""
        if place := self.place(span):
            self.statements.add(place)


class PointWriter:
    """Adds the points to one function. A line is one step however many statements it has, but for a loop's trips."""

    def __init__(self, info: DebugInfo, b: Builder) -> None:
        self._info = info
        self._b = b
        self._line = 0  # Of the last point.

    def add(self, span: Span, variables: Sequence[Variable]) -> None:
        """Appends a point for a statement, if that is the user's."""
        if place := self._info.place(span):
            self._b.span = span
            is_step = place.line != self._line
            self._b.call(Point(place, variables, self._info.step_count if is_step else None))
            self._info.step_count += is_step
            self._line = place.line

    def start_trip(self) -> None:
        """Makes the next point a step, so that every trip of a loop takes one."""
        self._line = 0
