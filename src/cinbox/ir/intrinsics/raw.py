"""Program addresses, for the languages that can see them: checked against the exact `mem_size`."""

from __future__ import annotations

from ...abi.layout import CONTROL, DIRTY_UNIT_BITS, MAX_MEM_SIZE, MIN_MEM_SIZE, ORIGIN, WORD
from ..model import FAILS, WRITES, Const, Operand, integer
from ..types import I64, REF, VOID
from .row import Intrinsic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..builder import Builder


# No load sees the dirty map, and a mark too many does no harm. So a loop may make all of its marks before it starts.
MARK = Intrinsic("rt#memory#mark", (REF, I64, I64), VOID, WRITES, "i64.store8", "Stores a byte in the dirty map.")

BLOCK = Intrinsic(
    "cms#memory#block",
    (REF, I64),
    VOID,
    WRITES,
    "nop",
    "Declares a new block of this size: accesses inside it are valid.",
)


def fixed_word(b: Builder, name: str) -> Operand:
    """A control word that is set once, before the program starts."""
    return b.call("cms#ref#fixed", Const(REF, CONTROL[name] * WORD), integer(0))


def _readable(b: Builder, address: Operand, width: Operand) -> Operand:
    size = fixed_word(b, "memory_size")
    outside = b.call("cms#int64#u>", address, b.call("cms#int64#-", size, width))
    if not (isinstance(width, Const) and 0 <= width.value <= MIN_MEM_SIZE):
        outside = b.call("cms#bool#or", outside, b.call("cms#int64#u>", width, size))
    b.fail_if(outside, "address", address, size, width)
    return b.call("cms#ref#+", Const(REF, ORIGIN), address)


def _writable(b: Builder, address: Operand, width: Operand) -> Operand:
    reference = _readable(b, address, width)
    dirty_map = b.call("cms#int64#->ref", fixed_word(b, "dirty_map"))
    first = b.call("cms#int64#>>>", address, integer(DIRTY_UNIT_BITS))
    if isinstance(width, Const) and 0 < width.value <= MIN_MEM_SIZE:
        b.call(MARK, dirty_map, first, integer(1))
    else:
        last = b.call("cms#int64#>>>", b.call("cms#int64#+", address, width), integer(DIRTY_UNIT_BITS))
        units = b.call("cms#int64#+", b.call("cms#int64#-", last, first), integer(1))
        b.call("cms#ref#fill", b.call("cms#ref#+", dirty_map, first), integer(1), units)
    return reference


def _changeable(b: Builder, address: Operand, width: Operand) -> Operand:
    """Read-only data comes first, unless a program places its own there. A loop can hoist a test of this form."""
    reference = _writable(b, address, width)
    is_guarded = b.call("cms#int64#=", fixed_word(b, "constants_start"), integer(0))
    if not (isinstance(width, Const) and width.value):
        is_guarded = b.call("cms#bool#and", is_guarded, b.call("cms#int64#!=", width, integer(0)))
    above = b.call("cms#int64#-", address, b.select(is_guarded, fixed_word(b, "constants_end"), integer(0)))
    b.fail_if(b.call("cms#int64#u>", above, integer(MAX_MEM_SIZE)), "read_only", address)
    return reference


ROWS = [
    MARK,
    BLOCK,
    Intrinsic(
        "cms#memory#read",
        (I64, I64),
        REF,
        FAILS,
        _readable,
        "A reference to that many bytes at a program address, or `out of bounds`.",
        alias="readable",
    ),
    # A short store marks only the unit where it starts, so it may spill MIN_MEM_SIZE bytes into the next.
    Intrinsic(
        "cms#memory#write",
        (I64, I64),
        REF,
        FAILS | WRITES,
        _writable,
        "The same, for a store: the bytes count as written.",
        alias="writable",
    ),
    Intrinsic(
        "cms#memory#change", (I64, I64), REF, FAILS | WRITES, _changeable, "The same, but not in read-only data."
    ),
]
