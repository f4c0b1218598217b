"""Keeps Python's collector out of the time between a keystroke and its answer.

An analysis is a great many objects in cycles, which the next one makes garbage. Left to itself, the collector would go
through them, and now and then through all of the protocol's types, in the middle of a request.
"""

from __future__ import annotations

import asyncio
import gc

# Counts of the objects that are new since the last collection.
_FEWEST_OBJECTS, _MOST_OBJECTS = 10_000, 500_000
_MOST_BETWEEN_KEYSTROKES = 25_000  # Collecting more takes longer than a typist leaves, so it waits for a real pause.
_GAP_SECONDS, _PAUSE_SECONDS = 0.02, 1.0


class IdleCollector:
    """Collects when the client pauses, or when too much has piled up because it never does."""

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None

    def take_over(self) -> None:
        """Turns automatic collection off. What exists now is never looked at again."""
        gc.disable()
        gc.freeze()

    def after_work(self) -> None:
        """Says that a message has been dealt with."""
        if self._timer:
            self._timer.cancel()
        new_objects = gc.get_count()[0]
        if new_objects > _MOST_OBJECTS:
            gc.collect()
        elif new_objects > _FEWEST_OBJECTS:
            seconds = _GAP_SECONDS if new_objects <= _MOST_BETWEEN_KEYSTROKES else _PAUSE_SECONDS
            self._timer = asyncio.get_running_loop().call_later(seconds, gc.collect)
