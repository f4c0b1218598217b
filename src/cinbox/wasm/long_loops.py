"""Keeps the engine from hoisting thousands of values out of one long loop.

wasmtime moves every invariant computation before its loop. Each result is then live throughout the loop, and the
register allocator takes time that grows with the square of their number. So where there are many, the registers that
they come from are made to look as if each trip changed them:

    loop: %1 = %v + 1; %2 = %v + 2; ...    →    loop: %v = %v + rt#zero#get; %1 = %v + 1; %2 = %v + 2; ...
"""

from __future__ import annotations

from collections import Counter

from ..ir import ops
from ..ir.builder import Builder
from ..ir.flow import Flow, Loop
from ..ir.model import PURE, Function, Operand, Reg
from ..ir.types import F64, I64, REF

_MOST_HOISTED = 500
_DEEPEST_SEARCHED_LOOP = 8  # Each loop around a block reads all of it.


def limit_hoisting(function: Function) -> None:
    """Changes nothing that the function computes. It must not be in SSA form."""
    for loop in Flow.of(function).loops:
        if loop.depth <= _DEEPEST_SEARCHED_LOOP and (sources := _sources_of_many_invariants(loop)):
            body, loop.header.instrs = loop.header.instrs, []
            b = Builder(function, loop.header)
            zero = b.call(ops.GET_ZERO)
            for reg in sources:
                if reg.type is F64:
                    b.call_into(reg, ops.BITS_TO_FLOAT, b.call(ops.INT_ADD, b.call(ops.FLOAT_TO_BITS, reg), zero))
                else:
                    b.call_into(reg, ops.INT_ADD if reg.type is I64 else ops.REF_ADD, reg, zero)
            loop.header.instrs += body


def _sources_of_many_invariants(loop: Loop) -> list[Reg]:
    """The registers from outside that the loop's invariant computations start from, if those are too many."""
    instrs = [instr for block in loop.all_blocks() for instr in block.instrs]
    if len(instrs) <= _MOST_HOISTED:
        return []
    writes: Counter[Operand | None] = Counter(instr.dst for instr in instrs)
    invariants: set[Operand] = set()
    sources: dict[Reg, None] = {}
    for instr in instrs:
        regs = [arg for arg in instr.args if type(arg) is Reg]
        if instr.dst and regs and instr.op.effect == PURE and all(reg in invariants or not writes[reg] for reg in regs):
            invariants.add(instr.dst)
            sources.update({reg: None for reg in regs if not writes[reg] and reg.type in (I64, F64, REF)})
    return list(sources) if len(invariants) > _MOST_HOISTED else []
