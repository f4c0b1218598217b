"""Checks calls: of functions, methods, generics and function values.

An argument is given either as syntax or already typed. Syntax is checked only when its parameter's type is known, since
braces take their type from that. The other arguments of a generic are checked first, to infer its type arguments.
"""

from __future__ import annotations

from ...base.source import LIBRARY, USER, Span
from ..unit import Problem
from . import builtins, declarations, syntax, typed
from .changes import note_receiver, note_sharing
from .conversions import convert
from .escapes import lend
from .symbols import Function, GenericFunction, Local
from .typed import Expression
from .types import Class, FunctionType, Record, Type, in_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from .check_expressions import ExpressionChecker

    Arguments = Sequence[syntax.Node | Expression]


def call_function(
    checker: ExpressionChecker,
    span: Span,
    function: Function,
    arguments: Arguments,
    type_arguments: tuple[syntax.TypeName, ...] = (),
) -> Expression:
    """A call of a function, which may be generic. The first argument of a method is its receiver."""
    if isinstance(function, GenericFunction):
        function, arguments = _instance(checker, span, function, arguments, type_arguments)
    elif type_arguments:
        raise Problem(span, f"{function.name} is not generic, and takes no type arguments")
    values = _passed(checker, span, function.name, function, arguments)
    use(checker, function, span)
    return typed.Call(span, function.result, function, values, _room_for_result(checker, function))


def use(checker: ExpressionChecker, function: Function, span: Span) -> None:
    """Notes that the program calls a function, or makes a value of it."""
    if function.home.is_generic:
        checker.needed.append(function)
    if function.is_extern and checker.home.owner == USER:
        checker.unit.module.externs.setdefault(function.name, span)


def call_method(
    checker: ExpressionChecker,
    span: Span,
    owner: Expression,
    name: syntax.Name,
    arguments: Arguments,
    type_arguments: tuple[syntax.TypeName, ...] = (),
) -> Expression:
    """`owner.name(arguments)`, for a method of a struct or class, or a field that holds a function."""
    record = owner.type
    if not isinstance(record, Record):
        raise no_such_method(record, name, ())
    if name.name in record.fields and not type_arguments:
        return call_value(checker, span, checker.field(span, owner, name), name.name, arguments)
    method = declarations.method(record, name.name, checker.home, span)
    if not method:
        raise checker.home.unless_lost(name.name, no_such_method(record, name, record.definitions))
    if checker.index:
        checker.index.use(name, method)
    if isinstance(record, Class):
        owner = checker.dereference(span, owner, record, f"cannot call the method '{name.name}' of a null {record}")
    call = call_function(checker, span, method, [owner, *arguments], type_arguments)
    assert isinstance(call, typed.Call)
    note_receiver(owner, call.function.parameters[0])
    return call


def no_such_method(type: Type, name: syntax.Name, methods: Iterable[str], kind: str = "") -> Problem:
    """The error for a name that is not among a type's `methods`. `foreign_names.member_hint` explains `kind`."""
    from .foreign_names import member_hint

    return Problem(name.span, f"{type} has no method '{name.name}'", member_hint(name.name, "methods", methods, kind))


def call_value(
    checker: ExpressionChecker, span: Span, callee: Expression, name: str, arguments: Arguments
) -> Expression:
    """A call of a function value. Errors refer to it by `name`."""
    if not isinstance(callee.type, FunctionType):
        raise Problem(callee.span, f"Type mismatch: expected a function to call, found {callee.type}")
    prototype = callee.type.prototype
    values = _passed(checker, span, name, prototype, arguments)
    callee = typed.Dereference(span, callee.type, callee, f"cannot call {name}, which is null")
    return typed.ValueCall(span, prototype.result, callee, values, _room_for_result(checker, prototype))


def _passed(
    checker: ExpressionChecker, span: Span, name: str, function: Function, arguments: Arguments
) -> list[Expression]:
    """The arguments as values of the parameters' types."""
    hidden = 1 if function.receiver else 0
    builtins.check_count(span, name, len(function.parameters) - hidden, len(arguments) - hidden, function)
    values = []
    for argument, parameter in zip(arguments, function.parameters, strict=True):
        given = argument if isinstance(argument, Expression) else checker.expecting(argument, parameter.type)
        if checker.warner:
            checker.warner.passed(given, parameter)
        note_sharing(given, parameter)
        values.append(convert(given, parameter.type))
        if lend(parameter, values[-1]):
            checker.needed.append(function)
    return values


def _room_for_result(checker: ExpressionChecker, function: Function) -> Local | None:
    return checker.temporary(function.result) if in_memory(function.result) else None


def _instance(
    checker: ExpressionChecker,
    span: Span,
    generic: GenericFunction,
    arguments: Arguments,
    type_arguments: tuple[syntax.TypeName, ...],
) -> tuple[Function, Arguments]:
    """The instance that a call means, and its arguments, of which some are now typed."""
    from .generics import Inference, function_instance

    if type_arguments:
        types = tuple(declarations.named_type(checker.home, each) for each in type_arguments)
        return function_instance(generic, types, checker.home, span), arguments
    inference = Inference(generic)
    parameters, hidden = inference.header.parameters, 1 if generic.receiver else 0
    builtins.check_count(span, generic.name, len(parameters), len(arguments) - hidden)
    checked = [*arguments]
    for position, parameter in enumerate(parameters, hidden):
        argument = checked[position]
        if isinstance(argument, syntax.Node):
            if checker.needs_a_type(argument):
                continue
            argument = checked[position] = checker.expression(argument)
        inference.match_argument(parameter, argument.type)
    return function_instance(generic, inference.arguments(span), checker.home, span), checked


def with_result_dropped(call: Expression) -> Expression:
    """What a call becomes as a statement.

    A library function may refuse a request, and say so by its result. A program that drops that result would never
    know, so it calls the module's `NAME_untested` instead, which has the same parameters and fails.
    """
    if not isinstance(call, typed.Call) or call.function.home.owner != LIBRARY:
        return call
    failing = call.function.home.function(f"{call.function.name}_untested")
    return typed.Call(call.span, failing.result, failing, call.arguments, None) if failing else call
