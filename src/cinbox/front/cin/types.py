"""CIN's types, and how their values lie in memory.

Every number, string and reference takes one word. A view, `T[]`, takes two: the address of its elements and their
count. A fixed array, `T[n]`, and a struct hold their parts in place, and code handles them by their address.

A value of a class is a reference to an object, whose fields lie as a struct's do. A function value is a reference to a
closure, which `lower_closures.py` describes.
"""

from __future__ import annotations

from ...abi import signatures
from ...abi.layout import ANY_WORD, MAX_LAYOUT_WORDS, NO_REFERENCES, WORD, reference_layout
from ...abi.signatures import SIMPLE_KINDS, ArrayKind, Kind, OpaqueKind, StructKind, ViewKind
from ...base.source import NO_SPAN, Span
from ...ir import types as ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from ...ir.model import Function
    from . import symbols
    from .generics import Template


DEFAULT_VIEW_LENGTH = 64  # Of a view that is declared without a value, and of a row that is read before it is set.
COLLECTION_NOUNS = ("list", "map", "set", "heap")
_LONGEST_NAMES = 200


class Type:
    """A number, a string or another basic type, and the base of the rest. Types are interned, so `is` compares them."""

    is_template = False

    def __init__(self, name: str, *words: ir.Type) -> None:
        self.name = name
        self.words = words  # The registers that hold a value; for a struct or fixed array, its address.
        self.depth = 0  # How many arrays and structs nest in it.
        self.expansion = 0  # How many type arguments and dimensions nest in its name.
        self._views: list[View] = []  # Threads share the basic types: if two race, the first view stands.

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        """The bytes that a value takes in memory."""
        return WORD * len(self.words)

    @property
    def traced(self) -> bool:
        """Whether a value holds references, which the collector must follow."""
        return self.words[0].traced

    @property
    def holds_collections(self) -> bool:
        """Whether a value is or contains a collection, so that zeros are not its default."""
        return False

    @property
    def is_linked(self) -> bool:
        """Whether the host needs more than `kind` to convert it: see `linked_kinds.py`."""
        return False

    @property
    def kind(self) -> Kind:
        """The type as the host sees it. The parts that make it linked are opaque."""
        return SIMPLE_KINDS["int" if self is ADDRESS else self.name]

    @property
    def view(self) -> View:
        """The type of a view of these."""
        if not self._views:
            self._views.append(View(self))
        return self._views[0]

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
    """A view or a fixed array."""

    element: Type

    @property
    def is_linked(self) -> bool:
        return self.element.is_linked

    def __str__(self) -> str:
        brackets = []
        type: Type = self
        while isinstance(type, Sequence):
            brackets.append(f"[{type.length}]" if isinstance(type, Array) else "[]")
            type = type.element
        return type.name + "".join(brackets)


class View(Sequence):
    """`T[]`: a reference to elements that lie elsewhere, and their count."""

    def __init__(self, element: Type) -> None:
        super().__init__("", ir.REF, ir.I64)
        self.element = element
        self.depth = 1 if isinstance(element, Struct) else element.depth + 1
        self.expansion = element.expansion + 1

    @property
    def may_hold_itself(self) -> bool:
        """Whether its elements are structs that hold views of structs, so that its kind might never end."""
        cell = cell_of(self.element)
        return isinstance(cell, Struct) and cell.laid_out().traced_views

    @property
    def is_linked(self) -> bool:
        return self.may_hold_itself or self.element.is_linked

    @property
    def kind(self) -> Kind:
        return ViewKind(OpaqueKind(str(self.element)) if self.may_hold_itself else self.element.kind)


class Array(Sequence):
    """`T[n]`: elements in place."""

    def __init__(self, element: Type, length: int) -> None:
        super().__init__("", ir.REF)
        self.element = element
        self.length = length
        self.depth = element.depth + 1
        self.expansion = element.expansion + 1
        # With all its dimensions laid end to end. The size must wait: a struct may be defined after an array of it.
        self.cell: Type = element.cell if isinstance(element, Array) else element
        self._cell_count: int = length * element._cell_count if isinstance(element, Array) else length

    @property
    def size(self) -> int:
        return self._cell_count * self.cell.size

    @property
    def traced(self) -> bool:
        return self.cell.traced

    @property
    def holds_collections(self) -> bool:
        return self.cell.holds_collections

    @property
    def kind(self) -> Kind:
        return ArrayKind(self.element.kind, self.length)

    @property
    def layout(self) -> int:
        return self.cell.layout

    def leaves(self, offset: int = 0) -> Iterator[tuple[int, Type]]:
        for index in range(self._cell_count):
            yield from self.cell.leaves(offset + index * self.cell.size)

    def has_field_at(self, offset: int) -> bool:
        return self.cell.has_field_at(offset)


class Field:
    """A field of a struct, `offset` bytes from its start."""

    __slots__ = ("offset", "span", "type")

    def __init__(self, offset: int, type: Type, span: Span) -> None:
        self.span = span
        self.offset = offset
        self.type = type


class Record(Type):
    """A struct or a class: a type with fields and methods."""

    body: Struct  # How its fields lie in memory.
    home: symbols.Namespace  # Where the names in its declaration are looked up.
    span = NO_SPAN  # Of its name there.

    def __init__(self, name: str) -> None:
        super().__init__(name, ir.REF)
        self.template: Template | None = None  # The generic that it is an instance of,
        self.arguments: tuple[Type, ...] = ()  # and for which types.
        self.definitions: Mapping[str, Callable[[], symbols.Definition]] = {}  # Of its methods.
        self.methods: dict[str, symbols.Function] = {}  # Those that `declarations.method` has declared so far.

    @property
    def fields(self) -> dict[str, Field]:
        return self.body.laid_out()._fields


class Struct(Record):
    """Fields in place, in the order of their declaration."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.body = self
        # The fields of a class or of a generic are declared when first needed, so they may name any type.
        self.declare_fields: Callable[[], None] | None = None
        self._fields: dict[str, Field] = {}
        self.complete = False  # Whether all its fields are declared.
        self.traced_views = False  # Whether a view of structs is somewhere inside.
        self.comparer: Function | None = None  # Lowering gives a large struct one.
        self.giver: Function | None = None  # Lowering gives it one if it holds collections.
        self.is_ordered = True  # Whether `<` compares all its fields.
        self.orderings: dict[str, symbols.Function] = {}  # By operator: see `ordering.py`.
        self._holds_collections = False
        self._in_order: list[Field] = []  # The values of `fields`, for a binary search.
        self._size = 0
        self._traced = False
        self._holds_array = False
        self._kind: Kind | None = None
        self._is_linked: bool | None = None

    def laid_out(self) -> Struct:
        """Declares its fields now, if that was put off. Returns the struct."""
        if self.declare_fields:
            declare, self.declare_fields = self.declare_fields, None
            declare()
        return self

    def add_field(self, name: str, type: Type, span: Span = NO_SPAN) -> None:
        """Appends a field. If its type is a struct, that must be complete."""
        self._fields[name] = Field(self._size, type, span)
        self._in_order.append(self._fields[name])
        self._size += type.size
        self._traced |= type.traced
        self._holds_collections |= type.holds_collections
        self.is_ordered &= type in (INT, FLOAT, BOOL, STRING) or (isinstance(type, Struct) and type.is_ordered)
        self._holds_array |= isinstance(type, Array) or (isinstance(type, Struct) and type._holds_array)
        self.depth = max(self.depth, type.depth + 1)
        inner = innermost(type)
        self.traced_views |= isinstance(inner, Struct) and (inner is not cell_of(type) or inner.traced_views)

    @property
    def size(self) -> int:
        return self.laid_out()._size or WORD  # Each element of an array needs an address of its own.

    @property
    def traced(self) -> bool:
        return self.laid_out()._traced

    @property
    def holds_collections(self) -> bool:
        return self.laid_out()._holds_collections

    @property
    def is_linked(self) -> bool:
        if self._is_linked is None:
            self._is_linked = any(field.type.is_linked for field in self.fields.values())
        return self._is_linked

    @property
    def kind(self) -> Kind:
        if not self._kind:
            fields = [signatures.Field(name, field.offset, field.type.kind) for name, field in self.fields.items()]
            self._kind = StructKind(self.name, self.size, fields)
        return self._kind

    def leaves(self, offset: int = 0) -> Iterator[tuple[int, Type]]:
        for field in self.fields.values():
            yield from field.type.leaves(offset + field.offset)

    def has_field_at(self, offset: int) -> bool:
        if not self.laid_out()._holds_array:
            return True
        from bisect import bisect

        offset %= self.size
        field = self._in_order[bisect(self._in_order, offset, key=lambda each: each.offset) - 1]
        return not in_memory(field.type) or field.type.has_field_at(offset - field.offset)


class Reference(Type):
    """An object, a function value or a collection. The host knows it only by name until a signature defines it."""

    @property
    def is_linked(self) -> bool:
        return True

    @property
    def kind(self) -> Kind:
        return OpaqueKind(self.name)


class Class(Record, Reference):
    """A reference to an object on the heap, or null."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.body = Struct(name)


class FunctionType(Reference):
    """`function(A, B) -> R`. Make one with `Namespace.function_type`, which interns it."""

    prototype: symbols.Function  # Stands for every function that a value of the type may be.

    def __init__(self, parameters: tuple[Type, ...], result: Type) -> None:
        name = f"function({shortened(parameters)})"
        super().__init__(name if result is VOID else f"{name} -> {shortened((result,))}", ir.REF)
        self.parameters = parameters
        self.result = result
        self.expansion = max(each.expansion for each in (*parameters, result)) + 1


class Collection(Reference):
    """A reference to a list, a map, a set or a heap, which is never null. `collection_types.py` interns it."""

    def __init__(
        self, noun: str, arguments: tuple[Type, ...], element: Type, home: symbols.Namespace, span: Span
    ) -> None:
        super().__init__(f"{noun}<{shortened(arguments)}>", ir.REF)
        self.noun = noun  # One of COLLECTION_NOUNS.
        self.arguments = arguments
        self.element = element  # For a map or a set, the struct of an entry.
        self.pair: Struct | None = None  # For a map, the struct of an item in braces, once there has been one.
        self.home = home  # Where it is first named,
        self.span = span  # and at which place.
        self.expansion = max(each.expansion for each in arguments) + 1
        # What the program gives heaps of this type as their order; None stands for any function that is not known.
        self.orders: set[symbols.Function | None] = set()
        self.orders_are_final = False  # Lowering has relied on them.

    @property
    def holds_collections(self) -> bool:
        return True

    @property
    def value_offset(self) -> int:
        """Where the value lies in an entry of a map."""
        return self.element.size - self.arguments[1].size

    @property
    def only_order(self) -> symbols.Function | None:
        """The function that orders each heap of this type that has an order, if it is always the same."""
        return next(iter(self.orders)) if len(self.orders) == 1 else None


def shortened(types: tuple[Type, ...]) -> str:
    """A list of types for a name. It is cut short, because each level of `Pair<T, T>` would double its length."""
    names = ", ".join(map(str, types))
    return names if len(names) <= _LONGEST_NAMES else names[:_LONGEST_NAMES] + "..."


def cell_of(type: Type) -> Type:
    """The type without the fixed dimensions around it."""
    return type.cell if isinstance(type, Array) else type


def innermost(type: Type) -> Type:
    """The type without any of its dimensions."""
    while isinstance(type, Sequence):
        type = type.element
    return type


def in_memory(type: Type) -> bool:
    """Whether values of the type live in memory, and never in registers."""
    return isinstance(type, (Struct, Array))


INT = Type("int", ir.I64)
FLOAT = Type("float", ir.F64)
BOOL = Type("bool", ir.BOOL)
STRING = Type("string", ir.STR)
VOID = Type("void")
NULL = Type("null", ir.REF)  # Of `null` itself, until it is converted.
ADDRESS = Type("address", ir.REF)  # Only the runtime can name it.
BUFFER = Type("buffer", ir.REF, ir.I64)  # What host builtins take: an array's raw bytes.
BYTES = Type("bytes", ir.REF, ir.I64)  # A buffer that is only read, so a string will do.

NUMBERS = (INT, FLOAT, BOOL)
NAMED = {type.name: type for type in (INT, FLOAT, BOOL, STRING, VOID)}
OF_KIND = {**NAMED, "buffer": BUFFER, "bytes": BYTES}
OF_IR = {ir.I64: INT, ir.F64: FLOAT, ir.BOOL: BOOL, ir.STR: STRING, ir.REF: ADDRESS, ir.VOID: VOID}
