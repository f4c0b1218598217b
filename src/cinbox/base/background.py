"""Work on another thread, which a caller can wait for in short slices, or give up."""

from __future__ import annotations

import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _fresh_thread_module() -> Any:
    """A second copy of `_thread`, as Python built it."""
    spec: Any = _thread.__spec__
    module = spec.loader.create_module(spec)
    spec.loader.exec_module(module)
    return module


# gevent and eventlet patch `_thread` to make greenlets, which all share one stack. This copy makes real threads.
native_threads = _fresh_thread_module()

_starting = native_threads.allocate_lock()  # The stack size of new threads is a setting of the process.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_starting._at_fork_reinit)


class Background:
    """Work that starts at once. If it is given up, it does not keep the process alive.

    With `stack_bytes` it gets a real thread with that much stack. Otherwise it gets whatever the application uses for
    threads, which suits the application's files and sockets. `threading` would cost a cached run 3 ms.
    """

    def __init__(self, work: Callable[[], Any], stack_bytes: int = 0) -> None:
        self._done = native_threads.allocate_lock() if stack_bytes else _thread.allocate_lock()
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
            usual = native_threads.stack_size(stack_bytes)
            try:
                native_threads.start_new_thread(self._run, (work,))
            finally:
                native_threads.stack_size(usual)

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
        """Waits at most so long, and tells whether the work has ended. Keep it short: on Windows, no signal ends it."""
        return self._has_ended or self._done.acquire(timeout=seconds)

    def result(self) -> Any:
        """Passes on what the work returned or raised."""
        if self._raised:
            raise self._raised.pop()
        return self._result
