"""Arithmetic, comparison and conversion that one machine instruction does."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable

from ..model import PURE
from ..types import BOOL, F64, I64, Type, unsigned, wrap64
from .row import Intrinsic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .row import Fold

INT_MIN, INT_MAX = -(1 << 63), (1 << 63) - 1


def quotient(a: int, b: int) -> int:
    """Truncates toward zero, as the guest does; Python's // rounds down."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def remainder(a: int, b: int) -> int:
    """Has the sign of the dividend, as the guest's does; Python's % follows the divisor."""
    return a - quotient(a, b) * b


def saturate(x: float) -> int:
    """Truncates to the nearest 64-bit integer there is. NaN gives 0."""
    return 0 if math.isnan(x) else int(max(INT_MIN, min(x, INT_MAX)))


def float_bits(x: float) -> int:
    """The bits of a float, as a signed integer."""
    return int.from_bytes(struct.pack("<d", x), "little", signed=True)


def bits_float(bits: int) -> float:
    """The float with the bits of a signed integer."""
    return float(struct.unpack("<d", struct.pack("<q", bits))[0])


def _rounding(to_whole: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(to_whole(x), x) if math.isfinite(x) else x


def _pure(name: str, types: tuple[Type, ...], primitive: str, fold: Fold, doc: str, alias: str = "") -> Intrinsic:
    return Intrinsic(name, types[:-1], types[-1], PURE, primitive, doc, fold, alias)


def _as_unsigned(fold: Callable[[int, int], int]) -> Fold:
    return lambda a, b: fold(unsigned(a), unsigned(b))


_INT2, _FLOAT2, _BOOL2 = (I64, I64, I64), (F64, F64, F64), (BOOL, BOOL, BOOL)
_EQUALITIES = {"=": ("eq", operator.eq), "!=": ("ne", operator.ne)}
_ORDERS = {"<": ("lt", operator.lt), "<=": ("le", operator.le), ">": ("gt", operator.gt), ">=": ("ge", operator.ge)}
_BITWISE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_NARROW = "f32.demote_f64 i32.reinterpret_f32 i64.extend_i32_u"
_WIDEN = "i32.wrap_i64 f32.reinterpret_i32 f64.promote_f32"

ROWS = [
    _pure("cms#int64#+", _INT2, "i64.add", lambda a, b: wrap64(a + b), "Sum; wraps."),
    _pure("cms#int64#-", _INT2, "i64.sub", lambda a, b: wrap64(a - b), "Difference; wraps."),
    _pure("cms#int64#*", _INT2, "i64.mul", lambda a, b: wrap64(a * b), "Product; wraps."),
    *(_pure(f"cms#int64#{name}", _INT2, f"i64.{name}", fold, "Bitwise.") for name, fold in _BITWISE.items()),
    _pure("cms#int64#<<", _INT2, "i64.shl", lambda a, b: wrap64(a << (b & 63)), "The count is taken modulo 64."),
    _pure("cms#int64#>>", _INT2, "i64.shr_s", lambda a, b: a >> (b & 63), "Keeps the sign."),
    _pure("cms#int64#>>>", _INT2, "i64.shr_u", lambda a, b: wrap64(unsigned(a) >> (b & 63)), "Shifts zeros in.", "shr"),
    _pure("cms#int64#clz", (I64, I64), "i64.clz", lambda a: 64 - unsigned(a).bit_length(), "Leading zero bits.", "clz"),
    _pure(
        "cms#int64#ctz",
        (I64, I64),
        "i64.ctz",
        lambda a: (a & -a).bit_length() - 1 if a else 64,
        "Trailing zero bits.",
        "ctz",
    ),
    _pure("cms#int64#popcount", (I64, I64), "i64.popcnt", lambda a: unsigned(a).bit_count(), "One bits.", "popcount"),
    *(
        _pure(f"cms#int64#{name}", (I64, I64, BOOL), f"i64.{primitive}", fold, "Comparison.")
        for name, (primitive, fold) in _EQUALITIES.items()
    ),
    *(
        _pure(f"cms#int64#{name}", (I64, I64, BOOL), f"i64.{primitive}_s", fold, "Signed comparison.")
        for name, (primitive, fold) in _ORDERS.items()
    ),
    *(
        _pure(
            f"cms#int64#u{name}",
            (I64, I64, BOOL),
            f"i64.{primitive}_u",
            _as_unsigned(fold),
            "Unsigned comparison.",
            f"unsigned_{primitive}",
        )
        for name, (primitive, fold) in _ORDERS.items()
    ),
    _pure("cms#float64#+", _FLOAT2, "f64.add", operator.add, "IEEE 754."),
    _pure("cms#float64#-", _FLOAT2, "f64.sub", operator.sub, "IEEE 754."),
    _pure("cms#float64#*", _FLOAT2, "f64.mul", operator.mul, "IEEE 754."),
    _pure("cms#float64#/", _FLOAT2, "f64.div", lambda a, b: a / b if b else None, "IEEE 754; never an error.", "fdiv"),
    _pure("cms#float64#neg", (F64, F64), "f64.neg", operator.neg, "Flips the sign, of zero too.", "fneg"),
    _pure("cms#float64#abs", (F64, F64), "f64.abs", abs, "Clears the sign."),
    _pure("cms#float64#sqrt", (F64, F64), "f64.sqrt", lambda x: math.sqrt(x) if x >= 0 else None, "NaN below zero."),
    _pure("cms#float64#floor", (F64, F64), "f64.floor", _rounding(math.floor), "Rounds down."),
    _pure("cms#float64#ceil", (F64, F64), "f64.ceil", _rounding(math.ceil), "Rounds up."),
    *(
        _pure(f"cms#float64#{name}", (F64, F64, BOOL), f"f64.{primitive}", fold, "With a NaN, only `!=` holds.")
        for name, (primitive, fold) in (_EQUALITIES | _ORDERS).items()
    ),
    *(_pure(f"cms#bool#{name}", _BOOL2, f"i32.{name}", fold, "Logic.") for name, fold in _BITWISE.items()),
    _pure("cms#bool#not", (BOOL, BOOL), "i32.eqz", operator.not_, "Logic."),
    _pure("cms#bool#->int64", (BOOL, I64), "i64.extend_i32_u", int, "0 or 1."),
    _pure("cms#int64#->float64", (I64, F64), "f64.convert_i64_s", float, "The nearest float."),
    _pure("cms#float64#->int64", (F64, I64), "i64.trunc_sat_f64_s", saturate, "Truncates and saturates; NaN gives 0."),
    _pure("cms#float64#bits", (F64, I64), "i64.reinterpret_f64", float_bits, "The same bits.", "float_bits"),
    _pure("cms#float64#of_bits", (I64, F64), "f64.reinterpret_i64", bits_float, "The same bits.", "bits_float"),
    Intrinsic("cms#float64#single_bits", (F64,), I64, PURE, _NARROW, "The bits of the nearest 32-bit float."),
    Intrinsic(
        "cms#float64#of_single_bits",
        (I64,),
        F64,
        PURE,
        _WIDEN,
        "The 32-bit float with the low 32 bits.",
        alias="single_float",
    ),
]
