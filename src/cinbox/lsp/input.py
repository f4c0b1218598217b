"""The server's input, which also tells whether a message is on its way.

pygls reads each line of a message on another thread. On a busy machine that takes milliseconds, so a timer alone would
often start an analysis ahead of a request that has already been sent.
"""

from __future__ import annotations

from time import monotonic
from typing import BinaryIO


class WatchedInput:
    """Has the two methods of a stream that pygls calls."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._waiting_since: float | None = None

    @property
    def quiet_seconds(self) -> float:
        """How long the reader has been waiting for a line. 0 if it is in the middle of a message."""
        since = self._waiting_since
        return 0.0 if since is None else monotonic() - since

    def readline(self) -> bytes:
        self._waiting_since = monotonic()
        line = self._stream.readline()
        self._waiting_since = None
        return line

    def read(self, size: int) -> bytes:
        return self._stream.read(size)
