"""Python's own values as cells: the items of a list, a scalar, and whatever has no quicker way.

Rows of one plain type are converted together. Any others go one by one, by the rules of a call's arguments.
"""

from __future__ import annotations

import datetime
import struct
from decimal import Decimal
from fractions import Fraction
from itertools import repeat
from operator import is_
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from ...abi import dynamic
from ...abi.signatures import DYNAMIC, FLOAT, STRING, Kind, RangeKind
from ...base.source import encode
from ..numbers import MISFITS, as_bool, as_float, as_int, concerning, ranged_word
from ..opaque import Handle, Symbol
from ..scalars import as_ratio, as_text, converted
from ..widths import Array
from .cells import ALL_NULL, Cells, Request, number_cells

_NUMBER_TYPES = {int: np.int64, float: np.float64, bool: np.bool_}
_NULL_TYPE_NAMES = ("NoneType", "NAType", "NaTType", "MaskedConstant")  # Python's, pandas's and NumPy's.
_WORD, _FLOAT = struct.Struct("q"), struct.Struct("d")


class _Cell(NamedTuple):
    kind: int
    word: int = 0
    denominator: int = 0
    text: bytes = b""


def object_cells(items: list[Any], request: Request) -> Cells:
    """The cells of these values."""
    if request.nulls is not None:
        items = [None if is_null else item for item, is_null in zip(items, request.nulls.tolist(), strict=True)]
    types = set(map(type, items))
    if types == {NoneType}:
        return ALL_NULL
    if len(types - {NoneType}) == 1:
        try:
            return _alike(items, types, request)
        except MISFITS:
            pass  # The slow way converts the value, or names its row.
    return _one_by_one(items, request)


def _alike(items: list[Any], types: set[type], request: Request) -> Cells:
    """Converts rows of one type, and nulls, at once. Raises one of `MISFITS` if it cannot."""
    [only] = types - {NoneType}
    if only not in _NUMBER_TYPES and not (only is str and request.takes_text):
        raise TypeError
    if NoneType in types:
        request = request.with_nulls(np.fromiter(map(is_, items, repeat(None)), bool, len(items)))
        blank = only()
        items = [blank if item is None else item for item in items]
    if only is not str:
        return number_cells(np.fromiter(items, _NUMBER_TYPES[only], len(items)), request)
    lengths = _lengths(items, request)
    text = encode("".join(items))
    if len(text) != lengths.sum():  # Some character takes more than a byte.
        lengths = _lengths(list(map(encode, items)), request)
    return Cells(request.nulls, dynamic.STRING, lengths.cumsum() - lengths, lengths, np.frombuffer(text, np.uint8))


def _lengths(texts: list[Any], request: Request) -> Array:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    request.check_room(len(texts), int(lengths.sum()))
    return lengths


def _one_by_one(items: list[Any], request: Request) -> Cells:
    rows, text = [], bytearray()
    for row, item in enumerate(items, request.first_row):
        try:
            cell = _cell(converted(_plain(item), request.convert), request.parameter)
        except MISFITS as error:
            raise concerning(f"row {row}", error) from None
        if cell.kind in (dynamic.STRING, dynamic.SYMBOL):
            request.check_room(len(items), len(text) + len(cell.text))
            rows.append((cell.kind, len(text), len(cell.text)))
            text += cell.text
        else:
            rows.append((cell.kind, cell.word, cell.denominator))
    kinds, words, extras = np.array(rows, np.int64).T
    return Cells(kinds == dynamic.NIL, kinds, words, extras, np.frombuffer(text, np.uint8))


def _plain(item: Any) -> Any:
    """None for any library's null, and Python's value for a scalar of Arrow's or NumPy's."""
    if type(item).__name__ in _NULL_TYPE_NAMES:
        return None
    if hasattr(item, "as_py"):
        return item.as_py()
    if isinstance(item, np.ndarray) and not item.ndim:
        return _plain(item[()])
    if isinstance(item, np.datetime64 | np.timedelta64):
        if np.isnat(item):
            return None
        return moments(np.array([item]))[0] if isinstance(item, np.datetime64) else item
    if isinstance(item, np.bool_ | np.integer):
        return item.item()
    return item


def _cell(value: Any, parameter: Kind) -> _Cell:
    if value is None:
        return _Cell(dynamic.NIL)
    if parameter is DYNAMIC:
        return _dynamic_cell(value)
    if parameter is STRING:
        return _Cell(dynamic.STRING, text=encode(as_text(value)))
    if parameter.name == "float":
        return _Cell(dynamic.FLOAT, _WORD.unpack(_FLOAT.pack(as_float(value)))[0])
    if parameter.name == "bool":
        return _Cell(dynamic.BOOLEAN, as_bool(value))
    if isinstance(parameter, RangeKind):
        return _Cell(dynamic.INTEGER, ranged_word(value, parameter.least, parameter.most))
    return _Cell(dynamic.INTEGER, as_int(value))


def _dynamic_cell(value: Any) -> _Cell:
    if isinstance(value, bool):
        return _Cell(dynamic.BOOLEAN, value)
    if isinstance(value, int):
        return _Cell(dynamic.HANDLE if isinstance(value, Handle) else dynamic.INTEGER, as_int(value))
    if isinstance(value, float | np.floating):
        return _cell(value, FLOAT)
    if isinstance(value, Decimal | Fraction):
        numerator, denominator = as_ratio(value)
        return _Cell(dynamic.INTEGER if denominator == 1 else dynamic.RATIONAL, numerator, denominator)
    if isinstance(value, bytes | bytearray):
        return _Cell(dynamic.STRING, text=bytes(value))
    text = as_text(value, "a number, a bool, a str or None")
    return _Cell(dynamic.SYMBOL if isinstance(value, Symbol) else dynamic.STRING, text=encode(text))


def moments(values: Array, zone: datetime.tzinfo | None = None) -> list[Any]:
    """NumPy's datetime64 as dates or datetimes, with None for NaT. With a zone, the values are taken to be in UTC.

    One that Python's types cannot hold, for its year or its nanoseconds, becomes NumPy's ISO text for it.
    """
    is_date = np.datetime_data(values.dtype)[0] in ("Y", "M", "W", "D")
    rounded = values.astype("M8[D]" if is_date else "M8[us]")
    items: list[Any] = rounded.tolist()
    for row, is_exact in enumerate((rounded.astype(values.dtype) == values).tolist()):
        item = items[row]
        if item is None:
            continue
        if isinstance(item, int) or not is_exact:
            items[row] = str(np.datetime_as_string(values[row], timezone="UTC" if zone else "naive"))
        elif zone:
            items[row] = item.replace(tzinfo=datetime.UTC).astimezone(zone)
    return items
