"""Reads again, for an editor, a statement that the parser has given up on.

The grammar is the parser's own. Only here a missing bracket is taken as given, and a missing name or value becomes a
name that is empty. So `if (total > point.` still yields a tree, whose names the checker can resolve.
"""

from __future__ import annotations

from contextlib import suppress

from ...base.source import Source, Span, make_span, span_end, span_start
from ..unit import Problem, Unit
from . import syntax
from .lexer import END, NAME, RESERVED, Token, tokens
from .parse import Parser


class EditorParser(Parser):
    """Reports the same errors as the compiler's parser, but leaves a `Lost` in the place of each broken statement."""

    def in_place_of_statement(self, start: Span) -> list[syntax.Node]:
        source = self.unit.sources.source_of(start)
        assert source
        lost = syntax.Lost(start, [])
        first, last = span_start(start) - source.base, span_start(self.token.span) - source.base
        with self.unit.without_reports():
            parser = _TolerantParser(self.unit, tokens(self.unit, source, first, last, one_line_strings=True))
            parser.end, parser.depth = self.token.span, self.depth
            lost.statements = parser.statements()
        return [lost]


def mended_header(unit: Unit, source: Source, start: int, stop: int) -> str | None:
    """For the text of a named function up to its `{`: a header with those of its parameters that are well formed.

    The offsets are the source's. None if the text has an error before its parameters.
    """

    def since(first: Span) -> str:
        return (source.text or "")[span_start(first) - source.base : span_end(parser.last_span) - source.base]

    with unit.without_reports():
        parser = Parser(unit, tokens(unit, source, start, stop, one_line_strings=True))
        keyword = parser.take().span
        try:
            parser.name()
            parser._type_parameters()
        except Problem:
            return None
        opening, parameters = since(keyword), []
        while parser.accept("(") or parser.accept(","):
            first = parser.token.span
            with suppress(Problem):
                parser._parameter()
                parameters.append(since(first))
            while parser.token.kind not in (",", ")", END):
                parser.take()
    return f"{opening}({','.join(parameters)})"


class _TolerantParser(Parser):
    end: Span = 0  # The token that follows the text.

    def statements(self) -> list[syntax.Node]:
        statements = []
        while self.token.kind != END:
            statements += self._sequence(self._statement, ("}",))
            self.take()
        return statements

    def _gap(self) -> Span:
        """The empty place after the last token."""
        return make_span(span_end(self.last_span), span_end(self.last_span))

    def _statement(self) -> syntax.Node:
        first = self.token
        if first.kind == END:  # A body that is not yet written still has the variables of its loop in sight.
            return syntax.Block(self.last_span, [], self.end or self.last_span)
        statement = super()._statement()
        if self.token is first and first.kind != "}":
            self.take()  # It starts nothing.
        return statement

    def _note_lost(self, start: Span) -> None:
        pass

    def expect(self, kind: str, hint: str | None = None) -> Token:
        return self.take() if self.token.kind == kind else Token(kind, "", self._gap())

    def close(self, kind: str, opening: Span, in_list: bool = False) -> None:
        self.accept(kind)

    def primary(self) -> syntax.Node:
        first = self.token
        try:
            return super().primary()
        except Problem:
            if self.token is not first:
                raise
            return syntax.Name(self._gap(), "")

    def refuse(self, message: str, hint: str | None = None) -> Problem:
        return Problem(self.token.span, "")  # A search for a hint would be wasted.

    def _unclosed_brace(self) -> str:
        return ""

    def name(self) -> syntax.Name:
        return syntax.Name(self._gap(), "") if self.token.kind in RESERVED else super().name()

    def field_name(self) -> syntax.Name:
        return super().field_name() if self.token.kind in (NAME, *RESERVED) else syntax.Name(self._gap(), "")
