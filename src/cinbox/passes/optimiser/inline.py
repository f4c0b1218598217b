"""Puts the bodies of small functions in the place of hot calls to them.

    %y = square %x        →        %y = %x * %x

Each copied instruction records the calls that it was inlined at, so that an error still shows the whole call stack.
"""

from __future__ import annotations

from functools import cached_property

from ...base.source import NO_SPAN
from ...ir import ops
from ...ir.archive import Member
from ...ir.builder import Builder
from ...ir.flow import Flow, reverse_postorder
from ...ir.model import Block, Callee, Exit, Function, Inlined, Instr, Operand, Phi, Reg, Slot
from ...ir.types import VOID
from .budget import Growth, full_size
from .dead_code import is_pure
from .editing import copy_blocks, inherit_edges, size
from .heat import Heat

# Sizes of the callee, by why it is worth a copy.
_SMALL, _IN_A_LOOP, _CALLED_ONCE, _MARKED = 30, 70, 200, 250
_LARGEST_CALLER = 1200
_LARGEST_SELF_INLINED = 120
_LARGEST_FRAME = 256
_DEEPEST_NESTING = 12  # Of calls inlined within each other. Each level lengthens the record of every instruction.


class _Body:
    """A function in SSA form that is to be copied, and what is measured of it once for all its calls."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.size = size(function.blocks)
        self.full_size = full_size(function.blocks)

    @cached_property
    def slots(self) -> list[Slot]:
        return self.function.slots()

    @cached_property
    def may_move(self) -> bool:
        """What scans the roots stays a call, because references are on the stack only during a call.

        So does the stub of a host call: a program finds which of those it needs by the calls of them.
        """
        stays = any(instr.op is ops.COLLECTS or instr.op is ops.HOST for instr in self.function.instrs())
        return not stays and sum(slot.size for slot in self.slots) <= _LARGEST_FRAME


def size_if_inlinable(function: Function) -> int:
    """For an archive: the size of an optimised function that is not recursive, or 0 if no program would inline it."""
    body = _Body(function)
    is_small = body.size <= (_MARKED if function.inline else _IN_A_LOOP)
    return body.size if is_small and body.may_move and function.in_ssa and not function.cold else 0


class Inliner:
    """Holds the functions that may be inlined so far, and decides at which calls they are."""

    def __init__(self, heat: Heat, growth: Growth) -> None:
        self._heat = heat
        self._growth = growth
        self._bodies: dict[Callee, _Body] = {}
        self._nesting: dict[Function, int] = {}

    def offer(self, function: Function) -> None:
        """Lets later callers inline a function that is optimised and in SSA form, if it is of a kind that may be."""
        stays_a_call = function.cold or function.reenters or function in self._heat.recursive
        if not stays_a_call and self._nesting.get(function, 0) < _DEEPEST_NESTING:
            self._bodies[function] = _Body(function)

    def inline_calls(self, function: Function) -> bool:
        """Inlines the hot calls to functions that were offered, those in the deepest loops first."""
        flow, is_hot = Flow.of(function), self._heat.calls[function] > 1
        calls = [
            (flow.depth(block), instr)
            for block in flow.order
            if not block.cold and (is_hot or block in flow.loop_of) and block not in self._heat.seldom
            for instr in block.instrs
            if instr.op in self._bodies or (type(instr.op) is Member and instr.op.summary.inline_size)
        ]
        room = _LARGEST_CALLER - size(function.blocks)
        chosen: dict[Instr, _Body] = {}
        for depth, call in sorted(calls, key=lambda each: -each[0]):
            callee = call.op
            assert isinstance(callee, Function)
            limit = min(self._largest_inlined(callee, in_loop=depth > 0), max(room, _SMALL // 2))
            body = self._body_within(callee, limit)
            if body and body.may_move and self._growth.grant(function, body.full_size):
                chosen[call] = body
                room -= body.size
        if chosen:
            self._nesting[function] = 1 + max(self._nesting.get(body.function, 0) for body in chosen.values())
            _inline_all(function, chosen)
        return bool(chosen)

    def _body_within(self, callee: Function, limit: int) -> _Body | None:
        """A precompiled function's IR is read only if it is small enough."""
        if isinstance(callee, Member) and callee not in self._bodies:
            if callee.summary.inline_size > limit:
                return None
            callee.complete()
            self._bodies[callee] = _Body(callee)
        body = self._bodies[callee]
        return body if body.size <= limit else None

    def _largest_inlined(self, callee: Function, in_loop: bool) -> int:
        if self._heat.call_sites[callee] == 1 and in_loop and not callee.runtime:
            return _CALLED_ONCE
        if callee.inline:
            return _MARKED
        return _IN_A_LOOP if in_loop else _SMALL

    def inline_recursion(self, function: Function) -> bool:
        """Unfolds a small function into itself, then answers its base case without a call."""
        if function not in self._heat.recursive or function.slots() or not (calls := _calls_to(function, function)):
            return False
        original = _Body(_copy(function))
        changed = False
        for _ in range(3 if len(calls) > 1 and not Flow.of(function).loops else 0):
            if size(function.blocks) + original.size * len(_calls_to(function, function)) <= _LARGEST_SELF_INLINED:
                changed |= self._replace_own_calls(function, original)
        if base_case := _base_case(original.function, function):
            changed |= self._replace_own_calls(function, _Body(base_case))
        return changed

    def _replace_own_calls(self, function: Function, body: _Body) -> bool:
        calls = _calls_to(function, function)
        if not self._growth.grant(function, len(calls) * body.full_size):
            return False
        _inline_all(function, dict.fromkeys(calls, body))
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
    if any(instr.op is ops.SET_SECOND for instr in early[0].instrs):
        b.call(ops.SET_SECOND, b.call(ops.GET_SECOND))
    b.ret(None if function.result is VOID else result)
    wrapper.blocks = reverse_postorder(wrapper)
    return wrapper


def _is_trivial(instrs: list[Instr]) -> bool:
    return len(instrs) <= _SMALL // 4 and all(is_pure(instr) or instr.op is ops.SET_SECOND for instr in instrs)


def _inline_all(function: Function, chosen: dict[Instr, _Body]) -> None:
    for block in list(function.blocks):
        positions = [position for position, instr in enumerate(block.instrs) if instr in chosen]
        for position in reversed(positions):
            _inline(function, block, position, chosen[block.instrs[position]])


def _inline(function: Function, block: Block, position: int, body: _Body) -> None:
    call, callee = block.instrs[position], body.function
    after = Block(block.cold)
    after.instrs = block.instrs[position + 1 :]
    after.end(block.exit, block.value, block.targets)
    inherit_edges(after, block)
    del block.instrs[position:]

    values: dict[Operand, Operand] = dict(zip(callee.parameters, call.args, strict=True))
    for slot in body.slots:
        values[slot] = Slot(slot.name, slot.size, slot.traced)
    copies = list(copy_blocks(callee.blocks, values).values())
    _record_call(copies, call, callee)
    block.end(Exit.JUMP, None, copies[:1])
    returns = [copy for copy in copies if copy.exit is Exit.RETURN]
    _join_second_result(after, returns)
    if call.dst:
        after.phis.append(Phi(call.dst, {copy: copy.value for copy in returns if copy.value}))
    for copy in returns:
        copy.end(Exit.JUMP, None, [after])
    function.blocks += [*copies, after]


def _record_call(copies: list[Block], call: Instr, callee: Function) -> None:
    """Adds the call at the outer end of each record of where the copied code was inlined."""
    if not callee.name:  # The wrapper of a base case is no call of its own.
        for copy in copies:
            copy.span, copy.inlined = NO_SPAN, call.inlined
            for instr in copy.instrs:
                instr.span, instr.inlined = call.span, call.inlined
        return
    records: dict[Inlined | None, Inlined] = {None: Inlined(callee.name, call.span, call.inlined)}

    def extended(inlined: Inlined | None) -> Inlined:
        if inlined and inlined not in records:
            records[inlined] = Inlined(inlined.function, inlined.call, extended(inlined.outer))
        return records[inlined]

    for copy in copies:
        copy.inlined = extended(copy.inlined)
        for instr in copy.instrs:
            instr.inlined = records.get(instr.inlined) or extended(instr.inlined)


def _join_second_result(after: Block, returns: list[Block]) -> None:
    """A second result that every return sets, and that the caller reads at once, becomes a phi too."""
    if not after.instrs or after.instrs[0].op is not ops.GET_SECOND:
        return
    sets = {copy: next((each for each in reversed(copy.instrs) if not is_pure(each)), None) for copy in returns}
    given = {copy: instr for copy, instr in sets.items() if instr and instr.op is ops.SET_SECOND}
    if len(given) == len(returns):
        second = after.instrs.pop(0).dst or Reg(ops.GET_SECOND.result)
        after.phis.append(Phi(second, {copy: instr.args[0] for copy, instr in given.items()}))
        for copy, instr in given.items():
            copy.instrs.remove(instr)
