"""Python objects that are lent to a program, which knows each only by a number."""

from __future__ import annotations

from ..base.errors import RunError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Handles:
    """One instance's loans. A number is never used again, so a stale one cannot name another object."""

    __slots__ = ("_last", "_objects")

    def __init__(self) -> None:
        self._objects: dict[int, object] = {}
        self._last = 0

    def lend(self, value: object) -> int:
        handle = self._last = self._last + 1
        self._objects[handle] = value
        return handle

    def borrowed(self, handle: int) -> Any:
        if handle not in self._objects:
            raise RunError(f"Unknown handle: {handle}", hint="it was released, or is another instance's")
        return self._objects[handle]

    def release(self, handle: int) -> Any:
        """Ends a loan, and returns the object."""
        value = self.borrowed(handle)
        self._objects.pop(handle, None)
        return value

    def replace_with(self, other: Handles) -> None:
        """Takes over the other's loans, and ends its own."""
        self._objects = dict(other._objects)
        self._last = max(self._last, other._last)
