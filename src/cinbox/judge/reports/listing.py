"""Source text as highlighted lines, with errors and warnings at their places."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pygments.token import Comment, Keyword, Name, Number, String, _TokenType

from ...editor.lexers import LEXERS
from ..records import Diagnostic, SourceFile

# A browser is slow to show more than this of one file.
_MOST_CHARACTERS = 300_000
_MOST_LINES = 10_000

# A token takes the class of its nearest type here.
_STYLES = {
    Comment: "comment",
    Keyword: "keyword",
    Keyword.Type: "type",
    Keyword.Constant: "number",
    Name.Builtin: "builtin",
    Name.Class: "defined",
    Name.Function: "defined",
    Name.Label: "defined",
    Name.Variable: "type",
    Number: "number",
    String: "string",
    String.Interpol: "builtin",
}


class Piece(NamedTuple):
    text: str
    style: str = ""  # Its classes in the style sheet.


class Remark(NamedTuple):
    """A diagnostic, and the tests in which it happened if it is a run-time error."""

    diagnostic: Diagnostic
    tests: Sequence[str] = ()


class Line(NamedTuple):
    number: int
    pieces: list[Piece]
    remarks: Sequence[Remark] = ()
    style: str = ""


class Listing(NamedTuple):
    """Lines to show, of a source file or of a test."""

    title: str
    lines: list[Line]
    has_more: bool = False


def source_listing(file: SourceFile, remarks: Iterable[Remark] = ()) -> Listing:
    """The start of a file, which is nearly always all of it. It has the remarks that belong to those lines."""
    whole = file.text.removesuffix("\n")
    text = "\n".join(whole[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    by_line = defaultdict(list)
    for remark in remarks:
        if remark.diagnostic.file == file.name:
            by_line[remark.diagnostic.line].append(remark)
    lines = []
    for number, pieces in enumerate(_highlighted(text, file.language), 1):
        here = by_line.get(number, [])
        for diagnostic, _ in here:
            if diagnostic.column:
                start = diagnostic.column - 1
                pieces = marked(pieces, range(start, start + max(diagnostic.length, 1)), "squiggle")
        severities = {remark.diagnostic.severity for remark in here}
        lines.append(Line(number, pieces, here, "error" if "error" in severities else "warning" if here else ""))
    return Listing(file.name, lines if text else [], has_more=len(text) < len(whole))


def marked(pieces: list[Piece], columns: range, style: str) -> list[Piece]:
    """The same text, with one more style for the characters in `columns`."""
    result, offset = [], 0
    for piece in pieces:
        text, old = piece
        start, stop = max(columns.start - offset, 0), columns.stop - offset
        if start < len(text) and stop > 0:
            result += [Piece(text[:start], old), Piece(text[start:stop], f"{old} {style}"), Piece(text[stop:], old)]
        else:
            result.append(piece)
        offset += len(text)
    return result


def _highlighted(text: str, language: str) -> Iterator[list[Piece]]:
    """The pieces of each line."""
    tokens = LEXERS[language]().get_tokens_unprocessed(text) if language in LEXERS else [(0, Name, text)]
    line: list[Piece] = []
    for style, alike in groupby(tokens, lambda token: _style(token[1])):
        *ended, rest = "".join(word for _, _, word in alike).split("\n")
        for end in ended:
            yield [*line, Piece(end, style)]
            line = []
        line.append(Piece(rest, style))
    yield line


def _style(kind: _TokenType | None) -> str:
    while kind is not None and kind not in _STYLES:
        kind = kind.parent
    return "" if kind is None else _STYLES[kind]
