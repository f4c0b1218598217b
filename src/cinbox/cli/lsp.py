"""`cinbox lsp`: the language server, on standard input and output."""

from __future__ import annotations

from importlib.util import find_spec

from ..base.errors import Error
from .arguments import UsageError

_USAGE = """\
usage: cinbox lsp

Speaks the Language Server Protocol on standard input and output. An editor starts it.
"""


def run_lsp(words: list[str]) -> int:
    """Serves one editor, and returns the exit status."""
    if "--help" in words or "-h" in words:
        print(_USAGE, end="")
        return 0
    for word in words:
        if word != "--stdio" and not word.startswith("--clientProcessId"):  # Clients add these by themselves.
            raise UsageError(f"lsp takes no arguments, but got '{word}'; see cinbox lsp --help")
    if not find_spec("pygls"):
        raise Error("The language server needs the extra 'editor'", hint="pip install 'cinbox[editor]'")
    from ..lsp.server import serve

    return serve()
