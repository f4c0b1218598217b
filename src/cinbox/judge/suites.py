"""What one `--tests` gives, whichever format it is in, and the values in the files that describe it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..base.errors import Error, Location
from .records import Test
from .scoring import Group


class Suite(NamedTuple):
    """Tests, how they are scored, and the options that come with them."""

    tests: list[Test]
    scoring: Group | None  # None if each test is worth the same.
    options: dict[str, Any]  # Fields of `Rules`, and `main`.


class Table:
    """Keys and values from a file that a person wrote. A value of the wrong kind is an Error that names both."""

    def __init__(self, values: object, path: str, name: str = "The file") -> None:
        if not isinstance(values, Mapping | None):
            raise Error(f"{name} must hold keys with values", Location(path))
        self.values: dict[str, Any] = {str(key): value for key, value in (values or {}).items() if value is not None}
        self.path = path

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def wrong(self, key: str, wanted: str) -> Error:
        return Error(f"{key} must be {wanted}, not {self.values[key]!r}", Location(self.path))

    def table(self, key: str) -> Table:
        return Table(self.values.get(key), self.path, key)

    def number(self, key: str, default: float = 0.0, least: float = 0.0) -> float:
        """A finite number. YAML takes `1e-6` for text, so text is read too."""
        try:
            value = float(str(self.values.get(key, default)))
        except ValueError:
            raise self.wrong(key, "a number") from None
        if key in self and not (math.isfinite(value) and value >= least):
            raise self.wrong(key, f"a number of at least {least:g}")
        return value

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.values.get(key, default)
        if not isinstance(value, bool):
            raise self.wrong(key, "true or false")
        return value

    def choice(self, key: str, choices: tuple[str, ...], default: str = "") -> str:
        """One of the choices. The default is the first, unless another is given."""
        value = str(self.values.get(key, default or choices[0]))
        if value not in choices:
            raise self.wrong(key, f"one of {', '.join(choices)}")
        return value

    def words(self, key: str) -> tuple[str, ...]:
        """A list, or the words of a text."""
        value = self.values.get(key, [])
        return tuple(map(str, value if isinstance(value, list) else str(value).split()))
