"""A function's declarations, and how it is called.

Each parameter is passed as the words of its type; the callee copies a record. A record is returned through a hidden
first parameter, and the payload of a dynamic result through `cms#second#set`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...base.source import MAX_SOURCE_BYTES, NO_SPAN, Source, Span
from ...ir import types as ir
from ...ir.model import Function, FunctionRef, Reg, Slot, machine_signature
from .files import File, mode_of, unrecognized_command
from .registers import RESULT, Register, Registers, unrecognized
from .routines import Routine
from .signatures import read_signature
from .text import Mistake, Section, Words, count, expect, illegal, is_number, name_of, string_text
from .types import ANY, NOTHING, REF, VOID, Record, Type, Value
from .values import Emitter

MOST_PARAMETER_WORDS = 990  # The engines take 1000.
DECLARATIONS = ".mode .dyvarb .stvarb .static .arg .res .slot .name .signature .inline .cold .line".split()
_FIRST_INSTRUCTION = re.compile(r"^(?:[^\S\n]|,)*+[^\s,;.]", re.M)


class Position:
    """Where `.line` says that the code came from."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.origin: Source | None = None
        self.span: Span | None = None

    def read(self, words: Words) -> None:
        """Follows a `.line` statement. `span` is None until there has been one."""
        expect(words, ".line number [source]")
        line = count(words[1], 0, MAX_SOURCE_BYTES)
        if words[2:] and count(words[2]):
            self.origin = self.file.origins.get(count(words[2]))
        if line and not self.origin:
            raise illegal("this .line names no .source")
        self.span = self.origin.span(line, line) if line and self.origin else NO_SPAN


class Definition(Routine):
    """A `.func`. It has only its name until `declare` is called, and `bodies.py` builds its `function`."""

    def __init__(self, file: File, section: Section) -> None:
        super().__init__(name_of(section.words[1]), (), ANY, self._build)
        self.file = file
        self.section = section
        self.span = file.text.span(section.words[1])
        self.position = Position(file)
        self.registers = Registers(file.mode)
        self.arguments: list[int] = []  # The index of each parameter's register.
        self.function = Function(self.name, [], ir.VOID, self.span)
        first = _FIRST_INSTRUCTION.search(file.text.text, section.start, section.end)
        self.body_start = first.start() if first else section.end
        self.sets_result = file.text.text.find("%res", self.body_start, section.end) >= 0
        self.result_sources: set[Type | Routine] = set()  # What is written to a dynamic %res.
        self.is_valid = True  # Whether its declarations have no errors.
        self._has_result = False
        self._argument_words = 0
        self._signature_span = NO_SPAN

    def line_count(self) -> int:
        """The length of its body."""
        return self.file.text.text.count("\n", self.body_start, self.section.end)

    def declare(self) -> None:
        """Reads the declarations, and gives the IR function its parameters and result.

        They are read in several rounds, because `%N` depends on the mode and on the count of dynamic registers.
        """
        text, registers, function = self.file.text, self.registers, self.function
        had_failed, text.failed = text.failed, False
        registers.mode = self.file.mode
        for read in (self._read_mode, self._read_dynamic, self._read_declaration, self._read_arguments):
            if not text.failed:
                text.each(self.section.start, self.body_start, read)
        self.parameters = [registers.type(index) for index in self.arguments]
        self.result = registers.result

        words = [word for type in self.parameters for word in type.words]
        if isinstance(self.result, Record):
            words.insert(0, ir.REF)
        elif self.gives_result and self.result.words:
            function.result = self.result.words[0]
        function.parameters = [Reg(word) for word in words]
        function.parameter_types = tuple(words)
        function.span = self.span if self.position.span is None else self.position.span
        if function.signature and machine_signature(function.signature) != (words, function.result):
            text.report(Mistake("Type mismatch: the signature does not fit the declarations"), self._signature_span)
        self.is_valid = not text.failed
        text.failed |= had_failed

    @property
    def gives_result(self) -> bool:
        """False for a function that neither declares %res nor names it. Its callers get void."""
        return self.sets_result or self.result is not ANY

    def _read_mode(self, words: Words) -> None:
        if words[0] == ".mode":
            self.registers.mode = mode_of(words)
        elif words[0] == ".dyvarb":
            expect(words, ".dyvarb count")
            self.registers.dynamic_count += count(words[1])

    def _read_dynamic(self, words: Words) -> None:
        if words[0] == ".arg" and self.registers.mode in ("dynamic", "automatic") and words[1:] and is_number(words[1]):
            self.registers.dynamic_count = max(self.registers.dynamic_count, count(words[1]))

    def _read_declaration(self, words: Words) -> None:
        registers, function = self.registers, self.function
        match words[0]:
            case ".stvarb" | ".static" if words[1:] and is_number(words[1]):
                expect(words, f"{words[0]} count type")
                registers.add_static(count(words[1]), self.file.find_type(words[2]))
            case ".stvarb" | ".static":
                expect(words, f"{words[0]} register... type")
                self._add_named(words[1:-1], self.file.find_type(words[-1]))
            case ".arg" if words[2:] and not is_number(words[1]) and not is_register(words[-1]):
                self._add_named(words[1:-1], self.file.find_type(words[-1]))
            case ".res":
                expect(words, ".res type")
                if self._has_result:
                    raise illegal("a duplicate .res")
                registers.result, self._has_result = self.file.find_type(words[1]), True
            case ".slot":
                expect(words, ".slot register size [traced]")
                if words[3:] not in ([], ["traced"]):
                    raise illegal("only `traced` may follow the size", words[3])
                self._add_named(words[1:2], REF)
                slot = Slot(words[1], count(words[2]), traced=bool(words[3:]))
                registers.used[registers.static_count] = Register(REF, None, (slot,))
            case ".name":
                expect(words, ".name text")
                function.name = string_text(words[1])
            case ".signature":
                function.signature, self._signature_span = read_signature(words[1:]), self.file.text.span()
            case ".inline":
                expect(words, ".inline")
                function.inline = True
            case ".cold":
                expect(words, ".cold")
                function.cold = True
            case ".line" if self.position.span is None:  # A later one is about the first instruction.
                self.position.read(words)
            case other if other not in DECLARATIONS:
                raise unrecognized_command(other, DECLARATIONS, "a section header starts in column 0")

    def _add_named(self, names: Words, type: Type) -> None:
        registers = self.registers
        for name in names:
            if not is_register(name):
                raise illegal(f"expected a register, not {name}", name)
            if registers.unchecked_index(name) != registers.static_count + 1:
                raise unrecognized(name, f"the next static register is %{registers.static_count + 1}s")
            registers.add_static(1, type)

    def _read_arguments(self, words: Words) -> None:
        if words[0] != ".arg" or not words[1:]:
            return
        if is_number(words[1]):
            expect(words, ".arg count")
            names = [f"%{number}" for number in range(1, min(count(words[1]), MOST_PARAMETER_WORDS + 1) + 1)]
        else:
            names = words[1:] if is_register(words[-1]) or not words[2:] else words[1:-1]
        for name in names:
            if not is_register(name):
                raise illegal(f"expected a register or a count, not {name}", name)
            if (index := self.registers.index(name)) == RESULT or index in self.registers.used:
                raise unrecognized(name, "a parameter is a numbered private register")
            self.arguments.append(index)
            self._argument_words += max(1, len(self.registers.type(index).words))
        if self._argument_words > MOST_PARAMETER_WORDS:
            self.arguments.clear()
            self._argument_words = 0
            raise Mistake(
                f"Wrong number of arguments: the limit is {MOST_PARAMETER_WORDS}, and a dynamic one counts twice"
            )

    def call(self, e: Emitter, values: Sequence[Value], words: Sequence[str] = ()) -> Value:
        if not self.is_valid:
            raise Mistake("")
        return super().call(e, values, words)

    def _build(self, e: Emitter, *values: Value) -> Value:
        words = [word for value in values for word in value.words]
        if isinstance(self.result, Record):
            room = e.scratch(self.result.size)
            e.b.call(self.function, room, *words)
            return Value(self.result, room)
        word = e.b.call(self.function, *words)
        if self.result is ANY:
            return e.dynamic_result(word) if self.sets_result else e.zeros(ANY)
        return NOTHING if self.result is VOID else Value(self.result, word)


def is_register(word: str) -> bool:
    """Whether a word starts like a register. `%%` starts a name."""
    return word[0] == "%" and word[1:2] != "%"


def numbered_function(file: File, word: str) -> FunctionRef:
    """The number by which `cms#call` finds the function that a word names."""
    routine = file.find_routine(word)
    function = routine.function if isinstance(routine, Definition) else file.program.unit.callee(routine.name)
    if not isinstance(function, Function):
        raise illegal(f"{word} has no number: it is not a function of the program or the runtime", word)
    return file.program.unit.number_of(function)
