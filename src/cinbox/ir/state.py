"""What `VM.save` and `VM.load` need to know of a program: its globals, their types, and its function values.

Front ends fill a `State` in, and `to_plain` gives it to the machine once the data has addresses. No code is compiled
for it. machine/state/description.py names the fields of each row.
"""

from __future__ import annotations

from ..abi.layout import WORD
from .model import Datum, Function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Row = dict[str, Any]


class State:
    """A type is named by its position in `types`."""

    def __init__(self) -> None:
        self.types: list[Row] = []
        self.globals: dict[str, tuple[int, Datum]] = {}  # By name: the type, and where it lies.
        self.tables: dict[str, Datum] = {}  # The globals that no code changes, each with a word that a load sets.
        self.kept: list[Datum] = []  # What a load may need, even if no code reaches it.
        self.functions: list[tuple[Function, Row, Datum | None]] = []  # CIN's: each with its only closure, if any.
        self.chill_functions: list[tuple[Row, Datum | None]] = []  # By number.
        self.chill: Row | None = None  # What Chill's code assumes of its values.
        self.refusal = ""  # Why the program's state cannot be saved, if it cannot.
        self.after_lowering: list[Callable[[], None]] = []  # Only then are all closures known.

    def add_type(self, row: Row) -> int:
        """Returns the number of a new type."""
        self.types.append(row)
        return len(self.types) - 1

    def add_global(self, name: str, type: int, datum: Datum) -> None:
        """Notes a global, which then gets its memory whether or not code reaches it."""
        self.globals[name] = type, datum
        self.kept.append(datum)

    def add_table(self, name: str) -> None:
        """Notes that a global is a constant table. It is saved only once a load has given it another value."""
        self.tables[name] = Datum(f"{name}#loaded", WORD, private=False)
        self.kept.append(self.tables[name])

    @property
    def needs_heap(self) -> bool:
        """Whether a load may allocate."""
        return any(datum.layout for _, datum in self.globals.values())

    def to_plain(self, numbered: dict[Function, int]) -> Row:
        """The description as `marshal` can store it. `numbered` has the functions that a closure can name."""
        functions: list[Row | None] = [None] * (len(numbered) + 1)
        for function, row, closure in self.functions:
            if function in numbered:
                functions[numbered[function]] = row | {"word": numbered[function], "static": _address(closure)}
        first_chill = len(functions)
        functions += [row | {"static": _address(closure)} for row, closure in self.chill_functions]
        return {
            "types": self.types,
            "globals": {name: type for name, (type, _) in self.globals.items()},
            "addresses": [datum.address for _, datum in self.globals.values()],
            "tables": {name: datum.address for name, datum in self.tables.items()},
            "functions": functions,
            "first_chill_function": first_chill,
            "chill": self.chill,
            "refusal": self.refusal,
        }


def _address(datum: Datum | None) -> int:
    return datum.address if datum else 0


def text_digest(text: str) -> int:
    """Tells the texts of two functions apart, whatever their layout."""
    from zlib import crc32

    return crc32("".join(text.split()).encode(errors="surrogatepass"))
