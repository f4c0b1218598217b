"""The few functions of wasmtime's C API that cinbox uses, bound straight to the library that its wheel ships.

The wheel's Python classes take 47 ms to import and 29 µs a call. tests/machine/test_wasmtime.py compares the layouts,
signatures and constants here with theirs.
"""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import Structure, byref, c_bool, c_char_p, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p

from ..base.errors import EngineError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn


def _library_path() -> str:
    spec = next(filter(None, (finder.find_spec("wasmtime", None) for finder in sys.meta_path)), None)
    if not spec or not spec.origin:
        raise ModuleNotFoundError("cinbox needs the wasmtime package", name="wasmtime")
    package = os.path.dirname(spec.origin)
    folder = next(os.path.join(package, name) for name in os.listdir(package) if name.endswith(("x86_64", "aarch64")))
    return next(os.path.join(folder, name) for name in os.listdir(folder) if "wasmtime." in name)


LIBRARY_PATH = _library_path()
COMMITS_LAZILY = sys.platform == "win32" and "AMD64" in sys.version  # Whether lazy_commit.py serves the memories.

# A short call keeps the GIL, so that no thread can fork while it holds one of the engine's locks.
_library = ctypes.PyDLL(LIBRARY_PATH)
_library_without_gil = ctypes.CDLL(LIBRARY_PATH, handle=_library._handle)
_LONG_CALLS = ("wasmtime_module_new", "wasmtime_store_delete")

_MADV_NOHUGEPAGE = 15
TRAP_STACK_OVERFLOW, TRAP_UNREACHABLE = 0, 9
STRATEGY_WINCH = 2


class Vector(Structure):
    _fields_ = (("size", c_size_t), ("data", c_void_p))


class Extern(Structure):
    """A kind, which is 0 for a function, and then a union of handles."""

    _fields_ = (("kind", c_uint8), ("handle", c_uint64 * 3))


InstanceHandle = c_uint64 * 2

# A host function takes (environment, caller, values, their count), and returns a trap or null. The C calling
# conventions let it leave out the last arguments, which saves converting them.
Callback = ctypes.CFUNCTYPE(c_void_p)
CallbackWithCaller = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_void_p)

_P = c_void_p
SIGNATURES: dict[str, tuple[Any, ...]] = {  # The result, then the parameters.
    "wasm_config_new": (_P,),
    "wasmtime_config_strategy_set": (None, _P, c_uint8),
    "wasmtime_config_max_wasm_stack_set": (None, _P, c_size_t),
    "wasmtime_config_async_stack_size_set": (None, _P, c_uint64),
    "wasmtime_config_parallel_compilation_set": (None, _P, c_bool),
    "wasmtime_config_wasm_branch_hinting_set": (None, _P, c_bool),
    "wasmtime_config_native_unwind_info_set": (None, _P, c_bool),
    "wasmtime_config_macos_use_mach_ports_set": (None, _P, c_bool),
    "wasmtime_config_signals_based_traps_set": (None, _P, c_bool),
    "wasmtime_config_memory_reservation_set": (None, _P, c_uint64),
    "wasmtime_config_memory_reservation_for_growth_set": (None, _P, c_uint64),
    "wasm_engine_new_with_config": (_P, _P),
    "wasmtime_module_new": (_P, _P, c_char_p, c_size_t, _P),
    "wasmtime_module_deserialize": (_P, _P, c_char_p, c_size_t, _P),
    "wasmtime_module_serialize": (_P, _P, _P),
    "wasmtime_module_delete": (None, _P),
    "wasm_byte_vec_delete": (None, _P),
    "wasmtime_error_message": (None, _P, _P),
    "wasmtime_error_delete": (None, _P),
    "wasm_functype_new": (_P, _P, _P),
    "wasmtime_store_new": (_P, _P, _P, _P),
    "wasmtime_store_context": (_P, _P),
    "wasmtime_store_delete": (None, _P),
    "wasmtime_func_new_unchecked": (None, _P, _P, _P, _P, _P, _P),
    "wasmtime_instance_new": (_P, _P, _P, _P, c_size_t, _P, _P),
    "wasmtime_instance_export_get": (c_bool, _P, _P, c_char_p, c_size_t, _P),
    "wasmtime_memory_grow": (_P, _P, _P, c_uint64, _P),
    "wasmtime_memory_data": (_P, _P, _P),
    "wasmtime_trap_new_code": (_P, c_uint8),
    "wasmtime_trap_code": (c_bool, _P, _P),
    "wasm_trap_trace": (None, _P, _P),
    "wasm_trap_delete": (None, _P),
    "wasm_frame_func_index": (c_uint32, _P),
    "wasm_frame_func_offset": (c_size_t, _P),
    "wasmtime_frame_module_name": (_P, _P),
    "wasm_frame_vec_delete": (None, _P),
}


class _Functions:
    """The functions of SIGNATURES, each bound when it is first used."""

    def __getattr__(self, name: str) -> Any:
        function = (_library_without_gil if name in _LONG_CALLS else _library)[name]
        function.restype, *parameters = SIGNATURES[name]
        function.argtypes = parameters
        setattr(self, name, function)
        return function


api = _Functions()

# (context, function, values, their count, trap). Without `argtypes` a call is three times as fast.
call_unchecked = _library_without_gil["wasmtime_func_call_unchecked"]
call_unchecked.restype = _P

_hide_from_collector = ctypes.pythonapi["PyObject_GC_UnTrack"]
_hide_from_collector.restype, _hide_from_collector.argtypes = None, [ctypes.py_object]


class Owned:
    """An object of the engine's, which is deleted only when nothing can reach it any more.

    Python's collector runs the finalisers of a dead cycle in any order, and a later one may still use what an earlier
    one has freed. So this is hidden from the collector, and goes only when its last reference does.
    """

    __slots__ = ("_delete", "pointer")

    def __init__(self, pointer: Any, delete: Callable[[Any], None]) -> None:
        self.pointer, self._delete = pointer, delete
        _hide_from_collector(self)

    def __del__(self) -> None:
        self._delete(self.pointer)

    def __reduce__(self) -> NoReturn:
        raise TypeError("Machine code and guest memory cannot be copied or pickled")


def keep_pages_small(address: int, count: int) -> None:
    """Many systems are set to give a huge page for each first write, which would make an instance cost megabytes."""
    if sys.platform == "linux":
        _library.madvise(c_void_p(address), c_size_t(count), _MADV_NOHUGEPAGE)


def take_bytes(vector: Vector) -> bytes:
    """Copies the bytes of a vector that the engine made, and deletes it."""
    content = ctypes.string_at(vector.data, vector.size)
    api.wasm_byte_vec_delete(byref(vector))
    return content


def check(error: int | None) -> None:
    """Raises the error that a function of the engine returned, if any."""
    if error:
        message = Vector()
        api.wasmtime_error_message(error, byref(message))
        api.wasmtime_error_delete(error)
        raise EngineError(take_bytes(message).decode(errors="replace"))
