"""Values of a stopped program, as a debugger shows them, whatever their language.

A value reads the memory only when it is asked for a part, so a huge or circular one costs nothing. It is good until the
program moves.
"""

from __future__ import annotations

import codecs
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from ..abi.layout import STRING_BYTES_OFFSET
from .machine import Machine, read_word

_LONGEST_STRING = 1000  # In bytes. The text of a longer one is cut short.
_LONGEST_SUMMARY, _DEEPEST_SUMMARY = 100, 3
_ESCAPES = {ord(raw): f"\\{letter}" for raw, letter in zip('\n\t\r"\\', 'ntr"\\', strict=True)}
_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(32), 127)} | _ESCAPES
_ESCAPES |= {0xDC00 + byte: f"\\x{byte:02x}" for byte in range(128, 256)}  # Bytes that are not UTF-8.


@dataclass(frozen=True)
class Symbol:
    """A symbol of Chill, without its colon."""

    name: bytes


@dataclass(frozen=True)
class Opaque:
    """A value that can only be compared, such as a function."""

    kind: str
    number: int


Plain = None | bool | int | float | Fraction | bytes | Symbol | Opaque


@dataclass
class Scalar:
    """A value without parts."""

    type_name: str
    plain: Plain
    text: str  # As the language writes it.
    is_null_string: bool = False  # CIN's acts as "", except that it equals null and is false.

    @property
    def is_null(self) -> bool:
        """Whether it is null, or nil."""
        return self.plain is None or self.is_null_string


@dataclass(frozen=True)
class Notation:
    """How a value with parts is written."""

    opening: str
    closing: str
    between: str
    after_key: str | None = None  # None if the keys are not written.


@dataclass
class Compound:
    """An array, a struct, an object or a collection.

    Objects never move, so `address` tells whether two references lead to the same one, for as long as that lives. A
    struct and its first field have the same address, and different types.
    """

    type_name: str
    address: int  # In the engine's memory.
    length: int
    part: Callable[[int], tuple[Scalar | Compound | str | int, Value]]  # By position: its key, name or index, and it.
    notation: Notation
    shape: str  # "record", "sequence", "map" or "set".
    is_reference: bool = True  # Otherwise it lies in place, in its variable or in another value.

    def parts(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[str, Value]]:
        """The parts in a range of positions, each with a label."""
        for position in range(start, self.length if stop is None else min(stop, self.length)):
            key, value = self.part(position)
            yield _label(key), value

    @cached_property
    def text(self) -> str:
        """The start of the value, as the language writes it."""
        return self._summary(_LONGEST_SUMMARY, _DEEPEST_SUMMARY)

    def _summary(self, room: int, depth: int) -> str:
        notation, pieces = self.notation, []
        for position in range(self.length):
            if room <= 0 or not depth:
                pieces.append("...")
                break
            key, value = self.part(position)
            piece = value.text if isinstance(value, Scalar) else value._summary(room, depth - 1)
            if notation.after_key is not None:
                piece = (key.text if isinstance(key, Scalar | Compound) else str(key)) + notation.after_key + piece
            pieces.append(piece)
            room -= len(piece) + len(notation.between)
        return notation.opening + notation.between.join(pieces) + notation.closing


Value = Scalar | Compound


def _label(key: Value | str | int) -> str:
    if isinstance(key, int):
        return f"[{key}]"
    return key if isinstance(key, str) else key.text


def quoted(content: bytes) -> str:
    """A string as a literal."""
    is_whole = len(content) <= _LONGEST_STRING
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(content[:_LONGEST_STRING], final=is_whole)
    return '"' + text.translate(_ESCAPES) + ('"' if is_whole else f'..." ({len(content)} bytes)')


def float_of(word: int) -> float:
    """The float with these bits."""
    number: float = struct.unpack("<d", struct.pack("<q", word))[0]
    return number


def string_at(machine: Machine, reference: int, used: int | None = None) -> bytes:
    """The bytes of a string, or as many of them as are `used`."""
    length = read_word(machine, reference) if used is None else used
    return machine.read(read_word(machine, reference + STRING_BYTES_OFFSET), length)


def entries_in_use(used: int, length: int, is_in_use: Callable[[int], bool]) -> Callable[[int], int]:
    """For a hash table that keeps its removed entries: what gives the number of the entry at each position."""
    if used == length:
        return lambda position: position
    found: list[int] = []
    waiting = filter(is_in_use, range(used))

    def entry(position: int) -> int:
        while len(found) <= position:
            found.append(next(waiting, 0))  # A failure may have struck in the middle of a change.
        return found[position]

    return entry
