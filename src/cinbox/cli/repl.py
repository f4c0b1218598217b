"""`cinbox repl`: reads Chill an entry at a time, and shows the value of each form."""

from __future__ import annotations

import io
import os
import sys
from contextlib import suppress

from .. import __version__
from ..abi.layout import DEFAULT_MEM_SIZE
from ..api.session import Session, is_unfinished
from ..base.errors import Error, ExitError
from ..machine.limits import Limits
from .arguments import UsageError
from .command import Command
from .render import show
from .streams import process_console, wait_for_input

_USAGE = """\
usage: cinbox repl [options]

Runs Chill as you type it, and shows the value of each form.
It takes the limits that `cinbox --help` lists, and they apply to each entry."""
_PROMPTS = ("chill> ", "  ...> ")
_END_OF_INPUT = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"


def repl(words: list[str]) -> int:
    """Runs the REPL with these options until its input ends, and returns the exit status."""
    command = Command(words)
    if "help" in command.values:
        print(_USAGE)
        return 0
    if command.positional or "gc" in command.values:
        raise UsageError("repl takes no program and no --gc; use (import NAME) to load NAME.chl")
    is_terminal = sys.stdin.isatty()
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8", errors="surrogateescape")
    console = process_console([])
    if not is_terminal:
        console.read = _LineReader()
    elif os.name == "posix":
        console.read = _read_interruptibly
    options = {**command.options, "console": console, "trusted": False, "interruptible": True}
    options["stack_size"] = options.get("mem_size", DEFAULT_MEM_SIZE) // 8
    session = Session(os.getcwd(), command.values.get("optimize", 2), **options)
    if is_terminal:
        with suppress(ImportError):  # Importing it gives `input` its history and line editing.
            import readline  # noqa: F401
        print(f"Chill on cinbox {__version__}. Leave with (exit) or {_END_OF_INPUT}.")
    while True:
        try:
            if (entry := _read_entry(is_terminal)) is None:
                return 0
            if entry.strip():
                session.run(entry)
        except ExitError as leaving:
            return leaving.exit_code
        except Error as error:
            show(error)
        except KeyboardInterrupt:
            print("\nInterrupted", file=sys.stderr)


def _read_entry(is_terminal: bool) -> str | None:
    """Reads lines until their brackets close. Returns None at the end of the input."""
    entry = ""
    while not entry or is_unfinished(entry):
        try:
            entry += input(_PROMPTS[bool(entry)] if is_terminal else "") + "\n"
        except EOFError:
            print(end="\n" if is_terminal else "", flush=True)
            return entry or None
    return entry


def _read_interruptibly(buffer: memoryview, limits: Limits) -> int:
    """A terminal gives a line at a time. Ctrl-C must end the wait, or the next entry would find the session busy."""
    wait_for_input(limits)
    return os.readv(0, [buffer])


class _LineReader:
    """Gives `gets` a line at a time, so that it does not swallow the entries that follow."""

    def __init__(self) -> None:
        self._waiting = b""

    def __call__(self, buffer: memoryview, limits: Limits) -> int:
        self._waiting = self._waiting or sys.stdin.readline().encode("utf-8", "surrogateescape")
        count = min(len(buffer), len(self._waiting))
        buffer[:count], self._waiting = self._waiting[:count], self._waiting[count:]
        return count
