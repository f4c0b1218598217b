"""Makes code pay for its steps, so that limits and Ctrl-C can stop it.

The steps left are in the `fuel` cell, or in a register while a loop without calls runs. count_plan.py decides where
they are charged and where they are tested. When they run out, `refuel` asks the host, which grants more or stops the
program. A bulk copy or fill pays for its bytes, and always tests.
"""

from __future__ import annotations

from ..abi.layout import WORD
from ..ir import ops
from ..ir.archive import Member
from ..ir.builder import Builder
from ..ir.control import load_word, read_word, store_bits, write_word
from ..ir.flow import Flow
from ..ir.graphs import recursions
from ..ir.model import Block, Datum, Exit, Function, Instr, Operand, Reg, integer
from ..ir.types import I64
from .count_plan import EXIT, HOST, STATED, Costs, Plan, is_short_leaf
from .long_copies import split_long_copies

_CALLS_PER_TEST = 1 << 11  # Of unmetered functions.


def count_steps(
    functions: list[Function],
    members: list[Member],
    refuel: Function,
    copy_in_pieces: Function,
    fill_in_pieces: Function,
) -> Costs:
    """Adds the charges and the tests to these functions. `members` count for themselves, and any others are free."""
    stated = any(instr.op is STATED for function in functions for instr in function.instrs())
    split_long_copies(functions, copy_in_pieces, fill_in_pieces)
    costs = Costs(members)
    for group, recursive in recursions(functions):
        for function in group:
            flow = Flow.of(function)
            if is_short_leaf(function, flow):
                costs.short_leaves[function] = sum(map(costs.steps, function.blocks))
            else:
                _Counter(Plan(function, flow, costs, recursive, stated), costs, refuel).run()
    return costs


def watch_the_clock(unmetered: list[Function], refuel: Function) -> None:
    """Functions that take no steps still take time. So those with loops ask the host once in so many calls."""
    calls = Datum("unmetered calls", WORD, private=True)
    for function in unmetered:
        if not Flow.of(function).loops:
            continue
        blocks, function.blocks = function.blocks, []
        b = Builder(function)
        count = b.call(ops.INT_ADD, load_word(b, I64, calls, integer(0)), integer(1))
        store_bits(b, calls, 0, count)
        is_due = b.call(ops.INT_EQ, b.call(ops.INT_AND, count, integer(_CALLS_PER_TEST - 1)), integer(0))
        with b.when(is_due, cold=True):
            b.call(ops.SET_FUEL, _refuelled(b, refuel, b.call(ops.GET_FUEL)))
        b.jump(blocks[0])
        function.blocks += blocks


def _refuelled(b: Builder, refuel: Function, left: Operand) -> Reg:
    """The steps left once the host has granted more. As an argument, they would be tied to one machine register."""
    write_word(b, "fuel", left)
    b.call(refuel)
    return read_word(b, "fuel")


class _Counter:
    """Adds the charges and the tests of a plan to its function."""

    def __init__(self, plan: Plan, costs: Costs, refuel: Function) -> None:
        self.plan = plan
        self.function = plan.function
        self.flow = plan.flow
        self._counts_for_itself = costs.counts_for_itself
        self.refuel = refuel
        self.left = Reg(I64, "fuel")
        self.in_register = self._blocks_of_loops_without_calls()

    def run(self) -> None:
        for block in list(self.flow.order):
            self._rebuild(block, self.plan.charges.get(block, 0), block in self.plan.tested)

    def _blocks_of_loops_without_calls(self) -> set[Block]:
        blocks: set[Block] = set()
        for loop in self.flow.loops:
            calls = any(self._counts_for_itself(i.op) for block in loop.blocks if not block.cold for i in block.instrs)
            if not calls and all(inner.header in blocks or inner.header.cold for inner in loop.children):
                blocks.update(loop.blocks)
        return blocks

    def _rebuild(self, block: Block, charge: int, tested: bool) -> None:
        instrs, (exit, value, targets) = block.instrs, (block.exit, block.value, block.targets)
        block.instrs = []
        b = Builder(self.function, block)
        placed = next((instr for instr in instrs if instr.span), None) if block is not self.flow.order[0] else None
        if placed:
            b.span, b.inlined = placed.span, placed.inlined
        elif block.span:
            b.span, b.inlined = block.span, block.inlined
        is_held = block in self.in_register
        if charge or tested:
            self._charge(b, integer(charge), tested, is_held)
        for instr in instrs:
            self._around(b, instr, is_held)
        crossings = {each: self._crossing(block, each) for each in targets if (each in self.in_register) != is_held}
        b.block.end(exit, value, [crossings.get(target, target) for target in targets])

    def _crossing(self, source: Block, target: Block) -> Block:
        """A block for an edge into or out of a loop that holds the fuel in a register, which moves the fuel."""
        b = Builder(self.function)
        edge, b.block.cold = b.block, source.cold or target.cold
        if target in self.in_register:
            b.call_into(self.left, ops.GET_FUEL)
        else:
            b.call(ops.SET_FUEL, self.left)
        edge.end(Exit.JUMP, None, [target])
        return edge

    def _charge(self, b: Builder, steps: Operand, tested: bool, is_held: bool) -> None:
        left = self.left if is_held else b.call(ops.GET_FUEL)
        b.call_into(left, ops.INT_SUB, left, steps)
        if tested:
            with b.when(b.call(ops.INT_LT, left, integer(0)), cold=True):
                b.move(left, _refuelled(b, self.refuel, left))
        if not is_held:
            b.call(ops.SET_FUEL, left)

    def _around(self, b: Builder, instr: Instr, is_held: bool) -> None:
        """Adds the instruction, with the fuel where its callee or the host expects it."""
        op = instr.op
        if op in ops.BULK:
            b.span, b.inlined, size = instr.span, instr.inlined, instr.args[2]
            self._charge(b, b.call(ops.UINT_SHR, size, integer(3)), True, is_held)
        elif is_held and (op is HOST or op is EXIT or self._counts_for_itself(op)):
            b.call(ops.SET_FUEL, self.left)
        if op is HOST or op is EXIT:
            write_word(b, "fuel", b.call(ops.GET_FUEL))
        b.block.instrs.append(instr)
        if op is HOST:
            b.call(ops.SET_FUEL, read_word(b, "fuel"))
        if is_held and (op is HOST or self._counts_for_itself(op)):
            b.call_into(self.left, ops.GET_FUEL)
