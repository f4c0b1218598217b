"""Loads the teacher's programs, so that a mistake in one is refused before anything runs."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from ..abi.compiled import language_of
from ..api.program import Program, load
from ..base.errors import Error, Location
from .building import compile_project
from .folders import DiskNode, Node
from .projects import reached, source_name
from .records import HostProgram, Project

HOST_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".py")
_HEADER_SUFFIXES = (".h", ".hh", ".hpp")


def load_checker(file: Node, folder: Node) -> Program | HostProgram:
    """A program with `check(input, answer, output)`, or host code."""
    return _load(file, folder, "check", "string input, string answer, string output")


def load_interactor(file: Node, folder: Node) -> Program | HostProgram:
    """A program with `interact(input, answer)`, or host code."""
    return _load(file, folder, "interact", "string input, string answer")


def load_driver(file: Node, folder: Node) -> Project:
    """A driver, with the files beside it that it imports. It compiles only together with a submission."""
    if file.is_folder or not source_name(file.name) or language_of(file.name) == "bin":
        raise Error("A driver must be a source file in one of cinbox's languages", Location(file.path))
    sources = {name: node.read() for name, node in folder.children.items() if source_name(name) and not node.is_folder}
    return Project(file.name, reached(Project(file.name, sources | {file.name: file.read()})))


def _load(file: Node, folder: Node, function: str, parameters: str) -> Program | HostProgram:
    if file.is_folder or file.name.endswith(HOST_SUFFIXES):
        return load_host_program(file, folder, is_kattis=False)
    if isinstance(file, DiskNode):
        program = load(file.path)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            program = compile_project(load_driver(file, folder), Path(scratch), cache=False)
    if function not in program.functions:
        hint = f"in CIN it is function {function}({parameters}) -> float"
        raise Error(f"This program has no function {function}", Location(file.path), hint)
    return program


def load_host_program(program: Node, folder: Node, is_kattis: bool) -> HostProgram:
    """A folder, or a file with the headers beside it. Nothing in it is run here."""
    if program.is_folder:
        files = {name: node.read() for name, node in program.walk()}
    else:
        headers = [node for node in folder.children.values() if node.name.endswith(_HEADER_SUFFIXES)]
        headers += filter(None, [folder.find("files/testlib.h")])  # Where Polygon keeps it.
        files = {node.name: node.read() for node in (program, *headers)}
    return HostProgram(program.path, files, _convention(files, is_kattis))


def _convention(files: dict[str, bytes], is_kattis: bool) -> str:
    """A Kattis validator accepts with the status 42. Some packages bring a testlib.h that is changed to do that too."""
    text = b"\n".join(files.values())
    own_text = b"\n".join(data for name, data in files.items() if not name.endswith("testlib.h"))
    if b"testlib.h" in own_text:
        is_changed = re.search(rb"OK_EXIT_CODE\s+\(?42", text) or (is_kattis and "build" in files)
        return "kattis" if is_changed else "testlib"
    return "kattis" if is_kattis or re.search(rb"\b42\b", text) else "testlib"
