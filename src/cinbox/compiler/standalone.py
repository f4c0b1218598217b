"""Builds programs that run without Python: WASI modules, executables and C libraries.

No host sets such a program up, so its memory map and control words are fixed here, and become part of its data.
Only a library makes its map again, for the `mem_size` of each instance.
unhosted.py supplies its entry and its imports.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..abi.compiled import ASSEMBLY, Sources, Variant
from ..abi.faults import FAULTS
from ..abi.layout import ORIGIN, MemoryMap, control_segment, option_words
from ..abi.pages import Segment
from ..base.errors import CompileError, Location
from ..base.options import Options
from ..wasm.wasi import WasiEncoder
from .build import Build
from .interpreter_settings import compiling
from .pipeline import pipeline_for, run_passes
from .translation import Translation
from .unhosted import LIBC, WASI, Standalone

_LEAST_REDUCED_MEMORY = 1 << 22


class _Built:
    """A program that has been through the passes, with its memory map and its initial memory."""

    def __init__(self, sources: Sources, options: Options, variant: Variant) -> None:
        self.translation = Translation(sources, variant, archive=None)
        build = Build(self.translation)
        run_passes(build, pipeline_for(variant))
        assert build.unhosted
        self.unhosted, self.linked, compiled = build.unhosted, build.linked(), build.compiled
        compiled.layout = build.module.layout
        self.map = sources.memory_map(options, compiled)
        if compiled.data_end > self.map.mem_size:
            message = FAULTS["address"].message.format(0, self.map.mem_size, compiled.data_end)
            raise CompileError(message, Location(sources.name), "the program's data needs a larger --mem-size")
        control = compiled.control | self.map.control_words() | option_words(options.seed, options.collect_always)
        self.segments = [control_segment(control), *compiled.segments]
        self._reports_start = min((each.address for each in build.reach.data if each.is_for_reports), default=ORIGIN)
        self.has_exact_layout = sources.language in ASSEMBLY or compiled.layout is not None

    def split_segments(self) -> tuple[list[Segment], list[Segment]]:
        """The initial memory that the program needs, and that which only the report of a failure does."""
        needed, for_reports = [], []
        for at, content in self.segments:
            cut = max(0, self._reports_start - at) if at < ORIGIN else len(content)
            needed.append((at, content[:cut]))
            for_reports.append((at + cut, content[cut:]))
        return [each for each in needed if each[1]], [each for each in for_reports if each[1]]

    def smaller_layouts(self) -> Iterator[MemoryMap]:
        """For an engine that refuses the memory. There are none for a program that is written for its addresses."""
        mem_size, data_end = self.map.mem_size // 2, self.map.data_end
        while not self.has_exact_layout and mem_size >= max(_LEAST_REDUCED_MEMORY, 2 * data_end):
            yield MemoryMap(mem_size, data_end)
            mem_size //= 2


def wasi_module(sources: Sources, optimize: int, options: Options) -> bytes:
    """The bytes of a self-contained WASI module."""
    if sources.memory_map(options).wide:
        raise CompileError("A WASI module has 32-bit addresses", Location(sources.name), "use --mem-size 3G or less")
    with compiling():
        program = _Built(sources, options, Variant(optimize, options.gc, platform=WASI))
        assert isinstance(program.unhosted, Standalone)
        layouts = [program.map, *program.smaller_layouts()]
        return WasiEncoder(program.linked, program.unhosted.exports, layouts, program.segments).encode_with_data()


def executable(sources: Sources, options: Options, stack_bytes: int, cpu: str) -> bytes:
    """The bytes of a native executable for that `cpu`, whose guest gets a stack of `stack_bytes`."""
    from ..llvm.executable import link_executable
    from .native import llvm_writer

    with compiling():
        program = _Built(sources, options, Variant(3, options.gc, native=cpu, platform=LIBC))
        writer = llvm_writer(program.translation, program.linked, traced=False)
        return link_executable(writer, program.map, program.segments, stack_bytes, cpu)


def library(sources: Sources, options: Options, name: str, cpu: str) -> tuple[bytes, str]:
    """The bytes of a shared library for that `cpu`, and the text of its header. `name` is a C identifier."""
    from ..llvm.library import Defaults, link_library
    from .c_boundary import CBoundary
    from .c_header import CHeader
    from .native import llvm_writer

    with compiling():
        variant = Variant(3, options.gc, counted=True, callable=True, native=cpu, platform=LIBC)
        program = _Built(sources, options, variant)
        assert isinstance(program.unhosted, CBoundary)
        interface = program.unhosted.interface
        defaults = Defaults(
            program.map, program.has_exact_layout, options.max_instructions or 0, *program.split_segments()
        )
        header = CHeader(name, sources.name, interface, program.map.mem_size, options)
        writer = llvm_writer(program.translation, program.linked, traced=False)
        return link_library(writer, name, header.symbols, interface, defaults, sources.name, cpu), header.text()
