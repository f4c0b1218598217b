"""The folder of a report, in which only our own pages are ever replaced or removed.

A page ends with a *seal*: a checksum of its name and its content. So a page that somebody has edited, renamed or copied
to another name is theirs, like any other file.
"""

from __future__ import annotations

import hashlib
import unicodedata
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path

from pathvalidate import sanitize_filename

from ...base.errors import Error
from ...base.files import write_atomically
from .text import safe

INDEX = "index.html"
STUDENTS = "students"
SIMILAR = "similar"
_LONGEST_STEM = 100  # In bytes. It leaves room for the folder within the 260 characters of a path on Windows.


class ReportFolder:
    """Names pages and writes them. A page's name is its path within the folder, with / after a subfolder."""

    def __init__(self, path: str) -> None:
        """Raises an Error if the report cannot be written there without harm. It changes nothing."""
        self._root = Path(path)
        index = self._root / INDEX
        if (index.exists() or index.is_symlink()) and not _is_ours(index):
            message = f"Cannot write '{index}': it is not a page of the judge's, or it has been edited"
            raise Error(message, hint="move it away, or choose another folder")
        for folder in (self._root / STUDENTS, self._root / SIMILAR, self._root, *self._root.parents):
            if folder.exists() and not folder.is_dir():
                raise Error(f"Cannot write '{folder}': it must be a folder")
        self._old: dict[str, Path] = {}  # Our pages from an earlier run, by `_key`.
        self._taken: set[str] = set()
        for file in chain(self._root.glob(f"{STUDENTS}/*"), self._root.glob(f"{SIMILAR}/*")):
            key = _key(f"{file.parent.name}/{file.name}")
            if _is_ours(file):
                self._old[key] = file
            else:
                self._taken.add(key)

    def new_name(self, subfolder: str, title: str) -> str:
        """A name like the title that every system allows, and that no other page or file has."""
        stem = sanitize_filename(unicodedata.normalize("NFC", safe(title)), "_", max_len=_LONGEST_STEM)
        stem = stem.strip(". ") or "_"
        endings = chain([""], (f"-{number}" for number in count(2)))
        names = (f"{subfolder}/{stem}{ending}.html" for ending in endings)
        name = next(name for name in names if _key(name) not in self._taken)
        self._taken.add(_key(name))
        return name

    def write(self, pages: Iterable[tuple[str, str]]) -> None:
        """Writes each name's HTML atomically, and then removes our older pages that are not among them."""
        for name, html in pages:
            path, content = self._root / name, html.encode()
            old = self._old.pop(_key(name), path)
            if old.name != path.name:  # Some systems would keep the old spelling, which the new seal does not match.
                old.unlink()
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(str(path), [content, _seal(path.name, content)])
        for path in self._old.values():
            path.unlink(missing_ok=True)


def _key(name: str) -> str:
    """The same for names that Windows or macOS takes for one."""
    return unicodedata.normalize("NFC", name.upper().casefold())


def _seal(name: str, content: bytes) -> bytes:
    digest = hashlib.sha256(ascii(unicodedata.normalize("NFC", name)).encode() + content).hexdigest()
    return f"<!-- cinbox judge {digest} -->\n".encode()


def _is_ours(path: Path) -> bool:
    if path.suffix != ".html" or path.is_symlink() or not path.is_file():
        return False
    data = path.read_bytes()
    content = data[: -len(_seal("", b""))]
    return data == content + _seal(path.name, content)
