"""Adds write barriers, for a collector that must see each store of a reference into the heap.

store_ref(object, offset, value)   →   write_reference(object, offset, value)
"""

from __future__ import annotations

from ..ir import ops
from ..ir.builder import Builder
from ..ir.intrinsics.memory import REFERENCE_STORES
from ..ir.model import Function, Instr, Reg
from ..ir.types import STR
from .rewrite import rewrite


def add_barriers(function: Function, write_reference: Function) -> None:
    """Replaces each store of a reference through a register by a call of `write_reference`."""

    def replace(b: Builder, instr: Instr) -> None:
        base, offset, value = instr.args
        if isinstance(base, Reg):
            b.call(write_reference, base, offset, b.call(ops.STRING_TO_REF, value) if value.type is STR else value)
        else:  # A global or a frame.
            b.block.instrs.append(instr)

    rewrite(function, REFERENCE_STORES, replace)
