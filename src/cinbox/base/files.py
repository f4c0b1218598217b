"""Reading source files, and writing a file so that no reader ever sees half of it."""

from __future__ import annotations

import os

from .errors import CompileError, Location
from .source import MAX_SOURCE_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def read_source(path: str) -> bytes:
    with open(path, "rb") as file:
        data = file.read(MAX_SOURCE_BYTES + 1)
    if len(data) > MAX_SOURCE_BYTES:
        raise CompileError(f"The file is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB", Location(path))
    return data


def read_import(path: str, confine_to: tuple[str, ...] | None) -> tuple[str, bytes] | None:
    """The real path and content of a regular file that lies under one of the folders, if it can be read."""
    try:
        real = os.path.realpath(path)
        if confine_to is None or any(real.startswith(os.path.join(folder, "")) for folder in confine_to):
            return (real, read_source(real)) if os.path.isfile(real) else None
    except (OSError, ValueError):
        pass
    return None


def write_atomically(path: str, pieces: Iterable[bytes], mode: int = 0o666) -> None:
    if os.path.exists(path) and not os.path.isfile(path):  # A pipe or device cannot be replaced.
        with open(path, "wb") as stream:
            stream.writelines(pieces)
        return
    path = os.path.realpath(path)
    scratch = os.path.join(os.path.dirname(path), f".cinbox-{os.urandom(6).hex()}.tmp")
    try:
        with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(pieces)
        os.replace(scratch, path)
    finally:
        if os.path.exists(scratch):
            os.remove(scratch)
