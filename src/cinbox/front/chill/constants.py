"""Finds the `define`s that belong to the program, and so are no part of its saved state.

Such a constant has the same value in every run, and nothing changes a list or a map in it: `(define day (* 24 60))`, or
a table of rates. After an edit, the new program's value must win over the one that the old program had.
"""

from __future__ import annotations

from . import kinds as k
from . import tree
from .builtins import BUILTINS
from .dropped import is_pure
from .infer import Inference
from .kinds import Kinds
from .tree import Function, Node, Variable

_MAP_OF_LIST = BUILTINS["%map-of-list"]


class ProgramConstants:
    """Make it before inference is relaxed, which lets an empty list hold anything. Ask it afterwards."""

    def __init__(self, inference: Inference, variables: list[Variable]) -> None:
        self._inference = inference
        self._containers: dict[Variable, Kinds] = {}
        self._needs: dict[Variable, set[Variable]] = {}
        for variable in variables:
            value = variable.values[0] if variable.role == "constant" and len(variable.values) == 1 else None
            if value and not _is_empty_literal(value) and all(map(_is_repeatable, tree.walk(value))):
                self._containers[variable] = self._reached(value.kinds)
                read = {node.variable for node in tree.walk(value) if isinstance(node, tree.Read)}
                self._needs[variable] = {each for each in read if each.role != "temporary"}

    def _reached(self, kinds: Kinds) -> Kinds:
        """The sites of the lists and maps in a value, at any depth."""
        seen = 0
        while new := kinds & (k.LIST | k.MAP) & ~seen:
            seen |= new
            kinds = k.union(site.items.kinds for site in self._inference.sites_of(new))
        return seen

    def found(self) -> set[Variable]:
        """Those that nothing changes, and that are made only from others of them."""
        found = {variable for variable, sites in self._containers.items() if not sites & self._inference.changed}
        while doubtful := {variable for variable in found if not self._needs[variable] <= found}:
            found -= doubtful
        return found


def _is_empty_literal(node: Node) -> bool:
    """An empty list or map is no table of the program's, but a place that another version may have filled."""
    return isinstance(node, tree.Apply) and not node.arguments and bool(node.kinds & (k.LIST | k.MAP))


def _is_repeatable(node: Node) -> bool:
    """Whether the node, apart from its children and from what it reads, yields the same in every run."""
    match node:
        case tree.Apply():
            return is_pure(node.builtin) or node.builtin is _MAP_OF_LIST or node.builds_literal
        case tree.Assign():
            return node.variable.role == "temporary"
        case tree.Closure(target=Function() as function):
            return not function.captures
    return isinstance(node, tree.Literal | tree.Read | tree.Sequence | tree.If | tree.Logical | tree.Is | tree.Closure)
