"""Builds the IR that moves a value between types, registers and memory.

`types.py` says how each type is held. A dynamic value is a tag and a payload: boxing makes one from a static value, and
unboxing checks its type at run time. Nothing here knows of lines or of a function's registers.
"""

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
    """The error for a value of the wrong type."""
    return Mistake(f"Type mismatch: expected {wanted}, found {found}", word, hint)


def check_fits(number: int, bits: int, what: object, word: str) -> None:
    """Refuses a literal that fits that many bits neither as a signed nor as an unsigned number."""
    needed = (~number).bit_length() + 1 if number < 0 else number.bit_length()
    if needed > bits:
        raise Mistake(f"Number too large: {shown(word)} does not fit {what}", word)


class Emitter:
    """A builder of IR that knows CMS's types."""

    def __init__(self, unit: Unit, b: Builder) -> None:
        self.unit = unit
        self.b = b
        self._scratch: list[Slot] = []
        self.scratch_used = 0  # Each statement starts again from 0.

    def call(self, callee: Callee | str, *arguments: Operand | int) -> Reg:
        """Calls an operation of the IR, or an export of the runtime by its name."""
        operands = [integer(each) if isinstance(each, int) else each for each in arguments]
        return self.b.call(self.unit.require(callee), *operands)

    def scratch(self, size: int) -> Slot:
        """Memory in the frame that is good until the next statement."""
        if self.scratch_used == len(self._scratch):
            self._scratch.append(Slot("", WORD, traced=True))
        slot = self._scratch[self.scratch_used]
        slot.size = max(slot.size, round_up(size, WORD))
        self.scratch_used += 1
        return slot

    def string(self, text: str) -> Datum:
        """A constant string."""
        return self.unit.module.string(text.encode())

    def wrap(self, type: Integer, word: Operand) -> Operand:
        """An int64, cut to the width of `type` and extended by its sign."""
        if isinstance(word, Const):
            return integer(type.wrap(int(word.value)))
        if type.bits == 64:
            return word
        if not type.signed:
            return self.call(ops.INT_AND, word, type.most)
        return self.call(ops.INT_SHR, self.call(ops.INT_SHL, word, 64 - type.bits), 64 - type.bits)

    def pointer_to(self, address: Operand) -> Operand:
        """The pointer for an address in the program's memory."""
        if isinstance(address, Const):
            return Const(ir.REF, ir.wrap64(int(address.value) + ORIGIN))
        return self.offset_by(self.call(ops.INT_TO_REF, address), ORIGIN)

    def address_of(self, pointer: Operand) -> Operand:
        """The address that a pointer holds, as an integer."""
        return self.call(ops.INT_SUB, self.call(ops.REF_TO_INT, pointer), ORIGIN)

    def offset_by(self, reference: Operand, distance: int) -> Operand:
        """The reference that is `distance` bytes further."""
        return self.call(ops.REF_ADD, reference, distance) if distance else reference

    def readable(self, pointer: Operand, size: Operand | int) -> Operand:
        """Checks that `size` bytes can be read at a pointer, and returns the pointer."""
        self.call(ops.READABLE, self.address_of(pointer), size)
        return pointer

    def writable(self, pointer: Operand, size: Operand | int) -> Operand:
        """Checks that `size` bytes can be written at a pointer, and returns the pointer."""
        self.call(ops.CHANGEABLE, self.address_of(pointer), size)
        return pointer

    def zeros(self, type: Type) -> Value:
        """The value that a register of this type starts with."""
        if type is POINTER:
            return Value(POINTER, Const(ir.REF, ORIGIN))
        return Value(type, *map(zero, type.words))

    def transfer(self, value: Value, type: Type, word: str = "") -> Value:
        """The value as a destination of `type` takes it: the one rule for moves, arguments and results."""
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

    def with_default_type(self, value: Value) -> Value:
        """The value in a place that gives it no type, where an integer literal is an int64."""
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
            if isinstance(word, Const):
                return Value(REF, Const(ir.REF, word.value))
            return Value(REF, self.call(ops.INT_TO_REF, word))
        slot = self.scratch(type.size)
        self.fill(slot, 0xFF if number < 0 else 0, type.size)
        for at in range(0, min(type.size, number.bit_length() // 8 + 1), WORD):
            store_bits(self.b, slot, at, integer(ir.wrap64(number >> (8 * at))) if at else word)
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
            return Value(ANY, self.offset_by(reference, type.kind << KIND_SHIFT), self.descriptor(type))
        return Value(ANY, Const(ir.REF, type.kind), self._bits(value))

    def _unbox(self, value: Value, type: Type) -> Value:
        tag, payload = value.words
        self.call("cms#values#expect", tag, payload, type.kind, self.descriptor(type))
        if type is VOID:
            return NOTHING
        if type is POINTER:
            return Value(type, self.call("cms#values#pointer_in", tag, payload))
        if type in (STRING, FUNCTION) or isinstance(type, Record):
            reference = self.offset_by(tag, -(type.kind << KIND_SHIFT))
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
        """The value in memory, without a check of the address. A record is not copied."""
        if type is ANY:
            return Value(ANY, self.call(ops.LOAD_REF, at, offset), self.call(ops.LOAD_INT, at, offset + PAYLOAD))
        if type is VOID:
            return NOTHING
        if isinstance(type, Record):
            return Value(type, self.offset_by(at, offset))
        if type is POINTER:  # It is never just an integer, which the collector could miss.
            return Value(type, self.offset_by(self.call(ops.LOAD_REF, at, offset), ORIGIN))
        if isinstance(type, Integer) or type is BOOL:
            bits = self.call(ops.LOAD_BYTES[type.size], at, offset)
            if isinstance(type, Integer):
                return Value(type, self.wrap(type, bits) if type.signed else bits)
            return Value(type, self.call(ops.INT_TO_BOOL, bits))
        return Value(type, self.call(ops.LOAD[type.words[0]], at, offset))

    def store(self, at: Operand, value: Value, offset: int = 0) -> None:
        """Writes a value to memory, without a check of the address.

        A reference is stored as plain bits: the collector traces raw memory, and counts nothing there.
        """
        type = value.type
        if isinstance(type, Record):
            self.copy(self.offset_by(at, offset), value.word, integer(type.size))
        elif 0 < type.size < WORD:
            self.call(ops.STORE_BYTES[type.size], at, offset, self._bits(value))
        else:
            for position, word in enumerate([self._bits(value)] if type is POINTER else value.words):
                store_bits(self.b, at, offset + WORD * position, word)

    def copy(self, to: Operand, source: Operand, size: Operand) -> None:
        """Copies bytes that may overlap, without a check."""
        if isinstance(size, Const) and (width := int(size.value)) in ops.LOAD_BYTES:
            self.call(ops.STORE_BYTES[width], to, _START, self.call(ops.LOAD_BYTES[width], source, _START))
        else:
            self.call(ops.MEMORY_COPY, to, source, size)

    def fill(self, slot: Slot, byte: int, size: int) -> None:
        """Sets the start of a slot to a byte, which is 0 or 0xFF. It may round `size` up to whole words."""
        if size > 8 * WORD:
            self.call(ops.MEMORY_FILL, slot, byte, size)
            return
        for at in range(0, size, WORD):
            store_bits(self.b, slot, at, integer(-1 if byte else 0))

    def in_scratch(self, value: Value) -> Slot:
        """Scratch memory that holds the value's bytes."""
        slot = self.scratch(value.type.size)
        self.store(slot, value)
        return slot

    def snapshot(self, value: Value) -> Value:
        """The value, such that no later store can change it."""
        return Value(value.type, self.in_scratch(value)) if isinstance(value.type, Record) else value

    def argument_row(self, values: list[Value]) -> tuple[Operand, int]:
        """Boxes values into a row in scratch memory. Returns the row and their count."""
        row = self.scratch(ANY.size * len(values))
        for position, value in enumerate(values):
            self.store(self.offset_by(row, ANY.size * position), self.transfer(value, ANY))
        return row, len(values)

    def dynamic_result(self, tag: Operand) -> Value:
        """The dynamic value that a call has just returned, given its first word."""
        return Value(ANY, tag, self.call(ops.GET_SECOND))

    def leave(self, value: Value) -> None:
        """Returns a value from the function."""
        if value.type is ANY:
            self.call(ops.SET_SECOND, value.words[1])
        self.b.ret(*value.words[:1])
