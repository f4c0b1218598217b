"""Keeps LLVM's time in proportion to the program: it grows much faster than a function does, with all it inlines."""

from __future__ import annotations

from collections import Counter

from ..ir.flow import Flow
from ..ir.graphs import callees, components
from ..ir.model import Function, Instr

_LONGEST_OPTIMISED = 12_000  # Instructions. A longer function is translated as it stands.
_LONGEST_GROWN = 6_000
_LONGEST_COPIED = 200  # About the most that LLVM inlines of a function with several callers.


class Inlining:
    """Plans, callees first, the `attributes` of each function and the calls that are `refused` inlining."""

    def __init__(self, functions: list[Function]) -> None:
        self.flows = {function: Flow.of(function) for function in functions}
        self.attributes: dict[Function, str] = {}
        self.refused: set[Instr] = set()  # Calls that must stay calls.
        self._grown: dict[Function, int] = {}  # The most that inlining adds to a caller.
        self._callers = Counter(instr.op for function in functions for instr in function.instrs())
        for group in components(functions, callees):
            for function in group:
                self._plan(function, is_entry=function is functions[0])

    def _plan(self, function: Function, is_entry: bool) -> None:
        flow = self.flows[function]
        size = sum(len(block.instrs) + 1 for block in flow.order)
        # LLVM optimises a body again at each level that it is inlined to, and the collector has many.
        stays = is_entry or function.cold or (function.is_of_runtime and flow.loops and not function.inline)
        if size > _LONGEST_OPTIMISED:
            self.attributes[function] = "noinline optnone"
        else:
            hint = "inlinehint" if function.inline else ""
            self.attributes[function] = "noinline" if stays else hint
        for block in sorted(flow.order, key=flow.depth, reverse=True):
            for instr in block.instrs:
                added = self._grown.get(instr.op, 0) if isinstance(instr.op, Function) else 0
                if added and size + added > _LONGEST_GROWN:
                    self.refused.add(instr)
                else:
                    size += added
        if "noinline" not in self.attributes[function]:
            self._grown[function] = size if self._callers[function] == 1 else min(size, _LONGEST_COPIED)
