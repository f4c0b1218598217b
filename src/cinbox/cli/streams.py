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
        if limits.deadline is not None and os.name == "posix":
            import select

            while not select.select([0], [], [], limits.wait_slice())[0]:
                pass
        with io.FileIO(0, closefd=False) as stdin:
            return stdin.readinto(buffer) or 0
    except OSError:  # A closed standard input is an empty one.
        return 0


def _write(data: memoryview) -> None:
    while data:
        data = data[os.write(1, data) :]


def process_console(arguments: list[str]) -> Console:
    return Console(_read, _write, [os.fsencode(argument) for argument in arguments], unbuffered=os.isatty(1))
