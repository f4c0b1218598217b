"""Keeps a WASI module from losing its buffered output when the engine's stack runs out.

The engine then stops the module without warning, and its limit is not known. So recursive functions keep an estimate
of the stack in use. Beyond a depth that every engine allows, each one first writes out what has been printed.
"""

from __future__ import annotations

from ..abi.layout import WORD
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import load_word, store_bits
from ..ir.graphs import recursions
from ..ir.model import Datum, Exit, Function, integer
from ..ir.types import I64

_SAFE_STACK_BYTES = 1 << 17  # A quarter of wasmtime's default.
_FRAME_BYTES = 64


def write_output_when_deep(functions: list[Function], write_pending: Function) -> None:
    """Makes each recursive function track the stack's depth, and call `write_pending` when it is deep.

    This follows the optimiser, so `write_pending` must change nothing that other code may have loaded already.
    """
    depth = Datum("stack in use", WORD, private=True)
    for group, recursive in recursions(functions):
        for function in group if recursive else ():
            _track_depth(function, depth, write_pending)


def _track_depth(function: Function, depth: Datum, write_pending: Function) -> None:
    frame_bytes = _FRAME_BYTES + WORD * sum(instr.dst is not None for instr in function.instrs())
    blocks, function.blocks = function.blocks, []
    b = Builder(function)
    above = load_word(b, I64, depth, integer(0))
    store_bits(b, depth, 0, b.call(ops.INT_ADD, above, integer(frame_bytes)))
    with b.when(b.call(ops.INT_GT, above, integer(_SAFE_STACK_BYTES)), cold=True):
        b.call(write_pending)
    b.jump(blocks[0])
    function.blocks += blocks
    for block in blocks:
        if block.exit is Exit.RETURN:
            store_bits(Builder(function, block), depth, 0, above)
