"""`FastMemory`: bounds, protection and typed access to a flat memory.

The bytes are in a store, which checks nothing: a dictionary of pages, or in instance_memory.py a running program's
memory. Every read returns a copy, so no view of a store ever leaves this class.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable
from operator import index

from ..abi import pages
from ..abi.faults import out_of_bounds
from ..abi.layout import DEFAULT_MEM_SIZE
from ..abi.pages import Pages, Segment
from ..base.errors import MemoryAccessError
from .protection import Protection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    Data = bytes | bytearray | memoryview | Iterable[int]

    class Store(Protocol):
        def read(self, address: int, count: int) -> bytes: ...
        def write(self, address: int, data: bytes) -> None: ...
        def committed(self) -> list[int]: ...
        def resident_bytes(self) -> int: ...


_FLOAT, _DOUBLE = struct.Struct("<f"), struct.Struct("<d")
_ROW_BYTES = 16


class FastMemory:
    """A flat, little-endian memory of any size, in which only the 4 KiB pages that were written take room.

    An access is checked against the bounds, then against the protection of each byte; one that fails raises
    `MemoryAccessError` and changes nothing.
    """

    PAGE_BITS = pages.PAGE_BITS
    PAGE_SIZE = pages.PAGE_SIZE
    PAGE_MASK = PAGE_SIZE - 1

    def __init__(self, size: int = DEFAULT_MEM_SIZE) -> None:
        self._size = _valid_size(size)
        self._store: Store = Pages()
        self._protection = Protection()
        self._logger: Any = None

    @property
    def size(self) -> int:
        """The number of addresses."""
        return self._size

    def __len__(self) -> int:
        return self._size

    @property
    def resident_bytes(self) -> int:
        """The size of the pages that were written."""
        return self._store.resident_bytes()

    def reset(self, size: int | None = None) -> None:
        """Drops all contents and all protection, and takes the new size if one is given."""
        self._size = self._size if size is None else _valid_size(size)
        self._store, self._protection = Pages(), Protection()

    def resize(self, new_size: int) -> None:
        """Grows. A smaller size is ignored."""
        self._size = max(self._size, index(new_size))

    def _check(self, address: int, count: int, access: str, is_block: bool) -> None:
        if not 0 <= address <= self._size - count:
            raise MemoryAccessError(out_of_bounds(address, self._size, count))
        if self._protection.restricts:
            self._protection.check(address, count, access, is_block)

    def _read(self, address: int, count: int, is_block: bool = False) -> bytes:
        address = index(address)
        self._check(address, count, "r", is_block)
        return self._store.read(address, count)

    def _write(self, address: int, data: bytes, is_block: bool = False) -> None:
        address = index(address)
        self._check(address, len(data), "w", is_block)
        self._store.write(address, data)

    def _write_low_bits(self, address: int, value: int, width: int) -> None:
        low_bits = index(value) % (1 << (8 * width))
        self._write(address, low_bits.to_bytes(width, "little"))

    def _trace(self, operation: str, address: int, value: int) -> None:
        if self._logger is not None and self._logger.is_debug:
            self._logger.trace(f"  MEM {operation:<5} @0x{address:04x} w=1 value=0x{value:x}")

    # A word is 2 bytes, a dword 4 and a qword 8. Reads are unsigned, and writes store the low bits of any int.

    def read_byte(self, addr: int) -> int:
        value = self._read(addr, 1)[0]
        self._trace("RD", addr, value)
        return value

    def read_word(self, addr: int) -> int:
        return int.from_bytes(self._read(addr, 2), "little")

    def read_dword(self, addr: int) -> int:
        return int.from_bytes(self._read(addr, 4), "little")

    def read_qword(self, addr: int) -> int:
        return int.from_bytes(self._read(addr, 8), "little")

    def read_float(self, addr: int) -> float:
        return float(_FLOAT.unpack(self._read(addr, 4))[0])

    def read_double(self, addr: int) -> float:
        return float(_DOUBLE.unpack(self._read(addr, 8))[0])

    def write_byte(self, addr: int, value: int) -> None:
        self._write_low_bits(addr, value, 1)
        self._trace("WR", addr, index(value) & 0xFF)

    def write_word(self, addr: int, value: int) -> None:
        self._write_low_bits(addr, value, 2)

    def write_dword(self, addr: int, value: int) -> None:
        self._write_low_bits(addr, value, 4)

    def write_qword(self, addr: int, value: int) -> None:
        self._write_low_bits(addr, value, 8)

    def write_float(self, addr: int, value: float) -> None:
        self._write(addr, _FLOAT.pack(float(value)))

    def write_double(self, addr: int, value: float) -> None:
        self._write(addr, _DOUBLE.pack(float(value)))

    def read_block(self, addr: int, size: int) -> bytes:
        """A copy of that many bytes."""
        return self._read(addr, _valid_size(size), is_block=True)

    def write_block(self, addr: int, data: Data) -> None:
        """Takes anything bytes-like, or a list of byte values."""
        if isinstance(data, int):  # bytes() would take it for a length.
            raise TypeError("a block is bytes or a list of byte values, not an int")
        self._write(addr, bytes(data), is_block=True)

    load_bytes = write_block

    def write_string(self, addr: int, text: str) -> int:
        """Writes the UTF-8 bytes and a NUL, and returns how many that makes."""
        data = text.encode() + b"\0"
        self.write_block(addr, data)
        return len(data)

    def read_cstr_bytes(self, addr: int, max_len: int | None = None) -> bytes:
        """The bytes before the first NUL, but no more than `max_len`. Each is checked as a read of one byte."""
        if max_len is None:
            max_len = self._size + 1  # A text without a NUL ends in an error at the end of the memory.
        text = bytearray()
        while len(text) < max_len:
            at = index(addr) + len(text)
            self._check(at, 1, "r", is_block=False)
            _, readable_end = self._protection.range_at(at)
            count = min(self._size - at, readable_end - at, max_len - len(text), self.PAGE_SIZE)
            piece, ended, _ = self._store.read(at, count).partition(b"\0")
            text += piece
            if ended:
                break
        return bytes(text)

    def read_string(self, addr: int, max_len: int | None = None) -> str:
        """`read_cstr_bytes` as text for display, with U+FFFD for bytes that are not UTF-8."""
        return self.read_cstr_bytes(addr, max_len).decode(errors="replace")

    def set_protection(self, addr: int, perms: str, size: int = 1) -> None:
        """Gives each byte of the range these letters from `rwx`; "" forbids everything."""
        self._protection.set(index(addr), perms, index(size))

    def check_access(self, addr: int, access: str) -> bool:
        """Whether the byte's protection has that letter."""
        return access in self._protection.at(addr)

    def snapshot_segments(self) -> list[Segment]:
        """A copy of each page that was written, with its address, ascending. Protection is ignored."""
        store = self._store
        return [(page, store.read(page, min(self.PAGE_SIZE, self._size - page))) for page in store.committed()]

    def load_segments(self, segs: Iterable[tuple[int, Data]]) -> None:
        """Writes each block at its address, in order."""
        for address, data in segs:
            self.write_block(address, data)

    def get_snapshot(self, start: int = 0, count: int = -1) -> bytes:
        """Unchecked: what is outside the memory reads as zeros. By default, up to the last page that was written."""
        if count < 0:
            committed = self._store.committed()
            count = max(0, committed[-1] + self.PAGE_SIZE - start) if committed else 0
        first, end = max(start, 0), min(start + count, self._size)
        if first >= end:
            return bytes(count)
        return (bytes(first - start) + self._store.read(first, end - first)).ljust(count, b"\0")

    def attach_logger(self, logger: Any) -> None:
        """While `logger.is_debug` is true, `read_byte` and `write_byte` each pass a line to `logger.trace`."""
        self._logger = logger

    def display_memory(self, title: str = "Memory Dump", start: int = 0, count: int = 32, console: Any = None) -> None:
        """Passes a `rich` table to `console.print`."""
        if console is None:
            return
        from rich.table import Table
        from rich.text import Text

        table = Table("Address", "Hex", "ASCII", "Prot", title=Text(title))
        end = min(start + count, self._size)
        for address in range(start, end, _ROW_BYTES):
            row = self.get_snapshot(address, min(_ROW_BYTES, end - address))
            shown = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
            table.add_row(f"{address:04X}", row.hex(" ").upper(), Text(shown), self._protection.at(address))
        console.print(table)


def _valid_size(size: int) -> int:
    if index(size) < 0:
        raise ValueError(f"a size must be 0 or more, not {size}")
    return index(size)
