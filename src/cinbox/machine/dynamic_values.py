"""Dynamic values to and from Python. They are copied, a part that is shared stays shared, and none may contain itself.

Neither direction recurses, so nesting has no limit: a generator fills each container, and pauses to open another.
"""

from __future__ import annotations

import operator
import struct
import sys
from array import array
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from ..abi import dynamic as d
from ..abi.layout import CONTROL, MAILBOX, NO_REFERENCES, REFERENCE_MASK, WORD
from ..base.errors import RunError
from ..base.source import encode
from .crossing import Crossing
from .instance import Instance
from .numbers import as_int, wrong_type
from .opaque import Handle, Symbol
from .values import OBJECT_BYTES, Converter

_INTEGERS = (d.INTEGER, d.INT8, d.INT16, d.INT32, d.UINT8, d.UINT16, d.UINT32, d.POINTER)
_SP = CONTROL["stack_pointer"]
_WORD, _FLOAT = struct.Struct("q"), struct.Struct("d")
_LOW_HALF = (1 << 32) - 1


class Dynamic(Converter):
    size, references = d.VALUE_BYTES, (0,)

    def load(self, crossing: Crossing, address: int) -> Any:
        reader = _Reader(crossing)
        value = reader.value(address >> 3)
        reader.finish()
        return value

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        writer = _Writer(crossing)
        writer.value(address >> 3, value)
        writer.finish()


def dynamic_words(value: object) -> tuple[int, int]:
    """Raises TypeError unless the value needs no memory."""
    if type(value) is float:
        return d.FLOAT, _WORD.unpack(_FLOAT.pack(value))[0]
    if value is None or type(value) is bool:
        return d.NIL if value is None else d.BOOLEAN, int(value is True)
    raise TypeError


def load_dynamic(instance: Instance, word: int) -> Any:
    tag = instance.words[word]
    if tag == d.FLOAT:
        return instance.floats[word + 1]
    if tag in (d.NIL, d.BOOLEAN):
        return instance.words[word + 1] != 0 if tag else None
    return Dynamic().load(Crossing(instance), word << 3)


def return_dynamic(instance: Instance, value: Any) -> None:
    """Leaves a host function's result in the mailbox."""
    words = instance.words
    if type(value) is int and value.bit_length() < 64:
        words[MAILBOX], words[MAILBOX + 1] = d.INTEGER, value
    elif value is None or type(value) in (float, bool):
        words[MAILBOX], words[MAILBOX + 1] = dynamic_words(value)
    else:
        crossing, stack_pointer = Crossing(instance), words[_SP]
        Dynamic().store(crossing, staged := crossing.push(d.VALUE_BYTES), value)
        words[MAILBOX], words[MAILBOX + 1] = words[staged >> 3], words[(staged >> 3) + 1]
        words[_SP] = stack_pointer


# For the crossings of templates.py.
QUICK_NAMES = {function.__name__: function for function in (dynamic_words, load_dynamic, return_dynamic)}


class _Walk:
    def __init__(self, crossing: Crossing) -> None:
        self.crossing = crossing
        self.words, self.floats = crossing.words, crossing.instance.floats
        self.open: dict[int, Iterator[bool]] = {}  # The containers that are being filled, the innermost last.

    def finish(self) -> None:
        while self.open:
            if not next(next(reversed(self.open.values())), False):
                self.open.popitem()


class _Reader(_Walk):
    def __init__(self, crossing: Crossing) -> None:
        super().__init__(crossing)
        self._made: dict[int, Any] = {}  # By tag.

    def value(self, word: int) -> Any:
        tag, payload = self.words[word], self.words[word + 1]
        kind = d.kind_of(tag)
        if kind in _INTEGERS:
            return payload
        if kind == d.FLOAT:
            return self.floats[word + 1]
        if kind in (d.NIL, d.BOOLEAN):
            return bool(payload) if kind else None
        if kind in (d.HANDLE, d.UINT64):
            return Handle(payload) if kind == d.HANDLE else payload % (1 << 64)
        if tag in self.open:
            raise RunError("A list or a map that contains itself cannot pass to Python")
        if tag not in self._made:
            self._made[tag] = self._object(kind, tag, tag & REFERENCE_MASK)
        return self._made[tag]

    def _object(self, kind: int, tag: int, address: int) -> Any:
        crossing = self.crossing
        crossing.spend(4 * OBJECT_BYTES)
        if kind in (d.STRING, d.SYMBOL):
            content = crossing.instance.string_bytes(address)
            crossing.spend(len(content))
            text = str(content, "utf-8", "surrogateescape")
            return text if kind == d.STRING else Symbol(text)
        if kind not in (d.RATIONAL, d.LIST, d.MAP):
            raise RunError(f"A {d.type_name(tag)} cannot pass from a program to Python")
        first, second = crossing.region(address, 2 * WORD).cast("q")
        if kind == d.RATIONAL:
            from fractions import Fraction

            return Fraction(first, second or 1)
        count = (second & _LOW_HALF) * (1 if kind == d.LIST else 2)
        items = crossing.region(first, count * d.VALUE_BYTES).cast("q")
        crossing.spend(count * OBJECT_BYTES)
        if (
            kind == d.LIST
            and count
            and items[::2] == array("q", items[:1]) * count
            and items[0] in (d.INTEGER, d.FLOAT)
        ):
            return (items if items[0] == d.INTEGER else items.cast("B").cast("d"))[1::2].tolist()
        made: Any = [] if kind == d.LIST else {}
        self.open[tag] = (self._fill_list if kind == d.LIST else self._fill_map)(made, first >> 3, count)
        return made

    def _fill_list(self, made: list[Any], first: int, count: int) -> Iterator[bool]:
        depth = len(self.open)
        for word in range(first, first + 2 * count, 2):
            made.append(self.value(word))
            if len(self.open) > depth:
                yield True

    def _fill_map(self, made: dict[Any, Any], first: int, count: int) -> Iterator[bool]:
        depth = len(self.open)
        for word in range(first, first + 2 * count, 4):
            if self.words[word] != d.NIL:
                key = self.value(word)
                if isinstance(key, list | dict) or key in made:
                    raise RunError(f"A map cannot pass to Python, where two of its keys would both be {str(key)[:100]}")
                made[key] = self.value(word + 2)
                if len(self.open) > depth:
                    yield True


class _Writer(_Walk):
    """Each object is made in a slot that the collector sees. Adding the kind to that word changes no count."""

    def __init__(self, crossing: Crossing) -> None:
        super().__init__(crossing)
        self._tags: dict[int, tuple[object, int]] = {}  # By id, with the value, so that the id is not used again.

    def value(self, word: int, value: Any) -> None:
        words = self.words
        if value is None or isinstance(value, bool):
            words[word], words[word + 1] = d.NIL if value is None else d.BOOLEAN, bool(value)
        elif isinstance(value, int):
            words[word], words[word + 1] = d.HANDLE if isinstance(value, Handle) else d.INTEGER, as_int(value)
        elif isinstance(value, float):
            words[word], self.floats[word + 1] = d.FLOAT, value
        elif id(value) in self.open:
            raise TypeError("a list or a dict that contains itself cannot pass to a program")
        elif id(value) in self._tags:
            self.crossing.refer(word << 3, self._tags[id(value)][1])
        elif kind := self._object(word << 3, value):
            words[word] |= kind << d.KIND_SHIFT
            self._tags[id(value)] = value, words[word]
        else:
            self.value(word, _plainer(value))

    def _object(self, slot: int, value: Any) -> int:
        """Returns the kind of the object that it has made, or 0."""
        crossing = self.crossing
        if isinstance(value, str | bytes | bytearray):
            crossing.new_string(slot, encode(value) if isinstance(value, str) else bytes(value))
            return d.SYMBOL if isinstance(value, Symbol) else d.STRING
        if isinstance(value, list | tuple):
            self._container(slot, value, list(value), d.LIST_HEADER, len(value), len(value))
            return d.LIST
        if isinstance(value, Mapping):
            self._map(slot, value, list(chain.from_iterable(value.items())))
            return d.MAP
        if _is_fraction(value) and value.denominator != 1:
            parts = as_int(value.numerator), as_int(value.denominator)
            word = crossing.new_object(slot, 2 * WORD, NO_REFERENCES) >> 3
            self.words[word], self.words[word + 1] = parts
            return d.RATIONAL
        return 0

    def _map(self, slot: int, value: object, items: list[Any]) -> None:
        for key in items[::2]:
            if not (isinstance(key, str | int) or _is_fraction(key)) or isinstance(key, Handle):
                raise wrong_type("a key that is an int, a Fraction, a str or a bool", key)
        size = len(items) // 2
        capacity = size if size <= d.MOST_INLINE_ITEMS else 1 << (size - 1).bit_length()
        address = self._container(slot, value, items, d.MAP_HEADER, size, capacity)
        self.words[(address + d.MAP_SIZE) >> 3] = size
        if size > d.MOST_INLINE_ITEMS:  # The guest fills the index in.
            self.crossing.new_object(address + d.MAP_INDEX, capacity * WORD, NO_REFERENCES)

    def _container(self, slot: int, value: object, items: list[Any], header: int, size: int, capacity: int) -> int:
        crossing, words = self.crossing, self.words
        room = capacity * (d.VALUE_BYTES if header == d.LIST_HEADER else d.ENTRY_BYTES)
        is_inline = capacity <= d.MOST_INLINE_ITEMS
        address = crossing.new_object(slot, header + room * is_inline, d.VALUES_LAYOUT)
        if not is_inline:
            crossing.new_object(address + d.ITEMS, room, d.VALUES_LAYOUT)
        elif size:
            words[address >> 3] = address + header
        words[(address + d.USED_ITEMS) >> 3] = capacity << 32 | size
        first, types = words[address >> 3] >> 3, set(map(type, items))
        if types in ({int}, {float}):
            kind, code, target = (d.INTEGER, "q", words) if int in types else (d.FLOAT, "d", self.floats)
            target[first + 1 : first + 2 * len(items) : 2] = array(code, items)
            words[first : first + 2 * len(items) : 2] = array("q", [kind]) * len(items)
        else:
            self.open[id(value)] = self._fill(first, items)
        return address

    def _fill(self, first: int, items: list[Any]) -> Iterator[bool]:
        depth = len(self.open)
        for position, item in enumerate(items):
            self.value(first + 2 * position, item)
            if len(self.open) > depth:
                yield True


def _is_fraction(value: object) -> bool:
    return "fractions" in sys.modules and isinstance(value, sys.modules["fractions"].Fraction)


def _plainer(value: Any) -> Any:
    """NumPy's arrays and scalars have `tolist`."""
    if _is_fraction(value):
        return value.numerator
    if hasattr(value, "tolist") and type(plain := value.tolist()) is not type(value):
        return plain
    if hasattr(value, "__index__"):
        return operator.index(value)
    raise wrong_type("None, a number, a str, a list, a dict or a handle", value)
