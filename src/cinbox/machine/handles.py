"""Python objects that are lent to a program, which knows each only by a number."""

from __future__ import annotations

from itertools import count

from ..base.errors import RunError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_numbers = count(1)


class Handles:
    """One instance's loans.

    A number is used once in the whole process, so neither a stale handle nor another instance's can name an object.
    """

    __slots__ = ("_objects",)

    def __init__(self) -> None:
        self._objects: dict[int, object] = {}

    def lend(self, value: object) -> int:
        """Starts a loan, and returns its handle."""
        handle = next(_numbers)
        self._objects[handle] = value
        return handle

    def borrowed(self, handle: int) -> Any:
        """The object of a loan. Raises RunError if there is none."""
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
