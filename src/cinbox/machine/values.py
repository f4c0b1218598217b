"""Python values to and from guest memory: a converter for each kind of abi/signatures.py.

A converter knows only how a value lies in memory. The mailbox is memory too, so arguments need nothing more. While a
crossing has mirrors, the converters record each list, dict and array in them, for write_back.py.

To add a kind, subclass `Converter` and give it a row in `_CONVERTERS`. links.py has the kinds that a signature defines.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from ..abi.layout import MAX_LAYOUT_WORDS, WORD, reference_layout
from ..abi.signatures import VOID, ArrayKind, Kind, OpaqueKind, RangeKind, Signature, StructKind, ViewKind
from ..base.errors import RunError
from ..base.source import encode
from .arrays import FLOAT_FORMATS, INTEGER_FORMATS, copy_in, in_batches, items_of, needs_numpy, store_with_numpy
from .crossing import BATCH, COPY_BATCH, OBJECT_BYTES, Crossing
from .mirrors import Mirror
from .numbers import MISFITS, NUMBERS, holds_words, ranged_word, wrong_type
from .numbers import concerning as concerning

_MOST_DEPTH = 100
_MOST_NAMES_SHOWN = 50
_LIST_BYTES, _DICT_BYTES, _MIRROR_BYTES = 64, 184, 400  # About what Python needs for an empty one.
_EXACT_FORMATS = {"int": INTEGER_FORMATS, "float": FLOAT_FORMATS, "bool": ("?",)}
_ARRAY_NAMES = {"int": "int64", "float": "float64", "bool": "bool"}


class Converter:
    """Moves the values of one kind. The caller has checked the `size` bytes at an address."""

    size = WORD
    references: tuple[int, ...] = ()  # Which of its words the collector must follow.
    is_mutable = False  # Whether, as an argument, the callee's writes show in the caller's value.

    @property
    def layout(self) -> int:
        """How the collector is told about an object that holds such values."""
        return reference_layout(self.size // WORD, list(self.references))

    def load(self, crossing: Crossing, address: int) -> Any:
        """The value at that address, as a new Python value."""
        raise NotImplementedError

    def store(self, crossing: Crossing, address: int, value: Any) -> Mirror | None:
        """Writes the value where the collector can see it, or raises one of `MISFITS`. A container has a mirror."""
        raise NotImplementedError


Convert = Callable[[Kind], Converter]  # Gives a converter those of its parts.


class Number(Converter):
    """An int, float or bool. It also converts runs of them, which is far quicker than one at a time."""

    bounds: tuple[int, ...] = ()  # The least and the most, unless they are those of a word.

    def __init__(self, kind: Kind) -> None:
        self.name = kind.name
        self.type, self.convert, self.format = NUMBERS[self.name]

    def load(self, crossing: Crossing, address: int) -> Any:
        if self.type is float:
            return crossing.instance.floats[address // WORD]
        return self.type(crossing.words[address // WORD])

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        memory = crossing.instance.floats if self.type is float else crossing.words
        memory[address // WORD] = self.convert(value)

    def load_run(self, content: memoryview) -> list[Any]:
        """The numbers in these bytes."""
        numbers = content.cast(self.format).tolist()
        return list(map(bool, numbers)) if self.type is bool else numbers

    def is_copyable(self, view: memoryview) -> bool:
        """Whether a buffer's elements are valid words as they are."""
        return self.type is not bool and holds_words(view, self.name)

    def word_batches(self, crossing: Crossing, items: Any, count: int) -> Iterator[tuple[range, memoryview]]:
        """A buffer or a sequence as runs of words, each with its rows."""
        if not isinstance(items, memoryview):
            for rows, batch in in_batches(crossing, items, count):
                yield rows, self.words_of(rows, batch)
        elif self.is_copyable(items):
            for rows in crossing.batches(count, COPY_BATCH):
                yield rows, items[rows.start : rows.stop]
        elif items.format in _EXACT_FORMATS[self.name]:
            for rows in crossing.batches(count):
                yield rows, self.words_of(rows, items[rows.start : rows.stop].tolist())
        else:
            raise TypeError(f"expected an array of {_ARRAY_NAMES[self.name]}, not one of format {items.format!r}")

    def words_of(self, rows: range, batch: list[Any]) -> memoryview:
        """The words for these items. An error names the row of one that does not fit."""
        if set(map(type, batch)) == {self.type}:
            try:
                return memoryview(array(self.format, batch))
            except OverflowError:
                pass  # The slow way names the row.
        return self._convert_each(rows, batch)

    def _convert_each(self, rows: range, batch: list[Any]) -> memoryview:
        words = array(self.format)
        try:
            for item in batch:
                words.append(self.convert(item))
        except MISFITS as error:
            raise concerning(f"row {rows[len(words)]}", error) from None
        return memoryview(words)


class Ranged(Number):
    """An integer that is narrower than a word, or unsigned."""

    def __init__(self, kind: RangeKind) -> None:
        super().__init__(kind)
        self.least, self.most = self.bounds = kind.least, kind.most
        self.convert = self._as_word

    def _as_word(self, value: Any) -> int:
        return ranged_word(value, self.least, self.most)

    def load(self, crossing: Crossing, address: int) -> int:
        word: int = crossing.words[address // WORD]
        return word if self.least < 0 else word % (1 << 64)

    def load_run(self, content: memoryview) -> list[Any]:
        return content.cast("q" if self.least < 0 else "Q").tolist()

    def is_copyable(self, view: memoryview) -> bool:
        return False

    def words_of(self, rows: range, batch: list[Any]) -> memoryview:
        return self._convert_each(rows, batch)


def text_bytes(value: object) -> bytes:
    """A `str` as the bytes of a guest's string."""
    if not isinstance(value, str):
        raise wrong_type("str", value)
    return encode(value)


class String(Converter):
    """Bytes that are not UTF-8 travel as surrogates, as in file names."""

    references = (0,)

    def load(self, crossing: Crossing, address: int) -> str:
        return crossing.text(crossing.words[address // WORD])

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        reference = crossing.new_string(address, text_bytes(value))
        if crossing.mirrors:
            crossing.mirrors.references.append(reference)


class Slot(NamedTuple):
    """Where one element or field lies in its container."""

    offset: int
    converter: Converter


def _loaded(crossing: Crossing, value: Any, contents: Contents, start: int) -> Mirror | None:
    """Records a list or a dict that a host function is about to be given."""
    if not crossing.mirrors:
        return None
    crossing.spend(_MIRROR_BYTES + len(value) * WORD)
    mirror = Mirror(value, contents, start, len(value))
    mirror.before = value.copy()
    crossing.mirrors.all.append(mirror)
    return mirror


class Elements:
    """A run of values of one kind: the contents of an `Array` or a `View`."""

    def __init__(self, element: Converter) -> None:
        self.element = element
        self.number = self.element if isinstance(self.element, Number) else None

    def slot(self, row: int) -> Slot:
        """Where that row lies."""
        return Slot(row * self.element.size, self.element)

    def items(self, value: Any) -> Any:
        """The value as something with a length that `store` takes."""
        return items_of(value, are_numbers=self.number is not None)

    def load(self, crossing: Crossing, start: int, count: int) -> list[Any]:
        """The elements as a new list."""
        element, size = self.element, self.element.size
        content = crossing.region(start, count * size)
        crossing.spend(_LIST_BYTES + count * OBJECT_BYTES)
        items: list[Any] = []
        for rows in crossing.batches(count):
            if self.number:
                items += self.number.load_run(content[rows.start * size : rows.stop * size])
            else:
                items += [element.load(crossing, start + row * size) for row in rows]
        return items

    def load_mirrored(self, crossing: Crossing, start: int, count: int) -> list[Any]:
        """The same, with a mirror if the crossing records them."""
        items = self.load(crossing, start, count)
        _loaded(crossing, items, self, start)
        return items

    def store(self, crossing: Crossing, start: int, count: int, value: Any, items: Any) -> Mirror:
        """Writes `items`, which are those of `value`."""
        size = self.element.size
        content = crossing.region(start, count * size)
        if len(items) != count:
            raise TypeError(f"expected {count} elements, not {len(items)}")
        mirror = Mirror(value, self, start, count)
        if self.number and type(items) is list and count <= BATCH:  # Batches would double the cost of a short one.
            crossing.count_work(count)
            copy_in(content, self.number.words_of(range(count), items))
        elif self.number and isinstance(items, memoryview) and needs_numpy(items, self.number.name):
            mirror.buffer = items
            store_with_numpy(crossing, content, items, self.number.bounds)
        elif self.number:
            if isinstance(items, memoryview):
                mirror.buffer = items
            for rows, words in self.number.word_batches(crossing, items, count):
                copy_in(content[rows.start * WORD : rows.stop * WORD], words)
        else:
            self._store_each(crossing, mirror, items)
        if crossing.mirrors:
            crossing.mirrors.all.append(mirror)
        return mirror

    def _store_each(self, crossing: Crossing, mirror: Mirror, items: Any) -> None:
        element = self.element
        for rows, batch in in_batches(crossing, items, mirror.count):
            for row, item in enumerate(batch, rows.start):
                try:
                    part = element.store(crossing, mirror.start + row * element.size, item)
                except MISFITS as error:
                    raise concerning(f"row {row}", error) from None
                if part and crossing.mirrors:
                    mirror.parts[row] = part


class Array(Converter):
    """A fixed number of elements, in place."""

    def __init__(self, kind: ArrayKind, convert: Convert) -> None:
        self.length = kind.length
        self.elements = Elements(convert(kind.element))
        element = self.elements.element
        self.size = self.length * element.size
        starts = range(0, min(self.size // WORD, MAX_LAYOUT_WORDS + 1), element.size // WORD)
        self.references = tuple(start + word for start in starts for word in element.references)

    @property
    def layout(self) -> int:
        return self.elements.element.layout

    def load(self, crossing: Crossing, address: int) -> list[Any]:
        return self.elements.load_mirrored(crossing, address, self.length)

    def store(self, crossing: Crossing, address: int, value: Any) -> Mirror:
        return self.elements.store(crossing, address, self.length, value, self.elements.items(value))


class View(Converter):
    """An array of any length: the address of its elements, and their count."""

    size = 2 * WORD
    references = (0,)
    is_mutable = True

    def __init__(self, kind: ViewKind, convert: Convert) -> None:
        self.elements = Elements(convert(kind.element))

    def extent(self, crossing: Crossing, address: int) -> tuple[int, int]:
        """The start and the count of the view at that address."""
        return crossing.words[address // WORD], crossing.words[address // WORD + 1]

    def load(self, crossing: Crossing, address: int) -> Any:
        start, count = self.extent(crossing, address)
        mirrors = crossing.mirrors
        if mirrors and count and (known := mirrors.views.get((start, count, self))):
            return known.value
        items = self.elements.load(crossing, start, count)
        if mirror := _loaded(crossing, items, self.elements, start):
            self._remember(crossing, mirror)
        return items

    def store(self, crossing: Crossing, address: int, value: Any) -> Mirror:
        mirror: Mirror | None = crossing.shared.get((id(value), self))
        if mirror:
            crossing.refer(address, mirror.start)
        else:
            mirror = self._store_new(crossing, address, value)
            self._remember(crossing, mirror)
        crossing.words[address // WORD + 1] = mirror.count
        return mirror

    def _store_new(self, crossing: Crossing, address: int, value: Any) -> Mirror:
        items, element = self.elements.items(value), self.elements.element
        count = len(items)
        if start := self._pinned(crossing, items):
            crossing.refer(address, start)
            return Mirror(value, self.elements, start, count)  # Not recorded: there is nothing to copy back.
        start = crossing.new_object(address, count * element.size, element.layout)
        return self.elements.store(crossing, start, count, value, items)

    def _pinned(self, crossing: Crossing, items: Any) -> int:
        """The guest's address of an array from `VM.array`, or else 0."""
        pins, number = crossing.instance.pins, self.elements.number
        return pins.find(items, number.name) if pins and number and isinstance(items, memoryview) else 0

    def _remember(self, crossing: Crossing, mirror: Mirror) -> None:
        crossing.shared[id(mirror.value), self] = mirror
        if crossing.mirrors:
            crossing.mirrors.views[mirror.start, mirror.count, self] = mirror
            crossing.mirrors.references.append(mirror.start)


class Struct(Converter):
    """A dict with just its fields, in place."""

    def __init__(self, kind: StructKind, convert: Convert) -> None:
        self.name, self.size = kind.type_name, kind.size
        self.fields = {field.name: Slot(field.offset, convert(field.kind)) for field in kind.fields}
        slots = self.fields.values()
        if any(offset % WORD or offset + field.size > self.size for offset, field in slots):
            raise cannot_pass(kind)
        self.references = tuple(offset // WORD + word for offset, field in slots for word in field.references)

    def slot(self, name: str) -> Slot:
        """Where that field lies."""
        return self.fields[name]

    def load(self, crossing: Crossing, address: int) -> dict[str, Any]:
        crossing.spend(_DICT_BYTES + len(self.fields) * 2 * OBJECT_BYTES)
        crossing.count_work(len(self.fields))
        value = {name: field.load(crossing, address + offset) for name, (offset, field) in self.fields.items()}
        if crossing.mirrors:
            _loaded(crossing, value, self, address)
        return value

    def check(self, value: Any) -> None:
        """Raises TypeError unless the value is a dict with just these fields."""
        if not isinstance(value, Mapping):
            raise wrong_type(f"a dict for {self.name}", value)
        if value.keys() != self.fields.keys():
            given = list(islice(value, _MOST_NAMES_SHOWN))
            raise TypeError(f"{self.name} has the fields {list(self.fields)}, not {given}")

    def store(self, crossing: Crossing, address: int, value: Any) -> Mirror | None:
        self.check(value)
        crossing.count_work(len(self.fields))
        mirror = Mirror(value, self, address, len(self.fields))
        for name, (offset, field) in self.fields.items():
            try:
                part = field.store(crossing, address + offset, value[name])
            except MISFITS as error:
                raise concerning(f"field {name}", error) from None
            if part:
                mirror.parts[name] = part
        if not crossing.mirrors:
            return None
        crossing.mirrors.all.append(mirror)
        return mirror


Contents = Elements | Struct


class Reference(Converter):
    """How a struct is passed: as its address."""

    references = (0,)
    is_mutable = True

    def __init__(self, target: Converter) -> None:
        self.target = target

    def start(self, crossing: Crossing, address: int) -> int:
        """The checked address of the struct."""
        start: int = crossing.words[address // WORD]
        crossing.region(start, self.target.size)
        return start

    def allocate(self, crossing: Crossing, address: int) -> int:
        """Makes a cleared struct, and returns its address."""
        return crossing.new_object(address, self.target.size, self.target.layout)

    def load(self, crossing: Crossing, address: int) -> Any:
        return self.target.load(crossing, self.start(crossing, address))

    def store(self, crossing: Crossing, address: int, value: Any) -> Mirror | None:
        mirror: Mirror | None = crossing.shared.get((id(value), self))
        if mirror:
            crossing.refer(address, mirror.start)
        else:
            mirror = self.target.store(crossing, self.allocate(crossing, address), value)
            crossing.shared[id(value), self] = mirror
        return mirror


class Void(Converter):
    """The result of a function that has none."""

    size = 0

    def load(self, crossing: Crossing, address: int) -> None:
        return None

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        pass


def _number(kind: Kind, convert: Convert) -> Converter:
    return Ranged(kind) if isinstance(kind, RangeKind) else Number(kind)


def _dynamic(kind: Kind, convert: Convert) -> Converter:
    from .dynamic_values import Dynamic

    return Dynamic()


_CONVERTERS: dict[str, Callable[[Any, Convert], Converter]] = {
    **dict.fromkeys(NUMBERS, _number),
    "string": lambda kind, convert: String(),
    "void": lambda kind, convert: Void(),
    "array": Array,
    "view": View,
    "struct": Struct,
    "dynamic": _dynamic,
}


@lru_cache(1024)
def converter(kind: Kind) -> Converter:
    """The converter of a kind, which instances share. Raises RunError if the kind cannot pass."""
    return new_converter(kind, converter)


def new_converter(kind: Kind, convert: Convert) -> Converter:
    """A converter whose parts come from `convert`. Raises RunError if the kind cannot pass."""
    if kind.name not in _CONVERTERS or _depth(kind) > _MOST_DEPTH:
        raise cannot_pass(kind)
    made = _CONVERTERS[kind.name](kind, convert)
    if made.size % WORD or (made.size <= 0 and kind is not VOID):  # A CMS file may declare any signature.
        raise cannot_pass(kind)
    return made


def _depth(kind: Kind) -> int:
    """How deeply the tuples of its plain form nest. A tuple that occurs many times on one level is visited once."""
    level, depth = [kind.to_plain()], 0
    while True:
        inner = {id(part): part for outer in level for part in outer if isinstance(part, tuple)}
        if not inner:
            return depth
        level, depth = list(inner.values()), depth + 1


def cannot_pass(kind: Kind) -> RunError:
    """The error for a kind that has no converter."""
    name = kind.type_name if isinstance(kind, StructKind | OpaqueKind) else kind.name
    return RunError(f"A value of type {name} cannot pass between Python and a program")


@lru_cache(1024)
def passed(kind: Kind) -> Converter:
    """The converter of a parameter or a result."""
    return Reference(converter(kind)) if isinstance(kind, StructKind) else converter(kind)


def laid_out(signature: Signature, convert: Convert) -> tuple[list[Slot], int]:
    """Each parameter's slot in the mailbox, and the size of them all. A struct result's address comes first."""
    size = WORD if isinstance(signature.result, StructKind) else 0
    parameters = []
    for parameter in map(convert, signature.parameters):
        parameters.append(Slot(size, parameter))
        size += parameter.size
    return parameters, size
