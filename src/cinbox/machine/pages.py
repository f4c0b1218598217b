"""Gives pages of guest memory back to the system, and asks it for larger ones.

Addresses here are the process's own, and nothing checks them: the caller must keep the memory alive.
"""

from __future__ import annotations

import ctypes
import mmap
import sys
from ctypes import c_size_t, c_void_p

from .wasmtime import COMMITS_LAZILY

_MAP_FIXED = 0x10

if sys.platform == "win32":
    from ..base.windows import commit, decommit
else:
    _system = ctypes.CDLL(None)
    _system.mmap.restype = c_void_p


def discard(address: int, count: int) -> None:
    """Frees the whole pages of a range and clears its two ends, so that all of it reads as zeros."""
    start, end = _whole_pages(address, count)
    if start < end and _renew(start, end - start):
        ctypes.memset(address, 0, start - address)
        address, count = end, address + count - end
    ctypes.memset(address, 0, count)


def prefer_huge(address: int, count: int) -> None:
    """Asks for huge pages in a range that is about to be filled. One page fault then does the work of 512."""
    start, end = _whole_pages(address, count)
    if sys.platform == "linux" and start < end:
        _system.madvise(c_void_p(start), c_size_t(end - start), mmap.MADV_HUGEPAGE)


def _whole_pages(address: int, count: int) -> tuple[int, int]:
    return address + -address % mmap.PAGESIZE, (address + count) & -mmap.PAGESIZE


def _renew(address: int, count: int) -> bool:
    """Replaces whole pages by untouched ones, and says whether the system did so."""
    if sys.platform == "win32":
        decommit(address, count)
        if not COMMITS_LAZILY:
            commit(address, count)
        return True
    start, size = c_void_p(address), c_size_t(count)
    if sys.platform == "linux":  # Only Linux promises zeros after this advice.
        _system.madvise(start, size, mmap.MADV_NOHUGEPAGE)  # A sparse array may come here next.
        return bool(_system.madvise(start, size, mmap.MADV_DONTNEED) == 0)
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANON | _MAP_FIXED
    return bool(_system.mmap(start, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, c_size_t(0)) == address)


def discard_around(base: int, size: int, kept: list[tuple[int, int]]) -> None:
    """Discards all of a memory but these ascending ranges."""
    position = 0
    for start, end in [*kept, (size, size)]:
        if position < start:
            discard(base + position, start - position)
        position = max(position, end)
