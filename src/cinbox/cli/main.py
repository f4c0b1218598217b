"""The entry point: a command line to an exit status."""

from __future__ import annotations

import os
import sys

from ..abi.host_calls import CAPABILITIES
from ..api.program import Program, read_sources, run_main
from ..base.errors import Error
from ..base.options import Options
from .arguments import CommandLine, UsageError
from .streams import process_console


def main() -> None:
    status = run_command(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # Guest code may still be running, and there is nothing to tidy.


def run_command(words: list[str]) -> int:
    try:
        return _run(CommandLine(words))
    except UsageError as error:
        print(f"cinbox: {error}", file=sys.stderr)
        return 2
    except Error as error:
        from .render import show

        show(error)
        return 1
    except KeyboardInterrupt:
        return 130


def _run(line: CommandLine) -> int:
    values = line.values
    if not line.positional:
        raise Error("No PROGRAM given", hint="cinbox --help lists the options")
    sources = read_sources(line.positional[0], confined="sandbox" in values)
    checks = [name for name, _ in line.given if name.endswith("bounds-check")]
    sources.bounds_check = checks[-1:] != ["no-bounds-check"]
    program = Program(sources, values.get("optimize", 2), cache="no-cache" not in values)
    names = ("mem-size", "max-instructions", "timeout", "max-output", "seed", "gc", "collect-always")
    chosen = {name.replace("-", "_"): values[name] for name in names if name in values}
    options = Options(allow=line.all("allow") if "sandbox" in values else CAPABILITIES, **chosen)
    counted = options.max_instructions is not None or options.timeout is not None
    return run_main(program.start(options, process_console(line.positional[1:]), counted))
