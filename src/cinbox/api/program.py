"""Compiled programs, and running one from start to end."""

from __future__ import annotations

import io
import os

from ..abi.compiled import MAIN, START, Sources, Variant, language_of
from ..abi.layout import MAILBOX, MemoryMap, clamp_mem_size
from ..base.errors import CompileError, Location, RunError
from ..base.files import read_source
from ..base.options import Options
from ..base.source import encode
from ..machine.cache import Entry
from ..machine.deep_stack import run_deep, stack_bytes_for
from ..machine.engine import Code
from ..machine.instance import Executable, Exited, Instance
from ..machine.system import Console
from ..machine.wasmtime import EngineError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


class Result:
    def __init__(self, stdout: bytes, exit_code: int, instructions: int | None) -> None:
        self.stdout = stdout
        self.exit_code = exit_code
        self.instructions = instructions


class Program:
    def __init__(self, sources: Sources, optimize: int = 2, cache: bool = True) -> None:
        self.sources = sources
        self.optimize = max(0, min(optimize, 3))
        self.cache = cache
        self._executables: dict[tuple[object, ...], Executable] = {}

    def executable(self, options: Options, stack_bytes: int, counted: bool, callable: bool = False) -> Executable:
        wide = MemoryMap(clamp_mem_size(options.mem_size)).wide
        variant = Variant(self.optimize, options.gc, counted, wide, callable)
        if variant.key not in self._executables:
            self._executables[variant.key] = self._load(variant, stack_bytes)
        return self._executables[variant.key]

    def _load(self, variant: Variant, stack_bytes: int) -> Executable:
        entry = Entry(self.sources, variant) if self.cache else None
        if entry and (compiled := entry.read()):
            try:
                code, compiled.code = Code.deserialize(compiled.code, stack_bytes), b""
                return Executable(self.sources, compiled, code)
            except EngineError:  # It was made for another processor.
                pass
        from ..compiler.pipeline import build

        compiled = build(self.sources, variant)
        code, compiled.code = Code.compile(compiled.code, stack_bytes), b""
        if entry:
            entry.write(compiled, code.serialize())
        return Executable(self.sources, compiled, code)

    def start(self, options: Options, console: Console, counted: bool) -> Instance:
        stack_bytes = stack_bytes_for(options.mem_size)
        executable = self.executable(options, stack_bytes, counted)
        _check_complete(executable, options)
        return Instance(executable, options, console, stack_bytes)

    def run(self, *, stdin: bytes = b"", args: Sequence[str] = (), **options: Any) -> Result:
        given, output = io.BytesIO(stdin), io.BytesIO()
        console = Console(lambda buffer, limits: given.readinto(buffer), output.write, [encode(arg) for arg in args])
        instance = self.start(Options(**options), console, counted=True)
        try:
            status = run_main(instance)
        except RunError as error:
            error.stdout = output.getvalue()
            raise
        return Result(output.getvalue(), status, instance.limits.steps)


def _check_complete(executable: Executable, options: Options) -> None:
    compiled = executable.compiled
    for name, span in compiled.externs.items():
        if name not in options.host:
            from ..machine.faults import Places

            hint = "it is declared extern, but nothing defines it"
            raise CompileError(f"Undefined label: {name}", Places(executable).locate(span), hint)
    if MAIN not in compiled.exports:
        hint = "a program starts at function main() -> int { ... }"
        raise CompileError("Undefined label: main", Location(executable.sources.name, 1), hint)


def run_main(instance: Instance) -> int:
    exports = instance.executable.compiled.exports

    def work() -> None:
        for name in (START, MAIN):
            if name in exports:
                instance.enter(exports[name][0])

    try:
        run_deep(work, stack_bytes_for(instance.options.mem_size))
    except Exited as exited:
        return exited.status
    return instance.words[MAILBOX] & 0xFF if exports[MAIN][1][1][0] == "int" else 0


def read_sources(path: str, confined: bool = False) -> Sources:
    try:
        data = read_source(path)
    except FileNotFoundError:
        raise CompileError(f"File '{path}' not found") from None
    except OSError as error:
        raise CompileError(f"Cannot read '{path}': {error.strerror}") from None
    sources = Sources(path, language_of(path), data, os.path.dirname(os.path.realpath(path)))
    sources.packages = tuple(map(os.path.realpath, filter(None, os.environ.get("CIN_PATH", "").split(os.pathsep))))
    if confined:
        sources.confine_to = (sources.folder or "", *sources.packages)
    return sources


def compile(source: str, *, language: str = "cin", optimize: int = 2, bounds_check: bool = True) -> Program:
    sources = Sources("<source>", language, encode(source), None)
    sources.confine_to, sources.bounds_check = (), bounds_check
    return Program(sources, optimize)


def load(path: str | os.PathLike[str], *, optimize: int = 2, bounds_check: bool = True) -> Program:
    sources = read_sources(os.fspath(path), confined=True)
    sources.bounds_check = bounds_check
    return Program(sources, optimize)
