"""A program's standard streams on the embedder's file objects."""

from __future__ import annotations

import codecs
import io
from collections.abc import Callable
from typing import Any

from ..base.background import Background
from ..base.source import encode
from ..machine.limits import Limits

_READ_BYTES = 1 << 16


class FileReader:
    """A pipe or a terminal may block, so it is read on another thread; a read that times out is picked up later."""

    def __init__(self, file: Any) -> None:
        if not hasattr(file, "read"):
            raise TypeError(f"stdin must be bytes, str or a file, not {type(file).__name__}")
        self._may_block = not (hasattr(file, "seekable") and file.seekable())
        is_text = isinstance(file, io.TextIOBase)
        self._read = file.readline if is_text and self._may_block else getattr(file, "read1", file.read)
        self._reading: Background | None = None
        self._waiting = b""

    def __call__(self, buffer: memoryview, limits: Limits) -> int:
        if not self._waiting:
            piece = self._wait(limits) if self._may_block else self._read(_READ_BYTES)
            self._waiting = encode(piece) if isinstance(piece, str) else piece or b""
        count = min(len(buffer), len(self._waiting))
        buffer[:count], self._waiting = self._waiting[:count], self._waiting[count:]
        return count

    def _wait(self, limits: Limits) -> Any:
        reading = self._reading = self._reading or Background(lambda: self._read(_READ_BYTES))
        while not reading.wait(limits.wait_slice()):
            pass
        self._reading = None
        return reading.result()


def file_writer(file: Any) -> Callable[[memoryview], object]:
    """The file gets copies, because it may keep what it is given."""
    if not hasattr(file, "write"):
        raise TypeError(f"stdout must be a file, not {type(file).__name__}")
    if isinstance(file, io.TextIOBase):
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        return lambda data: file.write(decoder.decode(data))

    def write_raw(data: memoryview) -> None:
        while data:
            data = data[file.write(bytes(data)) or 0 :]

    return write_raw if isinstance(file, io.RawIOBase) else lambda data: file.write(bytes(data))
