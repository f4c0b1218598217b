"""Keeps two common kinds of value on the quick way, though msgspec leaves out what the guest needs of them.

It writes a datetime with a time zone without its offset, and a named tuple without its names. It has no hook for
either, and a search of every value would cost more than the call. But the calls of one function have them in the same
places. So once the guest has declined a tree, a search notes the *route* to each. Later calls follow only those routes,
and encode copies that hold the datetime's text and the named tuple's dict.
"""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any

from ...abi import transfer as t
from ..scalars import as_text, is_declared_record
from .records import declared_fields

if TYPE_CHECKING:
    from collections.abc import Callable

    from ...abi.shapes import Shape

_MOST_KEYS = 16  # A dynamic map with routes under more keys is taken for a table, whose values all have one route.
_MOST_ROUTES = 256
_MOST_ITEMS = 1 << 22  # A small value that shares its parts can unfold without end.
_ITEMS_BETWEEN_CHECKS = 1 << 12
_PLAIN = frozenset((str, int, float, bool, type(None)))

_Step = str | int | None  # A key, the position of an argument, or None for every row.


class Route:
    """The way from one place to the values that need a stand-in. One that leads no further is a datetime's."""

    def __init__(self) -> None:
        self.steps: dict[str | int, Route] = {}
        self.rows: Route | None = None  # For every row of a list, or every value of a map.
        self.fields: list[str] = []  # Of the struct that a named tuple stands for here.

    def after(self, step: Any) -> Route | None:
        """The route from the value under this key or in this row."""
        return self.rows or self.steps.get(step)

    def rewritten(self, value: Any, check_time: Callable[[], object]) -> Any:
        """A value that encodes as this one does, but for its stand-ins. Raises OverflowError if it is too large."""
        return _Rewrite(check_time).with_stand_ins(value, self)

    def size(self) -> int:
        """How many places and named tuples it has."""
        inner = [self.rows] if self.rows else self.steps.values()
        return 1 + bool(self.fields) + sum(route.size() for route in inner)


class _Walk:
    def __init__(self, check_time: Callable[[], object]) -> None:
        self._check_time = check_time
        self._items = 0
        self._next_check = _ITEMS_BETWEEN_CHECKS

    def count(self, items: int) -> None:
        self._items += items
        if self._items > self._next_check:
            self._check_time()
            self._next_check = self._items + _ITEMS_BETWEEN_CHECKS
            if self._items > _MOST_ITEMS:
                raise OverflowError


class Search(_Walk):
    """Adds to a route. It raises OverflowError if the value is too large."""

    def __init__(self, check_time: Callable[[], object], root: Route) -> None:
        super().__init__(check_time)
        self._root = root
        self._room = _MOST_ROUTES - root.size()
        self.has_found_more = False

    def visit(self, value: Any, shape: Shape, path: tuple[_Step, ...] = ()) -> None:
        """Notes the routes within a value, which lies at this path from the root."""
        self.count(1)
        if type(value) in _PLAIN or len(path) > t.MOST_TREE_DEPTH:
            return
        if isinstance(value, datetime):
            if value.tzinfo:
                self._reach(path, shape)
            return
        if shape.kind in (t.SHAPE_OBJECT, t.SHAPE_REFERENCE):
            shape = shape.part
        if shape.kind == t.SHAPE_STRUCT and _is_named_tuple(value):
            names = [name for name in shape.fields if not name.startswith("_")]
            if names and (route := self._reach(path, shape)) and not route.fields:
                route.fields, self.has_found_more = names, True
            value = {name: getattr(value, name, None) for name in names}
        elif is_declared_record(value):
            value = declared_fields(value)
        for step, part, part_shape in _parts(value, shape):
            self.visit(part, part_shape, (*path, step))

    def _reach(self, path: tuple[_Step, ...], shape: Shape) -> Route | None:
        """The route from a value of this shape at the end of a path. It is added if there is room."""
        route = self._root
        for step in path:
            following = route.after(step)
            if not following:
                if self._room <= 0:
                    return None
                self._room -= 1
                self.has_found_more = True
                following = Route()
                is_table = shape.kind == t.SHAPE_DYNAMIC and type(step) is str and len(route.steps) >= _MOST_KEYS
                if step is None or is_table:
                    route.rows, route.steps = following, {}
                else:
                    route.steps[step] = following
            route = following
        return route


def _parts(value: Any, shape: Shape) -> list[tuple[_Step, Any, Shape]]:
    """The parts of a value that the guest reads, each with its step and its shape."""
    if isinstance(value, dict):
        if shape.kind == t.SHAPE_STRUCT:
            return [(name, value.get(name), slot.shape) for name, slot in shape.fields.items()]
        if shape.kind == t.SHAPE_MAP:
            _, held = shape.part.fields.values()
            return [(None, part, held.shape) for part in value.values()]
        if shape.kind == t.SHAPE_DYNAMIC:
            return [(key if isinstance(key, str) else None, part, shape) for key, part in value.items()]
    elif isinstance(value, list | tuple):
        if shape.kind == t.SHAPE_TUPLE:
            pairs = zip(value, shape.fields.values(), strict=False)
            return [(position, part, slot.shape) for position, (part, slot) in enumerate(pairs)]
        if shape.kind in (t.SHAPE_ARRAY, t.SHAPE_VIEW, t.SHAPE_LIST, t.SHAPE_DYNAMIC):
            element = shape if shape.kind == t.SHAPE_DYNAMIC else shape.part
            return [(None, part, element) for part in value if type(part) not in _PLAIN]
    return []


class _Rewrite(_Walk):
    def with_stand_ins(self, value: Any, route: Route) -> Any:
        kind = type(value)
        if kind is datetime:
            return value.isoformat()
        if kind in _PLAIN:
            return value
        if kind is dict:
            return self._fill_dict(value.copy(), route)
        if route.fields and _is_named_tuple(value):
            try:
                return self._fill_dict({name: getattr(value, name) for name in route.fields}, route)
            except AttributeError:
                return value
        if isinstance(value, list | tuple):
            return self._fill_list(list(value), route)
        if isinstance(value, dict):
            return self._fill_dict(dict(value), route)
        if is_declared_record(value):
            return self._fill_dict(declared_fields(value), route)
        return as_text(value) if isinstance(value, datetime) else value

    def _fill_dict(self, copy: dict[Any, Any], route: Route) -> dict[Any, Any]:
        self.count(len(copy))
        if route.rows:
            return dict(zip(copy, self._fill_list(list(copy.values()), route), strict=True))
        for key, inner in route.steps.items():
            if key in copy:
                copy[key] = self.with_stand_ins(copy[key], inner)
        return copy

    def _fill_list(self, copy: list[Any], route: Route) -> list[Any]:
        if route.rows:
            for row, item in enumerate(copy):
                self.count(1)
                copy[row] = self.with_stand_ins(item, route.rows)
            return copy
        self.count(len(copy))
        for position, inner in route.steps.items():
            if type(position) is int and position < len(copy):
                copy[position] = self.with_stand_ins(copy[position], inner)
        return copy


def _is_named_tuple(value: object) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")
