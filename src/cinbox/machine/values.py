"""Python values to and from guest memory: a converter for each kind of abi/signatures.py.

A converter knows only how a value lies in memory. The mailbox is memory too, so arguments need nothing more.
To add a kind, subclass `Converter` and give it a row in `_CONVERTERS`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, MutableMapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..abi.layout import MAX_LAYOUT_WORDS, WORD, reference_layout
from ..base.errors import RunError
from ..base.source import encode
from .crossing import Crossing
from .numbers import NUMBERS, as_integer, as_words, buffer_of, copy_in, in_format_of, wrong_type

if TYPE_CHECKING:
    from ..abi.signatures import Kind, Signature

_MOST_DEPTH = 100
OBJECT_BYTES = 40  # About what Python needs for a number in a list.


class Converter:
    """The caller has checked the `size` bytes at an address; for `store`, the collector can see them."""

    size = WORD
    references: tuple[int, ...] = ()  # Which of its words the collector must follow.
    is_mutable = False  # Whether the receiver's writes show in the sender's value.

    @property
    def layout(self) -> int:
        return reference_layout(self.size // WORD, list(self.references))

    def load(self, crossing: Crossing, address: int) -> Any:
        raise NotImplementedError

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        raise NotImplementedError

    def refresh(self, crossing: Crossing, address: int, value: Any) -> Any:
        """After a call, brings the value that was stored up to date, in place where it can."""
        fresh = self.load(crossing, address)
        return value if fresh == value else fresh

    def overwrite(self, crossing: Crossing, address: int, value: Any) -> None:
        """For a mutable kind: after a host function has changed what it was given, shows that to the guest."""
        raise NotImplementedError


class Number(Converter):
    def __init__(self, kind: Kind) -> None:
        self.name: str = kind[0]
        self.type, self.convert, self.code = NUMBERS[self.name]

    def load(self, crossing: Crossing, address: int) -> Any:
        return crossing.instance.floats[address >> 3] if self.code == "d" else self.type(crossing.words[address >> 3])

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        (crossing.instance.floats if self.code == "d" else crossing.words)[address >> 3] = self.convert(value)


class Ranged(Converter):
    """An integer that is narrower than a word, or unsigned."""

    def __init__(self, kind: Kind) -> None:
        _, self.least, self.most = kind

    def as_word(self, value: Any) -> int:
        if not self.least <= (number := as_integer(value)) <= self.most:
            raise OverflowError(f"the integer is not from {self.least} to {self.most}")
        return number - (number >> 63 << 64 if number > 0 else 0)

    def load(self, crossing: Crossing, address: int) -> int:
        word: int = crossing.words[address >> 3]
        return word if self.least < 0 else word % (1 << 64)

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        crossing.words[address >> 3] = self.as_word(value)


def text_bytes(value: object) -> bytes:
    if not isinstance(value, str):
        raise wrong_type("str", value)
    return encode(value)


class String(Converter):
    """Bytes that are not UTF-8 travel as surrogates, as in file names."""

    references = (0,)

    def load(self, crossing: Crossing, address: int) -> str:
        content = crossing.instance.string_bytes(crossing.words[address >> 3])
        crossing.spend(len(content))
        return str(content, "utf-8", "surrogateescape")

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        crossing.new_string(address, text_bytes(value))


class _Elements:
    """A run of values of one kind."""

    def __init__(self, kind: Kind) -> None:
        self.element = converter(kind)
        self.number = kind[0] if kind[0] in NUMBERS else ""

    def accept(self, value: Any) -> Any:
        """The value as something with a length that `store` takes."""
        if type(value) is list:
            return value
        if self.number and (view := buffer_of(value)) is not None:
            return view
        if isinstance(value, str | bytes | Mapping) or not hasattr(value, "__getitem__"):
            raise wrong_type("a list or an array", value)
        return value

    def load(self, crossing: Crossing, address: int, count: int) -> list[Any]:
        size = self.element.size
        content = crossing.region(address, count * size)
        crossing.spend(count * OBJECT_BYTES)
        if self.number:
            numbers = content.cast(NUMBERS[self.number][2]).tolist()
            return list(map(bool, numbers)) if self.number == "bool" else numbers
        return [self.element.load(crossing, at) for at in range(address, address + count * size, size)]

    def store(self, crossing: Crossing, address: int, count: int, items: Any) -> None:
        size = self.element.size
        content = crossing.region(address, count * size)
        if len(items) != count:
            raise TypeError(f"expected {count} elements, not {len(items)}")
        if self.number:
            copy_in(content, as_words(items, self.number))
            return
        for at, item in zip(range(address, address + count * size, size), items, strict=True):
            self.element.store(crossing, at, item)

    def refresh(self, crossing: Crossing, address: int, count: int, value: Any) -> Any:
        size = self.element.size
        content, items = crossing.region(address, count * size), self.accept(value)
        if len(items) != count:
            return self.load(crossing, address, count)
        if self.number and isinstance(items, memoryview):
            if not items.readonly:
                crossing.copies.append((items, in_format_of(items, content, self.number), _owner(items)))
            return value
        if self.number:
            if (fresh := self.load(crossing, address, count)) == list(items):
                return value
        else:
            fresh = [self.element.refresh(crossing, address + n * size, item) for n, item in enumerate(items)]
        if isinstance(value, list):
            value[:] = fresh
        elif self.number or (isinstance(value, tuple) and any(a is not b for a, b in zip(fresh, value, strict=True))):
            return fresh
        return value


def _owner(view: memoryview) -> int:
    owner: Any = view.obj
    while (base := getattr(owner, "base", None)) is not None:
        owner = base
    return id(owner)


def write_back(crossing: Crossing) -> None:
    """Ends `refresh`. Where arrays may overlap, one that the guest only read must not undo its writes to another."""
    if not crossing.copies:
        return
    owners = [owner for _, _, owner in crossing.copies]
    overlap = len(set(owners)) < len(owners)
    changed = [(to, new) for to, new, _ in crossing.copies if not overlap or to.tobytes() != new.tobytes()]
    for to, new in changed:
        to[:] = new


class Array(Converter):
    """A fixed number of elements, in place."""

    def __init__(self, kind: Kind) -> None:
        self.elements, self.length = _Elements(kind[1]), kind[2]
        element = self.elements.element
        self.size = self.length * element.size
        starts = range(0, min(self.size // WORD, MAX_LAYOUT_WORDS + 1), element.size // WORD)
        self.references = tuple(start + word for start in starts for word in element.references)

    @property
    def layout(self) -> int:
        return self.elements.element.layout

    def load(self, crossing: Crossing, address: int) -> list[Any]:
        return self.elements.load(crossing, address, self.length)

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        self.elements.store(crossing, address, self.length, self.elements.accept(value))

    def refresh(self, crossing: Crossing, address: int, value: Any) -> Any:
        return self.elements.refresh(crossing, address, self.length, value)


class View(Converter):
    size, references, is_mutable = 2 * WORD, (0,), True

    def __init__(self, kind: Kind) -> None:
        self.elements = _Elements(kind[1])

    def _extent(self, crossing: Crossing, address: int) -> tuple[int, int]:
        return crossing.words[address >> 3], crossing.words[(address >> 3) + 1]

    def load(self, crossing: Crossing, address: int) -> list[Any]:
        return self.elements.load(crossing, *self._extent(crossing, address))

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        if (id(value), self) in crossing.shared:
            _, start, count = crossing.shared[id(value), self]
            crossing.refer(address, start)
        else:
            items, element = self.elements.accept(value), self.elements.element
            start, count = self._pinned(crossing, items), len(items)
            if start:
                crossing.refer(address, start)
            else:
                start = crossing.new_object(address, count * element.size, element.layout)
                self.elements.store(crossing, start, count, items)
            crossing.shared[id(value), self] = value, start, count
        crossing.words[(address >> 3) + 1] = count

    def _pinned(self, crossing: Crossing, items: Any) -> int:
        """Where an array from `VM.array` is, or else 0."""
        pins = crossing.instance.pins
        return pins.find(items, self.elements.number) if pins and isinstance(items, memoryview) else 0

    def refresh(self, crossing: Crossing, address: int, value: Any) -> Any:
        start, count = self._extent(crossing, address)
        if pinned := self._pinned(crossing, self.elements.accept(value)):
            return value if (pinned, len(value)) == (start, count) else self.load(crossing, address)
        return self.elements.refresh(crossing, start, count, value)

    def overwrite(self, crossing: Crossing, address: int, value: Any) -> None:
        self.elements.store(crossing, *self._extent(crossing, address), value)


class Struct(Converter):
    """A dict with just its fields."""

    def __init__(self, kind: Kind) -> None:
        _, self.name, self.size, fields = kind
        self.fields = {name: (offset, converter(field)) for name, offset, field in fields}
        if any(at % WORD or at + field.size > self.size for at, field in self.fields.values()):
            raise _cannot_pass(kind)
        self.references = tuple(at // WORD + word for at, field in self.fields.values() for word in field.references)

    def load(self, crossing: Crossing, address: int) -> dict[str, Any]:
        crossing.spend((len(self.fields) + 4) * OBJECT_BYTES)
        return {name: field.load(crossing, address + offset) for name, (offset, field) in self.fields.items()}

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        if not isinstance(value, Mapping):
            raise wrong_type(f"a dict for {self.name}", value)
        if value.keys() != self.fields.keys():
            raise TypeError(f"{self.name} has the fields {list(self.fields)}, not {list(value)}")
        for name, (offset, field) in self.fields.items():
            try:
                field.store(crossing, address + offset, value[name])
            except (TypeError, OverflowError) as error:
                raise concerning(f"field {name}", error) from None

    def refresh(self, crossing: Crossing, address: int, value: Any) -> Any:
        fresh = {name: field.refresh(crossing, address + at, value[name]) for name, (at, field) in self.fields.items()}
        if not isinstance(value, MutableMapping):
            return fresh
        value.update(fresh)
        return value


class Reference(Converter):
    """How a struct is passed."""

    references, is_mutable = (0,), True

    def __init__(self, kind: Kind) -> None:
        self.target = converter(kind[1])

    def _start(self, crossing: Crossing, address: int) -> int:
        crossing.region(start := crossing.words[address >> 3], self.target.size)
        return start

    def allocate(self, crossing: Crossing, address: int) -> int:
        return crossing.new_object(address, self.target.size, self.target.layout)

    def load(self, crossing: Crossing, address: int) -> Any:
        return self.target.load(crossing, self._start(crossing, address))

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        if (id(value), self) in crossing.shared:
            crossing.refer(address, crossing.shared[id(value), self][1])
            return
        start = self.allocate(crossing, address)
        self.target.store(crossing, start, value)
        crossing.shared[id(value), self] = value, start, 1

    def refresh(self, crossing: Crossing, address: int, value: Any) -> Any:
        return self.target.refresh(crossing, self._start(crossing, address), value)

    def overwrite(self, crossing: Crossing, address: int, value: Any) -> None:
        self.target.store(crossing, self._start(crossing, address), value)


class Void(Converter):
    size = 0

    def load(self, crossing: Crossing, address: int) -> None:
        return None

    def store(self, crossing: Crossing, address: int, value: Any) -> None:
        pass


def _dynamic(kind: Kind) -> Converter:
    from .dynamic_values import Dynamic

    return Dynamic()


_CONVERTERS: dict[str, Callable[[Kind], Converter]] = {
    **dict.fromkeys(NUMBERS, lambda kind: Ranged(kind) if kind[1:] else Number(kind)),
    "string": lambda kind: String(),
    "void": lambda kind: Void(),
    "array": Array,
    "view": View,
    "struct": Struct,
    "reference": Reference,
    "dynamic": _dynamic,
}


@lru_cache(1024)
def converter(kind: Kind) -> Converter:
    """Converters hold no state, so instances share them."""
    if kind[0] not in _CONVERTERS or _depth(kind) > _MOST_DEPTH:
        raise _cannot_pass(kind)
    made = _CONVERTERS[kind[0]](kind)
    if made.size % WORD or (made.size <= 0 and kind[0] != "void"):  # A CMS file may declare any signature.
        raise _cannot_pass(kind)
    return made


def _depth(kind: Kind) -> int:
    level, depth = [kind], 0
    while level := [*{id(each): each for part in level for each in part if isinstance(each, tuple)}.values()]:
        depth += 1
    return depth


def _cannot_pass(kind: Kind) -> RunError:
    name = kind[1] if kind[0] in ("struct", "opaque") else kind[0]
    return RunError(f"A value of type {name} cannot pass between Python and a program")


def passed(kind: Kind) -> Converter:
    """The converter of a parameter or a result."""
    return converter(("reference", kind) if kind[0] == "struct" else kind)


def laid_out(signature: Signature) -> tuple[list[tuple[int, Converter]], int]:
    """Each parameter with its offset in the mailbox, and their size. A struct result's address comes first."""
    parameters, size = [], WORD if signature[1][0] == "struct" else 0
    for parameter in map(passed, signature[0]):
        parameters.append((size, parameter))
        size += parameter.size
    return parameters, size


def concerning(what: str, error: Exception) -> Exception:
    return (OverflowError if isinstance(error, OverflowError) else TypeError)(f"{what}: {error}")
