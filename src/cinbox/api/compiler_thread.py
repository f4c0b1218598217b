"""Runs the compiler on a stack that is deep enough, and within a time limit if there is one.

Without a limit the work runs in place, unless this thread's stack is too small. With one it always runs on a thread of
its own while the caller watches the clock, so the caller is free in time whatever the work is doing. interruption.py
then stops the work.
"""

from __future__ import annotations

import sys

from ..base.errors import CompileError, Error, Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")

_STACK_BYTES = 1 << 20  # What the deepest source needs, and the engine's compiler.


def _has_native_threads() -> bool:
    """False in a browser, for one."""
    try:
        import _thread  # noqa: F401
        import ctypes  # noqa: F401
    except ImportError:
        return False
    return sys.platform not in ("emscripten", "wasi")


_HAS_NATIVE_THREADS = _has_native_threads()


def run_compiler(work: Callable[[], T], file: str, seconds: float | None) -> T:
    """Returns what `work` does. Raises a CompileError about `file` if that takes more than `seconds`."""
    try:
        return _without_limit(work) if seconds is None else _within_limit(work, file, seconds)
    except RecursionError:  # The compiler raises the limit, so the application has lowered it meanwhile.
        message = f"The code nests too deeply for Python's recursion limit of {sys.getrecursionlimit()}"
        raise CompileError(message, Location(file)) from None


def _without_limit(work: Callable[[], T]) -> T:
    if not _HAS_NATIVE_THREADS:
        return work()
    from ..machine.deep_stack import with_room

    return with_room(work, _STACK_BYTES)


def _within_limit(work: Callable[[], T], file: str, seconds: float) -> T:
    if not _HAS_NATIVE_THREADS:
        raise Error("compile_timeout needs threads and ctypes, which this Python lacks", Location(file))
    from .interruption import Interruptible

    task = Interruptible(work)
    if not task.run_for(seconds):
        hint = "make the program smaller, or raise compile_timeout"
        error = CompileError(f"Compiling took more than {seconds:g} s", Location(file), hint)
        error.is_timeout = True
        raise error
    result: T = task.result()
    return result
