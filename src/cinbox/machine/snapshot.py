"""The state of an instance between calls: a copy of the memory in use, with its pins and handles.

Restoring writes those ranges back and clears the rest, so both directions cost what is in use and not `mem_size`.
The streams, their buffers and the protection of the memory belong to the instance, and stay as they are.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from ..abi.layout import CONTROL, ORIGIN, OUTPUT_BUFFER
from .extents import state_ranges
from .handles import Handles
from .instance import Instance
from .pages import discard_around
from .pins import Pins

# The control words that describe the instance and not the program's state.
_KEPT_NAMES = (
    *("input_next", "input_end", "output_limit", "collect_always", "protected_start", "protected_end"),
    *("depth_limit", "measured_depth"),
)
_KEPT_WORDS = [CONTROL[name] for name in _KEPT_NAMES]


def _outside_buffers(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The ranges without the streams' buffers, which lie from OUTPUT_BUFFER to ORIGIN."""
    below = [(start, min(end, OUTPUT_BUFFER)) for start, end in ranges if start < OUTPUT_BUFFER]
    above = [(max(start, ORIGIN), end) for start, end in ranges if end > ORIGIN]
    return below + above


class Snapshot:
    """Made by `VM.snapshot`. Any VM of the same Program, collector and memory size can take it, any number of times."""

    def __init__(self, instance: Instance) -> None:
        self._made_for = instance.executable.identity, instance.map.mem_size
        self._ranges = _outside_buffers(state_ranges(instance))
        self._contents = [bytes(instance.bytes[start:end]) for start, end in self._ranges]
        self._pins = dict(instance.pins.slots) if instance.pins else {}
        self._handles = Handles()
        self._handles.replace_with(instance.handles)

    @property
    def size(self) -> int:
        """The bytes that it holds."""
        return sum(map(len, self._contents))

    def __copy__(self) -> Snapshot:
        return self  # It never changes.

    def __deepcopy__(self, memo: object) -> Snapshot:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A Snapshot cannot be pickled: it fits only this process's copy of its Program. "
            "Use vm.save() and vm.load(), whose bytes work anywhere"
        )

    def _apply(self, instance: Instance) -> None:
        """Puts an instance that is at rest into this state. Raises ValueError if the snapshot does not fit it."""
        if self._made_for != (instance.executable.identity, instance.map.mem_size):
            options = "gc, mem_size, protect, trusted or interruptible"
            raise ValueError(f"The snapshot is of another Program object, or of a VM with another {options}")
        if instance.pins is None:
            instance.pins = Pins(instance)
        instance.pins.restore({})  # An array that is dropped meanwhile must not write to its slot.
        _replace_memory(instance, self._ranges, self._contents)
        instance.pins.restore(self._pins)
        instance.handles.replace_with(self._handles)


def copy_memory(source: Instance, target: Instance) -> None:
    """Gives the target the memory of the source, which has the same map. Both are at rest."""
    ranges = _outside_buffers(state_ranges(source))
    _replace_memory(target, ranges, [source.bytes[start:end] for start, end in ranges])


def _replace_memory(instance: Instance, ranges: list[tuple[int, int]], contents: Sequence[bytes | memoryview]) -> None:
    words = instance.words
    kept = {index: words[index] for index in _KEPT_WORDS}
    discard_around(instance.guest.base, len(instance.bytes), sorted([*ranges, (OUTPUT_BUFFER, ORIGIN)]))
    for (start, end), content in zip(ranges, contents, strict=True):
        instance.bytes[start:end] = content
    for index, word in kept.items():
        words[index] = word
    words[CONTROL["known_ranges"]] = 0  # What the guest remembers of the protection may be out of date.
    words[CONTROL["full_collection_at"]] = 0  # The card table is not kept.
