"""Reads Chill's dynamic values from memory. abi/dynamic.py describes them."""

from __future__ import annotations

from fractions import Fraction

from ..abi import dynamic
from ..abi.layout import REFERENCE_MASK
from ..front.chill.kinds import TYPES
from .machine import Machine, read_word
from .values import (
    Compound,
    Notation,
    Opaque,
    Plain,
    Scalar,
    Symbol,
    Value,
    entries_in_use,
    float_of,
    quoted,
    string_at,
)

_LIST, _MAP = Notation("[", "]", " "), Notation("{", "}", " ", " ")


def scalar(plain: Plain) -> Scalar:
    """A value without parts, with its type and text in Chill."""
    match plain:
        case None:
            return Scalar("Nil", None, "nil")
        case bool():
            return Scalar("Boolean", plain, "T" if plain else "F")
        case float():
            return Scalar("Float", plain, repr(plain))
        case bytes():
            return Scalar("String", plain, quoted(plain))
        case Symbol():
            return Scalar("Symbol", plain, ":" + plain.name.decode(errors="replace"))
        case Opaque():
            return Scalar(plain.kind, plain, f"<{plain.kind.lower()}>")
    if plain.denominator == 1:
        return Scalar("Integer", int(plain), str(plain))
    return Scalar("Rational", plain, str(plain))


class ChillReader:
    """`functions` has the name of each function that is a value, by its number."""

    def __init__(self, machine: Machine, functions: list[str]) -> None:
        self._machine = machine
        self._functions = functions

    def at(self, address: int) -> Value:
        """The value that lies at an address. A variable that closures share is read through its cell."""
        tag, payload = read_word(self._machine, address), read_word(self._machine, address + dynamic.PAYLOAD)
        target = tag & REFERENCE_MASK
        match dynamic.kind_of(tag):
            case dynamic.NIL:
                return scalar(None)
            case dynamic.INTEGER:
                return scalar(payload)
            case dynamic.BOOLEAN:
                return scalar(bool(payload))
            case dynamic.FLOAT:
                return scalar(float_of(payload))
            case dynamic.STRING:
                return scalar(string_at(self._machine, target))
            case dynamic.SYMBOL:
                return scalar(Symbol(string_at(self._machine, target)))
            case dynamic.RATIONAL:
                parts = (read_word(self._machine, target + part) for part in (dynamic.NUMERATOR, dynamic.DENOMINATOR))
                return scalar(Fraction(*parts))
            case dynamic.TYPE:
                return Scalar("Type", Opaque("Type", payload), TYPES[payload].name)
            case dynamic.CLOSURE:
                name = self._functions[self._count(target + dynamic.CLOSURE_NUMBER)]
                return Scalar("Function", Opaque("Function", target), f"F({name})")
            case dynamic.UPVALUE:
                return self.at(target)
            case dynamic.LIST:
                return self._list(target)
            case dynamic.MAP:
                return self._map(target)
        return scalar(Opaque(dynamic.type_name(tag), payload))

    def _count(self, address: int) -> int:
        return int.from_bytes(self._machine.read(address, 4), "little")

    def _list(self, header: int) -> Compound:
        items = read_word(self._machine, header + dynamic.ITEMS)

        def part(position: int) -> tuple[int, Value]:
            return position, self.at(items + position * dynamic.VALUE_BYTES)

        return Compound("List", header, self._count(header + dynamic.USED_ITEMS), part, _LIST, "sequence")

    def _map(self, header: int) -> Compound:
        entries, length = read_word(self._machine, header + dynamic.ITEMS), self._count(header + dynamic.MAP_SIZE)

        def is_in_use(entry: int) -> bool:
            return read_word(self._machine, entries + entry * dynamic.ENTRY_BYTES) != dynamic.NIL

        entry_at = entries_in_use(self._count(header + dynamic.USED_ITEMS), length, is_in_use)

        def part(position: int) -> tuple[Value, Value]:
            entry = entries + entry_at(position) * dynamic.ENTRY_BYTES
            return self.at(entry), self.at(entry + dynamic.VALUE_BYTES)

        return Compound("Map", header, length, part, _MAP, "map")
