"""Text to forms: names, literals, and bracketed runs of forms. It knows no special form.

Tokens are scanned by hand, because importing `re` would cost a first run 7 ms.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...base.source import MAX_NESTING, Source, Span, encode, join_spans
from ...ir.intrinsics.numbers import INT_MAX, INT_MIN
from ..characters import unexpected_character
from ..unit import Problem
from . import kinds

Constant = int | float | bytes | tuple[int, int]  # A Boolean and a type are their numbers; a pair is a rational.

_BLANKS = frozenset(" \t\n\v\f\r")
_BRACKETS = frozenset("()[]{}")
_ENDS_ATOM = _BLANKS | _BRACKETS | {'"', ";"}
_RAW_QUOTE = '#"'  # Opens a string that keeps its backslashes.
_DECIMAL = "0123456789"
_HEXADECIMAL = _DECIMAL + "abcdefABCDEF"
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_PREFIXES = {"0x": (16, _HEXADECIMAL), "0d": (10, _DECIMAL), "0o": (8, "01234567"), "0b": (2, "01")}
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
        """The name that a form in round brackets starts with, or else ""."""
        return self.items[0].name if self.bracket == "(" else ""


def syntax_error(span: Span, message: str, hint: str | None = None) -> Problem:
    """The problem to raise for a malformed form."""
    return Problem(span, f"Syntax error: {message}", hint)


def read(source: Source, offset: int = 0) -> Iterator[Form]:
    """Yields the outermost forms from `offset` on. Raises a Problem at the first error."""
    opened: list[Form] = []
    for start, token in _scan(source.text or "", offset):
        span = source.span(start, start + len(token))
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
    """The brackets, atoms and strings of a text. A string that is never closed is a lone quote, and the last token."""
    return [token for _, token in _scan(text, 0)]


def _scan(text: str, start: int) -> Iterator[tuple[int, str]]:
    """Yields each token with its offset."""
    length = len(text)
    while start < length:
        character, end = text[start], start + 1
        if character in _BLANKS:
            pass
        elif character in _BRACKETS:
            yield start, character
        elif character == ";":
            while end < length and text[end] not in "\n\r":
                end += 1
        elif character == '"' or (character == "#" and text.startswith(_RAW_QUOTE, start)):
            end = _closing_quote(text, text.index('"', start) + 1) + 1
            if not end:
                yield start, '"'
                return
            yield start, text[start:end]
        else:
            while end < length and text[end] not in _ENDS_ATOM:
                end += 1
            yield start, text[start:end]
        start = end


def _closing_quote(text: str, start: int) -> int:
    """The offset of the next quote that no backslash escapes, or -1."""
    while (quote := text.find('"', start)) >= 0:
        before = text[start:quote]
        backslashes = len(before) - len(before.rstrip("\\"))
        if backslashes % 2 == 0:
            break
        start = quote + 1
    return quote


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
    if token.startswith(_RAW_QUOTE):
        return Form(span, kinds=kinds.STRING, value=encode(token[len(_RAW_QUOTE) : -1]))
    if token in _WORDS:
        return Form(span, kinds=_WORDS[token], value=int(_WORDS[token] == kinds.TRUE))
    if "0" <= _unsigned(token)[:1] <= "9":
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
    text, start = token[1:-1], 0
    pieces = []
    while (backslash := text.find("\\", start)) >= 0:
        pieces.append(encode(text[start:backslash]))
        letter, digits = text[backslash + 1], text[backslash + 2 : backslash + 4]
        if letter in _ESCAPES:
            pieces.append(_ESCAPES[letter])
            start = backslash + 2
        elif letter == "x" and len(digits) == 2 and _consists_of(digits, _HEXADECIMAL):
            pieces.append(bytes.fromhex(digits))
            start = backslash + 4
        else:
            hint = r'the escapes are \n \t \r \0 \\ \" and \xHH. A raw string, #"...", keeps its backslashes'
            raise syntax_error(span, f"unknown escape \\{letter}", hint)
    return b"".join([*pieces, encode(text[start:])])


def _unsigned(text: str) -> str:
    return text[1:] if text.startswith(("+", "-")) else text


def _consists_of(text: str, digits: str) -> bool:
    return bool(text) and not text.strip(digits)


def _is_float(text: str) -> bool:
    """Whether it is digits, perhaps a point and more digits, and perhaps an exponent."""
    mantissa, marker, exponent = text.replace("E", "e").partition("e")
    whole, _, fraction = mantissa.partition(".")
    return _consists_of(whole + fraction, _DECIMAL) and (not marker or _consists_of(_unsigned(exponent), _DECIMAL))


def _number(token: str, span: Span) -> Form:
    """Reads a token that starts with a digit, after its sign."""
    sign, text = -1 if token[0] == "-" else 1, _unsigned(token)
    if _consists_of(text, _DECIMAL):
        return Form(span, kinds=kinds.INTEGER, value=_integer(sign, text, 10, span))
    if text[:2] in _PREFIXES:
        base, digits = _PREFIXES[text[:2]]
        if _consists_of(text[2:], digits):
            return Form(span, kinds=kinds.INTEGER, value=_integer(sign, text[2:], base, span))
    above, _, below = text.partition("/")
    if _consists_of(above, _DECIMAL) and _consists_of(below, _DECIMAL):
        return _ratio(_integer(sign, above, 10, span), _integer(1, below, 10, span), span)
    if not _is_float(text):
        raise syntax_error(span, f"{token[:60]} is not a number", "a name cannot start with a digit")
    if math.isinf(float(token)):
        raise syntax_error(span, "this number is too large for a float")
    return Form(span, kinds=kinds.FLOAT, value=float(token))


def _ratio(above: int, below: int, span: Span) -> Form:
    if not below:
        raise syntax_error(span, "a denominator cannot be 0")
    common = math.gcd(above, below)
    if common == below:
        return Form(span, kinds=kinds.INTEGER, value=above // below)
    return Form(span, kinds=kinds.RATIONAL, value=(above // common, below // common))


def _integer(sign: int, digits: str, base: int, span: Span) -> int:
    value = sign * int(digits.lstrip("0")[:65] or "0", base)  # In any base, 65 digits are too many.
    if not INT_MIN <= value <= INT_MAX:
        raise syntax_error(span, "this number does not fit in 64 bits")
    return value
