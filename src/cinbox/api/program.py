"""Programs, and the two ways to make one: `compile` and `load`.

A program is its sources and its settings. It builds a variant of its code when an instance first needs one (see
executables.py). Nothing here imports the engine before then, so checking and translating work without it.
"""

from __future__ import annotations

import os
import sys

from ..abi.compiled import CPUS, LANGUAGES, MAIN, Sources, Variant, language_of
from ..abi.layout import DEFAULT_MEM_SIZE
from ..base.errors import CompileError, CompileWarning, Error, Location
from ..base.files import read_source
from ..base.options import (
    STANDALONE_OPTIONS,
    Options,
    checked_options,
    spelled_out,
    takes_options,
    takes_standalone_options,
)
from ..base.source import MAX_SOURCE_BYTES, encode
from .executables import Executables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, Unpack

    from ..abi.compiled import Compiled
    from ..machine.instance import Executable
    from .c_library import CLibrary
    from .executables import OnPhase
    from .keywords import CompileSettings, InstanceOptions, StandaloneOptions
    from .process import Result

    Path = str | os.PathLike[str]

_NATIVE_LEVEL = 3  # The highest level of optimisation, at which LLVM compiles trusted code.


class Program:
    """A checked program, made by `compile` or `load`.

    It is immutable, threads may share it, and its pickle holds no machine code.
    """

    def __init__(self, sources: Sources, optimize: int, cache: bool, compile_timeout: float | None = None) -> None:
        self._sources = sources
        self._optimize = max(0, min(optimize, _NATIVE_LEVEL))
        self._executables = Executables(sources, cache, compile_timeout)
        self._is_profiled = self._is_covered = False

    @property
    def name(self) -> str:
        """The main file, as errors show it."""
        return self._sources.name

    @property
    def language(self) -> str:
        """The language of the main file, as `compile` names it."""
        return self._sources.language

    @property
    def functions(self) -> tuple[str, ...]:
        """The names that `VM.call` takes."""
        return tuple(name for name in self._executables.outline().exports if not name.startswith("<"))

    @property
    def warnings(self) -> tuple[CompileWarning, ...]:
        """The likely mistakes in the program's own files, in the order of the text."""
        compiled = self._executables.any_compiled()
        if not compiled.warnings:
            return ()
        from ..machine.places import Places

        places = Places(self._sources, compiled)
        return tuple(CompileWarning(message, places.locate(span), hint) for span, message, hint in compiled.warnings)

    @takes_options
    def run(self, **options: Unpack[InstanceOptions]) -> Result:
        """Runs the entry point in a fresh instance. Raises a RunError if it fails, but not for an exit status."""
        from .process import Process

        with Process(self, **options) as process:
            return process.run()

    @takes_options
    def check(self, **options: Unpack[InstanceOptions]) -> None:
        """Raises the CompileError that `run` would, and generates no code."""
        self._require(self._executables.outline(), checked_options(options), needs_main=True)

    @takes_options
    def prepare(self, on_phase: OnPhase | None = None, **options: Unpack[InstanceOptions]) -> None:
        """Generates now the code that `run` needs with these options.

        Unless the code is cached, `on_phase` is told as "parse", "compile" and "generate" end.
        """
        from ..machine.deep_stack import stack_bytes_for

        chosen = checked_options(options)
        stack_bytes = stack_bytes_for(chosen.mem_size, chosen.stack_size)
        self._executable(chosen, stack_bytes, callable=False, on_phase=on_phase)

    def to_cms(self) -> str:
        """The program as CMS that runs the same."""
        from ..compiler.listing import cms_listing

        return self._executables.run_compiler(lambda: cms_listing(self._sources))

    def to_bin(self, mem_size: int = DEFAULT_MEM_SIZE, crom: Path | None = None) -> bytes:
        """The program as a `.bin` file. That of assembly holds the layout for `mem_size`, and the image `crom`."""
        from ..compiler.portable import portable_file

        image = None if crom is None else os.fspath(crom)
        return self._executables.run_compiler(lambda: portable_file(self._sources, mem_size, image))

    @takes_standalone_options
    def to_wasm(self, **options: Unpack[StandaloneOptions]) -> bytes:
        """A self-contained WASI module."""
        from ..compiler.standalone import wasi_module

        chosen = _standalone_options(options)
        return self._executables.run_compiler(lambda: wasi_module(self._sources, self._optimize, chosen))

    @takes_standalone_options
    def to_executable(self, cpu: str = "baseline", **options: Unpack[StandaloneOptions]) -> bytes:
        """A native executable, for every processor of this architecture or, with cpu="native", for this one."""
        from ..compiler.standalone import executable
        from ..machine.deep_stack import stack_bytes_for

        _check_native(cpu, "an executable")
        chosen = _standalone_options(options)
        self.check()
        stack_bytes = stack_bytes_for(chosen.mem_size)
        return self._executables.run_compiler(lambda: executable(self._sources, chosen, stack_bytes, cpu))

    @takes_standalone_options
    def to_library(
        self,
        name: str | None = None,
        cpu: str = "baseline",
        max_instructions: int | None = None,
        **options: Unpack[StandaloneOptions],
    ) -> CLibrary:
        """A shared library for C hosts, and its header. `name` is by default that of the file, made fit for C.

        The options are the defaults of its instances. `cpu` is as for `to_executable`.
        """
        from ..compiler.c_names import library_name
        from ..compiler.standalone import library
        from .c_library import CLibrary

        if sys.platform != "linux":  # Its code relies on how Linux clears pages.
            raise Error("Cannot build a library without Linux")
        _check_native(cpu, "a C library")
        chosen = _standalone_options(options, max_instructions=max_instructions)
        prefix = library_name(name or os.path.splitext(os.path.basename(self.name))[0])
        return CLibrary(prefix, *self._executables.run_compiler(lambda: library(self._sources, chosen, prefix, cpu)))

    def __reduce__(self) -> tuple[object, ...]:
        executables = self._executables
        return Program, (self._sources, self._optimize, executables.uses_cache, executables.compile_timeout)

    def __repr__(self) -> str:
        return f"<cinbox.Program {self.name}>"

    def _executable(
        self, options: Options, stack_bytes: int, callable: bool, on_phase: OnPhase | None = None
    ) -> Executable:
        """The machine code for an instance. A `callable` one exports the functions, and needs no `main`."""
        variant = self._variant(options, callable)
        executable = self._executables.executable(variant, stack_bytes, on_phase)
        self._require(executable.compiled, options, needs_main=not callable)
        return executable

    def _variant(self, options: Options, callable: bool) -> Variant:
        variant = Variant(
            self._optimize,
            collector=options.gc,
            counted=options.counted,
            wide=self._sources.memory_map(options).wide,
            callable=callable,
            protected=options.protect,
            owns_process=options.owns_process,
            baseline=options.baseline,
            profiled=self._is_profiled,
            covered=self._is_covered,
        )
        is_measured = self._is_profiled or self._is_covered  # LLVM would move the stores of a measure, or drop them.
        if self._optimize == _NATIVE_LEVEL and options.trusted and not is_measured:
            from ..machine.native import processor_or_warning

            variant.native = processor_or_warning()
        return variant

    def _at_level(self, level: int) -> Program:
        """The same program, to be optimised at another level."""
        return Program(self._sources, level, self._executables.uses_cache, self._executables.compile_timeout)

    def _measure(self, is_profiled: bool, is_covered: bool) -> None:
        """For the command: makes later runs count what measures.py reads."""
        self._is_profiled, self._is_covered = is_profiled, is_covered

    def _is_cached(self, **options: Any) -> bool:
        """Whether the cache has an entry for the code that `run` needs with these options. It may be stale."""
        return self._executables.is_cached(self._variant(checked_options(options), callable=False))

    def _ir_after(self, pass_name: str, **options: Any) -> str:
        """For `--dump-after`: the IR of the code that `run` would use, as this pass leaves it."""
        from ..compiler.dumping import ir_after

        variant = self._variant(checked_options(options), callable=False)
        return self._executables.run_compiler(lambda: ir_after(self._sources, variant, pass_name))

    def _require(self, compiled: Compiled, options: Options, needs_main: bool) -> None:
        """Raises a CompileError if a host function is missing, or `main`."""
        for name, span in compiled.externs.items():
            if name not in options.host:
                from ..machine.places import Places

                hint = "it is declared extern, but nothing defines it"
                raise CompileError(f"Undefined label: {name}", Places(self._sources, compiled).locate(span), hint)
        if needs_main and MAIN not in compiled.exports:
            example = ".func main" if self.language == "cms" else "function main() { ... }, outside any class"
            hint = f"a program starts at {example}"
            raise CompileError("The program has no main function", Location(self.name, 1), hint)


def _check_native(cpu: str, product: str) -> None:
    from ..machine.native import MISSING

    if cpu not in CPUS:
        raise ValueError(f"cpu must be one of {', '.join(CPUS)}, not {cpu!r}")
    if MISSING:
        raise Error(f"Cannot build {product} without {MISSING}")


def _standalone_options(given: Mapping[str, Any], **others: Any) -> Options:
    unusable = given.keys() - {*STANDALONE_OPTIONS, "collect_always"}
    if unusable:
        raise TypeError(f"a program that runs without Python takes mem_size, gc and seed, not {min(unusable)}")
    return checked_options({**given, **others})


def _program(
    sources: Sources,
    *,
    optimize: int = 2,
    bounds_check: bool = True,
    host_names: Iterable[str] = (),
    strict: bool = False,
    cache: bool = True,
    compile_timeout: float | None = None,
    lazy: bool = False,
) -> Program:
    """Applies the settings that `compile` and `load` share."""
    if compile_timeout is not None:
        if not isinstance(compile_timeout, int | float):
            raise TypeError(f"compile_timeout must be a number, not {type(compile_timeout).__name__}")
        if not compile_timeout >= 0:  # NaN is refused too.
            raise ValueError(f"compile_timeout must be 0 or more, not {compile_timeout}")
    if sources.language == "bin" and sources.data.startswith(Sources.CONTAINER):
        from ..abi.container import decode_container

        sources = decode_container(sources.name, sources.data)
    sources.bounds_check = bounds_check
    sources.strict = strict
    sources.host_names = (host_names,) if isinstance(host_names, str) else tuple(sorted(host_names))
    program = Program(sources, optimize, cache, compile_timeout)
    if not lazy:
        program._executables.outline()
    return program


takes_settings = spelled_out(_program)


@takes_settings
def compile(
    source: str | bytes,
    *,
    language: str = "cin",
    name: str = "<source>",
    folders: Iterable[Path] = (),
    **settings: Unpack[CompileSettings],
) -> Program:
    """Checks a program given as text. It imports only the bundled library and files under `folders`.

    Relative imports start at the first folder. `CompileSettings` describes the other settings.
    """
    if language not in LANGUAGES.values():
        raise ValueError(f"language must be one of {', '.join(LANGUAGES.values())}, not {language!r}")
    if not isinstance(source, str | bytes):
        raise TypeError(f"source must be str or bytes, not {type(source).__name__}; cinbox.load takes a path")
    data = encode(source) if isinstance(source, str) else source
    if len(data) > MAX_SOURCE_BYTES:
        raise CompileError(f"The source is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB", Location(name))
    roots = _real_folders(folders)
    sources = Sources(name, language, data, roots[0] if roots else None)
    sources.confine_to = sources.packages = roots
    return _program(sources, **settings)


@takes_settings
def load(
    path: Path, *, language: str | None = None, folders: Iterable[Path] | None = (), **settings: Unpack[CompileSettings]
) -> Program:
    """Checks the program in a file, whose suffix tells the language.

    It imports from its own folder, CIN_PATH and `folders`, or from anywhere if `folders` is None.
    `CompileSettings` describes the other settings.
    """
    path = os.fspath(path)
    data = _read(path)
    home = os.path.dirname(os.path.realpath(path))
    sources = Sources(path, language or language_of(path), data, home)
    packages = filter(None, os.environ.get("CIN_PATH", "").split(os.pathsep))
    sources.packages = _real_folders(folders or ()) + _real_folders(packages)
    sources.confine_to = None if folders is None else (home, *sources.packages)
    return _program(sources, **settings)


def disassemble(path: Path) -> str:
    """The instructions in a `.bin` of version 3, or in a file of bare bytecode."""
    from ..front.ucpu.bytecode import listing

    return "".join(line + "\n" for line in listing(os.fspath(path), _read(os.fspath(path))))


def _read(path: str) -> bytes:
    try:
        return read_source(path)
    except FileNotFoundError:
        raise CompileError(f"File '{path}' not found") from None
    except OSError as error:
        raise CompileError(f"Cannot read '{path}': {error.strerror}") from None


def _real_folders(folders: Iterable[Path]) -> tuple[str, ...]:
    if isinstance(folders, str | os.PathLike):  # Letter by letter, a path would name the root.
        folders = [folders]
    return tuple(os.path.realpath(folder) for folder in folders)
