"""Finds the caller's containers again after a quick call, by the paths of guest/runtime/transfer/notes.cin.

A quick call records nothing until it calls a host function, which may rearrange the arguments. The paths are then
followed through copies that were made before that. Another thread's changes show only when the arguments are encoded
again, and rows are then recognised by what they held.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.msgpack import Decoder

from ...abi import transfer as t
from ..scalars import converted
from .extensions import WORD, decode_content, encode_content, simple_extension
from .nodes import RECORDS, Node
from .records import MISSING, field_of
from .rows import keep_changed_rows, match_rows, rows_of
from .trees import decode_tree

if TYPE_CHECKING:
    from .containers import Copies
    from .routes import Route
    from .steps import Pieces, Transfer
    from .trees import TreeEncoder

_Writes = list[tuple[Any, dict[Any, Any]]]  # Containers, each with new values by field or row.

_decode_plainly = Decoder(ext_hook=lambda code, data: bytes([code, *data])).decode  # An `Ext` cannot be a key.


class Origins:
    """The arguments of a quick call, the message that was made of them, and any copies of their containers."""

    def __init__(self, encoder: TreeEncoder, arguments: Sequence[Any], message: bytearray, copies: Copies) -> None:
        self._encoder = encoder
        self._arguments = arguments
        self._message = message
        self._copies = copies
        self._are_untouched = encoder.encode(arguments, encoder.route) == message
        self._rows: dict[int, tuple[Any, list[Any]]] = {}  # By id: a container, and its items or values as passed.
        self._keys: dict[int, list[Any]] = {}  # By the id of a dict that has changed.

    def apply_notes(self, result: memoryview, notes: memoryview) -> Any:
        """Makes the noted changes, and returns the result.

        It takes only plain lists and dicts, which cannot refuse a write. Otherwise it returns NotImplemented.
        """
        if not self._are_untouched:
            return NotImplemented
        own: dict[int, Any] = {}
        writes: _Writes = []

        def extension(code: int, data: memoryview) -> Any:
            return own[WORD.unpack(data)[0]] if code == t.EXT_OWN else simple_extension(code, data)

        for number, path, difference in decode_tree(notes):
            container = own[number] = self._follow(path)
            if not self._collect_writes(container, difference or {}, writes):
                return NotImplemented
        if len(writes) > 1 and len({id(container) for container, _ in writes}) < len(writes):
            return NotImplemented
        value = Decoder(ext_hook=extension).decode(result)
        for container, values in writes:
            if type(container) is dict:
                container.update(values)
            else:
                for row, item in values.items():
                    container[row] = item
        return value

    def _collect_writes(self, container: Any, difference: dict[Any, Any], writes: _Writes) -> bool:
        """Takes a difference apart. Returns whether the container, and each within it that has changed, is plain."""
        if type(container) is not dict and type(container) is not list:
            return False
        values = difference
        if dict in map(type, difference.values()):
            values, as_passed = {}, self._as_passed(container)
            for step, part in difference.items():
                if type(part) is not dict:
                    values[step] = part
                elif not self._collect_writes(as_passed[step], part, writes):
                    return False
        if values:
            writes.append((container, values))
        return not self._copies or len(container) == len(self._as_passed(container))

    def _as_passed(self, container: Any) -> Any:
        """The copy of a container, or else itself."""
        return self._copies[id(container)][1] if id(container) in self._copies else container

    def _follow(self, path: list[Any]) -> Any:
        value: Any = self._arguments
        for step in path:
            if self._copies and not isinstance(value, tuple):  # The copy of a named tuple has no names.
                value = self._as_passed(value)
            if type(step) is str:
                value = value if value is MISSING else field_of(value, step)
            elif self._are_untouched and type(value) in (list, tuple):
                value = value[step]
            else:
                rows = self._rows_of(value)
                value = rows[step] if step < len(rows) else MISSING
            if type(value) not in (dict, list) and value is not MISSING:
                value = converted(value, self._encoder.convert)
        return value

    def _rows_of(self, container: Any) -> list[Any]:
        if id(container) not in self._rows:
            passed = self._as_passed(container)
            is_sequence = isinstance(passed, list | tuple | set | frozenset)
            items = passed.values() if isinstance(passed, Mapping) else passed if is_sequence else ()
            self._rows[id(container)] = container, list(items)
        return self._rows[id(container)][1]

    def nodes(self, transfer: Transfer, passed: Pieces) -> list[Node]:
        """All the nodes of the arguments. The value of one that is no longer among them is MISSING."""
        if not self._are_untouched and not self._copies:
            route = self._encoder.route
            for position, as_passed in enumerate(_decode_plainly(self._message)):
                self._realign(self._arguments[position], as_passed, route and route.after(position))
        nodes = []
        for number, offset, path in map(decode_content, passed.get(t.ENTRY_PATH, ())):
            transfer.crossing.count_work(len(path))
            value = self._follow(path)
            nodes.append(node := Node(number, transfer.prepared.shapes_by_offset[offset], value))
            if value is None or value is MISSING:
                node.value = MISSING
            elif node.shape.kind == t.SHAPE_MAP:
                keys = self._keys.get(id(value), self._as_passed(value))
                node.items = list(zip(keys, self._rows_of(value), strict=False))
            elif node.shape.kind not in RECORDS:
                node.items = self._rows_of(value)
                if not self._are_untouched:
                    count = len(rows_of(passed.get(number, ())))
                    node.items = node.items[:count] + [MISSING] * (count - len(node.items))
        return nodes

    def _realign(self, value: Any, as_passed: Any, route: Route | None) -> None:
        """Finds the rows of each dict, and of each list of containers, in a value that has changed."""
        if isinstance(as_passed, dict) and value is not MISSING:
            spellings = [key for key in as_passed if isinstance(value, Mapping) or isinstance(key, str)]
            own_keys = self._keys_by_spelling(value) if isinstance(value, Mapping) else {}
            keys = self._keys[id(value)] = [own_keys.get(key, key) for key in spellings]
            rows, parts = [field_of(value, key) for key in keys], [as_passed[key] for key in spellings]
            routes = [route and route.after(key) for key in keys]
        elif isinstance(value, list | tuple) and isinstance(as_passed, list) and _holds_containers(as_passed):
            is_same_length = len(value) == len(as_passed)
            routes = [route and route.rows] * len(as_passed)
            current = [encode_content(self._as_decoded(item, routes[0])) for item in value]
            sources = match_rows(current, list(map(encode_content, as_passed)), may_stay=is_same_length)
            keep_changed_rows(sources, len(value) if is_same_length else 0)
            rows, parts = [MISSING if source is None else value[source] for source in sources], as_passed
        else:
            return
        self._rows[id(value)] = value, rows
        for row, part, inner in zip(rows, parts, routes, strict=True):
            self._realign(row, part, inner)

    def _as_decoded(self, value: Any, route: Route | None = None) -> Any:
        """The value as a message gives it, or None if it cannot be in a tree."""
        message = self._encoder.encode(value, route)
        return _decode_plainly(message) if message else None

    def _keys_by_spelling(self, mapping: Mapping[Any, Any]) -> dict[Any, Any]:
        """A key such as a date is something else in a message."""
        keys = dict.fromkeys(mapping)
        return dict(zip(self._as_decoded(keys) or (), keys, strict=False))


def _holds_containers(rows: list[Any]) -> bool:
    return any(isinstance(row, dict | list) for row in rows)
