"""Compiled programs on disk, by a hash of all that affects them.

An entry holds machine code, so only the user's own files are read. A damaged, stale or unreadable entry is a miss,
and a failure to write one is ignored.
"""

from __future__ import annotations

import marshal
import os
import sys
from _blake2 import blake2b  # hashlib would load OpenSSL: 3 ms and 4 MiB.

from ..abi.compiled import Compiled, Sources, Variant
from ..base.errors import CompileError
from ..base.files import read_import, write_atomically
from .wasmtime import LIBRARY_PATH

_DIGEST_BYTES = 20
_SHARD_BYTES = 16 << 20  # There are 16 shards, so that bounding the size lists few files.
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def _digest(data: bytes | memoryview) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()


def _folder() -> str:
    if chosen := os.environ.get("CINBOX_CACHE_DIR"):
        return chosen
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    else:
        base = os.environ.get("XDG_CACHE_HOME") or ("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    return os.path.join(os.path.expanduser(base), "cinbox")


def _installation() -> list[object]:
    """Changes whenever a file of the compiler, the runtime or the engine does."""
    engine = os.stat(LIBRARY_PATH)
    stamps: list[object] = [sys.version, _PACKAGE, engine.st_mtime_ns, engine.st_size]
    if os.path.basename(os.path.dirname(_PACKAGE)) in ("site-packages", "dist-packages"):
        installed = os.stat(__file__)  # An installer replaces every file, so one tells.
        return [*stamps, installed.st_ino, installed.st_ctime_ns]
    folders = [_PACKAGE]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.name.endswith((".py", ".cin")):
                stamps.append(entry.stat().st_mtime_ns + entry.stat().st_size)
            elif entry.name != "__pycache__" and entry.is_dir():
                folders.append(entry.path)
    return stamps


class Entry:
    def __init__(self, sources: Sources, variant: Variant | None) -> None:
        """Without a variant, it is the entry of the program's outline."""
        self._sources = sources
        described = [value for name, value in vars(sources).items() if name not in ("imported", "data")]
        key = _digest(repr([_installation(), described, variant and variant.key, _digest(sources.data)]).encode()).hex()
        self._path = os.path.join(_folder(), key[0], key)

    def read(self) -> Compiled | None:
        """Its `code` is native. On a hit, the imports that it was made from are recorded in the sources."""
        try:
            with open(self._path, "rb") as file:
                if sys.platform != "win32" and os.fstat(file.fileno()).st_uid != os.geteuid():
                    return None
                content = memoryview(file.read())
            if content[:_DIGEST_BYTES] != _digest(content[_DIGEST_BYTES:]):
                return None
            stamps, fields = marshal.loads(content[_DIGEST_BYTES:])
            known, confine_to = self._sources.imported, self._sources.confine_to
            imported = {path: known[path] if path in known else read_import(path, confine_to) for path in stamps}
        except (OSError, CompileError):
            return None
        if _stamps(imported) != stamps:
            return None
        known.update(imported)
        try:
            os.utime(self._path)
        except OSError:
            pass
        compiled = Compiled()
        vars(compiled).update(fields)
        return compiled

    def write(self, compiled: Compiled, native: bytes) -> None:
        content = marshal.dumps((_stamps(self._sources.imported), {**vars(compiled), "code": native}))
        shard = os.path.dirname(self._path)
        try:
            os.makedirs(shard, 0o700, exist_ok=True)
            write_atomically(self._path, [_digest(content), content], 0o600)
            _evict(shard)
        except OSError:
            pass


def _stamps(imported: dict[str, tuple[str, bytes] | None]) -> dict[str, tuple[str, bytes] | None]:
    return {path: found and (found[0], _digest(found[1])) for path, found in imported.items()}


def _evict(shard: str) -> None:
    """Drops the least recently used entries, but never the newest, and no file that is not ours."""
    entries = [each for each in os.scandir(shard) if len(each.name) == 2 * _DIGEST_BYTES or ".cinbox-" in each.name]
    total = 0
    for entry in sorted(entries, key=lambda entry: -entry.stat().st_mtime_ns):
        if total and total + entry.stat().st_size > _SHARD_BYTES:
            os.remove(entry.path)
        total += entry.stat().st_size
