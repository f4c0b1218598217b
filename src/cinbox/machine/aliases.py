"""Finds writes that would overwrite each other when they are copied back.

One dict in two rows of an array, or two arrays that overlap, reach the program as separate copies. Writes to different
slots of those can all be kept. If both copies of one slot were written, no value is known to be right.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from math import gcd
from typing import Any

from .crossing import Crossing
from .mirrors import Mirror
from .numbers import address_of

_Slots = Callable[[Mirror], Iterable[Iterable[Any]]]  # The rows or fields that the program wrote, in batches.


def refuse_double_writes(crossing: Crossing, written: list[Mirror], slots_of: _Slots) -> None:
    """Raises ValueError if two of these mirrors were written in what is one slot to Python."""
    copies = Counter(id(mirror.value) for mirror in written)
    suspects = [mirror for mirror in written if mirror.buffer is None and copies[id(mirror.value)] > 1]
    suspects += _overlapping([mirror for mirror in written if mirror.buffer is not None])
    seen: set[object] = set()
    for mirror in suspects:
        for slots in slots_of(mirror):
            for slot in slots:
                crossing.count_work(1)
                if (place := _place(mirror, slot)) in seen:
                    raise _double_write(mirror, slot)
                seen.add(place)


def _place(mirror: Mirror, slot: Any) -> object:
    """What names a slot, whichever copy it is reached through."""
    buffer = mirror.buffer
    return (id(mirror.value), slot) if buffer is None else address_of(buffer[slot : slot + 1])


def _overlapping(mirrors: list[Mirror]) -> list[Mirror]:
    """All of these mirrors of buffers if the extents of any two overlap, and else none."""
    buffers = [mirror.buffer for mirror in mirrors if mirror.buffer]
    extents = []
    for buffer in buffers:
        lowest, highest = sorted((address_of(buffer), address_of(buffer[-1:])))  # A stride may be negative.
        extents.append((lowest, highest + buffer.itemsize))
    return mirrors if _any_overlap(extents) and not _interleave(buffers) else []


def _any_overlap(extents: list[tuple[int, int]]) -> bool:
    return any(start < previous_end for (_, previous_end), (start, _) in pairwise(sorted(extents)))


def _interleave(buffers: list[memoryview]) -> bool:
    """Whether each lies in the gaps of all the others, as the columns of a matrix do."""
    period = gcd(*(stride for buffer in buffers for stride in buffer.strides or ()))
    if not period:
        return False
    phases = [(address_of(buffer) % period, buffer.itemsize) for buffer in buffers]
    two_periods = [(start + phase, start + phase + size) for phase, size in phases for start in (0, period)]
    return not _any_overlap(two_periods)


def _double_write(mirror: Mirror, slot: Any) -> ValueError:
    what = f"field {slot}" if isinstance(slot, str) else f"row {slot}"
    cause = f"the program wrote to two copies of {what} of one {type(mirror.value).__name__}"
    return ValueError(f"{cause}, which the arguments hold twice: pass separate objects")
