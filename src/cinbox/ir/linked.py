"""A whole program, ready for a back end: only primitives are left, and every datum has its address."""

from __future__ import annotations

from ..abi.tables import NO_CALLEE, Site, SourceCall
from ..base.source import SourceMap
from .archive import FIRST_SITE_FUNCTION, Member
from .model import Callee, Const, Function, Import, Instr


class Linked:
    """The first function is the entry. They may call members of an archive, which are not among them."""

    def __init__(
        self, functions: list[Function], numbered: dict[Function, int], wide: bool, sources: SourceMap
    ) -> None:
        self.sources = sources
        self.functions = functions
        self.numbered = numbered  # The value of each FunctionRef.
        self.wide = wide
        self.index = {function: index for index, function in enumerate(functions)}
        self.first_site_function = 0  # What sites call the first function.

    def site(self, function: Function, instr: Instr) -> Site:
        """What the host needs to know if the program stops at this failure or in this call."""
        calls = []
        span, inlined = instr.span, instr.inlined
        while inlined:
            calls.append(SourceCall(inlined.function, span))
            span, inlined = inlined.call, inlined.outer
        calls.append(SourceCall(function.name, span))
        if instr.op.fault:
            constants = tuple([int(arg.value) if type(arg) is Const else None for arg in instr.args[1:]])
            return Site(tuple(calls), self._site_function(function), fault=instr.op.fault, constants=constants)
        return Site(tuple(calls), self._site_function(function), self._site_function(instr.op))

    def own_site(self, function: Function) -> Site:
        """Stands for any place in the function that has no site."""
        return Site((SourceCall(function.name, function.span),), self._site_function(function))

    def _site_function(self, callee: Callee) -> int:
        if isinstance(callee, Member):
            return FIRST_SITE_FUNCTION + callee.number
        return self.first_site_function + self.index[callee] if isinstance(callee, Function) else NO_CALLEE

    def imports(self) -> list[Import]:
        """Left only in a program that runs without Python."""
        calls = (instr.op for function in self.functions for instr in function.instrs())
        return list(dict.fromkeys(callee for callee in calls if isinstance(callee, Import)))
