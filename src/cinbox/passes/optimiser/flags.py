"""Packs a large global array of flags a byte to an element, so that eight times as much of it fits the caches.

That is invisible if the array starts as zeros, is only ever given 0 or 1, and no view of it is taken. It keeps its
size in the memory map; the rest of it is never touched.
"""

from __future__ import annotations

from ...ir.builder import Builder
from ...ir.graphs import Reach
from ...ir.intrinsics import INTRINSICS
from ...ir.intrinsics.memory import OF_KIND
from ...ir.model import Callee, Const, Datum, Function, Instr, Operand, integer
from ..rewrite import rewrite

_WORTH_PACKING = 1 << 16
_LOAD, _STORE = OF_KIND["int"]
_ROW, _FROM_BOOL = INTRINSICS["cms#ref#+"], INTRINSICS["cms#bool#->int64"]
_PACKED: dict[Callee, str] = {_LOAD: "cms#ref#load#uint8", _STORE: "cms#ref#store#uint8", _ROW: _ROW.name}


def pack_flags(reach: Reach, exposed: list[Datum]) -> None:
    arrays = {each for each in reach.data if each.size >= _WORTH_PACKING and not (each.content or each.links)}
    arrays -= {*exposed, *(target for datum in reach.data for target, _ in datum.links.values())}
    uses = {function: _uses(function, arrays) for function in reach.functions} if arrays else {}
    for function, array_of in uses.items():

        def replace(b: Builder, instr: Instr, array_of: dict[Instr, Datum] = array_of) -> None:
            if array_of.get(instr) not in arrays:
                b.block.instrs.append(instr)
                return
            base, offset, *value = instr.args
            b.call_into(instr.dst, _PACKED[instr.op], base, b.call("cms#int64#>>", offset, integer(3)), *value)

        if array_of:
            rewrite(function, _PACKED, replace)


def _uses(function: Function, arrays: set[Datum]) -> dict[Instr, Datum]:
    """The accesses to each array, and the rows taken on the way. An array that is used otherwise leaves the set."""
    inside: dict[Operand | None, Datum] = {array: array for array in arrays}
    writers: dict[Operand | None, list[Instr]] = {}
    for instr in function.instrs():
        writers.setdefault(instr.dst, []).append(instr)
        if instr.op is _ROW and instr.args[0] in inside:
            inside[instr.dst] = inside[instr.args[0]]
    uses = {}
    refused = [reg for reg in inside if len(writers.get(reg, ())) > 1 or reg in function.parameters]
    refused += [block.value for block in function.blocks]
    for instr in function.instrs():
        is_use = instr.op in _PACKED and instr.args[0] in inside
        if is_use and instr.op is _STORE:
            value = instr.args[2]
            is_flag = value not in function.parameters and all(each.op is _FROM_BOOL for each in writers.get(value, ()))
            is_use = value.value in (0, 1) if type(value) is Const else is_flag
        if is_use:
            uses[instr] = inside[instr.args[0]]
        refused += instr.args[1:] if is_use else instr.args
    arrays -= {inside[operand] for operand in refused if operand in inside}
    return uses
