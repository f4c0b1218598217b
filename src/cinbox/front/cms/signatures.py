"""Reads signatures, which say how Python and other languages see a function. `ir/printer.py` writes them.

A kind is written in prefix order, such as `view array 3 int`, so it needs no brackets.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...abi.layout import MAILBOX_WORDS
from ...abi.signatures import (
    SIMPLE_KINDS,
    ArrayKind,
    Field,
    Kind,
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

_IN_MEMORY = ("int", "float", "bool", "string", "view", "array", "struct", "opaque")


def read_signature(words: Words) -> Signature:
    """The signature that `KIND... -> KIND` spells."""
    if "->" not in words:
        raise illegal("a signature is the parameters' kinds, `->` and the result's kind")
    arrow = words.index("->")
    before, after = iter(words[:arrow]), iter(words[arrow + 1 :])
    parameters = tuple(_kind(word, before, tuple(each for each in KIND_WORDS if each != "void")) for word in before)
    result = _kind(next(after, "nothing"), after, tuple(KIND_WORDS))
    if surplus := next(after, None):
        raise illegal("a signature has one result", surplus)
    return Signature(parameters, result)


def read_extern(name: str, words: Words) -> Import:
    """The import that a `.func` line of `.externs` declares."""
    imported = Import(f"extern#{name}", read_signature(words))
    if len(imported.parameter_types) > MAILBOX_WORDS:
        raise Mistake(f"Wrong number of arguments: a host function takes at most {MAILBOX_WORDS} words")
    return imported


def _kind(word: str, rest: Iterator[str], allowed: tuple[str, ...], depth: int = 0) -> Kind:
    """The kind that starts with `word`. It takes what else it needs from `rest`."""

    def take() -> str:
        if following := next(rest, None):
            return following
        raise illegal(f"the signature ends inside a {word}")

    def inner() -> Kind:
        return _kind(take(), rest, _IN_MEMORY, depth + 1)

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
        case "struct":
            name, size = string_text(take()), count(take())
            fields = [Field(string_text(take()), count(take()), inner()) for _ in range(count(take()))]
            return StructKind(name, size, fields)
    return SIMPLE_KINDS[word]
