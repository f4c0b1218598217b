"""The limits of an instance that has a `cpu_timeout`.

The processor time of a call is read from the clock of the thread that makes it. That clock stands still while the
thread waits, but it also runs for work that is not the program's: a host function, or another greenlet. So the count is
paused for each host function and each wait, and resumed when the host has served the guest's request.

Reading that clock is a system call, which costs as much as a whole quick call. Other instances use the base class, and
never read it.
"""

from __future__ import annotations

from time import monotonic, thread_time

from ..base.errors import TimeLimitError
from .limits import Limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ..base.options import Options

    T = TypeVar("T")


class ProcessorLimits(Limits):
    """Also counts the processor time of each call, and stops the call when that passes `cpu_timeout`."""

    cpu_time: float

    def __init__(self, options: Options, words: memoryview, cpu_timeout: float) -> None:
        super().__init__(options, words)
        self.cpu_time = 0.0
        self._cpu_timeout = cpu_timeout
        self._counted_until: float | None = None  # The thread's clock when it was last read; None during a pause.
        self._next_reading = 0.0  # By the wall clock. The limit cannot be reached sooner.

    def begin(self) -> int:
        fuel = super().begin()
        self.cpu_time = 0.0
        self._next_reading = monotonic() + self._cpu_timeout
        self._counted_until = thread_time()
        return fuel

    def end(self) -> BaseException | None:
        self._pause()
        return super().end()

    def check_time(self) -> None:
        self._resume()
        self._check()

    def wait_slice(self) -> float:
        self._pause()
        self._check()
        return self._slice()

    def add_cpu_time(self, seconds: float) -> None:
        self.cpu_time += seconds

    def uncounted(self, function: Callable[..., T]) -> Callable[..., T]:
        def call_paused(*arguments: Any) -> T:
            self._pause()
            try:
                return function(*arguments)
            finally:
                self._resume()

        return call_paused

    def counted(self, work: Callable[..., T]) -> Callable[..., T]:
        def call_resumed(*arguments: Any) -> T:
            self._resume()
            try:
                return work(*arguments)
            finally:
                self._pause()

        return call_resumed

    def resuming(self, handler: Callable[[], None]) -> Callable[[], None]:
        def handle_and_resume() -> None:
            handler()
            self._resume()

        return handle_and_resume

    def _check(self) -> None:
        super().check_time()
        if monotonic() < self._next_reading:
            return
        if self._counted_until is not None:
            self._pause()
            self._resume()
        if self.cpu_time >= self._cpu_timeout:
            raise TimeLimitError(f"time limit reached ({self._cpu_timeout:g} s of processor time)")
        self._next_reading = monotonic() + self._cpu_timeout - self.cpu_time

    def _pause(self) -> None:
        since, self._counted_until = self._counted_until, None
        if since is not None:
            self.cpu_time += thread_time() - since

    def _resume(self) -> None:
        if self._counted_until is None:
            self._counted_until = thread_time()
