"""Gathers one student's source files, gives renamed ones their names back, and finds the one that is the program.

The program is found from the text alone, because this runs in the judge's own process, where no student's code is
compiled. A wrong guess can only cost a compile error, and whatever is not used is named in a note.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Sequence

from ..abi.compiled import LANGUAGES, language_of
from ..base.errors import Error
from ..base.source import MAX_SOURCE_BYTES
from .folders import Node, listed
from .records import Project

_MOST_FILES = 10_000
_MOST_ZIPS_DEEP = 3
_SUFFIXES = "|".join(re.escape(suffix) for suffix in (*LANGUAGES, ".inc"))
_SOURCE_NAME = re.compile(rf"(?P<name>.+?(?P<suffix>{_SUFFIXES}))(?P=suffix)?(?:(?:-\d+)?\.txt)?", re.I | re.S)
_COPY_NUMBER = re.compile(r"(?:-\d+| ?\(\d+\))(?=\.\w+$)")  # As Canvas and browsers number a second copy.
_CIN_COMMENT = re.compile(rb'("(?:\\.|[^"\\\n])*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_OTHER_COMMENT = re.compile(rb'("(?:\\.|[^"\\\n])*+"?)|;[^\n]*')
_IMPORT = re.compile(
    rb'\bimport\s*"([^"\n]+)"'  # CIN
    rb"|[(.]import\s+([^\s()]+)"  # Chill and CMS
    rb'|#include\s*["<]?([^">\s]+)'  # Assembly
)
_MAIN = re.compile(rb"\b(?:function|defunc|func)\s+main\b|\.entry\b|^[ \t]*+main:", re.M)
_DEFINITION = re.compile(rb"(\bextern\s+)?\b(?:function|defunc|func|class|struct)\s+([^\s()\[<{:]+)")


def source_name(name: str) -> str | None:
    """The name that a source file was meant to have, without a `.txt` that an editor added. None for any other file."""
    match = _SOURCE_NAME.fullmatch(name)
    return match["name"] if match else None


def stem(name: str) -> str:
    """A file's name without its folder and its suffix."""
    return posixpath.splitext(posixpath.basename(name))[0]


class Handin:
    """The source files among what a student handed in. Zips in it are opened, and links never lead out of it."""

    def __init__(self, nodes: Iterable[tuple[str, Node]]) -> None:
        self.files: dict[str, bytes] = {}
        self.other_files: list[str] = []
        self.paths: list[str] = []
        self.notes: list[str] = []
        self.problem = ""
        self._bytes_left = MAX_SOURCE_BYTES
        try:
            for name, node in nodes:
                self._add(name, node, home=node, zips_deep=0)
        except Error as error:
            self.problem = str(error)
        self._restore_names()

    def _add(self, name: str, node: Node, home: Node, zips_deep: int) -> None:
        self.paths.append(node.path)
        if len(self.paths) > _MOST_FILES:
            raise Error(f"The submission has more than the limit of {_MOST_FILES} files")
        if node is not home and node.is_link and not _is_file_within(node, home):
            self.notes.append(f"{name} is a link, and is not followed")
        elif node is not home and node.name.startswith("."):
            self.other_files.append(name)
        elif node.is_folder:
            for child in node.children.values():
                self._add(posixpath.join(name, child.name), child, home, zips_deep)
        elif node.is_zip:
            self._add_zip(name, node, zips_deep + 1)
        elif meant := source_name(name):
            self._add_source(name, meant, node)
        else:
            self.other_files.append(name)

    def _add_zip(self, name: str, node: Node, zips_deep: int) -> None:
        """Its files take its place, as if it were unpacked there."""
        if zips_deep > _MOST_ZIPS_DEEP:
            raise Error(f"Zips nest more than the limit of {_MOST_ZIPS_DEEP} deep")
        self._spend(node)
        try:
            folder = node.opened(self.notes.append)
        except Error as error:
            self.other_files.append(name)
            self.notes.append(str(error))
            return
        self._add(posixpath.dirname(name), folder, folder, zips_deep)

    def _add_source(self, name: str, meant: str, node: Node) -> None:
        self._spend(node)
        data = node.read()
        if self.files.get(meant, data) != data:
            folder, file = posixpath.split(meant)
            meant = posixpath.join(folder, f"copy {len(self.files)}", file)
        if meant != name:
            self.notes.append(f"{name} is read as {meant}")
        self.files[meant] = data

    def _spend(self, node: Node) -> None:
        self._bytes_left -= node.size
        if self._bytes_left < 0:
            raise Error(f"The submission is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB")

    def _restore_names(self) -> None:
        """`util-1.cin` or `Util.cin` is `util.cin`, if a file imports that and it is missing."""
        wanted = {name for each in self.files for name in _imports(each, self.files[each])}
        spellings = {each.lower(): each for each in ["main", *sorted(wanted)]}
        for name in reversed(list(self.files)):  # The highest number is the latest.
            folder, file = posixpath.split(_COPY_NUMBER.sub("", name))
            spelling = spellings.get(stem(file).lower())
            if spelling is None or stem(name) in wanted or stem(name).lower() == "main":
                continue
            original = posixpath.join(folder, spelling + posixpath.splitext(file)[1])
            if original not in self.files:
                self.files[original] = self.files.pop(name)
                self.notes.append(f"{name} is read as {original}")

    def programs(self) -> list[str]:
        """The files that could be run on their own: those with a `main`, and those that no other file imports."""
        imported = {name for each, data in self.files.items() for name in _imports(each, data) - {stem(each)}}
        names = [name for name in self.files if not name.lower().endswith(".inc")]
        return [name for name in names if stem(name) not in imported or _has_main(name, self.files[name])] or names

    def choose(self, mains: Sequence[str], drivers: Sequence[Project]) -> Project:
        """The project, which starts from the first of the `mains` that it has, if any. Explains any doubt."""
        candidates = self._candidates(mains, drivers)
        chosen = candidates[0] if len(candidates) == 1 else ""
        if len(candidates) > 1 and not self.problem:
            self.problem = f"It is unclear which file is the program: {listed(candidates)} (name it with --main)"
        return Project(chosen, reached(Project(chosen, self.files)) if chosen else dict(self.files))

    def unused(self, project: Project) -> list[str]:
        """The names of all that was handed in and is not in the project."""
        return [name for name in self.files if name not in project.files] + self.other_files

    def _candidates(self, mains: Sequence[str], drivers: Sequence[Project]) -> list[str]:
        """The programs, less those that each rule in turn finds unlikely. Equal copies count once."""
        candidates = self._named(mains) or self.programs()
        suppliers = self._suppliers(drivers) if drivers and len(candidates) > 1 else set()
        imported = {name for each in candidates for name in _imports(each, self.files[each]) - {stem(each)}}
        rules = (
            lambda name: name in suppliers,
            lambda name: _has_main(name, self.files[name]),
            lambda name: stem(name) not in imported,
            lambda name: not name.lower().endswith(".bin"),
            lambda name: stem(_COPY_NUMBER.sub("", name)).lower() == "main",  # A numbered copy may be the later one.
        )
        for rule in rules:
            candidates = list(filter(rule, candidates)) or candidates
        by_content: dict[bytes, str] = {}
        for name in sorted(candidates, key=lambda name: bool(_COPY_NUMBER.search(name))):
            by_content.setdefault(self.files[name], name)
        return list(by_content.values())

    def _named(self, mains: Sequence[str]) -> list[str]:
        """The files that fit the first name that any does. A whole path goes before its end, and that before a copy."""
        for main in mains:
            wanted = f"/{main}".lower()
            paths = {name: f"/{name}".lower() for name in self.files}
            named = (
                [name for name, path in paths.items() if path == wanted]
                or [name for name, path in paths.items() if path.endswith(wanted)]
                or [name for name, path in paths.items() if _COPY_NUMBER.sub("", path).endswith(wanted)]
            )
            if named:
                return named
        return []

    def _suppliers(self, drivers: Sequence[Project]) -> set[str]:
        """The files that define something which a driver mentions and lacks, and those that import them."""
        needed: set[bytes] = set()
        for driver in drivers:
            code = b"\n".join(_code(name, data) for name, data in driver.files.items())
            words = {*re.findall(rb"\w+", code), *re.findall(rb"[^\s()\[\],]+", code)}  # A name in Chill may have a -.
            needed |= words - _definitions(code)
        importers: dict[str, list[str]] = {}
        for name, data in self.files.items():
            for imported in _imports(name, data):
                importers.setdefault(imported, []).append(name)
        names = [name for name, data in self.files.items() if needed & _definitions(_code(name, data))]
        for name in names:
            names += importers.pop(stem(name), [])
        return set(names)


def _definitions(code: bytes) -> set[bytes]:
    return {name for extern, name in _DEFINITION.findall(code) if not extern}


def _is_file_within(link: Node, folder: Node) -> bool:
    """Whether a link on the disk leads to another of the same student's files."""
    inside = os.path.join(os.path.realpath(folder.path), "")
    return os.path.isfile(link.path) and os.path.realpath(link.path).startswith(inside)


def _code(name: str, data: bytes) -> bytes:
    """The text without its comments."""
    comment = _CIN_COMMENT if language_of(name) == "cin" else _OTHER_COMMENT
    return comment.sub(rb"\1", data)


def _has_main(name: str, data: bytes) -> bool:
    return bool(_MAIN.search(_code(name, data)))


def _imports(name: str, data: bytes) -> set[str]:
    """The stems of the files that a file may import."""
    found = _IMPORT.findall(_code(name, data))
    return {stem(os.fsdecode(b"".join(groups)).replace("\\", "/")) for groups in found}


def reached(project: Project) -> dict[str, bytes]:
    """The main file, and then those that it may import, directly or not."""
    by_stem: dict[str, list[str]] = {}
    for name in project.files:
        by_stem.setdefault(stem(name), []).append(name)
    names = [project.main]
    for name in names:
        for imported in sorted(_imports(name, project.files[name])):
            names += [each for each in by_stem.pop(imported, []) if each != project.main]
    return {name: project.files[name] for name in names}
