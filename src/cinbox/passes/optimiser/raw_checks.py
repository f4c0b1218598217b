"""A program address that is known to lie inside a datum or a block needs no check, and no mark in the dirty map."""

from __future__ import annotations

from ...abi.layout import ORIGIN
from ...ir import ops
from ...ir.model import Datum, Instr, Operand, integer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .simplify import Simplifier


def is_needless(s: Simplifier, instr: Instr) -> bool:
    """Whether a check of bounds or of read-only data, or a mark, can go. Only the bounds depend on the width."""
    if instr.op is ops.MARK_DIRTY:
        unit = s.made_by(instr.args[1], ops.UINT_SHR)
        return bool(unit and _holder(s, unit[0], integer(1)))
    holder = _holder(s, instr.args[1], instr.args[3] if instr.op is ops.FAIL_ADDRESS else integer(1))
    return holder is not None and (instr.op is ops.FAIL_ADDRESS or type(holder) is not Datum or holder.writable)


def _holder(s: Simplifier, address: Operand, width: Operand) -> Operand | None:
    """The datum or the declared block that all these bytes are known to lie in."""
    moved, distance = s.split(address, ops.INT_ADD)
    base, offset = s.made_by(moved, ops.INT_ADD) or (moved, integer(0))
    holder = (s.made_by(base, ops.REF_TO_INT) or [base])[0]
    if type(holder) is Datum and not holder.private:
        size = holder.size
    elif holder in s.block_sizes:
        size = s.ranges.of(s.block_sizes[holder])[0]
    else:
        return None
    (low, high), (shortest, longest), distance = s.ranges.of(offset), s.ranges.of(width), distance + ORIGIN
    return holder if min(low + distance, shortest) >= 0 and high + distance + longest <= size else None
