"""The instruction and time limits of a call. Counted code asks for more steps about once a millisecond."""

from __future__ import annotations

from time import monotonic

from ..abi.layout import CONTROL
from ..base.errors import InstructionLimitError, LimitError, TimeLimitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..base.options import Options

_FUEL, _HEAP_BUSY, _MEMORY_SIZE = CONTROL["fuel"], CONTROL["heap_busy"], CONTROL["memory_size"]
_SLICE = 1 << 20
_GRACE_SLICE = 1 << 12
_GRACE_STEPS_PER_BYTE = 32


class Limits:
    def __init__(self, options: Options, words: memoryview) -> None:
        self._words = words
        self._most_steps = options.max_instructions
        self._timeout = options.timeout
        self._first_grant = min(_SLICE, self._most_steps or _SLICE)
        self._most_grace = words[_MEMORY_SIZE] * _GRACE_STEPS_PER_BYTE
        self._granted = self._grace = 0
        self.deadline: float | None = None
        self.interrupted = False  # Set from another thread.

    def begin(self) -> None:
        self._granted = self._words[_FUEL] = self._first_grant
        self._grace = 0
        if self._timeout is not None:
            self.deadline = monotonic() + self._timeout

    @property
    def steps(self) -> int:
        return self._granted - self._words[_FUEL]

    def charge(self, steps: int) -> None:
        """For work that the host does on the program's behalf."""
        self._words[_FUEL] -= steps

    def overrun(self) -> LimitError | None:
        if self._most_steps and self.steps > self._most_steps:
            return InstructionLimitError(f"instruction limit reached ({self._most_steps} steps)")
        return None

    def check_time(self) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        if self.deadline is not None and monotonic() >= self.deadline:
            raise TimeLimitError(f"time limit reached ({self._timeout:g} s)")

    def wait_slice(self) -> float:
        """How long a blocking call may wait before it asks again. Raises when it must give up."""
        self.check_time()
        return 0.015 if self.deadline is None else max(0.0, min(0.015, self.deadline - monotonic()))

    def tick(self) -> None:
        steps = self.steps
        if self._words[_HEAP_BUSY] and self._grace < self._most_grace:
            grant = _GRACE_SLICE << 6  # A collection is let finish, unless a corrupted heap keeps it going.
            self._grace += grant
        else:
            if error := self.overrun():
                raise error
            self.check_time()
            grant = min(_SLICE, self._most_steps - steps) if self._most_steps else _SLICE
        self._granted = steps + grant
        self._words[_FUEL] = grant
