"""What a command line asks for, in the terms of the API."""

from __future__ import annotations

import os

from ..abi.host_calls import CAPABILITIES
from ..api.program import Program, read_sources
from ..base.errors import Error
from ..base.files import write_atomically
from ..base.options import Options
from .arguments import CommandLine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_INSTANCE_OPTIONS = ("mem-size", "max-instructions", "timeout", "max-output", "seed", "gc", "collect-always")


class Command(CommandLine):
    _program: Program | None = None

    @property
    def path(self) -> str:
        if not self.positional:
            raise Error("No PROGRAM given", hint="cinbox --help lists the options")
        return self.positional[0]

    @property
    def program(self) -> Program:
        """Read when it is first asked for, and not yet compiled."""
        if not self._program:
            sources = read_sources(self.path, confined="sandbox" in self.values)
            checks = [name for name, _ in self.given if name.endswith("bounds-check")]
            sources.bounds_check = checks[-1:] != ["no-bounds-check"]
            sources.strict = "strict" in self.values
            self._program = Program(sources, self.values.get("optimize", 2), cache="no-cache" not in self.values)
        return self._program

    @property
    def options(self) -> Options:
        chosen = {name.replace("-", "_"): self.values[name] for name in _INSTANCE_OPTIONS if name in self.values}
        return Options(allow=self.all("allow") if "sandbox" in self.values else CAPABILITIES, **chosen)

    def beside_program(self, suffix: str) -> str:
        return os.path.splitext(self.path)[0] + suffix

    def output_path(self, suffix: str) -> str:
        """The file that -o names, or else PROGRAM with this suffix."""
        return self.values.get("output") or self.beside_program(suffix)

    def write(self, path: str, pieces: Iterable[bytes], mode: int = 0o666) -> None:
        """Writes a file atomically, but never over the program itself."""
        if os.path.realpath(path) == os.path.realpath(self.path):
            raise Error(f"Cannot write '{path}': it is the program itself", hint="name another file with -o")
        try:
            write_atomically(path, pieces, mode)
        except OSError as error:
            raise Error(f"Cannot write '{path}': {error.strerror}") from None
