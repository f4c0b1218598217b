"""How CIN's collections lie in memory. A collection is a reference to a header, and a header of zeros is an empty one.

A list's elements lie side by side, as an array's do, with room before and after them:

    [ front room ][ elements ][ back room ]
                  ^ ITEMS     ^ LENGTH     ^ CAPACITY

A heap is a list in the order of a binary heap, whose header also holds the function that orders it, or null.

A map or a set is a table: entries in the order of their insertion, and a hash index over them. An entry is a word for
the index, then the key, then a map's value. A removed entry stays in its place, all zeros, until the table is rebuilt.
"""

from __future__ import annotations

from .layout import WORD, reference_layout

# Every header starts with these two words.
COLLECTION_ITEMS = 0  # The first element or entry.
COLLECTION_LENGTH = 8  # How many elements or keys there are.

LIST_CAPACITY = 16  # How many elements fit from the first on.
LIST_TOTAL = 24  # How many fit in the storage, with the front room.
LIST_HEADER_BYTES = 32
LIST_HEADER_LAYOUT = reference_layout(LIST_HEADER_BYTES // WORD, [0])

HEAP_ORDER = 32
HEAP_HEADER_BYTES = 40
HEAP_HEADER_LAYOUT = reference_layout(HEAP_HEADER_BYTES // WORD, [0, HEAP_ORDER // WORD])

TABLE_BUCKETS = 16  # Of 32 bits each: the number of a chain's first entry plus one, or 0.
TABLE_BUCKET_BITS = 24  # There are 2 to this power buckets, and room for half as many entries.
TABLE_USED = 32  # How many entries there are, with the removed ones.
TABLE_FIRST = 40  # No entry before this one is in use.
TABLE_CHANGES = 48  # Grows whenever a key is added or removed.
TABLE_HEADER_BYTES = 56
TABLE_HEADER_LAYOUT = reference_layout(TABLE_HEADER_BYTES // WORD, [0, TABLE_BUCKETS // WORD])

ENTRY_NEXT = 0  # 32 bits: the number of the chain's next entry plus one, or 0.
ENTRY_HASH = 4  # 32 bits, which are 0 only in a removed entry.
ENTRY_KEY = 8

# The size and the layout of each kind's header.
HEADERS = {
    "list": (LIST_HEADER_BYTES, LIST_HEADER_LAYOUT),
    "heap": (HEAP_HEADER_BYTES, HEAP_HEADER_LAYOUT),
    "map": (TABLE_HEADER_BYTES, TABLE_HEADER_LAYOUT),
    "set": (TABLE_HEADER_BYTES, TABLE_HEADER_LAYOUT),
}
