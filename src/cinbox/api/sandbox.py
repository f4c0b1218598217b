"""What a Process and a VM have in common: one instance, its streams, and what it has used."""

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
    from typing import NoReturn, Self

    from ..machine.fast_memory import FastMemory
    from .program import Program

_LEAST_CAPTURED_BYTES, _MOST_CAPTURED_BYTES = 1 << 20, 1 << 28


class _Captured(io.BytesIO):
    """Output that waits in the host's memory until it is read, and so counts against the instance's size."""

    def __init__(self, options: Options) -> None:
        by_memory = min(max(options.mem_size, _LEAST_CAPTURED_BYTES), _MOST_CAPTURED_BYTES)
        self._most_bytes = max(by_memory, options.max_output or 0)

    def add(self, data: memoryview) -> None:
        room = self._most_bytes - self.tell()
        self.write(data[:room])
        if len(data) > room:
            hint = "take it with vm.read_stdout() after each call, send it to a file with stdout=, or raise max_output"
            raise OutputLimitError(f"output limit reached ({self._most_bytes} bytes are captured)", hint=hint)


class Sandbox:
    def __init__(self, program: Program, options: Options, stack_bytes: int, callable: bool) -> None:
        if not hasattr(program, "_executable"):
            raise TypeError(f"expected a Program from cinbox.compile or cinbox.load, not {type(program).__name__}")
        self.program = program
        self._output = _Captured(options)
        executable = program._executable(options, stack_bytes, callable)
        self._owned = Instance(executable, options, options.console or self._console(options), stack_bytes, callable)

    @property
    def _instance(self) -> Instance:
        return self._owned.if_open()

    def _console(self, options: Options) -> Console:
        stdin = encode(options.stdin) if isinstance(options.stdin, str) else options.stdin
        arguments = [encode(os.fspath(argument)) for argument in options.args]
        console = Console(lambda buffer, limits: given.readinto(buffer), self._output.add, arguments)
        if isinstance(stdin, bytes | bytearray | memoryview):
            given = io.BytesIO(stdin)
        else:
            from .streams import FileReader

            console.read = FileReader(stdin)
        if options.stdout is not None:
            from .streams import file_writer

            console.write = file_writer(options.stdout)
        return console

    def read_stdout(self) -> bytes:
        """Returns `stdout`, and empties it."""
        taken = self._output.getvalue()
        self._output.truncate(self._output.seek(0))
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
    def resident_bytes(self) -> int:
        """The bytes of the pages in use: those of `memory`, and the runtime's own data and buffers."""
        from ..machine.extents import resident_bytes

        return resident_bytes(self._instance)

    @property
    def memory(self) -> FastMemory:
        """The program's `[0, mem_size)`."""
        return self._instance.memory

    def close(self) -> None:
        self._owned.close(wait=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        advice = "make another from the same Program, and bring the state over with snapshot() and restore()"
        raise TypeError(f"A {type(self).__name__} cannot be copied or pickled: {advice}")

    def __del__(self) -> None:
        """An instance has cycles, and its address space is too large to leave to Python's collector."""
        if instance := vars(self).get("_owned"):
            instance.close(wait=False)
