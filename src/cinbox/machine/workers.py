"""Threads with deep stacks, which are kept for the next call because starting one takes longer than a short call.

A guest that waits for a host function holds its native stack, and so its thread. A pool of fixed size could therefore
deadlock, and this one grows as needed. A thread that has been idle for some seconds ends.

A thread that wants the GIL wakes every 5 ms to ask for it. A thousand such threads leave no processor for the one that
has it, and the process never recovers. So threads are started and woken *in turn*: only a few are on their way at once,
and each lets the next one go when it has got the GIL.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Generic, Protocol, TypeVar

from ..base.background import native_threads
from .deep_stack import NESTING_BYTES, NativeStack, start_deep

T = TypeVar("T")

_MOST_ON_THEIR_WAY = 8
_MOST_IDLE = 256
_IDLE_SECONDS = 5.0


class _Turnstile:
    """Lets threads go a few at a time. It needs no lock, because each operation on a deque is atomic."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._passes = deque([True] * _MOST_ON_THEIR_WAY)
        self._waiting: deque[Callable[[], bool]] = deque()

    def in_turn(self, set_off: Callable[[], bool]) -> None:
        """`set_off` starts or wakes a thread, which must then call `arrive`. It returns False if it has not."""
        self._waiting.append(set_off)
        self._let_go()

    def arrive(self) -> None:
        self._passes.append(True)
        self._let_go()

    def _let_go(self) -> None:
        while len(self._waiting) and _take(self._passes):
            set_off = _take(self._waiting)
            if not (set_off and set_off()):
                self._passes.append(True)


def _take(queue: deque[T]) -> T | None:
    """The first item, or None if another thread has taken the last one."""
    try:
        return queue.popleft()
    except IndexError:
        return None


_turnstile = _Turnstile()


class Inbox(Generic[T]):
    """A queue that one worker reads, and that wakes it in turn."""

    def __init__(self) -> None:
        self.items: deque[T] = deque()
        self._asleep: deque[bool] = deque()  # Whoever takes its one item must ring the bell.
        self._bell = native_threads.allocate_lock()
        self._bell.acquire()

    def put(self, item: T) -> None:
        self.items.append(item)
        if _take(self._asleep):
            _turnstile.in_turn(self._ring)

    def _ring(self) -> bool:
        self._bell.release()
        return True

    def get(self, seconds: float = -1) -> T | None:
        """The next item, or None if there is none after so long. By default it waits for ever."""
        if not self.items:
            self._asleep.append(True)
            if self.items or not self._bell.acquire(timeout=seconds):
                if _take(self._asleep):
                    return _take(self.items)
                self._bell.acquire()  # It is about to ring.
            _turnstile.arrive()
        return _take(self.items)


class Job(Protocol):
    """Work for a worker. None of its methods may raise."""

    def run_alone(self) -> None:
        """Does the work."""

    def report(self) -> None:
        """Called when the worker is free again, so that whoever this wakes can reuse it."""

    def refuse(self, error: BaseException) -> None:
        """Called instead of the other two, if there is no thread to be had."""


_idle_by_size: dict[int, dict[Inbox[Job], bool]] = {}  # Each is an ordered set, whose operations are atomic.


def run_on_worker(job: Job, stack_bytes: int) -> None:
    """Starts the job on a thread with so much stack."""
    idle = _idle_by_size.setdefault(stack_bytes, {})
    try:
        inbox, _ = idle.popitem()  # The last to work, whose stack is in the processor's cache.
    except KeyError:
        _turnstile.in_turn(partial(_start_worker, job, stack_bytes))
    else:
        inbox.put(job)


def _start_worker(job: Job, stack_bytes: int) -> bool:
    inbox: Inbox[Job] = Inbox()
    inbox.put(job)
    try:
        start_deep(partial(_serve, inbox, _idle_by_size[stack_bytes]), NativeStack(stack_bytes + NESTING_BYTES))
    except MemoryError as error:
        job.refuse(error)
        return False
    return True


def _serve(inbox: Inbox[Job], idle: dict[Inbox[Job], bool]) -> None:
    _turnstile.arrive()
    is_kept = True
    while is_kept:
        if job := inbox.get(_IDLE_SECONDS):
            job.run_alone()
            if is_kept := len(idle) < _MOST_IDLE:
                idle[inbox] = True
            job.report()
            del job  # Or an idle worker would keep the call's VM alive.
        else:
            is_kept = not idle.pop(inbox, False)  # If it has just been taken, a job is on its way.


def _forget_threads() -> None:
    _idle_by_size.clear()
    _turnstile.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
