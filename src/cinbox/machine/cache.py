"""The cache of compiled programs on disk.

An entry is one file, named by a hash of the installed cinbox, the main source and the options that change the code.
Imports are known only after compiling, so the entry lists their digests, and a reader compares those with the disk.
The file holds a checksum, followed by that list and the compiled program in `marshal` form.

The entries are spread over 16 shards, each a folder with a limit on its size. Listing a full shard is slow, so a write
only adds its size to the shard's tally. When that reaches an eighth of the limit, the write sweeps the shard: it drops
the entries that were used least recently, until the next eighth will fit.

An entry holds machine code, so only the user's own files are read. A damaged, stale or unreadable entry is a miss,
and a failure to write one is ignored. A user who has no home folder and names no other has no cache.
"""

from __future__ import annotations

import marshal
import os
import sys
from _blake2 import blake2b  # hashlib would load OpenSSL: 3 ms and 4 MiB.

from ..abi.compiled import Compiled, Sources, Variant
from ..base.errors import CompileError
from ..base.files import SCRATCH_PREFIX, read_import, replace_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    # For each path that a program asked for: the real path and the content, or None if there was no such file.
    Imports = dict[str, tuple[str, bytes] | None]

_DIGEST_BYTES = 20
_BLOCK_BYTES = 4096  # Sizes are counted in whole blocks, as a disk does. That bounds the number of files too.
_SHARD_BLOCKS = (16 << 20) // _BLOCK_BYTES
_BLOCKS_BETWEEN_SWEEPS = _SHARD_BLOCKS // 8
_TALLY = "tally"  # A file that grows by a byte for each block written. Appending needs no lock between processes.
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

_stamps: dict[Callable[[], list[object]], bytes] = {}


def _digest(data: bytes | memoryview) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()


def _folder() -> str | None:
    """Where the cache is, or None if there is no place for it."""
    if chosen := os.environ.get("CINBOX_CACHE_DIR"):
        return _from_home(chosen) if chosen.startswith("~") else chosen
    if sys.platform == "win32":
        variable, usual = "LOCALAPPDATA", "~/AppData/Local"
    elif sys.platform == "darwin":
        variable, usual = "XDG_CACHE_HOME", "~/Library/Caches"
    else:
        variable, usual = "XDG_CACHE_HOME", "~/.cache"
    base = _from_home(os.environ.get(variable, "")) or _from_home(usual)
    return os.path.join(base, "cinbox") if base else None


def _from_home(path: str) -> str | None:
    """The path with its `~` expanded, if that makes it absolute. Any other would follow the working folder."""
    if path.startswith("~") and os.environ.get("HOME") == "":  # Python would take the root for the home.
        return None
    expanded = os.path.expanduser(path)
    return expanded if os.path.isabs(expanded) else None


def _installation() -> list[object]:
    """Changes whenever Python does, or any file of the package."""
    stamps: list[object] = [sys.version, _PACKAGE]
    if os.path.basename(os.path.dirname(_PACKAGE)) in ("site-packages", "dist-packages"):
        installed = os.stat(__file__)  # An installer replaces every file, so one tells.
        return [*stamps, installed.st_ino, installed.st_ctime_ns]
    folders = [_PACKAGE]
    while folders:
        for entry in os.scandir(folders.pop()):
            if entry.is_file():
                status = entry.stat()
                stamps += (status.st_mtime_ns, status.st_size)
            elif entry.name != "__pycache__" and entry.is_dir():
                folders.append(entry.path)
    return stamps


def _engine() -> list[object]:
    """Changes whenever the engine does."""
    from .wasmtime import LIBRARY_PATH

    library = os.stat(LIBRARY_PATH)
    return [library.st_mtime_ns, library.st_size]


def _stamp(describe: Callable[[], list[object]]) -> bytes:
    """The digest of a description. It is taken once, because a process keeps the code that it has loaded."""
    if describe not in _stamps:
        _stamps[describe] = _digest(repr(describe()).encode())
    return _stamps[describe]


def _key(sources: Sources, variant: Variant | None) -> str:
    settings = [value for name, value in vars(sources).items() if name not in ("imported", "data")]
    described: list[object] = [_stamp(_installation), settings, _digest(sources.data)]
    if variant:
        described += [_stamp(_engine), variant.key]
    return _digest(repr(described).encode()).hex()


class Entry:
    """The place in the cache of one variant of a program. Without a variant, it is that of the program's outline."""

    def __init__(self, sources: Sources, variant: Variant | None) -> None:
        self._sources = sources
        self._path: str | None = None
        if folder := _folder():
            key = _key(sources, variant)
            self._path = os.path.join(folder, key[0], key)

    def exists(self) -> bool:
        return self._path is not None and os.path.exists(self._path)

    def read(self) -> Compiled | None:
        """The program, whose `code` is native, or None for a miss. A hit records its imports in the sources."""
        if self._path is None:
            return None
        try:
            content = _checked_content(self._path)
            if content is None:
                return None
            import_digests, fields = marshal.loads(content)
            imports = self._current_imports(import_digests)
        except (OSError, CompileError):
            return None
        if _import_digests(imports) != import_digests:
            return None
        self._sources.imported.update(imports)
        _mark_used(self._path)
        return Compiled.from_plain(fields)

    def _current_imports(self, paths: Iterable[str]) -> Imports:
        """What the program gets for each path: what it has read before, or else what is on the disk."""
        known, confine_to, is_assembly = self._sources.imported, self._sources.confine_to, self._sources.is_ucpu
        return {path: known[path] if path in known else read_import(path, confine_to, is_assembly) for path in paths}

    def write(self, compiled: Compiled, native: bytes) -> None:
        """Stores the program with `native` as its code, if the folder can be written."""
        if self._path is None:
            return
        fields = compiled.to_plain() | {"code": native}
        content = marshal.dumps((_import_digests(self._sources.imported), fields))
        stored = _digest(content) + content
        try:
            _make_room(os.path.dirname(self._path), _blocks(len(stored)))
            replace_file(self._path, [stored], 0o600)
        except OSError:
            pass


def _checked_content(path: str) -> memoryview | None:
    """What follows an entry's checksum, or None if the file is damaged or another user's."""
    with open(path, "rb") as file:
        if sys.platform != "win32" and os.fstat(file.fileno()).st_uid != os.geteuid():
            return None
        stored = memoryview(file.read())
    checksum, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return content if checksum == _digest(content) else None


def _import_digests(imports: Imports) -> Imports:
    """The same imports, with a digest in place of each content."""
    digests: Imports = dict.fromkeys(imports)
    for path, found in imports.items():
        if found:
            real_path, content = found
            digests[path] = (real_path, _digest(content))
    return digests


def _mark_used(path: str) -> None:
    try:
        os.utime(path)
    except OSError:  # A read-only cache still serves.
        pass


def _blocks(size: int) -> int:
    return size // _BLOCK_BYTES + 1


def _make_room(shard: str, blocks: int) -> None:
    """Counts an entry that is about to be written, and sweeps the shard if that is due."""
    tally = os.path.join(shard, _TALLY)
    if _add_to_tally(tally, blocks):
        return
    os.makedirs(shard, 0o700, exist_ok=True)
    replace_file(tally, [bytes(blocks)], 0o600)  # First, so that what others write during the sweep is counted.
    _sweep(shard, _SHARD_BLOCKS - max(blocks, _BLOCKS_BETWEEN_SWEEPS))


def _add_to_tally(tally: str, blocks: int) -> bool:
    """Whether the shard is known to have room for them."""
    try:
        descriptor = os.open(tally, os.O_WRONLY | os.O_APPEND | getattr(os, "O_NOFOLLOW", 0))
    except OSError:  # The shard is new, or of unknown size.
        return False
    try:
        os.write(descriptor, bytes(blocks))
        return os.lseek(descriptor, 0, os.SEEK_END) <= _BLOCKS_BETWEEN_SWEEPS
    finally:
        os.close(descriptor)


def _sweep(shard: str, most_blocks: int) -> None:
    """Keeps the most recently used entries that fit in so many blocks, and every file that is not ours."""
    statuses = {}
    for file in os.scandir(shard):
        if len(file.name) == 2 * _DIGEST_BYTES or file.name.startswith(SCRATCH_PREFIX):
            try:
                statuses[file.path] = file.stat()
            except OSError:  # Another process has removed it.
                pass
    total = 0
    for path in sorted(statuses, key=lambda path: statuses[path].st_mtime_ns, reverse=True):
        total += _blocks(statuses[path].st_size)
        if total > most_blocks:
            try:
                os.remove(path)
            except OSError:
                pass
