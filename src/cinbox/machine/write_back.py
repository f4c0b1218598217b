"""After a call of the guest, copies what the program wrote to the caller's lists, dicts and arrays.

A slot counts as written if its bytes differ from those that its mirror saved. Every other element or field stays the
very same Python object, and keeps whatever a host function or another thread has done to it meanwhile.

Saving a large buffer costs more than many calls do. If only the program can change it, it is not saved, and all of it
is copied back, which comes to the same.

The work has two steps. Planning converts and checks each change, under the call's limits, and touches nothing.
Committing then makes them all, so a change that does not fit leaves every argument as it was.
"""

from __future__ import annotations

import _thread
import mmap
from collections.abc import Callable, Iterator, MutableMapping, MutableSequence, Sequence
from functools import partial
from itertools import compress, pairwise
from operator import ne
from typing import Any, NamedTuple

from ..abi.layout import WORD
from .arrays import in_format_of
from .crossing import BATCH, COPY_BATCH, Crossing
from .mirrors import Mirror, Mirrors
from .numbers import address_of, holds_words
from .values import Array, Elements, Number, Struct, View

_Changes = Iterator[tuple[Sequence[Any], list[Any]]]  # Rows or fields, with their new values.


class _Assignment(NamedTuple):
    """New values for some rows or fields of a container."""

    container: Any
    keys: Sequence[Any]
    values: list[Any]

    def _as_slice(self) -> slice | None:
        """For a whole run of a list, which is far quicker to move at once."""
        keys = self.keys
        if type(self.container) is list and isinstance(keys, range) and keys.stop <= len(self.container):
            return slice(keys.start, keys.stop)
        return None

    def inverse(self) -> _Assignment:
        """The assignment that undoes this one. Raises LookupError if the container lacks one of the keys."""
        container, run = self.container, self._as_slice()
        previous = container[run] if run else [container[key] for key in self.keys]
        return _Assignment(container, self.keys, previous)

    def apply(self) -> None:
        container = self.container
        if run := self._as_slice():
            container[run] = self.values
            return
        for key, value in zip(self.keys, self.values, strict=True):
            container[key] = value


def save_mirrors(crossing: Crossing, mirrors: Mirrors, is_self_contained: bool) -> None:
    """Before the call, notes how the arguments look. A self-contained function runs none of the embedder's code."""
    crossing.keep_alive(mirrors.references)
    is_alone = is_self_contained and _thread._count() == 0  # That counts the threads besides the main one.
    memory = crossing.instance.bytes
    large_buffers = []
    for mirror in mirrors.all:
        contents, buffer = mirror.contents, mirror.buffer
        if isinstance(contents, Struct):
            crossing.count_work(1)
            mirror.before = bytes(memory[mirror.start : mirror.start + contents.size])
        elif buffer is not None and buffer.readonly:
            continue
        elif buffer is not None and len(buffer) > BATCH and contents.number and contents.number.is_copyable(buffer):
            large_buffers.append((mirror, buffer))
        elif not isinstance(contents.element, Struct | Array):  # Those lie in place, and have mirrors of their own.
            _save_elements(crossing, mirror, contents.element.size, BATCH)
    is_alone = is_alone and bool(large_buffers) and not _buffers_overlap(memory, mirrors)
    for mirror, buffer in large_buffers:
        mirror.is_exclusive = is_alone and not _is_mapped(buffer)
        if not mirror.is_exclusive:
            _save_elements(crossing, mirror, WORD, COPY_BATCH)


def _save_elements(crossing: Crossing, mirror: Mirror, size: int, batch_size: int) -> None:
    memory, start = crossing.instance.bytes, mirror.start
    mirror.before = [
        (rows, bytes(memory[start + rows.start * size : start + rows.stop * size]))
        for rows in crossing.batches(mirror.count, batch_size)
    ]


def _buffers_overlap(guest_memory: memoryview, mirrors: Mirrors) -> bool:
    """Whether any of the writable buffers may share an element with another, or with an array of `VM.array`."""
    spans = []
    for buffer in (guest_memory, *(mirror.buffer for mirror in mirrors.all)):
        if buffer and not buffer.readonly:
            lowest, highest = sorted((address_of(buffer), address_of(buffer[-1:])))  # A stride may be negative.
            spans.append((lowest, highest + buffer.itemsize))
    return any(start < previous_end for (_, previous_end), (start, _) in pairwise(sorted(spans)))


def _is_mapped(buffer: memoryview) -> bool:
    """Whether its memory comes from `mmap`, where another process may write."""
    owner: Any = buffer
    while owner is not None and not isinstance(owner, mmap.mmap):
        owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
    return owner is not None


def write_back(crossing: Crossing, mirrors: Mirrors) -> None:
    """Copies all of the program's writes, or raises and copies none. The crossing must not record mirrors."""
    plan = _Plan(crossing, mirrors)
    for mirror in mirrors.all:
        plan.updated(mirror)
    plan.commit()


class _Plan:
    def __init__(self, crossing: Crossing, mirrors: Mirrors) -> None:
        self._crossing = crossing
        self._views = mirrors.views
        self._updated: dict[Mirror, Any] = {}
        self._assignments: list[tuple[_Assignment, _Assignment]] = []  # Each with the one that undoes it.
        self._array_writes: list[Callable[[], None]] = []  # These are checked, and cannot fail.

    def commit(self) -> None:
        """A container's own `__setitem__` may refuse a value, and then all that went before is undone."""
        undoing = []
        try:
            for assignment, undo in self._assignments:
                undoing.append(undo)
                assignment.apply()
        except BaseException:
            for container, keys, values in reversed(undoing):
                for key, value in zip(keys, values, strict=True):
                    if container[key] is not value:
                        container[key] = value
            raise
        for write in self._array_writes:
            write()

    def updated(self, mirror: Mirror) -> Any:
        """Plans a container's changes. Returns it, or a changed copy for its holder if it cannot change itself."""
        if mirror not in self._updated:
            self._crossing.count_work(1)
            self._updated[mirror] = self._plan(mirror)
        return self._updated[mirror]

    def _plan(self, mirror: Mirror) -> Any:
        value = result = mirror.value
        contents = mirror.contents
        if isinstance(contents, Struct):
            changes = self._changed_fields(mirror, contents)
        elif contents.number is None:
            changes = self._changed_elements(mirror, contents)
        elif mirror.buffer is None:
            changes = self._changed_numbers(mirror, contents.number)
        else:
            self._plan_buffer(mirror, mirror.buffer, contents.number)
            return value
        for keys, values in changes:
            if isinstance(value, MutableSequence | MutableMapping):
                self._plan_assignment(_Assignment(value, keys, values))
            elif _is_writable_array(value):
                self._plan_array_assignment(_Assignment(value, keys, values))
            else:
                if result is value:
                    result = dict(value) if isinstance(contents, Struct) else list(value)
                _Assignment(result, keys, values).apply()
        return result

    def _changed_batches(self, mirror: Mirror, size: int) -> Iterator[tuple[range, bytes, memoryview]]:
        """The rows of each batch of an array that differs, with its bytes before and after the call."""
        for rows, before in mirror.before:
            self._crossing.count_work(len(rows))
            after = self._crossing.region(mirror.start + rows.start * size, len(before))
            if not before.startswith(after):  # Unlike `==` on a memoryview, this is one `memcmp`.
                yield rows, before, after

    def _changed_numbers(self, mirror: Mirror, number: Number) -> _Changes:
        for rows, before, after in self._changed_batches(mirror, WORD):
            written, numbers = _written_words(before, after), number.load_run(after)
            if all(written):
                yield rows, numbers
            else:
                yield list(compress(rows, written)), list(compress(numbers, written))

    def _changed_elements(self, mirror: Mirror, elements: Elements) -> _Changes:
        size = elements.element.size
        changes = self._replaced_parts(mirror)
        for rows, before, after in self._changed_batches(mirror, size):
            for row, offset in zip(rows, range(0, len(before), size), strict=True):
                if not before.startswith(after[offset : offset + size], offset):
                    changes[row] = self._written_value(mirror, row)
        if changes:
            yield list(changes), list(changes.values())

    def _changed_fields(self, mirror: Mirror, struct: Struct) -> _Changes:
        changes = self._replaced_parts(mirror)
        before, after = mirror.before, self._crossing.region(mirror.start, struct.size)
        if not before.startswith(after):
            for name, (offset, field) in struct.fields.items():
                has_own_mirror = isinstance(field, Struct | Array)
                if not has_own_mirror and not before.startswith(after[offset : offset + field.size], offset):
                    changes[name] = self._written_value(mirror, name)
        if changes:
            yield list(changes), list(changes.values())

    def _replaced_parts(self, mirror: Mirror) -> dict[Any, Any]:
        """By row or field, the changed copies of the tuples and the like that a container holds."""
        replaced = {}
        for key, part in mirror.parts.items():
            updated = self.updated(part)
            if updated is not part.value:
                replaced[key] = updated
        return replaced

    def _written_value(self, mirror: Mirror, key: Any) -> Any:
        """What a slot holds now. An array that the program has only moved there is still the caller's own object."""
        offset, converter = mirror.contents.slot(key)
        address = mirror.start + offset
        if isinstance(converter, View) and not _is_writable_array(mirror.value):
            start, count = converter.extent(self._crossing, address)
            if moved := self._views.get((start, count, converter)):
                return self.updated(moved)
        return converter.load(self._crossing, address)

    def _plan_assignment(self, assignment: _Assignment) -> None:
        try:
            self._assignments.append((assignment, assignment.inverse()))
        except LookupError:
            raise ValueError("the program wrote to a row or a field that was removed during the call") from None

    def _plan_array_assignment(self, assignment: _Assignment) -> None:
        """For a NumPy array of strings, rows or objects, which would cut or repeat a value that does not fit."""
        array = assignment.container
        for row, value in zip(assignment.keys, assignment.values, strict=True):
            self._crossing.count_work(1)
            trial = array[row : row + 1].copy()
            trial[0] = value
            held = trial.tolist()[0]
            if held != value and repr(held) != repr(value):  # A NaN differs from itself, but prints the same.
                raise OverflowError(f"the program wrote a value that row {row} of an array cannot hold")
        self._array_writes.append(assignment.apply)

    def _plan_buffer(self, mirror: Mirror, buffer: memoryview, number: Number) -> None:
        if mirror.is_exclusive:
            words = in_format_of(buffer, self._crossing.region(mirror.start, mirror.count * WORD), number.name)
            self._array_writes.append(partial(buffer.__setitem__, slice(None), words))
        for rows, before, after in self._changed_batches(mirror, WORD):
            target = buffer[rows.start : rows.stop]
            new = in_format_of(target, after, number.name)
            self._array_writes.append(partial(_write_buffer, target, new, before, after, number.name))


def _is_writable_array(value: object) -> bool:
    return bool(getattr(getattr(value, "flags", None), "writeable", False))


def _written_words(before: bytes, after: memoryview) -> list[bool]:
    """For each word, whether its bits have changed."""
    return list(map(ne, memoryview(before).cast("q"), after.cast("q")))


def _write_buffer(target: memoryview, new: memoryview, before: bytes, after: memoryview, kind: str) -> None:
    """Copies a batch whole if the caller's side is as it was passed, and otherwise only the words that were written."""
    as_passed = before if holds_words(target, kind) else in_format_of(target, memoryview(before), kind).tobytes()
    if as_passed.startswith(target if target.c_contiguous else target.tobytes()):
        target[:] = new
        return
    for row in compress(range(len(target)), _written_words(before, after)):
        target[row] = new[row]
