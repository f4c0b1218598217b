"""A bounded queue of copied values, between instances, threads and Python.

The queue holds plain Python values. If the channel is joined to a stream it holds frames instead, and a thread moves
those between the queue and the file. The methods that start with `_` are also for channel_calls.py.
"""

from __future__ import annotations

import io
import operator
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from time import monotonic
from typing import IO, Any, NoReturn, Self

from ..abi.wire import MAX_DEPTH, Frame, Meter, Unmetered, decode_frame, encode_frame, read_frames
from ..base.background import Background
from ..base.errors import ChannelClosedError, Error, Location
from .numbers import as_int, is_date_or_complex

# How long a blocked call may wait before it asks again. It raises when the call must give up.
Patience = Callable[[], float]

_LONGEST_WAIT = 0.25  # On Windows, Ctrl-C does not end a wait.


class Channel:
    """`send` waits while it holds `capacity` values, and `receive` while it holds none.

    It carries None, bool, int, float, str, Fraction, and lists and dicts of those. Tuples and arrays become lists.
    """

    def __init__(self, capacity: int = 1) -> None:
        if operator.index(capacity) < 1:
            raise ValueError(f"A channel's capacity must be 1 or more, not {capacity}")
        self.capacity = capacity
        self.closed = False
        self._queue: deque[Any] = deque()
        self._changed = threading.Condition()
        self._failure: Error | None = None  # Of the stream that carries it.
        self._writer: Background | None = None

    def send(self, value: object, timeout: float | None = None) -> None:
        """Sends a copy. Raises ChannelClosedError, or TimeoutError after that many seconds."""
        self._put(self._packed(_copied(value, 0, {}), Unmetered()), _patience(timeout))

    def receive(self, timeout: float | None = None) -> Any:
        """The oldest value. Raises ChannelClosedError once it is closed and empty, or TimeoutError."""
        return self._unpacked(self._take(_patience(timeout)), Unmetered())

    def close(self) -> None:
        """What was sent can still be received. A channel to a stream waits until that is written."""
        self._shut()
        if self._writer:
            while not self._writer.wait(_LONGEST_WAIT):
                pass
            self._writer.result()
            self._check_stream()

    def __iter__(self) -> Iterator[Any]:
        """Receives until it is closed."""
        try:
            while True:
                yield self.receive()
        except ChannelClosedError:
            return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Channel cannot be copied or pickled; join processes with to_stream and from_stream")

    @classmethod
    def from_stream(cls, file: IO[bytes], capacity: int = 16) -> Self:
        """Receives what another process writes, and closes at the end of the file."""
        channel = cls(capacity)

        def carry() -> None:
            for frame in read_frames(file.read, _name_of(file)):
                channel._put(frame, _patience(None))

        channel._start(carry, file)
        return channel

    @classmethod
    def to_stream(cls, file: IO[bytes], capacity: int = 16) -> Self:
        """Writes what is sent. Closing it closes the file."""
        channel = cls(capacity)

        def carry() -> None:
            with file:
                while True:
                    _write_fully(file, channel._take(_patience(None)).with_length())

        channel._writer = channel._start(carry, file)
        return channel

    def _start(self, carry: Callable[[], None], file: IO[bytes]) -> Background:
        """Runs the stream's thread. A failure there must never look like the end of the stream."""

        def run() -> None:
            try:
                carry()
            except ChannelClosedError:
                pass
            except Error as error:
                self._failure = self._failure or error
            except Exception as error:
                self._failure = Error(f"The channel's stream failed: {error}", Location(_name_of(file)))
            finally:
                self._shut()

        return Background(run)

    def _packed(self, value: object, meter: Meter) -> object:
        """What the queue holds for a value. The sender is the one to learn that a stream cannot carry it."""
        return encode_frame(value, meter) if self._writer else value

    def _unpacked(self, item: object, meter: Meter) -> Any:
        """The value of something that the queue held. Bad data ends the channel."""
        if not isinstance(item, Frame):
            return item
        try:
            return decode_frame(item, meter)
        except Error as error:
            is_bad_data = type(error) is Error  # The meter raises subclasses.
            if is_bad_data:
                with self._changed:
                    self._failure = Error(error.message, error.location)
                    self._queue.clear()
                    self._shut()
            raise

    def _shut(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def _check_stream(self) -> None:
        if self._failure:
            raise Error(self._failure.message, self._failure.location)

    def _put(self, item: object, patience: Patience) -> None:
        with self._changed:
            while len(self._queue) >= self.capacity and not self.closed:
                self._changed.wait(patience())
            if self.closed:
                self._check_stream()
                raise ChannelClosedError("The channel is closed")
            self._queue.append(item)
            self._changed.notify_all()

    def _take(self, patience: Patience) -> Any:
        with self._changed:
            while not self._queue:
                if self.closed:
                    self._check_stream()
                    raise ChannelClosedError("The channel is closed")
                self._changed.wait(patience())
            self._changed.notify_all()
            return self._queue.popleft()


def _name_of(file: object) -> str:
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else "<stream>"


def _write_fully(file: IO[bytes], data: bytes) -> None:
    """Only a raw file may take a part of what it is given."""
    if isinstance(file, io.RawIOBase):
        remaining = memoryview(data)
        while remaining:
            written = file.write(remaining)
            if written is None:
                raise BlockingIOError("the file must be in blocking mode")
            remaining = remaining[written:]
    else:
        file.write(data)
    file.flush()


def _patience(timeout: float | None) -> Patience:
    deadline = monotonic() + (float("inf") if timeout is None else timeout)

    def remaining() -> float:
        seconds = deadline - monotonic()
        if seconds <= 0:
            raise TimeoutError(f"The channel was not ready in {timeout:g} s")
        return min(seconds, _LONGEST_WAIT)

    return remaining


def _copied(value: Any, depth: int, copies: dict[tuple[int, int], tuple[object, Any]]) -> Any:
    """A value as plain data. A shared part is copied once for each depth: unfolded, it could fill the memory.

    `copies` goes by id and depth. It holds each original too, so that no other object can take its id.
    """
    if depth > MAX_DEPTH:
        raise ValueError(f"A value on a channel nests at most {MAX_DEPTH} deep, and cannot contain itself")
    match value:
        case None | bool() | str() | float():
            return value
        case int():
            return as_int(value)
        case Fraction():
            return Fraction(as_int(value.numerator), as_int(value.denominator))
    if (id(value), depth) in copies:
        _, copy = copies[id(value), depth]
        return copy
    if isinstance(value, list | tuple):
        copy = [_copied(item, depth + 1, copies) for item in value]
    elif isinstance(value, Mapping):
        copy = {_copied(key, depth + 1, copies): _copied(item, depth + 1, copies) for key, item in value.items()}
        if len(copy) != len(value):
            raise ValueError("Two keys of a map would be the same on a channel")
    elif hasattr(value, "tolist") and not is_date_or_complex(value):
        copy = _copied(value.tolist(), depth + 1, copies)
    else:
        raise TypeError(f"A channel cannot carry a {type(value).__name__}")
    copies[id(value), depth] = value, copy
    return copy
