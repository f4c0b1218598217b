"""Keeps the main thread free for Ctrl-C, which Python cannot deliver while native code holds it."""

from __future__ import annotations

from time import monotonic

from ..base.background import Background

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")


class Overdue(Exception):
    """The work is still going on."""


def in_background(work: Callable[[], T], seconds: float = float("inf")) -> T:
    """Waits for `work`, and passes on its result or what it raises. Work that is given up ends with the process."""
    task, deadline = Background(work), monotonic() + seconds
    while not task.wait(max(0.0, min(0.03, deadline - monotonic()))):
        if monotonic() >= deadline:
            raise Overdue
    result: T = task.result()
    return result
