"""Analyses a driver in CIN, to keep its own names from the student's program.

All the files of a CIN program share one namespace. Left alone, a driver's helper would replace a student's function of
the same name, and a student could call the model solution. So each private name gets a suffix that depends on the
driver's text, which no student has.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Set
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..base.source import Source, decode, encode
from ..editor.cursor import tokens_with_fields
from ..editor.program import Program
from ..editor.text import Text
from ..front.cin import syntax
from ..front.cin.lexer import NAME
from .records import Project

_FOLDER = os.path.realpath("/cinbox-driver")  # The analysis needs paths. Nothing is written there.
_MEMBERS_AND_TYPES = ("field", "method", "type")


class _Declared(NamedTuple):
    """The top-level names of some files, less `main`."""

    functions: set[str]
    values: set[str]
    externs: set[str]


class CinDriver:
    """A driver's analysis, without any student's program."""

    def __init__(self, main: str, files: tuple[tuple[str, bytes], ...]) -> None:
        texts = {}
        for name, data in files:
            path = os.path.join(_FOLDER, name)
            texts[path] = Text(name, path, decode(data, name))
        self._main, self._files = main, dict(files)
        self._program = Program(texts[os.path.join(_FOLDER, main)], texts, packages=())
        self._sources = {self._program.text_of(source).name: source for source in self._program.index.trees}
        self._suffix = "_" + hashlib.sha256(repr(files).encode()).hexdigest()

    @property
    def is_complete(self) -> bool:
        """Whether it has all that it calls, as when it imports a model solution. Then any program would pass.

        One that has only a `main` may be calling a student's function that has the name of a builtin.
        """
        functions, values, externs = self._declared(self._sources)
        return bool(functions) and externs <= functions | values and not self._program.unit.problems

    def with_private_names(self, shared_files: Set[str]) -> Project:
        """Renames what it defines and uses, unless it declares that `extern` or one of the `shared_files` has it."""
        functions, values, externs = self._declared(self._sources.keys() - shared_files)
        used = {symbol.name for symbol in self._program.index.uses.values() if not (symbol.scope or symbol.owner)}
        private = ((functions | values) & used) - externs
        renamed = {
            name: _renamed(self._program, source, private, self._suffix) for name, source in self._sources.items()
        }
        return Project(self._main, self._files | renamed)

    def _declared(self, files: Iterable[str]) -> _Declared:
        declared = _Declared(set(), set(), set())
        for file in files:
            for node in self._program.index.trees[self._sources[file]]:
                if isinstance(node, syntax.Function) and node.name != "main":
                    names = declared.functions if node.body else declared.externs
                    names.add(node.name)
                elif isinstance(node, syntax.Variables):
                    names = declared.externs if node.keyword == "extern" else declared.values
                    names.update(each.name for each in node.declarators)
        return declared


analysed = lru_cache(maxsize=8)(CinDriver)  # A worker meets the same driver for each student.


def _renamed(program: Program, source: Source, names: set[str], suffix: str) -> bytes:
    """A local of such a name is renamed too, which changes nothing."""
    content = program.text_of(source).content
    ends, previous = [], ""
    for token in tokens_with_fields(source):
        if token.kind is NAME and token.value in names and previous != ".":
            symbol = program.index.symbol_named(token.span)
            if not symbol or symbol.kind not in _MEMBERS_AND_TYPES:
                ends.append(program.place(token.span).end)
        previous = token.kind
    return encode(suffix.join(content[start:end] for start, end in pairwise([0, *sorted(ends), len(content)])))
