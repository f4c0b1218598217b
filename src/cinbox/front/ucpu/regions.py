"""The fast form of the code: a function for each region, with the machine's registers in registers of the IR.

A region takes the index to start at and returns the index to go on at, with the register file up to date. That holds
whatever the program does, so a CALL can be a real call: if the callee returns the index after the call, the caller
carries on, and otherwise it passes the index up to the loop in `main`. That loop then comes back in by a side entry.
"""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ...abi.registers import ZERO_REGISTER
from ...base.source import NO_SPAN
from ...ir import ops
from ...ir.builder import Builder
from ...ir.model import Block, Const, Function, Operand, Reg, integer
from ...ir.types import I64
from ..switches import build_switch
from ..unit import Unit
from .code import Code
from .core import Core, Jump
from .flow import PLAIN, Plan, Region
from .values import Values
from .variables import Variables

# Calls nest only this deep on the native stack, which may be small. The next one unwinds them all.
MOST_DEPTH = 64


class Regions:
    """The functions of all regions. `enter(pc, depth)` runs the code at any index, in the fast form if it can."""

    def __init__(self, unit: Unit, code: Code, plan: Plan, step: Function) -> None:
        self.unit = unit
        self.code = code
        self.plan = plan
        self.step = step
        self.functions = {region: self._function(region) for region in plan.regions}
        self.enter = _function_of_pc_and_depth("enter")
        b = Builder(self.enter)
        blocks, elsewhere = {region: b.new_block() for region in plan.regions}, b.new_block()
        cases = [(region.indexes[0], region.indexes[-1], block) for region, block in blocks.items()]
        build_switch(b, self.enter.parameters[0], cases, elsewhere)
        for region, block in blocks.items():
            b.block = block
            b.ret(b.call(self.functions[region], *self.enter.parameters))
        b.block = elsewhere
        b.ret(b.call(step, self.enter.parameters[0]))

    def _function(self, region: Region) -> Function:
        start = region.indexes[0]
        function = _function_of_pc_and_depth(self.code.names.get(start, f"code#{start}"))
        function.span = self.code.instructions[start].span
        function.pending = partial(self._build, region, function)
        return function

    def _build(self, region: Region, function: Function) -> None:
        _RegionBuilder(self, region, function).run()


def _function_of_pc_and_depth(name: str) -> Function:
    return Function(name, [Reg(I64, "pc"), Reg(I64, "depth")], I64)


class _InVariables:
    """The state along a path that nothing else joins. Values reach their variables only when a block ends."""

    def __init__(self, values: Values, variables: Variables, code: Code) -> None:
        self.values = values
        self.index = 0
        self._variables = variables
        self._instructions = code.instructions
        self._current: dict[int, Operand] = {ZERO_REGISTER: integer(0)}
        self._held = dict(self._current)  # What the variables hold, as far as is known.

    def fork(self) -> _InVariables:
        """A copy, for the other side of a branch."""
        other = copy.copy(self)
        other.values, other._current, other._held = self.values.fork(), dict(self._current), dict(self._held)
        return other

    def flush(self) -> None:
        """Writes the values that have changed to their variables."""
        for word, value in self._current.items():
            if self._held.get(word) is not value:
                self._variables.write(word, value)
                self._held[word] = value

    def get(self, word: int) -> Operand:
        if word not in self._current:
            self._current[word] = self._held[word] = self._variables.read(word)
        return self._current[word]

    def set(self, word: int, value: Operand) -> None:
        if word != ZERO_REGISTER:
            self._current[word] = value

    def get_named(self, position: int, lane: int) -> Operand:
        return self.get((self._instructions[self.index].operands[position].word or 0) + lane)

    def set_named(self, position: int, lane: int, value: Operand) -> None:
        self.set((self._instructions[self.index].operands[position].word or 0) + lane, value)

    def number(self, position: int) -> Operand:
        return integer(self._instructions[self.index].operands[position].number or 0)

    def next_index(self) -> Operand:
        return integer(self.index + 1)


class _RegionBuilder:
    """Builds the function of one region, a basic block at a time."""

    def __init__(self, regions: Regions, region: Region, function: Function) -> None:
        self.regions = regions
        self.region = region
        self.instructions = regions.code.instructions
        self.transfers = regions.plan.transfers
        self.b = Builder(function)
        self.pc, self.depth = function.parameters
        self.variables = Variables(self.b)
        self.ways_in = self._count_ways_in()
        self.blocks: dict[int, Block] = {}
        self.arrivals: dict[int, Block] = {}
        self.waiting: list[tuple[int, Block, _InVariables]] = []
        self.target = Reg(I64, "target")
        self.dispatch_block: Block | None = None
        self.passing_up_block: Block | None = None
        self.calls_out = False

    def _count_ways_in(self) -> Counter[int]:
        """An entry counts twice, so that nothing is assumed there."""
        ways = Counter(2 * (self.region.entries + self.region.side_entries))
        for index in self.region.indexes:
            transfer = self.transfers[index]
            if transfer.goes_on:
                ways[index + 1] += 1
            if transfer.target is not None and not transfer.is_call:
                ways[transfer.target] += 1
        return ways

    def run(self) -> None:
        b, start = self.b, self.b.block
        usual = [(index, index, self._arrival(index)) for index in self.region.entries]
        rare = [(index, index, self._side_entry(index)) for index in self.region.side_entries]
        while self.waiting:
            self._build_block(*self.waiting.pop())
        self.variables.add_loads_and_stores()

        b.block, b.span = start, NO_SPAN
        if self.calls_out:
            with b.when(b.call(ops.INT_EQ, self.depth, integer(0)), cold=True):
                b.ret(self.pc)
        aside, elsewhere = b.new_block(cold=True), b.new_block(cold=True)
        build_switch(b, self.pc, usual, aside)
        b.block = aside
        build_switch(b, self.pc, rare, elsewhere)
        b.block = elsewhere
        b.ret(b.call(self.regions.step, self.pc))

    @contextmanager
    def _aside(self, cold: bool = False) -> Iterator[Block]:
        """Builds another block, and then goes on with the current one."""
        current, self.b.block = self.b.block, self.b.new_block(cold)
        yield self.b.block
        self.b.block = current

    def _arrival(self, index: int) -> Block:
        """A block that loads what the code at an index needs from the register file, and goes there."""
        if index not in self.arrivals:
            with self._aside() as self.arrivals[index]:
                self.variables.load_here()
                self.b.jump(self._block_at(index, None))
        return self.arrivals[index]

    def _side_entry(self, index: int) -> Block:
        """Being cold, it does not make the loop that it leads into pay for a second entry."""
        follows_call = index > self.region.indexes[0] and self.transfers[index - 1].is_call
        with self._aside(cold=True) as entry:
            if follows_call:
                self.b.jump(self._arrival(index))
            else:
                self.variables.load_here()
                self.b.jump(self._block_at(index, None))
        return entry

    def _block_at(self, index: int, state: _InVariables | None) -> Block:
        """Where a jump to an index goes. With `state`, the code there knows it, if there is no other way in."""
        if index not in self.blocks:
            if index in self.region.indexes:
                self.blocks[index] = block = self.b.new_block()
                if not state or self.ways_in[index] > 1:
                    state = _InVariables(Values(self.b), self.variables, self.regions.code)
                self.waiting.append((index, block, state))
            else:
                with self._aside() as self.blocks[index]:
                    self.variables.store_here()
                    has_code = index in self.regions.plan.region_at
                    self.b.ret(self._call(integer(index)) if has_code else integer(index))
        return self.blocks[index]

    def _build_block(self, first: int, block: Block, state: _InVariables) -> None:
        b, unit = self.b, self.regions.unit
        b.block, b.span = block, self.instructions[first].span
        block.span = b.span
        last = first
        while self.transfers[last] is PLAIN and self.ways_in[last + 1] == 1 and last + 1 in self.region.indexes:
            last += 1
        if unit.counts_steps:
            b.call(ops.STEPS, integer(last + 1 - first))
        for index in range(first, last + 1):
            instruction = self.instructions[index]
            state.index, b.span = index, instruction.span
            if unit.coverage:
                unit.coverage.count_statement(b, instruction.span)
            jump = instruction.opcode.effect(Core(unit, state, instruction.operands, self.regions.plan.borrows))
        state.flush()
        self._leave(last, jump, state)

    def _leave(self, index: int, jump: Jump | None, state: _InVariables) -> None:
        b, transfer = self.b, self.transfers[index]
        if not jump:
            b.jump(self._block_at(index + 1, state))
        elif transfer.is_call:
            self.variables.store_here()
            b.move(self.target, self._call(jump.target))
            returned = b.call(ops.INT_EQ, self.target, integer(index + 1))
            b.branch(returned, self._arrival(index + 1), self._passing_up())
        elif transfer.goes_on:
            taken = self._taken(index, jump.target, state.fork())
            b.branch(jump.condition, taken, self._block_at(index + 1, state))
        else:
            b.jump(self._taken(index, jump.target, state))

    def _taken(self, index: int, target: Operand, state: _InVariables) -> Block:
        """The block for the jump at `index`, when it is taken."""
        transfer = self.transfers[index]
        if transfer.target is not None:
            return self._block_at(transfer.target, state)
        with self._aside() as block:
            if transfer.is_computed and self.region.landings:
                self.b.move(self.target, target)
                self.b.jump(self._dispatch())
            else:
                self.variables.store_here()
                self.b.ret(target)
        return block

    def _dispatch(self) -> Block:
        """Computed jumps share one switch, so that they make one loop."""
        if not self.dispatch_block:
            with self._aside() as missed:
                self.variables.store_here()
                self.b.ret(self.target)
            with self._aside() as self.dispatch_block:
                cases = [(index, index, self._block_at(index, None)) for index in self.region.landings]
                build_switch(self.b, self.target, cases, missed)
        return self.dispatch_block

    def _passing_up(self) -> Block:
        """The block that returns `target`, for a callee that did not come back to its call."""
        if not self.passing_up_block:
            with self._aside(cold=True) as self.passing_up_block:
                self.b.ret(self.target)
        return self.passing_up_block

    def _call(self, target: Operand) -> Operand:
        self.calls_out = True
        region = self.regions.plan.region_at.get(int(target.value)) if type(target) is Const else None
        callee = self.regions.functions[region] if region else self.regions.enter
        return self.b.call(callee, target, self.b.call(ops.INT_SUB, self.depth, integer(1)))
