"""Keeps a rare call from costing its loop the registers.

The engine's allocator keeps on the stack, throughout a loop, whatever is live across any call in it. So around a cold
call, each value that the loop uses travels in a disguise: it is offset by a number that the engine cannot know. The
value itself then ends before the call, and only the disguise is spilt.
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
_MOST_DISGUISES = 400


def split_live_ranges(function: Function) -> None:
    if not any(block.cold and _calls(block) for block in function.blocks):
        return
    flow = Flow(function)
    room = _MOST_DISGUISES
    live = None
    for loop in flow.loops:
        hot = [block for block in loop.blocks if not block.cold]
        rare = [block for block in loop.blocks if block.cold and _calls(block)]
        if loop.header.cold or not rare or any(map(_calls, hot)):
            continue
        live = live or live_in(flow.order, lambda reg: reg.type is not BOOL)
        reads = (arg for block in hot for instr in block.instrs for arg in instr.args)
        used = list(dict.fromkeys(arg for arg in reads if type(arg) is Reg and arg.type is not BOOL))
        room -= len(used) * len(rare)
        if room < 0:
            return
        for block in rare:
            _disguise(function, block, used, {reg for target in block.targets for reg in live[target]})


def _calls(block: Block) -> list[int]:
    if block.exit is Exit.STOP:
        return []
    called = (instr.op for instr in block.instrs)
    return [
        n for n, op in enumerate(called) if type(op) is not Intrinsic or op.primitive.startswith(("call", "memory."))
    ]


def _disguise(function: Function, block: Block, used: list[Reg], live_out: set[Reg]) -> None:
    calls = _calls(block)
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
    disguises = {reg: _offset(b, reg, key, ops.INT_ADD) for reg in used if reg in needed}
    anchor: Operand = key  # The engine computes a value only where it is first needed, which must be before the call.
    for disguise in disguises.values():
        word = b.call(ops.VECTOR_LANE_0, disguise) if disguise.type is VECTOR else disguise
        anchor = b.call(ops.INT_XOR, anchor, word)
    b.call(ops.SET_SINK, anchor)
    block.instrs += during
    key = b.call(ops.GET_ZERO)
    for reg, disguise in disguises.items():
        b.move(reg, _convert(b, _offset(b, disguise, key, ops.INT_SUB), _FROM_BITS.get(reg.type, [])))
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
