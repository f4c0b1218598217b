"""An instance on the browser's engine. It differs from any other only in how it reaches its memory and its stack."""

from __future__ import annotations

from collections.abc import Callable
from time import monotonic
from typing import Any, TypeVar, cast

from ..abi.compiled import Compiled, Sources
from ..abi.layout import CONTROL, MAILBOX, ORIGIN, OUTPUT_BUFFER
from ..abi.pages import Segment
from ..base.errors import EngineError, Location, RunError
from ..base.options import Options
from ..machine.deep_stack import NativeStack
from ..machine.instance import Executable, Instance
from ..machine.system import System
from .engine import BrowserGuest, Worker
from .replay import Replay

T = TypeVar("T")

_POLL_SECONDS = 0.03
_PYTHON_STACK_BYTES = 200_000  # What a host call may need. Pyodide does not survive running out of stack.


class Stopped(RunError):
    """The page has cancelled the run."""


class BrowserInstance(Instance):
    """`bytes`, `words` and `floats` cover only the first page. `guest_memory` reaches all of it."""

    def __init__(self, worker: Worker, sources: Sources, compiled: Compiled, options: Options, replay: Replay) -> None:
        self._worker = worker
        self.replay = replay
        self.stack_bytes = worker.stack_room() - _PYTHON_STACK_BYTES
        self.shows_buffered_output = True
        self._next_poll = monotonic() + _POLL_SECONDS
        replay.rewind()
        executable = Executable(sources, compiled, cast(Any, None))  # The browser makes the machine code.
        super().__init__(executable, options, replay.console, self.stack_bytes, reused=False)
        self.system = _BrowserSystem(self, replay.console)

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        """A worker has one stack, so the call cannot move to a deeper one."""
        stack = NativeStack(self.calls.stack_needed)
        return self.calls.bind(lambda given: work(*given), own_stack=stack)(*arguments)

    def new_buffer(self) -> Any:
        return self.guest_memory.first_page

    def checked(self, address: int, count: int) -> memoryview:
        if not 0 <= address <= address + count <= ORIGIN + self.map.mem_size:
            super().checked(address, count)  # Raises the error.
        return self.guest_memory.lend(address, count)

    def close(self, wait: bool = False) -> None:
        self.browser_guest.close()

    def _fill(self, segments: list[Segment]) -> None:
        for address, content in segments:
            self.guest_memory.write(address, content)

    def _share_of_stack(self, stack_bytes: int) -> int:
        return stack_bytes

    def _instantiate(self, stack_bytes: int, host: Callable[[], None]) -> Any:
        code, pages = self.executable.compiled.code, self.map.engine_pages
        try:
            self.browser_guest = BrowserGuest(self._worker, code, pages, host, self._poll)
        except EngineError:
            message = f"This browser cannot run the program with {self.map.mem_size} bytes of memory"
            raise RunError(message, Location(self.executable.sources.name), "choose a smaller memory") from None
        self.guest_memory = self.browser_guest.memory
        return self.browser_guest

    def _poll(self) -> None:
        """Now and then shows what the program has printed, and looks whether it must stop."""
        if monotonic() < self._next_poll:
            return
        if self.shows_buffered_output:
            self.replay.show_buffered(self.guest_memory.read(OUTPUT_BUFFER, self.words[CONTROL["output_used"]]))
        if self._worker.wants_stop():
            self.limits.refusal = lambda: Stopped("Stopped")
        self._next_poll = monotonic() + _POLL_SECONDS


class _BrowserSystem(System):
    instance: BrowserInstance

    def clock_ns(self) -> None:
        self.words[MAILBOX] = self.instance.replay.clock_ns()

    def discard(self) -> None:
        self.instance.guest_memory.clear(self.words[MAILBOX], self.words[MAILBOX + 1])

    def expect_filled(self) -> None:
        """A browser takes no hints about pages."""
