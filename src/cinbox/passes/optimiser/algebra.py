"""Identities of single instructions, which simplify.py applies.

    (%x + 2) + 3  →  %x + 5        %x * 8  →  %x << 3        not (%a < %b)  →  %a >= %b

A rule gives the instruction's value, or None if it has none better. A constant operand is already on the right.
"""

from __future__ import annotations

from collections.abc import Callable

from ...abi.layout import WORD
from ...ir import ops
from ...ir.model import Callee, Const, Datum, Instr, Operand, integer
from ...ir.types import BOOL, I64, wrap64
from .dead_code import DIVISIONS
from .ranges import COMPARISONS, EQUAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .simplify import Simplifier

    Rule = Callable[[Simplifier, Instr], Operand | None]

COMMUTATIVE = {ops.INT_ADD, ops.INT_MUL, ops.INT_AND, ops.INT_OR, ops.INT_XOR, ops.INT_EQ, ops.INT_NE}
_UNSIGNED: dict[Callee, Callee] = {
    ops.UNCHECKED_INT_DIV: ops.UNCHECKED_UINT_DIV,
    ops.UNCHECKED_INT_REM: ops.UNCHECKED_UINT_REM,
}
_MOST_TERMS = 6
_REMAINDERS = (ops.UNCHECKED_INT_REM, ops.UNCHECKED_UINT_REM)
_OPPOSITES = {
    op: next(other for other, theirs in COMPARISONS.items() if theirs == (kind, swapped, not negated))
    for op, (kind, swapped, negated) in COMPARISONS.items()
    if op.parameter_types[0] is I64
}


def _constant(operand: Operand) -> int | None:
    return int(operand.value) if type(operand) is Const else None


def _power_of_two(value: int | None) -> int | None:
    return value.bit_length() - 1 if value and value > 0 and not value & (value - 1) else None


def _add(s: Simplifier, instr: Instr) -> Operand | None:
    left, right = instr.args[0], _constant(instr.args[1])
    if right is None:
        return None
    if right == 0:
        return left
    if type(left) is Const:
        return Const(left.type, wrap64(int(left.value) + right))
    base, distance = s.split(left, instr.op)
    return s.emit(instr.op, base, integer(wrap64(distance + right))) if base is not left else None


def _subtract(s: Simplifier, instr: Instr) -> Operand | None:
    left, right = instr.args
    if type(right) is Const:
        return s.emit(ops.INT_ADD, left, integer(wrap64(-int(right.value))))
    (one, ahead), (other, behind) = s.split(left, ops.INT_ADD), s.split(right, ops.INT_ADD)
    return integer(wrap64(ahead - behind)) if one is other else None


def _multiply(s: Simplifier, instr: Instr) -> Operand | None:
    left, right = instr.args[0], _constant(instr.args[1])
    if (shift := _power_of_two(right)) is not None:
        return s.emit(ops.INT_SHL, left, integer(shift))
    return integer(0) if right == 0 else None


def _unless_zero(s: Simplifier, instr: Instr) -> Operand | None:
    return instr.args[0] if _constant(instr.args[1]) == 0 else None


def _mask(s: Simplifier, instr: Instr) -> Operand | None:
    left, mask = instr.args[0], _constant(instr.args[1])
    low, high = s.ranges.of(left)
    keeps_all = mask == -1 or (mask is not None and low >= 0 and high <= mask and not mask & (mask + 1))
    return left if keeps_all else None


def _divide(s: Simplifier, instr: Instr) -> Operand | None:
    """Unsigned division is cheaper, by a constant most of all."""
    (dividend, divisor), is_remainder = instr.args, instr.op in _REMAINDERS
    (low, high), constant = s.ranges.of(dividend), _constant(divisor)
    if low < 0 or s.ranges.of(divisor)[0] < 0:
        return None
    if (shift := _power_of_two(constant)) is not None:
        if is_remainder:
            return s.emit(ops.INT_AND, dividend, integer((1 << shift) - 1))
        return s.emit(ops.UINT_SHR, dividend, integer(shift))
    if constant and is_remainder and high < 2 * constant:
        wrapped = s.emit(ops.INT_SUB, dividend, divisor)
        result = s.emit(ops.INT_SELECT, s.emit(ops.INT_LT, dividend, divisor), dividend, wrapped)
        s.ranges.limit(result, 0, constant - 1)
        return result
    return s.emit(_UNSIGNED[instr.op], dividend, divisor) if instr.op in _UNSIGNED else None


def _compare(s: Simplifier, instr: Instr) -> Operand | None:
    if (known := s.ranges.compare(instr)) is not None:
        return Const(BOOL, int(known))
    left, right = instr.args
    kind, _, negated = COMPARISONS[instr.op]
    if kind != EQUAL or _constant(right) != 0:
        return None
    if flag := s.made_by(left, ops.BOOL_TO_INT):
        return flag[0] if negated else s.emit(ops.BOOL_NOT, flag[0])
    if (inner := s.made_by(left, ops.UNCHECKED_INT_REM)) and (shift := _power_of_two(_constant(inner[1]))):
        return s.emit(instr.op, s.emit(ops.INT_AND, inner[0], integer((1 << shift) - 1)), right)
    return None


def _negate(s: Simplifier, instr: Instr) -> Operand | None:
    inner = s.definitions.get(instr.args[0])
    if inner and inner.op in _OPPOSITES:
        return s.emit(_OPPOSITES[inner.op], *inner.args)
    return inner.args[0] if inner and inner.op is instr.op else None


def _logic(s: Simplifier, instr: Instr) -> Operand | None:
    for one, other in (instr.args, instr.args[::-1]):
        if (known := s.ranges.truth(one)) is not None:
            return other if known == (instr.op is ops.BOOL_AND) else Const(BOOL, int(known))
    return None


def _select(s: Simplifier, instr: Instr) -> Operand | None:
    condition, first, second = instr.args
    known = s.ranges.truth(condition)
    if known is not None or first is second:
        return first if known else second
    if first.type is BOOL and type(first) is Const and type(second) is Const:
        return condition if first.value else s.emit(ops.BOOL_NOT, condition)
    return None


def _cast(inverse: Callee | None = None) -> Rule:
    def rule(s: Simplifier, instr: Instr) -> Operand | None:
        if type(instr.args[0]) is Const:
            return Const(instr.op.result, instr.args[0].value)
        inner = s.made_by(instr.args[0], inverse) if inverse else None
        return inner[0] if inner else None

    return rule


def _bits(s: Simplifier, instr: Instr) -> Operand | None:
    """The bits of a moved reference are a sum, whose checks a loop can hoist."""
    if (moved := s.made_by(instr.args[0], ops.REF_ADD)) and not _is_moved_often(s, moved[0]):
        return s.emit(ops.INT_ADD, s.emit(instr.op, moved[0]), moved[1])
    return _cast()(s, instr)  # Not back to the integer that it came from: that would let the reference die sooner.


def _is_moved_often(s: Simplifier, reference: Operand) -> bool:
    """Each use of the bits repeats the whole sum, so a long chain of moves would grow with its square."""
    for _ in range(_MOST_TERMS):
        moved = s.made_by(reference, ops.REF_ADD)
        if not moved:
            return False
        reference = moved[0]
    return True


def _string_size(s: Simplifier, instr: Instr) -> Operand | None:
    text = instr.args[0]
    if type(text) is not Datum or 0 not in text.content:
        return None
    return integer(int.from_bytes(text.content[0][:WORD], "little"))


RULES: dict[Callee, Rule] = {
    ops.INT_ADD: _add,
    ops.REF_ADD: _add,
    ops.INT_SUB: _subtract,
    ops.INT_MUL: _multiply,
    ops.INT_AND: _mask,
    **dict.fromkeys((ops.INT_OR, ops.INT_XOR, ops.INT_SHL, ops.INT_SHR, ops.UINT_SHR), _unless_zero),
    **dict.fromkeys(DIVISIONS, _divide),
    **dict.fromkeys(COMPARISONS, _compare),
    **dict.fromkeys(ops.SELECT.values(), _select),
    ops.BOOL_NOT: _negate,
    ops.BOOL_AND: _logic,
    ops.BOOL_OR: _logic,
    ops.REF_TO_INT: _bits,
    ops.INT_TO_REF: _cast(),  # Not undone: the reference that the integer came from may be dead by now.
    ops.STRING_TO_REF: _cast(ops.REF_TO_STRING),
    ops.REF_TO_STRING: _cast(ops.STRING_TO_REF),
    ops.STRING_SIZE: _string_size,
}
