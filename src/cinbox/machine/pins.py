"""Arrays in guest memory that Python holds. Each stays rooted until its last view goes."""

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
    start: int
    end: int
    owner: weakref.ref[Any]  # What the views keep alive.


class Pins:
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self.slots: dict[int, Pin | None] = {}  # All that the guest has made, in use or not.
        self._free: list[int] = []

    def new_array(self, kind: str, length: int) -> memoryview:
        crossing = Crossing(self._instance)
        if not self._free:
            self._free.append(slot := crossing.new_pin())
            self.slots[slot] = None
        start = crossing.new_object(self._free[-1], length * WORD, NO_REFERENCES)
        slot, owner = self._free.pop(), self._instance.new_buffer()
        self._hold(slot, start, start + length * WORD, owner)
        view: memoryview = memoryview(owner).cast("B")[start : start + length * WORD].cast(NUMBERS[kind][2])
        return view

    def _hold(self, slot: int, start: int, end: int, owner: ctypes.Array[ctypes.c_char]) -> None:
        def release(gone: weakref.ref[Any]) -> None:
            if (pin := self.slots.get(slot)) and pin.owner is gone:
                self._release(slot)

        self.slots[slot] = Pin(start, end, weakref.ref(owner, release))

    def _release(self, slot: int) -> None:
        """Safe while the guest runs: without the barrier, a reference count only stays too high."""
        self.slots[slot] = None
        self._instance.words[slot >> 3] = 0
        self._free.append(slot)

    def find(self, view: memoryview, kind: str) -> int:
        """The guest's address of a view that it can use as it is, or else 0."""
        start = address_of(view) - self._instance.guest.base
        if not 0 < start < len(self._instance.bytes):
            return 0
        if not any(pin and pin.start <= start < pin.end for pin in list(self.slots.values())):
            raise ValueError("the array was made after the snapshot that its VM has gone back to")
        return start if view.c_contiguous and holds_words(view, kind) and start % WORD == 0 else 0

    def restore(self, slots: dict[int, Pin | None]) -> None:
        """The memory is as it was when these were the slots. Arrays that Python has dropped since are let go."""
        self.slots, self._free = {}, []
        for slot, pin in slots.items():
            owner = pin and pin.owner()
            if pin and owner is not None and ctypes.addressof(owner) == self._instance.guest.base:
                self._hold(slot, pin.start, pin.end, owner)
            else:
                self._release(slot)

    def close(self) -> list[tuple[int, int]]:
        """Returns the ranges of the arrays that outlive the instance."""
        pins, self.slots = list(self.slots.values()), {}
        return sorted((pin.start, pin.end) for pin in pins if pin)
