"""Gives each student exactly one submission.

A *class* is a folder or a zip in which each program, folder or zip is a student's, unless downloads.py knows better
from the names. What the user names may be a class or one student's work, and `_are_classes` decides which.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..abi.compiled import LANGUAGES
from ..base.errors import Error
from .downloads import Label, labels
from .folders import MOST_UNPACKED_BYTES, DiskNode, Node, OnNote, ignore, listed, naturally
from .projects import Handin, source_name, stem
from .records import Project, Submission


@dataclass
class _Student:
    """A student's files and folders, each with its label."""

    name: str
    distinctions: list[str]  # Longer names, for when another student has the same.
    parts: list[tuple[Label, Node]] = field(default_factory=list)


def find_submissions(
    paths: Iterable[str | Path],
    on_skip: OnNote | None = None,
    *,
    main: str | Sequence[str] | None = None,
    drivers: Sequence[Project] = (),
    student: str | None = None,
    exclude: Iterable[str | Path] = (),
) -> list[Submission]:
    """A submission for each student in these files, folders and zips.

    `on_skip` is told of each file that is no student's, and once of those that most students have and that are no
    source. `main` names the file to start from, where a student has several. Of several names the first that fits
    counts, and `STUDENT/NAME` is for that student alone. Otherwise a file with a function that the `drivers` call is
    preferred. With `student`, everything is that one student's. A class does not include the paths in `exclude`.
    """
    nodes: list[Node] = [DiskNode(path) for path in dict.fromkeys(map(Path, paths))]
    for node in nodes:
        if not os.path.exists(node.path):
            raise Error(f"File '{node.path}' not found")
    finder = _Finder(on_skip or ignore, {os.path.realpath(path) for path in exclude})
    if student is None:
        finder.add_named(nodes)
    else:
        for node in nodes:
            finder.add_part((), Label(student, file=_own_name(node)), node)
    students = list(finder.students.values())
    if not students:
        hint = f"a submission is a {', '.join(LANGUAGES)} or .zip file, or a folder"
        raise Error("No submissions found", hint=hint)
    _make_names_unique(students)
    submissions = _submissions(students, [main] if isinstance(main, str) else main or [], drivers)
    return _with_notes_of_unused(submissions, on_skip or ignore)


class _Finder:
    def __init__(self, on_skip: OnNote, excluded: set[str]) -> None:
        self.students: dict[tuple[str, ...], _Student] = {}
        self._on_skip = on_skip
        self._excluded = excluded

    def add_named(self, nodes: Sequence[Node]) -> None:
        """Adds what the user named, which a shell may have listed from a class."""
        by_parent: dict[str, list[Node]] = {}
        for node in nodes:
            by_parent.setdefault(os.path.dirname(os.path.abspath(node.path)), []).append(node)
        for parent, siblings in by_parent.items():
            known = labels(siblings, os.path.basename(parent))
            bundles = [node for node in siblings if (node.is_folder or node.is_zip) and node not in known]
            classes = _are_classes(bundles, parent, is_alone=len(nodes) == 1)
            is_class = bool(bundles) and _is_listing(bundles, parent)
            owners = _owners_of_bundles(siblings)
            for node in siblings:
                if os.path.realpath(node.path) in self._excluded and not _handin(node).files:
                    continue
                if node in classes:
                    self._add_class(node)
                elif node in known or node in bundles or source_name(node.name):
                    self._add_entry(node, known.get(node), parent, owners)
                elif is_class:
                    self._on_skip(node.path)
                else:  # Any other file is read as CIN.
                    self.add_part((node.path,), Label(stem(node.name), file=f"{node.name}.cin"), node)

    def _add_class(self, bundle: Node) -> None:
        folder = bundle.opened(self._on_skip)
        if bundle.is_zip:
            folder = _unwrapped(folder)
        entries = [each for each in folder.children.values() if os.path.realpath(each.path) not in self._excluded]
        entries.sort(key=lambda each: naturally(each.name if each.is_folder else stem(each.name)))
        known, owners = labels(entries, folder.name), _owners_of_bundles(entries)
        for node in entries:
            is_work = node.is_folder or node.is_zip or source_name(node.name)
            if node.name.startswith(".") or not (node in known or is_work):
                self._on_skip(node.path)
            elif node not in known and _is_download(node):
                self._add_class(node)
            else:
                self._add_entry(node, known.get(node), folder.path, owners)

    def _add_entry(self, node: Node, label: Label | None, parent: str, owners: set[str]) -> None:
        if label:
            self.add_part((parent, label.student, label.number), label, node)
            return
        name = node.name if node.is_folder else stem(source_name(node.name) or node.name)
        # ann/, ann.zip and ann.cin are all Ann's, but sort.cin and sort.chl alone are two submissions.
        key = (parent, name) if name in owners else (parent, node.name)
        self.add_part(key, Label(name, file=_own_name(node)), node)

    def add_part(self, key: tuple[str, ...], label: Label, node: Node) -> None:
        distinctions = [f"{label.student} ({label.number})"] if label.number else [node.name]
        student = self.students.setdefault(key, _Student(label.student, [*distinctions, node.path]))
        student.parts.append((label, node))


def _owners_of_bundles(nodes: Sequence[Node]) -> set[str]:
    return {node.name if node.is_folder else stem(node.name) for node in nodes if node.is_folder or node.is_zip}


def _own_name(node: Node) -> str:
    return "" if node.is_folder else node.name


def _are_classes(bundles: list[Node], parent: str, is_alone: bool) -> list[Node]:
    """Those of the folders and zips that the user named which hold a class, and not one student's work."""
    if is_alone:
        return [bundle for bundle in bundles if _is_download(bundle) or not _is_one_project(bundle)]
    crowded = [bundle for bundle in bundles if len(_handin(bundle).programs()) > 1]
    if len(crowded) < len(bundles) and _is_listing(bundles, parent):  # After `class/*`, some students have several.
        crowded = []
    return [bundle for bundle in bundles if bundle in crowded or _is_download(bundle)]


def _is_listing(bundles: list[Node], parent: str) -> bool:
    """Whether these are all the folders and zips in their parent."""
    entries = DiskNode(parent).children.values()
    return len(bundles) == sum((each.is_folder or each.is_zip) and each.name[0] != "." for each in entries)


def _handin(bundle: Node) -> Handin:
    return Handin([(_own_name(bundle), bundle)])


def _is_one_project(bundle: Node) -> bool:
    """Whether it holds one program, at its top, which has other files or is zipped."""
    handin = _handin(bundle)
    programs = handin.programs()
    if handin.problem or len(programs) != 1:
        return False
    folder = bundle.opened(ignore)
    is_at_top = "/" not in programs[0] and not any(each.is_zip for each in folder.children.values())
    is_labelled = labels(list(folder.children.values()), folder.name)
    return is_at_top and not is_labelled and (len(handin.files) > 1 or bundle.is_zip)


def _is_download(node: Node) -> bool:
    """Whether it is a folder or a zip of a class, as one of the systems makes them."""
    try:
        if node.is_zip and not isinstance(node, DiskNode):  # It would be read into memory, whatever its size.
            return False
        folder = node.opened(ignore)
        while len(entries := list(folder.children.values())) == 1 and entries[0].is_folder and not entries[0].is_link:
            if labels(entries, folder.name):
                return True
            folder = entries[0]
        known = labels(entries, folder.name)
    except Error:
        return False
    if any(
        each.is_link for each in known
    ):  # No system makes links. A class's are followed, and a student's must not be.
        return False
    has_own_program = any(source_name(each.name) for each in entries if each not in known)
    return len({(label.student, label.number) for label in known.values()}) > 1 and not has_own_program


def _unwrapped(folder: Node) -> Node:
    """Zipping a class's folder puts that folder around the class."""
    entries = list(folder.children.values())
    if len(entries) != 1 or not entries[0].is_folder or labels(entries, folder.name):
        return folder
    inner = entries[0]
    has_many_folders = sum(each.is_folder for each in inner.children.values()) > 1
    is_class = len(_handin(inner).programs()) > 1 or (has_many_folders and not _is_one_project(inner))
    return _unwrapped(inner) if is_class else folder


def _make_names_unique(students: list[_Student]) -> None:
    while True:
        uses = Counter(student.name for student in students)
        namesakes = [student for student in students if uses[student.name] > 1 and student.distinctions]
        if not namesakes:
            return
        for student in namesakes:
            student.name = student.distinctions.pop(0)


def _submissions(students: list[_Student], mains: Sequence[str], drivers: Sequence[Project]) -> list[Submission]:
    """Each is named by its main file, or by its path if two would have the same name."""
    submissions, size = [], 0
    for student in students:
        submissions.append(submission := _submission(student, mains, drivers))
        size += sum(map(len, submission.project.files.values()))
        if size > MOST_UNPACKED_BYTES:
            raise Error(f"The submissions are larger than the limit of {MOST_UNPACKED_BYTES >> 30} GiB in all")
    uses = Counter(each.name for each in submissions)
    return [each._replace(name=each.path) if each.name and uses[each.name] > 1 else each for each in submissions]


def _with_notes_of_unused(submissions: list[Submission], on_skip: OnNote) -> list[Submission]:
    """What most students have beside their program, such as a template's README, is named once for the class."""
    with_program = [each for each in submissions if each.project.main]
    counts = Counter(name for each in with_program for name in set(each.unused) if not source_name(name))
    common = {name for name, count in counts.items() if count > max(1, len(with_program) / 2)}
    if common:
        on_skip(f"{listed(sorted(common))} (which most students have)")
    noted = []
    for each in submissions:
        own = [name for name in each.unused if name not in common or not each.project.main]
        noted.append(each._replace(notes=(*each.notes, f"Not used: {listed(own)}")) if own else each)
    return noted


def _submission(student: _Student, mains: Sequence[str], drivers: Sequence[Project]) -> Submission:
    work = [(label, node) for label, node in student.parts if not label.is_receipt]
    *earlier, latest = sorted({label.attempt for label, _ in work}) or [""]
    work = [(label, node) for label, node in work if label.attempt == latest]
    replaced = [label.file for label, _ in work if label.is_replaced]
    work = [(label, node) for label, node in work if not label.is_replaced]
    handin = Handin((label.file or _own_name(node), node) for label, node in work)
    own_mains = [each.removeprefix(f"{student.name}/") for each in mains if each.startswith(f"{student.name}/")]
    project = handin.choose([*own_mains, *mains], drivers)
    if replaced:
        handin.notes.append(f"A later upload replaces {listed(replaced)}")
    if earlier:
        handin.notes.append(f"The attempt of {latest} is judged, and not {listed(earlier)}")
    if any(label.is_late for label, _ in work):
        handin.notes.append("It was handed in late")
    label, node = (work or student.parts)[0]
    is_file = len(work) == 1 and not (node.is_folder or node.is_zip)
    path = node.path if is_file or not project.main else os.path.join(_folder_of(label, node), project.main)
    name = node.name if is_file and project.main and label.student == stem(node.name) else project.main
    return Submission(
        name.rpartition("/")[2],
        path,
        student.name,
        project,
        handin.problem,
        tuple(handin.notes),
        aliases=tuple(filter(None, (label.student, label.number, label.alias))),
        paths=tuple(handin.paths),
        unused=tuple(handin.unused(project)),
    )


def _folder_of(label: Label, node: Node) -> str:
    """The path that stands for all of a student's files. In a flat download, that is how their names start."""
    return node.path if node.is_folder or node.is_zip else node.path.removesuffix(label.file).rstrip("_")
