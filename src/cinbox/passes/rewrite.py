"""The loop that most passes share: visit each instruction, and build what replaces it."""

from __future__ import annotations

from collections.abc import Callable, Container

from ..ir.builder import Builder
from ..ir.model import Callee, Function, Instr


def rewrite(function: Function, wanted: Container[Callee], replace: Callable[[Builder, Instr], None]) -> None:
    """Calls `replace` for each call to a wanted callee, with a builder in its place. It may start new blocks."""
    for block in list(function.blocks):
        if not any(instr.op in wanted for instr in block.instrs):
            continue
        instrs, ending = block.instrs, (block.exit, block.value, block.targets)
        block.instrs = []
        b = Builder(function, block)
        for instr in instrs:
            if instr.op in wanted:
                b.span, b.inlined = instr.span, instr.inlined
                replace(b, instr)
            else:
                b.block.instrs.append(instr)
        b.block.end(*ending)
