"""Reads signatures, which say how Python and other languages see a function. `ir/printer.py` writes them.

A kind is written in prefix order, such as `view array 3 int`, so it needs no brackets.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...abi.layout import MAILBOX_WORDS
from ...abi.signatures import (
    SIMPLE_KINDS,
    ArrayKind,
    CollectionKind,
    Field,
    Kind,
    NamedKind,
    ObjectKind,
    OpaqueKind,
    RangeKind,
    Signature,
    StructKind,
    ViewKind,
)
from ...base.source import MAX_NESTING
from ...ir.model import Import
from ...ir.types import KIND_WORDS
from .text import Mistake, Words, count, illegal, shown, string_text

_IN_MEMORY = ("int", "float", "bool", "string", "view", "array", "struct", "opaque", "named")
_DEFINED = ("object", "list", "map", "set", "heap", "struct", "array", "opaque")


def read_signature(words: Words) -> Signature:
    """The signature that `KIND... -> KIND [where KIND]...` spells."""
    if "->" not in words:
        raise illegal("a signature is the parameters' kinds, `->` and the result's kind")
    arrow = words.index("->")
    before, after = iter(words[:arrow]), iter(words[arrow + 1 :])
    defined = words.count("where")
    passed = tuple(each for each in KIND_WORDS if each != "void")
    parameters = tuple(_kind(word, before, passed, defined) for word in before)
    result = _kind(next(after, "nothing"), after, tuple(KIND_WORDS), defined)
    definitions = []
    for word in after:
        if word != "where":
            raise illegal("a signature has one result", word)
        definitions.append(_kind(next(after, "nothing"), after, _DEFINED, defined))
    return Signature(parameters, result, definitions)


def read_extern(name: str, words: Words) -> Import:
    """The import that a `.func` line of `.externs` declares."""
    imported = Import(f"extern#{name}", read_signature(words))
    if len(imported.parameter_types) > MAILBOX_WORDS:
        raise Mistake(f"Wrong number of arguments: a host function takes at most {MAILBOX_WORDS} words")
    return imported


def _kind(word: str, rest: Iterator[str], allowed: tuple[str, ...], defined: int, depth: int = 0) -> Kind:
    """The kind that starts with `word`. It takes what else it needs from `rest`, and may name `defined` others."""

    def take() -> str:
        if following := next(rest, None):
            return following
        raise illegal(f"the signature ends inside a {word}")

    def inner(allowed: tuple[str, ...] = _IN_MEMORY) -> Kind:
        return _kind(take(), rest, allowed, defined, depth + 1)

    if word == "range" and not depth:
        least, most = count(take(), -(1 << 63), 0), count(take(), 0, (1 << 64) - 1)
        return RangeKind(least, most)
    if word not in allowed:
        raise illegal(f"expected one of {', '.join(allowed)}, not {shown(word)}", word)
    if depth > MAX_NESTING // 2:
        raise illegal("the signature nests too deeply")
    match word:
        case "view":
            return ViewKind(inner())
        case "array":
            length = count(take())
            return ArrayKind(inner(), length)
        case "opaque":
            return OpaqueKind(string_text(take()))
        case "named":
            return NamedKind(count(take(), 0, defined - 1))
        case "object":
            return ObjectKind(inner(("struct",)))
        case "list" | "map" | "set" | "heap":
            helpers = string_text(take())
            return CollectionKind(word, helpers, [inner(), inner()] if word == "map" else [inner()])
        case "struct":
            name, size = string_text(take()), count(take())
            fields = [Field(string_text(take()), count(take()), inner()) for _ in range(count(take()))]
            return StructKind(name, size, fields)
    return SIMPLE_KINDS[word]
