"""What a Process and a VM have in common: one instance, its streams, and what it has used.

The instance (machine/instance.py) is full of cycles. A sandbox is the handle on it that is in none, so that dropping
the sandbox frees the guest's memory at once.
"""

from __future__ import annotations

import io
import os

from ..base.errors import OutputLimitError
from ..base.options import Options
from ..base.source import encode
from ..machine.instance import Instance
from ..machine.system import Console

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn, Self

    from ..machine.fast_memory import FastMemory
    from ..machine.limits import Limits
    from .program import Program

_LEAST_CAPTURED_BYTES, _MOST_CAPTURED_BYTES = 1 << 20, 1 << 28


class _Captured(io.BytesIO):
    """Output that waits in the host's memory until it is read, and so counts against the instance's size."""

    def __init__(self, options: Options) -> None:
        by_memory = min(max(options.mem_size, _LEAST_CAPTURED_BYTES), _MOST_CAPTURED_BYTES)
        self._most_bytes = max(by_memory, options.max_output or 0)

    def add(self, data: memoryview) -> None:
        """Keeps what fits, and raises an OutputLimitError if that is not all."""
        room = self._most_bytes - self.tell()
        self.write(data[:room])
        if len(data) > room:
            hint = "take it with vm.read_stdout() after each call, send it to a file with stdout=, or raise max_output"
            raise OutputLimitError(f"output limit reached ({self._most_bytes} bytes are captured)", hint=hint)


def _reader(stdin: object) -> Callable[[memoryview, Limits], int]:
    """What fills a buffer from the `stdin` option, which is text, bytes or a file."""
    if isinstance(stdin, str):
        stdin = encode(stdin)
    if isinstance(stdin, bytes | bytearray | memoryview):
        content = io.BytesIO(stdin)
        return lambda buffer, limits: content.readinto(buffer)
    from .streams import FileReader

    return FileReader(stdin)


def _console(options: Options, write: Callable[[memoryview], object]) -> Console:
    """The standard streams and the arguments that the options describe."""
    arguments = [encode(os.fspath(argument)) for argument in options.args]
    return Console(_reader(options.stdin), write, arguments)


def checked_program(program: Program) -> Program:
    """Raises a TypeError for anything else."""
    if not hasattr(program, "_executable"):
        raise TypeError(f"expected a Program from cinbox.compile or cinbox.load, not {type(program).__name__}")
    return program


class Sandbox:
    """The base of `Process` and `VM`. A `callable` one exports the program's functions, and takes many calls."""

    def __init__(self, program: Program, options: Options, stack_bytes: int, callable: bool) -> None:
        self.program = checked_program(program)
        self._output = _Captured(options)
        executable = program._executable(options, stack_bytes, callable)
        writer = None
        if options.stdout is not None and not options.console:
            from .streams import FileWriter

            writer = FileWriter(options.stdout)
        console = options.console or _console(options, writer or self._output.add)
        self._owned = Instance(executable, options, console, stack_bytes, callable)
        if writer:
            writer.limits = self._owned.limits

    @property
    def _instance(self) -> Instance:
        """The instance, or an error if it is closed."""
        return self._owned.if_open()

    def read_stdout(self) -> bytes:
        """Returns `stdout`, and empties it."""
        taken = self._output.getvalue()
        self._output.seek(0)
        self._output.truncate()
        return taken

    @property
    def stdout(self) -> bytes:
        """The output so far, unless the `stdout` option sends it elsewhere."""
        return self._output.getvalue()

    @property
    def instructions(self) -> int | None:
        """The steps of the last call, or None if they are not counted."""
        return self._instance.limits.steps if self._instance.options.counted else None

    @property
    def cpu_time(self) -> float | None:
        """The seconds of processor time that the last call or run took, or None without a `cpu_timeout`."""
        return self._instance.limits.cpu_time

    @property
    def resident_bytes(self) -> int:
        """The bytes of the pages in use: those of `memory`, and the runtime's own data and buffers."""
        from ..machine.extents import resident_bytes

        return resident_bytes(self._instance)

    @property
    def memory(self) -> FastMemory:
        """The program's `[0, mem_size)`."""
        return self._instance.memory

    def close(self) -> None:
        """Frees the memory. Any later use of the instance is an error."""
        self._owned.close(wait=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        advice = "make another from the same Program, and bring the state over with save() and load()"
        raise TypeError(f"A {type(self).__name__} cannot be copied or pickled: {advice}")

    def __del__(self) -> None:
        """An instance has cycles, and its address space is too large to leave to Python's collector."""
        if instance := vars(self).get("_owned"):  # `__init__` may have failed.
            instance.close(wait=False)
