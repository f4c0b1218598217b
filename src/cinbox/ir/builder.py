"""Appends instructions and blocks to a function. Front ends and passes build all their code with it.

b = Builder(function)
with b.when(b.call(ops.INT_LT, x, integer(0))):
    b.ret(integer(0))
b.ret(x)
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..base.source import Span
from . import ops
from .model import TRUE, Block, Callee, Exit, Function, Inlined, Instr, Operand, Reg, integer
from .types import I64, VOID


class Builder:
    """Appends to `block`, and gives each instruction the current `span`.

    After a block is ended, code lands in an unreachable block until `block` is set again.
    """

    def __init__(self, function: Function, block: Block | None = None) -> None:
        self.function = function
        self.span: Span = function.span
        self.inlined: Inlined | None = None
        self.block = block or self.new_block()

    def new_block(self, cold: bool = False) -> Block:
        """Adds an empty block to the function. Building goes on where it was."""
        block = Block(cold)
        self.function.blocks.append(block)
        return block

    def call(self, op: Callee, *args: Operand) -> Reg:
        """Appends a call, and returns its result. For a void callee that is a register that must not be used."""
        result = Reg(op.result)
        self.block.instrs.append(Instr(op, None if op.result is VOID else result, args, self.span, self.inlined))
        return result

    def call_into(self, dst: Reg | None, op: Callee, *args: Operand) -> None:
        """Appends a call whose result goes to `dst`, or is dropped."""
        self.block.instrs.append(Instr(op, dst, args, self.span, self.inlined))

    def move(self, dst: Reg, value: Operand) -> None:
        self.block.instrs.append(Instr(ops.MOVE, dst, (value,), self.span, self.inlined))

    def copy(self, value: Operand) -> Reg:
        """A new register that holds the value as it is now."""
        dst = Reg(value.type)
        self.move(dst, value)
        return dst

    def select(self, condition: Operand, if_true: Operand, if_false: Operand) -> Reg:
        """One of two values of the same type, without a branch."""
        return self.call(ops.SELECT[if_true.type], condition, if_true, if_false)

    def fail_if(self, condition: Operand, fault: str, *operands: Operand) -> None:
        """Stops the program with a row of abi/faults.py if the condition holds."""
        self.call(ops.FAIL[fault], condition, *operands)

    def fail(self, fault: str, *operands: Operand) -> None:
        """Ends the block by stopping the program with a row of abi/faults.py."""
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
        """Ends the block with a jump to `targets[number]`, or to `otherwise` if there is no such target."""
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
