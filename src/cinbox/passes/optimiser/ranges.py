"""What is known about integers at a point of a function: their bounds, and how they compare.

Facts learnt from a branch or a check hold only in the blocks that it dominates, so they are undone on the way back up.
"""

from __future__ import annotations

from ...ir.intrinsics import INTRINSICS
from ...ir.intrinsics.numbers import INT_MAX, INT_MIN
from ...ir.model import Callee, Const, Instr, Operand

Range = tuple[int, int]
Relation = tuple[str, Operand, Operand]

ANY: Range = (INT_MIN, INT_MAX)
_LENGTHS: Range = (0, 1 << 56)
_FIXED = {
    "cms#bool#->int64": (0, 1),
    "cms#ref#load#uint8": (0, 0xFF),
    "cms#ref#load#uint16": (0, 0xFFFF),
    "cms#ref#load#uint32": (0, 0xFFFFFFFF),
    "cms#string#size": _LENGTHS,
    "cin#load#length": _LENGTHS,
    **dict.fromkeys(("cms#int64#clz", "cms#int64#ctz", "cms#int64#popcount"), (0, 64)),
}

# Each comparison as "<", "u<" or "=": whether its operands swap, and whether it is negated.
COMPARISONS: dict[Callee, tuple[str, bool, bool]] = {
    INTRINSICS[f"cms#int64#{sign}{name}"]: (f"{sign}<", swapped, negated)
    for sign in ("", "u")
    for name, swapped, negated in (("<", False, False), (">", True, False), (">=", False, True), ("<=", True, True))
}
COMPARISONS |= {INTRINSICS[name]: ("=", False, "!" in name) for name in ("cms#int64#=", "cms#int64#!=", "cms#ref#=")}
_NOT, _AND, _OR = (INTRINSICS[f"cms#bool#{name}"] for name in ("not", "and", "or"))


def relation(instr: Instr) -> tuple[Relation, bool]:
    """What a comparison states, and whether it holds when the result is true."""
    kind, swapped, negated = COMPARISONS[instr.op]
    left, right = instr.args
    return ((kind, right, left) if swapped else (kind, left, right)), not negated


class Ranges:
    def __init__(self, definitions: dict[Operand, Instr]) -> None:
        self._definitions = definitions
        self.bounds: dict[Operand, Range] = {}
        self._facts: dict[object, bool] = {}
        self._undo: list[tuple[list[tuple[Operand, Range]], list[object]]] = []

    def open_scope(self) -> None:
        self._undo.append(([], []))

    def close_scope(self) -> None:
        bounds, facts = self._undo.pop()
        self.bounds.update(reversed(bounds))
        for fact in facts:
            del self._facts[fact]

    def of(self, operand: Operand) -> Range:
        if type(operand) is Const:
            return int(operand.value), int(operand.value)
        return self.bounds.get(operand, ANY)

    def result(self, instr: Instr) -> Range:
        name = instr.op.name
        if name in _FIXED:
            return _FIXED[name]
        if name == "cms#int64#select":
            return self._chosen(instr)
        if not name.startswith(("cms#int64#", "rt#int64#")) or len(instr.args) != 2:
            return ANY
        low, high = _arithmetic(name.rpartition("#")[2], self.of(instr.args[0]), self.of(instr.args[1]))
        return (low, high) if low >= INT_MIN and high <= INT_MAX else ANY

    def _chosen(self, select: Instr) -> Range:
        arms = []
        for truth, value in ((True, select.args[1]), (False, select.args[2])):
            self.open_scope()
            self.assume(select.args[0], truth)
            arms.append(self.of(value))
            self.close_scope()
        return min(arms[0][0], arms[1][0]), max(arms[0][1], arms[1][1])

    def assume(self, condition: Operand, truth: bool) -> None:
        self._record(condition, truth)
        instr = self._definitions.get(condition)
        if not instr:
            return
        if instr.op in COMPARISONS:
            stated, holds = relation(instr)
            self._record(stated, holds == truth)
            self._narrow(*stated, holds == truth)
        elif instr.op is _NOT:
            self.assume(instr.args[0], not truth)
        elif instr.op is (_AND if truth else _OR):
            for arg in instr.args:
                self._record(arg, truth)

    def _record(self, fact: object, truth: bool) -> None:
        if fact not in self._facts:
            self._facts[fact] = truth
            self._undo[-1][1].append(fact)

    def _narrow(self, kind: str, left: Operand, right: Operand, holds: bool) -> None:
        (left_low, left_high), (right_low, right_high) = self.of(left), self.of(right)
        if kind == "=":
            if holds:
                self.limit(left, right_low, right_high)
            elif right_low == right_high:
                self.limit(left, left_low + (left_low == right_low), left_high - (left_high == right_low))
        elif holds and (kind == "<" or right_low >= 0):
            self.limit(left, left_low if kind == "<" else 0, right_high - 1)
            self.limit(right, self.of(left)[0] + 1, right_high)
        elif not holds and (kind == "<" or left_low >= 0):
            self.limit(right, right_low if kind == "<" else 0, left_high)
            self.limit(left, self.of(right)[0], left_high)

    def limit(self, operand: Operand, low: int, high: int) -> None:
        old = self.of(operand)
        new = max(low, old[0]), min(high, old[1])
        if type(operand) is not Const and new != old and new[0] <= new[1]:
            self._undo[-1][0].append((operand, old))
            self.bounds[operand] = new

    def truth(self, condition: Operand) -> bool | None:
        if type(condition) is Const:
            return bool(condition.value)
        if condition in self._facts:
            return self._facts[condition]
        instr = self._definitions.get(condition)
        return self.compare(instr) if instr and instr.op in COMPARISONS else None

    def compare(self, instr: Instr) -> bool | None:
        stated, holds = relation(instr)
        known = self._decide(*stated)
        return None if known is None else known == holds

    def _decide(self, kind: str, left: Operand, right: Operand) -> bool | None:
        facts = self._facts
        if left is right:
            return kind == "="
        if (kind, left, right) in facts:
            return facts[kind, left, right]
        (left_low, left_high), (right_low, right_high) = self.of(left), self.of(right)
        if kind == "=":
            if left_high < right_low or right_high < left_low:
                return False
            return True if left_low == left_high == right_low == right_high else None
        if facts.get((kind, right, left)):
            return False
        if left_low >= 0 and right_low >= 0:  # Signed and unsigned agree.
            twin = "<" if kind == "u<" else "u<"
            if (twin, left, right) in facts or facts.get((twin, right, left)):
                return facts.get((twin, left, right), False)
        elif kind == "u<":
            return True if left_low >= 0 and facts.get(("<", left, right)) else None
        if left_high < right_low:
            return True
        return False if left_low >= right_high else None


def _arithmetic(operator: str, left: Range, right: Range) -> Range:
    """Exact bounds, which the caller drops if they might wrap."""
    (a, b), (c, d) = left, right
    if operator == "+":
        return a + c, b + d
    if operator == "-":
        return a - d, b - c
    if operator == "*":
        products = (a * c, a * d, b * c, b * d)
        return min(products), max(products)
    if operator == "and" and (a >= 0 or c >= 0):
        return 0, min(b if a >= 0 else d, d if c >= 0 else b)
    if operator in ("or", "xor") and a >= 0 and c >= 0:
        return 0, (1 << max(b, d).bit_length()) - 1
    if operator in ("<<", ">>", ">>>") and c == d and 0 < c < 64:
        if operator == "<<":
            return a << c, b << c
        return (a >> c, b >> c) if operator == ">>" or a >= 0 else (0, (1 << 64 - c) - 1)
    if operator in ("%", "u%") and c >= 0:
        low = 0 if a >= 0 or operator == "u%" else 1 - d
        high = d - 1 if a < 0 else min(b, d - 1)
        return low, (high if d else INT_MAX)
    if operator in ("/", "u/") and c > 0 and (a >= 0 or operator == "/"):
        return min(0, -(-a // c)), max(0, b // c)
    return ANY
