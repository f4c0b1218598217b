"""Writes a program as a `.bin`: bytecode for assembly, and the container for the other languages."""

from __future__ import annotations

from itertools import chain

from ..abi.binary import Binary, encode_binary
from ..abi.compiled import ASSEMBLY, Sources, Variant
from ..abi.container import encode_container
from ..abi.crom import read_crom
from ..abi.faults import out_of_bounds
from ..abi.layout import MemoryMap, clamp_mem_size
from ..abi.pages import PAGE_SIZE, Pages
from ..base.errors import CompileError, Location
from ..base.source import MAX_SOURCE_BYTES
from ..front.unit import Unit
from .interpreter_settings import compiling
from .translation import Translation

_TOO_LARGE = f"The .bin would pass the limit of {MAX_SOURCE_BYTES >> 20} MiB"


def portable_file(sources: Sources, mem_size: int, image: str | None) -> bytes:
    """The content of the `.bin`. `mem_size` and `image`, the path of a `.crom`, matter only to assembly."""
    with compiling():
        unit = Translation(sources, Variant(), archive=None).unit
    if sources.language in ASSEMBLY:
        data = _bytecode_file(unit, clamp_mem_size(mem_size), image)
    else:
        data = sources.data if sources.language == "bin" else _container(unit)
    if len(data) > MAX_SOURCE_BYTES:
        raise CompileError(_TOO_LARGE, Location(sources.name))
    return data


def _bytecode_file(unit: Unit, mem_size: int, image: str | None) -> bytes:
    from ..front.ucpu.bytecode import encode_bytecode

    code, name = unit.shared["ucpu"], unit.program.name
    if code.data_end > mem_size:
        raise CompileError(out_of_bounds(0, mem_size, code.data_end), Location(name), "use a larger --mem-size")
    pages = read_crom(image, mem_size) if image else Pages()
    if PAGE_SIZE * sum(map(len, pages.left_out)) > MAX_SOURCE_BYTES:
        raise CompileError(_TOO_LARGE, Location(name))
    for page in chain(*pages.left_out):  # Code CIN keeps an image's pages of zeros.
        pages.write(page, pages.read(page, 1))
    for address, content in code.memory:
        pages.write(address, content)
    where = MemoryMap(mem_size, code.data_end)
    data = encode_binary(where, code.entry, pages.segments(mem_size), encode_bytecode(code))
    Binary(name, data)  # Data that fills the memory leaves a layout which no loader takes.
    return data


def _container(unit: Unit) -> bytes:
    program, main = unit.program, unit.sources.sources[0]
    numbers = {source: number for number, source in enumerate(dict.fromkeys([main, *unit.opened.values()]))}
    contents = {**dict(filter(None, program.imported.values())), main.path: program.data}
    links = [(numbers[importer], name, numbers[file]) for (importer, name), file in unit.opened.items()]
    return encode_container(program, [contents[source.path] for source in numbers], links)
