"""write_back.py for a call whose arguments have links.

An object's fields are copied back as a struct's are. A collection's items may have moved, so each is first matched
with the item that was passed: by its key, or else by its bytes. That one stays the very same Python object. If it is a
struct, its mirror is pointed at the new place, and finds the fields that were written.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, MutableMapping, MutableSequence, MutableSet
from typing import Any, NamedTuple

from .arrays import as_list
from .collections import Collection, KeySet, Row, Table
from .crossing import OBJECT_BYTES, Crossing
from .links import Graph, Link
from .mirrors import Mirror, Mirrors
from .values import Converter, Struct
from .write_back import Assignment, Plan, is_writable_array


class _Run(NamedTuple):
    """A collection's items after the call."""

    start: int
    sources: list[int | None]  # For each, its row among the items that were passed. None if it is new or written.


class _Edit(NamedTuple):
    """Removes items from a container, and then adds some. A list loses its last, and a dict gains pairs."""

    container: Any
    removed: list[Any]
    added: list[Any]

    def apply(self) -> None:
        container = self.container
        if isinstance(container, MutableSequence):
            for _ in self.removed:
                container.pop()
            container.extend(self.added)
        elif isinstance(container, MutableSet):
            for key in self.removed:
                container.discard(key)
            for key, _ in self.added:
                container.add(key)
        else:
            for key in self.removed:
                container.pop(key, None)
            for key, value in self.added:
                container[key] = value


class _Contents(NamedTuple):
    """What a container held before an edit."""

    container: Any
    items: list[Any]

    def restore(self) -> None:
        self.container.clear()
        _Edit(self.container, [], self.items).apply()


def _contents(container: Any) -> _Contents:
    if isinstance(container, MutableMapping):
        return _Contents(container, list(container.items()))
    return _Contents(
        container, [(key, None) for key in container] if isinstance(container, MutableSet) else [*container]
    )


def write_back(crossing: Crossing, mirrors: Mirrors) -> None:
    """Copies all of the program's writes, or raises and copies none."""
    assert isinstance(crossing, Graph)
    _LinkedPlan(crossing, mirrors).carry_out()


class _LinkedPlan(Plan):
    def __init__(self, graph: Graph, mirrors: Mirrors) -> None:
        super().__init__(graph, mirrors)
        self._graph = graph
        self._mirrors = mirrors
        self._runs: dict[Link, _Run] = {}  # Of the collections whose items have changed.
        self._edited: list[Any] = []

    def carry_out(self) -> None:
        links = [link for link in self._graph.links if link.is_from_python]
        for link in links:
            if isinstance(link.converter, Collection):
                self._match(link, link.converter)
        for link in reversed(links):  # The deepest first, so that a holder of tuples need not recurse.
            super().updated(link)
        for mirror in self._mirrors.all:
            self.updated(mirror)
        self._graph.finish()
        self.check_aliases()
        self.commit()

    def updated(self, mirror: Mirror) -> Any:
        is_planned_apart = isinstance(mirror, Link) and mirror.is_mutable
        return mirror.value if is_planned_apart else super().updated(mirror)

    def check_aliases(self) -> None:
        super().check_aliases()
        writers = Counter(map(id, [*self._edited, *(mirror.value for mirror in self._written)]))
        for container in self._edited:
            if writers[id(container)] > 1:
                cause = f"the program changed two copies of one {type(container).__name__}"
                raise ValueError(f"{cause}, which the arguments hold as two types: pass separate objects")

    def _match(self, link: Link, collection: Collection) -> None:
        """Finds where each item came from, and moves the mirrors to where their items are now."""
        graph, size = self._graph, collection.item_size
        start, content = collection.run(graph, link)
        graph.spend(len(content))
        graph.count_work(len(content) // size + 1)
        before, after = bytes(graph.region(link.items_start, len(link.items) * size)), bytes(content)
        if before == after:
            return
        if link.body and _is_of_numbers(collection) and len(before) == len(after):
            link.body.start = start  # It is then compared as an array is, which is far quicker.
            return
        graph.spend((len(before) + len(after)) // size * 3 * OBJECT_BYTES)
        if isinstance(collection, Table):
            sources = self._match_keys(link, collection, start, len(after) // size)
        else:
            sources = self._match_bytes(before, after, size)
            if collection.kind.noun == "heap" and len(before) == len(after) and None not in sources:
                return
            if isinstance(collection, Row) and isinstance(collection.elements.element, Struct):
                _match_rows(sources, len(link.items) if collection.kind.noun == "list" else 0)
        self._runs[link] = _Run(start, sources)
        for row, source in enumerate(sources):
            if source is not None and (part := link.parts.get(source)):
                old_address = link.items_start + source * size
                _move(part, range(old_address, old_address + size), start + row * size - old_address)

    def _match_keys(self, link: Link, table: Table, start: int, count: int) -> list[int | None]:
        rows = {key: row for row, key in enumerate(self._keys(table, link.items_start, len(link.items)))}
        return [rows.pop(key, None) for key in self._keys(table, start, count)]

    def _keys(self, table: Table, start: int, count: int) -> Iterator[Any]:
        for row in range(count):
            self._graph.count_work(1)
            yield table.key.load(self._graph, start + row * table.item_size)

    def _match_bytes(self, before: bytes, after: bytes, size: int) -> list[int | None]:
        """An item that is still in its row comes from there. Any other comes from the first free row that was equal."""
        sources: list[int | None] = [None] * (len(after) // size)
        free: dict[bytes, deque[int]] = {}
        for row in range(len(before) // size):
            self._graph.count_work(1)
            item = before[row * size : (row + 1) * size]
            if after.startswith(item, row * size):
                sources[row] = row
            else:
                free.setdefault(item, deque()).append(row)
        for row, source in enumerate(sources if free else ()):
            self._graph.count_work(1)
            if source is None and (rows := free.get(after[row * size : (row + 1) * size])):
                sources[row] = rows.popleft()
        return sources

    def _plan(self, mirror: Mirror) -> Any:
        if not isinstance(mirror, Link):
            return super()._plan(mirror)
        self._updated[mirror] = mirror.value  # What a cycle that leads back here sees.
        collection = mirror.converter
        if not isinstance(collection, Collection) or (mirror not in self._runs and _is_of_numbers(collection)):
            return self.updated(mirror.body) if mirror.body else mirror.value
        if mirror not in self._runs and not mirror.parts:
            return mirror.value
        run = self._runs.get(mirror) or _Run(mirror.items_start, list(range(len(mirror.items))))
        if isinstance(collection, Table):
            return self._plan_table(mirror, collection, run)
        assert isinstance(collection, Row)
        return self._plan_row(mirror, collection, run)

    def _kept(self, link: Link, source: int, item: Any) -> Any:
        """An item that was passed, or its changed copy if it could not change itself."""
        part = link.parts.get(source)
        updated = self.updated(part) if part else item
        return item if part and updated is part.value else updated

    def _plan_row(self, link: Link, row_converter: Row, run: _Run) -> Any:
        element, value, passed = row_converter.elements.element, link.value, as_list(link.items)
        items = []
        for row, source in enumerate(run.sources):
            self._graph.count_work(1)
            if source is None:
                items.append(self.value_at(element, run.start + row * element.size))
            else:
                items.append(self._kept(link, source, passed[source]))
        rows = [row for row, (item, old) in enumerate(zip(items, passed, strict=False)) if item is not old]
        is_resized = len(items) != len(passed)
        if not rows and not is_resized:
            return value
        buffer = link.items if isinstance(link.items, memoryview) else None
        if is_writable_array(value) or (buffer is not None and not buffer.readonly):
            if is_resized or buffer is not None:
                raise ValueError(f"the program changed a {row_converter.kind.noun} in a way that an array cannot take")
            self._plan_array_assignment(Assignment(value, rows, [items[row] for row in rows]))
            return value
        if not link.is_mutable:
            return items
        if len(items) < len(passed) != len(value):
            raise ValueError("the program removed items from a list whose length changed during the call")
        self._plan_assignment(Assignment(value, rows, [items[row] for row in rows]))
        return self._edit(link, passed[len(items) :], items[len(passed) :])

    def _plan_table(self, link: Link, table: Table, run: _Run) -> Any:
        graph, size = self._graph, table.item_size
        added, staying = [], set()
        last = -1  # The source of the last key that is still in its place. Later ones were removed and added again.
        for row, source in enumerate(run.sources):
            graph.count_work(1)
            address = run.start + row * size
            if source is None:
                added.append((table.key.load(graph, address), self.value_at(table.value, address + table.key.size)))
                last = len(link.items)
                continue
            key, passed = link.items[source]
            value_address, old_address = address + table.key.size, link.items_start + source * size + table.key.size
            if self._is_same(table.value, value_address, old_address):
                value = self._kept(link, source, passed)
            else:
                value = self.value_at(table.value, value_address)
            if source > last:
                staying.add(source)
                last = source
            else:
                last = len(link.items)
            if value is not passed or source not in staying:
                added.append((key, value))
        removed = [key for row, (key, _) in enumerate(link.items) if row not in staying]
        if link.is_mutable or not (removed or added):
            return self._edit(link, removed, added) if removed or added else link.value
        changed = set(link.value) if isinstance(table, KeySet) else dict(link.value)
        _Edit(changed, removed, added).apply()
        return changed

    def _is_same(self, converter: Converter, address: int, old_address: int) -> bool:
        """Whether a map's value is the one that was passed. A struct is, and its own mirror finds what was written."""
        region = self._graph.region
        return isinstance(converter, Struct) or region(address, converter.size) == region(old_address, converter.size)

    def _edit(self, link: Link, removed: list[Any], added: list[Any]) -> Any:
        self._edited.append(link.value)
        self.steps.append((_Edit(link.value, removed, added), _contents(link.value)))
        return link.value


def _is_of_numbers(collection: Collection) -> bool:
    return collection.kind.noun == "list" and isinstance(collection, Row) and collection.elements.number is not None


def _match_rows(sources: list[int | None], count: int) -> None:
    """A struct that equals none that was passed is the one of its row, with fields written, unless that has moved."""
    taken = set(sources)
    for row in range(min(count, len(sources))):
        if sources[row] is None and row not in taken:
            sources[row] = row


def _move(mirror: Mirror, item: range, distance: int) -> None:
    """Moves a mirror and its parts, as far as they lie in place in an item."""
    if not isinstance(mirror, Link) and mirror.start in item:
        mirror.start += distance
        for part in mirror.parts.values():
            _move(part, item, distance)
