"""The segment table, in which `.crom` and `.bin` files hold memory: records of address, length and bytes."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator

from ..base.errors import Error
from .faults import out_of_bounds
from .pages import PAGE_SIZE, Pages, Segment

_RECORD = struct.Struct("<QQ")
PIECE_BYTES = 1 << 20  # No length in a file sizes an allocation.

# Records may overlap, but a table that is far larger than its memory is there to waste time.
_SPARE_BYTES = 1 << 26
_SPARE_RECORDS = 1 << 18


class BadImage(Error):
    """What is wrong with a file. Whoever knows its name adds the location."""


def encode_segments(segments: Iterable[Segment]) -> Iterator[bytes]:
    for address, data in segments:
        yield _RECORD.pack(address, len(data)) + data


def read_segments(read: Callable[[int], bytes], count: int, mem_size: int) -> Pages:
    """`read(n)` gives the next n bytes, or all that are left. Pages of zeros are left out."""

    def exactly(length: int) -> bytes:
        if len(data := read(length)) < length:
            raise BadImage("Segment table incomplete")
        return data

    pages, total = Pages(), 0
    for number in range(count):
        address, length = _RECORD.unpack(exactly(_RECORD.size))
        if address + length > mem_size:
            raise BadImage(out_of_bounds(address, mem_size, length))
        total += length
        if total > mem_size + _SPARE_BYTES or number > mem_size // PAGE_SIZE + _SPARE_RECORDS:
            raise BadImage(f"Segment table larger than the memory ({mem_size} bytes)")
        for done in range(0, length, PIECE_BYTES):
            pages.write(address + done, exactly(min(PIECE_BYTES, length - done)), commit_zeros=False)
    return pages
