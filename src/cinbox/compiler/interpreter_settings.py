"""The two settings of Python that compiling changes while it runs: the recursion limit and the collector's threshold.

Both belong to the whole process. So each is set to a value that no application would choose, and is put back only if it
still has that value. Whatever the application has set meanwhile stands.

The limit is put back when the last compilation ends, because each of them needs it. The threshold is put back when any
of them ends, or a server that is always compiling would never collect.
"""

from __future__ import annotations

import gc
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from types import FrameType

from ..base.source import MAX_NESTING
from ..base.stacks import can_read_other_stacks

_FRAMES_PER_LEVEL = 64
_RAISED_LIMIT = _FRAMES_PER_LEVEL * MAX_NESTING + 2003
_RAISED_THRESHOLD = 2_000_000_011  # Never reached. The compiler makes little garbage, so collecting only costs time.


class _Settings:
    """A context manager, which any number of threads may be inside."""

    def __init__(self) -> None:
        self._usual_limit = sys.getrecursionlimit()
        self._usual_threshold = gc.get_threshold()[0]
        self._compilations = 0
        self._lock = _new_lock()

    def __enter__(self) -> None:
        with self._lock:
            self._compilations += 1
            if (threshold := gc.get_threshold()[0]) != _RAISED_THRESHOLD:
                self._usual_threshold = threshold
                gc.set_threshold(_RAISED_THRESHOLD)
            if (limit := sys.getrecursionlimit()) < _RAISED_LIMIT:
                self._usual_limit = limit
                sys.setrecursionlimit(_RAISED_LIMIT)

    def __exit__(self, *raised: object) -> None:
        with self._lock:
            self._compilations = max(0, self._compilations - 1)  # A fork may have reset it.
            self._restore()

    def reset_after_fork(self) -> None:
        """The threads that were compiling do not exist in the child."""
        self._compilations = 0
        self._lock = _new_lock()
        self._restore()

    def _restore(self) -> None:
        is_limit_unused = self._compilations == 0 and sys.getrecursionlimit() == _RAISED_LIMIT
        # Python may abort if a thread is far past the limit. If one has gone there, the next compilation lowers it.
        if is_limit_unused and _deepest_stack() < self._usual_limit:
            sys.setrecursionlimit(self._usual_limit)
        if gc.get_threshold()[0] == _RAISED_THRESHOLD:
            gc.set_threshold(self._usual_threshold)


def _new_lock() -> AbstractContextManager[object]:
    """A lock of the system's, also under gevent. A finaliser or a signal handler may compile, so it is reentrant."""
    try:
        from ..base.background import native_threads
    except ImportError:  # This Python has no threads.
        return nullcontext()
    lock: AbstractContextManager[object] = native_threads.RLock()
    return lock


def _deepest_stack() -> int:
    """How many calls deep any thread is, as far as that can be known."""
    return max(map(_depth, sys._current_frames().values() if can_read_other_stacks() else [sys._getframe()]))


def _depth(frame: FrameType | None) -> int:
    depth = 0
    while frame:
        frame, depth = frame.f_back, depth + 1
    return depth


_settings = _Settings()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_settings.reset_after_fork)


def compiling() -> AbstractContextManager[None]:
    """Within it, the stages can recurse as deep as code may nest, and Python's collector rests."""
    return _settings
