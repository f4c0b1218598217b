"""The stretch of a function's code in which each register matters, so that others can have its local before and after.

The engine allows 50,000 locals, and takes memory for each local times each block. A register is written before it is
read, so it crosses a loop's back edge only if it is mentioned before the loop.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Container, Iterator

from ..ir.model import Block, Operand, Reg
from .structure import Step


def lifetimes(steps: list[tuple[Step, Block, Block | None]], wanted: Container[Reg]) -> Iterator[tuple[Reg, int, int]]:
    """Each register with its first and last step, in the order of the first."""
    first: dict[Reg, int] = {}
    last: dict[Reg, int] = {}  # The opening of a loop stands for its end.
    open_loops: list[int] = []
    ends: dict[int, int] = {}
    for position, (step, block, _) in enumerate(steps):
        if step is Step.OPEN_LOOP:
            open_loops.append(position)
        elif step is Step.CLOSE and open_loops and steps[open_loops[-1]][1] is block:
            ends[open_loops.pop()] = position
        elif step is Step.CODE:
            for reg in _mentions(block):
                if type(reg) is Reg and reg in wanted:
                    entered = bisect(open_loops, first.setdefault(reg, position))
                    last[reg] = open_loops[entered] if entered < len(open_loops) else position
    return ((reg, start, ends.get(last[reg], last[reg])) for reg, start in first.items())


def _mentions(block: Block) -> Iterator[Operand | None]:
    for instr in block.instrs:
        yield from instr.args
        yield instr.dst
    yield block.value
