"""Folders and zips as one kind of tree, so that nothing else needs to know which it reads.

A zip is never unpacked: its members are read where they are, and only if they are needed. So no name in a zip can
write anywhere. A member never gives more bytes than its stated size, so a reader can test `size` against a limit first.
"""

from __future__ import annotations

import io
import os
import posixpath
import re
import shutil
import stat
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO

from ..base.errors import Error, Location
from .records import File, Packed

OnNote = Callable[[str], object]

MOST_UNPACKED_BYTES = 1 << 30
_MOST_NODES = 200_000
_MOST_DEPTH = 40
_LONGEST_PATH = 1000
_MOST_LINKS = 8
_MOST_LINK_BYTES = 4096
_MOST_LISTED = 10
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # A member's flags.
_LITTER = re.compile(r"\.git|\._.*|\.DS_Store|__MACOSX|Thumbs\.db|desktop\.ini")  # What no person put there.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


def ignore(note: str) -> None:
    """For a caller that wants no notes."""


def naturally(name: str) -> tuple[list[str | int], str]:
    """A key by which 2 comes before 10."""
    parts = re.split(r"([0-9]{1,100})", name)
    return [int(part) if position % 2 else part.casefold() for position, part in enumerate(parts)], name


def listed(names: list[str], separator: str = ", ") -> str:
    """The first few names, and how many more there are."""
    more = f"{separator}and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return separator.join(names[:_MOST_LISTED]) + more


class Node(ABC):
    """A file or a folder. `path` is for messages, and goes on inside a zip as if that were a folder."""

    name: str
    path: str
    is_folder: bool
    is_link: bool

    @property
    @abstractmethod
    def size(self) -> int:
        """The bytes of a file."""

    @property
    @abstractmethod
    def file(self) -> File:
        """What another process can open."""

    @abstractmethod
    def entries(self) -> list[Node]:
        """All that is in a folder."""

    @abstractmethod
    def read(self) -> bytes:
        """The content of a file. Raises an Error that names it."""

    @cached_property
    def children(self) -> dict[str, Node]:
        """What people put in a folder, in natural order."""
        entries = [each for each in self.entries() if not _LITTER.fullmatch(each.name)] if self.is_folder else []
        return {each.name: each for each in sorted(entries, key=lambda each: naturally(each.name))}

    @property
    def is_zip(self) -> bool:
        return not self.is_folder and self.name.lower().endswith((".zip", ".kpp"))

    def find(self, relative: str) -> Node | None:
        """What lies at a path below this folder."""
        node: Node | None = self
        for name in relative.split("/"):
            node = node.children.get(name) if node else None
        return node

    def walk(self, prefix: str = "") -> Iterator[tuple[str, Node]]:
        """Each file below this folder, with its path from here. A folder's own files come first."""
        if prefix.count("/") > _MOST_DEPTH:
            raise Error(f"Folders nest more than {_MOST_DEPTH} deep", Location(self.path), "does a link form a loop?")
        children = self.children.items()
        yield from ((prefix + name, child) for name, child in children if not child.is_folder)
        for name, child in children:
            if child.is_folder:
                yield from child.walk(f"{prefix}{name}/")

    def opened(self, on_note: OnNote) -> Node:
        """A zip as a folder. Anything else is itself."""
        if not self.is_zip:
            return self
        with _reading(self.path):
            archive = zipfile.ZipFile(self.path if isinstance(self, DiskNode) else io.BytesIO(self.read()))
        return _zip_tree(self, archive, on_note)


class DiskNode(Node):
    """A file or a folder on the disk."""

    def __init__(self, path: str | Path) -> None:
        self.path = os.fspath(path)
        self.name = os.path.basename(os.path.abspath(path))
        self.is_folder = os.path.isdir(path)
        self.is_link = os.path.islink(path)

    @property
    def size(self) -> int:
        with _reading(self.path):
            return os.path.getsize(self.path)

    @property
    def file(self) -> File:
        if not os.path.isfile(self.path):  # A pipe or a device could be read for ever.
            raise Error("It is not a regular file", Location(self.path))
        return os.path.abspath(self.path)

    def entries(self) -> list[Node]:
        with _reading(self.path):
            return [DiskNode(each) for each in Path(self.path).iterdir()]

    def read(self) -> bytes:
        return content(self.file)


class ZipNode(Node):
    """A member of a zip, or a folder that the members' names imply."""

    def __init__(self, name: str, path: str, archive: zipfile.ZipFile, root: ZipNode | None) -> None:
        self.name, self.path = name, path
        self.is_folder, self.is_link = True, False
        self.members: dict[str, ZipNode] = {}
        self.info: zipfile.ZipInfo | None = None
        self._archive = archive
        self._root = root or self

    @property
    def size(self) -> int:
        return self._target().file_size

    @property
    def file(self) -> File:
        if self._archive.filename is None:  # The zip is inside another.
            return self.read()
        return Packed(os.path.abspath(self._archive.filename), self._target().filename)

    def entries(self) -> list[Node]:
        return list(self.members.values())

    def read(self) -> bytes:
        with _reading(self.path):
            return _read_member(self._archive, self._target())

    def _target(self) -> zipfile.ZipInfo:
        """The member that holds the content. A link leads only to another member."""
        node: Node | None = self
        for _ in range(_MOST_LINKS):
            if not isinstance(node, ZipNode) or not node.info:
                break
            if node.info.flag_bits & _ENCRYPTED:
                raise Error("It is protected by a password", Location(self.path))
            if node.info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others unpack unbounded.
                raise Error("It is not compressed in the usual way", Location(self.path), "zip it with Deflate")
            if not node.is_link:
                return node.info
            with _reading(self.path), self._archive.open(node.info) as link:
                target = link.read(_MOST_LINK_BYTES).decode()
            folder = posixpath.dirname(_member_name(node.info))
            node = self._root.find(posixpath.normpath(posixpath.join(folder, target)))
        raise Error("This link does not lead to a file in the zip", Location(self.path))


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """`ZipFile.read` would unpack up to 1 GiB before it noticed that the stated size is false."""
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)  # Asking for more than there is makes it test the checksum.


def _zip_tree(packed: Node, archive: zipfile.ZipFile, on_note: OnNote) -> ZipNode:
    root = ZipNode(os.path.splitext(packed.name)[0], packed.path, archive, None)
    node_count = 0  # One name may imply many folders, so the members alone are no measure.
    refused, repeated = [], []
    for info in archive.infolist():
        name = _member_name(info)
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if ".." in parts or len(parts) > _MOST_DEPTH or len(name) > _LONGEST_PATH:
            refused.append(name[:_LONGEST_PATH])
            continue
        node = root
        for part in parts:
            if part not in node.members:
                node.members[part] = ZipNode(part, f"{node.path}/{part}", archive, root)
                node_count += 1
            node = node.members[part]
        if node_count > _MOST_NODES:
            raise Error(f"The zip has more than the limit of {_MOST_NODES} files and folders", Location(packed.path))
        if parts and not name.endswith("/"):
            if node.info:
                repeated.append(name)
            node.info, node.is_folder = info, False
            node.is_link = stat.S_ISLNK(info.external_attr >> 16)
    if refused:
        on_note(
            f"{packed.name} has a file whose path leads outside it or is too long, and is not used: {listed(refused)}"
        )
    if repeated:
        on_note(f"{packed.name} has {listed(repeated)} twice, and the last is used")
    return root


def _member_name(info: zipfile.ZipInfo) -> str:
    """Windows may write backslashes, and macOS writes UTF-8 without saying so."""
    name = info.filename.replace("\\", "/")
    if not info.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):
            return name.encode("cp437").decode()
    return name


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"Cannot read '{path}': {error.strerror or error}") from None
    except (*_ZIP_ERRORS, ValueError) as error:
        raise Error(f"Cannot unpack '{path}': {error}") from None


@lru_cache(maxsize=8)
def _archive(path: str, modified: int) -> zipfile.ZipFile:
    """Kept open, because listing a large zip for each of its tests would take quadratic time."""
    return zipfile.ZipFile(path)


@contextmanager
def open_file(file: File) -> Iterator[IO[bytes]]:
    """A test's file, to be read. A failure to read it is an Error that names it."""
    if isinstance(file, bytes):
        yield io.BytesIO(file)
    elif isinstance(file, Packed):
        with _reading("/".join(file)):
            archive = _archive(file.archive, os.stat(file.archive).st_mtime_ns)
            with archive.open(file.member) as stream:
                yield stream
    else:
        with _reading(file), open(file, "rb") as stream:
            yield stream


def content(file: File) -> bytes:
    """All of a file."""
    data = io.BytesIO()
    with open_file(file) as stream:
        shutil.copyfileobj(stream, data)  # In blocks, for the same reason as `_read_member`.
    return data.getvalue()


def read_text(node: Node) -> str:
    """A roster or a file of settings. One that is not UTF-8 is an Error that says how to save it."""
    hint = 'save it as UTF-8, which a spreadsheet calls "CSV UTF-8"'
    data = node.read()
    if b"\0" in data:
        raise Error("This file is saved as UTF-16, or is not plain text", Location(node.path), hint)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Error("This file is not saved as UTF-8", Location(node.path, line), hint) from None
