"""Values that are reached through references: objects, and arrays of structs that may hold themselves.

They form a graph, which may be shared, cyclic or very deep. So converting a reference only makes an empty twin on the
other side, and queues the work of filling it; `Graph.finish` does that work in a loop. A `Link` pairs each Python
container with its twin, so one that is reached again is the same on the other side too.

collections.py has the links that can change their size.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, MutableMapping, MutableSequence, MutableSet
from typing import TYPE_CHECKING, Any

from ..abi.layout import WORD
from ..abi.signatures import Kind, ObjectKind
from .crossing import Crossing
from .mirrors import Mirror, Mirrors
from .numbers import MISFITS, concerning
from .values import Convert, Converter, Elements, Struct

if TYPE_CHECKING:
    from .instance import Instance

_LINK_BYTES = 400  # About what Python needs for a link and its entries in the graph.
_STEPS_SHOWN = 6  # At each end of a long way to a value that does not fit.


class Link(Mirror):
    """A Python container and its twin at `start`. Only a view has a `count`."""

    __slots__ = ("body", "converter", "holder", "is_from_python", "items", "items_start", "nested")

    def __init__(self, value: Any, converter: Linked, start: int, count: int, holder: Link | None) -> None:
        self.value, self.converter, self.start, self.count = value, converter, start, count
        self.holder = holder  # The link in which it was first found.
        self.is_from_python = False
        self.parts = {}
        self.body: Mirror | None = None  # Of its fields or elements.

        # For a collection: its items as they were given, where the guest had them, and the mirrors inside those.
        self.items: Any = ()
        self.items_start = 0
        self.nested: list[Mirror] = []

    @property
    def is_mutable(self) -> bool:
        return isinstance(self.value, MutableMapping | MutableSequence | MutableSet)


class Graph(Crossing):
    """A crossing whose values have links."""

    __slots__ = ("_filling", "_pending", "by_address", "by_value", "links")

    def __init__(self, instance: Instance, mirrors: Mirrors | None) -> None:
        super().__init__(instance, mirrors)
        self.links: list[Link] = []
        self.by_value: dict[tuple[int, Linked], Link] = {}  # By id and converter.
        self.by_address: dict[tuple[int, int, Linked], Link] = {}  # By start, count and converter.
        self._pending: deque[tuple[Callable[[Graph, Link], None], Link]] = deque()
        self._filling: Link | None = None

    def link(self, value: Any, converter: Linked, start: int, count: int, fill: Callable[[Graph, Link], None]) -> Link:
        """Pairs a container with its twin. One of them is empty until `finish` calls `fill`."""
        link = self.by_value[id(value), converter] = Link(value, converter, start, count, self._filling)
        if link.is_mutable:  # Otherwise it cannot stand for what the program makes of it.
            self.by_address[start, count, converter] = link
        self.links.append(link)
        self._pending.append((fill, link))
        if self.mirrors:
            self.mirrors.references.append(start)
        return link

    def finish(self, root: Mirror | None = None) -> None:
        while self._pending:
            fill, link = self._pending.popleft()
            self._filling = link
            self.count_work(1)
            try:
                fill(self, link)
            except MISFITS as error:
                place = _place(root, link)
                raise (concerning(place, error) if place else error) from None
        self._filling = None


def _place(root: Mirror | None, link: Link) -> str:
    """The fields, rows and keys that lead from the root to a link."""
    chain = [link]
    while holder := chain[-1].holder:
        chain.append(holder)
    steps = [step for each in reversed(chain) for step in _steps(each.holder or root, each) or ()]
    if len(steps) > 3 * _STEPS_SHOWN:
        steps[_STEPS_SHOWN:-_STEPS_SHOWN] = [f"{len(steps) - 2 * _STEPS_SHOWN} more steps"]
    return ": ".join(steps)


def _steps(holder: Mirror | None, sought: Link) -> list[str] | None:
    """The way to a link that passes through no other, or None."""
    if holder is sought:
        return []
    for step, part in _named_parts(holder) if holder else ():
        if (part is sought or not isinstance(part, Link)) and (rest := _steps(part, sought)) is not None:
            return [step, *rest]
    return None


def _named_parts(holder: Mirror) -> Iterator[tuple[str, Mirror]]:
    for key, part in holder.parts.items():
        if isinstance(holder, Link):
            yield holder.converter.step(holder, key), part
        else:
            yield _field_or_row(key), part


def _field_or_row(key: str | int) -> str:
    return f"field {key}" if isinstance(key, str) else f"row {key}"


class Linked(Converter):
    """A reference to something that is converted later. Its own parts are resolved later too: they may include it."""

    references = (0,)
    is_mutable = True

    def resolve(self, convert: Convert) -> None:
        """Finds the converters of its parts."""
        raise NotImplementedError

    def empty(self) -> Any:
        """A Python container for `read` to fill."""
        raise NotImplementedError

    def allocate(self, graph: Graph, address: int, value: Any) -> tuple[int, int]:
        """Makes the value's empty twin, to which the word at `address` refers. Returns its start and count."""
        raise NotImplementedError

    def read(self, graph: Graph, link: Link) -> None:
        """Fills the Python container."""
        raise NotImplementedError

    def write(self, graph: Graph, link: Link) -> None:
        """Fills the twin."""
        raise NotImplementedError

    def step(self, link: Link, key: Any) -> str:
        """What an error calls one of the link's parts."""
        return _field_or_row(key)

    def load(self, crossing: Crossing, address: int) -> Any:
        return self._loaded(crossing, crossing.words[address // WORD], 0)

    def _loaded(self, graph: Crossing, start: int, count: int) -> Any:
        assert isinstance(graph, Graph)
        if known := graph.by_address.get((start, count, self)):
            return known.value
        graph.spend(_LINK_BYTES)
        return graph.link(self.empty(), self, start, count, self.read).value

    def store(self, crossing: Crossing, address: int, value: Any) -> Link | None:
        assert isinstance(crossing, Graph)
        if known := crossing.by_value.get((id(value), self)):
            crossing.refer(address, known.start)
            return known
        start, count = self.allocate(crossing, address, value)
        link = crossing.link(value, self, start, count, self.write)
        link.is_from_python = True
        return link


def _take_body(graph: Graph, link: Link) -> None:
    """Points the mirror of a container that was just loaded at the link's own, into which that was poured."""
    if graph.mirrors:
        link.body = graph.mirrors.all[-1]
        link.body.value = link.value


class Object(Linked):
    """A dict with just its fields, or None."""

    body: Struct

    def __init__(self, kind: ObjectKind) -> None:
        self._kind = kind

    def resolve(self, convert: Convert) -> None:
        body = convert(self._kind.body)
        assert isinstance(body, Struct)
        self.body = body

    def empty(self) -> dict[str, Any]:
        return {}

    def load(self, crossing: Crossing, address: int) -> Any:
        return super().load(crossing, address) if crossing.words[address // WORD] else None

    def store(self, crossing: Crossing, address: int, value: Any) -> Link | None:
        if value is not None:
            return super().store(crossing, address, value)
        if crossing.words[address // WORD]:
            crossing.refer(address, 0)
        return None

    def allocate(self, graph: Graph, address: int, value: Any) -> tuple[int, int]:
        self.body.check(value)
        return graph.new_object(address, self.body.size, self.body.layout), 0

    def read(self, graph: Graph, link: Link) -> None:
        graph.region(link.start, self.body.size)
        link.value.update(self.body.load(graph, link.start))
        _take_body(graph, link)

    def write(self, graph: Graph, link: Link) -> None:
        link.body = self.body.store(graph, link.start, link.value)
        link.parts = link.body.parts if link.body else {}


class LinkedView(Linked):
    """An array of any length, whose elements may hold arrays of their own type."""

    size = 2 * WORD
    elements: Elements

    def __init__(self, element: Kind) -> None:
        self._element = element

    def resolve(self, convert: Convert) -> None:
        self.elements = Elements(convert(self._element))

    def empty(self) -> list[Any]:
        return []

    def load(self, crossing: Crossing, address: int) -> Any:
        start, count = crossing.words[address // WORD], crossing.words[address // WORD + 1]
        return self._loaded(crossing, start, count) if count else self.elements.load_mirrored(crossing, start, 0)

    def store(self, crossing: Crossing, address: int, value: Any) -> Link | None:
        link = super().store(crossing, address, value)
        crossing.words[address // WORD + 1] = link.count if link else 0
        return link

    def allocate(self, graph: Graph, address: int, value: Any) -> tuple[int, int]:
        count, element = len(self.elements.items(value)), self.elements.element
        return graph.new_object(address, count * element.size, element.layout), count

    def read(self, graph: Graph, link: Link) -> None:
        link.value += self.elements.load_mirrored(graph, link.start, link.count)
        _take_body(graph, link)

    def write(self, graph: Graph, link: Link) -> None:
        link.body = self.elements.store(graph, link.start, link.count, link.value, self.elements.items(link.value))
        link.parts = link.body.parts
