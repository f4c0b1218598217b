"""CIN source to tokens, one at a time. It also decides which newlines count."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...base.source import USER, Source, Span, encode
from ...ir.types import wrap64
from ..characters import unexpected_character
from ..unit import Problem, Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The kind of an operator or a reserved word is its own text.
NAME, NUMBER, STRING, NEWLINE, END = "a name", "a number", "a string", "the end of the line", "the end of the file"

RESERVED = frozenset(
    "break case continue default do else false for function if return struct switch true unsigned while".split()
)
ASSIGNMENTS = frozenset("= += -= *= /= %= &= |= ^= <<= >>=".split())
PRECEDENCE = {
    operator: level
    for level, group in enumerate(("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"), 1)
    for operator in group.split()
}
_CONTINUES_LINE = ASSIGNMENTS | PRECEDENCE.keys() | {"~", "?", ":", ",", ".", "..", "->", NEWLINE}
_STEPS = ("++", "--")

_TOKEN = re.compile(
    r"""[ \t\r\ufeff]*(?:
      (?P<name>[^\W\d]\w*)
    | (?P<number>0[xXbBoO]\w*|(?:[0-9][0-9_]*(?:\.(?!\.)[0-9_]*)?|\.[0-9][0-9_]*)(?:[eE][-+]?)?\w*)
    | (?P<comment>//[^\n]*|/\*.*?\*/)
    | (?P<unclosed>/\*)
    | (?P<operator>[(){}\[\],;?:~]|\+\+|--|->|&&|\|\||\.\.?|(?:<<|>>|[-+*/%&|^<>=!])=?)
    | (?P<newline>\n)
    | (?P<string>"(?:[^"\\]++|\\.)*+")
    | (?P<character>'(?:[^'\\\n]|\\.)')
    | (?P<other>.|\Z))""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = dict(zip("ntr0abfv", "\n\t\r\0\a\b\f\v", strict=True))


class Token:
    __slots__ = ("kind", "span", "value")

    def __init__(self, kind: str, value: Any, span: Span) -> None:
        self.kind = kind
        self.value = value
        self.span = span

    def __str__(self) -> str:
        return self.kind if self.kind in (NUMBER, STRING, NEWLINE, END) else f"'{self.value}'"


def tokens(unit: Unit, source: Source, start: int = 0) -> Iterator[Token]:
    brackets = initialisers = 0
    previous = NEWLINE
    held: Token | None = None  # A newline after ++ or --, which counts only if another of them follows.
    for token in _scan(unit, source, start):
        kind = token.kind
        if kind == NEWLINE:
            if brackets or initialisers or previous in _CONTINUES_LINE:
                continue
            if previous in _STEPS:
                held = token
                continue
        elif kind == "(" or kind == "[":
            brackets += 1
        elif kind == ")" or kind == "]":
            brackets = max(0, brackets - 1)
        elif kind == "{":
            initialisers += initialisers > 0 or previous == "="
            brackets = 0  # No brace is legal in brackets, so one left open ends here.
        elif kind == "}":
            initialisers, brackets = max(0, initialisers - 1), 0
        if held and kind in _STEPS:
            yield held
        held, previous = None, kind
        yield token


def _scan(unit: Unit, source: Source, position: int) -> Iterator[Token]:
    text, bundled = source.text or "", source.owner != USER
    while match := _TOKEN.match(text, position):
        group = match.lastgroup or ""
        start, position = match.span(group)
        word = match[group]
        span = source.span(start, position)
        try:
            if group == "operator":
                yield Token(word, word, span)
            elif group == "name":
                if bundled and text.startswith("#", position):  # FILE#NAME: an export of the runtime.
                    position += len(re.split(r"[^\w#]", text[position : position + 80], maxsplit=1)[0])
                    word, span = text[start:position], source.span(start, position)
                yield Token(word if word in RESERVED else NAME, word, span)
                if word == "import" and (path := re.compile(r"""[ \t]*("[^"\n]*"|'[^'\n]*')""").match(text, position)):
                    position = path.end()
                    yield Token(STRING, encode(path[1][1:-1]), source.span(*path.span(1)))
            elif group == "newline":
                yield Token(NEWLINE, word, span)
            elif group == "number":
                yield Token(NUMBER, _number(word, span), span)
            elif group == "string":
                yield Token(STRING, _string(word[1:-1], span), span)
            elif group == "character":
                yield Token(NUMBER, ord(_ESCAPES.get(word[2], word[2]) if word[1] == "\\" else word[1]), span)
            elif group == "unclosed" or word == '"':
                unit.report(Problem(span, "Unterminated string" if word == '"' else "Unterminated comment"))
                unit.stop_if_failed()
            elif not word:
                break
            elif group == "other":
                problem = _stray(text, start, span)
                position = max(position, text.find("\n", start) if "\n" in text[start:][:4096] else len(text))
                raise problem
        except Problem as problem:
            unit.report(problem)
            yield Token("", word, span)  # The parser gives up on this statement without a second error.
    while True:
        yield Token(END, "", source.span(len(text.rstrip()), len(text.rstrip()) + 1))


def _stray(text: str, at: int, span: Span) -> Problem:
    if text[at] == "'":
        return Problem(span, "Unterminated char literal", "it holds one character; a string takes double quotes")
    problem = unexpected_character(text[at], span)
    if text.startswith("#include", at):
        problem.hint = 'CIN has no #include: print and input are built in, and modules come by import "name.cin"'
    elif text.startswith("#define", at):
        problem.hint = "CIN has no #define: write const int NAME = 1"
    elif text[at] == "#":
        problem.hint = "a comment starts with //"
    return problem


def _number(word: str, span: Span) -> int | float:
    """Hexadecimal, binary and octal stay non-negative here: constant expressions are exact."""
    base = {"0x": 16, "0b": 2, "0o": 8}.get(word[:2].lower(), 10)
    digits = word.replace("_", "")[0 if base == 10 else 2 :]
    marked_float = digits[-1:] in ("f", "F") and (base != 16 or digits[-2:-1] in ("u", "U", "l", "L"))
    digits = digits[: -1 if marked_float else None].rstrip("uUlL")
    try:
        if not digits.isascii():
            raise ValueError(digits)
        if base == 10 and (marked_float or not digits.isdigit()):
            return float(digits)
        value = int(digits.lstrip("0")[:80] or digits[:1], base)
    except ValueError:
        raise Problem(span, f"Malformed numeric literal: {word[:40]}") from None
    if value >= 1 << (63 if base == 10 else 64):
        hint = "write the least int as 1 << 63" if value == 1 << 63 else None
        raise Problem(span, f"Numeric literal out of 64-bit range: {word[:40]}", hint)
    return float(wrap64(value)) if marked_float else value


def _string(body: str, span: Span) -> bytes:
    def unescape(match: re.Match[bytes]) -> bytes:
        letter, digits = chr(match[0][1]), match[0][2:]
        if letter == "x":
            if not digits:
                raise Problem(span, "\\x escape needs at least one hex digit")
            return bytes([int(digits, 16)])
        if letter not in "uU":
            return _ESCAPES.get(letter, letter).encode("latin-1")
        wanted = 4 if letter == "u" else 8
        if len(digits) != wanted:
            raise Problem(span, f"\\{letter} escape needs exactly {wanted} hex digits")
        if (point := int(digits, 16)) > 0x10FFFF or 0xD800 <= point <= 0xDFFF:
            raise Problem(span, f"\\{letter} escape out of Unicode range: {point:X}")
        return chr(point).encode()

    value = encode(body)
    if b"\\" in value:
        value = re.sub(rb"(?is)\\(?:(?-i:x)[0-9a-f]{0,2}|(?-i:u)[0-9a-f]{0,4}|u[0-9a-f]{0,8}|.)", unescape, value)
    return value.partition(b"\0")[0]
