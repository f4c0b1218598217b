"""A batch on the guest's stack, as abi/columns.py lays it out: cells go in, the guest's loop runs, results come out.

What the guest leaves there is checked before it is used, since a program in CMS can write anywhere.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...abi import columns, dynamic
from ...abi.layout import CONTROL, MAILBOX, WORD, round_up
from ...abi.signatures import NUMBER_NAMES, Kind
from ...abi.transfer import SHORT_TEXT_BYTES
from ...base.errors import RunError
from ..crossing import BATCH, Crossing
from ..widths import Array, widen
from .cells import Cells, either
from .results import OBJECT, TEXTS, Results

_MOST_PLANE_BYTES = 1 << 20  # A batch stays in the processor's cache.
_MOST_TEXT_BYTES = 1 << 20
_MOST_GROUP_ROWS = 64
_MEMORY_SHARE = 16  # The planes take at most this part of `mem_size`, and so do the texts together.
_GROUP_SHARE = 16  # The slots of a group, and its strings, take at most this part of those shares.
_STACK_POINTER = CONTROL["stack_pointer"]
_NO_PLANE = np.empty(0, np.uint8)


class _Planes(NamedTuple):
    """Those of one column. The ones that its kind does not need are empty."""

    field: int  # Where the column lies in the header.
    words: Array
    extras: Array
    kinds: Array


class Batch:
    """The header and the planes, which every batch of one map uses in turn. `results` has all that they gave."""

    def __init__(self, crossing: Crossing, name: str, length: int) -> None:
        exports = crossing.instance.executable.compiled.exports
        signature = exports[name].signature
        parameters = signature.parameters
        self._crossing = crossing
        self._export = exports[columns.rows_export(name, signature)].number
        self._has_slots = not columns.is_of_numbers(signature)
        self._text_allowance = 0
        self.results = Results(signature.result, length)

        share = crossing.instance.map.mem_size // _MEMORY_SHARE
        texts = sum(kind.name not in NUMBER_NAMES for kind in signature.kinds)
        row_bytes = (len(signature.kinds) + texts) * WORD + len(signature.kinds)
        self.capacity = max(1, min(length, min(_MOST_PLANE_BYTES, share) // row_bytes))
        self.text_room = min(_MOST_TEXT_BYTES, share // max(1, texts))

        self._header = crossing.push(columns.argument_column(len(parameters)))
        self._nulls = self._new_plane(columns.BATCH_NULLS, np.bool_)
        self._arguments = [self._new_column(columns.argument_column(n), kind) for n, kind in enumerate(parameters)]
        if self._has_slots:
            self._given = self._new_column(columns.BATCH_RESULTS, signature.result)
        else:  # The results replace the first argument, which is in the cache already.
            self._given = self._arguments[0]
            self._write(
                columns.BATCH_RESULTS + columns.COLUMN_WORDS, self._read(self._given.field + columns.COLUMN_WORDS)
            )
        if len(self._given.extras):
            self._text = self._push(self.text_room)
            self._write(columns.BATCH_RESULTS + columns.COLUMN_TEXT, self._text)
            self._write(columns.BATCH_TEXT_ROOM, self.text_room)
        if self._has_slots:
            slot_bytes = columns.argument_in_slot(len(parameters))
            self._slots = max(1, min(self.capacity, _MOST_GROUP_ROWS, share // _GROUP_SHARE // slot_bytes))
            self._write(columns.BATCH_SLOTS, crossing.push(self._slots * slot_bytes))
            self._write(columns.BATCH_FUNCTION, exports[name].number)
            self._write(columns.BATCH_PARAMETERS, len(parameters))

    def _new_column(self, field: int, kind: Kind) -> _Planes:
        words, extras, kinds = self._new_plane(field + columns.COLUMN_WORDS, np.int64), _NO_PLANE, _NO_PLANE
        if kind.name not in NUMBER_NAMES:
            extras = self._new_plane(field + columns.COLUMN_EXTRAS, np.int64)
        if self._has_slots:
            kinds = self._new_plane(field + columns.COLUMN_KINDS, np.uint8)
        return _Planes(field, words, extras, kinds)

    def _new_plane(self, field: int, dtype: type[np.generic]) -> Array:
        """Makes room for a plane, and writes its address to this field of the header."""
        size = round_up(self.capacity * np.dtype(dtype).itemsize, WORD)
        start = self._crossing.push(size, traced=False)
        self._write(field, start)
        return np.frombuffer(self._crossing.instance.bytes[start : start + size], dtype)

    def _push(self, text_bytes: int) -> int:
        return self._crossing.push(round_up(text_bytes + columns.SHORT_CELL, WORD), traced=False)

    def _read(self, field: int) -> int:
        return self._crossing.words[(self._header + field) // WORD]

    def _write(self, field: int, value: int) -> None:
        self._crossing.words[(self._header + field) // WORD] = value

    def run(self, first_row: int, count: int, arguments: list[Cells]) -> None:
        """Calls the function for these rows, and adds what it gives to the results. An error names its row."""
        words = self._crossing.words
        stack_pointer = words[_STACK_POINTER]
        self._write(columns.BATCH_ROW, 0)
        try:
            self._crossing.count_work(BATCH)
            self._stage(first_row, count, arguments)
            self._loop(first_row, count)
        except Exception as error:
            _name_row(error, first_row + min(max(self._read(columns.BATCH_ROW), 0), count - 1))
            raise
        words[_STACK_POINTER] = stack_pointer

    def _stage(self, first_row: int, count: int, arguments: list[Cells]) -> None:
        nulls, longest_row = None, 1
        for planes, cells in zip(self._arguments, arguments, strict=True):
            longest_row += self._stage_column(planes, cells, first_row, count)
            nulls = either(nulls, cells.nulls)
        self._write(columns.BATCH_COUNT, count)
        if nulls is None:
            self._nulls[:count] = False
        else:
            np.not_equal(nulls, False, out=self._nulls[:count])
            self.results.add_nulls(slice(first_row, first_row + count), self._nulls[:count])
        if self._has_slots:
            self._given.words[:count] = self._given.extras[:count] = self._given.kinds[:count] = 0
            group_rows = min(self._slots, self.text_room // _GROUP_SHARE // longest_row)
            self._write(columns.BATCH_GROUP_ROWS, max(1, group_rows))
            self._write(columns.BATCH_NEXT_GROUP, 0)

    def _stage_column(self, planes: _Planes, cells: Cells, first_row: int, count: int) -> int:
        """Copies a column's cells, and returns a bound on the length of its strings."""
        words = planes.words[:count]
        is_float = isinstance(cells.kinds, int) and cells.kinds == dynamic.FLOAT
        widen(words.view(np.float64) if is_float else words, cells.words, first_row)
        if self._has_slots:
            planes.kinds[:count] = cells.kinds
        if not len(planes.extras) or cells.extras is None:
            return 0
        planes.extras[:count] = cells.extras
        if cells.text is None:
            return 0
        size = len(cells.text)
        start = self._push(size)
        self._crossing.region(start, size)[:] = cells.text.data
        self._write(planes.field + columns.COLUMN_TEXT, start - cells.text_start)
        self._text_allowance += size
        return max(0, min(size, int(planes.extras[:count].max())))

    def _loop(self, first_row: int, count: int) -> None:
        start = 0
        while True:
            self._write(columns.BATCH_TEXT_USED, 0)
            self._crossing.words[MAILBOX] = self._header
            self._crossing.instance.enter(self._export)
            stop = self._read(columns.BATCH_ROW)
            if not start <= stop <= count:
                raise _overwritten()
            if stop > start:
                self._collect(slice(start, stop), slice(first_row + start, first_row + stop))
            if stop == count:
                return
            self._collect_held(stop, first_row + stop)
            start = stop + 1

    def _collect(self, in_batch: slice, rows: slice) -> None:
        given, results = self._given, self.results
        if results.kind == dynamic.BOOLEAN:
            np.not_equal(given.words.view(np.uint8)[in_batch], 0, out=results.words[rows])
        elif results.kind != dynamic.STRING:
            results.words[rows] = given.words[in_batch].view(results.words.dtype)
        if not len(given.extras):
            return
        extras = given.extras[in_batch]
        if results.kind is None:
            kinds = results.kinds[rows] = given.kinds[in_batch]
            if (is_rational := kinds == dynamic.RATIONAL).any():
                results.denominators[rows] = np.maximum(extras, 1)
                extras = np.where(is_rational, 0, extras)
        size = self._read(columns.BATCH_TEXT_USED)
        ends = extras.cumsum() if size else 0
        if size and not (0 <= extras.min() <= extras.max() <= size == np.max(ends) <= self.text_room):
            raise _overwritten()
        self._add_text(rows, ends, self._crossing.region(self._text, size))

    def _collect_held(self, in_batch: int, row: int) -> None:
        """Takes the result that the planes could not hold."""
        crossing, results = self._crossing, self.results
        if not len(self._given.extras):
            raise _overwritten()
        crossing.count_work(BATCH)
        text = memoryview(b"")
        kind = results.kind or self._given.kinds[in_batch]
        if kind in TEXTS:
            text = crossing.instance.string_bytes(self._read(columns.BATCH_HELD))
        else:
            from ..transfer.steps import load_dynamic_value

            kind = OBJECT
            results.objects[row] = load_dynamic_value(crossing, (self._header + columns.BATCH_HELD) // WORD)
        if results.kind is None:
            results.kinds[row] = kind
        self._add_text(slice(row, row + 1), len(text), text)

    def _add_text(self, rows: slice, ends: Array | int, text: memoryview) -> None:
        """Results may take as much as the input and a short string for each row. More is paid from the budget."""
        self._text_allowance += (rows.stop - rows.start) * SHORT_TEXT_BYTES - len(text)
        if self._text_allowance < 0:
            self._crossing.spend(-self._text_allowance)
            self._text_allowance = 0
        self.results.add_text(rows, ends, text)


def _overwritten() -> RunError:
    return RunError("The program overwrote the rows of its map")


def _name_row(error: Exception, row: int) -> None:
    """A host function's own exception must reach the caller as it is, so it gets a note."""
    if isinstance(error, RunError):
        error.row = row
        error.message = f"row {row}: {error.message}"
        error.args = (error.message,)
    else:
        error.add_note(f"in row {row} of a map")
