"""Values in registers, and the IR that converts, tests, loads and stores them.

A value whose class is known takes a single register of its own type, or none if it is nil. Any other is dynamic: it
takes the two words of abi/dynamic.py, as every value in memory does.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...abi.dynamic import KIND_SHIFT, PAYLOAD, VALUE_BYTES
from ...base.source import encode
from ...ir import ops
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.intrinsics.numbers import float_bits
from ...ir.model import FALSE, TRUE, Block, Callee, Const, Datum, Exit, Operand, Reg, integer, zero
from ..unit import Unit
from . import kinds as k
from .kinds import TAG_OF, Kinds, Type, Unreachable, classes, widened
from .statics import Statics, word

_DYNAMIC = (ir.REF, ir.I64)
_WORDS: dict[Kinds, tuple[ir.Type, ...]] = {
    **dict.fromkeys((0, k.NIL), ()),
    k.BOOLEAN: (ir.BOOL,),
    k.FLOAT: (ir.F64,),
    **dict.fromkeys((k.INTEGER, k.TYPE, k.HANDLE), (ir.I64,)),
    **dict.fromkeys((k.STRING, k.SYMBOL), (ir.STR,)),
    **dict.fromkeys((k.RATIONAL, k.LIST, k.MAP, k.FUNCTION), (ir.REF,)),
}


def word_types(kinds: Kinds) -> tuple[ir.Type, ...]:
    """The types of the registers that hold a value of these kinds."""
    return _WORDS.get(widened(kinds), _DYNAMIC)


def is_dynamic(kinds: Kinds) -> bool:
    """Whether a value of these kinds takes two words."""
    return word_types(kinds) is _DYNAMIC


class Value:
    """The operands that hold a value of these kinds.

    A dynamic one may also have its payload in a float register, which spares a loop the moves between them.
    """

    __slots__ = ("as_float", "kinds", "tag_bits", "words")

    def __init__(self, kinds: Kinds, *words: Operand, as_float: Operand | None = None) -> None:
        self.kinds = kinds
        self.words = words
        self.as_float = as_float
        self.tag_bits: Operand | None = None  # See `Emitter.for_tests`.

    @property
    def word(self) -> Operand:
        """The only word, or the tag."""
        return self.words[0]

    @property
    def operands(self) -> tuple[Operand, ...]:
        """Its words, and its float register if it has one."""
        return (*self.words, self.as_float) if self.as_float else self.words


NIL = Value(k.NIL)


def registers(kinds: Kinds, name: str = "") -> Value:
    """New registers for a value of these kinds."""
    return Value(kinds, *[Reg(type, name) for type in word_types(kinds)])


def variable_registers(kinds: Kinds, name: str = "") -> Value:
    """The same, with a float register too if the value is dynamic and may be a float."""
    value = registers(kinds, name)
    value.as_float = Reg(ir.F64, name) if len(value.words) == 2 and kinds & k.FLOAT else None
    return value


def values_datum(values: Sequence[Value]) -> Datum:
    """Read-only memory that holds these constants as dynamic values."""
    datum = Datum("", len(values) * VALUE_BYTES, private=False, writable=False)
    content = bytearray(datum.size)
    for position, value in enumerate(values):
        offset, tag = position * VALUE_BYTES, TAG_OF[widened(value.kinds)]
        if value.words and isinstance(value.word, Datum):
            datum.links[offset] = (value.word, tag << KIND_SHIFT)
        elif value.words and isinstance(value.word, Const):
            number = value.word.value
            payload = float_bits(number) if isinstance(number, float) else number
            content[offset : offset + VALUE_BYTES] = word(tag) + word(payload)
    start = 0
    for end in (*datum.links, datum.size):  # The content lies between the links.
        if any(content[start:end]):
            datum.content[start] = bytes(content[start:end])
        start = end + VALUE_BYTES
    return datum


def _cost_of_tests(tested: Sequence[Kinds]) -> int:
    """In instructions. An object's kind takes a shift to get at."""
    return sum(3 if each & k.OBJECT else 2 for each in tested)


class Emitter:
    """Builds the IR that handles values."""

    def __init__(self, unit: Unit, statics: Statics, b: Builder) -> None:
        self.unit = unit
        self.statics = statics
        self.b = b
        # Of the built-in that is being applied:
        self.label = ""  # Its name in errors.
        self.expected: Kinds = 0  # What it may yield.
        self.repeats_key = False  # Whether it names the same map and key as the last that named any.

    def fixed_position(self, container: Value) -> int | None:
        """Which element of the object itself the built-in's second argument names, if that is certain; see sites.py."""
        raise NotImplementedError

    def may_hold(self, containers: Kinds) -> Kinds:
        """All that these lists or maps may ever hold, keys included."""
        raise NotImplementedError

    def runtime(self, name: str, *arguments: Operand) -> Reg:
        """Calls a function of the runtime that returns one word at most."""
        return self.b.call(self.unit.require(name), *arguments)

    def string(self, text: str) -> Datum:
        """A string constant."""
        return self.unit.module.string(encode(text))

    def call(self, callee: Callee, arguments: Sequence[Operand], result: Kinds) -> Value:
        """Calls a function that returns a value in the registers that `result` calls for."""
        first = self.b.call(callee, *arguments)
        if is_dynamic(result):
            return Value(result, first, self.b.call(ops.GET_SECOND))
        return Value(result, first) if word_types(result) else Value(result)

    def call_general(self, name: str, leading: Sequence[Operand], values: Sequence[Value], result: Kinds) -> Value:
        """Calls a function of the runtime that takes the `leading` operands, and then the values as dynamic ones."""
        arguments = [*leading, *(word for value in values for word in self.boxed(value))]
        return self.call(self.unit.require(name), arguments, result)

    def ret(self, value: Value) -> None:
        """Returns from the function in hand."""
        if len(value.words) == 2:
            self.b.call(ops.SET_SECOND, value.words[1])
        self.b.ret(*value.words[:1])

    def stop(self) -> Unreachable:
        """Ends a block that control never leaves. Returns the exception to raise."""
        self.b.block.end(Exit.STOP)
        self.b.block = Block()
        return Unreachable()

    def fail(self, fault: str, *operands: Operand) -> Unreachable:
        """Ends the block with a fault. Returns the exception to raise."""
        self.b.fail(fault, *operands)
        return Unreachable()

    def fail_if(self, condition: Operand, fault: str, *operands: Operand) -> None:
        """Builds a check, unless the condition is FALSE. Raises Unreachable if it is TRUE."""
        if condition is TRUE:
            raise self.fail(fault, *operands)
        if condition is not FALSE:
            self.b.fail_if(condition, fault, *operands)

    def fail_unless(self, condition: Operand, fault: str, *operands: Operand) -> None:
        """The same for the opposite condition."""
        if isinstance(condition, Const):
            self.fail_if(FALSE if condition.value else TRUE, fault, *operands)
        else:
            self.fail_if(self.b.call(ops.BOOL_NOT, condition), fault, *operands)

    def move(self, target: Value, value: Value) -> None:
        """Assigns a value to the registers of `target`."""
        for register, each in zip(target.words, self.convert(value, target.kinds).words, strict=True):
            assert isinstance(register, Reg)
            self.b.move(register, each)
        if isinstance(target.as_float, Reg):
            self.b.move(target.as_float, self.convert(value, k.FLOAT).word)

    def copy(self, value: Value) -> Value:
        """The value in new registers."""
        as_float = self.b.copy(value.as_float) if value.as_float else None
        return Value(value.kinds, *map(self.b.copy, value.words), as_float=as_float)

    def convert(self, value: Value, kinds: Kinds) -> Value:
        """The value in the registers that these kinds call for. It checks nothing: the value is known to fit."""
        types = word_types(kinds)
        if len(types) == 2:
            as_float = value.word if value.kinds == k.FLOAT else value.as_float
            return Value(kinds, *self.boxed(value), as_float=as_float)
        if not types or not value.kinds & widened(kinds):
            return Value(kinds, *map(zero, types))  # It is nil, or is never read as these kinds.
        if len(value.words) == 1:
            return Value(kinds, value.word)
        if kinds == k.FLOAT and value.as_float:
            return Value(kinds, value.as_float)
        tag, payload = value.words
        return Value(kinds, self._untag(tag, kinds) if kinds & k.OBJECT else self._typed(payload, kinds))

    def narrow(self, value: Value, kinds: Kinds) -> Value:
        """The value, which is known to be of these kinds too."""
        return self.convert(value, value.kinds & kinds)

    def _untag(self, tag: Operand, kinds: Kinds) -> Operand:
        address = self.b.call(ops.REF_ADD, tag, integer(-(TAG_OF[widened(kinds)] << KIND_SHIFT)))
        return self.b.call(ops.REF_TO_STRING, address) if kinds & (k.STRING | k.SYMBOL) else address

    def _typed(self, payload: Operand, kinds: Kinds) -> Operand:
        if kinds & k.BOOLEAN:
            return self.b.call(ops.INT_NE, payload, integer(0))
        return self.b.call(ops.BITS_TO_FLOAT, payload) if kinds == k.FLOAT else payload

    def boxed(self, value: Value) -> tuple[Operand, ...]:
        """The tag and the payload."""
        if len(value.words) != 1:
            return value.words or (zero(ir.REF), integer(0))
        b, held, tag = self.b, value.word, TAG_OF[widened(value.kinds)]
        if value.kinds & k.OBJECT:
            address = b.call(ops.STRING_TO_REF, held) if held.type is ir.STR else held
            return b.call(ops.REF_ADD, address, integer(tag << KIND_SHIFT)), integer(0)
        if held.type is not ir.I64:
            held = b.call(ops.FLOAT_TO_BITS if held.type is ir.F64 else ops.BOOL_TO_INT, held)
        return Const(ir.REF, tag), held

    def tag_bits(self, value: Value) -> Operand:
        """The tag as an integer, as `{N:t}` of a fault takes it."""
        if len(value.words) == 2:
            return value.tag_bits or self.b.call(ops.REF_TO_INT, value.word)
        return integer(TAG_OF[widened(value.kinds) or k.NIL])

    def for_tests(self, value: Value) -> Value:
        """The value with its tag converted here once, for all the tests that follow."""
        prepared = Value(value.kinds, *value.words, as_float=value.as_float)
        prepared.tag_bits = self.tag_bits(value)
        return prepared

    def test(self, value: Value, kinds: Kinds) -> Operand:
        """Whether the value is of one of these classes: TRUE or FALSE if that is known."""
        inside, outside = classes(value.kinds & kinds), classes(value.kinds & ~kinds)
        if not inside or not outside:
            return TRUE if inside else FALSE
        tag = self.tag_bits(value)
        if _cost_of_tests(outside) < _cost_of_tests(inside):
            return self.all_of([self._compare_tag(ops.INT_NE, tag, each) for each in outside])
        return self.any_of([self._compare_tag(ops.INT_EQ, tag, each) for each in inside])

    def _compare_tag(self, comparison: Callee, tag: Operand, of_class: Kinds) -> Operand:
        kind = self.b.call(ops.UINT_SHR, tag, integer(KIND_SHIFT)) if of_class & k.OBJECT else tag
        return self.b.call(comparison, kind, integer(TAG_OF[of_class]))

    def all_of(self, tests: Sequence[Operand]) -> Operand:
        """Whether all the tests hold: TRUE or FALSE if that is known."""
        return self._combine(ops.BOOL_AND, TRUE, tests)

    def any_of(self, tests: Sequence[Operand]) -> Operand:
        """Whether any of the tests holds: TRUE or FALSE if that is known."""
        return self._combine(ops.BOOL_OR, FALSE, tests)

    def _combine(self, operator: Callee, neutral: Const, tests: Sequence[Operand]) -> Operand:
        combined: Operand = neutral
        for test in tests:
            if test is neutral:
                continue
            if isinstance(test, Const):
                return test
            combined = test if combined is neutral else self.b.call(operator, combined, test)
        return combined

    def is_of(self, value: Value, type: Type) -> Operand:
        """Whether the value is of the type: TRUE or FALSE if that is known."""
        test = self.test(value, type.kinds)
        if not type.is_ranged or test is FALSE:
            return test
        offset = self.b.call(ops.INT_SUB, self.convert(value, k.INTEGER).word, integer(type.low))
        return self.all_of([test, self.b.call(ops.UINT_LE, offset, integer(type.high - type.low))])

    def load(self, address: Operand, kinds: Kinds, offset: int = 0) -> Value:
        """Reads a dynamic value that is known to be of these kinds."""
        b, types = self.b, word_types(kinds)
        if not types:
            return Value(kinds)
        if len(types) == 1 and not kinds & k.OBJECT:
            if kinds == k.FLOAT:
                return Value(kinds, b.call(ops.LOAD_DYNAMIC_FLOAT, address, integer(offset + PAYLOAD)))
            return Value(kinds, self._typed(b.call(ops.LOAD_DYNAMIC_INT, address, integer(offset + PAYLOAD)), kinds))
        tag = b.call(ops.LOAD_DYNAMIC_TAG, address, integer(offset))
        if len(types) == 1:
            return Value(kinds, self._untag(tag, kinds))
        return Value(kinds, tag, b.call(ops.LOAD_DYNAMIC_INT, address, integer(offset + PAYLOAD)))

    def store(self, address: Operand, value: Value, offset: int = 0) -> None:
        """Writes a dynamic value. An object needs no payload."""
        tag, payload = self.boxed(value)
        self.b.call(ops.STORE_DYNAMIC_TAG, address, integer(offset), tag)
        if value.kinds == k.FLOAT:
            self.b.call(ops.STORE_DYNAMIC_FLOAT, address, integer(offset + PAYLOAD), value.word)
        elif value.kinds & ~k.OBJECT:
            self.b.call(ops.STORE_DYNAMIC_INT, address, integer(offset + PAYLOAD), payload)

    def choose(self, condition: Operand, if_true: Value, if_false: Value) -> Value:
        """One of two values, without a branch."""
        kinds = if_true.kinds | if_false.kinds
        pairs = zip(self.convert(if_true, kinds).words, self.convert(if_false, kinds).words, strict=True)
        return Value(kinds, *[self.b.select(condition, one, other) for one, other in pairs])
