"""Replaces each intrinsic that no back end selects for by its expansion in ir/expansions.py.

An expansion may use other such intrinsics, so this repeats until only primitives are left.
"""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.expansions import EXPANSIONS
from ..ir.model import Function, Instr
from .rewrite import rewrite


def expand(function: Function) -> None:
    """Expands the function's intrinsics in place."""
    while wanted := {each.op for each in function.instrs() if each.op in EXPANSIONS}:
        rewrite(function, wanted, _expand)


def _expand(b: Builder, instr: Instr) -> None:
    before = b.block.instrs[-1:]
    result = EXPANSIONS[instr.op](b, *instr.args)
    if instr.dst and result:
        if b.block.instrs[-1:] not in (before, []) and b.block.instrs[-1].dst is result:
            b.block.instrs[-1].dst = instr.dst
        else:
            b.move(instr.dst, result)
