"""The optimiser's passes by name, and the order in which they run on one function.

The first half makes a function simpler, and runs before the function is inlined into its callers. The second half
makes it larger, and runs when all inlining is done, so that its copies are not copied again.

A pass returns whether it changed the function in a way that is worth cleaning up after. The loop passes are imported
only when a function has a loop that they could apply to.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...ir.flow import Flow, Loop
from ...ir.model import Block, Function
from .addresses import select_addresses
from .aliasing import Aliasing
from .branches import make_selects, mark_cold, merge_blocks, thread_jumps
from .budget import Growth
from .dead_code import drop_dead_code
from .heat import Heat
from .inline import Inliner
from .registers import carry_globals, promote_slots
from .rotate import rotate_loops
from .simplify import simplify
from .ssa import from_ssa, to_ssa


class Pass:
    """`run` takes the function and the Schedule. A function that is over budget leaves SSA form, and skips the rest."""

    def __init__(self, name: str, run: Callable[[Function, Schedule], bool | None], needs_ssa: bool = True) -> None:
        self.name = name
        self.run = run
        self.needs_ssa = needs_ssa


class Stage:
    """Some passes, and what follows if any of them changes the function."""

    def __init__(self, *passes: Pass, then: Sequence[Pass | Stage]) -> None:
        self.passes = passes
        self.then = then


def _hot_innermost_loops(function: Function, schedule: Schedule) -> list[Loop]:
    innermost = [loop for loop in Flow.of(function).loops if not loop.children]
    return [loop for loop in innermost if not loop.header.cold and loop.header not in schedule.heat.seldom]


def _hoist_from_loops(function: Function, schedule: Schedule) -> bool:
    loops = _hot_innermost_loops(function, schedule)
    if not loops:
        return False
    from .hoist import hoist_from_loops

    return hoist_from_loops(function, loops, schedule.aliasing, schedule.growth)


def _unroll_loops(function: Function, schedule: Schedule) -> bool:
    loops = [loop for loop in _hot_innermost_loops(function, schedule) if loop.header.finite]
    if not loops:
        return False
    from .unroll import unroll_loops

    return unroll_loops(function, loops, schedule.growth)


def _carry_elements(function: Function, schedule: Schedule) -> None:
    if loops := _hot_innermost_loops(function, schedule):
        from .recurrences import carry_elements

        carry_elements(function, loops, schedule.aliasing)


def _vectorise_loops(function: Function, schedule: Schedule) -> None:
    loops = _hot_innermost_loops(function, schedule)
    loops = [loop for loop in loops if len(loop.blocks) == 1 and schedule.vectors(loop.header)]
    if loops:
        from .vectorise import vectorise_loops

        vectorise_loops(function, loops, schedule.growth)


MARK_COLD = Pass("mark-cold", lambda function, _: mark_cold(function), needs_ssa=False)
ROTATE_LOOPS = Pass("rotate-loops", lambda function, _: rotate_loops(function), needs_ssa=False)
TO_SSA = Pass("to-ssa", lambda function, _: to_ssa(function), needs_ssa=False)
INLINE_CALLS = Pass("inline-calls", lambda function, schedule: schedule.inliner.inline_calls(function))
SIMPLIFY = Pass("simplify", lambda function, schedule: simplify(function, schedule.aliasing))
DROP_DEAD_CODE = Pass("drop-dead-code", lambda function, _: drop_dead_code(function))
MERGE_BLOCKS = Pass("merge-blocks", lambda function, _: merge_blocks(function))
PROMOTE_SLOTS = Pass("promote-slots", lambda function, _: promote_slots(function))
THREAD_JUMPS = Pass("thread-jumps", lambda function, _: thread_jumps(function))
MAKE_SELECTS = Pass("make-selects", lambda function, _: make_selects(function))
INLINE_RECURSION = Pass("inline-recursion", lambda function, schedule: schedule.inliner.inline_recursion(function))
UNROLL_LOOPS = Pass("unroll-loops", _unroll_loops)
CARRY_GLOBALS = Pass("carry-globals", lambda function, schedule: carry_globals(function, schedule.aliasing))
HOIST_FROM_LOOPS = Pass("hoist-from-loops", _hoist_from_loops)
VECTORISE_LOOPS = Pass("vectorise-loops", _vectorise_loops)
CARRY_ELEMENTS = Pass("carry-elements", _carry_elements)
SELECT_ADDRESSES = Pass("select-addresses", lambda function, _: select_addresses(function))
FROM_SSA = Pass("from-ssa", lambda function, _: from_ssa(function))

CLEAN_UP = [SIMPLIFY, DROP_DEAD_CODE, MERGE_BLOCKS]
SHRINKING: list[Pass | Stage] = [
    MARK_COLD,
    ROTATE_LOOPS,
    TO_SSA,
    INLINE_CALLS,
    *CLEAN_UP,
    Stage(PROMOTE_SLOTS, THREAD_JUMPS, then=CLEAN_UP),
    Stage(MAKE_SELECTS, then=[MERGE_BLOCKS]),
]
ENLARGING: list[Pass | Stage] = [
    Stage(INLINE_RECURSION, then=CLEAN_UP),
    Stage(UNROLL_LOOPS, then=[*CLEAN_UP, Stage(UNROLL_LOOPS, then=CLEAN_UP)]),
    Stage(CARRY_GLOBALS, HOIST_FROM_LOOPS, then=[*CLEAN_UP, Stage(MAKE_SELECTS, then=CLEAN_UP)]),
    VECTORISE_LOOPS,
]
FOR_WASMTIME = [CARRY_ELEMENTS, SELECT_ADDRESSES]  # LLVM does these by itself.


class Schedule:
    """Runs the passes, and holds what they know of the whole program."""

    def __init__(
        self,
        aliasing: Aliasing,
        heat: Heat,
        growth: Growth,
        vectors: Callable[[Block], bool],
        after_pass: Callable[[Function, str], None],
    ) -> None:
        self.aliasing: Aliasing = aliasing
        self.heat = heat
        self.growth = growth
        self.inliner: Inliner = Inliner(heat, growth)
        self.vectors = vectors
        self._after_pass = after_pass

    def shrink(self, function: Function) -> None:
        """Runs the first half. If that leaves the function in SSA form, later callers may inline it."""
        self.run(SHRINKING, function)
        if function.in_ssa:
            self.inliner.offer(function)

    def run(self, steps: Sequence[Pass | Stage], function: Function) -> None:
        """Runs the steps on the function, and reports each pass that ran to `after_pass`."""
        for step in steps:
            if isinstance(step, Pass):
                self._run_pass(step, function)
            elif True in [self._run_pass(each, function) for each in step.passes]:
                self.run(step.then, function)

    def _run_pass(self, step: Pass, function: Function) -> bool | None:
        if step.needs_ssa and not function.in_ssa:
            return False
        changed = step.run(function, self)
        self._after_pass(function, step.name)
        return changed
