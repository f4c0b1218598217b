"""The quick way to pass values: as a tree, which msgspec encodes with no knowledge of the program's types.

msgspec has no limits of its own, and a small value that shares its parts can unfold without end. So it encodes into a
`bytearray` that is pinned by a view, which Python then refuses to enlarge. A larger one is tried after a look at
the clock.
"""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Any

from msgspec import DecodeError
from msgspec.msgpack import Decoder, Encoder, Ext

from ...abi import transfer as t
from ..opaque import Handle, Symbol
from ..scalars import as_text, converted, is_of
from .extensions import decimal_extension, handle_extension, rational_extension, simple_extension, symbol_extension

if TYPE_CHECKING:
    from ...abi.shapes import Shape
    from ..instance import Instance
    from .routes import Route

_LEAST_BYTES, _MOST_BYTES = 1 << 10, 1 << 28
_GROWTH = 8
_UNKNOWN = Ext(t.EXT_UNKNOWN, b"")

decode_tree = Decoder(ext_hook=simple_extension).decode
# A string may not be UTF-8, which a graph allows. And a program that can forge addresses can write any bytes.
UNDECODABLE = (DecodeError, ValueError, TypeError, LookupError, struct.error, RecursionError)


class TreeEncoder:
    """Encodes the values of one function of an instance."""

    def __init__(self, instance: Instance, is_dynamic: bool) -> None:
        self._limits = instance.limits
        self.convert = instance.options.convert
        self._is_dynamic = is_dynamic
        self._most_bytes = min(instance.map.mem_size // 8, _MOST_BYTES)
        self._room = _LEAST_BYTES
        self.route: Route | None = None  # From the root of a message.
        decimal_format = rational_extension if is_dynamic else decimal_extension
        self._encode_into = Encoder(enc_hook=self._stand_in, decimal_format=decimal_format).encode_into

    def learn_routes(self, value: object, shape: Shape) -> bool:
        """Searches a value whose tree the guest has declined. Returns whether another try may now succeed."""
        from .routes import Route, Search

        route = self.route or Route()
        search = Search(self._limits.check_time, route)
        try:
            search.visit(value, shape)
        except OverflowError:
            return False
        if search.has_found_more:
            self.route = route
        return search.has_found_more

    def encode(self, value: object, route: Route | None) -> bytearray | None:
        """The message, or None if only the careful way can pass the value or say what is wrong with it."""
        if route:
            try:
                value = route.rewritten(value, self._limits.check_time)
            except (TypeError, ValueError, OverflowError):
                return None
        room = self._room
        while True:
            message = bytearray(room)
            pin = memoryview(message)
            try:
                self._encode_into(value, message)
            except BufferError:
                if room >= self._most_bytes:
                    return None
                self._limits.check_time()
                room = min(room * _GROWTH, self._most_bytes)
            except (TypeError, ValueError, OverflowError, RecursionError):
                return None
            else:
                del pin
                self._room = 2 * len(message) + _LEAST_BYTES
                return message

    def _stand_in(self, value: Any) -> object:
        """What msgspec encodes in the place of a value whose type it does not know."""
        if hasattr(type(value), "__pydantic_fields__"):
            return value.__dict__
        if isinstance(value, str):
            return symbol_extension(value) if isinstance(value, Symbol) else str.__str__(value)
        if isinstance(value, int):
            return handle_extension(value) if isinstance(value, Handle) else int(value)
        if isinstance(value, float):
            return float(value)
        if self._is_dynamic and is_of(value, "fractions", "Fraction"):
            return rational_extension(value)
        if is_of(value, "numpy", "integer", "bool_") and not is_of(value, "numpy", "timedelta64"):
            return value.item()
        if is_of(value, "datetime", "date"):  # A subclass, such as pandas' Timestamp.
            return as_text(value)
        other = converted(value, self.convert)
        return _UNKNOWN if other is value else other
