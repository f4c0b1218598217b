"""What the generics in `guest/runtime/collections/` can ask about their types.

The first argument is a collection or a view. Most of these use only its type, and do not evaluate it. The elements of a
map or a set are its entries.
"""

from __future__ import annotations

from ...base.errors import abridged
from ...base.source import Span
from . import typed
from .calls import call_value
from .conversions import apply, convert, number
from .ordering import compare_by_order, has_order
from .typed import Expression
from .types import ADDRESS, BOOL, INT, STRING, VOID, Collection, FunctionType, Sequence, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .check_expressions import ExpressionChecker


def _element(items: Expression) -> Type:
    assert isinstance(items.type, (Sequence, Collection))
    return items.type.element


def element_size(checker: ExpressionChecker, span: Span, items: Expression) -> Expression:
    """The bytes of one element."""
    return number(span, _element(items).size)


def element_layout(checker: ExpressionChecker, span: Span, items: Expression) -> Expression:
    """For the collector: where the elements hold references."""
    return number(span, _element(items).layout)


def element_at(checker: ExpressionChecker, span: Span, items: Expression, address: Expression) -> Expression:
    """The element at an address, as a place."""
    return typed.Stored(span, _element(items), convert(address, ADDRESS), 0)


def value_at(checker: ExpressionChecker, span: Span, table: Expression, entry: Expression) -> Expression:
    """The value in an entry of a map, as a place."""
    assert isinstance(table.type, Collection)
    return typed.Stored(span, table.type.arguments[1], entry, table.type.value_offset)


def elements_of(checker: ExpressionChecker, span: Span, queue: Expression) -> Expression:
    """A view of a heap's elements."""
    return typed.Elements(span, _element(queue).view, queue)


def view_of_elements(
    checker: ExpressionChecker, span: Span, items: Expression, first: Expression, count: Expression
) -> Expression:
    """A view of that many such elements, from an address on."""
    return typed.ViewAt(span, _element(items).view, first, count)


def find_entry(checker: ExpressionChecker, span: Span, table: Expression, key: Expression) -> Expression:
    """The address of a key's entry, or null."""
    return typed.Search(span, ADDRESS, table, key, adds=False)


def enter_entry(checker: ExpressionChecker, span: Span, table: Expression, key: Expression) -> Expression:
    """The address of a key's entry, which is added if it is missing."""
    return typed.Search(span, ADDRESS, table, key, adds=True)


def give_collections(
    checker: ExpressionChecker, span: Span, items: Expression, first: Expression, count: Expression
) -> Expression:
    """Makes cleared elements default: each collection in them gets a new, empty one."""
    return typed.GiveCollections(span, VOID, _element(items), first, convert(count, INT))


def precedes(
    checker: ExpressionChecker, span: Span, order: Expression, one: Expression, other: Expression
) -> Expression:
    """Whether one element goes before the other: by a function, or else by `<`."""
    if isinstance(order.type, FunctionType):
        return call_value(checker, span, order, "the order", [one, other])
    if not has_order(one.type):
        return typed.Literal(span, BOOL, 0)  # `check_order` keeps such a heap empty.
    return compare_by_order(checker.unit, span, "<", one, other)


def check_order(checker: ExpressionChecker, span: Span, queue: Expression) -> Expression:
    """Fails if a heap has neither an order of its own nor elements with `<`."""
    if has_order(_element(queue)):
        return number(span, 0)
    name = typed.Literal(span, STRING, abridged(str(_element(queue))).encode())
    return apply(span, checker.unit.require("collections#priority#require_order"), queue, name)


def order_of(checker: ExpressionChecker, span: Span, queue: Expression) -> Expression:
    """The function that orders a heap, or null."""
    element = _element(queue)
    return typed.HeapOrder(span, checker.home.function_type([element, element], BOOL), queue)


def by_order(
    checker: ExpressionChecker, span: Span, queue: Expression, ordered: Expression, natural: Expression
) -> Expression:
    """Runs the first call if the heap has an order of its own, else the second. Only what can run is compiled."""
    can_be_natural = has_order(_element(queue))
    return typed.ByOrder(span, VOID, queue, ordered, natural if can_be_natural else None)


INTRINSICS: dict[str, Callable[..., Expression]] = {
    "element_size": element_size,
    "element_layout": element_layout,
    "element_at": element_at,
    "value_at": value_at,
    "elements_of": elements_of,
    "view_of_elements": view_of_elements,
    "find_entry": find_entry,
    "enter_entry": enter_entry,
    "give_collections": give_collections,
    "precedes": precedes,
    "check_order": check_order,
    "order_of": order_of,
    "by_order": by_order,
}
