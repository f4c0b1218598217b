"""Puts the bodies of small functions in the place of hot calls to them."""

from __future__ import annotations

from collections import Counter
from functools import cache

from ...base.source import NO_SPAN
from ...ir import ops
from ...ir.builder import Builder
from ...ir.flow import Flow
from ...ir.model import Block, Exit, Function, Inlined, Instr, Operand, Phi, Reg, Slot
from ...ir.types import VOID
from .dead_code import is_pure
from .editing import copy_blocks, inherit_edges, size

# Sizes of the callee, by why it is worth a copy.
_SMALL, _IN_A_LOOP, _CALLED_ONCE, _MARKED = 30, 70, 200, 250
_LARGEST_CALLER = 1200
_LARGEST_SELF_INLINED = 120
_LARGEST_FRAME = 256
_SET_SECOND, _GET_SECOND = ops.SET_SECOND, ops.GET_SECOND


def inline_calls(function: Function, ready: set[Function], calls: Counter[Function], is_hot: bool) -> None:
    """`ready` holds the callees that are optimised already, and are no part of a recursion."""
    flow = Flow(function)
    room = _LARGEST_CALLER - size(function.blocks)
    chosen: dict[Instr, Function] = {}
    for block in sorted(flow.order, key=flow.depth, reverse=True):
        depth = flow.depth(block)
        if block.cold or not (depth or is_hot):
            continue
        for instr in block.instrs:
            callee = instr.op
            if type(callee) is not Function or callee not in ready or callee.cold or callee.reenters:
                continue
            limit = _largest_inlined(callee, calls[callee], in_loop=depth > 0)
            cost = size(callee.blocks)
            if cost <= min(limit, max(room, _SMALL // 2)) and _may_move(callee):
                chosen[instr] = callee
                room -= cost
    _inline_all(function, chosen)


def _largest_inlined(callee: Function, calls: int, in_loop: bool) -> int:
    if calls == 1 and in_loop and not callee.runtime:
        return _CALLED_ONCE
    if callee.inline:
        return _MARKED
    return _IN_A_LOOP if in_loop else _SMALL


def _may_move(callee: Function) -> bool:
    """What scans the roots stays a call, because references are on the stack only during a call."""
    scans_roots = any(instr.op.name == "rt#collects" for instr in callee.instrs())
    return not scans_roots and sum(slot.size for slot in callee.slots()) <= _LARGEST_FRAME


def inline_recursion(function: Function) -> bool:
    """Unfolds a small function into itself, then answers its base case without a call."""
    if function.slots() or not (sites := _calls_to(function, function)):
        return False
    original = _copy(function)
    body = size(original.blocks)
    for _ in range(3 if len(sites) > 1 and not Flow(original).loops else 0):
        sites = _calls_to(function, function)
        if size(function.blocks) + body * len(sites) > _LARGEST_SELF_INLINED:
            break
        _inline_all(function, dict.fromkeys(sites, original))
    if base_case := _base_case(original, function):
        _inline_all(function, dict.fromkeys(_calls_to(function, function), base_case))
    return True


def _calls_to(function: Function, callee: Function) -> list[Instr]:
    return [instr for block in function.blocks if not block.cold for instr in block.instrs if instr.op is callee]


def _copy(function: Function) -> Function:
    copy = Function(function.name, function.parameters, function.result, function.span)
    copy.blocks = list(copy_blocks(function.blocks, {}).values())
    return copy


def _base_case(original: Function, function: Function) -> Function | None:
    """A function that returns at once where `original` does, and otherwise calls `function`."""
    if original.blocks[0].exit is not Exit.BRANCH:
        return None
    wrapper = _copy(original)
    wrapper.name = ""
    entry = wrapper.blocks[0]
    early = [each for each in entry.targets if each.exit is Exit.RETURN and _is_trivial(entry.instrs + each.instrs)]
    if not early:
        return None
    b = Builder(wrapper)
    entry.targets[1 if entry.targets[0] is early[0] else 0] = b.block
    result = b.call(function, *wrapper.parameters)
    if any(instr.op is _SET_SECOND for instr in early[0].instrs):
        b.call(_SET_SECOND, b.call(_GET_SECOND))
    b.ret(None if function.result is VOID else result)
    Flow(wrapper)
    return wrapper


def _is_trivial(instrs: list[Instr]) -> bool:
    return len(instrs) <= _SMALL // 4 and all(is_pure(instr) or instr.op is _SET_SECOND for instr in instrs)


def _inline_all(function: Function, chosen: dict[Instr, Function]) -> None:
    for block in list(function.blocks):
        for position in reversed(range(len(block.instrs))):
            if block.instrs[position] in chosen:
                _inline(function, block, position, chosen[block.instrs[position]])


def _inline(function: Function, block: Block, position: int, callee: Function) -> None:
    call = block.instrs[position]
    after = Block(block.cold)
    after.instrs = block.instrs[position + 1 :]
    after.end(block.exit, block.value, block.targets)
    inherit_edges(after, block)
    del block.instrs[position:]

    @cache
    def inside(inlined: Inlined | None) -> Inlined | None:
        if inlined:
            return Inlined(inlined.function, inlined.call, inside(inlined.outer))
        return Inlined(callee.name, call.span, call.inlined) if callee.name else call.inlined

    values: dict[Operand, Operand] = dict(zip(callee.parameters, call.args, strict=True))
    values |= {slot: Slot(slot.name, slot.size, slot.traced) for slot in callee.slots()}
    copies = list(copy_blocks(callee.blocks, values, inside).values())
    if not callee.name:  # The wrapper of a base case is no call of its own.
        for copy in copies:
            copy.span = NO_SPAN
            for instr in copy.instrs:
                instr.span, instr.inlined = call.span, call.inlined
    block.end(Exit.JUMP, None, copies[:1])
    returns = [copy for copy in copies if copy.exit is Exit.RETURN]
    _join_second_result(after, returns)
    if call.dst:
        after.phis.append(Phi(call.dst, {copy: copy.value for copy in returns if copy.value}))
    for copy in returns:
        copy.end(Exit.JUMP, None, [after])
    function.blocks += [*copies, after]


def _join_second_result(after: Block, returns: list[Block]) -> None:
    sets = {copy: next((each for each in reversed(copy.instrs) if not is_pure(each)), None) for copy in returns}
    given = {copy: instr for copy, instr in sets.items() if instr and instr.op is _SET_SECOND}
    if after.instrs and after.instrs[0].op is _GET_SECOND and len(given) == len(returns):
        second = after.instrs.pop(0).dst or Reg(_GET_SECOND.result)
        after.phis.append(Phi(second, {copy: instr.args[0] for copy, instr in given.items()}))
        for copy, instr in given.items():
            copy.instrs.remove(instr)
