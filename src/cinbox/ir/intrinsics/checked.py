"""Operations with a check or a special case, and the unchecked primitives that they expand to."""

from __future__ import annotations

from ..model import FAILS, PURE, READS
from ..types import BOOL, F64, I64, STR, VOID, Type, unsigned, wrap64
from .numbers import INT_MIN, quotient, remainder
from .row import EXPANDED, Intrinsic


def _extreme(name: str, type: Type, beats: str) -> Intrinsic:
    doc = f"The second if it is `{beats}` the first, else the first."
    return Intrinsic(f"{type.name}#{name}", (type, type), type, PURE, EXPANDED, doc, min if beats == "<" else max)


def _fold_divide(a: int, b: int) -> int | None:
    return wrap64(quotient(a, b)) if b else None  # The error belongs to run time, and this line may never run.


def _fold_remainder(a: int, b: int) -> int | None:
    return remainder(a, b) if b else None


def truncate(x: float) -> int:
    """CIN's conversion to an int: NaN, and whatever is out of range, give -2^63."""
    return int(x) if abs(x) < 2.0**63 else INT_MIN


_INTS = (I64, I64)
ROWS = [
    # These fail on a zero divisor, so they must stay behind the check that excludes one.
    Intrinsic("rt#int64#/", _INTS, I64, FAILS, "i64.div_s", "Not for a divisor of 0 or -1.", _fold_divide),
    Intrinsic("rt#int64#%", _INTS, I64, FAILS, "i64.rem_s", "Not for a divisor of 0.", _fold_remainder),
    Intrinsic(
        "rt#int64#u/",
        _INTS,
        I64,
        FAILS,
        "i64.div_u",
        "Not for a divisor of 0.",
        lambda a, b: wrap64(unsigned(a) // unsigned(b)) if b else None,
        "unsigned_div",
    ),
    Intrinsic(
        "rt#int64#u%",
        _INTS,
        I64,
        FAILS,
        "i64.rem_u",
        "Not for a divisor of 0.",
        lambda a, b: wrap64(unsigned(a) % unsigned(b)) if b else None,
        "unsigned_rem",
    ),
    Intrinsic("cms#int64#/", _INTS, I64, FAILS, EXPANDED, "Truncates; a zero divisor is an error.", _fold_divide),
    Intrinsic("cms#int64#%", _INTS, I64, FAILS, EXPANDED, "Has the dividend's sign.", _fold_remainder),
    Intrinsic("cms#int64#u/", _INTS, I64, FAILS, EXPANDED, "Unsigned; a zero divisor is an error."),
    Intrinsic("cms#int64#u%", _INTS, I64, FAILS, EXPANDED, "Unsigned; a zero divisor is an error."),
    Intrinsic(
        "cin#float64#/",
        (F64, F64),
        F64,
        FAILS,
        EXPANDED,
        "A zero divisor is an error.",
        lambda a, b: a / b if b else None,
    ),
    Intrinsic("cin#float64#->int64", (F64,), I64, PURE, EXPANDED, "NaN and out of range give -2^63.", truncate),
    Intrinsic("cms#int64#->bool", (I64,), BOOL, PURE, EXPANDED, "Not zero.", bool),
    Intrinsic("cms#float64#->bool", (F64,), BOOL, PURE, EXPANDED, "Not zero.", bool),
    *(_extreme(name, type, beats) for type in (I64, F64) for name, beats in (("min", "<"), ("max", ">"))),
    Intrinsic("cms#int64#abs", (I64,), I64, PURE, EXPANDED, "-2^63 stays.", lambda x: wrap64(abs(x))),
    Intrinsic("cin#float64#round", (F64,), F64, PURE, EXPANDED, "The nearest whole number; halves go up."),
    Intrinsic("cin#check#index", _INTS, VOID, FAILS, EXPANDED, "Fails unless 0 <= index < length."),
    Intrinsic("cin#check#string", (STR, I64), VOID, FAILS, EXPANDED, "Fails unless 0 <= index <= size."),
    Intrinsic("cin#string#at", (STR, I64), I64, READS, EXPANDED, "The byte at an index; 0 at the end."),
]
