"""The base of the records that the cache stores.

They are written by hand because a cached run reads them, and `typing` or `dataclasses` would add 3 to 35 ms to it.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

    Plain = tuple[Any, ...]  # Tuples, numbers and strings: what `marshal` can store.


class Record:
    """Named fields that never change. Two records of one class are equal if their plain forms are."""

    __slots__ = ()

    def to_plain(self) -> Plain:
        """The record as plain data."""
        raise NotImplementedError

    @classmethod
    def from_plain(cls, plain: Plain) -> Self:
        """The record that `to_plain` gave this for. Unless a subclass says otherwise, that is its fields in order."""
        return cls(*plain)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.to_plain() == self.to_plain()

    def __hash__(self) -> int:
        return hash(self.to_plain())

    def __reduce__(self) -> tuple[object, ...]:
        return self.from_plain, (self.to_plain(),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self.to_plain()}"
