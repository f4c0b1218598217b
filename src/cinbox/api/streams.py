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
    """Fills a guest's buffer from a file, and returns the count of bytes, which is 0 at the end.

    A pipe or a terminal may block, so it is read on another thread. A read that times out is picked up later.
    """

    def __init__(self, file: Any) -> None:
        if not hasattr(file, "read"):
            raise TypeError(f"stdin must be bytes, str or a file, not {type(file).__name__}")
        self._may_block = not (hasattr(file, "seekable") and file.seekable())
        is_text = isinstance(file, io.TextIOBase)
        if is_text and self._may_block:  # Its `read` would wait for the whole count.
            self._read = file.readline
        else:
            self._read = getattr(file, "read1", file.read)
        self._reading: Background | None = None
        self._unread = b""

    def __call__(self, buffer: memoryview, limits: Limits) -> int:
        if not self._unread:
            piece = self._read_in_background(limits) if self._may_block else self._read(_READ_BYTES)
            self._unread = encode(piece) if isinstance(piece, str) else piece or b""
        count = min(len(buffer), len(self._unread))
        buffer[:count] = self._unread[:count]
        self._unread = self._unread[count:]
        return count

    def _read_in_background(self, limits: Limits) -> Any:
        reading = self._reading = self._reading or Background(lambda: self._read(_READ_BYTES))
        while not reading.wait(limits.wait_slice()):
            pass
        self._reading = None
        return reading.result()


def file_writer(file: Any) -> Callable[[memoryview], object]:
    """What writes a guest's output to the file. The file gets copies, because it may keep what it is given."""
    if not hasattr(file, "write"):
        raise TypeError(f"stdout must be a file, not {type(file).__name__}")
    if isinstance(file, io.TextIOBase):
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        return lambda data: file.write(decoder.decode(data))

    def write_raw(data: memoryview) -> None:
        while data:
            written = file.write(bytes(data)) or 0  # A raw file may take only a part, or nothing.
            data = data[written:]

    if isinstance(file, io.RawIOBase):
        return write_raw
    return lambda data: file.write(bytes(data))
