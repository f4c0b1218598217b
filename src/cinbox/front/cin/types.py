"""CIN's types, and how their values lie in memory."""

from __future__ import annotations

from ...abi.layout import ANY_WORD, MAX_LAYOUT_WORDS, NO_REFERENCES, WORD, reference_layout
from ...abi.signatures import SIMPLE_KINDS, ArrayKind, Field, Kind, OpaqueKind, StructKind, ViewKind
from ...ir import types as ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ...ir.model import Function


class Type:
    """Types are interned, so `is` compares them."""

    def __init__(self, name: str, *words: ir.Type) -> None:
        self.name = name
        self.words = words  # The registers that hold a value; for a struct or fixed array, its address.
        self.depth = 0  # How many arrays and structs nest in it.
        self._arrays: dict[int, Array] = {}
        self._views: list[View] = []  # Threads share the basic types: if two race, the first view stands.

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return WORD * len(self.words)

    @property
    def traced(self) -> bool:
        return self.words[0].traced

    @property
    def kind(self) -> Kind:
        return SIMPLE_KINDS["int" if self is ADDRESS else self.name]

    @property
    def view(self) -> View:
        if not self._views:
            self._views.append(View(self))
        return self._views[0]

    def array(self, length: int) -> Array:
        return self._arrays.get(length) or self._arrays.setdefault(length, Array(self, length))

    def leaves(self, offset: int = 0) -> Iterator[tuple[int, Type]]:
        """Each number, string and view inside, with its offset."""
        yield offset, self

    def has_field_at(self, offset: int) -> bool:
        """Whether what lies there, in this or in an array of these, is a struct's own field and no array's element."""
        return False

    @property
    def layout(self) -> int:
        """For the collector: where an array of these holds references."""
        if not self.traced:
            return NO_REFERENCES
        if self.size > MAX_LAYOUT_WORDS * WORD:
            return ANY_WORD
        return reference_layout(self.size // WORD, [offset // WORD for offset, leaf in self.leaves() if leaf.traced])


class Sequence(Type):
    element: Type

    def __str__(self) -> str:
        brackets = []
        type: Type = self
        while isinstance(type, Sequence):
            brackets.append(f"[{type.length}]" if isinstance(type, Array) else "[]")
            type = type.element
        return type.name + "".join(brackets)


class View(Sequence):
    def __init__(self, element: Type) -> None:
        super().__init__("", ir.REF, ir.I64)
        self.element = element
        self.depth = 1 if isinstance(element, Struct) else element.depth + 1

    @property
    def kind(self) -> Kind:
        # A struct that holds a view of itself would have no finite description.
        if isinstance(self.element, Struct) and self.element.traced_views:
            return ViewKind(OpaqueKind(self.element.name))
        return ViewKind(self.element.kind)


class Array(Sequence):
    def __init__(self, element: Type, length: int) -> None:
        super().__init__("", ir.REF)
        self.element = element
        self.length = length
        self.depth = element.depth + 1

    @property
    def size(self) -> int:
        return self.length * self.element.size

    @property
    def traced(self) -> bool:
        return self.element.traced

    @property
    def kind(self) -> Kind:
        return ArrayKind(self.element.kind, self.length)

    @property
    def layout(self) -> int:
        return self.element.layout

    def leaves(self, offset: int = 0) -> Iterator[tuple[int, Type]]:
        for index in range(self.length):
            yield from self.element.leaves(offset + index * self.element.size)

    def has_field_at(self, offset: int) -> bool:
        return self.element.has_field_at(offset)


class Struct(Type):
    def __init__(self, name: str) -> None:
        super().__init__(name, ir.REF)
        self.fields: dict[str, tuple[int, Type]] = {}  # Name to offset and type.
        self.complete = False
        self.traced_views = False  # Whether a view of structs is somewhere inside.
        self.comparer: Function | None = None  # Lowering gives a large struct one.
        self._in_order: list[tuple[int, Type]] = []  # The values of `fields`, for a binary search.
        self._size = 0
        self._traced = False
        self._holds_array = False
        self._kind: Kind | None = None

    def add_field(self, name: str, type: Type) -> None:
        self.fields[name] = (self._size, type)
        self._in_order.append(self.fields[name])
        self._size += type.size
        self._traced |= type.traced
        self._holds_array |= isinstance(type, Array) or (isinstance(type, Struct) and type._holds_array)
        self.depth = max(self.depth, type.depth + 1)
        inner = innermost(type)
        self.traced_views |= isinstance(inner, Struct) and (inner is not type or inner.traced_views)

    @property
    def size(self) -> int:
        return self._size or WORD  # Each element of an array needs an address of its own.

    @property
    def traced(self) -> bool:
        return self._traced

    @property
    def kind(self) -> Kind:
        if not self._kind:
            fields = [Field(name, offset, type.kind) for name, (offset, type) in self.fields.items()]
            self._kind = StructKind(self.name, self.size, fields)
        return self._kind

    def leaves(self, offset: int = 0) -> Iterator[tuple[int, Type]]:
        for field_offset, type in self.fields.values():
            yield from type.leaves(offset + field_offset)

    def has_field_at(self, offset: int) -> bool:
        if not self._holds_array:
            return True
        from bisect import bisect

        offset %= self.size
        start, type = self._in_order[bisect(self._in_order, offset, key=lambda field: field[0]) - 1]
        return not in_memory(type) or type.has_field_at(offset - start)


def innermost(type: Type) -> Type:
    while isinstance(type, Sequence):
        type = type.element
    return type


def in_memory(type: Type) -> bool:
    return isinstance(type, (Struct, Array))


INT = Type("int", ir.I64)
FLOAT = Type("float", ir.F64)
BOOL = Type("bool", ir.BOOL)
STRING = Type("string", ir.STR)
VOID = Type("void")
ADDRESS = Type("address", ir.REF)  # Only the runtime can name it.
BUFFER = Type("buffer", ir.REF, ir.I64)  # What host builtins take: an array's raw bytes.
BYTES = Type("bytes", ir.REF, ir.I64)  # A buffer that is only read, so a string will do.

NUMBERS = (INT, FLOAT, BOOL)
NAMED = {type.name: type for type in (INT, FLOAT, BOOL, STRING, VOID)}
OF_KIND = {**NAMED, "buffer": BUFFER, "bytes": BYTES}
OF_IR = {ir.I64: INT, ir.F64: FLOAT, ir.BOOL: BOOL, ir.STR: STRING, ir.REF: ADDRESS, ir.VOID: VOID}
