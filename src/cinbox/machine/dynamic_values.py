"""The dynamic values of Chill and CMS (abi/dynamic.py), to and from Python.

They are copied, so nothing is written back. A part that is shared stays shared, and no value may contain itself.

Neither direction recurses, so nesting has no limit. Each open container has a generator that fills it, and that pauses
whenever one of its items has opened another container.
"""

from __future__ import annotations

import operator
import struct
import sys
from array import array
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

from ..abi import dynamic as d
from ..abi.layout import CONTROL, MAILBOX, NO_REFERENCES, REFERENCE_MASK, WORD
from ..base.errors import RunError
from ..base.source import encode
from .arrays import in_batches
from .crossing import BATCH, OBJECT_BYTES, Crossing
from .numbers import as_int, is_date_or_complex, wrong_type
from .opaque import Handle, Symbol
from .values import Converter

if TYPE_CHECKING:
    from .instance import Instance

_INTEGERS = (d.INTEGER, d.INT8, d.INT16, d.INT32, d.UINT8, d.UINT16, d.UINT32, d.POINTER)
_STACK_POINTER = CONTROL["stack_pointer"]
_WORD, _FLOAT = struct.Struct("q"), struct.Struct("d")
_LOW_HALF = (1 << 32) - 1
_VALUE_WORDS = d.VALUE_BYTES // WORD

# About what Python needs for an object with its entry in `_Reader._made`, and for the generator of an open container.
_MADE_BYTES, _OPEN_BYTES = 240, 600

Batches = Iterator[tuple[range, list[Any]]]


class Dynamic(Converter):
    """A tag and a payload."""

    size = d.VALUE_BYTES
    references = (0,)

    def load(self, crossing: Crossing, address: int) -> Any:
        reader = _Reader(crossing)
        value = reader.value(address // WORD)
        reader.finish()
        return value

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        writer = _Writer(crossing)
        writer.value(address // WORD, value)
        writer.finish()


def dynamic_words(value: object) -> tuple[int, int]:
    """The tag and the payload of a float, a bool or None. Raises TypeError for any other value."""
    if type(value) is float:
        return d.FLOAT, _WORD.unpack(_FLOAT.pack(value))[0]
    if value is None:
        return d.NIL, 0
    if type(value) is bool:
        return d.BOOLEAN, int(value)
    raise TypeError


def load_dynamic(instance: Instance, word: int) -> Any:
    """The value whose tag is that word of memory."""
    tag = instance.words[word]
    if tag == d.FLOAT:
        return instance.floats[word + 1]
    if tag == d.NIL:
        return None
    if tag == d.BOOLEAN:
        return instance.words[word + 1] != 0
    return Dynamic().load(Crossing(instance), word * WORD)


def return_dynamic(instance: Instance, value: Any) -> None:
    """Leaves a host function's result in the mailbox."""
    words = instance.words
    if type(value) is int and value.bit_length() < 64:
        words[MAILBOX], words[MAILBOX + 1] = d.INTEGER, value
    elif value is None or type(value) in (float, bool):
        words[MAILBOX], words[MAILBOX + 1] = dynamic_words(value)
    else:
        stack_pointer = words[_STACK_POINTER]
        crossing = Crossing(instance)
        staged = crossing.push(d.VALUE_BYTES)
        Dynamic().store(crossing, staged, value)
        words[MAILBOX], words[MAILBOX + 1] = words[staged // WORD], words[staged // WORD + 1]
        words[_STACK_POINTER] = stack_pointer


# For the crossings of templates.py.
QUICK_NAMES = {function.__name__: function for function in (dynamic_words, load_dynamic, return_dynamic)}


class _Walk:
    """What both directions share. They name a value's place by the index of its tag in `words`."""

    def __init__(self, crossing: Crossing) -> None:
        self.crossing = crossing
        self.words = crossing.words
        self.floats = crossing.instance.floats
        self.open: dict[int, Iterator[bool]] = {}  # The containers that are being filled, the innermost last.

    def finish(self) -> None:
        """Fills every open container."""
        while self.open:
            innermost = next(reversed(self.open.values()))
            has_opened_another = next(innermost, False)
            if not has_opened_another:
                self.open.popitem()


class _Reader(_Walk):
    def __init__(self, crossing: Crossing) -> None:
        super().__init__(crossing)
        self._made: dict[int, Any] = {}  # By tag.
        self._deepest = 0

    def value(self, word: int) -> Any:
        """The value at that word. A list or a dict may stay open until `finish`."""
        tag, payload = self.words[word], self.words[word + 1]
        kind = d.kind_of(tag)
        if kind in _INTEGERS:
            return payload
        if kind == d.FLOAT:
            return self.floats[word + 1]
        if kind == d.NIL:
            return None
        if kind == d.BOOLEAN:
            return bool(payload)
        if kind == d.HANDLE:
            return Handle(payload)
        if kind == d.UINT64:
            return payload % (1 << 64)
        if tag in self.open:
            raise RunError("A list or a map that contains itself cannot pass to Python")
        if tag not in self._made:
            self._made[tag] = self._object(kind, tag)
        return self._made[tag]

    def _object(self, kind: int, tag: int) -> Any:
        crossing, address = self.crossing, tag & REFERENCE_MASK
        crossing.spend(_MADE_BYTES)
        if kind == d.STRING:
            return crossing.text(address)
        if kind == d.SYMBOL:
            text = crossing.text(address)
            crossing.spend(sys.getsizeof(text))
            return Symbol(text)
        if kind == d.RATIONAL:
            from fractions import Fraction

            numerator, denominator = crossing.region(address, 2 * WORD).cast("q")
            return Fraction(numerator, denominator or 1)
        if kind in (d.LIST, d.MAP):
            return self._container(kind, tag, address)
        raise RunError(f"A {d.type_name(tag)} cannot pass from a program to Python")

    def _container(self, kind: int, tag: int, address: int) -> Any:
        crossing = self.crossing
        start, sizes = crossing.region(address, 2 * WORD).cast("q")
        count = sizes & _LOW_HALF
        item_bytes = d.VALUE_BYTES if kind == d.LIST else d.ENTRY_BYTES
        items = crossing.region(start, count * item_bytes).cast("q")
        crossing.spend(count * OBJECT_BYTES * (1 if kind == d.LIST else 3))
        if kind == d.LIST and 0 < count <= BATCH and (numbers := _only_numbers(items)):
            crossing.count_work(count)
            return numbers
        if len(self.open) > self._deepest:
            self._deepest += 1
            crossing.spend(_OPEN_BYTES)
        made: Any = [] if kind == d.LIST else {}
        fill = self._fill_list if kind == d.LIST else self._fill_map
        self.open[tag] = fill(made, start // WORD, count)
        return made

    def _fill_list(self, made: list[Any], first: int, count: int) -> Iterator[bool]:
        depth = len(self.open)
        for rows in self.crossing.batches(count):
            start, end = first + rows.start * _VALUE_WORDS, first + rows.stop * _VALUE_WORDS
            if count > BATCH and (numbers := _only_numbers(self.words[start:end])):
                made += numbers
                continue
            for word in range(start, end, _VALUE_WORDS):
                made.append(self.value(word))
                if len(self.open) > depth:
                    yield True

    def _fill_map(self, made: dict[Any, Any], first: int, count: int) -> Iterator[bool]:
        depth = len(self.open)
        for word in range(first, first + count * 2 * _VALUE_WORDS, 2 * _VALUE_WORDS):
            if self.words[word] == d.NIL:  # A removed entry.
                self.crossing.count_work(1)
                continue
            key = self.value(word)
            if isinstance(key, list | dict):
                raise RunError("A map with a list or a map for a key cannot pass to Python")
            # A program can choose numbers whose hashes collide, and each of those is compared with all the others.
            self.crossing.count_work(1 if isinstance(key, str) else BATCH)
            if key in made:
                raise RunError(f"A map cannot pass to Python, where two of its keys would both be {str(key)[:100]}")
            made[key] = self.value(word + _VALUE_WORDS)
            if len(self.open) > depth:
                yield True


def _only_numbers(items: memoryview) -> list[Any] | None:
    """Converts a run of tags and payloads at once, if it holds only integers or only floats."""
    tag, tags = items[0], items[::_VALUE_WORDS]
    if tag not in (d.INTEGER, d.FLOAT) or tags != array("q", [tag]) * len(tags):
        return None
    typed = items if tag == d.INTEGER else items.cast("B").cast("d")
    return typed[1::_VALUE_WORDS].tolist()


class _Writer(_Walk):
    """Each object is made in a slot that the collector sees. Adding the kind to that word changes no count."""

    def __init__(self, crossing: Crossing) -> None:
        super().__init__(crossing)
        self._tags: dict[int, tuple[object, int]] = {}  # By id, with the value, so that the id is not used again.

    def value(self, word: int, value: Any) -> None:
        """Stores a value at that word. A list or a map may stay open until `finish`."""
        words = self.words
        if value is None:
            words[word], words[word + 1] = d.NIL, 0
        elif isinstance(value, bool):
            words[word], words[word + 1] = d.BOOLEAN, value
        elif isinstance(value, int):
            tag = d.HANDLE if isinstance(value, Handle) else d.INTEGER
            words[word], words[word + 1] = tag, as_int(value)
        elif isinstance(value, float):
            words[word], self.floats[word + 1] = d.FLOAT, value
        elif id(value) in self.open:
            raise TypeError("a list or a dict that contains itself cannot pass to a program")
        elif id(value) in self._tags:
            _, tag = self._tags[id(value)]
            self.crossing.refer(word * WORD, tag)
        elif kind := self._object(word * WORD, value):
            words[word] |= kind << d.KIND_SHIFT
            self._tags[id(value)] = value, words[word]
        else:
            self.value(word, _plain_scalar(value))

    def _object(self, slot: int, value: Any) -> int | None:
        """Makes the object for a value, and returns its kind. None if the value needs no object."""
        crossing = self.crossing
        if isinstance(value, str | bytes | bytearray):
            crossing.new_string(slot, encode(value) if isinstance(value, str) else bytes(value))
            return d.SYMBOL if isinstance(value, Symbol) else d.STRING
        if isinstance(value, list | tuple):
            self._list(slot, value, in_batches(crossing, value, len(value)))
            return d.LIST
        if isinstance(value, Mapping):
            self._map(slot, value)
            return d.MAP
        if is_date_or_complex(value):
            raise _no_dynamic_value(value)
        if hasattr(value, "tolist") and hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0:
            self._list(slot, value, self._array_batches(value))
            return d.LIST
        if _is_fraction(value) and value.denominator != 1:
            parts = as_int(value.numerator), as_int(value.denominator)
            word = crossing.new_object(slot, 2 * WORD, NO_REFERENCES) // WORD
            self.words[word], self.words[word + 1] = parts
            return d.RATIONAL
        return None

    def _array_batches(self, value: Any) -> Batches:
        """The items of a NumPy array or the like. A null or masked one becomes None."""
        by_position = getattr(value, "iloc", value)
        has_large_rows = getattr(value, "ndim", 1) > 1 and getattr(value, "size", 0) > BATCH
        for rows in self.crossing.batches(len(value)):
            part = by_position[rows.start : rows.stop]
            yield rows, list(part) if has_large_rows else part.tolist()

    def _list(self, slot: int, value: Any, batches: Batches) -> None:
        address = self._container(slot, d.LIST_HEADER, d.VALUE_BYTES, size=len(value), capacity=len(value))
        self.open[id(value)] = self._fill(address, batches)

    def _map(self, slot: int, value: Mapping[Any, Any]) -> None:
        size = len(value)
        is_inline = size <= d.MOST_INLINE_ITEMS
        capacity = size if is_inline else 1 << (size - 1).bit_length()
        address = self._container(slot, d.MAP_HEADER, d.ENTRY_BYTES, size, capacity)
        self.words[(address + d.MAP_SIZE) // WORD] = size
        if not is_inline:  # The guest fills the index in.
            self.crossing.new_object(address + d.MAP_INDEX, capacity * d.INDEX_BYTES, NO_REFERENCES)
        self.open[id(value)] = self._fill(address, self._entry_batches(value, size))

    def _entry_batches(self, value: Mapping[Any, Any], size: int) -> Batches:
        """A mapping's keys and values in turn, with the keys checked."""
        for rows, batch in in_batches(self.crossing, chain.from_iterable(value.items()), 2 * size):
            for key in batch[::2]:
                _check_key(key)
            yield rows, batch

    def _container(self, slot: int, header_bytes: int, item_bytes: int, size: int, capacity: int) -> int:
        """Makes a list or a map whose items are all nil, and returns its address."""
        crossing, room = self.crossing, capacity * item_bytes
        if capacity > _LOW_HALF >> 1:
            raise OverflowError(f"a list or a map cannot hold {size} items")
        if capacity <= d.MOST_INLINE_ITEMS:
            address = crossing.new_object(slot, header_bytes + room, d.VALUES_LAYOUT)
            if size:
                self.words[(address + d.ITEMS) // WORD] = address + header_bytes
        else:
            address = crossing.new_object(slot, header_bytes, d.VALUES_LAYOUT)
            crossing.new_object(address + d.ITEMS, room, d.VALUES_LAYOUT)
        self.words[(address + d.USED_ITEMS) // WORD] = (capacity << 32) | size
        return address

    def _fill(self, address: int, batches: Batches) -> Iterator[bool]:
        depth = len(self.open)
        first = self.words[(address + d.ITEMS) // WORD] // WORD
        for rows, batch in batches:
            start, end = first + rows.start * _VALUE_WORDS, first + rows.stop * _VALUE_WORDS
            types = set(map(type, batch))
            if types == {int}:
                self.words[start + 1 : end : _VALUE_WORDS] = array("q", batch)
                self.words[start:end:_VALUE_WORDS] = array("q", [d.INTEGER]) * len(batch)
            elif types == {float}:
                self.floats[start + 1 : end : _VALUE_WORDS] = array("d", batch)
                self.words[start:end:_VALUE_WORDS] = array("q", [d.FLOAT]) * len(batch)
            else:
                for word, item in zip(range(start, end, _VALUE_WORDS), batch, strict=True):
                    self.value(word, item)
                    if len(self.open) > depth:
                        yield True


def _check_key(key: object) -> None:
    if isinstance(key, str):
        if not key.isascii():
            _check_spelling(key)
    elif isinstance(key, Handle) or not (isinstance(key, int) or _is_fraction(key)):
        raise wrong_type("a key that is an int, a Fraction, a str or a bool", key)


def _check_spelling(key: str) -> None:
    """Surrogates can spell out the bytes of a valid character, and so two keys could be one in the program."""
    usual = encode(key).decode("utf-8", "surrogateescape")
    if usual != key:
        raise ValueError(f"the key {key[:100]!r} has the same bytes as {usual[:100]!r}")


def _is_fraction(value: object) -> bool:
    """Asks without importing `fractions`, which takes milliseconds."""
    return "fractions" in sys.modules and isinstance(value, sys.modules["fractions"].Fraction)


def _plain_scalar(value: Any) -> Any:
    """A whole Fraction, or a scalar of NumPy's or the like, as one of Python's own values."""
    if _is_fraction(value):
        return value.numerator
    if hasattr(value, "tolist"):
        plain = value.tolist()
        if type(plain) is not type(value):
            return plain
    if hasattr(value, "__index__"):
        return operator.index(value)
    raise _no_dynamic_value(value)


def _no_dynamic_value(value: object) -> TypeError:
    return wrong_type("None, a number, a str, a list, a dict or a handle", value)
