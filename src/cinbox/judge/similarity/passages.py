"""Finds where two programs match: shared fingerprints that follow one another in both make a passage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..records import Lines, Passage
from .fingerprints import Fingerprints

_MOST_PLACES = 16  # Of one fingerprint that are tried, so that a repetitive program does not take quadratic time.
_LONGEST_GAP = 4  # In lines, within a passage.
_LEAST_FINGERPRINTS = 3  # Fewer make no passage.


class _Chain(NamedTuple):
    """A passage, and how many fingerprints it has."""

    passage: Passage
    length: int


def find_passages(first: Fingerprints, second: Fingerprints, counted: set[int]) -> tuple[Passage, ...]:
    """The passages that the `counted` fingerprints make, in the order of the first program."""
    chains = [chain for chain in _chains(first, second, counted) if chain.length >= _LEAST_FINGERPRINTS]
    passages: list[Passage] = []
    for passage, _ in chains:
        if passages and _follows(passages[-1], passage):  # Only a stray match lay between them.
            passage = _joined(passages.pop(), passage)
        passages.append(passage)
    return tuple(passages)


def _chains(first: Fingerprints, second: Fingerprints, counted: set[int]) -> Iterator[_Chain]:
    """A fingerprint may have several places in the second program. Each starts a chain, and the longest is kept."""
    places = defaultdict(list)
    for key, lines in second.close:
        if key in counted:
            places[key].append(lines)
    growing: list[_Chain] = []
    for key, here in first.neighbours:
        if key not in places:
            continue
        links = [Passage(here, there) for there in places[key][:_MOST_PLACES]]
        grown = []
        for passage, length in growing:
            if link := next((link for link in links if _follows(passage, link)), None):
                grown.append(_Chain(_joined(passage, link), length + 1))
        if growing and not grown:
            yield growing[0]
        growing = grown or [_Chain(link, 1) for link in links]
    yield from growing[:1]


def _follows(before: Passage, after: Passage) -> bool:
    return all(
        old.file == new.file and old.first - 1 <= new.first <= old.last + _LONGEST_GAP
        for old, new in zip(before, after, strict=True)
    )


def _joined(before: Passage, after: Passage) -> Passage:
    return Passage(_spanning(before.first, after.first), _spanning(before.second, after.second))


def _spanning(one: Lines, other: Lines) -> Lines:
    return Lines(one.file, min(one.first, other.first), max(one.last, other.last))
