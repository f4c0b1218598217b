"""`cinbox fmt`: the formatter, on files, folders or standard input."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable, Iterator

from ..abi.compiled import language_of
from ..base.errors import Error, Location
from ..base.files import read_source, write_atomically
from ..base.source import encode
from ..editor.formatter import format_source
from .arguments import CommandLine, Option, UsageError
from .render import printable, show

OPTIONS = {
    "Options": [
        Option("--check", "", None, "change nothing; list the files that would change, and exit with 1 if any would"),
        Option("-h --help", "", None, "show this"),
    ]
}
_USAGE = """\
usage: cinbox fmt [--check] FILE_OR_FOLDER...

Rewrites CIN in one style. A folder stands for the .cin files under it, and - for standard input and output.
"""
_FILTER, _FILTER_NAME = "-", "<stdin>"


def run_fmt(words: list[str]) -> int:
    """Formats all that it can, and returns 1 if a file has an error or fails the check."""
    line = CommandLine(words, OPTIONS)
    line.expand_wildcards()
    if line.stray:
        CommandLine(line.stray, OPTIONS)  # There is no program to take it, so this refuses it.
    if "help" in line.values:
        from .help import describe

        print(_USAGE + describe(OPTIONS), end="")
        return 0
    if not line.positional:
        raise UsageError("fmt needs FILE_OR_FOLDER..., or - for standard input; see cinbox fmt --help")
    run = _Run(only_checks="check" in line.values)
    for argument in line.positional:
        is_folder = argument != _FILTER and os.path.isdir(argument)
        for path in _files_under(argument, run.report_unreadable) if is_folder else [argument]:
            run.format(path)
    return 1 if run.has_failed else 0


def _files_under(folder: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    """The `.cin` files, in order. It enters no hidden folder, such as `.git` or `.venv`, and no link to a folder."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = [os.path.join(parent, name) for name in sorted(names) if name.lower().endswith(".cin")]
        yield from filter(os.path.isfile, paths)


class _Run:
    """One command. An error in a file is shown at once, and the other files are still formatted."""

    def __init__(self, only_checks: bool) -> None:
        self.only_checks = only_checks
        self.has_failed = False

    def format(self, path: str) -> None:
        """Formats or checks one file, or standard input."""
        name = _FILTER_NAME if path == _FILTER else path
        try:
            original = _read(path)
            formatted = encode(format_source(original.decode("utf-8", "surrogateescape"), name))
            if self.only_checks:
                if formatted != original:
                    print(printable(name))
                    self.has_failed = True
            elif path == _FILTER:
                sys.stdout.buffer.write(formatted)
            elif formatted != original:
                _write(path, formatted)
        except Error as error:
            self._report(error)

    def report_unreadable(self, error: OSError) -> None:
        self._report(Error(f"Cannot read '{error.filename}': {error.strerror}"))

    def _report(self, error: Error) -> None:
        show(error)
        self.has_failed = True


def _read(path: str) -> bytes:
    if path == _FILTER:
        return sys.stdin.buffer.read() if sys.stdin else b""
    if language_of(path) != "cin":
        raise Error("Only CIN can be formatted", Location(path))
    try:
        return read_source(path)
    except OSError as error:
        raise Error(f"Cannot read '{path}': {error.strerror}") from None


def _write(path: str, data: bytes) -> None:
    try:
        if not os.access(path, os.W_OK):  # Replacing a file would not ask.
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        write_atomically(path, [data])
    except OSError as error:
        raise Error(f"Cannot write '{path}': {error.strerror}") from None
