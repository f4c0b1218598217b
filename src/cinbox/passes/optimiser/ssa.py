"""Into and out of SSA form, where each register is written once and phis join values.

    b0: %i = mov 0                  b0: %i.1 = mov 0
    b1: %i = %i + 1           →     b1: %i.2 = phi b0: %i.1, b1: %i.3
        branch ..., b1, b2              %i.3 = %i.2 + 1

It is the method of Cytron and others: phis go on the dominance frontiers of a register's writes. A pass that copies
code may write a register twice, and then call `to_ssa` again.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...base.source import NO_SPAN
from ...ir import ops
from ...ir.flow import Flow
from ...ir.model import Block, Function, Instr, Operand, Phi, Reg, zero
from .budget import most_phi_operands


def walk_dominators(flow: Flow) -> Iterator[Block | None]:
    """Each block after its dominators and forward predecessors; None when all that a block dominates is done."""
    dominated = flow.dominated
    waiting: list[Block | None] = [flow.order[0]]
    while waiting:
        block = waiting.pop()
        yield block
        if block:
            waiting.append(None)
            waiting += dominated[block][::-1]


def definitions(function: Function) -> dict[Operand, Instr]:
    """The instruction that writes each register of a function in SSA form."""
    return {instr.dst: instr for block in function.blocks for instr in block.instrs if instr.dst}


def to_ssa(function: Function) -> None:
    """Puts the function in SSA form. If its phis would be over budget, it leaves the function out of SSA form."""
    flow = Flow.of(function)
    first = dict.fromkeys(function.parameters, flow.order[0])
    writers: dict[Reg, list[Block]] = {}  # Of the registers that are written more than once.
    for block in flow.order:
        for step in block.steps() if block.phis else block.instrs:
            dst = step.dst
            if dst in first:
                writers.setdefault(dst, [first[dst]]).append(block)
            elif dst:
                first[dst] = block
    if writers:
        joins = _find_joins(flow, writers, most_phi_operands(function))
        if joins is None:
            from_ssa(function)
            return
        for reg, block in joins:
            block.phis.append(Phi(reg, dict.fromkeys(flow.predecessors[block], reg)))
        _rename(function, flow, writers)
    function.in_ssa = True


def _find_joins(flow: Flow, writers: dict[Reg, list[Block]], budget: int) -> list[tuple[Reg, Block]] | None:
    """Where each register needs a new phi, or None if that is over budget."""
    idom = flow.idom
    frontiers: dict[Block, list[Block]] = {}
    has_phi: dict[Reg, set[Block]] = {reg: set() for reg in writers}
    for join, sources in flow.predecessors.items():
        for phi in join.phis:
            if phi.dst in has_phi:
                has_phi[phi.dst].add(join)
        for block in sources if len(sources) > 1 else ():
            while block is not idom[join] and (frontier := frontiers.setdefault(block, []))[-1:] != [join]:
                frontier.append(join)
                block = idom[block]
                budget -= 1
        if budget < 0:
            return None
    joins = []
    for reg, blocks in writers.items():
        placed, waiting = has_phi[reg], list(dict.fromkeys(blocks))
        for block in waiting:
            for join in frontiers.get(block, ()):
                if join not in placed:
                    placed.add(join)
                    waiting.append(join)
                    joins.append((reg, join))
                    budget -= len(flow.predecessors[join])
        if budget < 0:
            return None
    return joins


def _rename(function: Function, flow: Flow, renamed: Iterable[Reg]) -> None:
    """Gives each write of these registers a fresh one, and each read the one that reaches it."""
    # A phi that nothing reads may join a register that a path never wrote; zero stands in for it.
    parameters = set(function.parameters)
    current: dict[Operand, Operand] = {reg: reg if reg in parameters else zero(reg.type) for reg in renamed}
    read = current.get
    undo: list[dict[Operand, Operand]] = []
    for block in walk_dominators(flow):
        if not block:
            current.update(undo.pop())
            continue
        hidden: dict[Operand, Operand] = {}
        undo.append(hidden)
        for step in block.steps() if block.phis else block.instrs:
            if type(step) is Instr:
                step.args = [*map(read, step.args, step.args)]
            if (dst := step.dst) in current:
                hidden.setdefault(dst, current[dst])
                current[dst] = step.dst = Reg(dst.type, dst.name)
        if block.value:
            block.value = read(block.value, block.value)
        for target in block.targets if len(block.targets) <= 2 else set(block.targets):
            for phi in target.phis:
                value = phi.values[block]
                phi.values[block] = read(value, value)


def from_ssa(function: Function) -> None:
    """Replaces phis by moves. Each gets a register of its own, which no other edge reads; so no edge is split."""
    for block, sources in Flow.of(function).predecessors.items():
        if not block.phis:
            continue
        carriers = [(phi, Reg(phi.dst.type, phi.dst.name)) for phi in block.phis]
        for source in sources:
            source.instrs += [Instr(ops.MOVE, carrier, (phi.values[source],), NO_SPAN) for phi, carrier in carriers]
        block.instrs[:0] = [Instr(ops.MOVE, phi.dst, (carrier,), NO_SPAN) for phi, carrier in carriers]
        block.phis = []
    function.in_ssa = False
