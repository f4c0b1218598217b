"""What the user is told when a command fails, whatever the cause."""

from __future__ import annotations

import errno
import sys

from ..base.errors import Error
from .render import show

if sys.platform != "win32":
    import resource

_OUTPUT_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF, errno.EIO)


def report(failure: Exception, with_traceback: bool) -> None:
    error = failure if isinstance(failure, Error) else _of_the_system(failure)
    if not error:
        if with_traceback:
            import traceback

            traceback.print_exception(failure)
        hint = "this is a bug in cinbox" + ("" if with_traceback else "; --debug shows where")
        error = Error(f"Internal error: {type(failure).__name__}: {failure}", hint=hint)
    show(error)


def _of_the_system(failure: Exception) -> Error | None:
    if isinstance(failure, OSError) and failure.errno in _OUTPUT_FAULTS and failure.filename is None:
        return Error(f"Cannot write the output: {failure.strerror}")
    if (limit := _address_space_limit()) is not None:  # Running out of it takes many forms.
        message = f"Out of address space under `ulimit -v {limit >> 10}` ({str(failure) or type(failure).__name__})"
        return Error(message, hint="raise `ulimit -v` to 6000000 or more, and limit a program with --mem-size instead")
    if isinstance(failure, MemoryError):
        return Error("The system has no more memory or threads to give", hint="try a smaller --mem-size")
    return None


def _address_space_limit() -> int | None:
    """The limit, if it is less than a run needs."""
    if sys.platform == "win32":
        return None
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return limit if 0 <= limit < 6_000_000 << 10 else None
