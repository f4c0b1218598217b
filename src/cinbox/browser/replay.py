"""What a run has been told and has printed, so that it can be run again to the same point and go on from there.

A worker cannot wait for the page. So a program that wants more input is stopped, and run again when there is more. It
gets the same random numbers and readings of the clock, and what it has printed already is not printed again.
"""

from __future__ import annotations

import random
import time
from array import array
from collections.abc import Callable

from ..base.errors import RunError
from ..machine.limits import Limits
from ..machine.system import Console


class WantsInput(RunError):
    """The program has read all the input so far, and more may come."""


class Replay:
    """`show` is given each piece of output once, and whether it is for standard error."""

    def __init__(self, show: Callable[[bytes, bool], None], arguments: list[bytes], seed: int | None) -> None:
        self.seed = random.getrandbits(63) if seed is None else seed
        self.input = b""
        self.has_all_input = False
        self._clock = array("q")
        self._output = _Stream(lambda data: show(data, False))
        self._errors = _Stream(lambda data: show(data, True))
        self._bytes_read = self._clock_readings = 0
        self.console = Console(self._read, self._output.write, arguments, write_error=self._errors.write)

    def rewind(self) -> None:
        """Makes it ready for a new instance of the program."""
        self._bytes_read = self._clock_readings = self._output.written = self._errors.written = 0

    def clock_ns(self) -> int:
        """The next reading of the clock."""
        if self._clock_readings == len(self._clock):
            self._clock.append(time.time_ns())
        self._clock_readings += 1
        return self._clock[self._clock_readings - 1]

    def show_buffered(self, data: bytes) -> None:
        """Shows output that is still in the program's buffer, and will be written later."""
        self._output.preview(data)

    def _read(self, buffer: memoryview, limits: Limits) -> int:
        data = self.input[self._bytes_read : self._bytes_read + len(buffer)]
        if not data and not self.has_all_input:
            raise WantsInput("The program is waiting for input")
        buffer[: len(data)] = data
        self._bytes_read += len(data)
        return len(data)


class _Stream:
    """Passes on only the bytes beyond the most that were ever written."""

    def __init__(self, show: Callable[[bytes], None]) -> None:
        self._show = show
        self._shown = 0
        self.written = 0

    def write(self, data: memoryview) -> None:
        self.preview(data)
        self.written += len(data)

    def preview(self, data: bytes | memoryview) -> None:
        known = self._shown - self.written
        if len(data) > known:
            self._shown = self.written + len(data)
            self._show(bytes(data[known:]))
