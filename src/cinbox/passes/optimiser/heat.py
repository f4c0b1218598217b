"""Guesses which functions a program spends its time in. Optimising the others would cost more than it saves.

The guess goes down the call graph from the entries, and each loop or recursion multiplies it. A guess of 1 means that
the code is not hot. Loops whose constants show that they run only a few times in the whole program multiply nothing.
"""

from __future__ import annotations

from collections import Counter
from math import inf

from ...ir.flow import Flow, Loop
from ...ir.model import Block, Exit, Function

_TRIPS = 8  # The guess for one loop, or one recursion.
_HOTTEST = _TRIPS**6
# Optimising an instruction takes as long as running it some 10,000 times.
FEW_RUNS = 2_000


class Heat:
    """How hot each function of a program is, and what else one walk of its call graph shows."""

    def __init__(self, groups: list[list[Function]], called_often: list[Function]) -> None:
        """`groups` are the call graph's components, callees first."""
        self.calls: dict[Function, int] = dict.fromkeys(called_often, _TRIPS)  # How often each is entered.
        self.peak: dict[Function, int] = {}  # How often its hottest block runs.
        self.call_sites: Counter[Function] = Counter()
        self.seldom: set[Block] = set()  # The blocks of loops that are known to run only a few times.
        self.recursive: set[Function] = set()
        self._most_calls: dict[Function, float] = dict.fromkeys(called_often, inf)  # A bound, not a guess.
        for group in reversed(groups):
            first = group[0]
            if len(group) > 1 or any(instr.op is first for block in first.blocks for instr in block.instrs):
                self.recursive.update(group)
                self._most_calls.update(dict.fromkeys(group, inf))
            calls = max(self.calls.get(function, 1) for function in group)
            if not first.runtime:
                calls = self._adjusted(first, calls)
            for function in group:
                self.calls[function] = self.peak[function] = calls
                self._spread(function, calls)

    def _adjusted(self, function: Function, calls: int) -> int:
        """The guess for one of the program's own functions, from the most that any one caller gives."""
        if function in self.recursive:
            return calls * _TRIPS
        if function.cold:
            self._most_calls[function] = 1
            return 1
        is_often_in_all = self._most_calls.get(function, 1) > FEW_RUNS
        return max(calls, _TRIPS) if is_often_in_all else calls

    def _spread(self, function: Function, calls: int) -> None:
        """Finds the function's peak, and passes its heat on to its callees."""
        # The runtime's loops are short as a rule, so they count only where it is called often.
        has_loops = len(function.blocks) > 1 and (calls > 1 or not function.is_of_runtime)
        loop_of = Flow.of(function).loop_of if has_loops else {}
        most_calls = self._most_calls.get(function, 1)
        bounds = _bounds_of_loops(function, most_calls) if loop_of and most_calls <= FEW_RUNS else {}
        self.seldom.update(block for loop in bounds for block in loop.blocks)
        for block in function.blocks:
            guess, most_runs = calls, most_calls
            if loop := loop_of.get(block):
                guess, most_runs = min(calls * _TRIPS ** min(loop.depth, 6), _HOTTEST), bounds.get(loop, inf)
            runs = guess if most_runs > FEW_RUNS else calls
            self.peak[function] = max(self.peak[function], runs)
            for instr in block.instrs:
                if type(callee := instr.op) is Function:
                    self.call_sites[callee] += 1
                    if block.exit is not Exit.STOP:
                        # Nothing bounds the work of the runtime, whose own loops count only if its calls do.
                        entries = guess if callee.runtime and len(callee.blocks) > 1 else runs
                        self.calls[callee] = max(self.calls.get(callee, 1), entries)
                        self._most_calls[callee] = min(self._most_calls.get(callee, 0) + most_runs, _HOTTEST)


def _bounds_of_loops(function: Function, most_calls: float) -> dict[Loop, float]:
    """How often each loop's body runs in the whole program, for those where that is known to be seldom."""
    from .trips import TripCounts

    flow = Flow.of(function)
    counts = TripCounts(function, flow)
    bounds: dict[Loop, float] = {}
    for loop in reversed(flow.loops):
        entries = bounds.get(loop.parent) if loop.parent else most_calls
        if entries and (trips := counts.at_most(loop)) and entries * trips <= FEW_RUNS:
            bounds[loop] = entries * trips
    return bounds
