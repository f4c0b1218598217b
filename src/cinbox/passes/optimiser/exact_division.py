"""`int mid = (lo + hi) / 2` divides floats and truncates. Below 2^53 that is the integer quotient, which is faster.

It runs before intrinsics are expanded, while the three steps are still plain to see.
"""

from __future__ import annotations

from collections import Counter

from ...ir import ops
from ...ir.builder import Builder
from ...ir.intrinsics import INTRINSICS
from ...ir.model import Const, Function, Instr, Operand, Reg, integer
from ...ir.types import I64
from ..rewrite import rewrite

_WIDEN, _DIVIDE, _TRUNCATE = (INTRINSICS[n] for n in ("cms#int64#->float64", "cin#float64#/", "cin#float64#->int64"))
_EXACT = 1 << 53


def divide_exactly(function: Function) -> None:
    found: dict[Instr, tuple[Operand, Const]] = {}
    for block in function.blocks:
        for widen, divide, truncate in zip(block.instrs, block.instrs[1:], block.instrs[2:], strict=False):
            if truncate.op is _TRUNCATE and divide.op is _DIVIDE and widen.op is _WIDEN:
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
            b.call_into(quotient, _TRUNCATE, b.call(_DIVIDE, b.call(_WIDEN, dividend), divisor))
        b.move(instr.dst, quotient)

    if found:
        reads = Counter(function.operands())
        for block in function.blocks:  # The float division moves to the rare path, unless something else needs it.
            ends = [at for at, each in enumerate(block.instrs) if each in found and reads[each.args[0]] == 1]
            for at in reversed(ends):
                del block.instrs[at - 1]
        rewrite(function, (_TRUNCATE,), replace)
