"""`--compile`, `--compile-only` and `--disasm`."""

from __future__ import annotations

import sys

from ..api.program import disassemble
from .command import Command


def compile_and_go_on(command: Command) -> None:
    path = command.output_path(".bin")
    command.program.check(**command.options)
    command.warn(command.program)
    chosen = {"mem_size": command.values["mem-size"]} if "mem-size" in command.values else {}
    command.write(path, [command.program.to_bin(crom=command.image, **chosen)])
    command.log.info(f"Compiled to {path}")


def compile_only(command: Command) -> int:
    compile_and_go_on(command)
    return 0


def list_bytecode(command: Command) -> int:
    sys.stdout.buffer.write(disassemble(command.path).encode())
    return 0
