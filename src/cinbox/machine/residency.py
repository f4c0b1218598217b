"""Which pages of a range were written, without touching those that were not.

Linux 6.7 answers exactly, and skips holes. Elsewhere a page counts if it is not all zeros; an older Linux and
Windows can at least say which pages are worth a look. `mincore` would not do: it misses pages in swap.

A page here is always the 4 KiB of abi/pages.py. Where the system's are larger, its answer only narrows the search.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import sys

from ..abi.pages import PAGE_SIZE, ZERO_PAGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    Range = tuple[int, int]

_PAGEMAP = "/proc/self/pagemap"
_PAGEMAP_SCAN = 0xC0606610
_PRESENT, _SWAPPED, _SHARED_ZEROS = 1 << 3, 1 << 4, 1 << 5
_RUNS_AT_ONCE = 256
_ENTRIES_AT_ONCE = 1 << 13

_is_map_ours: bool | None = None  # Unknown until it is needed.


def written(memory: memoryview, ranges: Iterable[Range]) -> list[Range]:
    """The parts of the ranges that were written. All are offsets in `memory`, and whole pages."""
    base = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    if sys.platform == "win32":
        from ..base.windows import committed

        used = (run for start, end in ranges for run in committed(base + start, base + end))
        return _not_zero(memory, ((first - base, last - base) for first, last in used))
    try:
        pagemap = os.open(_PAGEMAP, os.O_RDONLY)
    except OSError:
        return _not_zero(memory, ranges)
    try:
        found: list[Range] = []
        for start, end in ranges:
            whole_pages = _widened(base + start, base + end, mmap.PAGESIZE)
            scanned = _scan(pagemap, *whole_pages)
            runs = _mapped(pagemap, *whole_pages) if scanned is None else scanned
            inside = [(max(first - base, start), min(last - base, end)) for first, last in runs]
            is_exact = scanned is not None and mmap.PAGESIZE == PAGE_SIZE
            found += inside if is_exact else _not_zero(memory, inside)
        return found
    finally:
        os.close(pagemap)


def _widened(start: int, end: int, page_size: int) -> Range:
    return start - start % page_size, end + -end % page_size


class _ScanRequest(ctypes.Structure):
    """Linux's `struct pm_scan_arg`."""

    _fields_ = [
        (name, ctypes.c_uint64)
        for name in (
            "size flags start end walk_end vec vec_len max_pages "
            "category_inverted category_mask category_anyof_mask return_mask"
        ).split()
    ]


def _scan(pagemap: int, start: int, end: int) -> list[Range] | None:
    """The runs of pages that hold data of their own. None if the kernel does not know the request."""
    if sys.platform != "linux":
        return None
    import fcntl

    runs: list[Range] = []
    answers = (ctypes.c_uint64 * (3 * _RUNS_AT_ONCE))()  # Start, end and categories.
    while start < end:
        request = _ScanRequest(
            size=ctypes.sizeof(_ScanRequest),
            start=start,
            end=end,
            vec=ctypes.addressof(answers),
            vec_len=_RUNS_AT_ONCE,
            category_inverted=_SHARED_ZEROS,  # With the mask below, this leaves out pages that were only read.
            category_mask=_SHARED_ZEROS,
            category_anyof_mask=_PRESENT | _SWAPPED,
        )
        try:
            count = fcntl.ioctl(pagemap, _PAGEMAP_SCAN, memoryview(request))
        except OSError:
            return None
        runs += zip(answers[0 : 3 * count : 3], answers[1 : 3 * count : 3], strict=True)
        start = runs[-1][1] if count == _RUNS_AT_ONCE else end
    return runs


def _mapped(pagemap: int, start: int, end: int) -> Iterator[Range]:
    """The pages that are present or in swap. All of them, if the map is an emulator's and not this program's."""
    global _is_map_ours
    if _is_map_ours is None:
        _is_map_ours = _describes_us(pagemap)
    return _listed(pagemap, start, end) if _is_map_ours else iter([(start, end)])


def _describes_us(pagemap: int) -> bool:
    """Whether the map lists the one page of three that has just been written."""
    with mmap.mmap(-1, 3 * mmap.PAGESIZE) as probe:
        probe[mmap.PAGESIZE] = 1
        first = ctypes.addressof(ctypes.c_char.from_buffer(probe))
        second, third = first + mmap.PAGESIZE, first + 2 * mmap.PAGESIZE
        return list(_listed(pagemap, first, first + len(probe))) == [(second, third)]


def _listed(pagemap: int, start: int, end: int) -> Iterator[Range]:
    """The pages whose entry has one of its two top bits set."""
    for first in range(start // mmap.PAGESIZE, end // mmap.PAGESIZE, _ENTRIES_AT_ONCE):
        count = min(_ENTRIES_AT_ONCE, end // mmap.PAGESIZE - first)
        tops = os.pread(pagemap, 8 * count, 8 * first)[7::8]  # The top byte of each entry of 8 bytes.
        if tops.strip(b"\0"):
            pages = (first + number for number, top in enumerate(tops) if top >> 6)
            yield from ((page * mmap.PAGESIZE, (page + 1) * mmap.PAGESIZE) for page in pages)


def _not_zero(memory: memoryview, ranges: Iterable[Range]) -> list[Range]:
    pages = (page for start, end in ranges for page in range(start, end, PAGE_SIZE))
    return merged(
        (page, page + PAGE_SIZE) for page in pages if not ZERO_PAGE.startswith(memory[page : page + PAGE_SIZE])
    )


def merged(ranges: Iterable[Range]) -> list[Range]:
    """Widens ascending ranges to whole pages, and joins those that meet."""
    joined: list[Range] = []
    for start, end in ranges:
        if start < end:
            start, end = _widened(start, end, PAGE_SIZE)
            if joined and start <= joined[-1][1]:
                start, previous_end = joined.pop()
                end = max(end, previous_end)
            joined.append((start, end))
    return joined
