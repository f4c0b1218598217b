"""Loop peeling: sets a loop's first trip apart from the others.

A sum that starts as the integer 0 and adds floats is then a float in all the other trips, and needs no tests there.
Inference peels a loop when it sees an integer turn into a float.
"""

from __future__ import annotations

from . import tree
from .tree import Loop, Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_NODES = 600


def peel(loop: Loop) -> bool:
    """Turns a short innermost loop into one whose step runs a copy of it and then leaves. Returns whether it did."""
    may_peel, loop.may_peel = loop.may_peel, False
    if not may_peel or not _is_short_and_flat(loop):
        return False
    span = loop.span
    rest = Loop(span, _copied(loop.condition), _copied(loop.body), _copied(loop.step))
    rest.may_peel = False
    loop.step = tree.Sequence(span, [loop.step, rest, tree.Leave(span, "break", tree.nil(span))])
    return True


def _is_short_and_flat(loop: Loop) -> bool:
    for count, node in enumerate(tree.walk(loop)):
        if count > _MOST_NODES or (isinstance(node, Loop) and node is not loop):
            return False
    return True


def _copied(part: Any) -> Any:
    """A deep copy of a node, or of a list or a tuple of nodes, without their kinds. Variables stay shared."""
    if isinstance(part, list | tuple):
        return type(part)(map(_copied, part))
    if not isinstance(part, Node) or isinstance(part, tree.Literal):
        return part
    copy = object.__new__(type(part))
    Node.__init__(copy, part.span)
    for name in part.__slots__:
        setattr(copy, name, _copied(getattr(part, name)))
    return copy
