"""Carries dynamic values from one instance to another, closures and cycles included, as one block of memory.

The objects are copied one after another, breadth first, and each reference becomes an offset into the block.
Installing adds the block's new address to those. Every object starts where a value could, so a tracing collector
finds all the references in it.
"""

from __future__ import annotations

from array import array

from ..abi import dynamic as d
from ..abi.layout import REFERENCE_MASK, STRING_HEADER, WORD
from .crossing import Crossing

_LOW_HALF = (1 << 32) - 1


class Image:
    """The values in a run of memory, and all that they reach. The run itself comes first."""

    def __init__(self, crossing: Crossing, address: int, size: int) -> None:
        self._crossing = crossing
        self._size = size
        self._words = array("q")
        self._relative: list[int] = []  # The words that hold an offset into the block.
        self._offsets: dict[int, int] = {}  # By the address that the object had.
        self._runs: list[range] = []  # The tags that are yet to be followed.
        self._add_values(address, size)
        for run in self._runs:  # Following a tag may append more runs.
            has_objects = max(self._words[run.start : run.stop : 2], default=0) > REFERENCE_MASK
            if has_objects:
                for word in run:
                    self._follow(word)

    def install(self, crossing: Crossing, address: int) -> None:
        """Makes the block an object of another instance, and writes the run of values at that address."""
        base = crossing.new_object(crossing.push(WORD), len(self._words) * WORD, d.VALUES_LAYOUT)
        words = array("q", self._words)
        for word in self._relative:
            words[word] += base
        content = memoryview(words).cast("B")
        crossing.region(base, len(content))[self._size :] = content[self._size :]
        crossing.region(address, self._size)[:] = content[: self._size]

    def _add(self, content: bytes | memoryview) -> int:
        """Appends bytes, padded to whole values, and returns the index of their first word."""
        self._crossing.spend(len(content))  # Strings that share their bytes are each copied.
        start = len(self._words)
        self._words.frombytes(bytes(content) + bytes(-len(content) % d.VALUE_BYTES))
        return start

    def _add_values(self, address: int, size: int) -> None:
        start = self._add(self._crossing.region(address, size))
        self._runs.append(range(start, len(self._words), 2))

    def _point(self, word: int, target: int, kind: int = 0) -> None:
        """Makes a word refer to another word of the block."""
        self._words[word] = (kind << d.KIND_SHIFT) | (target * WORD)
        self._relative.append(word)

    def _follow(self, word: int) -> None:
        """If the tag at that word is an object's, copies the object once, and makes the tag refer to the copy."""
        kind, address = divmod(self._words[word], 1 << d.KIND_SHIFT)
        if kind:
            if address not in self._offsets:
                self._offsets[address] = len(self._words)
                self._copy(kind, address, len(self._words))
            self._point(word, self._offsets[address], kind)

    def _copy(self, kind: int, address: int, start: int) -> None:
        crossing, words = self._crossing, self._words
        if kind == d.UPVALUE:
            self._add_values(address, d.VALUE_BYTES)
            return
        self._add(crossing.region(address, d.MAP_HEADER if kind == d.MAP else STRING_HEADER))
        if kind in (d.STRING, d.SYMBOL):
            self._point(start + 1, self._add(bytes(crossing.instance.string_bytes(address)) + bytes(WORD)))
        elif kind == d.CLOSURE:
            self._add_values(address + d.CLOSURE_HEADER, (words[start + 1] >> 32) * d.VALUE_BYTES)
        elif kind in (d.LIST, d.MAP):
            size = words[start + 1] & _LOW_HALF
            capacity = size if kind == d.LIST else words[start + 1] >> 32
            items = words[start]
            words[start + 1] = (capacity << 32) | size
            self._point(start, len(words))
            self._add_values(items, capacity * (d.VALUE_BYTES if kind == d.LIST else d.ENTRY_BYTES))
            if kind == d.MAP and (index := words[start + d.MAP_INDEX // WORD]):
                self._point(start + d.MAP_INDEX // WORD, self._add(crossing.region(index, capacity * d.INDEX_BYTES)))
