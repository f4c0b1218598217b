"""Keeps the values of a loop in memory while it asks the host for more fuel, so that they keep their registers.

The engine's allocator leaves on the stack, throughout a loop, whatever is live across any call in it. So nothing is:

    refuel(); use(%v)   →   store SAVED, %v; refuel(); %v = load SAVED; use(%v)

No code of the program runs during that call, so one area of memory serves every function.
"""

from __future__ import annotations

from ..abi.layout import SAVED_REGISTER_WORDS, SAVED_REGISTERS, WORD
from ..ir import ops
from ..ir.builder import Builder
from ..ir.flow import Flow, live_in
from ..ir.intrinsics.vectors import LANES
from ..ir.model import Block, Const, Function, Reg, integer
from ..ir.types import BOOL, REF, VECTOR
from .save_numbers import calls_on_hot_path

_LOADS = {**ops.LOAD, VECTOR: ops.VECTOR_LOAD}
_STORES = {**ops.STORE, VECTOR: ops.VECTOR_STORE}
_AREA = Const(REF, SAVED_REGISTERS * WORD)
_MOST_SAVES = 1200  # In one function.


def save_around_refuelling(function: Function, refuel: Function) -> None:
    """Saves the live registers around each call of `refuel` in a loop. What the function computes is the same."""
    calling = [block for block in function.blocks if block.cold and any(each.op is refuel for each in block.instrs)]
    if not calling:
        return
    flow = Flow.of(function)
    calling = [block for block in calling if flow.depth(block) and not calls_on_hot_path(flow.loop_of[block])]
    calling.sort(key=lambda block: -flow.depth(block))
    if not calling:
        return
    live = live_in(flow.order, lambda reg: reg.type is not BOOL)
    order = {operand: position for position, operand in enumerate(dict.fromkeys(function.operands()))}
    room = _MOST_SAVES
    for block in calling:
        kept = live[block.targets[0]] - {instr.dst for instr in block.instrs}
        saved = sorted(kept, key=order.__getitem__)
        if sum(map(_words, saved)) <= min(room, SAVED_REGISTER_WORDS):
            room -= len(saved)
            _save_around_call(function, block, saved)


def _words(reg: Reg) -> int:
    return LANES if reg.type is VECTOR else 1


def _save_around_call(function: Function, block: Block, saved: list[Reg]) -> None:
    refuelling, block.instrs = block.instrs, []
    b = Builder(function, block)
    offsets, offset = {}, 0
    for reg in saved:
        offsets[reg] = integer(offset)
        b.call(_STORES[reg.type], _AREA, offsets[reg], reg)
        offset += WORD * _words(reg)
    block.instrs += refuelling
    for reg in saved:
        b.call_into(reg, _LOADS[reg.type], _AREA, offsets[reg])
