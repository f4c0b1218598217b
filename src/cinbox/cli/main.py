"""The entry point: a command line to an exit status."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would cost a cached run 3 ms, for its enums.
import gc
import os
import sys

from ..base.errors import Error
from .arguments import UsageError
from .background import in_background

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# In both tables "module.function" is in this folder, and is imported only when it is chosen.

# By the first word. The function takes the other words, and returns the exit status.
SUBCOMMANDS: dict[str, str] = {
    "repl": "repl.repl",
    "dap": "dap.run_dap",
    "judge": "judge.run_judge",
    "fmt": "fmt.run_fmt",
    "lsp": "lsp.run_lsp",
}

# By the option of arguments.py that asks for it. The function takes the Command, and returns the exit status,
# or None to go on: to the next action, and at last to running the program.
ACTIONS: dict[str, str] = {
    "help": "help.show_help",
    "version": "help.show_version",
    "libs": "libs.list_modules",
    "disasm": "binary.list_bytecode",
    "compile-only": "binary.compile_only",
    "compile": "binary.compile_and_go_on",
    "check": "check.check",
    "emit": "emit.emit",
    "dump-after": "emit.dump_after",
    "build-exe": "standalone.build_executable",
    "build-lib": "standalone.build_library",
}


_AFTER_CTRL_C, _AFTER_CLOSED_PIPE = 130, 141  # What a shell reports for those signals.


def main() -> None:
    """Runs the process's command line, and ends the process."""
    if sys.platform == "win32":
        from .windows_console import use_utf8

        use_utf8()
    else:  # A parent may have left them blocked, and the engine stops a wild access by them.
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, (_signal.SIGSEGV, _signal.SIGBUS, _signal.SIGILL))
    os._exit(run_command(sys.argv[1:]))  # Guest code may still be running, and there is nothing to tidy.


def run_command(words: list[str]) -> int:
    """Does what the words ask, reports any failure on standard error, and returns the exit status."""
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    try:
        try:
            return _dispatch_and_flush(words)
        except UsageError as error:
            from .render import printable

            print(f"cinbox: {printable(str(error))}", file=sys.stderr)
            return 2
        except BrokenPipeError:
            return _AFTER_CLOSED_PIPE
        except Exception as error:
            from .failure import report

            report(error, with_traceback="--debug" in words)
            return 1
    except KeyboardInterrupt:
        return _AFTER_CTRL_C
    except (OSError, MemoryError):  # Not even the report could be written.
        return 1


def _dispatch_and_flush(words: list[str]) -> int:
    try:
        status = _dispatch(words)
    except Error:
        sys.stdout.flush()
        raise
    sys.stdout.flush()  # But not after Ctrl-C: it could block.
    return status


def _dispatch(words: list[str]) -> int:
    if words and words[0] in SUBCOMMANDS:
        return int(_function(SUBCOMMANDS[words[0]])(words[1:]))
    gc.disable()  # Until the program starts: importing and compiling make little garbage.
    command = _function("command.Command")(words)
    try:
        for option, home in ACTIONS.items():
            if option in command.values and (status := _act(home, command)) is not None:
                return int(status)
        return int(_function("run.run")(command))
    except Error as error:
        command.log.write("ERROR", str(error), shown=False)
        raise


def _act(home: str, command: object) -> Any:
    return in_background(lambda: _function(home)(command))


def _function(home: str) -> Any:
    module, name = home.split(".")
    return getattr(__import__(f"cinbox.cli.{module}", fromlist=[name]), name)
