"""A batch of rows of `function.map`, as the host and the guest's loop both see it.

A batch is a header, and *planes* that the header points at. A plane holds one part of a value for each row.

| Value | Its word | Its extra word |
|---|---|---|
| A number | The number. A bool result takes only a byte. | |
| A string | For an argument, where its bytes start from the column's text | Its length |
| A rational | The numerator | The denominator |

A value also has its kind of abi/dynamic.py, a byte. The bytes of the results lie end to end in their text. A null row
is skipped.

A function of numbers reads the words directly, and its results may replace an argument. For any other, the planes of
the results start as zeros, and the runtime makes the arguments of a *group* of rows ahead, in *slots* that the
collector sees. A slot is the number of a row, and then a dynamic value for each parameter.

The loop returns early at a result that the planes cannot hold, such as a list, or a string that overfills the text.
It leaves that value in the header, and goes on when the host enters it again.
"""

from __future__ import annotations

from .dynamic import VALUE_BYTES
from .layout import WORD
from .signatures import DYNAMIC, NUMBER_NAMES, STRING, Signature

# The words of the header, by their offsets.
BATCH_ROW = 0  # The row in hand, and at the end BATCH_COUNT.
BATCH_COUNT = 8
BATCH_NULLS = 16  # A plane of bytes: 1 for a null row, or else 0.
BATCH_FUNCTION = 24  # The number of its export.
BATCH_PARAMETERS = 32  # How many it has.
BATCH_GROUP_ROWS = 40  # The most rows of a group.
BATCH_NEXT_GROUP = 48  # Its first row.
BATCH_SLOTS, BATCH_SLOTS_END = 56, 64
BATCH_HELD_SLOT = 72  # That of the row at which the loop returned early, or 0.
BATCH_TEXT_USED, BATCH_TEXT_ROOM = 80, 88  # Of the results' text.
BATCH_HELD = 96  # Two words: the result that made the loop return early.
BATCH_RESULTS = 112  # A column.
BATCH_ARGUMENTS = 144  # A column for each parameter.

# A column is the addresses of its planes and of its text.
COLUMN_WORDS, COLUMN_EXTRAS, COLUMN_KINDS, COLUMN_TEXT = 0, 8, 16, 24
COLUMN_BYTES = 32

SHORT_CELL = 24  # The guest copies this many bytes for any shorter string, so each text needs as many to spare.
SHARED_ROWS = "<rows ("  # How the name of a loop starts that functions share.


def has_rows(signature: Signature) -> bool:
    """Whether a function can be mapped over columns."""
    names = (*NUMBER_NAMES, STRING.name, DYNAMIC.name)
    return bool(signature.parameters) and all(kind.name in names for kind in signature.kinds)


def is_of_numbers(signature: Signature) -> bool:
    """Whether its loop reads the words directly."""
    return all(kind.name in NUMBER_NAMES for kind in signature.kinds)


def rows_export(function: str, signature: Signature) -> str:
    """The export that runs a batch. A function of numbers has its own, since a call would cost as much as a row.

    The others share one for each signature, so that a program which never maps has little more to compile.
    """
    if is_of_numbers(signature):
        return f"<rows {function}>"
    return f"{SHARED_ROWS}{' '.join(kind.name for kind in signature.kinds)})>"


def argument_column(position: int) -> int:
    """Where a parameter's column lies in the header."""
    return BATCH_ARGUMENTS + position * COLUMN_BYTES


def argument_in_slot(position: int) -> int:
    """Where a parameter's value lies in a slot."""
    return WORD + position * VALUE_BYTES
