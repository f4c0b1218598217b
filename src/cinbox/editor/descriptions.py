"""How a symbol is shown: its declaration, and its doc comment or its row of the manual."""

from __future__ import annotations

import json
from functools import lru_cache
from textwrap import dedent
from typing import NamedTuple

from ..base.source import USER, Source
from ..front.cin.generics import Template
from ..front.cin.index import Signature, Symbol
from ..front.cin.lexer import COMMENT, every_token
from ..front.cin.symbols import Constant
from . import manual
from .program import Program
from .text import Text

_LONGEST_VALUE = 80


class Description(NamedTuple):
    """One way to use a symbol."""

    declaration: str  # In CIN.
    documentation: str  # In Markdown. It may be empty.
    signature: Signature | None


def describe(program: Program, symbol: Symbol) -> list[Description]:
    """A symbol's description. A builtin such as `resize` has one for each number of arguments."""
    if symbol.span:
        entries = [manual.Entry(symbol.signature, _doc_comment(program, symbol))]
    else:
        entries = manual.entries(symbol) or [manual.Entry(symbol.signature, "")]
    return [Description(_declaration(symbol, entry.signature), entry.text, entry.signature) for entry in entries]


def _declaration(symbol: Symbol, signature: Signature | None) -> str:
    match symbol.kind:
        case "function":
            return f"function {signature}"
        case "method":
            return f"function {symbol.owner}.{signature}"
        case "field":
            return f"{symbol.type} {symbol.owner}.{symbol.name}"
        case "constant" if isinstance(symbol.entity, Constant):
            return f"const {symbol.type} {symbol.name} = {_literal(symbol.entity.value)}"
        case "type" if isinstance(symbol.entity, Template):
            return f"{symbol.type} {symbol.name}<{', '.join(symbol.entity.node.type_parameters)}>"
        case "type" if not symbol.span:
            return symbol.name
    return f"{symbol.type or 'var'} {symbol.name}"


def _literal(value: int | float | bytes) -> str:
    if isinstance(value, bytes):
        shown = value[:_LONGEST_VALUE].decode(errors="ignore") + "..." * (len(value) > _LONGEST_VALUE)
        return json.dumps(shown, ensure_ascii=False)
    if isinstance(value, int) and value.bit_length() > 64:  # A constant is exact, and may have 20,000 digits.
        return "..."
    return str(value).lower()


def _doc_comment(program: Program, symbol: Symbol) -> str:
    """The comment directly above a declaration that starts its line, or else the one at the end of that line."""
    place = program.place(symbol.span)
    line = place.text.line_of(place.start)
    before = place.text.content[place.text.content.rfind("\n", 0, place.start) + 1 : place.start]
    is_nested = "{" in before or before.count("(") > before.count(")") or before.count("<") > before.count(">")
    return "" if is_nested else _comment_of_line(place.text, line)


@lru_cache(maxsize=1)  # Completion asks for each name of a line in turn, and a generated line may have thousands.
def _comment_of_line(text: Text, line: int) -> str:
    return _comment_above(text, line) or _comment_after(text.line(line))


def _comment_above(text: Text, line: int) -> str:
    first = line
    while first > 0 and text.line(first - 1).lstrip().startswith("//"):
        first -= 1
    if first == line and line > 0 and text.line(line - 1).rstrip().endswith("*/"):
        first -= 1
        while first > 0 and "/*" not in text.line(first):
            first -= 1
        if not text.line(first).lstrip().startswith("/*"):
            return ""  # It ends a line of code.
    return _prose([text.line(number) for number in range(first, line)])


def _comment_after(line: str) -> str:
    if "//" not in line and "/*" not in line:
        return ""
    *_, last = every_token(Source("", "", USER, 1, line))
    return _prose([last.value]) if last.kind == COMMENT else ""


def _prose(comment: list[str]) -> str:
    """The lines of a comment, without its marks."""
    lines = []
    for line in map(str.strip, comment):
        if line.startswith("//"):
            lines.append(line.lstrip("/"))
        else:
            lines.append(" " + line.removesuffix("*/").removeprefix("/*").lstrip("*").strip())
    return dedent("\n".join(lines)).strip()
