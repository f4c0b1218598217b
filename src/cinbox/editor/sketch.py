"""A text without the function bodies that cannot matter at a cursor, which is far quicker to analyse.

Completion and signature help need the declarations, and the one body that the cursor is in. An earlier analysis says
where the others lie. Each that no edit has touched since becomes a comment of the same length, so offsets stay.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..front.cin import syntax
from .program import Program
from .text import Text

_SHORTEST_BODY = len("{/**/}")


def sketch(earlier: Program, text: Text, cursor: int) -> str:
    """The content of `text` with its other bodies left out. `earlier` is the analysis of any earlier version."""
    old, new = earlier.main.content, text.content
    same_start, same_end = earlier.main.common_ends(new)
    pieces: list[str] = []
    copied = 0
    for start, end in _whole_bodies(earlier):
        if start >= len(old) - same_end:
            start, end = start + len(new) - len(old), end + len(new) - len(old)
        elif end > same_start:
            continue
        if not start <= cursor <= end:
            pieces += (new[copied:start], "{/*", " " * (end - start - _SHORTEST_BODY), "*/}")
            copied = end
    return "".join(pieces) + new[copied:]


def _whole_bodies(program: Program) -> Iterator[tuple[int, int]]:
    """The offsets of the bodies in the main file that have no error, with their braces, in order."""
    source = program.unit.sources.sources[0]
    errors = [place.start for each in program.unit.problems if (place := program.place(each.span)).text is program.main]
    for node in program.index.trees.get(source, ()):
        for function in node.methods if isinstance(node, syntax.Struct) else (node,):
            if isinstance(function, syntax.Function) and function.body:
                opening, closing = program.place(function.body.span), program.place(function.body.closing)
                is_whole = (opening.content, closing.content) == ("{", "}")
                is_right = not any(opening.start <= error <= closing.end for error in errors)
                if is_whole and is_right and closing.end - opening.start >= _SHORTEST_BODY:
                    yield opening.start, closing.end
