"""Appends instructions and blocks to a function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..base.source import Span
from . import ops
from .intrinsics import INTRINSICS
from .model import TRUE, Block, Callee, Exit, Function, Inlined, Instr, Operand, Reg, integer
from .types import I64, VOID


class Builder:
    """Wherever a callee is due, the name of an intrinsic will do. Code after a jump lands in an unreachable block."""

    def __init__(self, function: Function, block: Block | None = None) -> None:
        self.function = function
        self.span: Span = function.span
        self.inlined: Inlined | None = None
        self.block = block or self.new_block()

    def new_block(self, cold: bool = False) -> Block:
        block = Block(cold)
        self.function.blocks.append(block)
        return block

    def call(self, callee: Callee | str, *args: Operand) -> Reg:
        """Returns the result; for a void callee, a register that must not be used."""
        op = INTRINSICS[callee] if isinstance(callee, str) else callee
        result = Reg(op.result)
        self.block.instrs.append(Instr(op, None if op.result is VOID else result, args, self.span, self.inlined))
        return result

    def call_into(self, dst: Reg | None, callee: Callee | str, *args: Operand) -> None:
        op = INTRINSICS[callee] if isinstance(callee, str) else callee
        self.block.instrs.append(Instr(op, dst, args, self.span, self.inlined))

    def move(self, dst: Reg, value: Operand) -> None:
        self.block.instrs.append(Instr(ops.MOVE, dst, (value,), self.span, self.inlined))

    def copy(self, value: Operand) -> Reg:
        dst = Reg(value.type)
        self.move(dst, value)
        return dst

    def select(self, condition: Operand, if_true: Operand, if_false: Operand) -> Reg:
        return self.call(ops.SELECT[if_true.type], condition, if_true, if_false)

    def fail_if(self, condition: Operand, fault: str, *operands: Operand) -> None:
        self.call(ops.FAIL[fault], condition, *operands)

    def fail(self, fault: str, *operands: Operand) -> None:
        self.fail_if(TRUE, fault, *operands)
        self._end(Exit.STOP)

    def jump(self, target: Block) -> None:
        self._end(Exit.JUMP, None, [target])

    def continue_in(self, block: Block) -> None:
        """Falls into `block` and goes on building there."""
        self.jump(block)
        self.block = block

    def branch(self, condition: Operand, if_true: Block, if_false: Block) -> None:
        self._end(Exit.BRANCH, condition, [if_true, if_false])

    def guard(self, condition: Operand, otherwise: Block, expected: bool = True) -> None:
        """Goes on in a new block if `condition` is as expected."""
        following = self.new_block()
        if expected:
            self.branch(condition, following, otherwise)
        else:
            self.branch(condition, otherwise, following)
        self.block = following

    def switch(self, number: Operand, targets: Sequence[Block], otherwise: Block) -> None:
        self._end(Exit.SWITCH, number, [*targets, otherwise])

    def ret(self, value: Operand | None = None) -> None:
        self._end(Exit.RETURN, value)

    @contextmanager
    def when(self, condition: Operand, cold: bool = False) -> Iterator[None]:
        """What is built inside runs only if `condition` holds."""
        inside, after = self.new_block(cold or self.block.cold), self.new_block(self.block.cold)
        self.branch(condition, inside, after)
        self.block = inside
        yield
        self.continue_in(after)

    @contextmanager
    def count(self, limit: Operand) -> Iterator[Reg]:
        """What is built inside runs for each number from 0 to `limit` - 1."""
        index = Reg(I64)
        self.move(index, integer(0))
        body, after = self.new_block(), self.new_block()
        self.branch(self.call(ops.INT_LT, index, limit), body, after)
        self.block = body
        yield index
        self.call_into(index, ops.INT_ADD, index, integer(1))
        self.branch(self.call(ops.INT_LT, index, limit), body, after)
        self.block = after

    def _end(self, exit: Exit, value: Operand | None = None, targets: Sequence[Block] = ()) -> None:
        self.block.end(exit, value, targets)
        self.block = Block()
