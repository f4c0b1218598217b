"""Brace initialisers, by C's rules: which item goes to which offset.

Items fill an object's parts in order, and inner braces may be left out. Braces for a view make a new array of just
that length, except that the rows of a table are all made as long as the longest.
"""

from __future__ import annotations

from ..unit import Problem
from . import syntax, typed
from .conversions import number
from .types import Array, Class, Collection, Struct, Type, View, in_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


class Initialiser:
    """Lays out the items in braces. Globals and locals differ only in the two functions that they give it.

    `type_of` tells an item's type, if it has one of its own. `value` checks an item as a value of the given type.
    """

    def __init__(
        self,
        type_of: Callable[[syntax.Node], Type | None],
        value: Callable[[syntax.Node, Type], typed.Expression],
    ) -> None:
        self.type_of = type_of
        self.value = value

    def items(self, type: Type, braces: syntax.Braces) -> typed.Items:
        """The values that the braces give to an object of this type, in the order of their offsets."""
        found: typed.Items = []
        self._take(type, 0, [braces], found)
        return found

    def _take(self, type: Type, offset: int, waiting: list[syntax.Node], found: typed.Items) -> None:
        """Fills one object from the end of `waiting`."""
        item = waiting[-1]
        if isinstance(item, syntax.Braces) and not isinstance(type, Class):
            waiting.pop()
            inner = item.items[::-1]
            if isinstance(type, View):
                found.append((offset, self._new_array(item, type, inner)))
            elif isinstance(type, Collection):
                found.append((offset, self._new_collection(item, type)))
                return
            elif in_memory(type):
                self._flow(type, offset, inner, found)
            elif inner:
                self._take(type, offset, inner, found)
            if inner:
                raise Problem(inner[-1].span, f"Too many initializers for {type}")
        elif _has_parts(type) and not self._is_whole(item, type):  # The braces around its parts were left out.
            self._flow(type, offset, waiting, found)
        else:
            found.append((offset, self.value(waiting.pop(), type)))

    def _is_whole(self, item: syntax.Node, type: Type) -> bool:
        """Whether an item is a value of this type, and not its first part. A choice between braces has no own type."""
        own = self.type_of(item)
        return own is type or (own is None and isinstance(item, syntax.Conditional))

    def _flow(self, type: Type, offset: int, waiting: list[syntax.Node], found: typed.Items) -> None:
        for part_offset, part in _parts(type):
            if not waiting:
                return
            self._take(part, offset + part_offset, waiting, found)

    def _new_array(self, braces: syntax.Braces, type: View, waiting: list[syntax.Node]) -> typed.New:
        found: typed.Items = []
        length = 0
        written_as_rows = [isinstance(item, syntax.Braces) for item in braces.items]
        while waiting:
            self._take(type.element, length * type.element.size, waiting, found)
            length += 1
        if isinstance(type.element, View):
            rows = [row for (_, row), braced in zip(found, written_as_rows, strict=True) if braced]
            _pad([row for row in rows if isinstance(row, typed.New)])
        return typed.New(braces.span, type, [number(braces.span, length)], found)

    def _new_collection(self, braces: syntax.Braces, type: Collection) -> typed.NewCollection:
        """The items go into an array first. Each is one item, whose own braces are never left out."""
        element = _pair(type) if type.noun == "map" else type.arguments[0]
        found: typed.Items = []
        for position, item in enumerate(braces.items):
            if type.noun != "map":
                self._take_whole(element, position * element.size, item, found)
                continue
            if not isinstance(item, syntax.Braces) or len(item.items) != 2:
                raise Problem(item.span, f"An item of {type} must be {{key, value}}")
            for (offset, part), written in zip(_parts(element), item.items, strict=True):
                self._take_whole(part, position * element.size + offset, written, found)
        array = typed.New(braces.span, element.view, [number(braces.span, len(braces.items))], found)
        return typed.NewCollection(braces.span, type, array if braces.items else None)

    def _take_whole(self, type: Type, offset: int, item: syntax.Node, found: typed.Items) -> None:
        if isinstance(item, syntax.Braces):
            self._take(type, offset, [item], found)
        else:
            found.append((offset, self.value(item, type)))


def _pair(type: Collection) -> Struct:
    """An item of a map."""
    if not type.pair:
        type.pair = Struct("pair")
        type.pair.add_field("key", type.arguments[0])
        type.pair.add_field("value", type.arguments[1])
    return type.pair


def _has_parts(type: Type) -> bool:
    return isinstance(type, Array) or (isinstance(type, Struct) and bool(type.fields))


def _parts(type: Type) -> Iterator[tuple[int, Type]]:
    if isinstance(type, Array):
        return ((index * type.element.size, type.element) for index in range(type.length))
    assert isinstance(type, Struct)
    return ((field.offset, field.type) for field in type.fields.values())


def _pad(rows: list[typed.New]) -> None:
    longest = max((row.written_length for row in rows), default=0)
    for row in rows:
        row.sizes = [number(row.span, longest)]
