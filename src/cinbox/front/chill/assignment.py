"""Definite assignment: which reads of a function's variables may come before any write.

Inference needs it only for a function in which it has stopped following the control flow. It takes one walk, and is
conservative: a write counts only for the rest of the branch or the loop body that it stands in.
"""

from __future__ import annotations

from . import tree
from .tree import Function, Node, Variable


def unassigned_reads(function: Function) -> set[Node]:
    """The reads that may find their variable still nil."""
    found: set[Node] = set()
    assigned: dict[Variable | None, None] = dict.fromkeys([*function.captures, function.itself])  # An ordered set.

    def visit(node: Node) -> None:
        if isinstance(node, tree.Read) and node.variable not in assigned:
            found.add(node)
        may_skip_children = isinstance(node, tree.If | tree.Logical | tree.Loop)
        for child in node.children():
            count = len(assigned)
            visit(child)
            while may_skip_children and len(assigned) > count:
                assigned.popitem()
        if isinstance(node, tree.Assign):
            assigned[node.variable] = None

    visit(function.body)
    return found
