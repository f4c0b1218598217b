"""The process that compiles for `acompile`. compile_pool.py starts it.

It reads one pickled `Request` after another, and answers each with an `Answer` or an exception. It never runs a guest,
so both ends of the pipes are cinbox's own code. It ends when its parent closes the pipe, or dies.
"""

from __future__ import annotations

import pickle
from contextlib import suppress
from typing import Any, NamedTuple

from ..abi.compiled import Sources, Variant
from .executables import Executables


class Request(NamedTuple):
    """A variant of a program to build."""

    sources: Sources
    variant: Variant
    stack_bytes: int
    compile_timeout: float | None


class Answer(NamedTuple):
    """`compiled` is plain data, and holds machine code. `imported` is what the compiler has read from the disk."""

    compiled: dict[str, Any]
    imported: dict[str, tuple[str, bytes] | None]


def answer(request: Request) -> Answer:
    """Does the work of one request, in whichever process calls it."""
    executables = Executables(request.sources, uses_cache=False, compile_timeout=request.compile_timeout)
    compiled = executables.serialized(request.variant, request.stack_bytes)
    return Answer(compiled.to_plain(), request.sources.imported)


def _answer_or_error(request: Request) -> bytes:
    try:
        return pickle.dumps(answer(request))
    except Exception as error:
        return pickle.dumps(error)


def main() -> None:
    """Serves the parent. A program without a console has no `sys.stdin`, so it uses the descriptors."""
    with suppress(EOFError, OSError), open(0, "rb") as requests, open(1, "wb") as answers:
        reply = pickle.dumps("ready")
        while True:
            answers.write(reply)
            answers.flush()
            reply = _answer_or_error(pickle.load(requests))
