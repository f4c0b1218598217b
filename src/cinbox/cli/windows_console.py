"""The standard streams on Windows, where a console takes text and not bytes. Import it only there.

A console would show bytes in its code page, which garbles UTF-8. Python's own raw file for a console converts between
UTF-8 and the console's UTF-16, and `open` chooses that file by itself. Pipes and files carry UTF-8, as elsewhere.
"""

from __future__ import annotations

import codecs
import ctypes
import io
import msvcrt
import sys

from ..base.windows import kernel32

assert sys.platform == "win32"

_INTERPRET_ESCAPES = 0x4  # ENABLE_VIRTUAL_TERMINAL_PROCESSING


def _mode_of(descriptor: int) -> int | None:
    """A console's mode. It is None for anything else, also for NUL, which `isatty` takes for a terminal."""
    mode = ctypes.c_uint32()
    try:
        handle = msvcrt.get_osfhandle(descriptor)
    except OSError:
        return None
    return mode.value if kernel32.GetConsoleMode(handle, ctypes.byref(mode)) else None


def is_console(descriptor: int) -> bool:
    """Whether the descriptor is open on a console."""
    return _mode_of(descriptor) is not None


def enable_colour(descriptor: int) -> bool:
    """Has a console interpret escape sequences, and says whether it does."""
    mode = _mode_of(descriptor)
    if mode is None:
        return False
    return bool(kernel32.SetConsoleMode(msvcrt.get_osfhandle(descriptor), mode | _INTERPRET_ESCAPES))


def use_utf8() -> None:
    """Makes the command's own output like a program's: UTF-8 with plain line feeds, wherever it goes."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")


class ConsoleWriter:
    """Shows UTF-8 on a console. A character may be split between two writes."""

    def __init__(self, descriptor: int) -> None:
        self._file = open(descriptor, "wb", closefd=False)  # noqa: SIM115
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def __call__(self, data: memoryview) -> None:
        self._file.write(self._decoder.decode(data).encode())
        self._file.flush()


class ConsoleReader:
    """Gives what is typed as UTF-8, a line at a time, with plain line feeds."""

    def __init__(self) -> None:
        self._file = open(0, "rb", closefd=False)  # noqa: SIM115
        self._waiting = b""

    def __call__(self, buffer: memoryview, limits: object) -> int:
        self._waiting = self._waiting or self._file.readline().replace(b"\r\n", b"\n")
        count = min(len(buffer), len(self._waiting))
        buffer[:count], self._waiting = self._waiting[:count], self._waiting[count:]
        return count
