"""Calls a guest function for each row of some columns of numbers."""

from __future__ import annotations

import mmap
from typing import TYPE_CHECKING, Any

from ..abi.compiled import rows_export
from ..abi.layout import MAILBOX, WORD
from .crossing import Crossing
from .general_guest_call import check_count
from .numbers import NUMBERS, as_words, buffer_of, copy_in, wrong_type
from .values import Ranged, concerning, passed

if TYPE_CHECKING:
    from ..abi.signatures import Kind
    from .instance import Instance

_MOST_ROWS_BYTES = 1 << 17  # Rows pass in batches that stay in the processor's cache.


def map_rows(instance: Instance, name: str, *given: Any) -> memoryview:
    """Calls the function once for each row of these equally long arrays, as one call, and returns the results."""
    exports = instance.executable.compiled.exports
    if rows_export(name) not in exports:
        raise TypeError(f"{name}.map() needs a function that takes numbers and returns one")
    parameters, result = exports[name][1]
    check_count(f"{name}.map", len(parameters), len(given), "column")
    columns = [_column(f"{name}.map() column {n + 1}", given[n], kind) for n, kind in enumerate(parameters)]
    if len(lengths := {len(column) for column in columns}) > 1:
        raise ValueError(f"{name}.map() needs equally long columns, not {[len(column) for column in columns]}")
    code: Any = "?" if result[0] == "bool" else "Q" if result[1:2] == (0,) else NUMBERS[result[0]][2]
    width = 1 if code == "?" else WORD
    results = _new_bytes(lengths.pop() * width)
    instance.call(_run_rows, instance, exports[rows_export(name)][0], columns, results, width)
    typed: memoryview = results.cast(code)
    return typed


def _column(what: str, value: Any, declared: Kind) -> memoryview:
    kind = declared[0]
    try:
        if (view := buffer_of(value)) is None and (isinstance(value, str) or not hasattr(value, "__getitem__")):
            raise wrong_type("a list or an array", value)
        if isinstance(ranged := passed(declared), Ranged):
            return as_words(list(map(ranged.as_word, value)), kind)
        if view is not None and kind == "float" and view.format not in "fd":
            return as_words(as_words(view, "int").tolist(), kind)
        return as_words(value if view is None else view, kind)
    except (TypeError, OverflowError) as error:
        raise concerning(what, error) from None


def _new_bytes(size: int) -> memoryview:
    """Faulting in small pages would take longer than most rows do."""
    if size < 1 << 22 or not hasattr(mmap, "MADV_HUGEPAGE"):
        return memoryview(bytearray(size))
    pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    try:
        pages.madvise(mmap.MADV_HUGEPAGE)
    except OSError:  # The kernel has none.
        pass
    return memoryview(pages)


def _run_rows(instance: Instance, export: int, columns: list[memoryview], results: memoryview, width: int) -> None:
    room = min(_MOST_ROWS_BYTES, instance.map.mem_size // 16)
    batch = max(1, min(len(columns[0]), room // (WORD * len(columns))))
    staged = Crossing(instance).push(batch * WORD * len(columns), traced=False)
    words, memory = instance.words, instance.bytes
    for first in range(0, len(columns[0]), batch):
        rows = min(batch, len(columns[0]) - first)
        for number, column in enumerate(columns):
            start = staged + number * rows * WORD
            copy_in(memory[start : start + rows * WORD], column[first : first + rows])
        words[MAILBOX], words[MAILBOX + 1] = staged, rows
        instance.enter(export)
        results[first * width : (first + rows) * width] = memory[staged : staged + rows * width]
