"""The protocol of a call into an instance, which `Calls.bind` states once.

A call has the instance to itself, starts with fresh limits, and leaves the instance ready for the next, however it
ends. Usually it runs on the caller's stack. `Calls._detour` lists the other ways:

- A host function calls the VM again, within the call that it serves.
- An async host function does so, and the call goes to the worker that waits for it: see awaited.py.
- Another greenlet of this thread is using the VM, so the call waits for its turn.
- The stack is too small, so the call moves to a new thread.
- The application uses greenlets, and the guest cannot have this stack. Only the guest moves: see relay.py.
"""

from __future__ import annotations

import os
import sys
from _weakref import ref

from ..abi.layout import CONTROL, ORIGIN
from ..base.background import holding, native_threads
from ..base.errors import Error, Exited, Location, RunError, StackOverflowError
from .deep_stack import MARGIN_BYTES, NativeStack, here, run_deep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from .awaited import AwaitedCall, HostWait, Turns
    from .instance import Instance

    T = TypeVar("T")
    Work = Callable[[tuple[Any, ...]], T]  # What is done inside a call, given the tuple of its arguments.

_SP, _FUEL, _FAILED = CONTROL["stack_pointer"], CONTROL["fuel"], CONTROL["host_failed"]
_OUTPUT_USED, _HEAP_BUSY = CONTROL["output_used"], CONTROL["heap_busy"]
_SECONDS_BETWEEN_TRIES = 0.001
_MOST_NESTING = 256  # Python's recursion limit does not bound it, because each new thread starts that count afresh.

_modules = sys.modules
_everyones_calls: set[ref[Calls]] = set()


def _decline(arguments: tuple[Any, ...]) -> Any:
    return NotImplemented


class Calls:
    """Who is using an instance, and what a call does before and after its work."""

    def __init__(self, instance: Instance, stack_bytes: int) -> None:
        self._instance = instance
        self._stack_top = ORIGIN + instance.map.sp_init
        self.stack_needed = stack_bytes + MARGIN_BYTES
        self.lock = native_threads.RLock()
        self.idle = True
        self._always_settles = instance.limits.cpu_time is not None  # The count must be stopped.
        self.unsettled = self._always_settles  # Whether the call has left something for `_settle`.
        self.outer: Calls | None = None  # The call that this one runs inside, on the same stack.
        self._greenlet: object = None  # The caller, if the application had greenlets when the call began.
        self.awaited: set[AwaitedCall] = set()  # Those that a worker has been given, and has not ended.
        self.awaiter: AwaitedCall | None = None  # The innermost of them that is running.
        self.turns: dict[object, Turns] = {}  # By event loop.
        self.answers_quickly = True  # Whether a worker did, the last time.
        _everyones_calls.add(ref(self, _everyones_calls.discard))

    def bind(
        self, work: Work[T], shortcut: Work[Any] = _decline, own_stack: NativeStack | None = None
    ) -> Callable[..., T]:
        """A function that does `work` as one call.

        A call that needs no detour tries the `shortcut` first, which may decline by returning NotImplemented.
        `own_stack` is the guest's, if that is not the caller's.
        """
        acquire, release = self.lock.acquire, self.lock.release  # `with` would add a twentieth to a quick call.
        words, limits, awaited = self._instance.words, self._instance.limits, self.awaited

        def call(*arguments: Any) -> T:
            stack = own_stack or here.stack
            outer = stack.innermost
            if (outer or awaited or not self.idle or stack.size < self.stack_needed) and (
                detour := self._detour(stack)
            ):
                return detour(work, arguments)  # type: ignore[no-any-return]
            try:
                acquire()
            except BaseException:  # Ctrl-C can strike after any call, this one too.
                if self.lock._is_owned():
                    release()
                raise
            try:
                self.idle = False
                self.outer = outer
                stack.innermost = self
                if "greenlet" in _modules:
                    self._greenlet = _current_greenlet()
                words[_FUEL] = limits.begin()
                result: T = shortcut(arguments)
                if result is NotImplemented:
                    result = work(arguments)
                    words[_SP] = self._stack_top  # The work may have put values on the guest's stack.
                if self.unsettled or words[_OUTPUT_USED] or (limits.most_steps and words[_FUEL] < 0):
                    self._settle(None)
                return result
            except BaseException as failure:
                self._settle(failure)
                raise
            finally:
                stack.innermost = outer
                self.idle = True
                release()

        return call

    def _settle(self, failure: BaseException | None) -> None:
        """Ends a call. Unless the call has failed already, raises what came too late to stop the guest."""
        instance = self._instance
        if instance.is_closed:
            return
        words, limits, dispatcher = instance.words, instance.limits, instance.dispatcher
        words[_SP], words[_FAILED], dispatcher.failure = self._stack_top, 0, None
        instance.depth_gauge.reset()
        if failure is not None and words[_HEAP_BUSY]:
            limits.refusal = limits.refusal or _damaged
        unwritten, overrun = instance.system.end_call(), limits.end()
        self.unsettled = self._always_settles
        if (late := unwritten or overrun) and (failure is None or isinstance(failure, Exited)):
            raise dispatcher.explain(None, late) from None
        if isinstance(failure, RunError) and not failure.location:
            failure.location = Location(instance.executable.sources.name)

    def _detour(self, stack: NativeStack) -> Callable[[Work[Any], tuple[Any, ...]], Any] | None:
        """How to make a call that cannot simply start on this stack, or None if it can."""
        if self._is_used_by_this_thread():
            return self._call_back if self._is_this_greenlets() else self._call_after_other_greenlet
        if self.awaited and (wait := self._make_way_for_awaited()):
            return wait.call_back
        if stack.nesting >= _MOST_NESTING:
            raise StackOverflowError(f"Stack overflow: calls through host functions nest more than {_MOST_NESTING} VMs")
        is_shared = stack.innermost is not None and not stack.innermost._is_this_greenlets()
        if stack.has_room(self.stack_needed) and not is_shared:
            return None
        return self._call_through_relay if "greenlet" in _modules else self._call_on_new_thread

    def _make_way_for_awaited(self) -> HostWait | None:
        """If an async host function is asking, the wait for it. Otherwise lets this thread's awaited calls end."""
        from .awaited import host_wait_on, wait_for_this_threads

        if self.lock._is_owned():  # This is the worker.
            return None
        wait = host_wait_on(self)
        if not wait:
            wait_for_this_threads(self)
        return wait

    def wake_worker(self) -> None:
        """Makes a worker that waits for an async host function look whether its call must stop."""
        if (call := self.awaiter) and (wait := call.wait):
            wait.wake()

    def is_used_by_this_greenlet(self) -> bool:
        return self._is_used_by_this_thread() and self._is_this_greenlets()

    def _is_used_by_this_thread(self) -> bool:
        return not self.idle and self.lock._is_owned()

    def is_used_by_other_greenlet(self) -> bool:
        return self._is_used_by_this_thread() and not self._is_this_greenlets()

    def _is_this_greenlets(self) -> bool:
        """Whether the call that is under way on this thread was made by the greenlet that is running."""
        if "greenlet" not in _modules:
            return True
        current = _current_greenlet()
        return current is self._greenlet if self._greenlet is not None else current.parent is None

    def _call_back(self, work: Work[T], arguments: tuple[Any, ...]) -> T:
        """It shares the limits, and the native stack, of the call that the host function serves."""
        if not self._instance.dispatcher.is_in_host_function:
            raise RuntimeError("The VM is in a call, and only its host functions can call it again")
        words = self._instance.words
        stack_pointer = words[_SP]
        try:
            return self._instance.limits.counted(work)(arguments)
        except BaseException as failure:
            self._instance.limits.end_call_back(failure)
            raise
        finally:
            words[_SP] = stack_pointer

    def _call_after_other_greenlet(self, work: Work[T], arguments: tuple[Any, ...]) -> T:
        self.wait_for_other_greenlets()
        return self.bind(work)(*arguments)

    def _call_on_new_thread(self, work: Work[T], arguments: tuple[Any, ...]) -> T:
        return run_deep(lambda: self.bind(work)(*arguments), self.stack_needed)

    def _call_through_relay(self, work: Work[T], arguments: tuple[Any, ...]) -> T:
        from .relay import Relay

        relay = Relay(self._instance, NativeStack(self.stack_needed))
        return self.bind(lambda given: relay.carry(work, given), own_stack=relay.stack)(*arguments)

    def wait_for_other_greenlets(self) -> None:
        """The lock cannot keep them apart, since they share a thread. Only gevent's can be waited for."""
        while self.is_used_by_other_greenlet():
            if "gevent" not in _modules:
                raise RuntimeError("The VM is in a call on another greenlet")
            _modules["gevent"].sleep(_SECONDS_BETWEEN_TRIES)

    def between_calls(self, work: Callable[[Instance], T], repairs: bool = False) -> T:
        """Does work that needs the instance at rest. Work that `repairs` may lift the refusal of a damaged heap."""
        self.wait_for_other_greenlets()
        if self.awaited and self._make_way_for_awaited():
            raise RuntimeError("The VM is in a call")
        return holding(self.lock, lambda: self._work_at_rest(work, repairs))

    def _work_at_rest(self, work: Callable[[Instance], T], repairs: bool) -> T:
        instance = self._instance.if_open()
        if not self.idle:
            raise RuntimeError("The VM is in a call")
        result = work(instance)
        if repairs and instance.limits.refusal is _damaged and not instance.words[_HEAP_BUSY]:
            instance.limits.refusal = None
        return result

    def refuse_as_closed(self) -> None:
        """Stops the call that is under way, if any, and refuses all later ones. Any thread may do it."""
        self._instance.limits.refusal = self._closed
        self.wake_worker()

    def _closed(self) -> Error:
        return (Error if self._instance.is_closed else RunError)("The VM is closed")

    def _abandon_after_fork(self) -> None:
        """A call on another thread will never end in the child, and has left the guest in the middle of its work."""
        self.awaited.clear()
        self.awaiter = None
        if self.lock.acquire(blocking=False):
            self.lock.release()
        else:
            self.lock._at_fork_reinit()
            self.idle, self._instance.limits.refusal = True, _forked


def _current_greenlet() -> Any:
    return _modules["greenlet"].getcurrent()


def _damaged() -> RunError:
    return RunError("The heap is damaged: a collection did not end", hint="restore a snapshot, or make a new VM")


def _forked() -> RunError:
    return RunError("The VM was in a call on another thread when this process forked", hint="make a new VM")


def _after_fork() -> None:
    for reference in list(_everyones_calls):
        if calls := reference():
            calls._abandon_after_fork()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
