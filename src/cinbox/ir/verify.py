"""Checks that a function is well formed. A failure is a fault in the compiler, never in the program.

At any stage, operands have the types that their callee takes, each block ends as its exit requires, and no register is
read before it is written. In SSA form each register is written once, that write dominates its reads, and a phi has a
value for each predecessor.
"""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy

from . import ops
from .archive import Member
from .flow import Flow, live_in, reverse_postorder
from .model import Block, Exit, Function, Instr, Operand, Reg
from .types import BOOL, I64, VOID


class InvalidIR(Exception):
    pass


def verify(function: Function, after: str) -> None:
    """Raises InvalidIR, which names the pass that it ran `after`. It changes nothing."""
    blocks = reverse_postorder(function)
    problems = [problem for block in blocks for problem in _block_problems(function, block)]
    if missing := set(blocks) - set(function.blocks):
        problems.append(f"{len(missing)} blocks are reached but not listed")
    if function.in_ssa:
        problems += _ssa_problems(function)
    elif any(block.phis for block in blocks):
        problems.append("a phi outside SSA form")
    elif unset := live_in(blocks, lambda reg: True)[blocks[0]] - set(function.parameters):
        problems.append(f"read before written: {[_name(reg) for reg in unset]}")
    if problems:
        raise InvalidIR(f"{function.name}, after {after}: {'; '.join(problems[:5])}")


def _block_problems(function: Function, block: Block) -> Iterator[str]:
    for instr in block.instrs:
        if not _is_well_typed(instr):
            yield f"{instr.op} given {[arg.type for arg in instr.args]} for {instr.dst and instr.dst.type}"
    value_type, targets = {
        Exit.JUMP: (VOID, 1),
        Exit.BRANCH: (BOOL, 2),
        Exit.SWITCH: (I64, max(1, len(block.targets))),
        Exit.RETURN: (function.result, 0),
        Exit.STOP: (VOID, 0),
    }[block.exit]
    if (block.value.type if block.value else VOID) is not value_type or len(block.targets) != targets:
        yield f"malformed {block.exit.value}"
    if function.blocks[0] in block.targets:
        yield "a jump to the entry block"


def _is_well_typed(instr: Instr) -> bool:
    types = tuple(arg.type for arg in instr.args)
    if instr.op is ops.MOVE:
        return instr.dst is not None and types == (instr.dst.type,)
    if instr.op is ops.CALL:
        return types[:1] == (I64,)
    if type(instr.op) is Member and instr.op.summary.takes_depth:  # The last pass adds that argument.
        types = types[: len(instr.op.parameter_types)]
    return types == instr.op.parameter_types and (instr.dst is None or instr.dst.type is instr.op.result)


def _ssa_problems(function: Function) -> Iterator[str]:
    flow = Flow(copy(function))  # A Flow reorders its function's blocks.
    written_in: dict[Operand, Block] = dict.fromkeys(function.parameters, flow.order[0])

    def check_read(operand: Operand | None, block: Block) -> Iterator[str]:
        if type(operand) is Reg and not (operand in written_in and flow.dominates(written_in[operand], block)):
            yield f"a read of {_name(operand)} that its write does not dominate"

    for block in flow.order:  # Dominators come first.
        for step in block.steps():
            for arg in step.args if isinstance(step, Instr) else ():
                yield from check_read(arg, block)
            if step.dst in written_in:
                yield f"{_name(step.dst)} is written twice"
            elif step.dst:
                written_in[step.dst] = block
        yield from check_read(block.value, block)
    for block in flow.order:
        for phi in block.phis:
            for source in flow.predecessors[block]:
                value = phi.values.get(source)
                if value is None or value.type is not phi.dst.type:
                    yield f"the phi of {_name(phi.dst)} lacks a value of its type for a predecessor"
                yield from check_read(value, source)


def _name(reg: Reg) -> str:
    return reg.name or reg.type.name
