"""The results of a map. They are held as Arrow lays them out, so that NumPy and Arrow can share the memory."""

from __future__ import annotations

import codecs
import operator
import sys
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ...abi import dynamic
from ...abi.signatures import Kind, RangeKind
from ..numbers import concerning
from ..opaque import Symbol
from ..widths import EXACT_FLOATS, Array, check_exact_floats, refuse_rows
from . import chunks

OBJECT = 255  # The kind of a result that is held as Python's value, such as a list.
TEXTS = (dynamic.STRING, dynamic.SYMBOL)
_NUMBERS = (dynamic.INTEGER, dynamic.FLOAT, dynamic.RATIONAL)
_KINDS = {"int": dynamic.INTEGER, "float": dynamic.FLOAT, "bool": dynamic.BOOLEAN, "string": dynamic.STRING}
_ROWS_AT_ONCE = 1 << 12
_BYTES_AT_ONCE = 1 << 20
_MOST_SMALL_OFFSET = (1 << 31) - 1
_ROWS_SHOWN = 10


class Results:
    """What the rows have given so far. The system commits an array's pages only once they are written."""

    def __init__(self, result: Kind, length: int) -> None:
        self.length = length
        self.kind = _KINDS.get(result.name)  # None if each row has its own.
        self.kinds = np.empty(length if self.kind is None else 0, np.uint8)
        self.nulls: Array | None = None  # Only for one kind. Otherwise a null has the kind NIL.
        self.words = np.empty(0 if self.kind == dynamic.STRING else length, _dtype_of(result))
        self.text = bytearray()
        self.objects: dict[int, Any] = {}

    @cached_property
    def offsets(self) -> Array:
        """Where each row starts in `text`, and where the last ends."""
        return np.zeros(self.length + 1, np.int32)

    @cached_property
    def denominators(self) -> Array:
        return np.ones(self.length, np.int64)

    def add_nulls(self, rows: slice, nulls: Array) -> None:
        """Notes which of these rows were skipped."""
        if self.kind is None:
            return
        if self.nulls is None:
            self.nulls = np.zeros(self.length, bool)
        self.nulls[rows] = nulls

    def add_text(self, rows: slice, ends: Array | int, text: memoryview) -> None:
        """Adds the bytes of these rows. `ends` says where each ends in them."""
        start = len(self.text)
        self.text += text
        if len(self.text) > _MOST_SMALL_OFFSET:
            self.offsets = self.offsets.astype(np.int64, copy=False)
        if self.text:
            self.offsets[1:][rows] = ends + start


def _dtype_of(result: Kind) -> str:
    if isinstance(result, RangeKind) and result.least == 0:
        return "u8"
    return {"float": "f8", "bool": "?"}.get(result.name, "i8")


class _Export(NamedTuple):
    type_name: str
    buffers: list[Array | None]


class Column:
    """The results of `function.map`, a value or a null for each row.

    `tolist()`, indexing and iterating give Python's values, with None for a null. `numpy.asarray`, `pyarrow.array` and
    `polars.Series` share the column's memory. It stays valid after its VM closes.
    """

    def __init__(self, results: Results) -> None:
        self._results = results

    def __len__(self) -> int:
        return self._results.length

    def __iter__(self) -> Iterator[Any]:
        starts = range(0, len(self), _ROWS_AT_ONCE)
        return chain.from_iterable(self[start : start + _ROWS_AT_ONCE] for start in starts)

    def __getitem__(self, index: int | slice) -> Any:
        """A row's value, or for a slice a list of them."""
        if isinstance(index, slice):
            return self._objects_at(np.arange(*index.indices(len(self)))).tolist()
        row = operator.index(index)
        if not -len(self) <= row < len(self):
            raise IndexError(f"row {row} is not in a column of {len(self)}")
        return self._objects_at(np.array([row % len(self)]))[0]

    def __repr__(self) -> str:
        shown = [*map(repr, self[:_ROWS_SHOWN]), *(["..."] if len(self) > _ROWS_SHOWN else [])]
        return f"<Column of {len(self)}: {', '.join(shown)}>"

    def tolist(self) -> list[Any]:
        """What a call would return for each row, or None."""
        results = self._results
        if results.kind in (None, dynamic.STRING) or results.nulls is not None:
            return list(self)
        return list(results.words.tolist())

    @cached_property
    def null_count(self) -> int:
        """How many rows are null."""
        results = self._results
        if results.kind is None:
            return len(self) - int(np.count_nonzero(results.kinds))
        return 0 if results.nulls is None else int(np.count_nonzero(results.nulls))

    def is_null(self) -> Array:
        """A NumPy array that says for each row whether it is null."""
        results = self._results
        if results.kind is None:
            return np.asarray(results.kinds == dynamic.NIL)
        return np.zeros(len(self), bool) if results.nulls is None else results.nulls.copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """Numbers and bools as such. A null among floats is NaN; any other null, or a string, makes them objects."""
        results = self._results
        if results.kind not in (None, dynamic.STRING) and results.nulls is None:
            return _as_array(results.words, dtype, copy)
        kinds = self._kinds
        if kinds <= {*_NUMBERS} and kinds - {dynamic.INTEGER}:
            array = self._floats()
            if self.null_count:
                array = np.where(self.is_null(), np.nan, array)
        elif kinds in ({dynamic.INTEGER}, {dynamic.BOOLEAN}) and not self.null_count:
            array = self._results.words.astype(bool, copy=False) if dynamic.BOOLEAN in kinds else self._results.words
        else:
            array = np.fromiter(self, object, len(self))
        return _as_array(array, dtype, copy)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """The column for any library that takes Arrow's. Raises TypeError if its rows have no type in common."""
        from .arrow import exported

        return exported(self._export.type_name, len(self), self.null_count, self._export.buffers)

    def __arrow_array__(self, type: object = None) -> object:
        """For pyarrow, which then also casts to the `type` that it was asked for."""
        array = sys.modules["pyarrow"].array(SimpleNamespace(__arrow_c_array__=self.__arrow_c_array__))
        return array if type is None else array.cast(type)

    def _as_chunk(self) -> chunks.Chunk:
        """For another map, which takes more than Arrow does."""
        results = self._results
        values: chunks.Chunk
        if self._kinds == {dynamic.STRING}:
            values = chunks.OffsetStrings(results.offsets, np.frombuffer(results.text, np.uint8), is_binary=False)
        elif self._kinds == {dynamic.FLOAT}:
            values = chunks.Numbers(len(self), self._floats().__getitem__)
        elif results.kind is not None or self._kinds == {dynamic.INTEGER}:
            values = chunks.Numbers(len(self), results.words.__getitem__)
        else:
            return chunks.Objects(len(self), lambda rows: self._objects_at(chunks.indices_of(rows)).tolist())
        return chunks.Masked(values, self.is_null().__getitem__) if self.null_count else values

    @cached_property
    def _kinds(self) -> set[int]:
        """Those of the rows that are not null."""
        results = self._results
        if results.kind is not None:
            return {results.kind}
        return {kind for kind in (*_NUMBERS, *TEXTS, dynamic.BOOLEAN, OBJECT) if (results.kinds == kind).any()}

    @cached_property
    def _export(self) -> _Export:
        results, kinds = self._results, self._kinds
        if not kinds:
            return _Export("null", [])
        validity = np.packbits(~self.is_null(), bitorder="little") if self.null_count else None
        if kinds == {dynamic.BOOLEAN}:
            return _Export("bool", [validity, np.packbits(results.words, bitorder="little")])
        if kinds == {dynamic.INTEGER}:
            return _Export(results.words.dtype.name, [validity, results.words])
        if kinds <= {*_NUMBERS}:
            return _Export("double", [validity, self._floats()])
        if kinds <= {*TEXTS}:
            self._check_text()
            type_name = "string" if results.offsets.dtype == np.int32 else "large_string"
            return _Export(type_name, [validity, results.offsets, np.frombuffer(results.text, np.uint8)])
        raise self._no_common_type()

    def _no_common_type(self) -> TypeError:
        kinds = self._results.kinds
        first = int((kinds != dynamic.NIL).argmax())
        alike = next((group for group in (_NUMBERS, TEXTS, (dynamic.BOOLEAN,)) if kinds[first] in group), ())
        row = int(np.isin(kinds, (dynamic.NIL, *alike), invert=True).argmax())
        among = f", and row {first} gave {type(self[first]).__name__}" if row != first else ""
        found = f"row {row} gave {type(self[row]).__name__}{among}"
        return TypeError(f"{found}: an Arrow column holds numbers, bools or strings; use tolist()")

    def _floats(self) -> Array:
        """Numbers of any kinds as the nearest floats. Raises OverflowError for an integer that has no exact one."""
        results = self._results
        floats = results.words.view(np.float64)
        if self._kinds == {dynamic.FLOAT}:
            return floats
        words, kinds = results.words, results.kinds
        check_exact_floats(np.where(kinds == dynamic.INTEGER, words, 0), 0)
        floats = np.where(kinds == dynamic.FLOAT, floats, words)
        if dynamic.RATIONAL in self._kinds:
            is_rational, denominators = kinds == dynamic.RATIONAL, results.denominators
            np.divide(floats, denominators, out=floats, where=is_rational)
            is_large = (words > EXACT_FLOATS) | (words < -EXACT_FLOATS) | (denominators > EXACT_FLOATS)
            rounded_twice = (is_rational & is_large).nonzero()[0]
            floats[rounded_twice] = list(map(float, self._of_kind(dynamic.RATIONAL, rounded_twice)))
        return floats

    def _check_text(self) -> None:
        """Arrow's strings must be UTF-8, which its readers trust. A program's may be any bytes."""
        text, offsets = self._results.text, self._results.offsets
        if text.isascii():
            return
        error = ValueError("the string is not UTF-8, as an Arrow column needs; use tolist()")
        data, done = memoryview(text), 0
        while done < len(data):
            try:
                done += codecs.utf_8_decode(data[done:][:_BYTES_AT_ONCE], "strict", done + _BYTES_AT_ONCE >= len(data))[
                    1
                ]
            except UnicodeDecodeError as failure:
                row = offsets.searchsorted(done + failure.start, "right") - 1
                raise concerning(f"row {row}", error) from None
        ends = offsets[1:]
        following = np.frombuffer(text, np.uint8).take(ends, mode="clip")
        is_cut = ((following & 0xC0) == 0x80) & (ends < len(text))  # The next byte goes on with a character.
        refuse_rows(is_cut, 0, error)

    def _objects_at(self, rows: Array) -> Array:
        results = self._results
        if results.kind is None:
            kinds = results.kinds[rows]
        else:
            kinds = np.full(len(rows), results.kind)
            if results.nulls is not None:
                kinds[results.nulls[rows]] = dynamic.NIL
        objects = np.full(len(rows), None, object)
        for kind in self._kinds:
            if (is_chosen := kinds == kind).any():
                objects[is_chosen] = np.fromiter(self._of_kind(kind, rows[is_chosen]), object)
        return objects

    def _of_kind(self, kind: int, rows: Array) -> Iterable[Any]:
        """Python's values for these rows, which all have that kind."""
        results = self._results
        if kind == OBJECT:
            return map(results.objects.get, rows.tolist())
        if kind in TEXTS:
            spans = zip(results.offsets[rows].tolist(), results.offsets[rows + 1].tolist(), strict=True)
            texts = [results.text[start:end].decode("utf-8", "surrogateescape") for start, end in spans]
            return map(Symbol, texts) if kind == dynamic.SYMBOL else texts
        words = results.words[rows]
        if kind == dynamic.RATIONAL:
            return map(Fraction, words.tolist(), results.denominators[rows].tolist())
        if kind == dynamic.FLOAT:
            words = words.view(np.float64)
        elif kind == dynamic.BOOLEAN:
            words = words != 0
        return list(words.tolist())


def _as_array(array: Array, dtype: Any, copy: bool | None) -> Array:
    """What `__array__` returns. NumPy 1 does not take None for "copy only if need be"."""
    return np.asarray(array, dtype) if copy is None else np.array(array, dtype, copy=copy)
