"""CMS's types, and the IR registers that hold each.

An integer is an int64, extended by its own sign. A pointer is a reference, ORIGIN above the program address that it has
in memory, so that the collector sees it. A record is the address of its bytes. A dynamic value is as in abi/dynamic.py.
"""

from __future__ import annotations

from ...abi import dynamic
from ...abi.layout import WORD, round_up
from ...ir import types as ir
from ...ir.model import Datum, Operand


class Type:
    """A type of CMS. A value of it takes `size` bytes in memory, or one IR register for each of `words`."""

    def __init__(self, name: str, size: int, kind: int, *words: ir.Type) -> None:
        self.name = name
        self.size = size
        self.kind = kind  # Of a dynamic value that holds one.
        self.words = words

    @property
    def size_in_frame(self) -> int:
        """The bytes that a register of this type takes in memory: whole words, and at least one."""
        return round_up(max(self.size, 1), WORD)

    def __str__(self) -> str:
        return self.name


class Integer(Type):
    """A signed or unsigned integer type, whose values run from `least` to `most`."""

    def __init__(self, bits: int, signed: bool, kind: int) -> None:
        super().__init__(f"cms#{'' if signed else 'u'}int{bits}", bits // 8, kind, ir.I64)
        self.bits = bits
        self.signed = signed
        self.least = -(1 << (bits - 1)) if signed else 0
        self.most = self.least + (1 << bits) - 1

    def wrap(self, value: int) -> int:
        """The low bits of a value, as the int64 that holds them."""
        return ir.wrap64((value - self.least) % (1 << self.bits) + self.least)


class Record(Type):
    """A `.type`. The payload of a dynamic one is the address of its descriptor: [name: a string][size]."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__(name, size, dynamic.RECORD, ir.REF)
        self.descriptor: Datum | None = None


INT64 = Integer(64, signed=True, kind=dynamic.INTEGER)
UINT64 = Integer(64, signed=False, kind=dynamic.UINT64)
INTEGERS = (
    Integer(8, signed=True, kind=dynamic.INT8),
    Integer(16, signed=True, kind=dynamic.INT16),
    Integer(32, signed=True, kind=dynamic.INT32),
    INT64,
    Integer(8, signed=False, kind=dynamic.UINT8),
    Integer(16, signed=False, kind=dynamic.UINT16),
    Integer(32, signed=False, kind=dynamic.UINT32),
    UINT64,
)
VOID = Type("cms#void", 0, dynamic.NIL)
BOOL = Type("cms#bool", 1, dynamic.BOOLEAN, ir.BOOL)
FLOAT = Type("cms#float64", 8, dynamic.FLOAT, ir.F64)
POINTER = Type("cms#pointer", 8, dynamic.POINTER, ir.REF)
STRING = Type("cms#string", 8, dynamic.STRING, ir.STR)
FUNCTION = Type("cms#function", 8, dynamic.FUNCTION, ir.REF)
REF = Type("cms#ref", 8, -1, ir.REF)  # The IR's own; no dynamic register can hold one.
ANY = Type("any", dynamic.VALUE_BYTES, -1, ir.REF, ir.I64)  # What a dynamic register holds.

STORABLE = (*INTEGERS, BOOL, FLOAT, POINTER, STRING, FUNCTION)
NAMED: dict[str, Type] = {
    **{type.name: type for type in (VOID, *STORABLE, REF)},
    "cms#int": INT64,
    "Chill#Core#Int": INT64,
    "cms#uint": UINT64,
    "cms#boolean": BOOL,
    "cms#double": FLOAT,
    "Chill#Core#String": STRING,
}
OF_IR = {ir.VOID: VOID, ir.I64: INT64, ir.F64: FLOAT, ir.BOOL: BOOL, ir.STR: STRING, ir.REF: REF}


class Value:
    """A value of a CMS type, as the IR operands that hold it."""

    __slots__ = ("type", "words")

    def __init__(self, type: Type, *words: Operand) -> None:
        self.type = type
        self.words = words

    @property
    def word(self) -> Operand:
        """The operand of a value that has only one."""
        return self.words[0]


class Number(Value):
    """An integer literal: an int64 unless its place gives it another type.

    On a tape its word is a register, and `number` stands for all the literals that fit the same types.
    """

    __slots__ = ("number", "text")

    def __init__(self, number: int, word: Operand, text: str) -> None:
        super().__init__(INT64, word)
        self.number = number
        self.text = text


NOTHING = Value(VOID)
