"""Drops what nothing needs."""

from __future__ import annotations

from ...ir.intrinsics import Intrinsic
from ...ir.model import FAILS, WRITES, Const, Function, Instr, Operand, Phi

_DIVISION = "rt#int64#"


def is_pure(instr: Instr) -> bool:
    """Whether it may run anywhere that its operands exist."""
    op = instr.op
    if op.effect == FAILS and op.name.startswith(_DIVISION):
        return type(instr.args[1]) is Const and instr.args[1].value > 0
    return not op.effect and type(op) is Intrinsic


def drop_dead_code(function: Function) -> None:
    makers: dict[Operand, Instr | Phi] = {}
    waiting: list[Operand] = []
    for block in function.blocks:
        for phi in block.phis:
            makers[phi.dst] = phi
        for instr in block.instrs:
            if instr.op.effect & (WRITES | FAILS) and not instr.op.name.startswith(_DIVISION):
                waiting += instr.args
            elif instr.dst:
                makers[instr.dst] = instr
        if block.value:
            waiting.append(block.value)
    for operand in waiting:
        if maker := makers.pop(operand, None):
            waiting += maker.args if isinstance(maker, Instr) else maker.values.values()
    for block in function.blocks if makers else ():
        block.phis = [phi for phi in block.phis if phi.dst not in makers]
        block.instrs = [instr for instr in block.instrs if instr.dst not in makers]
