"""For `protect=True`, has the runtime check each access to memory before it is made.

store(base, offset, value)   →   check(base, offset, size, is_write, is_block); store(base, offset, value)
"""

from __future__ import annotations

from ..abi.layout import ORIGIN
from ..base.source import SourceMap
from ..ir import ops
from ..ir.builder import Builder
from ..ir.intrinsics.memory import ACCESSES
from ..ir.model import FALSE, TRUE, Const, Datum, Function, Instr, Operand, integer
from .rewrite import rewrite

# The runtime's bookkeeping is not the program's access: a collection may mark and scan what is protected.
_EXEMPT = tuple(f"runtime/{name}" for name in "cells. collectors/ protection. roots. spans. stack. trace.".split())


def add_protection(function: Function, check: Function, sources: SourceMap) -> None:
    """Calls `check` before each of the function's accesses, unless it is the runtime's bookkeeping."""

    def guard(b: Builder, base: Operand, *access: Operand) -> None:
        is_private = (isinstance(base, Datum) and base.private) or (isinstance(base, Const) and base.value < ORIGIN)
        if not is_private:
            b.call(check, base, *access)

    def replace(b: Builder, instr: Instr) -> None:
        first, second = instr.args[:2]
        if instr.op in ACCESSES:
            guard(b, first, second, integer(instr.op.width), TRUE if instr.args[2:] else FALSE, FALSE)
        else:
            if instr.op is ops.MEMORY_COPY:
                guard(b, second, integer(0), instr.args[2], FALSE, TRUE)
            guard(b, first, integer(0), instr.args[2], TRUE, TRUE)
        b.block.instrs.append(instr)

    source = sources.source_of(function.span)
    if not (function.runtime and source and source.name.startswith(_EXEMPT)):
        rewrite(function, {*ACCESSES, *ops.BULK}, replace)
