"""Graph algorithms that serve both control flow and the call graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from . import ops
from .archive import Member
from .model import Callee, Datum, Function, FunctionRef

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Node = TypeVar("Node")

_CODE, _STATIC = {Function, Member}, {Datum, FunctionRef}


def components(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> Iterator[list[Node]]:
    """Tarjan's strongly connected components, each after all that it reaches."""
    low: dict[Node, float] = {}
    stack: list[Node] = []
    for root in roots:
        if root in low:
            continue
        low[root] = 0
        stack.append(root)
        path = [(root, 0, iter(successors(root)))]
        while path:
            node, position, children = path[-1]
            for child in children:
                if child not in low:
                    low[child] = len(stack)
                    path.append((child, len(stack), iter(successors(child))))
                    stack.append(child)
                    break
                low[node] = min(low[node], low[child])
            else:
                path.pop()
                if low[node] == position:
                    component = stack[position:]
                    del stack[position:]
                    low.update(dict.fromkeys(component, float("inf")))
                    yield component
                else:
                    low[path[-1][0]] = min(low[path[-1][0]], low[node])


def callees(function: Function) -> list[Function]:
    """The functions that it calls by name, each once, apart from precompiled ones."""
    return list({each.op: None for block in function.blocks for each in block.instrs if type(each.op) is Function})


def recursions(functions: list[Function]) -> Iterator[tuple[list[Function], set[Callee]]]:
    """Groups of functions, callees first, each with the callees through which it may call itself.

    A call by number is taken to lead to any function.
    """
    called: dict[Callee, list[Callee]] = {ops.CALL: list(functions)}
    nodes = {ops.CALL, *functions}
    for function in functions:
        called[function] = list({instr.op: None for instr in function.instrs() if instr.op in nodes})
    for group in components(called, called.__getitem__):
        is_recursive = len(group) > 1 or group[0] in called[group[0]]
        yield [each for each in group if isinstance(each, Function)], set(group) if is_recursive else set()


def _named_by(function: Function) -> list[object]:
    """Its callees, and then the data and the functions' numbers that it uses."""
    called: list[object] = []
    static: list[object] = []
    for block in function.blocks:
        for instr in block.instrs:
            if type(instr.op) in _CODE:
                called.append(instr.op)
            for arg in instr.args:
                if type(arg) in _STATIC:
                    static.append(arg)
        if type(block.value) in _STATIC:
            static.append(block.value)
    return called + static


class Reach:
    """The functions and data that some roots lead to. Pending bodies are built on the way."""

    def __init__(
        self, roots: Iterable[Function | Datum], enters: Callable[[Function], bool] = lambda function: True
    ) -> None:
        self.functions: list[Function] = []
        self.members: list[Member] = []  # They are compiled already, so the search stops at them.
        self.data: list[Datum] = []
        self.numbered: dict[Function, int] = {}  # Those that a FunctionRef names.
        self.roots = list(dict.fromkeys(roots))
        waiting = list(self.roots)
        seen: set[object] = set(waiting)
        for node in waiting:
            if isinstance(node, Datum):
                self.data.append(node)
                named: list[object] = [target for target, _ in node.links.values()]
            elif isinstance(node, Member):
                self.members.append(node)
                continue
            elif enters(node):
                node.complete()
                self.functions.append(node)
                named = _named_by(node)
            else:
                continue
            for other in named:
                if isinstance(other, FunctionRef):
                    self.numbered.setdefault(other.function, len(self.numbered) + 1)
                    other = other.function
                if other not in seen and isinstance(other, (Function, Datum)):
                    seen.add(other)
                    waiting.append(other)
