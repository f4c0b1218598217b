"""Finds the chunks of whatever was passed as a column. Each library is recognised by what its objects have."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..arrays import in_batches, items_of
from ..crossing import BATCH, Crossing
from ..widths import Array
from . import chunks
from .chunks import Chunk, Rows
from .results import Column


def is_scalar(value: Any) -> bool:
    """Whether it is one value for every row."""
    if isinstance(value, np.ndarray):
        return not value.ndim
    if isinstance(value, str | bytes | np.generic) or hasattr(value, "as_py"):
        return True
    return not (isinstance(value, Iterable) or hasattr(value, "__getitem__") or is_arrow(value))


def is_arrow(value: Any) -> bool:
    """Whether it has one of Arrow's C interfaces."""
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def chunks_of(crossing: Crossing, column: Any) -> list[Chunk]:
    """The chunks of a column that is no scalar. Raises TypeError if it is no column either.

    A stream is read to its end at once: starting a second query of a DuckDB connection would end the first.
    """
    if isinstance(column, np.ndarray):
        return [_numpy_chunk(column)]
    if isinstance(column, Column):
        return [column._as_chunk()]
    if isinstance(column, list | tuple | range):
        return [_sequence_chunk(column)]
    if type(column).__module__.partition(".")[0] == "pandas" or hasattr(type(column), "iloc"):
        return _pandas_chunks(crossing, column)
    if is_arrow(column):
        return _arrow_chunks(crossing, column)
    items = items_of(column, are_numbers=True)
    if isinstance(items, memoryview):
        return [_numpy_chunk(np.asarray(items))]
    return [_sequence_chunk([item for _, batch in in_batches(crossing, items, len(items)) for item in batch])]


def _arrow_chunks(crossing: Crossing, column: Any) -> list[Chunk]:
    from .arrow import arrow_chunks

    found = []
    for chunk in arrow_chunks(column):
        crossing.count_work(BATCH)
        found.append(chunk)
    return found


def _sequence_chunk(items: Sequence[Any]) -> Chunk:
    def items_at(rows: Rows) -> list[Any]:
        assert isinstance(rows, slice)  # No dictionary has a list for its values.
        batch = list(items[rows])
        if len(batch) != rows.stop - rows.start:
            raise ValueError("the list was shortened during the call")
        return batch

    return chunks.Objects(len(items), items_at)


def _numpy_chunk(array: Array) -> Chunk:
    if array.ndim != 1:
        raise TypeError(f"expected an array of one dimension, not {array.ndim}")
    mask: Array | None = getattr(array, "mask", None)
    chunk = _unmasked_chunk(np.asarray(array))
    return chunks.Masked(chunk, mask.__getitem__) if mask is not None and mask.ndim else chunk


def _unmasked_chunk(array: Array) -> Chunk:
    dtype = array.dtype
    if dtype.kind in "biuf":
        return chunks.Numbers(len(array), array.__getitem__)
    if dtype.kind == "M":
        return chunks.Moments(array, dtype.str)
    if dtype.kind not in "OSTU":
        raise TypeError(f"a column of {dtype.name} cannot pass")
    if not isinstance(getattr(dtype, "na_object", ""), str):  # A StringDType with a null of its own, such as NaN.
        with_none = np.dtypes.StringDType(na_object=None)
        return chunks.Objects(len(array), lambda rows: array[rows].astype(with_none).tolist())
    return chunks.Objects(len(array), lambda rows: array[rows].tolist())


def _pandas_chunks(crossing: Crossing, column: Any) -> list[Chunk]:
    """pandas's own export to Arrow would need pyarrow, add the index to a table, and take a NaN for a null."""
    if column.ndim == 2:
        if column.shape[1] != 1:
            raise TypeError(f"expected one column, not a table of {column.shape[1]}")
        column = column.iloc[:, 0]
    dtype, array = column.dtype, getattr(column, "array", column)
    dtype = getattr(dtype, "numpy_dtype", dtype) if type(array).__name__ == "NumpyExtensionArray" else dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return [_numpy_chunk(np.asarray(array))]
    if getattr(dtype, "storage", None) == "pyarrow":
        return _arrow_chunks(crossing, array.__arrow_array__())
    values: Chunk
    if hasattr(array, "codes"):
        values = chunks.Indexed(len(array), array.codes.__getitem__, _categories(crossing, array.categories))
    elif dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        values = chunks.Numbers(len(array), lambda rows: array[rows].to_numpy(dtype.numpy_dtype, na_value=0))
    else:
        values = chunks.Objects(len(array), lambda rows: np.asarray(array[rows], object).tolist())
    return [chunks.Masked(values, lambda rows: np.asarray(array[rows].isna()))]


def _categories(crossing: Crossing, categories: Any) -> Chunk:
    found = _pandas_chunks(crossing, categories)
    return found[0] if len(found) == 1 else _numpy_chunk(np.asarray(categories, object))
