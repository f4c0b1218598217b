"""A function's body: its statements, and what happens on the way in and out."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...ir import ops
from ...ir.builder import Builder
from ...ir.flow import maybe_unset, reverse_postorder
from ...ir.model import Block, Const, Datum, Exit, Instr, Operand, Reg, Slot
from ...ir.types import STR
from ..unit import did_you_mean
from .functions import Definition, Position
from .instructions import Instructions
from .registers import RESULT
from .text import Mistake, Words
from .types import ANY, NOTHING, REF, Record, Value

_ADDRESSED = re.compile(r"\((%\w+)\)")


def _is_offset_from_another(instr: Instr) -> bool:
    base = instr.args[0] if instr.op is ops.REF_ADD else None
    return isinstance(base, Datum) or (isinstance(base, Reg) and bool(base.name) and base is not instr.dst)


class Body(Instructions):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition, Builder(definition.function))
        self.position = Position(self.file)
        self.entry = self.b.block
        self.b.continue_in(self.b.new_block())

    def lower(self, keeps_registers: bool) -> None:
        definition, text = self.definition, self.file.text
        for word in set(_ADDRESSED.findall(text.text, definition.body_start, definition.section.end)):
            try:
                index = self.registers.index(word)
            except Mistake:  # It is in a comment, or it will be reported on its line.
                continue
            if self.registers.type(index) is not ANY:
                self.registers.addressed.add(index)
        if definition.position.span is not None:
            text.each(definition.section.start, definition.body_start, self.read_position)
        self.read_statements()
        self.ret()
        for label, span in self.undefined.items():
            hint = did_you_mean(label, self.labels.keys() - self.undefined.keys())
            text.report(Mistake(f"Unrecognized label: {label}", hint=hint), span)
        if not text.failed:
            self.finish(keeps_registers)

    def read_statements(self) -> None:
        self.file.text.each(self.definition.body_start, self.definition.section.end, self.read)

    def read_position(self, words: Words) -> None:
        if words[0] == ".line":
            self.position.read(words)

    def read(self, words: Words) -> None:
        if words[0] == ".line":
            self.position.read(words)
            return
        self.b.span = self.file.text.span() if self.position.span is None else self.position.span
        self.statement(words)
        last = self.b.block.instrs[-1:]
        if last and last[0].op.fault and isinstance(always := last[0].args[0], Const) and always.value:
            self.b.block.end(Exit.STOP)
            self.b.block = Block()

    def finish(self, keeps_registers: bool) -> None:
        kept = [*self._kept(keeps_registers)]
        shared_exit = self.b.new_block()
        for block, span in self.returns:
            self.b.block, self.b.span = block, span
            if kept:
                self.b.jump(shared_exit)
            else:
                self._leave()
        self.b.block = shared_exit
        for word in kept:
            self.call(ops.REF_KEEP, self.call(ops.STRING_TO_REF, word) if word.type is STR else word)
        self._leave()
        self.b.block, self.b.span = self.entry, self.definition.function.span
        self._enter()

    def _kept(self, keeps_registers: bool) -> Iterator[Operand]:
        """A register keeps its block alive to the end, even if the code goes on with only the address as a number.

        One that only ever holds an offset from another is left to that one, which spares loops a register.
        A record stays in the frame, where the collector sees the pointers among its bytes.
        """
        instrs = self.definition.function.instrs() if keeps_registers else ()
        holders = {instr.dst for instr in instrs if not _is_offset_from_another(instr)}
        for index, register in self.registers.made.items():
            if isinstance(register.type, Record) and register.home:
                yield register.home
            elif keeps_registers and register.type is not REF:
                yield from (
                    word
                    for word in register.words
                    if word.type.traced and (word in holders or index in self.definition.arguments)
                )

    def _leave(self) -> None:
        definition = self.definition
        has_result = definition.sets_result or definition.result is not ANY
        result = self.registers[RESULT].read(self) if has_result else NOTHING
        if isinstance(result.type, Record):
            self.store(definition.function.parameters[0], result)
            result = NOTHING
        self.leave(result)

    def _enter(self) -> None:
        definition, function = self.definition, self.definition.function
        given = iter(function.parameters[isinstance(definition.result, Record) :])
        parameters = [self.registers[index] for index in definition.arguments]
        function.blocks = reverse_postorder(function)
        unset = set(maybe_unset(function))
        for register in self.registers.made.values():
            if isinstance(register.home, Slot):
                self.fill(register.home, 0, register.home.size)
            for word, value in zip(register.words, self.zeros(register.type).words, strict=False):
                if isinstance(word, Reg) and word in unset and register not in parameters:
                    self.b.move(word, value)
        for register in parameters:
            register.write(self, Value(register.type, *(next(given) for _ in register.type.words)))
