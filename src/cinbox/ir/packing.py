"""A function's blocks as data that `marshal` can store, for the inlinable members of an archive.

Blocks, operands and inlined calls are each listed once, and named by their position. The parameters are the first
operands. A callee is an intrinsic's name, or a member's number.
"""

from __future__ import annotations

from .intrinsics import INTRINSICS
from .model import Block, Const, Datum, Exit, Function, Inlined, Instr, Operand, Phi, Reg, Slot
from .types import NAMED_TYPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from ..base.record import Plain
    from .archive import Archive
    from .model import Callee

_REGISTER, _CONSTANT, _DATUM, _SLOT = range(4)
_NONE = -1  # As a position: both lists end with None when they are unpacked.


def pack_blocks(function: Function, members: Mapping[Callee, int], data: Mapping[Datum, int]) -> Plain:
    """`members` and `data` give the number of each function and datum in the archive."""
    blocks = {block: position for position, block in enumerate(function.blocks)}
    operands: dict[Operand, int] = {parameter: position for position, parameter in enumerate(function.parameters)}
    calls: dict[Inlined, int] = {}
    packed_calls: list[Plain] = []

    def operand(value: Operand | None) -> int:
        return _NONE if value is None else operands.setdefault(value, len(operands))

    def call(inlined: Inlined | None) -> int:
        if inlined and inlined not in calls:
            packed_calls.append((inlined.function, inlined.call, call(inlined.outer)))
            calls[inlined] = len(packed_calls) - 1
        return calls[inlined] if inlined else _NONE

    def pack_phi(phi: Phi) -> Plain:
        values = [(blocks[before], operand(value)) for before, value in phi.values.items() if before in blocks]
        return operand(phi.dst), values

    def pack_instr(instr: Instr) -> Plain:
        callee = members[instr.op] if isinstance(instr.op, Function) else instr.op.name
        return callee, operand(instr.dst), list(map(operand, instr.args)), instr.span, call(instr.inlined)

    packed_blocks = [
        (
            list(map(pack_phi, block.phis)),
            list(map(pack_instr, block.instrs)),
            (block.exit.name, operand(block.value), [blocks[target] for target in block.targets]),
            (block.cold, block.finite, block.span, call(block.inlined)),
        )
        for block in blocks
    ]
    own_operands = list(operands)[len(function.parameters) :]
    return [_pack_operand(each, data) for each in own_operands], packed_calls, packed_blocks


def _pack_operand(operand: Operand, data: Mapping[Datum, int]) -> Plain:
    if isinstance(operand, Reg):
        return _REGISTER, operand.type.name, operand.name
    if isinstance(operand, Const):
        return _CONSTANT, operand.type.name, operand.value
    if isinstance(operand, Datum):
        return _DATUM, data[operand]
    assert isinstance(operand, Slot), operand
    return _SLOT, operand.name, operand.size, operand.traced


def unpack_blocks(packed: Plain, parameters: list[Reg], archive: Archive) -> list[Block]:
    """The blocks that `pack_blocks` gave this for."""
    packed_operands, packed_calls, packed_blocks = packed
    operands: list[Any] = [*parameters, *(_unpack_operand(archive, *each) for each in packed_operands), None]
    calls: list[Inlined | None] = []
    for function, span, outer in packed_calls:
        calls.append(Inlined(function, span, None if outer == _NONE else calls[outer]))
    calls.append(None)

    blocks = [Block() for _ in packed_blocks]
    for block, (phis, instrs, (exit, value, targets), marks) in zip(blocks, packed_blocks, strict=True):
        for dst, values in phis:
            block.phis.append(Phi(operands[dst], {blocks[before]: operands[each] for before, each in values}))
        for callee, dst, args, span, inlined in instrs:
            op = archive.member(callee) if type(callee) is int else INTRINSICS[callee]
            block.instrs.append(Instr(op, operands[dst], [operands[arg] for arg in args], span, calls[inlined]))
        block.end(getattr(Exit, exit), operands[value], [blocks[target] for target in targets])
        block.cold, block.finite, block.span, inlined = marks
        block.inlined = calls[inlined]
    return blocks


def _unpack_operand(archive: Archive, sort: int, first: Any, *rest: Any) -> Operand:
    if sort == _REGISTER:
        return Reg(NAMED_TYPES[first], *rest)
    if sort == _CONSTANT:
        return Const(NAMED_TYPES[first], *rest)
    return archive.datum(first) if sort == _DATUM else Slot(first, *rest)
