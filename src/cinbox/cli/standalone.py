"""`--emit wasm`, `--build-exe` and `--build-lib`: write a program that runs without Python."""

from __future__ import annotations

import os

from .arguments import CommandLine, UsageError
from .command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BUILT_IN = ("mem-size", "gc", "seed", "collect-always")
_DONE_BY_PYTHON = ("timeout", "max-instructions", "max-output", "crom", "save")


def emit_wasm(command: Command) -> int:
    module = command.program.to_wasm(**_options(command, "--emit wasm"))
    command.warn(command.program)
    command.write(command.output_path(".wasm"), [module])
    return 0


def build_executable(command: Command) -> int:
    options = _options(command, "--build-exe")
    path = command.values["build-exe"] or command.output_path("" if os.path.splitext(command.path)[1] else ".exe")
    command.write(path, [command.program.to_executable(command.values.get("cpu", "baseline"), **options)], 0o777)
    command.warn(command.program)
    return 0


def build_library(command: Command) -> int:
    """The files go beside the program. -o names a folder for them, or the library itself."""
    from ..compiler.c_names import library_name

    options = _options(command, "--build-lib", (*_BUILT_IN, "max-instructions"))
    output = command.values.get("output")
    if not output:
        folder, name = os.path.dirname(command.path), None
    elif os.path.isdir(output):
        folder, name = output, None
    else:
        folder, file = os.path.split(output)
        name = file.removeprefix("lib").removesuffix(".so")
        if not name or file != f"lib{name}.so":
            raise UsageError(f"with --build-lib, -o names a folder that exists or a file libNAME.so, not '{output}'")
        if (allowed := library_name(name)) != name:
            raise UsageError(f"'{name}' cannot start the names of a C library; try lib{allowed}.so")
    library = command.program.to_library(name, command.values.get("cpu", "baseline"), **options)
    for file, content in library.files.items():
        command.write(os.path.join(folder, file), [content])
    command.warn(command.program)
    return 0


def _options(command: Command, action: str, built_in: tuple[str, ...] = _BUILT_IN) -> dict[str, Any]:
    if command.stray:
        CommandLine(command.stray)  # No program runs to take it, so this refuses it.
    if surplus := command.positional[1:]:
        raise UsageError(f"{action} takes one program, and nothing such as '{surplus[0]}' after it")
    for name in _DONE_BY_PYTHON:
        if name in command.values and name not in built_in:
            raise UsageError(f"--{name} cannot go with {action}: it needs cinbox at run time")
    return {name.replace("-", "_"): command.values[name] for name in built_in if name in command.values}
