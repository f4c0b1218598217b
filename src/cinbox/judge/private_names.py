"""Keeps a driver's own names from the student's program.

All the files of a CIN program share one namespace. Left alone, a driver's helper would replace a student's function of
the same name, and a student could call the model solution. So each private name gets a suffix that depends on the
driver's text, which no student has.
"""

from __future__ import annotations

import hashlib
import os
from functools import lru_cache
from itertools import pairwise

from ..base.source import Source, decode, encode
from ..editor.cursor import tokens_with_fields
from ..editor.program import Program
from ..editor.text import Text
from ..front.cin import syntax
from ..front.cin.lexer import NAME
from .records import Project

_FOLDER = os.path.realpath("/cinbox-driver")  # The analysis needs paths. Nothing is written there.
_MEMBERS_AND_TYPES = ("field", "method", "type")


def with_private_names(driver: Project, shared_files: frozenset[str]) -> Project:
    """A driver in CIN, with its private names changed. Those that the `shared_files` define are not private."""
    return Project(driver.main, _renamed_files(driver.main, tuple(driver.files.items()), shared_files))


@lru_cache(maxsize=8)
def _renamed_files(main: str, files: tuple[tuple[str, bytes], ...], shared_files: frozenset[str]) -> dict[str, bytes]:
    texts = {}
    for name, data in files:
        path = os.path.join(_FOLDER, name)
        texts[path] = Text(name, path, decode(data, name))
    program = Program(texts[os.path.join(_FOLDER, main)], texts, packages=())
    sources = {source: program.text_of(source).name for source in program.index.trees}
    private = _private_names(program, [source for source, name in sources.items() if name not in shared_files])
    suffix = "_" + hashlib.sha256(repr(files).encode()).hexdigest()
    return dict(files) | {name: _renamed(program, source, private, suffix) for source, name in sources.items()}


def _private_names(program: Program, sources: list[Source]) -> set[str]:
    """What the files define and the driver uses. What it never uses, or declares `extern`, is meant for students."""
    defined: set[str] = set()
    externs: set[str] = set()
    for source in sources:
        for node in program.index.trees[source]:
            if isinstance(node, syntax.Function):
                (defined if node.body else externs).add(node.name)
            elif isinstance(node, syntax.Variables):
                (externs if node.keyword == "extern" else defined).update(each.name for each in node.declarators)
    used = {symbol.name for symbol in program.index.uses.values() if not (symbol.scope or symbol.owner)}
    return (defined & used) - externs - {"main"}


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
