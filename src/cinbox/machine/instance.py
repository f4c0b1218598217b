"""One instance of a compiled program: its memory, and the two crossings between Python and guest code."""

from __future__ import annotations

import _thread
import ctypes
from _weakref import ref
from itertools import repeat

from ..abi import layout
from ..abi.layout import CONTROL, MAILBOX, ORIGIN
from ..base.errors import Error, Location, RunError
from .deep_stack import check_recursion, has_room, here, run_deep
from .limits import Limits
from .system import Console, System
from .wasmtime import EngineError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from types import GeneratorType
    from typing import Any, TypeVar

    from ..abi.compiled import Compiled, Sources
    from ..base.options import Options
    from ..host.session import Session
    from .engine import Code, Stop
    from .instance_memory import InstanceMemory
    from .native import NativeCode
    from .pins import Pins

    T = TypeVar("T")

_EXPORT, _IMPORT, _FAILED, _SP, _FUEL, _OUTPUT_USED, _HEAP_BUSY = (
    CONTROL[name] for name in "export_number import_number host_failed stack_pointer fuel output_used heap_busy".split()
)
_buffer_types: dict[int, type[ctypes.Array[ctypes.c_char]]] = {}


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
    """One that is `reused` must survive a failed call."""

    def __init__(
        self, executable: Executable, options: Options, console: Console, stack_bytes: int, reused: bool
    ) -> None:
        self.stack_bytes = stack_bytes
        self.reused = reused
        self.executable = executable
        self.options = options
        self.console = console
        compiled = executable.compiled
        self.map = executable.sources.memory_map(options, compiled)
        if compiled.data_end > self.map.mem_size:
            from .faults import data_does_not_fit

            raise data_does_not_fit(executable, self.map)
        if (compiled.stores_anywhere or compiled.data_end > self.map.mem_size // 8) and stack_bytes > 1 << 22:
            stack_bytes //= 2  # All of the memory may fill, and a trap takes up to as much again as the stack.
        self.failure: BaseException | None = None  # What a host call raised.
        self.waiting_string = b""  # A host call's result, until the guest has made room for it.
        self._handlers: list[Callable[[], None] | None] = [None] * len(compiled.imports)
        self._servers: list[GeneratorType[None, None, None]] = []
        self.lock: Any = _thread.RLock()
        self.idle = True
        self.unsettled = False  # Whether the call has left something for `settle`.
        self.pins: Pins | None = None
        self.handles: dict[int, object] = {}
        self.last_handle = 0
        self.awaited: dict[object, object] = {}  # By channel: a value that the program has waited for.
        self._stack_top = ORIGIN + self.map.sp_init
        self.session: Session | None = None  # What the host builtins hold.
        self._memory: InstanceMemory | None = None
        try:
            resume_newest_server = map(next, map(self._servers.__getitem__, repeat(-1))).__next__
            self.guest = executable.code.instantiate(stack_bytes, self.map.engine_pages, resume_newest_server)
        except EngineError:
            message = f"Cannot reserve address space for {self.map.mem_size} bytes of memory"
            hint = "raise `ulimit -v`: an instance reserves 4 GiB, or more for a larger --mem-size, and uses little"
            raise RunError(message, Location(executable.sources.name), hint) from None
        self.bytes = memoryview(self.new_buffer()).cast("B")
        self.words = self.bytes.cast("q")
        self.floats = self.bytes.cast("d")
        self._initialise(compiled)
        self.limits = Limits(options, self.words)
        self.system = System(self)
        self._servers.append(self._new_server())

    def _initialise(self, compiled: Compiled) -> None:
        for address, content in compiled.segments:
            self.bytes[address : address + len(content)] = content
        control = compiled.control | self.map.control_words(self.options.seed, self.options.collect_always)
        for name, value in control.items():
            self.words[CONTROL[name]] = value

    def new_buffer(self) -> ctypes.Array[ctypes.c_char]:
        """All of the engine's memory, which lasts as long as any view of this does."""
        buffer = _buffer_type(self.map.engine_pages).from_address(self.guest.base)
        buffer.owner = self.guest  # type: ignore[attr-defined]
        return buffer

    def _new_server(self) -> GeneratorType[None, None, None]:
        server: Any = self._serve()
        next(server)
        return server  # type: ignore[no-any-return]

    def _serve(self) -> Generator[None, None, None]:
        """The engine's callback resumes this generator, because that lands inside `try`.

        A function would start outside it, where a pending Ctrl-C would escape into ctypes and leave the engine
        with a random result.
        """
        words, handlers, failure = self.words, self._handlers, None
        while True:
            try:
                if failure is not None:
                    self._postpone_for_collector(failure)
                while True:
                    failure = None
                    try:
                        yield None
                    except GeneratorExit:  # From a host function, it is a failure like any other.
                        return
                    number = words[_IMPORT]
                    (handlers[number] or self._link(number))()
            except BaseException as raised:
                self.failure, words[_FAILED] = raised, 1
                failure = raised if failure is None else None

    def _serving(self) -> str:
        imports, number = self.executable.compiled.imports, self.words[_IMPORT]
        return imports[number][0] if 0 <= number < len(imports) else ""

    def _postpone_for_collector(self, failure: BaseException) -> None:
        if self.reused and self._serving() in ("system#tick", "system#discard") and self.limits.postpone(failure):
            self.unsettled = True
            self._link(self.words[_IMPORT])()
            self.failure, self.words[_FAILED] = None, 0

    def _link(self, number: int) -> Callable[[], None]:
        name, signature = self.executable.compiled.imports[number]
        space, _, member = name.partition("#")
        handler: Callable[[], None]
        if space == "system":
            handler = getattr(self.system, member)
        elif space == "extern":
            from . import host_functions

            handler = host_functions.bind(self, member, signature)
        else:
            from .host_calls import bind

            handler = bind(self, space, member, signature)
        self._handlers[number] = handler
        return handler

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        """Runs work that may `enter`, as one call: alone, with fresh limits, and on a stack that is deep enough."""
        if not has_room(self.stack_bytes) and not self.lock._is_owned():
            return run_deep(lambda: self.call(work, *arguments), self.stack_bytes)
        with self.lock:
            if not self.idle:
                return self._call_back(work, arguments)
            room = here.room
            free = room[0]
            try:
                self.idle, room[0] = False, free - self.stack_bytes
                self.words[_FUEL] = self.limits.begin()
                result = work(*arguments)
                self.settle()
                return result
            except BaseException as failure:
                self.settle(failure)
                raise
            finally:
                self.idle, room[0] = True, free

    def _call_back(self, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        """It shares the limits, and the native stack, of the call that the host function serves."""
        if not (self._servers[-1].gi_running and self._serving().startswith("extern#")):
            raise RuntimeError("The VM is in a call, and only its host functions can call it again")
        words = self.words
        stack_pointer = words[_SP]
        try:
            return work(*arguments)
        finally:
            words[_SP] = stack_pointer

    def between_calls(self, work: Callable[[Instance], T], repairs: bool = False) -> T:
        with self.lock:
            if not self.idle:
                raise RuntimeError("The VM is in a call")
            result = work(self)
            if repairs and self.limits.refusal is _damaged and not self.words[_HEAP_BUSY]:
                self.limits.refusal = None
            return result

    def enter(self, export: int) -> None:
        """Runs an export with the arguments in the mailbox, and leaves its result there."""
        check_recursion()
        words, servers = self.words, self._servers
        words[_EXPORT] = export
        if servers[-1].gi_running:
            serving, depth = words[_IMPORT], len(servers)
            try:
                servers.append(self._new_server())
                stop = self.guest.enter()
            finally:
                words[_IMPORT] = serving
                del servers[depth:]
        else:
            stop = self.guest.enter()
        if stop:
            raise self.explain(stop)

    def explain(self, stop: Stop | None, failure: BaseException | None = None) -> BaseException:
        failure, self.failure, self.words[_FAILED] = failure or self.failure, None, 0
        from .faults import explain

        return explain(self, stop, failure)

    def settle(self, failure: BaseException | None = None) -> None:
        """Ends a call. Unless the call has failed already, raises what came too late to stop the guest."""
        words = self.words
        words[_SP], words[_FAILED], self.failure = self._stack_top, 0, None
        if failure is None and not (self.unsettled or words[_OUTPUT_USED] or words[_FUEL] < 0):
            return
        if failure is not None and words[_HEAP_BUSY]:
            self.limits.refusal = self.limits.refusal or _damaged
        unwritten, overrun = self.system.end_call(), self.limits.end()
        self.unsettled = False
        if (late := unwritten or overrun) and (failure is None or isinstance(failure, Exited)):
            raise self.explain(None, late) from None
        if isinstance(failure, RunError) and not failure.location:
            failure.location = Location(self.executable.sources.name)

    def checked(self, address: int, count: int) -> memoryview:
        """Guest memory at an engine address that the guest supplied."""
        if not 0 <= address <= address + count <= ORIGIN + self.map.mem_size:
            raise RunError(f"A host call was given memory out of bounds: {count} bytes at 0x{address - ORIGIN:x}")
        return self.bytes[address : address + count]

    def string_bytes(self, reference: int) -> memoryview:
        length, address = self.checked(reference, layout.STRING_HEADER).cast("q")
        return self.checked(address, length)

    def string_at(self, reference: int) -> bytes:
        return bytes(self.string_bytes(reference))

    def return_string(self, text: bytes) -> None:
        self.waiting_string = text
        self.words[MAILBOX] = len(text)

    def lend(self, value: object) -> int:
        """Numbers are never used again, so a stale one cannot name another object."""
        handle = self.last_handle = self.last_handle + 1
        self.handles[handle] = value
        return handle

    def borrowed(self, handle: int) -> Any:
        if handle not in self.handles:
            raise RunError(f"Unknown handle: {handle}", hint="it was released, or is another instance's")
        return self.handles[handle]

    def resident_bytes(self) -> int:
        from .extents import resident_bytes

        return resident_bytes(self)

    @property
    def memory(self) -> InstanceMemory:
        if self._memory is None:
            from .instance_memory import InstanceMemory

            self._memory = InstanceMemory(self)
        return self._memory

    def close(self, wait: bool = False) -> None:
        """A call on another thread is told to stop. Without `wait`, the memory is then left to Python's collector."""
        lock = self.lock
        if not lock.acquire(blocking=False):
            self.limits.refusal = _closed
            if not (wait and lock.acquire()):
                return
        try:
            if type(self) is not Instance:
                return
            if not self.idle:
                raise RuntimeError("A VM cannot be closed from inside its own call")
            self._servers.pop().close()
            kept, size, guest = self.pins.close() if self.pins else [], len(self.bytes), ref(self.guest)
            if self.session:
                self.session.close()
            for view in (self.floats, self.words, self.bytes):  # Functions that the embedder still holds have them.
                view.release()
            vars(self).clear()
            self.__class__ = _Closed
            if survivor := guest():  # An array, or a view in some traceback, keeps the address space.
                from .pages import discard_around

                discard_around(survivor.base, size, kept)
        finally:
            lock.release()


class _Closed(Instance):
    def __getattr__(self, name: str) -> Any:
        raise Error("The VM is closed")

    def close(self, wait: bool = False) -> None:
        pass


def _closed() -> RunError:
    return RunError("The VM is closed")


def _damaged() -> RunError:
    return RunError("The heap is damaged: a collection did not end", hint="restore a snapshot, or make a new VM")


def _buffer_type(pages: int) -> type[ctypes.Array[ctypes.c_char]]:
    """ctypes holds its array types only weakly, and takes 15 µs to make one."""
    if pages not in _buffer_types and len(_buffer_types) > 64:
        _buffer_types.clear()
    return _buffer_types.get(pages) or _buffer_types.setdefault(pages, ctypes.c_char * (pages * layout.ENGINE_PAGE))
