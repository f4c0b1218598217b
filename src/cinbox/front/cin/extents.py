"""Where a piece of syntax ends, and what it holds.

The span of a declaration is only its name, and that of a statement often only its keyword. An editor needs the whole.
"""

from __future__ import annotations

from typing import NamedTuple

from ...base.source import span_end
from . import syntax


class Extent(NamedTuple):
    """A range of the compilation's offsets. Unlike a span it may have any length."""

    start: int
    end: int

    def holds(self, offset: int) -> bool:
        """Whether a cursor at this offset is inside, or at either end."""
        return self.start <= offset <= self.end


def children(node: syntax.Node) -> list[syntax.Node]:
    """The nodes directly inside a node, in no particular order."""
    found = []
    fields = [getattr(node, name) for name in type(node).__slots__]
    for value in fields:
        if isinstance(value, syntax.Node):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            fields += value
    return found


def end_of(node: syntax.Node) -> int:
    """The offset after the last token of a declaration or a statement."""
    while True:
        match node:
            case syntax.Block() | syntax.Struct() | syntax.Switch() | syntax.Enum():
                return span_end(node.closing)
            case syntax.Function() if node.body:
                node = node.body
            case syntax.If():
                node = node.otherwise or node.arms[-1][1]
            case syntax.RangeFor() | syntax.Loop(tests_first=True):
                node = node.body
            case _:
                return max([span_end(node.span), *(span_end(each.span) for each in children(node))])
