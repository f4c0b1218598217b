"""Gives an expression its value in a frame, by the rules of the frame's language."""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from os.path import splitext
from typing import Any

from ..abi.compiled import LANGUAGES
from ..ir.debug_info import DebugInfo, Site
from ..ir.types import wrap64
from . import chill_values, cin_values
from .expressions import Expression, ExpressionError, Field, Literal, Name, Operation
from .stack import Frame, Stack, find_variable
from .values import Compound, Plain, Scalar, Value


def _remainder(dividend: int, divisor: int) -> int:
    """It has the dividend's sign, where Python's has the divisor's."""
    return -(-dividend % abs(divisor)) if dividend < 0 else dividend % abs(divisor)


def _quotient(dividend: int, divisor: int) -> int:
    """It is truncated, where Python's is rounded down."""
    return (operator.index(dividend) - _remainder(dividend, operator.index(divisor))) // divisor


_UNARY: dict[str, Callable[..., Any]] = {"-": operator.neg, "~": operator.invert, "abs": abs}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"%": _remainder, "mod": operator.mod, "&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"min": min, "max": max, "idiv": _quotient},
    "<<": lambda number, count: number << (count & 63),
    ">>": lambda number, count: number >> (count & 63),
}
_NUMBERS = (int, float, Fraction)


def language_at(site: Site, main_language: str) -> str:
    """The language of the code at a site. A file of one language may import one of another."""
    return LANGUAGES.get(splitext(site.place.path)[1].lower(), main_language) if site.place else main_language


def can_name(name: str, site: Site, info: DebugInfo) -> bool:
    """Whether a name has a value at a site: as a variable, a constant or, in a method, a field."""
    this = find_variable("this", site.variables, info)
    return bool(find_variable(name, site.variables, info)) or name in getattr(this and this.type, "fields", ())


class Evaluator:
    """Evaluates in one frame, or among the globals alone. Each method raises an ExpressionError if it cannot."""

    def __init__(self, stack: Stack, info: DebugInfo, frame: Frame | None, language: str) -> None:
        self._stack = stack
        self._info = info
        self._frame = frame
        self._is_chill = language == "chill"
        self._scalar = chill_values.scalar if self._is_chill else cin_values.scalar

    def value(self, expression: Expression) -> Value:
        """The value of an expression."""
        match expression:
            case Name():
                return self._named(expression.name)
            case Literal():
                return self._scalar(expression.value)
            case Field():
                return self._field(self.value(expression.owner), expression.name)
            case Operation("&&", operands):
                return self._scalar(all(map(self.holds, operands)))
            case Operation("||", operands):
                return self._scalar(any(map(self.holds, operands)))
            case Operation("!", [operand]):
                return self._scalar(not self.holds(operand))
            case Operation("?", [condition, if_true, if_false]):
                return self.value(if_true if self.holds(condition) else if_false)
        return self._apply(expression.operator, [*map(self.value, expression.operands)])

    def holds(self, condition: Expression) -> bool:
        """Whether a condition is true."""
        value = self.value(condition)
        if self._is_chill and value.type_name != "Boolean":
            raise ExpressionError(f"A condition must be T or F, not {value.type_name}")
        return bool(value.plain) if isinstance(value, Scalar) and _is_number(value) else not _is_null(value)

    def _named(self, name: str) -> Value:
        in_sight = self._frame.site.variables if self._frame else ()
        variable, this = find_variable(name, in_sight, self._info), find_variable("this", in_sight, self._info)
        if this and variable not in in_sight and name in getattr(this.type, "fields", ()):
            return self._field(self._stack.value(this, self._frame), name)
        if not variable:
            raise ExpressionError(f"No variable {name} is in sight here")
        return self._stack.value(variable, self._frame)

    def _field(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Compound) and owner.shape == "record":
            for label, value in owner.parts():
                if label == name:
                    return value
        elif name == "length":
            return self._apply("size", [owner])
        elif isinstance(owner, Scalar) and owner.plain is None:
            raise ExpressionError(f"Null reference: cannot reach the field '{name}'")
        raise ExpressionError(f"{owner.type_name} has no field {name}")

    def _apply(self, name: str, operands: list[Value]) -> Value:
        match name, operands:
            case "==" | "!=", [left, right]:
                return self._scalar(self._equal(left, right) == (name == "=="))
            case "size", [Compound(shape="sequence" | "map" | "set") as compound]:
                return self._scalar(compound.length)
            case "size", [Scalar(plain=bytes() as text)]:
                return self._scalar(len(text))
            case "at", [Scalar(plain=bytes() as text), Scalar(plain=int() as index)]:
                return self._scalar(text[_checked(index, len(text))])
            case "at", [Compound(shape="sequence") as sequence, Scalar(plain=int() as index)]:
                return sequence.part(_checked(index, sequence.length))[1]
            case "at", [Compound(shape="map") as table, key]:
                if found := self._find(table, key):
                    return found
                raise ExpressionError(f"Key not found: {key.text}")
            case "has", [Compound(shape="map" | "set") as table, key]:
                return self._scalar(self._find(table, key) is not None)
            case "contains", [Scalar(plain=bytes() as text), Scalar(plain=bytes() as part)]:
                return self._scalar(part in text)
            case "contains", [Compound(shape="sequence") as sequence, wanted]:
                return self._scalar(self._find(sequence, wanted) is not None)
            case "first" | "last", [Compound(shape="sequence") as sequence]:
                if not sequence.length:
                    raise ExpressionError(f"The {sequence.type_name} is empty")
                return sequence.part(0 if name == "first" else sequence.length - 1)[1]
        plains = [operand.plain for operand in operands if isinstance(operand, Scalar)]
        result = self._compute(name, plains) if len(plains) == len(operands) else None
        if result is None:
            raise ExpressionError(f"Cannot apply {name} to {' and '.join(each.type_name for each in operands)}")
        return self._scalar(result)

    def _compute(self, name: str, plains: list[Any]) -> Plain:
        """None if the operator does not take such values."""
        are_numbers = all(isinstance(plain, _NUMBERS) for plain in plains)
        are_strings = all(isinstance(plain, bytes) for plain in plains)
        function = (_UNARY if len(plains) == 1 else _ORDERINGS | _ARITHMETIC).get(name)
        if not function or not (are_numbers or (are_strings and name in ("+", *_ORDERINGS))):
            return None
        if name == "/" and self._is_chill and isinstance(plains[0], int):
            plains[0] = Fraction(plains[0])
        if not self._is_chill and any(isinstance(plain, float) for plain in plains):
            plains = [*map(float, plains)]
        try:
            result: Plain = function(*plains)
        except ZeroDivisionError:
            raise ExpressionError("Division by zero") from None
        except (TypeError, OverflowError):  # A float in an operation on bits.
            return None
        if self._is_chill and _overflows(result):
            raise ExpressionError("Integer overflow")
        return wrap64(result) if type(result) is int else result

    def _find(self, table: Compound, wanted: Value) -> Value | None:
        for position in range(table.length):
            key, value = table.part(position)
            if self._same(key if isinstance(key, Scalar | Compound) else value, wanted):
                return value
        return None

    def _equal(self, left: Value, right: Value) -> bool:
        """A comparison with null asks whether the other is null. In CIN, so does that of a reference with 0."""
        for one, other in ((left, right), (right, left)):
            if isinstance(one, Scalar):
                stands_for_null = one.plain == 0 and not self._is_chill and not _is_number(other)
                if one.plain is None or stands_for_null:
                    return _is_null(other)
        return self._same(left, right)

    def _same(self, left: Value, right: Value) -> bool:
        """Objects are compared by identity, and all else by value."""
        waiting, compared = [(left, right)], set()
        while waiting:
            left, right = waiting.pop()
            if isinstance(left, Scalar) and isinstance(right, Scalar):
                is_mixed = self._is_chill and isinstance(left.plain, bool) != isinstance(right.plain, bool)
                if is_mixed or left.plain != right.plain:
                    return False
            elif isinstance(left, Scalar) or isinstance(right, Scalar):
                return False
            elif (pair := (left.type_name, left.address, right.address)) not in compared:
                compared.add(pair)
                is_other_object = left.shape == "record" and left.is_reference and left.address != right.address
                if is_other_object or (left.shape, left.length) != (right.shape, right.length):
                    return False
                if left.address == right.address:
                    continue
                if left.shape == "set":
                    if not all(self._find(right, value) for _, value in left.parts()):
                        return False
                    continue
                others = dict(right.parts())
                for label, value in left.parts():
                    if label not in others:
                        return False
                    waiting.append((value, others[label]))
        return True


def _is_number(value: Value) -> bool:
    return isinstance(value, Scalar) and isinstance(value.plain, _NUMBERS)


def _is_null(value: Value) -> bool:
    return isinstance(value, Scalar) and value.is_null


def _overflows(number: Plain) -> bool:
    return isinstance(number, int | Fraction) and any(part != wrap64(part) for part in number.as_integer_ratio())


def _checked(index: int, length: int) -> int:
    if not 0 <= index < length:
        raise ExpressionError(f"Index out of range: the index is {index}, and the length is {length}")
    return index
