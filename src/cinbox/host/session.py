"""What one instance holds of the outside world. Every host builtin takes it as its first argument.

The process's own working folder and environment are only ever read, and strings stay bytes throughout.

The session also keeps a builtin within the program's limits. Text of any length arrives as a view of guest memory, and
is worked on in `pieces`. A long result is built by `gather`. A loop calls `work` or `spend` on each trip, and a call
that blocks goes through `wait_for`.
"""

from __future__ import annotations

import io
import os
from time import monotonic

from ..base.background import Background
from ..base.errors import HeapExhaustedError, RunError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, ParamSpec, Protocol, TypeVar

    T = TypeVar("T")
    P = ParamSpec("P")

    class Limits(Protocol):
        deadline: float | None

        def charge(self, steps: int) -> None: ...
        def overrun(self) -> Exception | None: ...
        def check_time(self) -> None: ...
        def wait_slice(self) -> float: ...


CHUNK_BYTES = 1 << 20
_STEPS_BETWEEN_CHECKS = 1 << 14
_LEAST_ALLOWANCE = 16 << 20


class Session:
    def __init__(self, limits: Limits, mem_size: int, heap_size: int) -> None:
        self.limits = limits
        self.allowance = max(mem_size, _LEAST_ALLOWANCE)  # The host's memory that a picture or a listing may take.
        self._heap_size = heap_size
        self._unchecked_steps = 0
        self.on_close: list[Callable[[], object]] = []
        self.runs_command = False
        self.environment = {os.fsencode(name): os.fsencode(value) for name, value in os.environ.items()}
        self._parts: dict[Callable[[Session], Any], Any] = {}
        try:
            self.folder = os.getcwdb()
        except OSError:  # It was deleted.
            self.folder = b""

    def part(self, make: Callable[[Session], T]) -> T:
        """A capability's own state, made on first use."""
        if make not in self._parts:
            self._parts[make] = make(self)
        part: T = self._parts[make]
        return part

    def close(self) -> None:
        while self.on_close:
            self.on_close.pop()()
        self._parts.clear()

    __del__ = close

    def locate(self, path: bytes) -> bytes:
        """The path as seen from the instance's working folder."""
        return os.path.join(self.folder, path) if path else path

    def spend(self, steps: int) -> None:
        """Charges for quick work, and now and then stops the program if it has reached a limit."""
        self.limits.charge(steps)
        self._unchecked_steps += steps
        if self._unchecked_steps >= _STEPS_BETWEEN_CHECKS:
            self._unchecked_steps = 0
            if error := self.limits.overrun():
                raise error
            self.limits.check_time()

    def work(self, byte_count: int) -> None:
        """Charges for handling that many bytes. It always reads the clock, since a device may be slow."""
        self.spend(byte_count >> 3)
        self.limits.check_time()

    def pieces(self, text: memoryview, size: int = CHUNK_BYTES) -> Iterator[bytes]:
        """Copies of the text, a piece at a time, each of them paid for."""
        for start in range(0, len(text), size):
            piece = bytes(text[start : start + size])
            self.spend(len(piece) >> 3)
            yield piece

    def gather(self, chunks: Iterable[bytes]) -> bytes:
        """Joins a string result, and stops the program as soon as no heap of its size could take it."""
        gathered = io.BytesIO()  # Unlike `join`, it never holds the bytes twice.
        for chunk in chunks:
            if gathered.tell() + len(chunk) > self._heap_size:
                raise too_large("string operation", self._heap_size)
            gathered.write(chunk)
        return gathered.getvalue()

    def wait_for(self, blocking: Callable[[], T], give_up_at: float = float("inf")) -> T:
        """Makes a call that cannot be interrupted on another thread, which is left behind if the wait must end."""
        task = Background(blocking)
        while not task.wait(self.limits.wait_slice()):
            if monotonic() >= give_up_at:
                raise TimeoutError
        result: T = task.result()
        return result


def with_slashes(path: bytes) -> bytes:
    """A path of the system's as programs get it: with `/` between its segments, on Windows too."""
    return path.replace(os.sep.encode(), b"/")


def too_large(purpose: str, most: int) -> HeapExhaustedError:
    """The error for what a builtin cannot hold within `mem_size`."""
    message = f"Heap exhausted ({purpose}): need more than {most} bytes"
    return HeapExhaustedError(message, hint="raise --mem-size, or mem_size in Python")


def fails(result: T, *also: type[Exception]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """A builtin gives this result when the system refuses it, or refuses its arguments."""
    errors: tuple[type[Exception], ...] = (OSError, ValueError, *also)

    def decorate(builtin: Callable[P, T]) -> Callable[P, T]:
        def attempt(*arguments: P.args, **named: P.kwargs) -> T:
            try:
                return builtin(*arguments, **named)
            except errors:
                return result

        return attempt

    return decorate


def first_bytes(buffer: memoryview, count: int) -> memoryview:
    """The start of a buffer. A count beyond its end is the program's error."""
    if count > len(buffer):
        raise RunError(f"Buffer too small: the call needs {count} bytes, and the buffer holds {len(buffer)}")
    return buffer[:count]
