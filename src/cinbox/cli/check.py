"""`--check`: finds the program's errors and warnings. It is apart from run.py so as not to load the engine."""

from __future__ import annotations

from .command import Command


def check(command: Command) -> int:
    """The action of `--check`. Raises the program's CompileError, if it has one."""
    command.program.check(**command.options)
    command.warn(command.program)
    command.log.info(f"No errors in {command.path}")
    return 0
