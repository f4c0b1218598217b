"""Finds guest code a native stack that is deep enough.

The engine stops a guest at a fixed depth below where it was entered, and going past the real end of the stack would
kill the process. So each thread keeps account of its room, and work that does not fit moves to a new thread.
"""

from __future__ import annotations

import _thread
import ctypes
import sys
from ctypes import byref, c_size_t, c_void_p

from ..base.background import Background

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")

MOST_STACK_BYTES = 1 << 29
CALL_STACK_BYTES = 1 << 20 if sys.platform == "win32" else 1 << 21  # Fits an ordinary thread.
_LEAST_STACK_BYTES = 1 << 18
_PYTHON_BYTES = 1 << 21  # For the frames above a guest, and for a host function below it.
_NESTING_BYTES = 1 << 23  # For the instances that host functions call in turn.
_MOST_TRUSTED_BYTES = 1 << 26  # An unlimited stack reports all the address space below it.
_SECONDS_TO_STOP = 1.0

NESTED_TYPES = (((((((),),),),),),)  # `isinstance` descends it under Python's recursion limit.


def _thread_stack_bytes() -> int:
    """0 if the system does not say."""
    if sys.platform == "win32":
        low, high = c_size_t(), c_size_t()
        ctypes.windll.kernel32.GetCurrentThreadStackLimits(byref(low), byref(high))
        return high.value - low.value
    libc, thread = ctypes.CDLL(None), c_void_p(_thread.get_ident())
    if sys.platform == "darwin":
        return int(libc.pthread_get_stacksize_np(thread))
    attributes, size = (c_void_p * 32)(), c_size_t()
    if hasattr(libc, "pthread_getattr_np") and libc.pthread_getattr_np(thread, attributes) == 0:
        libc.pthread_attr_getstacksize(attributes, byref(size))
        libc.pthread_attr_destroy(attributes)
    return size.value


class _Thread(_thread._local):
    """Both are lists of one item: that is quicker to change, and another thread can do it."""

    def __init__(self) -> None:
        self.room = [-1]  # Bytes that guests may use; negative until it is measured.
        self.interrupted = [False]


here = _Thread()


def has_room(stack_bytes: int) -> bool:
    if here.room[0] < 0:
        size = min(_thread_stack_bytes(), _MOST_TRUSTED_BYTES)
        here.room[0] = size - min(_PYTHON_BYTES, size // 2)
    return here.room[0] >= stack_bytes


def check_recursion(levels: int = 2) -> None:
    """Raises now the RecursionError that would strike in the engine's callback, where nothing can catch it."""
    check_recursion(levels - 1) if levels else isinstance(None, NESTED_TYPES)


def stack_bytes_for(mem_size: int, stack_size: int | None = None) -> int:
    """Half the memory, or less if that is asked for; rounded down to a power of two, so that few engines are needed."""
    mem_size = min(mem_size, 2 * stack_size) if stack_size else mem_size
    return max(_LEAST_STACK_BYTES, min(1 << max(mem_size, 2).bit_length() - 2, MOST_STACK_BYTES))


def with_room(work: Callable[[], T], stack_bytes: int = 1 << 20) -> T:
    return work() if has_room(stack_bytes) else run_deep(work, stack_bytes)


def run_deep(work: Callable[[], T], stack_bytes: int) -> T:
    """Waits for `work` on a new thread. If Ctrl-C ends the wait, counted code on that thread stops too."""
    interrupted = [False]

    def run() -> T:
        here.room[0], here.interrupted = stack_bytes + _NESTING_BYTES, interrupted
        return work()

    task = None
    try:
        task = Background(run, stack_bytes + _NESTING_BYTES + _PYTHON_BYTES)
        while not task.wait(0.05):
            interrupted[0] = here.interrupted[0]
    except BaseException:
        interrupted[0] = True
        if task:
            task.wait(_SECONDS_TO_STOP)
        raise
    result: T = task.result()
    return result
