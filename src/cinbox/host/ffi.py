"""The `ffi` capability. Foreign code runs in this process, so granting it grants everything."""

from __future__ import annotations

import _ctypes
import ctypes
import os
from functools import cache
from typing import Any

from ..base.errors import RunError
from .session import Session, fails, first_bytes, with_slashes

_MOST_ARGUMENTS = 8
_MOST_LIBRARIES = 1024
_MOST_SYMBOLS = 1 << 16
_unload = getattr(_ctypes, "FreeLibrary" if os.name == "nt" else "dlclose")


class _Handles:
    def __init__(self, session: Session) -> None:
        self.last = 0
        self.libraries: dict[int, ctypes.CDLL] = {}
        self.addresses: dict[int, int] = {}  # By the handle of a symbol.
        self.symbols: dict[int, dict[int, int]] = {}  # For each library, the handle that each address was given.
        self.running = 0  # Calls that outlasted a time limit: their code must stay loaded.
        session.on_close.append(self._close_all)

    def new(self) -> int:
        self.last += 1
        return self.last

    def close(self, handle: int) -> None:
        library = self.libraries.pop(handle)
        for symbol in self.symbols.pop(handle, {}).values():
            del self.addresses[symbol]
        if not self.running:
            _unload(library._handle)

    def _close_all(self) -> None:
        for handle in [*self.libraries]:
            self.close(handle)


@fails(0)
def dlopen(session: Session, path: bytes) -> int:
    handles = session.part(_Handles)
    if not path or len(handles.libraries) >= _MOST_LIBRARIES:
        return 0
    library = ctypes.CDLL(os.fsdecode(session.locate(path) if b"/" in with_slashes(path) else path))
    handles.libraries[handles.new()] = library
    return handles.last


@fails(0, KeyError, AttributeError)
def dlsym(session: Session, library: int, name: bytes) -> int:
    handles = session.part(_Handles)
    if 0 in name:  # ctypes would look up the part before it.
        return 0
    address = ctypes.cast(handles.libraries[library][name.decode()], ctypes.c_void_p).value or 0
    known = handles.symbols.setdefault(library, {})
    if address not in known:
        if len(handles.addresses) >= _MOST_SYMBOLS:
            return 0
        known[address] = handles.new()
        handles.addresses[known[address]] = address
    return known[address]


@fails(-1, KeyError)
def lib_close(session: Session, library: int) -> int:
    session.part(_Handles).close(library)
    return 0


@cache
def _prototype(is_float: bool, count: int) -> Any:
    type = ctypes.c_double if is_float else ctypes.c_int64
    return ctypes.CFUNCTYPE(type, *[type] * count)


def _call(session: Session, symbol: int, buffer: memoryview, count: int, is_float: bool) -> Any:
    handles = session.part(_Handles)
    if not 0 <= count <= _MOST_ARGUMENTS:
        raise RunError(f"FFI call: too many arguments ({count}, max {_MOST_ARGUMENTS})")
    if symbol not in handles.addresses:
        raise RunError("FFI call: invalid function handle")
    function = _prototype(is_float, count)(handles.addresses[symbol])
    given = first_bytes(buffer, count * 8)
    arguments = (given.cast("d") if is_float else given.cast("q")).tolist() if count else []
    if session.limits.deadline is None:
        return function(*arguments)
    handles.running += 1
    result = session.wait_for(lambda: function(*arguments))
    handles.running -= 1
    return result


def ffi_call(session: Session, symbol: int, buffer: memoryview, count: int) -> int:
    return int(_call(session, symbol, buffer, count, is_float=False))


def ffi_callf(session: Session, symbol: int, buffer: memoryview, count: int) -> float:
    return float(_call(session, symbol, buffer, count, is_float=True))
