"""Copies of a program's memory, from which a replay can start.

A copy is made of chunks, and shares with the one before it those that have not changed. When the copies are too many
or too large, some are dropped, so that the gaps between them grow with their distance from the present. A step back
over a long call goes far at once, so up to half are kept for lying just before the longest statements.
"""

from __future__ import annotations

from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest

from ..abi.layout import CARD_BITS, ORIGIN, MemoryMap
from .journal import Mark
from .machine import Machine, Range, control_word

_CHUNK = 1 << 16
_MOST_CHECKPOINTS = 256
_BYTES_ALLOWED = 1 << 28  # For all the copies,
_LEAST_COPIES_ALLOWED = 3  # unless that would not hold this many of the latest.


@dataclass(eq=False)
class Checkpoint:
    """The whole state of a program. Memory outside the chunks is zero, or is stack that is not in use."""

    step: int
    mark: Mark
    chunks: dict[Range, bytes]


class Checkpoints:
    """The copies that are kept of one run, in the order of their steps."""

    def __init__(self, machine: Machine, where: MemoryMap) -> None:
        self._machine = machine
        self._where = where
        self._kept: list[Checkpoint] = []
        self._users: Counter[int] = Counter()  # Of each chunk, by its `id`.
        self._long_statements: dict[Checkpoint, int] = {}  # The steps of the longest that starts after each.
        self.size = 0  # In bytes, with each chunk counted once.

    def latest(self, step: int) -> Checkpoint | None:
        """The last one that is not after the step."""
        position = bisect_right(self._kept, step, key=_step_of)
        return self._kept[position - 1] if position else None

    def capture(self, step: int, mark: Mark) -> Checkpoint:
        """Copies the memory as it is now. The copy is not kept."""
        earlier = self.latest(step)
        known = earlier.chunks if earlier else {}
        chunks = {}
        for start, end in self._chunks_in_use(control_word(self._machine, "stack_pointer")):
            data = self._machine.read(start, end - start)
            chunks[start, end] = known[start, end] if known.get((start, end)) == data else data
        return Checkpoint(step, mark, chunks)

    def restore(self, checkpoint: Checkpoint) -> None:
        """Makes the memory what it was."""
        stale = self._chunks_in_use(control_word(self._machine, "stack_low"))
        for start, end in _joined([chunk for chunk in stale if chunk not in checkpoint.chunks]):
            self._machine.clear(start, end - start)
        for (start, _), data in checkpoint.chunks.items():
            self._machine.write(start, data)

    def keep(self, checkpoint: Checkpoint) -> None:
        """Adds a copy that was made at a step, and drops others if there is no room for all."""
        insort(self._kept, checkpoint, key=_step_of)
        self._count(checkpoint, 1)
        allowed = max(_BYTES_ALLOWED, _LEAST_COPIES_ALLOWED * sum(map(len, checkpoint.chunks.values())))
        while len(self._kept) > _MOST_CHECKPOINTS or (self.size > allowed and len(self._kept) > 2):
            self._drop(self._least_missed(checkpoint))

    def drop_earliest(self) -> Checkpoint:
        """Gives up the earliest copy, and returns the one that takes its place. There must be one."""
        self._drop(0)
        self._long_statements.pop(self._kept[0], None)  # The earliest stays without that favour.
        return self._kept[0]

    def note_statement(self, started: int, step: int) -> None:
        """Learns that a statement which started at one step is still running at another."""
        base = self.latest(started)
        if base and base is not self.latest(step) and base is not self._kept[0]:
            self._long_statements[base] = max(step - started, self._long_statements.get(base, 0))

    def _drop(self, position: int) -> None:
        dropped = self._kept.pop(position)
        self._long_statements.pop(dropped, None)
        self._count(dropped, -1)

    def _least_missed(self, present: Checkpoint) -> int:
        """The position of the copy whose loss leaves the smallest gap, for its distance from the present."""
        steps = [*map(_step_of, self._kept), max(self._kept[-1].step, present.step) + 1]
        candidates = [position for position, each in enumerate(self._kept) if position and each is not present]
        favoured = set(nlargest(len(candidates) // 2, self._long_statements, key=self._long_statements.__getitem__))
        candidates = [position for position in candidates if self._kept[position] not in favoured]
        return min(candidates, key=lambda at: (steps[at + 1] - steps[at - 1]) / (abs(present.step - steps[at]) + 1))

    def _count(self, checkpoint: Checkpoint, change: int) -> None:
        for data in checkpoint.chunks.values():
            before = self._users.pop(id(data), 0)
            if before + change:
                self._users[id(data)] = before + change
            if not before or not before + change:
                self.size += change * len(data)

    def _chunks_in_use(self, stack_bottom: int) -> Iterator[Range]:
        """The data, the heap, the stack from an address up, and the collector's tables."""
        machine, where = self._machine, self._where
        heap_base = control_word(machine, "heap_base")
        heap_end = max(control_word(machine, "heap_end"), control_word(machine, "heap_high"))
        extents = [
            (0, ORIGIN + where.data_end),
            (heap_base, heap_end),
            (stack_bottom, where.card_table),
            (where.card_table + (heap_base >> CARD_BITS), where.card_table + (heap_end >> CARD_BITS) + 1),
            (where.dirty_map, where.block_table_end(heap_end - heap_base)),
        ]
        for start, end in machine.written(_joined(sorted(extents))):
            while start < end:
                following = min(end, start - start % _CHUNK + _CHUNK)
                yield start, following
                start = following


def _step_of(checkpoint: Checkpoint) -> int:
    return checkpoint.step


def _joined(ranges: list[Range]) -> list[Range]:
    """Ascending ranges, with those that meet made one."""
    joined: list[Range] = []
    for start, end in ranges:
        if joined and start <= joined[-1][1]:
            start, earlier_end = joined.pop()
            end = max(end, earlier_end)
        joined.append((start, end))
    return joined
