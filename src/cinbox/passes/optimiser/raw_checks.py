"""A program address that is known to lie inside a datum or a block needs no check, and no mark in the dirty map."""

from __future__ import annotations

from ...abi.layout import ORIGIN
from ...ir import ops
from ...ir.model import Datum, Instr, Operand, integer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .simplify import Simplifier

_BOUNDS, _READ_ONLY = ops.FAIL_ADDRESS, ops.FAIL_READ_ONLY
RAW_CHECKS = (_BOUNDS, _READ_ONLY, ops.MARK_DIRTY)


def is_needless(s: Simplifier, instr: Instr) -> bool:
    """Of a call to one of RAW_CHECKS. Only the bounds depend on where an access ends."""
    if instr.op is ops.MARK_DIRTY:
        unit = s.made_by(instr.args[1], "cms#int64#>>>")
        return bool(unit and _holder(s, unit[0], integer(1)))
    holder = _holder(s, instr.args[1], instr.args[3] if instr.op is _BOUNDS else integer(1))
    return holder is not None and (instr.op is _BOUNDS or type(holder) is not Datum or holder.writable)


def _holder(s: Simplifier, address: Operand, width: Operand) -> Operand | None:
    moved, distance = s.split(address, "cms#int64#+")
    base, offset = s.made_by(moved, "cms#int64#+") or (moved, integer(0))
    holder = (s.made_by(base, "cms#ref#->int64") or [base])[0]
    if type(holder) is Datum and not holder.private:
        size = holder.size
    elif holder in s.block_sizes:
        size = s.ranges.of(s.block_sizes[holder])[0]
    else:
        return None
    (low, high), (shortest, longest), distance = s.ranges.of(offset), s.ranges.of(width), distance + ORIGIN
    return holder if min(low + distance, shortest) >= 0 and high + distance + longest <= size else None
