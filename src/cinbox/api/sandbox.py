"""What a Process and a VM have in common: one instance, its streams, and what it has used."""

from __future__ import annotations

import io

from ..abi.compiled import COLLECTORS
from ..abi.host_calls import CAPABILITIES
from ..base.options import Options
from ..base.source import encode
from ..machine.instance import Instance
from ..machine.system import Console

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

    from ..machine.fast_memory import FastMemory
    from .program import Program


def checked_options(given: dict[str, Any]) -> Options:
    options = Options(**given)
    if options.gc not in COLLECTORS:
        raise ValueError(f"gc must be one of {', '.join(COLLECTORS)}, not {options.gc!r}")
    if unknown := options.allow.difference(CAPABILITIES):
        raise ValueError(f"allow takes {', '.join(CAPABILITIES)}, not {min(unknown)!r}")
    return options


class Sandbox:
    def __init__(self, program: Program, options: Options, stack_bytes: int, callable: bool) -> None:
        self.program = program
        self._output = io.BytesIO()
        executable = program._executable(options, stack_bytes, callable)
        self._instance = Instance(executable, options, options.console or self._console(options), stack_bytes)

    def _console(self, options: Options) -> Console:
        stdin = io.BytesIO(options.stdin)
        arguments = [encode(argument) for argument in options.args]
        return Console(lambda buffer, limits: stdin.readinto(buffer), self._output.write, arguments)

    @property
    def stdout(self) -> bytes:
        """The output so far, unless the `stdout` option sends it elsewhere."""
        return self._output.getvalue()

    @property
    def instructions(self) -> int | None:
        """The steps of the last call, or None if they are not counted."""
        return self._instance.limits.steps if self._instance.options.counted else None

    @property
    def resident_bytes(self) -> int:
        """The bytes of the program's memory that are in use."""
        return self._instance.resident_bytes()

    @property
    def memory(self) -> FastMemory:
        """The program's `[0, mem_size)`."""
        return self._instance.memory

    def close(self) -> None:
        self._instance.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()
