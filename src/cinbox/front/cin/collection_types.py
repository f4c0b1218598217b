"""The types `list<T>`, `map<K, V>`, `set<T>` and `heap<T>`, and the generics of the runtime that belong to each.

`guest/runtime/collections/` has a file of generic functions for each kind. A method is one of those, whose first
parameter is the collection, so only the methods that a program calls are ever parsed.
"""

from __future__ import annotations

from ...abi.layout import WORD
from ...base.source import Span
from ..unit import Problem
from .generics import check_type_arguments, function_instance
from .symbols import Function, GenericFunction, Namespace
from .types import BOOL, INT, STRING, Array, Class, Collection, Struct, Type

_TYPE_PARAMETERS = {"list": ["T"], "map": ["K", "V"], "set": ["T"], "heap": ["T"]}
_FILES = {"list": "list", "map": "map", "set": "set", "heap": "priority"}

_MOST_KEY_WORDS = 1024
_KEY_RULE = "a key is an int, a bool, a string, a class, or a struct of those"


def collection_type(home: Namespace, span: Span, noun: str, arguments: tuple[Type, ...]) -> Collection:
    """The type that code in `home` writes as `noun<arguments>` at `span`."""
    if known := home.shared.collections.get((noun, *arguments)):
        return known
    check_type_arguments(noun, _TYPE_PARAMETERS[noun], arguments, home, span)
    for argument in arguments:
        if isinstance(argument, Array):
            raise Problem(span, f"A {noun} cannot hold the fixed array {argument}", "use a list, or a view: T[]")
    element = _entry(home, span, noun, arguments) if noun in ("map", "set") else arguments[0]
    made = home.shared.collections[noun, *arguments] = Collection(noun, arguments, element, home, span)
    return made


def _entry(home: Namespace, span: Span, noun: str, arguments: tuple[Type, ...]) -> Struct:
    """An entry of a table. It is laid out later, because its parts may be structs that are not yet complete."""
    key, entry = arguments[0], Struct("entry")
    refusal = Problem(span, f"A {noun} cannot have a key of type {key}", _KEY_RULE)
    if (not isinstance(key, Struct) or key.complete) and key_shape(key) is None:
        raise refusal

    def declare_fields() -> None:
        if key_shape(key) is None:
            home.report(refusal)
        for name, type in zip(("link", "key", "value"), (INT, *arguments), strict=False):
            entry.add_field(name, type)
        entry.complete = True

    entry.declare_fields = declare_fields
    home.shared.unfinished.append(entry)
    return entry


def key_shape(key: Type) -> bytes | None:
    """A letter for each word of a key, as `guest/runtime/collections/keys.cin` takes it; None if it cannot be a key."""
    if key in (INT, BOOL):
        return b"i"
    if key is STRING:
        return b"s"
    if isinstance(key, Class):
        return b"o"
    if not isinstance(key, Struct) or key.size > _MOST_KEY_WORDS * WORD:
        return None
    if not key.fields:
        return b"-"  # It takes a word, which holds nothing.
    shapes = [key_shape(field.type) for field in key.fields.values()]
    if None in shapes:
        return None
    return b"".join(filter(None, shapes))


def runtime_instance(asker: Namespace, span: Span, file: str, name: str, *arguments: Type) -> Function:
    """An instance of a generic function in `guest/runtime/collections/`."""
    generic = asker.unit.runtime_from_source().bundle.file(f"collections/{file}").own_function(name)
    assert isinstance(generic, GenericFunction)
    return function_instance(generic, arguments, asker, span)


def own_function(type: Collection, name: str, *more_arguments: Type) -> Function:
    """A function in the file of this kind of collection. It must be one that suits any element type."""
    return runtime_instance(type.home, type.span, _FILES[type.noun], name, *type.arguments, *more_arguments)


def method_function(asker: Namespace, span: Span, type: Collection, name: str) -> Function:
    """The same for a method, which code in `asker` calls at `span`."""
    return runtime_instance(asker, span, _FILES[type.noun], name, *type.arguments)
