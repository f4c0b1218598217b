"""The host's side of guest/runtime/system/host.cin: standard streams, arguments, the clock and hints about pages.

The import `system#NAME` is the method of that name. Its arguments and its result travel in the mailbox.

The guest collects output in a buffer of its own, up to the word `output_limit`, and calls `write` for what does not
fit. The host lowers that word to hear of output sooner: for a terminal, near `max_output`, or to stop the program.
"""

from __future__ import annotations

import os
import time

from ..abi.layout import BUFFER_BYTES, CONTROL, MAILBOX, OUTPUT_BUFFER, WORD
from ..base.errors import OutputLimitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from .crossing import Spill
    from .engine import Guest
    from .instance import Instance
    from .limits import Limits

_USED, _LIMIT = CONTROL["output_used"], CONTROL["output_limit"]


def _drop(data: memoryview) -> None:
    pass


class Console:
    """A program's standard streams and arguments, as functions. It is the value of the `console` option.

    `read(buffer, limits)` fills the buffer and returns the count, 0 at the end. If it must wait, it should do so for
    `limits.wait_slice()` seconds at a time: that raises when the call must stop. `write` and `write_error` get views
    of the guest's memory, which they must copy to keep. With `unbuffered`, `write` gets each piece as it is printed.
    """

    def __init__(
        self,
        read: Callable[[memoryview, Limits], int],
        write: Callable[[memoryview], object],
        arguments: Sequence[bytes] = (),
        unbuffered: bool = False,
        write_error: Callable[[memoryview], object] = _drop,
    ) -> None:
        self.read = read
        self.write = write
        self.arguments = arguments
        self.unbuffered = unbuffered
        self.write_error = write_error


class System:
    """Serves one instance's runtime, and holds its output within `max_output`."""

    def __init__(self, instance: Instance, console: Console) -> None:
        self.instance = instance
        self.words = instance.words
        self.console = console
        self.tick = instance.limits.tick
        self._output_left = instance.options.max_output
        self._set_output_limit()
        self._spill: Spill | None = None

    def _set_output_limit(self) -> None:
        room = 0 if self.console.unbuffered else BUFFER_BYTES
        self.words[_LIMIT] = room if self._output_left is None else min(room, self._output_left)

    def _emit(self, data: memoryview, write: Callable[[memoryview], object]) -> None:
        """Writes as much as `max_output` allows, and raises if that is not all."""
        if self._output_left is None:
            write(data)
            return
        self.instance.calls.unsettled = True  # So that `end_call` renews the allowance.
        allowed = data[: self._output_left]
        self._output_left -= len(allowed)
        self._set_output_limit()
        write(allowed)
        if len(allowed) < len(data):
            raise OutputLimitError(f"output limit reached ({self.instance.options.max_output} bytes)")

    def flush(self) -> None:
        """Writes out what the guest's buffer holds."""
        used, self.words[_USED] = self.words[_USED], 0
        if used:
            self._emit(self.instance.checked(OUTPUT_BUFFER, used), self.console.write)

    def stop_at_next_output(self) -> None:
        """Interrupts even a program that counts no steps, when it next prints. Any thread may call it."""
        self.instance.limits.refusal = KeyboardInterrupt
        self.words[_LIMIT] = 0

    def end_call(self) -> Exception | None:
        """Flushes, and renews the allowance of output. Returns the error if the output could not be written."""
        self._spill = None
        try:
            self.flush()
        except Exception as error:
            return error
        finally:
            self._output_left = self.instance.options.max_output
            self._set_output_limit()
        return None

    def _memory_argument(self) -> memoryview:
        """The range whose address and size are the first two arguments."""
        return self.instance.checked(self.words[MAILBOX], self.words[MAILBOX + 1])

    def write(self) -> None:
        """Writes to standard output."""
        data = self.instance.for_system(self._memory_argument())
        self.instance.limits.charge(len(data) // WORD)
        self._emit(data, self.console.write)
        self.instance.limits.check_time()

    def write_error(self) -> None:
        """Writes to standard error, if the console has one. It counts as output."""
        self._emit(self.instance.for_system(self._memory_argument()), self.console.write_error)
        self.instance.limits.check_time()

    def read(self) -> None:
        """Fills a buffer from standard input, after showing any prompt."""
        buffer = self.instance.for_system(self._memory_argument())
        self.flush()
        self.words[MAILBOX] = self.console.read(buffer, self.instance.limits)

    def argument_count(self) -> None:
        self.words[MAILBOX] = len(self.console.arguments)

    def argument(self) -> None:
        """Gives an argument of the program, or an empty string if there is none of that number."""
        number, arguments = self.words[MAILBOX], self.console.arguments
        self.instance.return_string(arguments[number] if 0 <= number < len(arguments) else b"")

    hold_argument = argument  # The same to the host. Only the guest takes the string differently.

    def clock_ns(self) -> None:
        self.words[MAILBOX] = time.time_ns()

    def entropy(self) -> None:
        self.words[MAILBOX] = int.from_bytes(os.urandom(8), signed=True)

    def is_windows(self) -> None:
        self.words[MAILBOX] = os.name == "nt"

    def discard(self) -> None:
        """Clears a range, and gives its whole pages back to the system."""
        from .pages import discard

        discard(self.instance.guest.base + self.words[MAILBOX], len(self._memory_argument()))

    def expect_filled(self) -> None:
        """Takes the hint that all of a range will soon be written."""
        from .pages import prefer_huge

        prefer_huge(self.instance.guest.base + self.words[MAILBOX], len(self._memory_argument()))

    def measure_depth(self) -> None:
        """Tells the guest how much of the native stack it is using."""
        instance = self.instance
        guest: Guest = instance.guest  # type: ignore[assignment]  # Native code reads its own stack pointer.
        instance.calls.unsettled = True  # So that the gauge is reset when the call ends.
        instance.depth_gauge.measure(guest.stack_position())

    def permit(self) -> None:
        """Raises unless the memory's protection allows an access."""
        self.instance.memory.permit()

    def take_string(self) -> None:
        """Copies out the result of the last host call, now that the guest has made room for it."""
        text, self.instance.waiting_string = self.instance.waiting_string, b""
        self.instance.checked(self.words[MAILBOX], len(text))[:] = text

    def spill(self) -> None:
        """Keeps a part of the message that the guest is writing."""
        from .crossing import Spill

        weight, is_first = self.words[MAILBOX + 2], self.words[MAILBOX + 3]
        if is_first or not self._spill:
            self._spill = Spill(self.instance)
        self._spill.add(self._memory_argument(), weight)

    def take_spill(self) -> Spill | None:
        """The parts that have been kept of the last message."""
        spill, self._spill = self._spill, None
        return spill
