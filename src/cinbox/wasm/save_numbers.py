"""Keeps the numbers of a loop in the frame during its cold calls, so that they keep their registers on the hot path.

Few integer registers survive a call, and no float register does. The engine's allocator then leaves a value on the
stack throughout the loop, and a running sum waits for memory on each trip. So no number is live across a cold call:

    rare(); use(%x)   →   store $saved, %x; rare(); %x = load $saved; use(%x)
"""

from __future__ import annotations

from ..abi.layout import WORD
from ..ir import ops
from ..ir.builder import Builder
from ..ir.flow import Flow, Loop, live_in
from ..ir.intrinsics import Intrinsic
from ..ir.model import Block, Exit, Function, Instr, Operand, Reg, Slot, integer
from ..ir.types import F64, I64

_NUMBERS = (F64, I64)  # References stay as they are, for passes/frames.py to find.
_MOST_SAVES = 400  # In one function.
_LIKE_CALLS = (ops.CALL, *ops.BULK)  # The engine calls its own library for a bulk operation.


def save_numbers_around_cold_calls(function: Function, refuel: Function | None) -> None:
    """Changes nothing that the function computes. Calls of `refuel` are left to save_registers.py."""
    rare = [block for block in function.blocks if block.cold and block.exit is not Exit.STOP]
    rare = [block for block in rare if any(_is_call(each) and each.op is not refuel for each in block.instrs)]
    if not rare:
        return
    flow = Flow.of(function)
    kernels = {_outermost(loop) for loop in flow.loops if _is_kernel(loop)}
    nests = {block for loop in kernels for block in loop.all_blocks()}
    fallbacks = {block for loop in flow.loops if loop.header.cold for block in loop.blocks} if kernels else set()
    rare = [block for block in rare if block in nests or block in fallbacks]
    if not rare:
        return
    live = live_in(flow.order, lambda reg: reg.type in _NUMBERS)
    order = {operand: position for position, operand in enumerate(dict.fromkeys(function.operands()))}
    saves = {block: sorted(_live_across_calls(block, live), key=order.__getitem__) for block in rare}
    if sum(map(len, saves.values())) > _MOST_SAVES:
        saves = {block: [reg for reg in saved if reg.type is F64] for block, saved in saves.items()}
    if not 0 < sum(map(len, saves.values())) <= _MOST_SAVES:
        return
    slot = Slot("saved", WORD * max(map(len, saves.values())), traced=False)
    for block, saved in saves.items():
        _save_around_calls(function, block, saved, slot)


def _is_call(instr: Instr) -> bool:
    return type(instr.op) is not Intrinsic or instr.op in _LIKE_CALLS


def calls_on_hot_path(loop: Loop) -> bool:
    """Then its values are on the stack anyway, and saving them around a cold call gains nothing."""
    return any(_is_call(instr) for block in loop.blocks if not block.cold for instr in block.instrs)


def _is_kernel(loop: Loop) -> bool:
    """Whether it is innermost, calls nothing on its hot path, and is nested or computes floats. Others gain little."""
    hot = [instr for block in loop.blocks if not block.cold for instr in block.instrs]
    if not hot or loop.children or calls_on_hot_path(loop):
        return False
    return loop.depth > 1 or any(instr.op.result is F64 for instr in hot)


def _outermost(loop: Loop) -> Loop:
    while loop.parent:
        loop = loop.parent
    return loop


def _calls(block: Block) -> slice:
    """Its instructions from the first call to the last."""
    positions = [position for position, instr in enumerate(block.instrs) if _is_call(instr)]
    return slice(positions[0], positions[-1] + 1)


def _live_across_calls(block: Block, live: dict[Block, set[Reg]]) -> list[Reg]:
    calls = _calls(block)
    needed: set[Operand | None] = {reg for target in block.targets for reg in live[target]}
    needed.add(block.value)
    for instr in reversed(block.instrs[calls.stop :]):
        needed.discard(instr.dst)
        needed.update(instr.args)
    needed -= {instr.dst for instr in block.instrs[calls]}
    return [reg for reg in needed if type(reg) is Reg and reg.type in _NUMBERS]


def _save_around_calls(function: Function, block: Block, saved: list[Reg], slot: Slot) -> None:
    instrs, calls = block.instrs, _calls(block)
    block.instrs = instrs[: calls.start]
    b = Builder(function, block)
    for position, reg in enumerate(saved):
        b.call(ops.STORE[reg.type], slot, integer(position * WORD), reg)
    block.instrs += instrs[calls]
    for position, reg in enumerate(saved):
        b.call_into(reg, ops.LOAD[reg.type], slot, integer(position * WORD))
    block.instrs += instrs[calls.stop :]
