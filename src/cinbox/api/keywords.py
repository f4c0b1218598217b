"""The keyword parameters that several functions of the API share, with the type and the meaning of each.

The functions declare them as `**options: Unpack[...]`, so editors complete them and type checkers refuse any other.
The defaults are in the signatures of `Options` (base/options.py) and of `_program` (program.py), and `help` shows them.
Nothing imports this module at run time unless a user asks for one of its names, because `typing` is slow to import.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypedDict

if TYPE_CHECKING:
    from ..machine.channel import Channel
    from ..machine.system import Console


class Readable(Protocol):
    """A binary or text file that is open for reading."""

    def read(self, size: int, /) -> bytes | str | None: ...


class Writable(Protocol):
    """A binary or text file that is open for writing."""

    def write(self, data: Any, /) -> object: ...


class CompileSettings(TypedDict, total=False):
    """The settings of `compile`, `load`, `acompile` and `aload`."""

    optimize: int
    """The level of optimisation, from 0 to 3."""
    bounds_check: bool
    """Whether array indexes are checked."""
    host_names: Iterable[str]
    """The host functions of a CMS or Chill program, which have no `extern`."""
    strict: bool
    """Whether the stricter assembler is used."""
    cache: bool
    """Whether compiled code is kept on disk."""
    compile_timeout: float | None
    """The seconds that one call may spend compiling: this one, or a later `VM` or `run`."""
    lazy: bool
    """Whether errors wait until code is first needed, which saves parsing twice."""


class StandaloneOptions(TypedDict, total=False):
    """The options that also apply to a program that runs without Python."""

    mem_size: int | None
    """The bytes of the program's memory; None is 1 GiB. Only the pages in use cost memory."""
    gc: str
    """The collector: "mark-sweep", "refcount", or "arena", which never frees."""
    seed: int | None
    """The seed of the random generator; None is a random one."""


class InstanceOptions(StandaloneOptions, total=False):
    """The options of `VM`, `VM.child`, `Process` and `Program.run`."""

    timeout: float | None
    """The seconds that each call may take, by the clock."""
    cpu_timeout: float | None
    """The seconds of processor time that each call may spend on the program. Host functions and waits are free."""
    max_instructions: int | None
    """The steps that each call may take."""
    max_output: int | None
    """The bytes that each call may write."""
    stack_size: int | None
    """The bytes of native stack for a call. More than the default moves calls to another thread."""
    host: Mapping[str, Callable[..., Any]] | None
    """The host functions, by name."""
    channels: Mapping[str, Channel] | None
    """The channels, by the names that the program uses."""
    convert: Callable[[Any], Any] | None
    """Gives the value to pass for one of a type that cinbox does not know, or else NotImplemented."""
    allow: Iterable[str]
    """The capabilities, such as "files" and "network"."""
    stdin: bytes | bytearray | memoryview | str | Readable
    """What the program reads."""
    stdout: Writable | None
    """Where the program writes; None captures the output."""
    args: Iterable[str | os.PathLike[str]]
    """What `arg(n)` returns."""
    console: Console | None
    """Functions that take the place of `stdin`, `stdout` and `args`."""
    protect: bool
    """Whether `memory.set_protection` binds the program."""
    trusted: bool
    """Whether level 3 may run as native code, outside the sandbox."""
    interruptible: bool
    """Whether Ctrl-C, `close` or cancelling can stop a call that has no limits. Without, it is a little faster."""
