"""Finds guest code a native stack that is deep enough.

A guest stops at a fixed depth below where it was entered, and going past the real end of the stack would kill the
process. So each thread keeps account of its room, and work that does not fit moves to a new thread.
"""

from __future__ import annotations

import ctypes
import sys
from _contextvars import Context, copy_context
from ctypes import byref, c_size_t, c_void_p

from ..abi.layout import UNCHECKED_STACK_BYTES
from ..base.background import Background, native_threads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from ..base.options import Options
    from .calls import Calls

    T = TypeVar("T")

MOST_STACK_BYTES = 1 << 29
CALL_STACK_BYTES = 1 << 20 if sys.platform == "win32" else 1 << 21  # Fits an ordinary thread.
MARGIN_BYTES = 4 * UNCHECKED_STACK_BYTES  # How far a guest may go past its limit before its own check stops it.
_LEAST_STACK_BYTES = 1 << 18
_PYTHON_BYTES = 1 << 21  # For the frames above a guest, and for a host function below it.
_PYTHON_SHARE = 3 if sys.platform == "win32" else 2  # Of a smaller stack. Python's has 2 MB on Windows.
NESTING_BYTES = 1 << 23  # For the instances that host functions call in turn.
_MOST_TRUSTED_BYTES = 1 << 26  # An unlimited stack reports all the address space below it.
_SECONDS_TO_STOP = 1.0
_UNMEASURED = -1


class NativeStack:
    """One thread's stack: how much of it guests may use, and which calls are using it."""

    __slots__ = ("calls_outside", "innermost", "interruption", "size")

    def __init__(self, size: int = _UNMEASURED, calls_outside: int = 0) -> None:
        self.size = size
        self.calls_outside = calls_outside  # How many are under way on the threads that wait for this one.
        self.innermost: Calls | None = None  # Each links to the one that it runs inside.
        self.interruption: type[BaseException] | None = None  # Whoever waits for this thread has had this.

    @property
    def nesting(self) -> int:
        """How many instances are in a call, each inside a host function of the one before."""
        count, calls = self.calls_outside, self.innermost
        while calls:
            count, calls = count + 1, calls.outer
        return count

    def has_room(self, needed: int) -> bool:
        """Only the stack's own thread may ask."""
        if self.size == _UNMEASURED:
            whole = min(_thread_stack_bytes(), _MOST_TRUSTED_BYTES)
            self.size = whole - min(_PYTHON_BYTES, whole // _PYTHON_SHARE)
        room, calls = self.size, self.innermost
        while calls:
            room, calls = room - calls.stack_needed, calls.outer
        return room >= needed


class _ThisThread(native_threads._local):  # type: ignore[misc]
    def __init__(self) -> None:
        self.stack = NativeStack()


here = _ThisThread()


def _thread_stack_bytes() -> int:
    """0 if the system does not say."""
    if sys.platform == "win32":
        from ..base.windows import thread_stack_bytes

        return thread_stack_bytes()
    libc, thread = ctypes.CDLL(None), c_void_p(native_threads.get_ident())
    if sys.platform == "darwin":
        return int(libc.pthread_get_stacksize_np(thread))
    attributes, size = (c_void_p * 32)(), c_size_t()
    if hasattr(libc, "pthread_getattr_np") and libc.pthread_getattr_np(thread, attributes) == 0:
        libc.pthread_attr_getstacksize(attributes, byref(size))
        libc.pthread_attr_destroy(attributes)
    return size.value


def stack_bytes_for(mem_size: int, stack_size: int | None = None) -> int:
    """Half the memory, or less if that is asked for; rounded down to a power of two, so that few engines are needed."""
    wanted = min(mem_size // 2, stack_size or mem_size)
    power_of_two = 1 << (max(wanted, 1).bit_length() - 1)
    return max(_LEAST_STACK_BYTES, min(power_of_two, MOST_STACK_BYTES))


def call_stack_bytes(options: Options) -> int:
    """The stack of a VM's calls."""
    return stack_bytes_for(options.mem_size, options.stack_size or CALL_STACK_BYTES)


def with_room(work: Callable[[], T], stack_bytes: int = 1 << 20) -> T:
    """Runs `work` on this thread if that has so much stack left, and else on a new one."""
    return work() if here.stack.has_room(stack_bytes) else run_deep(work, stack_bytes)


def start_deep(work: Callable[[], object], stack: NativeStack) -> Background:
    """Starts `work` on a new thread, whose stack this will be."""

    def run() -> object:
        here.stack = stack
        return work()

    return Background(run, stack.size + _PYTHON_BYTES)


def run_deep(work: Callable[[], T], stack_bytes: int) -> T:
    """Waits for `work` on a new thread, where it has the caller's context variables.

    If Ctrl-C ends the wait, counted code on that thread stops too.
    """
    stack = NativeStack(stack_bytes + NESTING_BYTES, here.stack.nesting)
    context, task = copy_context(), None
    try:
        task = start_deep(lambda: context.run(work), stack)
        while not task.wait(0.05):
            stack.interruption = here.stack.interruption
    except BaseException:
        stack.interruption = KeyboardInterrupt
        if task:
            task.wait(_SECONDS_TO_STOP)
        raise
    _adopt_changes(context)
    result: T = task.result()
    return result


def _adopt_changes(context: Context) -> None:
    """What a host function has set on the other thread is set here too, as if the call had not moved."""
    own = copy_context()
    for variable, value in context.items():
        if variable not in own or own[variable] is not value:
            variable.set(value)
