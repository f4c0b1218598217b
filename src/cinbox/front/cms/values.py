"""Builds the IR that moves a value between types, registers and memory."""

from __future__ import annotations

from ...abi.dynamic import KIND_SHIFT, PAYLOAD
from ...abi.layout import ORIGIN, WORD, round_up
from ...ir import ops
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.control import store_bits
from ...ir.model import Callee, Const, Datum, Operand, Reg, Slot, integer, zero
from ..unit import Unit
from .text import Mistake, shown
from .types import (
    ANY,
    BOOL,
    FLOAT,
    FUNCTION,
    INT64,
    NOTHING,
    POINTER,
    REF,
    STRING,
    VOID,
    Integer,
    Number,
    Record,
    Type,
    Value,
)

_START = integer(0)


def mismatch(wanted: object, found: object, word: str = "", hint: str | None = None) -> Mistake:
    return Mistake(f"Type mismatch: expected {wanted}, found {found}", word, hint)


def check_fits(number: int, bits: int, what: object, word: str) -> None:
    if (~number if number < 0 else number).bit_length() > bits - (number < 0):
        raise Mistake(f"Number too large: {shown(word)} does not fit {what}", word)


class Emitter:
    def __init__(self, unit: Unit, b: Builder) -> None:
        self.unit = unit
        self.b = b
        self._scratch: list[Slot] = []
        self.scratch_used = 0  # Each statement starts again from 0.

    def call(self, callee: Callee | str, *arguments: Operand | int) -> Reg:
        """An intrinsic of the IR or an export of the runtime by its name."""
        return self.b.call(
            self.unit.require(callee), *(integer(each) if isinstance(each, int) else each for each in arguments)
        )

    def scratch(self, size: int) -> Slot:
        if self.scratch_used == len(self._scratch):
            self._scratch.append(Slot("", WORD, traced=True))
        slot = self._scratch[self.scratch_used]
        slot.size = max(slot.size, round_up(size, WORD))
        self.scratch_used += 1
        return slot

    def string(self, text: str) -> Datum:
        return self.unit.module.string(text.encode())

    def wrap(self, type: Integer, word: Operand) -> Operand:
        if isinstance(word, Const):
            return integer(type.wrap(int(word.value)))
        if type.bits == 64:
            return word
        if not type.signed:
            return self.call(ops.INT_AND, word, type.most)
        return self.call(ops.INT_SHR, self.call(ops.INT_SHL, word, 64 - type.bits), 64 - type.bits)

    def pointer_to(self, address: Operand) -> Operand:
        if isinstance(address, Const):
            return Const(ir.REF, ir.wrap64(int(address.value) + ORIGIN))
        return self.moved(self.call(ops.INT_TO_REF, address), ORIGIN)

    def address_of(self, pointer: Operand) -> Operand:
        return self.call(ops.INT_SUB, self.call(ops.REF_TO_INT, pointer), ORIGIN)

    def moved(self, reference: Operand, distance: int) -> Operand:
        return self.call(ops.REF_ADD, reference, distance) if distance else reference

    def readable(self, pointer: Operand, size: Operand | int) -> Operand:
        self.call(ops.READABLE, self.address_of(pointer), size)
        return pointer

    def writable(self, pointer: Operand, size: Operand | int) -> Operand:
        self.call(ops.CHANGEABLE, self.address_of(pointer), size)
        return pointer

    def zeros(self, type: Type) -> Value:
        return Value(type, *([Const(ir.REF, ORIGIN)] if type is POINTER else map(zero, type.words)))

    def transfer(self, value: Value, type: Type, word: str = "") -> Value:
        """The one rule for moves, arguments and results."""
        if isinstance(value, Number):
            value = self._literal(value, INT64 if type is ANY else type)
        if value.type is type:
            return value
        if type is ANY:
            return self._box(value, word)
        if value.type is ANY and type is not REF:
            return self._unbox(value, type)
        converts = all(isinstance(each, Integer) or each in (FLOAT, BOOL) for each in (type, value.type))
        hint = f"{value.type}#->{type.name.removeprefix('cms#')} converts it" if converts else None
        raise mismatch(type, value.type, word, hint)

    def settled(self, value: Value) -> Value:
        """As a place that takes any type sees it."""
        return self._literal(value, INT64) if isinstance(value, Number) else value

    def _literal(self, literal: Number, type: Type) -> Value:
        number, word = literal.number, literal.word
        if type in (VOID, STRING, FUNCTION):
            raise mismatch(type, "an integer literal", literal.text)
        if type is BOOL:
            check_fits(2 if number < 0 else number, 1, type, literal.text)
            return Value(BOOL, Const(ir.BOOL, number) if isinstance(word, Const) else self.call(ops.INT_TO_BOOL, word))
        check_fits(number, 1023 if type is FLOAT else 8 * type.size, type, literal.text)
        if isinstance(type, Integer):
            return Value(type, self.wrap(type, word))
        if type is FLOAT:
            is_known = isinstance(word, Const)
            return Value(type, Const(ir.F64, float(number)) if is_known else self.call(ops.INT_TO_FLOAT, word))
        if type is POINTER:
            return Value(type, self.pointer_to(word))
        if type is REF:
            return Value(
                type, Const(ir.REF, word.value) if isinstance(word, Const) else self.call(ops.INT_TO_REF, word)
            )
        slot = self.scratch(type.size)
        self.fill(slot, 0xFF * (number < 0), type.size)
        for at in range(0, min(type.size, number.bit_length() // 8 + 1), WORD):
            store_bits(self.b, slot, at, integer(ir.wrap64(number >> 8 * at)) if at else word)
        return Value(type, slot)

    def descriptor(self, type: Type) -> Operand:
        """The payload that a dynamic value of this type must have, or 0."""
        if not isinstance(type, Record):
            return integer(0)
        if not type.descriptor:
            type.descriptor = Datum(type.name, 2 * WORD, private=False, writable=False)
            type.descriptor.links[0] = (self.string(type.name), 0)
            type.descriptor.content[WORD] = type.size.to_bytes(WORD, "little")
        return self.call(ops.REF_TO_INT, type.descriptor)

    def _box(self, value: Value, word: str) -> Value:
        type = value.type
        if type is REF:
            raise mismatch("a type that a dynamic value can have", type, word)
        if type is VOID:
            return self.zeros(ANY)
        if type is POINTER:
            return Value(ANY, self.call("cms#values#pointer_tag", value.word), self.address_of(value.word))
        if type in (STRING, FUNCTION) or isinstance(type, Record):
            reference = self.call(ops.STRING_TO_REF, value.word) if type is STRING else value.word
            if isinstance(type, Record):
                reference = self.call("cms#values#new_record", reference, type.size)
            return Value(ANY, self.moved(reference, type.kind << KIND_SHIFT), self.descriptor(type))
        return Value(ANY, Const(ir.REF, type.kind), self._bits(value))

    def _unbox(self, value: Value, type: Type) -> Value:
        tag, payload = value.words
        self.call("cms#values#expect", tag, payload, type.kind, self.descriptor(type))
        if type is VOID:
            return NOTHING
        if type is POINTER:
            return Value(type, self.call("cms#values#pointer_in", tag, payload))
        if type in (STRING, FUNCTION) or isinstance(type, Record):
            reference = self.moved(tag, -(type.kind << KIND_SHIFT))
            return Value(type, self.call(ops.REF_TO_STRING, reference) if type is STRING else reference)
        if type is FLOAT or type is BOOL:
            payload = self.call(ops.BITS_TO_FLOAT if type is FLOAT else ops.INT_TO_BOOL, payload)
        return Value(type, payload)

    def _bits(self, value: Value) -> Operand:
        if value.type is POINTER:
            return self.address_of(value.word)
        if value.type is FLOAT or value.type is BOOL:
            return self.call(ops.FLOAT_TO_BITS if value.type is FLOAT else ops.BOOL_TO_INT, value.word)
        return value.word

    def load(self, type: Type, at: Operand, offset: int = 0) -> Value:
        """Checks nothing. A record stays where it is."""
        if type is ANY:
            return Value(ANY, self.call(ops.LOAD_REF, at, offset), self.call(ops.LOAD_INT, at, offset + PAYLOAD))
        if type is VOID or isinstance(type, Record):
            return Value(type, *[self.moved(at, offset)] * len(type.words))
        if type is POINTER:  # It is never just an integer, which the collector could miss.
            return Value(type, self.moved(self.call(ops.LOAD_REF, at, offset), ORIGIN))
        if isinstance(type, Integer) or type is BOOL:
            bits = self.call(ops.LOAD_BYTES[type.size], at, offset)
            if isinstance(type, Integer):
                return Value(type, self.wrap(type, bits) if type.signed else bits)
            return Value(type, self.call(ops.INT_TO_BOOL, bits))
        return Value(type, self.call(ops.LOAD[type.words[0]], at, offset))

    def store(self, at: Operand, value: Value, offset: int = 0) -> None:
        """Checks nothing, and stores no reference as one: the collector traces raw memory, and counts nothing there."""
        type = value.type
        if isinstance(type, Record):
            self.copy(self.moved(at, offset), value.word, integer(type.size))
        elif type is VOID or type.size < WORD:
            if type.size:
                self.call(ops.STORE_BYTES[type.size], at, offset, self._bits(value))
        else:
            for position, word in enumerate([self._bits(value)] if type is POINTER else value.words):
                store_bits(self.b, at, offset + WORD * position, word)

    def copy(self, to: Operand, source: Operand, size: Operand) -> None:
        if isinstance(size, Const) and (width := int(size.value)) in ops.LOAD_BYTES:
            self.call(ops.STORE_BYTES[width], to, _START, self.call(ops.LOAD_BYTES[width], source, _START))
        else:
            self.call(ops.MEMORY_COPY, to, source, size)

    def fill(self, slot: Slot, byte: int, size: int) -> None:
        if size > 8 * WORD:
            self.call(ops.MEMORY_FILL, slot, byte, size)
            return
        for at in range(0, size, WORD):
            store_bits(self.b, slot, at, integer(-1 if byte else 0))

    def in_scratch(self, value: Value) -> Slot:
        slot = self.scratch(value.type.size)
        self.store(slot, value)
        return slot

    def detached(self, value: Value) -> Value:
        """One that no later store can change."""
        return Value(value.type, self.in_scratch(value)) if isinstance(value.type, Record) else value

    def listed(self, values: list[Value]) -> tuple[Operand, int]:
        """Dynamic values in a row, and their count."""
        row = self.scratch(ANY.size * len(values))
        for position, value in enumerate(values):
            self.store(self.moved(row, ANY.size * position), self.transfer(value, ANY))
        return row, len(values)

    def dynamic_result(self, tag: Operand) -> Value:
        return Value(ANY, tag, self.call(ops.GET_SECOND))

    def leave(self, value: Value) -> None:
        if value.type is ANY:
            self.call(ops.SET_SECOND, value.words[1])
        self.b.ret(*value.words[:1])
