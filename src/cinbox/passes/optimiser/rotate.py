"""Moves a loop's test from its top to its end, where the loop passes look for it.

top:  test; branch body, done             top:  test; branch body, done
body: work; jump top                →     body: work; test; branch body, done
"""

from __future__ import annotations

from ...ir.flow import Flow
from ...ir.model import Exit, Function, Instr

_LONGEST_TEST = 8


def rotate_loops(function: Function) -> None:
    """Copies the short test of each loop that starts with one to its latch. The function must not be in SSA form."""
    flow = Flow.of(function)
    for loop in flow.loops:
        header, latch = loop.header, loop.latches[0]
        if len(loop.latches) > 1 or latch.exit is not Exit.JUMP or header.exit is not Exit.BRANCH:
            continue
        inside = [target for target in header.targets if flow.contains(loop, target)]
        if len(inside) == 1 and flow.predecessors[inside[0]] == [header] and len(header.instrs) <= _LONGEST_TEST:
            latch.instrs += [Instr(i.op, i.dst, list(i.args), i.span, i.inlined) for i in header.instrs]
            latch.end(Exit.BRANCH, header.value, header.targets)
            inside[0].span = inside[0].span or header.span
