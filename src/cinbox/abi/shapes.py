"""A signature as *shapes*: what both sides of a transfer need to know of each type.

The host walks these objects, and the guest walks the same as packed words (abi/transfer.py). So no code is compiled for
a type. Each type of a signature has one shape, and shapes may lead back to themselves.

A CMS file may declare any signature, so making the shapes also checks that its kinds make sense.
"""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from ..base.errors import RunError
from ..base.source import encode
from . import transfer as t
from .collections import ENTRY_KEY
from .dynamic import VALUE_BYTES
from .layout import MAX_LAYOUT_WORDS, WORD, reference_layout, round_up
from .signatures import (
    ArrayKind,
    CollectionKind,
    Kind,
    NamedKind,
    ObjectKind,
    OpaqueKind,
    RangeKind,
    Signature,
    StructKind,
    ViewKind,
)

_MOST_DEPTH = 100
_NUMBERS = {"int": t.SHAPE_INT, "float": t.SHAPE_FLOAT, "bool": t.SHAPE_BOOL}
_COLLECTIONS = {"list": t.SHAPE_LIST, "heap": t.SHAPE_HEAP, "set": t.SHAPE_SET, "map": t.SHAPE_MAP}
_KEY_LETTERS = {t.SHAPE_INT: "i", t.SHAPE_BOOL: "i", t.SHAPE_STRING: "s"}


class Slot(NamedTuple):
    """Where a field lies in its struct, or an argument in the mailbox."""

    offset: int
    shape: Shape


class Shape:
    """One type. Its `kind` is one of the SHAPE constants."""

    part: Shape  # The element, the struct that is referred to, or the entry of a map or a set.

    def __init__(self, kind: int, size: int = WORD, references: Iterable[int] = ()) -> None:
        self.kind = kind
        self.size = size
        self.references = tuple(references)  # Which of its words the collector must follow.
        self.name = ""  # Of a struct.
        self.fields: dict[str, Slot] = {}
        self.length = 0  # Of a fixed array.
        self.number: Kind | None = None  # If it is an int, a float or a bool.
        self.helpers = ""  # What the names of a heap's helpers start with.
        self.letters = ""  # Of a struct that is a key, as collections/keys.cin takes them.
        self.order: Shape | None = None  # Of a heap in saved state.
        self.is_linked = False  # For a view: whether its elements may lead back to it.
        self.is_node = kind >= t.SHAPE_REFERENCE
        self.holds_nodes = self.is_node  # Whether it refers to one, or a part that it has in place does.

    @property
    def is_nullable(self) -> bool:
        """Whether a field of this shape may be missing or None."""
        return self.kind in (t.SHAPE_STRING, t.SHAPE_OBJECT)

    @property
    def layout(self) -> int:
        """How the collector is told about an object that holds such values."""
        if self.kind == t.SHAPE_ARRAY:
            return self.part.layout
        return reference_layout(self.size // WORD, list(self.references))


def _fields_in_place(kind: int, name: str, size: int, fields: dict[str, Slot]) -> Shape:
    references = (offset // WORD + word for offset, field in fields.values() for word in field.references)
    shape = Shape(kind, size, references)
    shape.name, shape.fields = name, fields
    shape.holds_nodes = any(field.holds_nodes for _, field in fields.values())
    return shape


def _side_by_side(start: int, shapes: dict[str, Shape]) -> Shape:
    fields, size = {}, start
    for name, shape in shapes.items():
        fields[name] = Slot(size, shape)
        size += shape.size
    return _fields_in_place(t.SHAPE_TUPLE, "", size, fields)


def _cannot_pass(kind: Kind, cause: str = "", hint: str | None = None) -> RunError:
    name = kind.type_name if isinstance(kind, StructKind | OpaqueKind) else kind.name
    return RunError(f"A value of type {name} cannot pass between Python and a program{cause}", hint=hint)


class Shapes:
    """The shapes of one signature. Making them raises RunError if one of its types cannot pass."""

    def __init__(self, signature: Signature) -> None:
        self._definitions = signature.definitions
        self._made: dict[Kind, Shape] = {}
        self._references: dict[Kind, Shape] = {}
        self._unresolved: deque[tuple[Shape, Kind]] = deque()  # Nodes, each with the kind that has its parts.

        # The address for a struct result comes before the arguments.
        start = WORD if isinstance(signature.result, StructKind) else 0
        parameters = {str(number): self._passed(kind) for number, kind in enumerate(signature.parameters, 1)}
        self.arguments = _side_by_side(start, parameters)
        self.result = Shape(t.SHAPE_VOID, 0) if signature.result.name == "void" else self._passed(signature.result)
        while self._unresolved:
            self._resolve(*self._unresolved.popleft())

    def _passed(self, kind: Kind) -> Shape:
        if not isinstance(kind, StructKind):
            return self._shape(kind)
        if kind not in self._references:
            self._references[kind] = self._node(t.SHAPE_REFERENCE, kind)
        return self._references[kind]

    def _shape(self, kind: Kind) -> Shape:
        if kind not in self._made:
            if _depth(kind) > _MOST_DEPTH:
                raise _cannot_pass(kind)
            shape = self._made[kind] = self._new_shape(kind)
            if shape.size <= 0 or shape.size % WORD:
                raise _cannot_pass(kind)
        return self._made[kind]

    def _new_shape(self, kind: Kind) -> Shape:
        if kind.name in _NUMBERS:
            is_unsigned = isinstance(kind, RangeKind) and kind.least >= 0
            number = Shape(t.SHAPE_UNSIGNED if is_unsigned else _NUMBERS[kind.name])
            number.number = kind
            return number
        if kind.name == "string":
            return Shape(t.SHAPE_STRING, WORD, [0])
        if kind.name == "dynamic":
            return Shape(t.SHAPE_DYNAMIC, VALUE_BYTES, [0])
        if isinstance(kind, StructKind):
            return self._struct(kind)
        if isinstance(kind, ArrayKind):
            return self._array(kind)
        if isinstance(kind, ViewKind):
            return self._node(t.SHAPE_VIEW, kind.element, 2 * WORD)
        if isinstance(kind, NamedKind):
            return self._defined(self._definitions[kind.number])
        raise _cannot_pass(kind)

    def _struct(self, kind: StructKind) -> Shape:
        fields = {field.name: Slot(field.offset, self._shape(field.kind)) for field in kind.fields}
        if any(offset % WORD or offset + field.size > kind.size for offset, field in fields.values()):
            raise _cannot_pass(kind)
        return _fields_in_place(t.SHAPE_STRUCT, kind.type_name, kind.size, fields)

    def _array(self, kind: ArrayKind) -> Shape:
        element = self._shape(kind.element)
        size = kind.length * element.size
        starts = range(0, min(size // WORD, MAX_LAYOUT_WORDS + 1), element.size // WORD)
        shape = Shape(t.SHAPE_ARRAY, size, (start + word for start in starts for word in element.references))
        shape.part, shape.length, shape.holds_nodes = element, kind.length, element.holds_nodes
        return shape

    def _defined(self, definition: Kind) -> Shape:
        if isinstance(definition, ObjectKind):
            return self._node(t.SHAPE_OBJECT, definition.body)
        if isinstance(definition, CollectionKind):
            return self._node(_COLLECTIONS[definition.noun], definition)
        if isinstance(definition, OpaqueKind):
            cause = ": a function value is code of the program, which only the program can hold or call"
            hint = "keep it in the program, and pass a name or a number that selects it; or use an extern function"
            raise _cannot_pass(definition, cause, hint)
        raise _cannot_pass(definition)

    def _node(self, kind: int, parts: Kind, size: int = WORD) -> Shape:
        """A shape whose parts are found later, since they may include it."""
        shape = Shape(kind, size, [0])
        self._unresolved.append((shape, parts))
        return shape

    def _resolve(self, shape: Shape, parts: Kind) -> None:
        if shape.kind == t.SHAPE_VIEW and isinstance(parts, NamedKind):
            definition = self._definitions[parts.number]
            shape.is_linked = definition.name in ("struct", "array")
            shape.part = self._shape(definition if shape.is_linked else parts)
        elif shape.kind < t.SHAPE_LIST or not isinstance(parts, CollectionKind):
            shape.part = self._shape(parts)
        elif shape.kind in (t.SHAPE_LIST, t.SHAPE_HEAP):
            shape.part, shape.helpers = self._shape(parts.arguments[0]), parts.helpers
        else:
            key, *values = map(self._shape, parts.arguments)
            shape.part = _side_by_side(ENTRY_KEY, dict(zip(("key", "value"), (_as_key(key), *values), strict=False)))


def _as_key(shape: Shape) -> Shape:
    if shape.kind == t.SHAPE_STRUCT:
        fields = {name: Slot(offset, _as_key(field)) for name, (offset, field) in shape.fields.items()}
        key = _fields_in_place(t.SHAPE_TUPLE, shape.name, shape.size, fields)
        key.letters = _key_letters(key)
        return key
    if shape.kind not in _KEY_LETTERS:
        cause = "an object is a dict in Python, and a dict cannot be a key"
        message = f"A map or a set with objects as keys cannot pass between Python and a program: {cause}"
        raise RunError(message, hint="pass a list of the objects, or use a number or a string as the key")
    return shape


def _key_letters(key: Shape) -> str:
    if key.kind != t.SHAPE_TUPLE:
        return _KEY_LETTERS[key.kind]
    return "".join(_key_letters(field) for _, field in key.fields.values()) or "-"


def _depth(kind: Kind) -> int:
    """How deeply the tuples of its plain form nest. A tuple that occurs many times on one level is visited once."""
    level, depth = [kind.to_plain()], 0
    while True:
        inner = {id(part): part for outer in level for part in outer if isinstance(part, tuple)}
        if not inner:
            return depth
        level, depth = list(inner.values()), depth + 1


def reached_from(*roots: Shape) -> list[Shape]:
    """These shapes and all that they lead to, each once."""
    found = dict.fromkeys(roots)
    waiting = list(found)
    for shape in waiting:
        for part in [shape.part] if hasattr(shape, "part") else [field for _, field in shape.fields.values()]:
            if part not in found:
                found[part] = None
                waiting.append(part)
    return waiting


def pack_shapes(*roots: Shape) -> tuple[bytes, dict[Shape, int]]:
    """The words that the guest walks, and the offset in them of each shape that these lead to."""
    records: dict[Shape | str, list[int | Shape | str]] = {shape: _words_of(shape) for shape in reached_from(*roots)}
    texts = {word: _text_bytes(word) for record in records.values() for word in record if isinstance(word, str)}
    offsets: dict[Shape | str, int] = {}
    size = 0
    for subject, record in records.items():
        offsets[subject] = size
        size += len(record) * WORD
    for text, content in texts.items():
        offsets[text] = size
        size += len(content)

    words = [word for record in records.values() for word in record]
    numbers = [word if isinstance(word, int) else offsets[word] - index * WORD for index, word in enumerate(words)]
    packed = struct.pack(f"<{len(numbers)}q", *numbers) + b"".join(texts.values())
    return packed, {shape: offset for shape, offset in offsets.items() if isinstance(shape, Shape)}


def _words_of(shape: Shape) -> list[int | Shape | str]:
    """A shape or a text stands for its distance."""
    words: list[int | Shape | str] = [shape.kind, shape.size, shape.layout]
    if hasattr(shape, "part"):
        words += [shape.part, shape.length or int(shape.is_linked)]
        words += [shape.order] if shape.order else []
    elif shape.kind in (t.SHAPE_STRUCT, t.SHAPE_TUPLE):
        required = sum(not field.is_nullable for _, field in shape.fields.values())
        words += [0, len(shape.fields), required, shape.letters or 0]
        for name, (offset, field) in shape.fields.items():
            words += [field, offset, name if shape.kind == t.SHAPE_STRUCT else 0]
    return words


def _text_bytes(text: str) -> bytes:
    spelling = encode(text)
    return struct.pack("<q", len(spelling)) + spelling.ljust(round_up(len(spelling), WORD), b"\0")
