"""Gives every loop a single way in, as structured control flow and the loop passes need.

A cycle with several entries gets a new header, and each jump to an entry goes there with that entry's number.
An entry that only cold blocks use is a side entry: jumps within the cycle still reach it directly, so all that the
cycle pays for any number of them is one test a trip.
"""

from __future__ import annotations

from itertools import filterfalse

from ..ir import ops
from ..ir.builder import Builder
from ..ir.flow import Flow, maybe_unset, predecessors
from ..ir.graphs import components
from ..ir.intrinsics import MOVE
from ..ir.model import Block, Function, Instr, Reg, integer, zero
from ..ir.types import I64

_DEEPEST_SIDE_ENTRY = 10  # Each loop around one has to route control to it.


def make_reducible(function: Function) -> None:
    """Makes the function's control flow reducible, if it is not already."""
    if len(function.blocks) < 3 or Flow.of(function).reducible:
        return
    router = _Router(function)
    regions = [(list(function.blocks), 0)]
    while regions:
        region, depth = regions.pop()
        for cycle in _components_within(region):
            if len(cycle) > 1:
                regions.append((router.give_one_way_in(cycle, depth < _DEEPEST_SIDE_ENTRY), depth + 1))
    _define_on_new_paths(function)


def _components_within(region: list[Block]) -> list[list[Block]]:
    inside = set(region)
    return list(components(region, lambda block: filter(inside.__contains__, block.targets)))


class _Router:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.before = predecessors(function.blocks)

    def give_one_way_in(self, cycle: list[Block], allows_side: bool) -> list[Block]:
        """Returns the blocks among which inner cycles may remain."""
        members = set(cycle)
        outside = {block: [each for each in self.before[block] if each not in members] for block in cycle}
        entries = [block for block in cycle if outside[block]]
        usual = [block for block in entries if allows_side and not all(each.cold for each in outside[block])] or entries
        if len(entries) == 1:
            return [block for block in cycle if block is not entries[0]]
        side = list(filterfalse(set(usual).__contains__, entries))
        b = Builder(self.function)
        header, number = b.block, Reg(I64, "entry")
        for position, entry in enumerate([*usual, *side]):
            self._reroute(
                self.before[entry] if position < len(usual) else outside[entry], entry, header, number, position
            )
        if side:
            aside, onward = b.new_block(cold=True), b.new_block()
            b.branch(b.call(ops.INT_LT, number, integer(len(usual))), onward, aside)
            b.block = aside
            self._switch(b, b.call(ops.INT_SUB, number, integer(len(usual))), side)
            b.block = onward
        self._switch(b, number, usual)
        return cycle

    def _reroute(self, sources: list[Block], entry: Block, header: Block, number: Reg, position: int) -> None:
        for source in sources:
            b = Builder(self.function)
            b.block.cold = source.cold
            source.retarget(entry, b.block)
            b.move(number, integer(position))
            b.jump(header)
        rerouted = set(sources)
        self.before[entry] = [each for each in self.before[entry] if each not in rerouted]

    def _switch(self, b: Builder, number: Reg, entries: list[Block]) -> None:
        for entry in entries:
            self.before[entry].append(b.block)
        if len(entries) == 1:
            b.jump(entries[0])
        else:
            b.switch(number, entries[:-1], entries[-1])


def _define_on_new_paths(function: Function) -> None:
    """A header joins paths that never really meet, so a register may seem to be read before it is written."""
    function.blocks[0].instrs[:0] = [
        Instr(MOVE, reg, (zero(reg.type),), function.span) for reg in maybe_unset(function)
    ]
