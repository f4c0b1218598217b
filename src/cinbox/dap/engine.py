"""The debugger's `Machine` on wasmtime."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..abi.compiled import Compiled, Sources, Variant
from ..abi.layout import MemoryMap
from ..abi.tables import Sites
from ..base.options import Options
from ..debug.machine import Range
from ..machine import pages, residency
from ..machine.deep_stack import MARGIN_BYTES, stack_bytes_for, with_room
from ..machine.engine import Code
from ..machine.instance import Executable, Instance
from ..machine.system import Console


class _Executable(Executable):
    """It keeps its sites unpacked, because every stop looks them up."""

    _sites: Sites | None = None

    def sites(self) -> Sites:
        self._sites = self._sites or super().sites()
        return self._sites


class WasmtimeMachine:
    """It enters the guest directly. An ordinary call would tidy the stack and the output after a stop."""

    def __init__(self, sources: Sources, options: Options, console: Console) -> None:
        self._sources = sources
        self._options = options
        self._console = console
        self._stack_bytes = stack_bytes_for(options.mem_size, options.stack_size)
        self._instances: list[Instance] = []  # The present one, once there is one.
        self._handlers: dict[int, Callable[[], None]] = {}
        self._bytes = memoryview(b"")  # A view of its own, which another thread may use while the instance is replaced.
        self.is_abandoned = False

    def load(self, compiled: Compiled, on_import: Callable[[int], None]) -> MemoryMap:
        variant = Variant(optimize=0, owns_process=self._options.owns_process)
        code = with_room(lambda: Code.generate(compiled, variant, self._stack_bytes))
        executable = _Executable(self._sources, compiled, code)
        instance = Instance(executable, self._options, self._console, self._stack_bytes, reused=False)
        for number in compiled.imports:
            instance.dispatcher.intercept(number, partial(on_import, number))
        earlier, self._instances = self._instances, [instance]
        self._handlers, self._bytes = {}, memoryview(instance.new_buffer()).cast("B")
        for old in earlier:
            instance.session, old.session = old.session, None
            if instance.session:
                instance.session.limits = instance.limits
            old.close(wait=False)
        return instance.map

    def run(self, export: int) -> None:
        [instance] = self._instances
        instance.depth_gauge.reset()
        with_room(lambda: instance.enter(export), self._stack_bytes + MARGIN_BYTES)

    def serve(self, number: int) -> None:
        if number not in self._handlers:
            self._handlers[number] = self._instances[0].dispatcher.link(number)
        self._handlers[number]()

    def read(self, address: int, count: int) -> bytes:
        return self._bytes[address : address + count].tobytes()

    def write(self, address: int, data: bytes) -> None:
        self._bytes[address : address + len(data)] = data

    def clear(self, address: int, count: int) -> None:
        pages.discard(self._instances[0].guest.base + address, len(self._bytes[address : address + count]))

    def written(self, ranges: list[Range]) -> list[Range]:
        return residency.written(self._bytes, residency.merged(ranges))

    def abandon(self) -> None:
        """Makes a host call that is waiting give up, which also kills its command. Any thread may call it."""
        self.is_abandoned = True
        for instance in self._instances:
            instance.calls.refuse_as_closed()

    def close(self) -> None:
        """Closes what the program holds open."""
        for instance in self._instances:
            instance.close(wait=False)
