"""Threads with deep stacks, which are kept for the next call because starting one takes longer than a short call.

A guest that waits for a host function holds its native stack, and so its thread. A pool of fixed size could therefore
deadlock, and this one grows as needed. A thread that has been idle for some seconds ends.
"""

from __future__ import annotations

import os
from _queue import Empty, SimpleQueue  # gevent would replace the classes of `queue`.
from collections.abc import Callable

from .deep_stack import NESTING_BYTES, NativeStack, start_deep

_IDLE_SECONDS = 5.0

_idle_by_size: dict[int, dict[_Worker, bool]] = {}  # Each is an ordered set, whose operations are atomic.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_by_size.clear)

Action = Callable[[], None]


def run_on_worker(work: Action, report: Action, stack_bytes: int) -> None:
    """Starts `work` on a thread with so much stack. Neither function may raise.

    `report` is called afterwards, when the thread is free again, so that whoever it wakes can reuse the thread.
    """
    idle = _idle_by_size.setdefault(stack_bytes, {})
    try:
        worker, _ = idle.popitem()  # The last to work, whose stack is in the processor's cache.
    except KeyError:
        worker = _Worker(idle, stack_bytes)
    worker.jobs.put((work, report))


class _Worker:
    def __init__(self, idle: dict[_Worker, bool], stack_bytes: int) -> None:
        self.jobs: SimpleQueue[tuple[Action, Action]] = SimpleQueue()
        self._idle = idle
        start_deep(self._serve, NativeStack(stack_bytes + NESTING_BYTES))

    def _serve(self) -> None:
        while True:
            try:
                self._do(*self.jobs.get(timeout=_IDLE_SECONDS))
            except Empty:
                if self._idle.pop(self, False):  # Otherwise it has just been taken, and a job is on its way.
                    return

    def _do(self, work: Action, report: Action) -> None:
        work()
        self._idle[self] = True
        report()
