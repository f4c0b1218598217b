"""Reads the many things that Python calls an array: lists, buffers, and the columns of NumPy, Arrow, pandas and Polars.

Each library is recognised by the methods that it has. NumPy converts its own arrays (widths.py), and is not imported
for any other.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import compress, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from ..abi.layout import WORD
from .crossing import COPY_BATCH
from .numbers import NUMBERS, holds_words, wrong_type

if TYPE_CHECKING:
    from .crossing import Crossing

_SIGNED, _UNSIGNED = "bhilqn", "BHILQN"
INTEGER_FORMATS = (*_SIGNED, *_UNSIGNED, "?")
FLOAT_FORMATS = ("f", "d")
_SIGNED_BY_SIZE = {1: "b", 2: "h", 4: "i", 8: "q"}
NUMPY_KINDS = {"int": "iub", "float": "f", "bool": "b"}  # The values of `dtype.kind` that pass for each number.


def items_of(value: Any, are_numbers: bool) -> Any:
    """The elements of an array argument: a `memoryview` if they are numbers in a buffer, or else the value itself.

    Raises TypeError if the value is no array, or if it marks a row as null.
    """
    if type(value) is list:
        return value
    row = _first_null(value)
    if row is not None:
        raise TypeError(f"row {row} is null or masked")
    if are_numbers and (view := _buffer_of(value)) is not None:
        return view
    iterates_over_names = isinstance(value, Mapping) or hasattr(value, "columns")
    if iterates_over_names or isinstance(value, str | bytes) or not hasattr(value, "__getitem__"):
        raise wrong_type("a list or an array", value)
    return value


def as_list(items: Any) -> list[Any]:
    """The items as a new list of Python values. Iterating over an Arrow column would give scalars of Arrow's own."""
    if isinstance(items, memoryview) and hasattr(items.obj, "dtype"):  # Python cannot index all of NumPy's formats.
        import numpy as np

        return list(np.asarray(items).tolist())
    values: list[Any] = items.to_pylist() if hasattr(items, "to_pylist") else list(items)
    return values


def in_batches(crossing: Crossing, items: Any, count: int) -> Iterator[tuple[range, list[Any]]]:
    """The `count` items of any sequence as short lists, each with its rows. The limits are checked between them."""
    remaining = iter(items)
    for rows in crossing.batches(count):
        if type(items) is list:
            batch = items[rows.start : rows.stop]
        elif hasattr(items, "to_pylist"):
            batch = as_list(items[rows.start : rows.stop])
        else:
            batch = list(islice(remaining, len(rows)))
        if len(batch) != len(rows):
            raise TypeError(f"expected {count} elements, not {rows.start + len(batch)}")
        yield rows, batch


def _first_null(value: Any) -> int | None:
    """The first row that a column marks as missing. Its buffer holds an arbitrary number there, or a NaN."""
    if hasattr(value, "null_count") and hasattr(value, "is_null"):  # Arrow and Polars.
        count = value.null_count() if callable(value.null_count) else value.null_count
        is_encoded = hasattr(getattr(value, "type", None), "value_type")  # The count leaves out a dictionary's nulls.
        if not count and not is_encoded:
            return None
        flags = value.is_null()
    elif hasattr(value, "isna") and hasattr(value, "dtype"):  # pandas.
        if getattr(value.dtype, "char", None) in FLOAT_FORMATS:  # In NumPy's own floats, a NaN is a value.
            return None
        flags = value.isna()
    elif getattr(getattr(value, "mask", None), "ndim", 0) == 1:  # A masked array. One of rows is checked row by row.
        flags = value.mask
    else:
        return None
    row: int = flags.__array__().tobytes().find(1)
    return row if row >= 0 else None


def _buffer_of(value: Any) -> memoryview | None:
    """The memory of an array of one dimension, in a format that Python can index where there is one."""
    try:
        view = memoryview(value.__array__() if hasattr(value, "__array__") else value)
    except TypeError:
        return None
    except ValueError as error:
        raise TypeError(f"expected an array of numbers ({error})") from None
    if view.ndim != 1:
        raise TypeError(f"expected an array of one dimension, not {view.ndim}")
    if view.format == "O":  # It holds Python objects, like a list.
        return None
    byte_order, code = view.format[:-1], view.format[-1]
    if byte_order in ("<", "=", "@") and view.c_contiguous and code in INTEGER_FORMATS + FLOAT_FORMATS:
        native: Any = code
        if code in _SIGNED:
            native = _SIGNED_BY_SIZE[view.itemsize]
        elif code in _UNSIGNED:
            native = _SIGNED_BY_SIZE[view.itemsize].upper()
        return view.cast("B").cast(native)
    return view


def needs_numpy(view: memoryview, kind: str) -> bool:
    """Whether it is NumPy's array of that kind of number, and its bytes cannot be copied as they are."""
    dtype = getattr(view.obj, "dtype", None)
    if dtype is None or dtype.kind not in NUMPY_KINDS[kind]:
        return False
    return not (view.c_contiguous and holds_words(view, kind))


def store_with_numpy(crossing: Crossing, target: memoryview, view: memoryview, bounds: tuple[int, ...]) -> None:
    """Writes such an array to the guest's bytes. `bounds` are the least and the most of a narrow integer."""
    from . import widths

    for rows in crossing.batches(len(view), COPY_BATCH):
        widths.store(target[rows.start * WORD : rows.stop * WORD], view[rows.start : rows.stop], rows.start, bounds)


def copy_in(target: memoryview, words: memoryview) -> None:
    """Copies elements of 8 bytes, which may be strided, to a run of bytes."""
    code: Any = words.format
    target.cast(code)[:] = words


def in_format_of(view: memoryview, words: memoryview, kind: str) -> memoryview:
    """The bytes of some guest words, as elements that can be assigned to `view`.

    A float is rounded for an array of singles. Any other number that the array cannot hold is an OverflowError.
    """
    code: Any = view.format
    if holds_words(view, kind):
        return words.cast(code)
    numbers = words.cast(NUMBERS[kind].format).tolist()
    standard_size = "=" if code == "f" else ""  # Only then does `struct` refuse a float that is too large.
    try:
        packed = struct.pack(f"{standard_size}{len(numbers)}{code}", *numbers)
        if code == "?" and kind == "int" and not set(numbers) <= {0, 1}:
            raise OverflowError
    except (struct.error, OverflowError):
        raise cannot_hold(view) from None
    converted: memoryview = memoryview(packed).cast(code)
    return converted


def cannot_hold(view: memoryview) -> OverflowError:
    """The error for a write that does not fit a buffer."""
    return OverflowError(f"the program wrote a number that an array of format {view.format!r} cannot hold")


class Bytes(NamedTuple):
    """The bytes from some offset of a block. A memoryview would do, but it cannot compare them quickly."""

    block: bytes | bytearray
    offset: int


def compare_and_copy(target: memoryview, expected: Bytes, new: memoryview) -> bool:
    """Does `target[:] = new` if the target holds the expected bytes, and says whether it did.

    It is made of C iterators, so that Python cannot switch to a thread that writes between the two steps.
    """
    contents: Iterable[Any] = [target] if target.c_contiguous else map(bytes, [target])
    matches = map(expected.block.startswith, contents, [expected.offset])
    assign: Callable[..., None] = target.__setitem__
    assignments = map(assign, compress([slice(None)], matches), [new])  # Just one if it matches, or else none.
    return bool(list(assignments))
