"""`cinbox judge --similar`: its options, the starter code, and the listing."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from ..abi.compiled import LANGUAGES, language_of
from ..base.errors import Error
from ..base.files import read_source
from ..base.source import decode
from ..judge.records import Pair, Results, SourceFile
from .arguments import CommandLine, Option, UsageError
from .render import printable

SIMILAR_OPTIONS = [
    Option("--similar", "", None, "rank pairs of submissions by the code that they share"),
    Option("--starter", "PATH", str, "a file or folder of code that --similar does not count; repeatable"),
]


def read_starter(line: CommandLine) -> list[SourceFile]:
    """The programs that `--starter` names. A folder stands for all the programs under it."""
    if "starter" in line.values and "similar" not in line.values:
        raise UsageError("--starter needs --similar")
    files: list[SourceFile] = []
    for path in map(Path, line.all("starter")):
        if not path.exists():
            raise Error(f"File '{path}' not found")
        found = sorted(path.rglob("*")) if path.is_dir() else [path]
        programs = [each for each in found if each.suffix.lower() in LANGUAGES and each.is_file()]
        programs = [each for each in programs if language_of(each.name) != "bin" and not each.name.startswith("._")]
        if not programs:
            raise Error(f"No starter code in '{path}'", hint="name a source file, or a folder that holds some")
        files += map(_source_file, programs)
    return files


def _source_file(path: Path) -> SourceFile:
    try:
        return SourceFile(path.name, language_of(path.name), decode(read_source(str(path)), str(path)))
    except OSError as error:
        raise Error(f"Cannot read '{path}': {error.strerror}") from None


def with_similar(results: Results, starter: Sequence[SourceFile]) -> Results:
    """The results with their similar pairs. Only this loads NumPy and the lexers."""
    from ..judge.similarity import find_similar

    return results._replace(similar=find_similar(results.reports, starter))


def print_similar(pairs: Sequence[Pair], beside_json: bool) -> None:
    """Lists the pairs. Beside JSON they go to standard error, so that the output still parses."""
    lines = ["Similar code, the most similar first:" if pairs else "No two programs are much alike."]
    lines += [printable(f"{pair.similarity:5.0%}  {pair.first}  and  {pair.second}") for pair in pairs]
    print("", *lines, sep="\n", file=sys.stderr if beside_json else sys.stdout)
