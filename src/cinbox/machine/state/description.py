"""What the compiler has noted of a program's state (ir/state.py), and the shapes by which the mover walks it.

A type and a function are rows of the stored form, with what only this build of the program knows besides.
"""

from __future__ import annotations

import marshal
from typing import Any

from msgspec import Struct, convert

from ...abi import transfer as t
from ...abi.shapes import Shape, Slot
from ...base.errors import StateError
from ..instance import Instance
from .format import Function, Type

# A value in a Chill program's text: the name of its kind, and its number or bytes. A "List" or a "Map" has its items.
Constant = tuple[str, Any]

_SHAPE_KINDS = {
    **{"int": t.SHAPE_INT, "enum": t.SHAPE_INT, "float": t.SHAPE_FLOAT, "bool": t.SHAPE_BOOL, "string": t.SHAPE_STRING},
    **{"dynamic": t.SHAPE_DYNAMIC, "struct": t.SHAPE_STRUCT, "array": t.SHAPE_ARRAY, "cell": t.SHAPE_REFERENCE},
    **{"class": t.SHAPE_OBJECT, "view": t.SHAPE_VIEW, "list": t.SHAPE_LIST, "heap": t.SHAPE_HEAP, "set": t.SHAPE_SET},
    **{"map": t.SHAPE_MAP, "function": t.SHAPE_FUNCTION},
}


class ProgramType(Type):
    """A type, and how it lies in memory."""

    size: int = 0
    layout: int = 0
    identity: int = 0  # The same for rows that differ only in which ints they know as enums.
    offsets: list[int] = []  # Of the fields, or of the key and the value in an entry.
    entry_size: int = 0
    entry_layout: int = 0
    letters: str = ""  # Of the key, as collections/keys.cin takes them.
    order: int = 0  # The type of the function that orders a heap.
    has_natural_order: bool = False


class ProgramFunction(Function):
    """A function that is used as a value."""

    word: int = 0  # By which its closures name it.
    static: int = 0  # The address of its only closure, if it has just one.
    holder: int = 0  # The identity of its type.
    orders: list[int] = []  # The identities of the heaps that it may order.
    site: int | None = None  # In Chill, if a global that is read may lead to it.


class ChillSlot(Struct):
    """What one place of a Chill program may hold."""

    kinds: list[str]
    sites: list[int]


class ChillSite(Struct):
    """What the lists, maps, closures or cells hold that one place in the program makes. The numbers are of slots."""

    kind: str
    keys: int | None = None
    anywhere: int | None = None
    fields: list[tuple[Constant, int]] = []
    shape: list[Constant] = []  # The keys of its literal,
    initial: list[Constant | None] = []  # and their values.
    is_fixed: bool = False  # Whether it must have just those keys, in that order.
    has_hidden_captures: bool = False


class Chill(Struct):
    """What a Chill program's code counts on: see front/chill/state.py."""

    globals: dict[str, int | None]  # The slot of each; None if no function reads it.
    ranges: dict[str, tuple[str, int, int]]  # Of those with a narrow static type: its name and its ends.
    slots: list[ChillSlot]
    sites: list[ChillSite]


class Description(Struct):
    """The state of one program."""

    types: list[ProgramType]
    globals: dict[str, int]
    addresses: list[int]  # Of the globals, in order.
    tables: dict[str, int]  # The globals that no code changes, each with the address of a word that a load sets.
    functions: list[ProgramFunction | None]  # The first is always None.
    first_chill_function: int
    chill: Chill | None
    refusal: str


def description_of(instance: Instance, verb: str) -> Description:
    """Raises StateError if the program has no state that can be saved, or the VM's own error if it takes no calls."""
    if instance.limits.refusal:
        raise instance.limits.refusal()
    description = convert(marshal.loads(instance.executable.compiled.state), Description)
    if description.refusal:
        hint = "snapshot() and restore() work within one process"
        raise StateError(f"Cannot {verb} the state of this program: {description.refusal}", hint=hint)
    return description


class _LaidOut(Shape):
    """A shape whose layout the compiler has given."""

    def __init__(self, kind: int, size: int, layout: int) -> None:
        super().__init__(kind, size)
        self._layout = layout

    @property
    def layout(self) -> int:
        return self._layout


def shapes_of(description: Description) -> list[Shape]:
    """The shape of each type, and last that of a struct at address 0 whose fields are the globals."""
    shapes: list[Shape] = [_LaidOut(_SHAPE_KINDS[row.kind], row.size, row.layout) for row in description.types]

    def slots(types: dict[str, int], offsets: list[int]) -> dict[str, Slot]:
        return {name: Slot(at, shapes[type]) for (name, type), at in zip(types.items(), offsets, strict=True)}

    for shape, row in zip(shapes, description.types, strict=True):
        if row.kind == "struct":
            shape.fields = slots(row.fields, row.offsets)
            continue
        shape.length = row.length if row.kind == "array" else row.identity
        if row.kind in ("map", "set"):
            shape.part = _LaidOut(t.SHAPE_TUPLE, row.entry_size, row.entry_layout)
            shape.part.fields = slots(dict(zip(("key", "value"), row.parts, strict=False)), row.offsets)
            shapes[row.parts[0]].letters = row.letters
        else:
            shape.part = shapes[row.parts[0]] if row.parts else shape  # Only a shape with a part has a count.
        if row.kind == "heap":
            shape.order = shapes[row.order]
    root = _LaidOut(t.SHAPE_STRUCT, 0, 0)
    root.fields = slots(description.globals, description.addresses)
    return [*shapes, root]
