"""A bounded queue of copied values, between instances, threads and Python."""

from __future__ import annotations

import operator
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from time import monotonic
from typing import IO, Any, Self

from ..abi.wire import MAX_DEPTH, encode_frame, read_frames
from ..base.background import Background
from ..base.errors import ChannelClosedError, Error, Location
from .numbers import as_int

# How long a blocked call may wait before it asks again. It raises when the call must give up.
Patience = Callable[[], float]


class Channel:
    """`send` waits while it holds `capacity` values, and `receive` while it holds none.

    It carries None, bool, int, float, str, Fraction, and lists and dicts of those. Tuples and arrays become lists.
    """

    def __init__(self, capacity: int = 1) -> None:
        if operator.index(capacity) < 1:
            raise ValueError(f"A channel's capacity must be 1 or more, not {capacity}")
        self.capacity = capacity
        self.closed = False
        self._values: deque[Any] = deque()
        self._changed = threading.Condition()
        self._failure: Error | None = None  # Of the stream that carries it.
        self._writer: Background | None = None

    def send(self, value: object, timeout: float | None = None) -> None:
        """Raises ChannelClosedError, or TimeoutError after that many seconds."""
        self._put(_copied(value, 0), _patience(timeout))

    def receive(self, timeout: float | None = None) -> Any:
        """Raises ChannelClosedError once it is closed and empty, or TimeoutError after that many seconds."""
        return self._take(_patience(timeout))

    def close(self) -> None:
        """What was sent can still be received. A channel to a stream waits until that is written."""
        self._shut()
        if self._writer:
            while not self._writer.wait(0.25):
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

    @classmethod
    def from_stream(cls, file: IO[bytes], capacity: int = 16) -> Self:
        """Receives what another process writes, and closes at the end of the file."""
        channel = cls(capacity)

        def carry() -> None:
            for value in read_frames(file.read, _name_of(file)):
                channel._put(value, _patience(None))

        channel._start(carry, file)
        return channel

    @classmethod
    def to_stream(cls, file: IO[bytes], capacity: int = 16) -> Self:
        """Writes what is sent. Closing it closes the file."""
        channel = cls(capacity)

        def carry() -> None:
            with file:
                for value in channel:
                    frame = memoryview(encode_frame(value))
                    while frame:
                        frame = frame[file.write(frame) :]
                    file.flush()

        channel._writer = channel._start(carry, file)
        return channel

    def _start(self, carry: Callable[[], None], file: IO[bytes]) -> Background:
        def run() -> None:
            try:
                carry()
            except ChannelClosedError:
                pass
            except Error as error:
                self._failure = error
            except (OSError, ValueError, TypeError, OverflowError) as error:
                self._failure = Error(f"The channel's stream failed: {error}", Location(_name_of(file)))
            finally:
                self._shut()

        return Background(run)

    def _shut(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def _check_stream(self) -> None:
        if self._failure:
            raise Error(self._failure.message, self._failure.location)

    def _put(self, value: object, patience: Patience) -> None:
        with self._changed:
            while len(self._values) >= self.capacity and not self.closed:
                self._changed.wait(patience())
            if self.closed:
                self._check_stream()
                raise ChannelClosedError("The channel is closed")
            self._values.append(value)
            self._changed.notify_all()

    def _take(self, patience: Patience) -> Any:
        with self._changed:
            while not self._values:
                if self.closed:
                    self._check_stream()
                    raise ChannelClosedError("The channel is closed")
                self._changed.wait(patience())
            self._changed.notify_all()
            return self._values.popleft()


def _name_of(file: object) -> str:
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else "<stream>"


def _patience(timeout: float | None) -> Patience:
    deadline = monotonic() + (float("inf") if timeout is None else timeout)

    def remaining() -> float:
        if (seconds := deadline - monotonic()) <= 0:
            raise TimeoutError(f"The channel was not ready in {timeout:g} s")
        return min(seconds, 0.25)  # On Windows, Ctrl-C does not end a wait.

    return remaining


def _copied(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(f"A value on a channel nests at most {MAX_DEPTH} deep, and cannot contain itself")
    match value:
        case None | bool() | str() | float():
            return value
        case int():
            return as_int(value)
        case Fraction():
            return Fraction(as_int(value.numerator), as_int(value.denominator))
        case list() | tuple():
            return [_copied(item, depth + 1) for item in value]
        case Mapping():
            return {_copied(key, depth + 1): _copied(item, depth + 1) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return _copied(value.tolist(), depth + 1)
    raise TypeError(f"A channel cannot carry a {type(value).__name__}")
