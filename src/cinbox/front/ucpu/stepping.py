"""The compact form of the code: it can start at any instruction, and is cheap to compile.

Instructions of one shape share a handler, which takes the operands as arguments and works on the register file.
Each instruction is one call, `pc = handler(pc, index, operands...)`, that does nothing unless `pc` is `index`. So a
run of calls needs no control flow, and a jump is just a result that the following calls do not match.
"""

from __future__ import annotations

from typing import NamedTuple

from ...abi.layout import WORD
from ...abi.registers import ZERO_REGISTER
from ...base.source import NO_SPAN
from ...ir import ops
from ...ir.builder import Builder
from ...ir.model import Block, Function, Operand, Reg, integer
from ...ir.types import F64, I64
from ..unit import Unit
from .code import Code
from .core import Core, load_word, store_word
from .instructions import Instruction
from .operands import CONDITION, LANE, VECTOR
from .values import Values

_RUN_BITS = 5  # A run of 32 instructions is one block.
_GROUP_BITS = 9  # A group of 512 is one function.
_STEPS_PER_RUN = 5  # It carries out from 1 to 32 instructions.


class _Parameters(NamedTuple):
    """How a handler gets one operand. It takes only the parts that the operand has."""

    register: Reg  # An offset in the register file.
    number: Reg


class Stepper:
    """Builds the compact form of a program."""

    def __init__(self, unit: Unit, code: Code, borrows: bool) -> None:
        self._unit = unit
        self._code = code
        self._borrows = borrows
        self._handlers: dict[tuple[object, ...], Function] = {}
        self._calls: dict[tuple[object, ...], tuple[Function, list[Operand]]] = {}

    def build(self) -> Function:
        """`step(pc)` carries out at least the instruction at `pc`, and returns the index to go on at."""
        groups = [self._group(start) for start in range(0, len(self._code.instructions), 1 << _GROUP_BITS)]
        if len(groups) == 1:
            return groups[0]
        b, pc = _function_of_pc("step")
        blocks = [b.new_block() for _ in groups]
        _switch(b, pc, b.call(ops.UINT_SHR, pc, integer(_GROUP_BITS)), blocks)
        for block, group in zip(blocks, groups, strict=True):
            b.block = block
            b.ret(b.call(group, pc))
        return b.function

    def _group(self, start: int) -> Function:
        instructions = self._code.instructions
        b, pc = _function_of_pc(f"step#{start}")
        starts = range(start, min(start + (1 << _GROUP_BITS), len(instructions)), 1 << _RUN_BITS)
        blocks = [b.new_block() for _ in starts]
        _switch(b, pc, b.call(ops.UINT_SHR, b.call(ops.INT_SUB, pc, integer(start)), integer(_RUN_BITS)), blocks)
        for block, first in zip(blocks, starts, strict=True):
            b.block, b.span = block, instructions[first].span
            if self._unit.counts_steps:
                b.call(ops.STEPS, integer(_STEPS_PER_RUN))
            current = pc
            for index, instruction in enumerate(instructions[first : first + (1 << _RUN_BITS)], first):
                handler, arguments = self._call_for(instruction)
                b.span = instruction.span
                if self._unit.coverage:
                    is_due = b.call(ops.BOOL_TO_INT, b.call(ops.INT_EQ, current, integer(index)))
                    self._unit.coverage.count_statement(b, instruction.span, times=is_due)
                current = b.call(handler, current, integer(index), *arguments)
            b.ret(current)
        return b.function

    def _call_for(self, instruction: Instruction) -> tuple[Function, list[Operand]]:
        """The handler of an instruction, and its arguments after `pc` and `index`."""
        opcode, operands, _ = instruction
        if (opcode, operands) not in self._calls:
            arguments: list[Operand] = []
            if opcode.mnemonic == "SYS":
                shape: tuple[object, ...] = (opcode, operands[0].value)
            else:
                shape = (
                    opcode,
                    *((each.kind, each.value) if each.kind == CONDITION else each.kind for each in operands),
                )
                for operand in operands:
                    if operand.word is not None:
                        arguments.append(integer(operand.word * WORD))
                    if operand.number is not None:
                        arguments.append(integer(operand.number))
            if shape not in self._handlers:
                self._handlers[shape] = self._handler(instruction)
            self._calls[opcode, operands] = self._handlers[shape], arguments
        return self._calls[opcode, operands]

    def _handler(self, example: Instruction) -> Function:
        pc, index = Reg(I64, "pc"), Reg(I64, "index")
        operands = () if example.opcode.mnemonic == "SYS" else example.operands
        given = [_Parameters(Reg(I64, "register"), Reg(I64, "number")) for _ in operands]
        used = []
        for operand, parameters in zip(operands, given, strict=True):
            if operand.word is not None:
                used.append(parameters.register)
            if operand.number is not None:
                used.append(parameters.number)
        handler = Function(f"do#{example.opcode.mnemonic}", [pc, index, *used], I64, NO_SPAN)
        handler.cold = True
        b = Builder(handler)
        with b.when(b.call(ops.INT_NE, pc, index)):
            b.ret(pc)
        state = _InMemory(b, example, index, given)
        jump = example.opcode.effect(Core(self._unit, state, example.operands, self._borrows))
        following = state.next_index()
        b.ret(state.values.select(jump.condition, jump.target, following) if jump else following)
        return handler


def _function_of_pc(name: str) -> tuple[Builder, Reg]:
    function = Function(name, [Reg(I64, "pc")], I64)
    function.cold = True  # Optimising or inlining any of this would undo the saving.
    return Builder(function), function.parameters[0]


def _switch(b: Builder, pc: Reg, number: Operand, blocks: list[Block]) -> None:
    """An index outside the program comes back as it is."""
    outside = b.new_block()
    b.switch(number, blocks, outside)
    b.block = outside
    b.ret(pc)


class _InMemory:
    """The state as a handler has it: each operand is an offset in the register file and a number."""

    def __init__(self, b: Builder, example: Instruction, index: Reg, given: list[_Parameters]) -> None:
        self.values = Values(b)
        self._b = b
        self._are_floats = [each.kind in (VECTOR, LANE) for each in example.operands]
        self._index = index
        self._given = given

    def get(self, word: int) -> Operand:
        return load_word(self._b, integer(word * WORD))

    def set(self, word: int, value: Operand) -> None:
        store_word(self._b, integer(word * WORD), value)

    def get_named(self, position: int, lane: int) -> Operand:
        offset = self.values.plus(self._given[position].register, lane * WORD)
        return load_word(self._b, offset, F64 if self._are_floats[position] else I64)

    def set_named(self, position: int, lane: int, value: Operand) -> None:
        store_word(self._b, self.values.plus(self._given[position].register, lane * WORD), value)
        if value.type is I64:
            self.set(ZERO_REGISTER, integer(0))  # In case that was the register written.

    def number(self, position: int) -> Operand:
        return self._given[position].number

    def next_index(self) -> Operand:
        return self.values.plus(self._index, 1)
