"""The rows of a node as bytes, and how to tell where each one came from."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from msgspec import Raw

from .extensions import REFERENCE, decode_content, split_rows


def rows_of(pieces: Sequence[Raw]) -> list[Raw]:
    """The elements in the pieces of a node, or its keys and values in turn."""
    return [row for piece in pieces for row in split_rows(piece)]


def referred_number(content: Raw | bytes) -> int | None:
    """The node that the content of a reference names. There is none for null, nor for an empty array."""
    reference = decode_content(content)
    return REFERENCE.unpack(reference.data)[0] if reference else None


def match_rows(old: list[bytes], new: list[bytes], may_stay: bool = True) -> list[int | None]:
    """For each new row, the old one that was equal, or None. If it `may_stay`, that is its own row where possible."""
    sources: list[int | None] = [None] * len(new)
    free: dict[bytes, deque[int]] = {}
    for row, item in enumerate(old):
        if may_stay and row < len(new) and new[row] == item:
            sources[row] = row
        else:
            free.setdefault(item, deque()).append(row)
    for row, source in enumerate(sources if free else ()):
        if source is None and (rows := free.get(new[row])):
            sources[row] = rows.popleft()
    return sources


def keep_changed_rows(sources: list[int | None], count: int) -> None:
    """A container that equals none of the `count` old ones is that of its own row, changed, unless that has moved."""
    taken = set(sources)
    for row in range(min(count, len(sources))):
        if sources[row] is None and row not in taken:
            sources[row] = row
