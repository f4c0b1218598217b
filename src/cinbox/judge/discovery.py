"""Finds the submissions and the tests, and refuses an incomplete set before anything runs."""

from __future__ import annotations

import filecmp
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from ..abi.compiled import LANGUAGES
from ..base.errors import Error, Location
from .records import Submission, Test

_MOST_NAMED = 10


def _naturally(name: str) -> tuple[list[str | int], str]:
    """2 comes before 10."""
    return [int(part) if odd % 2 else part.casefold() for odd, part in enumerate(re.split(r"([0-9]+)", name))], name


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(
            (each for each in folder.iterdir() if each.name[0] != "."), key=lambda each: _naturally(each.stem)
        )
    except OSError as error:
        raise Error(f"Cannot read the folder '{folder}': {error.strerror}") from None


def find_submissions(paths: Iterable[str | Path], on_skip: Callable[[Path], object] = bool) -> list[Submission]:
    """A folder stands for the programs directly in it. Each is named by its file, or if need be by its path."""
    found: dict[Path, None] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise Error(f"File '{path}' not found")
        for each in _entries(path) if path.is_dir() else [path]:
            if each is path or (each.suffix.lower() in LANGUAGES and not each.is_dir()):
                found[each] = None
            else:
                on_skip(each)
    if not found:
        hint = f"a folder's own {' '.join(LANGUAGES)} files count; for a folder per student, write FOLDER/*"
        raise Error("No submissions found", hint=hint)
    uses = Counter(path.name for path in found)
    return [Submission(path.name if uses[path.name] == 1 else str(path), str(path)) for path in found]


def find_tests(folder: str | Path) -> list[Test]:
    inputs: dict[str, Path] = {}
    answers: dict[str, Path] = {}
    for path in _entries(Path(folder)):
        if (suffix := path.suffix.lower()) in (".in", ".out", ".ans"):
            _check_readable(path)
            twin = (inputs if suffix == ".in" else answers).setdefault(path.stem, path)
            if twin is not path and not filecmp.cmp(twin, path, shallow=False):
                raise Error(f"The test files {twin.name} and {path.name} differ", Location(str(folder)), "remove one")
    unpaired = [f"{path.name} has no {name}.out or {name}.ans" for name, path in inputs.items() if name not in answers]
    unpaired += [f"{path.name} has no {name}.in" for name, path in answers.items() if name not in inputs]
    if unpaired:
        more = f"; and {len(unpaired) - _MOST_NAMED} more" if len(unpaired) > _MOST_NAMED else ""
        raise Error(f"Unpaired test files: {'; '.join(unpaired[:_MOST_NAMED])}{more}", Location(str(folder)))
    if not inputs:
        raise Error("No tests found", Location(str(folder)), "a test is NAME.in with NAME.out or NAME.ans")
    return [Test(name, os.path.abspath(path), os.path.abspath(answers[name])) for name, path in inputs.items()]


def _check_readable(path: Path) -> None:
    if not path.is_file():
        raise Error("This test is not a regular file", Location(str(path)))
    try:
        with path.open("rb") as file:
            start = file.read(2)
    except OSError as error:
        raise Error(f"Cannot read '{path}': {error.strerror}") from None
    if start in (b"\xff\xfe", b"\xfe\xff"):
        raise Error("This file is saved as UTF-16", Location(str(path)), "save it as UTF-8")
