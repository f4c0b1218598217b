"""A guest's memory in a browser, where Python cannot have a view of it and every copy is a call of JavaScript.

So Python works on copies while it has control. The first page, with the control words and the mailbox, is copied in
and out at each crossing. Other pages are kept as they are read, until the guest runs again.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from ..abi.layout import ENGINE_PAGE
from ..abi.pages import PAGE_SIZE
from ..debug.machine import Range


class RawMemory(Protocol):
    """The engine's memory. Every range must lie within it."""

    def read(self, address: int, into: bytearray) -> None:
        """Fills the array from the memory."""

    def write(self, address: int, data: bytes | bytearray) -> None:
        """Stores bytes in the memory."""

    def clear(self, address: int, count: int) -> None:
        """Makes a range zero."""

    def nonzero_pages(self, start: int, end: int) -> Iterable[int]:
        """Within a range of whole pages, the start and then the end of each run of pages that are not all zeros."""


class GuestMemory:
    """All addresses are the engine's."""

    def __init__(self, raw: RawMemory, pages: int) -> None:
        self._raw = raw
        self.size = pages * ENGINE_PAGE
        self.first_page = bytearray(PAGE_SIZE)
        self._pages = {0: self.first_page}  # The copies, by address.
        self._lent: list[tuple[int, bytes, bytearray]] = []  # An address, what it held, and the borrower's copy.

    def take(self) -> None:
        """Python has got control, and the guest may have changed anything."""
        self._raw.read(0, self.first_page)
        self._pages = {0: self.first_page}

    def give(self) -> None:
        """The guest is about to get control."""
        self.return_loans()
        self._raw.write(0, self.first_page)

    def lend(self, address: int, count: int) -> memoryview:
        """A copy of a range. What is written to it reaches the memory before the guest runs again."""
        content = self.read(address, count)
        copy = bytearray(content)
        self._lent.append((address, content, copy))
        return memoryview(copy)

    def return_loans(self) -> None:
        """Stores what has been written to the ranges that are lent."""
        while self._lent:
            address, content, copy = self._lent.pop()
            if copy != content:
                self.write(address, bytes(copy))

    def read(self, address: int, count: int) -> bytes:
        """A copy of a range. It is short if the range leaves the memory."""
        count = min(count, self.size - address)
        if address < 0 or count <= 0:
            return b""
        offset = address % PAGE_SIZE
        if offset + count <= PAGE_SIZE:
            return bytes(self._page(address - offset)[offset : offset + count])
        data = bytearray(count)
        self._raw.read(address, data)
        if address < PAGE_SIZE:
            data[: PAGE_SIZE - address] = self.first_page[address:]
        return bytes(data)

    def write(self, address: int, data: bytes) -> None:
        """Stores bytes."""
        self._raw.write(address, data)
        self._note_change(address, data[:PAGE_SIZE])

    def clear(self, address: int, count: int) -> None:
        """Makes a range zero. Pages that are zero already stay untouched, and so take no room."""
        end = min(address + count, self.size)
        for first, last in self.written([(address, end)]):
            start = max(first, address)
            self._raw.clear(start, min(last, end) - start)
        self._note_change(address, bytes(min(count, PAGE_SIZE)))

    def written(self, ranges: list[Range]) -> list[Range]:
        """Of the pages that some ascending ranges touch, those that are not all zeros."""
        self._raw.write(0, self.first_page)
        found: list[Range] = []
        scanned_to = 0
        for start, end in ranges:
            start, end = max(start - start % PAGE_SIZE, scanned_to), min(end + -end % PAGE_SIZE, self.size)
            if start < end:
                edges = list(self._raw.nonzero_pages(start, end))
                found += zip(edges[::2], edges[1::2], strict=True)
                scanned_to = end
        return found

    def _page(self, address: int) -> bytearray:
        if address not in self._pages:
            self._pages[address] = bytearray(PAGE_SIZE)
            self._raw.read(address, self._pages[address])
        return self._pages[address]

    def _note_change(self, address: int, first_bytes: bytes) -> None:
        if address < PAGE_SIZE:
            part = first_bytes[: PAGE_SIZE - address]
            self.first_page[address : address + len(part)] = part
        self._pages = {0: self.first_page}
