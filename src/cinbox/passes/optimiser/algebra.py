"""Identities of single instructions. A rule gives the instruction's value, or None if it has none better."""

from __future__ import annotations

from collections.abc import Callable

from ...abi.layout import WORD
from ...ir import ops
from ...ir.intrinsics import INTRINSICS
from ...ir.model import Callee, Const, Datum, Instr, Operand, integer
from ...ir.types import BOOL, I64, wrap64
from .ranges import COMPARISONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .simplify import Simplifier

    Rule = Callable[[Simplifier, Instr], Operand | None]

_COMMUTES = {INTRINSICS[f"cms#int64#{name}"] for name in ("+", "*", "and", "or", "xor", "=", "!=")}
_UNSIGNED: dict[Callee, str] = {INTRINSICS[f"rt#int64#{name}"]: f"rt#int64#u{name}" for name in ("/", "%")}
_OPPOSITES = {
    op: next(other for other, theirs in COMPARISONS.items() if theirs == (kind, swapped, not negated))
    for op, (kind, swapped, negated) in COMPARISONS.items()
    if op.parameter_types[0] is I64
}


def _constant(operand: Operand) -> int | None:
    return int(operand.value) if type(operand) is Const else None


def _power_of_two(value: int | None) -> int | None:
    return value.bit_length() - 1 if value and value > 0 and not value & (value - 1) else None


def canonicalise(s: Simplifier, instr: Instr) -> None:
    """Constants go to the right, and an access takes the constant part of its address as its offset."""
    args = instr.args
    if instr.op in _COMMUTES:
        if type(args[0]) is Const:
            instr.args = args[::-1]
    elif instr.op.access and type(args[1]) is Const:
        base, distance = s.split(args[0], "cms#ref#+")
        if base is not args[0]:
            instr.args = [base, s.intern(integer(wrap64(distance + int(args[1].value)))), *args[2:]]
        elif not args[1].value and (inner := s.made_by(base, "cms#ref#+")):
            instr.args = [*inner, *args[2:]]


def _add(s: Simplifier, instr: Instr) -> Operand | None:
    left, right = instr.args[0], _constant(instr.args[1])
    if right is None:
        return None
    if right == 0:
        return left
    if type(left) is Const:
        return Const(left.type, wrap64(int(left.value) + right))
    base, distance = s.split(left, instr.op.name)
    return s.emit(instr.op, base, integer(wrap64(distance + right))) if base is not left else None


def _subtract(s: Simplifier, instr: Instr) -> Operand | None:
    left, right = instr.args
    if type(right) is Const:
        return s.emit(ops.INT_ADD, left, integer(wrap64(-int(right.value))))
    (one, ahead), (other, behind) = s.split(left, "cms#int64#+"), s.split(right, "cms#int64#+")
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
    (dividend, divisor), is_remainder = instr.args, instr.op.name.endswith("%")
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
    if kind != "=" or _constant(right) != 0:
        return None
    if flag := s.made_by(left, "cms#bool#->int64"):
        return flag[0] if negated else s.emit(ops.BOOL_NOT, flag[0])
    if (inner := s.made_by(left, "rt#int64#%")) and (shift := _power_of_two(_constant(inner[1]))):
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
            return other if known == instr.op.name.endswith("and") else Const(BOOL, int(known))
    return None


def _select(s: Simplifier, instr: Instr) -> Operand | None:
    condition, first, second = instr.args
    known = s.ranges.truth(condition)
    if known is not None or first is second:
        return first if known else second
    if first.type is BOOL and type(first) is Const and type(second) is Const:
        return condition if first.value else s.emit(ops.BOOL_NOT, condition)
    return None


def _cast(inverse: str = "") -> Rule:
    def rule(s: Simplifier, instr: Instr) -> Operand | None:
        if type(instr.args[0]) is Const:
            return Const(instr.op.result, instr.args[0].value)
        inner = s.made_by(instr.args[0], inverse) if inverse else None
        return inner[0] if inner else None

    return rule


def _bits(s: Simplifier, instr: Instr) -> Operand | None:
    """The bits of a moved reference are a sum, whose checks a loop can hoist."""
    if moved := s.made_by(instr.args[0], "cms#ref#+"):
        return s.emit(ops.INT_ADD, s.emit(instr.op, moved[0]), moved[1])
    return _cast()(s, instr)  # Not back to the integer that it came from: that would let the reference die sooner.


def _string_size(s: Simplifier, instr: Instr) -> Operand | None:
    text = instr.args[0]
    if type(text) is not Datum or 0 not in text.content:
        return None
    return integer(int.from_bytes(text.content[0][:WORD], "little"))


_NAMED: dict[str, Rule] = {
    "cms#int64#+": _add,
    "cms#ref#+": _add,
    "cms#int64#-": _subtract,
    "cms#int64#*": _multiply,
    "cms#int64#and": _mask,
    **{f"cms#int64#{name}": _unless_zero for name in ("or", "xor", "<<", ">>", ">>>")},
    **{f"rt#int64#{name}": _divide for name in ("/", "%", "u/", "u%")},
    "cms#bool#not": _negate,
    "cms#bool#and": _logic,
    "cms#bool#or": _logic,
    "cms#ref#->int64": _bits,
    "cms#int64#->ref": _cast(),  # Not undone: the reference that the integer came from may be dead by now.
    "cms#string#->ref": _cast("cms#ref#->string"),
    "cms#ref#->string": _cast("cms#string#->ref"),
    "cms#string#size": _string_size,
}
RULES: dict[Callee, Rule] = {
    **{INTRINSICS[name]: rule for name, rule in _NAMED.items()},
    **dict.fromkeys(COMPARISONS, _compare),
    **{row: _select for row in INTRINSICS.values() if row.primitive == "select"},
}
