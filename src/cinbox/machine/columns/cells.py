"""Some rows of a column, checked against a parameter and ready to copy to the guest."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...abi import dynamic
from ...abi.signatures import DYNAMIC, STRING, Kind, RangeKind
from ..arrays import NUMPY_KINDS
from ..widths import Array, check_exact_floats, check_integers

_DYNAMIC_KINDS = {"b": dynamic.BOOLEAN, "i": dynamic.INTEGER, "u": dynamic.INTEGER, "f": dynamic.FLOAT}
_GAPS_PER_ROW = 64  # Copying this many needless bytes is quicker than leaving them out.


class TooMuchText(Exception):
    """The strings of these rows do not fit in a batch. Fewer rows must be read."""


class Cells(NamedTuple):
    """The planes of abi/columns.py. An array of one element stands for every row."""

    nulls: Array | None
    kinds: int | Array  # Of abi/dynamic.py.
    words: Array  # Floats, or else integers, of any width.
    extras: Array | None = None
    text: Array | None = None  # The bytes of the strings.
    text_start: int = 0  # The word of a string that would start at its first byte.


ALL_NULL = Cells(np.ones(1, bool), dynamic.NIL, np.zeros(1, np.int64))


class Request(NamedTuple):
    """What some rows are read for."""

    parameter: Kind
    first_row: int  # In the whole column, for errors.
    text_room: int  # For more than one row. A single row may have any length.
    sees_gaps: bool  # Whether the program could read bytes that lie between its strings.
    convert: Callable[[Any], Any] | None  # The VM's option.
    nulls: Array | None = None  # The rows that are known to be null. Their values may be anything.

    def with_nulls(self, nulls: Array | None) -> Request:
        """The same request, in which these rows are null too."""
        return self._replace(nulls=either(self.nulls, nulls))

    @property
    def takes_text(self) -> bool:
        return self.parameter is STRING or self.parameter is DYNAMIC

    def wrong_type(self, found: str) -> TypeError:
        """The error for a column of a type that the parameter does not take."""
        wanted = "numbers, bools or strings" if self.parameter is DYNAMIC else self.parameter.name
        return TypeError(f"expected a column of {wanted}, not of {found}")

    def check_room(self, rows: int, text_bytes: int) -> None:
        if text_bytes > self.text_room and rows > 1:
            raise TooMuchText

    def cleared(self, numbers: Array) -> Array:
        """The numbers, with 0 in each null row."""
        return numbers if self.nulls is None else np.where(self.nulls, numbers.dtype.type(0), numbers)


def either(first: Array | None, second: Array | None) -> Array | None:
    """The rows that are null in one of two masks."""
    if first is None or second is None:
        return second if first is None else first
    both: Array = first | second
    return both


def number_cells(numbers: Array, request: Request) -> Cells:
    """The cells of NumPy's bools, integers or floats. Nothing is written back, so exact integers pass for floats."""
    name, dtype_kind = request.parameter.name, numbers.dtype.kind
    if name not in ("float", "dynamic") and dtype_kind not in NUMPY_KINDS.get(name, ""):
        if name == "int" and dtype_kind == "f" and np.isnan(numbers).any():
            raise request.wrong_type(f'{numbers.dtype.name} (for integers with nulls in pandas, use astype("Int64"))')
        raise request.wrong_type(numbers.dtype.name)
    if dtype_kind != "f":
        try:
            _check_integers(numbers, request)
        except OverflowError:
            _check_integers(request.cleared(numbers), request)
    return Cells(request.nulls, dynamic.FLOAT if name == "float" else _DYNAMIC_KINDS[dtype_kind], numbers)


def _check_integers(integers: Array, request: Request) -> None:
    parameter = request.parameter
    if parameter.name == "float":
        check_exact_floats(integers, request.first_row)
    elif isinstance(parameter, RangeKind):
        check_integers(integers, request.first_row, parameter.least, parameter.most)
    else:
        check_integers(integers, request.first_row)


def gathered(data: Array, starts: Array, lengths: Array, request: Request) -> tuple[Array, Array]:
    """Bytes that hold these scattered strings, and where each starts in them."""
    total = int(lengths.sum())
    low, high = int(starts.min()), int((starts + lengths).max())
    is_dense = high - low <= min(total + _GAPS_PER_ROW * len(starts), request.text_room) and not request.sees_gaps
    if is_dense or len(starts) == 1:
        return data[low:high], starts - low
    request.check_room(len(starts), total)
    new_starts = lengths.cumsum() - lengths
    return data[np.repeat(starts - new_starts, lengths) + np.arange(total)], new_starts
