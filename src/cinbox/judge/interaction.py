"""The crossed streams of a submission and an interactor, each on a thread of its own.

A write never blocks, because each side's output is limited. So the only deadlock is that both wait to read, and the
second to begin waiting sees it at once. A program flushes its output whenever it reads, so students need not.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from time import monotonic

from ..base.errors import RunError, TimeLimitError
from ..machine.limits import Limits

MOST_INTERACTOR_BYTES = 1 << 28
_SECONDS_TO_DEADLOCK = 2  # Host code that is idle for so long, while the submission waits too, will never answer.
_SECONDS_TO_REJECT = 0.3  # Host code that is idle for so long has no objection to what it has read.
_SECONDS_BETWEEN_LOOKS = 0.05


class Rejected(RunError):
    """Stops a submission whose interactor has ended without accepting it."""


class End:
    """One side's end of the conversation."""

    peer: End

    def __init__(self, changed: threading.Condition) -> None:
        self._changed = changed
        self._unread = bytearray()
        self._is_closed = False
        self._is_waiting = False
        self._waiting_since = 0.0
        self._failure: RunError | None = None
        self.has_seen_end = False  # Whether it has read all that its peer will ever write.
        # Host code reads through a pipe, so its end always seems to wait. This tells its idle time since a moment.
        self.idle_seconds: Callable[[float], float] | None = None

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    def write(self, data: bytes | memoryview) -> None:
        with self._changed:
            if self._failure:
                raise self._failure
            if not self.peer._is_closed:
                self.peer._unread += data
                self._changed.notify_all()

    def read(self, buffer: memoryview, limits: Limits | None = None) -> int:
        """Waits for the peer, fills the buffer as far as it can, and returns the count. That is 0 at the end."""
        with self._changed:
            self._is_waiting, self._waiting_since = True, monotonic()
            try:
                while not (self._unread or self.peer._is_closed or self._is_closed or self._failure):
                    self._wait(limits)
            finally:
                self._is_waiting = False
            if self._failure:
                raise self._failure
            count = min(len(buffer), len(self._unread))
            buffer[:count] = self._unread[:count]
            del self._unread[:count]
            self.has_seen_end = not count
            return count

    def _wait(self, limits: Limits | None) -> None:
        """`wait_slice` also keeps the wait out of the program's processor time."""
        both_wait = self.peer._is_waiting and not self.peer._unread
        idle_seconds = self.idle_seconds or self.peer.idle_seconds
        if both_wait and (not idle_seconds or idle_seconds(self._waiting_since) > _SECONDS_TO_DEADLOCK):
            self._deadlock()
        else:
            self._changed.wait(limits.wait_slice() if limits else None)

    def _deadlock(self) -> None:
        for end in (self, self.peer):
            end._failure = Deadlock("deadlock: the submission and the interactor both wait for input")
        self._changed.notify_all()

    def let_peer_catch_up(self) -> None:
        """Waits until a peer that is host code has ended, or is idle.

        A pipe does not tell how much of it was read. So a rejection is known to be of the output, and not of its early
        end, only if it comes while the pipe is still open.
        """
        start = monotonic()
        with self._changed:
            while self.peer.idle_seconds and not (self.peer._is_closed or self._failure):
                if self.peer.idle_seconds(start) > _SECONDS_TO_REJECT:
                    return
                self._changed.wait(_SECONDS_BETWEEN_LOOKS)

    def close(self, stop_peer_with: RunError | None = None) -> None:
        """Says that this side has ended. Its peer reads the end of its input, unless it is to be stopped."""
        with self._changed:
            self._is_closed = True
            self.peer._failure = self.peer._failure or stop_peer_with
            self._changed.notify_all()


class Deadlock(TimeLimitError):
    """Both sides wait for input."""


class Conversation:
    """The two ends."""

    def __init__(self) -> None:
        changed = threading.Condition()
        self.submission, self.interactor = End(changed), End(changed)
        self.submission.peer, self.interactor.peer = self.interactor, self.submission
