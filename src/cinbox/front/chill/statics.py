"""The static data of one program: constants, and the tables that its code and the runtime read.

Each is made when it is first asked for, and is shared from then on.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from ...abi.layout import STRING_BYTES_OFFSET, STRING_HEADER, WORD
from ...ir.model import Datum, Module
from . import kinds as k

# The offsets in a row of the table of types. The tags are a set of bits, and the ends bound the type's integers.
TYPE_NAME, TYPE_TAGS, TYPE_LOW, TYPE_HIGH, TYPE_BYTES = range(0, 5 * WORD, WORD)


def word(value: int) -> bytes:
    """An integer as it lies in memory."""
    return value.to_bytes(WORD, "little", signed=True)


def _read_only(name: str, size: int) -> Datum:
    return Datum(name, size, private=False, writable=False)


class Statics:
    """`function_names` are those of the functions that are values, by number. Lists and maps hold at most `stored`."""

    def __init__(self, module: Module, function_names: Sequence[str], stored: k.Kinds) -> None:
        self._module = module
        self._function_names = function_names
        self._stored = stored
        self._constants: dict[tuple[int, ...], Datum] = {}
        self._names: dict[bool, Datum] = {}

    def rational(self, numerator: int, denominator: int) -> Datum:
        """The object of a rational literal."""
        return self._constant(numerator, denominator)

    def closure(self, number: int) -> Datum:
        """The value of a function that captures nothing."""
        return self._constant(0, number)

    def _constant(self, *words: int) -> Datum:
        if words not in self._constants:
            datum = self._constants[words] = _read_only("", WORD * len(words))
            datum.content = {0: b"".join(map(word, words))}
        return self._constants[words]

    def uint32_table(self, numbers: Sequence[int]) -> Datum:
        """A table of its own, of 32 bits for each number."""
        table = _read_only("", 4 * len(numbers))
        table.content = {0: b"".join(number.to_bytes(4, "little") for number in numbers)}
        return table

    def names(self, kinds: k.Kinds) -> tuple[Datum, int] | None:
        """The table of names that printing.cin needs for these kinds, if any, and the offset of its middle."""
        if kinds & (k.LIST | k.MAP):
            kinds |= self._stored
        if not kinds & (k.TYPE | k.FUNCTION):
            return None
        has_types = bool(kinds & k.TYPE)
        type_names = [type.name for type in reversed(k.TYPES)] if has_types else []
        if has_types not in self._names:
            names = [*type_names, *self._function_names]
            table = self._names[has_types] = _read_only("names", WORD * (len(names) + 1))
            for position, name in enumerate(names):
                table.links[WORD * position] = (self._module.string(name.encode()), 0)
        return self._names[has_types], WORD * len(type_names)

    @cached_property
    def types(self) -> Datum:
        """A row for each type, by its number."""
        table = _read_only("types", TYPE_BYTES * len(k.TYPES))
        for type in k.TYPES:
            row = TYPE_BYTES * type.number
            tags = sum(1 << k.TAG_OF[each] for each in k.classes(type.kinds))
            table.links[row + TYPE_NAME] = (self._module.string(type.name.encode()), 0)
            table.content[row + TYPE_TAGS] = word(tags) + word(type.low) + word(type.high)
        return table

    @cached_property
    def type_numbers(self) -> Datum:
        """A byte for each kind of abi/dynamic.py: the number of the type that `type` gives."""
        numbers = bytearray(max(k.TAG_OF.values()) + 1)
        for each, tag in k.TAG_OF.items():
            numbers[tag] = k.type_of(each).number
        table = _read_only("type_numbers", len(numbers))
        table.content = {0: bytes(numbers)}
        return table

    @cached_property
    def one_byte_strings(self) -> Datum:
        """The 256 strings of one byte, so that taking a byte of a string allocates nothing."""
        texts = 256 * STRING_HEADER
        table = _read_only("bytes", texts + 256)
        table.content = dict.fromkeys(range(0, texts, STRING_HEADER), word(1))
        table.content[texts] = bytes(range(256))
        table.links = {byte * STRING_HEADER + STRING_BYTES_OFFSET: (table, texts + byte) for byte in range(256)}
        return table
