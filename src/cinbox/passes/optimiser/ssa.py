"""Into and out of SSA form, where each register is written once and phis join values.

A pass that copies code may write a register twice, and then call `to_ssa` again.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...base.source import NO_SPAN
from ...ir.flow import Flow
from ...ir.intrinsics import MOVE
from ...ir.model import Block, Function, Instr, Operand, Phi, Reg, zero


def walk_dominators(flow: Flow) -> Iterator[Block | None]:
    """Each block after its dominators and forward predecessors; None when all that a block dominates is done."""
    waiting: list[Block | None] = [flow.order[0]]
    while waiting:
        block = waiting.pop()
        yield block
        if block:
            waiting.append(None)
            waiting += reversed(flow.dominated[block])


def definitions(function: Function) -> dict[Operand, Instr]:
    return {instr.dst: instr for block in function.blocks for instr in block.instrs if instr.dst}


def to_ssa(function: Function) -> None:
    flow = Flow(function)
    first = dict.fromkeys(function.parameters, flow.order[0])
    written: dict[Reg, list[Block]] = {}
    for block in flow.order:
        for each in block.steps():
            if each.dst in first:
                written.setdefault(each.dst, [first[each.dst]]).append(block)
            elif each.dst:
                first[each.dst] = block
    if written:
        _place_phis(flow, written)
        _rename(function, flow, written)
    function.in_ssa = True


def _place_phis(flow: Flow, written: dict[Reg, list[Block]]) -> None:
    frontier: dict[Block, list[Block]] = {block: [] for block in flow.order}
    for block, before in flow.predecessors.items():
        for runner in before if len(before) > 1 else ():
            while runner is not flow.idom[block] and frontier[runner][-1:] != [block]:
                frontier[runner].append(block)
                runner = flow.idom[runner]
    has_phi = {(phi.dst, block) for block in flow.order for phi in block.phis}
    for reg, blocks in written.items():
        for block in blocks:
            for join in frontier[block]:
                if (reg, join) not in has_phi:
                    has_phi.add((reg, join))
                    join.phis.append(Phi(reg, dict.fromkeys(flow.predecessors[join], reg)))
                    blocks.append(join)


def _rename(function: Function, flow: Flow, written: dict[Reg, list[Block]]) -> None:
    # A phi that nothing reads may join a register that a path never wrote; zero stands in for it.
    current: dict[Operand, Operand] = {reg: reg if reg in function.parameters else zero(reg.type) for reg in written}
    undo: list[dict[Operand, Operand]] = []
    for block in walk_dominators(flow):
        if not block:
            current.update(undo.pop())
            continue
        hidden: dict[Operand, Operand] = {}
        undo.append(hidden)
        for each in block.steps():
            if type(each) is Instr:
                each.args = [current.get(arg, arg) for arg in each.args]
            if each.dst in written:
                hidden.setdefault(each.dst, current[each.dst])
                current[each.dst] = each.dst = Reg(each.dst.type, each.dst.name)
        if block.value:
            block.value = current.get(block.value, block.value)
        for target in block.targets:
            for phi in target.phis:
                phi.values[block] = current.get(phi.values[block], phi.values[block])


def from_ssa(function: Function) -> None:
    """Each phi gets a register of its own, which no other edge reads; so no edge needs splitting."""
    flow = Flow(function)
    for block in flow.order:
        joined = [(phi, Reg(phi.dst.type, phi.dst.name)) for phi in block.phis]
        for before in flow.predecessors[block]:
            before.instrs += [Instr(MOVE, carrier, (phi.values[before],), NO_SPAN) for phi, carrier in joined]
        block.instrs[:0] = [Instr(MOVE, phi.dst, (carrier,), NO_SPAN) for phi, carrier in joined]
        block.phis = []
    function.in_ssa = False
