"""`--profile` and `--coverage`: measures a run, and reports however it ends."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..abi.compiled import LANGUAGES
from ..api.measures import Profiler, read_coverage
from ..api.process import Process
from ..base.errors import Error
from ..base.source import encode
from .command import Command
from .lcov import as_lcov
from .profile import describe_profile
from .render import show


@contextmanager
def measuring(command: Command, process: Process) -> Iterator[None]:
    """Measures the run that is made inside it."""
    if "coverage" in command.values:
        _check_destination(command.values["coverage"])
    profiler = Profiler(process) if "profile" in command.values else None
    try:
        yield
    except BaseException:
        try:
            _report(command, process, profiler)
        except Error as error:  # It must not hide why the run has ended.
            show(error)
        raise
    _report(command, process, profiler)


def _check_destination(path: str) -> None:
    """Finds before the run what would lose its figures, or a program."""
    if path.lower().endswith(tuple(LANGUAGES)):
        raise Error(f"Cannot write '{path}': that is a program's name", hint="write --coverage lcov.info PROGRAM")
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or os.curdir):
        raise Error(f"Cannot write '{path}'", hint="name a file in a folder that exists")


def _report(command: Command, process: Process, profiler: Profiler | None) -> None:
    costs = profiler.stop() if profiler else []
    try:
        if "coverage" in command.values:
            command.write(command.values["coverage"], [encode(as_lcov(read_coverage(process)))])
    finally:
        if profiler:
            sys.stderr.write(describe_profile(costs))
            sys.stderr.flush()
