"""What a command line asks for, in the terms of the API."""

from __future__ import annotations

import os
import sys

from ..abi.compiled import ASSEMBLY
from ..api.program import Program, load
from ..base.errors import Error
from ..base.files import write_atomically
from ..base.options import CAPABILITIES
from .arguments import CommandLine
from .log import Log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_INSTANCE_OPTIONS = ("mem-size", "max-instructions", "timeout", "max-output", "seed", "gc", "collect-always")


class Command(CommandLine):
    """A parsed command line, with its log and the program that it names."""

    def __init__(self, words: list[str]) -> None:
        super().__init__(words)
        self._program: Program | None = None
        self._has_advised = False
        self._wants_warnings = "no-warnings" not in self.values
        level = "DEBUG" if "debug" in self.values else self.values.get("log-level", "WARNING")
        if log_file := self.values.get("log-file"):
            self._spare_program(log_file)
        self.log = Log(level, log_file)

    @property
    def path(self) -> str:
        """The program's file. Raises Error if none was given."""
        if not self.positional:
            raise Error("No PROGRAM given", hint="cinbox --help lists the options")
        return self.positional[0]

    @property
    def program(self) -> Program:
        """Read when it is first asked for, and not yet compiled."""
        if not self._program:
            checks = [name for name, _ in self.given if name.endswith("bounds-check")]
            self._program = load(
                self.path,
                folders=() if "sandbox" in self.values else None,
                optimize=self.values.get("optimize", 2),
                bounds_check=checks[-1:] != ["no-bounds-check"],
                host_names=self.all("host-name"),
                strict="strict" in self.values,
                cache="no-cache" not in self.values,
                lazy=True,
            )
            self._program._measure("profile" in self.values, "coverage" in self.values)
        return self._program

    @property
    def options(self) -> dict[str, Any]:
        """The options for the program's `Process`. Ctrl-C ends the command, so the code need not be interruptible."""
        chosen = {name.replace("-", "_"): self.values[name] for name in _INSTANCE_OPTIONS if name in self.values}
        trusted = "sandbox" not in self.values
        allow = CAPABILITIES if trusted else self.all("allow")
        if trusted and self.values.get("optimize", 2) >= 3:
            trusted = self._can_run_natively()
        return {**chosen, "allow": allow, "trusted": trusted, "interruptible": False, "owns_process": True}

    def _can_run_natively(self) -> bool:
        from ..machine.native import OBSTACLE

        if OBSTACLE and not self._has_advised:
            print(f"cinbox: {OBSTACLE}", file=sys.stderr)
            self._has_advised = True
        return not OBSTACLE

    def warn(self, program: Program) -> None:
        """Shows the warnings of the program, at any level of optimisation, unless they have been shown."""
        if self._wants_warnings and (warnings := program.warnings):
            from .render import show_warnings

            show_warnings(warnings)
        self._wants_warnings = False

    @property
    def image(self) -> str | None:
        """The file that --crom names, if the program can use it."""
        if "crom" in self.values and self.program.language not in ASSEMBLY:
            self.log.warning(f"--crom {self.values.pop('crom')} is ignored: only .asm and .pl programs load an image")
        return self.values.get("crom")

    def beside_program(self, suffix: str) -> str:
        """The program's path with another suffix."""
        return os.path.splitext(self.path)[0] + suffix

    def output_path(self, suffix: str) -> str:
        """The file that -o names, or else PROGRAM with this suffix."""
        return self.values.get("output") or self.beside_program(suffix)

    def write(self, path: str, pieces: Iterable[bytes], mode: int = 0o666) -> None:
        """Writes a file atomically, but never over the program itself."""
        self._spare_program(path)
        try:
            write_atomically(path, pieces, mode)
        except OSError as error:
            raise Error(f"Cannot write '{path}': {error.strerror}") from None

    def _spare_program(self, path: str) -> None:
        if self.positional and os.path.realpath(path) == os.path.realpath(self.path):
            raise Error(f"Cannot write '{path}': it is the program itself", hint="name another file")
