"""`--libs`."""

from __future__ import annotations

from ..base.files import read_source
from ..front.cin.bundled import library_modules
from .command import Command


def list_modules(command: Command) -> int:
    """Each module that programs can import, with the first line of its comment."""
    modules = library_modules()
    width = max(map(len, modules)) + 2
    for name, path in modules.items():
        print(f"{name:{width}}{read_source(path).splitlines()[0].removeprefix(b'// ').decode()}")
    return 0
