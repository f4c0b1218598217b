"""Finds the code that runs at most once: the blocks outside loops, in functions that are called once.

The answer decides only whether code is compiled or put on a tape. A program runs the same either way.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from .graphs import components
from .model import Block, Function


def blocks_in_loops(function: Function) -> set[Block]:
    """The reachable blocks that control can come back to."""
    in_loops: set[Block] = set()
    for component in components(function.blocks[:1], lambda block: block.targets):
        if len(component) > 1 or component[0] in component[0].targets:
            in_loops.update(component)
    return in_loops


def called_once(roots: Iterable[Function], uses: Counter[Function]) -> Iterator[Function]:
    """The program's own functions that one call of each root enters at most once, callers first.

    `uses` counts the places that name each function, and being a root is one of them. A function's body is read only
    after the function has been yielded, so the caller may build it then.
    """
    found = [root for root in roots if uses[root] == 1]
    for function in found:
        yield function
        in_loops = blocks_in_loops(function)
        callees = (instr.op for block in function.blocks if block not in in_loops for instr in block.instrs)
        for callee in callees:
            if type(callee) is Function and uses[callee] == 1 and not callee.is_of_runtime:
                found.append(callee)
