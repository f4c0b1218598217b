"""Rewrites CIN in its one style.

Like gofmt, it wraps no lines. The author's line breaks within a statement stay where they are, which also keeps the
meaning, since a newline may end a statement. The formatter decides the rest, in four steps:

    words.py     the tokens, each with the comments and line breaks before it
    roles.py     the front end's parser says what each token is: a block's brace, a prefix, the start of a statement
    layout.py    which braces move, which blocks open, and what each line is indented from
    printer.py   the lines, with their spaces and comments

The result is parsed again, and given out only if its tree is the same.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import zip_longest

from ...abi.compiled import Sources
from ...base.errors import CompileError, Location
from ...base.source import RUNTIME, USER, decode, encode
from ...compiler.interpreter_settings import compiling
from ...front.cin.syntax import Node
from ...front.unit import Unit
from .layout import lay_out
from .printer import print_words
from .roles import parse_with_roles
from .words import Word, read_words

_BOM = "\ufeff"
_BUNDLED_FOLDER = os.path.join(os.sep, "cinbox", "guest", "")
_PLACES = ("span", "closing")  # The fields of a node that only say where it is.


def format_source(text: str, name: str = "<source>") -> str:
    """The text of a CIN file in the one style. Raises CompileError, under `name`, if it has a syntax error.

    A BOM stays, and lines end in CRLF if the first one did. A `name` in the package's own `guest` folder is read in
    the dialect of the bundled files.
    """
    with compiling():
        words, tree = _parse(text, name)
        formatted = _with_conventions_of(text, print_words(lay_out(words)))
        if formatted != text and not _parses_to(tree, formatted, name):
            message = "Cannot format this file without changing its meaning"
            raise CompileError(message, Location(name), "this is a bug in cinbox")
    return formatted


def _parse(text: str, name: str) -> tuple[list[Word], list[Node]]:
    unit = Unit(Sources(name, "cin", b"", None))
    owner = RUNTIME if _BUNDLED_FOLDER in os.path.abspath(name) else USER
    source = unit.sources.add(name, name, decode(encode(text), name), owner)
    words = read_words(source)
    return words, parse_with_roles(unit, source, words)


def _with_conventions_of(original: str, formatted: str) -> str:
    """Gives text with LF line ends the BOM and the line ends of the original."""
    first_line, newline, _ = original.partition("\n")
    if newline and first_line.endswith("\r"):
        formatted = formatted.replace("\n", "\r\n")
    else:
        formatted = formatted.replace("\r\n", "\r\r\n")  # This CR is part of a string, and reading would drop it.
    return _BOM + formatted if original.startswith(_BOM) else formatted


def _parses_to(tree: list[Node], text: str, name: str) -> bool:
    try:
        _, other = _parse(text, name)
    except CompileError:
        return False
    return all(ours == theirs for ours, theirs in zip_longest(_flattened(tree), _flattened(other)))


def _flattened(tree: list[Node]) -> Iterator[object]:
    """All that a tree holds but its places. It does not recurse, since a long sum is a deep tree."""
    waiting: list[object] = [tree]
    while waiting:
        part = waiting.pop()
        yield type(part)
        if isinstance(part, Node):
            waiting += [getattr(part, field) for field in part.__slots__ if field not in _PLACES]
        elif isinstance(part, list | tuple):
            yield len(part)
            waiting += part
        else:
            yield part
