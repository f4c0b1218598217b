"""The `.bin` file of a compiled language: the program's source files, and which import names which.

docs/bin-format.md gives the layout. Users keep these files, so every later release must open version 1.
"""

from __future__ import annotations

import io
import os
import struct
import zlib

from ..base.errors import CompileError, Location
from ..base.source import encode
from .compiled import Sources

_VERSION = 1
_HEADER = struct.Struct("<6sHI")  # Magic, version, checksum of the rest.
_NUMBER = struct.Struct("<I")
_LANGUAGES = ("cin", "cms", "chill")
_NO_PACKAGE, _MOST_PACKAGES = 0, 1024

# An importer's number, the name that it asked for, and the number of the file that it got. The main file is 0.
Link = tuple[int, str, int]


def encode_container(sources: Sources, files: list[bytes], links: list[Link]) -> bytes:
    """A package's folder is replaced by its rank among those that are used."""
    found = [_package_folder(sources, name, files[importer]) for importer, name, _ in links]
    used = [folder for folder in dict.fromkeys(sources.packages) if folder in found]
    fields = [_text(sources.language), _text(os.path.basename(sources.name)), _NUMBER.pack(len(files))]
    fields += [*map(_sized, files), _NUMBER.pack(len(links))]
    for (importer, name, file), folder in zip(links, found, strict=True):
        package = used.index(folder) + 1 if folder else _NO_PACKAGE
        relative = name.removeprefix(os.path.join(folder, "")).replace(os.sep, "/")
        fields += [*map(_NUMBER.pack, (importer, file, package)), _text(relative)]
    body = b"".join(fields)
    return _HEADER.pack(Sources.CONTAINER, _VERSION, zlib.crc32(body)) + body


def _package_folder(sources: Sources, name: str, importer: bytes) -> str:
    """The folder of CIN_PATH that a name was made from. None was, if the importer spells the name out."""
    folders = [each for each in sources.packages if name.startswith(os.path.join(each, ""))]
    return max(folders, key=len) if folders and encode(name) not in importer else ""


def _sized(data: bytes) -> bytes:
    return _NUMBER.pack(len(data)) + data


def _text(text: str) -> bytes:
    return _sized(encode(text))


def decode_container(path: str, data: bytes) -> Sources:
    """Each file gets an imaginary folder of its own, and the sources may read nothing from the disk."""
    reader = _Reader(path, data)
    language, name = reader.text(), reader.text()
    files = [reader.sized() for _ in range(reader.number())]
    if language not in _LANGUAGES or not files or not name:
        raise reader.error("Invalid binary file (no program in a known language)")
    sources = Sources(name, language, files[0], _imaginary("file", 0))
    sources.confine_to = ()
    paths = [os.path.join(_imaginary("file", number), os.path.basename(name)) for number in range(len(files))]
    packages = 0
    for _ in range(reader.number()):
        importer, file, package, asked = reader.number(), reader.number(), reader.number(), reader.text()
        if max(importer, file) >= len(files) or package > _MOST_PACKAGES:
            raise reader.error("Invalid binary file (an import names a file that it lacks)")
        folder = _imaginary("package", package) if package else _imaginary("file", importer)
        sources.imported[os.path.join(folder, *(asked.split("/") if package else [asked]))] = paths[file], files[file]
        packages = max(packages, package)
    sources.packages = tuple(_imaginary("package", number + 1) for number in range(packages))
    return sources


def _imaginary(kind: str, number: int) -> str:
    return os.path.abspath(f"/<{kind} {number}>")


class _Reader:
    def __init__(self, path: str, data: bytes) -> None:
        self._path = path
        self._file = io.BytesIO(data)
        self._size = len(data)
        _, version, checksum = _HEADER.unpack(self._take(_HEADER.size))
        if version != _VERSION:
            raise self.error(f"Unsupported binary version: {version}", "a later release of cinbox may open it")
        if zlib.crc32(memoryview(data)[_HEADER.size :]) != checksum:
            raise self.error(".bin checksum mismatch (file corrupted?)")

    def error(self, message: str, hint: str | None = None) -> CompileError:
        return CompileError(message, Location(self._path), hint)

    def _take(self, count: int) -> bytes:
        if count > self._size - self._file.tell():
            raise self.error("Binary file incomplete")
        return self._file.read(count)

    def number(self) -> int:
        return int.from_bytes(self._take(_NUMBER.size), "little")

    def sized(self) -> bytes:
        return self._take(self.number())

    def text(self) -> str:
        if b"\0" in (text := self.sized()):
            raise self.error("Invalid binary file (a name holds a zero byte)")
        return text.decode(errors="surrogateescape")
