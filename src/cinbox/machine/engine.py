"""Native code on wasmtime, and one instantiation of it. Nothing else knows which engine runs a program."""

from __future__ import annotations

import ctypes
import os
from ctypes import byref, c_uint8, c_uint64, c_void_p

from ..abi.layout import ENGINE_PAGE
from .wasmtime import (
    TRAP_STACK_OVERFLOW,
    Callback,
    Extern,
    InstanceHandle,
    Vector,
    api,
    call_unchecked,
    check,
    keep_pages_small,
    take_bytes,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_NO_VALUES = byref((c_uint64 * 2)())
_WORTH_THREADS = 1 << 15  # Bytes of WebAssembly.

# Engines never change once made, and a module belongs to one; so a process keeps one for each setting.
_engines: dict[tuple[int, bool], int] = {}
_compiling_process: list[int] = []
_host_types: dict[int, int] = {}  # By engine: a type that a second engine uses aborts the process.


def _engine(stack_bytes: int, parallel: bool = False) -> int:
    if (stack_bytes, parallel) not in _engines:
        config = api.wasm_config_new()
        api.wasmtime_config_async_stack_size_set(config, stack_bytes + (1 << 20))  # Less would abort the process.
        api.wasmtime_config_max_wasm_stack_set(config, stack_bytes)
        api.wasmtime_config_parallel_compilation_set(config, parallel)
        api.wasmtime_config_wasm_branch_hinting_set(config, True)
        api.wasmtime_config_macos_use_mach_ports_set(config, False)  # They do not survive a fork.
        api.wasmtime_config_native_unwind_info_set(config, os.name == "nt")
        _engines.setdefault((stack_bytes, parallel), api.wasm_engine_new_with_config(config))
    return _engines[stack_bytes, parallel]


class Code:
    """A compiled module. The limit of the native stack is a setting of the engine, so it is loaded once for each."""

    def __init__(self) -> None:
        self._modules: dict[int, c_void_p] = {}

    @classmethod
    def compile(cls, wasm: bytes, stack_bytes: int) -> Code:
        code, module = cls(), c_void_p()
        # The compiler's threads do not survive a fork, and a child that waits for them hangs.
        parallel = len(wasm) > _WORTH_THREADS and _compiling_process in ([], [os.getpid()])
        if parallel:
            _compiling_process[:] = [os.getpid()]
        engine = _engine(stack_bytes, parallel)
        check(api.wasmtime_module_new(engine, wasm, len(wasm), byref(module)))
        code._modules[engine] = module
        return code

    @classmethod
    def deserialize(cls, native: bytes, stack_bytes: int) -> Code:
        """This runs whatever it is given, so the bytes must come from `serialize`."""
        code = cls()
        code._load(native, _engine(stack_bytes))
        return code

    def serialize(self) -> bytes:
        native = Vector()
        check(api.wasmtime_module_serialize(next(iter(self._modules.values())), byref(native)))
        return take_bytes(native)

    def _load(self, native: bytes, engine: int) -> None:
        module = c_void_p()
        check(api.wasmtime_module_deserialize(engine, native, len(native), byref(module)))
        self._modules.setdefault(engine, module)

    def instantiate(self, stack_bytes: int, pages: int, host: Callable[[], None]) -> Guest:
        engine = _engine(stack_bytes)
        if engine not in self._modules:
            self._load(self.serialize(), engine)
        return Guest(engine, self._modules[engine], pages, host)

    def __del__(self, delete: Callable[[c_void_p], None] = api.wasmtime_module_delete) -> None:
        for module in self._modules.values():
            delete(module)


class Stop:
    """Where a guest stopped: keys of the program's sites, innermost first."""

    def __init__(self, out_of_stack: bool, sites: list[tuple[int, int]]) -> None:
        self.out_of_stack = out_of_stack
        self.sites = sites  # Each with the key of its function, for a place that has no site.


class Guest:
    """A store with one instance in it. Its memory is freed when the last reference to this goes."""

    def __init__(self, engine: int, module: c_void_p, pages: int, host: Callable[[], None]) -> None:
        self._store = api.wasmtime_store_new(engine, None, None)
        context = api.wasmtime_store_context(self._store)
        self._callback = Callback(host)
        self._trap = c_void_p()
        imported, instance, self._entry, memory = Extern(), InstanceHandle(), Extern(), Extern()
        if engine not in _host_types:
            _host_types[engine] = api.wasm_functype_new(byref(Vector()), byref(Vector()))
        api.wasmtime_func_new_unchecked(context, _host_types[engine], self._callback, None, None, imported.handle)
        check(api.wasmtime_instance_new(context, module, byref(imported), 1, instance, byref(self._trap)))
        api.wasmtime_instance_export_get(context, instance, b"enter", 5, byref(self._entry))
        api.wasmtime_instance_export_get(context, instance, b"memory", 6, byref(memory))
        check(api.wasmtime_memory_grow(context, memory.handle, pages, byref(c_uint64())))
        self.base: int = api.wasmtime_memory_data(context, memory.handle)
        keep_pages_small(self.base, pages * ENGINE_PAGE)
        entry = byref(self._entry, Extern.handle.offset)
        self._arguments = (c_void_p.from_param(context), entry, _NO_VALUES, None, byref(self._trap))

    def enter(self) -> Stop | None:
        try:
            if error := call_unchecked(*self._arguments):
                check(error)
            return self._take_trap() if self._trap else None
        except BaseException:  # Ctrl-C: the next call must not find this one's trap.
            self._trap.value = None
            raise

    def _take_trap(self) -> Stop:
        code, trace = c_uint8(255), Vector()
        api.wasmtime_trap_code(self._trap, byref(code))
        api.wasm_trap_trace(self._trap, byref(trace))
        frames = ctypes.cast(trace.data, ctypes.POINTER(c_void_p))[: trace.size] if trace.size else []
        sites = [(api.wasm_frame_module_offset(frame), -api.wasm_frame_func_index(frame)) for frame in frames]
        api.wasm_frame_vec_delete(byref(trace))
        api.wasm_trap_delete(self._trap)
        self._trap.value = None
        return Stop(code.value == TRAP_STACK_OVERFLOW, sites)

    def __del__(self, delete: Callable[[int], None] = api.wasmtime_store_delete) -> None:
        delete(self._store)
