"""Operations with a check or a special case, and the unchecked primitives that they expand to."""

from __future__ import annotations

from ..model import FAILS, PURE, READS, Const, Operand, integer
from ..types import BOOL, F64, I64, STR, VOID, Type, unsigned, wrap64
from .numbers import INT_MIN, quotient, remainder
from .row import Intrinsic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..builder import Builder


def _refuse_zero(b: Builder, divisor: Operand) -> None:
    if not (isinstance(divisor, Const) and divisor.value):
        b.fail_if(b.call("cms#int64#=", divisor, integer(0)), "division")


def _divide(b: Builder, dividend: Operand, divisor: Operand) -> Operand:
    _refuse_zero(b, divisor)
    if isinstance(divisor, Const) and divisor.value != -1:
        return b.call("rt#int64#/", dividend, divisor)
    negates = b.call("cms#int64#=", divisor, integer(-1))  # The machine traps on MIN / -1.
    divided = b.call("rt#int64#/", dividend, b.select(negates, integer(1), divisor))
    return b.select(negates, b.call("cms#int64#-", integer(0), dividend), divided)


def _remainder(b: Builder, dividend: Operand, divisor: Operand) -> Operand:
    _refuse_zero(b, divisor)
    return b.call("rt#int64#%", dividend, divisor)


def _unsigned(operator: str) -> Intrinsic:
    def expand(b: Builder, dividend: Operand, divisor: Operand) -> Operand:
        _refuse_zero(b, divisor)
        return b.call(f"rt#int64#u{operator}", dividend, divisor)

    return Intrinsic(f"cms#int64#u{operator}", _INTS, I64, FAILS, expand, "Unsigned; a zero divisor is an error.")


def _float_divide(b: Builder, dividend: Operand, divisor: Operand) -> Operand:
    if not (isinstance(divisor, Const) and divisor.value):
        b.fail_if(b.call("cms#float64#=", divisor, Const(F64, 0.0)), "float_division")
    return b.call("cms#float64#/", dividend, divisor)


def _truncate(b: Builder, x: Operand) -> Operand:
    fits = b.call("cms#float64#<", x, Const(F64, 2.0**63))
    return b.select(fits, b.call("cms#float64#->int64", x), integer(INT_MIN))


def _check_index(b: Builder, index: Operand, length: Operand) -> None:
    b.fail_if(b.call("cms#int64#u>=", index, length), "index", index, length)


def _byte(b: Builder, string: Operand, index: Operand) -> Operand:
    inside = b.call("cms#int64#u<", index, b.call("cms#string#size", string))
    return b.select(inside, b.call("cms#ref#load#uint8", b.call("cms#string#bytes", string), index), integer(0))


def _check_string_index(b: Builder, string: Operand, index: Operand) -> None:
    length = b.call("cms#string#size", string)
    b.fail_if(b.call("cms#int64#u>", index, length), "index", index, length)


def _extreme(name: str, type: Type, beats: str) -> Intrinsic:
    def expand(b: Builder, first: Operand, second: Operand) -> Operand:
        return b.select(b.call(f"{type.name}#{beats}", second, first), second, first)

    doc = f"The second if it is `{beats}` the first, else the first."
    return Intrinsic(f"{type.name}#{name}", (type, type), type, PURE, expand, doc, min if beats == "<" else max)


def _magnitude(b: Builder, x: Operand) -> Operand:
    return b.select(b.call("cms#int64#<", x, integer(0)), b.call("cms#int64#-", integer(0), x), x)


def _round(b: Builder, x: Operand) -> Operand:
    return b.call("cms#float64#floor", b.call("cms#float64#+", x, Const(F64, 0.5)))


def _fold_divide(a: int, b: int) -> int | None:
    return wrap64(quotient(a, b)) if b else None  # The error belongs to run time, and this line may never run.


def _fold_remainder(a: int, b: int) -> int | None:
    return remainder(a, b) if b else None


def truncate(x: float) -> int:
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
    Intrinsic("cms#int64#/", _INTS, I64, FAILS, _divide, "Truncates; a zero divisor is an error.", _fold_divide),
    Intrinsic("cms#int64#%", _INTS, I64, FAILS, _remainder, "Has the dividend's sign.", _fold_remainder),
    *map(_unsigned, "/%"),
    Intrinsic(
        "cin#float64#/",
        (F64, F64),
        F64,
        FAILS,
        _float_divide,
        "A zero divisor is an error.",
        lambda a, b: a / b if b else None,
    ),
    Intrinsic("cin#float64#->int64", (F64,), I64, PURE, _truncate, "NaN and out of range give -2^63.", truncate),
    Intrinsic(
        "cms#int64#->bool", (I64,), BOOL, PURE, lambda b, x: b.call("cms#int64#!=", x, integer(0)), "Not zero.", bool
    ),
    Intrinsic(
        "cms#float64#->bool",
        (F64,),
        BOOL,
        PURE,
        lambda b, x: b.call("cms#float64#!=", x, Const(F64, 0.0)),
        "Not zero.",
        bool,
    ),
    *(_extreme(name, type, beats) for type in (I64, F64) for name, beats in (("min", "<"), ("max", ">"))),
    Intrinsic("cms#int64#abs", (I64,), I64, PURE, _magnitude, "-2^63 stays.", lambda x: wrap64(abs(x))),
    Intrinsic("cin#float64#round", (F64,), F64, PURE, _round, "The floor of x + 0.5."),
    Intrinsic("cin#check#index", _INTS, VOID, FAILS, _check_index, "Fails unless 0 <= index < length."),
    Intrinsic("cin#check#string", (STR, I64), VOID, FAILS, _check_string_index, "Fails unless 0 <= index <= size."),
    Intrinsic("cin#string#at", (STR, I64), I64, READS, _byte, "The byte at an index; 0 at the end."),
]
