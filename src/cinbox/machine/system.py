"""The host's side of guest/runtime/system/host.cin. Each call finds its arguments in the mailbox."""

from __future__ import annotations

import os
import time

from ..abi.layout import BUFFER_BYTES, CONTROL, MAILBOX, OUTPUT_BUFFER
from ..base.errors import OutputLimitError
from .engine import Guest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from .instance import Instance
    from .limits import Limits

_USED, _LIMIT = CONTROL["output_used"], CONTROL["output_limit"]


class Console:
    """A program's standard streams and arguments. `read` fills a buffer and returns the count, 0 at the end."""

    def __init__(
        self,
        read: Callable[[memoryview, Limits], int],
        write: Callable[[memoryview], object],
        arguments: Sequence[bytes] = (),
        unbuffered: bool = False,
        write_error: Callable[[memoryview], object] = len,
    ) -> None:
        self.read = read
        self.write = write
        self.arguments = arguments
        self.unbuffered = unbuffered
        self.write_error = write_error


class System:
    def __init__(self, instance: Instance, console: Console) -> None:
        self.instance = instance
        self.words = instance.words
        self.console = console
        self.tick = instance.limits.tick
        self._output_left = instance.options.max_output
        self._set_output_limit()

    def _set_output_limit(self) -> None:
        room = 0 if self.console.unbuffered else BUFFER_BYTES
        self.words[_LIMIT] = room if self._output_left is None else min(room, self._output_left)

    def _emit(self, data: memoryview, write: Callable[[memoryview], object] | None = None) -> None:
        write = write or self.console.write
        if self._output_left is None:
            write(data)
            return
        self.instance.calls.unsettled = True
        allowed = data[: self._output_left]
        self._output_left -= len(allowed)
        self._set_output_limit()
        write(allowed)
        if len(allowed) < len(data):
            raise OutputLimitError(f"output limit reached ({self.instance.options.max_output} bytes)")

    def flush(self) -> None:
        used, self.words[_USED] = self.words[_USED], 0
        if used:
            self._emit(self.instance.checked(OUTPUT_BUFFER, used))

    def stop_at_next_output(self) -> None:
        self.instance.limits.refusal = KeyboardInterrupt
        self.words[_LIMIT] = 0

    def end_call(self) -> Exception | None:
        try:
            self.flush()
        except Exception as error:
            return error
        finally:
            self._output_left = self.instance.options.max_output
            self._set_output_limit()
        return None

    def _memory_argument(self) -> memoryview:
        return self.instance.checked(self.words[MAILBOX], self.words[MAILBOX + 1])

    def write(self) -> None:
        data = self._memory_argument()
        self.instance.limits.charge(len(data) >> 3)
        self._emit(data)
        self.instance.limits.check_time()

    def write_error(self) -> None:
        """It counts as output. A console that has no standard error drops it."""
        self._emit(self._memory_argument(), self.console.write_error)
        self.instance.limits.check_time()

    def read(self) -> None:
        buffer = self._memory_argument()
        self.flush()
        self.words[MAILBOX] = self.console.read(buffer, self.instance.limits)

    def argument_count(self) -> None:
        self.words[MAILBOX] = len(self.console.arguments)

    def argument(self) -> None:
        number, arguments = self.words[MAILBOX], self.console.arguments
        self.instance.return_string(arguments[number] if 0 <= number < len(arguments) else b"")

    hold_argument = argument

    def clock_ns(self) -> None:
        self.words[MAILBOX] = time.time_ns()

    def entropy(self) -> None:
        self.words[MAILBOX] = int.from_bytes(os.urandom(8), signed=True)

    def discard(self) -> None:
        from .pages import discard

        discard(self.instance.guest.base + self.words[MAILBOX], len(self._memory_argument()))

    def expect_filled(self) -> None:
        from .pages import prefer_huge

        prefer_huge(self.instance.guest.base + self.words[MAILBOX], len(self._memory_argument()))

    def measure_depth(self) -> None:
        instance = self.instance
        assert isinstance(instance.guest, Guest), "native code reads its own stack pointer"
        instance.calls.unsettled = True
        instance.depth_gauge.measure(instance.guest.stack_position())

    def permit(self) -> None:
        self.instance.memory.permit()

    def take_string(self) -> None:
        text, self.instance.waiting_string = self.instance.waiting_string, b""
        self.instance.checked(self.words[MAILBOX], len(text))[:] = text
