"""Python's values as structs: a mapping by its keys, and any other object by its attributes."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping, MutableSequence, MutableSet, Sequence, Set
from numbers import Number
from typing import Any

from ...abi import transfer as t
from ...abi.shapes import Shape
from ..arrays import as_list
from ..scalars import has_standard_text, is_declared_record

MISSING: Any = object()  # Stands for a field, a row or a container that is not there.


def is_record(value: object) -> bool:
    """Whether it may stand for a struct. Python's own machinery may not: its attributes lead to every global."""
    if isinstance(value, Mapping) or hasattr(value, "_fields") or is_declared_record(value):
        return not isinstance(value, type)
    if value is None or callable(value) or type(value).__module__ == "builtins":
        return False
    return not (isinstance(value, Sequence | Set | Number) or has_standard_text(value))


def is_private(record: object, name: str) -> bool:
    """Whether a program, which chooses the names of its fields, must be kept from this attribute."""
    return name.startswith("_") and name not in getattr(record, "__dataclass_fields__", ())


def field_of(record: Any, name: str) -> Any:
    """A field's value, or MISSING."""
    if isinstance(record, dict | Mapping):
        return record.get(name, MISSING)
    return MISSING if is_private(record, name) else getattr(record, name, MISSING)


def declared_fields(record: Any) -> dict[str, Any]:
    """All the fields of a declared record, as msgspec encodes them."""
    if hasattr(record, "__pydantic_fields__"):
        return dict(vars(record))
    if hasattr(record, "__attrs_attrs__"):
        names = [each.name for each in record.__attrs_attrs__ if not each.name.startswith("_")]
    elif hasattr(record, "__struct_fields__"):
        names = record.__struct_fields__
    else:
        import dataclasses

        names = [each.name for each in dataclasses.fields(record)]
    return {name: getattr(record, name) for name in names if hasattr(record, name)}


def is_frozen(value: object) -> bool:
    """Whether it is a record that has said that its attributes never change."""
    kind: Any = type(value)
    return bool(
        hasattr(kind, "_fields")
        or getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
        or getattr(getattr(kind, "__struct_config__", None), "frozen", False)
        or (hasattr(kind, "__pydantic_fields__") and kind.model_config.get("frozen"))
        or (hasattr(kind, "__attrs_attrs__") and kind.__setattr__.__name__ == "_frozen_setattrs")
    )


def is_writable_array(value: object) -> bool:
    """Whether it is a NumPy array that takes writes."""
    return bool(getattr(getattr(value, "flags", None), "writeable", False))


def thawed(shape: Shape, value: Any) -> Any:
    """The container itself if it takes writes, and otherwise a copy that does."""
    if isinstance(value, dict | list):
        return value
    if shape.kind in (t.SHAPE_OBJECT, t.SHAPE_REFERENCE):
        shape = shape.part
    if isinstance(value, Mapping):
        return value if isinstance(value, MutableMapping) else dict(value)
    if shape.kind == t.SHAPE_STRUCT:
        return (
            {name: None if (held := field_of(value, name)) is MISSING else held for name in shape.fields}
            if is_frozen(value)
            else value
        )
    if shape.kind == t.SHAPE_SET:
        return value if isinstance(value, MutableSet) else set(value)
    return value if isinstance(value, MutableSequence) or is_writable_array(value) else as_list(value)
