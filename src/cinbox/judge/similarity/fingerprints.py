"""A hash for each two statements of a function that stand close together, in either order.

It covers the shapes of both, and which of their names are the same. So `a = 0; a += b` matches `x = 0; x += y`, but not
`x = 0; y += x`. Neighbours in one program are looked for among the close statements of another, which finds them even
if dead code has been put between them, or they have been swapped.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..records import Lines, SourceFile
from .statements import Statement, sections

_REACH = 5  # The most statements by which two that are close lie apart.


class Fingerprint(NamedTuple):
    hash: int  # It can be compared only within one process.
    lines: Lines


class Fingerprints(NamedTuple):
    """Those of a submission, in the order of its text."""

    neighbours: list[Fingerprint]
    close: list[Fingerprint]  # These include the neighbours.


def fingerprints(files: Sequence[SourceFile]) -> Fingerprints:
    """The fingerprints of all the files of one submission."""
    found = Fingerprints([], [])
    for number, file in enumerate(files):
        for statements in sections(file):
            shapes = [hash(statement.shape) for statement in statements]
            for index, first in enumerate(statements):
                for other in range(index + 1, min(index + _REACH + 1, len(statements))):
                    second = statements[other]
                    halves = (shapes[index], _common(first, second)), (shapes[other], _common(second, first))
                    fingerprint = Fingerprint(
                        hash(frozenset(halves)), Lines(number, first.first_line, second.last_line)
                    )
                    found.close.append(fingerprint)
                    if other == index + 1:
                        found.neighbours.append(fingerprint)
    return found


def _common(statement: Statement, other: Statement) -> tuple[int | None, ...]:
    """For each name of a statement, its index in the other, if it is there."""
    return tuple(map(other.names.get, statement.names))
