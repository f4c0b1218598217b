"""Each instruction to IR."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...base.source import Span
from ...ir import ops
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.intrinsics import CALL
from ...ir.model import Block, Const, Datum, Operand, Reg, integer
from ...ir.spelling import FUNCTION_NUMBER, SWITCH
from ..unit import did_you_mean
from .files import is_data_label, unrecognized_command
from .functions import DECLARATIONS, Definition, is_register, numbered_function
from .operands import Operands, is_address, is_on_stack
from .registers import RESULT, Register, spelled
from .routines import Routine, call_value, of_callee
from .text import Mistake, Words, expect, illegal, shown
from .types import ANY, BOOL, FUNCTION, INT64, OF_IR, POINTER, REF, STRING, Integer, Record, Type, Value
from .values import mismatch

_MOST_SHOWN_REGISTERS = 4096
_LABEL = re.compile(r"#[^\W\d]\w*")


class Instructions(Operands):
    def __init__(self, definition: Definition, b: Builder) -> None:
        super().__init__(definition, b)
        self.labels: dict[str, Block] = {}
        self.undefined: dict[str, Span] = {}  # Each with its first use.
        self.returns: list[tuple[Block, Span]] = []
        self.called: Routine | None = None  # By the latest call of a name.

    def statement(self, words: Words) -> None:
        self.scratch_used = 0
        if instruction := INSTRUCTIONS.get(words[0]):
            expect(words, instruction[0])
            instruction[1](self, *words[1:])
        elif words[0][0] == "#":
            self._define_label(words)
        elif words[0][0] == ".":
            raise unrecognized_command(
                words[0], [], "declarations come before the instructions" if words[0] in DECLARATIONS else ""
            )
        else:
            hint = (
                did_you_mean(words[0], INSTRUCTIONS) or "CMS has no arithmetic: call an intrinsic such as cms#int64#+"
            )
            raise Mistake(f"Unrecognized instruction: {shown(words[0])}", words[0], hint)

    def _label(self, word: str) -> Block:
        if word not in self.labels:
            if not _LABEL.fullmatch(word):
                raise illegal(f"expected a label such as #again, not {shown(word)}", word)
            self.labels[word] = self.b.new_block()
            self.undefined[word] = self.file.text.span(word)
        return self.labels[word]

    def _define_label(self, words: Words) -> None:
        block = self._label(words[0])
        if not self.undefined.pop(words[0], None):
            raise Mistake(f"duplicate label: {words[0]}", words[0])
        block.cold, block.span = words[1:] == ["cold"], self.b.span
        self.b.continue_in(block)
        if words[1:] and not block.cold:
            raise illegal("a label stands alone on its line", words[1])

    def jump(self, label: str) -> None:
        self.b.jump(self._label(label))

    def jump_if(self, condition: str, label: str, wanted: bool = True) -> None:
        target, truth = self._label(label), self.typed(condition, BOOL)
        following = self.b.new_block(self.b.block.cold)
        self.b.branch(truth, *((target, following) if wanted else (following, target)))
        self.b.block = following

    def ret(self) -> None:
        """What returning takes is known only once every register has been seen."""
        self.returns.append((self.b.block, self.b.span))
        self.b.block = Block()

    def _write(self, register: Register, value: Value, word: str = "", source: Routine | None = None) -> None:
        if register is self.registers.made.get(RESULT):
            self.definition.result_sources.add(source if source and value.type is ANY else value.type)
        register.write(self, value, word)

    def move(self, target: str, source: str) -> None:
        if is_on_stack(target):
            self.move_to_stack(target, source)
        else:
            register = self.register(target)
            self._write(register, self.value(source, register.type), source)

    def load_constant(self, target: str, source: str, type_name: str = "") -> None:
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
        if type is STRING and datum in self.file.texts:
            return self.constant(self.file.texts[datum], "")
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
        self.file.find_datum(label)
        if (type := self.file.find_type(type_name)) is not POINTER:
            raise mismatch(POINTER, type, type_name)
        self._write(self.register(target), self.value(label), target)

    def set_type(self, target: str, type_name: str) -> None:
        register, type = self.register(target), self.file.find_type(type_name)
        if register.type is not ANY:
            raise illegal(f"tset changes a dynamic register, and {target} is static", target)
        if type in (STRING, FUNCTION, REF):
            raise mismatch("a type that is not opaque", type, type_name)
        room = self.scratch(type.size)
        self.call("cms#values#recast", room, type.size, *register.read(self).words)
        self._write(register, self.load(type, room))

    def copy_bytes(self, target: str, source: str, count: str) -> None:
        sides = [self._side(word) for word in (target, source)]
        value = self.settled(self.value(count, INT64))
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
                return register.home or self.in_scratch(register.read(self)), register
        return self.typed(word, POINTER), None

    def call_function(self, target: str, function: str, *arguments: str) -> None:
        register = None if target == "%0" else self.register(target)
        if function in (SWITCH, FUNCTION_NUMBER, CALL.name) and function not in self.file.values:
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
            fitting = (each for each in choices if len(each.parameter_types) == argument_count)
            return of_callee(word, next(fitting, choices[0]))
        self.called = self.file.find_routine(word)
        return self.called

    def _call_routine(self, routine: Routine, arguments: tuple[str, ...]) -> Value:
        types = [*routine.parameters, *[ANY] * len(arguments)]
        return routine.call(self, [*map(self.value, arguments, types)], arguments)

    def _call_special(self, register: Register | None, name: str, arguments: tuple[str, ...]) -> None:
        if name == SWITCH:
            expect([name, *arguments], f"{name} number label...")
            *targets, otherwise = map(self._label, arguments[1:])
            self.b.switch(self.typed(arguments[0], INT64), targets, otherwise)
            return
        expect([name, *arguments], f"{name} function" if name == FUNCTION_NUMBER else f"{name} number [value...]")
        if name == FUNCTION_NUMBER:
            result = Value(INT64, numbered_function(self.file, arguments[0]))
        else:
            values = [Value(INT64, self.typed(arguments[0], INT64)), *map(self.settled, map(self.value, arguments[1:]))]
            for type in [each.type for each in values] + ([register.type] if register else []):
                if type not in OF_IR.values() or not type.words or len(values) > 256:
                    raise mismatch("at most 256 values of int64, float64, bool, string or ref", type)
            word = Reg(register.type.words[0]) if register else None
            self.b.call_into(word, CALL, *(each.word for each in values))
            result = Value(register.type, word) if register and word else values[0]
        if register:
            self._write(register, result)

    def push_value(self, source: str, size: str = "") -> None:
        if not size:
            self.push(self.settled(self.value(source)))
        elif self.is_literal(source):
            self.push(self.transfer(self.value(source), self.file.find_type(size), source))
        else:
            count = self.size(size)
            start = self.readable(self.typed(source, POINTER), count)
            self.copy(self.stack("reserve", count), start, integer(count))

    def pop_value(self, target: str, size: str = "") -> None:
        if target == "%0" or is_address(target):
            if not size:
                raise illegal(f"pop {target} needs a type or a count of bytes")
            count = self.size(size)
            to = None if target == "%0" else self.writable(self.typed(target, POINTER), count)
            start = self.stack("release", count)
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
        if (pops and (routine.rest or ANY in routine.parameters)) or (pushes and routine.result is ANY):
            raise Mistake(f"Type mismatch: what {word} passes over the stack has no static type", word)
        return routine

    def call_and_push(self, function: str, *arguments: str) -> None:
        self.push(self._call_routine(self._stack_routine(function, False, True), arguments))

    def pop_and_call(self, target: str, function: str) -> None:
        register, routine = (
            None if target == "%0" else self.register(target),
            self._stack_routine(function, True, False),
        )
        result = routine.call(self, [*map(self.pop, routine.parameters)])
        if register:
            self._write(register, result, target, routine)

    def pop_call_and_push(self, function: str) -> None:
        routine = self._stack_routine(function, True, True)
        self.push(routine.call(self, [*map(self.pop, routine.parameters)]))

    def show_registers(self) -> None:
        registers = self.registers
        if registers.dynamic_count + registers.static_count > _MOST_SHOWN_REGISTERS:
            raise Mistake(f"Number too large: db_opreg shows at most {_MOST_SHOWN_REGISTERS} registers")
        for index in (*range(-1, -registers.dynamic_count - 1, -1), *range(1, registers.static_count + 1)):
            value, name = registers[index].read(self), self.string(spelled(index))
            if value.type is ANY:
                self.call("cms#printing#show_value", name, *value.words)
            else:
                self.scratch_used = 0
                bytes_at = value.word if isinstance(value.type, Record) else self.in_scratch(value)
                self.call("cms#printing#show_bytes", name, self.string(value.type.name), bytes_at, value.type.size)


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
INSTRUCTIONS = {form.split()[0]: (form, lower) for form, lower in _ROWS}
