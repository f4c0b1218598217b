"""Finds the file and line of a span in a compiled program, which holds no text. It needs no engine."""

from __future__ import annotations

from ..abi.compiled import Compiled, Sources
from ..base.errors import Location
from ..base.files import read_source
from ..base.source import RUNTIME, USER, Source, decode, file_number


class Places:
    """Finds the file and line of a span, reading each file at most once."""

    def __init__(self, program: Sources, compiled: Compiled) -> None:
        self._program = program
        self._files = compiled.files
        self._opened: dict[int, Source] = {}

    def source(self, span: int) -> Source | None:
        number = file_number(self._files, span)
        if number < 0:
            return None
        if number not in self._opened:
            file = self._files[number]
            text = decode(self._content(number, file.path, file.owner), file.name) if file.has_text else None
            self._opened[number] = Source(file.name, file.path, file.owner, file.base, text)
        return self._opened[number]

    def _content(self, number: int, path: str, owner: str) -> bytes:
        if owner != USER:
            return read_source(path) if owner != RUNTIME else b""
        return dict(filter(None, self._program.imported.values()))[path] if number else self._program.data

    def locate(self, span: int) -> Location:
        source = self.source(span)
        return source.locate(span) if source else Location(self._program.name)
