"""A function's body: its statements, and what happens on the way in and out.

The statements are lowered first. Only then is it known which registers the function uses, so the entry block and the
returns are built last.
"""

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
from .register_dump import RegisterDump
from .registers import RESULT
from .text import Mistake, Words
from .types import ANY, NOTHING, REF, Record, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...ir.debug_info import DebugInfo

_ADDRESSED = re.compile(r"\((%\w+)\)")
_CHECKS = set(ops.FAIL.values())


def _is_offset_from_another(instr: Instr) -> bool:
    """Whether it adds to the address of a datum, or to a different register of the program."""
    if instr.op is not ops.REF_ADD:
        return False
    base = instr.args[0]
    return isinstance(base, Datum) or (isinstance(base, Reg) and bool(base.name) and base is not instr.dst)


def _always_fails(instr: Instr) -> bool:
    return instr.op in _CHECKS and isinstance(condition := instr.args[0], Const) and bool(condition.value)


class Body(Instructions):
    """Lowers one function that has been declared."""

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition, Builder(definition.function), RegisterDump(definition))
        self.position = Position(self.file)
        self.entry = self.b.block
        self.b.continue_in(self.b.new_block())
        if coverage := self.unit.coverage:
            coverage.list_function(definition.function.span, definition.function.name)
            coverage.count_call(self.b, definition.function.span)

    def lower(self, keeps_registers: bool) -> None:
        """Builds the function, or reports its errors.

        `keeps_registers` is for a program that allocates blocks: then a register keeps its block alive until the
        return.
        """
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
        for label, line_offset in self.undefined.items():
            hint = did_you_mean(label, self.labels.keys() - self.undefined.keys())
            text.go_back_to(line_offset)
            text.report(Mistake(f"Unrecognized label: {label}", label, hint))
        if not text.failed:
            self.finish(keeps_registers)

    def read_statements(self) -> None:
        """Lowers every statement of the body."""
        self.file.text.each(self.definition.body_start, self.definition.section.end, self.read)

    def read_position(self, words: Words) -> None:
        """Follows a statement if it is a `.line`, and ignores any other."""
        if words[0] == ".line":
            self.position.read(words)

    def read(self, words: Words) -> None:
        """Lowers one statement."""
        if words[0] == ".line":
            self.position.read(words)
            return
        if self.unit.debug and words[0][0] != "#":
            self._add_point(self.unit.debug)
        self.b.span = self.file.text.span() if self.position.span is None else self.position.span
        if (coverage := self.unit.coverage) and words[0][0] != "#":  # A label is no code.
            coverage.list_statement(self.file.text.span())
            coverage.count_statement(self.b, self.file.text.span())
        self.statement(words)
        if self.b.block.instrs and _always_fails(self.b.block.instrs[-1]):
            self.b.block.end(Exit.STOP)
            self.b.block = Block()

    def _add_point(self, info: DebugInfo) -> None:
        """No debugger shows CMS. But with points, a recursion can resume on an empty stack, as a browser needs."""
        from ...ir.debug_info import PointWriter

        if self.unit.program.language == "cms":  # An imported file has none, so a debugger steps over it.
            PointWriter(info, self.b).add(self.file.text.span(), ())

    def finish(self, keeps_registers: bool) -> None:
        """Builds the returns and the entry. The builder is left in the entry block."""
        kept = [*self._kept_alive(keeps_registers)]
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

    def _kept_alive(self, keeps_registers: bool) -> Iterator[Operand]:
        """A register keeps its block alive to the end, even if the code goes on with only the address as a number.

        One that only ever holds an offset from another is left to that one, which spares loops a register.
        A record stays in the frame, where the collector sees the pointers among its bytes.
        """
        instrs = self.definition.function.instrs() if keeps_registers else ()
        holders = {instr.dst for instr in instrs if not _is_offset_from_another(instr)}
        arguments = set(self.definition.arguments)
        if self.registers.live_in_area:
            yield self.registers.area()
        for index, register in self.registers.used.items():
            if isinstance(register.type, Record) and register.home:
                yield register.home
            elif keeps_registers and register.type is not REF:
                for word in register.words:
                    if word.type.traced and (word in holders or index in arguments):
                        yield word

    def _leave(self) -> None:
        definition = self.definition
        result = self.registers[RESULT].read(self) if definition.gives_result else NOTHING
        if isinstance(result.type, Record):
            self.store(definition.function.parameters[0], result)
            result = NOTHING
        self.leave(result)

    def _enter(self) -> None:
        """Clears the registers that need it, and moves the parameters into theirs."""
        definition, function, registers = self.definition, self.definition.function, self.registers
        parameters = [registers[index] for index in definition.arguments]
        function.blocks = reverse_postorder(function)
        unset = set(maybe_unset(function)).difference(word for register in parameters for word in register.words)
        slots = [register.home for register in registers.used.values() if isinstance(register.home, Slot)]
        if registers.live_in_area:
            slots.append(registers.area())
        for slot in dict.fromkeys(slots):
            self.fill(slot, 0, slot.size)
        for index, register in registers.used.items():
            for word, zero in zip(register.words, self.zeros(register.type).words, strict=False):
                if isinstance(word, Reg) and word in unset:
                    self.b.move(word, zero)
            if registers.live_in_area and registers.is_slot(index):
                self.store(registers.area(), register.read(self), registers.offset_in_area(index))
        returns_record = isinstance(definition.result, Record)
        given = iter(function.parameters[1:] if returns_record else function.parameters)
        for register in parameters:
            register.write(self, Value(register.type, *(next(given) for _ in register.type.words)))
