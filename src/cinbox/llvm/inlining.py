"""Keeps LLVM's time in proportion to the program, by attributes on functions and calls.

LLVM's time grows much faster than a function does, with all that it inlines. So inlining stops at a size and a depth,
a large or tangled function is not vectorised, and one that is larger still is translated as it stands.
"""

from __future__ import annotations

from collections import Counter

from ..ir.flow import Flow
from ..ir.graphs import callees, components
from ..ir.model import Callee, Function, Instr

# In instructions.
_LONGEST_OPTIMISED, _LONGEST_GROWN, _LONGEST_VECTORISED = 12_000, 6_000, 3_000
_LONGEST_COPIED = 200  # About the most that LLVM inlines of a function with several callers.
_DEEPEST_NESTING = 24  # Of calls inlined within each other.
# In operands of the phis at the widest join.
_WIDEST_OPTIMISED, _WIDEST_VECTORISED = 50_000, 600
_FEWEST_EDGES_OF_WIDE_JOIN = 8


class Inlining:
    """Plans, callees first, the `attributes` of each function and the calls that are `refused` inlining."""

    def __init__(self, functions: list[Function]) -> None:
        self.flows = {function: Flow.of(function) for function in functions}
        self.attributes: dict[Function, str] = {}
        self.refused: set[Instr] = set()
        # Of each function that may be inlined: the most that it adds to a caller, and the levels that it brings.
        self._grown: dict[Callee, int] = {}
        self._nesting: dict[Callee, int] = {}
        self._callers = Counter(instr.op for function in functions for instr in function.instrs())
        for group in components(functions, callees):
            for function in group:
                self._plan(function, is_entry=function is functions[0])

    def _plan(self, function: Function, is_entry: bool) -> None:
        flow = self.flows[function]
        size, width = sum(len(block.instrs) + 1 for block in flow.order), _widest_join(function, flow)
        if size > _LONGEST_OPTIMISED or width > _WIDEST_OPTIMISED:
            self.attributes[function] = "noinline optnone"
            self.refused.update(instr for instr in function.instrs() if instr.op in self._grown)
            return
        grown, nesting = self._plan_calls(flow, size)
        # LLVM optimises a body again at each level that it is inlined to, and the collector has many.
        stays_a_call = is_entry or function.cold or (function.is_of_runtime and flow.loops and not function.inline)
        if grown > _LONGEST_VECTORISED or width > _WIDEST_VECTORISED:
            self.attributes[function] = "noinline noimplicitfloat"  # The only switch that each function has for it.
        elif stays_a_call:
            self.attributes[function] = "noinline"
        else:
            self.attributes[function] = "inlinehint" if function.inline else ""
            self._grown[function] = grown if self._callers[function] == 1 else min(grown, _LONGEST_COPIED)
            self._nesting[function] = nesting + 1

    def _plan_calls(self, flow: Flow, size: int) -> tuple[int, int]:
        """Refuses the calls that there is no room for, deepest loops first. Returns the size and nesting reached."""
        # A function that is short enough to be vectorised must stay so.
        room = _LONGEST_VECTORISED if size <= _LONGEST_VECTORISED else _LONGEST_GROWN
        nesting = 0
        for block in sorted(flow.order, key=flow.depth, reverse=True):
            for instr in block.instrs:
                if instr.op not in self._grown:
                    continue
                if size + self._grown[instr.op] > room or self._nesting[instr.op] > _DEEPEST_NESTING:
                    self.refused.add(instr)
                else:
                    size += self._grown[instr.op]
                    nesting = max(nesting, self._nesting[instr.op])
        return size, nesting


def _widest_join(function: Function, flow: Flow) -> int:
    """A bound on the operands of the phis that LLVM will make in any one block with many predecessors."""
    edges = max(map(len, flow.predecessors.values()))
    if edges < _FEWEST_EDGES_OF_WIDE_JOIN:
        return 0
    writes = Counter(instr.dst for instr in function.instrs() if instr.dst)
    return edges * sum(times > 1 for times in writes.values())
