"""The records from which a call finds out what its callee wrote.

Arguments are copied, so a list, dict or array has a twin in guest memory. A mirror pairs the two, and remembers how
the callee's side looked before the call. write_back.py copies the differences across afterwards.
"""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .values import Contents, Converter


class Mirror:
    """A Python container, and the `count` elements or fields at `start` that hold the same values."""

    __slots__ = ("before", "buffer", "contents", "count", "parts", "start", "value")

    def __init__(self, value: Any, contents: Contents, start: int, count: int) -> None:
        self.value = value
        self.contents = contents
        self.start = start
        self.count = count
        self.buffer: memoryview | None = None  # The value's memory, if it is an array of numbers.
        self.parts: dict[Any, Mirror] = {}  # By row or field: the containers that it held when the guest was called.

        # For a call of the guest, a copy of the guest's bytes. For a call of the host, a shallow copy of the value.
        self.before: Any = b""


class Mirrors:
    """All the mirrors of one call."""

    def __init__(self) -> None:
        self.all: list[Mirror] = []  # A container comes after its parts.
        self.views: dict[tuple[int, int, Converter], Mirror] = {}  # By start, count and converter.

        # The objects that the mirrors know by address. They must outlive the call, even if the guest drops them.
        self.references = array("q")
