"""Weighs each fingerprint by its rarity in the class, and finds the pairs that share the most weight.

Honest solutions of one exercise share their idioms with many others. A copy shares what nobody else has. So a
fingerprint weighs its inverse document frequency, and nothing if it is in the starter code or most of the class has it.

A pair's similarity is the part of one program's weight that the other has too, whichever way round gives more. So
adding code hides nothing.
"""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .fingerprints import Fingerprints

_LARGEST_RING = 12  # So many students with the same code may be copying, even if they are most of a small class.
_LEAST_WEIGHT = 4  # A statement or two prove nothing, even if they are all that two students have written.


class Candidate(NamedTuple):
    similarity: float
    first: int  # The index of the program that is found in the other.
    second: int


class Ranking:
    """An inverted index of the fingerprints that count."""

    def __init__(self, programs: Sequence[Fingerprints], starter: Fingerprints) -> None:
        given = {each.hash for each in starter.close}
        sought = [{each.hash for each in program.neighbours} - given for program in programs]
        all_sought = set().union(*sought)
        holders = defaultdict(list)
        for number, program in enumerate(programs):
            for fingerprint in {each.hash for each in program.close} & all_sought:
                holders[fingerprint].append(number)
        students = max(sum(bool(program.close) for program in programs), 2)
        most_holders = max(students / 2, _LARGEST_RING)
        self._holders = {key: np.array(numbers) for key, numbers in holders.items() if len(numbers) <= most_holders}
        self._weights = {key: _weight(len(numbers), students) for key, numbers in self._holders.items()}
        self._counted = [{key for key in each if key in self._weights} for each in sought]

    def counted(self, program: int) -> set[int]:
        """The fingerprints of a program's neighbouring statements that have any weight."""
        return self._counted[program]

    def best(self, most: int, least_similarity: float) -> list[Candidate]:
        """The most similar pairs, in order. Equal ones keep the order of the programs."""
        totals = {
            number: math.fsum(self._weights[key] for key in counted)
            for number, counted in enumerate(self._counted)
            if counted
        }
        if not totals:
            return []
        least_total = max(statistics.median_low(totals.values()) / 3, _LEAST_WEIGHT)  # Or a stub would match all.
        candidates = []
        for first, total in totals.items():
            similarities = (self._shared_weights(first) / max(total, least_total)).round(6)
            for second in np.argsort(-similarities, kind="stable")[:most].tolist():
                if similarities[second] >= least_similarity:
                    candidates.append(Candidate(float(similarities[second]), first, second))
        pairs: dict[frozenset[int], Candidate] = {}
        for candidate in sorted(candidates, key=lambda each: -each.similarity):
            pairs.setdefault(frozenset((candidate.first, candidate.second)), candidate)
        return list(pairs.values())[:most]

    def _shared_weights(self, program: int) -> NDArray[np.float64]:
        """For each other program, the weight of this one that it has."""
        shared = np.zeros(len(self._counted))
        for key in self._counted[program]:
            shared[self._holders[key]] += self._weights[key]
        shared[program] = 0
        return shared


def _weight(holders: int, students: int) -> float:
    """1 for a fingerprint that one pair has to itself, and near 0 for one that everybody has."""
    return math.log(students / max(holders - 1, 1), students)
