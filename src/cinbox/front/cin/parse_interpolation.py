"""Reads `f"..."`, in two steps.

The lexer calls `scan`, which finds the end of the literal and cuts it into text and fields. It makes one token, whose
fields are only ranges of the source. The parser calls `parse`, which reads each range as an expression of its own.
"""

from __future__ import annotations

from ...base.source import MAX_NESTING, Span, make_span, span_end, span_start
from ..unit import Problem
from . import syntax
from .lexer import END, string_value, tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .parse_expressions import ExpressionParser

COMPUTED = "\0"  # In a spec's text, this stands for a nested `{expression}`. No literal can hold it.


class ScannedField:
    """`{value:spec}` before its expressions are parsed. `sizes` are those that are nested in the spec."""

    def __init__(self, value: Span) -> None:
        self.span = self.value = value
        self.spec = ""
        self.sizes: list[Span] = []


def scan(text: str, start: int, base: int) -> tuple[tuple[bytes | ScannedField, ...], int]:
    """The parts of the literal whose `f` is at `start`, and its end. `text` lies at the offset `base`."""
    reader = _Reader(text, start, base)
    parts = tuple(reader.literal(0))  # The parser looks a token's value up in tables, so it must have a hash.
    return parts, reader.at


class _Reader:
    def __init__(self, text: str, start: int, base: int) -> None:
        self.text = text
        self.at = start
        self.base = base

    def _span(self, start: int, end: int) -> Span:
        return make_span(self.base + start, self.base + end)

    def _skip_to(self, stops: str) -> str:
        """Moves to the first of these characters that no backslash escapes, and returns it; "" at the end."""
        while self.at < len(self.text) and self.text[self.at] not in stops:
            self.at += 2 if self.text[self.at] == "\\" else 1
        return self.text[self.at : self.at + 1]

    def _text_since(self, start: int) -> bytes:
        return string_value(self.text[start : self.at], self._span(start, self.at))

    def literal(self, depth: int) -> list[bytes | ScannedField]:
        """From the `f` to after the closing quote."""
        first = self.at
        opening = self._span(first, first + 2)
        if depth > MAX_NESTING // 4:
            raise Problem(opening, "Nesting is too deep: too many formatted strings lie inside one another")
        self.at += 2
        parts: list[bytes | ScannedField] = []
        while True:
            start = self.at
            stop = self._skip_to('{}"')
            if not stop:
                raise Problem(opening, "Unterminated string literal")
            parts.append(self._text_since(start))
            if stop == '"':
                self.at += 1
                return parts
            if self.text.startswith(stop * 2, self.at):
                parts.append(stop.encode())
                self.at += 2
            elif stop == "{":
                parts.append(self._field(depth))
            else:
                raise self._lone_brace(first)

    def _field(self, depth: int) -> ScannedField:
        """From the `{` to after its `}`."""
        opening = self.at
        field = ScannedField(self._expression(":}", depth))
        if self.text[self.at] == ":":
            self.at += 1
            while not self.text.startswith("}", self.at):
                start = self.at
                stop = self._skip_to('{}"\n')
                if stop not in ("{", "}"):
                    raise self._unclosed(opening)
                field.spec += self._text_since(start).decode(errors="surrogateescape")
                if stop == "{":
                    field.spec += COMPUTED
                    field.sizes.append(self._expression("}", depth))
                    self.at += 1
        self.at += 1
        field.span = self._span(opening, self.at)
        return field

    def _expression(self, stops: str, depth: int) -> Span:
        """From a `{` to the first of `stops` that lies outside brackets and literals. Returns what is between."""
        opening = self.at
        self.at += 1
        brackets = 0
        while (character := self.text[self.at : self.at + 1]) not in ("", "\n"):
            if character in stops and brackets <= 0:
                if not self.text[opening + 1 : self.at].strip():
                    hint = "write {{ and }} for braces"
                    raise Problem(self._span(opening, self.at + 1), "Expected an expression after '{'", hint)
                return self._span(opening + 1, self.at)
            if self.text.startswith('f"', self.at) and not self.text[self.at - 1].isalnum():
                self.literal(depth + 1)
                continue
            self.at += 1
            if character in "\"'":
                if self._skip_to(character + "\n") != character:
                    break
                self.at += 1
            brackets += (character in "([{") - (character in ")]}")
        raise self._unclosed(opening)

    def _lone_brace(self, first: int) -> Problem:
        """A string may hold newlines, so a missing quote shows only at the end of a block."""
        if "\n" in self.text[first : self.at]:
            hint = "is its closing quote missing? Otherwise write }} for a brace"
            return Problem(self._span(first, first + 2), "This string runs on to a '}' in a later line", hint)
        return Problem(self._span(self.at, self.at + 1), "Unexpected '}' in a string", "write }} for a brace")

    def _unclosed(self, opening: int) -> Problem:
        return Problem(self._span(opening, opening + 1), "Expected '}' to close this '{'", "write {{ for a brace")


def parse(parser: ExpressionParser) -> syntax.Node:
    """Takes the next token, which is a formatted string."""
    token = parser.take()
    parts: list[syntax.Node] = []
    for part in token.value:
        if isinstance(part, ScannedField):
            value = _parse_expression(parser, part.value)
            sizes = [_parse_expression(parser, size) for size in part.sizes]
            parts.append(syntax.Formatted(part.span, value, part.spec, sizes))
        elif part:
            parts.append(syntax.Literal(token.span, part))
    return syntax.Interpolation(token.span, parts)


def _parse_expression(outer: ExpressionParser, span: Span) -> syntax.Node:
    source = outer.unit.sources.source_of(span)
    assert source and source.text
    start, end = span_start(span) - source.base, span_end(span) - source.base
    parser = outer.over(tokens(outer.unit, source, start, end))
    try:
        node = parser.expression()
        if parser.token.kind != END:
            raise parser.expected("'}'")
    except Problem as problem:
        problem.message = problem.message.replace(END, f"'{source.text[end]}'")
        if source.text[end] == ":" and "?" in source.text[start:end]:
            problem.hint = "the first ':' starts the format spec, so a '?:' needs brackets: {(a ? b : c)}"
        raise
    return node
