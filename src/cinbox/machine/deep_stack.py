"""Runs guest code on a thread whose stack is deep enough for a million calls."""

from __future__ import annotations

import _thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MOST_STACK_BYTES = 1 << 29
_LEAST_STACK_BYTES = 1 << 18
_HOST_STACK_BYTES = 1 << 22  # For the engine, and for Python in host calls.
_starting = _thread.allocate_lock()


def stack_bytes_for(mem_size: int) -> int:
    """Half the memory, rounded down to a power of two so that few engines are needed."""
    return max(_LEAST_STACK_BYTES, min(1 << max(mem_size, 2).bit_length() - 2, MOST_STACK_BYTES))


def run_deep(work: Callable[[], None], stack_bytes: int) -> None:
    """Waits for `work` and passes on what it raises. The waiting thread still gets Ctrl-C."""
    done = _thread.allocate_lock()
    raised: list[BaseException] = []

    def run() -> None:
        try:
            work()
        except BaseException as error:
            raised.append(error)
        finally:
            done.release()

    done.acquire()
    with _starting:
        usual = _thread.stack_size(stack_bytes + _HOST_STACK_BYTES)
        try:
            _thread.start_new_thread(run, ())
        finally:
            _thread.stack_size(usual)
    while not done.acquire(timeout=0.05):  # On Windows, no signal ends a wait.
        pass
    if raised:
        raise raised.pop()
