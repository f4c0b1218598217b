"""Keeps the main thread free for Ctrl-C, which Python cannot deliver while native code holds it."""

from __future__ import annotations

import _thread
from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")


class Overdue(Exception):
    """The work is still going on."""


def in_background(work: Callable[[], T], seconds: float = float("inf")) -> T:
    """Waits for `work`, and passes on its result or what it raises. Work that is given up ends with the process."""
    done, deadline = _thread.allocate_lock(), monotonic() + seconds
    outcome: dict[str, Any] = {}

    def run() -> None:
        try:
            outcome["result"] = work()
        except BaseException as error:
            outcome["error"] = error
        finally:
            done.release()

    done.acquire()
    try:
        _thread.start_new_thread(run, ())
    except RuntimeError:
        raise MemoryError from None
    while not done.acquire(timeout=max(0.0, min(0.03, deadline - monotonic()))):  # On Windows no signal ends a wait.
        if monotonic() >= deadline:
            raise Overdue
    if "error" in outcome:
        raise outcome.pop("error")
    result: T = outcome["result"]
    return result
