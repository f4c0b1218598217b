"""References, and memory access through them. An access is at a reference plus a byte offset, and checks nothing."""

from __future__ import annotations

import operator

from ...abi.layout import WORD
from ..model import PURE, READS, WRITES, Access
from ..types import BOOL, F64, I64, REF, STR, VOID, Type
from .row import Intrinsic

_Pair = tuple[Intrinsic, Intrinsic]  # A load and its store.


def _load_and_store(family: str, name: str, type: Type, what: str, width: int = WORD, kind: str = "") -> _Pair:
    bits = str(8 * width) if width < WORD else ""
    reading, writing = f"{type.machine}.load{bits}{'_u' if bits else ''}", f"{type.machine}.store{bits}"
    load = Intrinsic(f"{family}#load#{name}", (REF, I64), type, READS, reading, f"Reads {what}.", width=width)
    store = Intrinsic(f"{family}#store#{name}", (REF, I64, type), VOID, WRITES, writing, f"Writes {what}.", width=width)
    load.access = store.access = Access(kind, load if width == WORD else None)
    return load, store


def _of_any_kind(name: str, type: Type, width: int, what: str, alias: str) -> _Pair:
    load, store = _load_and_store("cms#ref", name, type, what, width)
    load.alias, store.alias = f"load{alias}", f"store{alias}"
    return load, store


def _of_one_kind(family: str, name: str, type: Type, kind: str, what: str, load_alias: str = "") -> _Pair:
    load, store = _load_and_store(family, name, type, f"{what}, which no access of another kind overlaps", kind=kind)
    load.alias = load_alias
    return load, store


def _header_load(name: str, type: Type, primitive: str, width: int) -> Intrinsic:
    doc = f"Reads the {name} of a list or a map, which no store of a value changes."
    load = Intrinsic(f"dynamic#load#{name}", (REF, I64), type, READS, primitive, doc, alias=f"load_{name}", width=width)
    load.access = Access("header")
    return load


def _extent_load_and_store() -> _Pair:
    load, store = _of_one_kind("cin", "extent", I64, "extent", "a count in the header of a collection", "load_extent")
    store.alias = "store_extent"
    return load, store


def _cast(name: str, source: Type, result: Type, alias: str) -> Intrinsic:
    return Intrinsic(name, (source,), result, PURE, "cast", "The same bits.", alias=alias)


_KINDS = {"int": I64, "float": F64, "int_field": I64, "float_field": F64, "string": STR, "view": REF, "length": I64}
OF_KIND = {
    kind: _of_one_kind("cin", kind, type, kind, f"a word that is only ever CIN's `{kind}`")
    for kind, type in _KINDS.items()
}

ROWS = [
    *_of_any_kind("int64", I64, WORD, "8 bytes", "64"),
    *_of_any_kind("uint32", I64, 4, "4 bytes", "32"),
    *_of_any_kind("uint16", I64, 2, "2 bytes", "16"),
    *_of_any_kind("uint8", I64, 1, "a byte", "8"),
    *_of_any_kind("float64", F64, WORD, "a float", "_float"),
    *_of_any_kind("ref", REF, WORD, "a reference; the collector sees stores", "_address"),
    *_of_any_kind("string", STR, WORD, "a string; the collector sees stores", "_string"),
    Intrinsic("cms#ref#+", (REF, I64), REF, PURE, "i64.add", "A reference that many bytes further."),
    Intrinsic("rt#element", (REF, I64, I64, I64), REF, PURE, "element", "Base + (index << shift) + displacement."),
    Intrinsic("cms#ref#=", (REF, REF), BOOL, PURE, "i64.eq", "Whether both are one address.", operator.eq),
    # An integer keeps nothing alive, so no pass may fold a cast to one and back.
    _cast("cms#ref#->int64", REF, I64, "address_bits"),
    _cast("cms#int64#->ref", I64, REF, "as_address"),
    _cast("cms#string#->ref", STR, REF, "string_address"),
    _cast("cms#ref#->string", REF, STR, "as_string"),
    Intrinsic("cms#ref#fixed", (REF, I64), I64, PURE, "i64.load", "Reads 8 bytes that never change.", width=WORD),
    # Strings never change, so reading their header is pure.
    Intrinsic("cms#string#size", (STR,), I64, PURE, "string.size", "The length in bytes."),
    Intrinsic("cms#string#bytes", (STR,), REF, PURE, "string.bytes", "The first byte.", alias="bytes_of"),
    Intrinsic(
        "cms#ref#copy", (REF, REF, I64), VOID, READS | WRITES, "memory.copy", "To, from, bytes.", alias="bulk_copy"
    ),
    Intrinsic("cms#ref#fill", (REF, I64, I64), VOID, WRITES, "memory.fill", "To, byte, count.", alias="bulk_fill"),
    *(row for pair in OF_KIND.values() for row in pair),
    *_of_one_kind("dynamic", "tag", REF, "tag", "the tag of a dynamic value", "load_tag"),
    *_of_one_kind("dynamic", "int64", I64, "payload", "the payload of a dynamic value"),
    *_of_one_kind("dynamic", "float64", F64, "payload", "the payload of a dynamic value"),
    *_extent_load_and_store(),
    _header_load("items", REF, "i64.load", WORD),
    _header_load("count", I64, "i64.load32_u", 4),
]

ACCESSES = frozenset(row for row in ROWS if row.access)
REFERENCE_STORES = [row for row in ROWS if row.access and row.effect == WRITES and row.parameter_types[2].traced]
