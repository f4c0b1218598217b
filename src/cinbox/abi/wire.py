"""The bytes that carry a channel over a pipe. docs/embedding.md gives the format."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from ..base.errors import Error, Location
from ..base.source import encode

MAX_FRAME_BYTES = 1 << 26
MAX_DEPTH = 100

_COUNT, _INT, _FLOAT = struct.Struct("<I"), struct.Struct("<q"), struct.Struct("<d")
_CONSTANTS = {b"n": None, b"t": True, b"f": False}
_READ_BYTES = 1 << 20  # A frame's length alone must not make the reader allocate.


def encode_frame(value: object) -> bytes:
    body = b"".join(_pieces(value, 0))
    if len(body) > MAX_FRAME_BYTES:
        raise ValueError(f"A value on a stream takes at most {MAX_FRAME_BYTES >> 20} MiB")
    return _COUNT.pack(len(body)) + body


def _pieces(value: object, depth: int) -> Iterator[bytes]:
    if depth > MAX_DEPTH:
        raise ValueError(f"A value on a stream nests at most {MAX_DEPTH} deep")
    match value:
        case None:
            yield b"n"
        case bool():
            yield b"t" if value else b"f"
        case int():
            yield b"i" + value.to_bytes(8, "little", signed=True)
        case float():
            yield b"d" + _FLOAT.pack(value)
        case Fraction():
            yield b"r" + b"".join(part.to_bytes(8, "little", signed=True) for part in value.as_integer_ratio())
        case str():
            yield b"s" + _COUNT.pack(len(text := encode(value))) + text
        case list() | tuple():
            yield b"l" + _COUNT.pack(len(value))
            for item in value:
                yield from _pieces(item, depth + 1)
        case dict():
            yield b"m" + _COUNT.pack(len(value))
            for key, item in value.items():
                yield from _pieces(key, depth + 1)
                yield from _pieces(item, depth + 1)
        case _:
            raise TypeError(f"A stream cannot carry a {type(value).__name__}")


def read_frames(read: Callable[[int], bytes], name: str) -> Iterator[Any]:
    """The values of a stream, up to its end. `read` gives at most that many bytes, and none only at the end."""
    position = 0
    while header := _read_fully(read, _COUNT.size):
        length = _Frame(header, name, position).number(_COUNT)
        frame = _Frame(_read_fully(read, length) if length <= MAX_FRAME_BYTES else b"", name, position + _COUNT.size)
        if length > MAX_FRAME_BYTES:
            raise frame.malformed(f"a frame of {length} bytes is over the limit of {MAX_FRAME_BYTES >> 20} MiB")
        value = frame.value(0)
        if frame.at != length:
            raise frame.malformed("the frame is longer than its value")
        position += _COUNT.size + length
        yield value


def _read_fully(read: Callable[[int], bytes], count: int) -> bytes:
    pieces = []
    while count and (piece := read(min(count, _READ_BYTES))):
        pieces.append(piece)
        count -= len(piece)
    return b"".join(pieces)


class _Frame:
    def __init__(self, data: bytes, name: str, start: int) -> None:
        self.data, self.name, self.start = data, name, start
        self.at = 0

    def malformed(self, cause: str) -> Error:
        return Error(f"Bad channel data at byte {self.start + self.at}: {cause}", Location(self.name))

    def take(self, count: int) -> bytes:
        if self.at + count > len(self.data):
            raise self.malformed("it ends in the middle of a value")
        self.at += count
        return self.data[self.at - count : self.at]

    def number(self, format: struct.Struct) -> Any:
        return format.unpack(self.take(format.size))[0]

    def value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise self.malformed(f"it nests more than {MAX_DEPTH} deep")
        match tag := self.take(1):
            case b"n" | b"t" | b"f":
                return _CONSTANTS[tag]
            case b"i" | b"d":
                return self.number(_INT if tag == b"i" else _FLOAT)
            case b"r":
                numerator, denominator = self.number(_INT), self.number(_INT)
                if denominator <= 0:
                    raise self.malformed("a denominator must be positive")
                return Fraction(numerator, denominator)
            case b"s":
                return self.take(self.number(_COUNT)).decode("utf-8", "surrogateescape")
            case b"l":
                return [self.value(depth + 1) for _ in range(self.number(_COUNT))]
            case b"m":
                return {self.key(depth + 1): self.value(depth + 1) for _ in range(self.number(_COUNT))}
        raise self.malformed(f"0x{tag.hex()} is not a tag")

    def key(self, depth: int) -> Any:
        if isinstance(key := self.value(depth), list | dict):
            raise self.malformed("a key cannot be a list or a map")
        return key
