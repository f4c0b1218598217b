"""Turns a hot call by number into direct calls, if the program has only a few functions that it could reach.

                                      if %code == &double:
    %y = cms#call %code, %f, %x   →       %y = double %f, %x
                                      else:
                                          %y = square %f, %x

wasmtime's indirect call is a chain of dependent loads, and the passes must assume that it writes everything, collects
and recurses. A direct call has none of that, and may be inlined. A program that cannot forge a number only ever calls a
function of the call's own type, so the last candidate needs no test.

This runs before SSA form and before the call graph is ordered, since it adds edges to that.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...ir import ops
from ...ir.builder import Builder
from ...ir.flow import Flow
from ...ir.model import Block, Function, FunctionRef, Instr
from ...ir.types import VOID, Type
from .heat import Heat

_MOST_CANDIDATES = 12  # A longer run of tests costs as much as the indirect call.
_MOST_DIRECT_CALLS = 400  # In the whole program. The hottest functions are served first.


def devirtualise(hottest_first: list[Function], numbered: Iterable[Function], heat: Heat) -> list[Function]:
    """Rewrites the hot calls by number in these functions, and returns those that it changed."""
    by_type: dict[tuple[Type, ...], list[Function]] = {}
    for function in numbered:
        by_type.setdefault((*function.parameter_types, function.result), []).append(function)

    changed: dict[Function, None] = {}
    room = _MOST_DIRECT_CALLS
    for function in hottest_first:
        for block, position in list(_hot_calls(function, heat)):
            candidates = by_type.get(_type_of(block.instrs[position]), [])
            if 0 < len(candidates) <= min(_MOST_CANDIDATES, room):
                _call_directly(function, block, position, candidates)
                room -= len(candidates)
                changed[function] = None
    return list(changed)


def _hot_calls(function: Function, heat: Heat) -> Iterator[tuple[Block, int]]:
    """Each block's come last first, so that splitting it at one leaves the positions of the rest."""
    for block in function.blocks:
        positions = [position for position, instr in enumerate(block.instrs) if instr.op is ops.CALL]
        if not positions or block.cold or block in heat.seldom:
            continue
        if heat.calls[function] > 1 or block in Flow.of(function).loop_of:
            yield from ((block, position) for position in reversed(positions))


def _type_of(call: Instr) -> tuple[Type, ...]:
    return (*[arg.type for arg in call.args[1:]], call.dst.type if call.dst else VOID)


def _call_directly(function: Function, block: Block, position: int, candidates: list[Function]) -> None:
    call, *following = block.instrs[position:]
    del block.instrs[position:]
    number, *args = call.args
    # The read of a second result stays next to each call, where the inliner looks for it.
    second = following.pop(0) if following and following[0].op is ops.GET_SECOND else None

    b = Builder(function, block)
    b.span, b.inlined = call.span, call.inlined
    after = b.new_block()
    after.instrs = following
    after.end(block.exit, block.value, block.targets)

    def call_and_join(callee: Function) -> None:
        b.call_into(call.dst, callee, *args)
        if second:
            b.call_into(second.dst, ops.GET_SECOND)
        b.jump(after)

    for candidate in candidates[:-1]:
        otherwise = b.new_block()
        b.guard(b.call(ops.INT_EQ, number, FunctionRef(candidate)), otherwise)
        call_and_join(candidate)
        b.block = otherwise
    call_and_join(candidates[-1])
