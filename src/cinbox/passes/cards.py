"""Makes each store of a reference mark a card, so that the default collector can leave old objects alone.

The card table has a byte for each KiB of memory. A minor collection scans only those old objects that touch a marked
card, and scans each of them whole. So stores to nearby fields of one object share a mark.

    store_ref(node, 8, left); store_ref(node, 16, right)   →   cards[node >> 10] = 1; the same two stores

This runs after the optimiser, which would take a mark for a store that might change anything.
"""

from __future__ import annotations

from ..abi.layout import CARD_BITS
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import fixed_word, to_bits
from ..ir.intrinsics import Intrinsic
from ..ir.intrinsics.memory import REFERENCE_STORES
from ..ir.model import Const, Function, Instr, Operand, Reg, integer

_STORES = frozenset(REFERENCE_STORES)


def mark_cards(function: Function) -> None:
    for block in function.blocks:
        if not any(instr.op in _STORES for instr in block.instrs):
            continue
        instrs, block.instrs = block.instrs, []
        b = Builder(function, block)
        marked: set[Operand | None] = set()  # The objects whose card is marked, until a collection may clear it.
        for instr in instrs:
            if _may_make_old_refer_to_young(instr):
                base, offset, _ = instr.args
                if not (isinstance(offset, Const) and offset.value >= 0):
                    _mark(b, b.call(ops.REF_ADD, base, offset))
                elif base not in marked:
                    _mark(b, base)
                    marked.add(base)
            elif type(instr.op) is not Intrinsic or instr.op is ops.CALL or instr.op is ops.HOST:
                marked.clear()
            marked.discard(instr.dst)
            block.instrs.append(instr)


def _may_make_old_refer_to_young(instr: Instr) -> bool:
    """Globals and frames are roots anyway, and a constant refers to nothing on the heap."""
    return instr.op in _STORES and type(instr.args[0]) is Reg and type(instr.args[2]) is Reg


def _mark(b: Builder, address: Operand) -> None:
    card = b.call(ops.UINT_SHR, to_bits(b, address), integer(CARD_BITS))
    b.call(ops.MARK_DIRTY, b.call(ops.INT_TO_REF, fixed_word(b, "card_table")), card, integer(1))
