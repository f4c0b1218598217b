"""References, and memory access through them. An access is at a reference plus a byte offset, and checks nothing."""

from __future__ import annotations

import operator

from ...abi.layout import WORD
from ..model import PURE, READS, WRITES, Callee
from ..types import BOOL, F64, I64, REF, STR, VOID, Type
from .row import Intrinsic


def _access(name: str, type: Type, load: str, store: str, what: str, alias: str) -> list[Intrinsic]:
    reading = Intrinsic(f"cms#ref#load#{name}", (REF, I64), type, READS, load, f"Reads {what}.")
    writing = Intrinsic(f"cms#ref#store#{name}", (REF, I64, type), VOID, WRITES, store, f"Writes {what}.")
    reading.alias, writing.alias = f"load{alias}", f"store{alias}"
    return [reading, writing]


class Access:
    """For the optimiser. Accesses of different kinds never overlap; the kind "" may overlap any."""

    def __init__(self, width: int, kind: str = "", reads_back: Intrinsic | None = None) -> None:
        self.width = width
        self.kind = kind
        self.reads_back = reads_back  # The load that gives back what was stored, if that is a whole word.


def _word_access(family: str, name: str, type: Type, what: str, load_alias: str = "") -> tuple[Intrinsic, Intrinsic]:
    doc, machine = f"{what}, which no access of another kind overlaps.", type.machine
    return (
        Intrinsic(
            f"{family}#load#{name}", (REF, I64), type, READS, f"{machine}.load", f"Reads {doc}", alias=load_alias
        ),
        Intrinsic(f"{family}#store#{name}", (REF, I64, type), VOID, WRITES, f"{machine}.store", f"Writes {doc}"),
    )


def _header_load(name: str, type: Type, primitive: str) -> Intrinsic:
    doc = f"Reads the {name} of a list or a map, which no store of a value changes."
    return Intrinsic(f"dynamic#load#{name}", (REF, I64), type, READS, primitive, doc, alias=f"load_{name}")


def _cast(name: str, source: Type, result: Type, alias: str) -> Intrinsic:
    return Intrinsic(name, (source,), result, PURE, "cast", "The same bits.", alias=alias)


_KINDS = {"int": I64, "float": F64, "int_field": I64, "float_field": F64, "string": STR, "view": REF, "length": I64}
# Each of these is a load and a store.
OF_KIND = {
    kind: _word_access("cin", kind, type, f"a word that is only ever CIN's `{kind}`") for kind, type in _KINDS.items()
}
_OF_DYNAMIC_KIND = [
    ("tag", _word_access("dynamic", "tag", REF, "the tag of a dynamic value", "load_tag")),
    ("payload", _word_access("dynamic", "int64", I64, "the payload of a dynamic value")),
    ("payload", _word_access("dynamic", "float64", F64, "the payload of a dynamic value")),
]
_KINDED = [*OF_KIND.items(), *_OF_DYNAMIC_KIND]
_HEADER_WIDTHS = {_header_load("items", REF, "i64.load"): WORD, _header_load("count", I64, "i64.load32_u"): 4}

ROWS = [
    *_access("int64", I64, "i64.load", "i64.store", "8 bytes", "64"),
    *_access("uint32", I64, "i64.load32_u", "i64.store32", "4 bytes", "32"),
    *_access("uint16", I64, "i64.load16_u", "i64.store16", "2 bytes", "16"),
    *_access("uint8", I64, "i64.load8_u", "i64.store8", "a byte", "8"),
    *_access("float64", F64, "f64.load", "f64.store", "a float", "_float"),
    *_access("ref", REF, "i64.load", "i64.store", "a reference; the collector sees stores", "_address"),
    *_access("string", STR, "i64.load", "i64.store", "a string; the collector sees stores", "_string"),
    Intrinsic("cms#ref#+", (REF, I64), REF, PURE, "i64.add", "A reference that many bytes further."),
    Intrinsic("cms#ref#=", (REF, REF), BOOL, PURE, "i64.eq", "Whether both are one address.", operator.eq),
    # An integer keeps nothing alive, so no pass may fold a cast to one and back.
    _cast("cms#ref#->int64", REF, I64, "address_bits"),
    _cast("cms#int64#->ref", I64, REF, "as_address"),
    _cast("cms#string#->ref", STR, REF, "string_address"),
    _cast("cms#ref#->string", REF, STR, "as_string"),
    Intrinsic("cms#ref#fixed", (REF, I64), I64, PURE, "i64.load", "Reads 8 bytes that never change."),
    # Strings never change, so reading their header is pure.
    Intrinsic("cms#string#size", (STR,), I64, PURE, "string.size", "The length in bytes."),
    Intrinsic("cms#string#bytes", (STR,), REF, PURE, "string.bytes", "The first byte.", alias="bytes_of"),
    Intrinsic(
        "cms#ref#copy", (REF, REF, I64), VOID, READS | WRITES, "memory.copy", "To, from, bytes.", alias="bulk_copy"
    ),
    Intrinsic("cms#ref#fill", (REF, I64, I64), VOID, WRITES, "memory.fill", "To, byte, count.", alias="bulk_fill"),
    *(row for _, pair in _KINDED for row in pair),
    *_HEADER_WIDTHS,
]

LOADS = {row.result: row for row in reversed(ROWS) if row.name.startswith("cms#ref#load#")}
STORES = {row.parameter_types[2]: row for row in reversed(ROWS) if row.name.startswith("cms#ref#store#")}

ACCESSES: dict[Callee, Access] = {
    row: Access(int(row.name.rpartition("#uint")[2]) // 8) for row in ROWS if "#uint" in row.name
}
for _kind, (_load, _store) in [*(("", (LOADS[type], STORES[type])) for type in LOADS), *_KINDED]:
    ACCESSES[_load] = ACCESSES[_store] = Access(WORD, _kind, _load)
ACCESSES.update({row: Access(width, "header") for row, width in _HEADER_WIDTHS.items()})
REFERENCE_STORES = [row for row in ACCESSES if row.effect == WRITES and row.parameter_types[2].traced]
