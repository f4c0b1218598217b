"""The layouts in which libraries hold a run of values. Each reads any of its rows as cells.

A chunk copies nothing until it is read. Nulls, dictionaries and slices are chunks around another.
"""

from __future__ import annotations

import datetime
import sys
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from ...abi import dynamic
from ...abi.signatures import DYNAMIC
from ..widths import EXACT_FLOATS, Array
from .cells import ALL_NULL, Cells, Request, gathered, number_cells
from .objects import moments, object_cells

Rows = slice | Array  # A run, or the indices that a dictionary gives.

_OBJECT_ROWS = 1 << 12  # How many of Python's objects are converted between two looks at the clock.
_MOST_WORD_SCALE = 18  # Ten to this power fits a word, and has an exact float.

# A string view is four 32-bit numbers. A short string lies in the last three, and a long one in one of many buffers.
_VIEW_BYTES, _INLINE_START, _MOST_INLINE = 16, 4, 12
_LENGTH, _BUFFER, _OFFSET = 0, 2, 3


def indices_of(rows: Rows) -> Array:
    """The numbers of these rows."""
    return np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows


class Chunk:
    """A run of `length` values. This one's are all null."""

    most_rows = sys.maxsize  # To read at once.

    def __init__(self, length: int) -> None:
        self.length = length

    def read(self, rows: Rows, request: Request) -> Cells:
        """Some of its rows. Raises one of `MISFITS` if they do not suit the parameter, or TooMuchText."""
        return ALL_NULL


class Repeated(Chunk):
    """A scalar, which stands for every row."""

    def __init__(self, value: Any) -> None:
        super().__init__(sys.maxsize)
        self._value = value
        self._cells: Cells | None = None

    def read(self, rows: Rows, request: Request) -> Cells:
        self._cells = self._cells or object_cells([self._value], request)
        return self._cells


class Objects(Chunk):
    """Values that become Python's objects when they are read."""

    most_rows = _OBJECT_ROWS

    def __init__(self, length: int, items_at: Callable[[Rows], list[Any]]) -> None:
        super().__init__(length)
        self._items_at = items_at

    def read(self, rows: Rows, request: Request) -> Cells:
        return object_cells(self._items_at(rows), request)


class Numbers(Chunk):
    """Bools, integers or floats."""

    def __init__(self, length: int, numbers_at: Callable[[Rows], Array]) -> None:
        super().__init__(length)
        self._numbers_at = numbers_at

    def read(self, rows: Rows, request: Request) -> Cells:
        return number_cells(self._numbers_at(rows), request)


class Moments(Chunk):
    """Dates or timestamps, which pass as their ISO text."""

    most_rows = _OBJECT_ROWS

    def __init__(self, counts: Array, unit: str, zone: datetime.tzinfo | None = None) -> None:
        """`counts` are of that unit of NumPy's since 1970, or else datetime64 already."""
        super().__init__(len(counts))
        self._counts, self._unit, self._zone = counts, unit, zone

    def read(self, rows: Rows, request: Request) -> Cells:
        if not request.takes_text:
            raise request.wrong_type("dates")
        return object_cells(moments(self._counts[rows].astype(self._unit), self._zone), request)


class Decimals(Chunk):
    """Integers that stand for themselves over ten to the power `scale`. Each is a row of words, the lowest first."""

    most_rows = _OBJECT_ROWS

    def __init__(self, words: Array, scale: int) -> None:
        super().__init__(len(words))
        self._words, self._scale = words, scale

    def read(self, rows: Rows, request: Request) -> Cells:
        words, name = self._words[rows], request.parameter.name
        lowest = request.cleared(words[:, 0]).astype(np.int64)
        is_wide = request.cleared((words[:, 1:] != lowest[:, None] >> 63).any(axis=1))
        is_small = not is_wide.any() and lowest.min() >= -EXACT_FLOATS and lowest.max() <= EXACT_FLOATS
        if is_small and 0 <= self._scale <= _MOST_WORD_SCALE:
            if name == "float":
                return number_cells(lowest / 10**self._scale, request)
            if name == "int" and not self._scale:
                return number_cells(lowest, request)
            if request.parameter is DYNAMIC:
                return self._rationals(lowest, request)
        integers = [int.from_bytes(row, "little", signed=True) for row in map(bytes, words)]
        if name == "int" and not self._scale:  # As SQL gives the sum of integers.
            return object_cells(integers, request)
        return object_cells([Decimal(f"{integer}E{-self._scale}") for integer in integers], request)

    def _rationals(self, integers: Array, request: Request) -> Cells:
        common = np.gcd(integers, 10**self._scale)
        denominators = 10**self._scale // common
        kinds = np.where(denominators == 1, dynamic.INTEGER, dynamic.RATIONAL)
        return Cells(request.nulls, kinds, integers // common, denominators)


class _Strings(Chunk):
    def __init__(self, length: int, is_binary: bool) -> None:
        super().__init__(length)
        self._is_binary = is_binary

    def _check(self, request: Request) -> None:
        is_taken = request.parameter is DYNAMIC if self._is_binary else request.takes_text
        if not is_taken:
            raise request.wrong_type("binary" if self._is_binary else "string")


class OffsetStrings(_Strings):
    """Strings that lie end to end. `offsets` has the start of each, and then the end of the last."""

    def __init__(self, offsets: Array, data: Array, is_binary: bool) -> None:
        super().__init__(len(offsets) - 1, is_binary)
        self._starts, self._ends, self._data = offsets[:-1], offsets[1:], data

    def read(self, rows: Rows, request: Request) -> Cells:
        self._check(request)
        starts, ends = self._starts[rows], self._ends[rows]
        lengths = ends - starts
        if isinstance(rows, slice):
            text = self._data[starts[0] : ends[-1]]
            request.check_room(len(starts), len(text))
            return Cells(request.nulls, dynamic.STRING, starts, lengths, text, int(starts[0]))
        text, starts = gathered(self._data, starts, lengths, request)
        return Cells(request.nulls, dynamic.STRING, starts, lengths, text)


class ViewStrings(_Strings):
    """Arrow's string views. The text of the cells is the views themselves, and then the long strings."""

    def __init__(self, views: Array, buffers: list[Array], is_binary: bool) -> None:
        super().__init__(len(views), is_binary)
        self._views, self._buffers = views, buffers

    def read(self, rows: Rows, request: Request) -> Cells:
        self._check(request)
        views = self._views[rows] if isinstance(rows, slice) else self._views.take(rows, axis=0)
        lengths = views[:, _LENGTH]
        starts = np.arange(_INLINE_START, views.nbytes, _VIEW_BYTES)
        pieces, size = [views.reshape(-1).view(np.uint8)], views.nbytes
        is_long = lengths > _MOST_INLINE
        if request.nulls is not None:
            is_long &= ~request.nulls
        for number, long_rows in _by_buffer(views, is_long.nonzero()[0]):
            offsets = views[:, _OFFSET][long_rows]
            piece, piece_starts = gathered(self._buffers[number], offsets, lengths[long_rows], request)
            starts[long_rows] = piece_starts.astype(np.int64) + size
            pieces.append(piece)
            size += len(piece)
            request.check_room(len(views), size)
        text = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
        return Cells(request.nulls, dynamic.STRING, starts, lengths, text)


def _by_buffer(views: Array, rows: Array) -> list[tuple[int, Array]]:
    """These rows of long strings, grouped by the buffer that holds them."""
    if not len(rows):
        return []
    numbers = views[:, _BUFFER][rows]
    if numbers.min() == numbers.max():
        return [(int(numbers[0]), rows)]
    order = numbers.argsort(kind="stable")
    firsts = np.diff(numbers[order]).nonzero()[0] + 1
    return [(int(numbers[group[0]]), rows[group]) for group in np.split(order, firsts)]


class Masked(Chunk):
    """A chunk in which some rows are null."""

    def __init__(self, values: Chunk, nulls_at: Callable[[Rows], Array]) -> None:
        super().__init__(values.length)
        self.most_rows = values.most_rows
        self._values, self._nulls_at = values, nulls_at

    def read(self, rows: Rows, request: Request) -> Cells:
        return self._values.read(rows, request.with_nulls(self._nulls_at(rows)))


class Indexed(Chunk):
    """Rows that each name a row of `values`, as in a dictionary. The index of a null row may be anything."""

    def __init__(self, length: int, indices_at: Callable[[Rows], Array], values: Chunk) -> None:
        super().__init__(length)
        self.most_rows = values.most_rows
        self._indices_at, self._values = indices_at, values

    def read(self, rows: Rows, request: Request) -> Cells:
        if not self._values.length:
            return ALL_NULL
        return self._values.read(request.cleared(self._indices_at(rows)).astype(np.intp), request)


class Sliced(Chunk):
    """The `length` rows of another chunk from `offset`."""

    def __init__(self, values: Chunk, offset: int, length: int) -> None:
        super().__init__(length)
        self.most_rows = values.most_rows
        self._values, self._offset = values, offset

    def read(self, rows: Rows, request: Request) -> Cells:
        offset = self._offset
        moved = slice(rows.start + offset, rows.stop + offset) if isinstance(rows, slice) else rows + offset
        return self._values.read(moved, request)
