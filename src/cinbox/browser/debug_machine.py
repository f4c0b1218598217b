"""The debugger's `Machine` on the browser's engine.

A worker's stack holds only some thousands of calls. But the debug variant keeps its frames in memory, and can resume
from them on an empty stack. So when the stack gets deep, this machine stops at the next step, and resumes at once.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..abi.compiled import Compiled, Sources
from ..abi.layout import CONTROL, WORD, MemoryMap
from ..base.errors import RunError
from ..base.options import Options
from ..debug.machine import Range
from ..ir.debug_info import AT_STEP, LIMITS, RESUME, DebugInfo
from .engine import Worker
from .instance import BrowserInstance
from .replay import Replay

_DEEP_SHARE = 1 / 3  # Of the stack. The guest's estimates are generous, so it measures again long before the end.


class _Unwind(Exception):
    """Throws the native stack away."""


class DebugMachine:
    """It is loaded once: the playground has no conditions to compile in."""

    def __init__(self, worker: Worker, sources: Sources, info: DebugInfo, options: Options, replay: Replay) -> None:
        self._new_instance = partial(BrowserInstance, worker, sources, options=options, replay=replay)
        self._limits_address = info.state.address + LIMITS
        self._limits_size = WORD * info.step_count
        self._handlers: dict[int, Callable[[], None]] = {}
        self._suspended_limits: bytes | None = None  # The steps' own, while all are 0 so that the next one unwinds.

    def load(self, compiled: Compiled, on_import: Callable[[int], None]) -> MemoryMap:
        self.instance = self._new_instance(compiled)
        self._memory = self.instance.guest_memory
        self._resume = compiled.exports[RESUME].number
        special = {AT_STEP: self._at_step, "system#measure_depth": self._measure_depth}
        for number, imported in compiled.imports.items():
            serve = partial(on_import, number)
            handler = partial(special[imported.name], serve) if imported.name in special else serve
            self.instance.dispatcher.intercept(number, handler)
        return self.instance.map

    def run(self, export: int) -> None:
        instance = self.instance
        guest, dispatcher = instance.browser_guest, instance.dispatcher
        top_of_stack = guest.stack_position()
        while True:
            self._suspended_limits = None
            instance.depth_gauge.reset()
            instance.depth_gauge.measure(top_of_stack)
            instance.words[CONTROL["export_number"]] = export
            if guest.run():
                return
            is_the_programs = isinstance(dispatcher.failure, RunError | None)  # Only then is the place worth finding.
            failure = dispatcher.explain(guest.last_stop() if is_the_programs else None)
            if not isinstance(failure, _Unwind):
                raise failure
            export = self._resume

    def serve(self, number: int) -> None:
        if number not in self._handlers:
            self._handlers[number] = self.instance.dispatcher.link(number)
        self._handlers[number]()
        self._memory.return_loans()

    def read(self, address: int, count: int) -> bytes:
        return self._memory.read(address, count)

    def write(self, address: int, data: bytes) -> None:
        self._memory.write(address, data)

    def clear(self, address: int, count: int) -> None:
        self._memory.clear(address, count)

    def written(self, ranges: list[Range]) -> list[Range]:
        return self._memory.written(ranges)

    def _measure_depth(self, serve: Callable[[], None]) -> None:
        serve()
        is_deep = self.instance.words[CONTROL["measured_depth"]] > _DEEP_SHARE * self.instance.stack_bytes
        if is_deep and self._suspended_limits is None:
            self._suspended_limits = self.read(self._limits_address, self._limits_size)
            self.write(self._limits_address, bytes(self._limits_size))

    def _at_step(self, serve: Callable[[], None]) -> None:
        if self._suspended_limits is None:
            serve()
            return
        self.write(self._limits_address, self._suspended_limits)
        serve()
        raise _Unwind
