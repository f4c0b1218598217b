"""What is known about integers at a point of a function: their bounds, and how they compare.

Facts learnt from a branch or a check hold only in the blocks that it dominates, so they are undone on the way back up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ...ir import ops
from ...ir.intrinsics.memory import OF_KIND
from ...ir.intrinsics.numbers import INT_MAX, INT_MIN
from ...ir.model import Callee, Const, Instr, Operand

Range = tuple[int, int]  # The least and the greatest value.
Relation = tuple[str, Operand, Operand]  # One of these three, and its left and right sides.
LESS, UNSIGNED_LESS, EQUAL = "<", "u<", "="

ANY: Range = (INT_MIN, INT_MAX)
_LENGTHS: Range = (0, 1 << 56)
_FIXED: dict[Callee, Range] = {
    ops.BOOL_TO_INT: (0, 1),
    ops.LOAD_UINT8: (0, 0xFF),
    ops.LOAD_UINT16: (0, 0xFFFF),
    ops.LOAD_UINT32: (0, 0xFFFFFFFF),
    ops.STRING_SIZE: _LENGTHS,
    OF_KIND["length"][0]: _LENGTHS,
    **dict.fromkeys((ops.INT_CLZ, ops.INT_CTZ, ops.INT_POPCOUNT), (0, 64)),
}

# Each comparison as a relation, whether its operands swap, and whether it is negated.
COMPARISONS: dict[Callee, tuple[str, bool, bool]] = {
    ops.INT_LT: (LESS, False, False),
    ops.INT_GT: (LESS, True, False),
    ops.INT_GE: (LESS, False, True),
    ops.INT_LE: (LESS, True, True),
    ops.UINT_LT: (UNSIGNED_LESS, False, False),
    ops.UINT_GT: (UNSIGNED_LESS, True, False),
    ops.UINT_GE: (UNSIGNED_LESS, False, True),
    ops.UINT_LE: (UNSIGNED_LESS, True, True),
    ops.INT_EQ: (EQUAL, False, False),
    ops.INT_NE: (EQUAL, False, True),
    ops.REF_EQ: (EQUAL, False, False),
}


def relation(instr: Instr) -> tuple[Relation, bool]:
    """What a comparison states, and whether it holds when the result is true."""
    kind, swapped, negated = COMPARISONS[instr.op]
    left, right = instr.args
    return ((kind, right, left) if swapped else (kind, left, right)), not negated


class Ranges:
    """The facts that hold at the current point of a walk down the dominator tree."""

    def __init__(self, definitions: dict[Operand, Instr]) -> None:
        self._definitions = definitions
        self.bounds: dict[Operand, Range] = {}
        self._facts: dict[Operand | Relation, bool] = {}  # Oldest first.
        self._undo: list[tuple[Operand, Range] | None] = []  # An operand's earlier bounds, or None for a new fact.

    def mark(self) -> int:
        """A point for `undo_to`."""
        return len(self._undo)

    def undo_to(self, mark: int) -> None:
        """Forgets all that was assumed since the mark."""
        undo = self._undo
        while len(undo) > mark:
            if earlier := undo.pop():
                self.bounds[earlier[0]] = earlier[1]
            else:
                self._facts.popitem()

    def of(self, operand: Operand) -> Range:
        """The bounds of an integer here."""
        if known := self.bounds.get(operand):
            return known
        return (int(operand.value), int(operand.value)) if type(operand) is Const else ANY

    def union(self, operands: Iterable[Operand]) -> Range:
        """The bounds of a value that may be any of these."""
        least, greatest = INT_MAX, INT_MIN
        for operand in operands:
            low, high = self.of(operand)
            if low < least:
                least = low
            if high > greatest:
                greatest = high
        return least, greatest

    def result(self, instr: Instr) -> Range:
        """The bounds of what a call to one of RANGED gives."""
        if instr.op in _ARITHMETIC:
            bounds = _ARITHMETIC[instr.op](*self.of(instr.args[0]), *self.of(instr.args[1]))
            return bounds if bounds[0] >= INT_MIN and bounds[1] <= INT_MAX else ANY
        return self._selected(instr) if instr.op is ops.INT_SELECT else _FIXED[instr.op]

    def _selected(self, select: Instr) -> Range:
        arms, mark = [], self.mark()
        for truth, value in ((True, select.args[1]), (False, select.args[2])):
            self.assume(select.args[0], truth)
            arms.append(self.of(value))
            self.undo_to(mark)
        return min(arms[0][0], arms[1][0]), max(arms[0][1], arms[1][1])

    def assume(self, condition: Operand, truth: bool) -> None:
        """Takes it as a fact that the condition is true, or false, along with what follows for its operands."""
        self._record(condition, truth)
        instr = self._definitions.get(condition)
        if not instr:
            return
        if instr.op in COMPARISONS:
            stated, holds = relation(instr)
            self._record(stated, holds == truth)
            self._narrow(*stated, holds == truth)
        elif instr.op is ops.BOOL_NOT:
            self.assume(instr.args[0], not truth)
        elif instr.op is (ops.BOOL_AND if truth else ops.BOOL_OR):
            for arg in instr.args:
                self._record(arg, truth)

    def _record(self, fact: Operand | Relation, truth: bool) -> None:
        if fact not in self._facts:
            self._facts[fact] = truth
            self._undo.append(None)

    def _narrow(self, kind: str, left: Operand, right: Operand, holds: bool) -> None:
        (left_low, left_high), (right_low, right_high) = self.of(left), self.of(right)
        if kind == EQUAL:
            if holds:
                self.limit(left, right_low, right_high)
            elif right_low == right_high:
                self.limit(left, left_low + (left_low == right_low), left_high - (left_high == right_low))
        elif holds and (kind == LESS or right_low >= 0):
            self.limit(left, left_low if kind == LESS else 0, right_high - 1)
            self.limit(right, self.of(left)[0] + 1, right_high)
        elif not holds and (kind == LESS or left_low >= 0):
            self.limit(right, right_low if kind == LESS else 0, left_high)
            self.limit(left, self.of(right)[0], left_high)

    def limit(self, operand: Operand, low: int, high: int) -> None:
        """Takes it as a fact that the operand is within these bounds too."""
        old = old_low, old_high = self.of(operand)
        if (low > old_low or high < old_high) and type(operand) is not Const:
            low, high = max(low, old_low), min(high, old_high)
            if low <= high:
                self._undo.append((operand, old))
                self.bounds[operand] = low, high

    def truth(self, condition: Operand) -> bool | None:
        """Whether the condition holds here, or None if that is not known."""
        if type(condition) is Const:
            return bool(condition.value)
        if condition in self._facts:
            return self._facts[condition]
        instr = self._definitions.get(condition)
        return self.compare(instr) if instr and instr.op in COMPARISONS else None

    def compare(self, instr: Instr) -> bool | None:
        """What a comparison gives here, or None if that is not known."""
        stated, holds = relation(instr)
        known = self._decide(*stated)
        return None if known is None else known == holds

    def _decide(self, kind: str, left: Operand, right: Operand) -> bool | None:
        facts = self._facts
        if left is right:
            return kind == EQUAL
        if (kind, left, right) in facts:
            return facts[kind, left, right]
        (left_low, left_high), (right_low, right_high) = self.of(left), self.of(right)
        if kind == EQUAL:
            if left_high < right_low or right_high < left_low:
                return False
            return True if left_low == left_high == right_low == right_high else None
        if facts.get((kind, right, left)):
            return False
        if left_low >= 0 and right_low >= 0:  # Signed and unsigned agree.
            twin = LESS if kind == UNSIGNED_LESS else UNSIGNED_LESS
            if (twin, left, right) in facts or facts.get((twin, right, left)):
                return facts.get((twin, left, right), False)
        elif kind == UNSIGNED_LESS:
            return True if left_low >= 0 and facts.get((LESS, left, right)) else None
        if left_high < right_low:
            return True
        return False if left_low >= right_high else None


# Each of these gives exact bounds from an operand in a..b and one in c..d. The caller drops bounds that might wrap.


def _product(a: int, b: int, c: int, d: int) -> Range:
    corners = (a * c, a * d, b * c, b * d)
    return min(corners), max(corners)


def _and(a: int, b: int, c: int, d: int) -> Range:
    return (0, min(b if a >= 0 else d, d if c >= 0 else b)) if a >= 0 or c >= 0 else ANY


def _or(a: int, b: int, c: int, d: int) -> Range:
    return (0, (1 << max(b, d).bit_length()) - 1) if a >= 0 and c >= 0 else ANY


def _shift_left(a: int, b: int, c: int, d: int) -> Range:
    return (a << c, b << c) if c == d and 0 < c < 64 else ANY


def _shift_right(a: int, b: int, c: int, d: int) -> Range:
    return (a >> c, b >> c) if c == d and 0 < c < 64 else ANY


def _unsigned_shift_right(a: int, b: int, c: int, d: int) -> Range:
    return _shift_right(a, b, c, d) if a >= 0 else _shift_right(0, (1 << 64) - 1, c, d)


def _remainder(a: int, b: int, c: int, d: int) -> Range:
    if c < 0 or not d:
        return ANY
    return (0, min(b, d - 1)) if a >= 0 else (1 - d, d - 1)


def _unsigned_remainder(a: int, b: int, c: int, d: int) -> Range:
    return _remainder(0, b if a >= 0 else INT_MAX, c, d)


def _quotient(a: int, b: int, c: int, d: int) -> Range:
    return (min(0, -(-a // c)), max(0, b // c)) if c > 0 else ANY


def _unsigned_quotient(a: int, b: int, c: int, d: int) -> Range:
    return _quotient(a, b, c, d) if a >= 0 else ANY


_ARITHMETIC: dict[Callee, Callable[[int, int, int, int], Range]] = {
    ops.INT_ADD: lambda a, b, c, d: (a + c, b + d),
    ops.INT_SUB: lambda a, b, c, d: (a - d, b - c),
    ops.INT_MUL: _product,
    ops.INT_AND: _and,
    ops.INT_OR: _or,
    ops.INT_XOR: _or,
    ops.INT_SHL: _shift_left,
    ops.INT_SHR: _shift_right,
    ops.UINT_SHR: _unsigned_shift_right,
    ops.UNCHECKED_INT_REM: _remainder,
    ops.UNCHECKED_UINT_REM: _unsigned_remainder,
    ops.UNCHECKED_INT_DIV: _quotient,
    ops.UNCHECKED_UINT_DIV: _unsigned_quotient,
}
RANGED = {*_FIXED, *_ARITHMETIC, ops.INT_SELECT}  # The operations whose result has bounds worth knowing.
