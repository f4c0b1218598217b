"""Makes explicit what WebAssembly checks by itself: the depth of calls, calls by number, and wild accesses.

Native code has no signal handler, so a fault that is not a `fail#` would end the process.
"""

from __future__ import annotations

from ..abi.layout import ORIGIN, STRING_BYTES_OFFSET
from ..abi.native import UNCHECKED_CALLS
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import to_bits
from ..ir.flow import Flow
from ..ir.graphs import Reach, callees, components
from ..ir.intrinsics import CALL, INTRINSICS, Intrinsic
from ..ir.model import PURE, Callee, Const, Datum, Function, Import, Inlined, Instr, Operand, glue, integer
from ..ir.types import BOOL, I64, REF, VOID, Type
from .optimiser.aliasing import Aliasing
from .optimiser.budget import Growth
from .optimiser.editing import size
from .optimiser.hoist import hoist_from_loops
from .optimiser.simplify import simplify
from .optimiser.ssa import from_ssa, to_ssa
from .rewrite import rewrite

_TOO_DEEP = Intrinsic("rt#stack#exhausted", (), BOOL, PURE, "stack.exhausted", "Whether a call would be too deep.")
_MEMORY_END = Intrinsic("rt#memory#end", (), I64, PURE, "memory.end", "The size of the engine's memory.")
_LONGEST_HOISTED = 4000  # Instructions.
_HEADER_WORDS = {"string.size": 0, "string.bytes": STRING_BYTES_OFFSET}
_TOUCHING = {*ops.BULK, *(row for row in INTRINSICS.values() if row.width or row.primitive in _HEADER_WORDS)}


def add_guards(reach: Reach, forges: bool) -> None:
    """Adds the checks, and to `reach` the functions that it makes. `forges` says that references can be made up."""
    reach.functions += _dispatch_calls_by_number(reach, forges)
    _guard_depth(reach.functions)
    if forges:
        for function in reach.functions:
            rewrite(function, _TOUCHING, _guard_access)
            rewrite(function, {instr.op for instr in function.instrs() if isinstance(instr.op, Import)}, _guard_c_call)
        _hoist_guards(reach)


def _hoist_guards(reach: Reach) -> None:
    """A loop that keeps a guard in it does not vectorise."""
    aliasing = Aliasing(reach.functions, reach.data, reach.data)
    for function in reach.functions:
        if function.runtime or function.cold:
            continue
        if size(function.blocks) <= _LONGEST_HOISTED and Flow(function).loops:
            to_ssa(function)
            if function.in_ssa:
                simplify(function, aliasing)
                hoist_from_loops(function, Flow.of(function).loops, aliasing, Growth([function]))
                from_ssa(function)


def _dispatch_calls_by_number(reach: Reach, forges: bool) -> list[Function]:
    dispatchers: dict[tuple[Type, ...], Function] = {}
    for function in reach.functions:
        for instr in function.instrs():
            if instr.op is CALL:
                types, result = [arg.type for arg in instr.args], instr.dst.type if instr.dst else VOID
                key = (*types, result)
                if key not in dispatchers:
                    dispatchers[key] = _dispatcher(types, result, reach.numbered, forges)
                instr.op = dispatchers[key]
    return list(dispatchers.values())


def _shape(types: list[Type], forges: bool) -> list[str]:
    """What a callee must have in common with the call. A forged number may lead to any that WebAssembly would call."""
    return [type.machine if forges else type.name for type in types]


def _dispatcher(types: list[Type], result: Type, numbered: dict[Function, int], forges: bool) -> Function:
    dispatcher = glue("<dispatch>", types, result)
    b = Builder(dispatcher)
    refused = b.new_block(cold=True)
    shape = _shape([*types[1:], result], forges)
    cases = {each: b.new_block() for each in numbered if _shape([*each.parameter_types, each.result], forges) == shape}
    b.switch(dispatcher.parameters[0], [refused, *(cases.get(each, refused) for each in numbered)], refused)
    for function, block in cases.items():
        b.block = block
        value = b.call(function, *dispatcher.parameters[1:])
        b.ret(None if result is VOID else value)
    b.block = refused
    b.fail("wild")
    return dispatcher


def _guard_depth(functions: list[Function]) -> None:
    """The check stands before the call, so the last call of a recursion makes none.

    The entry's calls are checked too, for a recursion that passes through the host.
    """
    height: dict[Function, int] = {}
    for group in components(functions, callees):
        called = {function: callees(function) for function in group}
        own = 1 + max((height.get(callee, 0) for each in called.values() for callee in each), default=0)
        for function in group:
            guarded: set[Callee] = {
                callee
                for callee in called[function]
                if callee in called
                or function is functions[0]
                or height[callee] // UNCHECKED_CALLS < own // UNCHECKED_CALLS
            }
            rewrite(function, guarded, _guard_call)
        height.update(dict.fromkeys(group, own))


def _guard_call(b: Builder, instr: Instr) -> None:
    assert isinstance(instr.op, Function)
    b.span, b.inlined = instr.op.span, Inlined(instr.op.name, instr.span, instr.inlined)
    b.fail_if(b.call(_TOO_DEEP), "depth")
    b.block.instrs.append(instr)


def _guard_access(b: Builder, instr: Instr) -> None:
    assert isinstance(instr.op, Intrinsic)
    primitive, base = instr.op.primitive, instr.args[0]
    if instr.op in ops.BULK:
        for start in instr.args[:2]:
            _guard_range(b, start, instr.args[2])
    else:
        offset = integer(_HEADER_WORDS[primitive]) if primitive in _HEADER_WORDS else instr.args[1]
        if not _is_static(base, offset):
            address = b.call(ops.INT_ADD, to_bits(b, base), offset)
            b.fail_if(b.call(ops.UINT_GE, address, b.call(_MEMORY_END)), "wild")
    b.block.instrs.append(instr)


def _guard_c_call(b: Builder, instr: Instr) -> None:
    for start, count in zip(instr.args, instr.args[1:], strict=False):
        _guard_range(b, start, count)
    b.block.instrs.append(instr)


def _guard_range(b: Builder, start: Operand, count: Operand) -> None:
    if start.type is REF:
        end = b.call(_MEMORY_END)
        b.fail_if(b.call(ops.UINT_GT, count, end), "wild")
        b.fail_if(b.call(ops.UINT_GT, to_bits(b, start), b.call(ops.INT_SUB, end, count)), "wild")


def _is_static(base: Operand, offset: Operand) -> bool:
    if not isinstance(offset, Const):
        return False
    if isinstance(base, Datum):
        return 0 <= offset.value < base.size
    return isinstance(base, Const) and 0 <= base.value + offset.value < ORIGIN
