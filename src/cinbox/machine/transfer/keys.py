"""The keys of maps and sets on their way to a program: their order, and that they stay distinct there."""

from __future__ import annotations

from collections.abc import Iterable, Set
from contextlib import suppress
from typing import Any

from msgspec.msgpack import Ext

from ...abi import transfer as t
from ...base.source import encode
from .extensions import encode_content


def keys_in_order(keys: Any, earlier: Iterable[Any]) -> list[Any]:
    """Those that the guest had come first. Python's sets have no order that lasts, so they are sorted."""
    kept = [key for key in earlier if key in keys]
    known = set(kept)
    added = [key for key in keys if key not in known]
    if isinstance(keys, set | frozenset):
        with suppress(TypeError):  # Packing them names the one of another type.
            added.sort()
    return kept + added if isinstance(keys, Set) else list(dict.fromkeys(added))


def distinct(keys: list[Any]) -> list[Any]:
    """Two keys of Python's may have one content, as a date and its text do."""
    if len(set(map(encode_content, keys))) < len(keys):
        raise ValueError("two of the keys are the same to the program")
    return keys


def check_spelling(key: str) -> None:
    """Surrogates can spell out the bytes of a valid character, and so two keys could be one in the program."""
    usual = encode(key).decode("utf-8", "surrogateescape")
    if usual != key:
        raise ValueError(f"it has the same bytes as {usual[:100]!r}")


def can_be_key(content: Any) -> bool:
    """Whether a dynamic value of this content may be a key."""
    if isinstance(content, Ext):
        return content.code in (t.EXT_SYMBOL, t.EXT_RATIONAL, t.EXT_TEXT, t.EXT_TEXT_AT)
    return isinstance(content, int | str)
