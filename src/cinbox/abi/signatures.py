"""The kinds of values that cross between guest and host, and the signatures of the functions that take them.

    INT FLOAT BOOL STRING VOID   one word, or none
    RangeKind                    one word, of a CMS function's other integer types
    BUFFER BYTES                 two words: a reference and a count of bytes; BYTES is only read
    ViewKind                     two words: a reference and a count of elements
    DYNAMIC                      two words: the tag and the payload of abi/dynamic.py
    ArrayKind                    in place; only inside a struct or another array
    StructKind                   passed by reference; a result is written through a hidden first argument
    OpaqueKind                   known only by name, and cannot cross; as a parameter or a result, one reference
    NamedKind                    one of the signature's definitions; as a parameter or a result, one reference

A type may lead back to itself, so a signature has *definitions*, which its kinds name by number. A definition is an
ObjectKind, a CollectionKind, the OpaqueKind of a function value, or the struct or array that is a view's element.

There is one object for each kind in capitals, so `is` compares those. The others compare with `==`.

A kind holds its plain form, a tuple that starts with its name, and makes its parts from that when they are asked for.
So storing or loading one takes no time, however deeply it nests. To add a kind that has parts, subclass `Kind` and give
it a row in `_KINDS_WITH_PARTS`.
"""

from __future__ import annotations

from ..base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..base.record import Plain


class Kind(Record):
    """A type as the host sees it. Its `name` says which sort it is, such as "int" or "struct"."""

    __slots__ = ("_plain", "name")

    def __init__(self, name: str, *parts: object) -> None:
        self.name = name
        self._plain: Plain = (name, *parts)

    def to_plain(self) -> Plain:
        return self._plain

    def __hash__(self) -> int:
        # Inner kinds are left out. Structs that each hold two of the last would be walked in exponential time.
        return hash(tuple([part for part in self._plain if not isinstance(part, tuple)]))

    @classmethod
    def from_plain(cls, plain: Plain) -> Kind:
        name, *parts = plain
        if not parts:
            return SIMPLE_KINDS[name]
        kind = object.__new__(_KINDS_WITH_PARTS[name])
        Kind.__init__(kind, name, *parts)
        return kind


class RangeKind(Kind):
    """An integer from `least` to `most`. It is passed as an int is, and has the same name."""

    __slots__ = ()

    def __init__(self, least: int, most: int) -> None:
        super().__init__("int", least, most)

    @property
    def least(self) -> int:
        return int(self._plain[1])

    @property
    def most(self) -> int:
        return int(self._plain[2])


class ViewKind(Kind):
    """An array of any length."""

    __slots__ = ()

    def __init__(self, element: Kind) -> None:
        super().__init__("view", element.to_plain())

    @property
    def element(self) -> Kind:
        return Kind.from_plain(self._plain[1])


class ArrayKind(Kind):
    """An array of a fixed length."""

    __slots__ = ()

    def __init__(self, element: Kind, length: int) -> None:
        super().__init__("array", element.to_plain(), length)

    @property
    def element(self) -> Kind:
        return Kind.from_plain(self._plain[1])

    @property
    def length(self) -> int:
        return int(self._plain[2])


class Field(Record):
    """A field of a struct, `offset` bytes from its start."""

    __slots__ = ("kind", "name", "offset")

    def __init__(self, name: str, offset: int, kind: Kind) -> None:
        self.name = name
        self.offset = offset
        self.kind = kind

    def to_plain(self) -> Plain:
        return self.name, self.offset, self.kind.to_plain()

    @classmethod
    def from_plain(cls, plain: Plain) -> Field:
        name, offset, kind = plain
        return cls(name, offset, Kind.from_plain(kind))


class StructKind(Kind):
    """A struct of `size` bytes, which the program calls `type_name`."""

    __slots__ = ()

    def __init__(self, type_name: str, size: int, fields: Iterable[Field]) -> None:
        super().__init__("struct", type_name, size, tuple(field.to_plain() for field in fields))

    @property
    def type_name(self) -> str:
        return str(self._plain[1])

    @property
    def size(self) -> int:
        return int(self._plain[2])

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(map(Field.from_plain, self._plain[3]))


class OpaqueKind(Kind):
    """A function value; or, where the host will not call, any type that would need a definition."""

    __slots__ = ()

    def __init__(self, type_name: str) -> None:
        super().__init__("opaque", type_name)

    @property
    def type_name(self) -> str:
        return str(self._plain[1])


class NamedKind(Kind):
    """The definition with this `number` in its signature."""

    __slots__ = ()

    def __init__(self, number: int) -> None:
        super().__init__("named", number)

    @property
    def number(self) -> int:
        return int(self._plain[1])


class ObjectKind(Kind):
    """A reference to the fields of a `body`, or null."""

    __slots__ = ()

    def __init__(self, body: Kind) -> None:
        super().__init__("object", body.to_plain())

    @property
    def body(self) -> Kind:
        return Kind.from_plain(self._plain[1])


class CollectionKind(Kind):
    """A reference to a list, a map, a set or a heap: the `noun`. Its `arguments` are the kinds in its angle brackets.

    The host reads and fills a heap through the program's functions `HELPERS#read` and `HELPERS#fill`.
    """

    __slots__ = ()

    def __init__(self, noun: str, helpers: str, arguments: Iterable[Kind]) -> None:
        super().__init__("collection", noun, helpers, tuple(kind.to_plain() for kind in arguments))

    @property
    def noun(self) -> str:
        return str(self._plain[1])

    @property
    def helpers(self) -> str:
        return str(self._plain[2])

    @property
    def arguments(self) -> tuple[Kind, ...]:
        return tuple(map(Kind.from_plain, self._plain[3]))


class Signature(Record):
    """The kinds that a function takes, the kind that it gives, and the definitions that those name."""

    __slots__ = ("definitions", "parameters", "result")

    def __init__(self, parameters: Iterable[Kind], result: Kind, definitions: Iterable[Kind] = ()) -> None:
        self.definitions = tuple(definitions)
        self.parameters = tuple(parameters)
        self.result = result

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The parameters, and then the result."""
        return (*self.parameters, self.result)

    @property
    def has_parts(self) -> bool:
        """Whether any of its values may be more than a number or a string, and so needs a transfer."""
        return any(kind.name not in (*NUMBER_NAMES, STRING.name, VOID.name) for kind in self.kinds)

    def to_plain(self) -> Plain:
        parameters = tuple([kind.to_plain() for kind in self.parameters])
        return parameters, self.result.to_plain(), *[kind.to_plain() for kind in self.definitions]

    @classmethod
    def from_plain(cls, plain: Plain) -> Signature:
        parameters, result, *definitions = plain
        return cls(map(Kind.from_plain, parameters), Kind.from_plain(result), map(Kind.from_plain, definitions))

    def __hash__(self) -> int:
        return hash(self.kinds)


INT = Kind("int")
FLOAT = Kind("float")
BOOL = Kind("bool")
STRING = Kind("string")
VOID = Kind("void")
BUFFER = Kind("buffer")
BYTES = Kind("bytes")
DYNAMIC = Kind("dynamic")

SIMPLE_KINDS = {kind.name: kind for kind in (INT, FLOAT, BOOL, STRING, VOID, BUFFER, BYTES, DYNAMIC)}
_KINDS_WITH_PARTS: dict[str, type[Kind]] = {
    "int": RangeKind,
    "view": ViewKind,
    "array": ArrayKind,
    "struct": StructKind,
    "opaque": OpaqueKind,
    "named": NamedKind,
    "object": ObjectKind,
    "collection": CollectionKind,
}

HELPER_PREFIX = "boundary#"  # Of the names of the functions that a CollectionKind names.

NUMBER_NAMES = ("int", "float", "bool")  # A RangeKind counts as a number too.
PLAIN_KINDS = {INT, FLOAT, BOOL, STRING, VOID}  # Python reads and returns these without the guest's help.

NO_VALUES = Signature((), VOID)  # Of a function that takes nothing and gives nothing.

# For languages with dynamic values. Each is the import `extern#NAME`, which the host serves unless the embedder does.
CHANNEL_CALLS = {
    "channel#send": Signature((STRING, DYNAMIC), VOID),
    "channel#receive": Signature((STRING,), DYNAMIC),
    "channel#wait": Signature((STRING,), BOOL),
    "channel#close": Signature((STRING,), VOID),
}


def dynamic_signature(parameter_count: int) -> Signature:
    """The signature of a function that takes and gives dynamic values."""
    return Signature([DYNAMIC] * parameter_count, DYNAMIC)
