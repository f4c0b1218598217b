"""Quick fixes: the change that a hint advises, as an edit. The front end gives it as data, in a `Hint`."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..front.cin import syntax
from ..front.cin.lexer import COMMENT, NEWLINE, every_token
from ..front.unit import Hint, Problem
from .program import Program
from .text import Edit, Place, Text


class Fix(NamedTuple):
    """An edit that removes an error or a warning."""

    title: str
    edit: Edit


def fix_for(program: Program, problem: Problem) -> Fix | None:
    """The fix for a problem, if its hint has a change."""
    hint = problem.hint
    if not isinstance(hint, Hint):
        return None
    within = program.place(hint.within or problem.span)
    if hint.module:
        statement = f'import "{hint.module}"'
        return Fix(f"Add {statement}", _add_import(program, within.text, statement))
    is_word = hint.old.isidentifier()
    found = re.search(rf"\b{re.escape(hint.old)}\b" if is_word else re.escape(hint.old), within.content)
    if not found:
        return None
    place = Place(within.text, within.start + found.start(), within.start + found.end())
    return Fix(f"Change '{hint.old}' to '{hint.new}'", Edit(place, hint.new))


def _add_import(program: Program, text: Text, statement: str) -> Edit:
    """It goes before the file's first import, or else after the comment that opens the file."""
    source = program.source_of(text)
    assert source
    first = next(iter(program.index.trees.get(source, ())), None)
    if isinstance(first, syntax.Import):
        offset = text.content.rfind("import", 0, program.place(first.span).start)
        return Edit(Place(text, offset, offset), statement + text.line_end)
    offset = 0
    previous = ""
    for token in every_token(source):
        if token.kind not in (COMMENT, NEWLINE):
            break
        if token.kind == previous == NEWLINE:  # A comment with no blank line below it belongs to a declaration.
            offset = program.place(token.span).end
            break
        previous = token.kind
    return Edit(Place(text, offset, offset), statement + text.line_end * 2)
