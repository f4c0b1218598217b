"""The nodes of a graph, as the host knows them."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

from ...abi import transfer as t

if TYPE_CHECKING:
    from ...abi.shapes import Shape
    from .buffers import Placed

NODE_BYTES = 400  # About what Python needs for one, with its entries in tables.
RECORDS = (t.SHAPE_REFERENCE, t.SHAPE_OBJECT)
SEQUENCES = (t.SHAPE_VIEW, t.SHAPE_LIST, t.SHAPE_HEAP)


class Node:
    """A Python container, and the number by which the guest knows its own copy."""

    __slots__ = ("content", "holder", "is_reached", "items", "length", "number", "placed", "shape", "value")

    def __init__(self, number: int, shape: Shape, value: Any, length: int = 0) -> None:
        self.number = number
        self.shape = shape
        self.value = value
        self.length = length  # Of a view, or of a dynamic value that goes to the guest.
        self.items: Any = ()  # Its elements, keys or pairs when it crossed, in the guest's order.
        self.placed: Placed | None = None

        # For the packer.
        self.is_reached = False
        self.holder: Node | None = None  # The node in which it was first found.
        self.content: Any = None


def has_cycle(edges: dict[int, list[int]]) -> bool:
    """Whether any node leads back to itself. `edges` gives those that each refers to."""
    try:
        TopologicalSorter(edges).prepare()
    except CycleError:
        return True
    return False
