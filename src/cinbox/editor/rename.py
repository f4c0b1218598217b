"""Renames a symbol in every file that names it, or refuses.

A rename must not change what a program means. A few rules give the plain refusals their reasons. The real test needs no
rules: each program that the edits touch is analysed again with them, and every name must still stand for the same
declaration, with no new error.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from pathlib import Path

from ..base.errors import Error
from ..base.source import USER, Source, span_start
from ..front.cin import builtins
from ..front.cin.index import Symbol
from ..front.cin.lexer import NAME, every_token
from ..front.cin.parse_expressions import TYPE_WORDS
from ..front.cin.symbols import Function
from .completion import KEYWORDS
from .cursor import tokens_with_fields
from .importers import chill_files_beside
from .navigation import references
from .program import Program
from .text import Edit, Place, Text
from .workspace import Workspace


class RenameRefused(Error):
    """The rename is not possible, or would change what a program means."""


def renameable(workspace: Workspace, text: Text, offset: int) -> Place | None:
    """The name at an offset, if there is one. Raises RenameRefused if no new name would do for it."""
    program, name = workspace.program(text), text.word_at(offset)
    return name if _symbol_to_rename(program, name) else None


def rename(workspace: Workspace, text: Text, offset: int, new: str) -> list[Edit]:
    """The edits that give the name at an offset a new spelling. Raises RenameRefused, with the reason."""
    program = workspace.program(text)
    symbol = _symbol_to_rename(program, text.word_at(offset))
    if not symbol or new == symbol.name:
        return []
    _check_spelling(new)
    places = references(workspace, text, offset)
    programs = [program] if symbol.scope else workspace.whole_programs(place.text for place in places)
    renaming = _Renaming(places, symbol.name, new)
    for each in programs:
        if same := each.symbol_at(program.place(symbol.span)):
            _check_clashes(each, same, new)
            _check_resolved(each, same)
        renaming.check_meaning(each, workspace.with_texts(each, renaming.texts))
    if symbol.kind == "function":
        for importer in _chill_importers(workspace, programs):
            before = workspace.analyse(importer)
            renaming.check_meaning(before, workspace.with_texts(before, renaming.texts))
    return [Edit(place, new) for place in places]


def _chill_importers(workspace: Workspace, programs: list[Program]) -> list[Text]:
    """Chill may call CIN's functions. Its files have no index, so they are not edited, but only checked."""
    modules = {Path(source.path) for program in programs for source in program.index.trees if source.path}
    return chill_files_beside(workspace, modules)


def _symbol_to_rename(program: Program, name: Place) -> Symbol | None:
    symbol = program.symbol_at(name)
    if not symbol:
        return None
    source = program.unit.sources.source_of(symbol.span)
    if not source:
        raise RenameRefused(f"{symbol.name} is built in")
    if source not in program.index.trees:
        raise RenameRefused(f"{symbol.name} belongs to {'a CMS file' if source.owner == USER else 'the library'}")
    if symbol.kind == "function" and symbol.name == "main":
        raise RenameRefused("The program starts at main, so it must keep that name")
    if isinstance(symbol.entity, Function) and symbol.entity.is_extern:
        raise RenameRefused(f"{symbol.name} is extern, and the host provides it by that name")
    return symbol


def _check_spelling(new: str) -> None:
    if new in KEYWORDS | TYPE_WORDS | {"this"}:
        raise RenameRefused(f"{new} is a keyword")
    tokens = every_token(Source("", "", USER, 1, new.encode(errors="replace").decode()))
    if [(token.kind, token.value) for token in tokens] != [(NAME, new)]:
        raise RenameRefused(f"'{new}' is not a name")


def _check_clashes(program: Program, symbol: Symbol, new: str) -> None:
    """Refuses a name that is taken in the symbol's own scope, even if no use would change its meaning today."""
    index = program.index
    if symbol.scope:
        neighbours = [each for each in index.symbols if each.scope and each.scope.end == symbol.scope.end]
    elif symbol.owner:
        neighbours = [each for each in index.symbols if each.owner == symbol.owner]
    else:
        neighbours = index.top_level
        if new == "main" or builtins.is_builtin(new):
            raise RenameRefused(f"{new} is {'where the program starts' if new == 'main' else 'a builtin'}")
        if symbol.kind == "function" and symbol.name in index.imported_functions:
            raise RenameRefused(f"{symbol.name} replaces an imported function of that name")
    for other in neighbours:
        if other.name == new:
            where = f"declared at {program.place(other.span)}" if other.span else "built in"
            raise RenameRefused(f"{new} is already {where}")


def _check_resolved(program: Program, symbol: Symbol) -> None:
    """Refuses if an error hides what one of the name's occurrences stands for."""
    if not program.unit.problems:
        return
    for source in program.index.trees:
        for token in tokens_with_fields(source):
            is_in_scope = not symbol.scope or symbol.scope.holds(span_start(token.span))
            is_broken = not token.kind and program.place(token.span).content.startswith('f"')
            if is_broken and is_in_scope:
                start = program.place(token.span)
                is_hidden = symbol.name in start.text.line(start.text.line_of(start.start))
            else:
                is_hidden = token.value == symbol.name and is_in_scope and not program.index.symbol_named(token.span)
            if is_hidden:
                raise RenameRefused(f"An error hides what {symbol.name} means at {program.place(token.span)}")


class _Renaming:
    """The texts as they would be after a rename."""

    def __init__(self, places: list[Place], old: str, new: str) -> None:
        self._old, self._new = old, new
        self._starts: dict[str, list[int]] = {}  # Of the old names, in order, by the name of the text.
        self.texts: dict[str, Text] = {}
        for place in places:
            self._starts.setdefault(place.text.name, []).append(place.start)
        for text in {place.text.name: place.text for place in places}.values():
            starts = self._starts[text.name]
            kept = zip([0, *(start + len(old) for start in starts)], [*starts, None], strict=True)
            self.texts[text.name] = Text(text.name, text.path, new.join(text.content[a:b] for a, b in kept))

    def check_meaning(self, before: Program, after: Program) -> None:
        """Raises unless each name stands for the same declaration as before, and no error is new."""
        for span, symbol in before.index.uses.items():
            if symbol.name in (self._old, self._new):
                use = before.place(span)
                now = after.symbol_at(self._moved(use))
                declared = after.symbol_at(self._moved(before.place(symbol.span))) if symbol.span else None
                is_same = now is declared if symbol.span else now and not now.span
                if not (now and is_same):
                    raise RenameRefused(f"{self._new} would mean something else at {use}")
        known = Counter(str(before.place(problem.span)) for problem in before.unit.distinct_problems())
        for problem in after.unit.distinct_problems():
            line = str(after.place(problem.span))
            known[line] -= 1
            if known[line] < 0:
                raise RenameRefused(f"It would cause an error at {line}: {problem.message}")

    def _moved(self, name: Place) -> Place:
        """Where a name will lie."""
        if name.text.name not in self.texts:
            return name
        renamed_before = bisect_left(self._starts[name.text.name], name.start)
        return self.texts[name.text.name].word_at(name.start + renamed_before * (len(self._new) - len(self._old)))
