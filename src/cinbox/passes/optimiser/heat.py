"""Guesses which functions a program spends its time in. Optimising the others would cost more than it saves."""

from __future__ import annotations

from ...ir.flow import Flow
from ...ir.graphs import callees
from ...ir.model import Exit, Function

_TRIPS = 8  # The guess for one loop, or one recursion.
_HOTTEST = _TRIPS**6


class Heat:
    def __init__(self, groups: list[list[Function]], called_often: list[Function]) -> None:
        """`groups` are the call graph's components, callees first."""
        self.calls: dict[Function, int] = dict.fromkeys(called_often, _TRIPS)  # How often each is entered.
        self.peak: dict[Function, int] = {}  # How often its hottest block runs.
        self.recursive = {each for group in groups for each in group if len(group) > 1 or each in callees(each)}
        for group in reversed(groups):
            calls = max(self.calls.get(function, 1) for function in group)
            if group[0] in self.recursive and not group[0].runtime:
                calls *= _TRIPS
            elif group[0].cold and not group[0].runtime:
                calls = 1
            for function in group:
                self.calls[function] = calls
                self._spread(function, calls)

    def _spread(self, function: Function, calls: int) -> None:
        flow = Flow(function) if len(function.blocks) > 1 else None
        # The runtime's loops are short as a rule, so they count only where it is called often.
        has_loops = flow and flow.loops and (calls > 1 or not function.is_of_runtime)
        self.peak[function] = calls
        for block in function.blocks:
            runs = min(calls * _TRIPS ** min(flow.depth(block), 6), _HOTTEST) if flow and has_loops else calls
            self.peak[function] = max(self.peak[function], runs)
            if runs == 1 or block.exit is Exit.STOP:
                continue
            for instr in block.instrs:
                if type(instr.op) is Function:
                    self.calls[instr.op] = max(self.calls.get(instr.op, 1), runs)
