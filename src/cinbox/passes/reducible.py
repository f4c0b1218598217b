"""Gives every loop a single way in, as structured control flow and the loop passes need.

A cycle with several entries gets a new header, and each jump to an entry goes there with that entry's number.
"""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.flow import Flow, predecessors
from ..ir.graphs import components
from ..ir.model import Block, Function, Reg, integer
from ..ir.types import I64


def make_reducible(function: Function) -> None:
    if len(function.blocks) < 3 or Flow(function).reducible:
        return
    before = predecessors(function.blocks)
    regions = [list(function.blocks)]
    while regions:
        region = regions.pop()
        inside = set(region)
        for cycle in list(components(region, lambda block: filter(inside.__contains__, block.targets))):  # noqa: B023
            if len(cycle) > 1:
                members = set(cycle)
                entries = [block for block in cycle if any(other not in members for other in before[block])]
                if len(entries) > 1:
                    _dispatch(function, entries, before)
                regions.append(cycle if len(entries) > 1 else [block for block in cycle if block is not entries[0]])


def _dispatch(function: Function, entries: list[Block], before: dict[Block, list[Block]]) -> None:
    b = Builder(function)
    header, number = b.block, Reg(I64, "entry")
    b.switch(number, entries[:-1], entries[-1])
    for position, entry in enumerate(entries):
        for source in before[entry]:
            b.block = b.new_block()
            source.retarget(entry, b.block)
            b.move(number, integer(position))
            b.jump(header)
        before[entry] = [header]
