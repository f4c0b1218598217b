"""Which of the dynamic values of Chill and CMS a Python value stands for."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

from ..numbers import is_date_or_complex, wrong_type
from ..scalars import is_declared_record


def is_dynamic_map(value: object) -> bool:
    """Whether it is a mapping, or a record that lists its fields."""
    return isinstance(value, dict | Mapping) or (type(value) is not list and is_declared_record(value))


def is_array(value: Any) -> bool:
    """Whether it is an array of NumPy's or the like, and not one of its scalars."""
    is_sized = hasattr(value, "tolist") and hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return is_sized and not is_date_or_complex(value)


def plain_scalar(value: Any) -> Any:
    """A scalar of NumPy's or the like, as one of Python's own values."""
    if not is_date_or_complex(value):
        if hasattr(value, "tolist") and type(plain := value.tolist()) is not type(value):
            return plain
        if hasattr(value, "__index__"):
            return operator.index(value)
    raise wrong_type("None, a number, a str, a list, a dict or a handle", value)
