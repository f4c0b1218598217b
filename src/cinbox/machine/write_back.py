"""After a call of the guest, copies what the program wrote to the caller's lists, dicts and arrays.

A slot counts as written if its bytes differ from those that its mirror saved. Every other element or field stays the
very same Python object, and keeps whatever a host function or another thread has done to it meanwhile.

The work has two steps. Planning converts and checks each change, under the call's limits, and touches nothing.
Committing then makes them all, so a change that does not fit leaves every argument as it was.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, MutableMapping, MutableSequence, Sequence
from functools import partial
from itertools import compress
from operator import ne
from typing import Any, NamedTuple, Protocol

from ..abi.layout import WORD
from .aliases import refuse_double_writes
from .arrays import Bytes, as_list, compare_and_copy, in_format_of, needs_numpy
from .crossing import BATCH, COPY_BATCH, Crossing
from .mirrors import Mirror, Mirrors
from .numbers import holds_words
from .values import Array, Converter, Elements, Number, Struct, View

_Changes = Iterator[tuple[Sequence[Any], list[Any]]]  # Rows or fields, with their new values.
_Batch = tuple[range, memoryview, memoryview]  # Rows, with their bytes before and after the call.


class Change(Protocol):
    """Something to do to one of the caller's containers."""

    def apply(self) -> None: ...


class Undo(Protocol):
    """What a container held before a change, which may have been made only in part."""

    def restore(self) -> None: ...


class Assignment(NamedTuple):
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

    def inverse(self) -> Assignment:
        """The assignment that undoes this one. Raises LookupError if the container lacks one of the keys."""
        container, run = self.container, self._as_slice()
        previous = container[run] if run else [container[key] for key in self.keys]
        return Assignment(container, self.keys, previous)

    def apply(self) -> None:
        container = self.container
        if run := self._as_slice():
            container[run] = self.values
            return
        for key, value in zip(self.keys, self.values, strict=True):
            container[key] = value

    def restore(self) -> None:
        """Like `apply`, but it leaves alone what is already so."""
        for key, value in zip(self.keys, self.values, strict=True):
            if self.container[key] is not value:
                self.container[key] = value


def save_mirrors(crossing: Crossing, mirrors: Mirrors) -> None:
    """Before the call, saves the guest's bytes of every container that can take a write."""
    crossing.keep_alive(mirrors.references)
    for mirror in mirrors.all:
        contents = mirror.contents
        if isinstance(contents, Struct):
            mirror.before = _saved(crossing, mirror.start, contents.size)
        elif _is_compared(mirror, contents):
            mirror.before = _saved(crossing, mirror.start, mirror.count * contents.element.size)


def _is_compared(mirror: Mirror, elements: Elements) -> bool:
    """Whether an array's own bytes show what to copy back. Elements that lie in place have mirrors of their own."""
    is_read_only = mirror.buffer is not None and mirror.buffer.readonly
    return not is_read_only and not isinstance(elements.element, Struct | Array)


def _saved(crossing: Crossing, start: int, size: int) -> bytes | bytearray:
    """A copy of some guest memory.

    A large one is one block, which `malloc` keeps for the next call. It would give many small ones back to the system,
    and faulting their pages in again takes several times as long as all the copying.
    """
    content = crossing.instance.bytes[start : start + size]
    if size <= BATCH * WORD:
        crossing.count_work(size // WORD)
        return content.tobytes()
    saved = bytearray()
    for part in crossing.batches(size, COPY_BATCH * WORD):
        saved += content[part.start : part.stop]
    return saved


def write_back(crossing: Crossing, mirrors: Mirrors) -> None:
    """Copies all of the program's writes, or raises and copies none. The crossing must not record mirrors."""
    plan = Plan(crossing, mirrors)
    for mirror in mirrors.all:
        plan.updated(mirror)
    plan.check_aliases()
    plan.commit()


class Plan:
    """The changes to the arguments of one call."""

    def __init__(self, crossing: Crossing, mirrors: Mirrors) -> None:
        self._crossing = crossing
        self._views = mirrors.views
        self._updated: dict[Mirror, Any] = {}
        self.steps: list[tuple[Change, Undo]] = []
        self._array_writes: list[Callable[[], None]] = []  # These are checked, and cannot fail.
        self._written: dict[Mirror, list[Sequence[Any]]] = {}  # With the rows or fields, unless it is a buffer.

    def check_aliases(self) -> None:
        """Raises if one write would overwrite another."""
        if len(self._written) > 1:
            refuse_double_writes(self._crossing, list(self._written), self._written_slots)

    def _written_slots(self, mirror: Mirror) -> Iterable[Iterable[Any]]:
        if mirror.buffer is None:
            return self._written[mirror]
        batches = self._changed_batches(mirror, WORD)
        return (compress(rows, _written_words(before, after)) for rows, before, after in batches)

    def commit(self) -> None:
        """A container's own `__setitem__` may refuse a value, and then all that went before is undone."""
        undoing = []
        try:
            for change, undo in self.steps:
                undoing.append(undo)
                change.apply()
        except BaseException:
            for undo in reversed(undoing):
                undo.restore()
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
                self._plan_assignment(Assignment(value, keys, values))
                self._written.setdefault(mirror, []).append(keys)
            elif is_writable_array(value):
                self._plan_array_assignment(Assignment(value, keys, values))
                self._written.setdefault(mirror, []).append(keys)
            else:
                if result is value:
                    result = dict(value) if isinstance(contents, Struct) else as_list(value)
                Assignment(result, keys, values).apply()
        return result

    def _changed_batches(self, mirror: Mirror, size: int, batch_size: int = BATCH) -> Iterator[_Batch]:
        """The batches of an array in which the program has changed something."""
        saved = mirror.before
        content = self._crossing.instance.bytes[mirror.start : mirror.start + len(saved)]
        for rows in self._crossing.batches(len(saved) // size, batch_size):
            start, end = rows.start * size, rows.stop * size
            after = content[start:end]
            if not saved.startswith(after, start):  # Unlike `==` on a memoryview, this is one `memcmp`.
                yield rows, memoryview(saved)[start:end], after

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
        for rows, _, after in self._changed_batches(mirror, size):
            for row, offset in zip(rows, range(0, len(after), size), strict=True):
                if not mirror.before.startswith(after[offset : offset + size], row * size):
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
        offset, converter = mirror.contents.slot(key)
        if is_writable_array(mirror.value):
            value = converter.load(self._crossing, mirror.start + offset)
            self._crossing.finish()
            return value
        return self.value_at(converter, mirror.start + offset)

    def value_at(self, converter: Converter, address: int) -> Any:
        """What a slot holds now. An array that the program has only moved there is still the caller's own object."""
        if isinstance(converter, View):
            start, count = converter.extent(self._crossing, address)
            if moved := self._views.get((start, count, converter)):
                return self.updated(moved)
        return converter.load(self._crossing, address)

    def _plan_assignment(self, assignment: Assignment) -> None:
        try:
            self.steps.append((assignment, assignment.inverse()))
        except LookupError:
            raise ValueError("the program wrote to a row or a field that was removed during the call") from None

    def _plan_array_assignment(self, assignment: Assignment) -> None:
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
        uses_numpy = needs_numpy(buffer, number.name)
        batch_size = COPY_BATCH if uses_numpy or number.is_copyable(buffer) else BATCH
        for rows, before, after in self._changed_batches(mirror, WORD, batch_size):
            self._written[mirror] = []
            target = buffer[rows.start : rows.stop]
            if uses_numpy:
                from .widths import planned_write

                self._array_writes.append(planned_write(target, before, after, number.name))
                continue
            new = in_format_of(target, after, number.name)
            if holds_words(target, number.name):
                as_passed = Bytes(mirror.before, rows.start * WORD)
            else:
                as_passed = Bytes(in_format_of(target, before, number.name).tobytes(), 0)
            self._array_writes.append(partial(_write_buffer, target, new, as_passed, before, after))


def is_writable_array(value: object) -> bool:
    """Whether it is a NumPy array that takes writes."""
    return bool(getattr(getattr(value, "flags", None), "writeable", False))


def _written_words(before: memoryview, after: memoryview) -> list[bool]:
    """For each word, whether its bits have changed."""
    return list(map(ne, before.cast("q"), after.cast("q")))


def _write_buffer(target: memoryview, new: memoryview, as_passed: Bytes, before: memoryview, after: memoryview) -> None:
    """Copies a batch whole if the caller's side is as it was passed, and otherwise only the words that were written."""
    if not compare_and_copy(target, as_passed, new):
        for row in compress(range(len(target)), _written_words(before, after)):
            target[row] = new[row]
