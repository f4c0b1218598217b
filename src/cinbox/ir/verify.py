"""Checks that a function is well formed. A failure is a fault in the compiler, never in the program."""

from __future__ import annotations

from .flow import live_in, reverse_postorder
from .intrinsics import CALL, MOVE
from .model import Block, Exit, Function, Instr
from .types import BOOL, I64, VOID


class InvalidIR(Exception):
    pass


def verify(function: Function, after: str) -> None:
    blocks = reverse_postorder(function)
    problems = [problem for block in blocks for problem in _problems(function, block)]
    if missing := set(blocks) - set(function.blocks):
        problems.append(f"{len(missing)} blocks are reached but not listed")
    if unset := live_in(blocks, lambda reg: True)[blocks[0]] - set(function.parameters):
        problems.append(f"read before written: {[reg.name or reg.type for reg in unset]}")
    if problems:
        raise InvalidIR(f"{function.name}, after {after}: {'; '.join(problems[:5])}")


def _problems(function: Function, block: Block) -> list[str]:
    problems = [
        f"{instr.op} given {[arg.type for arg in instr.args]} for {instr.dst and instr.dst.type}"
        for instr in block.instrs
        if not _well_typed(instr)
    ]
    value_type, targets = {
        Exit.JUMP: (VOID, 1),
        Exit.BRANCH: (BOOL, 2),
        Exit.SWITCH: (I64, max(1, len(block.targets))),
        Exit.RETURN: (function.result, 0),
        Exit.STOP: (VOID, 0),
    }[block.exit]
    if (block.value.type if block.value else VOID) is not value_type or len(block.targets) != targets:
        problems.append(f"malformed {block.exit.value}")
    if function.blocks[0] in block.targets:
        problems.append("a jump to the entry block")
    return problems


def _well_typed(instr: Instr) -> bool:
    types = tuple(arg.type for arg in instr.args)
    if instr.op is MOVE:
        return instr.dst is not None and types == (instr.dst.type,)
    if instr.op is CALL:
        return types[:1] == (I64,)
    return types == instr.op.parameter_types and (instr.dst is None or instr.dst.type is instr.op.result)
