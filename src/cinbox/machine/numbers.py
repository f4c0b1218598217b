"""Python's numbers as the guest's 64-bit words.

An integer is exact or refused. A real number, such as a `Decimal`, becomes the nearest float, but never an infinity.
"""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

_INFINITY = float("inf")


def wrong_type(wanted: str, value: object) -> TypeError:
    """The error for a value that is not what its place in the program takes."""
    return TypeError(f"expected {wanted}, not {type(value).__name__}")


def concerning(what: str, error: Exception) -> Exception:
    """An error of the same class, whose message starts with the argument, row or field that it is about."""
    for error_class in (OverflowError, ValueError):
        if isinstance(error, error_class):
            return error_class(f"{what}: {error}")
    return TypeError(f"{what}: {error}")


# What a conversion raises for a value that does not fit.
MISFITS = (TypeError, ValueError, OverflowError)


def is_date_or_complex(value: object) -> bool:
    """Whether NumPy would turn it into a plain number by dropping its unit or its imaginary part."""
    return getattr(getattr(value, "dtype", None), "kind", None) in ("m", "M", "c")


def as_integer(value: Any) -> int:
    """Any integer, of any size, as an `int`."""
    if hasattr(value, "mask") and value.mask:
        raise TypeError("expected int, not a masked value")
    try:
        return int(operator.index(value))
    except TypeError:
        raise wrong_type("int", value) from None


def as_int(value: Any) -> int:
    """An integer that fits a signed word."""
    number = as_integer(value)
    if not -(1 << 63) <= number < 1 << 63:
        raise OverflowError("the integer does not fit in 64 bits")
    return number


def ranged_word(value: Any, least: int, most: int) -> int:
    """An integer in that range, as a signed word."""
    number = as_integer(value)
    if not least <= number <= most:
        raise OverflowError(f"the integer is not from {least} to {most}")
    return number - (1 << 64) if number >= 1 << 63 else number


def as_float(value: Any) -> float:
    """A real number as the nearest float. An integer must be exact."""
    if hasattr(value, "__len__") or isinstance(value, complex) or is_date_or_complex(value):
        raise wrong_type("float", value)
    if hasattr(value, "__index__"):
        whole = operator.index(value)
        if float(whole) != whole:
            raise OverflowError("the integer has no exact float; round it with float()")
        return float(whole)
    if not hasattr(value, "__float__"):
        raise wrong_type("float", value)
    nearest = float(value)
    if abs(nearest) == _INFINITY and value != nearest and hasattr(value, "as_integer_ratio"):
        raise OverflowError("the number is too large for a float")
    return nearest


def as_bool(value: Any) -> bool:
    """Python's or NumPy's booleans, and the integers 0 and 1."""
    is_boolean = type(value).__name__ in ("bool", "bool_")
    if not is_boolean and not (isinstance(value, int) and value in (0, 1)):
        raise wrong_type("bool", value)
    return bool(value)


class NumberKind(NamedTuple):
    """How one kind of number is held on each side."""

    type: type
    convert: Callable[[Any], Any]  # Gives a value of `type`, or raises.
    format: Any  # Of its word, as `memoryview.cast` takes it.


NUMBERS = {
    "int": NumberKind(int, as_int, "q"),
    "float": NumberKind(float, as_float, "d"),
    "bool": NumberKind(bool, as_bool, "q"),
}


def address_of(view: memoryview) -> int:
    """The address of a buffer's first element, or 0 if it is empty or read-only."""
    if not len(view) or view.readonly:
        return 0
    return ctypes.addressof(ctypes.c_char.from_buffer(view[:1]))


def holds_words(view: memoryview, kind: str) -> bool:
    """Whether a buffer's elements are already the guest's words for that kind of number."""
    formats = ("d",) if kind == "float" else ("q", "l", "n")
    return view.itemsize == 8 and view.format in formats
