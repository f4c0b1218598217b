"""Builds the IR for a stretch of code that has one way in, and remembers what it knows on the way.

A value is known as a base plus a constant. So an address that was checked is not checked again, and what was pushed
is popped without a load. Stores are never left out, because a program may look below its stack pointer.
"""

from __future__ import annotations

import copy

from ...abi.layout import WORD
from ...ir import ops
from ...ir.builder import Builder
from ...ir.intrinsics import Intrinsic
from ...ir.model import Const, Operand, integer
from ...ir.types import I64, wrap64

Sum = tuple[Operand | None, int]  # A base, or none for a constant; and an offset.

_NEAR = 4096  # What lies between two checked addresses this close is in bounds, and in the dirty unit of one of them.
_MOST_CONTENTS = 16


class Values:
    def __init__(self, b: Builder) -> None:
        self.b = b
        self._sums: dict[Operand, Sum] = {}
        self._of_sum: dict[Sum, Operand] = {}
        # By base and whether for writing: the offsets that are checked, and a reference to the first.
        self._checked: dict[tuple[Operand | None, bool], tuple[int, int, Operand]] = {}
        self._contents: dict[Sum, Operand] = {}
        self._passed: set[tuple[str, Sum]] = set()

    def fork(self) -> Values:
        """For a branch: what each side learns stays there."""
        other = copy.copy(self)
        other._of_sum, other._checked = dict(self._of_sum), dict(self._checked)
        other._contents, other._passed = dict(self._contents), set(self._passed)
        return other

    def forget_memory(self) -> None:
        """After a call that may have written to memory or moved the guard line."""
        self._contents.clear()
        self._passed.clear()

    def call(self, row: Intrinsic, *args: Operand) -> Operand:
        if row.fold and all(type(arg) is Const for arg in args):
            folded = row.fold(*(arg.value for arg in args if type(arg) is Const))
            if folded is not None:
                return Const(row.result, int(folded) if isinstance(folded, bool) else folded)
        return self.b.call(row, *args)

    def op(self, name: str, *args: Operand | int) -> Operand:
        """An intrinsic of the first operand's type, by the last part of its name."""
        operands = [integer(wrap64(arg)) if isinstance(arg, int) else arg for arg in args]
        first, last = operands[0], operands[-1]
        if name in ("+", "-") and first.type is I64 and type(last) is Const:
            return self.plus(first, int(last.value if name == "+" else -last.value))
        return self.call(ops.OPERATORS[first.type][name], *operands)

    def select(self, condition: Operand, if_true: Operand, if_false: Operand) -> Operand:
        if type(condition) is Const:
            return if_true if condition.value else if_false
        return self.b.select(condition, if_true, if_false)

    def plus(self, value: Operand, amount: int) -> Operand:
        base, offset = self._split(value)
        total = (base, wrap64(offset + amount))
        if base is None:
            return integer(total[1])
        if not total[1]:
            return base
        if total not in self._of_sum:
            made = self._of_sum[total] = self.b.call(ops.INT_ADD, base, integer(total[1]))
            self._sums[made] = total
        return self._of_sum[total]

    def _split(self, value: Operand) -> Sum:
        return (None, int(value.value)) if type(value) is Const else self._sums.get(value, (value, 0))

    def is_new(self, check: str, value: Operand) -> bool:
        """Whether a check has yet to be made of this value. The caller makes it."""
        fact = (check, self._split(value))
        is_new = fact not in self._passed
        self._passed.add(fact)
        return is_new

    def reference(self, address: Operand, width: int, writing: bool) -> tuple[Operand, Operand]:
        """A reference and an offset for that many bytes, which are checked."""
        base, start = self._split(address)
        known = self._checked.get((base, writing))
        if known and known[0] <= start <= known[1] - width:
            return known[2], integer(start - known[0])
        reference = self.b.call(ops.WRITABLE if writing else ops.READABLE, address, integer(width))
        for key in {(base, False), (base, writing)}:
            low, high, first = self._checked.get(key) or (start, start, reference)
            if max(high, start) - min(low, start) > _NEAR:
                low, high, first = start, start, reference
            self._checked[key] = (min(low, start), max(high, start + width), reference if start < low else first)
        return reference, integer(0)

    def load(self, address: Operand, width: int = WORD) -> Operand:
        place = self._split(address)
        if width == WORD and place in self._contents:
            return self._contents[place]
        value = self.b.call(ops.LOAD_BYTES[width], *self.reference(address, width, writing=False))
        if width == WORD:
            self._remember(place, value)
        return value

    def store(self, address: Operand, value: Operand, width: int = WORD) -> None:
        self.b.call(ops.STORE_BYTES[width], *self.reference(address, width, writing=True), value)
        base, start = self._split(address)
        self._contents = {
            place: held
            for place, held in self._contents.items()
            if place[0] is base and not -WORD < wrap64(place[1] - start) < width
        }
        if width == WORD:
            self._remember((base, start), value)

    def _remember(self, place: Sum, value: Operand) -> None:
        self._contents[place] = value
        if len(self._contents) > _MOST_CONTENTS:  # Older values would only be spilled.
            del self._contents[next(iter(self._contents))]
