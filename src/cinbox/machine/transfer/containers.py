"""What a tree does not show of the containers that it was made from: which are one, and which was where.

Each walk goes a level at a time, so that Python's own C code does most of it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from gc import get_referents
from operator import is_
from typing import Any

from ...abi import transfer as t
from ..scalars import is_declared_record
from .records import declared_fields

Copies = dict[int, tuple[Any, Any]]  # By id: a container, and a dict or a list of what it held.

_WITHOUT_PARTS = frozenset((str, int, float, bool, type(None)))
_PLAIN_CONTAINERS = frozenset((dict, list, tuple))
_SEQUENCES = (list, tuple, set, frozenset)


def are_doubts_groundless(values: Sequence[object], doubts: int = 0) -> bool:
    """Whether the guest may go on with a tree of these values, though it has these doubts.

    No container may occur twice. And a field that is missing must not be one that only `getattr` would find.
    No dict may keep an order of its own, as an OrderedDict does: msgspec writes keys as they were added.
    """
    seen: set[int] = set()
    count = 0
    while containers := [value for value in values if type(value) not in _WITHOUT_PARTS]:
        if _PLAIN_CONTAINERS.issuperset(map(type, containers)):
            values = get_referents(*containers)
        else:
            containers = [value for value in containers if _has_parts(value)]
            if doubts & t.STATUS_LACKS_FIELD and any(map(is_declared_record, containers)):
                return False
            if any(map(_has_own_order, containers)):
                return False
            values = [part for container in containers for part in _parts(container)]
        count += len(containers)
        seen.update(map(id, containers))
        if len(seen) < count:
            return False
    return True


def shallow_copies(values: Sequence[object]) -> Copies:
    """A copy of each container that these values lead to."""
    copies: Copies = {}
    while level := {id(value): value for value in values if type(value) not in _WITHOUT_PARTS}:
        made = []
        for identity, value in level.items():
            if identity not in copies and (type(value) is dict or _has_parts(value)):
                made.append(copy := value.copy() if type(value) is dict else _plain_copy(value))
                copies[identity] = value, copy
        values = get_referents(*made)
    return copies


def _plain_copy(container: Any) -> dict[Any, Any] | list[Any]:
    if isinstance(container, dict):
        return dict(container)
    return list(container) if isinstance(container, _SEQUENCES) else declared_fields(container)


def _has_own_order(value: object) -> bool:
    return type(value) is not dict and isinstance(value, dict) and not all(map(is_, value, dict.keys(value)))


def _has_parts(value: object) -> bool:
    return isinstance(value, (dict, *_SEQUENCES)) or is_declared_record(value)


def _parts(container: Any) -> Iterable[object]:
    if is_declared_record(container):
        return declared_fields(container).values()
    parts: Iterable[object] = container.values() if isinstance(container, dict) else container
    return parts
