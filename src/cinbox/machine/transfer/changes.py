"""Changes to the caller's containers, which are all made or none.

Planning checks each change and touches nothing. Committing makes them, and undoes them if a container refuses one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, MutableSet, Sequence
from functools import partial
from typing import Any

from ..crossing import Budget
from ..numbers import address_of
from .buffers import Placed, any_overlap
from .records import MISSING, field_of, is_private, is_writable_array

_Action = Callable[[], None]


class Changes:
    """All the changes of one call."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._steps: list[tuple[_Action, _Action]] = []  # Each with what undoes it, even if it was made only in part.
        self._array_writes: list[_Action] = []  # These are checked, and cannot fail.
        self._assigned: dict[int, list[tuple[Any, Sequence[Any]]]] = {}  # By id: a container, and rows or fields.
        self.edited: set[int] = set()  # The ids of the containers that gain or lose items.
        self._written_buffers: list[Placed] = []

    def __len__(self) -> int:
        return len(self._steps) + len(self._array_writes)

    def set_fields(self, record: Any, values: dict[str, Any]) -> None:
        """Plans new values for some fields."""
        previous = {name: field_of(record, name) for name in values}
        self._steps.append((partial(_set_fields, record, values), partial(_set_fields, record, previous)))
        self._assigned.setdefault(id(record), []).append((record, list(values)))

    def set_rows(self, container: Any, rows: Sequence[int], values: list[Any]) -> None:
        """Plans new values for some rows, in rising order."""
        if not rows:
            return
        if rows[-1] >= len(container):
            raise removed_meanwhile()
        if is_writable_array(container):
            self._try_on_array(container, rows, values)
            self._array_writes.append(partial(_set_rows, container, rows, values))
        else:
            is_run = type(container) is list and isinstance(rows, range)
            previous = container[rows[0] : rows[-1] + 1] if is_run else [container[row] for row in rows]
            self._steps.append(
                (partial(_set_rows, container, rows, values), partial(_set_rows, container, rows, previous))
            )
        self._assigned.setdefault(id(container), []).append((container, rows))

    def _try_on_array(self, array: Any, rows: Sequence[int], values: list[Any]) -> None:
        """A NumPy array of strings, rows or objects would cut or repeat a value that does not fit."""
        for row, value in zip(rows, values, strict=True):
            self._budget.count_work(1)
            trial = array[row : row + 1].copy()
            trial[0] = value
            held = trial.tolist()[0]
            is_rounded = isinstance(value, float) and trial.dtype.kind == "f" and abs(held) != float("inf")
            if held != value and repr(held) != repr(value) and not is_rounded:  # A NaN prints the same, at least.
                raise OverflowError(f"the program wrote a value that row {row} of an array cannot hold")

    def edit(self, container: Any, removed: Sequence[Any], added: list[Any]) -> None:
        """Plans to remove items and then add some. A list loses its last, and a dict gains pairs."""
        if removed or added:
            contents = list(container.items() if isinstance(container, Mapping) else container)
            self._steps.append((partial(_edit, container, removed, added), partial(_refill, container, contents)))
            self.edited.add(id(container))

    def write_buffer(self, placed: Placed) -> None:
        """Plans to copy what the program wrote to an array of numbers."""
        if writes := placed.planned_writes():
            self._array_writes += writes
            self._written_buffers.append(placed)

    def commit(self) -> None:
        """Makes all the changes, or raises and makes none."""
        self._refuse_double_writes()
        undoing = []
        try:
            for change, undo in self._steps:
                undoing.append(undo)
                change()
        except BaseException:
            for undo in reversed(undoing):
                undo()
            raise
        for write in self._array_writes:
            write()

    def _refuse_double_writes(self) -> None:
        """One dict in two rows, or two arrays that overlap, are separate copies to the program.

        Writes to different slots of those can all be kept. If both copies of one were written, neither is right.
        """
        for assignments in self._assigned.values():
            if len(assignments) > 1:
                slots = Counter(slot for _, keys in assignments for slot in keys)
                [(slot, count)] = slots.most_common(1)
                if count > 1:
                    raise _double_write(assignments[0][0], slot)
        if len(self._written_buffers) > 1 and any_overlap(self._written_buffers):
            seen: set[int] = set()
            for placed in self._written_buffers:
                for row in placed.written_rows():
                    self._budget.count_work(1)
                    if (address := address_of(placed.buffer[row : row + 1])) in seen:
                        raise _double_write(placed.buffer.obj, row)
                    seen.add(address)


def removed_meanwhile() -> ValueError:
    """The error for a write that has nowhere to go."""
    return ValueError("the program wrote to a row or a field that was removed during the call")


def _double_write(container: object, slot: Any) -> ValueError:
    what = f"field {slot}" if isinstance(slot, str) else f"row {slot}"
    cause = f"the program wrote to two copies of {what} of one {type(container).__name__}"
    return ValueError(f"{cause}, which the arguments hold twice: pass separate objects")


def two_types(container: object) -> ValueError:
    """The error for a container that is two nodes, of which the program has changed both and resized one."""
    cause = f"the program changed two copies of one {type(container).__name__}"
    return ValueError(f"{cause}, which the arguments hold as two types: pass separate objects")


def _set_fields(record: Any, values: dict[str, Any]) -> None:
    is_mapping = isinstance(record, dict | Mapping)
    for name, value in values.items():
        if field_of(record, name) is value or (not is_mapping and is_private(record, name)):
            continue
        if value is MISSING:
            (type(record).__delitem__ if is_mapping else delattr)(record, name)
        elif is_mapping:
            record[name] = value
        else:
            setattr(record, name, value)


def _set_rows(container: Any, rows: Sequence[int], values: list[Any]) -> None:
    if type(container) is list and isinstance(rows, range):  # A whole run is far quicker to move at once.
        container[rows.start : rows.stop] = values
        return
    for row, value in zip(rows, values, strict=True):
        if container[row] is not value:
            container[row] = value


def _edit(container: Any, removed: Sequence[Any], added: list[Any]) -> None:
    if isinstance(container, MutableSequence):
        for _ in removed:
            container.pop()
        container.extend(added)
    elif isinstance(container, MutableSet):
        for key in removed:
            container.discard(key)
        for key in added:
            container.add(key)
    elif isinstance(container, MutableMapping):
        for key in removed:
            container.pop(key, None)
        for key, value in added:
            container[key] = value


def _refill(container: Any, contents: list[Any]) -> None:
    container.clear()
    _edit(container, (), contents)
