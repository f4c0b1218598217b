"""The types of values that cross between guest and host, as plain data that `marshal` can store.

A kind is a tuple whose first item names it:

    ("int",) ("float",) ("bool",) ("string",) ("void",)   one word, or none
    ("int", least, most)         one word, of a CMS function's other integer types
    ("buffer",) ("bytes",)       two words: a reference and a count of bytes; "bytes" is only read
    ("view", element)            two words: a reference and a count of elements
    ("dynamic",)                 two words: the tag and the payload of abi/dynamic.py
    ("array", element, length)   in place; only inside a struct or another array
    ("struct", name, size, ((field, offset, kind), ...))
                                 passed by reference; a result is written through a hidden first argument

A signature is (parameter kinds, result kind).
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Kind = tuple[Any, ...]
    Signature = tuple[tuple[Kind, ...], Kind]

INT, FLOAT, BOOL, STRING, VOID = ("int",), ("float",), ("bool",), ("string",), ("void",)
DYNAMIC = ("dynamic",)
NUMBER_KINDS = {INT, FLOAT, BOOL}
PLAIN_KINDS = {*NUMBER_KINDS, STRING, VOID}  # Python reads and returns these without the guest's help.

# For languages with dynamic values. Each is the import `extern#NAME`, which the host serves unless the embedder does.
CHANNEL_CALLS: dict[str, Signature] = {
    "channel#send": ((STRING, DYNAMIC), VOID),
    "channel#receive": ((STRING,), DYNAMIC),
    "channel#wait": ((STRING,), BOOL),
    "channel#close": ((STRING,), VOID),
}
