"""Numbers, constant expressions, and string and character literals.

An expression has `+ - * / %`, signs and parentheses. It is evaluated as it is parsed, by recursive descent. Its depth
and the size of its values are bounded, so no line takes long.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from ...base.source import MAX_NESTING, encode
from ...ir.intrinsics.numbers import quotient, remainder

NAME = r"[A-Za-z_.$][A-Za-z0-9_.$]*"
STRING = r'"(?:[^"\\]|\\.)*+"'
CHARACTER = r"'(?:[^\\]|\\.)'"

_PREFIXED = r"0[xX]_*[0-9a-fA-F][0-9a-fA-F_]*|0[bB]_*[01][01_]*|0[oO]_*[0-7][0-7_]*"
_DECIMAL = r"[0-9][0-9_]*"
_SUFFIXED = re.compile(rf"([+-]?(?:{_PREFIXED}))[uUlL]*|([+-]?{_DECIMAL})[uUlLfF]*")
_TOKEN = re.compile(rf"{_PREFIXED}|{_DECIMAL}|{NAME}|\S")
_IS_NAME = re.compile(NAME).fullmatch
_MOST_BITS = 4096

_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|([0-7]{1,3})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|([ntrabfv\\'\"]))")
_ESCAPED = dict(zip("ntrabfv\\'\"0", "\n\t\r\a\b\f\v\\'\"\0", strict=True))


class BadValue(Exception):
    """Why a literal or an expression has no value. `undefined` is the name at fault, if one is."""

    def __init__(self, cause: str, undefined: str = "") -> None:
        self.cause = cause
        self.undefined = undefined


def evaluate(text: str, value_of: Callable[[str], int | None]) -> int:
    """The value of an expression, before it is cut to 64 bits. `value_of` gives a symbol's, or None."""
    if number := _SUFFIXED.fullmatch(text):
        text = number[1] or number[2]
    expression = _Expression(text, value_of)
    value = expression.sum(0)
    if expression.tokens:
        raise BadValue(f"unexpected '{expression.tokens[-1][:20]}': an expression has only + - * / % and parentheses")
    return value


class _Expression:
    def __init__(self, text: str, value_of: Callable[[str], int | None]) -> None:
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]  # The next one is last.
        self._value_of = value_of

    def _take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""

    def sum(self, depth: int) -> int:
        value = self._product(depth)
        while operator := self._take("+", "-"):
            other = self._product(depth)
            value = value + other if operator == "+" else value - other
        return value

    def _product(self, depth: int) -> int:
        value = self._factor(depth)
        while operator := self._take("*", "/", "%"):
            other = self._factor(depth)
            if operator != "*" and not other:
                raise BadValue("it divides by zero")
            if operator == "*":
                value *= other
            elif operator == "/":
                value = quotient(value, other)
            else:
                value = remainder(value, other)
            if value.bit_length() > _MOST_BITS:
                raise BadValue(f"a value passes the limit of {_MOST_BITS} bits")
        return value

    def _factor(self, depth: int) -> int:
        if depth > MAX_NESTING:
            raise BadValue(f"it nests too deeply: the limit is {MAX_NESTING} levels")
        if sign := self._take("+", "-"):
            value = self._factor(depth + 1)
            return value if sign == "+" else -value
        if self._take("("):
            value = self.sum(depth + 1)
            if not self._take(")"):
                raise BadValue("a ')' is missing")
            return value
        token = self.tokens.pop() if self.tokens else ""
        if "0" <= token[:1] <= "9":
            if len(token) > _MOST_BITS:
                raise BadValue(f"a value passes the limit of {_MOST_BITS} bits")
            return int(token.replace("_", ""), 0 if token[1:2].isalpha() else 10)
        if not _IS_NAME(token):
            raise BadValue("a number or a name is missing" + (f" before '{token}'" if token else " at the end"))
        if (known := self._value_of(token)) is None:
            raise BadValue(f"{token} is not defined", token)
        return known


def string_bytes(literal: str) -> bytes:
    """The bytes of a string literal, which is given with its quotes."""
    return encode(_ESCAPE.sub(_unescape, literal[1:-1]))


def _unescape(escape: re.Match[str]) -> str:
    hexadecimal, octal, unicode, letter = escape.groups()
    if unicode:
        if (point := int(unicode[1:], 16)) > 0x10FFFF or 0xD800 <= point <= 0xDFFF:
            raise BadValue(f"{escape[0]} is not a character")
        return chr(point)
    if letter:
        return _ESCAPED[letter]
    return bytes((int(hexadecimal, 16) if hexadecimal else int(octal, 8) & 0xFF,)).decode(errors="surrogateescape")


def code_point(literal: str) -> int:
    """The value of a character literal, which is given with its quotes."""
    if len(literal) > 3 and literal[2] not in _ESCAPED:
        raise BadValue(f"{literal[1:3]} is not an escape")
    return ord(_ESCAPED[literal[2]] if len(literal) > 3 else literal[1])
