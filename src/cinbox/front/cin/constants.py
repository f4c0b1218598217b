"""Evaluates constant expressions, straight from their syntax.

Their integers are exact, and wrap to 64 bits only where they are used. That is why the folds of the intrinsics, which
wrap at each step, are not shared.
"""

from __future__ import annotations

import operator

from ...ir.intrinsics.checked import truncate
from ...ir.intrinsics.numbers import quotient, remainder
from ..unit import Problem
from . import syntax
from .symbols import Constant
from .types import BOOL, FLOAT, INT, STRING, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

Value = int | float | bytes

MAX_BITS = 1 << 16
MAX_STRING_BYTES = 1 << 20
MAX_SHIFT = 1023

_MISUSED_STRING = "Not a constant expression: a string can only be joined to a string"

_TYPES = {bool: BOOL, int: INT, float: FLOAT, bytes: STRING}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_INTEGER: dict[str, Callable[[int, int], int]] = {
    **_ARITHMETIC,
    "/": quotient,
    "%": remainder,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


class NotConstant(Problem):
    """The expression may be valid, but its value is not known when compiling."""

    unknown_name = ""  # The name that nothing has declared, if that is the reason.


def evaluate(node: syntax.Node, lookup: Callable[[str], object], for_float: bool = False) -> Value:
    """The value of a constant expression. With `for_float`, `/` does not truncate.

    Raises NotConstant if it needs a running program, and Problem if it is wrong in any case.
    """
    match node:
        case syntax.Literal():
            return node.value
        case syntax.Name():
            if isinstance(found := lookup(node.name), Constant):
                return found.value
            hint = "for a size known only at run time, use new T[n]" if found else "it must be declared earlier"
            problem = NotConstant(node.span, f"non-constant name '{node.name}' in a constant expression", hint)
            problem.unknown_name = "" if found else node.name
            raise problem
        case syntax.Unary(operator="-"):
            return _combine(node, "-", 0, evaluate(node.operand, lookup, for_float), for_float)
        case syntax.Unary(operator="~"):
            if not isinstance(value := evaluate(node.operand, lookup, for_float), int):
                raise Problem(node.span, "Bitwise NOT needs an integer")
            return ~int(value)
        case syntax.Unary():
            raise NotConstant(node.span, "Operator '!' is not allowed in a constant expression")
        case syntax.Binary():
            return _evaluate_chain(syntax.left_spine(node), lookup, for_float)
    raise NotConstant(node.span, "Not a constant expression")


def divides(expression: syntax.Node) -> bool:
    """Whether a constant expression has a `/`."""
    if isinstance(expression, syntax.Binary):
        spine = syntax.left_spine(expression)
        return divides(spine[0].left) or any(each.operator == "/" or divides(each.right) for each in spine)
    return isinstance(expression, syntax.Unary) and divides(expression.operand)


def _evaluate_chain(spine: list[syntax.Binary], lookup: Callable[[str], object], for_float: bool) -> Value:
    for node in spine:
        if node.operator not in _INTEGER:
            raise NotConstant(node.span, f"Operator '{node.operator}' is not allowed in a constant expression")
    value = evaluate(spine[0].left, lookup, for_float)
    if not isinstance(value, bytes):
        for node in spine:
            value = _combine(node, node.operator, value, evaluate(node.right, lookup, for_float), for_float)
        return value
    joined = bytearray(value)  # It grows in place, so a long chain is not copied at each step.
    for node in spine:
        piece = evaluate(node.right, lookup, for_float)
        if node.operator != "+" or not isinstance(piece, bytes):
            raise NotConstant(node.span, _MISUSED_STRING)
        if len(joined) + len(piece) > MAX_STRING_BYTES:
            raise Problem(node.span, f"Constant too large: the limit for a joined string is {MAX_STRING_BYTES} bytes")
        joined += piece
    return bytes(joined)


def _combine(node: syntax.Node, operator: str, left: Value, right: Value, for_float: bool) -> Value:
    if isinstance(left, bytes) or isinstance(right, bytes):
        raise NotConstant(node.span, _MISUSED_STRING)
    if operator in ("/", "%") and right == 0:
        raise Problem(node.span, "Constant expression divides by zero")
    if isinstance(left, int) and isinstance(right, int) and not (operator == "/" and for_float):
        if operator in ("<<", ">>") and not 0 <= right <= MAX_SHIFT:
            raise Problem(node.span, f"A shift count in a constant expression must be in 0..{MAX_SHIFT}")
        if (result := _INTEGER[operator](int(left), int(right))).bit_length() > MAX_BITS:
            raise Problem(node.span, f"Constant too large: the limit for an integer is {MAX_BITS} bits")
        return result
    if operator not in _ARITHMETIC:
        raise integers_only(node, operator, FLOAT)
    return float(_ARITHMETIC[operator](_to_float(left), _to_float(right)))


def integers_only(node: syntax.Node, operator: str, given: Type) -> Problem:
    """The error for an integer operator that was given another type."""
    if operator == "%" and given is FLOAT:
        return Problem(node.span, "Float modulo not supported", "'/' gives a float; idiv(a, b) divides integers")
    return Problem(node.span, f"'{operator}' requires integer operands, not {given}")


def _to_float(value: int | float) -> float:
    try:
        return float(value)
    except OverflowError:
        return float("inf" if value > 0 else "-inf")


def type_of(value: Value) -> Type:
    """The CIN type of a constant's value."""
    return _TYPES[type(value)]


def convert(value: Value, target: Type) -> Value | None:
    """A constant's value as one of the type `target`; None if it does not convert."""
    if isinstance(value, bytes):
        return value if target is STRING else None
    if target is INT:
        return truncate(value) if isinstance(value, float) else int(value)
    if target is FLOAT:
        return _to_float(value)
    return value != 0 if target is BOOL else None
