"""The names that Moodle, Canvas, Blackboard and GitHub Classroom give to what students hand in."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from .folders import Node

_MOODLE = re.compile(r"(?P<student>.+?)(?:_(?P<number>\d+))?_assignsubmission_[a-z0-9]+(?:_(?P<file>.*))?", re.S)
_CANVAS = re.compile(
    r"(?:(?:LATE_)?(?P<anonymous>anon_[^\W_]+)|(?P<student>\w+?)(?:_LATE)?_(?P<number>\d+))"
    r"_(?:(?P<upload>\d+)_(?P<file>.+)|(?P<page>(?:text|link)\.html))",
    re.S,
)
_CANVAS_VERSION = re.compile(r"-\d+(?=\.\w+$)")
_BLACKBOARD = re.compile(r"(?P<start>.+_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)", re.S)
_RECEIPT = re.compile(r"^[^:\n]{1,20}: (?P<name>.+) \((?P<user>[^()\s]+)\)\s*$", re.M)  # Name: Ann Lee (alee)
_MOST_RECEIPT_BYTES = 1 << 20
_CLASSROOM = re.compile(r"(?P<slug>.+)-submissions")


class Label(NamedTuple):
    """Whose a file or a folder is, and what the student called it."""

    student: str
    number: str = ""  # It tells two students of one name apart.
    file: str = ""  # It is empty for a folder that holds the student's files.
    attempt: str = ""  # Later ones sort later.
    alias: str = ""
    is_late: bool = False
    is_receipt: bool = False
    is_replaced: bool = False  # Whether the student has uploaded the same file again.


def labels(nodes: Sequence[Node], folder: str) -> dict[Node, Label]:
    """The label of each node whose name comes from one of the systems. They all lie in a folder of that name."""
    return _classroom(nodes, folder) | _canvas(nodes) | _blackboard(nodes) | _moodle(nodes)


def _moodle(nodes: Sequence[Node]) -> dict[Node, Label]:
    found = {}
    for node in nodes:
        if match := _MOODLE.fullmatch(node.name):
            found[node] = Label(match["student"], match["number"] or "", match["file"] or "")
    return found


def _canvas(nodes: Sequence[Node]) -> dict[Node, Label]:
    """An ordinary name such as `hw_1_2_final.cin` fits the pattern too, so most of the files must."""
    found, uploads = {}, {}
    files = [node for node in nodes if not node.is_folder]
    for node in files:
        if match := _CANVAS.fullmatch(node.name):
            student, file = match["anonymous"] or match["student"], match["file"] or match["page"]
            is_late = "LATE_" in node.name.removesuffix(file)
            found[node] = Label(student, match["number"] or "", file, is_late=is_late)
            uploads[node] = int(match["upload"] or 0)
    origins = {(label.student, label.number, uploads[node]) for node, label in found.items()}
    has_one_prefix = len(found) > 1 and len(origins) == 1  # Canvas gives each upload its own number.
    if 2 * len(found) < len(files) or has_one_prefix:
        return {}
    for node in _replaced({node: found[node] for node in sorted(found, key=uploads.__getitem__)}):
        found[node] = found[node]._replace(is_replaced=True)
    return found


def _replaced(uploads: dict[Node, Label]) -> list[Node]:
    """Those of the uploads, the oldest first, that have a later version. Canvas calls that NAME-1, then NAME-2.

    `part-1.cin` and `part-2.cin` are two files, unless there is a `part.cin` too.
    """
    known = {(label.student, label.number, label.file) for label in uploads.values()}
    latest = {}
    for node, label in uploads.items():
        original = _CANVAS_VERSION.sub("", label.file)
        is_version = (label.student, label.number, original) in known or original.lower().startswith("main.")
        latest[label.student, label.number, original if is_version else label.file] = node
    kept = set(latest.values())
    return [node for node in uploads if node not in kept]


def _blackboard(nodes: Sequence[Node]) -> dict[Node, Label]:
    """A name starts TITLE_USER, and either may hold a `_`. The attempt's receipt tells where they part."""
    matches = {node: match for node in nodes if (match := _BLACKBOARD.fullmatch(node.name))}
    starts = sorted({match["start"] for match in matches.values()})
    title = os.path.commonprefix(starts).rpartition("_")[0] + "_"
    people = {start: (start.removeprefix(title), "") for start in starts}
    for node, match in matches.items():
        if not match["file"] and not node.is_folder and node.size < _MOST_RECEIPT_BYTES:
            receipt = _RECEIPT.search(node.read()[:500].decode(errors="replace"))
            if receipt and match["start"].endswith(f"_{receipt['user']}"):
                people[match["start"]] = receipt["user"], receipt["name"]
    found = {}
    for node, match in matches.items():
        user, name = people[match["start"]]
        file = match["file"] or ""
        found[node] = Label(user, file=file, attempt=match["time"], alias=name, is_receipt=not file)
    return found


def _classroom(nodes: Sequence[Node], folder: str) -> dict[Node, Label]:
    """Clones called SLUG-LOGIN, in a folder SLUG-submissions. Anywhere else, SLUG is how all their names start."""
    folders = [node for node in nodes if node.is_folder]
    if match := _CLASSROOM.fullmatch(folder):
        slug = match["slug"]
    elif len(folders) > 1 and all(_is_clone(node) for node in folders):
        slug = os.path.commonprefix([node.name for node in folders]).rpartition("-")[0]
    else:
        return {}
    clones = [node for node in folders if slug and node.name.startswith(f"{slug}-")]
    return {node: Label(node.name.removeprefix(f"{slug}-")) for node in clones}


def _is_clone(folder: Node) -> bool:
    return any(entry.name == ".git" for entry in folder.entries())
