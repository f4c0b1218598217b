"""What to show of the name under the pointer."""

from __future__ import annotations

from typing import NamedTuple

from .descriptions import describe
from .text import Place, Text
from .workspace import Workspace


class Hover(NamedTuple):
    """A name, and what it stands for."""

    place: Place
    declaration: str  # In CIN. A builtin may have several lines.
    documentation: str  # In Markdown. It may be empty.


def hover(workspace: Workspace, text: Text, offset: int) -> Hover | None:
    """The type and documentation of the name at an offset, if there is one."""
    program, name = workspace.program(text), text.word_at(offset)
    symbol = program.symbol_at(name)
    if not symbol:
        return None
    descriptions = describe(program, symbol)
    paragraphs = dict.fromkeys(each.documentation for each in descriptions)
    return Hover(name, "\n".join(each.declaration for each in descriptions), "\n\n".join(paragraphs))
