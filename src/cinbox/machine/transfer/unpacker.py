"""Makes Python's values from the graphs that a guest writes.

A reference to a new node gives an empty container at once, and `finish` fills those in a loop, a piece at a time. So
sharing and cycles are kept, any depth will do, and the clock is looked at often.
"""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any

from msgspec import Raw
from msgspec.msgpack import Decoder

from ...abi import transfer as t
from ...base.errors import RunError
from ..crossing import BATCH
from .extensions import REFERENCE, WORD, simple_extension
from .nodes import Node, has_cycle

if TYPE_CHECKING:
    from .steps import Pieces, Transfer

_EMPTY: dict[int, type] = {t.EXT_LIST_NODE: list, t.EXT_RECORD_NODE: dict, t.EXT_MAP_NODE: dict, t.EXT_SET_NODE: set}


class Unpacker:
    """`nodes` are those that have a Python value, by number. `pieces` has the contents of any others."""

    def __init__(self, transfer: Transfer, pieces: Pieces, nodes: dict[int, Node] | None = None) -> None:
        self._crossing = transfer.crossing
        self._shapes = transfer.prepared.shapes_by_offset
        self.pieces = pieces
        self.nodes = nodes or {}
        self._waiting: deque[tuple[Node, int]] = deque()
        self._filling: Node | None = None
        self._edges: dict[int, list[int]] = {}  # Between dynamic values.
        self._meets_twice = False
        self.value = Decoder(ext_hook=self._extension).decode  # New containers in it are empty until `finish`.

    def _extension(self, code: int, data: memoryview) -> Any:
        if code >= t.EXT_PLACED:
            return self._node(code, *REFERENCE.unpack(data)).value
        if code == t.EXT_TEXT:
            return str(data, "utf-8", "surrogateescape")
        if code == t.EXT_TEXT_AT:
            return self._crossing.text(*WORD.unpack(data))
        return simple_extension(code, data)

    def _node(self, code: int, number: int, length: int, offset: int) -> Node:
        if node := self.nodes.get(number):
            self._meets_twice = True
        else:
            node = self.nodes[number] = Node(number, self._shapes[offset], _EMPTY[code](), length)
            self._waiting.append((node, code))
        if self._filling and node.shape.kind == t.SHAPE_DYNAMIC:
            self._edges.setdefault(self._filling.number, []).append(number)
        return node

    def whole(self, content: Raw | bytes) -> Any:
        """The value of a content, with all that it leads to."""
        value = self.value(content)
        self.finish()
        return value

    def finish(self) -> None:
        """Fills each container that is still empty."""
        while self._waiting:
            node, code = self._waiting.popleft()
            self._filling = node
            for piece in self.pieces.get(node.number, ()):
                items = self.value(piece)
                self._crossing.count_work(len(items) + 1)
                if code == t.EXT_LIST_NODE:
                    node.value += items
                elif code == t.EXT_RECORD_NODE:
                    node.value.update(items)
                else:
                    self._add_keys(node, items)
        self._filling = None
        if self._meets_twice and has_cycle(self._edges):
            raise RunError("A list or a map that contains itself cannot pass to Python")

    def _add_keys(self, node: Node, items: list[Any]) -> None:
        self._crossing.count_work(BATCH)  # A program can choose keys whose hashes collide.
        container = node.value
        if isinstance(container, set):
            keys = list(map(as_key, items))
            node.items = node.items or []
            node.items += keys
            container.update(keys)
            return
        for key, value in zip(items[::2], items[1::2], strict=True):
            if isinstance(key, list | dict):
                if node.shape.kind == t.SHAPE_DYNAMIC:
                    raise RunError("A map with a list or a map for a key cannot pass to Python")
                key = as_key(key)
            if key in container:
                raise RunError(f"A map cannot pass to Python, where two of its keys would both be {str(key)[:100]}")
            container[key] = value


def as_key(key: Any) -> Any:
    """A struct that is a key is a tuple."""
    return tuple(map(as_key, key)) if isinstance(key, list) else key
