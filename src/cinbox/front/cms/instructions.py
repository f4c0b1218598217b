"""Each instruction of CMS to IR.

The table at the end has a row for each: its form, which checks the count of its operands, and the method that lowers
it. The method gets the operands as words.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from ...base.source import Span
from ...ir import ops
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.model import Block, Const, Datum, Operand, Reg, integer
from ...ir.spelling import FUNCTION_NUMBER, SWITCH
from ..unit import did_you_mean
from .files import is_data_label, unrecognized_command
from .functions import DECLARATIONS, Definition, is_register, numbered_function
from .operands import Operands, is_address, is_on_stack
from .register_dump import RegisterDump
from .registers import RESULT, Register
from .routines import Routine, call_value, of_callee
from .text import Mistake, Words, expect, illegal, shown
from .types import ANY, BOOL, FUNCTION, INT64, OF_IR, POINTER, REF, STRING, Integer, Type, Value
from .values import mismatch

_MOST_VALUES_BY_NUMBER = 513  # CIN's 255 parameters of two words, a closure, a result's address, and the number.
_LABEL = re.compile(r"#[^\W\d]\w*")


class Instructions(Operands):
    """Lowers statements one at a time, and keeps the labels and returns of their function."""

    def __init__(self, definition: Definition, b: Builder, register_dump: RegisterDump) -> None:
        super().__init__(definition, b)
        self.register_dump = register_dump
        self.labels: dict[str, Block] = {}
        self.undefined: dict[str, int] = {}  # Each with the offset of the line that first used it.
        self.returns: list[tuple[Block, Span]] = []

    def statement(self, words: Words) -> None:
        """Lowers an instruction or a label."""
        self.scratch_used = 0
        if words[0] in _INSTRUCTIONS:
            form, lower = _INSTRUCTIONS[words[0]]
            expect(words, form)
            lower(self, *words[1:])
        elif words[0][0] == "#":
            self._define_label(words)
        elif words[0][0] == ".":
            advice = "declarations come before the instructions" if words[0] in DECLARATIONS else ""
            raise unrecognized_command(words[0], [], advice)
        else:
            advice = "CMS has no arithmetic: call an intrinsic such as cms#int64#+"
            hint = did_you_mean(words[0], _INSTRUCTIONS) or advice
            raise Mistake(f"Unrecognized instruction: {shown(words[0])}", words[0], hint)

    def _label(self, word: str) -> Block:
        if word not in self.labels:
            if not _LABEL.fullmatch(word):
                raise illegal(f"expected a label such as #again, not {shown(word)}", word)
            self.labels[word] = self.b.new_block()
            self.undefined[word] = self.file.text.offset
        return self.labels[word]

    def _define_label(self, words: Words) -> None:
        block = self._label(words[0])
        if self.undefined.pop(words[0], None) is None:
            raise Mistake(f"duplicate label: {words[0]}", words[0])
        block.cold, block.span = words[1:] == ["cold"], self.b.span
        self.b.continue_in(block)
        if words[1:] and not block.cold:
            raise illegal("a label stands alone on its line", words[1])

    def jump(self, label: str) -> None:
        """`jump #label`."""
        self.b.jump(self._label(label))

    def jump_if(self, condition: str, label: str, wanted: bool = True) -> None:
        """`jumpif`, or `jumpnot` if the condition is `wanted` false."""
        target, truth = self._label(label), self.typed(condition, BOOL)
        following = self.b.new_block(self.b.block.cold)
        if wanted:
            self.b.branch(truth, target, following)
        else:
            self.b.branch(truth, following, target)
        self.b.block = following

    def ret(self) -> None:
        """`ret`. The block stays open: what returning takes is known only once every register has been seen."""
        self.returns.append((self.b.block, self.b.span))
        self.b.block = Block()

    def _write(self, register: Register, value: Value, word: str = "", source: Routine | None = None) -> None:
        if register is self.registers.used.get(RESULT):
            self.definition.result_sources.add(source if source and value.type is ANY else value.type)
        register.write(self, value, word)

    def move(self, target: str, source: str) -> None:
        """`mov`."""
        if is_on_stack(target):
            self.move_to_stack(target, source)
        else:
            register = self.register(target)
            self._write(register, self.value(source, register.type), source)

    def load_constant(self, target: str, source: str, type_name: str = "") -> None:
        """`load`: a literal or the bytes of a datum, into a register or into memory."""
        register = None if is_address(target) else self.register(target)
        if not register and not type_name:
            raise illegal("a load into memory needs a type")
        type = self.file.find_type(type_name) if type_name or not register else register.type
        if is_data_label(source):
            value = self._datum_value(self.file.find_datum(source), type)
        elif self.is_literal(source):
            value = self.transfer(self.value(source), type, source) if type is not ANY else self.value(source)
        else:
            if not is_register(source) and source[0] != "(":
                self.file.find_routine(source, "constant")
            raise illegal(f"load takes a literal or a data label, not {shown(source)}", source, "mov takes any value")
        if register:
            self._write(register, value, target)
        else:
            self.store(self.writable(self.typed(target, POINTER), type.size), value)

    def _datum_value(self, datum: Datum, type: Type) -> Value:
        if type is ANY:
            raise illegal("to load data into a dynamic register, name its type")
        if type is STRING and datum in self.file.text_lengths:
            return self.constant(datum.content[0].ljust(self.file.text_lengths[datum], b"\0"), "")
        start = self.call(ops.STRING_TO_REF, datum) if datum.type is ir.STR else datum
        if type is STRING:
            return Value(STRING, self.call("string#of_bytes", start, datum.size))
        if datum.size >= type.size:
            return self.load(type, start)
        extended = self.scratch(type.size)
        self.fill(extended, 0, type.size)
        self.copy(extended, start, integer(datum.size))
        return self.load(type, extended)

    def load_pointer(self, target: str, label: str, type_name: str = POINTER.name) -> None:
        """`loadp`: the address of a datum."""
        self.file.find_datum(label)
        if (type := self.file.find_type(type_name)) is not POINTER:
            raise mismatch(POINTER, type, type_name)
        self._write(self.register(target), self.value(label), target)

    def set_type(self, target: str, type_name: str) -> None:
        """`tset`: gives the bytes of a dynamic register another type."""
        register, type = self.register(target), self.file.find_type(type_name)
        if register.type is not ANY:
            raise illegal(f"tset changes a dynamic register, and {target} is static", target)
        if type in (STRING, FUNCTION, REF):
            raise mismatch("a type that is not opaque", type, type_name)
        room = self.scratch(type.size)
        self.call("cms#values#recast", room, type.size, *register.read(self).words)
        self._write(register, self.load(type, room))

    def copy_bytes(self, target: str, source: str, count: str) -> None:
        """`cpyn`. A side that is a register is checked against that register's size."""
        sides = [self._side(word) for word in (target, source)]
        value = self.with_default_type(self.value(count, INT64))
        if value.type is not ANY and not isinstance(value.type, Integer):
            raise mismatch("an integer", value.type, count)
        size = self.call("cms#values#integer_in", *value.words) if value.type is ANY else value.word
        for _, register in sides:
            most = register.type.size if register else (1 << 63) - 1
            if not (isinstance(size, Const) and 0 <= size.value <= most):
                self.b.fail_if(self.call(ops.UINT_GT, size, most), "copy_count", size)
        (to, receiver), (start, giver) = sides
        start = start if giver else self.readable(start, size)
        self.copy(to if receiver else self.writable(to, size), start, size)
        if receiver and not receiver.home:
            self._write(receiver, self.load(receiver.type, to), target)

    def _side(self, word: str) -> tuple[Operand, Register | None]:
        """Where the bytes are, and the register whose own they are."""
        if is_register(word) and not is_address(word) and not word.startswith("%sp"):
            register = self.register(word)
            if register.type not in (POINTER, ANY):
                if register.home:
                    return self.offset_by(register.home, register.offset), register
                return self.in_scratch(register.read(self)), register
        return self.typed(word, POINTER), None

    def _destination(self, word: str) -> Register | None:
        return None if word == "%0" else self.register(word)

    def call_function(self, target: str, function: str, *arguments: str) -> None:
        """`call`: of a name, or of the function value in a register."""
        register = self._destination(target)
        if function in (SWITCH, FUNCTION_NUMBER, ops.CALL.name) and self.file.values.get(function) is None:
            self._call_special(register, function, arguments)
            return
        routine = None
        if is_register(function):
            callee = self.register(function).read(self)
            result = call_value(self, callee, [self.value(word) for word in arguments])
        else:
            routine = self._routine(function, len(arguments))
            result = self._call_routine(routine, arguments)
        if register:
            self._write(register, result, target, routine)

    def _routine(self, word: str, argument_count: int) -> Routine:
        if choices := self.file.externs.get(word):
            return of_callee(word, choices.get(argument_count) or next(iter(choices.values())))
        return self.file.find_routine(word)

    def _call_routine(self, routine: Routine, arguments: tuple[str, ...]) -> Value:
        types = [*routine.parameters, *[ANY] * len(arguments)]
        return routine.call(self, [*map(self.value, arguments, types)], arguments)

    def _call_special(self, register: Register | None, name: str, arguments: tuple[str, ...]) -> None:
        """An intrinsic that has no fixed signature."""
        if name == SWITCH:
            expect([name, *arguments], f"{name} number label...")
            *targets, otherwise = map(self._label, arguments[1:])
            self.b.switch(self.typed(arguments[0], INT64), targets, otherwise)
        elif name == FUNCTION_NUMBER:
            expect([name, *arguments], f"{name} function")
            number = numbered_function(self.file, arguments[0])
            if register:
                self._write(register, Value(INT64, number))
        else:
            expect([name, *arguments], f"{name} number [value...]")
            self._call_by_number(register, arguments[0], arguments[1:])

    def _call_by_number(self, register: Register | None, number: str, arguments: tuple[str, ...]) -> None:
        values = [Value(INT64, self.typed(number, INT64))]
        values += [self.with_default_type(self.value(word)) for word in arguments]
        types = [value.type for value in values]
        if register:
            types.append(register.type)
        for type in types:
            if type not in OF_IR.values() or not type.words or len(values) > _MOST_VALUES_BY_NUMBER:
                raise mismatch(f"at most {_MOST_VALUES_BY_NUMBER} values of int64, float64, bool, string or ref", type)
        result = Reg(register.type.words[0]) if register else None
        self.b.call_into(result, ops.CALL, *(value.word for value in values))
        if register and result:
            self._write(register, Value(register.type, result))

    def push_value(self, source: str, size: str = "") -> None:
        """`push`: a value, a literal as a type, or bytes from memory."""
        if not size:
            self.push(self.with_default_type(self.value(source)))
        elif self.is_literal(source):
            self.push(self.transfer(self.value(source), self.file.find_type(size), source))
        else:
            count = self.size(size)
            start = self.readable(self.typed(source, POINTER), count)
            self.copy(self.stack("cms#stack#reserve", count), start, integer(count))

    def pop_value(self, target: str, size: str = "") -> None:
        """`pop`: into a register, into memory, or nowhere."""
        if target == "%0" or is_address(target):
            if not size:
                raise illegal(f"pop {target} needs a type or a count of bytes")
            count = self.size(size)
            to = None if target == "%0" else self.writable(self.typed(target, POINTER), count)
            start = self.stack("cms#stack#release", count)
            if to:
                self.copy(to, start, integer(count))
            return
        register = self.register(target)
        if not size and register.type is ANY:
            raise illegal("to pop into a dynamic register, name the type")
        self._write(register, self.pop(self.file.find_type(size) if size else register.type), target)

    def _stack_routine(self, word: str, pops: bool, pushes: bool) -> Routine:
        if is_register(word):
            raise illegal("a call over the stack names its function", word)
        routine = self._routine(word, -1)
        if (pops and (routine.is_variadic or ANY in routine.parameters)) or (pushes and routine.result is ANY):
            raise Mistake(f"Type mismatch: what {word} passes over the stack has no static type", word)
        return routine

    def call_and_push(self, function: str, *arguments: str) -> None:
        """`callp`."""
        self.push(self._call_routine(self._stack_routine(function, pops=False, pushes=True), arguments))

    def pop_and_call(self, target: str, function: str) -> None:
        """`calls`."""
        register = self._destination(target)
        routine = self._stack_routine(function, pops=True, pushes=False)
        result = routine.call(self, [*map(self.pop, routine.parameters)])
        if register:
            self._write(register, result, target, routine)

    def pop_call_and_push(self, function: str) -> None:
        """`callsp`."""
        routine = self._stack_routine(function, pops=True, pushes=True)
        self.push(routine.call(self, [*map(self.pop, routine.parameters)]))

    def show_registers(self) -> None:
        """`db_opreg`."""
        self.register_dump.emit(self)


_ROWS: list[tuple[str, Callable[..., None]]] = [
    ("nop", lambda self: None),
    ("mov register value", Instructions.move),
    ("load register source [type]", Instructions.load_constant),
    ("loadp register label [type]", Instructions.load_pointer),
    ("tset register type", Instructions.set_type),
    ("cpyn to from count", Instructions.copy_bytes),
    ("call register function [value...]", Instructions.call_function),
    ("ret", Instructions.ret),
    ("jump label", Instructions.jump),
    ("jumpif value label", Instructions.jump_if),
    ("jumpnot value label", lambda self, condition, label: self.jump_if(condition, label, wanted=False)),
    ("db_opreg", Instructions.show_registers),
    ("push value [size]", Instructions.push_value),
    ("pop register [size]", Instructions.pop_value),
    ("callp function [value...]", Instructions.call_and_push),
    ("calls register function", Instructions.pop_and_call),
    ("callsp function", Instructions.pop_call_and_push),
]
_INSTRUCTIONS = {form.split()[0]: (form, lower) for form, lower in _ROWS}
