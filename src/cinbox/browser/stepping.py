"""A recorded run, along which the page moves.

The program is first run to its end, so that the timeline has a length. A *position* is the number of a step, which has
not yet been taken. If the program ends or fails, one more position shows that. A run that is too long or too large is
recorded only so far.
"""

from __future__ import annotations

from time import monotonic
from typing import Any

from ..api.program import Program
from ..base.errors import Error, Location, RunError
from ..base.options import Options
from ..debug.debugger import Debugger
from ..debug.machine import control_word
from ..debug.timeline import Outcome
from .debug_machine import DebugMachine
from .engine import Worker
from .picture import Picture
from .regions import describe_memory
from .replay import Replay
from .running import STEPPED_LANGUAGES, compile_stepped

_MOST_STEPS = 10_000_000
_MOST_SECONDS = 3
_MOST_MEMORY_BYTES = 1 << 24  # Of heap and stack. Each checkpoint is a copy of them.
_MOST_OUTPUT_BYTES = 1 << 22
_SHOWN_OUTPUT_BYTES = 1 << 13


class Recording:
    """Call `record` before any other method, and again when the replay has more input."""

    def __init__(self, worker: Worker, program: Program, options: Options, replay: Replay) -> None:
        """Raises an Error if the program cannot be stepped through, or does not compile."""
        if program.language not in STEPPED_LANGUAGES:
            raise Error("Only CIN and Chill programs can be stepped through", Location(program.name))
        self._worker = worker
        self._sources = program._sources
        self._options = options
        self.replay = replay
        self._compiled, self._info = compile_stepped(self._sources)
        program._require(self._compiled, options, needs_main=True)
        self._machine: DebugMachine | None = None
        self.position = self.last_position = 1
        self._since = 0  # The position that the present one is compared with.

    def record(self) -> None:
        """Runs the program from its start, as far as the recording can go."""
        self.close()
        self._output = bytearray()
        machine = DebugMachine(self._worker, self._sources, self._info, self._options, self.replay)
        self._debugger = Debugger(self._sources, self._compiled, self._info, machine, self._output.extend)
        self._machine = machine
        machine.instance.shows_buffered_output = False  # The journal does.
        timeline, deadline = self._debugger.timeline, monotonic() + _MOST_SECONDS
        timeline.wants_pause = lambda: monotonic() > deadline or self._is_too_large(machine)
        outcome = timeline.run(_MOST_STEPS, watcher=self._debugger.breakpoints)
        machine.instance.limits.refusal = None

        self.is_complete = outcome in (Outcome.END, Outcome.FAILURE)
        self.failure: RunError | None = timeline.failure
        self.status = timeline.status
        self.last_position = timeline.step + self.is_complete
        timeline.wants_pause = lambda: timeline.step >= self.last_position

    def seek(self, position: int) -> None:
        """Chooses the position that `describe` shows."""
        self.position = max(1, min(position, self.last_position))
        self._since = self.position - 1

    def move(self, how: str, breakpoints: list[int]) -> None:
        """Goes "over" the present line, "out" of the present call, or "forward" or "backward" to a breakpoint."""
        debugger, start = self._debugger, self.position
        if start == (1 if how == "backward" else self.last_position):
            return
        debugger.timeline.seek(start)
        debugger.breakpoints.replace(self._path, [(line, "") for line in breakpoints])
        moves = {
            "over": debugger.step_over,
            "out": debugger.step_out,
            "forward": debugger.resume,
            "backward": debugger.reverse,
        }
        moves[how]()
        self.seek(debugger.timeline.step + (not debugger.timeline.is_at_step))
        if how in ("over", "out"):
            self._since = start

    def describe(self, unfolded: dict[str, int]) -> dict[str, Any]:
        """All that the page shows of the present position. `unfolded` is as for a `Picture`."""
        assert self._machine
        before = self._picture_at(self._since, unfolded) if self._since else None
        picture = self._picture_at(self.position, unfolded)
        if before:
            picture.mark_changes(before)
        printed = self._debugger.timeline.journal.output_size
        return {
            "position": self.position,
            "lastPosition": self.last_position,
            "isComplete": self.is_complete,
            "line": picture.line,
            "previousLine": before.line if before else 0,
            "output": self._output[max(0, printed - _SHOWN_OUTPUT_BYTES) : printed].decode(errors="replace"),
            "frames": picture.frames,
            "objects": [*picture.objects.values()],
            "memory": describe_memory(self._machine.instance, picture.places),
        }

    def close(self) -> None:
        """Frees the program's memory."""
        if self._machine:
            self._machine.instance.close()
            self._machine = None

    @property
    def _path(self) -> str:
        main = self._compiled.files[0]
        return main.path or main.name

    def _picture_at(self, position: int, unfolded: dict[str, int]) -> Picture:
        assert self._machine
        self._debugger.timeline.seek(position)
        return Picture(self._machine, self._debugger.stack, self._info, self._path, unfolded)

    def _is_too_large(self, machine: DebugMachine) -> bool:
        heap = control_word(machine, "heap_end") - control_word(machine, "heap_base")
        stack = control_word(machine, "stack_top") - control_word(machine, "stack_pointer")
        is_stopped = machine.instance.limits.refusal is not None
        return is_stopped or heap + stack > _MOST_MEMORY_BYTES or len(self._output) > _MOST_OUTPUT_BYTES
