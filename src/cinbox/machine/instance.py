"""A running copy of a program: its memory, and the parts that work on it.

| Part | Job |
|---|---|
| `calls` | The protocol of a call: taking turns, finding a stack, and tidying up. |
| `dispatcher` | Entering the guest, and serving what it asks of the host. |
| `limits`, `depth_gauge` | Steps and time; the native stack. |
| `system`, `session` | The standard streams; what the host builtins hold open. |
| `handles`, `pins` | Python's objects that the guest knows; the guest's arrays that Python holds. |

Every view of the memory keeps it mapped, so that no order of closing, dropping or collecting can leave one dangling.
"""

from __future__ import annotations

import ctypes
import sys
from _weakref import ref

from ..abi.compiled import MAIN, START
from ..abi.layout import CONTROL, ENGINE_PAGE, MAILBOX, ORIGIN, STRING_HEADER, MemoryMap, control_segment, option_words
from ..abi.signatures import INT
from ..abi.tables import Sites
from ..base.errors import EngineError, Error, Exited, Location, RunError
from .calls import Calls
from .depth_gauge import DepthGauge
from .dispatch import Dispatcher, resumer
from .handles import Handles
from .limits import new_limits
from .system import Console, System

if sys.platform == "win32":
    from ..base.windows import commit

    _ADDRESS_SPACE_HINT = "close some instances, or lower --mem-size: an instance reserves 4 GiB of addresses or more"
else:
    _ADDRESS_SPACE_HINT = (
        "raise `ulimit -v`: an instance reserves 4 GiB, or more for a larger --mem-size, and uses little"
    )

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    from ..abi.compiled import Compiled, Sources
    from ..abi.pages import Segment
    from ..base.options import Options
    from ..host.session import Session
    from .engine import Code, Guest
    from .instance_memory import InstanceMemory
    from .native import NativeCode, NativeGuest
    from .pins import Pins

    T = TypeVar("T")

_MOST_BUFFER_TYPES = 64
_buffer_types: dict[int, type[ctypes.Array[ctypes.c_char]]] = {}


class Executable:
    """One variant of a program, as machine code that any number of instances share."""

    def __init__(
        self, sources: Sources, compiled: Compiled, code: Code | NativeCode, runtime: Compiled | None = None
    ) -> None:
        """`runtime` describes the shared runtime, if the code imports from that."""
        self._runtime = runtime
        self.identity = object()  # Executables that have the same can take each other's snapshots.
        self.sources = sources
        self.compiled = compiled
        self.code = code
        self._last_start: tuple[int | None, MemoryMap, list[Segment]] | None = None

    def sites(self) -> Sites:
        """Where the code can stop."""
        return Sites(self.compiled.sites | self._runtime.sites if self._runtime else self.compiled.sites)

    def start(self, options: Options) -> tuple[MemoryMap, list[Segment]]:
        """The map of a new instance's memory, and its content. Most instances have the size of the one before."""
        last = self._last_start
        if not last or last[0] != options.chosen_mem_size:
            where = self.sources.memory_map(options, self.compiled)
            segments = [control_segment(self.compiled.control | where.control_words()), *self.compiled.segments]
            last = self._last_start = (options.chosen_mem_size, where, segments)
        _, where, segments = last
        return where, segments


class Instance:
    """A running copy of a program. `bytes`, `words` and `floats` are views of all of the engine's memory.

    A VM's instance is `reused`: it takes many calls, so a failed one must leave the heap whole. A process's is not.
    """

    def __init__(
        self, executable: Executable, options: Options, console: Console, stack_bytes: int, reused: bool
    ) -> None:
        self.executable = executable
        self.options = options
        self.reused = reused
        self.is_closed = False
        self.map, segments = executable.start(options)
        if executable.compiled.data_end > self.map.mem_size:
            from .faults import data_does_not_fit

            raise data_does_not_fit(executable, self.map)

        resumed: list[Iterator[None]] = []
        guest_stack_bytes = self._share_of_stack(stack_bytes)
        self.guest = self._instantiate(guest_stack_bytes, resumer(resumed))
        self.bytes = memoryview(self.new_buffer()).cast("B")
        self.words = self.bytes.cast("q")
        self.floats = self.bytes.cast("d")
        self._fill(segments)
        for name, value in option_words(options.seed, options.collect_always).items():
            self.words[CONTROL[name]] = value

        self.limits = new_limits(options, self.words)
        self.limits.trusts_guest = not executable.compiled.forges_references
        self.depth_gauge = DepthGauge(self.words, guest_stack_bytes)
        self.calls = Calls(self, stack_bytes)
        self.system = System(self, console)
        self.dispatcher = Dispatcher(self, resumed)
        self.handles = Handles()
        self.pins: Pins | None = None
        self.before_host_function: Callable[[], None] | None = None  # Set by a call that must know of the next one.
        self.session: Session | None = None
        self.waiting_string = b""  # A host call's result, until the guest has made room for it.
        self.awaited: dict[object, object] = {}  # By channel: a value that the program has waited for.
        self._memory: InstanceMemory | None = None

    def _fill(self, segments: list[Segment]) -> None:
        for address, content in segments:
            self.bytes[address : address + len(content)] = content

    def _share_of_stack(self, stack_bytes: int) -> int:
        """Unwinding a deep stack takes as much memory again, which is too much if the program can fill its own."""
        compiled = self.executable.compiled
        may_fill_memory = compiled.stores_anywhere or compiled.data_end > self.map.mem_size // 8
        return stack_bytes // 2 if may_fill_memory and stack_bytes > 1 << 22 else stack_bytes

    def _instantiate(self, stack_bytes: int, host: Callable[[], None]) -> Guest | NativeGuest:
        try:
            return self.executable.code.instantiate(stack_bytes, self.map.engine_pages, host)
        except EngineError:
            message = f"Cannot reserve address space for {self.map.mem_size} bytes of memory"
            raise RunError(message, Location(self.executable.sources.name), _ADDRESS_SPACE_HINT) from None

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        """Does `work(*arguments)` as one call: alone, with fresh limits, and on a stack that is deep enough."""
        return self.calls.bind(lambda given: work(*given))(*arguments)

    def enter(self, export: int) -> None:
        """Inside a call, runs an export with the arguments in the mailbox, and leaves its result there."""
        self.dispatcher.enter(export)

    def run_main(self) -> int:
        """Initialises the globals and runs the entry point, as one call. Returns the exit status."""
        exports = self.executable.compiled.exports

        def start_and_call_main() -> None:
            for name in (START, MAIN):
                if name in exports:
                    self.enter(exports[name].number)

        try:
            self.call(start_and_call_main)
        except Exited as exited:
            return exited.status
        return self.words[MAILBOX] & 0xFF if exports[MAIN].signature.result is INT else 0

    def new_buffer(self) -> ctypes.Array[ctypes.c_char]:
        """All of the engine's memory, which lasts as long as any view of this does."""
        buffer = _buffer_type(self.map.engine_pages).from_address(self.guest.base)
        buffer.owner = self.guest  # type: ignore[attr-defined]
        return buffer

    def checked(self, address: int, count: int) -> memoryview:
        """Guest memory at an engine address that the guest supplied."""
        if not 0 <= address <= address + count <= ORIGIN + self.map.mem_size:
            raise RunError(f"A host call was given memory out of bounds: {count} bytes at 0x{address - ORIGIN:x}")
        return self.bytes[address : address + count]

    def for_system(self, view: memoryview) -> memoryview:
        """Returns a view of guest memory, which may then be given to a system call. lazy_commit.py says why."""
        if sys.platform == "win32" and view.nbytes:
            commit(ctypes.addressof(ctypes.c_char.from_buffer(view)), view.nbytes)
        return view

    def string_bytes(self, reference: int) -> memoryview:
        """The bytes of a guest's string, in place."""
        length, address = self.checked(reference, STRING_HEADER).cast("q")
        return self.checked(address, length)

    def string_at(self, reference: int) -> bytes:
        """A copy of the bytes of a guest's string."""
        return bytes(self.string_bytes(reference))

    def return_string(self, text: bytes) -> None:
        """Makes this the result of the host call. The guest learns its length, and then asks for the bytes."""
        self.waiting_string = text
        self.words[MAILBOX] = len(text)

    @property
    def memory(self) -> InstanceMemory:
        """The program's own addresses, as the embedder sees them."""
        if self._memory is None:
            from .instance_memory import InstanceMemory

            self._memory = InstanceMemory(self)
        return self._memory

    def if_open(self) -> Instance:
        """Returns this instance, or raises if it is closed."""
        if self.is_closed:
            raise Error("The VM is closed")
        return self

    def close(self, wait: bool) -> None:
        """Frees the memory, and all that the instance holds.

        A call on another thread is told to stop. Without `wait`, the memory is then left to Python's collector.
        """
        calls = self.calls
        if wait and calls.is_used_by_other_greenlet():
            calls.refuse_as_closed()
            calls.wait_for_other_greenlets()
        if not calls.lock.acquire(blocking=False):
            calls.refuse_as_closed()
            if not wait:
                return
            calls.lock.acquire()
        try:
            if not calls.idle:
                raise RuntimeError("A VM cannot be closed from inside its own call")
            if not self.is_closed:
                self._tear_down()
        finally:
            calls.lock.release()

    def _tear_down(self) -> None:
        self.is_closed = True
        self.calls.refuse_as_closed()
        self.dispatcher.close()
        self.handles.replace_with(Handles())
        self.awaited.clear()
        self.waiting_string = b""
        if self.session:
            self.session.close()

        pinned = self.pins.close() if self.pins else []
        size, guest = len(self.bytes), ref(self.guest)
        for view in (self.floats, self.words, self.bytes):  # The functions that the embedder still holds have them.
            view.release()
        del self.guest
        survivor = guest()  # An array, or a view in some traceback, keeps the address space.
        if survivor and not sys.is_finalizing():
            from .pages import discard_around

            discard_around(survivor.base, size, pinned)


def _buffer_type(pages: int) -> type[ctypes.Array[ctypes.c_char]]:
    """ctypes holds its array types only weakly, and takes 15 µs to make one."""
    if pages not in _buffer_types and len(_buffer_types) > _MOST_BUFFER_TYPES:
        _buffer_types.clear()
    return _buffer_types.get(pages) or _buffer_types.setdefault(pages, ctypes.c_char * (pages * ENGINE_PAGE))
