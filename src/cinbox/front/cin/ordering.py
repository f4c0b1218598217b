"""`<`, `<=`, `>` and `>=` on structs: the first field in which two differ decides.

Each struct gets a small function for each operator that is used on it, which the optimiser may inline. A field that is
a struct calls its own, so the code follows the number of types, not their size.
"""

from __future__ import annotations

from ...base.source import Span
from ..unit import Problem, Unit
from . import typed
from .conversions import apply, compare, number
from .symbols import Function, Local
from .typed import Expression, Statement
from .types import BOOL, INT, NUMBERS, STRING, Struct, Type

_NAMES = {"<": "less", "<=": "at_most", ">": "greater", ">=": "at_least"}


def has_order(type: Type) -> bool:
    """Whether `<` compares values of the type."""
    return type in NUMBERS or type is STRING or (isinstance(type, Struct) and type.laid_out().is_ordered)


def require_order(span: Span, type: Type, user: str, hint: str | None = None) -> None:
    """Raises unless the type has `<`, which `user` needs."""
    if not has_order(type):
        rule = "'<' compares numbers, strings, and structs whose fields are all such"
        raise Problem(span, f"Type mismatch: {user} cannot compare {type} with {type}", hint or rule)


def compare_by_order(unit: Unit, span: Span, operator: str, left: Expression, right: Expression) -> Expression:
    """`left OPERATOR right` for two values of one type."""
    type = left.type
    require_order(span, type, f"'{operator}'")
    if not isinstance(type, Struct):
        return compare(unit, span, operator, left, right)
    if operator not in type.orderings:
        type.orderings[operator] = _ordering(unit, span, type, operator)
    return typed.Call(span, BOOL, type.orderings[operator], [left, right], None)


def _ordering(unit: Unit, span: Span, struct: Struct, operator: str) -> Function:
    parameters = [Local("left", struct, 0), Local("right", struct, 0)]
    function = Function(f"{struct}_{_NAMES[operator]}", span, parameters, BOOL, struct.home)
    function.modifiers = ["inline"]
    fields = list(struct.fields.values())
    for field in fields:
        left, right = (
            typed.Member(span, field.type, typed.Read(span, struct, each), field.offset) for each in parameters
        )
        if field is fields[-1]:
            function.body.append(typed.Leave(span, "return", compare_by_order(unit, span, operator, left, right)))
        else:
            function.body += _decide_if_different(unit, span, operator, left, right)
    if not fields:
        function.body.append(typed.Leave(span, "return", typed.Literal(span, BOOL, int("=" in operator))))
    return function


def _decide_if_different(unit: Unit, span: Span, operator: str, left: Expression, right: Expression) -> list[Statement]:
    statements: list[Statement] = []
    if left.type is STRING:  # One pass over the bytes answers both questions.
        difference = Local("difference", INT, 0)
        value = apply(span, unit.require("string#compare"), left, right)
        statements.append(typed.Declare(span, difference, [(0, value)]))
        left, right = typed.Read(span, INT, difference), number(span, 0)
    verdict = typed.Leave(span, "return", compare_by_order(unit, span, operator, left, right))
    return [*statements, typed.If(span, [(compare(unit, span, "!=", left, right), [verdict])], [])]
