"""The operands of instructions: registers, literals, names, addresses and places on the data stack.

Each method takes the word as it is written, emits what reading it takes, and raises a `Mistake` if it will not do.
"""

from __future__ import annotations

import re

from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.model import Const, Operand, Slot, integer
from ...ir.spelling import NULL_STRING
from .files import is_data_label
from .functions import Definition, is_register
from .registers import Register, unrecognized
from .text import Literal, Mistake, count, illegal, is_number, number, shown
from .types import ANY, FLOAT, OF_IR, POINTER, STRING, Number, Type, Value
from .values import Emitter, check_fits, mismatch

_SHARED = re.compile(r"(%[gt])0*([1-9][0-9]*)d?")
_OFFSET = re.compile(r"([^[]+)\[([^]]+)\]")
_STACK = re.compile(r"%sp(?:\[([^]]+)\])?(?:\((.+)\)(!?))?")


def is_address(word: str) -> bool:
    """Whether a word is `%r[k]` or `(%r)`."""
    return word[0] == "(" or (is_register(word) and word[-1] == "]")


def is_on_stack(word: str) -> bool:
    """Whether a word is a value on the data stack, such as `%sp(T)`."""
    return word.startswith("%sp") and "(" in word


class Operands(Emitter):
    """Reads the operands of one function."""

    def __init__(self, definition: Definition, b: Builder) -> None:
        super().__init__(definition.file.program.unit, b)
        self.definition = definition
        self.file = definition.file
        self.registers = definition.registers
        # The words that stand for a register or a value that is already at hand.
        self.known_registers: dict[str, Register] = {}
        self.known_values: dict[str, Value] = {}

    def register(self, word: str) -> Register:
        """The register that a word names, private or shared."""
        if found := self.known_registers.get(word):
            return found
        if word == "%0":
            raise illegal("%0 only discards the result of call, calls or pop", word)
        if not is_register(word) or word[-1] == "]" or _STACK.fullmatch(word):
            raise illegal(f"expected a register, not {shown(word)}", word)
        if shared := _SHARED.fullmatch(word):
            found = self.file.program.shared_register(shared[1] + shared[2])
        else:
            found = self.registers[self.registers.index(word)]
        self.known_registers[word] = found
        return found

    def value(self, word: str, other_side: Type = ANY) -> Value:
        """The value of any operand. `other_side` is its destination's type, for a `%sp(8)` that names none."""
        if known := self.known_registers.get(word):
            return known.read(self)
        if word in self.known_values:
            return self.known_values[word]
        if word.startswith("%sp"):
            return self._stack_value(word, other_side)
        if is_address(word):
            return Value(POINTER, self._address(word))
        if is_register(word):
            return self.register(word).read(self)
        if is_data_label(word):
            datum = self.file.find_datum(word)
            return Value(OF_IR[datum.type] if datum in self.file.blocks else POINTER, datum)
        if (literal := self.file.literal(word)) is not None:
            return self.constant(literal, word)
        if word == NULL_STRING:
            return self.zeros(STRING)
        return self.file.find_routine(word, "function or constant").as_value(self.unit)

    def constant(self, literal: Literal, word: str) -> Value:
        """The value of a literal that was written as `word`."""
        if isinstance(literal, int):
            return Number(literal, integer(ir.wrap64(literal)), word)
        if isinstance(literal, float):
            return Value(FLOAT, Const(ir.F64, literal))
        return Value(STRING, self.unit.module.string(literal))

    def is_literal(self, word: str) -> bool:
        """Whether a word is a literal or a constant."""
        return word in self.known_values or self.file.literal(word) is not None

    def typed(self, word: str, type: Type) -> Operand:
        """A value that must have this type, in a place that gives none to a literal."""
        return self.transfer(self.with_default_type(self.value(word, type)), type, word).word

    def _address(self, word: str) -> Operand:
        if word[0] == "(":
            if word[-1] != ")" or not word[1:-1]:
                raise illegal(f"{shown(word)} is not an address such as (%1)", word)
            register = self.register(word[1:-1])
            if register.type is ANY or not isinstance(register.home, Slot):
                raise illegal(f"only a static register has an address, not {word[1:-1]}", word)
            return self.offset_by(register.home, register.offset)
        if not (parts := _OFFSET.fullmatch(word)):
            raise unrecognized(word)
        pointer = self.transfer(self.register(parts[1]).read(self), POINTER, word)
        return self.offset_by(pointer.word, self._offset(parts[2], word))

    def _offset(self, text: str, word: str) -> int:
        distance = number(text) if is_number(text) else None
        if not isinstance(distance, int):
            raise unrecognized(word, "the offset in [ ] is an integer literal")
        check_fits(distance, 64, "an offset", text)
        return ir.wrap64(distance)

    def size(self, word: str) -> int:
        """The bytes that a word stands for: a count, or the size of a type."""
        if isinstance(known := self.file.literal(word), int) and not is_number(word):
            return count(str(known) if known.bit_length() < 64 else word)
        return count(word) if is_number(word) else self.file.find_type(word).size

    def stack(self, function: str, *arguments: Operand | int) -> Operand:
        """Calls a function of the data stack, and notes that the program needs one."""
        self.file.program.uses_data_stack = True
        return self.call(function, *arguments)

    def push(self, value: Value) -> None:
        """Puts a value's bytes on the data stack."""
        if value.type is ANY:
            self.stack("cms#stack#push_value", *value.words)
        else:
            self.store(self.stack("cms#stack#reserve", value.type.size), value)

    def pop(self, type: Type) -> Value:
        """Takes a value of a static type off the data stack."""
        return self.snapshot(self.load(type, self.stack("cms#stack#release", type.size)))

    def _stack_parts(self, word: str) -> tuple[int, str, bool]:
        """The offset, the type's name and whether it pops, of `%sp[offset](type)!`."""
        parts = _STACK.fullmatch(word)
        if not parts:
            raise unrecognized(word)
        offset, type_name, pop_sign = parts.groups()
        if offset and pop_sign:
            raise unrecognized(word)
        return self._offset(offset, word) if offset else 0, type_name, bool(pop_sign)

    def _stack_type(self, name: str, other_side: Type, word: str) -> Type:
        if not is_number(name):
            return self.file.find_type(name)
        if other_side is ANY:
            raise Mistake(f"Type mismatch: {word} needs a static type on the other side", word, "name the type: %sp(T)")
        if count(name) != other_side.size:
            raise mismatch(f"the {other_side.size} bytes of {other_side}", name, word)
        return other_side

    def _stack_value(self, word: str, other_side: Type) -> Value:
        offset, name, pops = self._stack_parts(word)
        if not name:
            return Value(POINTER, self.offset_by(self.stack("cms#stack#top"), offset))
        type = self._stack_type(name, other_side, word)
        return self.pop(type) if pops else self.load(type, self.stack("cms#stack#beneath", offset, type.size))

    def move_to_stack(self, word: str, source: str) -> None:
        """Moves `source` to a place such as `%sp[8](T)`."""
        offset, name, pops = self._stack_parts(word)
        if pops:
            raise illegal("a destination cannot pop", word)
        value = self.value(source, ANY if is_number(name) else self.file.find_type(name))
        type = self._stack_type(name, ANY if isinstance(value, Number) else value.type, word)
        value = self.transfer(value, type, source)
        self.store(self.stack("cms#stack#beneath", offset, type.size), value)
