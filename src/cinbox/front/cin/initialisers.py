"""Brace initialisers, by C's rules: which item goes to which offset."""

from __future__ import annotations

from ..unit import Problem
from . import syntax, typed
from .conversions import number
from .types import Array, Struct, Type, View, in_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


class Initialiser:
    """Globals and locals differ only in how one item becomes a value."""

    def type_of(self, item: syntax.Node) -> Type | None:
        raise NotImplementedError

    def value(self, item: syntax.Node, type: Type) -> typed.Expression:
        raise NotImplementedError

    def items(self, type: Type, written: syntax.Node) -> typed.Items:
        if not isinstance(written, syntax.Braces):
            return [(0, self.value(written, type))]
        found: typed.Items = []
        self._take(type, 0, [written], found)
        return found

    def _take(self, type: Type, offset: int, waiting: list[syntax.Node], found: typed.Items) -> None:
        """Fills one object from the end of `waiting`."""
        item = waiting[-1]
        if isinstance(item, syntax.Braces):
            waiting.pop()
            inner = item.items[::-1]
            if isinstance(type, View):
                found.append((offset, self._new_array(item, type, inner)))
            elif in_memory(type):
                self._flow(type, offset, inner, found)
            elif inner:
                self._take(type, offset, inner, found)
            if inner:
                raise Problem(inner[-1].span, f"Too many initializers for {type}")
        elif in_memory(type) and self.type_of(item) is not type and not (isinstance(type, Struct) and not type.fields):
            self._flow(type, offset, waiting, found)
        else:
            found.append((offset, self.value(waiting.pop(), type)))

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


def _parts(type: Type) -> Iterator[tuple[int, Type]]:
    if isinstance(type, Array):
        return ((index * type.element.size, type.element) for index in range(type.length))
    assert isinstance(type, Struct)
    return iter(type.fields.values())


def written_length(array: typed.New) -> int:
    size = array.sizes[0]
    assert isinstance(size, typed.Literal) and isinstance(size.value, int)
    return size.value


def _pad(rows: list[typed.New]) -> None:
    longest = max(map(written_length, rows), default=0)
    for row in rows:
        row.sizes = [number(row.span, longest)]
