"""`cinbox dap`: the debug adapter, on the standard streams."""

from __future__ import annotations

import os
import sys

from ..dap.server import serve
from .arguments import UsageError
from .render import render

_USAGE = """\
usage: cinbox dap

Debugs a CIN or Chill program for an editor, by the Debug Adapter Protocol on standard input and output.
Its launch request takes program, args, stdin, cwd, stopOnEntry and noDebug."""


def run_dap(words: list[str]) -> int:
    """Serves one debugging session."""
    if words in (["-h"], ["--help"]):
        print(_USAGE)
        return 0
    if words:
        raise UsageError("cinbox dap takes no arguments: the editor's launch request names the program")
    # The protocol moves to descriptors of its own, out of reach of the program's commands and foreign functions.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    if sys.platform == "win32":
        import msvcrt

        for stream in (incoming, outgoing):
            msvcrt.setmode(stream.fileno(), os.O_BINARY)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    serve(incoming, outgoing, render)
    return 0
