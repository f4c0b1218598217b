"""The arrays of `VM.array`, which lie in guest memory while Python holds them.

Each is *pinned*: a slot that the collector always scans refers to it. All views of one array share an owner, and a weak
reference to that clears the slot when the last view goes. The guest never frees a slot, so cleared ones are used again.
"""

from __future__ import annotations

import ctypes
import weakref
from typing import TYPE_CHECKING, Any, NamedTuple

from ..abi.layout import NO_REFERENCES, WORD
from .crossing import Crossing
from .numbers import NUMBERS, address_of, holds_words

if TYPE_CHECKING:
    from .instance import Instance


class Pin(NamedTuple):
    """The addresses of one array."""

    start: int
    end: int
    owner: weakref.ref[Any]  # What the views keep alive.


class Pins:
    """One instance's pinned arrays."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self.slots: dict[int, Pin | None] = {}  # By address. A free one holds None.
        self._free: list[int] = []

    def new_array(self, kind: str, length: int) -> memoryview:
        """Inside a call, makes and pins an array of zeros."""
        crossing = Crossing(self._instance)
        slot = self._free.pop() if self._free else crossing.new_pin()
        try:
            start = crossing.new_object(slot, length * WORD, NO_REFERENCES)
        except BaseException:
            self._release(slot)
            raise
        end, owner = start + length * WORD, self._instance.new_buffer()
        self._hold(slot, start, end, owner)
        view: memoryview = self._instance.for_system(memoryview(owner).cast("B")[start:end]).cast(NUMBERS[kind].format)
        return view

    def _hold(self, slot: int, start: int, end: int, owner: ctypes.Array[ctypes.c_char]) -> None:
        """Keeps the slot until the owner goes, unless a snapshot has given it to another array by then."""

        def release(gone: weakref.ref[Any]) -> None:
            if (pin := self.slots.get(slot)) and pin.owner is gone:
                self._release(slot)

        self.slots[slot] = Pin(start, end, weakref.ref(owner, release))

    def _release(self, slot: int) -> None:
        """Frees a slot. It is safe while the guest runs: at worst, a reference count stays too high."""
        self.slots[slot] = None
        self._instance.words[slot // WORD] = 0
        self._free.append(slot)

    def find(self, view: memoryview, kind: str) -> int:
        """The guest's address of a view that it can use as it is, or else 0."""
        start = address_of(view) - self._instance.guest.base
        if not 0 < start < len(self._instance.bytes):
            return 0
        if not any(pin and pin.start <= start < pin.end for pin in list(self.slots.values())):
            raise ValueError("the array was made after the snapshot that its VM has gone back to")
        is_usable = view.c_contiguous and holds_words(view, kind) and start % WORD == 0
        return start if is_usable else 0

    def restore(self, slots: dict[int, Pin | None]) -> None:
        """Goes back to a snapshot's slots. It frees those whose array is gone, or is another instance's."""
        self.slots, self._free = {}, []
        for slot, pin in slots.items():
            owner = pin and pin.owner()
            if pin and owner is not None and ctypes.addressof(owner) == self._instance.guest.base:
                self._hold(slot, pin.start, pin.end, owner)
            else:
                self._release(slot)

    def close(self) -> list[tuple[int, int]]:
        """Forgets the slots, and returns the ranges of the arrays that outlive the instance."""
        pins, self.slots = list(self.slots.values()), {}
        return sorted((pin.start, pin.end) for pin in pins if pin)
