"""The order of the passes for one function."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from ...ir.model import Block, Function
from .aliasing import Aliasing
from .branches import make_selects, mark_cold, merge_blocks, thread_jumps
from .dead_code import drop_dead_code
from .heat import Heat
from .hoist import hoist_from_loops
from .inline import inline_calls, inline_recursion
from .registers import carry_globals, promote_slots
from .rotate import rotate_loops
from .simplify import simplify
from .ssa import to_ssa
from .vectorise import vectorise_loops


class Schedule:
    def __init__(
        self, aliasing: Aliasing, heat: Heat, calls: Counter[Function], level: int, vectors: Callable[[Block], bool]
    ) -> None:
        self.aliasing = aliasing
        self.heat = heat
        self.calls = calls
        self.level = level
        self.vectors = vectors
        self._ready: set[Function] = set()

    def before_inlining_elsewhere(self, function: Function) -> None:
        mark_cold(function)
        rotate_loops(function)
        to_ssa(function)
        inline_calls(function, self._ready, self.calls, self.heat.calls[function] > 1)
        self._tidy(function)
        if promote_slots(function) | thread_jumps(function):
            self._tidy(function)
        if make_selects(function):
            merge_blocks(function)
        if function not in self.heat.recursive:
            self._ready.add(function)

    def finish(self, function: Function) -> None:
        """Passes that make code larger come last, so that their copies are not inlined too."""
        if self.level < 2 or function.runtime:
            return
        if function in self.heat.recursive and inline_recursion(function):
            self._tidy(function)
        if self.heat.peak[function] == self.heat.calls[function] and not any(b.phis for b in function.blocks):
            return
        if carry_globals(function, self.aliasing) | hoist_from_loops(function, self.aliasing):
            self._tidy(function)
            if make_selects(function):
                self._tidy(function)
        vectorise_loops(function, self.vectors)

    def _tidy(self, function: Function) -> None:
        simplify(function, self.aliasing)
        drop_dead_code(function)
        merge_blocks(function)
