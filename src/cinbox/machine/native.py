"""Machine code from LLVM, run in this process: the counterpart of engine.py, for trusted programs at level 3.

Nothing here isolates a guest but the checks that were compiled into it. A guest that fails a check leaves its
return addresses in the private words of abi/native.py, and `enter` returns a status other than 0.

Where the compiler could link the code itself, it is only mapped and given the addresses of a few C functions, so a
cached run does not load LLVM. Otherwise it is an object file, which LLVM's loader takes.
"""

from __future__ import annotations

import ctypes
import marshal
import mmap
import os
import sys
from ctypes import CFUNCTYPE, c_char, c_int, c_size_t, c_void_p

from ..abi.layout import ENGINE_PAGE, WORD
from ..abi.native import MAP_NORESERVE, MARGIN_BYTES, MOST_FRAMES, PRIVATE, TRACE
from ..abi.tables import Stop
from ..base.errors import EngineError
from .wasmtime import Callback, Owned, keep_pages_small

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..abi.compiled import Compiled, Variant
    from ..abi.native import Image

_Entry = CFUNCTYPE(c_int, c_void_p)


def _missing() -> str | None:
    """What this machine lacks for building an executable, or None."""
    if os.name != "posix" or os.uname().machine not in ("x86_64", "amd64", "aarch64", "arm64"):
        return "Linux or macOS on x86-64 or ARM64"
    if not any(finder.find_spec("llvmlite", None) for finder in sys.meta_path):
        return "llvmlite: pip install 'cinbox[native]'"
    return None


def _obstacle() -> str | None:
    """Why level 3 cannot run native code in this process, or None.

    The code follows Linux's conventions. On macOS it would use the register x18, which the system overwrites, and
    LLVM's loader aborts when an engine for Mach-O is given an ELF file.
    """
    missing = MISSING if sys.platform == "linux" else "Linux"
    return missing and f"level 3 runs on wasmtime; for native code it needs {missing}"


def _processor() -> str:
    """Names the processor's features, for the cache. Only Linux lists them without LLVM's help."""
    try:
        with open("/proc/cpuinfo", "rb") as file:
            return next(line for line in file if line.startswith((b"flags", b"Features"))).decode()
    except (OSError, StopIteration):
        return repr(os.uname())


MISSING = _missing()
OBSTACLE = _obstacle()
_PROCESSOR = "" if OBSTACLE else _processor()


def processor_or_warning() -> str:
    """The processor's name for `Variant.native`. If native code cannot run here, it warns, and the name is empty."""
    if OBSTACLE:
        import warnings

        warnings.warn(OBSTACLE, RuntimeWarning, stacklevel=1)
    return _PROCESSOR


def _map(size: int) -> ctypes.Array[c_char]:
    """Zeroed pages, which cost nothing until they are touched and go when the last reference does."""
    try:
        return (c_char * size).from_buffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | MAP_NORESERVE))
    except OSError as error:
        raise EngineError(str(error)) from None


def _load_linked(code: bytes, entry: int, imports: dict[str, int]) -> tuple[object, int]:
    """Maps linked code. Returns what keeps it alive, and the address of `enter`."""
    libc = ctypes.CDLL(None, use_errno=True)
    pages = _map(len(code))
    pages.raw = code
    for name, offset in imports.items():
        c_void_p.from_buffer(pages, offset).value = ctypes.cast(libc[name], c_void_p).value
    if libc.mprotect(pages, c_size_t(len(code)), mmap.PROT_READ | mmap.PROT_EXEC):
        raise EngineError(os.strerror(ctypes.get_errno()))
    return pages, ctypes.addressof(pages) + entry


def _load_object(code: bytes) -> tuple[object, int]:
    """As `_load_linked`, for an object file."""
    import llvmlite.binding as llvm  # type: ignore[import-untyped]

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine()
    loader = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    loader.add_object_file(llvm.ObjectFileRef.from_data(code))
    loader.finalize_object()
    return Owned(loader, type(loader).close), loader.get_function_address("enter")


class NativeCode:
    """A program's loaded machine code. It holds no state of any instance, so threads and instances share it."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        image: Image = marshal.loads(packed)
        code, entry, imports, self._sites, self._stack_reserve = image
        if imports is None:
            self._owner, address = _load_object(code)
        else:
            self._owner, address = _load_linked(code, entry, imports)
        self._start = address - entry
        self.enter = _Entry(address)

    @classmethod
    def deserialize(cls, compiled: Compiled, variant: Variant, stack_bytes: int) -> NativeCode:
        """Loads the code. It will run whatever `compiled.code` holds, so that must come from the compiler."""
        return cls(compiled.code)

    generate = deserialize  # LLVM has done all the work.

    def serialize(self) -> bytes:
        """The bytes that `deserialize` takes."""
        return self._packed

    def instantiate(self, stack_bytes: int, pages: int, host: Callable[[], None]) -> NativeGuest:
        """A new guest with that many pages of memory, which calls `host` for all its imports."""
        return NativeGuest(self, max(0, stack_bytes - self._stack_reserve), pages * ENGINE_PAGE, host)

    def stop_at(self, return_addresses: list[int]) -> Stop:
        """The call stack of a failure. One return address stands for several sites if calls were inlined there."""
        sites = [site for address in return_addresses for site in self._sites[address - self._start]]
        return Stop(False, [(0, site) for site in sites[:MOST_FRAMES]])


class NativeGuest:
    """One instance's memory, which is freed when the last reference to this goes."""

    def __init__(self, code: NativeCode, stack_bytes: int, size: int, host: Callable[[], None]) -> None:
        self._code = code
        self._callback = Callback(host)
        self._pages = _map(size + 2 * MARGIN_BYTES)
        keep_pages_small(ctypes.addressof(self._pages), len(self._pages))
        self._private = memoryview(self._pages)[:MARGIN_BYTES].cast("B").cast("q")  # Its indexes are negative.
        self.base = ctypes.addressof(self._pages) + MARGIN_BYTES
        self._private[PRIVATE["memory_end"] // WORD] = size
        self._private[PRIVATE["stack_bytes"] // WORD] = stack_bytes
        self._private[PRIVATE["host"] // WORD] = ctypes.cast(self._callback, c_void_p).value or 0

    def enter(self) -> Stop | None:
        """Runs the export that the control words name. Returns where it stopped, or None if it returned."""
        if not self._code.enter(self.base):
            return None
        frame_count = self._private[PRIVATE["frames"] // WORD]
        trace = self._private[TRACE // WORD :]
        return self._code.stop_at(trace[:frame_count].tolist())
