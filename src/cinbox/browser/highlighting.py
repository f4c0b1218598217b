"""What the page knows of each language: its name, its suffixes, and how to colour it.

The page is built with these tables, so it colours text before Python has started. At each position the first rule that
matches gives the token's class. A rule with `words` matches only those. The patterns are JavaScript's, and each sees
one line, so they are plainer than those of `editor/lexers.py`. The words are the front ends' own.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..abi.compiled import LANGUAGES
from ..editor.completion import KEYWORDS
from ..front.chill.builtins import BUILTINS
from ..front.chill.declarations import RESERVED
from ..front.cin.builtins import names
from ..front.cin.parse_expressions import TYPE_WORDS
from ..front.cin.types import COLLECTION_NOUNS
from .running import STEPPED_LANGUAGES

Json = dict[str, Any]

_STRING = r'"(?:[^"\\]|\\.)*"?'
_CHARACTER = r"'(?:[^'\\]|\\.)'"
_NAME = r"[\p{L}_][\p{L}\d_]*"
_CALLED_NAME = _NAME + r"(?=\s*\()"
_ATOM = r'[^\s()\[\]{}";]+'
_FIRST_IN_LINE = r"(?<=^\s*)"


def languages() -> list[Json]:
    """A description of each language."""
    return [
        _language("CIN", ["cin"], _cin_rules(), {"line": "//", "block": {"open": "/*", "close": "*/"}}, indent=4),
        _language("Chill", ["chill"], _chill_rules(), {"line": ";"}, indent=2),
        _language("CMS", ["cms"], _cms_rules(), {"line": ";"}, indent=4),
        _language("Assembly", ["asm", "pl"], _assembly_rules(), {"line": ";"}, indent=4),
    ]


def _language(title: str, spellings: list[str], rules: list[Json], comments: Json, indent: int) -> Json:
    return {
        "id": spellings[0],
        "title": title,
        "suffixes": [suffix for suffix, language in LANGUAGES.items() if language in spellings],
        "canStep": spellings[0] in STEPPED_LANGUAGES,
        "hasTools": spellings[0] == "cin",
        "nestsByBrackets": spellings[0] in ("cin", "chill"),
        "indent": indent,
        "comments": comments,
        "rules": rules,
    }


def _rule(token: str, pattern: str, words: Iterable[str] | None = None) -> Json:
    return {"token": token, "pattern": pattern} | ({} if words is None else {"words": sorted(words)})


def _cin_rules() -> list[Json]:
    return [
        _rule("comment", "//.*"),
        _rule("string", f"f?{_STRING}|{_CHARACTER}"),
        _rule("number", r"\d\w*(?:\.\d\w*)?"),
        _rule("constant", _NAME, ("true", "false", "null")),
        _rule("type", _NAME, TYPE_WORDS),
        _rule("type", _NAME + r"(?=\s*<)", COLLECTION_NOUNS),
        _rule("keyword", _NAME, KEYWORDS | {"this"}),
        _rule("builtin", _CALLED_NAME, names()),
        _rule("function", _CALLED_NAME),
        _rule("type", r"\p{Lu}\p{Ll}[\p{L}\d]*(?![_\p{L}])"),
        _rule("name", _NAME),
    ]


def _chill_rules() -> list[Json]:
    head = r"(?<=\()" + _ATOM
    return [
        _rule("comment", ";.*"),
        _rule("string", _STRING),
        _rule("number", r"(?=[+\-]?\d)" + _ATOM),
        _rule("constant", _ATOM, ("nil", "T", "true", "F", "false")),
        _rule("constant", ":" + _ATOM),
        _rule("keyword", _ATOM, RESERVED),
        _rule("builtin", head, BUILTINS),
        _rule("function", head),
        _rule("name", _ATOM),
    ]


def _cms_rules() -> list[Json]:
    word = r'[^\s,;"]+'
    return [
        _rule("comment", ";.*"),
        _rule("string", _STRING),
        _rule("type", _FIRST_IN_LINE + r"\." + word),
        _rule("function", r"#\w+|(?<=^\.func\s+)" + word),
        _rule("keyword", _FIRST_IN_LINE + word),
        _rule("constant", r"%\w+"),
        _rule("number", r"[+\-]?\d[\w.+\-]*"),
        _rule("builtin", r'\w+#[^\s,;")]*'),
        _rule("name", word),
    ]


def _assembly_rules() -> list[Json]:
    name = r"[A-Za-z_.$][\w.$]*"
    return [
        _rule("comment", "(?:;|//).*"),
        _rule("string", f"{_STRING}|{_CHARACTER}"),
        _rule("function", name + r"(?=\s*:)"),
        _rule("type", r"\.[\w.]+"),
        _rule("keyword", r"(?<=(?:^|:)\s*)" + name),
        _rule("constant", r"(?:[xrwvXRWV]\d\d?|sp|fp|lr|SP|FP|LR)\b"),
        _rule("number", r"\d[\w.]*"),
        _rule("name", name),
    ]
