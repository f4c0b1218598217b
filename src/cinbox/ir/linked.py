"""A whole program, ready for a back end: only primitives are left, and every datum has its address."""

from __future__ import annotations

from ..abi.tables import NO_CALLEE, Site, SourceCall
from ..base.source import SourceMap
from .intrinsics import Intrinsic
from .model import Const, Function, Import, Instr


class Linked:
    def __init__(
        self, functions: list[Function], numbered: dict[Function, int], wide: bool, sources: SourceMap
    ) -> None:
        self.sources = sources
        self.functions = functions  # The first is the entry.
        self.numbered = numbered  # The value of each FunctionRef.
        self.wide = wide
        self.index = {function: index for index, function in enumerate(functions)}

    def site(self, function: Function, instr: Instr) -> Site:
        """What the host needs to know if the program stops at this failure or in this call."""
        calls = []
        span, inlined = instr.span, instr.inlined
        while inlined:
            calls.append(SourceCall(inlined.function, span))
            span, inlined = inlined.call, inlined.outer
        calls.append(SourceCall(function.name, span))
        if isinstance(instr.op, Intrinsic) and instr.op.primitive == "fail":
            constants = tuple(int(arg.value) if isinstance(arg, Const) else None for arg in instr.args[1:])
            fault = instr.op.name.removeprefix("fail#")
            return Site(tuple(calls), self.index[function], fault=fault, constants=constants)
        callee = self.index[instr.op] if isinstance(instr.op, Function) else NO_CALLEE
        return Site(tuple(calls), self.index[function], callee)

    def imports(self) -> list[Import]:
        """Left only in a program that runs without Python."""
        calls = (instr.op for function in self.functions for instr in function.instrs())
        return list(dict.fromkeys(callee for callee in calls if isinstance(callee, Import)))
