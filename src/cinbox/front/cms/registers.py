"""A function's private registers.

A register is known by its index: N for `%Ns`, -N for `%Nd`, and 0 for `%res`. A function may declare millions, so the
static ones are kept as runs of one type, and a `Register` is made only for one that code names.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator

from ...ir.model import Operand, Reg, Slot
from .text import Mistake, illegal, shown
from .types import ANY, Record, Type, Value
from .values import Emitter

MODES = ("multiply", "static", "dynamic", "automatic")

RESULT = 0  # The index of %res.


def unrecognized(word: str, hint: str | None = None) -> Mistake:
    """The error for a word that names no register."""
    return Mistake(f"Unrecognized register: {shown(word)}", word, hint)


def _spelled(index: int) -> str:
    if index == RESULT:
        return "%res"
    return f"%{index}s" if index > 0 else f"%{-index}d"


class Register:
    """A register of CMS. It lives in memory, `offset` bytes from `home`, or else in `words`, registers of the IR."""

    __slots__ = ("home", "offset", "type", "words")

    def __init__(self, type: Type, home: Operand | None, words: tuple[Operand, ...] = (), offset: int = 0) -> None:
        self.type = type
        self.home = home
        self.words = words
        self.offset = offset

    def read(self, e: Emitter) -> Value:
        """Its value, which a later write may change."""
        return e.load(self.type, self.home, self.offset) if self.home else Value(self.type, *self.words)

    def write(self, e: Emitter, value: Value, word: str = "") -> None:
        """Moves a value into it. An error points at `word`."""
        value = e.transfer(value, self.type, word)
        if self.home:
            e.store(self.home, value, self.offset)
            return
        instrs = e.b.block.instrs
        for target, given in zip(self.words, value.words, strict=True):
            if not isinstance(target, Reg):
                raise illegal("a .slot cannot be written", word)
            is_temporary = isinstance(given, Reg) and not given.name
            if is_temporary and len(self.words) == 1 and instrs and instrs[-1].dst is given:
                instrs[-1].dst = target  # The result goes straight here, which saves a move.
            else:
                e.b.move(target, given)


class Registers:
    """The registers that one function declares. `registers[index]` is the `Register` at an index."""

    def __init__(self, mode: str) -> None:
        self.mode = mode
        self.dynamic_count = 0
        self.static_count = 0
        self.result: Type = ANY
        self.run_ends: list[int] = []  # The last static register of each run.
        self.run_types: list[Type] = []
        self.addressed: set[int] = set()  # Those that `(%r)` names.
        self.used: dict[int, Register] = {}  # By index: those that code has named.
        self.live_in_area = False  # Whether all but %res live in `area`.
        self._area: Slot | None = None
        self._run_offsets: list[int] = []  # Where each run starts in the area.

    def add_static(self, count: int, type: Type) -> None:
        """Declares the next `count` static registers."""
        self.static_count += count
        if self.run_types and self.run_types[-1] is type:
            self.run_ends[-1] = self.static_count
        else:
            self.run_ends.append(self.static_count)
            self.run_types.append(type)

    def unchecked_index(self, word: str) -> int:
        """The index that a word such as `%3` has in this function's mode, declared or not."""
        if word == "%res":
            return RESULT
        suffix = word[-1] if word[-1] in "sd" else ""
        digits = word[1 : len(word) - len(suffix)]
        is_numbered = word[0] == "%" and digits.isascii() and digits.isdigit() and len(digits) < 20
        number = int(digits) if is_numbered else 0
        if not number:
            raise unrecognized(word, "a closure captures with cms#function#bind" if "env" in word else None)
        if suffix == "s" or (not suffix and self.mode == "static"):
            return number
        if suffix == "d" or self.mode != "multiply" or number <= self.dynamic_count:
            return -number
        return number - self.dynamic_count

    def index(self, word: str) -> int:
        """The index of a declared register."""
        index = self.unchecked_index(word)
        if not -self.dynamic_count <= index <= self.static_count:
            counts = f"{self.dynamic_count} dynamic and {self.static_count} static registers"
            raise unrecognized(word, f"this function declares {counts}, and its mode is {self.mode}")
        return index

    def type(self, index: int) -> Type:
        """The type of a register; ANY for a dynamic one."""
        if index == RESULT:
            return self.result
        return self.run_types[bisect_left(self.run_ends, index)] if index > 0 else ANY

    def run_of(self, index: int) -> tuple[int, int]:
        """The first and last static registers of the run that holds this one."""
        run = bisect_left(self.run_ends, index)
        return self.run_ends[run - 1] + 1 if run else 1, self.run_ends[run]

    def runs(self) -> Iterator[tuple[Type, int, int]]:
        """The type of each run of static registers, with its first and last register."""
        first = 1
        for type, last in zip(self.run_types, self.run_ends, strict=True):
            if last >= first:
                yield type, first, last
            first = last + 1

    def area(self) -> Slot:
        """Memory in the frame with room for all registers but %res in a row, the dynamic ones first."""
        if not self._area:
            size, previous_end = ANY.size * self.dynamic_count, 0
            for type, end in zip(self.run_types, self.run_ends, strict=True):
                self._run_offsets.append(size)
                size += type.size_in_frame * (end - previous_end)
                previous_end = end
            self._area = Slot("registers", max(size, ANY.size), traced=True)
        return self._area

    def offset_in_area(self, index: int) -> int:
        """Where a register lies in `area`, which must have been made."""
        if index < 0:
            return ANY.size * (-index - 1)
        run = bisect_left(self.run_ends, index)
        first, _ = self.run_of(index)
        return self._run_offsets[run] + self.run_types[run].size_in_frame * (index - first)

    def is_slot(self, index: int) -> bool:
        """Whether `.slot` declared it."""
        return index in self.used and any(isinstance(word, Slot) for word in self.used[index].words)

    def in_frame(self, index: int) -> bool:
        """Whether it lives in memory."""
        return self._lives_in_area(index) or index in self.addressed or isinstance(self.type(index), Record)

    def _lives_in_area(self, index: int) -> bool:
        return self.live_in_area and index != RESULT

    def __getitem__(self, index: int) -> Register:
        if index not in self.used:
            type, name = self.type(index), _spelled(index)
            if self._lives_in_area(index):
                self.used[index] = Register(type, self.area(), offset=self.offset_in_area(index))
            elif self.in_frame(index):
                self.used[index] = Register(type, Slot(name, type.size_in_frame, traced=True))
            else:
                self.used[index] = Register(type, None, tuple(Reg(word, name) for word in type.words))
        return self.used[index]
