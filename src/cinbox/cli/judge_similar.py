"""`cinbox judge --similar`: its options, the starter code, and the listing."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

from ..base.errors import Error
from ..judge.folders import DiskNode
from ..judge.graders import source_files
from ..judge.projects import Handin
from ..judge.records import Pair, SourceFile, Submission
from .arguments import CommandLine, Option, UsageError
from .render import printable

SIMILAR_OPTIONS = [
    Option("--similar", "", None, "rank pairs of submissions by the code that they share; it needs no --tests"),
    Option("--starter", "PATH", str, "a file, folder or zip of code that --similar leaves out; it may be repeated"),
]


def read_starter(line: CommandLine) -> list[SourceFile]:
    """The source files that `--starter` names, found as a student's are."""
    if "starter" in line.values and "similar" not in line.values:
        raise UsageError("--starter needs --similar")
    files: list[SourceFile] = []
    for node in map(DiskNode, line.all("starter")):
        if not os.path.exists(node.path):
            raise Error(f"File '{node.path}' not found")
        handin = Handin([(node.name, node)])
        found = [file for file in source_files(handin.files) if file.text]
        if handin.problem or not found:
            hint = handin.problem or "name a source file in UTF-8, or a folder or zip that holds some"
            raise Error(f"Cannot read starter code from '{node.path}'", hint=hint)
        files += found
    return files


def similar_pairs(submissions: Sequence[Submission], starter: Sequence[SourceFile]) -> tuple[Pair, ...]:
    """The most similar pairs. Only this loads NumPy and the lexers."""
    from ..judge.similarity import find_similar

    return find_similar({each.student: source_files(each.project.files) for each in submissions}, starter)


def print_similar(pairs: Sequence[Pair], beside_json: bool) -> None:
    """Lists the pairs. Beside JSON they go to standard error, so that the output still parses."""
    lines = ["Similar code, the most similar first:" if pairs else "No two programs are much alike."]
    lines += [printable(f"{pair.similarity:5.0%}  {pair.first}  and  {pair.second}") for pair in pairs]
    stream = sys.stderr if beside_json else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    print("", *lines, sep="\n", file=stream)
