"""Runs the program: what a command line does unless an action ends it first."""

from __future__ import annotations

import gc
import sys
from time import perf_counter, sleep

from ..api.process import Process
from ..base.errors import Location, RunError, TimeLimitError
from .background import Overdue, in_background
from .command import Command
from .streams import process_console

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..machine.system import Console

# A program notices its own time limit, and names the line, unless it is blocked where it cannot look at the clock.
_SECONDS_OVERDUE = 0.25
_SECONDS_TO_STOP, _SECONDS_TO_FLUSH, _SECONDS_TO_KILL = 0.02, 0.03, 2

# A collection takes 2 ms however little there is to free, so there is none after a compilation that leaves fewer
# objects than this, which is a few megabytes. While Python's collector is off, its first count is that of such objects.
_MOST_OBJECTS_LEFT = 50_000


def run(command: Command) -> int:
    """Compiles or loads the program, runs it, and returns its exit status."""
    log, phases = command.log, _Phases(command)
    for word in command.stray:
        log.warning(f"cinbox has no option {word}, so it goes to the program; put it after -- to say so")
    console = process_console(command.positional[1:])
    if not command.program._is_cached(**command.options) and (status := _try_first(command, console)) is not None:
        return status
    process = in_background(lambda: _start(command, console, phases))
    if log.wants_detail:
        log.debug(process.usage().describe_layout())
    log.info(f"Running {command.path}")
    try:
        status = _execute_and_measure(command, process)
    except RunError:
        _finish(command, process, phases)
        raise
    _finish(command, process, phases)
    log.info(f"Finished with status {status}")
    return status


def _try_first(command: Command, console: Console) -> int | None:
    """The exit status, if a trial without the optimiser has given the result."""
    from .trial import try_unoptimised

    outcome = in_background(lambda: try_unoptimised(command, console))
    if outcome is None:
        return None
    status, output = outcome
    try:
        in_background(lambda: console.write(memoryview(output)), command.values.get("timeout", float("inf")))
    except Overdue:
        raise _overdue(command) from None
    return status


def _overdue(command: Command) -> TimeLimitError:
    return TimeLimitError(f"time limit reached ({command.values['timeout']:g} s)", Location(command.path))


def _start(command: Command, console: Console, phases: _Phases) -> Process:
    command.program.prepare(phases.end, **command.options)
    command.warn(command.program)
    process = Process(command.program, console=console, **command.options)
    if command.image:
        process.load_image(command.image)
        command.log.info(f"Loaded the memory from {command.image}")
    if phases.has_collected:
        _release_memory()
    if "parse" in phases.seconds:
        command.log.info(f"Compiled {command.path}")
    else:
        command.log.info(f"Loaded {command.path} from the cache")
    phases.end("load")
    gc.freeze()  # Or the collector would begin by walking all that was imported.
    gc.enable()
    return process


def _release_memory() -> None:
    """The C library keeps what the compilers freed, unless it is asked."""
    import ctypes

    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _execute_and_measure(command: Command, process: Process) -> int:
    if "profile" not in command.values and "coverage" not in command.values:
        return _execute(command, process)
    from .measuring import measuring

    with measuring(command, process):
        return _execute(command, process)


def _execute(command: Command, process: Process) -> int:
    timeout = command.values.get("timeout", float("inf"))
    try:
        return in_background(process.execute, timeout + _SECONDS_OVERDUE)
    except KeyboardInterrupt:
        _keep_output(process)
        raise
    except Overdue:
        _keep_output(process)
        raise _overdue(command) from None


def _keep_output(process: Process) -> None:
    """It takes a moment at most, so another Ctrl-C does not cut it short: `timeout`, for one, sends two."""
    while True:
        try:
            return _stop_and_flush(process)
        except KeyboardInterrupt:
            pass


def _stop_and_flush(process: Process) -> None:
    """A program that prints stops by itself and flushes. For one that is silent, or blocked, we do what we can."""
    process.stop_at_next_output()
    sleep(_SECONDS_TO_STOP)
    give_up_at = perf_counter() + _SECONDS_TO_KILL
    while process.runs_command and perf_counter() < give_up_at:
        sleep(0.002)
    try:
        in_background(process.flush, _SECONDS_TO_FLUSH)
    except (Overdue, BrokenPipeError):
        pass


def _finish(command: Command, process: Process, phases: _Phases) -> None:
    phases.end("run")
    if "save" in command.values:
        path = command.beside_program(".crom")
        in_background(lambda: command.write(path, process.image(compress="no-compress" not in command.values)))
        command.log.info(f"Saved the memory to {path}")
    if command.log.wants_detail:
        for name, seconds in phases.seconds.items():
            command.log.debug(f"{name}: {seconds * 1000:.1f} ms")
        for line in process.usage().describe_state():
            command.log.debug(line)
    if "stats" in command.values:
        from .stats import show_stats

        show_stats(process.usage(), phases.seconds, phases.resident)


class _Phases:
    """How long each phase took, and for `--stats` the size of the process at its end."""

    def __init__(self, command: Command) -> None:
        self.seconds: dict[str, float] = {}
        self.resident: dict[str, tuple[int, int] | None] = {}
        self.has_collected = False
        self._measures_memory = "stats" in command.values
        self._started = perf_counter()

    def end(self, name: str) -> None:
        """Ends the phase of this name, and starts the next."""
        if name == "compile" and gc.get_count()[0] > _MOST_OBJECTS_LEFT:
            gc.collect()  # The IR is full of cycles, and the engine's compiler is about to need the room.
            self.has_collected = True
        self.seconds[name] = perf_counter() - self._started
        if self._measures_memory:
            from .stats import process_size

            self.resident[name] = process_size()
        self._started = perf_counter()
