"""Work on another thread, which a caller can wait for in short slices, or give up."""

from __future__ import annotations

import _thread
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_starting = _thread.allocate_lock()  # The stack size of new threads is a setting of the process.


class Background:
    """`threading` would cost a cached run 3 ms. Work that is given up does not keep the process alive."""

    def __init__(self, work: Callable[[], Any], stack_bytes: int = 0) -> None:
        self._done = _thread.allocate_lock()
        self._done.acquire()
        self._result: Any = None
        self._raised: list[BaseException] = []
        self._has_ended = False
        try:
            if stack_bytes:
                self._start_with_stack(work, stack_bytes)
            else:
                _thread.start_new_thread(self._run, (work,))
        except RuntimeError:
            raise MemoryError("no room for another thread") from None

    def _start_with_stack(self, work: Callable[[], Any], stack_bytes: int) -> None:
        with _starting:
            usual = _thread.stack_size(stack_bytes)
            try:
                _thread.start_new_thread(self._run, (work,))
            finally:
                _thread.stack_size(usual)

    def _run(self, work: Callable[[], Any]) -> None:
        _kept_open = sys.stdin  # If Python closed it at exit while the work reads its buffer, the process would abort.
        try:
            self._result = work()
        except BaseException as error:
            self._raised.append(error)
        finally:
            self._has_ended = True
            self._done.release()

    def wait(self, seconds: float) -> bool:
        """Whether the work has ended. Keep it short: on Windows, no signal ends a wait."""
        return self._has_ended or self._done.acquire(timeout=seconds)

    def result(self) -> Any:
        """Passes on what the work returned or raised."""
        if self._raised:
            raise self._raised.pop()
        return self._result
