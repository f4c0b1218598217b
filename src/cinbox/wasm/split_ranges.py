"""Splits live ranges around cold calls, so that a rare call does not cost its loop the registers.

The engine's allocator keeps on the stack, throughout a loop, whatever is live across any call in it. It would see
through a plain copy. So each value that the loop uses is saved as an *opaque copy*: its sum with a zero that the engine
cannot know. The value's own range then ends before the call, and only the copy is spilt.

    rare(); use(v)   →   copy = v + zero(); rare(); v = copy - zero(); use(v)
"""

from __future__ import annotations

from ..ir import ops
from ..ir.builder import Builder
from ..ir.flow import Flow, live_in
from ..ir.intrinsics import Intrinsic
from ..ir.model import Block, Exit, Function, Operand, Reg
from ..ir.types import BOOL, F64, I64, REF, STR, VECTOR

_TO_BITS = {F64: [ops.FLOAT_TO_BITS], REF: [ops.REF_TO_INT], STR: [ops.STRING_TO_REF, ops.REF_TO_INT], I64: []}
_FROM_BITS = {
    F64: [ops.BITS_TO_FLOAT],
    REF: [ops.INT_TO_REF],
    STR: [ops.INT_TO_REF, ops.REF_TO_STRING],
    I64: [],
}
_MOST_COPIES = 400
_LIKE_CALLS = (ops.CALL, *ops.BULK)  # The engine calls its own library for a bulk operation.


def split_live_ranges(function: Function) -> None:
    """Splits ranges in each loop whose calls are all cold. It changes nothing that the function computes."""
    if not any(block.cold and _call_positions(block) for block in function.blocks):
        return
    flow = Flow(function)
    room = _MOST_COPIES
    live = None
    for loop in flow.loops:
        hot = [block for block in loop.blocks if not block.cold]
        rare = [block for block in loop.blocks if block.cold and _call_positions(block)]
        if loop.header.cold or not rare or any(map(_call_positions, hot)):
            continue
        live = live or live_in(flow.order, lambda reg: reg.type is not BOOL)
        reads = (arg for block in hot for instr in block.instrs for arg in instr.args)
        used = list(dict.fromkeys(arg for arg in reads if type(arg) is Reg and arg.type is not BOOL))
        room -= len(used) * len(rare)
        if room < 0:
            return
        for block in rare:
            _split_around_calls(function, block, used, {reg for target in block.targets for reg in live[target]})


def _call_positions(block: Block) -> list[int]:
    if block.exit is Exit.STOP:
        return []
    return [n for n, instr in enumerate(block.instrs) if type(instr.op) is not Intrinsic or instr.op in _LIKE_CALLS]


def _split_around_calls(function: Function, block: Block, used: list[Reg], live_out: set[Reg]) -> None:
    calls = _call_positions(block)
    start, end = calls[0], calls[-1] + 1
    before, during, after = block.instrs[:start], block.instrs[start:end], block.instrs[end:]
    needed: set[Operand | None] = {*live_out, block.value}
    for instr in reversed(after):
        needed.discard(instr.dst)
        needed.update(instr.args)
    needed -= {instr.dst for instr in during}
    block.instrs = before
    b = Builder(function, block)
    key = b.call(ops.GET_ZERO)
    copies = {reg: _offset(b, reg, key, ops.INT_ADD) for reg in used if reg in needed}
    anchor: Operand = key  # The engine computes a value only where it is first needed, which must be before the call.
    for copy in copies.values():
        word = b.call(ops.VECTOR_LANE_0, copy) if copy.type is VECTOR else copy
        anchor = b.call(ops.INT_XOR, anchor, word)
    b.call(ops.SET_SINK, anchor)
    block.instrs += during
    key = b.call(ops.GET_ZERO)
    for reg, copy in copies.items():
        b.move(reg, _convert(b, _offset(b, copy, key, ops.INT_SUB), _FROM_BITS.get(reg.type, [])))
    block.instrs += after


def _offset(b: Builder, value: Reg, key: Operand, op: Intrinsic) -> Reg:
    if value.type is VECTOR:
        return b.call(
            ops.VECTOR_INT_ADD if op is ops.INT_ADD else ops.VECTOR_INT_SUB, value, b.call(ops.VECTOR_OF_INT, key)
        )
    return b.call(op, _convert(b, value, _TO_BITS[value.type]), key)


def _convert(b: Builder, value: Reg, steps: list[Intrinsic]) -> Reg:
    for step in steps:
        value = b.call(step, value)
    return value
