"""One instance of a compiled program: its memory, and the two crossings between Python and guest code."""

from __future__ import annotations

import ctypes
from itertools import repeat

from ..abi import layout
from ..abi.layout import CONTROL, MAILBOX, ORIGIN, MemoryMap
from ..base.errors import Location, RunError
from .limits import Limits
from .system import Console, System
from .wasmtime import EngineError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator

    from ..abi.compiled import Compiled, Sources
    from ..base.options import Options
    from ..host.session import Session
    from .engine import Code
    from .instance_memory import InstanceMemory
    from .native import NativeCode

_EXPORT, _IMPORT, _FAILED, _SP = (
    CONTROL[name] for name in ("export_number", "import_number", "host_failed", "stack_pointer")
)


class Executable:
    """One variant of a program, loaded."""

    def __init__(self, sources: Sources, compiled: Compiled, code: Code | NativeCode) -> None:
        self.sources = sources
        self.compiled = compiled
        self.code = code


class Exited(Exception):
    """The program called `exit`."""

    def __init__(self, status: int) -> None:
        self.status = status & 0xFF


class Instance:
    def __init__(self, executable: Executable, options: Options, console: Console, stack_bytes: int) -> None:
        self.executable = executable
        self.options = options
        self.console = console
        compiled = executable.compiled
        self.map = MemoryMap(layout.clamp_mem_size(options.mem_size), compiled.data_end)
        if compiled.data_end > self.map.mem_size:
            from .faults import data_does_not_fit

            raise data_does_not_fit(executable, self.map)
        if compiled.data_end > self.map.mem_size // 8 and stack_bytes > 1 << 22:
            stack_bytes //= 2  # All of the memory may fill, and a trap takes up to as much again as the stack.
        self.failure: BaseException | None = None  # What a host call raised.
        self.waiting_string = b""  # A host call's result, until the guest has made room for it.
        self._handlers: list[Callable[[], None] | None] = [None] * len(compiled.imports)
        self._servers = [self._new_server()]
        self._depth = 0
        self.session: Session | None = None  # What the host builtins hold.
        self._memory: InstanceMemory | None = None
        try:
            resume_newest_server = map(next, map(self._servers.__getitem__, repeat(-1))).__next__
            self.guest = executable.code.instantiate(stack_bytes, self.map.engine_pages, resume_newest_server)
        except EngineError:
            message = f"Cannot reserve address space for {self.map.mem_size} bytes of memory"
            hint = "raise `ulimit -v`: an instance reserves 4 GiB, or more for a larger --mem-size, and uses little"
            raise RunError(message, Location(executable.sources.name), hint) from None
        buffer = (ctypes.c_char * (self.map.engine_pages * layout.ENGINE_PAGE)).from_address(self.guest.base)
        buffer.owner = self.guest  # type: ignore[attr-defined]  # Every view keeps the memory alive.
        self.bytes = memoryview(buffer).cast("B")
        self.words = self.bytes.cast("q")
        self.floats = self.bytes.cast("d")
        self._initialise(compiled)
        self.limits = Limits(options, self.words)
        self.system = System(self)

    def _initialise(self, compiled: Compiled) -> None:
        for address, content in compiled.segments:
            self.bytes[address : address + len(content)] = content
        control = compiled.control | self.map.control_words(self.options.seed, self.options.collect_always)
        for name, value in control.items():
            self.words[CONTROL[name]] = value

    def _new_server(self) -> Generator[None, None, None]:
        server = self._serve()
        next(server)
        return server

    def _serve(self) -> Generator[None, None, None]:
        """The engine's callback resumes this generator, because that lands inside `try`.

        A function would start outside it, where a pending Ctrl-C would escape into ctypes and leave the engine
        with a random result.
        """
        while True:
            try:
                while True:
                    yield None
                    number = self.words[_IMPORT]
                    (self._handlers[number] or self._link(number))()
            except GeneratorExit:
                return
            except BaseException as failure:
                self.failure = failure
                self.words[_FAILED] = 1

    def _link(self, number: int) -> Callable[[], None]:
        name, signature = self.executable.compiled.imports[number]
        space, _, member = name.partition("#")
        handler: Callable[[], None]
        if space == "system":
            handler = getattr(self.system, member)
        else:
            from .host_calls import bind

            handler = bind(self, space, member, signature)
        self._handlers[number] = handler
        return handler

    def enter(self, export: int) -> None:
        """Calls an export with the arguments in the mailbox, and leaves its result there."""
        words, outermost = self.words, not self._depth
        stack_pointer = words[_SP]
        words[_EXPORT] = export
        if outermost:
            self.limits.begin()
        else:
            self._servers.append(self._new_server())
        self._depth += 1
        try:
            stop = self.guest.enter()
        finally:
            self._depth -= 1
            if not outermost:
                self._servers.pop()
        failure, self.failure = self.failure, None
        if stop:
            words[_SP], words[_FAILED] = stack_pointer, 0
        if outermost:
            unwritten = self.system.flush_at_end()
            failure = failure or unwritten or self.limits.overrun()
        if stop or failure:
            from .faults import explain

            raise explain(self, stop, failure)

    def checked(self, address: int, count: int) -> memoryview:
        """Guest memory at an engine address that the guest supplied."""
        if not 0 <= address <= address + count <= ORIGIN + self.map.mem_size:
            raise RunError(f"A host call was given memory out of bounds: {count} bytes at 0x{address - ORIGIN:x}")
        return self.bytes[address : address + count]

    def string_at(self, reference: int) -> bytes:
        length, address = self.checked(reference, layout.STRING_HEADER).cast("q")
        return bytes(self.checked(address, length))

    def return_string(self, text: bytes) -> None:
        self.waiting_string = text
        self.words[MAILBOX] = len(text)

    def resident_bytes(self) -> int:
        from .extents import resident_bytes

        return resident_bytes(self)

    @property
    def memory(self) -> InstanceMemory:
        if self._memory is None:
            from .instance_memory import InstanceMemory

            self._memory = InstanceMemory(self)
        return self._memory

    def close(self) -> None:
        if self._depth:  # An uncounted run that Ctrl-C could not stop.
            return
        for server in self._servers:
            server.close()
        if self.session:
            self.session.close()
        vars(self).clear()
