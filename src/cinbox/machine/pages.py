"""Gives pages of guest memory back to the system."""

from __future__ import annotations

import ctypes
import mmap
import sys


def discard(address: int, count: int) -> None:
    """The range reads as zeros afterwards. Only Linux promises that of pages given back; elsewhere they are cleared."""
    start = address + -address % mmap.PAGESIZE
    end = (address + count) // mmap.PAGESIZE * mmap.PAGESIZE
    if sys.platform == "linux" and start < end:
        madvise = ctypes.CDLL(None).madvise
        if madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED) == 0:
            ctypes.memset(address, 0, start - address)
            address, count = end, address + count - end
    ctypes.memset(address, 0, count)
