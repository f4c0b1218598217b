"""The text of a value that is neither a string nor a number.

No code is made for a type. The program gets one string that describes the type and all that it holds, and the walker in
`guest/runtime/value_text.cin`, which gives the format, reads it.
"""

from __future__ import annotations

import struct

from ...abi.layout import WORD, round_up
from ...base.source import Span, encode
from ...ir import ops
from ..unit import Unit
from . import typed
from .conversions import apply, arithmetic, mismatch, number, text
from .symbols import Function, Local
from .typed import Expression
from .types import (
    ADDRESS,
    BOOL,
    FLOAT,
    INT,
    NULL,
    NUMBERS,
    STRING,
    Array,
    Class,
    Collection,
    FunctionType,
    Record,
    Sequence,
    Type,
    View,
)

_LETTERS = {INT: "i", FLOAT: "f", BOOL: "b", STRING: "s"}

# One word of a shape. A type stands for the offset of its own shape, and a text for the offset of its label.
Word = int | Type | str


def shown(unit: Unit, value: Expression) -> Expression:
    """The string that `print` shows for a function value, `null`, or a value with parts."""
    span = value.span
    if value.type is NULL or isinstance(value.type, FunctionType):
        names = [typed.Literal(span, STRING, name) for name in (b"null", b"function")]
        is_null = apply(span, ops.REF_EQ, value, typed.Literal(span, ADDRESS, None))
        return typed.Choice(span, STRING, is_null, *names)
    if not isinstance(value.type, (Sequence, Record, Collection)):
        raise mismatch(value, "a value to print")
    return _walk(unit, value, typed.Literal(span, STRING, None))


def quoted(unit: Unit, value: Expression) -> Expression:
    """The text of any value as it is shown inside another, where a string has quotes."""
    if value.type is STRING:
        return apply(value.span, unit.require("value_text#quoted"), value)
    return text(unit, value) if value.type in NUMBERS else shown(unit, value)


def joined(unit: Unit, elements: Expression, separator: Expression) -> Expression:
    """The unquoted texts of the elements of an array, a view or a list, with a string between them."""
    return _walk(unit, elements, apply(separator.span, unit.require("string#not_null"), separator))


def _walk(unit: Unit, value: Expression, separator: Expression) -> Expression:
    span = value.span
    description = _Description(value.type)
    shapes = typed.Literal(span, STRING, description.packed())
    subject = [value] if isinstance(value.type, View) else [value, number(span, 0)]  # A view is two words already.
    if not description.heaps:
        return apply(span, unit.require("value_text#text_of"), shapes, *subject, separator)
    walk = apply(span, unit.require("value_text#start"), shapes, *subject, separator)
    return typed.Call(span, STRING, _heap_sorter(unit, span, description.heaps), [walk], None)


def _heap_sorter(unit: Unit, span: Span, heaps: list[Collection]) -> Function:
    """The function that takes a walk to its end, and returns its text. In CIN it would read:

    while (waiting_type(walk) >= 0) {
        if (waiting_type(walk) == 0) resume(walk, in_order<A>(waiting_heap(walk)))
        else if (waiting_type(walk) == 1) resume(walk, in_order<B>(waiting_heap(walk)))
    }
    return result(walk)
    """
    from .collection_types import own_function

    walk = Local("walk", ADDRESS, 0)

    def of_walk(name: str, *more: Expression) -> Expression:
        return apply(span, unit.require(f"value_text#{name}"), typed.Read(span, ADDRESS, walk), *more)

    arms: list[tuple[Expression, list[typed.Statement]]] = []
    for heap_number, heap in enumerate(heaps):
        in_order = own_function(heap, "in_order")
        in_order.home.shared.unchecked.append(in_order)
        elements = typed.Call(span, in_order.result, in_order, [of_walk("waiting_heap")], None)
        is_waiting = arithmetic(span, "=", of_walk("waiting_type"), number(span, heap_number))
        arms.append((is_waiting, [of_walk("resume", elements)]))
    goes_on = arithmetic(span, ">=", of_walk("waiting_type"), number(span, 0))
    sorter = Function("sort_heaps_for_text", span, [walk], STRING, in_order.home)  # It counts as an instance too.
    sorter.body = [
        typed.Loop(span, goes_on, [typed.If(span, arms, [])], [], tests_first=True),
        typed.Leave(span, "return", of_walk("result")),
    ]
    return sorter


class _Description:
    """The shapes of a type and of all the types inside it, and their labels. The type's own shape comes first."""

    def __init__(self, root: Type) -> None:
        self.heaps: list[Collection] = []  # The types of heap among them, by their numbers.
        self._records: list[list[Word] | bytes] = []
        self._offsets: dict[Type | str, int] = {}
        size = 0
        waiting: list[Type | str] = [root]
        while waiting:
            subject = waiting.pop()
            if subject in self._offsets:
                continue
            self._offsets[subject] = size
            if isinstance(subject, str):
                label = _label(subject)
                self._records.append(label)
                size += len(label)
            else:
                shape = self._shape(subject)
                self._records.append(shape)
                size += WORD * len(shape)
                waiting += [word for word in shape if not isinstance(word, int)]

    def _shape(self, type: Type) -> list[Word]:
        if isinstance(type, Array):
            return [ord("A"), type.element, type.element.size, type.length]
        if isinstance(type, View):
            return [ord("V"), type.element, type.element.size]
        if isinstance(type, Collection):
            return self._collection_shape(type)
        if isinstance(type, Record):
            name = type.template.name if type.template else type.name
            shape: list[Word] = [ord("O" if isinstance(type, Class) else "R"), name, len(type.fields)]
            for field_name, field in type.fields.items():
                shape += [field.type, field.offset, f"{field_name}: "]
            return shape
        return [ord("c" if isinstance(type, FunctionType) else _LETTERS[type])]

    def _collection_shape(self, type: Collection) -> list[Word]:
        shape: list[Word] = [ord(type.noun[0].upper()), type.arguments[0], type.element.size]
        if type.noun == "map":
            shape += [type.arguments[1], type.value_offset]
        elif type.noun == "heap":
            shape.append(len(self.heaps))
            self.heaps.append(type)
        return shape

    def packed(self) -> bytes:
        """The string that the walker reads."""
        return b"".join(record if isinstance(record, bytes) else self._pack(record) for record in self._records)

    def _pack(self, shape: list[Word]) -> bytes:
        return struct.pack(
            f"<{len(shape)}q", *[word if isinstance(word, int) else self._offsets[word] for word in shape]
        )


def _label(name: str) -> bytes:
    spelling = encode(name)
    return struct.pack("<q", len(spelling)) + spelling.ljust(round_up(len(spelling), WORD), b"\0")
