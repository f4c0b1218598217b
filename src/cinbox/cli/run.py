"""Runs the program: what a command line does unless an action ends it first."""

from __future__ import annotations

from ..api.program import run_main
from .command import Command
from .streams import process_console


def run(command: Command) -> int:
    options = command.options
    counted = options.max_instructions is not None or options.timeout is not None
    return run_main(command.program.start(options, process_console(command.positional[1:]), counted))
