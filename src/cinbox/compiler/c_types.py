"""How each type of a program passes in C, and how the header describes it."""

from __future__ import annotations

from collections.abc import Iterator

from ..abi import transfer as t
from ..abi.c_interface import Form
from ..abi.shapes import Shape, reached_from

_DIRECT = {
    t.SHAPE_INT: Form.INT,
    t.SHAPE_UNSIGNED: Form.UNSIGNED,
    t.SHAPE_FLOAT: Form.FLOAT,
    t.SHAPE_BOOL: Form.BOOL,
    t.SHAPE_STRING: Form.STRING,
}
_DIRECT_ARRAYS = {t.SHAPE_INT: Form.INTS, t.SHAPE_FLOAT: Form.FLOATS}
_NOUNS = {t.SHAPE_LIST: "list", t.SHAPE_HEAP: "heap", t.SHAPE_SET: "set", t.SHAPE_MAP: "map"}
_MOST_DEPTH = 20  # A view may be its own element.


def form_of(shape: Shape) -> Form:
    """Numbers, strings, and arrays of ints or floats pass directly. All else passes as a message."""
    if shape.kind == t.SHAPE_VIEW:
        return _DIRECT_ARRAYS.get(shape.part.kind, Form.MESSAGE)
    return _DIRECT.get(shape.kind, Form.MESSAGE)


def type_name(shape: Shape, depth: int = 0) -> str:
    """The type as CIN spells it. A dynamic value is `any`."""
    if shape.kind in _DIRECT:
        return _DIRECT[shape.kind].value
    if not hasattr(shape, "part") or depth > _MOST_DEPTH:
        return shape.name or "any"
    if shape.kind in (t.SHAPE_SET, t.SHAPE_MAP):
        inner = ", ".join(type_name(slot.shape, depth + 1) for slot in shape.part.fields.values())
    else:
        inner = type_name(shape.part, depth + 1)
    if shape.kind in _NOUNS:
        return f"{_NOUNS[shape.kind]}<{inner}>"
    if shape.kind == t.SHAPE_ARRAY:
        return f"{inner}[{shape.length}]"
    return f"{inner}[]" if shape.kind == t.SHAPE_VIEW else inner


def record_lines(shape: Shape) -> Iterator[str]:
    """A line for each struct or class that the type holds, with its fields."""
    for part in reached_from(shape):
        if part.name:
            fields = "; ".join(f"{type_name(slot.shape)} {name}" for name, slot in part.fields.items())
            yield f"{part.name} {{ {fields} }}"
