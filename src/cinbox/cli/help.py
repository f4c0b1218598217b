"""`--help` and `--version`."""

from __future__ import annotations

from .. import __version__
from ..abi.compiled import LANGUAGES
from .arguments import GROUPS, Option
from .command import Command

_USAGE = f"""\
usage: cinbox [options] PROGRAM [options and arguments] [-- arguments]
       cinbox judge SUBMISSION... --tests FOLDER
       cinbox fmt [--check] FILE_OR_FOLDER...
       cinbox repl
       cinbox lsp
       cinbox dap

Compiles PROGRAM to native code and runs it. Its suffix chooses the language: {" ".join(LANGUAGES)}
judge grades a class, fmt formats CIN, and repl runs Chill as you type it. An editor starts lsp, and dap to debug.
"""
_ENDING = """
Examples:
  cinbox hello.cin
  cinbox sum.cin 3 4 < numbers.txt
  cinbox --sandbox --timeout 2 --mem-size 64M untrusted.cin
  cinbox --stats --gc arena batch.cin

Exit status: the program's own; 1 after an error, 2 for a wrong command line, 130 after Ctrl-C,
141 if the reader of the output has gone."""


def describe(groups: dict[str, list[Option]]) -> str:
    """The options under their headings, with the help in a column."""
    spelled = {option: f"{', '.join(option.names)} {option.value}" for group in groups.values() for option in group}
    width = max(map(len, spelled.values())) + 2
    return "".join(
        f"\n{heading}:\n" + "".join(f"  {spelled[option]:{width}}{option.help}\n" for option in group)
        for heading, group in groups.items()
    )


def show_help(command: Command) -> int:
    print(_USAGE + describe(GROUPS) + _ENDING)
    return 0


def show_version(command: Command) -> int:
    print(f"cinbox {__version__}")
    return 0
