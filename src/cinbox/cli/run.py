"""Runs the program: what a command line does unless an action ends it first."""

from __future__ import annotations

from ..api.process import Process
from .command import Command
from .streams import process_console


def run(command: Command) -> int:
    return Process(command.program, console=process_console(command.positional[1:]), **command.options).run().exit_code
