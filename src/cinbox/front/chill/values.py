"""Values in registers. One whose class is known takes a single register of its own type, or none if it is nil.
Any other takes the two words of abi/dynamic.py, as every value in memory does.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...abi.dynamic import KIND_SHIFT, PAYLOAD, VALUE_BYTES, VALUES_LAYOUT
from ...abi.layout import WORD
from ...base.source import encode
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.intrinsics.numbers import float_bits
from ...ir.model import FALSE, TRUE, Block, Callee, Const, Datum, Exit, Operand, Reg, integer, zero
from ..unit import Unit
from . import kinds as k
from .kinds import TAG_OF, Kinds, Type, classes, widened

_DYNAMIC = (ir.REF, ir.I64)
_WORDS: dict[Kinds, tuple[ir.Type, ...]] = {
    **{0: (), k.NIL: (), k.BOOLEAN: (ir.BOOL,), k.FLOAT: (ir.F64,)},
    **dict.fromkeys((k.INTEGER, k.TYPE, k.HANDLE), (ir.I64,)),
    **dict.fromkeys((k.STRING, k.SYMBOL), (ir.STR,)),
    **dict.fromkeys((k.RATIONAL, k.LIST, k.MAP, k.FUNCTION), (ir.REF,)),
}


def word_types(kinds: Kinds) -> tuple[ir.Type, ...]:
    return _WORDS.get(kinds if kinds in _WORDS else widened(kinds), _DYNAMIC)


def word(value: int) -> bytes:
    return value.to_bytes(WORD, "little", signed=True)


class Value:
    """One of two words may also have its payload in a float register, which spares a loop the moves between them."""

    __slots__ = ("as_float", "kinds", "words")

    def __init__(self, kinds: Kinds, *words: Operand, as_float: Operand | None = None) -> None:
        self.kinds = kinds
        self.words = words
        self.as_float = as_float

    @property
    def word(self) -> Operand:
        return self.words[0]


NIL = Value(k.NIL)


def registers(kinds: Kinds, name: str = "") -> Value:
    return Value(kinds, *[Reg(type, name) for type in word_types(kinds)])


def variable_registers(kinds: Kinds, name: str = "") -> Value:
    value = registers(kinds, name)
    value.as_float = Reg(ir.F64, name) if len(value.words) == 2 and kinds & k.FLOAT else None
    return value


def values_datum(name: str, values: Sequence[Value], writable: bool) -> Datum:
    """Static memory that holds constants."""
    datum = Datum(name, len(values) * VALUE_BYTES, private=False, writable=writable)
    content = bytearray(datum.size)
    for position, value in enumerate(values):
        offset, tag = position * VALUE_BYTES, TAG_OF[widened(value.kinds)]
        if value.words and isinstance(value.word, Datum):
            datum.links[offset] = (value.word, tag << KIND_SHIFT)
        elif value.words and isinstance(value.word, Const):
            number = value.word.value
            content[offset : offset + VALUE_BYTES] = word(tag) + word(
                float_bits(number) if isinstance(number, float) else number
            )
    edges = [0, *(edge for offset in datum.links for edge in (offset, offset + VALUE_BYTES)), datum.size]
    pieces = {start: bytes(content[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)}
    datum.content = {start: piece for start, piece in pieces.items() if any(piece)}
    datum.layout = VALUES_LAYOUT if writable else 0
    return datum


class Unreachable(Exception):
    """Control does not get past this point."""


class Emitter:
    """Builds the IR that handles values."""

    def __init__(self, unit: Unit, b: Builder) -> None:
        self.unit = unit
        self.b = b
        self.expected: Kinds = 0  # What the built-in that is being applied may yield.
        self.repeats_key = False  # Whether it names the same map and key as the last that named any.

    def runtime(self, name: str, *arguments: Operand) -> Reg:
        return self.b.call(self.unit.require(name), *arguments)

    def string(self, text: str) -> Datum:
        return self.unit.module.string(encode(text))

    def call(self, callee: Callee, arguments: Sequence[Operand], result: Kinds) -> Value:
        first, count = self.b.call(callee, *arguments), len(word_types(result))
        return Value(result, first, self.b.call("cms#second#get")) if count == 2 else Value(result, *[first][:count])

    def ret(self, value: Value) -> None:
        if len(value.words) == 2:
            self.b.call("cms#second#set", value.words[1])
        self.b.ret(*value.words[:1])

    def stop(self) -> Unreachable:
        self.b.block.end(Exit.STOP)
        self.b.block = Block()
        return Unreachable()

    def fail(self, fault: str, *operands: Operand) -> Unreachable:
        self.b.fail(fault, *operands)
        return Unreachable()

    def fail_unless(self, condition: Operand, fault: str, *operands: Operand) -> None:
        if condition is FALSE:
            raise self.fail(fault, *operands)
        if condition is not TRUE:
            self.b.fail_if(self.b.call("cms#bool#not", condition), fault, *operands)

    def move(self, target: Value, value: Value) -> None:
        for register, each in zip(target.words, self.convert(value, target.kinds).words, strict=True):
            assert isinstance(register, Reg)
            self.b.move(register, each)
        if isinstance(target.as_float, Reg):
            self.b.move(target.as_float, self.convert(value, k.FLOAT).word)

    def copy(self, value: Value) -> Value:
        return Value(
            value.kinds, *map(self.b.copy, value.words), as_float=value.as_float and self.b.copy(value.as_float)
        )

    def convert(self, value: Value, kinds: Kinds) -> Value:
        """Checks nothing: the value is known to be of these kinds."""
        types = word_types(kinds)
        if len(types) == 2:
            return Value(kinds, *self.boxed(value), as_float=value.word if value.kinds == k.FLOAT else value.as_float)
        if not types or not value.kinds & widened(kinds):
            return Value(kinds, *map(zero, types))
        if len(value.words) == 1:
            return Value(kinds, value.word)
        if kinds == k.FLOAT and value.as_float:
            return Value(kinds, value.as_float)
        return Value(
            kinds, self._untag(value.words[0], kinds) if kinds & k.OBJECT else self._typed(value.words[1], kinds)
        )

    def narrow(self, value: Value, kinds: Kinds) -> Value:
        return self.convert(value, value.kinds & kinds)

    def _untag(self, tag: Operand, kinds: Kinds) -> Operand:
        address = self.b.call("cms#ref#+", tag, integer(-(TAG_OF[widened(kinds)] << KIND_SHIFT)))
        return self.b.call("cms#ref#->string", address) if kinds & (k.STRING | k.SYMBOL) else address

    def _typed(self, payload: Operand, kinds: Kinds) -> Operand:
        if kinds & k.BOOLEAN:
            return self.b.call("cms#int64#!=", payload, integer(0))
        return self.b.call("cms#float64#of_bits", payload) if kinds == k.FLOAT else payload

    def boxed(self, value: Value) -> tuple[Operand, ...]:
        if len(value.words) != 1:
            return value.words or (zero(ir.REF), integer(0))
        b, held, tag = self.b, value.word, TAG_OF[widened(value.kinds)]
        if value.kinds & k.OBJECT:
            address = b.call("cms#string#->ref", held) if held.type is ir.STR else held
            return b.call("cms#ref#+", address, integer(tag << KIND_SHIFT)), integer(0)
        if held.type is not ir.I64:
            held = b.call("cms#float64#bits" if held.type is ir.F64 else "cms#bool#->int64", held)
        return Const(ir.REF, tag), held

    def tag_bits(self, value: Value) -> Operand:
        """As `{N:t}` of a fault takes it."""
        if len(value.words) == 2:
            return self.b.call("cms#ref#->int64", value.word)
        return integer(TAG_OF[widened(value.kinds) or k.NIL])

    def test(self, value: Value, kinds: Kinds) -> Operand:
        """Whether the value is of one of these classes."""
        inside, outside = classes(value.kinds & kinds), classes(value.kinds & ~kinds)
        if not inside or not outside:
            return TRUE if inside else FALSE
        is_negated = len(outside) < len(inside) or (
            len(outside) == 1 and inside[0] & k.OBJECT and not outside[0] & k.OBJECT
        )
        b, tag = self.b, self.tag_bits(value)
        tests = [
            b.call(
                "cms#int64#!=" if is_negated else "cms#int64#=",
                b.call("cms#int64#>>>", tag, integer(KIND_SHIFT)) if each & k.OBJECT else tag,
                integer(TAG_OF[each]),
            )
            for each in (outside if is_negated else inside)
        ]
        return self.combine("and" if is_negated else "or", tests)

    def combine(self, operator: str, tests: Sequence[Operand]) -> Operand:
        neutral = TRUE if operator == "and" else FALSE
        combined: Operand = neutral
        for test in tests:
            if isinstance(test, Const) and test is not neutral:
                return test
            if test is not neutral:
                combined = test if combined is neutral else self.b.call(f"cms#bool#{operator}", combined, test)
        return combined

    def is_of(self, value: Value, type: Type) -> Operand:
        test = self.test(value, type.kinds)
        if not type.is_ranged or test is FALSE:
            return test
        offset = self.b.call("cms#int64#-", self.convert(value, k.INTEGER).word, integer(type.low))
        return self.combine("and", [test, self.b.call("cms#int64#u<=", offset, integer(type.high - type.low))])

    def load(self, address: Operand, kinds: Kinds, offset: int = 0) -> Value:
        b, types = self.b, word_types(kinds)
        if not types:
            return Value(kinds)
        if len(types) == 1 and not kinds & k.OBJECT:
            if kinds == k.FLOAT:
                return Value(kinds, b.call("dynamic#load#float64", address, integer(offset + PAYLOAD)))
            return Value(kinds, self._typed(b.call("dynamic#load#int64", address, integer(offset + PAYLOAD)), kinds))
        tag = b.call("dynamic#load#tag", address, integer(offset))
        if len(types) == 1:
            return Value(kinds, self._untag(tag, kinds))
        return Value(kinds, tag, b.call("dynamic#load#int64", address, integer(offset + PAYLOAD)))

    def store(self, address: Operand, value: Value, offset: int = 0) -> None:
        tag, payload = self.boxed(value)
        self.b.call("dynamic#store#tag", address, integer(offset), tag)
        if value.kinds == k.FLOAT:
            self.b.call("dynamic#store#float64", address, integer(offset + PAYLOAD), value.word)
        elif value.kinds & ~k.OBJECT:
            self.b.call("dynamic#store#int64", address, integer(offset + PAYLOAD), payload)

    def choose(self, condition: Operand, if_true: Value, if_false: Value) -> Value:
        kinds = if_true.kinds | if_false.kinds
        pairs = zip(self.convert(if_true, kinds).words, self.convert(if_false, kinds).words, strict=True)
        return Value(kinds, *[self.b.select(condition, one, other) for one, other in pairs])
