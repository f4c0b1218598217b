"""On Windows, commits a guest's memory as it is touched, which other systems do by themselves.

Windows counts each committed page against its memory and page file, used or not, and wasmtime commits all of a memory.
So the pages are decommitted again, and an exception handler commits a unit of 64 KiB when anything first touches it.
That serves the guest, Python and NumPy alike. A system call raises no exception, so what it is given needs `commit`.

The handler is machine code. It sees every exception of the process, on any thread and in the middle of any C function,
where Python cannot run. It finds the memories in a table of words: the first unit in the upper half, and the number of
units in the lower. A word is written at once, so the handler needs no lock. A word of 0 ends the table.
"""

from __future__ import annotations

import ctypes
from ctypes import byref, c_uint32, c_uint64, c_void_p

from ..base.windows import MEM_COMMIT, MEM_RESERVE, PAGE_EXECUTE_READ, PAGE_READWRITE, kernel32
from .wasmtime import Owned

_UNIT_BITS = 16
_MOST_MEMORIES = 1 << 15  # Each reserves over 4 GiB, of 128 TiB of addresses.
_VACANT = 1 << 32  # A memory of no units.

# x86-64. It takes the EXCEPTION_POINTERS in rcx. The addresses of the table and of VirtualAlloc follow it.
_HANDLER = (
    "48 8b 01",  #                       mov  rax, [rcx]           The EXCEPTION_RECORD.
    "81 38 05 00 00 c0",  #              cmp  dword [rax], ACCESS_VIOLATION
    "75 5a",  #                          jne  decline
    "48 8b 48 28",  #                    mov  rcx, [rax + 40]      The address that was touched,
    "48 c1 e9 10",  #                    shr  rcx, 16              and its unit.
    "4c 8b 05 4e 00 00 00",  #           mov  r8, [table]
    "49 8b 00",  #              next:    mov  rax, [r8]
    "49 83 c0 08",  #                    add  r8, 8
    "48 85 c0",  #                       test rax, rax
    "74 3f",  #                          jz   decline
    "89 c2",  #                          mov  edx, eax             The memory's number of units,
    "48 c1 e8 20",  #                    shr  rax, 32              and its first.
    "49 89 c9",  #                       mov  r9, rcx
    "49 29 c1",  #                       sub  r9, rax
    "49 39 d1",  #                       cmp  r9, rdx
    "73 e3",  #                          jae  next
    "48 c1 e1 10",  #                    shl  rcx, 16
    "ba 00 00 01 00",  #                 mov  edx, 1 << 16
    "41 b8 00 10 00 00",  #              mov  r8d, MEM_COMMIT
    "41 b9 04 00 00 00",  #              mov  r9d, PAGE_READWRITE
    "48 83 ec 28",  #                    sub  rsp, 40
    "ff 15 1a 00 00 00",  #              call [VirtualAlloc]
    "48 83 c4 28",  #                    add  rsp, 40
    "48 85 c0",  #                       test rax, rax
    "74 06",  #                          jz   decline
    "b8 ff ff ff ff",  #                 mov  eax, CONTINUE_EXECUTION
    "c3",  #                             ret
    "31 c0",  #                 decline: xor  eax, eax             CONTINUE_SEARCH
    "c3",  #                             ret
)


def _allocate(size: int) -> int:
    """Pages that are never freed, since the handler may run until the process ends."""
    address: int | None = kernel32.VirtualAlloc(None, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE)
    if not address:
        raise MemoryError
    return address


class _Memories:
    """The handler and its table."""

    def __init__(self) -> None:
        table = _allocate(ctypes.sizeof(c_uint64) * (_MOST_MEMORIES + 1))
        self._table = (c_uint64 * _MOST_MEMORIES).from_address(table)
        memoryview(self._table).cast("B")[:] = bytes(c_uint64(_VACANT)) * _MOST_MEMORIES
        self._vacant_slots = list(reversed(range(_MOST_MEMORIES)))
        self._registrations: list[int] = []

        virtual_alloc = ctypes.cast(kernel32.VirtualAlloc, c_void_p)
        code = bytes.fromhex(" ".join(_HANDLER)) + bytes(c_void_p(table)) + bytes(virtual_alloc)
        self._handler = _allocate(len(code))
        ctypes.memmove(self._handler, code, len(code))
        if not kernel32.VirtualProtect(self._handler, len(code), PAGE_EXECUTE_READ, byref(c_uint32())):
            raise OSError("VirtualProtect failed")

    def add(self, base: int, size: int, store: Owned) -> Owned:
        """Commits this memory on demand for as long as the result lives, which keeps the store alive too."""
        slot = self._vacant_slots.pop()
        self._table[slot] = (base >> _UNIT_BITS) << 32 | size >> _UNIT_BITS
        self._put_handler_first()
        return Owned((slot, store), self._remove)

    def _remove(self, entry: tuple[int, Owned]) -> None:
        slot, _ = entry
        self._table[slot] = _VACANT
        self._vacant_slots.append(slot)

    def _put_handler_first(self) -> None:
        """wasmtime's handler would take a first touch for a wild access, and `faulthandler` would report it."""
        registration = kernel32.AddVectoredExceptionHandler(True, self._handler)
        if not registration:
            raise MemoryError
        self._registrations.append(registration)
        if len(self._registrations) > 1:
            kernel32.RemoveVectoredExceptionHandler(self._registrations.pop(0))


memories = _Memories()
