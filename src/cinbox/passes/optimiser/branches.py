"""Passes that leave fewer blocks and branches, and the one that finds the cold blocks.

merge_blocks    b0: x; jump b1    b1: y                        →   b0: x; y
thread_jumps    b0: jump b2       b2: %c = phi b0: true, ...   →   b0: jump b3
                                      branch %c, b3, b4
make_selects    if (%c) %x = %a + 1                            →   %x = select %c, %a + 1, %x
"""

from __future__ import annotations

from ...base.source import NO_SPAN
from ...ir import ops
from ...ir.flow import Flow
from ...ir.intrinsics import Intrinsic
from ...ir.model import Block, Const, Exit, Function, Instr, Operand, Reg
from ...ir.types import BOOL, I64
from .dead_code import DIVISIONS, is_pure
from .editing import inherit_edges
from .ssa import to_ssa

_LONGEST_THREADED = 4
_MOST_THREADED_PHIS = 64
_MOST_SPECULATED = 6  # Instructions and selects that replace one branch.
_MOST_PHIS_SPREAD = 2_000  # Operands that phis gain when many edges skip one empty block.
_SLOW = {*DIVISIONS, ops.FLOAT_DIV, ops.FLOAT_SQRT, ops.FLOAT_TO_INT, ops.LOAD_FIXED, ops.STRING_SIZE, ops.STRING_BYTES}
_KEEP_THE_BITS = {ops.MOVE, ops.REF_TO_INT, ops.INT_TO_REF, ops.STRING_TO_REF, ops.REF_TO_STRING}


def mark_cold(function: Function) -> None:
    """Marks the arms of branches that fail or call a cold function, and the blocks that only cold blocks lead to."""
    flow = Flow.of(function)
    for block in flow.order[1:]:
        sources = flow.predecessors[block]
        if len(sources) > 1:
            sources = [each for each in sources if flow.number[each] < flow.number[block]]
        if len(sources) > 1:
            block.cold = block.cold or all(each.cold for each in sources)
        elif sources[0].cold:
            block.cold = True
        elif len(sources[0].targets) > 1 and _is_rare(block):
            ends_a_loop = block.targets and flow.depth(block) < flow.depth(sources[0])
            block.cold = block.cold or not ends_a_loop


def _is_rare(block: Block) -> bool:
    return block.exit is Exit.STOP or any(isinstance(each.op, Function) and each.op.cold for each in block.instrs)


def merge_blocks(function: Function) -> None:
    """Joins each block with a successor that nothing else leads to, and lets jumps skip empty blocks."""
    flow = Flow.of(function)
    merged: set[Block] = set()
    for block in flow.order:
        while block.exit is Exit.JUMP and block not in merged and len(flow.predecessors[block.targets[0]]) == 1:
            merged.add(block.targets[0])
            _absorb(block, block.targets[0])
    blocks = [block for block in flow.order if block not in merged]
    # If only some edges skipped a header, its loop would have two ways in.
    empty = set(filter(_only_jumps, blocks)).difference([loop.header for loop in flow.loops])
    room = _MOST_PHIS_SPREAD
    for block in reversed(blocks) if empty else ():  # So that an empty block already jumps past those after it.
        if empty.isdisjoint(block.targets):
            continue
        targets = dict(zip(block.targets, block.targets, strict=True))
        reached = set(targets)
        for skipped in [target for target in targets if target in empty]:
            target = skipped.targets[0]
            spread = len(target.phis) if len(flow.predecessors[skipped]) > 1 else 0
            if spread > room or (target.phis and target in reached):
                continue  # A phi has one value for each block, not for each edge.
            room -= spread
            reached.add(target)
            targets[skipped] = target
            for phi in target.phis:
                phi.values[block] = phi.values[skipped]
        block.targets = [targets[target] for target in block.targets]
    if merged or empty:
        Flow.of(function)  # It drops the blocks that are no longer reached, and the next pass needs it anyway.


def _absorb(block: Block, following: Block) -> None:
    block.instrs += [Instr(ops.MOVE, phi.dst, [phi.values[block]], NO_SPAN) for phi in following.phis]
    block.instrs += following.instrs
    block.exit, block.value, block.targets = following.exit, following.value, following.targets
    for target in set(block.targets):
        for phi in target.phis:
            phi.values[block] = phi.values.pop(following)


def _only_jumps(block: Block) -> bool:
    if block.instrs or block.phis or block.exit is not Exit.JUMP:
        return False
    return block.targets[0].cold == block.cold


def thread_jumps(function: Function) -> bool:
    """Where a short block tests a constant that a predecessor gave its phi, that predecessor jumps to the outcome."""
    flow = Flow.of(function)
    headers = {loop.header for loop in flow.loops}
    changed = False
    for block in flow.order:
        if block.exit is not Exit.BRANCH or not block.phis or block in headers or len(block.instrs) > _LONGEST_THREADED:
            continue
        if len(block.phis) + len(block.targets[0].phis) + len(block.targets[1].phis) > _MOST_THREADED_PHIS:
            continue
        for source in flow.predecessors[block]:
            outcome = _outcome(block, source) if block in source.targets else None
            if outcome is not None and block.target_if(outcome) not in headers:
                shortcut = Block(source.cold)
                shortcut.instrs = [Instr(ops.MOVE, phi.dst, [phi.values[source]], NO_SPAN) for phi in block.phis]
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
    for instr in block.instrs if known else ():
        values = [arg.value if type(arg) is Const else known.get(arg) for arg in instr.args]
        if type(instr.op) is not Intrinsic or not instr.dst or not values or None in values:
            continue
        result = None
        if instr.op in _KEEP_THE_BITS:
            result = values[0]
        elif instr.op.fold:
            result = instr.op.fold(*values)
        if result is not None:
            known[instr.dst] = result
    return bool(known[block.value]) if block.value in known else None


def make_selects(function: Function) -> bool:
    """Computes both arms of a branch, where they are a few cheap operations: a misprediction would cost more."""
    flow = Flow.of(function)
    before = flow.predecessors
    changed = False
    for block in reversed(flow.order):
        if block.exit is not Exit.BRANCH or not block.value:
            continue
        if block.targets[0].exit is not Exit.JUMP and block.targets[1].exit is not Exit.JUMP:
            continue
        arms = [target if _is_light(target, before) and target.cold == block.cold else None for target in block.targets]
        joins = [arm.targets[0] if arm else target for arm, target in zip(arms, block.targets, strict=True)]
        join = joins[0]
        if join is not joins[1] or not any(arms):
            continue
        choices = [(phi, phi.values[arms[0] or block], phi.values[arms[1] or block]) for phi in join.phis]
        differing = [(phi, first, second) for phi, first, second in choices if first is not second]
        instrs = [instr for arm in dict.fromkeys(arms) if arm for instr in arm.instrs]  # Both may be one block.
        compared = _compared_floats(block)
        are_cheap = all(phi.dst.type in (I64, BOOL) or {*values} == compared for phi, *values in differing)
        if not are_cheap or len(instrs) + len(differing) > _MOST_SPECULATED:
            continue
        if compared and block.instrs[-1].op is ops.FLOAT_GT:  # The engine finds a minimum or a maximum only by `<`.
            test = block.instrs[-1]
            test.op, test.args = ops.FLOAT_LT, test.args[::-1]
        block.instrs += instrs
        for phi, first, second in choices:
            phi.values[block] = first if first is second else _select(block, block.value, first, second)
        block.end(Exit.JUMP, None, [join])
        changed = True
    return changed


def _compared_floats(block: Block) -> set[Operand]:
    """The floats whose order the branch tests. Only a choice between those two takes the processor no branch."""
    test = block.instrs[-1] if block.instrs else None
    if test and test.dst is block.value and test.op in (ops.FLOAT_LT, ops.FLOAT_GT):
        return set(test.args)
    return set()


def _is_light(block: Block, before: dict[Block, list[Block]]) -> bool:
    if block.exit is not Exit.JUMP or len(before[block]) > 1 or block.phis or len(block.instrs) > _MOST_SPECULATED:
        return False
    return all(map(_is_cheap, block.instrs))


def _is_cheap(instr: Instr) -> bool:
    return is_pure(instr) and instr.op not in _SLOW


def _select(block: Block, condition: Operand, first: Operand, second: Operand) -> Reg:
    chosen = Reg(first.type)
    block.instrs.append(Instr(ops.SELECT[first.type], chosen, [condition, first, second], NO_SPAN))
    return chosen
