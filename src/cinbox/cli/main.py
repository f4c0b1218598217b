"""The entry point: a command line to an exit status."""

from __future__ import annotations

import os
import sys

from ..base.errors import Error
from .arguments import UsageError
from .command import Command
from .run import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# In both tables "module.function" is in this folder, and is imported only when it is chosen.

# By the first word. The function takes the other words, and returns the exit status.
SUBCOMMANDS: dict[str, str] = {
    # "name": "module.function",
}

# By the option of arguments.py that asks for it. The function takes the Command, and returns the exit status,
# or None to go on: to the next action, and at last to running the program.
ACTIONS: dict[str, str] = {
    "help": "help.show_help",
    "version": "help.show_version",
    "emit": "emit.emit",
}


def main() -> None:
    status = run_command(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # Guest code may still be running, and there is nothing to tidy.


def run_command(words: list[str]) -> int:
    try:
        return _dispatch(words)
    except UsageError as error:
        print(f"cinbox: {error}", file=sys.stderr)
        return 2
    except Error as error:
        from .render import show

        show(error)
        return 1
    except KeyboardInterrupt:
        return 130


def _dispatch(words: list[str]) -> int:
    if words and words[0] in SUBCOMMANDS:
        return int(_function(SUBCOMMANDS[words[0]])(words[1:]))
    command = Command(words)
    for option, home in ACTIONS.items():
        if option in command.values and (status := _function(home)(command)) is not None:
            return int(status)
    return run(command)


def _function(home: str) -> Any:
    module, name = home.split(".")
    return getattr(__import__(f"cinbox.cli.{module}", fromlist=[name]), name)
