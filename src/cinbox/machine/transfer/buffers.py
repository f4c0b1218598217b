"""Arrays of numbers that lie in a buffer. They go straight to the guest's memory, and a graph has their address.

The host keeps a copy of the words that it has placed. After the call, those that differ are the program's writes.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress, pairwise
from operator import ne
from typing import Any

from ...abi.layout import NO_REFERENCES, WORD
from ...abi.signatures import Kind, RangeKind
from ..arrays import (
    FLOAT_FORMATS,
    INTEGER_FORMATS,
    Bytes,
    compare_and_copy,
    copy_in,
    in_format_of,
    needs_numpy,
    store_with_numpy,
)
from ..crossing import BATCH, COPY_BATCH, Crossing
from ..numbers import MISFITS, NUMBERS, address_of, concerning, holds_words
from ..scalars import scalar_converter

_EXACT_FORMATS = {"int": INTEGER_FORMATS, "float": FLOAT_FORMATS, "bool": ("?",)}
_ARRAY_NAMES = {"int": "int64", "float": "float64", "bool": "bool"}

_Batch = tuple[range, memoryview, memoryview]  # Rows, with their bytes before and after the call.


def check_format(buffer: memoryview, kind: Kind) -> None:
    """Raises TypeError unless the buffer holds that kind of number. Integers never pass for floats."""
    is_words = kind.name != "bool" and holds_words(buffer, kind.name)
    if not (is_words or needs_numpy(buffer, kind.name) or buffer.format in _EXACT_FORMATS[kind.name]):
        raise TypeError(f"expected an array of {_ARRAY_NAMES[kind.name]}, not one of format {buffer.format!r}")


class Placed:
    """A buffer, and the copy of its numbers at `start` in the guest's memory."""

    def __init__(self, crossing: Crossing, buffer: memoryview, kind: Kind, may_share: bool) -> None:
        """With `may_share`, an array from `VM.array` is used where it is."""
        self._crossing = crossing
        self._kind = kind
        self.buffer = buffer
        self.count = len(buffer)  # A list may gain or lose some.
        self._saved: bytes | bytearray = b""
        pins = crossing.instance.pins
        self.start = pins.find(buffer, kind.name) if pins and may_share else 0
        self._is_shared = bool(self.start)
        if not self._is_shared:
            check_format(buffer, kind)
            self.start = crossing.new_object(crossing.push(WORD), len(buffer) * WORD, NO_REFERENCES)
            self._store(crossing.region(self.start, len(buffer) * WORD))

    def _is_copyable(self) -> bool:
        kind = self._kind
        return kind.name != "bool" and not isinstance(kind, RangeKind) and holds_words(self.buffer, kind.name)

    def _store(self, target: memoryview) -> None:
        crossing, buffer, kind = self._crossing, self.buffer, self._kind
        if needs_numpy(buffer, kind.name):
            store_with_numpy(crossing, target, buffer, (kind.least, kind.most) if isinstance(kind, RangeKind) else ())
            return
        is_copyable = self._is_copyable()
        for rows in crossing.batches(len(buffer), COPY_BATCH if is_copyable else BATCH):
            part = buffer[rows.start : rows.stop]
            copy_in(target[rows.start * WORD : rows.stop * WORD], part if is_copyable else self._words_of(rows, part))

    def _words_of(self, rows: range, part: memoryview) -> memoryview:
        numbers = part.tolist()
        words = array(NUMBERS[self._kind.name].format)
        try:
            is_checked = isinstance(self._kind, RangeKind) or part.format in "QLN"
            words.extend(map(scalar_converter(self._kind), numbers) if is_checked else numbers)
        except MISFITS as error:
            raise concerning(f"row {rows[len(words)]}", error) from None
        return memoryview(words)

    def save(self) -> None:
        """Before the call, keeps the guest's words if the buffer can take writes.

        A large copy is one block, which `malloc` keeps for the next call. It would give many small ones back to the
        system, and faulting their pages in again takes several times as long as all the copying.
        """
        if self._is_shared or self.buffer.readonly:
            return
        content = self._content()
        if len(self.buffer) <= BATCH:
            self._saved = content.tobytes()
            return
        self._saved = bytearray()
        for part in self._crossing.batches(len(content), COPY_BATCH * WORD):
            self._saved += content[part.start : part.stop]

    def _content(self) -> memoryview:
        return self._crossing.region(self.start, self.count * WORD)

    def numbers(self) -> list[Any]:
        """What the guest has now."""
        number = NUMBERS[self._kind.name]
        return list(map(number.type, self._content().cast(number.format).tolist()))

    def _changed_batches(self, size: int = BATCH) -> Iterator[_Batch]:
        saved, content = self._saved, self._content()
        for rows in self._crossing.batches(len(saved) // WORD, size):
            start, end = rows.start * WORD, rows.stop * WORD
            after = content[start:end]
            if not saved.startswith(after, start):  # Unlike `==` on a memoryview, this is one `memcmp`.
                yield rows, memoryview(saved)[start:end], after

    def planned_writes(self) -> list[Callable[[], None]]:
        """Functions that copy the program's writes, and cannot fail. Raises OverflowError if one does not fit."""
        name, writes = self._kind.name, []
        uses_numpy = needs_numpy(self.buffer, name)
        for rows, before, after in self._changed_batches(COPY_BATCH if uses_numpy or self._is_copyable() else BATCH):
            target = self.buffer[rows.start : rows.stop]
            if uses_numpy:
                from ..widths import planned_write

                writes.append(planned_write(target, before, after, name))
                continue
            if holds_words(target, name):
                as_passed = Bytes(self._saved, rows.start * WORD)
            else:
                as_passed = Bytes(in_format_of(target, before, name).tobytes(), 0)
            writes.append(partial(_write, target, in_format_of(target, after, name), as_passed, before, after))
        return writes

    def written_rows(self) -> Iterator[int]:
        """The rows that the program has changed."""
        for rows, before, after in self._changed_batches():
            yield from compress(rows, written_words(before, after))


def written_words(before: memoryview, after: memoryview) -> list[bool]:
    """For each word of these bytes, whether its bits have changed."""
    return list(map(ne, before.cast("q"), after.cast("q")))


def _write(target: memoryview, new: memoryview, as_passed: Bytes, before: memoryview, after: memoryview) -> None:
    """Copies a batch whole if the caller's side is as it was passed, and otherwise only the words that were written."""
    if not compare_and_copy(target, as_passed, new):
        for row in compress(range(len(target)), written_words(before, after)):
            target[row] = new[row]


def any_overlap(placed: list[Placed]) -> bool:
    """Whether the extents of any two of these buffers overlap."""
    extents = []
    for buffer in (each.buffer for each in placed):
        lowest, highest = sorted((address_of(buffer), address_of(buffer[-1:])))  # A stride may be negative.
        extents.append((lowest, highest + buffer.itemsize))
    return any(start < previous_end for (_, previous_end), (start, _) in pairwise(sorted(extents)))
