"""Checks function values: anonymous functions, and the names of functions.

An anonymous function is checked where it stands, by a checker of its own that starts with the locals in sight. It names
the very `Local` objects of the functions around it, and lists those that it uses as its captures.
"""

from __future__ import annotations

from ...base.source import Span
from ..unit import Problem
from . import syntax, typed
from .calls import use
from .declarations import signature
from .escapes import stand_behind
from .symbols import Definition, Function, GenericFunction
from .types import FunctionType, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .check_expressions import ExpressionChecker


def anonymous_function(outer: ExpressionChecker, node: syntax.Function) -> typed.Expression:
    """The value of `function(...) { ... }`."""
    assert node.body
    function = signature(outer.home, Definition(node, node.body, []))
    function.name, function.source, function.captures = "function", None, {}
    function.outer = outer.function
    checker = outer.nested(function)
    checker.check_body(node.body)
    outer.variables += checker.variables
    outer.needed += checker.needed
    return _value(outer, node.span, function)


def named_function(checker: ExpressionChecker, span: Span, function: Function, wanted: Type | None) -> typed.Expression:
    """A function of the program as a value. A generic one takes its type arguments from the `wanted` type."""
    if isinstance(function, GenericFunction):
        function = _instance(checker, span, function, wanted)
    use(checker, function, span)
    checker.needed.append(function)  # Its body says whether what is lent to it outlives the call.
    return _value(checker, span, function)


def _instance(checker: ExpressionChecker, span: Span, generic: GenericFunction, wanted: Type | None) -> Function:
    from .generics import Inference, function_instance

    if not isinstance(wanted, FunctionType):
        hint = f"store it in a variable of a function type, as in function(int) -> int f = {generic.name}"
        raise Problem(span, f"Cannot infer the types of the generic {generic.name}", hint)
    inference = Inference(generic)
    for parameter, type in zip(inference.header.parameters, wanted.parameters, strict=False):
        inference.match_argument(parameter, type)
    if result := inference.header.result:
        inference.match(result, wanted.result, result.views)
    return function_instance(generic, inference.arguments(span), checker.home, span)


def _value(checker: ExpressionChecker, span: Span, function: Function) -> typed.Expression:
    type = checker.home.function_type([parameter.type for parameter in function.parameters], function.result)
    stand_behind(type.prototype, function)
    return typed.Closure(span, type, function)
