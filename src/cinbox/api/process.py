"""Running a program from start to end.

A `Process` is an instance that initialises the globals, calls `main`, and is then thrown away. `Program.run`, the
command and the judge all use it. For an instance that takes many calls, see vm.py.
"""

from __future__ import annotations

from ..base.errors import RunError
from ..base.options import checked_options, takes_options
from ..machine.deep_stack import stack_bytes_for
from .sandbox import Sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Unpack

    from .keywords import InstanceOptions
    from .program import Program
    from .usage import Usage


class Result:
    """How a run ended. `instructions` is None without a limit, and `cpu_time` without a `cpu_timeout`."""

    def __init__(
        self,
        stdout: bytes,
        exit_code: int,
        instructions: int | None,
        resident_bytes: int,
        cpu_time: float | None = None,
    ) -> None:
        self.stdout = stdout
        self.exit_code = exit_code
        self.instructions = instructions
        self.resident_bytes = resident_bytes
        self.cpu_time = cpu_time

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"Result({fields})"


class Process(Sandbox):
    """An instance that runs the entry point once. Unlike `Program.run`, it shows its memory before and after."""

    @takes_options
    def __init__(self, program: Program, **options: Unpack[InstanceOptions]) -> None:
        chosen = checked_options(options)
        super().__init__(program, chosen, stack_bytes_for(chosen.mem_size, chosen.stack_size), callable=False)
        self._has_run = False

    def run(self) -> Result:
        """Runs the program. Raises a RunError if it fails, but not for an exit status."""
        status = self.execute()
        options = self._instance.options
        instructions = self.instructions if options.is_limited else None
        return Result(self.stdout, status, instructions, self.resident_bytes, self.cpu_time)

    def execute(self) -> int:
        """Runs, and returns only the exit status."""
        if self._has_run:
            raise RuntimeError("A Process runs only once")
        self._has_run = True
        try:
            return self._instance.run_main()
        except RunError as error:
            error.stdout = self.stdout
            raise

    def stop_at_next_output(self) -> None:
        """Makes a run on another thread stop when it next writes, or sooner if its steps are counted."""
        self._instance.system.stop_at_next_output()

    @property
    def runs_command(self) -> bool:
        """Whether a child process of `exec` is still running. A stopped program kills it shortly."""
        return bool(self._instance.session and self._instance.session.runs_command)

    def flush(self) -> None:
        """Writes the output that is still buffered, for a run that is given up."""
        self._instance.system.flush()

    def usage(self) -> Usage:
        """The memory, steps and registers that the instance has used so far."""
        from .usage import Usage

        return Usage(self._instance)

    def load_image(self, path: str) -> None:
        """Before the run, fills the memory from a `.crom` file. The program's own data stays on top."""
        from ..abi.crom import read_crom

        mem_size, data_end = self._instance.map.mem_size, self._instance.map.data_end
        for address, data in read_crom(path, mem_size).segments(mem_size):
            under_own_data = max(0, min(data_end - address, len(data)))
            self.memory.write_block(address + under_own_data, data[under_own_data:])

    def image(self, compress: bool = True) -> list[bytes]:
        """The memory as a `.crom` file, in pieces."""
        from ..abi.crom import encode_crom

        return encode_crom(self.memory.snapshot_segments(), compress)
