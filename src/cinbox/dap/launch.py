"""Compiles the program that a `launch` request names, to run under the debugger or without it.

It runs as the command would run it: with every capability, and importing from anywhere.
"""

from __future__ import annotations

import codecs
import io
import os
from threading import RLock

from ..api.compiler_thread import run_compiler
from ..api.process import Process
from ..api.program import load
from ..base.options import CAPABILITIES, Options
from ..base.source import encode
from ..compiler.debugging import compile_for_debugging
from ..debug.debugger import Debugger
from ..machine.system import Console
from .engine import WasmtimeMachine
from .wire import Json, RequestError, Writer, bytes_of, optional, required

_MOST_WAITING_BYTES = 1 << 16
_LANGUAGES = ("cin", "chill")
_OPTIONS: Json = {"allow": CAPABILITIES, "trusted": True, "interruptible": False, "owns_process": True}


class Launch:
    """The arguments of a `launch` request. Making one changes to its folder, and reads the program."""

    def __init__(self, arguments: Json, writer: Writer) -> None:
        path = required(arguments, "program", str)
        words = optional(arguments, "args", list, [])
        if not all(isinstance(word, str) for word in words):
            raise RequestError("args must be a list of strings")
        stdin = io.BytesIO(encode(optional(arguments, "stdin", str, "")))
        self.stops_on_entry = optional(arguments, "stopOnEntry", bool, False)
        self.is_debugged = not optional(arguments, "noDebug", bool, False)
        if "\0" in path:
            raise RequestError("program must be the path of a file")
        if folder := optional(arguments, "cwd", str, ""):
            try:
                os.chdir(folder)
            except (OSError, ValueError):
                raise RequestError(f"cwd must be a folder, and {folder} is none") from None
        self.path = os.path.abspath(path)
        self._program = load(self.path, folders=None, lazy=True)
        self._stdout, self._stderr = Output(writer, "stdout"), Output(writer, "stderr")
        self._console = Console(
            lambda buffer, limits: stdin.readinto(buffer),
            self._stdout.write,
            [bytes_of(word, "args") for word in words],
            write_error=self._write_error,
        )

    def flush(self, is_last: bool = False) -> None:
        """Sends the client what the program has printed. Any thread may call it."""
        self._stdout.flush(is_last)
        self._stderr.flush(is_last)

    def _write_error(self, data: memoryview) -> None:
        self._stdout.flush()
        self._stderr.write(data)
        self._stderr.flush()

    def debugger(self) -> tuple[Debugger, WasmtimeMachine]:
        """The program before its first step. Raises an Error if it does not compile, or does not fit its memory."""
        sources, options = self._program._sources, Options(**_OPTIONS)
        if sources.language not in _LANGUAGES:
            raise RequestError("Only CIN and Chill programs can be debugged; run this one without debugging")
        compiled, info = run_compiler(lambda: compile_for_debugging(sources), sources.name, None)
        self._program._require(compiled, options, needs_main=True)
        machine = WasmtimeMachine(sources, options, self._console)
        return Debugger(sources, compiled, info, machine, self._stdout.write), machine

    def process(self) -> Process:
        """The program as an ordinary run has it, but with its output unbuffered, as for a terminal."""
        self._console.unbuffered = True
        return Process(self._program, console=self._console, **_OPTIONS)


class Output:
    """One of the program's streams. It gathers the pieces, since an event for each would swamp the client."""

    def __init__(self, writer: Writer, category: str) -> None:
        self._writer = writer
        self._category = category
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._waiting = bytearray()
        self._lock = RLock()

    def write(self, data: bytes | memoryview) -> None:
        """Adds to what `flush` will send."""
        with self._lock:
            self._waiting += data
            if len(self._waiting) >= _MOST_WAITING_BYTES:
                self.flush()

    def flush(self, is_last: bool = False) -> None:
        """Sends what has gathered, but for an unfinished character. Any thread may call it."""
        with self._lock:
            text = self._decode(self._waiting, is_last)
            self._waiting.clear()
            if text:
                self._writer.event("output", category=self._category, output=text)
