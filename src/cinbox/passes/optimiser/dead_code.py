"""Drops the instructions and phis whose results nothing needs, cycles of them included.

    %1 = %a * %a
    %2 = %1 + 1        →     return %a
    return %a

It marks backwards from what has an effect, and sweeps the rest.
"""

from __future__ import annotations

from ...ir import ops
from ...ir.intrinsics import Intrinsic
from ...ir.model import FAILS, WRITES, Const, Function, Instr, Operand, Phi

# They count as failing only so that they stay behind the check of their divisor.
DIVISIONS = {ops.UNCHECKED_INT_DIV, ops.UNCHECKED_INT_REM, ops.UNCHECKED_UINT_DIV, ops.UNCHECKED_UINT_REM}
_HAS_EFFECT = WRITES | FAILS


def is_pure(instr: Instr) -> bool:
    """Whether it may run anywhere that its operands exist."""
    op = instr.op
    if op in DIVISIONS:
        return type(instr.args[1]) is Const and instr.args[1].value > 0
    return not op.effect and type(op) is Intrinsic


def drop_dead_code(function: Function) -> None:
    """Of a function in SSA form."""
    makers: dict[Operand, Instr | Phi] = {}
    waiting: list[Operand] = []
    for block in function.blocks:
        for phi in block.phis:
            makers[phi.dst] = phi
        for instr in block.instrs:
            if instr.op.effect & _HAS_EFFECT and instr.op not in DIVISIONS:
                waiting += instr.args
            elif instr.dst:
                makers[instr.dst] = instr
        if block.value:
            waiting.append(block.value)
    for operand in waiting:
        if maker := makers.pop(operand, None):
            waiting += maker.args if isinstance(maker, Instr) else maker.values.values()
    for block in function.blocks if makers else ():
        if block.phis:
            block.phis = [phi for phi in block.phis if phi.dst not in makers]
        block.instrs = [instr for instr in block.instrs if instr.dst not in makers]
