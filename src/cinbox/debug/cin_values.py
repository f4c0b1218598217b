"""Reads CIN's values from memory, by the types of its front end."""

from __future__ import annotations

from collections.abc import Sequence

from ..abi import collections as layout
from ..abi.layout import WORD
from ..front.cin.types import (
    BOOL,
    FLOAT,
    STRING,
    Array,
    Class,
    Collection,
    FunctionType,
    Record,
    Struct,
    Type,
    View,
    in_memory,
)
from .machine import Machine, read_word
from .values import Compound, Notation, Opaque, Plain, Scalar, Value, entries_in_use, float_of, quoted, string_at

_SEQUENCE, _SET, _MAP = Notation("[", "]", ", "), Notation("{", "}", ", "), Notation("{", "}", ", ", ": ")
_NULL_STRING = Scalar("string", b"", "null", is_null_string=True)


def scalar(plain: Plain) -> Scalar:
    """A number, a bool, a string or null, with its type and text in CIN."""
    if isinstance(plain, bool):
        return Scalar("bool", plain, "true" if plain else "false")
    if isinstance(plain, float):
        return Scalar("float", plain, repr(plain).removesuffix(".0"))
    if isinstance(plain, bytes):
        return Scalar("string", plain, quoted(plain))
    return Scalar("null", None, "null") if plain is None else Scalar("int", plain, str(plain))


class CinReader:
    """`functions` has the name of each function that is a value, by its number."""

    def __init__(self, machine: Machine, functions: dict[int, str]) -> None:
        self._machine = machine
        self._functions = functions

    def at(self, type: Type, address: int) -> Value:
        """The value that lies at an address."""
        if in_memory(type):
            return self.of_words(type, [address])
        return self.of_words(type, [self._word(address + WORD * position) for position in range(len(type.words))])

    def of_words(self, type: Type, words: Sequence[int]) -> Value:
        """The value that these registers hold."""
        word = words[0]
        if type is STRING:
            return scalar(string_at(self._machine, *words)) if word else _NULL_STRING
        if not type.words[0].traced:
            return scalar(float_of(word) if type is FLOAT else bool(word) if type is BOOL else word)
        if not word:
            return Scalar(str(type), None, "null")
        match type:
            case Array():
                return self._sequence(type, word, type.element, word, type.length)
            case View():
                return self._sequence(type, word, type.element, word, words[1])
            case Collection():
                return self._collection(type, word)
            case FunctionType():
                name = self._functions.get(self._word(word), "function").strip("<>")
                return Scalar(str(type), Opaque("function", word), name if name == "function" else f"function {name}")
        assert isinstance(type, Struct | Class)
        return self._record(type, word)

    def _word(self, address: int) -> int:
        return read_word(self._machine, address)

    def _sequence(self, type: Type, address: int, element: Type, first: int, length: int) -> Compound:
        def part(position: int) -> tuple[int, Value]:
            return position, self.at(element, first + position * element.size)

        return Compound(str(type), address, max(length, 0), part, _SEQUENCE, "sequence", not in_memory(type))

    def _record(self, type: Record, address: int) -> Compound:
        fields = list(type.fields.items())

        def part(position: int) -> tuple[str, Value]:
            name, field = fields[position]
            return name, self.at(field.type, address + field.offset)

        notation = Notation((type.template.name if type.template else type.name) + "{", "}", ", ", ": ")
        return Compound(str(type), address, len(fields), part, notation, "record", not in_memory(type))

    def _collection(self, type: Collection, header: int) -> Compound:
        """A heap's elements are in the order in which they lie."""
        items, length = self._word(header + layout.COLLECTION_ITEMS), self._word(header + layout.COLLECTION_LENGTH)
        size = type.element.size
        if type.noun in ("list", "heap"):
            return self._sequence(type, header, type.element, items, length)

        def is_in_use(entry: int) -> bool:
            return any(self._machine.read(items + entry * size + layout.ENTRY_HASH, 4))

        entry_at = entries_in_use(self._word(header + layout.TABLE_USED), length, is_in_use)

        def part(position: int) -> tuple[Value | int, Value]:
            entry = items + entry_at(position) * size
            key = self.at(type.arguments[0], entry + layout.ENTRY_KEY)
            return (
                (key, self.at(type.arguments[1], entry + type.value_offset)) if type.noun == "map" else (position, key)
            )

        return Compound(str(type), header, length, part, _MAP if type.noun == "map" else _SET, type.noun)
