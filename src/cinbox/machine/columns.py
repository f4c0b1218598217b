"""`function.map`: calls a guest function of numbers once for each row of some columns.

The columns are checked and turned into words before any row runs. They then pass through the guest's stack in
batches, and a loop that the compiler made for the function leaves each batch's results in its place.
"""

from __future__ import annotations

import mmap
from array import array
from typing import TYPE_CHECKING, Any

from ..abi.compiled import rows_export
from ..abi.layout import MAILBOX, WORD
from .arrays import INTEGER_FORMATS, copy_in, items_of
from .crossing import Crossing
from .general_guest_call import check_count
from .numbers import MISFITS, concerning
from .values import Number, Ranged, passed

if TYPE_CHECKING:
    from ..abi.signatures import Kind
    from .instance import Instance

_MOST_BATCH_BYTES = 1 << 17  # A batch stays in the processor's cache.
_LEAST_HUGE_PAGE_BYTES = 1 << 22


def map_rows(instance: Instance, name: str, *given: Any) -> memoryview:
    """Calls the function once for each row of these equally long arrays, as one call, and returns the results."""
    exports = instance.executable.compiled.exports
    if rows_export(name) not in exports:
        raise TypeError(f"{name}.map() needs a function that takes numbers and returns one")
    signature = exports[name].signature
    export = exports[rows_export(name)].number
    check_count(f"{name}.map", len(signature.parameters), len(given), "column")

    def run() -> memoryview:
        crossing = Crossing(instance)
        columns = []
        for position, kind in enumerate(signature.parameters):
            try:
                columns.append(_as_words(crossing, given[position], _number(kind)))
            except MISFITS as error:
                raise concerning(f"{name}.map() column {position + 1}", error) from None
        lengths = [len(column) for column in columns]
        if len(set(lengths)) > 1:
            raise ValueError(f"{name}.map() needs equally long columns, not {lengths}")
        return _run_rows(crossing, export, columns, _result_format(_number(signature.result)))

    return instance.call(run)


def _number(kind: Kind) -> Number:
    number = passed(kind)
    assert isinstance(number, Number)  # Only a function of numbers has a loop over rows.
    return number


def _result_format(result: Number) -> Any:
    if result.type is bool:
        return "?"
    if isinstance(result, Ranged) and result.least == 0:
        return "Q"
    return result.format


def _as_words(crossing: Crossing, column: Any, number: Number) -> memoryview:
    """A column as elements of 8 bytes. That is its own buffer where it can be."""
    items = items_of(column, are_numbers=True)
    count = len(items)
    if isinstance(items, memoryview):
        if number.is_copyable(items):
            return items
        if number.type is float and items.format in INTEGER_FORMATS:
            items = iter(items)  # Nothing is written back to a column, so exact integers pass for floats.
    words = array(number.format)
    for _, batch in number.word_batches(crossing, items, count):
        words.frombytes(batch.cast("B"))
    return memoryview(words)


def _run_rows(crossing: Crossing, export: int, columns: list[memoryview], result_format: Any) -> memoryview:
    instance = crossing.instance
    words, memory = instance.words, instance.bytes
    count = len(columns[0])
    width = 1 if result_format == "?" else WORD
    results = _new_bytes(count * width)

    row_bytes = WORD * len(columns)
    room = min(_MOST_BATCH_BYTES, instance.map.mem_size // 16)
    batch_size = max(1, min(count, room // row_bytes))
    staged = crossing.push(batch_size * row_bytes, traced=False)
    for rows in crossing.batches(count, batch_size):
        column_bytes = len(rows) * WORD
        for position, column in enumerate(columns):
            start = staged + position * column_bytes
            copy_in(memory[start : start + column_bytes], column[rows.start : rows.stop])
        words[MAILBOX], words[MAILBOX + 1] = staged, len(rows)
        instance.enter(export)
        results[rows.start * width : rows.stop * width] = memory[staged : staged + len(rows) * width]
    typed: memoryview = results.cast(result_format)
    return typed


def _new_bytes(size: int) -> memoryview:
    """Zeros for the results. Many are given huge pages: faulting in small ones would take longer than most rows do."""
    if size < _LEAST_HUGE_PAGE_BYTES or not hasattr(mmap, "MADV_HUGEPAGE"):
        return memoryview(bytearray(size))
    pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    try:
        pages.madvise(mmap.MADV_HUGEPAGE)
    except OSError:  # The kernel has none.
        pass
    return memoryview(pages)
