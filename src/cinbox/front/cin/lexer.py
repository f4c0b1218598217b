"""CIN source to tokens, one at a time. It also decides which newlines count."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import repeat

from ...base.source import USER, Source, Span, encode, make_span, span_start
from ...ir.types import wrap64
from ..characters import ascii_meant, unexpected_character
from ..unit import Problem, Unit
from . import habits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The kind of an operator or a reserved word is its own text.
NAME, NUMBER, STRING, NEWLINE, END = "a name", "a number", "a string", "the end of the line", "the end of the file"
BROKEN = ""  # Its error is reported, so the parser gives up on the statement without a second one.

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
_BRACKETS = frozenset("()[]{}")
_KINDS = {word: word for word in (*RESERVED, *_CONTINUES_LINE, *_STEPS, *_BRACKETS, ";", "!")} | {"\n": NEWLINE}

_TOKEN = re.compile(
    r"""[ \t\r\ufeff]*+(?:
      (?P<word>[(){}\[\],;?:~\n]|(?!import[ \t]*["'])[^\W\d][\w\#]*+
        |\+\+|--|->|&&|\|\||\.(?![0-9])\.?|(?:<<|>>|[-+*%&|^<>=!]|/(?![/*]))=?)
    | (?P<number>0[xXbBoO]\w*|(?:[0-9][0-9_]*(?:\.(?!\.)[0-9_]*)?|\.[0-9][0-9_]*)(?:[eE][-+]?)?\w*)
    | (?P<comment>//[^\n]*|/\*.*?\*/)
    | (?P<string>"(?:[^"\\]++|\\.)*+")
    | (?P<character>'(?:[^'\\\n]|\\.)')
    | (?P<import>import[ \t]*(?:"[^"\n]*"|'[^'\n]*')?)
    | (?P<stray>/\*|\#[^\n]*|'[^'\n]*'|[“”‘’][^“”‘’"'\n]*[“”‘’"']|[^\0-\x7f]+?(?![\udc80-\udcff])|.|\Z))""",
    re.VERBOSE | re.DOTALL,
)
_UNCLOSED = {'"': "Unterminated string", "/*": "Unterminated comment"}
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
    """This loop runs for every token of every program, so it makes few calls."""
    text, base = source.text or "", source.base
    brackets = initialisers = 0
    previous = NEWLINE
    held: Token | None = None  # A newline after ++ or --, which counts only if another of them follows.
    for match in _TOKEN.finditer(text, start):
        group = match.lastgroup or ""
        value: Any = match[group]
        end = base + match.end()
        span = make_span(end - len(value), end)
        if group == "word" and ("#" not in value or source.owner != USER):  # FILE#NAME is an export of the runtime.
            kind = _KINDS.get(value, NAME)
        elif group == "comment" or not value:
            continue
        elif group == "import":
            yield Token(NAME, group, span)
            path = value.removeprefix(group).lstrip()
            kind, value, span = STRING if path else NEWLINE, encode(path[1:-1]), make_span(end - len(path), end)
        else:
            try:
                kind, value = _literal(group, value, span)
            except Problem as problem:
                kind = value = _recover(unit, value, problem, text)
        if kind is NEWLINE:
            if brackets or initialisers or previous in _CONTINUES_LINE:
                continue
            if previous in _STEPS:
                held = Token(kind, value, span)
                continue
        elif kind in _BRACKETS:
            if kind in "{}":
                brackets = 0  # No brace is legal in brackets, so one left open ends here.
                if initialisers or (previous == "=" and kind == "{"):
                    initialisers += 1 if kind == "{" else -1
            elif kind in "([":
                brackets += 1
            elif brackets:
                brackets -= 1
        if held and kind in _STEPS:
            yield held
        held, previous = None, kind
        yield Token(kind, value, span)
    end = len(text.rstrip())
    yield from repeat(Token(END, "", source.span(end, end + 1)))


def _literal(group: str, word: str, span: Span) -> tuple[str, int | float | bytes]:
    if group == "number":
        return NUMBER, int(word) if len(word) < 19 and word.isascii() and word.isdigit() else _number(word, span)
    if group == "string":
        return STRING, _string(word[1:-1], span)
    if word.startswith("'") and (foreign := re.search("[\udc80-\udcff]", word)):
        raise unexpected_character(foreign[0], span)
    if group == "character":
        return NUMBER, ord(_ESCAPES.get(word[2], word[2]) if word[1] == "\\" else word[1])
    if word in _UNCLOSED:
        raise Problem(span, _UNCLOSED[word])
    if word.startswith("'"):
        raise Problem(span, "Unterminated char literal", "it holds one character; a string takes double quotes")
    offset = word.index("#") if group == "word" else 0
    first = span_start(span) + offset
    problem = unexpected_character(word[offset], make_span(first, first + 1))
    if word[offset] == "#":
        directive = re.split(r"\W", word[offset + 1 :].lstrip(), maxsplit=1)[0]
        problem.hint = habits.DIRECTIVES.get(f"#{directive}", "a comment starts with //")
    raise problem


def _recover(unit: Unit, word: str, problem: Problem, text: str) -> str:
    """Reports a bad token, and returns the kind that lets the parser find further errors but no false ones."""
    if word == '"' and re.search('[\udc80-\udcff]\\\\"', text):  # In GBK and Shift JIS a character may end in 0x5C.
        problem.hint = "a character in another encoding ends in a backslash: save the file as UTF-8"
    unit.report(problem)
    if word in _UNCLOSED:
        unit.stop_if_failed()
    return NEWLINE if word.startswith("#") else _KINDS.get(ascii_meant(word), BROKEN)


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
