"""Replaces each intrinsic that is not a primitive by its expansion."""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.expansions import EXPANSIONS
from ..ir.model import Function, Instr
from .rewrite import rewrite


def expand(function: Function) -> None:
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
