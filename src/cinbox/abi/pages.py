"""A sparse memory as a dictionary of pages. It checks nothing."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

PAGE_BITS = 12
PAGE_SIZE = 1 << PAGE_BITS
ZERO_PAGE = bytes(PAGE_SIZE)

Segment = tuple[int, bytes]  # An address, and the bytes there.


class Pages:
    def __init__(self, segments: Iterable[Segment] = ()) -> None:
        self._pages: dict[int, bytearray] = {}  # By address.
        self.left_out: list[range] = []  # The pages that a write did not commit, because it held only zeros.
        for address, data in segments:
            self.write(address, data)

    def read(self, address: int, count: int) -> bytes:
        offset = address % PAGE_SIZE
        if offset + count <= PAGE_SIZE:
            return bytes(self._pages.get(address - offset, ZERO_PAGE)[offset : offset + count])
        covered = range(address - offset, address + count, PAGE_SIZE)
        pieces = [self._pages.get(page, ZERO_PAGE) for page in covered]
        pieces[-1] = pieces[-1][: address + count - covered[-1]]
        pieces[0] = pieces[0][offset:]
        return b"".join(pieces)

    def write(self, address: int, data: bytes, commit_zeros: bool = True) -> None:
        offset, count = address % PAGE_SIZE, len(data)
        if offset + count <= PAGE_SIZE and (held := self._pages.get(address - offset)):
            held[offset : offset + count] = data
            return
        for page in range(address - offset, address + count, PAGE_SIZE) if count else ():
            start = max(address - page, 0)
            piece = data[page + start - address : page + PAGE_SIZE - address]
            if page not in self._pages:
                if not commit_zeros and ZERO_PAGE.startswith(piece):
                    follows = self.left_out and self.left_out[-1].stop == page
                    self.left_out.append(
                        range(self.left_out.pop().start if follows else page, page + PAGE_SIZE, PAGE_SIZE)
                    )
                    continue
                self._pages[page] = bytearray(PAGE_SIZE)
            self._pages[page][start : start + len(piece)] = piece

    def committed(self) -> list[int]:
        """The address of each page, ascending."""
        return sorted(self._pages)

    def resident_bytes(self) -> int:
        return len(self._pages) * PAGE_SIZE

    def segments(self, size: int) -> list[Segment]:
        """One for each page, ascending, and the last cut at `size`: the form that files hold."""
        return [(page, bytes(self._pages[page][: size - page])) for page in self.committed()]
