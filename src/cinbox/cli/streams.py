"""The process's standard streams, as a program's console."""

from __future__ import annotations

import io
import os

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


def process_console(arguments: list[str]) -> Console:
    """A console on file descriptors 0, 1 and 2, for a program with these arguments."""
    encoded = [os.fsencode(argument) for argument in arguments]
    return Console(_read, _write, encoded, os.isatty(1), write_error=lambda data: _write(data, 2))
