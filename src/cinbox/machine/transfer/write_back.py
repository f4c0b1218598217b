"""After a call of the guest, copies what the program wrote to the caller's lists, dicts, objects and arrays.

The guest writes the contents that each node of the arguments was passed with, and those that the changed ones have now.
A row or a field counts as written if its bytes differ. Every other stays the very same Python object, and keeps
whatever a host function or another thread has done to it meanwhile.

A collection's items may have moved, so each is first matched with the one that was passed: by its key, or else by its
bytes. A container that cannot change, such as a tuple, is *replaced*: a copy takes the writes, and its place.
"""

from __future__ import annotations

from array import array
from collections import Counter
from itertools import compress
from typing import TYPE_CHECKING, Any

from msgspec import Raw
from msgspec.msgpack import Decoder

from ...abi import transfer as t
from ...abi.shapes import Shape
from ..crossing import OBJECT_BYTES
from ..numbers import NUMBERS
from ..scalars import converted
from .buffers import written_words
from .changes import Changes, removed_meanwhile, two_types
from .extensions import REFERENCE, decode_content, split_fields, split_rows
from .nodes import RECORDS, Node
from .origins import Origins
from .records import MISSING, field_of, is_frozen, is_writable_array, thawed
from .rows import keep_changed_rows, match_rows, referred_number, rows_of
from .steps import distrusting
from .unpacker import Unpacker, as_key

if TYPE_CHECKING:
    from .steps import Pieces, Transfer

_IN_PLACE = (t.SHAPE_STRUCT, t.SHAPE_ARRAY)


class WriteBack:
    """Ends one call. `origins` are the nodes of its arguments, or the means to find them."""

    def __init__(self, transfer: Transfer, origins: Origins | list[Node]) -> None:
        self._transfer = transfer
        self._crossing = transfer.crossing
        self._origins = origins
        self._changes = Changes(transfer.crossing)
        self._before: Pieces = {}
        self._after: Pieces = {}
        self._nodes: dict[int, Node] = {}
        self._changed: set[int] = set()
        self._replaced: set[int] = set()  # The nodes whose holders must be given their copies.

    def carry_out(self, result: Any, has_changed: bool) -> Any:
        """Copies all of the program's writes, or raises and copies none. Returns the result.

        That is given as NotImplemented if it is no tree. Then it may hold the caller's own containers.
        """
        if has_changed or result is NotImplemented:
            result = self._plan(result, has_changed)
        elif isinstance(self._origins, list):
            self._plan_buffers(self._origins)
        self._changes.commit()
        return result

    def _plan(self, result: Any, has_changed: bool) -> Any:
        transfer, origins = self._transfer, self._origins
        self._before = transfer.write_graph(t.STEP_WRITE_PASSED, t.OPTION_SHARED_VIEWS)
        if result is NotImplemented:
            self._after = transfer.write_graph(t.STEP_WRITE, t.OPTION_RESULT)
        if has_changed:
            self._after |= transfer.write_graph(t.STEP_WRITE_CHANGED, t.OPTION_SHARED_VIEWS)
        with distrusting(self._crossing.instance):
            self._changed = set(map(decode_content, self._before.get(t.ENTRY_CHANGED, ())))
            nodes = origins if isinstance(origins, list) else origins.nodes(transfer, self._before)
            self._nodes = {node.number: node for node in nodes}
            return self._plan_nodes(result)

    def _plan_nodes(self, result: Any) -> Any:
        nodes, present = self._nodes, {}
        for number, node in nodes.items():
            if node.value is not MISSING:
                present[number] = node
            elif number in self._changed:
                raise removed_meanwhile()
            else:  # If the program has kept it somewhere, it is a new container there.
                self._after[number] = self._before.get(number, [])
        self._unpacker = Unpacker(self._transfer, self._after, present)
        self._plan_buffers(list(nodes.values()))
        written = [nodes[number] for number in sorted(self._with_holders_of_replaced())]
        for node in written:
            self._crossing.count_work(1)
            if not node.placed:
                self._plan_node(node)
        for identity, count in Counter(id(node.value) for node in written).items():
            if count > 1 and identity in self._changes.edited:
                raise two_types(next(node.value for node in written if id(node.value) == identity))
        if result is NotImplemented:
            for node in present.values():  # A tuple cannot stand for a list in the result.
                node.value = node.value if node.placed else thawed(node.shape, node.value)
            result = self._unpacker.value(self._after[t.ENTRY_ROOT][0])
        self._unpacker.finish()
        return result

    def _plan_buffers(self, nodes: list[Node]) -> None:
        for node in nodes:
            if placed := node.placed:
                if node.number in self._changed:  # A list has left the storage that it was given.
                    _, placed.count, placed.start = REFERENCE.unpack(decode_content(self._after[node.number][0]).data)
                    if placed.count != len(placed.buffer):
                        if not placed.buffer.readonly:
                            raise _array_cannot_take("list")
                        node.value = placed.numbers()
                self._changes.write_buffer(placed)

    def _with_holders_of_replaced(self) -> set[int]:
        """Gives each changed container that takes no writes a copy. Returns all changed nodes, and their holders."""
        written, holders = set(self._changed), None
        waiting = [number for number in written if not self._nodes[number].placed]
        for number in waiting:
            node = self._nodes[number]
            if number not in self._changed and _has_rows_that_take_writes(node):
                continue
            origin, node.value = node.value, thawed(node.shape, node.value)
            if node.value is origin or is_frozen(origin):  # A record that is frozen stays where it is.
                continue
            self._replaced.add(number)
            holders = self._holders() if holders is None else holders
            waiting += holders.get(number, set()) - written
            written |= holders.get(number, set())
        return written

    def _holders(self) -> dict[int, set[int]]:
        """For each node, those that referred to it when they were passed."""
        holders: dict[int, set[int]] = {}

        def note(code: int, data: memoryview) -> None:
            if code >= t.EXT_PLACED:
                holders.setdefault(REFERENCE.unpack(data)[0], set()).add(holder)

        visit = Decoder(ext_hook=note).decode
        for holder in self._unpacker.nodes:
            for piece in self._before.get(holder, ()):
                self._crossing.count_work(len(piece))
                visit(piece)
        return holders

    def _plan_node(self, node: Node) -> None:
        shape, before = node.shape, self._before.get(node.number, [])
        after = self._after.get(node.number, []) if node.number in self._changed else before
        if shape.kind in RECORDS:
            self._plan_fields(shape.part, node.value, before[0], after[0])
        elif shape.kind >= t.SHAPE_SET:
            self._plan_table(node, self._rows(before), self._rows(after))
        elif shape.part.number and (shape.kind == t.SHAPE_VIEW or self._is_like_array(node, after)):
            self._plan_numbers(node, before, after)
        elif shape.kind == t.SHAPE_VIEW:
            self._plan_rows(shape.part, node.value, node.items, self._rows(before), self._rows(after))
        else:
            self._plan_list(node, self._rows(before), self._rows(after))

    def _is_like_array(self, node: Node, after: list[Raw]) -> bool:
        """Whether a list of numbers has kept its length, and holds no object that would be lost if its rows moved."""
        assert node.shape.part.number
        if node.shape.kind != t.SHAPE_LIST or not after:
            return False
        length = (len(after) - 1) * t.PIECE_ITEMS + len(split_rows(after[-1]))
        return length == len(node.items) and set(map(type, node.items)) == {NUMBERS[node.shape.part.number.name].type}

    def _rows(self, pieces: list[Raw]) -> list[bytes]:
        rows: list[bytes] = []
        for piece in pieces:
            rows += map(bytes, split_rows(piece))
            self._crossing.count_work(len(piece))
        self._crossing.spend(len(rows) * 3 * OBJECT_BYTES)
        return rows

    def _updated(self, shape: Shape, item: Any, old: Raw | bytes, new: Raw | bytes) -> Any:
        """Plans the writes within a row or a field that holds `item`. Returns what it is to hold, or else MISSING."""
        if old == new and not (self._replaced and shape.holds_nodes):
            return MISSING
        if shape.kind not in _IN_PLACE:
            is_written = old != new or referred_number(new) in self._replaced
            return self._unpacker.value(new) if is_written else MISSING
        if item is MISSING or item is None:
            raise removed_meanwhile()
        if type(item) is not dict:
            item = converted(item, self._crossing.instance.options.convert)
        target, planned = thawed(shape, item), len(self._changes)
        if shape.kind == t.SHAPE_STRUCT:
            self._plan_fields(shape, target, old, new)
        else:
            self._plan_rows(shape.part, target, list(target), split_rows(old), split_rows(new))
        return MISSING if target is item or planned == len(self._changes) or is_frozen(item) else target

    def _plan_fields(self, struct: Shape, record: Any, before: Raw | bytes, after: Raw | bytes) -> None:
        old, new, values = split_fields(before), split_fields(after), {}
        for name, (_, field) in struct.fields.items():
            if old[name] != new[name] or self._replaced:
                value = self._updated(field, field_of(record, name), old[name], new[name])
                if value is not MISSING:
                    values[name] = value
        if values:
            self._changes.set_fields(record, values)

    def _plan_numbers(self, node: Node, before: list[Raw], after: list[Raw]) -> None:
        """The same as `_plan_rows`, a piece at a time."""
        assert node.shape.part.number
        code = NUMBERS[node.shape.part.number.name].format
        for first, old, new in zip(range(0, len(after) * t.PIECE_ITEMS, t.PIECE_ITEMS), before, after, strict=True):
            self._crossing.count_work(t.PIECE_ITEMS)
            if old == new:
                continue
            numbers = decode_content(new)
            rows = range(first, first + len(numbers))
            written = written_words(
                *(memoryview(array(code, each)).cast("B") for each in (decode_content(old), numbers))
            )
            if all(written):
                self._changes.set_rows(node.value, rows, numbers)
            else:
                self._changes.set_rows(node.value, list(compress(rows, written)), list(compress(numbers, written)))

    def _plan_rows(self, element: Shape, container: Any, items: list[Any], old: list[Any], new: list[Any]) -> None:
        """For an array, whose rows stay where they are."""
        rows, values = [], []
        for row, (old_row, new_row) in enumerate(zip(old, new, strict=True)):
            if element.is_node and old_row != new_row and is_writable_array(container):
                value = self._detached(element, new_row)
            else:
                value = self._updated(element, items[row] if row < len(items) else MISSING, old_row, new_row)
            if value is not MISSING:
                rows.append(row)
                values.append(value)
        self._changes.set_rows(container, rows, values)

    def _detached(self, shape: Shape, content: Raw | bytes) -> Any:
        """A value to copy into a NumPy array. A row of that would change under it, and so is given as a new list."""
        number = referred_number(content) if shape.kind == t.SHAPE_VIEW else None
        if number is None or number not in self._nodes:
            return self._unpacker.whole(content)
        if placed := self._nodes[number].placed:
            return placed.numbers()
        pieces = (self._after if number in self._changed else self._before)[number]
        return [self._detached(shape.part, row) for row in rows_of(pieces)]

    def _kept(self, shape: Shape, item: Any, old: bytes, new: bytes) -> Any:
        """An item that was passed, or what is to stand in its place."""
        updated = self._updated(shape, item, old, new)
        if updated is not MISSING:
            return updated
        return self._unpacker.value(new) if item is MISSING else item

    def _plan_list(self, node: Node, old: list[bytes], new: list[bytes]) -> None:
        element, container, passed = node.shape.part, node.value, node.items
        is_heap = node.shape.kind == t.SHAPE_HEAP
        sources = match_rows(old, new)
        if is_heap and len(old) == len(new) and None not in sources:
            sources, new = list(range(len(old))), old
        if element.kind == t.SHAPE_STRUCT and not is_heap:
            keep_changed_rows(sources, len(old))

        items = []
        for source, content in zip(sources, new, strict=True):
            self._crossing.count_work(1)
            if source is None:
                items.append(self._unpacker.value(content))
            else:
                items.append(self._kept(element, passed[source], old[source], content))
        rows = [
            row
            for row, (item, was) in enumerate(zip(items, passed, strict=False))
            if item is not was and not (was is MISSING and old[row] == new[row])
        ]
        if len(items) != len(passed) and not hasattr(container, "extend"):
            raise _array_cannot_take("heap" if is_heap else "list")
        if len(items) < len(passed) != len(container):
            raise ValueError("the program removed items from a list whose length changed during the call")
        self._changes.set_rows(container, rows, [items[row] for row in rows])
        self._changes.edit(container, passed[len(items) :], items[len(passed) :])

    def _plan_table(self, node: Node, old: list[bytes], new: list[bytes]) -> None:
        is_map = node.shape.kind == t.SHAPE_MAP
        stride = 2 if is_map else 1
        keys = [key for key, _ in node.items] if is_map else node.items
        old_rows = {key: row for row, key in enumerate(old[::stride])}
        added, staying = [], set()
        last = -1  # The old row of the last key that is still in its place. Later ones were removed and added again.
        for row, content in enumerate(new[::stride]):
            self._crossing.count_work(1)
            source = old_rows.get(content)
            if source is not None and source > last:
                staying.add(last := source)
            else:
                last = len(keys)
            key = as_key(self._unpacker.value(content)) if source is None else keys[source]
            if not is_map:
                added += [] if source in staying else [key]
            elif source is None:
                added.append((key, self._unpacker.value(new[2 * row + 1])))
            else:
                entry = (
                    node.shape.part.fields["value"].shape,
                    node.items[source][1],
                    old[2 * source + 1],
                    new[2 * row + 1],
                )
                value = self._updated(*entry) if source in staying else self._kept(*entry)
                added += [] if value is MISSING else [(key, value)]
        self._changes.edit(node.value, [key for row, key in enumerate(keys) if row not in staying], added)


def _has_rows_that_take_writes(node: Node) -> bool:
    """Whether it is a sequence of dicts as structs. Even a tuple of those stays, if only what they hold is replaced."""
    return node.shape.part.kind == t.SHAPE_STRUCT and bool(node.items) and all(type(row) is dict for row in node.items)


def _array_cannot_take(noun: str) -> ValueError:
    return ValueError(f"the program changed a {noun} in a way that an array cannot take")
