"""`--check`: finds the program's errors. It is apart from run.py so that it does not load the engine."""

from __future__ import annotations

from .command import Command


def check(command: Command) -> int:
    """The action of `--check`. Raises the program's CompileError, if it has one."""
    command.program.check(**command.options)
    command.log.info(f"No errors in {command.path}")
    return 0
