"""A program's standard streams on the embedder's file objects.

The limits of a call must hold while a file waits for its peer. How that is done depends on the file:

- A regular file, or one in memory, never waits, and is simply called.
- A pipe, a socket or a terminal is polled: see base/descriptors.py.
- Any other input, and a pipe or a socket that cannot be polled, is called on another thread.
- Any other output is the embedder's own code, and is called like a host function.
"""

from __future__ import annotations

import codecs
import io
from collections.abc import Callable
from functools import partial
from time import sleep
from typing import Any

from ..base.background import Background
from ..base.descriptors import PolledReader, PolledWriter, can_poll, has_descriptor, may_block, write_fully
from ..base.source import encode
from ..machine.limits import Limits

_READ_BYTES = 1 << 16


def _is_text(file: Any) -> bool:
    """The wrappers of `tempfile` are no `TextIOBase`, but pass on its `encoding`."""
    is_codec = isinstance(file, codecs.StreamWriter | codecs.StreamReaderWriter)
    return isinstance(file, io.TextIOBase) or is_codec or isinstance(getattr(file, "encoding", None), str)


class _Errand:
    """A blocking call of a file, on another thread or greenlet. If it outlasts a wait, the next wait picks it up."""

    def __init__(self) -> None:
        self._task: Background | None = None

    @property
    def is_pending(self) -> bool:
        return self._task is not None

    def run(self, work: Callable[[], Any], limits: Limits) -> Any:
        """The result of the pending call if there is one, or else of `work`."""
        task = self._task = self._task or Background(work)
        try:
            while not task.wait(limits.wait_slice()):
                pass
        except BaseException:
            if task.cancel():
                self._task = None
            raise
        self._task = None
        return task.result()


class FileReader:
    """The `read` of a console."""

    def __init__(self, file: Any) -> None:
        if not hasattr(file, "read"):
            raise TypeError(f"stdin must be bytes, str or a file, not {type(file).__name__}")
        self._may_block = may_block(file)
        self._polled = PolledReader(file) if self._may_block and PolledReader.suits(file) else None
        self._read = file.readline if self._may_block and _is_text(file) else getattr(file, "read1", file.read)
        self._errand = _Errand()
        self._waiting = b""

    def __call__(self, buffer: memoryview, limits: Limits) -> int:
        if not self._waiting:
            piece = self._next_piece(limits)
            self._waiting = encode(piece) if isinstance(piece, str) else piece or b""
        count = min(len(buffer), len(self._waiting))
        buffer[:count], self._waiting = self._waiting[:count], self._waiting[count:]
        return count

    def _next_piece(self, limits: Limits) -> Any:
        if not self._may_block:
            return self._read(_READ_BYTES)
        if self._polled:
            while (piece := self._polled.read_now(_READ_BYTES)) is None:
                self._polled.wait(limits.wait_slice)
            return piece
        while (piece := self._errand.run(partial(self._read, _READ_BYTES), limits)) is None:  # It has nothing yet.
            sleep(limits.wait_slice())
        return piece


class FileWriter:
    """The `write` of a console. The file gets copies, because it may keep what it is given."""

    limits: Limits  # Those of the instance, which is made after its console.

    def __init__(self, file: Any) -> None:
        if not hasattr(file, "write"):
            raise TypeError(f"stdout must be a file, not {type(file).__name__}")
        self._file = file
        self._is_raw = isinstance(file, io.RawIOBase)
        self._copy: Callable[[memoryview], bytes | str] = bytes
        if _is_text(file):
            self._copy = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._polled: PolledWriter | None = None
        self._errand: _Errand | None = None
        if may_block(file):
            if can_poll(file):
                self._polled = PolledWriter(file)
            elif has_descriptor(file) or isinstance(getattr(file, "buffer", file), io.BufferedRWPair):
                self._errand = _Errand()

    def __call__(self, data: memoryview) -> None:
        piece = self._copy(data)
        if self._polled:
            self._polled.write(piece, self.limits.wait_slice)
        elif self._errand:
            write = partial(write_fully, self._file, piece, self.limits.wait_slice)
            if self._errand.is_pending:  # An earlier write must end first, and this only waits for it.
                self._errand.run(write, self.limits)
            self._errand.run(write, self.limits)
        elif self._is_raw:
            write_fully(self._file, piece, self.limits.wait_slice)
        else:
            self.limits.uncounted(self._file.write)(piece)
