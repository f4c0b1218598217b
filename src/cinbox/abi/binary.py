"""Version 3 of the `.bin` file, which Code CIN reads and writes too: a memory layout, initial memory and bytecode."""

from __future__ import annotations

import io
import struct

from ..base.errors import CompileError, Location
from .layout import MemoryMap, clamp_mem_size, given_map, is_sound_layout
from .pages import PAGE_SIZE, Pages, Segment
from .segments import BadImage, encode_segments, read_segments

MAGIC = b"CPUSA"
_VERSION = 3
_HEADER = struct.Struct("<5sBQIQQII8x")  # Magic, version, mem_size, entry, sp_init, heap_base, code bytes, records.


def encode_binary(where: MemoryMap, entry: int, segments: list[Segment], bytecode: bytes) -> bytes:
    fields = (where.mem_size, entry, where.sp_init, where.heap_base, len(bytecode), len(segments))
    return b"".join([_HEADER.pack(MAGIC, _VERSION, *fields), *encode_segments(segments), bytecode])


class Binary:
    """A file whose header is valid."""

    def __init__(self, name: str, data: bytes) -> None:
        self._name = name
        self._data = data
        if len(data) <= len(MAGIC) or not data.startswith(MAGIC):
            raise self._error("Invalid binary file (bad magic)")
        if data[len(MAGIC)] != _VERSION:
            raise self._error(f"Unsupported binary version: {data[len(MAGIC)]}")
        if len(data) < _HEADER.size:
            raise self._error("Binary file incomplete")
        _, _, self.mem_size, _, self.sp_init, self.heap_base, self._code_bytes, self._records = _HEADER.unpack_from(
            data
        )
        self.layout = self.mem_size, self.sp_init, self.heap_base
        if not is_sound_layout(*self.layout):
            figures = f"memory {self.mem_size} bytes, SP 0x{self.sp_init:x}, heap 0x{self.heap_base:x}"
            raise self._error(f"Invalid stack/heap layout ({figures})")

    def contents(self, mem_size: int) -> tuple[Pages, bytes]:
        """The initial memory, which must fit that size, and the bytecode."""
        file = io.BytesIO(self._data)
        file.seek(_HEADER.size)
        try:
            pages = read_segments(file.read, self._records, mem_size)
        except BadImage as error:
            raise self._error(error.message) from None
        if len(self._data) - file.tell() < self._code_bytes:
            raise self._error("Binary file incomplete")
        return pages, file.read(self._code_bytes)

    def memory_map(self, mem_size: int | None) -> MemoryMap:
        """The header's layout, unless the user has chosen a size: a file cannot raise a limit."""
        if mem_size is None:
            return given_map(*self.layout)
        mem_size = clamp_mem_size(mem_size)
        return MemoryMap(mem_size, min(_data_end(self.contents(mem_size)[0]), self.heap_base))

    def _error(self, message: str) -> CompileError:
        return CompileError(message, Location(self._name))


def _data_end(pages: Pages) -> int:
    """The file does not say, so the data is taken to be the pages that follow one another from address 0."""
    end = PAGE_SIZE * sum(page == number * PAGE_SIZE for number, page in enumerate(pages.committed()))
    return len(pages.read(0, end).rstrip(b"\0"))
