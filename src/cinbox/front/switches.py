"""Jumps on an integer, for every language that has a switch.

The cases are first cut into ranges that do not overlap. A few are tested one by one, dense ones become a table, and any
others are halved by a comparison until one of those applies.
"""

from __future__ import annotations

import heapq

from ..ir import ops
from ..ir.builder import Builder
from ..ir.model import Block, Operand, integer

Case = tuple[int, int, Block]  # Both ends are included.

_FEWEST_IN_TABLE = 4
_TABLE_ENTRIES_PER_CASE = 16
_LONGEST_TABLE = 1 << 15


def build_switch(b: Builder, subject: Operand, cases: list[Case], otherwise: Block) -> None:
    """Ends the builder's block with a jump to the case that holds `subject`. Where cases overlap, the first wins."""
    _search(b, subject, _disjoint(cases), otherwise)


def _disjoint(cases: list[Case]) -> list[Case]:
    """Sorted ranges that do not overlap. It sweeps upwards, with a heap of the cases that cover the current number."""
    edges = sorted({edge for low, high, _ in cases for edge in (low, high + 1)})
    unopened = sorted(range(len(cases)), key=lambda number: -cases[number][0])
    opened: list[int] = []
    ranges = []
    for low, following in zip(edges, edges[1:], strict=False):
        while unopened and cases[unopened[-1]][0] == low:
            heapq.heappush(opened, unopened.pop())
        while opened and cases[opened[0]][1] < low:
            heapq.heappop(opened)
        if opened:
            ranges.append((low, following - 1, cases[opened[0]][2]))
    return ranges


def _search(b: Builder, subject: Operand, cases: list[Case], otherwise: Block) -> None:
    if len(cases) < _FEWEST_IN_TABLE:
        for low, high, target in cases:
            following = b.new_block()
            if low == high:
                b.branch(b.call(ops.INT_EQ, subject, integer(low)), target, following)
            else:
                above = b.call(ops.INT_GE, subject, integer(low))
                below = b.call(ops.INT_LE, subject, integer(high))
                b.branch(b.call(ops.BOOL_AND, above, below), target, following)
            b.block = following
        b.jump(otherwise)
        return
    first, last = cases[0][0], cases[-1][1]
    if last - first < min(_TABLE_ENTRIES_PER_CASE * len(cases), _LONGEST_TABLE):
        table = [otherwise] * (last - first + 1)
        for low, high, target in cases:
            table[low - first : high - first + 1] = [target] * (high - low + 1)
        b.switch(b.call(ops.INT_SUB, subject, integer(first)), table, otherwise)
        return
    middle = len(cases) // 2
    lower, upper = b.new_block(), b.new_block()
    b.branch(b.call(ops.INT_LT, subject, integer(cases[middle][0])), lower, upper)
    for block, half in ((lower, cases[:middle]), (upper, cases[middle:])):
        b.block = block
        _search(b, subject, half, otherwise)
