"""Finds the precompiled runtime and library for a variant.

There are two archives, with and without the counting of steps, and both are for the default collector and memory on
wasmtime. Any other variant compiles what it reaches from source. A wheel holds both, in guest/precompiled/. A checkout
builds each when it is first needed, and again when a file of the compiler has changed.
"""

from __future__ import annotations

import mmap
import os

from ..abi.compiled import Sources, Variant
from ..base.files import write_atomically
from ..base.options import COLLECTORS
from ..front.unit import GUEST
from ..ir.archive import Archive

IN_WHEEL, _IN_CHECKOUT = "precompiled", "__pycache__"  # Folders of guest/.
_COMPILER = ("abi", "base", "compiler", "front/cin", "guest", "ir", "passes", "wasm")  # And the files in front/.

_opened: dict[bool, Archive] = {}


def archive_name(counted: bool) -> str:
    """The name of an archive's file."""
    return "counted.archive" if counted else "uncounted.archive"


def archive_for(sources: Sources, variant: Variant) -> Archive | None:
    """The archive that the variant links with, or None if it compiles the runtime from source."""
    is_usual = variant.collector == COLLECTORS[0] and not (variant.wide or variant.protected or variant.profiled)
    if not is_usual or variant.native or variant.platform or variant.moves_state:
        return None
    if sources.is_ucpu:  # Assembly counts steps its own way.
        return None
    counted = variant.counted
    return _opened.get(counted) or _opened.setdefault(counted, _open(IN_WHEEL, counted) or _of_checkout(counted))


def _open(folder: str, counted: bool) -> Archive | None:
    try:
        with open(os.path.join(GUEST, folder, archive_name(counted)), "rb") as file:
            return Archive(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), GUEST)
    except FileNotFoundError:
        return None


def _of_checkout(counted: bool) -> Archive:
    """The archive that a checkout keeps for itself. It is built now if it is missing or stale."""
    stamp, archive = _stamp_of_compiler(), _open(_IN_CHECKOUT, counted)
    if archive and archive.stamp == stamp:
        return archive
    from .archiver import build_archive

    content = build_archive(counted, stamp)
    try:
        os.makedirs(os.path.join(GUEST, _IN_CHECKOUT), exist_ok=True)
        write_atomically(os.path.join(GUEST, _IN_CHECKOUT, archive_name(counted)), [content])
    except OSError:  # A checkout that cannot be written builds it in each process.
        pass
    return Archive(content, GUEST)


def _stamp_of_compiler() -> int:
    """Changes whenever a file does that an archive depends on."""
    package = os.path.dirname(GUEST)
    files = [entry for entry in os.scandir(os.path.join(package, "front")) if entry.is_file()]
    folders = [os.path.join(package, name) for name in _COMPILER]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.is_file():
                files.append(entry)
            elif entry.name != _IN_CHECKOUT:
                folders.append(entry.path)
    return sum(hash((file.stat().st_mtime_ns, file.stat().st_size)) for file in files)
