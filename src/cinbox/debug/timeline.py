"""One run of a program as a line of numbered steps, along which the debugger moves in both directions.

The code counts its steps on a clock, and each step asks the host when the clock has reached that step's *limit*. The
limit is 0 for a step with a breakpoint, and for the others it is the end of the present slice. Between slices the
timeline takes checkpoints, and lets its owner pause. The past is reached by restoring a checkpoint and running on.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from enum import Enum
from itertools import islice
from time import perf_counter
from typing import Protocol

from ..abi.compiled import MAIN, Compiled, Sources
from ..abi.layout import WORD
from ..base.errors import Exited, RunError
from ..compiler.debugging import compile_for_debugging
from ..ir.debug_info import (
    AT_STEP,
    CLOCK,
    FILTERED_LIMIT,
    FRAME_SITE,
    HAS_ENDED,
    LIMITS,
    RESUME,
    RETURN_TO,
    STATUS,
    DebugInfo,
    Filter,
    Site,
)
from .checkpoints import Checkpoint, Checkpoints
from .journal import Journal
from .machine import Machine, control_word, read_word, write_word
from .stack import Stack

NEVER = 1 << 62

_FIRST_SLICE, _LONGEST_SLICE = 1 << 8, 1 << 22  # In steps.
_SLICE_SECONDS = 0.002
_CHECKPOINT_SECONDS = 0.02  # The running time between two checkpoints,
_RUNNING_PER_COPYING = 4  # unless copying would then take too large a share.
_QUICK_REPLAY_SECONDS = 0.03
_MOST_FRAMES_NOTED = 32
_MOST_NEEDLESS_STOPS = 4000  # After this many, compiling the conditions into the program is the quicker way.


class Outcome(Enum):
    """Why a run has stopped."""

    STEP = "step"  # It is at the step that was asked for.
    BREAKPOINT = "breakpoint"
    RETURN = "return"  # It has returned to the frame that was asked for, and is in the middle of a statement.
    PAUSE = "pause"
    FAILURE = "failure"
    END = "end"


class Watcher(Protocol):
    """Decides at which steps a run stops."""

    @property
    def sites(self) -> Collection[Site]:
        """The steps that it wants to be asked about."""

    @property
    def filter(self) -> Filter | None:
        """What may be compiled into the program, so that it is asked less often."""

    def stops_at(self, site: Site, frame: int) -> bool:
        """Whether to stop at one of its sites. `frame` is the address of the innermost frame."""


class _Halt(Exception):
    """Ends the engine's call at a step. Without an outcome, the run goes on with new code."""

    def __init__(self, outcome: Outcome | None) -> None:
        self.outcome = outcome


class Timeline:
    """A program that is stopped, except during `run` and `seek`. It starts before its first step."""

    def __init__(
        self,
        sources: Sources,
        compiled: Compiled,
        info: DebugInfo,
        machine: Machine,
        on_output: Callable[[bytes], None],
    ) -> None:
        self.info = info
        self.machine = machine
        self.stack = Stack(machine, info)
        self.journal = Journal(machine, on_output)
        self.first_step = 1  # The earliest that can still be reached.
        self.outcome: Outcome | None = None  # Of the last run.
        self.failure: RunError | None = None  # With the outcome FAILURE.
        self.status = 0  # With the outcome END.
        self.wants_pause: Callable[[], bool] = lambda: False  # Asked between the slices of a run that has a watcher.

        self._sources = sources
        self._compiled = compiled
        self._filter: Filter | None = None  # What the code has compiled in,
        self._filtered: set[Site] = set()  # and at which steps.
        self._needless_stops = 0
        self.checkpoints = Checkpoints(machine, machine.load(compiled, self._on_import))

        # Of the run that is under way.
        self._until = NEVER
        self._watcher: Watcher | None = None
        self._slice = _FIRST_SLICE
        self._slice_end = 0
        self._slice_began = 0.0
        self._is_interrupted = False

        self._base: Checkpoint | None = None  # The last one before the present,
        self._replay_seconds = 0.0  # and the running time from there.
        self._copying_seconds = 0.0  # What the last checkpoint took.

    @property
    def step(self) -> int:
        """The number of the step that the program is at, or has last passed. The first is 1."""
        return self._state(CLOCK)

    @property
    def is_at_step(self) -> bool:
        """Whether the program is just before a statement."""
        return self.outcome in (Outcome.STEP, Outcome.BREAKPOINT, Outcome.PAUSE)

    def run(self, until: int = NEVER, frame: int | None = None, watcher: Watcher | None = None) -> Outcome:
        """Runs on to the step `until`, or until the frame at this address is the innermost again.

        It stops sooner at the watcher's wish, at a failure and at the end. It must not have failed or ended already.
        """
        self._until, self._watcher = until, watcher
        outcome = None
        while outcome is None:
            outcome = self._enter(frame)
        self.outcome = outcome
        self.journal.show_buffered_output()
        return outcome

    def seek(self, step: int) -> Outcome:
        """Goes to a step, earlier or later. The outcome is STEP, unless the program fails or ends before that.

        A step before `first_step` means that one.
        """
        step = max(step, self.first_step)
        base = self.checkpoints.latest(step)
        if self.outcome and not base:  # It has failed or ended without a step.
            return self.outcome
        can_run_on = self.step <= step if self.is_at_step else self.outcome is Outcome.RETURN and self.step < step
        if base and not (can_run_on and base.step <= self.step):
            self.rewind_to(base)
        is_slow = True
        while self.step < step:  # A long way is gone in legs, which leave checkpoints ever closer to the step.
            began = perf_counter()
            goal = step - (step - self.step) // 8 if is_slow else step
            if self.run(goal) is not Outcome.STEP:
                break
            is_slow = perf_counter() - began > _QUICK_REPLAY_SECONDS
            if is_slow and self._base and self._base.step < goal:
                self._take_checkpoint()
        self.outcome = Outcome.STEP if self.is_at_step else self.outcome
        assert self.outcome
        return self.outcome

    def rewind_to(self, checkpoint: Checkpoint) -> None:
        """Goes to the step of a checkpoint."""
        self.checkpoints.restore(checkpoint)
        self.journal.return_to(checkpoint.mark)
        self._base, self._replay_seconds = checkpoint, 0.0
        self.outcome, self.failure = Outcome.STEP, None

    def prepare_to_seek(self, step: int) -> None:
        """Makes sure now that a later `seek` of an earlier step will be quick."""
        base = self._base
        if not base or (base.step <= step and self._replay_seconds < _QUICK_REPLAY_SECONDS):
            return
        nearest = self.checkpoints.latest(step)
        if nearest and step - nearest.step < _FIRST_SLICE:
            return
        present = self.checkpoints.capture(self.step, self.journal.mark)
        outcome, failure, seconds = self.outcome, self.failure, self._replay_seconds
        self.seek(step)
        self.rewind_to(present)
        self._base = self.checkpoints.latest(present.step)
        self.outcome, self.failure, self._replay_seconds = outcome, failure, seconds if self._base is base else 0.0

    def interrupt(self) -> None:
        """Ends the slice at the next step. Any thread may call it, which keeps slices short when steps become slow."""
        self._is_interrupted = True
        self.machine.write(self.info.state.address + FILTERED_LIMIT, bytes(WORD * (self.info.step_count + 1)))

    def _enter(self, frame: int | None) -> Outcome | None:
        machine, exports = self.machine, self._compiled.exports
        write_word(machine, self.info.state.address + RETURN_TO, frame or control_word(machine, "stack_top"))
        self._slice = _FIRST_SLICE
        self._start_slice()
        try:
            machine.run(exports[RESUME if self.step else MAIN].number)
        except _Halt as halt:
            outcome = halt.outcome
        except Exited as exited:
            outcome, self.status = Outcome.END, exited.status
        except RunError as error:
            outcome, self.failure = Outcome.FAILURE, error
            self._correct_clock()
        else:
            outcome = Outcome.END if self._state(HAS_ENDED) else Outcome.RETURN
            self.status = self._state(STATUS) & 0xFF
        self._replay_seconds += perf_counter() - self._slice_began
        if outcome is None:
            self._compile_filter()
        return outcome

    def _correct_clock(self) -> None:
        """A failure in the runtime leaves the latest steps only in the frame, and one while resuming a complement."""
        clock, frame = self._state(CLOCK), next(self.stack.frames(), None)
        step = max(clock, ~clock, self.stack.started(frame) if frame else 0)
        write_word(self.machine, self.info.state.address + CLOCK, step)

    def _on_import(self, number: int) -> None:
        imported = self._compiled.imports[number]
        if imported.name == AT_STEP:
            self._at_step()
        else:
            self.journal.serve(number, imported)
            if self.journal.is_full:
                self.interrupt()

    def _at_step(self) -> None:
        step, watcher = self._state(CLOCK), self._watcher
        if not self._base:
            self._take_checkpoint()
        if self.journal.is_full:
            self._forget_distant_past()
        if watcher and watcher.sites:
            frame = control_word(self.machine, "stack_pointer")
            site = self.info.sites[read_word(self.machine, frame + FRAME_SITE) & 0xFFFFFFFF]
            if site in watcher.sites and watcher.stops_at(site, frame):
                raise _Halt(Outcome.BREAKPOINT)
        if step >= self._until:
            raise _Halt(Outcome.STEP)
        if step >= self._slice_end or self._is_interrupted:
            self._end_slice(step)
        elif watcher:
            self._needless_stops += 1
            if self._needless_stops >= _MOST_NEEDLESS_STOPS and watcher.filter not in (None, self._filter):
                raise _Halt(None)

    def _end_slice(self, step: int) -> None:
        seconds = perf_counter() - self._slice_began
        self._slice = min(2 * self._slice, _LONGEST_SLICE) if seconds < _SLICE_SECONDS else max(self._slice // 2, 1)
        self._replay_seconds += seconds
        if (latest := self.checkpoints.latest(step)) is not self._base:  # A replay has passed it.
            self._base, self._replay_seconds = latest, 0.0
        elif self._replay_seconds > max(_CHECKPOINT_SECONDS, _RUNNING_PER_COPYING * self._copying_seconds):
            self._take_checkpoint()
        self.journal.show_buffered_output()
        is_paused = bool(self._watcher) and self.wants_pause()
        self._start_slice()
        if is_paused:
            raise _Halt(Outcome.PAUSE)

    def _start_slice(self) -> None:
        """Sets the limits of all the steps."""
        watcher = self._watcher
        self._is_interrupted = False
        self._slice_end = min(self.step + self._slice, self._until) if self._base else 1
        limit = self._slice_end.to_bytes(WORD, "little")
        limits = bytearray(limit * self.info.step_count)
        uses_filter = bool(watcher and self._filter and watcher.filter is self._filter)
        for site in watcher.sites if watcher else ():
            if site.step_number is not None and not (uses_filter and site in self._filtered):
                limits[WORD * site.step_number : WORD * (site.step_number + 1)] = bytes(WORD)
        self.machine.write(self.info.state.address + LIMITS, bytes(limits))
        self.machine.write(self.info.state.address + FILTERED_LIMIT, bytes(WORD) if uses_filter else limit)
        self._slice_began = perf_counter()

    def _take_checkpoint(self) -> None:
        began = perf_counter()
        self._base = self.checkpoints.capture(self.step, self.journal.mark)
        for frame in islice(self.stack.frames(), _MOST_FRAMES_NOTED):
            self.checkpoints.note_statement(self.stack.started(frame), self.step)
        self.checkpoints.keep(self._base)
        self._copying_seconds, self._replay_seconds = perf_counter() - began, 0.0

    def _forget_distant_past(self) -> None:
        """Halves the journal, by giving up the earliest checkpoints."""
        self._take_checkpoint()
        wanted = self.journal.size // 2
        while self.journal.size > wanted:
            earliest = self.checkpoints.drop_earliest()
            self.journal.forget_before(earliest.mark)
            self.first_step = earliest.step

    def _compile_filter(self) -> None:
        """Changes the code under the stopped program for code with the watcher's filter."""
        assert self._watcher
        self._filter, self._needless_stops = self._watcher.filter, 0
        present = self.checkpoints.capture(self.step, self.journal.mark)
        self._compiled, info = compile_for_debugging(self._sources, self._filter)
        self._filtered = {site for site, new in zip(self.info.sites, info.sites, strict=True) if new.is_filtered}
        self.machine.load(self._compiled, self._on_import)
        self.checkpoints.restore(present)

    def _state(self, offset: int) -> int:
        return read_word(self.machine, self.info.state.address + offset)
