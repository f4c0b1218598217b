"""Keeps the optimiser's work, and the code that it hands the engine, in proportion to the program.

Budgets count instructions, never time, so a program always compiles to the same code. Past a budget a function is
compiled more plainly; nothing is refused. Three bound the whole:

- `choose_functions`: how much code is optimised at all.
- `Growth`: how much the passes that copy code may add to it.
- `most_phi_operands`: how much SSA form may cost, which is otherwise variables times edges.
"""

from __future__ import annotations

from ...ir.model import Block, Function

# Instructions that are optimised at most: these, and a share of the whole program.
_OPTIMISED, _OPTIMISED_SHARE = 16_000, 1 / 16
# Instructions that copies may add, besides a multiple of what was there.
_FUNCTION_GROWTH, _PROGRAM_GROWTH = 3_000, 16_000
_FAVOURED_FUNCTIONS = 8
_PHI_OPERANDS, _PHI_OPERANDS_PER_INSTRUCTION = 6_000, 4


def full_size(blocks: list[Block]) -> int:
    """What the blocks cost to compile: their instructions, phis and exits."""
    return sum([len(block.instrs) + len(block.phis) + 1 for block in blocks])


def choose_functions(peaks: dict[Function, int], level: int) -> list[Function]:
    """The functions to optimise, hottest first. `peaks` says how often the hottest block of each runs."""
    sizes = {function: full_size(function.blocks) + len(function.blocks) for function in peaks}
    room = (_OPTIMISED + sum(sizes.values()) * _OPTIMISED_SHARE) * (4 if level >= 3 else 1)
    hot = [function for function, peak in peaks.items() if peak > 1]
    chosen = []
    for function in sorted(hot, key=lambda function: (-peaks[function], sizes[function])):
        if sizes[function] <= room:
            chosen.append(function)
            room -= sizes[function]
    return chosen


def most_phi_operands(function: Function) -> int:
    """How many values the phis that one pass adds to the function may join."""
    return _PHI_OPERANDS + _PHI_OPERANDS_PER_INSTRUCTION * full_size(function.blocks)


class Growth:
    """What inlining, loop versioning and vectorising may still add: to each function, and to all together.

    Functions are not optimised in order of heat, so the hottest few stay out of the common account.
    """

    def __init__(self, hottest_first: list[Function]) -> None:
        sizes = {function: full_size(function.blocks) for function in hottest_first}
        self._room = {function: _FUNCTION_GROWTH + 2 * size for function, size in sizes.items()}
        self._common_room = _PROGRAM_GROWTH + sum(sizes.values())
        self._favoured = set(hottest_first[:_FAVOURED_FUNCTIONS])

    def grant(self, function: Function, instructions: int) -> bool:
        """Whether the function may grow by that much. If so, it is taken from the budget."""
        common = 0 if function in self._favoured else instructions
        if instructions > self._room[function] or common > self._common_room:
            return False
        self._room[function] -= instructions
        self._common_room -= common
        return True
