"""Gives a short program its result before the optimiser would have finished with it.

Optimising an ordinary program takes longer than most of its runs do. So unless its optimised code is cached, the
command first tries it at level 0 with the engine's baseline compiler, for a few milliseconds' worth of steps. Nothing
of that run shows until it has ended well: its output is held, and it has no capability. If it fails in any way, needs
more steps, or would have to wait for input, it is thrown away. The real run then reads the same input, and it alone
reports errors and limits.
The program's warnings show before the trial starts, and not again.
"""

from __future__ import annotations

import os

from ..api.process import Process
from ..base.errors import EngineError, RunError
from ..machine.system import Console
from .command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..machine.limits import Limits

_MOST_STEPS = 5_000_000
_MOST_SECONDS = 0.05  # A call of the host, such as reading the clock, is slow for its few steps.
_MOST_OUTPUT_BYTES = 1 << 20
_STACK_BYTES = 1 << 21
_LONGEST_SOURCE = 1 << 14  # Bytes. The front end runs twice after a failed trial.

# The options that leave a run's result the same at every level, and show nothing of how it was reached.
_PLAIN_OPTIONS = {"sandbox", "allow", "timeout", "seed", "no-cache", "no-warnings", "bounds-check"}


def try_unoptimised(command: Command, console: Console) -> tuple[int, bytes] | None:
    """The exit status and the output; or None, after which `console` gives again the input that the trial has taken."""
    program = command.program
    is_short = program.language in ("cin", "chill") and len(program._sources.data) <= _LONGEST_SOURCE
    if is_short and command.values.keys() <= _PLAIN_OPTIONS and os.name == "posix":  # Elsewhere input cannot be polled.
        return _Trial(command, console).run()
    return None


class _Trial:
    def __init__(self, command: Command, console: Console) -> None:
        self._command = command
        self._read = console.read
        self._taken = bytearray()
        self._arguments = console.arguments
        console.read = self._read_again

    def run(self) -> tuple[int, bytes] | None:
        output = bytearray()
        console = Console(self._read_at_once, output.extend, self._arguments, write_error=_give_up)
        limits = {"max_instructions": _MOST_STEPS, "max_output": _MOST_OUTPUT_BYTES, "stack_size": _STACK_BYTES}
        timeout = min(_MOST_SECONDS, self._command.values.get("timeout", _MOST_SECONDS))
        options: dict[str, Any] = self._command.options | limits | {"timeout": timeout, "allow": (), "console": console}
        options["baseline"] = os.uname().machine == "x86_64"  # An engine that lacks one aborts the process.
        program = self._command.program._at_level(0)
        try:
            with Process(program, **options) as process:
                self._command.warn(program)
                return process.execute(), bytes(output)
        except (RunError, EngineError):  # The baseline compiler refuses vectors on an old processor.
            return None

    def _read_at_once(self, buffer: memoryview, limits: Limits) -> int:
        import select

        try:
            is_ready = bool(select.select([0], [], [], 0)[0])
        except OSError:  # It is closed.
            is_ready = False
        if os.isatty(0) or not is_ready:  # Whoever writes it may be waiting for the output.
            _give_up()
        count = self._read(buffer, limits)
        self._taken += buffer[:count]
        return count

    def _read_again(self, buffer: memoryview, limits: Limits) -> int:
        if not self._taken:
            return self._read(buffer, limits)
        count = min(len(buffer), len(self._taken))
        buffer[:count] = self._taken[:count]
        del self._taken[:count]
        return count


def _give_up(*_: object) -> None:
    raise RunError("The trial cannot do this unseen")
