"""Cuts a long bulk copy or fill into pieces, so that counted code can test its limits between them.

copy(to, from, size)   →   if (size > PIECE) copy_in_pieces(to, from, size) else copy(to, from, size)

Two kinds of copy stay whole, because a stop half way would damage the heap: a move within one object, such as the
items of a list, and a copy of objects that hold references. They pay for all their bytes before they start.
"""

from __future__ import annotations

from ..abi.layout import COPY_PIECE
from ..ir import ops
from ..ir.builder import Builder
from ..ir.model import Callee, Const, Function, Instr, integer
from .rewrite import rewrite

_COPY_AT_ONCE = "copy_at_once"  # In guest/runtime/bytes.cin, as are the two that work in pieces.


def split_long_copies(functions: list[Function], copy_in_pieces: Function, fill_in_pieces: Function) -> None:
    """Makes each bulk operation that may be long call the runtime's function that works in pieces, when it is."""
    in_pieces: dict[Callee, Function] = {ops.MEMORY_COPY: copy_in_pieces, ops.MEMORY_FILL: fill_in_pieces}

    def replace(b: Builder, instr: Instr) -> None:
        size = instr.args[2]
        if type(size) is Const and size.value <= COPY_PIECE:
            b.block.instrs.append(instr)
            return
        long, short, after = b.new_block(cold=True), b.new_block(b.block.cold), b.new_block(b.block.cold)
        b.branch(b.call(ops.INT_GT, size, integer(COPY_PIECE)), long, short)
        for block, callee in ((long, in_pieces[instr.op]), (short, instr.op)):
            b.block = block
            b.call(callee, *instr.args)
            b.jump(after)
        b.block = after

    for function in functions:
        stays_whole = function.runtime and function.name == _COPY_AT_ONCE
        if not stays_whole and function not in in_pieces.values():
            rewrite(function, in_pieces, replace)
