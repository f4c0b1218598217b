"""The types of registers."""

from __future__ import annotations


class Type:
    """The type of a register. Each is one object, compared by identity."""

    __slots__ = ("machine", "name", "traced")

    def __init__(self, name: str, machine: str, traced: bool = False) -> None:
        self.name = name
        self.machine = machine  # How a back end holds it.
        self.traced = traced  # Whether it keeps an object alive.

    def __repr__(self) -> str:
        return self.name


VOID = Type("cms#void", "")
I64 = Type("cms#int64", "i64")
F64 = Type("cms#float64", "f64")
BOOL = Type("cms#bool", "i32")
STR = Type("cms#string", "i64", traced=True)
# An address in the engine's memory, anywhere inside an object. Values outside the heap are legal and keep nothing.
REF = Type("cms#ref", "i64", traced=True)
VECTOR = Type("rt#vector", "v128")

NAMED_TYPES = {type.name: type for type in (VOID, I64, F64, BOOL, STR, REF, VECTOR)}

# The words that a value of each kind in abi/signatures.py is passed as.
KIND_WORDS = {
    "int": (I64,),
    "float": (F64,),
    "bool": (BOOL,),
    "string": (STR,),
    "void": (),
    "buffer": (REF, I64),
    "bytes": (REF, I64),
    "view": (REF, I64),
    "dynamic": (REF, I64),
    "struct": (REF,),
    "opaque": (REF,),
    "named": (REF,),
}


def wrap64(value: int) -> int:
    """The signed 64-bit integer with the same low 64 bits."""
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


def unsigned(value: int) -> int:
    """The same 64 bits, read without a sign."""
    return value % (1 << 64)
