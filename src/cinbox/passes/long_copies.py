"""Cuts a long bulk copy or fill into pieces, so that counted code can test its limits between them.

copy(to, from, size)   →   if (size > PIECE) <copy>(to, from, size) else copy(to, from, size)

Two kinds of copy stay whole, because a stop half way would damage the heap: a move within one object, such as the
items of a list, and a copy of objects that hold references. They pay for all their bytes before they start.
"""

from __future__ import annotations

from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import fixed_word, to_bits
from ..ir.model import Callee, Const, Function, Instr, Operand, glue, integer
from ..ir.types import REF
from .count_plan import BULK
from .rewrite import rewrite

_PIECE = 1 << 19  # Bytes.
_COPY_AT_ONCE = "copy_at_once"  # In guest/runtime/bytes.cin.


def split_long_copies(functions: list[Function]) -> list[Function]:
    """Returns the functions that it has added to the program."""
    added: dict[Callee, Function] = {}

    def replace(b: Builder, instr: Instr) -> None:
        size = instr.args[2]
        if type(size) is Const and size.value <= _PIECE:
            b.block.instrs.append(instr)
            return
        if instr.op not in added:
            added[instr.op] = _in_pieces(instr.op)
        long, short, after = b.new_block(cold=True), b.new_block(b.block.cold), b.new_block(b.block.cold)
        b.branch(b.call(ops.INT_GT, size, integer(_PIECE)), long, short)
        for b.block, callee in ((long, added[instr.op]), (short, instr.op)):
            b.call(callee, *instr.args)
            b.jump(after)
        b.block = after

    for function in functions:
        if not (function.runtime and function.name == _COPY_AT_ONCE):
            rewrite(function, BULK, replace)
    return list(added.values())


def _in_pieces(op: Callee) -> Function:
    """A function that does what `op` does."""
    function = glue(f"<{op.name}>", op.parameter_types)
    function.cold = True
    to, source, size = function.parameters
    b = Builder(function)
    at_once = b.call(ops.INT_GT, size, fixed_word(b, "memory_size"))  # It then fails before it changes anything.
    if source.type is REF:
        for lower, higher in ((to, source), (source, to)):
            distance = b.call(ops.INT_SUB, to_bits(b, higher), to_bits(b, lower))
            at_once = b.call(ops.BOOL_OR, at_once, b.call(ops.UINT_LT, distance, size))
    with b.when(at_once):
        b.call(op, to, source, size)
        b.ret()
    pieces = b.call(ops.UNCHECKED_UINT_DIV, b.call(ops.INT_ADD, size, integer(_PIECE - 1)), integer(_PIECE))
    with b.count(pieces) as number:
        offset = b.call(ops.INT_MUL, number, integer(_PIECE))
        left = b.call(ops.INT_SUB, size, offset)
        length = b.select(b.call(ops.INT_LT, left, integer(_PIECE)), left, integer(_PIECE))
        piece_source: Operand = b.call(ops.REF_ADD, source, offset) if source.type is REF else source
        b.call(op, b.call(ops.REF_ADD, to, offset), piece_source, length)
    b.ret()
    return function
