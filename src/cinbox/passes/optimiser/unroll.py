"""Replaces a short innermost loop whose trips are a small constant by that many copies of its body.

    for (k = 0; k < 3; k++) s += a[i + k]   →   s += a[i]; s += a[i + 1]; s += a[i + 2]

The counter then folds away, and the loop around becomes an innermost one, which can be versioned and vectorised.
"""

from __future__ import annotations

from ...ir.flow import Flow, Loop
from ...ir.intrinsics import Intrinsic
from ...ir.model import Block, Const, Exit, Function, Instr, Operand, Reg
from .budget import Growth, full_size
from .editing import copy_blocks, read_outside
from .induction import counter_of
from .ssa import definitions, to_ssa

_MOST_TRIPS = 9
_LARGEST_RESULT = 200  # In instructions, before the counter folds.


def unroll_loops(function: Function, loops: list[Loop], growth: Growth) -> bool:
    """Unrolls those of these innermost loops that it can, while the function may grow."""
    flow, made = Flow.of(function), definitions(function)
    chosen: dict[Loop, int] = {}
    for loop in loops:
        trips = _trips(flow, loop, made)
        if trips and _is_worth_unrolling(loop, trips) and growth.grant(function, (trips - 1) * full_size(loop.blocks)):
            chosen[loop] = trips
    if not chosen:
        return False
    homes: dict[Operand, Loop] = {
        step.dst: loop for loop in chosen for block in loop.blocks for step in block.steps() if step.dst
    }
    escaping = read_outside(flow, homes)
    for loop, trips in chosen.items():
        _unroll(function, flow, loop, trips, [reg for reg in homes if reg in escaping and homes[reg] is loop])
    to_ssa(function)
    return True


def _is_worth_unrolling(loop: Loop, trips: int) -> bool:
    """Beside a call, the counter costs nothing."""
    has_calls = any(type(each.op) is not Intrinsic for block in loop.blocks if not block.cold for each in block.instrs)
    return not has_calls and trips * full_size(loop.blocks) <= _LARGEST_RESULT


def _entries(flow: Flow, loop: Loop) -> list[Block]:
    return [block for block in flow.predecessors[loop.header] if block not in loop.latches]


def _trips(flow: Flow, loop: Loop, made: dict[Operand, Instr]) -> int | None:
    """The trip on which the latch ends the loop, if constants decide that and it is an early one."""
    entries, latch = _entries(flow, loop), loop.latches[0]
    if len(entries) > 1 or len(loop.latches) > 1 or all(flow.contains(loop, target) for target in latch.targets):
        return None
    for phi in loop.header.phis:
        first = phi.values[entries[0]]
        counter = counter_of(phi, loop.header, latch, made) if type(first) is Const else None
        if counter and type(first) is Const and type(counter.step) is Const and type(counter.bound) is Const:
            step, last = int(counter.step.value), int(counter.bound.value) + counter.last_from_bound
            if step and max(abs(first.value), abs(last), abs(step)) < 1 << 32:  # So nothing wraps.
                trips = max((last - int(first.value)) // step, 0) + 1
                return trips if trips <= _MOST_TRIPS else None
    return None


def _unroll(function: Function, flow: Flow, loop: Loop, trips: int, escaping: list[Operand]) -> None:
    """Copies run the trips before the last. All write the `escaping` registers, which `to_ssa` joins."""
    header, latch = loop.header, loop.latches[0]
    source = _entries(flow, loop)[0]
    for _ in range(trips - 1):
        values: dict[Operand, Operand] = {reg: reg for reg in escaping if type(reg) is Reg}
        copies = copy_blocks(loop.blocks, values)
        function.blocks += copies.values()
        source.retarget(header, copies[header])
        for phi, copied in zip(header.phis, copies[header].phis, strict=True):
            del phi.values[source]
            phi.values[copies[latch]] = copied.values.pop(copies[latch])
        source = copies[latch]
        source.end(Exit.JUMP, None, [header])
        copies[header].finite = False
    latch.end(Exit.JUMP, None, [target for target in latch.targets if target is not header])
    header.finite = header.few_trips = False
