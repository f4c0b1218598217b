"""A function's registers. They are kept as runs of one type, and an object is made only for one that code names."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator

from ...abi.layout import WORD, round_up
from ...ir.model import Operand, Reg, Slot
from .text import Mistake, illegal, shown
from .types import ANY, Record, Type, Value
from .values import Emitter

MODES = ("multiply", "static", "dynamic", "automatic")

# A private register has an index: N for %Ns, -N for %Nd, and 0 for %res.
RESULT = 0


def unrecognized(word: str, hint: str | None = None) -> Mistake:
    return Mistake(f"Unrecognized register: {shown(word)}", word, hint)


def spelled(index: int) -> str:
    return f"%{index}s" if index > 0 else f"%{-index}d" if index else "%res"


class Register:
    """It lives in memory at `home`, or else in registers of the IR."""

    __slots__ = ("home", "type", "words")

    def __init__(self, type: Type, home: Operand | None, words: tuple[Operand, ...] = ()) -> None:
        self.type = type
        self.home = home
        self.words = words

    def read(self, e: Emitter) -> Value:
        return e.load(self.type, self.home) if self.home else Value(self.type, *self.words)

    def write(self, e: Emitter, value: Value, word: str = "") -> None:
        value = e.transfer(value, self.type, word)
        if self.home:
            e.store(self.home, value)
            return
        instrs = e.b.block.instrs
        for target, given in zip(self.words, value.words, strict=True):
            if not isinstance(target, Reg):
                raise illegal("a .slot cannot be written", word)
            if (
                len(self.words) == 1
                and instrs
                and instrs[-1].dst is given
                and isinstance(given, Reg)
                and not given.name
            ):
                instrs[-1].dst = target
            else:
                e.b.move(target, given)


class Registers:
    def __init__(self, mode: str) -> None:
        self.mode = mode
        self.dynamic_count = 0
        self.static_count = 0
        self.result: Type = ANY
        self.run_ends: list[int] = []  # The last static register of each run.
        self.run_types: list[Type] = []
        self.addressed: set[int] = set()  # Those that `(%r)` names.
        self.made: dict[int, Register] = {}

    def add_static(self, count: int, type: Type) -> None:
        self.static_count += count
        if self.run_types and self.run_types[-1] is type:
            self.run_ends[-1] = self.static_count
        else:
            self.run_ends.append(self.static_count)
            self.run_types.append(type)

    def unchecked_index(self, word: str) -> int:
        if word == "%res":
            return RESULT
        suffix = word[-1] if word[-1] in "sd" else ""
        digits = word[1 : len(word) - len(suffix)]
        number = int(digits) if word[0] == "%" and digits.isascii() and digits.isdigit() and len(digits) < 20 else 0
        if not number:
            raise unrecognized(word, "a closure captures with cms#function#bind" if re.search("env", word) else None)
        if suffix == "s" or (not suffix and self.mode == "static"):
            return number
        if suffix == "d" or self.mode != "multiply" or number <= self.dynamic_count:
            return -number
        return number - self.dynamic_count

    def index(self, word: str) -> int:
        index = self.unchecked_index(word)
        if not -self.dynamic_count <= index <= self.static_count:
            counts = f"{self.dynamic_count} dynamic and {self.static_count} static registers"
            raise unrecognized(word, f"this function declares {counts}, and its mode is {self.mode}")
        return index

    def type(self, index: int) -> Type:
        return self.run_types[bisect_left(self.run_ends, index)] if index > 0 else ANY if index else self.result

    def run_of(self, index: int) -> tuple[int, int]:
        """The first and last static registers of the run that holds this one."""
        run = bisect_left(self.run_ends, index)
        return self.run_ends[run - 1] + 1 if run else 1, self.run_ends[run]

    def runs_of_type(self, type: Type) -> Iterator[tuple[int, int]]:
        """The first and last static registers of each run of this type, in order."""
        for last, run_type in zip(self.run_ends, self.run_types, strict=True):
            if run_type is type:
                yield self.run_of(last)

    def is_slot(self, index: int) -> bool:
        return index in self.made and any(isinstance(word, Slot) for word in self.made[index].words)

    def in_frame(self, index: int) -> bool:
        return index in self.addressed or isinstance(self.type(index), Record)

    def __getitem__(self, index: int) -> Register:
        if index not in self.made:
            type, name = self.type(index), spelled(index)
            if self.in_frame(index):
                self.made[index] = Register(type, Slot(name, round_up(max(type.size, 1), WORD), traced=True))
            else:
                self.made[index] = Register(type, None, tuple(Reg(word, name) for word in type.words))
        return self.made[index]
