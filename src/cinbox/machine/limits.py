"""The instruction and time limits of a call. Counted code asks for more steps about once a millisecond."""

from __future__ import annotations

from time import monotonic, thread_time

from ..abi.layout import CONTROL
from ..base.errors import InstructionLimitError, LimitError, TimeLimitError
from .deep_stack import here

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..base.options import Options

_FUEL, _HEAP_BUSY, _COLLECTIONS = CONTROL["fuel"], CONTROL["heap_busy"], CONTROL["collections"]
_SLICE = 1 << 20

# The grace of a collection is processor time. A guest can forge the words that ask for it, but gains no more.
_GRACE_SECONDS, _GRACE_SECONDS_PER_BYTE = 0.05, 3e-9
_GRACE_SLICE = 1 << 15
_FINE_SLICE = 1 << 8  # Fewer steps than lie between any two collections.


class Limits:
    def __init__(self, options: Options, words: memoryview) -> None:
        self._words = words
        self.most_steps = options.max_instructions
        self._timeout = options.timeout
        self._first_grant = min(_SLICE, self.most_steps or _SLICE)
        self._most_heap = words[CONTROL["memory_size"]] // 2
        self._granted = 0
        self._grace = (0.0, 0)  # When it ends, and the collection that it was given for.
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
        """What should have stopped a call that returned first."""
        postponed, self.postponed = self.postponed, None
        return postponed or self.overrun()

    @property
    def steps(self) -> int:
        return self._granted - self._words[_FUEL]

    def charge(self, steps: int) -> None:
        """For work that the host does on the program's behalf."""
        self._words[_FUEL] -= steps

    def overrun(self) -> LimitError | None:
        if self.most_steps and self.steps > self.most_steps:
            return InstructionLimitError(f"instruction limit reached ({self.most_steps} steps)")
        return None

    def check_time(self) -> None:
        if self.refusal:
            raise self.refusal()
        if here.stack.interrupted:
            raise KeyboardInterrupt
        if self.deadline is not None and monotonic() >= self.deadline:
            raise TimeLimitError(f"time limit reached ({self._timeout:g} s)")

    def wait_slice(self) -> float:
        """How long a blocking call may wait before it asks again. Raises when it must give up."""
        self.check_time()
        return 0.015 if self.deadline is None else max(0.0, min(0.015, self.deadline - monotonic()))

    def tick(self) -> None:
        if self.postponed:
            if not self._in_grace():
                raise self.postponed
            self._grant(_GRACE_SLICE if self._words[_COLLECTIONS] == self._grace[1] else _FINE_SLICE)
            return
        if error := self.overrun():
            raise error
        self.check_time()
        self._grant(min(_SLICE, self.most_steps - self.steps) if self.most_steps else _SLICE)

    def _grant(self, steps: int) -> None:
        self._granted = self.steps + steps
        self._words[_FUEL] = steps

    def postpone(self, failure: BaseException) -> bool:
        """Whether a collection may finish first, so that the instance stays usable."""
        words = self._words
        if words[_HEAP_BUSY] and not self.postponed:
            heap = min(max(words[CONTROL["heap_end"]] - words[CONTROL["heap_base"]], 0), self._most_heap)
            self._grace = (thread_time() + _GRACE_SECONDS + heap * _GRACE_SECONDS_PER_BYTE, words[_COLLECTIONS])
            self.postponed = failure
        return self.postponed is not None and self._in_grace()

    def _in_grace(self) -> bool:
        return bool(self._words[_HEAP_BUSY]) and thread_time() < self._grace[0]
