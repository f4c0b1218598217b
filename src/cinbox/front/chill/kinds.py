"""What a value may be, as a set of bits that is called its kinds; and Chill's types.

Lists, maps and functions have many bits each. The bit of a list or a map stands for the places in the program that make
it, so that inference knows what it holds; that of a function says which one it is. Bits are shared once they run out.
A class is all the bits that have the same tag at run time, such as LIST.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from ...abi import dynamic
from ...ir.intrinsics.numbers import INT_MAX, INT_MIN

Kinds = int  # 0 for an expression that never yields.

NIL, FALSE, TRUE, INTEGER, FLOAT, RATIONAL, STRING, SYMBOL, TYPE, HANDLE = (1 << bit for bit in range(10))
LIST = ((1 << 96) - 1) << 10
MAP = ((1 << 64) - 1) << LIST.bit_length()
FUNCTION = ((1 << 512) - 1) << MAP.bit_length()
ANY = (1 << FUNCTION.bit_length()) - 1

BOOLEAN = FALSE | TRUE
EXACT = INTEGER | RATIONAL
NUMBER = EXACT | FLOAT
KEY = EXACT | STRING | SYMBOL | BOOLEAN

# The tag of each class.
TAG_OF = {
    INTEGER: dynamic.INTEGER,
    FLOAT: dynamic.FLOAT,
    NIL: dynamic.NIL,
    BOOLEAN: dynamic.BOOLEAN,
    TYPE: dynamic.TYPE,
    HANDLE: dynamic.HANDLE,
    RATIONAL: dynamic.RATIONAL,
    STRING: dynamic.STRING,
    SYMBOL: dynamic.SYMBOL,
    LIST: dynamic.LIST,
    MAP: dynamic.MAP,
    FUNCTION: dynamic.CLOSURE,
}
OBJECT = RATIONAL | STRING | SYMBOL | LIST | MAP | FUNCTION


class Unreachable(Exception):
    """Control does not get past this point: the expression in hand has no kinds."""


@lru_cache(maxsize=1024)
def classes(kinds: Kinds) -> tuple[Kinds, ...]:
    """The classes that the kinds touch."""
    return tuple(each for each in TAG_OF if each & kinds)


@lru_cache(maxsize=1024)
def widened(kinds: Kinds) -> Kinds:
    """The whole of each class that the kinds touch."""
    return sum(classes(kinds))


def union(sets: Iterable[Kinds]) -> Kinds:
    """The kinds that are in any of the sets."""
    kinds = 0
    for each in sets:
        kinds |= each
    return kinds


def truths(may_hold: bool, may_fail: bool) -> Kinds:
    """The kinds of a condition."""
    return (TRUE if may_hold else 0) | (FALSE if may_fail else 0)


def bits(kinds: Kinds) -> list[Kinds]:
    """Each bit by itself, the lowest first."""
    found = []
    while kinds:
        found.append(kinds & -kinds)
        kinds &= kinds - 1
    return found


def nth_bit(whole: Kinds, number: int) -> Kinds:
    """A bit of LIST, MAP or FUNCTION. The numbers wrap around."""
    lowest = whole & -whole
    return lowest << (number % whole.bit_count())


# What the host can hand over.
HOST_LIST, HOST_MAP = nth_bit(LIST, 0), nth_bit(MAP, 0)
FROM_HOST = KEY | NIL | FLOAT | HANDLE | HOST_LIST | HOST_MAP


class Type:
    """A type that a program can name. As a value it is its `number`."""

    def __init__(self, number: int, name: str, kinds: Kinds, low: int = INT_MIN, high: int = INT_MAX) -> None:
        self.number = number
        self.name = name
        self.kinds = kinds
        self.low, self.high = low, high  # Of its integers.
        self.is_ranged = (low, high) != (INT_MIN, INT_MAX)


_WHOLE = {
    "Nil": NIL,
    "Boolean": BOOLEAN,
    "Number": NUMBER,
    "String": STRING,
    "Symbol": SYMBOL,
    "List": LIST,
    "Map": MAP,
    "Function": FUNCTION,
    "Type": TYPE,
    "Handle": HANDLE,
    "Integer": INTEGER,
    "Rational": EXACT,
    "Float": FLOAT,
}
_RANGES = {
    **{f"Int{width}": (-(2 ** (width - 1)), 2 ** (width - 1) - 1) for width in (8, 16, 32)},
    **{f"UInt{width}": (0, min(2**width - 1, INT_MAX)) for width in (8, 16, 32, 64)},
}
TYPES = [Type(number, name, kinds) for number, (name, kinds) in enumerate(_WHOLE.items())]
TYPES += [Type(number, name, INTEGER, *ends) for number, (name, ends) in enumerate(_RANGES.items(), len(TYPES))]
NAMED = {type.name: type for type in TYPES}
NAMED |= {"Int": NAMED["Integer"], "Int64": NAMED["Integer"], "Double": NAMED["Float"], "UInt": NAMED["UInt64"]}


def type_of(kinds: Kinds) -> Type:
    """What the built-in `type` gives for a value of one class."""
    return next(type for type in TYPES if type.kinds & kinds)
