"""The stored form of saved state, as docs/saved-state.md gives it. Nothing here trusts the bytes.

The values stay encoded, for guest code reads and writes them. They are decoded only for Chill's checks and for errors.
"""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import Callable, Iterator
from typing import Annotated, Any
from zlib import crc32

from msgspec import DecodeError, Meta, Raw, Struct
from msgspec.msgpack import Decoder, Ext, encode

from ...abi import state as s
from ...base.errors import HeapExhaustedError, StateError
from ..crossing import Budget

MAGIC, VERSION = b"CINSTATE", 1
_PREFIX = struct.Struct("<8sII")  # The magic, the version, and the CRC-32 of the rest.
NODE_NUMBER = struct.Struct("<I")
RATIONAL = struct.Struct("<qq")
UNDECODABLE = (DecodeError, UnicodeDecodeError, RecursionError, OverflowError)
_LONGEST_PATH, _LONGEST_KEY = 12, 40  # In an error: steps, and characters.

Word = Annotated[int, Meta(ge=-(1 << 63), le=(1 << 63) - 1)]
Number = Annotated[int, Meta(ge=0, lt=1 << 32)]
Extension = tuple[int, bytes]  # An extension value as `decode_value` gives it: its code and its data.


class Type(Struct, omit_defaults=True):
    """A row of the table of types. Its parts and fields name other rows."""

    kind: str
    name: str = ""
    parts: list[Number] = []
    length: Word = 0
    fields: dict[str, Number] = {}
    members: dict[str, Word] = {}


class Function(Struct, omit_defaults=True):
    """A row of the table of functions."""

    name: str
    captures: Number
    type: str = ""
    digest: Word = 0
    place: Word = 0


class Alias(Struct, array_like=True):
    """Says that a view shows elements of a global, which `base` names, or of another node."""

    node: Number
    type: Number
    base: Number | str
    base_type: Number
    path: list[Number | str]


class Document(Struct):
    """All that follows the prefix."""

    types: list[Type]
    globals: dict[str, Number]
    functions: list[Function | None]
    aliases: list[Alias]
    record_fields: list[bytes]
    random: Word
    values: Raw
    nodes: Raw


_decode_document = Decoder(Document).decode
split_nodes = Decoder(list[Raw]).decode
split_values = Decoder(dict[str, Raw]).decode
decode_value = Decoder(ext_hook=lambda code, data: (code, data.tobytes())).decode


def encode_value(value: Any) -> bytes:
    """The inverse of `decode_value`."""
    return encode(_with_extensions(value))


def _with_extensions(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_extensions, value))
    if isinstance(value, dict):
        return {name: _with_extensions(each) for name, each in value.items()}
    return Ext(*value) if isinstance(value, tuple) else value


def most_bytes(mem_size: int) -> int:
    """How large the state of a VM may be. It bounds the memory that the host spends on one."""
    return max(4 * mem_size, 1 << 26)


def check_size(size: int, mem_size: int) -> None:
    """Raises HeapExhaustedError for a state that is larger."""
    if size > most_bytes(mem_size):
        raise HeapExhaustedError(f"Heap exhausted: the saved state has more than {most_bytes(mem_size)} bytes")


def damaged(cause: object) -> StateError:
    """The error for data that no `save` has written."""
    return StateError(f"Cannot load the state: the data is damaged ({cause})")


def pack(document: Document) -> bytes:
    """The bytes that are stored."""
    body = encode(document)
    return _PREFIX.pack(MAGIC, VERSION, crc32(body)) + body


def unpack(data: bytes) -> Document:
    """The document in stored bytes. Raises StateError unless its tables are well formed."""
    if not data or not MAGIC.startswith(data[: len(MAGIC)]):
        raise StateError("Cannot load the state: the data is not from VM.save")
    if len(data) < _PREFIX.size:
        raise damaged("it is cut short")
    _, version, checksum = _PREFIX.unpack_from(data)
    if version != VERSION:
        message = f"Cannot load the state: its format has version {version}, and this cinbox reads version {VERSION}"
        raise StateError(message)
    body = memoryview(data)[_PREFIX.size :]
    if crc32(body) != checksum:
        raise damaged("its checksum is wrong, so it has been cut short or changed")
    try:
        document = _decode_document(body)
    except UNDECODABLE as error:
        raise damaged(error) from None
    named = [
        *(part for row in document.types for part in (*row.parts, *row.fields.values())),
        *document.globals.values(),
        *(row.captures for row in document.functions if row),
    ]
    if max(named, default=-1) >= len(document.types):
        raise damaged("it names a type that it lacks")
    return document


def node_of(value: Any) -> int | None:
    """The number of the node that a decoded value names, if it names one."""
    if type(value) is tuple and value[0] <= s.SAVED_TEXT and len(value[1]) == NODE_NUMBER.size:
        return int.from_bytes(value[1], "little")
    return None


def key_text(key: Any) -> str:
    """A key as a program would write it."""
    if isinstance(key, bytes | str):
        text = key if isinstance(key, str) else key.decode(errors="replace")
        return f'"{text[:_LONGEST_KEY]}"'
    if isinstance(key, tuple) and key[0] == s.SAVED_SYMBOL:
        return ":" + str(key[1][:_LONGEST_KEY], errors="replace")
    return str(key).lower() if isinstance(key, int) else "..."


def path_to(document: Document, is_sought: Callable[[Extension], bool], budget: Budget) -> str:
    """The shortest way from a global to an extension value, such as `players["ann"].items[2]`."""
    Trail = tuple[str, Any] | None  # The last step, and the trail before it.
    try:
        nodes, seen = split_nodes(document.nodes), set()
        waiting: deque[tuple[Any, Trail]] = deque(
            (value, (name, None)) for name, value in decode_value(document.values).items()
        )
        while waiting:
            value, trail = waiting.popleft()
            budget.count_work(1)
            code = 0
            if type(value) is tuple:
                if is_sought(value):
                    return _joined(trail)
                code, number = value[0], node_of(value)
                if number is None or number in seen:
                    continue
                seen.add(number)
                value = decode_value(nodes[number])
            waiting += ((part, (step, trail)) for step, part in _steps(code, value) if type(part) in _HOLDERS)
    except (*UNDECODABLE, LookupError, AttributeError, TypeError):  # The data is damaged as well.
        pass
    return "a value"


_HOLDERS = (tuple, list, dict)


def path_to_node(document: Document, node: int, budget: Budget) -> str:
    """The same for a node."""
    return path_to(document, lambda value: node_of(value) == node, budget)


def _steps(code: int, value: Any) -> Iterator[tuple[str, Any]]:
    if code == s.SAVED_FUNCTION:
        yield from ((f" -> {name}", part) for name, part in value[1].items())
    elif code == s.SAVED_CELL:
        yield "", value
    elif code == s.SAVED_MAP:
        for key, part in zip(value[::2], value[1::2], strict=False):
            yield "[a key]", key
            yield f"[{key_text(key)}]", part
    elif isinstance(value, dict):
        yield from ((f".{name}", part) for name, part in value.items())
    elif isinstance(value, list):
        yield from ((f"[{index}]", part) for index, part in enumerate(value) if type(part) in _HOLDERS)


def _joined(trail: Any) -> str:
    steps = []
    while trail:
        step, trail = trail
        steps.append(step)
    steps.reverse()
    if len(steps) > _LONGEST_PATH:
        steps[_LONGEST_PATH // 2 : -_LONGEST_PATH // 2] = [" ... "]
    return "".join(steps)
