"""Running a program from start to end."""

from __future__ import annotations

from ..abi.compiled import MAIN, START
from ..abi.layout import MAILBOX
from ..abi.signatures import INT
from ..base.errors import Exited, RunError
from ..base.options import checked_options
from ..machine.deep_stack import stack_bytes_for
from .sandbox import Sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .program import Program
    from .usage import Usage


class Result:
    """How a run ended. `instructions` is None when nothing was counted."""

    def __init__(self, stdout: bytes, exit_code: int, instructions: int | None, resident_bytes: int) -> None:
        self.stdout = stdout
        self.exit_code = exit_code
        self.instructions = instructions
        self.resident_bytes = resident_bytes

    def __repr__(self) -> str:
        return f"Result({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class Process(Sandbox):
    """An instance that runs the entry point once. Unlike `Program.run`, it shows its memory before and after."""

    def __init__(self, program: Program, **options: Any) -> None:
        chosen = checked_options(options)
        super().__init__(program, chosen, stack_bytes_for(chosen.mem_size, chosen.stack_size), callable=False)
        self._has_run = False

    def run(self) -> Result:
        status = self.execute()
        options = self._instance.options
        is_limited = options.max_instructions is not None or options.timeout is not None
        return Result(self.stdout, status, self.instructions if is_limited else None, self.resident_bytes)

    def execute(self) -> int:
        """Runs, and returns only the exit status."""
        if self._has_run:
            raise RuntimeError("A Process runs only once")
        self._has_run = True
        instance = self._instance
        exports = instance.executable.compiled.exports

        def work() -> None:
            for name in (START, MAIN):
                if name in exports:
                    instance.enter(exports[name].number)

        try:
            instance.call(work)
            status = instance.words[MAILBOX] & 0xFF if exports[MAIN].signature.result is INT else 0
        except Exited as exited:
            status = exited.status
        except RunError as error:
            error.stdout = self.stdout
            raise
        return status

    def stop_at_next_output(self) -> None:
        """For another thread. Counted code stops sooner."""
        self._instance.system.stop_at_next_output()

    @property
    def runs_command(self) -> bool:
        """Whether `exec` has a child that the program, once stopped, has yet to kill."""
        return bool(self._instance.session and self._instance.session.runs_command)

    def flush(self) -> None:
        """Writes the output that is still buffered, for a run that is given up."""
        self._instance.system.flush()

    def usage(self) -> Usage:
        from .usage import Usage

        return Usage(self._instance)

    def load_image(self, path: str) -> None:
        """Before the run, fills the memory from a `.crom` file. The program's own data stays on top."""
        from ..abi.crom import read_crom

        where = self._instance.map
        for address, data in read_crom(path, where.mem_size).segments(where.mem_size):
            hidden = max(0, min(where.data_end - address, len(data)))
            self.memory.write_block(address + hidden, data[hidden:])

    def image(self, compress: bool = True) -> list[bytes]:
        """The memory as a `.crom` file, in pieces."""
        from ..abi.crom import encode_crom

        return encode_crom(self.memory.snapshot_segments(), compress)
