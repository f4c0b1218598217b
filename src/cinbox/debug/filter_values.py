"""Builds the code that computes the values in a filter, as `evaluation.py` would find them.

The code has no branches, so it goes on after a bad index or a null reference. From there `fails` is true, and every
load reads the zeros of the null address. Where the code might disagree with the evaluator, `unsure` is true.

Filters are added after `ir/expansions.py` has run, so they may use only the intrinsics that have a primitive.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..abi import collections, dynamic
from ..abi.layout import REFERENCE_MASK, WORD
from ..front.cin.types import BOOL, FLOAT, INT, STRING, Array, Collection, Record, Type, View, in_memory
from ..ir import ops
from ..ir import types as ir
from ..ir.builder import Builder
from ..ir.debug_info import DebugInfo, Point
from ..ir.intrinsics.numbers import float_bits
from ..ir.model import FALSE, TRUE, Callee, Operand, integer, zero
from .expressions import Expression, Field, Literal, Name, Operation
from .stack import find_variable

_ARITHMETIC = {
    "+": (ops.INT_ADD, ops.FLOAT_ADD),
    "-": (ops.INT_SUB, ops.FLOAT_SUB),
    "*": (ops.INT_MUL, ops.FLOAT_MUL),
}
_BITWISE = {"&": ops.INT_AND, "|": ops.INT_OR, "^": ops.INT_XOR, "<<": ops.INT_SHL, ">>": ops.INT_SHR}
_EXACT_IN_FLOATS = 1 << 53


class CannotCompile(Exception):
    """Only the debugger can evaluate the expression."""


class Logic:
    """Operations on bools, which build no code where an operand is TRUE or FALSE."""

    def __init__(self, b: Builder) -> None:
        self._b = b

    def no(self, flag: Operand) -> Operand:
        if flag is TRUE or flag is FALSE:
            return TRUE if flag is FALSE else FALSE
        return self._b.call(ops.BOOL_NOT, flag)

    def both(self, left: Operand, right: Operand) -> Operand:
        if left is FALSE or right is TRUE:
            return left
        if left is TRUE or right is FALSE:
            return right
        return self._b.call(ops.BOOL_AND, left, right)

    def either(self, left: Operand, right: Operand) -> Operand:
        if left is TRUE or right is FALSE:
            return left
        if left is FALSE or right is TRUE:
            return right
        return self._b.call(ops.BOOL_OR, left, right)

    def choose(self, flag: Operand, if_true: Operand, if_false: Operand) -> Operand:
        if flag is TRUE or flag is FALSE:
            return if_true if flag is TRUE else if_false
        return self._b.select(flag, if_true, if_false)


class _Number(NamedTuple):
    is_integer: Operand
    word: Operand  # The integer, or the bits of the float.


class _Stored(NamedTuple):
    """A variable, a field or an element."""

    type: Type | None  # None for a dynamic value, whose words are its tag and its payload, both as integers.
    words: Sequence[Operand]


class _Elements(NamedTuple):
    type: Type | None
    first: Operand
    length: Operand


class ValueBuilder:
    """Serves one comparison. Its methods raise CannotCompile."""

    def __init__(self, b: Builder, point: Point, info: DebugInfo, is_chill: bool) -> None:
        self.fails: Operand = FALSE
        self.unsure: Operand = FALSE
        self._b = b
        self._logic = Logic(b)
        self._point = point
        self._info = info
        self._is_chill = is_chill

    def unsure_if(self, flag: Operand) -> None:
        """Leaves the comparison to the debugger wherever the flag is true."""
        self.unsure = self._logic.either(self.unsure, flag)

    def compare(self, of_integers: Callee, of_floats: Callee, first: Expression, second: Expression) -> Operand:
        """The outcome of one of two comparisons, whichever suits the numbers."""
        left, right = self._number(first), self._number(second)
        are_integers = self._logic.both(left.is_integer, right.is_integer)
        outcome = self._b.call(of_integers, left.word, right.word)
        if are_integers is TRUE:
            return outcome
        floats = [self._float(each, self._logic.no(are_integers)) for each in (left, right)]
        return self._logic.choose(are_integers, outcome, self._b.call(of_floats, *floats))

    def truth(self, expression: Expression) -> Operand:
        """Whether a value is true as a condition."""
        if not self._is_chill:
            return self.compare(ops.INT_NE, ops.FLOAT_NE, expression, Literal(0))
        tag, payload = self._dynamic(self._stored(expression))
        self.unsure_if(self._b.call(ops.INT_NE, tag, integer(dynamic.BOOLEAN)))
        return self._b.call(ops.INT_NE, payload, integer(0))

    def is_null(self, expression: Expression) -> Operand:
        """Whether a value is null, or nil."""
        type, words = self._stored(expression)
        if type is None:
            return self._b.call(ops.INT_EQ, words[0], integer(dynamic.NIL))
        if words[0].type is not ir.REF:
            raise CannotCompile
        return self._b.call(ops.REF_EQ, words[0], zero(ir.REF))

    def string(self, expression: Expression) -> tuple[Operand, Operand]:
        """The address of a string's bytes, and their number. That is -1 for a dynamic value of another kind."""
        b, stored = self._b, self._stored(expression)
        if stored.type is STRING:
            return self._bytes(stored.words)
        tag, _ = self._dynamic(stored)
        is_string = self._has_kind(tag, dynamic.STRING)
        start, length = self._bytes([b.call(ops.REF_TO_STRING, b.select(is_string, self._target(tag), zero(ir.REF)))])
        return start, b.select(is_string, length, integer(-1))

    # Numbers

    def _number(self, expression: Expression) -> _Number:
        b = self._b
        match expression:
            case Literal(bool()) if self._is_chill:
                raise CannotCompile
            case Literal(int() as number):
                return _Number(TRUE, integer(int(number)))
            case Literal(float() as number):
                return _Number(FALSE, integer(float_bits(number)))
            case Operation("-", [operand]):
                return self._arithmetic("-", _Number(TRUE, integer(0)), self._number(operand))
            case Operation(operator, [first, second]) if operator in _ARITHMETIC:
                return self._arithmetic(operator, self._number(first), self._number(second))
            case Operation(operator, [first, second]) if operator in _BITWISE:
                return _Number(TRUE, b.call(_BITWISE[operator], self._integer(first), self._integer(second)))
            case Operation("%" | "mod" as operator, [first, second]):
                return _Number(TRUE, self._remainder(operator, self._integer(first), self._integer(second)))
            case Operation("/", [first, second]) if not self._is_chill:
                dividend, divisor = (self._float(self._number(each), TRUE) for each in (first, second))
                self._fail_if(b.call(ops.FLOAT_EQ, divisor, zero(ir.F64)))
                return _Number(FALSE, b.call(ops.FLOAT_TO_BITS, b.call(ops.FLOAT_DIV, dividend, divisor)))
            case Operation("abs", [operand]):
                positive = self._number(operand)
                negative = self._arithmetic("-", _Number(TRUE, integer(0)), positive)
                has_sign = b.call(ops.INT_LT, positive.word, integer(0))  # An integer and a float have it in one bit.
                return _Number(positive.is_integer, b.select(has_sign, negative.word, positive.word))
            case Operation("size", [owner]):
                return _Number(TRUE, self._length(self._stored(owner)))
        return self._stored_number(self._stored(expression))

    def _stored_number(self, stored: _Stored) -> _Number:
        b, word = self._b, stored.words[0]
        if stored.type is INT:
            return _Number(TRUE, word)
        if stored.type is BOOL:
            return _Number(TRUE, b.call(ops.BOOL_TO_INT, word))
        if stored.type is FLOAT:
            return _Number(FALSE, b.call(ops.FLOAT_TO_BITS, word))
        tag, payload = self._dynamic(stored)
        is_integer, is_float = (b.call(ops.INT_EQ, tag, integer(kind)) for kind in (dynamic.INTEGER, dynamic.FLOAT))
        self.unsure_if(self._logic.no(self._logic.either(is_integer, is_float)))
        return _Number(is_integer, payload)

    def _integer(self, expression: Expression) -> Operand:
        number = self._number(expression)
        self.unsure_if(self._logic.no(number.is_integer))
        return number.word

    def _float(self, number: _Number, is_needed: Operand) -> Operand:
        b, logic = self._b, self._logic
        is_converted = logic.both(number.is_integer, is_needed)
        self.unsure_if(logic.both(is_converted, self._is_beyond(number.word, _EXACT_IN_FLOATS)))
        converted, reinterpreted = b.call(ops.INT_TO_FLOAT, number.word), b.call(ops.BITS_TO_FLOAT, number.word)
        return logic.choose(number.is_integer, converted, reinterpreted)

    def _is_beyond(self, word: Operand, bound: int) -> Operand:
        """Whether an integer lies outside [-bound, bound)."""
        return self._b.call(ops.UINT_GT, self._b.call(ops.INT_ADD, word, integer(bound)), integer(2 * bound - 1))

    def _arithmetic(self, operator: str, left: _Number, right: _Number) -> _Number:
        b, logic = self._b, self._logic
        of_integers, of_floats = _ARITHMETIC[operator]
        are_integers = logic.both(left.is_integer, right.is_integer)
        if self._is_chill:  # Its integers do not wrap.
            for each in (left, right):
                is_large = self._is_beyond(each.word, 1 << 31 if operator == "*" else 1 << 62)
                self.unsure_if(logic.both(are_integers, is_large))
        word = b.call(of_integers, left.word, right.word)
        if are_integers is TRUE:
            return _Number(TRUE, word)
        result = b.call(of_floats, *(self._float(each, logic.no(are_integers)) for each in (left, right)))
        return _Number(are_integers, logic.choose(are_integers, word, b.call(ops.FLOAT_TO_BITS, result)))

    def _remainder(self, operator: str, dividend: Operand, divisor: Operand) -> Operand:
        b = self._b
        self._fail_if(b.call(ops.INT_EQ, divisor, integer(0)))
        is_positive = b.call(ops.INT_GT, divisor, integer(0))
        self.unsure_if(self._logic.no(is_positive))
        remainder = b.call(ops.UNCHECKED_INT_REM, dividend, b.select(is_positive, divisor, integer(1)))
        if operator == "%":
            return remainder
        return b.select(b.call(ops.INT_LT, remainder, integer(0)), b.call(ops.INT_ADD, remainder, divisor), remainder)

    # Values in variables and in memory

    def _stored(self, expression: Expression) -> _Stored:
        match expression:
            case Name(name):
                return self._variable(name)
            case Field(owner, name):
                return self._field(self._stored(owner), name)
            case Operation("at", [owner, index]):
                return self._element(self._stored(owner), self._integer(index))
        raise CannotCompile

    def _variable(self, name: str) -> _Stored:
        in_sight = self._point.variables
        variable, this = (find_variable(each, in_sight, self._info) for each in (name, "this"))
        if this and variable not in in_sight and name in getattr(this.type, "fields", ()):
            return self._field(self._variable("this"), name)
        if not variable or variable.link:
            raise CannotCompile
        if isinstance(variable.type, Type):
            if variable.is_in_memory:
                return self._load(variable.type, variable.words[0])
            return _Stored(variable.type, variable.words)
        b, shadow = self._b, variable.words[0]
        tag = b.call(ops.LOAD_INT, shadow, integer(0))
        return self._load(None, b.select(self._has_kind(tag, dynamic.UPVALUE), self._target(tag), shadow))

    def _field(self, owner: _Stored, name: str) -> _Stored:
        b = self._b
        if not isinstance(owner.type, Record):
            if name != "length":
                raise CannotCompile
            return _Stored(INT, [self._length(owner)])
        if name not in owner.type.fields:
            raise CannotCompile
        if not in_memory(owner.type):
            self._fail_if(b.call(ops.REF_EQ, owner.words[0], zero(ir.REF)))
        field = owner.type.fields[name]
        return self._load(field.type, b.call(ops.REF_ADD, owner.words[0], integer(field.offset)))

    def _element(self, owner: _Stored, index: Operand) -> _Stored:
        b = self._b
        if owner.type is STRING:
            start, length = self._bytes(owner.words)
            self._check_index(index, length)
            return _Stored(INT, [b.call(ops.LOAD_UINT8, self._safe(b.call(ops.REF_ADD, start, index)), integer(0))])
        elements = self._elements(owner)
        self._check_index(index, elements.length)
        size = elements.type.size if elements.type else dynamic.VALUE_BYTES
        return self._load(elements.type, b.call(ops.REF_ADD, elements.first, b.call(ops.INT_MUL, index, integer(size))))

    def _length(self, owner: _Stored) -> Operand:
        if owner.type is STRING:
            return self._bytes(owner.words)[1]
        if isinstance(owner.type, Collection):
            return self._read(ops.LOAD_INT, owner.words[0], collections.COLLECTION_LENGTH)
        return self._elements(owner).length

    def _elements(self, owner: _Stored) -> _Elements:
        type, word = owner.type, owner.words[0]
        if isinstance(type, Array):
            return _Elements(type.element, word, integer(type.length))
        if isinstance(type, View):
            self._fail_if(self._b.call(ops.REF_EQ, word, zero(ir.REF)))
            return _Elements(type.element, word, owner.words[1])
        if isinstance(type, Collection) and type.noun in ("list", "heap"):
            first = self._read(ops.LOAD_REF, word, collections.COLLECTION_ITEMS)
            return _Elements(type.element, first, self._length(owner))
        tag, _ = self._dynamic(owner)
        self.unsure_if(self._logic.no(self._has_kind(tag, dynamic.LIST)))
        header = self._target(tag)
        first = self._read(ops.LOAD_REF, header, dynamic.ITEMS)
        return _Elements(None, first, self._read(ops.LOAD_UINT32, header, dynamic.USED_ITEMS))

    def _bytes(self, words: Sequence[Operand]) -> tuple[Operand, Operand]:
        string, *used = words  # A string that a loop is building has its length in a second word.
        return self._b.call(ops.STRING_BYTES, string), used[0] if used else self._b.call(ops.STRING_SIZE, string)

    def _dynamic(self, stored: _Stored) -> Sequence[Operand]:
        if stored.type is not None:
            raise CannotCompile
        return stored.words

    def _has_kind(self, tag: Operand, kind: int) -> Operand:
        return self._b.call(ops.INT_EQ, self._b.call(ops.UINT_SHR, tag, integer(dynamic.KIND_SHIFT)), integer(kind))

    def _target(self, tag: Operand) -> Operand:
        return self._b.call(ops.INT_TO_REF, self._b.call(ops.INT_AND, tag, integer(REFERENCE_MASK)))

    def _load(self, type: Type | None, address: Operand) -> _Stored:
        if type and in_memory(type):
            return _Stored(type, [address])
        loads = [ops.LOAD[word] for word in (type.words if type else (ir.I64, ir.I64))]
        return _Stored(type, [self._read(load, address, WORD * position) for position, load in enumerate(loads)])

    def _read(self, load: Callee, address: Operand, offset: int) -> Operand:
        return self._b.call(load, self._safe(self._b.call(ops.REF_ADD, address, integer(offset))), integer(0))

    def _safe(self, address: Operand) -> Operand:
        """The address, or null if what led to it is in doubt."""
        return self._logic.choose(self._logic.either(self.fails, self.unsure), zero(ir.REF), address)

    def _check_index(self, index: Operand, count: Operand) -> None:
        self._fail_if(self._b.call(ops.UINT_GE, index, count))

    def _fail_if(self, flag: Operand) -> None:
        """What the code has found while it is unsure is no failure."""
        self.fails = self._logic.either(self.fails, self._logic.both(flag, self._logic.no(self.unsure)))
