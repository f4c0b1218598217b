"""Lets a struct or a fixed array that lies in a collection be found again after other operands have run.

    nodes[parent].attach(new_node())

If `new_node` makes the list grow, the element moves, and an address that was taken before would lead to the old
storage. So the place is *pinned*: its collection, indexes and key are evaluated in their turn, into hidden locals. The
place that those make can then be found at any time, with no effect of its own.
"""

from __future__ import annotations

from . import typed
from .symbols import Local
from .typed import Expression
from .types import in_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .lower_expressions import ExpressionLowerer


def pin(lowerer: ExpressionLowerer, place: Expression) -> Expression:
    """Evaluates the operands of a place that lies in a collection, and returns the place in terms of their values."""
    span, type = place.span, place.type
    match place:
        case typed.Member():
            return typed.Member(span, type, pin(lowerer, place.struct), place.offset)
        case typed.Element():
            return typed.Element(span, type, pin(lowerer, place.array), _held(lowerer, place.index))
        case typed.Elements():
            elements = typed.Elements(span, type, _held(lowerer, place.collection))
            elements.is_taken_last = place.is_taken_last
            return elements
    assert isinstance(place, typed.MapValue)
    table, key = _held(lowerer, place.table), _held(lowerer, place.key)
    value = typed.MapValue(span, type, table, key, place.sought, place.key_text)
    value.change = place.change
    lowerer.words(value)  # A missing key is added now, since the later operands may read it.
    return value


def _held(lowerer: ExpressionLowerer, value: Expression) -> Expression:
    """Evaluates a value into a hidden local. A struct is copied."""
    local = Local("", value.type, 0)
    if in_memory(value.type):
        lowerer.build(local, [(0, value)])
    else:
        lowerer.storage[local] = lowerer.words(value)
    return typed.Read(value.span, value.type, local)
