"""Runs a map: reads the same rows of each column, and has a batch call the function for them, until none are left."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any

from ...abi.columns import has_rows
from ...abi.signatures import Kind
from ..crossing import Crossing
from ..numbers import MISFITS, concerning
from ..plain_calls import check_count
from .batch import Batch
from .cells import Cells, Request, TooMuchText
from .chunks import Chunk, Repeated
from .results import Column
from .sources import chunks_of, is_arrow, is_scalar

if TYPE_CHECKING:
    from ..instance import Instance


def map_rows(instance: Instance, name: str, *given: Any) -> Column:
    """Calls the function once for each row of these columns and scalars, as one call, and returns the results."""
    signature = instance.executable.compiled.exports[name].signature
    if not has_rows(signature):
        raise TypeError(f"{name}.map() needs a function that takes numbers, bools or strings, and returns one")
    check_count(f"{name}.map", len(signature.parameters), len(given), "column")
    if any(map(is_arrow, given)):
        from . import arrow  # noqa: F401  The time of an import is not held against the call.
    return instance.call(_map, instance, name, given)


def _map(instance: Instance, name: str, given: tuple[Any, ...]) -> Column:
    crossing = Crossing(instance)
    parameters = instance.executable.compiled.exports[name].signature.parameters
    readers = [
        _Reader(crossing, f"{name}.map() column {position + 1}", given[position], parameter)
        for position, parameter in enumerate(parameters)
    ]
    lengths = [reader.length for reader in readers if reader.length is not None]
    if not lengths:
        raise TypeError(f"{name}.map() needs a column, and was given only single values")
    if len(set(lengths)) > 1:
        raise ValueError(f"{name}.map() needs equally long columns, not {lengths}")

    batch = Batch(crossing, name, lengths[0])
    row, size = 0, batch.capacity
    while row < lengths[0]:
        count = min(size, lengths[0] - row, *(reader.rows_ready(row) for reader in readers))
        try:
            cells = [reader.read(row, count, batch.text_room) for reader in readers]
        except TooMuchText:
            size = count // 2
            continue
        batch.run(row, count, cells)
        row += count
        size = min(batch.capacity, size + size // 8 + 1)
    return Column(batch.results)


class _Reader:
    """Goes through one column, chunk by chunk. `length` is None for a scalar."""

    def __init__(self, crossing: Crossing, label: str, column: Any, parameter: Kind) -> None:
        self.label = label
        self._parameter = parameter
        self._sees_gaps = crossing.instance.executable.compiled.forges_references
        self._convert = crossing.instance.options.convert
        self._start = 0  # The row at which the first of the chunks starts.
        self.length: int | None = None
        if is_scalar(column):
            self._chunks = deque[Chunk]([Repeated(column)])
            return
        try:
            self._chunks = deque(chunks_of(crossing, column))
        except MISFITS as error:
            raise concerning(label, error) from None
        self.length = sum(chunk.length for chunk in self._chunks)

    def rows_ready(self, row: int) -> int:
        """Moves on to the chunk of this row, and returns how many rows can be read from there at once."""
        while row >= self._start + self._chunks[0].length:
            self._start += self._chunks.popleft().length
        chunk = self._chunks[0]
        return min(chunk.most_rows, self._start + chunk.length - row)

    def read(self, row: int, count: int, text_room: int) -> Cells:
        first = row - self._start
        request = Request(self._parameter, row, text_room, self._sees_gaps, self._convert)
        try:
            return self._chunks[0].read(slice(first, first + count), request)
        except MISFITS as error:
            raise concerning(self.label, error) from None
