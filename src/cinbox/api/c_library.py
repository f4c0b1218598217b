"""What `Program.to_library` returns."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..base.files import write_atomically


class CLibrary(NamedTuple):
    """A shared library and its header. Their files and their symbols start with `name`."""

    name: str
    code: bytes
    header: str

    @property
    def files(self) -> dict[str, bytes]:
        """The contents of libNAME.so and NAME.h, by those names."""
        return {f"lib{self.name}.so": self.code, f"{self.name}.h": self.header.encode()}

    def write(self, folder: str | os.PathLike[str] = ".") -> None:
        """Writes both files. A process that has loaded an older library keeps that one."""
        for name, content in self.files.items():
            write_atomically(os.path.join(folder, name), [content])
