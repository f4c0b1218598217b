"""Work on another thread, which a caller can wait for in short slices, or give up.

Waits must suit gevent too. It is never imported here: an application that uses it has done that.
"""

from __future__ import annotations

import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")


def _fresh_thread_module() -> Any:
    """A second copy of `_thread`, as Python built it."""
    spec: Any = _thread.__spec__
    module = spec.loader.create_module(spec)
    spec.loader.exec_module(module)
    return module


# gevent and eventlet patch `_thread` to make greenlets, which all share one stack. This copy makes real threads.
native_threads = _fresh_thread_module()

_MODULES_THAT_WAIT = ("threading", "time", "socket", "select")
_SECONDS_BETWEEN_TRIES = 0.001
_SECONDS_TO_STOP = 0.1

_starting = native_threads.RLock()  # The stack size of new threads is a setting of the process.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_starting._at_fork_reinit)


def holding(lock: Any, work: Callable[[], T]) -> T:
    """Does the work with a reentrant lock held, and never leaves it held.

    `with` alone does not promise that: on Python 3.14, Ctrl-C can strike between taking the lock and the body.
    """
    was_held = lock._is_owned()
    try:
        with lock:
            return work()
    except BaseException:
        if not was_held and lock._is_owned():
            lock.release()
        raise


def _is_patched(module: str) -> bool:
    """Whether gevent has replaced that module's blocking calls."""
    monkey = sys.modules.get("gevent.monkey")
    return monkey is not None and bool(monkey.is_module_patched(module))


def blocking_slice(seconds: float) -> float:
    """How long the caller may block in a wait that it repeats, given that it would like to for `seconds`.

    Where that would stop other greenlets, the time is spent in gevent instead, and the answer is 0.
    """
    hubs = sys.modules.get("gevent._hub_local")  # The public `get_hub` would give every thread an event loop.
    hub = hubs.get_hub_if_exists() if hubs else None
    if hub is None or all(map(_is_patched, _MODULES_THAT_WAIT)):
        return seconds
    gevent = sys.modules["gevent"]
    if gevent.getcurrent() is hub:  # A callback of the event loop cannot yield.
        return seconds
    gevent.sleep(min(seconds, _SECONDS_BETWEEN_TRIES))
    return 0.0


def _start_with_stack(run: Callable[[], None], stack_bytes: int) -> None:
    def start() -> None:
        usual = native_threads.stack_size(stack_bytes)
        try:
            native_threads.start_new_thread(run, ())
        finally:
            native_threads.stack_size(usual)

    if sys.platform == "win32":
        from .windows import start_thread

        start_thread(run, stack_bytes)
    else:
        holding(_starting, start)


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
        self._is_greenlet = not stack_bytes and _is_patched("_thread")
        self._greenlet: Any = None  # Known once it has started.
        self._is_cancelled = False
        try:
            if stack_bytes:
                _start_with_stack(lambda: self._run(work), stack_bytes)
            else:
                _thread.start_new_thread(self._run, (work,))
        except RuntimeError:
            raise MemoryError("no room for another thread") from None

    def _run(self, work: Callable[[], Any]) -> None:
        _kept_open = sys.stdin  # If Python closed it at exit while the work reads its buffer, the process would abort.
        try:
            if self._is_greenlet:
                self._greenlet = sys.modules["gevent"].getcurrent()
            if not self._is_cancelled:
                self._result = work()
        except BaseException as error:
            self._raised.append(error)
        finally:
            self._has_ended = True
            self._done.release()

    def wait(self, seconds: float) -> bool:
        """Waits at most so long, and tells whether the work has ended. Keep it short: on Windows, no signal ends it."""
        return self._has_ended or self._done.acquire(timeout=seconds)

    def cancel(self) -> bool:
        """Stops the work where it waits, and says whether it did. Only a greenlet of gevent's can be stopped."""
        if not self._is_greenlet or self._has_ended:
            return False
        if self._greenlet is None:
            self._is_cancelled = True
            return True
        gevent = sys.modules["gevent"]
        gevent.kill(self._greenlet)
        self.wait(_SECONDS_TO_STOP)
        return any(isinstance(error, gevent.GreenletExit) for error in self._raised)

    def result(self) -> Any:
        """Passes on what the work returned or raised."""
        if self._raised:
            raise self._raised.pop()
        return self._result
