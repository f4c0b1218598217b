"""Changes to the control flow of a function in SSA form that keep its phis right."""

from __future__ import annotations

from collections.abc import Callable

from ...ir.flow import Flow, Loop
from ...ir.model import Block, Exit, Function, Inlined, Instr, Operand, Phi, Reg


def size(blocks: list[Block]) -> int:
    """Roughly the machine instructions on the paths that matter."""
    return sum(len(block.instrs) + 1 for block in blocks if not block.cold)


def inherit_edges(block: Block, original: Block) -> None:
    """The phis of `block`'s targets take from it what they take from `original`."""
    for target in block.targets:
        for phi in target.phis:
            if original in phi.values:
                phi.values[block] = phi.values[original]


def copy_blocks(
    blocks: list[Block],
    values: dict[Operand, Operand],
    inlined: Callable[[Inlined | None], Inlined | None] = lambda inlined: inlined,
) -> dict[Block, Block]:
    """Registers that `values` does not map get fresh ones. Jumps out of the blocks keep their targets."""
    copies = {block: Block(block.cold) for block in blocks}
    for block in blocks:
        for each in block.steps():
            if each.dst and each.dst not in values:
                values[each.dst] = Reg(each.dst.type, each.dst.name)
    for block, copy in copies.items():
        copy.span, copy.inlined, copy.finite = block.span, inlined(block.inlined), block.finite
        for phi in block.phis:
            joined = {copies.get(before, before): values.get(value, value) for before, value in phi.values.items()}
            copy.phis.append(Phi(_register(values[phi.dst]), joined))
        for instr in block.instrs:
            dst = _register(values[instr.dst]) if instr.dst else None
            args = [values.get(arg, arg) for arg in instr.args]
            copy.instrs.append(Instr(instr.op, dst, args, instr.span, inlined(instr.inlined)))
        value = values.get(block.value, block.value) if block.value else None
        copy.end(block.exit, value, [copies.get(target, target) for target in block.targets])
    for block, copy in copies.items():
        for target in copy.targets:
            for phi in target.phis if target in block.targets else ():
                phi.values[copy] = values.get(phi.values[block], phi.values[block])
    return copies


def _register(operand: Operand) -> Reg:
    assert isinstance(operand, Reg)
    return operand


def preheader(function: Function, flow: Flow, loop: Loop) -> Block:
    """A new, empty block through which the loop is entered."""
    header, block = loop.header, Block(loop.header.cold)
    entries = [before for before in flow.predecessors[header] if before not in loop.latches]
    entries = [before for before in header.phis[0].values if before in entries] if header.phis else entries
    for phi in header.phis:
        entering = {before: phi.values.pop(before) for before in entries}
        if len(entries) > 1:
            block.phis.append(Phi(Reg(phi.dst.type, phi.dst.name), entering))
        phi.values[block] = block.phis[-1].dst if len(entries) > 1 else entering[entries[0]]
    for before in entries:
        before.retarget(header, block)
    block.end(Exit.JUMP, None, [header])
    function.blocks.append(block)
    return block
