"""Compiles a breakpoint's condition into the program, so that a hot loop need not ask the debugger.

A filter holds wherever its condition may be true or may fail, and the debugger evaluates the whole condition there. So
a part that cannot be compiled counts as possibly true and possibly false, and costs only time.

    i == 500000 && ages.has(name)   →   i == 500000
    a[i] > 0                        →   i is out of range, or a[i] > 0

The code is straight and cannot fail. `filter_values.py` builds its numbers and strings.
"""

from __future__ import annotations

from typing import NamedTuple

from ..ir import ops
from ..ir.builder import Builder
from ..ir.debug_info import DebugInfo, Point
from ..ir.model import FALSE, TRUE, Operand, integer
from .expressions import Expression, Literal, Operation
from .filter_values import CannotCompile, Logic, ValueBuilder

_COMPARISONS = {
    "==": (ops.INT_EQ, ops.FLOAT_EQ),
    "<": (ops.INT_LT, ops.FLOAT_LT),
    "<=": (ops.INT_LE, ops.FLOAT_LE),
    ">": (ops.INT_GT, ops.FLOAT_GT),
    ">=": (ops.INT_GE, ops.FLOAT_GE),
}
_LONGEST_STRING, _BYTES_AT_EACH_END = 256, 4


class _Test(NamedTuple):
    """What is known of a condition when the code runs. Each field is a bool."""

    may_be_true: Operand
    may_be_false: Operand
    fails: Operand

    def negated(self) -> _Test:
        return _Test(self.may_be_false, self.may_be_true, self.fails)


def build_filter(b: Builder, point: Point, info: DebugInfo, condition: Expression, is_chill: bool) -> Operand | None:
    """Appends the filter of a condition at a point. Returns its outcome, or None if it would always hold."""
    test = _FilterBuilder(b, point, info, is_chill).test(condition)
    outcome = Logic(b).either(test.may_be_true, test.fails)
    return None if outcome is TRUE else outcome


class _FilterBuilder:
    def __init__(self, b: Builder, point: Point, info: DebugInfo, is_chill: bool) -> None:
        self._b = b
        self._logic = Logic(b)
        self._point = point
        self._info = info
        self._is_chill = is_chill

    def test(self, condition: Expression) -> _Test:
        match condition:
            case Operation("!", [operand]):
                return self.test(operand).negated()
            case Operation("!=", operands):
                return self.test(Operation("==", operands)).negated()
            case Operation("&&", [first, second]):
                return self._both(self.test(first), self.test(second))
            case Operation("||", [first, second]):
                return self._both(self.test(first).negated(), self.test(second).negated()).negated()
        try:
            return self._simple_test(ValueBuilder(self._b, self._point, self._info, self._is_chill), condition)
        except CannotCompile:
            return _Test(TRUE, TRUE, FALSE)

    def _both(self, left: _Test, right: _Test) -> _Test:
        """The right side can fail only if it is reached."""
        logic = self._logic
        return _Test(
            logic.both(left.may_be_true, right.may_be_true),
            logic.either(left.may_be_false, right.may_be_false),
            logic.either(left.fails, logic.both(left.may_be_true, right.fails)),
        )

    def _simple_test(self, values: ValueBuilder, condition: Expression) -> _Test:
        logic = self._logic
        match condition:
            case Operation("==", [other, Literal(bytes() as wanted)] | [Literal(bytes() as wanted), other]):
                holds = self._equals_string(values, other, wanted)
            case Operation("==", [other, Literal(None)] | [Literal(None), other]):
                holds = values.is_null(other)
            case Operation(operator, [first, second]) if operator in _COMPARISONS:
                holds = values.compare(*_COMPARISONS[operator], first, second)
            case _:
                holds = values.truth(condition)
        return _Test(logic.either(holds, values.unsure), logic.either(logic.no(holds), values.unsure), values.fails)

    def _equals_string(self, values: ValueBuilder, text: Expression, wanted: bytes) -> Operand:
        """Compares a string's length, and its first and last few bytes. A shorter string is read past its end."""
        if len(wanted) > _LONGEST_STRING:
            raise CannotCompile
        b, positions = self._b, range(len(wanted))
        start, length = values.string(text)
        outcome: Operand = b.call(ops.INT_EQ, length, integer(len(wanted)))
        for position in sorted({*positions[:_BYTES_AT_EACH_END], *positions[-_BYTES_AT_EACH_END:]}):
            byte = b.call(ops.LOAD_UINT8, start, integer(position))
            outcome = b.call(ops.BOOL_AND, outcome, b.call(ops.INT_EQ, byte, integer(wanted[position])))
        if len(wanted) > 2 * _BYTES_AT_EACH_END:
            values.unsure_if(outcome)
        return outcome
