"""Turns a call by number into direct calls, if the program has only a few functions that it could reach.

                                      if %code == 1:
    %y = cms#call %code, %f, %x   →       %y = double %f, %x
                                      else:
                                          %y = square %f, %x

wasmtime's indirect call is a chain of dependent loads, and the passes must assume that it writes everything, collects
and recurses. A direct call has none of that, and may be inlined. A program that cannot forge a number only ever calls a
function of the call's own type, so the last candidate needs no test.

Most programs have so few such calls that all of them are rewritten. The numbers are then plain constants, so a function
is optimised only if its calls are hot, and is dropped once all are inlined. Otherwise only hot calls are rewritten.

This runs before SSA form and before the call graph is ordered, since it adds edges to that.
"""

from __future__ import annotations

from ...abi.layout import WORD
from ...ir import ops
from ...ir.builder import Builder
from ...ir.flow import Flow
from ...ir.graphs import Reach, callees, components
from ...ir.model import Block, Function, FunctionRef, Instr, Operand, integer
from ...ir.types import VOID, Type
from .heat import Heat

_MOST_CANDIDATES = 24  # A longer run of tests costs as much as the indirect call.
_MOST_DIRECT_CALLS = 400  # In the whole program.


class _Site:
    """A call by number, and the functions that it may reach."""

    def __init__(self, function: Function, block: Block, position: int, candidates: list[Function]) -> None:
        self.function = function
        self.block = block
        self.position = position
        self.candidates = candidates


def devirtualise(reach: Reach, called_often: list[Function]) -> list[Function]:
    """Rewrites calls by number, and returns the functions that had them. It may empty `reach.numbered`."""
    sites = _find_sites(reach)
    counts = [len(site.candidates) for site in sites]
    rewrites_all = max(counts, default=0) <= _MOST_CANDIDATES and sum(counts) <= _MOST_DIRECT_CALLS
    if not rewrites_all:
        heat = Heat(list(components(reach.functions, callees)), [*called_often, *reach.numbered])
        sites = _hottest(sites, heat)
    for site in sorted(sites, key=lambda site: -site.position):  # Splitting a block leaves the earlier positions.
        _call_directly(site.function, site.block, site.position, site.candidates)
    if rewrites_all:
        _make_numbers_constant(reach)
    return list(dict.fromkeys(site.function for site in sites))


def _find_sites(reach: Reach) -> list[_Site]:
    """A call without candidates is left out: its function value can only be null, so it is never reached."""
    by_type: dict[tuple[Type, ...], list[Function]] = {}
    for function in reach.numbered:
        by_type.setdefault((*function.parameter_types, function.result), []).append(function)
    return [
        _Site(function, block, position, candidates)
        for function in reach.functions
        for block in function.blocks
        for position, instr in enumerate(block.instrs)
        if instr.op is ops.CALL and (candidates := by_type.get(_type_of(instr)))
    ]


def _hottest(sites: list[_Site], heat: Heat) -> list[_Site]:
    """The hot sites that the budget allows."""
    chosen, room = [], _MOST_DIRECT_CALLS
    for site in sorted(sites, key=lambda site: -heat.peak[site.function]):
        repeats = heat.calls[site.function] > 1 or site.block in Flow.of(site.function).loop_of
        is_hot = repeats and not site.block.cold and site.block not in heat.seldom
        if is_hot and len(site.candidates) <= min(_MOST_CANDIDATES, room):
            chosen.append(site)
            room -= len(site.candidates)
    return chosen


def _make_numbers_constant(reach: Reach) -> None:
    def constant(operand: Operand) -> Operand:
        return integer(reach.numbered[operand.function]) if type(operand) is FunctionRef else operand

    for function in reach.functions:
        for block in function.blocks:
            for instr in block.instrs:
                if FunctionRef in map(type, instr.args):
                    instr.args = [*map(constant, instr.args)]
            block.value = block.value and constant(block.value)
    for datum in reach.data:
        for offset, (target, addend) in list(datum.links.items()):
            if type(target) is FunctionRef:
                number = (reach.numbered[target.function] + addend).to_bytes(WORD, "little")
                datum.content[offset] = number + datum.content.get(offset, b"")[WORD:]
                del datum.links[offset]
    reach.numbered.clear()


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
