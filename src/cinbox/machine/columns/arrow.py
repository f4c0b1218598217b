"""Arrow's C data and stream interfaces, in both directions. nanoarrow holds the structs, and NumPy reads the buffers.

An array's type is its *format*, a short string: https://arrow.apache.org/docs/format/CDataInterface.html.
"""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import nanoarrow  # type: ignore[import-untyped]
import numpy as np

from ..widths import Array
from . import chunks
from .chunks import Chunk, Rows

_NUMBERS = dict(zip("cCsSiIlLefg", "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split(), strict=True))
_OFFSETS = {"u": "i4", "U": "i8", "z": "i4", "Z": "i8"}
_BINARY = ("z", "Z", "vz")
_TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_EXTENSION_NAME = b"ARROW:extension:name"
_PLAIN_EXTENSIONS = (b"", b"arrow.json")  # Any other gives its storage a meaning that a program would not see.
_VALIDITY, _VALUES, _DATA = range(3)  # The buffers of an array.


def arrow_chunks(column: Any) -> Iterator[Chunk]:
    """The chunks of an object with `__arrow_c_array__` or `__arrow_c_stream__`. A table must have one column."""
    with nanoarrow.c_array_stream(column) as stream:
        schema = stream.get_schema()
        if schema.format == "+s" and schema.n_children != 1:
            raise TypeError(f"expected one column, not a table of {schema.n_children}")
        for array in stream:
            yield _chunk(array)


def _chunk(array: Any) -> Chunk:
    extension = dict(array.schema.metadata.items()).get(_EXTENSION_NAME, b"") if array.schema.metadata else b""
    if extension not in _PLAIN_EXTENSIONS:
        raise TypeError(f"a column of Arrow's extension type {extension.decode()} cannot pass")
    if array.schema.format == "n" or not array.length:
        return Chunk(array.length)
    chunk = _values(array)
    if array.null_count and array.n_buffers and array.buffers[_VALIDITY]:
        validity = _buffer(array, _VALIDITY, "u1")
        chunk = chunks.Masked(chunk, lambda rows: ~_bits(validity, rows))
    return chunks.Sliced(chunk, array.offset, array.length)


def _values(array: Any) -> Chunk:
    """The array as if it had no nulls and no offset."""
    code, end = array.schema.format, array.offset + array.length
    if array.dictionary is not None:
        return chunks.Indexed(end, _buffer(array, _VALUES, _NUMBERS[code]).__getitem__, _chunk(array.dictionary))
    if code in _NUMBERS:
        return chunks.Numbers(end, _buffer(array, _VALUES, _NUMBERS[code]).__getitem__)
    if code == "b":
        return chunks.Numbers(end, partial(_bits, _buffer(array, _VALUES, "u1")))
    if code in _OFFSETS:
        offsets = _buffer(array, _VALUES, _OFFSETS[code])
        return chunks.OffsetStrings(offsets, _buffer(array, _DATA, "u1"), code in _BINARY)
    if code in ("vu", "vz"):
        view = array.view()
        buffers = [np.frombuffer(view.buffer(number), "u1") for number in range(_DATA, view.n_buffers - 1)]
        return chunks.ViewStrings(_buffer(array, _VALUES, "i4").reshape(-1, 4), buffers, code in _BINARY)
    if code.startswith("d:"):
        return _decimals(array)
    if code.startswith(("td", "ts")):
        return _moments(array)
    if code == "+r":
        return _runs(array)
    if code == "+s" and array.n_children == 1:
        return _chunk(array.child(0))
    raise TypeError(f"a column of Arrow's format {code!r} cannot pass")


def _buffer(array: Any, number: int, dtype: str) -> Array:
    """It keeps the array alive."""
    return np.frombuffer(array.view().buffer(number), dtype)


def _bits(packed: Array, rows: Rows) -> Array:
    if not isinstance(rows, slice):
        chosen: Array = (packed[rows >> 3] >> (rows & 7)) & 1 != 0
        return chosen
    skipped = rows.start & 7
    count = skipped + rows.stop - rows.start
    return np.unpackbits(packed[rows.start >> 3 :][: (count + 7) >> 3], count=count, bitorder="little")[skipped:].view(
        bool
    )


def _decimals(array: Any) -> Chunk:
    _, scale, *width = map(int, array.schema.format.removeprefix("d:").split(","))
    bits = width[0] if width else 128
    words = _buffer(array, _VALUES, "i4" if bits == 32 else "i8")
    return chunks.Decimals(words.reshape(-1, max(1, bits // 64)), scale)


def _moments(array: Any) -> Chunk:
    code, _, zone = array.schema.format.partition(":")
    if code == "tdD":
        return chunks.Moments(_buffer(array, _VALUES, "i4"), "M8[D]")
    if code == "tdm":
        return chunks.Moments(_buffer(array, _VALUES, "M8[ms]"), "M8[D]")
    return chunks.Moments(_buffer(array, _VALUES, "i8"), f"M8[{_TIME_UNITS[code[-1]]}]", _zone(zone))


def _zone(name: str) -> datetime.tzinfo | None:
    if name.startswith(("+", "-")):
        return datetime.datetime.strptime(name, "%z").tzinfo
    try:
        return ZoneInfo(name) if name else None
    except LookupError:
        raise ValueError(f"the time zone {name} is unknown; install tzdata") from None


def _runs(array: Any) -> Chunk:
    runs, values = array.children
    ends = _buffer(runs, _VALUES, _NUMBERS[runs.schema.format])[runs.offset :][: runs.length].astype(np.int64)

    def indices_at(rows: Rows) -> Array:
        return ends.searchsorted(chunks.indices_of(rows), "right")

    return chunks.Indexed(array.offset + array.length, indices_at, _chunk(values))


def exported(type_name: str, length: int, null_count: int, buffers: list[Array | None]) -> tuple[object, object]:
    """The capsules of an array that shares these buffers. `type_name` is nanoarrow's, such as "int64"."""
    schema = nanoarrow.Type[type_name.upper()]
    array = nanoarrow.c_array_from_buffers(schema, length, buffers, null_count)
    capsules: tuple[object, object] = array.__arrow_c_array__()
    return capsules
