"""Keeps Python's collector out of the time between a keystroke and its answer.

An analysis is a great many objects in cycles, which the next one makes garbage. Left to itself, the collector would go
through them, and now and then through all of the protocol's types, in the middle of a request.
"""

from __future__ import annotations

import asyncio
import gc

_FEWEST_OBJECTS, _MOST_OBJECTS = 10_000, 500_000  # New since the last collection.
# If one message leaves more objects, the program is too large to collect in the gap between two keystrokes.
_MOST_FOR_A_GAP = 30_000
_GAP_SECONDS, _PAUSE_SECONDS = 0.02, 1.0


class IdleCollector:
    """Collects when the client pauses, or when too much has piled up because it never does."""

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None
        self._new_objects = 0  # After the last message,
        self._most_at_once = 0  # and the most that one has added.

    def take_over(self) -> None:
        """Turns automatic collection off. What exists now is never looked at again."""
        gc.disable()
        gc.freeze()

    def after_work(self) -> None:
        """Says that a message has been dealt with."""
        if self._timer:
            self._timer.cancel()
        new_objects = gc.get_count()[0]
        self._most_at_once = max(self._most_at_once, new_objects - self._new_objects)
        self._new_objects = new_objects
        if new_objects > _MOST_OBJECTS:
            self._collect()
        elif new_objects > _FEWEST_OBJECTS:
            seconds = _GAP_SECONDS if self._most_at_once <= _MOST_FOR_A_GAP else _PAUSE_SECONDS
            self._timer = asyncio.get_running_loop().call_later(seconds, self._collect)

    def _collect(self) -> None:
        gc.collect()
        self._new_objects = self._most_at_once = 0
