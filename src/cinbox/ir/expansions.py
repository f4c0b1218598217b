"""How each intrinsic that is no primitive is built from simpler ones.

An expansion takes a builder and the arguments, and returns the result if there is one. It may use other intrinsics
that have expansions.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..abi.layout import DIRTY_UNIT_BITS, MAX_MEM_SIZE, MIN_MEM_SIZE, ORIGIN
from . import ops
from .builder import Builder
from .control import fixed_word
from .intrinsics.numbers import INT_MIN
from .model import Callee, Const, Operand, integer, zero
from .types import F64, REF


def _refuse_zero(b: Builder, divisor: Operand) -> None:
    if not (isinstance(divisor, Const) and divisor.value):
        b.fail_if(b.call(ops.INT_EQ, divisor, integer(0)), "division")


def _divide(b: Builder, dividend: Operand, divisor: Operand) -> Operand:
    _refuse_zero(b, divisor)
    if isinstance(divisor, Const) and divisor.value != -1:
        return b.call(ops.UNCHECKED_INT_DIV, dividend, divisor)
    negates = b.call(ops.INT_EQ, divisor, integer(-1))  # The machine traps on MIN / -1.
    divided = b.call(ops.UNCHECKED_INT_DIV, dividend, b.select(negates, integer(1), divisor))
    return b.select(negates, b.call(ops.INT_SUB, integer(0), dividend), divided)


def _by_nonzero(unchecked: Callee, b: Builder, dividend: Operand, divisor: Operand) -> Operand:
    _refuse_zero(b, divisor)
    return b.call(unchecked, dividend, divisor)


def _float_divide(b: Builder, dividend: Operand, divisor: Operand) -> Operand:
    if not (isinstance(divisor, Const) and divisor.value):
        b.fail_if(b.call(ops.FLOAT_EQ, divisor, Const(F64, 0.0)), "float_division")
    return b.call(ops.FLOAT_DIV, dividend, divisor)


def _truncate(b: Builder, x: Operand) -> Operand:
    fits = b.call(ops.FLOAT_LT, x, Const(F64, 2.0**63))
    return b.select(fits, b.call(ops.FLOAT_TO_INT, x), integer(INT_MIN))


def _check_index(b: Builder, index: Operand, length: Operand) -> None:
    b.fail_if(b.call(ops.UINT_GE, index, length), "index", index, length)


def _byte(b: Builder, string: Operand, index: Operand) -> Operand:
    inside = b.call(ops.UINT_LT, index, b.call(ops.STRING_SIZE, string))
    return b.select(inside, b.call(ops.LOAD_UINT8, b.call(ops.STRING_BYTES, string), index), integer(0))


def _check_string_index(b: Builder, string: Operand, index: Operand) -> None:
    length = b.call(ops.STRING_SIZE, string)
    b.fail_if(b.call(ops.UINT_GT, index, length), "index", index, length)


def _magnitude(b: Builder, x: Operand) -> Operand:
    return b.select(b.call(ops.INT_LT, x, integer(0)), b.call(ops.INT_SUB, integer(0), x), x)


def _round(b: Builder, x: Operand) -> Operand:
    """Not `floor(x + 0.5)`, whose sum is itself rounded, and may reach the next whole number."""
    whole = b.call(ops.FLOAT_FLOOR, x)
    goes_up = b.call(ops.FLOAT_GE, b.call(ops.FLOAT_SUB, x, whole), Const(F64, 0.5))
    return b.call(ops.FLOAT_ADD, whole, b.select(goes_up, Const(F64, 1.0), Const(F64, 0.0)))


def _is_nonzero(differs: Callee, b: Builder, x: Operand) -> Operand:
    return b.call(differs, x, zero(x.type))


def _extreme(beats: Callee, b: Builder, first: Operand, second: Operand) -> Operand:
    return b.select(b.call(beats, second, first), second, first)


def _keep(b: Builder, reference: Operand) -> None:
    b.call(ops.KEEP, reference)


def _readable(b: Builder, address: Operand, width: Operand) -> Operand:
    size = fixed_word(b, "memory_size")
    outside = b.call(ops.UINT_GT, address, b.call(ops.INT_SUB, size, width))
    if not (isinstance(width, Const) and 0 <= width.value <= MIN_MEM_SIZE):
        outside = b.call(ops.BOOL_OR, outside, b.call(ops.UINT_GT, width, size))
    b.fail_if(outside, "address", address, size, width)
    return b.call(ops.REF_ADD, Const(REF, ORIGIN), address)


def _writable(b: Builder, address: Operand, width: Operand) -> Operand:
    reference = _readable(b, address, width)
    dirty_map = b.call(ops.INT_TO_REF, fixed_word(b, "dirty_map"))
    first = b.call(ops.UINT_SHR, address, integer(DIRTY_UNIT_BITS))
    if isinstance(width, Const) and 0 < width.value <= MIN_MEM_SIZE:
        b.call(ops.MARK_DIRTY, dirty_map, first, integer(1))
    else:
        last = b.call(ops.UINT_SHR, b.call(ops.INT_ADD, address, width), integer(DIRTY_UNIT_BITS))
        units = b.call(ops.INT_ADD, b.call(ops.INT_SUB, last, first), integer(1))
        b.call(ops.MEMORY_FILL, b.call(ops.REF_ADD, dirty_map, first), integer(1), units)
    return reference


def _changeable(b: Builder, address: Operand, width: Operand) -> Operand:
    """Read-only data comes first, unless a program places its own there. A loop can hoist a test of this form."""
    reference = _writable(b, address, width)
    is_guarded = b.call(ops.INT_EQ, fixed_word(b, "constants_start"), integer(0))
    if not (isinstance(width, Const) and width.value):
        is_guarded = b.call(ops.BOOL_AND, is_guarded, b.call(ops.INT_NE, width, integer(0)))
    above = b.call(ops.INT_SUB, address, b.select(is_guarded, fixed_word(b, "constants_end"), integer(0)))
    b.fail_if(b.call(ops.UINT_GT, above, integer(MAX_MEM_SIZE)), "read_only", address)
    return reference


EXPANSIONS: dict[Callee, Callable[..., Operand | None]] = {
    ops.INT_DIV: _divide,
    ops.INT_REM: partial(_by_nonzero, ops.UNCHECKED_INT_REM),
    ops.UINT_DIV: partial(_by_nonzero, ops.UNCHECKED_UINT_DIV),
    ops.UINT_REM: partial(_by_nonzero, ops.UNCHECKED_UINT_REM),
    ops.CHECKED_FLOAT_DIV: _float_divide,
    ops.FLOAT_TRUNCATE: _truncate,
    ops.INT_TO_BOOL: partial(_is_nonzero, ops.INT_NE),
    ops.FLOAT_TO_BOOL: partial(_is_nonzero, ops.FLOAT_NE),
    ops.INT_MIN: partial(_extreme, ops.INT_LT),
    ops.INT_MAX: partial(_extreme, ops.INT_GT),
    ops.FLOAT_MIN: partial(_extreme, ops.FLOAT_LT),
    ops.FLOAT_MAX: partial(_extreme, ops.FLOAT_GT),
    ops.INT_ABS: _magnitude,
    ops.FLOAT_ROUND: _round,
    ops.CHECK_INDEX: _check_index,
    ops.CHECK_STRING_INDEX: _check_string_index,
    ops.STRING_AT: _byte,
    ops.REF_KEEP: _keep,
    ops.READABLE: _readable,
    ops.WRITABLE: _writable,
    ops.CHANGEABLE: _changeable,
}
