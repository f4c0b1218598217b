"""The errors that cinbox raises, and the places in a program that they point at.

An error is a value with a message, a location and a hint. Only the command line prints one. A `CompileError` comes
before a program runs and a `RunError` while it does; a `LimitError` is a `RunError` at one of its limits.
"""

from __future__ import annotations

_LONGEST_WORD, _LONGEST_MESSAGE = 300, 2000


def abridged(message: str) -> str:
    """A message that quotes a program, without the middle of any name or text that is too long to read."""
    return _cut(" ".join(_cut(word, _LONGEST_WORD) for word in message.split(" ")), _LONGEST_MESSAGE)


def _cut(text: str, longest: int) -> str:
    kept = longest // 5
    return f"{text[:kept]}...{text[-kept:]}" if len(text) > longest else text


class Location:
    """A place in a source file. Lines and columns count from 1; 0 means unknown."""

    def __init__(self, file: str, line: int = 0, column: int = 0, length: int = 0, text: str = "") -> None:
        self.file = file
        self.line = line
        self.column = column
        self.length = length
        self.text = text  # The whole source line.

    def __str__(self) -> str:
        known = [str(number) for number in (self.line, self.column) if number]
        return ":".join([self.file, *known])

    def __repr__(self) -> str:
        return f"<Location {self}>"


class InstructionLocation(Location):
    """A place in bytecode. `line` is the index of the instruction, from 0; a listing shows it in hexadecimal."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line} (instruction {self.line:04x})"


class Frame:
    """One call on the guest's stack. Without a location, it stands for calls that the engine did not report."""

    def __init__(self, function: str, location: Location | None) -> None:
        self.function = abridged(function)
        self.location = location

    def __repr__(self) -> str:
        return f"<Frame {self.function} at {self.location}>"


class Error(Exception):
    """The base of every error that cinbox raises about a program or a file."""

    def __init__(self, message: str, location: Location | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.location = location
        self.hint = hint

    @property
    def file(self) -> str | None:
        """The name of the file that the error is in, or None if it has no location."""
        return self.location.file if self.location else None

    @property
    def line(self) -> int | None:
        """Its line, from 1. It is 0 if only the file is known."""
        return self.location.line if self.location else None

    @property
    def column(self) -> int | None:
        """Its column, from 1. It is 0 if only the file or the line is known."""
        return self.location.column if self.location else None

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        hint = f" ({self.hint})" if self.hint else ""
        return place + self.message + hint


class CompileError(Error):
    """The program is not valid, or took too long to compile. This is its first error; `errors` lists them all."""

    others: tuple[CompileError, ...] = ()
    is_timeout = False  # Whether `compile_timeout` has passed, which says nothing about the program's text.

    def __init__(self, message: str, location: Location | None = None, hint: str | None = None) -> None:
        super().__init__(abridged(message), location, hint and abridged(hint))

    @property
    def errors(self) -> tuple[CompileError, ...]:
        """All the errors that were found, starting with this one."""
        return (self, *self.others)


class CompileWarning(Error):
    """Valid code that is probably a mistake. It is never raised: `Program.warnings` lists these."""

    def __str__(self) -> str:
        return f"{self.location}: warning: {self.message} ({self.hint})"


class RunError(Error):
    """The program stopped. `stack` holds its calls, innermost first; `stdout` what `Program.run` had captured."""

    stack: tuple[Frame, ...] = ()
    stdout = b""
    row: int | None = None  # The row that `function.map` had reached.


class ExitError(RunError):
    """A function that Python called has ended the program with `exit`."""

    exit_code = 0


class Exited(Exception):
    """A program that runs from start to end has called `exit`. It is no error, and never leaves cinbox."""

    def __init__(self, status: int) -> None:
        self.status = status & 0xFF


class EngineError(Exception):
    """The engine refused a module, or could not make an instance."""


class ChannelClosedError(RunError):
    """A send to a closed channel, or a receive from one that is also empty."""


class StateError(Error, ValueError):
    """`VM.save` has met a value that cannot be saved, or `VM.load` data that is damaged or does not fit the program."""


class NoSuchFunctionError(Error, LookupError):
    """The program has no function of that name that Python can call."""


class MemoryAccessError(RunError):
    """An access that a `FastMemory` refuses: out of its bounds, or against its protection."""


class LimitError(RunError):
    """The program used up something that its host had limited."""


class InstructionLimitError(LimitError):
    """`max_instructions` is used up."""


class TimeLimitError(LimitError):
    """`timeout` or `cpu_timeout` has passed."""


class OutputLimitError(LimitError):
    """The program wrote more than `max_output`."""


class StackOverflowError(LimitError):
    """Calls are too deep, or a frame is too large."""


class HeapExhaustedError(LimitError):
    """The live data does not fit in `mem_size`."""
