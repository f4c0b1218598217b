"""Errors for values that do not fit, with the path that leads to them.

The path is worked out only when there is an error, so that values that fit pay nothing for it.
"""

from __future__ import annotations

import json
import reprlib
from typing import Any

from msgspec.msgpack import Ext

from ...abi import transfer as t
from ..numbers import MISFITS, concerning
from .dynamic import is_dynamic_map
from .extensions import REFERENCE
from .nodes import Node

_STEPS_SHOWN = 6  # At each end of a long path.


class Misfit(Exception):
    """A value that does not fit. Its `path` has the fields, rows and keys that lead there, the innermost first."""

    def __init__(self, error: Exception, *path: object) -> None:
        self.error = error
        self.path = list(path)

    def within(self, root: str) -> Exception:
        """The error for the embedder, whose message starts like `argument 1["items"][3]`."""
        steps = [f"[{_shown(step)}]" for step in reversed(self.path)]
        if len(steps) > 3 * _STEPS_SHOWN:
            steps[_STEPS_SHOWN:-_STEPS_SHOWN] = [f"[... {len(steps) - 2 * _STEPS_SHOWN} more steps]"]
        place = root + "".join(steps)
        return concerning(place, self.error) if place else self.error


def _shown(step: object) -> str:
    if isinstance(step, str) and step.isprintable():
        return json.dumps(step[:100], ensure_ascii=False)
    return reprlib.repr(step)


def at_step(step: object, error: Exception) -> Misfit:
    """The error as a misfit, one step further from its value."""
    if not isinstance(error, Misfit):
        return Misfit(error, step)
    error.path.append(step)
    return error


def naming_null(item: object, row: int, error: Exception) -> Exception:
    """A column that marks a row as null is refused with the same words."""
    return TypeError(f"row {row} is null: {error}") if item is None and isinstance(error, TypeError) else error


FAILURES = (Misfit, *MISFITS)


def path_to(node: Node, root: Any) -> list[object]:
    """The steps from the root's content to a node, the innermost first."""
    path: list[object] = []
    while True:
        holder = node.holder
        steps = _steps_to(holder.content if holder else root, node.number) or []
        if holder and steps and _has_keys(holder):
            steps[-1] = holder.items[steps[-1] // 2][0]
        path += steps
        if not holder:
            return path
        node = holder


def _has_keys(node: Node) -> bool:
    return node.shape.kind == t.SHAPE_MAP or (node.shape.kind == t.SHAPE_DYNAMIC and is_dynamic_map(node.value))


def _steps_to(content: Any, number: int) -> list[Any] | None:
    if isinstance(content, Ext):
        return [] if content.code >= t.EXT_PLACED and REFERENCE.unpack(content.data)[0] == number else None
    parts = content.items() if isinstance(content, dict) else enumerate(content) if isinstance(content, list) else ()
    for step, part in parts:
        if (steps := _steps_to(part, number)) is not None:
            return [*steps, step]
    return None
