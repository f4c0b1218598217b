"""Permissions for each byte of a memory, kept as ranges, so that their cost does not follow their size."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from ..base.errors import MemoryAccessError

_ALL = "rwx"
_BEYOND = 1 << 128


class Protection:
    def __init__(self) -> None:
        # Each range reaches to the start of the next, and differs from it. The last permits everything.
        self._starts = [-_BEYOND]
        self._permissions = [_ALL]
        self.restricts = False

    def set(self, address: int, permissions: str, size: int) -> None:
        if set(permissions) - set(_ALL):
            raise ValueError(f"permissions are letters from 'rwx', not {permissions!r}")
        if size <= 0:
            return
        new, end = "".join(letter for letter in _ALL if letter in permissions), address + size
        before, after = self.at(address - 1), self.at(end)
        changes = ([(address, new)] if new != before else []) + ([(end, after)] if new != after else [])
        replaced = slice(bisect_left(self._starts, address), bisect_right(self._starts, end))
        self._starts[replaced] = [start for start, _ in changes]
        self._permissions[replaced] = [letters for _, letters in changes]
        self.restricts = len(self._starts) > 1

    def at(self, address: int) -> str:
        return self._permissions[bisect_right(self._starts, address) - 1]

    def check(self, address: int, count: int, access: str, is_block: bool) -> None:
        starts = self._starts
        for index in range(bisect_right(starts, address) - 1, bisect_left(starts, address + count)) if count else ():
            if access not in self._permissions[index]:
                lowest, whole = max(address, starts[index]), f" (range 0x{address:x}+{count})" if is_block else ""
                raise MemoryAccessError(f"Memory protection violation at 0x{lowest:x} for '{access}'{whole}")

    def range_at(self, address: int) -> tuple[int, int]:
        """The addresses around this one that have the same permissions."""
        index = bisect_right(self._starts, address)
        return self._starts[index - 1], self._starts[index] if index < len(self._starts) else _BEYOND

    def hull(self) -> tuple[int, int]:
        """Outside this range everything is permitted."""
        return (self._starts[1], self._starts[-1]) if self.restricts else (0, 0)
