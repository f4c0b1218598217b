"""The process's standard streams, as a program's console."""

from __future__ import annotations

import errno
import io
import os
import sys

from ..machine.system import Console

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..machine.limits import Limits


def _read(buffer: memoryview, limits: Limits) -> int:
    try:
        with io.FileIO(0, closefd=False) as stdin:
            if limits.deadline is not None and os.name == "posix":
                wait_for_input(limits)
            while (count := stdin.readinto(buffer)) is None:  # Whoever shares it has made it non-blocking.
                wait_for_input(limits)
            return count
    except OSError:  # A closed standard input is an empty one.
        return 0


def wait_for_input(limits: Limits) -> None:
    """Waits until standard input can be read, in slices that let the limits end the wait."""
    import select

    while not select.select([0], [], [], limits.wait_slice())[0]:
        pass


def _write(data: memoryview, stream: int = 1) -> None:
    while data:
        try:
            data = data[os.write(stream, data) :]
        except BlockingIOError:
            import select

            select.select([], [stream], [])
        except OSError as error:
            if sys.platform == "win32" and error.errno == errno.EINVAL:  # Its word for a pipe without a reader.
                raise BrokenPipeError from None
            raise


def process_console(arguments: list[str]) -> Console:
    """A console on file descriptors 0, 1 and 2, for a program with these arguments."""
    encoded = [os.fsencode(argument) for argument in arguments]
    console = Console(_read, _write, encoded, os.isatty(1), write_error=lambda data: _write(data, 2))
    if sys.platform == "win32":
        from .windows_console import ConsoleReader, ConsoleWriter, is_console

        console.unbuffered = is_console(1)
        if is_console(0):
            console.read = ConsoleReader()
        if is_console(1):
            console.write = ConsoleWriter(1)
        if is_console(2):
            console.write_error = ConsoleWriter(2)
    return console
