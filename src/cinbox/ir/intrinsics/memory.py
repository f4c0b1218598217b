"""References, and memory access through them. An access is at a reference plus a byte offset, and checks nothing."""

from __future__ import annotations

import operator

from ...abi.layout import WORD
from ..model import PURE, READS, WRITES, Callee
from ..types import BOOL, F64, I64, REF, STR, VOID, Type
from .row import Intrinsic


def _access(name: str, type: Type, load: str, store: str, what: str, alias: str) -> list[Intrinsic]:
    return [
        Intrinsic(f"cms#ref#load#{name}", (REF, I64), type, READS, load, f"Reads {what}.", alias=f"load{alias}"),
        Intrinsic(
            f"cms#ref#store#{name}", (REF, I64, type), VOID, WRITES, store, f"Writes {what}.", alias=f"store{alias}"
        ),
    ]


class Access:
    """For the optimiser. Accesses of different kinds never overlap; the kind "" may overlap any."""

    def __init__(self, width: int, kind: str = "", reads_back: Intrinsic | None = None) -> None:
        self.width = width
        self.kind = kind
        self.reads_back = reads_back  # The load that gives back what was stored, if that is a whole word.


def _of_kind(kind: str, type: Type) -> tuple[Intrinsic, Intrinsic]:
    doc = f"a word that is only ever CIN's `{kind}`, which no access of another kind overlaps."
    load = Intrinsic(f"cin#load#{kind}", (REF, I64), type, READS, f"{type.machine}.load", f"Reads {doc}")
    return load, Intrinsic(
        f"cin#store#{kind}", (REF, I64, type), VOID, WRITES, f"{type.machine}.store", f"Writes {doc}"
    )


def _cast(name: str, source: Type, result: Type, alias: str) -> Intrinsic:
    return Intrinsic(name, (source,), result, PURE, "cast", "The same bits.", alias=alias)


_KINDS = {"int": I64, "float": F64, "int_field": I64, "float_field": F64, "string": STR, "view": REF, "length": I64}
OF_KIND = {kind: _of_kind(kind, type) for kind, type in _KINDS.items()}  # Each a load and a store.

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
]

LOADS = {row.result: row for row in reversed(ROWS) if "#load#" in row.name}
STORES = {row.parameter_types[2]: row for row in reversed(ROWS) if "#store#" in row.name}

ACCESSES: dict[Callee, Access] = {
    row: Access(int(row.name.rpartition("#uint")[2]) // 8) for row in ROWS if "#uint" in row.name
}
for _kind, (_load, _store) in [*(("", (LOADS[type], STORES[type])) for type in LOADS), *OF_KIND.items()]:
    ACCESSES[_load] = ACCESSES[_store] = Access(WORD, _kind, _load)
ROWS += [row for pair in OF_KIND.values() for row in pair]
for _name, _kind, _type in (("tag", "tag", REF), ("int64", "payload", I64), ("float64", "payload", F64)):
    _doc, _primitive = f"the {_kind} of a dynamic value, which no access of another kind overlaps.", _type.machine
    _load = Intrinsic(
        f"dynamic#load#{_name}",
        (REF, I64),
        _type,
        READS,
        f"{_primitive}.load",
        f"Reads {_doc}",
        alias=f"load_{_name}" * (_type is REF),
    )
    _store = Intrinsic(
        f"dynamic#store#{_name}", (REF, I64, _type), VOID, WRITES, f"{_primitive}.store", f"Writes {_doc}"
    )
    ACCESSES[_load] = ACCESSES[_store] = Access(WORD, _kind, _load)
    ROWS += [_load, _store]
for _name, _type, _primitive, _width in (("items", REF, "i64.load", WORD), ("count", I64, "i64.load32_u", 4)):
    _doc = f"Reads the {_name} of a list or a map, which no store of a value changes."
    ROWS.append(Intrinsic(f"dynamic#load#{_name}", (REF, I64), _type, READS, _primitive, _doc, alias=f"load_{_name}"))
    ACCESSES[ROWS[-1]] = Access(_width, "header")
REFERENCE_STORES = [row for row in ACCESSES if row.effect == WRITES and row.parameter_types[2].traced]
