"""Text to forms."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from ...base.source import MAX_NESTING, Source, Span, encode, join_spans
from ...ir.intrinsics.numbers import INT_MAX, INT_MIN
from ..characters import unexpected_character
from ..unit import Problem
from . import kinds

Constant = int | float | bytes | tuple[int, int]  # A Boolean and a type are their numbers; a pair is a rational.

_TOKEN = re.compile(r'[()\[\]{}]|[^ \t-\r()\[\]{}";]+|"[^"\\]*(?:\\.[^"\\]*)*"|;[^\n\r]*|"', re.S)
_NUMBER = re.compile(
    r"[+-]?(?:(?P<whole>\d+)(?:/(?P<below>\d+)|(?P<float>(?:\.\d*)?(?:[eE][+-]?\d+)?))"
    r"|0(?P<prefixed>x[\da-fA-F]+|b[01]+|o[0-7]+|d\d+))",
    re.A,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_BASES = {"x": 16, "d": 10, "o": 8, "b": 2}
_ESCAPES = {"n": b"\n", "t": b"\t", "r": b"\r", "0": b"\0", "\\": b"\\", '"': b'"'}
_WORDS = {"nil": kinds.NIL, "T": kinds.TRUE, "true": kinds.TRUE, "F": kinds.FALSE, "false": kinds.FALSE}


class Form:
    """A name, a literal (which has `kinds`), or the items between a `bracket` and its closer."""

    __slots__ = ("bracket", "items", "kinds", "name", "span", "value")

    def __init__(self, span: Span, name: str = "", bracket: str = "", kinds: int = 0, value: Constant = 0) -> None:
        self.span = span
        self.name = name
        self.bracket = bracket
        self.items: list[Form] = []
        self.kinds = kinds
        self.value = value

    @property
    def head(self) -> str:
        return self.items[0].name if self.bracket == "(" else ""


def syntax_error(span: Span, message: str, hint: str | None = None) -> Problem:
    return Problem(span, f"Syntax error: {message}", hint)


def read(source: Source, offset: int = 0) -> Iterator[Form]:
    opened: list[Form] = []
    for match in _TOKEN.finditer(source.text or "", offset):
        token = match[0]
        if token[0] == ";":
            continue
        span = source.span(*match.span())
        if token in _CLOSERS:
            if len(opened) >= MAX_NESTING:
                raise syntax_error(span, f"forms nest too deeply: the limit is {MAX_NESTING} levels")
            opened.append(Form(span, bracket=token))
            continue
        form = _close(source, opened, token, span) if token in ")]}" else _atom(token, span)
        if opened:
            opened[-1].items.append(form)
        else:
            yield form
    if opened:
        raise syntax_error(opened[-1].span, f"this '{opened[-1].bracket}' is never closed")


def tokens(text: str) -> list[str]:
    """The brackets, atoms, strings and comments of a text. A string that is never closed is a lone quote."""
    return _TOKEN.findall(text)


def is_unfinished(text: str) -> bool:
    """Whether the text ends inside a form or a string."""
    found = tokens(text)
    return '"' in found or sum(map(found.count, "([{")) > sum(map(found.count, ")]}"))


def _close(source: Source, opened: list[Form], closer: str, span: Span) -> Form:
    if not opened:
        raise syntax_error(span, f"this '{closer}' closes nothing")
    form = opened.pop()
    if _CLOSERS[form.bracket] != closer:
        place = source.locate(span)
        raise syntax_error(form.span, f"this '{form.bracket}' is closed by the '{closer}' at {place.file}:{place.line}")
    form.span = join_spans(form.span, span)
    if closer == ")" and not form.items:
        raise syntax_error(form.span, "() is not a form", "the empty list is []")
    return form


def _atom(token: str, span: Span) -> Form:
    if token[0] == '"':
        return Form(span, kinds=kinds.STRING, value=_string(token, span))
    if token in _WORDS:
        return Form(span, kinds=_WORDS[token], value=int(_WORDS[token] == kinds.TRUE))
    if "0" <= token[token[0] in "+-" :][:1] <= "9":
        return _number(token, span)
    if not (token.isascii() and token.isprintable()):
        for character in token:
            if not character.isprintable() or character in "“”（）；［］｛｝":
                problem = unexpected_character(character, span)
                raise syntax_error(span, problem.message, problem.hint)
    if token[0] == ":" and token != ":":
        return Form(span, kinds=kinds.SYMBOL, value=encode(token[1:]))
    return Form(span, token)


def _string(token: str, span: Span) -> bytes:
    if token == '"':
        raise syntax_error(span, "this string is never closed")
    text = token[1:-1]
    if "\\" not in text:
        return encode(text)
    pieces = []
    for position, piece in enumerate(re.split(r"\\(x[0-9a-fA-F]{2}|.)", text, flags=re.S)):
        if position % 2 == 0:
            pieces.append(encode(piece))
        elif piece in _ESCAPES or len(piece) == 3:
            pieces.append(_ESCAPES.get(piece) or bytes.fromhex(piece[1:]))
        else:
            raise syntax_error(span, f"unknown escape \\{piece}", r"the escapes are \n \t \r \0 \\ \" and \xHH")
    return b"".join(pieces)


def _number(token: str, span: Span) -> Form:
    match = _NUMBER.fullmatch(token)
    if not match:
        raise syntax_error(span, f"{token[:60]} is not a number", "a name cannot start with a digit")
    if match["float"]:
        if math.isinf(float(token)):
            raise syntax_error(span, "this number is too large for a float")
        return Form(span, kinds=kinds.FLOAT, value=float(token))
    sign, prefixed = -1 if token[0] == "-" else 1, match["prefixed"] or f"d{match['whole']}"
    above = _integer(sign, prefixed[1:], _BASES[prefixed[0]], span)
    below = _integer(1, match["below"], 10, span) if match["below"] else 1
    if not below:
        raise syntax_error(span, "a denominator cannot be 0")
    common = math.gcd(above, below)
    if common == below:
        return Form(span, kinds=kinds.INTEGER, value=above // below)
    return Form(span, kinds=kinds.RATIONAL, value=(above // common, below // common))


def _integer(sign: int, digits: str, base: int, span: Span) -> int:
    value = sign * int(digits.lstrip("0")[:65] or "0", base)
    if not INT_MIN <= value <= INT_MAX:
        raise syntax_error(span, "this number does not fit in 64 bits")
    return value
