"""The memory of an instance as a `FastMemory`, and the host's side of guest/runtime/protection.cin.

It keeps no view of the memory. Each access asks the instance again, so after the instance closes it is an error.

The permissions stay in Python. The guest knows only the range outside which everything is permitted. It asks about
an access inside that range, and remembers the answer for the addresses around it.
"""

from __future__ import annotations

from ..abi.layout import CONTROL, MAILBOX, ORIGIN
from ..abi.pages import PAGE_SIZE
from ..base.errors import Error
from .extents import mark_written, program_ranges
from .fast_memory import FastMemory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from .instance import Instance


class _Store:
    """An instance's bytes, by the program's addresses."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance

    @property
    def instance(self) -> Instance:
        return self._instance.if_open()

    def read(self, address: int, count: int) -> bytes:
        return bytes(self.instance.bytes[ORIGIN + address : ORIGIN + address + count])

    def write(self, address: int, data: bytes) -> None:
        mark_written(self.instance, address, len(data))
        self.instance.bytes[ORIGIN + address : ORIGIN + address + len(data)] = data

    def committed(self) -> list[int]:
        return [page - ORIGIN for start, end in program_ranges(self.instance) for page in range(start, end, PAGE_SIZE)]

    def resident_bytes(self) -> int:
        return sum(end - start for start, end in program_ranges(self.instance))


class InstanceMemory(FastMemory):
    """Addresses are the program's. The size is fixed."""

    _store: _Store

    def __init__(self, instance: Instance) -> None:
        super().__init__(instance.map.mem_size)
        self._store = _Store(instance)

    def __reduce__(self) -> NoReturn:
        raise TypeError("The memory of a VM cannot be copied or pickled; use snapshot_segments() or vm.snapshot()")

    def reset(self, size: int | None = None) -> None:
        raise Error("The memory of a VM cannot be reset", hint="use vm.restore(), or make a new VM")

    def resize(self, new_size: int) -> None:
        if new_size > self.size:
            raise Error("The memory of a VM cannot grow", hint="make the VM with a larger mem_size")

    def set_protection(self, addr: int, perms: str, size: int = 1) -> None:
        if not self._store.instance.options.protect:
            raise Error("This VM's memory cannot be protected: make it with VM(program, protect=True)")
        super().set_protection(addr, perms, size)
        self.publish_protection()

    def publish_protection(self) -> None:
        """Tells the guest where it has to ask, and makes it forget the answers that it has had."""
        words = self._store.instance.words
        words[CONTROL["protected_start"]], words[CONTROL["protected_end"]] = self._in_engine(self._protection.hull())
        words[CONTROL["known_ranges"]] = 0

    def permit(self) -> None:
        """Checks the access in the mailbox, and leaves there the range in which the answer would be the same."""
        words = self._store.instance.words
        reference, count, is_write, is_block = words[MAILBOX : MAILBOX + 4]
        self._protection.check(reference - ORIGIN, count, "w" if is_write else "r", bool(is_block))
        words[MAILBOX], words[MAILBOX + 1] = self._in_engine(self._protection.range_at(reference - ORIGIN))

    def _in_engine(self, addresses: tuple[int, int]) -> tuple[int, int]:
        start, end = (ORIGIN + max(0, min(address, self.size)) for address in addresses)
        return start, end
