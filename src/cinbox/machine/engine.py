"""Machine code on wasmtime, and one instantiation of it. native.py offers the same classes for LLVM's code.

No guest's failure may travel by a signal, since any library in the process can replace or block a handler. So a failed
check calls the import `stop`, and the depth of the stack is checked by the code itself (passes/stack_depth.py). That
leaves a wild address, which only some programs can make up. Those get an engine that tests every access.
"""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import byref, c_uint8, c_uint64, c_void_p

from ..abi.layout import CELLS, ENGINE_PAGE
from ..abi.tables import Stop
from .deep_stack import MARGIN_BYTES
from .wasmtime import (
    COMMITS_LAZILY,
    STRATEGY_WINCH,
    TRAP_STACK_OVERFLOW,
    TRAP_UNREACHABLE,
    Callback,
    CallbackWithCaller,
    Extern,
    InstanceHandle,
    Owned,
    Vector,
    api,
    call_unchecked,
    check,
    keep_pages_small,
    take_bytes,
)

if sys.platform == "win32" and COMMITS_LAZILY:
    from ..base.windows import decommit
    from .lazy_commit import memories

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..abi.compiled import Compiled, Variant

_NO_VALUES = byref((c_uint64 * 2)())
_WORTH_THREADS = 1 << 12  # Bytes of WebAssembly.
_HOST_IMPORTS = 3
_PAGES_COMMITTED_AT_ONCE = 1 << 11  # 128 MiB.
_STATE = [name.encode() for name in ("memory", *CELLS)]  # What a program imports last from the shared runtime.

# The engine gives a host function the address of a record on the native stack. The import `mark_stack` files it here,
# under the guest's store. It is a method of a dict because a Python function could be interrupted by Ctrl-C.
_stack_marks: dict[int, int] = {}
_mark_stack = CallbackWithCaller(_stack_marks.__setitem__)


class Engine:
    """wasmtime with one choice of settings. They never change, and a loaded module belongs to one engine."""

    def __init__(self, stack_bytes: int, uses_signals: bool, uses_threads: bool, is_baseline: bool, room: int) -> None:
        """`room` is how far a memory can grow without moving, or 0 for the usual 4 GiB."""
        most_stack = stack_bytes + MARGIN_BYTES  # The guest's own check comes first.
        config = api.wasm_config_new()
        if is_baseline:
            api.wasmtime_config_strategy_set(config, STRATEGY_WINCH)
        if room:
            api.wasmtime_config_memory_reservation_set(config, 0)  # Unlike the next, it is compiled into the code.
            api.wasmtime_config_memory_reservation_for_growth_set(config, room)
        api.wasmtime_config_async_stack_size_set(config, most_stack + (1 << 20))  # Less would abort the process.
        api.wasmtime_config_max_wasm_stack_set(config, most_stack)
        api.wasmtime_config_signals_based_traps_set(config, uses_signals)
        api.wasmtime_config_parallel_compilation_set(config, uses_threads)
        api.wasmtime_config_wasm_branch_hinting_set(config, True)
        api.wasmtime_config_macos_use_mach_ports_set(config, False)  # They do not survive a fork.
        api.wasmtime_config_native_unwind_info_set(config, os.name == "nt")
        self.pointer: int = api.wasm_engine_new_with_config(config)
        # The type of every import. One that a second engine uses aborts the process.
        self.import_type: int = api.wasm_functype_new(byref(Vector()), byref(Vector()))


_engines: dict[tuple[int, bool, bool, bool, int], Engine] = {}


def may_use_signals(compiled: Compiled, variant: Variant) -> bool:
    """With signals, guard pages stop a wild access. Without, each access is tested, which costs about a fifth.

    On macOS, all engines of a process that use signals must agree on Mach ports, or wasmtime aborts. Its default is to
    use them, and then it aborts in a forked child. Only an engine without signals is safe beside both.
    """
    return variant.owns_process or not (compiled.forges_references or sys.platform == "darwin")


class Code:
    """A compiled module. The limit of the native stack is a setting of the engine, so it is loaded once for each."""

    def __init__(self, compiled: Compiled, variant: Variant) -> None:
        self._uses_signals = may_use_signals(compiled, variant)
        self._is_baseline = variant.baseline and self._uses_signals  # Winch cannot test each access.
        self._needs_room = COMMITS_LAZILY and variant.wide  # A memory that moved would be copied, and so committed.
        self._shared_imports = [b"%d" % number for number in compiled.shared_imports]
        self.runtime: Code | None = None  # The shared runtime. Set it if the code imports from that.
        self._modules: dict[Engine, Owned] = {}

    @classmethod
    def generate(cls, compiled: Compiled, variant: Variant, stack_bytes: int) -> Code:
        """Turns the WebAssembly in `compiled.code` into machine code."""
        code, wasm, module = cls(compiled, variant), compiled.code, c_void_p()
        # All users of wasmtime share one pool of threads. After a fork it is gone, and whoever waits for it hangs.
        engine = code._engine(stack_bytes, uses_threads=variant.owns_process and len(wasm) > _WORTH_THREADS)
        check(api.wasmtime_module_new(engine.pointer, wasm, len(wasm), byref(module)))
        code._modules[engine] = Owned(module.value, api.wasmtime_module_delete)
        return code

    @classmethod
    def deserialize(cls, compiled: Compiled, variant: Variant, stack_bytes: int) -> Code:
        """This runs whatever `compiled.code` holds, so that must come from `serialize`."""
        code = cls(compiled, variant)
        code._load(compiled.code, code._engine(stack_bytes))
        return code

    def serialize(self) -> bytes:
        native, module = Vector(), next(iter(self._modules.values()))
        check(api.wasmtime_module_serialize(module.pointer, byref(native)))
        return take_bytes(native)

    def _load(self, native: bytes, engine: Engine) -> None:
        module = c_void_p()
        check(api.wasmtime_module_deserialize(engine.pointer, native, len(native), byref(module)))
        self._modules.setdefault(engine, Owned(module.value, api.wasmtime_module_delete))

    def instantiate(self, stack_bytes: int, pages: int, host: Callable[[], None]) -> Guest:
        """A guest with that many pages of zeroed memory, which calls `host` when it needs something."""
        engine = self._engine(stack_bytes, pages=pages)
        guest = Guest(engine, host)
        if self.runtime:
            guest.add_runtime(self.runtime._module(engine), self._shared_imports)
        guest.add_program(self._module(engine), pages)
        return guest

    def _engine(self, stack_bytes: int, uses_threads: bool = False, pages: int = 0) -> Engine:
        room = ENGINE_PAGE << pages.bit_length() if self._needs_room else 0  # A power of two, so that engines are few.
        settings = (stack_bytes, self._uses_signals, uses_threads, self._is_baseline, room)
        return _engines.get(settings) or _engines.setdefault(settings, Engine(*settings))

    def _module(self, engine: Engine) -> Owned:
        if engine not in self._modules:
            self._load(self.serialize(), engine)
        return self._modules[engine]


class Guest:
    """A store with one instance of a program in it. Its memory, at `base`, is freed with the last reference to this."""

    def __init__(self, engine: Engine, host: Callable[[], None]) -> None:
        self._store = Owned(api.wasmtime_store_new(engine.pointer, None, None), api.wasmtime_store_delete)
        self._context: int = api.wasmtime_store_context(self._store.pointer)
        self._host = Callback(host)
        self._trap = c_void_p()

        # `host`, `stop` and `mark_stack`, each a callback and the environment that is its first argument.
        stop = (api.wasmtime_trap_new_code, TRAP_UNREACHABLE)  # A host function that returns a trap unwinds the guest.
        functions = ((self._host, None), stop, (_mark_stack, self._context))
        self._imports = _externs(_HOST_IMPORTS)()
        for imported, (callback, environment) in zip(self._imports, functions, strict=True):
            api.wasmtime_func_new_unchecked(
                self._context, engine.import_type, callback, environment, None, imported.handle
            )

    def add_runtime(self, module: Owned, functions: list[bytes]) -> None:
        """Instantiates the shared runtime, from which the program will import these functions."""
        runtime, names = self._instantiate(module), [*functions, *_STATE]
        imports = _externs(_HOST_IMPORTS + len(names))(*self._imports)
        for position, name in enumerate(names, _HOST_IMPORTS):
            api.wasmtime_instance_export_get(self._context, runtime, name, len(name), byref(imports[position]))
        self._imports = imports

    def add_program(self, module: Owned, pages: int) -> None:
        """Instantiates the program, and grows its memory."""
        context, instance, entry, memory = self._context, self._instantiate(module), Extern(), Extern()
        api.wasmtime_instance_export_get(context, instance, b"enter", 5, byref(entry))
        api.wasmtime_instance_export_get(context, instance, b"memory", 6, byref(memory))
        if sys.platform == "win32" and COMMITS_LAZILY:
            self.base = self._grow_uncommitted(memory, pages)
        else:
            self.base = self._grow(memory, pages)
            keep_pages_small(self.base, pages * ENGINE_PAGE)

        function = byref(entry, Extern.handle.offset)
        self._arguments = (c_void_p.from_param(context), function, _NO_VALUES, None, byref(self._trap))

    def _grow(self, memory: Extern, pages: int) -> int:
        """Adds pages to the memory, and returns where it starts."""
        check(api.wasmtime_memory_grow(self._context, memory.handle, pages, byref(c_uint64())))
        base: int = api.wasmtime_memory_data(self._context, memory.handle)
        return base

    if sys.platform == "win32":

        def _grow_uncommitted(self, memory: Extern, pages: int) -> int:
            """The engine commits what it adds. So this adds a little at a time, and gives that back at once."""
            for first in range(0, pages, _PAGES_COMMITTED_AT_ONCE):
                added = min(_PAGES_COMMITTED_AT_ONCE, pages - first)
                base = self._grow(memory, added)
                decommit(base + first * ENGINE_PAGE, added * ENGINE_PAGE)
            self._committed_on_demand = memories.add(base, pages * ENGINE_PAGE, self._store)
            return base

    def _instantiate(self, module: Owned) -> ctypes.Array[c_uint64]:
        instance, imports = InstanceHandle(), self._imports
        check(
            api.wasmtime_instance_new(self._context, module.pointer, imports, len(imports), instance, byref(self._trap))
        )
        return instance

    def enter(self) -> Stop | None:
        """Runs the entry function. Returns None if it ends normally."""
        try:
            if error := call_unchecked(*self._arguments):
                check(error)
            return self._take_trap() if self._trap else None
        except BaseException:  # Ctrl-C: the next call must not find this one's trap.
            self._trap.value = None
            raise

    def stack_position(self) -> int:
        """Where the native stack stood when the guest called `mark_stack`. It grows downwards."""
        return _stack_marks.pop(self._context, 0)

    def _take_trap(self) -> Stop:
        trap, self._trap.value = self._trap.value, None
        code, trace = c_uint8(255), Vector()
        api.wasmtime_trap_code(trap, byref(code))
        api.wasm_trap_trace(trap, byref(trace))
        frames = ctypes.cast(trace.data, ctypes.POINTER(c_void_p))[: trace.size] if trace.size else []
        places = [(_function_of(frame), api.wasm_frame_func_offset(frame)) for frame in frames]
        api.wasm_frame_vec_delete(byref(trace))
        api.wasm_trap_delete(trap)
        return Stop(code.value == TRAP_STACK_OVERFLOW, places)


def _function_of(frame: int) -> int:
    number: int = api.wasm_frame_func_index(frame)
    return ~number if api.wasmtime_frame_module_name(frame) else number  # Only the shared runtime has a name.


_extern_arrays: dict[int, type[ctypes.Array[Extern]]] = {}


def _externs(count: int) -> type[ctypes.Array[Extern]]:
    """ctypes holds its array types only weakly, and takes 15 µs to make one."""
    return _extern_arrays.get(count) or _extern_arrays.setdefault(count, Extern * count)
