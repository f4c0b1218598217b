"""The state of an instance between calls. Its streams and the protection of its memory are no part of that."""

from __future__ import annotations

from typing import NoReturn

from ..abi.layout import CONTROL, ORIGIN, OUTPUT_BUFFER
from .extents import state_ranges
from .handles import Handles
from .instance import Instance
from .pages import discard_around
from .pins import Pins

_KEPT_WORDS = [
    CONTROL[name] for name in "input_next input_end output_limit collect_always protected_start protected_end".split()
]


def _outside_buffers(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    below = [(start, min(end, OUTPUT_BUFFER)) for start, end in ranges if start < OUTPUT_BUFFER]
    return below + [(max(start, ORIGIN), end) for start, end in ranges if end > ORIGIN]


class Snapshot:
    """Made by `VM.snapshot`. Any VM of the same Program, collector and memory size can take it, any number of times."""

    def __init__(self, instance: Instance) -> None:
        self._made_for = instance.executable, instance.map.mem_size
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
        raise TypeError("A Snapshot cannot be pickled: it fits only this process's copy of its Program")

    def _apply(self, instance: Instance) -> None:
        if self._made_for != (instance.executable, instance.map.mem_size):
            raise ValueError("The snapshot is of another Program, or of a VM with another gc, mem_size or protect")
        base, words = instance.guest.base, instance.words
        kept = [words[index] for index in _KEPT_WORDS]
        pins = instance.pins = instance.pins or Pins(instance)
        pins.restore({})  # An array that is dropped meanwhile must not write to its slot.
        discard_around(base, len(instance.bytes), sorted([*self._ranges, (OUTPUT_BUFFER, ORIGIN)]))
        for (start, end), content in zip(self._ranges, self._contents, strict=True):
            instance.bytes[start:end] = content
        for index, word in zip(_KEPT_WORDS, kept, strict=True):
            words[index] = word
        words[CONTROL["known_ranges"]] = 0
        pins.restore(self._pins)
        instance.handles.replace_with(self._handles)
