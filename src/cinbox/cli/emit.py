"""`--emit`: writes the program in another form."""

from __future__ import annotations

import sys

from .command import Command
from .standalone import emit_wasm


def emit(command: Command) -> int:
    if command.values["emit"] == "wasm":
        return emit_wasm(command)
    listing = command.program.to_cms().encode()
    if path := command.values.get("output"):
        command.write(path, [listing])
    else:
        sys.stdout.buffer.write(listing)
    return 0
