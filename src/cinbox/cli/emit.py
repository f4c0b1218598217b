"""`--emit` and `--dump-after`: write the program in another form."""

from __future__ import annotations

import sys

from .command import Command
from .standalone import emit_wasm


def emit(command: Command) -> int:
    if command.values["emit"] == "wasm":
        return emit_wasm(command)
    listing = command.program.to_cms()
    command.warn(command.program)
    return _write_listing(command, listing)


def dump_after(command: Command) -> int:
    return _write_listing(command, command.program._ir_after(command.values["dump-after"], **command.options))


def _write_listing(command: Command, text: str) -> int:
    listing = text.encode()
    if path := command.values.get("output"):
        command.write(path, [listing])
    else:
        sys.stdout.buffer.write(listing)
    return 0
