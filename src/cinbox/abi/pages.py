"""A sparse memory as a dictionary of pages. It checks nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

PAGE_BITS = 12
PAGE_SIZE = 1 << PAGE_BITS
ZERO_PAGE = bytes(PAGE_SIZE)

Segment = tuple[int, bytes]  # An address, and the bytes there.


class Pages:
    def __init__(self, segments: Iterable[Segment] = ()) -> None:
        self._pages: dict[int, bytearray] = {}  # By address.
        for address, data in segments:
            self.write(address, data)

    def read(self, address: int, count: int) -> bytes:
        offset = address % PAGE_SIZE
        if offset + count <= PAGE_SIZE:
            return bytes(self._pages.get(address - offset, ZERO_PAGE)[offset : offset + count])
        return b"".join(self._pages.get(page, ZERO_PAGE)[start:end] for page, start, end in _split(address, count))

    def write(self, address: int, data: bytes, commit_zeros: bool = True) -> None:
        for page, start, end in _split(address, len(data)):
            piece = data[page + start - address : page + end - address]
            if page not in self._pages:
                if not commit_zeros and ZERO_PAGE.startswith(piece):
                    continue
                self._pages[page] = bytearray(PAGE_SIZE)
            self._pages[page][start:end] = piece

    def committed(self) -> list[int]:
        """The address of each page, ascending."""
        return sorted(self._pages)

    def segments(self, size: int) -> list[Segment]:
        """One for each page, ascending, and the last cut at `size`: the form that files hold."""
        return [(page, bytes(self._pages[page][: size - page])) for page in self.committed()]


def _split(address: int, count: int) -> Iterator[tuple[int, int, int]]:
    """Each page that a range covers, with the offsets where the range starts and ends in it."""
    end = address + count
    for page in range(address & -PAGE_SIZE, end, PAGE_SIZE) if count else ():
        yield page, max(address - page, 0), min(end - page, PAGE_SIZE)
