"""A program under a debugger, moved in the ways that a person asks for.

    compiled, info = compile_for_debugging(sources)
    debugger = Debugger(sources, compiled, info, machine, on_output)
    debugger.breakpoints.replace(path, [(12, "i == 5")])
    debugger.resume()
    frame = next(debugger.stack.frames())
    debugger.stack.locals(frame)["i"].text

Every method that moves the program returns why it has stopped. `timeline.seek` goes to any step by its number.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import islice
from typing import NamedTuple

from ..abi.compiled import Compiled, Sources
from ..ir.debug_info import DebugInfo, Filter, Site
from .breakpoints import Breakpoints
from .evaluation import Evaluator, language_at
from .expressions import parse
from .machine import Machine
from .stack import Frame
from .timeline import NEVER, Outcome, Timeline
from .values import Value


class _Position(NamedTuple):
    """A place on the timeline: a step, or from there the return to the frame at an address."""

    step: int
    frame: int | None = None


class Debugger:
    """It starts before the program's first step. A program that has failed or ended can only go back."""

    def __init__(
        self,
        sources: Sources,
        compiled: Compiled,
        info: DebugInfo,
        machine: Machine,
        on_output: Callable[[bytes], None],
    ) -> None:
        self.timeline = Timeline(sources, compiled, info, machine, on_output)
        self.stack = self.timeline.stack
        self.breakpoints = Breakpoints(info, self.stack, sources.language)
        self._language = sources.language
        self._stepped_from: list[_Position] = []  # For each step that the user has taken since last resuming.

    def evaluate(self, text: str, frame: Frame | None) -> Value:
        """The value of an expression in a frame, or among the globals. Raises an ExpressionError."""
        language = language_at(frame.site, self._language) if frame else self._language
        return Evaluator(self.stack, self.timeline.info, frame, language).value(parse(text, language))

    def resume(self) -> Outcome:
        """Runs to a breakpoint."""
        self._stepped_from.clear()
        return self._ready_to_step_back(self._run())

    def step_in(self) -> Outcome:
        """Runs to the next statement, in whichever function that is."""
        self._note_position()
        outcome = self._run(self.timeline.step + 1)
        return Outcome.STEP if outcome is Outcome.BREAKPOINT else outcome

    def step_over(self) -> Outcome:
        """Runs to the next statement of this call, or else to its return."""
        self._note_position()
        frame, caller = self._innermost_two()
        while True:
            outcome = self._run(self.timeline.step + 1, caller)
            if outcome not in (Outcome.STEP, Outcome.BREAKPOINT):
                return outcome
            _, new_caller = self._innermost_two()
            if not (frame and new_caller and new_caller.address == frame.address):
                return Outcome.STEP
            if outcome is Outcome.STEP:
                outcome = self._run(frame=frame)
            if outcome is not Outcome.RETURN:
                return outcome

    def step_out(self) -> Outcome:
        """Runs until this call has returned."""
        self._note_position()
        _, caller = self._innermost_two()
        return self._run(frame=caller)

    def step_back(self) -> Outcome:
        """Undoes the user's last step. Without one, goes to the statement before, in this call or else in a caller."""
        step, frame = self._stepped_from.pop() if self._stepped_from else _Position(self._previous_statement())
        outcome = self.timeline.seek(step)
        has_arrived = outcome is Outcome.STEP and self.timeline.step == step  # It may lie in the forgotten past.
        return self.timeline.run(frame=frame) if frame and has_arrived else outcome

    def reverse(self) -> Outcome:
        """Goes back to the last breakpoint that was passed, or else to the first step."""
        self._stepped_from.clear()
        timeline = self.timeline
        last = timeline.step - 1 if timeline.is_at_step else timeline.step
        while self.breakpoints.sites and (checkpoint := timeline.checkpoints.latest(last)):
            timeline.rewind_to(checkpoint)
            hits = _Hits(self.breakpoints, timeline)
            self._ask_here(hits)
            if checkpoint.step < last and timeline.run(last, watcher=hits) is Outcome.PAUSE:
                return Outcome.PAUSE
            if hits.last:
                timeline.seek(hits.last)
                return self._ready_to_step_back(Outcome.BREAKPOINT)
            last = checkpoint.step - 1
        return timeline.seek(1)

    def _ask_here(self, hits: _Hits) -> None:
        """A run does not ask about the step that it starts at."""
        frame, _ = self._innermost_two()
        if frame and frame.site in hits.sites:
            hits.stops_at(frame.site, frame.address)

    def _run(self, until: int = NEVER, frame: Frame | None = None) -> Outcome:
        return self.timeline.run(until, frame.address if frame else None, self.breakpoints)

    def _innermost_two(self) -> tuple[Frame | None, Frame | None]:
        frame, caller, *_ = *islice(self.stack.frames(), 2), None, None
        return frame, caller

    def _note_position(self) -> None:
        frame, _ = self._innermost_two()
        if frame:
            self._stepped_from.append(
                _Position(self.timeline.step, None if self.timeline.is_at_step else frame.address)
            )

    def _previous_statement(self) -> int:
        if self.timeline.outcome is Outcome.END:
            return max(self.timeline.step, 1)
        started = next(filter(None, map(self.stack.started, self.stack.frames())), 0)
        return started or max(self.timeline.step - 1, 1)

    def _ready_to_step_back(self, outcome: Outcome) -> Outcome:
        if outcome is not Outcome.END:
            self.timeline.prepare_to_seek(self._previous_statement())
        return outcome


class _Hits:
    """A watcher that never stops, and notes the last step at which the breakpoints would have."""

    def __init__(self, breakpoints: Breakpoints, timeline: Timeline) -> None:
        self._breakpoints = breakpoints
        self._timeline = timeline
        self.last = 0

    @property
    def sites(self) -> Collection[Site]:
        return self._breakpoints.sites

    @property
    def filter(self) -> Filter | None:
        return self._breakpoints.filter

    def stops_at(self, site: Site, frame: int) -> bool:
        if self._breakpoints.stops_at(site, frame):
            self.last = self._timeline.step
        return False
