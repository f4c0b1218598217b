"""What inference knows of the lists or the maps that one place in the program makes. Each bit of their kinds is a site.

A *field* is a key or an index that is written as a literal. What is stored under one is kept apart from the rest, so
`(at particle :x)` is known to be a float even if the particle's `:name` is a string.

A site is *fixed* if a literal makes it, and nothing adds, removes or moves an element. Then each field lies at a known
offset in the object itself, as in a struct, and needs neither a search nor a check.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from .cases import Field
from .kinds import KEY
from .tree import Apply, KindSet, Literal, Node


class Site:
    """The contents of the lists or the maps of one bit."""

    def __init__(self) -> None:
        self.items = KindSet()  # All elements or values.
        self.keys = KindSet()
        self.fields: defaultdict[Field, KindSet] = defaultdict(KindSet)
        self.anywhere = KindSet()  # The items that may be under any key or index.
        self.shape: tuple[Field, ...] | None = None  # The fields of the first literal that made it, in order.
        self.literal: Apply | None = None  # That literal.
        self.is_fixed = True


def field_of(node: Node) -> Field | None:
    """The field that the node names, if it is a literal key."""
    return (node.kinds, node.value) if isinstance(node, Literal) and node.kinds & KEY else None


def fixed_position(sites: Iterable[Site], field: Field) -> int | None:
    """The number of the element or entry that is certain to hold the field, in whatever these sites make."""
    positions = set()
    for site in sites:
        if not (site.is_fixed and site.shape and field in site.shape):
            return None
        positions.add(site.shape.index(field))
    return positions.pop() if len(positions) == 1 else None
