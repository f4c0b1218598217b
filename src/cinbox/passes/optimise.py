"""The optimiser's driver: which functions are optimised, and in what order.

optimiser/heat.py guesses which functions are hot, and optimiser/budget.py how many of them there is time for. Callees
go before their callers, so that a caller inlines finished code and knows what each call writes. optimiser/schedule.py
lists the passes: level 1 runs its first half, and the higher levels both.
"""

from __future__ import annotations

from collections.abc import Callable

from ..ir.graphs import Reach, callees, components
from ..ir.model import Block, Datum, Function
from .optimiser.heat import Heat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .optimiser.aliasing import Aliasing
    from .optimiser.schedule import Schedule


def optimise(
    reach: Reach,
    exposed: list[Datum],
    called_often: list[Function],
    level: int,
    after_pass: Callable[[Function, str], None],
    vectors: Callable[[Block], bool],
    for_wasmtime: bool,
    forges: bool,
) -> None:
    """Optimises the hot functions of `reach` in place.

    `exposed` data can be reached by a raw address, and `called_often` are the entries that the host may call many
    times. `after_pass` gets each function with the name of each pass that has run on it. `vectors` says, by its header,
    whether to vectorise a loop. `for_wasmtime` adds the passes that LLVM would not need. `forges` says that the
    program can make up the number of a function.
    """
    if reach.numbered and not forges:
        from .optimiser.devirtualise import devirtualise

        for function in devirtualise(reach, called_often):
            after_pass(function, "devirtualise")
    groups = list(components(reach.functions, callees))
    heat = Heat(groups, [*called_often, *reach.numbered])
    if all(peak == 1 for peak in heat.peak.values()):
        return
    from .optimiser.budget import choose_functions
    from .optimiser.schedule import FOR_WASMTIME, FROM_SSA

    hottest_first = choose_functions(heat.peak, level)
    schedule = _optimise(reach, groups, heat, hottest_first, exposed, level, after_pass, vectors)
    reached = set(Reach(reach.roots).functions) if for_wasmtime else ()
    for function in hottest_first:
        schedule.run([*FOR_WASMTIME, FROM_SSA] if function in reached else [FROM_SSA], function)


def optimise_for_archive(reach: Reach, after_pass: Callable[[Function, str], None]) -> Aliasing:
    """Optimises every function as if it were called often, and leaves it in SSA form. Returns what each writes."""
    groups = list(components(reach.functions, callees))
    heat = Heat(groups, [function for function in reach.functions if not function.cold])
    return _optimise(reach, groups, heat, reach.functions, [], 2, after_pass, lambda header: True).aliasing


def _optimise(
    reach: Reach,
    groups: list[list[Function]],
    heat: Heat,
    hottest_first: list[Function],
    exposed: list[Datum],
    level: int,
    after_pass: Callable[[Function, str], None],
    vectors: Callable[[Block], bool],
) -> Schedule:
    from .optimiser.aliasing import Aliasing
    from .optimiser.budget import Growth
    from .optimiser.schedule import ENLARGING, Schedule
    from .optimiser.ssa import definitions

    chosen = set(hottest_first)
    aliasing = Aliasing(reach.functions, reach.data, exposed)
    schedule = Schedule(aliasing, heat, Growth(hottest_first), vectors, after_pass)
    for group in groups:
        for function in group:
            if function in chosen:
                schedule.shrink(function)
        aliasing.summarise(group, {reg: instr for f in group if f.in_ssa for reg, instr in definitions(f).items()})
    if level >= 2:
        for function in Reach(reach.roots).functions:  # Not those that were inlined wherever they were called.
            if function in chosen and not function.runtime:
                schedule.run(ENLARGING, function)
    return schedule
