"""Carries dynamic values from one instance to another, closures and cycles included, as one block of memory.

Every object of the block starts where a value could, so a tracing collector finds all the references in it.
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
        for run in self._runs:
            if max(self._words[run.start : run.stop : 2], default=0) > REFERENCE_MASK:
                for word in run:
                    self._follow(word)

    def install(self, crossing: Crossing, address: int) -> None:
        base = crossing.new_object(crossing.push(WORD), len(self._words) * WORD, d.VALUES_LAYOUT)
        words = array("q", self._words)
        for word in self._relative:
            words[word] += base
        content = memoryview(words).cast("B")
        crossing.region(base, len(content))[self._size :] = content[self._size :]
        crossing.region(address, self._size)[:] = content[: self._size]

    def _add(self, content: bytes | memoryview) -> int:
        start = len(self._words)
        self._words.frombytes(bytes(content) + bytes(-len(content) % d.VALUE_BYTES))
        return start

    def _add_values(self, address: int, size: int) -> None:
        start = self._add(self._crossing.region(address, size))
        self._runs.append(range(start, len(self._words), 2))

    def _point(self, word: int, target: int, kind: int = 0) -> None:
        self._words[word] = kind << d.KIND_SHIFT | target * WORD
        self._relative.append(word)

    def _follow(self, word: int) -> None:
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
            items, words[start + 1] = words[start], capacity << 32 | size
            self._point(start, len(words))
            self._add_values(items, capacity * (d.VALUE_BYTES if kind == d.LIST else d.ENTRY_BYTES))
            if kind == d.MAP and (index := words[start + d.MAP_INDEX // WORD]):
                self._point(start + d.MAP_INDEX // WORD, self._add(crossing.region(index, capacity * WORD)))
