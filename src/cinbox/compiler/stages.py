"""The passes on either side of the optimiser, in their order. One that few programs need is imported on demand."""

from __future__ import annotations

import os
from collections.abc import Callable

from ..abi.compiled import MAIN, START, Variant
from ..ir.graphs import Reach
from ..ir.model import Function
from ..passes.barriers import add_barriers
from ..passes.count import count_steps, watch_the_clock
from ..passes.crowding import thin_out_registers
from ..passes.expand import expand
from ..passes.frames import add_frames, collecting
from ..passes.optimiser.exact_division import divide_exactly
from ..passes.reducible import make_reducible
from .translation import Translation

_DEEPEN, _REFUEL = "stack#deepen", "system#refuel"
_SHORTEST_LONG_PROGRAM = 4000  # In characters. A shorter one is not searched for code that runs once.


def tape_long_program(translation: Translation, exports: dict[str, Function]) -> None:
    module = translation.unit.module
    if translation.unit.may_tape and not module.data and translation.own_size() >= _SHORTEST_LONG_PROGRAM:
        from ..passes.run_once import put_on_tapes

        put_on_tapes(module, [exports[name] for name in (START, MAIN) if name in exports], exports.values())


def reach_and_prepare(
    translation: Translation, variant: Variant, entries: list[Function], redirect: Callable[[Function], None]
) -> Reach:
    """Builds each function that the program can reach, ready for the optimiser. `redirect` serves its imports."""
    unit, runtime = translation.unit, translation.runtime_function
    barrier = translation.runtime.function("collector#write_reference", exported_only=False)

    def prepare(function: Function) -> bool:
        function.complete()
        check(function, "its front end")
        if variant.optimize:
            divide_exactly(function)
        expand(function)
        if variant.protected:
            from ..passes.protect import add_protection

            add_protection(function, runtime("protection#check"), unit.sources)
        if barrier:
            add_barriers(function, barrier)
        redirect(function)
        make_reducible(function)
        return True

    called_by_later_passes = [runtime(_DEEPEN), runtime(_REFUEL)] if variant.counted else [runtime(_DEEPEN)]
    reach = Reach([*entries, *called_by_later_passes, *unit.module.data], prepare)
    unit.module.reached = reach.data
    return reach


def add_counting_and_frames(translation: Translation, variant: Variant, functions: list[Function]) -> None:
    """The first function is the entry, which counts no steps."""
    collects, deepen = collecting(functions), translation.runtime_function(_DEEPEN)
    if variant.counted:
        is_metered, refuel = translation.unit.is_metered, translation.runtime_function(_REFUEL)
        count_steps([each for each in functions[1:] if is_metered(each)], refuel)
        watch_the_clock([each for each in functions[1:] if not is_metered(each)], refuel)
    for function in functions:
        thin_out_registers(function)
        add_frames(function, collects, deepen)
        check(function, "counting and frames")


def check(function: Function, after: str) -> None:
    if os.environ.get("CINBOX_VERIFY_IR"):
        from ..ir.verify import verify

        verify(function, after)
