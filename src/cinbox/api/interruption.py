"""Compiling on a thread of its own, which another thread can stop.

The compiler never looks at a clock. Instead, the interpreter is asked to raise an exception in its thread. That reaches
any Python code, and costs nothing until it is used.

Such an exception could leave a module half imported, a lock held or a setting changed. So it is raised only while every
call on the thread's stack is one that builds the program's own state, which is then thrown away. Code of the compiler
that changes what compilations share must do so in one assignment, or have its module in `_NEVER_INTERRUPTED`.

Without the GIL no other thread can read that stack. There the thread checks its own, from a hook on each call.

wasmtime and LLVM cannot be interrupted. The caller does not wait for them, and their result is dropped when they end.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from contextvars import copy_context
from time import monotonic
from types import FrameType
from typing import Any

from ..base.background import Background, native_threads
from ..base.stacks import can_read_other_stacks

_STACK_BYTES = 1 << 24
_WAIT_SLICE = 0.05  # On Windows, Ctrl-C ends no wait.
_SECONDS_TO_STOP = 0.1
_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.05

# By the start of a module's name. What is in neither, such as `importlib` or the application, is not interrupted.
_INTERRUPTED = ("cinbox.", "collections", "copy", "difflib", "fractions", "functools", "heapq")
_NEVER_INTERRUPTED = ("cinbox.machine.", "cinbox.llvm.toolchain", "cinbox.compiler.interpreter_settings")

_raise_in_thread = ctypes.pythonapi["PyThreadState_SetAsyncExc"]
_raise_in_thread.argtypes = [ctypes.c_ulong, ctypes.py_object]


class _Interrupted(BaseException):
    """Unwinds the work. It is no `Exception`, so that nothing in the compiler catches it."""


class Interruptible:
    """Work of the compiler's that is stopped if it takes too long. It has the caller's context variables."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._work = work
        self._thread_id = 0
        self._is_given_up = False

    def run_for(self, seconds: float) -> bool:
        """Whether the work ended in time. If it did not, or if Ctrl-C ends the wait, it is stopped."""
        deadline, context = monotonic() + seconds, copy_context()
        self._task = Background(lambda: context.run(self._run), _STACK_BYTES)
        has_ended = False
        try:
            while not has_ended and (left := deadline - monotonic()) > 0:
                has_ended = self._task.wait(min(left, _WAIT_SLICE))
        finally:
            if not has_ended:
                self._is_given_up = True
                Background(self._interrupt_until_it_ends, _STACK_BYTES).wait(_SECONDS_TO_STOP)
        return has_ended

    def result(self) -> Any:
        """Passes on what the work returned or raised."""
        return self._task.result()

    def _run(self) -> object:
        self._thread_id = native_threads.get_ident()
        try:
            return None if self._is_given_up else self._work()
        except _Interrupted:  # Its traceback would keep all that the work has built.
            return None
        finally:
            self._thread_id = 0  # A new thread may get the same number.

    def _interrupt_until_it_ends(self) -> None:
        """One try may not do: the moment may be wrong, or a finaliser may swallow the exception."""
        if not can_read_other_stacks():
            _call_hook.interrupt_until(self._task, self)
            return
        pause = 0.0
        while not self._task.wait(pause):
            self._interrupt_if_safe()
            pause = min(2 * pause + _FIRST_PAUSE, _LONGEST_PAUSE)

    def _interrupt_if_safe(self) -> None:
        innermost = sys._current_frames().get(self._thread_id)
        # The work may go on while its stack is examined. The answer holds only if it is still in the same call.
        if _is_safe(innermost) and sys._current_frames().get(self._thread_id) is innermost:
            _raise_in_thread(self._thread_id, _Interrupted)


class _CallHook:
    """Has threads interrupt themselves. It slows every thread, so it is set only while some work is being stopped."""

    _TOOL = 4  # Python reserves no use for this number.

    def __init__(self) -> None:
        self._stopping: list[Interruptible] = []
        self._lock = native_threads.RLock()

    def interrupt_until(self, task: Background, work: Interruptible) -> None:
        """Interrupts the work at each safe call, until its task has ended."""
        monitoring: Any = vars(sys)["monitoring"]
        with self._lock:
            if not self._stopping:
                if monitoring.get_tool(self._TOOL):  # Then the work runs to its end, and its result is dropped.
                    return
                monitoring.use_tool_id(self._TOOL, "cinbox")
                monitoring.register_callback(self._TOOL, monitoring.events.PY_START, self._on_call)
                monitoring.set_events(self._TOOL, monitoring.events.PY_START)
            self._stopping.append(work)
        while not task.wait(_WAIT_SLICE):
            pass
        with self._lock:
            self._stopping.remove(work)
            if not self._stopping:
                monitoring.set_events(self._TOOL, monitoring.events.NO_EVENTS)
                monitoring.free_tool_id(self._TOOL)

    def _on_call(self, code: object, offset: int) -> None:
        thread_id = native_threads.get_ident()
        if any(work._thread_id == thread_id for work in self._stopping) and _is_safe(sys._getframe(1)):
            raise _Interrupted


_call_hook = _CallHook()


def _is_safe(frame: FrameType | None) -> bool:
    """Whether the thread is inside the work, and all of its calls from there on may be interrupted."""
    while frame and _may_interrupt(frame):
        frame = frame.f_back
        if frame and frame.f_code is Interruptible._run.__code__:
            return True
    return False


def _may_interrupt(frame: FrameType) -> bool:
    if frame.f_code.co_name == "__del__":  # Python's collector runs it here, but its object is not the work's.
        return False
    module: str = frame.f_globals.get("__name__", "")
    return module.startswith(_INTERRUPTED) and not module.startswith(_NEVER_INTERRUPTED)
