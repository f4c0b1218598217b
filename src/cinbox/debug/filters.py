"""Compiles a condition's comparisons of integers and strings, so that a hot loop need not ask the debugger.

A filter may hold where its condition does not, but never the other way round. So whatever it cannot compile counts as
true, and the debugger still evaluates the whole condition wherever the filter holds.

    i == 500000 && items[i] > 0   →   i == 500000
"""

from __future__ import annotations

from ..abi import dynamic
from ..front.cin.types import BOOL, INT, STRING, Record, Type, in_memory
from ..ir import ops
from ..ir.builder import Builder
from ..ir.debug_info import DebugInfo, Point
from ..ir.model import Operand, integer
from .expressions import Expression, Field, Literal, Name, Operation
from .stack import find_variable

_COMPARISONS = {
    "==": ops.INT_EQ,
    "!=": ops.INT_NE,
    "<": ops.INT_LT,
    "<=": ops.INT_LE,
    ">": ops.INT_GT,
    ">=": ops.INT_GE,
}
_CIN_ARITHMETIC = {"+": ops.INT_ADD, "-": ops.INT_SUB, "*": ops.INT_MUL, "&": ops.INT_AND}  # Chill's does not wrap.
_LONGEST_STRING, _BYTES_AT_EACH_END = 256, 4


def build_filter(b: Builder, point: Point, info: DebugInfo, condition: Expression, is_chill: bool) -> Operand | None:
    """Appends the filter of a condition at a point. Returns its outcome, or None if it would always hold."""
    return _FilterBuilder(b, point, info, is_chill).test(condition)


class _FilterBuilder:
    """Its methods return None for what they cannot compile."""

    def __init__(self, b: Builder, point: Point, info: DebugInfo, is_chill: bool) -> None:
        self._b = b
        self._point = point
        self._info = info
        self._is_chill = is_chill
        self._doubts: list[Operand] = []  # Of the comparison in hand: whether each dynamic value is no integer.

    def test(self, condition: Expression) -> Operand | None:
        b = self._b
        match condition:
            case Operation("&&" | "||" as operator, [first, second]):
                left, right = self.test(first), self.test(second)
                if left and right:
                    return b.call(ops.BOOL_AND if operator == "&&" else ops.BOOL_OR, left, right)
                return (left or right) if operator == "&&" else None
            case Operation("==", [text, Literal(bytes() as wanted)]) if not self._is_chill:
                return self._may_equal(text, wanted)
            case Operation(operator, [first, second]) if operator in _COMPARISONS:
                self._doubts = []
                left, right = self._integer(first), self._integer(second)
                if not (left and right):
                    return None
                outcome = b.call(_COMPARISONS[operator], left, right)
                for doubt in self._doubts:
                    outcome = b.call(ops.BOOL_OR, outcome, doubt)
                return outcome
        return None

    def _may_equal(self, text: Expression, wanted: bytes) -> Operand | None:
        """Compares a string's length, and its first and last few bytes. A shorter string is read past its end."""
        b = self._b
        type, string = self._typed(text) or (None, None)
        if not string or type is not STRING or len(wanted) > _LONGEST_STRING:
            return None
        outcome = b.call(ops.INT_EQ, b.call(ops.STRING_SIZE, string), integer(len(wanted)))
        start, positions = b.call(ops.STRING_BYTES, string), range(len(wanted))
        for position in sorted({*positions[:_BYTES_AT_EACH_END], *positions[-_BYTES_AT_EACH_END:]}):
            byte = b.call(ops.LOAD_UINT8, start, integer(position))
            outcome = b.call(ops.BOOL_AND, outcome, b.call(ops.INT_EQ, byte, integer(wanted[position])))
        return outcome

    def _integer(self, expression: Expression) -> Operand | None:
        b = self._b
        match expression:
            case Literal(int() as number) if not isinstance(number, bool):
                return integer(number)
            case Operation("-", [Literal(int() as number)]) if number > 0:
                return integer(-number)
            case Operation("%" | "mod" as operator, [dividend, Literal(int() as divisor)]) if divisor > 0:
                if not (left := self._integer(dividend)):
                    return None
                remainder = b.call(ops.UNCHECKED_INT_REM, left, integer(divisor))
                if operator == "%":
                    return remainder
                is_negative = b.call(ops.INT_LT, remainder, integer(0))
                return b.select(is_negative, b.call(ops.INT_ADD, remainder, integer(divisor)), remainder)
            case Operation(operator, [first, second]) if operator in _CIN_ARITHMETIC and not self._is_chill:
                left, right = self._integer(first), self._integer(second)
                return b.call(_CIN_ARITHMETIC[operator], left, right) if left and right else None
            case Name(name) if self._is_chill:
                return self._dynamic_integer(name)
        type, word = self._typed(expression) or (None, None)
        return word if type is INT else None

    def _dynamic_integer(self, name: str) -> Operand | None:
        b, variable = self._b, find_variable(name, self._point.variables, self._info)
        if not variable or variable.type or variable.link:
            return None
        [shadow] = variable.words
        self._doubts.append(b.call(ops.INT_NE, b.call(ops.LOAD_INT, shadow, integer(0)), integer(dynamic.INTEGER)))
        return b.call(ops.LOAD_INT, shadow, integer(dynamic.PAYLOAD))

    def _typed(self, expression: Expression) -> tuple[Type, Operand] | None:
        """The type and the first word of one of CIN's variables or fields. A field of null is only a stray word."""
        if isinstance(expression, Field):
            type, owner = self._typed(expression.owner) or (None, None)
            if not (owner and isinstance(type, Record) and expression.name in type.fields):
                return None
            field = type.fields[expression.name]
            return self._load(field.type, owner, field.offset) if field.type is INT or in_memory(field.type) else None
        if not isinstance(expression, Name):
            return None
        in_sight = self._point.variables
        variable, this = (find_variable(name, in_sight, self._info) for name in (expression.name, "this"))
        if this and variable not in in_sight and expression.name in getattr(this.type, "fields", ()):
            return self._typed(Field(Name("this"), expression.name))
        if not (variable and isinstance(variable.type, Type)) or variable.type is BOOL:
            return None
        if variable.type is STRING and len(variable.words) > 1:  # A loop is building it, so its length is elsewhere.
            return None
        return (
            self._load(variable.type, variable.words[0], 0)
            if variable.is_in_memory
            else (variable.type, variable.words[0])
        )

    def _load(self, type: Type, address: Operand, offset: int) -> tuple[Type, Operand]:
        if in_memory(type):
            return type, self._b.call(ops.REF_ADD, address, integer(offset))
        return type, self._b.call(ops.LOAD[type.words[0]], address, integer(offset))
