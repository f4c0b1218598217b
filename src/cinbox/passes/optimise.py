"""The optimiser: which passes run at each level."""

from __future__ import annotations

from collections.abc import Callable

from ..ir.model import Function


def optimise(functions: list[Function], level: int, check: Callable[[Function, str], None]) -> None:
    pass
