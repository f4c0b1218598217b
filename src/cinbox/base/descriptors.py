"""Reads and writes the embedder's pipes, sockets and terminals without ever blocking inside the file object.

A thread that is blocked in a buffered file holds its lock, so the file cannot be closed, and it takes whatever comes
next. So all waiting is done in `poll`, a slice at a time, and can be given up with nothing left behind. The bytes still
pass through the file object, whose buffers and encoding count. The descriptor's mode is shared, and is never changed.
"""

from __future__ import annotations

import io
import select
import sys
from collections.abc import Callable
from time import monotonic, sleep
from typing import Any

# How long a blocked call may wait before it asks again. It raises when the call must give up.
Patience = Callable[[], float]

# A descriptor that polls as writable takes this much at once.
_PIECE_BYTES = getattr(select, "PIPE_BUF", 512)
_PIECE_CHARACTERS = _PIECE_BYTES // 4


def may_block(file: Any) -> bool:
    """Whether a file may wait for a peer. Regular files and those in memory, which can seek, do not."""
    return not (hasattr(file, "seekable") and file.seekable())


def has_descriptor(file: Any) -> bool:
    """Whether the file names a descriptor of the system's."""
    try:
        return isinstance(file.fileno(), int)
    except (AttributeError, OSError, ValueError):
        return False


def can_poll(file: Any) -> bool:
    """Whether the system can say when a file is ready. Windows has no `poll`, and that of macOS fails on terminals."""
    if not hasattr(select, "poll") or not has_descriptor(file):
        return False
    return sys.platform != "darwin" or not (hasattr(file, "isatty") and file.isatty())


def _raw_of(file: Any) -> Any:
    """The lowest layer of one of Python's own files. Any other file is its own."""
    if isinstance(file, io.TextIOWrapper):
        file = file.buffer
    return file.raw if isinstance(file, io.BufferedReader | io.BufferedWriter) else file


def _socket_of(file: Any) -> Any:
    """The socket that a file was made from, or None."""
    return getattr(_raw_of(file), "_sock", None)


def _is_ready(file: Any, event: int, seconds: float = 0.0) -> bool:
    poll = select.poll()
    poll.register(file.fileno(), event)
    return bool(poll.poll(seconds * 1000))


def _wait_until_ready(file: Any, event: int, patience: Patience) -> None:
    """A socket's own timeout holds, as it would in a blocking call."""
    socket, start = _socket_of(file), monotonic()
    timeout = socket.gettimeout() if socket else None
    seconds = 0.0
    while not _is_ready(file, event, seconds):
        if timeout and monotonic() - start >= timeout:
            raise TimeoutError("timed out")
        seconds = patience()


class PolledReader:
    """Takes what a file has now, whether in its buffers or in its descriptor."""

    @staticmethod
    def suits(file: Any) -> bool:
        """Whether the file is made of layers that are known. Others, such as TLS, may hold data that `poll` misses."""
        socket = _socket_of(file)
        is_plain_socket = socket is not None and not hasattr(socket, "pending")
        is_plain = isinstance(_raw_of(file), io.FileIO) or (is_plain_socket and isinstance(_raw_of(file), io.RawIOBase))
        return is_plain and may_block(file) and can_poll(file)

    def __init__(self, file: Any) -> None:
        self._file = file
        self._raw = _raw_of(file)

    def wait(self, patience: Patience) -> None:
        """Waits until more has come, or the end."""
        _wait_until_ready(self._file, select.POLLIN, patience)

    def read_now(self, most: int) -> Any:
        """Up to so many bytes, or characters of one line. It is empty at the end, and None if nothing has come yet.

        A buffered file cannot be asked whether it holds anything. So for this one read its raw file gets a *guard*: a
        `readinto` that raises where the real one would wait.
        """
        self._raw.readinto = self._guarded_readinto
        try:
            if isinstance(self._file, io.TextIOWrapper):
                return self._read_text(most)
            if self._file is self._raw:
                buffer = bytearray(most)
                return bytes(buffer[: self._guarded_readinto(buffer)])
            return self._file.read1(most)
        except BlockingIOError:
            return None
        finally:
            vars(self._raw).pop("readinto", None)

    def _guarded_readinto(self, buffer: Any) -> int:
        count: int | None = None
        if _is_ready(self._raw, select.POLLIN):
            count = type(self._raw).readinto(self._raw, buffer)
        if count is None:
            raise BlockingIOError
        return count

    def _read_text(self, most: int) -> str:
        """It goes by characters, because `readline` drops the start of a line if the guard raises."""
        characters = []
        try:
            for _ in range(most):
                characters.append(character := self._file.read(1))
                if character in ("", "\n"):
                    break
        except BlockingIOError:
            if not characters:
                raise
        return "".join(characters)


def write_fully(file: Any, data: bytes | str, patience: Patience) -> None:
    """Writes all of it. A raw file may take only a part, or nothing for now."""
    if not isinstance(file, io.RawIOBase) or isinstance(data, str):
        file.write(data)
        return
    while data:
        written = file.write(data)
        if written:
            data = data[written:]
        else:
            sleep(patience())


class PolledWriter:
    """Writes to a file that `can_poll`, in pieces that cannot block. It leaves nothing in the file's buffer."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def write(self, data: bytes | str, patience: Patience) -> None:
        """Writes all of it, unless `patience` raises. Then the file has been given a start of it."""
        file = self._file
        size = _PIECE_CHARACTERS if isinstance(data, str) else _PIECE_BYTES
        _wait_until_ready(file, select.POLLOUT, patience)
        self._flush(patience)  # What the embedder has written must not make the first piece too large.
        for start in range(0, len(data), size):
            _wait_until_ready(file, select.POLLOUT, patience)
            write_fully(file, data[start : start + size], patience)
            self._flush(patience)

    def _flush(self, patience: Patience) -> None:
        while hasattr(self._file, "flush"):
            try:
                self._file.flush()
                return
            except BlockingIOError:
                _wait_until_ready(self._file, select.POLLOUT, patience)
