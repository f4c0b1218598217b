"""Whether one thread may look at the calls of another."""

import sys


def can_read_other_stacks() -> bool:
    """Without the GIL, following the frames of a thread that is running can crash the interpreter."""
    return bool(getattr(sys, "_is_gil_enabled", lambda: True)())
