"""Finds the exports that run none of the embedder's code and wait for nothing.

The embedder cannot change an array while such a function has it. So the host need not keep a second copy to tell the
program's writes from the embedder's, which for a large array would take longer than the call.
"""

from __future__ import annotations

from ..ir.graphs import Reach, callees
from ..ir.model import Function, Import

_STREAMS = ("system#write", "system#write_error", "system#read")  # The embedder may have given a file of its own.


def self_contained_exports(exports: dict[str, Function], reach: Reach, stubs: dict[Import, Function]) -> list[str]:
    """Their names. Ask before the optimiser has inlined the stubs, which are the functions that call the host."""
    callers: dict[Function, list[Function]] = {}
    for function in reach.functions:
        for callee in callees(function):
            callers.setdefault(callee, []).append(function)

    waiting = [stub for each, stub in stubs.items() if each.name in _STREAMS or not each.name.startswith("system#")]
    calling_out = set(waiting)
    while waiting:
        for caller in callers.get(waiting.pop(), ()):
            if caller not in calling_out:
                calling_out.add(caller)
                waiting.append(caller)

    if not calling_out.isdisjoint(reach.numbered):  # Any indirect call could lead there.
        return []
    return [name for name, function in exports.items() if function not in calling_out]
