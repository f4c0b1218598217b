"""Two words at a time, for the vectoriser. A comparison gives a mask of all ones or all zeros in each lane."""

from __future__ import annotations

from ..model import PURE, READS, WRITES
from ..types import F64, I64, REF, VECTOR, VOID
from .row import Intrinsic

LANES = 2


def _lanewise(primitive: str, operands: int = 2) -> Intrinsic:
    return Intrinsic(f"rt#vector#{primitive}", (VECTOR,) * operands, VECTOR, PURE, primitive, "In each lane.")


_LOAD = Intrinsic("rt#vector#load", (REF, I64), VECTOR, READS, "v128.load", "Reads 16 bytes.", width=16)
_STORE = Intrinsic("rt#vector#store", (REF, I64, VECTOR), VOID, WRITES, "v128.store", "Writes 16 bytes.", width=16)

# By the primitive that does the same to one word.
WIDENED = {
    **dict.fromkeys(("i64.load", "f64.load"), _LOAD),
    **dict.fromkeys(("i64.store", "f64.store"), _STORE),
    **{f"i64.{name}": _lanewise(f"i64x2.{name}") for name in "add sub mul eq ne lt_s gt_s le_s ge_s".split()},
    **{f"f64.{name}": _lanewise(f"f64x2.{name}") for name in "add sub mul div eq ne lt gt le ge".split()},
    **{f"f64.{name}": _lanewise(f"f64x2.{name}", 1) for name in ("abs", "neg", "sqrt")},
    **{f"i64.{name}": _lanewise(f"v128.{name}") for name in ("and", "or", "xor")},
    "i64.extend_i32_u": _lanewise("i64x2.neg", 1),
    "select": Intrinsic("rt#vector#select", (VECTOR,) * 3, VECTOR, PURE, "select", "Lanes by a mask."),
}

ROWS = [
    *dict.fromkeys(WIDENED.values()),
    *(
        Intrinsic(f"rt#vector#of#{type.machine}", (type,), VECTOR, PURE, f"{type.machine}x2.splat", "In both lanes.")
        for type in (I64, F64)
    ),
    *(Intrinsic(f"rt#vector#lane#{n}", (VECTOR,), I64, PURE, f"i64x2.lane{n}", "One lane.") for n in range(LANES)),
]
