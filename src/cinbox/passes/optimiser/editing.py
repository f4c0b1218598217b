"""Changes to the control flow of a function in SSA form that keep its phis right."""

from __future__ import annotations

from ...ir.flow import Flow, Loop
from ...ir.model import Block, Exit, Function, Instr, Operand, Phi, Reg


def size(blocks: list[Block]) -> int:
    """Roughly the machine instructions on the paths that matter."""
    return sum([len(block.instrs) + 1 for block in blocks if not block.cold])


def inherit_edges(block: Block, original: Block) -> None:
    """The phis of `block`'s targets take from it what they take from `original`."""
    for target in set(block.targets):
        for phi in target.phis:
            if original in phi.values:
                phi.values[block] = phi.values[original]


def copy_blocks(blocks: list[Block], values: dict[Operand, Operand]) -> dict[Block, Block]:
    """Returns a copy of each block, in which `values` replaces operands. Jumps out of the blocks keep their targets.

    Each register that the blocks write, and that `values` does not map, gets a fresh one, which is added to `values`.
    """
    copies = {block: Block(block.cold) for block in blocks}
    written: dict[Reg | None, Reg] = {}
    for block in blocks:
        for step in block.steps() if block.phis else block.instrs:
            if dst := step.dst:
                replacement = values.get(dst) or Reg(dst.type, dst.name)
                assert type(replacement) is Reg
                values[dst] = written[dst] = replacement
    read = values.get
    for block, copy in copies.items():
        copy.span, copy.inlined, copy.finite = block.span, block.inlined, block.finite
        for phi in block.phis:
            joined = {copies.get(source, source): read(value, value) for source, value in phi.values.items()}
            copy.phis.append(Phi(written[phi.dst], joined))
        copy.instrs = [
            Instr(each.op, written.get(each.dst), [*map(read, each.args, each.args)], each.span, each.inlined)
            for each in block.instrs
        ]
        copy.exit, copy.value = block.exit, block.value and read(block.value, block.value)
        copy.targets = [*map(copies.get, block.targets, block.targets)]
        for target in block.targets:
            if target not in copies:
                for phi in target.phis:
                    phi.values[copy] = read(phi.values[block], phi.values[block])
    return copies


def read_outside(flow: Flow, homes: dict[Operand, Loop]) -> set[Operand]:
    """Those of the registers that are read outside the innermost loop that writes them."""
    found: set[Operand] = set()
    for block in flow.order:
        loop = flow.loop_of.get(block)
        reads = [block.value] if block.value else []
        for phi in block.phis:
            reads += phi.values.values()
        for instr in block.instrs:
            reads += instr.args
        found.update([reg for reg in homes.keys() & reads if homes[reg] is not loop])
    return found


def preheader(function: Function, flow: Flow, loop: Loop) -> Block:
    """A new, empty block through which the loop is entered."""
    header, block = loop.header, Block(loop.header.cold)
    entries = [before for before in flow.predecessors[header] if flow.number[before] < flow.number[header]]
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
