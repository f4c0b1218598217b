"""The instruction and time limits of a call.

Counted code spends *fuel*, a unit for each step. It is granted a slice that lasts about a millisecond, and calls `tick`
for the next one. That is where the limits and the clock are checked, so they need neither a thread nor a signal.

To stop in the middle of a collection would damage the heap. So an instance that will be used again gets a *grace*: the
failure is postponed until the collection ends, or until it has had more time than a heap of its size can need.
"""

from __future__ import annotations

import time  # Not every Python has `thread_time`: a browser's lacks it.
from time import monotonic

from ..abi.layout import CONTROL
from ..base.background import blocking_slice, native_threads
from ..base.errors import InstructionLimitError, LimitError, TimeLimitError
from .deep_stack import here

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from ..base.options import Options

    T = TypeVar("T")

_FUEL, _HEAP_BUSY, _STOP_IS_DUE = CONTROL["fuel"], CONTROL["heap_busy"], CONTROL["stop_is_due"]
_TRANSFERRING = CONTROL["transferring"]
_SLICE = 1 << 20
_LONGEST_WAIT_SECONDS = 0.015
_WAIT_SECONDS_PER_THREAD = 0.0001  # Thousands of threads that woke so often would do nothing but contend for the GIL.

# The grace of a collection is processor time. A guest can forge the words that ask for it, but gains no more.
_GRACE_SECONDS, _GRACE_SECONDS_PER_BYTE = 0.05, 3e-9
_GRACE_SLICE = 1 << 15


class Limits:
    """Counts the steps and keeps the clock of one instance. Each call starts them anew."""

    cpu_time: float | None = None  # The processor time of the call, if it is counted: see processor_limits.py.

    def __init__(self, options: Options, words: memoryview) -> None:
        self._words = words
        self.trusts_guest = False  # Whether the program cannot forge the control words.
        self.most_steps = options.max_instructions
        self._timeout = options.timeout
        self._first_grant = min(_SLICE, self.most_steps or _SLICE)
        self._most_heap = words[CONTROL["memory_size"]] // 2
        self._granted = 0  # All the fuel that this call has been given.
        self._grace_ends = 0.0  # In processor time of the thread.
        self.postponed: BaseException | None = None  # What ends the call once a collection is over.
        self.deadline: float | None = None
        self.refusal: Callable[[], BaseException] | None = None  # Ends this call and later ones; any thread may set it.

    def begin(self) -> int:
        """Starts the limits of a call, and returns the fuel that the caller must give it."""
        if self.refusal:
            raise self.refusal()
        if self._timeout is not None:
            self.deadline = monotonic() + self._timeout
        fuel = self._granted = self._first_grant
        return fuel

    def end(self) -> BaseException | None:
        """Ends the limits of a call, and returns what should have stopped it if it returned first."""
        self.leave_transfer()
        return self._take_postponed() or self.overrun()

    def end_call_back(self, failure: BaseException) -> None:
        """A host function may survive the failure of its own call, which must then not strike again."""
        self.leave_transfer()
        if failure is self.postponed and not self._words[_HEAP_BUSY]:
            self._take_postponed()

    def enter_transfer(self) -> None:
        """The guest's work takes no steps until `leave_transfer`. The entry function does the same for a transfer."""
        if self.trusts_guest:
            self._words[_TRANSFERRING] = self._words[_FUEL] << 1 | 1

    def leave_transfer(self) -> None:
        """Puts the fuel back. A guest that was stopped while it converted values has not done so itself."""
        if self._is_transferring():
            self._words[_FUEL] = self._words[_TRANSFERRING] >> 1
        self._words[_TRANSFERRING] = 0

    def _take_postponed(self) -> BaseException | None:
        postponed, self.postponed = self.postponed, None
        if postponed:
            self._words[_STOP_IS_DUE] = 0
        return postponed

    @property
    def steps(self) -> int:
        """How many steps the call has taken."""
        return self._granted - self._words[_FUEL]

    def charge(self, steps: int) -> None:
        """Counts steps for work that the host does on the program's behalf."""
        self._words[_FUEL] -= steps

    def overrun(self) -> LimitError | None:
        """The error to raise if the call has taken too many steps."""
        if self.most_steps and self.steps > self.most_steps:
            return InstructionLimitError(f"instruction limit reached ({self.most_steps} steps)")
        return None

    def check_time(self) -> None:
        """Raises if the call must stop now: it is refused, interrupted or out of time."""
        if self.refusal:
            raise self.refusal()
        if interruption := here.stack.interruption:
            raise interruption
        if self.deadline is not None and monotonic() >= self.deadline:
            raise TimeLimitError(f"time limit reached ({self._timeout:g} s)")

    def wait_slice(self) -> float:
        """How long a blocking call may wait before it asks again. Raises when it must give up."""
        self.check_time()
        return self._slice()

    def _slice(self) -> float:
        longest = max(_LONGEST_WAIT_SECONDS, native_threads._count() * _WAIT_SECONDS_PER_THREAD)
        if self.deadline is None:
            return blocking_slice(longest)
        return blocking_slice(max(0.0, min(longest, self.deadline - monotonic())))

    def uncounted(self, function: Callable[..., T]) -> Callable[..., T]:
        """The embedder's function, made so that its processor time is not the call's."""
        return function

    def counted(self, work: Callable[..., T]) -> Callable[..., T]:
        """Work that an uncounted function asks of the instance, made so that its processor time is the call's."""
        return work

    def resuming(self, handler: Callable[[], None]) -> Callable[[], None]:
        """The handler of an import, made so that processor time is counted again after any wait in it."""
        return handler

    def add_cpu_time(self, seconds: float) -> None:
        """Counts processor time that the guest has spent on another thread than the call's."""

    def tick(self) -> None:
        """Serves a guest whose fuel has run out: grants another slice, or raises to stop it."""
        if self.postponed:
            if not self._in_grace():
                raise self.postponed
            self._grant(_GRACE_SLICE)
            return
        if self._is_transferring():
            self.check_time()
            self._grant(_SLICE)
            return
        if error := self.overrun():
            raise error
        self.check_time()
        self._grant(min(_SLICE, self.most_steps - self.steps) if self.most_steps else _SLICE)

    def _is_transferring(self) -> bool:
        """Whether the guest is converting values. The fuel that it takes then is put back afterwards."""
        return self.trusts_guest and bool(self._words[_TRANSFERRING])

    def _grant(self, steps: int) -> None:
        if not self._is_transferring():
            self._granted = self.steps + steps
        self._words[_FUEL] = steps

    def postpone(self, failure: BaseException) -> bool:
        """Holds a failure back if a collection is under way. Returns whether the guest may go on."""
        words = self._words
        if words[_HEAP_BUSY] and not self.postponed:
            claimed_heap = words[CONTROL["heap_end"]] - words[CONTROL["heap_base"]]
            heap_bytes = min(max(claimed_heap, 0), self._most_heap)
            self._grace_ends = time.thread_time() + _GRACE_SECONDS + heap_bytes * _GRACE_SECONDS_PER_BYTE
            words[_STOP_IS_DUE] = 1
            self.postponed = failure
        return self.postponed is not None and self._in_grace()

    def _in_grace(self) -> bool:
        return bool(self._words[_HEAP_BUSY]) and time.thread_time() < self._grace_ends


def new_limits(options: Options, words: memoryview) -> Limits:
    """The limits that these options ask for."""
    if options.cpu_timeout is None:
        return Limits(options, words)
    from .processor_limits import ProcessorLimits

    return ProcessorLimits(options, words, options.cpu_timeout)
