"""The formatter's result as edits."""

from __future__ import annotations

from ..base.errors import CompileError
from .formatter import format_source
from .text import Edit, Place, Text


def format_text(text: Text) -> list[Edit]:
    """The edit that puts a CIN text in the one style. There is none if it has a syntax error."""
    if text.language != "cin" or "\r" in text.content:  # To an editor, a lone CR in a string would end a line.
        return []
    old = text.content
    try:
        new = format_source(old, text.name)
    except CompileError:
        return []
    if new == old:
        return []
    start, same_end = text.common_ends(new)
    changed = new[start : len(new) - same_end]
    return [Edit(Place(text, start, len(old) - same_end), changed.replace("\n", text.line_end))]
