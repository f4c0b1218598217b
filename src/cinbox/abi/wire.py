"""The bytes that carry a channel over a pipe. docs/embedding.md gives the format.

A stream is split into frames without looking inside them. A frame is made by the sender of its value and decoded by
the receiver, so that each can do that work under its own limits, and gets its own errors.
"""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple, Protocol

from ..base.errors import Error, Location
from ..base.source import encode

MAX_FRAME_BYTES = 1 << 26
MAX_DEPTH = 100

_COUNT, _INT, _FLOAT = struct.Struct("<I"), struct.Struct("<q"), struct.Struct("<d")
_CONSTANTS = {b"n": None, b"t": True, b"f": False}
_READ_BYTES = 1 << 20  # A frame's length alone must not make the reader allocate.
_MOST_KEYS_WITH_ONE_HASH = 256  # Fractions and tuples can be made to collide, and then a dict takes quadratic time.
_ITEM_BYTES, _OBJECT_BYTES = 40, 160  # About what Python needs for a number in a list, and for any larger object.


class Meter(Protocol):
    """The limits of whoever encodes or decodes. Either method may raise to end the work."""

    def spend(self, host_bytes: int) -> None: ...
    def count_work(self, values: int) -> None: ...


class Unmetered:
    """For Python's own sends and receives, which only the size of a frame bounds."""

    def spend(self, host_bytes: int) -> None:
        pass

    def count_work(self, values: int) -> None:
        pass


class Frame(NamedTuple):
    """One encoded value, and where it was read."""

    body: bytes
    length: int  # As declared. The body is shorter if the stream ended inside it.
    stream_name: str = "<stream>"
    position: int = 0  # Of the body in the stream.

    def with_length(self) -> bytes:
        """The frame as a stream holds it."""
        return _COUNT.pack(self.length) + self.body


def encode_frame(value: object, meter: Meter, must_be_tree: bool = False) -> Frame:
    """Raises ValueError or TypeError if a stream cannot carry the value.

    A shared part is written each time, or refused if the value `must_be_tree`.
    """
    body = bytearray()
    for piece in _pieces(value, 0, set() if must_be_tree else None):
        meter.count_work(1)
        if len(body) + len(piece) > MAX_FRAME_BYTES:
            raise ValueError(f"A value on a stream takes at most {MAX_FRAME_BYTES >> 20} MiB")
        body += piece
    return Frame(bytes(body), len(body))


def _pieces(value: object, depth: int, seen: set[int] | None, is_key: bool = False) -> Iterator[bytes]:
    if depth > MAX_DEPTH:
        raise ValueError(f"A value on a stream nests at most {MAX_DEPTH} deep")
    if seen is not None and isinstance(value, list | dict | set):
        if id(value) in seen:
            raise ValueError("A stream cannot carry a value that holds one object or collection twice")
        seen.add(id(value))
    match value:
        case None:
            yield b"n"
        case bool():
            yield b"t" if value else b"f"
        case int():
            yield b"i" + _integer(value)
        case float():
            yield b"d" + _FLOAT.pack(value)
        case Fraction():
            yield b"r" + _integer(value.numerator) + _integer(value.denominator)
        case str():
            text = encode(value[: MAX_FRAME_BYTES + 1])  # That much is already too long.
            yield b"s" + _COUNT.pack(len(text))
            yield text
        case list() | tuple():
            yield (b"k" if is_key else b"l") + _COUNT.pack(len(value))
            for item in value:
                yield from _pieces(item, depth + 1, seen, is_key)
        case set():
            yield b"e" + _COUNT.pack(len(value))
            for key in value:
                yield from _pieces(key, depth + 1, seen, is_key=True)
        case dict():
            yield b"m" + _COUNT.pack(len(value))
            for key, item in value.items():
                yield from _pieces(key, depth + 1, seen, is_key=True)
                yield from _pieces(item, depth + 1, seen)
        case _:
            raise TypeError(f"A stream cannot carry a {type(value).__name__}")


def _integer(number: int) -> bytes:
    return number.to_bytes(_INT.size, "little", signed=True)


def read_frames(read: Callable[[int], bytes | None], name: str) -> Iterator[Frame]:
    """The frames of a stream, up to its end. `read` gives at most that many bytes, and none only at the end."""
    position = 0
    while header := _read_fully(read, _COUNT.size):
        if len(header) < _COUNT.size:
            raise _malformed(name, position, "it ends in the middle of a value")
        (length,) = _COUNT.unpack(header)
        position += _COUNT.size
        if length > MAX_FRAME_BYTES:
            cause = f"a frame of {length} bytes is over the limit of {MAX_FRAME_BYTES >> 20} MiB"
            raise _malformed(name, position, cause)
        yield Frame(_read_fully(read, length), length, name, position)
        position += length


def _read_fully(read: Callable[[int], bytes | None], count: int) -> bytes:
    """That many bytes, or fewer at the end of the stream."""
    pieces = []
    while count:
        piece = read(min(count, _READ_BYTES))
        if piece is None:
            raise BlockingIOError("the file must be in blocking mode")
        if not piece:
            break
        pieces.append(piece)
        count -= len(piece)
    return b"".join(pieces)


def decode_frame(frame: Frame, meter: Meter) -> Any:
    """The frame's value. Raises Error for bad data."""
    decoder = _Decoder(frame, meter)
    value = decoder.value(0)
    if decoder.at != frame.length:
        raise decoder.malformed("the frame is longer than its value")
    return value


def _malformed(stream_name: str, position: int, cause: str) -> Error:
    return Error(f"Bad channel data at byte {position}: {cause}", Location(stream_name))


class _Decoder:
    def __init__(self, frame: Frame, meter: Meter) -> None:
        self._frame = frame
        self._meter = meter
        self.at = 0

    def malformed(self, cause: str) -> Error:
        return _malformed(self._frame.stream_name, self._frame.position + self.at, cause)

    def value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise self.malformed(f"it nests more than {MAX_DEPTH} deep")
        tag = self._take(1)
        self._meter.count_work(1)
        self._meter.spend(_OBJECT_BYTES if tag in b"rslmek" else _ITEM_BYTES)
        match tag:
            case b"n" | b"t" | b"f":
                return _CONSTANTS[tag]
            case b"i":
                return self._number(_INT)
            case b"d":
                return self._number(_FLOAT)
            case b"r":
                numerator, denominator = self._number(_INT), self._number(_INT)
                if denominator <= 0:
                    raise self.malformed("a denominator must be positive")
                return Fraction(numerator, denominator)
            case b"s":
                text = self._take(self._number(_COUNT)).decode("utf-8", "surrogateescape")
                self._meter.spend(text.__sizeof__())
                return text
            case b"l":
                return [self.value(depth + 1) for _ in range(self._number(_COUNT))]
            case b"m":
                return self._map(depth + 1, has_values=True)
            case b"e":
                return set(self._map(depth + 1, has_values=False))
            case b"k":
                return tuple([self._key(depth + 1) for _ in range(self._number(_COUNT))])
        raise self.malformed(f"0x{tag.hex()} is not a tag")

    def _key(self, depth: int) -> Any:
        key = self.value(depth)
        if isinstance(key, list | dict | set):
            raise self.malformed("a key cannot be a list or a map, nor a set")
        return key

    def _map(self, depth: int, has_values: bool) -> dict[Any, Any]:
        made = {}
        hashes: Counter[int] = Counter()
        for _ in range(self._number(_COUNT)):
            key = self._key(depth)
            if isinstance(key, Fraction | tuple):
                hashes[hash(key)] += 1
                if hashes[hash(key)] > _MOST_KEYS_WITH_ONE_HASH:
                    raise self.malformed("too many keys of a map have the same hash")
                self._meter.count_work(hashes[hash(key)])
            if key in made:
                raise self.malformed(f"two keys of a map would both be {str(key)[:100]} in Python")
            made[key] = self.value(depth) if has_values else None
        return made

    def _take(self, count: int) -> bytes:
        start, end = self.at, self.at + count
        if end > len(self._frame.body):
            raise self.malformed("it ends in the middle of a value")
        self.at = end
        return self._frame.body[start:end]

    def _number(self, format: struct.Struct) -> Any:
        return format.unpack(self._take(format.size))[0]
