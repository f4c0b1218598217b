"""Calls that an asyncio task awaits.

The whole call runs on a worker thread, just as a plain call does on its caller's. When a host function returns an
awaitable, the worker hands that to the task and waits. So the host function runs in the caller's own task, with its
context variables, and is cancelled with it:

    task:    acall ─┐                    ┌─ await it ─┐            ┌─ return
    worker:         └─ guest ─ awaitable ┘            └─ ... end ──┘

The worker holds the instance while it waits. So if the host function calls the VM again, that call is posted to the
waiting worker, which makes it as a call back. A context variable tells which calls come from a host function.

A waiting worker sleeps until it is woken, and then looks whether the call must stop. So `close` works even while it
blocks the loop. The loop's timer wakes the worker at the call's deadline.
"""

from __future__ import annotations

import asyncio
import sys
from _queue import Empty, SimpleQueue  # gevent would replace the classes of `queue`.
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from time import monotonic
from types import CoroutineType
from typing import TYPE_CHECKING, Any, NamedTuple

from ..base.background import native_threads
from .deep_stack import NativeStack, here
from .workers import Inbox, run_on_worker

if TYPE_CHECKING:
    from .calls import Calls
    from .instance import Instance

# The loop waits this long for a worker that was as quick the last time. That takes less time than to be woken, and it
# hands over the GIL, which a busy loop can otherwise keep for tens of milliseconds. Windows cannot wait so briefly.
_QUICK_SECONDS = 0.0 if sys.platform == "win32" else 0.0002
_SECONDS_TO_STOP = 0.1  # Only a plain host function keeps a cancelled call for longer.
_SECONDS_BETWEEN_TRIES = 0.01
_TIMER_SLACK_SECONDS = 0.001  # A loop's timer may be a little early.
_LONGEST_TIMER_SECONDS = 3600.0  # A timeout may be infinite.

_host_waits: ContextVar[tuple[HostWait, ...]] = ContextVar("cinbox_host_waits", default=())


class Outcome(NamedTuple):
    """What a call or a host function has returned, or else raised."""

    value: Any = None
    error: BaseException | None = None

    def result(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value


class Turns:
    """The queue of one loop's calls on one VM. Only the first of them takes a thread."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.callers = 0


async def acall(instance: Instance, function: Callable[..., Any], *arguments: Any) -> Any:
    """Awaits `function(*arguments)`, which makes a call into the instance."""
    await asyncio.sleep(0)  # A quick call never waits, and a loop of them must not starve the other tasks.
    calls, loop = instance.calls, asyncio.get_running_loop()
    if calls.is_used_by_this_greenlet():
        raise RuntimeError("A plain host function cannot await its own VM: use call(), or make it async")
    wait = host_wait_on(calls)
    call = AwaitedCall(instance, function, arguments, loop, wait)
    if wait and wait.accept(call):
        return await call.attend()

    turns = calls.turns.get(loop) or calls.turns.setdefault(loop, Turns())
    turns.callers += 1
    try:
        async with turns.lock:
            call.start()
            return await call.attend()
    finally:
        turns.callers -= 1
        if not turns.callers:
            del calls.turns[loop]


def host_wait_on(calls: Calls) -> HostWait | None:
    """The wait of that instance for the async host function which is asking, if one is."""
    for wait in reversed(_host_waits.get()):
        if wait.is_open and wait.call.calls is calls:
            return wait
    return None


def wait_for_this_threads(calls: Calls) -> None:
    """Blocks until no call that this thread's loop awaits is under way. Raises if one of them needs the loop."""
    calls.wake_worker()  # Its loop may have been closed.
    for call in list(calls.awaited):
        if call.thread == native_threads.get_ident():
            call.block_until_ended()


class AwaitedCall:
    """One call on a worker. Without a `loop`, its caller blocks, and so no host function can be awaited."""

    def __init__(
        self,
        instance: Instance,
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        loop: asyncio.AbstractEventLoop | None,
        inside: HostWait | None,
    ) -> None:
        """`inside` is the wait for the host function that makes this call, if one does."""
        self.instance, self.calls, self.loop = instance, instance.calls, loop
        self.thread = native_threads.get_ident()  # The caller's.
        self.guard: Any = inside.call.guard if inside else native_threads.RLock()  # For what both threads change.
        self.wait: HostWait | None = None
        self._function, self._arguments, self._context = function, arguments, copy_context()
        self._inside = inside
        self._outer: AwaitedCall | None = None  # The call that this one runs inside, while it runs.
        self._stack: NativeStack | None = None  # The worker's, while it runs.
        self._is_cancelled = False
        self._outcome = Outcome()
        self._messages: SimpleQueue[HostWait | Outcome] = SimpleQueue()  # From the worker.
        self._bell: asyncio.Future[None] | None = None  # Wakes the task when there is a message.
        self._resumed_at = 0.0  # When the worker last went on with the call.
        self._unfinished = native_threads.allocate_lock()
        self._unfinished.acquire()

    # On the caller's thread.

    def start(self) -> None:
        """Gives the call to a worker of its own."""
        self._inside = None
        self.calls.awaited.add(self)
        run_on_worker(self, self.calls.stack_needed)

    async def attend(self) -> Any:
        """Awaits what the worker asks for, until the call ends. However that goes wrong, the guest is stopped."""
        try:
            while isinstance(message := await self._next_message(), HostWait):
                message.answer(await message.await_host_function())
        except BaseException as failure:
            if self.cancel() and isinstance(failure, asyncio.CancelledError):
                await self._let_stop()
            raise
        try:
            return message.result()
        finally:
            del message  # An error's traceback holds this frame, and the cycle would keep the VM alive.

    async def _next_message(self) -> HostWait | Outcome:
        assert self.loop
        if self.calls.answers_quickly:
            with suppress(Empty):
                return self._messages.get(timeout=_QUICK_SECONDS)
        self._bell = self.loop.create_future()
        try:
            while self._messages.empty():
                await self._bell
                self._bell = self.loop.create_future()
        finally:
            self._bell = None
        return self._messages.get()

    async def _let_stop(self) -> None:
        """Waits a moment for a cancelled call to end, so that the VM is free when the caller goes on."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_STOP):
                while isinstance(message := await self._next_message(), HostWait):
                    message.discard()

    def cancel(self) -> bool:
        """Stops the call, or keeps it from starting. Returns whether it was running."""
        with self.guard:
            self._is_cancelled = True
            if not self._stack:
                return False
            self._stack.interruption = asyncio.CancelledError
        self.calls.wake_worker()
        return True

    def block_until_ended(self) -> None:
        """Raises instead of waiting for ever, if the worker needs this thread's loop."""
        while not self._unfinished.acquire(timeout=_SECONDS_BETWEEN_TRIES):
            innermost = self.calls.awaiter
            wait = innermost.wait if innermost else None
            if wait and wait is not self._inside and wait.needs_this_thread():
                advice = "use acall(), or wait until that call has ended"
                raise RuntimeError(f"The VM is awaiting a host function on this thread's event loop: {advice}")
        self._unfinished.release()

    def block_for_result(self) -> Any:
        """The result, for a caller without a loop."""
        try:
            self.block_until_ended()
        except BaseException:
            self.cancel()
            raise
        return self._messages.get().result()  # type: ignore[union-attr]

    # On the worker.

    def refuse(self, error: BaseException) -> None:
        """Ends a call that could not start."""
        self.calls.awaited.discard(self)
        self._outcome = Outcome(error=error)
        self.report()

    def run_alone(self) -> None:
        """Makes the call when no other thread is using the instance, unless it is cancelled before then."""
        lock = self.calls.lock
        while not self._is_cancelled:
            if lock.acquire(timeout=_SECONDS_BETWEEN_TRIES):
                self.run()
                lock.release()
                break
            self.calls.wake_worker()  # Its loop may have been closed.
        self.calls.awaited.discard(self)

    def run(self) -> None:
        """Makes the call, on a thread that holds the instance. It keeps the outcome for `report`."""
        stack, self._resumed_at = here.stack, monotonic()
        with self.guard:
            if self._is_cancelled:
                return
            self._stack, self._outer, self.calls.awaiter = stack, self.calls.awaiter, self
        try:
            if self._outer:
                self.instance.limits.check_time()
            self._outcome = Outcome(self._context.run(self._function, *self._arguments))
        except BaseException as error:
            self._outcome = Outcome(error=error)
        with self.guard:
            self._stack, self.calls.awaiter = None, self._outer
            stack.interruption = asyncio.CancelledError if self._is_any_outer_cancelled() else None

    def _is_any_outer_cancelled(self) -> bool:
        outer = self._outer
        while outer and not outer._is_cancelled:
            outer = outer._outer
        return outer is not None

    def report(self) -> None:
        """Tells the caller how the call has ended."""
        outcome, self._outcome, self._arguments = self._outcome, Outcome(), ()
        self._unfinished.release()
        self._send(outcome)

    def wait_for(self, awaitable: Awaitable[Any]) -> Any:
        """Has the caller's task await what a host function has returned. Raises if the call must stop meanwhile."""
        wait = self.wait = HostWait(self, awaitable)
        try:
            self._send(wait)
            return wait.serve()
        finally:
            self.wait, self._resumed_at = None, monotonic()

    def _send(self, message: HostWait | Outcome) -> None:
        self.calls.answers_quickly = monotonic() - self._resumed_at < _QUICK_SECONDS
        self._messages.put(message)
        if bell := self._bell:
            self.tell_loop(_ring, bell)

    def tell_loop(self, callback: Callable[..., None], *arguments: Any) -> None:
        """Has the loop call this, unless it is closed."""
        assert self.loop
        with suppress(RuntimeError):
            self.loop.call_soon_threadsafe(callback, *arguments)


def _ring(bell: asyncio.Future[None]) -> None:
    if not bell.done():
        bell.set_result(None)


class HostWait:
    """A worker's wait for one async host function, during which it makes that function's calls back into the VM."""

    def __init__(self, call: AwaitedCall, awaitable: Awaitable[Any]) -> None:
        self.call = call
        self.is_open = True  # Until the host function has ended.
        self._is_given_up = False  # Whether the worker has stopped waiting.
        self._awaitable: Any = awaitable
        self._inbox: Inbox[AwaitedCall | Outcome | None] = Inbox()  # None only wakes the worker.
        self._scope: asyncio.Timeout | None = None  # Cancels the host function.
        self._alarm: asyncio.TimerHandle | None = None

    # On the caller's thread.

    async def await_host_function(self) -> Outcome:
        """Raises only what must end the caller's task, such as its cancellation."""
        if self._is_given_up:
            self.discard()
            return Outcome()
        task: Any = asyncio.current_task()
        cancellations, outer_waits = task.cancelling(), _host_waits.get()
        token = _host_waits.set((*(wait for wait in outer_waits if wait.is_open), self))
        self._wake_at_deadline()
        try:
            async with asyncio.timeout(None) as self._scope:
                outcome = Outcome(await self._awaitable)
        except Exception as error:
            outcome = Outcome(error=error)
        finally:
            if self._alarm:
                self._alarm.cancel()
            self._scope = self._awaitable = self._alarm = None
            with self.call.guard:
                self.is_open = False
            with suppress(ValueError):  # The collector closes an abandoned task in any context.
                _host_waits.reset(token)
        if task.cancelling() > cancellations:  # The host function has swallowed it.
            raise asyncio.CancelledError
        return outcome

    def _wake_at_deadline(self) -> None:
        deadline = self.call.instance.limits.deadline
        if deadline is None:
            return
        if (left := deadline - monotonic()) > 0:
            seconds = min(left + _TIMER_SLACK_SECONDS, _LONGEST_TIMER_SECONDS)
            self._alarm = asyncio.get_running_loop().call_later(seconds, self._wake_at_deadline)
        else:
            self.wake()

    def answer(self, outcome: Outcome) -> None:
        """Lets the guest go on."""
        self._inbox.put(outcome)

    def discard(self) -> None:
        """Drops a host function that has not started. Python would warn that it was never awaited."""
        if isinstance(self._awaitable, CoroutineType):
            self._awaitable.close()

    def _interrupt(self) -> None:
        if self._scope:
            self._scope.reschedule(0)
        else:
            self.discard()

    # On any thread.

    def accept(self, call: AwaitedCall) -> bool:
        """Posts a call of the host function's to the worker. Returns False if the host function has ended."""
        with self.call.guard:
            if self.is_open and self._is_given_up:
                raise RuntimeError("The call that this host function serves has ended")
            if self.is_open:
                self._inbox.put(call)
            return self.is_open

    def call_back(self, work: Callable[[tuple[Any, ...]], Any], arguments: tuple[Any, ...]) -> Any:
        """Makes a plain call for the host function, and blocks until it ends."""
        function = self.call.calls.bind(work)
        call = AwaitedCall(self.call.instance, function, arguments, None, self)
        return call.block_for_result() if self.accept(call) else function(*arguments)

    def needs_this_thread(self) -> bool:
        """Whether the wait cannot end while this thread is blocked."""
        is_over = self._is_given_up or not self.is_open or self._is_loop_closed()
        return not is_over and self.call.thread == native_threads.get_ident()

    def wake(self) -> None:
        """Makes the worker look whether the call must stop."""
        self._inbox.put(None)

    def _is_loop_closed(self) -> bool:
        return self.call.loop is None or self.call.loop.is_closed()

    # On the worker.

    def serve(self) -> Any:
        """Waits for the host function's result."""
        try:
            while not isinstance(item := self._next_item(), Outcome):
                if item:
                    item.run()
                    item.report()
        except BaseException:
            self._give_up()
            raise
        return item.result()

    def _next_item(self) -> AwaitedCall | Outcome | None:
        self.call.instance.limits.wait_slice()  # It pauses the count of processor time, or raises to stop the call.
        if self._is_loop_closed():
            raise asyncio.CancelledError
        return self._inbox.get()

    def _give_up(self) -> None:
        with self.call.guard:
            self._is_given_up = True
        self.call.tell_loop(self._interrupt)
        for item in list(self._inbox.items):
            if isinstance(item, AwaitedCall):
                item.run()  # It fails at once, for the same reason.
                item.report()
