"""The careful way to pass values: checks each against its shape, and makes a graph of them.

Packing a value gives its *content*: plain data in which each container that is reached by a reference is an extension
that names a node. Those wait in a queue, so no depth needs recursion. A content is exactly what the guest would write
for the same value, which is how refill.py finds changes.
"""

from __future__ import annotations

import reprlib
from collections import deque
from collections.abc import Iterable, Mapping, Set
from typing import TYPE_CHECKING, Any

from msgspec.msgpack import Ext

from ...abi import transfer as t
from ...abi.shapes import Shape
from ...base.errors import HeapExhaustedError
from ...base.source import encode
from ..arrays import as_list, in_batches, items_of
from ..crossing import BATCH, OBJECT_BYTES
from ..numbers import MISFITS, as_int, concerning, wrong_type
from ..opaque import Handle, Symbol
from ..scalars import as_text, converted, has_standard_text, is_of, scalar_converter
from . import extensions
from .buffers import Placed, check_format
from .dynamic import is_array, is_dynamic_map, plain_scalar
from .extensions import REFERENCE, encode_content
from .keys import can_be_key, check_spelling, distinct, keys_in_order
from .misfits import FAILURES, Misfit, at_step, naming_null, path_to
from .nodes import NODE_BYTES, RECORDS, SEQUENCES, Node, has_cycle
from .records import MISSING, declared_fields, field_of, is_record

if TYPE_CHECKING:
    from .steps import Transfer

_PLAIN_TYPES = frozenset((str, int, float, bool, dict, list, type(None)))
_NODE_CODES = {t.SHAPE_MAP: t.EXT_MAP_NODE, t.SHAPE_SET: t.EXT_SET_NODE, **dict.fromkeys(RECORDS, t.EXT_RECORD_NODE)}


class Packer:
    """Makes one message. `known` are nodes that the guest has already, which stay themselves wherever they are met."""

    def __init__(self, transfer: Transfer, known: Iterable[Node] = ()) -> None:
        self._crossing = transfer.crossing
        self._offsets = transfer.prepared.offsets
        self._convert = transfer.crossing.instance.options.convert
        self._next_number = transfer.node_count
        self._by_value = {(id(node.value), node.shape): node for node in known}
        self._converted: dict[int, tuple[object, object]] = {}  # By id. Each original is held, so it keeps that id.
        self._waiting: deque[Node] = deque()
        self._holder: Node | None = None
        self._edges: dict[int, list[int]] = {}  # Between dynamic values.
        self._meets_twice = False
        self.packed: list[Node] = []  # Each has its content, unless it is placed.

    def pack(self, shape: Shape, value: Any) -> Any:
        """The content of a value, after packing all the nodes that it leads to. Raises Misfit."""
        self._holder = None
        try:
            content = self._pack(shape, value)
        except MISFITS as error:
            raise Misfit(error) from None
        self._pack_waiting(content)
        return content

    def pack_node(self, node: Node) -> None:
        """Packs a known node, unless it has been reached."""
        if not node.is_reached:
            self._reach(node)
            self._pack_waiting(root=None)

    def _pack_waiting(self, root: Any) -> None:
        while self._waiting:
            node = self._holder = self._waiting.popleft()
            self._crossing.count_work(1)
            try:
                node.content = None if node.placed else self._content(node)
            except FAILURES as error:
                misfit = error if isinstance(error, Misfit) else Misfit(error)
                misfit.path += path_to(node, root)
                raise misfit from None
        self._holder = None
        if self._meets_twice and has_cycle(self._edges):
            raise Misfit(TypeError("a list or a dict that contains itself cannot pass to a program"))

    def _pack(self, shape: Shape, value: Any) -> Any:
        if type(value) not in _PLAIN_TYPES:
            value = self._stand_in(value)
        kind = shape.kind
        if shape.number:
            return scalar_converter(shape.number)(value)
        if kind == t.SHAPE_STRING:
            return self._text(value if type(value) is str else as_text(value))
        if kind == t.SHAPE_STRUCT:
            return self._struct(shape, value)
        if kind == t.SHAPE_DYNAMIC:
            return self._dynamic(shape, value)
        if kind == t.SHAPE_TUPLE:
            return self._key_fields(shape, value)
        if kind == t.SHAPE_ARRAY:
            return self._array(shape, value)
        return None if value is None and kind == t.SHAPE_OBJECT else self._typed_node(shape, value)

    def _stand_in(self, value: Any) -> Any:
        if id(value) in self._converted:
            return self._converted[id(value)][1]
        other = converted(value, self._convert)
        if other is not value:
            self._converted[id(value)] = value, other
        return other

    def _text(self, text: str) -> Any:
        if len(text) <= t.SHORT_TEXT_BYTES:
            if text.isascii():
                return text
            if len(spelling := encode(text)) <= t.SHORT_TEXT_BYTES:
                return Ext(t.EXT_TEXT, spelling)
        return Ext(t.EXT_TEXT_AT, extensions.WORD.pack(self._crossing.long_string(text)))

    def _struct(self, shape: Shape, record: Any) -> dict[str, Any]:
        if type(record) is not dict and not is_record(record):
            raise wrong_type(f"a dict or an object for {shape.name}", record)
        self._crossing.count_work(len(shape.fields))
        content: dict[str, Any] = {}
        for name, (_, field) in shape.fields.items():
            try:
                value = field_of(record, name)
                if (value is None or value is MISSING) and field.is_nullable:
                    content[name] = None
                elif value is MISSING:
                    raise TypeError(f"{shape.name} needs this field, and the {type(record).__name__} lacks it")
                else:
                    content[name] = self._pack(field, value)
            except FAILURES as error:
                raise at_step(name, error) from None
        return content

    def _key_fields(self, shape: Shape, key: Any) -> list[Any]:
        if not isinstance(key, tuple):
            raise wrong_type(f"a tuple for {shape.name}", key)
        if len(key) != len(shape.fields):
            raise TypeError(f"{shape.name} has the fields {list(shape.fields)}, not {len(key)} values")
        content = []
        for (name, (_, field)), value in zip(shape.fields.items(), key, strict=True):
            try:
                content.append(self._pack(field, value))
            except MISFITS as error:
                raise concerning(f"field {name}", error) from None
        return content

    def _array(self, shape: Shape, value: Any) -> list[Any]:
        items = items_of(value, are_numbers=shape.part.number is not None)
        if len(items) != shape.length:
            raise TypeError(f"expected {shape.length} elements, not {len(items)}")
        return self._rows(shape.part, self._listed(shape.part, items))

    def _listed(self, element: Shape, items: Any) -> list[Any]:
        """The items of any sequence, as they are now."""
        self._check_room(len(items) * element.size)
        self._crossing.spend(len(items) * OBJECT_BYTES // 2)
        if isinstance(items, memoryview) and element.number:
            check_format(items, element.number)
            return as_list(items)
        return [item for _, batch in in_batches(self._crossing, items, len(items)) for item in batch]

    def _check_room(self, size: int) -> None:
        if size > self._crossing.instance.map.mem_size:
            raise HeapExhaustedError(f"Heap exhausted: need {size} bytes")

    def _rows(self, element: Shape, items: list[Any]) -> list[Any]:
        content: list[Any] = []
        for rows in self._crossing.batches(len(items)):
            batch = items[rows.start : rows.stop]
            if _are_plain_numbers(element, batch):
                content += batch
                continue
            try:
                for item in batch:
                    content.append(self._pack(element, item))
            except FAILURES as error:
                raise at_step(len(content), naming_null(items[len(content)], len(content), error)) from None
        return content

    def _typed_node(self, shape: Shape, value: Any) -> Any:
        node = self._by_value.get((id(value), shape))
        if node and shape.kind == t.SHAPE_VIEW and not node.is_reached and node.length != len(value):
            node = None  # A host function has resized it, which the guest's array cannot follow.
        if not node:
            items = self._checked_items(shape, value)
            if shape.kind == t.SHAPE_VIEW and not len(items):
                return []
            node = self._new_node(shape, value, len(items) if shape.kind == t.SHAPE_VIEW else 0)
            if isinstance(items, memoryview) and shape.part.number and shape.kind != t.SHAPE_HEAP:
                node.placed = Placed(self._crossing, items, shape.part.number, may_share=shape.kind == t.SHAPE_VIEW)
        self._reach(node)
        if node.placed:
            return Ext(t.EXT_PLACED, REFERENCE.pack(node.number, len(node.placed.buffer), node.placed.start))
        return self._reference(_NODE_CODES.get(shape.kind, t.EXT_LIST_NODE), node)

    def _checked_items(self, shape: Shape, value: Any) -> Any:
        """Raises TypeError unless the value is the right sort of container. Returns a sequence's items."""
        if shape.kind in SEQUENCES or (shape.kind == t.SHAPE_SET and not isinstance(value, Set)):
            return value if isinstance(value, set | frozenset) else items_of(value, shape.part.number is not None)
        if shape.kind == t.SHAPE_MAP and not isinstance(value, Mapping):
            raise wrong_type("a dict", value)
        return ()

    def _new_node(self, shape: Shape, value: Any, length: int) -> Node:
        self._crossing.spend(NODE_BYTES)  # An attribute may make a new object each time, without end.
        node = self._by_value[id(value), shape] = Node(self._next_number, shape, value, length)
        self._next_number += 1
        return node

    def _reach(self, node: Node) -> None:
        if not node.is_reached:
            node.is_reached, node.holder = True, self._holder
            self._waiting.append(node)
            self.packed.append(node)

    def _reference(self, code: int, node: Node) -> Ext:
        return Ext(code, REFERENCE.pack(node.number, node.length, self._offsets[node.shape]))

    def _content(self, node: Node) -> Any:
        shape, value = node.shape, node.value
        if shape.kind in RECORDS:
            return self._struct(shape.part, value)
        if shape.kind == t.SHAPE_DYNAMIC:
            return self._pairs(shape, shape, node) if is_dynamic_map(value) else self._rows(shape, node.items)
        if shape.kind in SEQUENCES:
            node.items = self._listed(shape.part, self._checked_items(shape, value))
            if shape.kind == t.SHAPE_VIEW and len(node.items) != node.length:
                raise ValueError("the list changed its length while it was being passed")
            return self._rows(shape.part, node.items)
        self._checked_items(shape, value)
        key, *values = (slot.shape for slot in shape.part.fields.values())
        if values:
            node.items = list(value.items())
            return self._pairs(key, values[0], node)
        node.items = keys_in_order(value, node.items)
        return distinct([self._key(key, each) for each in node.items])

    def _key(self, shape: Shape, key: Any) -> Any:
        self._crossing.count_work(1)
        try:
            content = self._pack(shape, key)
            if shape.kind == t.SHAPE_DYNAMIC and not can_be_key(content):
                raise wrong_type("a key that is an int, a Fraction, a str or a bool", key)
            if isinstance(key, str) and not key.isascii():
                check_spelling(key)
            return content
        except MISFITS as error:
            raise concerning(f"the key {reprlib.repr(key)} itself", error) from None

    def _pairs(self, key_shape: Shape, value_shape: Shape, node: Node) -> list[Any]:
        content = []
        for key, value in node.items:
            content.append(self._key(key_shape, key))
            try:
                content.append(self._pack(value_shape, value))
            except FAILURES as error:
                raise at_step(key, error) from None
        distinct(content[::2])
        return content

    def _dynamic(self, shape: Shape, value: Any) -> Any:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int):
            return extensions.handle_extension(value) if isinstance(value, Handle) else as_int(value)
        if isinstance(value, float):
            return float(value)
        if isinstance(value, str):
            return extensions.symbol_extension(value) if isinstance(value, Symbol) else self._text(as_text(value))
        if isinstance(value, bytes | bytearray):
            return self._text(str(value, "utf-8", "surrogateescape"))
        if isinstance(value, list | tuple | set | frozenset) or is_dynamic_map(value) or is_array(value):
            return self._dynamic_node(shape, value)
        if is_of(value, "fractions", "Fraction") or is_of(value, "decimal", "Decimal"):
            return extensions.rational_extension(value)
        if has_standard_text(value):
            return self._text(as_text(value))
        return self._dynamic(shape, plain_scalar(value))

    def _dynamic_node(self, shape: Shape, value: Any) -> Ext:
        if node := self._by_value.get((id(value), shape)):
            self._meets_twice = True
        else:
            items = self._dynamic_items(shape, value)
            node = self._new_node(shape, value, len(items))
            node.items = items
            self._reach(node)
        if self._holder:
            self._edges.setdefault(self._holder.number, []).append(node.number)
        return self._reference(t.EXT_MAP_NODE if is_dynamic_map(value) else t.EXT_LIST_NODE, node)

    def _dynamic_items(self, shape: Shape, value: Any) -> list[Any]:
        if is_dynamic_map(value):
            return list((value if isinstance(value, Mapping) else declared_fields(value)).items())
        if not is_array(value):
            return self._listed(shape, value)
        self._check_room(len(value) * shape.size)
        by_position = getattr(value, "iloc", value)
        items: list[Any] = []
        has_large_rows = getattr(value, "ndim", 1) > 1 and getattr(value, "size", 0) > BATCH
        for rows in self._crossing.batches(len(value)):
            part = by_position[rows.start : rows.stop]
            items += list(part) if has_large_rows else part.tolist()  # A null or masked one becomes None.
        return items


def graph_message(nodes: Iterable[Node], root: Any = MISSING) -> bytes:
    """The message for the contents of these nodes, and of the root if there is one."""
    entries = [(node.number, node.content) for node in nodes if not node.placed]
    return encode_content(entries if root is MISSING else [(t.ENTRY_ROOT, root), *entries])


def _are_plain_numbers(element: Shape, batch: list[Any]) -> bool:
    """Whether the whole batch is its own content."""
    types = set(map(type, batch))
    if types == {float}:
        return element.kind in (t.SHAPE_FLOAT, t.SHAPE_DYNAMIC)
    takes_any_int = element.kind == t.SHAPE_DYNAMIC or (element.number and element.number.to_plain() == ("int",))
    return bool(types == {int} and takes_any_int and min(batch) >= -(1 << 63) and max(batch) < 1 << 63)
