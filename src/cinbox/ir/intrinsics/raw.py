"""Program addresses, for the languages that can see them: checked against the exact `mem_size`."""

from __future__ import annotations

from ..model import FAILS, WRITES
from ..types import I64, REF, VOID
from .row import EXPANDED, Intrinsic

ROWS = [
    # No load sees the dirty map, and a mark too many does no harm. So a loop may make all its marks before it starts.
    Intrinsic(
        "rt#memory#mark", (REF, I64, I64), VOID, WRITES, "i64.store8", "Stores a byte in the dirty map.", width=1
    ),
    Intrinsic(
        "cms#memory#block",
        (REF, I64),
        VOID,
        WRITES,
        "nop",
        "Declares a new block of this size: accesses inside it are valid.",
    ),
    Intrinsic(
        "cms#memory#read",
        (I64, I64),
        REF,
        FAILS,
        EXPANDED,
        "A reference to that many bytes at a program address, or `out of bounds`.",
        alias="readable",
    ),
    # A short store marks only the unit where it starts, so it may spill MIN_MEM_SIZE bytes into the next.
    Intrinsic(
        "cms#memory#write",
        (I64, I64),
        REF,
        FAILS | WRITES,
        EXPANDED,
        "The same, for a store: the bytes count as written.",
        alias="writable",
    ),
    Intrinsic("cms#memory#change", (I64, I64), REF, FAILS | WRITES, EXPANDED, "The same, but not in read-only data."),
]
