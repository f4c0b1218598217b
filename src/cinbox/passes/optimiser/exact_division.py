"""Turns a float division of an integer, whose result is truncated, into an integer division.

    int mid = (lo + hi) / 2    →    mid = (lo + hi) u/ 2, unless lo + hi is negative or 2^53 or more

Below 2^53 both give the same. It runs before intrinsics are expanded, while the three steps are still plain to see.
"""

from __future__ import annotations

from collections import Counter

from ...ir import ops
from ...ir.builder import Builder
from ...ir.model import Const, Function, Instr, Operand, Reg, integer
from ...ir.types import I64
from ..rewrite import rewrite

_EXACT = 1 << 53


def divide_exactly(function: Function) -> None:
    """Divides as integers where a widened integer is divided by a whole constant and truncated."""
    found: dict[Instr, tuple[Operand, Const]] = {}
    for block in function.blocks:
        for widen, divide, truncate in zip(block.instrs, block.instrs[1:], block.instrs[2:], strict=False):
            if (
                truncate.op is ops.FLOAT_TRUNCATE
                and divide.op is ops.CHECKED_FLOAT_DIV
                and widen.op is ops.INT_TO_FLOAT
            ):
                divisor = divide.args[1]
                is_chain = divide.args[0] is widen.dst and truncate.args[0] is divide.dst is not widen.dst
                if is_chain and type(divisor) is Const and 1 <= divisor.value < _EXACT and not divisor.value % 1:
                    found[truncate] = (widen.args[0], divisor)

    def replace(b: Builder, instr: Instr) -> None:
        if instr not in found or not instr.dst:
            b.block.instrs.append(instr)
            return
        (dividend, divisor), quotient = found[instr], Reg(I64)
        b.call_into(quotient, ops.UNCHECKED_UINT_DIV, dividend, integer(int(divisor.value)))
        with b.when(b.call(ops.UINT_GE, dividend, integer(_EXACT)), cold=True):
            b.call_into(
                quotient, ops.FLOAT_TRUNCATE, b.call(ops.CHECKED_FLOAT_DIV, b.call(ops.INT_TO_FLOAT, dividend), divisor)
            )
        b.move(instr.dst, quotient)

    if found:
        reads = Counter(function.operands())
        for block in function.blocks:  # The float division moves to the rare path, unless something else needs it.
            ends = [at for at, each in enumerate(block.instrs) if each in found and reads[each.args[0]] == 1]
            for at in reversed(ends):
                del block.instrs[at - 1]
        rewrite(function, (ops.FLOAT_TRUNCATE,), replace)
