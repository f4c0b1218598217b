"""Permissions for each byte of a memory, kept as ranges, so that their cost does not follow their size."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from ..base.errors import MemoryAccessError

_ALL = "rwx"
_BEYOND = 1 << 128


class Protection:
    """Which of `r`, `w` and `x` each address permits. At first, every address permits all three."""

    def __init__(self) -> None:
        # Each range reaches to the start of the next, and differs from it. The last permits everything.
        self._starts = [-_BEYOND]
        self._permissions = [_ALL]
        self.restricts = False  # Whether any address forbids anything.

    def set(self, address: int, permissions: str, size: int) -> None:
        """Gives these permissions to `size` bytes."""
        if set(permissions) - set(_ALL):
            raise ValueError(f"permissions are letters from 'rwx', not {permissions!r}")
        if size <= 0:
            return
        new = "".join(letter for letter in _ALL if letter in permissions)
        end = address + size
        before, after = self.at(address - 1), self.at(end)
        changes = []  # The ranges that start from `address` to `end`, in place of those that did.
        if new != before:
            changes.append((address, new))
        if new != after:
            changes.append((end, after))
        replaced = slice(bisect_left(self._starts, address), bisect_right(self._starts, end))
        self._starts[replaced] = [start for start, _ in changes]
        self._permissions[replaced] = [letters for _, letters in changes]
        self.restricts = len(self._starts) > 1

    def at(self, address: int) -> str:
        """The permissions of one byte."""
        return self._permissions[bisect_right(self._starts, address) - 1]

    def check(self, address: int, count: int, access: str, is_block: bool) -> None:
        """Raises MemoryAccessError for the lowest byte that forbids the access. For a block, it names the range."""
        if not count:
            return
        starts = self._starts
        for index in range(bisect_right(starts, address) - 1, bisect_left(starts, address + count)):
            if access not in self._permissions[index]:
                lowest = max(address, starts[index])
                whole = f" (range 0x{address:x}+{count})" if is_block else ""
                raise MemoryAccessError(f"Memory protection violation at 0x{lowest:x} for '{access}'{whole}")

    def range_at(self, address: int) -> tuple[int, int]:
        """The addresses around this one that have the same permissions."""
        index = bisect_right(self._starts, address)
        end = self._starts[index] if index < len(self._starts) else _BEYOND
        return self._starts[index - 1], end

    def hull(self) -> tuple[int, int]:
        """The smallest range outside which everything is permitted."""
        return (self._starts[1], self._starts[-1]) if self.restricts else (0, 0)
