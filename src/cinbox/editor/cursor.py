"""The tokens that lead up to a cursor, and those of a whole file, with the ones inside formatted strings."""

from __future__ import annotations

from collections.abc import Iterator

from ..base.source import Source, span_end, span_start
from ..front.cin.lexer import BROKEN, COMMENT, FORMATTED, NUMBER, STRING, Token, every_token
from ..front.cin.parse_interpolation import ScannedField
from ..front.cin.tolerant import mended_header
from .program import Program
from .text import Text
from .workspace import Workspace


def tokens_with_fields(source: Source, start: int = 0, stop: int | None = None) -> Iterator[Token]:
    """As `every_token`, but a formatted string is followed by the tokens of its fields."""
    for token in every_token(source, start, stop):
        yield token
        for field in _fields(token):
            yield from tokens_with_fields(source, span_start(field) - source.base, span_end(field) - source.base)


def _fields(token: Token) -> list[int]:
    """The spans of the expressions in a formatted string."""
    parts = token.value if token.kind == FORMATTED else ()
    return [span for part in parts if isinstance(part, ScannedField) for span in (part.value, *part.sizes)]


class Cursor:
    """An offset in a program. `tokens` are those of its declaration that start before it, without comments."""

    def __init__(self, program: Program, text: Text, offset: int) -> None:
        source = program.source_of(text)
        assert source
        self.program = program
        self.text = text
        self.offset = source.base + offset  # In the compilation.
        self.tokens: list[Token] = []
        self.literal: Token | None = None  # The comment, string or number that it is in.
        # Scanning starts at a declaration's name, which no comment or string holds.
        starts = [span_start(node.span) for node in program.index.trees.get(source, ()) if hasattr(node, "name")]
        start = max((start for start in starts if start < self.offset), default=source.base)
        self._scan(source, start - source.base, None)

    def _scan(self, source: Source, start: int, stop: int | None) -> None:
        for token in every_token(source, start, stop):
            if span_start(token.span) >= self.offset:
                return
            if token.kind != COMMENT:
                self.tokens.append(token)
            for field in _fields(token):
                if span_start(field) <= self.offset <= span_end(field):
                    self._scan(source, span_start(field) - source.base, span_end(field) - source.base)
                    return
            if self._is_inside(token, source):
                self.literal = token

    def _is_inside(self, token: Token, source: Source) -> bool:
        if token.kind == COMMENT:  # Its span may have been cut short.
            end = span_start(token.span) + len(token.value)
            return self.offset < end or (self.offset == end and token.value.startswith("//"))
        if token.kind in (NUMBER, BROKEN):
            return self.offset <= span_end(token.span) or _written(source, token).startswith("/*")
        return token.kind in (STRING, FORMATTED) and self.offset < span_end(token.span)


def _written(source: Source, token: Token) -> str:
    return (source.text or "")[span_start(token.span) - source.base : span_end(token.span) - source.base]


def cursor_at(workspace: Workspace, text: Text, offset: int) -> Cursor:
    """The cursor at an offset. Where an error would hide the names in sight, it is in a mended text.

    That is so in a function with a broken header, and in a field of a formatted string that is not yet closed.
    """
    program = workspace.program_at(text, offset)
    if mended := _with_mended_header(program, text, offset):
        text, program = mended, workspace.program_at(mended, offset)
    cursor = Cursor(program, text, offset)
    broken = next((token for token in reversed(cursor.tokens) if token.kind == BROKEN), None)
    if not broken:
        return cursor
    start = program.place(broken.span).start
    written = text.content[start:offset]
    if not written.startswith('f"') or "\n" in written or written.count("{") <= written.count("}"):
        return cursor
    line_end = text.content.find("\n", offset)
    closers = ")" * (written.count("(") - written.count(")"))
    name = "_" * written.rstrip().endswith("{")  # A field may not be empty.
    content = f'{text.content[:offset]}{name}{closers}}}"{text.content[line_end:] if line_end >= 0 else ""}'
    mended = Text(text.name, text.path, content)
    return Cursor(workspace.program_at(mended, offset), mended, offset)


def _with_mended_header(program: Program, text: Text, offset: int) -> Text | None:
    """If a broken header has cost the parser the body around the offset: a text as long, with a good header."""
    source = program.source_of(text)
    assert source
    cursor = source.base + offset
    if program.index.scoped_at(cursor):  # A body that lacks only its closing brace is noted as lost too.
        return None
    for start, stop in program.index.lost:
        start_in_text = start - source.base
        if not (source.base <= start < cursor <= stop and text.content.startswith("function ", start_in_text)):
            continue
        brace = next((token for token in every_token(source, start_in_text, offset) if token.kind == "{"), None)
        if not brace:
            continue
        end = span_start(brace.span) - source.base
        header = mended_header(program.unit, source, start_in_text, end)
        if header and len(header) <= end - start_in_text:
            content = text.content[:start_in_text] + header.ljust(end - start_in_text) + text.content[end:]
            return Text(text.name, text.path, content)
    return None
