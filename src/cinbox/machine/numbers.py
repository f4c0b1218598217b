"""Python's numbers and arrays of numbers as the guest's 64-bit words. A value is exact or refused."""

from __future__ import annotations

import ctypes
import operator
import struct
from array import array
from typing import Any

_SIGNED, _UNSIGNED = "bhilqn", "BHILQN"
_FORMATS = {"int": _SIGNED + _UNSIGNED + "?", "float": "fd", "bool": "?"}  # What converts without loss.
_BY_SIZE = {1: "b", 2: "h", 4: "i", 8: "q"}


def wrong_type(wanted: str, value: object) -> TypeError:
    return TypeError(f"expected {wanted}, not {type(value).__name__}")


def as_integer(value: Any) -> int:
    try:
        return int(operator.index(value))
    except TypeError:
        raise wrong_type("int", value) from None


def as_int(value: Any) -> int:
    if not -(1 << 63) <= (number := as_integer(value)) < 1 << 63:
        raise OverflowError("the integer does not fit in 64 bits")
    return number


def as_float(value: Any) -> float:
    if isinstance(value, int) or (hasattr(value, "__index__") and not hasattr(value, "__len__")):
        if float(whole := operator.index(value)) != whole:
            raise OverflowError("the integer has no exact float; round it with float()")
    elif not hasattr(value, "__float__") or hasattr(value, "__len__") or isinstance(value, complex):
        raise wrong_type("float", value)
    return float(value)


def as_bool(value: Any) -> bool:
    if type(value).__name__ not in ("bool", "bool_") and not (isinstance(value, int) and value in (0, 1)):
        raise wrong_type("bool", value)
    return bool(value)


# For each kind: Python's type, the function that converts to it, and the format of its word.
NUMBERS: dict[str, tuple[type, Any, Any]] = {
    "int": (int, as_int, "q"),
    "float": (float, as_float, "d"),
    "bool": (bool, as_bool, "q"),
}


def buffer_of(value: Any) -> memoryview | None:
    """The memory of an `array`, a NumPy array or the like, in one dimension and a format that Python can index."""
    try:
        view = memoryview(value.__array__() if hasattr(value, "__array__") else value)
    except TypeError:
        return None
    except ValueError as error:
        raise TypeError(f"expected an array of numbers ({error})") from None
    if view.ndim != 1:
        raise TypeError(f"expected an array of one dimension, not {view.ndim}")
    order, code = view.format[:-1], view.format[-1]
    if order in ("<", "=", "@") and view.c_contiguous and code in _SIGNED + _UNSIGNED + "fd?":
        whole = _BY_SIZE[view.itemsize]
        native: Any = whole if code in _SIGNED else whole.upper() if code in _UNSIGNED else code
        return view.cast("B").cast(native)
    return view


def address_of(view: memoryview) -> int:
    """Of its first element; 0 if it is empty or read-only."""
    return ctypes.addressof(ctypes.c_char.from_buffer(view[:1])) if len(view) and not view.readonly else 0


def holds_words(view: memoryview, kind: str) -> bool:
    return view.itemsize == 8 and view.format in (("d",) if kind == "float" else ("q", "l", "n"))


def as_words(items: Any, kind: str) -> memoryview:
    """A buffer or a sequence as elements of 8 bytes. That is the buffer itself where it can be."""
    python_type, convert, code = NUMBERS[kind]
    if isinstance(items, memoryview):
        if len(items.format) != 1 or items.format not in _FORMATS[kind]:
            dtype = {"int": "int64", "float": "float64", "bool": "bool"}[kind]
            raise TypeError(f"expected an array of {dtype}, not one of format {items.format!r}")
        if holds_words(items, kind):
            return items
        items = items.tolist()
    if set(map(type, items)) - {python_type}:
        items = list(map(convert, items))
    try:
        return memoryview(array(code, list(items)))
    except OverflowError:
        raise OverflowError("an integer does not fit in 64 bits") from None


def copy_in(target: memoryview, words: memoryview) -> None:
    code: Any = words.format
    target.cast(code)[:] = words


def in_format_of(view: memoryview, source: memoryview, kind: str) -> memoryview:
    """The guest's words as elements that can be assigned to `view`."""
    code: Any = view.format
    if holds_words(view, kind):
        return source.cast(code)
    try:
        numbers = source.cast(NUMBERS[kind][2]).tolist()
        packed = struct.pack(f"{len(numbers)}{code}", *numbers)
        if code == "?" and kind == "int" and not {*numbers} <= {0, 1}:
            raise struct.error
    except struct.error:
        raise OverflowError(f"the program wrote a number that an array of format {code!r} cannot hold") from None
    converted: memoryview = memoryview(packed).cast(code)
    return converted
