"""The errors and warnings of a text, in any of the languages."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from ..base.errors import abridged
from ..base.source import Source
from ..front.cin import syntax
from ..front.unit import GUEST, Problem
from .fixes import Fix, fix_for
from .program import Program
from .text import Place, Text
from .workspace import Workspace

_BUNDLED = os.path.join(os.path.realpath(GUEST), "")


class Diagnostic(NamedTuple):
    """An error or a warning."""

    place: Place
    severity: str  # "error" or "warning".
    message: str
    hint: str | None = None
    fix: Fix | None = None
    cause: Place | None = None  # If `place` is an import: where the imported file has the error.


def diagnostics(workspace: Workspace, text: Text) -> list[Diagnostic]:
    """The errors and warnings in a text, in its order. An import shows the first error of what it imports."""
    if text.language == "bin" or (text.path or "").startswith(_BUNDLED):
        return []  # The library, where a definition may lead, is in a dialect of its own.
    program = workspace.program(text)
    found: list[Diagnostic] = []
    at_imports: dict[Place, Diagnostic] = {}
    for problem in program.unit.distinct_problems():
        error = _diagnostic(program, problem, "error")
        if error.place.text is text:
            found.append(error)
        elif place := _import_of(program, text, error.place.text):
            line = error.place.text.line_of(error.place.start) + 1
            message = f"{os.path.basename(error.place.text.name)}:{line}: {error.message}"
            at_imports.setdefault(place, Diagnostic(place, "error", message, error.hint, cause=error.place))
    warnings = [_diagnostic(program, problem, "warning") for problem in program.unit.warning_problems()]
    found += [*at_imports.values(), *(warning for warning in warnings if warning.place.text is text)]
    return sorted(found, key=lambda diagnostic: diagnostic.place.start)


def _diagnostic(program: Program, problem: Problem, severity: str) -> Diagnostic:
    hint = problem.hint and abridged(problem.hint)
    return Diagnostic(program.place(problem.span), severity, abridged(problem.message), hint, fix_for(program, problem))


def _import_of(program: Program, importer: Text, imported: Text) -> Place | None:
    """The line by which one text imports another, directly or not. None if it is not the way to that text."""
    start, goal = program.source_of(importer), program.source_of(imported)
    for (source, name), opened in program.unit.opened.items():
        if source is start and goal in _reached_from(program, opened):
            return _line_importing(program, source, name)
    return Place(importer, 0, 0) if importer is program.main else None


def _reached_from(program: Program, start: Source) -> list[Source]:
    reached = [start]
    for importer in reached:
        imports = {opened for (source, _), opened in program.unit.opened.items() if source is importer}
        reached += imports.difference(reached)
    return reached


def _line_importing(program: Program, source: Source, name: str) -> Place:
    """CIN's tree says where its imports lie. The other languages leave none, so their text is searched."""
    text = program.text_of(source)
    for node in program.index.trees.get(source, ()):
        if isinstance(node, syntax.Import) and node.path == name:
            path = program.place(node.span)
            start = text.content.rfind("\n", 0, path.start) + 1
            return Place(text, start, start + len(text.content[start:].partition("\n")[0]))
    return _line_naming(text, os.path.splitext(os.path.basename(name))[0])


def _line_naming(text: Text, stem: str) -> Place:
    start = 0
    for line in text.content.split("\n"):
        code = line.partition(";")[0]
        if re.search("import|include", code, re.IGNORECASE) and re.search(rf"(?<!\w){re.escape(stem)}(?!\w)", code):
            return Place(text, start, start + len(line))
        start += len(line) + 1
    return Place(text, 0, 0)
