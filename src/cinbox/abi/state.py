"""What the guest's and the host's sides of saved state agree on. docs/saved-state.md describes the format.

The codes of extension values are part of that format, so they never change. Their numbers are little-endian.
guest/runtime/saved/ is one side, and machine/state/ the other.
"""

from __future__ import annotations

# Each of these names a node, by a number of 32 bits.
SAVED_LIST = 1  # Also an array or a heap.
SAVED_MAP = 2
SAVED_SET = 3
SAVED_OBJECT = 4
SAVED_FUNCTION = 5
SAVED_CELL = 6  # A variable that closures share.
SAVED_TEXT = 7

SAVED_SYMBOL = 16  # Its text.
SAVED_RATIONAL = 17  # The numerator and the denominator, of 64 bits each.
SAVED_TYPE = 18  # A byte: its position in SAVED_TYPE_NAMES.
SAVED_NOTHING = 127  # Marks a value that cannot be saved, so that the host can find its path. It is never stored.

SAVED_TYPE_NAMES = (
    *("Nil", "Boolean", "Number", "String", "Symbol", "List", "Map", "Function", "Type", "Handle", "Integer"),
    *("Rational", "Float", "Int8", "Int16", "Int32", "UInt8", "UInt16", "UInt32", "UInt64"),
)
SAVED_TYPE_COUNT = len(SAVED_TYPE_NAMES)

# The rest is not part of the format.

MOST_UNSHARED_BYTES = 64  # A longer string is a node, and so is stored once.

# The record of a function. A table has the address of each, or 0.
CODE_CAPTURES = 0  # The address of the shape of its closure: a struct of what it captures.
CODE_WORD = 8  # The word by which a closure names it.
CODE_STATIC = 16  # The address of its only closure, or 0.
# A count, and the identity of each type that may hold it: its own, or a heap's that it may order. An empty heap takes
# more orders than a full one, and goes by the negated identity.
CODE_HOLDERS = 24

# The record of a view that shows a part of something else. A table has these side by side.
(
    ALIAS_NODE,
    ALIAS_IDENTITY,  # Of the view's type.
    ALIAS_BASE,  # The number of the node that holds the elements,
    ALIAS_BASE_SHAPE,  # and the address of its shape; 0 for a global.
    ALIAS_OFFSET,  # Of the elements in the node's contents; for a global, their address.
    ALIAS_ROOM,  # The most bytes that the view may show.
    ALIAS_BYTES,
) = range(0, 56, 8)

# How reading has ended. The transfer's node and detail say more.
(
    LOAD_DONE,
    LOAD_DAMAGED,
    LOAD_LOST_FUNCTION,  # The node is a closure, and the detail is the number of its function.
    LOAD_LOST_ORDER,  # The node is a heap.
    LOAD_LOST_MEMBER,  # The detail is a number that an enum has lost, and the object is the number of that type.
    LOAD_SAME_KEYS,  # The node is a map or a set.
) = range(6)
