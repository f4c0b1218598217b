"""Finds out whether a function may write to an array that it is given. A C header says `const` where it cannot."""

from __future__ import annotations

from ..ir import ops
from ..ir.model import Function, Operand, Reg
from ..ir.types import REF, VOID

_DERIVING = (ops.MOVE, ops.REF_ADD, ops.REF_SELECT)
_HARMLESS = (ops.KEEP, ops.REF_EQ)


def may_write_through(function: Function, parameter: Reg) -> bool:
    """It is False only if the reference, and each that is made from it, goes nowhere but into loads."""
    references: dict[Function, set[Operand]] = {function: {parameter}}
    known = 0
    while known < (count := sum(map(len, references.values()))):
        known = count
        if any(_writes(each, references) for each in list(references)):
            return True
    return False


def _writes(function: Function, references: dict[Function, set[Operand]]) -> bool:
    """Goes over the function once, and adds the references that it makes or passes on."""
    function.complete()
    own = references[function]
    for instr in function.instrs():
        op, positions = instr.op, [position for position, arg in enumerate(instr.args) if arg in own]
        is_load = bool(op.width) and op.result is not VOID
        if not positions or is_load or op in _HARMLESS or (op in ops.BULK and positions == [1]):
            continue
        if isinstance(op, Function):
            references.setdefault(op, set()).update(op.parameters[position] for position in positions)
        elif op not in _DERIVING:
            return True
        if instr.dst and instr.dst.type is REF:
            own.add(instr.dst)
    return False
