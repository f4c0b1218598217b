"""Python's values as the guest's numbers and strings, one at a time.

A *foreign* value is one of a type that cinbox does not know. The embedder's `convert` may turn it into another.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence, Set
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING, Any

from ..abi.signatures import Kind, RangeKind
from .numbers import NUMBERS, ranged_word, wrong_type

if TYPE_CHECKING:
    Convert = Callable[[Any], Any]

# The types that have a standard text, by module. No value can be of a module that has not been imported.
_WITH_TEXT = {"decimal": ("Decimal",), "datetime": ("date", "time", "timedelta"), "uuid": ("UUID",)}
_MOST_EXPONENT = 64  # No rational of two words comes near it, and a huge power of ten takes long to make.
_SIGNS_OF_KNOWN_TYPES = ("__index__", "__float__", "tolist", "to_pylist")


def is_of(value: object, module: str, *names: str) -> bool:
    """Whether it is an instance of one of a module's classes. Importing the module would take milliseconds."""
    return module in sys.modules and isinstance(value, tuple(getattr(sys.modules[module], name) for name in names))


def has_standard_text(value: object) -> bool:
    """Whether it is a Decimal, a date, a time, a datetime, a timedelta or a UUID."""
    return any(is_of(value, module, *names) for module, names in _WITH_TEXT.items())


def as_text(value: Any, wanted: str = "str") -> str:
    """A `str`, or the standard text of a value that has one. The error for any other says what was `wanted`."""
    if isinstance(value, str):
        return str.__str__(value)
    if not has_standard_text(value) or type(value).__name__ == "NaTType":  # pandas' missing time is a datetime.
        raise wrong_type(wanted, value)
    if is_of(value, "datetime", "timedelta", "time"):
        import msgspec

        if type(value).__module__ == "datetime":  # ISO 8601, as the quick way spells them.
            return str(msgspec.to_builtins(value))
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def as_ratio(number: Any) -> tuple[int, int]:
    """A Fraction or a Decimal in lowest terms. Raises ValueError or OverflowError if Chill has no such number."""
    if hasattr(number, "adjusted") and number and abs(number.adjusted()) > _MOST_EXPONENT:
        raise OverflowError("the number does not fit in a rational of 64 bits")
    numerator, denominator = number.as_integer_ratio()
    if not (-(1 << 63) <= numerator < 1 << 63 and denominator < 1 << 63):
        raise OverflowError("the number does not fit in a rational of 64 bits")
    return numerator, denominator


def scalar_converter(kind: Kind) -> Callable[[Any], Any]:
    """The function that gives the `int`, `float`, `bool` or `str` for a value of this kind, or raises a misfit.

    An unsigned integer is given as the signed one that has the same bits.
    """
    if isinstance(kind, RangeKind):
        return partial(ranged_word, least=kind.least, most=kind.most)
    return as_text if kind.name == "string" else NUMBERS[kind.name].convert


def is_declared_record(value: object) -> bool:
    """Whether its class lists its fields, as a dataclass does, and those of attrs, msgspec and pydantic."""
    signs = ("__dataclass_fields__", "__attrs_attrs__", "__struct_fields__", "__pydantic_fields__")
    return any(hasattr(type(value), sign) for sign in signs)


def is_foreign(value: object) -> bool:
    """Whether only `convert`, or else its attributes, can say what it stands for."""
    if value is None or isinstance(value, Mapping | Sequence | Set):
        return False
    is_known = any(hasattr(value, sign) for sign in _SIGNS_OF_KNOWN_TYPES)
    return not (is_known or has_standard_text(value) or is_declared_record(value))


def converted(value: Any, convert: Convert | None) -> Any:
    """The value that stands for an enum's member or a foreign value. Any other stays as it is."""
    if isinstance(value, Enum):
        value = value.value
    if convert and is_foreign(value) and (result := convert(value)) is not NotImplemented:
        return result
    return value
