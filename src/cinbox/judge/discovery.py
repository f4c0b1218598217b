"""Pairs the files in a folder of tests, and refuses an incomplete set before anything runs."""

from __future__ import annotations

import codecs
import posixpath
import re
from typing import NamedTuple

from ..base.errors import Error, Location
from .folders import Node, OnNote, listed, naturally, open_file
from .projects import source_name
from .records import Test

_INPUT, _ANSWER = "input", "answer"
_INPUT_FOLDERS = {"in", "input", "inputs"}
_ANSWER_FOLDERS = {"out", "output", "outputs", "ans", "answers", "expected"}
HIDDEN_FOLDERS = {"secret", "hidden"}
_SAMPLE_FOLDERS = {"sample", "samples", "example", "examples", "public"}
_BLOCK_BYTES = 1 << 20
_UTF16 = re.compile(rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0){2}|(?:\0[\t-~]){2}|[\t-~]\0\Z")


class _Naming(NamedTuple):
    """A way to name a test's files. The groups of a pattern make up the test's name."""

    input: str
    answer: str
    is_sure: bool  # Whether a file so named can only be a test. Other files need a partner, or a sibling that has one.


_TAIL = r"(?:(?:[-_]|\.?(?=\d))([^.]+))?(?:\.txt)?"
_NAMINGS = [
    _Naming(r"(.+)\.in(?:\.txt)?", r"(.+)\.(?:out|ans)(?:\.txt)?", is_sure=True),  # 1.in, 1.out
    _Naming(r"(.+)\.in(\.\d\w*)", r"(.+)\.(?:out|ans)(\.\d\w*)", is_sure=False),  # sum.in.1a
    _Naming(r"(.+)\.(?:input|inp)", r"(.+)\.(?:output|expected|exp|sol|ok)", is_sure=False),
    _Naming(  # input0.txt
        rf"in(?:put)?{_TAIL}",
        rf"(?:out(?:put)?|ans(?:wer)?|expected(?:_output)?){_TAIL}",
        is_sure=False,
    ),
    _Naming(r"(.+)[-_.]in(?:put)?\.txt", r"(.+)[-_.](?:out(?:put)?|ans(?:wer)?|expected)\.txt", is_sure=False),
    _Naming(r"([^.]*\d[^.]*)", r"([^.]+)\.a", is_sure=False),  # 01, 01.a
]
_BY_FOLDER = _Naming("", "", is_sure=True)  # in/1.txt, out/1.txt


class _Half(NamedTuple):
    """A file that looks like one of a test's two."""

    role: str
    naming: _Naming
    node: Node


def pair_tests(folder: Node, on_note: OnNote, needs_answers: bool, known: set[str]) -> list[Test]:
    """The tests at any depth. Any other file gets a note, unless it is a program or its path is among the `known`."""
    halves: dict[tuple[str, str], list[_Half]] = {}
    others = []
    for path, node in folder.walk():
        is_concealed = any(part.startswith(".") for part in path.split("/"))
        if path in known or source_name(path):
            continue
        if not is_concealed and (found := _classify(path, node, folder)):
            halves.setdefault(found[0], []).append(found[1])
        else:
            others.append(node.path)

    pairs = {key: _pair(files, others) for key, files in halves.items()}
    used_namings = {half.naming for pair in pairs.values() if len(pair) == 2 for half in pair.values()}
    tests, unpaired = [], []
    for (group, name), pair in sorted(pairs.items(), key=lambda item: _order(*item[0])):
        first = next(iter(pair.values()))
        is_meant = first.naming.is_sure or first.naming in used_namings or not used_namings
        if len(pair) == 2 or (_INPUT in pair and is_meant and not needs_answers):
            tests.append(_test(group, name, pair, on_note))
        elif not is_meant:
            others.append(first.node.path)
        elif first.role == _INPUT:
            unpaired.append(f"{posixpath.join(group, first.node.name)} has no {name}.out or {name}.ans")
        else:
            unpaired.append(f"{posixpath.join(group, first.node.name)} has no {name}.in")
    if unpaired:
        raise Error(f"Unpaired test files: {listed(unpaired, '; ')}", Location(folder.path))
    if not tests:
        raise Error("No tests found", Location(folder.path), "a test is NAME.in with NAME.out or NAME.ans")
    if others:
        on_note(f"not a test, so not used: {listed(others)}")
    return tests


def _order(group: str, name: str) -> tuple[object, ...]:
    """A folder's own tests come before those of its folders. Samples are first: their failures explain the most."""
    folders = [(part.lower() not in _SAMPLE_FOLDERS, naturally(part)) for part in group.split("/") if part]
    return folders, naturally(name)


def _classify(path: str, node: Node, root: Node) -> tuple[tuple[str, str], _Half] | None:
    """The group and the name of the test that a file would belong to, and its part in that."""
    *folders, file = path.split("/")
    group, folder_role, parent = [], None, root
    for name in folders:
        if role := _role_of_folder(name, parent):
            folder_role = role
        else:
            group.append(name)
        parent = parent.children[name]
    for naming in _NAMINGS:
        for role, pattern in ((_INPUT, naming.input), (_ANSWER, naming.answer)):
            match = re.fullmatch(pattern, file, re.I | re.S)
            if match and folder_role in (None, role):
                return ("/".join(group), "".join(match.groups("")) or "test"), _Half(role, naming, node)
    if folder_role:
        return ("/".join(group), posixpath.splitext(file)[0]), _Half(folder_role, _BY_FOLDER, node)
    return None


def _role_of_folder(name: str, parent: Node) -> str | None:
    """A folder holds inputs or answers only beside one that holds the others. Alone, it is a group."""
    if name.lower() not in _INPUT_FOLDERS | _ANSWER_FOLDERS:
        return None
    siblings = {each.name.lower() for each in parent.children.values() if each.is_folder}
    if name.lower() in _INPUT_FOLDERS and siblings & _ANSWER_FOLDERS:
        return _INPUT
    if name.lower() in _ANSWER_FOLDERS and siblings & _INPUT_FOLDERS:
        return _ANSWER
    return None


def _pair(files: list[_Half], others: list[str]) -> dict[str, _Half]:
    """The file for each role. Two that have an equal claim to one must be the same."""
    pair: dict[str, _Half] = {}
    for half in sorted(files, key=lambda half: not half.naming.is_sure):
        chosen = pair.setdefault(half.role, half)
        if chosen.naming.is_sure and not half.naming.is_sure:
            others.append(half.node.path)
        elif chosen is not half and chosen.node.read() != half.node.read():
            message = f"The test files {chosen.node.name} and {half.node.name} differ"
            raise Error(message, Location(half.node.path), "remove one")
    return pair


def _test(group: str, name: str, pair: dict[str, _Half], on_note: OnNote) -> Test:
    for half in pair.values():
        check_encoding(half.node, on_note)
    answer = pair[_ANSWER].node.file if _ANSWER in pair else b""
    is_hidden = not HIDDEN_FOLDERS.isdisjoint(group.lower().split("/"))
    return Test(posixpath.join(group, name), pair[_INPUT].node.file, answer, group, is_hidden)


def check_encoding(node: Node, on_note: OnNote) -> None:
    """Refuses UTF-16, in which no program's output could match. Other bytes may be meant, so they only get a note."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with open_file(node.file) as stream:
        block = stream.read(_BLOCK_BYTES)
        if _UTF16.match(block):
            raise Error("This file is saved as UTF-16", Location(node.path), "save it as UTF-8")
        try:
            while block:
                decoder.decode(block)
                block = stream.read(_BLOCK_BYTES)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            on_note(f"{node.path} is not UTF-8, and is used byte for byte: if it is text, save it as UTF-8")
