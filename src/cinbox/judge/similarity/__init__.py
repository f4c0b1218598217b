"""Ranks pairs of submissions by the code that they share.

    source → statements, without strings, layout or comments        statements.py
    statements → a fingerprint for each two that stand close        fingerprints.py
    fingerprints → the pairs that share most, by rarity             ranking.py
    a pair → its matching passages                                  passages.py

Nothing is parsed, so a file that does not compile is compared like any other. No fingerprint crosses from one function
into the next, so their order does not count.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..records import Pair, SourceFile
from .fingerprints import fingerprints
from .passages import find_passages
from .ranking import Ranking

MOST_PAIRS = 100
LEAST_SIMILARITY = 0.4


def find_similar(work: Mapping[str, Sequence[SourceFile]], starter: Sequence[SourceFile] = ()) -> tuple[Pair, ...]:
    """Given each student's files, the most similar pairs, in order. Code that is in `starter` does not count."""
    students = list(work)
    programs = [fingerprints(files) for files in work.values()]
    ranking = Ranking(programs, fingerprints(starter))
    pairs = []
    for similarity, first, second in ranking.best(MOST_PAIRS, LEAST_SIMILARITY):
        passages = find_passages(programs[first], programs[second], ranking.counted(first))
        pairs.append(Pair(students[first], students[second], similarity, passages))
    return tuple(pairs)
