"""A bounded queue of copied values, between instances, threads and Python.

The queue holds plain Python values. If the channel is joined to a stream it holds frames instead, and a thread moves
those between the queue and the file. The methods that start with `_` are also for channel_calls.py.
"""

from __future__ import annotations

import operator
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Set
from fractions import Fraction
from functools import partial
from time import monotonic
from typing import IO, Any, NoReturn, Self

from ..abi.wire import MAX_DEPTH, Frame, Meter, Unmetered, decode_frame, encode_frame, read_frames
from ..base.background import Background, blocking_slice
from ..base.descriptors import Patience, PolledReader, PolledWriter, can_poll, may_block, write_fully
from ..base.errors import ChannelClosedError, Error, Location
from .numbers import as_int, is_date_or_complex

_LONGEST_WAIT = 0.25  # On Windows, Ctrl-C does not end a wait.
_SECONDS_STALLED = 5.0
_PIECE_BYTES = 1 << 16


class Channel:
    """`send` waits while it holds `capacity` values, and `receive` while it holds none.

    It carries None, bool, int, float, str, Fraction, and lists, dicts and sets of those. Arrays become lists, and so
    do tuples that are not keys.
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
        self._written_at = 0.0  # When the stream last took something.

    def send(self, value: object, timeout: float | None = None) -> None:
        """Sends a copy. Raises ChannelClosedError, or TimeoutError after that many seconds."""
        self._put(self._packed(_copied(value), Unmetered()), _patience(timeout))

    def receive(self, timeout: float | None = None) -> Any:
        """The oldest value. Raises ChannelClosedError once it is closed and empty, or TimeoutError."""
        return self._unpacked(self._take(_patience(timeout)), Unmetered())

    def close(self, timeout: float | None = _SECONDS_STALLED) -> None:
        """What was sent can still be received. A channel to a stream waits until that is written.

        Raises TimeoutError if the stream takes nothing for `timeout` seconds. The writing then goes on meanwhile.
        """
        self._shut()
        if not self._writer:
            return
        start = monotonic()
        while not self._writer.wait(blocking_slice(_LONGEST_WAIT)):
            if timeout is not None and monotonic() - max(start, self._written_at) >= timeout:
                raise TimeoutError(f"The channel's stream took nothing for {timeout:g} s, and values are still unsent")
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

        def patience() -> float:
            if channel.closed:
                raise ChannelClosedError("The channel is closed")
            return _LONGEST_WAIT

        def read_polled(most: int) -> Any:
            reader = PolledReader(file)
            while (piece := reader.read_now(min(most, _PIECE_BYTES))) is None:
                reader.wait(patience)
                patience()  # What comes after the channel is closed is the embedder's.
            return piece

        def carry() -> None:
            for frame in read_frames(read_polled if PolledReader.suits(file) else file.read, _name_of(file)):
                channel._put(frame, _patience(None))

        channel._start(carry, file)
        return channel

    @classmethod
    def to_stream(cls, file: IO[bytes], capacity: int = 16) -> Self:
        """Writes what is sent. Closing it closes the file."""
        channel = cls(capacity)

        def carry() -> None:
            with file:
                write = PolledWriter(file).write if may_block(file) and can_poll(file) else partial(write_fully, file)
                while True:
                    frame = channel._take(_patience(None)).with_length()
                    for start in range(0, len(frame), _PIECE_BYTES):
                        write(frame[start : start + _PIECE_BYTES], _patience(None))
                        channel._written_at = monotonic()
                    file.flush()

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

    def _packed(self, value: object, meter: Meter, must_be_tree: bool = False) -> object:
        """What the queue holds for a value. The sender is the one to learn that a stream cannot carry it."""
        return encode_frame(value, meter, must_be_tree) if self._writer else value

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
        seconds = 0.0
        while True:
            with self._changed:
                if seconds and len(self._queue) >= self.capacity and not self.closed:
                    self._changed.wait(seconds)
                if self.closed:
                    self._refuse_as_closed()
                if len(self._queue) < self.capacity:
                    self._queue.append(item)
                    self._changed.notify_all()
                    return
            seconds = patience()  # It may switch greenlets, so it must not hold the lock.

    def _take(self, patience: Patience) -> Any:
        seconds = 0.0
        while True:
            with self._changed:
                if seconds and not self._queue and not self.closed:
                    self._changed.wait(seconds)
                if self._queue:
                    self._changed.notify_all()
                    return self._queue.popleft()
                if self.closed:
                    self._refuse_as_closed()
            seconds = patience()

    def _refuse_as_closed(self) -> NoReturn:
        self._check_stream()
        raise ChannelClosedError("The channel is closed")


def _name_of(file: object) -> str:
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else "<stream>"


def _patience(timeout: float | None) -> Patience:
    deadline = monotonic() + (float("inf") if timeout is None else timeout)

    def remaining() -> float:
        seconds = deadline - monotonic()
        if seconds <= 0:
            raise TimeoutError(f"The channel was not ready in {timeout:g} s")
        return blocking_slice(min(seconds, _LONGEST_WAIT))

    return remaining


def _copied(value: object) -> Any:
    """A value as plain data, with its sharing and its cycles. It may be of any depth."""
    copies: dict[int, tuple[object, Any]] = {}  # By id. Each original is held too, so that no other takes its id.
    unfilled: list[tuple[Any, Any]] = []

    def begin(item: Any) -> Any:
        if id(item) in copies:
            return copies[id(item)][1]
        original, item = item, _plain(item)
        if not isinstance(item, list | tuple | Mapping | Set):
            return item
        copy: Any = {} if isinstance(item, Mapping) else set() if isinstance(item, Set) else []
        copies[id(original)] = original, copy
        unfilled.append((item, copy))
        return copy

    result = begin(value)
    while unfilled:
        original, copy = unfilled.pop()
        if isinstance(copy, list):
            copy += map(begin, original)
        elif isinstance(copy, dict):
            copy.update((_key(key), begin(item)) for key, item in original.items())
        else:
            copy.update(map(_key, original))
        if len(copy) != len(original):
            raise ValueError("Two keys of a map would be the same on a channel")
    return result


def _plain(value: Any) -> Any:
    """A number, a string or None as a channel carries it, or else a container."""
    match value:
        case None | bool() | str() | float() | list() | tuple() | Mapping() | Set():
            return value
        case int():
            return as_int(value)
        case Fraction():
            return Fraction(as_int(value.numerator), as_int(value.denominator))
    if hasattr(value, "tolist") and not is_date_or_complex(value) and type(plain := value.tolist()) is not type(value):
        return _plain(plain)
    raise TypeError(f"A channel cannot carry a {type(value).__name__}")


def _key(value: object, depth: int = 0) -> Any:
    """A key of a map or a set. A tuple stands for a struct."""
    if depth > MAX_DEPTH:
        raise ValueError(f"A key on a channel nests at most {MAX_DEPTH} deep")
    key = _plain(value)
    if isinstance(key, tuple):
        return tuple(_key(field, depth + 1) for field in key)
    if isinstance(key, list | Mapping | Set):
        raise TypeError(f"A channel cannot carry a {type(value).__name__} as a key")
    return key
