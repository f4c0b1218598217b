"""Calls in both directions whose values have links: objects, collections, or structs that may hold themselves.

Only a signature that has definitions comes here, so no other call pays for these modules.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..abi.layout import MAILBOX, WORD
from ..abi.signatures import CollectionKind, Kind, NamedKind, ObjectKind, OpaqueKind, Signature, StructKind, ViewKind
from ..base.errors import Location, RunError
from .collections import COLLECTIONS, Collection, Row
from .crossing import Crossing
from .general_guest_call import GuestCall
from .general_host_call import HostCall, planned_writes, store_all
from .linked_write_back import write_back
from .links import Graph, Link, Linked, LinkedView, Object
from .mirrors import Mirror, Mirrors
from .values import Converter, Reference, cannot_pass, new_converter

if TYPE_CHECKING:
    from .instance import Instance

_MAILBOX = MAILBOX * WORD


@lru_cache(256)
class _Converters:
    """The converters of one signature. Each kind has one, so that a container is the same wherever it is reached."""

    def __init__(self, signature: Signature) -> None:
        self._definitions = signature.definitions
        self._made: dict[Kind, Converter] = {}
        self._unresolved: deque[Linked] = deque()
        self._passed = {
            kind: Reference(self._convert(kind)) if isinstance(kind, StructKind) else self._convert(kind)
            for kind in signature.kinds
        }
        while self._unresolved:
            self._unresolved.popleft().resolve(self._convert)

    def passed(self, kind: Kind) -> Converter:
        """The converter of a parameter or the result."""
        return self._passed[kind]

    def _convert(self, kind: Kind) -> Converter:
        if kind not in self._made:
            if linked := self._new_linked(kind):
                self._unresolved.append(linked)
            self._made[kind] = linked or new_converter(kind, self._convert)
        return self._made[kind]

    def _new_linked(self, kind: Kind) -> Linked | None:
        if isinstance(kind, ViewKind) and isinstance(named := kind.element, NamedKind):
            element = self._definitions[named.number]
            if element.name in ("struct", "array"):
                return LinkedView(element)
        if not isinstance(kind, NamedKind):
            return None
        definition = self._definitions[kind.number]
        if isinstance(definition, ObjectKind):
            return Object(definition)
        if isinstance(definition, CollectionKind):
            return COLLECTIONS[definition.noun](definition)
        if isinstance(definition, OpaqueKind):
            cause = "a function value is code of the program, which only the program can hold or call"
            hint = "keep it in the program, and pass a name or a number that selects it; or use an extern function"
            raise RunError(f"{cannot_pass(definition).message}: {cause}", hint=hint)
        raise cannot_pass(definition)


class LinkedGuestCall(GuestCall):
    """An object or a collection of the arguments that the result holds is the caller's own."""

    new_crossing = Graph

    def __init__(self, instance: Instance, name: str, export: int, signature: Signature) -> None:
        try:
            converters = _Converters(signature)
        except RunError as error:
            place = Location(instance.executable.sources.name)
            raise RunError(f"Python cannot call {name}(). {error.message}", place, error.hint) from None
        super().__init__(instance, name, export, signature, converters.passed)

    def run(self, crossing: Crossing, staged: int, result_address: int) -> Any:
        root = crossing.push(self.result.size)  # Reading a collection runs guest code, which may collect.
        self.enter(staged)
        memory, size = self.instance.bytes, self.result.size
        memory[root : root + size] = memory[result_address : result_address + size]
        result = self.result.load(crossing, root)
        crossing.finish()
        return result

    write_back = staticmethod(write_back)


class LinkedHostCall(HostCall):
    """An object or a collection of the arguments that the host function returns or stores is the program's own."""

    new_crossing = Graph

    def __init__(self, instance: Instance, function: Callable[..., Any], what: str, signature: Signature) -> None:
        super().__init__(instance, function, what, signature, _Converters(signature).passed)

    def write_to_guest(self, crossing: Crossing, mirrors: Mirrors, arguments: list[Any]) -> None:
        graph = crossing
        assert isinstance(graph, Graph)
        collections = {link: link.converter for link in graph.links if isinstance(link.converter, Collection)}
        for link, collection in list(collections.items()):
            if isinstance(collection, Row) and _is_in_place(graph, link, collection):
                elements = Mirror(link.value, collection.elements, link.items_start, len(link.items))
                elements.before = link.items
                mirrors.all.append(elements)
                del collections[link]

        writes, changed, reshaped = planned_writes(graph, mirrors, arguments)
        for link in graph.links:
            if id(link.value) in reshaped:  # Its holders store it anew.
                graph.by_value.pop((id(link.value), link.converter), None)
        refilled = {
            link: collection
            for link, collection in collections.items()
            if collection.has_changed(link)
            or not changed.isdisjoint(link.nested)
            or (reshaped and collection.holds_any(link, reshaped))
        }
        for link, collection in refilled.items():
            _, content = collection.run(graph, link)
            if content != link.before:
                raise ValueError(f"the program changed the same {collection.kind.noun} meanwhile")
        graph.mirrors = Mirrors()  # Errors find their places by these.
        for link, collection in refilled.items():
            collection.stage(graph, link)
            graph.finish(link)
        store_all(graph, writes)
        for link, collection in refilled.items():  # Last, since a heap's order may read the objects.
            collection.fill(graph, link)

    def give(self, crossing: Crossing, staged: int, result: Any) -> None:
        crossing.mirrors = Mirrors()  # Errors find their places by these.
        super().give(crossing, staged, result)


def _is_in_place(graph: Graph, link: Link, row: Row) -> bool:
    """Whether a list has kept its length on both sides, and its storage, so that it takes writes as an array does."""
    if row.kind.noun != "list" or len(link.value) != len(link.items):
        return False
    start, content = row.run(graph, link)
    return start == link.items_start and len(content) == len(link.before)


class ReceiveInto(LinkedHostCall):
    """`channel_receive_into` for a collection, which comes first among the arguments. A heap keeps its order."""

    def load_arguments(self, crossing: Crossing, staged: int) -> list[Any]:
        return [parameter.load(crossing, staged + offset) for offset, parameter in self.parameters[1:]]

    def give(self, crossing: Crossing, staged: int, result: Any) -> None:
        collection, header = self.parameters[0].converter, crossing.words[staged // WORD]
        assert isinstance(crossing, Graph)
        if not isinstance(collection, Collection):  # A CMS file may declare any signature.
            raise TypeError("only a collection can be filled")
        crossing.mirrors = Mirrors()
        crossing.region(header, 2 * WORD)
        collection.check(result)
        link = crossing.link(result, collection, header, 0, collection.stage)
        crossing.finish(link)
        collection.fill(crossing, link)
