"""Checks what a program does with collections: indexes, `new`, loops, and methods, which arrays share in part.

A method becomes a call of a generic function of the runtime, or of a precompiled one where the element type allows.
"""

from __future__ import annotations

from ...abi.collections import COLLECTION_LENGTH, ENTRY_KEY, TABLE_CHANGES
from ...base.source import Span
from ...ir import ops
from ..unit import Problem
from . import syntax, typed
from .builtins import check_builtin_count, check_count
from .calls import call_function, no_such_method
from .changes import note_change
from .collection_types import method_function, runtime_instance
from .conversions import apply, condition, convert, number
from .habits import COUNTING
from .ordering import require_order
from .symbols import Local
from .typed import Expression, Statement
from .types import ADDRESS, BOOL, FLOAT, INT, STRING, Array, Collection, Sequence, Type
from .value_text import joined, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .calls import Arguments
    from .check import Checker
    from .check_expressions import ExpressionChecker

# For each method, the function that serves each number of arguments.
_METHODS = {
    "list": {
        "push": {1: "push"},
        "pop": {0: "pop"},
        "push_front": {1: "push_front"},
        "pop_front": {0: "pop_front"},
        "first": {0: "first"},
        "last": {0: "last"},
        "insert": {2: "insert"},
        "remove_at": {1: "remove_at"},
        "resize": {1: "resize", 2: "resize_with"},
        "clear": {0: "clear_list"},
        "copy": {0: "copy_list"},
    },
    "map": {
        "has": {1: "has"},
        "get": {2: "get"},
        "remove": {1: "remove"},
        "keys": {0: "keys"},
        "values": {0: "values"},
        "clear": {0: "clear_map"},
        "copy": {0: "copy_map"},
    },
    "set": {
        "add": {1: "add"},
        "has": {1: "has"},
        "remove": {1: "remove"},
        "items": {0: "items"},
        "clear": {0: "clear_set"},
        "copy": {0: "copy_set"},
    },
    "heap": {
        "push": {1: "push"},
        "pop": {0: "pop"},
        "top": {0: "top"},
        "clear": {0: "clear_heap"},
        "copy": {0: "copy_heap"},
    },
}
_ARRAY_METHODS = {
    "slice": {2: "slice"},
    "contains": {1: "contains"},
    "index_of": {1: "index_of"},
    "sort": {0: "sort", 1: "sort"},
    "lower_bound": {1: "lower_bound"},
    "reverse": {0: "reverse"},
    "fill": {1: "fill"},
    "join": {1: "join"},
}
_CHANGING = frozenset(
    {"push", "pop", "push_front", "pop_front", "insert", "remove_at", "resize", "sort", "reverse", "fill"}
    | {"add", "remove", "clear"}
)
_SEARCHES = ("contains", "index_of", "lower_bound")
_PRECOMPILED_SORTS = {INT: "sort_ints", BOOL: "sort_ints", FLOAT: "sort_floats", STRING: "sort_strings"}


def methods_of(type: Type) -> dict[str, dict[int, str]]:
    """The methods of a collection, an array or a view."""
    if not isinstance(type, Collection):
        return _ARRAY_METHODS
    return _METHODS["list"] | _ARRAY_METHODS if type.noun == "list" else _METHODS[type.noun]


def call_method(
    checker: ExpressionChecker, span: Span, owner: Expression, name: syntax.Name, arguments: Arguments
) -> Expression:
    """`owner.name(arguments)`, where the owner is a collection, an array or a view."""
    type = owner.type
    own_methods = _METHODS[type.noun] if isinstance(type, Collection) else {}
    methods = methods_of(type)
    if name.name not in methods:
        raise _no_such_method(type, name, methods)
    forms = methods[name.name]
    if len(arguments) not in forms:
        nearest = min(forms, key=lambda count: abs(count - len(arguments)))
        check_builtin_count(span, name.name, nearest, len(arguments))
    if name.name in _CHANGING:
        note_change(owner)
    elif checker.warner:
        checker.warner.reading_calls.add(span)
    if checker.warner and (name.name, len(arguments)) in (("resize", 2), ("fill", 1)):
        checker.warner.repeated(arguments[-1].span, type)
    if isinstance(type, Collection) and name.name in own_methods:
        function = method_function(checker.home, span, type, forms[len(arguments)])
        return call_function(checker, span, function, [owner, *arguments])
    return _call_array_method(checker, span, owner, name.name, arguments)


def _no_such_method(type: Type, name: syntax.Name, methods: Iterable[str]) -> Problem:
    problem = no_such_method(type, name, methods, type.noun if isinstance(type, Collection) else "array")
    if isinstance(type, Sequence) and name.name in (*_METHODS["list"], "append", "add", "push_back", "remove"):
        problem.hint = f"an array has a fixed length: use a list<{type.element}>"
    return problem


def _call_array_method(
    checker: ExpressionChecker, span: Span, owner: Expression, name: str, arguments: Arguments
) -> Expression:
    assert isinstance(owner.type, (Sequence, Collection))
    element, home = owner.type.element, checker.home
    if name == "join":
        [given] = arguments
        separator = given if isinstance(given, Expression) else checker.expression(given)
        return joined(checker.unit, convert(owner, element.view), convert(separator, STRING))
    if isinstance(element, Array):
        raise Problem(span, f"{name}() needs an array of one dimension, not {owner.type}", f"take a row: a[i].{name}")
    if name == "lower_bound" or (name == "sort" and not arguments):
        hint = f"pass an order: sort(function({element} a, {element} b) -> bool {{ ... }})" if name == "sort" else None
        require_order(span, element, f"{name}()", hint)
    if name == "sort" and arguments:
        function = runtime_instance(home, span, "merge_sort", "merge_sort", element, _order_type(checker, element))
    elif name == "sort" and element in _PRECOMPILED_SORTS:
        callee = checker.unit.require(f"collections#sorting#{_PRECOMPILED_SORTS[element]}")
        return apply(span, callee, convert(owner, element.view))
    elif name == "sort":
        function = runtime_instance(home, span, "merge_sort", "merge_sort", element, BOOL)
        arguments = [typed.Literal(span, BOOL, 1)]  # NATURAL_ORDER
    elif name in _SEARCHES:
        [given] = arguments
        sought = given if isinstance(given, Expression) else checker.expecting(given, element)
        function = runtime_instance(home, span, "arrays", name, element, _compared_as(element, sought))
        arguments = [sought]
    else:
        function = runtime_instance(home, span, "arrays", name, element)
    call = call_function(checker, span, function, [owner, *arguments])
    if isinstance(owner.type, Collection):
        assert isinstance(call, typed.Call) and isinstance(call.arguments[0], typed.Elements)
        call.arguments[0].is_taken_last = True
    return call


def _compared_as(element: Type, sought: Expression) -> Type:
    """The type that a search takes its value as. A number is never narrowed, since 1.5 is not among the ints."""
    if element in (INT, BOOL) and sought.type in (INT, FLOAT):
        return sought.type
    return element


def _order_type(checker: ExpressionChecker, element: Type) -> Type:
    return checker.home.function_type([element, element], BOOL)


def extent(collection: Expression, offset: int, span: Span) -> Expression:
    """A count in a collection's header."""
    return apply(span, ops.LOAD_EXTENT, collection, number(span, offset))


def length(span: Span, collection: Expression) -> Expression:
    """`collection.length`."""
    return extent(collection, COLLECTION_LENGTH, span)


def member(node: syntax.Member, collection: Expression) -> Expression:
    """`collection.name`, where only `length` is a name."""
    type, name = collection.type, node.field.name
    assert isinstance(type, Collection)
    if name != "length":
        is_method = name in methods_of(type)
        hint = f"it is a method: call it as {name}(...)" if is_method else f"a {type.noun}'s only field is length"
        raise Problem(node.field.span, f"{type} has no field '{name}'", hint)
    return length(node.span, collection)


def index(checker: ExpressionChecker, node: syntax.Index, owner: Expression) -> Expression:
    """An element of a list, or a value of a map."""
    type, span = owner.type, node.span
    assert isinstance(type, Collection)
    if type.noun == "list":
        return _list_element(span, owner, convert(checker.expression(node.index), INT))
    if type.noun != "map":
        hint = "write has(x), or take a list with items()" if type.noun == "set" else "top() is its least element"
        raise Problem(node.array.span, f"A {type.noun} has no indexes", hint)
    key_type, value_type = type.arguments
    key = convert(checker.expecting(node.index, key_type), key_type)
    sought = Local("", key_type, checker.depth)
    text = quoted(checker.unit, typed.Read(span, key_type, sought))
    return typed.MapValue(span, value_type, owner, key, sought, text)


def _list_element(span: Span, items: Expression, position: Expression) -> Expression:
    assert isinstance(items.type, Collection)
    element = items.type.element
    return typed.Element(span, element, typed.Elements(span, element.view, items), position)


def new_collection(checker: ExpressionChecker, node: syntax.NewObject, type: Collection) -> Expression:
    """`new list<T>` and the like, with braces or, for a heap, with an order."""
    made = checker.expecting(node.braces, type) if node.braces else typed.NewCollection(node.span, type, None)
    if not node.arguments:
        return made
    if type.noun != "heap":
        hint = "resize(n) gives a list its length" if type.noun == "list" else None
        raise Problem(node.span, f"new {type} takes no arguments", hint)
    check_count(node.span, f"new {type}", 1, len(node.arguments))
    order_type = _order_type(checker, type.element)
    assert isinstance(made, typed.NewCollection)
    made.order = convert(checker.expecting(node.arguments[0], order_type), order_type)
    assert not type.orders_are_final, "only the program's own code may give a heap an order"
    type.orders.add(made.order.function if isinstance(made.order, typed.Closure) else None)
    return made


def loop_over(checker: Checker, node: syntax.RangeFor, collection: Expression) -> list[Statement]:
    """A range `for`, rewritten with a hidden copy of the reference and a hidden position."""
    type, span = collection.type, node.span
    assert isinstance(type, Collection)
    if type.noun == "heap":
        raise Problem(collection.span, "range-for cannot go over a heap", "pop its elements, or those of a copy()")
    if node.second and type.noun != "map":
        raise Problem(node.second.span, f"Only a loop over a map has two variables, not one over {type}", COUNTING)
    held = typed.Read(span, type, Local("", type, checker.depth))
    loop = _list_loop(checker, node, held) if type.noun == "list" else _table_loop(checker, node, held)
    return [_declare(held, collection), *loop]


def _declare(variable: typed.Read, value: Expression) -> Statement:
    assert isinstance(variable.variable, Local)
    return typed.Declare(variable.span, variable.variable, [(0, value)])


def _turn(checker: Checker, node: syntax.RangeFor, values: list[Expression]) -> list[Statement]:
    """One turn of a loop: its variables get their values, and the body runs."""
    statements = []
    for declarator, value in zip(filter(None, (node.variable, node.second)), values, strict=False):
        variable = checker.new_variable(declarator, value)
        statements.append(checker.start_turn(declarator, variable, value))
    return statements + checker.scoped(node.body)


def _list_loop(checker: Checker, node: syntax.RangeFor, items: Expression) -> list[Statement]:
    span = node.span
    position = typed.Read(span, INT, Local("", INT, checker.depth))
    test = apply(span, ops.INT_LT, position, length(span, items))
    step = typed.Assign(span, INT, position, apply(span, ops.INT_ADD, position, number(span, 1)))
    body = _turn(checker, node, [_list_element(span, items, position)])
    return [_declare(position, number(span, 0)), typed.Loop(span, test, body, [step], tests_first=True)]


def _table_loop(checker: Checker, node: syntax.RangeFor, table: Expression) -> list[Statement]:
    span, type, unit = node.span, table.type, checker.unit
    assert isinstance(type, Collection)
    entry = typed.Read(span, ADDRESS, Local("", ADDRESS, checker.depth))
    changes = typed.Read(span, INT, Local("", INT, checker.depth))
    size, noun = number(span, type.element.size), typed.Literal(span, STRING, type.noun.encode())
    first = apply(span, unit.require("collections#table#first_entry"), table, size)
    following = apply(span, unit.require("collections#table#following_entry"), table, entry, size, changes, noun)
    parts: list[Expression] = [typed.Stored(span, type.arguments[0], entry, ENTRY_KEY)]
    if type.noun == "map":
        parts.append(typed.Stored(span, type.arguments[1], entry, type.value_offset))
    body, step = _turn(checker, node, parts), typed.Assign(span, ADDRESS, entry, following)
    return [
        _declare(changes, extent(table, TABLE_CHANGES, span)),
        _declare(entry, first),
        typed.Loop(span, condition(entry), body, [step], tests_first=True),
    ]
