"""The extension values of abi/transfer.py, as Python's values."""

from __future__ import annotations

import struct
from functools import lru_cache
from typing import Any

from msgspec import Raw
from msgspec.msgpack import Decoder, Encoder, Ext

from ...abi import transfer as t
from ...base.source import encode
from ..numbers import as_int
from ..opaque import Handle, Symbol
from ..scalars import as_ratio

WORD, PAIR, REFERENCE, FLOAT = map(struct.Struct, ("<q", "<qq", "<qqq", "<d"))

# These leave extension values as they are.
encode_content = Encoder().encode
decode_content = Decoder().decode
split_rows = Decoder(list[Raw]).decode
split_fields = Decoder(dict[str, Raw]).decode


def symbol_extension(symbol: Symbol) -> Ext:
    return Ext(t.EXT_SYMBOL, encode(symbol))


def handle_extension(handle: Handle) -> Ext:
    return Ext(t.EXT_HANDLE, WORD.pack(as_int(handle)))


def rational_extension(number: Any) -> Ext:
    """For a Fraction or a Decimal."""
    return Ext(t.EXT_RATIONAL, PAIR.pack(*as_ratio(number)))


def decimal_extension(number: Any) -> Ext:
    """For a typed program, which takes a Decimal as a float or as a string."""
    return Ext(t.EXT_DECIMAL, FLOAT.pack(float(number)) + str(number).encode())


@lru_cache(4096)
def _short_symbol(spelling: bytes) -> Symbol:
    return Symbol(str(spelling, "utf-8", "surrogateescape"))


def simple_extension(code: int, data: memoryview) -> Any:
    """The value of an extension that a tree may hold."""
    if code == t.EXT_SYMBOL:
        make = _short_symbol if len(data) <= t.SHORT_TEXT_BYTES else _short_symbol.__wrapped__
        return make(data.tobytes())
    if code == t.EXT_HANDLE:
        return Handle(*WORD.unpack(data))
    if code == t.EXT_RATIONAL:
        from fractions import Fraction

        numerator, denominator = PAIR.unpack(data)
        return Fraction(numerator, denominator or 1)
    raise ValueError(f"{code} is not the code of an extension")
