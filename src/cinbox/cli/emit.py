"""`--emit`: writes the program in another form."""

from __future__ import annotations

import sys

from .command import Command


def emit(command: Command) -> int:
    listing = command.program.to_cms().encode()
    if path := command.values.get("output"):
        command.write(path, [listing])
    else:
        sys.stdout.buffer.write(listing)
    return 0
