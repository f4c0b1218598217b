"""The optimiser: which passes run at each level, and on which functions. Callees go before their callers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from ..ir.graphs import Reach, callees, components
from ..ir.model import Block, Datum, Function
from .optimiser.heat import Heat

# Instructions that are optimised at most, hottest function first: these, and a share of the rest.
_BUDGET, _BUDGET_SHARE = 16_000, 1 / 16


def optimise(
    reach: Reach,
    exposed: list[Datum],
    called_often: list[Function],
    level: int,
    check: Callable[[Function, str], None],
    vectors: Callable[[Block], bool],
) -> None:
    """`exposed` data can be reached by a raw address. `vectors` says, by its header, whether to vectorise a loop."""
    if level == 0:
        return
    groups = list(components(reach.functions, callees))
    heat = Heat(groups, [*called_often, *reach.numbered])
    chosen = _within_budget(heat, level)
    if not chosen:
        return
    from .optimiser.aliasing import Aliasing
    from .optimiser.schedule import Schedule
    from .optimiser.ssa import definitions, from_ssa

    aliasing = Aliasing(reach.functions, reach.data, exposed)
    calls = Counter(each.op for f in reach.functions for each in f.instrs() if type(each.op) is Function)
    schedule = Schedule(aliasing, heat, calls, level, vectors)
    for group in groups:
        for function in filter(chosen.__contains__, group):
            schedule.before_inlining_elsewhere(function)
        aliasing.summarise(group, {reg: instr for f in group if f in chosen for reg, instr in definitions(f).items()})
    for function in filter(chosen.__contains__, Reach(reach.roots).functions):
        schedule.finish(function)
    for function in chosen:
        from_ssa(function)
        check(function, "the optimiser")


def _within_budget(heat: Heat, level: int) -> set[Function]:
    sizes = {function: sum(len(block.instrs) + 2 for block in function.blocks) for function in heat.peak}
    room = (_BUDGET + sum(sizes.values()) * _BUDGET_SHARE) * (4 if level >= 3 else 1)
    chosen = set()
    for function in sorted(sizes, key=lambda function: (-heat.peak[function], sizes[function])):
        if heat.peak[function] > 1 and sizes[function] <= room:
            chosen.add(function)
            room -= sizes[function]
    return chosen
