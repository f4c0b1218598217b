"""The functions of Windows that cinbox calls. Import it only there."""

from __future__ import annotations

import ctypes
from ctypes import Structure, byref, c_int, c_size_t, c_uint32, c_void_p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

MEM_COMMIT, MEM_RESERVE, MEM_DECOMMIT = 0x1000, 0x2000, 0x4000
PAGE_READWRITE, PAGE_EXECUTE_READ = 0x04, 0x20
_STACK_SIZE_IS_A_RESERVATION = 0x10000

_SIGNATURES = {  # The result, then the parameters.
    "AddVectoredExceptionHandler": (c_void_p, c_uint32, c_void_p),
    "RemoveVectoredExceptionHandler": (c_uint32, c_void_p),
    "VirtualAlloc": (c_void_p, c_void_p, c_size_t, c_uint32, c_uint32),
    "VirtualFree": (c_int, c_void_p, c_size_t, c_uint32),
    "VirtualProtect": (c_int, c_void_p, c_size_t, c_uint32, c_void_p),
    "VirtualQuery": (c_size_t, c_void_p, c_void_p, c_size_t),
    "CreateThread": (c_void_p, c_void_p, c_size_t, c_void_p, c_void_p, c_uint32, c_void_p),
    "GetConsoleMode": (c_int, c_void_p, c_void_p),
    "SetConsoleMode": (c_int, c_void_p, c_uint32),
    "CloseHandle": (c_int, c_void_p),
    "GetCurrentThreadStackLimits": (None, c_void_p, c_void_p),
}

kernel32 = ctypes.CDLL("kernel32")  # Not `ctypes.windll`, whose signatures belong to the application.
for _name, (_result, *_parameters) in _SIGNATURES.items():
    getattr(kernel32, _name).restype = _result
    getattr(kernel32, _name).argtypes = _parameters


class _Region(Structure):
    """MEMORY_BASIC_INFORMATION: a run of pages that are all in one state."""

    _fields_ = (
        ("start", c_size_t),
        ("allocation", c_size_t),
        ("first_protection", c_uint32),
        ("size", c_size_t),
        ("state", c_uint32),
        ("protection", c_uint32),
        ("type", c_uint32),
    )


def committed(start: int, end: int) -> Iterator[tuple[int, int]]:
    """The parts of a range of addresses that are committed."""
    region = _Region()
    while start < end:
        if not kernel32.VirtualQuery(start, byref(region), ctypes.sizeof(region)):
            raise OSError("VirtualQuery failed")
        following = min(end, region.start + region.size)
        if region.state == MEM_COMMIT:
            yield start, following
        start = following


def commit(address: int, size: int) -> None:
    """Commits the pages of a reserved range. Those that were committed keep their content."""
    if size and not kernel32.VirtualAlloc(address, size, MEM_COMMIT, PAGE_READWRITE):
        raise MemoryError


def decommit(address: int, size: int) -> None:
    """Gives whole pages back. They read as zeros once they are committed again."""
    if not kernel32.VirtualFree(address, size, MEM_DECOMMIT):
        raise OSError("VirtualFree failed")


def thread_stack_bytes() -> int:
    """The size of this thread's stack."""
    low, high = c_size_t(), c_size_t()
    kernel32.GetCurrentThreadStackLimits(byref(low), byref(high))
    return high.value - low.value


_starting: dict[int, Callable[[], object]] = {}  # What each new thread is to run, by its id.


def _run_thread(key: int) -> int:
    _starting.pop(key)()
    return 0


_thread_main = ctypes.CFUNCTYPE(c_uint32, c_void_p)(_run_thread)


def start_thread(run: Callable[[], object], stack_bytes: int) -> None:
    """Starts a thread whose stack is committed only as it is used. Raises RuntimeError as `_thread` does.

    Python's own threads commit all of their stack at once, and cannot have 256 MiB.
    """
    _starting[id(run)] = run
    thread = kernel32.CreateThread(None, stack_bytes, _thread_main, id(run), _STACK_SIZE_IS_A_RESERVATION, None)
    if not thread:
        del _starting[id(run)]
        raise RuntimeError("can't start new thread")
    kernel32.CloseHandle(thread)
