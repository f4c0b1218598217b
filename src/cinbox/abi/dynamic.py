"""Dynamic values, as Chill, CMS's dynamic registers, the runtime and the host all see them.

A value is two words, its tag (a `ref`) and its payload (an `int64`), in that order in memory and in calls. A function
returns the tag, and the payload through `cms#second#set`. Two zero words are nil, which CMS calls void.

An immediate value allocates nothing. Its tag is just its kind, a small number that the collector ignores:

    NIL                      payload 0
    BOOLEAN                  0 or 1
    INTEGER, INT8 .. UINT64  the number, extended to 64 bits by its sign
    FLOAT                    its bits
    TYPE                     the number of a Chill type
    HANDLE                   the number by which the host knows one of its objects

The tag of any other value is `kind << KIND_SHIFT | address`. The collector ignores those upper bits, but an access
does not, so they must be taken off first. The payload means nothing unless stated:

    RATIONAL        [numerator][denominator], in lowest terms; the denominator is more than 1
    STRING, SYMBOL  a string, which may be the null one; a symbol's text has no colon
    LIST            [items][size: 32 bits, capacity: 32 bits], and the items may follow in the same object
    MAP             [entries][used: 32 bits, capacity: 32 bits][index][size: 32 bits, how keys are found: 32 bits]
                    An entry is a key and a value, in order of insertion. The key of a removed one is nil.
    CLOSURE         Chill: [0][number of the function: 32 bits, count: 32 bits], then the values that it has captured
    UPVALUE         Chill: one value, a variable that closures share; only a closure holds one
    FUNCTION        CMS: [code: its low 32 bits are a number for `cms#call`][name: a string], then what it has bound
    POINTER         CMS: the address only keeps its block alive; the payload is the exact program address
    RECORD          CMS: the bytes of a `.type`; the payload says which type
"""

from __future__ import annotations

NIL, BOOLEAN, INTEGER, FLOAT, TYPE, HANDLE = range(6)
INT8, INT16, INT32, UINT8, UINT16, UINT32, UINT64 = range(6, 13)
RATIONAL, STRING, SYMBOL, LIST, MAP, FUNCTION, POINTER, RECORD, CLOSURE, UPVALUE = range(13, 23)

KIND_SHIFT = 48
VALUE_BYTES = 16
PAYLOAD = 8
VALUES_LAYOUT = 0b101  # Of any run of values, and of lists, maps and closures.

NUMERATOR, DENOMINATOR = 0, 8
ITEMS, USED_ITEMS, ITEM_CAPACITY = 0, 8, 12  # Of lists and maps alike.
LIST_HEADER = 16
MOST_INLINE_ITEMS = 8
MOST_INLINE_ENTRIES = 32  # Of a record: a map literal whose keys are symbols.
MAP_INDEX, MAP_SIZE, MAP_LOOKUP = 16, 24, 28
MAP_HEADER = 32
ENTRY_BYTES = 2 * VALUE_BYTES
INDEX_BYTES = 12  # For each entry of a map's capacity: two buckets and a link.
FUNCTION_CODE, FUNCTION_NAME = 0, 8
FUNCTION_HEADER = 16
CLOSURE_NUMBER, CLOSURE_COUNT = 8, 12
CLOSURE_HEADER = 16

_TYPE_NAMES = {
    **{NIL: "Nil", BOOLEAN: "Boolean", INTEGER: "Integer", FLOAT: "Float", RATIONAL: "Rational", TYPE: "Type"},
    **{STRING: "String", SYMBOL: "Symbol", LIST: "List", MAP: "Map", CLOSURE: "Function", HANDLE: "Handle"},
}


def kind_of(tag: int) -> int:
    return tag >> KIND_SHIFT or tag


def type_name(tag: int) -> str:
    """As Chill names it."""
    return _TYPE_NAMES.get(kind_of(tag), "CMS value")
