"""A program's CMS, with the line of the source that each part of it comes from."""

from __future__ import annotations

import re
from typing import Any

from ..api.program import Program

_LINE = re.compile(r"\s+\.line (\d+)(?:, (\d+))?")
_SOURCE = re.compile(r'\s+\.source (\d+), "([^"]*)"$')
_PADDED_COMMENT = re.compile(r'^([^";]*[^\s";]) +; ')  # A narrow view has no room for a column of comments.
_MOST_ROWS = 5000


def describe_code(program: Program) -> list[dict[str, Any]]:
    """The CMS in blocks, each with its text and its line in the main file, or 0. Raises a CompileError."""
    blocks: list[tuple[int, list[str]]] = []
    main_file = file = ""  # By their numbers.
    rows = program.to_cms().splitlines()
    for row in rows[:_MOST_ROWS]:
        if (source := _SOURCE.match(row)) and source[2] == program.name:
            main_file = source[1]
        if place := _LINE.match(row):
            file = place[2] or file
            blocks.append((int(place[1]) if file == main_file else 0, []))
        elif row.startswith("."):  # A section or a function.
            blocks.append((0, []))
        blocks[-1][1].append(_PADDED_COMMENT.sub(r"\1  ; ", row))
    if len(rows) > _MOST_ROWS:
        blocks.append((0, [f"; {len(rows) - _MOST_ROWS} more lines are not shown."]))
    return [{"line": line, "text": "\n".join(lines)} for line, lines in blocks]
