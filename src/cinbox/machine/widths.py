"""NumPy's numbers of any width, byte order and stride, to and from the guest's words, a whole run at a time.

The rules are those of numbers.py: an integer is exact or refused, and a real number becomes the nearest float, but
never an infinity. Importing this module imports NumPy, so only a call that has such an array does it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from .arrays import Bytes, cannot_hold, compare_and_copy
from .numbers import NUMBERS, concerning

Array = np.ndarray[Any, Any]

_INT_MIN, _INT_MAX = -(1 << 63), (1 << 63) - 1
EXACT_FLOATS = 1 << 53  # Every integer up to this size has an exact float.

_HALF_SHIFT = 13  # A float32 has that many more bits of fraction than a float16.
_HALF_BITS = ~0x7000_0000  # All but the copies of the sign in the upper bits of the exponent.
_HALF_SCALE = 2.0 ** (127 - 15)  # From the biases of the two exponents.
_HALF_LIMIT = 2.0**16  # What that makes of an infinity. A NaN gives more.
_SLOW_TO_NARROW = "eg"  # float16 and long double.


def refuse_rows(is_wrong: Array, first_row: int, error: Exception) -> None:
    """Raises the error for the first row that is wrong, if there is one."""
    if is_wrong.any():
        raise concerning(f"row {first_row + int(is_wrong.argmax())}", error)


def check_integers(numbers: Array, first_row: int, least: int = _INT_MIN, most: int = _INT_MAX) -> None:
    """Raises OverflowError unless all of these integers or bools are in the range."""
    if not _are_within(numbers, least, most):
        is_word = (least, most) == (_INT_MIN, _INT_MAX)
        cause = "does not fit in 64 bits" if is_word else f"is not from {least} to {most}"
        refuse_rows((numbers < least) | (numbers > most), first_row, OverflowError(f"the integer {cause}"))


def check_exact_floats(integers: Array, first_row: int) -> None:
    """Raises OverflowError unless each of these integers has an exact float."""
    if not _are_within(integers, -EXACT_FLOATS, EXACT_FLOATS):
        sizes = np.abs(integers).astype(np.uint64)
        lowest_bits = np.maximum(sizes & -sizes, 1)
        error = OverflowError("the integer has no exact float; round it with float()")
        refuse_rows(sizes // lowest_bits > EXACT_FLOATS, first_row, error)


@cache
def _range_of(dtype: np.dtype[Any]) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _are_within(integers: Array, least: int, most: int) -> bool:
    """Reads the integers only for a bound that their type could pass."""
    lowest, highest = _range_of(integers.dtype)
    if not len(integers):
        return True
    return (lowest >= least or int(integers.min()) >= least) and (highest <= most or int(integers.max()) <= most)


def _widen_halves(words: Array, halves: Array) -> None:
    """Moves the bits of each float16 into a float32, and corrects the exponent. NumPy's own way takes twice as long."""
    bits = halves.view(f"{halves.dtype.byteorder}i2").astype(np.int32)
    bits <<= _HALF_SHIFT
    bits &= _HALF_BITS
    singles = bits.view(np.float32)
    singles *= _HALF_SCALE
    is_finite = singles.min(initial=0) > -_HALF_LIMIT and singles.max(initial=0) < _HALF_LIMIT
    words[:] = singles if is_finite else halves


def widen(words: Array, numbers: Array, first_row: int) -> None:
    """Copies numbers to an array of int64 or float64. Integers must have been checked."""
    dtype = numbers.dtype
    if dtype.char == "e":
        _widen_halves(words, numbers)
    elif dtype.char == "g":
        with np.errstate(all="ignore"):
            words[:] = numbers
        refuse_rows(
            np.isinf(words) & ~np.isinf(numbers), first_row, OverflowError("the number is too large for a float")
        )
    else:
        words[:] = numbers


def store(target: memoryview, view: memoryview, first_row: int, bounds: tuple[int, ...]) -> None:
    """Writes a buffer's elements to these bytes of the guest. `bounds` are those of a narrow integer."""
    numbers = np.asarray(view)
    is_float = numbers.dtype.kind == "f"
    if not is_float:
        check_integers(numbers, first_row, *bounds)
    widen(np.frombuffer(target, np.float64 if is_float else np.int64), numbers, first_row)


def planned_write(target: memoryview, before: memoryview, after: memoryview, kind: str) -> Callable[[], None]:
    """A function that copies to a buffer just the words that differ between two runs of the guest's bytes.

    A float is rounded to the buffer's width. Any other number that it cannot hold is an OverflowError, raised now.
    """
    elements = np.asarray(target)
    old, new = np.frombuffer(before, NUMBERS[kind].format), np.frombuffer(after, NUMBERS[kind].format)
    if kind == "float" and not _stay_finite(new, elements.dtype):
        raise cannot_hold(target)
    if kind == "int" and not _are_within(new, *_range_of(elements.dtype)):
        raise cannot_hold(target)
    return partial(_write, elements, old, new)


def _stay_finite(floats: Array, dtype: np.dtype[Any]) -> bool:
    if dtype.itemsize >= floats.itemsize:
        return True
    largest = float(np.finfo(dtype).max)
    if -largest <= floats.min() and floats.max() <= largest:
        return True
    with np.errstate(all="ignore"):
        return not (np.isinf(floats.astype(dtype)) & ~np.isinf(floats)).any()


@np.errstate(all="ignore")
def _write(elements: Array, old: Array, new: Array) -> None:
    is_written = old.view(np.int64) != new.view(np.int64)
    if is_written.all():
        elements[:] = new
    elif not _replace_whole(elements, old, new):
        rows = is_written.nonzero()[0]
        elements[rows] = new[rows].astype(elements.dtype)


def _replace_whole(elements: Array, old: Array, new: Array) -> bool:
    """Copies all the words if that is quicker, and the caller's side is still as it was passed. Says whether it did."""
    dtype = elements.dtype
    if not elements.flags.c_contiguous or dtype.char in _SLOW_TO_NARROW:
        return False
    as_passed = Bytes(old.astype(dtype, copy=False).tobytes(), 0)
    return compare_and_copy(elements.view(np.uint8).data, as_passed, new.astype(dtype, copy=False).view(np.uint8).data)
