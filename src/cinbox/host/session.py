"""What one instance holds of the outside world. Every host builtin takes it as its first argument.

The process's own working folder and environment are only ever read, and strings stay bytes throughout.
"""

from __future__ import annotations

import os
from time import monotonic

from ..base.background import Background
from ..base.errors import RunError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, ParamSpec, Protocol, TypeVar

    T = TypeVar("T")
    P = ParamSpec("P")

    class Limits(Protocol):
        deadline: float | None

        def charge(self, steps: int) -> None: ...
        def check_time(self) -> None: ...
        def wait_slice(self) -> float: ...


CHUNK_BYTES = 1 << 20


class Session:
    def __init__(self, limits: Limits, mem_size: int) -> None:
        self.limits = limits
        self.mem_size = mem_size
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
        return os.path.join(self.folder, path) if path else path

    def work(self, byte_count: int) -> None:
        """Charges for handling that many bytes, and stops the program if its time is up."""
        self.limits.charge(byte_count >> 3)
        self.limits.check_time()

    def gather(self, chunks: Iterable[bytes]) -> bytes:
        """A string result. It stops at a zero byte, or once it is too long for the guest's heap to take."""
        kept, size = [], 0
        for chunk in chunks:
            kept.append(chunk)
            size += len(chunk)
            if size > self.mem_size or 0 in chunk:
                break
        return b"".join(kept)

    def wait_for(self, blocking: Callable[[], T], give_up_at: float = float("inf")) -> T:
        """Makes a call that cannot be interrupted on another thread, which is left behind if the wait must end."""
        task = Background(blocking)
        while not task.wait(self.limits.wait_slice()):
            if monotonic() >= give_up_at:
                raise TimeoutError
        result: T = task.result()
        return result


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
    if count > len(buffer):
        raise RunError(f"Buffer too small: the call needs {count} bytes, and the buffer holds {len(buffer)}")
    return buffer[:count]
