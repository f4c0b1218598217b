"""Builds the IR for a stretch of code that has one way in, and remembers what it knows on the way.

A value is known as a base plus a constant. So an address that was checked is not checked again, and what was pushed
is popped without a load. Stores are never left out, because a program may look below its stack pointer.
"""

from __future__ import annotations

import copy
from typing import NamedTuple

from ...abi.layout import WORD
from ...ir import ops
from ...ir.builder import Builder
from ...ir.intrinsics import Intrinsic
from ...ir.model import Const, Operand, integer
from ...ir.types import wrap64


class Sum(NamedTuple):
    """A value as a base plus a constant."""

    base: Operand | None  # None for a constant.
    offset: int


class _Checked(NamedTuple):
    """The offsets from one base that are known to be in bounds."""

    start: int
    end: int
    reference: Operand  # To the byte at `start`.


_NEAR = 4096  # What lies between two checked addresses this close is in bounds, and in the dirty unit of one of them.
_MOST_CONTENTS = 16


class Values:
    """A builder that folds constants, and leaves out the checks and loads that it has already made."""

    def __init__(self, b: Builder) -> None:
        self.b = b
        self._sums: dict[Operand, Sum] = {}
        self._of_sum: dict[Sum, Operand] = {}
        self._checked: dict[tuple[Operand | None, bool], _Checked] = {}  # By base, and whether for writing.
        self._contents: dict[Sum, Operand] = {}  # The word at each address.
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

    def _folded(self, row: Intrinsic, *args: Operand) -> Operand:
        if row.fold and all(type(arg) is Const for arg in args):
            folded = row.fold(*(arg.value for arg in args if type(arg) is Const))
            if folded is not None:
                return Const(row.result, int(folded) if isinstance(folded, bool) else folded)
        return self.b.call(row, *args)

    def op(self, operation: Intrinsic, *args: Operand | int) -> Operand:
        """The result of an operation, which is a constant if its operands are."""
        operands = [integer(wrap64(arg)) if isinstance(arg, int) else arg for arg in args]
        first, last = operands[0], operands[-1]
        if operation is ops.INT_ADD and type(last) is Const:
            return self.plus(first, int(last.value))
        if operation is ops.INT_SUB and type(last) is Const:
            return self.plus(first, -int(last.value))
        return self._folded(operation, *operands)

    def select(self, condition: Operand, if_true: Operand, if_false: Operand) -> Operand:
        """One of two values, by a condition."""
        if type(condition) is Const:
            return if_true if condition.value else if_false
        return self.b.select(condition, if_true, if_false)

    def plus(self, value: Operand, amount: int) -> Operand:
        """`value + amount`. Equal sums are the same operand."""
        base, offset = self._split(value)
        total = Sum(base, wrap64(offset + amount))
        if base is None:
            return integer(total.offset)
        if not total.offset:
            return base
        if total not in self._of_sum:
            made = self._of_sum[total] = self.b.call(ops.INT_ADD, base, integer(total.offset))
            self._sums[made] = total
        return self._of_sum[total]

    def _split(self, value: Operand) -> Sum:
        if type(value) is Const:
            return Sum(None, int(value.value))
        return self._sums.get(value) or Sum(value, 0)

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
        if known and known.start <= start <= known.end - width:
            return known.reference, integer(start - known.start)
        reference = self.b.call(ops.WRITABLE if writing else ops.READABLE, address, integer(width))
        for key in {(base, False), (base, writing)}:
            old = self._checked.get(key)
            if not old or max(old.end, start) - min(old.start, start) > _NEAR:
                old = _Checked(start, start, reference)
            lowest = reference if start < old.start else old.reference
            self._checked[key] = _Checked(min(old.start, start), max(old.end, start + width), lowest)
        return reference, integer(0)

    def load(self, address: Operand, width: int = WORD) -> Operand:
        """The bytes at an address, extended with zeros. The address is checked."""
        place = self._split(address)
        if width == WORD and place in self._contents:
            return self._contents[place]
        value = self.b.call(ops.LOAD_BYTES[width], *self.reference(address, width, writing=False))
        if width == WORD:
            self._remember(place, value)
        return value

    def store(self, address: Operand, value: Operand, width: int = WORD) -> None:
        """Writes the low bytes of a value. The address is checked."""
        self.b.call(ops.STORE_BYTES[width], *self.reference(address, width, writing=True), value)
        base, start = self._split(address)
        self._contents = {
            place: held
            for place, held in self._contents.items()
            if place.base is base and not -WORD < wrap64(place.offset - start) < width
        }
        if width == WORD:
            self._remember(Sum(base, start), value)

    def _remember(self, place: Sum, value: Operand) -> None:
        self._contents[place] = value
        if len(self._contents) > _MOST_CONTENTS:  # Older values would only be spilled.
            del self._contents[next(iter(self._contents))]
