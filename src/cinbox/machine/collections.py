"""CIN's lists, heaps, maps and sets as Python's lists, dicts and sets.

To the host a collection is a *run*: its items side by side, as in an array. A map's item is a key and then a value. The
program's own code turns a collection into a run and back (guest/runtime/collections/boundary.cin), so nothing here
hashes or orders.
"""

from __future__ import annotations

import reprlib
from collections.abc import Container, Mapping, Set
from contextlib import suppress
from operator import is_not
from typing import Any

from ..abi.collections import COLLECTION_ITEMS, COLLECTION_LENGTH, HEADERS
from ..abi.layout import MAILBOX, WORD, reference_layout
from ..abi.signatures import CollectionKind
from ..base.errors import RunError
from .arrays import in_batches
from .crossing import OBJECT_BYTES, Crossing
from .links import Graph, Link, Linked
from .numbers import MISFITS, concerning, wrong_type
from .values import Convert, Converter, Elements, Number, String, Struct, Void

_ENTRY_BYTES = 3 * OBJECT_BYTES  # About what Python needs for a key's place in a dict or a set.


class Collection(Linked):
    """What the four share. A link's `items` are the Python values of the run at its `items_start`."""

    item_size: int
    item_layout: int

    def __init__(self, kind: CollectionKind) -> None:
        self.kind = kind

    def items_of(self, graph: Graph, link: Link) -> Any:
        """The items that the link's container holds now."""
        raise NotImplementedError

    def has_changed(self, link: Link) -> bool:
        """Whether the container holds other objects than the link's `items`."""
        return _differ(link.value, link.items)

    def holds_any(self, link: Link, ids: Container[int]) -> bool:
        """Whether any of the link's elements or values is one of these objects."""
        return any(id(item) in ids for item in link.items)

    def _load_items(self, graph: Graph, link: Link, start: int, count: int) -> None:
        raise NotImplementedError

    def _store_items(self, graph: Graph, link: Link) -> None:
        raise NotImplementedError

    def allocate(self, graph: Graph, address: int, value: Any) -> tuple[int, int]:
        self.check(value)
        return graph.new_object(address, *HEADERS[self.kind.noun]), 0

    def check(self, value: Any) -> None:
        """Raises TypeError unless the value is the right sort of container."""
        raise NotImplementedError

    def run(self, graph: Graph, link: Link) -> tuple[int, memoryview]:
        """The address and the bytes of the items that the twin holds now. They last until the call ends."""
        header = link.start
        graph.region(header, HEADERS[self.kind.noun][0])
        if self.kind.noun != "list":
            root = graph.push(WORD)
            self._ask(graph, "read", header)
            header = graph.words[root // WORD] = graph.words[MAILBOX]
        words = graph.region(header, HEADERS["list"][0]).cast("q")
        start, count = words[COLLECTION_ITEMS // WORD], words[COLLECTION_LENGTH // WORD]
        return start, graph.region(start, count * self.item_size)

    def read(self, graph: Graph, link: Link) -> None:
        start, content = self.run(graph, link)
        mirrors = graph.mirrors
        first_nested = len(mirrors.all) if mirrors else 0
        self._load_items(graph, link, start, len(content) // self.item_size)
        if mirrors:
            graph.spend(len(content))
            link.items_start, link.before, link.nested = start, bytes(content), mirrors.all[first_nested:]
            mirrors.references.append(start)

    def write(self, graph: Graph, link: Link) -> None:
        self.stage(graph, link)
        self.fill(graph, link)

    def stage(self, graph: Graph, link: Link) -> None:
        """Converts the container's items to a new run, which lasts until the call ends."""
        link.items = self.items_of(graph, link)
        size = len(link.items) * self.item_size
        link.items_start = graph.new_object(graph.push(WORD), size, self.item_layout) if size else 0
        self._store_items(graph, link)

    def fill(self, graph: Graph, link: Link) -> None:
        """Makes the staged run all that the twin holds."""
        self._ask(graph, "fill", link.start, link.items_start, len(link.items))
        if graph.words[(link.start + COLLECTION_LENGTH) // WORD] < len(link.items):
            raise ValueError("two of the keys are the same to the program")

    def _ask(self, graph: Graph, verb: str, *arguments: int) -> None:
        helper = f"<{self.kind.helpers}#{verb}>"
        if helper not in graph.instance.executable.compiled.exports:  # A CMS file may declare any signature.
            raise RunError(f"Undefined label: {helper[1:-1]}", hint=f"a signature names it for a {self.kind.noun}")
        graph.ask(helper, *arguments)


def _differ(items: Any, others: Any) -> bool:
    return len(items) != len(others) or any(map(is_not, items, others))


class Row(Collection):
    """A list, or a heap with its least element first."""

    elements: Elements

    def resolve(self, convert: Convert) -> None:
        self.elements = Elements(convert(self.kind.arguments[0]))
        self.item_size, self.item_layout = self.elements.element.size, self.elements.element.layout

    def empty(self) -> list[Any]:
        return []

    def check(self, value: Any) -> None:
        self.elements.items(value)

    def items_of(self, graph: Graph, link: Link) -> Any:
        items = self.elements.items(link.value)
        if isinstance(items, memoryview):
            return items
        graph.spend(len(items) * WORD)
        copied = []
        for _, batch in in_batches(graph, items, len(items)):
            copied += batch
        return copied

    def _load_items(self, graph: Graph, link: Link, start: int, count: int) -> None:
        link.items = self.elements.load(graph, start, count)
        link.value += link.items

    def _store_items(self, graph: Graph, link: Link) -> None:
        link.body = self.elements.store(graph, link.items_start, len(link.items), link.value, link.items)
        link.parts = link.body.parts
        if graph.mirrors and not self.elements.number:
            graph.mirrors.all.pop()  # Its rows may move, so they are matched one by one.


class StructKey(Converter):
    """A struct as a tuple of its fields, which can be a key in Python."""

    def __init__(self, struct: Struct) -> None:
        self._name, self.size, self.references = struct.name, struct.size, struct.references
        self._fields = {name: (offset, _key(field)) for name, (offset, field) in struct.fields.items()}

    def load(self, crossing: Crossing, address: int) -> tuple[Any, ...]:
        crossing.spend((len(self._fields) + 1) * OBJECT_BYTES)
        crossing.count_work(len(self._fields))
        return tuple(field.load(crossing, address + offset) for offset, field in self._fields.values())

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        if not isinstance(value, tuple):
            raise wrong_type(f"a tuple for {self._name}", value)
        if len(value) != len(self._fields):
            raise TypeError(f"{self._name} has the fields {list(self._fields)}, not {len(value)} values")
        crossing.count_work(len(value))
        for (name, (offset, field)), item in zip(self._fields.items(), value, strict=True):
            try:
                field.store(crossing, address + offset, item)
            except MISFITS as error:
                raise concerning(f"field {name}", error) from None


def _key(converter: Converter) -> Converter:
    if isinstance(converter, Struct):
        return StructKey(converter)
    if not isinstance(converter, Number | String):
        cause = "an object is a dict in Python, and a dict cannot be a key"
        message = f"A map or a set with objects as keys cannot pass between Python and a program: {cause}"
        raise RunError(message, hint="pass a list of the objects, or use a number or a string as the key")
    return converter


class Table(Collection):
    """A map or a set. Its link's `items` are pairs of a key and a value, which for a set is None."""

    key: Converter
    value: Converter

    def resolve(self, convert: Convert) -> None:
        key, *values = map(convert, self.kind.arguments)
        self.key, self.value = _key(key), values[0] if values else Void()
        self.item_size = key.size + self.value.size
        references = [*key.references, *(key.size // WORD + word for word in self.value.references)]
        self.item_layout = reference_layout(self.item_size // WORD, references)

    def holds_any(self, link: Link, ids: Container[int]) -> bool:
        return any(id(value) in ids for _, value in link.items)

    def step(self, link: Link, key: Any) -> str:
        return f"key {reprlib.repr(link.items[key][0])}"

    def _load_items(self, graph: Graph, link: Link, start: int, count: int) -> None:
        graph.spend(count * _ENTRY_BYTES)
        link.items = []
        for address in range(start, start + count * self.item_size, self.item_size):
            graph.count_work(1)
            key, value = self.key.load(graph, address), self.value.load(graph, address + self.key.size)
            link.items.append((key, value))
            if isinstance(link.value, set):
                link.value.add(key)
            else:
                link.value[key] = value

    def _store_items(self, graph: Graph, link: Link) -> None:
        for row, (key, value) in enumerate(link.items):
            graph.count_work(1)
            address = link.items_start + row * self.item_size
            try:
                self.key.store(graph, address, key)
            except MISFITS as error:
                raise concerning(f"the key {reprlib.repr(key)} itself", error) from None
            try:
                part = self.value.store(graph, address + self.key.size, value)
            except MISFITS as error:
                raise concerning(self.step(link, row), error) from None
            if part:
                link.parts[row] = part


class Map(Table):
    """A dict, in the same order."""

    def empty(self) -> dict[Any, Any]:
        return {}

    def check(self, value: Any) -> None:
        if not isinstance(value, Mapping):
            raise wrong_type("a dict", value)

    def items_of(self, graph: Graph, link: Link) -> list[tuple[Any, Any]]:
        return list(link.value.items())

    def has_changed(self, link: Link) -> bool:
        keys, values = [key for key, _ in link.items], [value for _, value in link.items]
        return _differ(link.value, keys) or _differ(link.value.values(), values)


class KeySet(Table):
    """A set. Python's own have no order that lasts from run to run, so their keys reach the program sorted."""

    def empty(self) -> set[Any]:
        return set()

    def check(self, value: Any) -> None:
        if not isinstance(value, Set):
            raise wrong_type("a set", value)

    def items_of(self, graph: Graph, link: Link) -> list[tuple[Any, None]]:
        kept = {key: None for key, _ in link.items if key in link.value}
        added = [key for key in link.value if key not in kept]
        if isinstance(link.value, set | frozenset):
            with suppress(TypeError):  # Storing them names the one of another type.
                added.sort()
        return [(key, None) for key in (*kept, *added)]

    def has_changed(self, link: Link) -> bool:
        return len(link.value) != len(link.items) or any(key not in link.value for key, _ in link.items)


COLLECTIONS: dict[str, type[Collection]] = {"list": Row, "heap": Row, "map": Map, "set": KeySet}
