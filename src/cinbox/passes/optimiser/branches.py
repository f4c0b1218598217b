"""Fewer blocks and branches: merging, jumps past a known test, and short arms as `select`."""

from __future__ import annotations

from ...base.source import NO_SPAN
from ...ir.flow import Flow, predecessors, reverse_postorder
from ...ir.intrinsics import INTRINSICS, MOVE, Intrinsic
from ...ir.model import Block, Const, Exit, Function, Instr, Operand, Reg
from ...ir.types import BOOL, I64
from .dead_code import is_pure
from .editing import inherit_edges
from .ssa import to_ssa

_LONGEST_THREADED = 4
_MOST_SPECULATED = 6  # Instructions and selects that replace one branch.
_SLOW = ("div", "rem", "sqrt", "load", "string", "trunc")


def mark_cold(function: Function) -> None:
    """A block is cold if it calls a cold function or fails, or if only cold blocks lead to it."""
    flow = Flow(function)
    for block in flow.order[1:]:
        forward = [each for each in flow.predecessors[block] if flow.number[each] < flow.number[block]]
        is_rare = block.exit is Exit.STOP or any(type(each.op) is Function and each.op.cold for each in block.instrs)
        is_arm = len(forward) == 1 and len(forward[0].targets) > 1
        is_optional = is_arm and not (block.targets and flow.depth(block) < flow.depth(forward[0]))
        block.cold = block.cold or (is_rare and is_optional) or all(each.cold for each in forward)


def merge_blocks(function: Function) -> None:
    blocks = reverse_postorder(function)
    before = predecessors(blocks)
    merged: set[Block] = set()
    for block in blocks:
        while block not in merged and block.exit is Exit.JUMP and len(before[following := block.targets[0]]) == 1:
            block.instrs += [Instr(MOVE, phi.dst, [phi.values[block]], NO_SPAN) for phi in following.phis]
            block.instrs += following.instrs
            block.end(following.exit, following.value, following.targets)
            _take_edges(block, following, before)
            merged.add(following)
    for block in blocks[1:]:
        target = block.targets[0] if block.exit is Exit.JUMP else block
        is_empty = not (block in merged or block.instrs or block.phis or target is block or block.cold != target.cold)
        if is_empty and not (target.phis and any(target in source.targets for source in before[block])):
            for source in before[block]:
                source.retarget(block, target)
                for phi in target.phis:
                    phi.values[source] = phi.values[block]
            others = [each for each in before[target] if each is not block]
            before[target] = list(dict.fromkeys([*others, *before[block]]))
            merged.add(block)
    function.blocks = [block for block in blocks if block not in merged]


def _take_edges(block: Block, absorbed: Block, before: dict[Block, list[Block]]) -> None:
    for target in dict.fromkeys(block.targets):
        before[target][before[target].index(absorbed)] = block
        for phi in target.phis:
            phi.values[block] = phi.values.pop(absorbed)


def thread_jumps(function: Function) -> bool:
    """Where a short block tests a constant that a predecessor gave its phi, that predecessor jumps to the outcome."""
    flow = Flow(function)
    headers = {loop.header for loop in flow.loops}
    changed = False
    for block in flow.order[:]:
        if block.exit is not Exit.BRANCH or not block.phis or block in headers or len(block.instrs) > _LONGEST_THREADED:
            continue
        for source in flow.predecessors[block]:
            outcome = _outcome(block, source) if block in source.targets else None
            if outcome is not None and block.target_if(outcome) not in headers:
                shortcut = Block(source.cold)
                shortcut.instrs = [Instr(MOVE, phi.dst, [phi.values[source]], NO_SPAN) for phi in block.phis]
                shortcut.instrs += [Instr(i.op, i.dst, i.args, i.span, i.inlined) for i in block.instrs]
                shortcut.end(Exit.JUMP, None, [block.target_if(outcome)])
                inherit_edges(shortcut, block)
                source.retarget(block, shortcut)
                function.blocks.append(shortcut)
                changed = True
    if changed:
        to_ssa(function)
    return changed


def _outcome(block: Block, source: Block) -> bool | None:
    """How the block's branch goes when control comes from `source`, if constants decide that."""
    known: dict[Operand, int | float] = {
        phi.dst: value.value for phi in block.phis if type(value := phi.values[source]) is Const
    }
    for instr in block.instrs:
        values = [arg.value if type(arg) is Const else known.get(arg) for arg in instr.args]
        if type(instr.op) is not Intrinsic or not instr.dst or not values or None in values:
            continue
        if instr.op.primitive in ("cast", "move"):
            result = values[0]
        else:
            result = instr.op.fold(*values) if instr.op.fold else None
        if result is not None:
            known[instr.dst] = result
    return bool(known[block.value]) if block.value in known else None


def make_selects(function: Function) -> bool:
    """A branch whose arms only compute a few integers costs more than both arms do, whenever it is mispredicted."""
    blocks = reverse_postorder(function)
    before = predecessors(blocks)
    changed = False
    for block in reversed(blocks):
        if block.exit is not Exit.BRANCH or not block.value:
            continue
        arms = [target if _is_light(target, before) and target.cold == block.cold else None for target in block.targets]
        joins = [arm.targets[0] if arm else target for arm, target in zip(arms, block.targets, strict=True)]
        join = joins[0]
        if join is not joins[1] or not any(arms):
            continue
        choices = [(phi, phi.values[arms[0] or block], phi.values[arms[1] or block]) for phi in join.phis]
        differing = [phi for phi, first, second in choices if first is not second]
        instrs = [instr for arm in arms if arm for instr in arm.instrs]
        are_integers = all(phi.dst.type in (I64, BOOL) for phi in differing)
        if not are_integers or len(instrs) + len(differing) > _MOST_SPECULATED:
            continue
        block.instrs += instrs
        for phi, first, second in choices:
            phi.values[block] = first if first is second else _select(block, block.value, first, second)
        block.end(Exit.JUMP, None, [join])
        changed = True
    return changed


def _is_light(block: Block, before: dict[Block, list[Block]]) -> bool:
    if block.exit is not Exit.JUMP or len(before[block]) > 1 or block.phis:
        return False
    return all(map(_is_cheap, block.instrs))


def _is_cheap(instr: Instr) -> bool:
    op = instr.op
    return type(op) is Intrinsic and is_pure(instr) and not any(slow in op.primitive for slow in _SLOW)


def _select(block: Block, condition: Operand, first: Operand, second: Operand) -> Reg:
    chosen = Reg(first.type)
    block.instrs.append(Instr(INTRINSICS[f"{first.type.name}#select"], chosen, [condition, first, second], NO_SPAN))
    return chosen
