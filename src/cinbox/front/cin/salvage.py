"""Resolves, for an editor, the names in a statement whose check has failed.

The checker stops at a statement's first error, and would leave the rest without uses. So each part is checked again by
itself, only for what that tells the index. Nothing is reported, and each statement is gone through once.
"""

from __future__ import annotations

from contextlib import suppress

from ..unit import Problem
from . import builtins, declarations, syntax
from .check_expressions import BROKEN
from .extents import children

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .check import Checker


def salvage(checker: Checker, node: syntax.Node) -> None:
    """Goes through a statement or a condition that has an error. Its variables stay declared."""
    assert checker.index
    needed = [*checker.needed]  # An instance that only wrong code asks for must not be checked.
    with checker.unit.without_reports():
        if node not in checker.index.salvaged:
            checker.index.salvaged.add(node)
            _statement(checker, node)
        for declarator in node.declarators if isinstance(node, syntax.Variables) else ():
            _variable(checker, declarator)
    checker.needed = needed


def salvage_body(checker: Checker, function: syntax.Function) -> None:
    """Goes through a function whose signature has an error. `checker` has none of its parameters but `this`."""
    assert function.body
    with checker.unit.without_reports():
        checker.open_scope(function.body)
        for declarator in function.parameters:
            _variable(checker, declarator)
        checker.check_body(function.body)
        checker.close_scope()


def _statement(checker: Checker, node: syntax.Node) -> None:
    match node:
        case syntax.Lost():
            checker.statements(node.statements)
        case syntax.RangeFor():
            _expression(checker, node.array)
            checker.open_scope(node)
            for declarator in filter(None, (node.variable, node.second)):
                _expression(checker, declarator)
                _variable(checker, declarator)
            checker.scoped(node.body)
            checker.close_scope()
        case syntax.Switch():
            _expression(checker, node.subject)
            checker.open_scope(node)
            for group in node.groups:
                for low, high in group.labels:
                    _expression(checker, low)
                    _expression(checker, high)
                checker.statements(group.statements)
            checker.close_scope()
        case _:
            _expression(checker, node)


def _variable(checker: Checker, declarator: syntax.Declarator) -> None:
    """Declares a variable that the checker has not, with its type if that is written and right."""
    assert checker.index
    known = checker.locals.get(declarator.name)
    if not declarator.name or (known and known.span == declarator.span):
        return
    variable = BROKEN
    if declarator.type.name != "var":
        with suppress(Problem):
            variable = checker.new_variable(declarator)
    checker.define(declarator.name, variable)
    if variable is BROKEN:
        checker.index.declare_without_type(declarator)


def _expression(checker: Checker, root: syntax.Node) -> None:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        with suppress(Problem):
            _resolve(checker, node)
        match node:
            case syntax.Member():
                waiting.append(node.owner)
            case syntax.MethodCall():
                waiting += (node.owner, *node.arguments, *node.type_arguments)
            case syntax.Call():
                waiting += (*node.arguments, *node.type_arguments)
            case syntax.Function():
                pass  # Its body has been checked as statements.
            case _:
                waiting += children(node)


def _resolve(checker: Checker, node: syntax.Node) -> None:
    """Resolves a node's own name. An unknown name is passed over, since its error would search for a hint."""
    assert checker.index
    match node:
        case syntax.Name() if checker.lookup(node.name) is BROKEN:
            checker.index.use_scoped(node.name, node.span)
        case syntax.Name() if checker.lookup(node.name) or checker.home.function(node.name):
            checker.expression(node)
        case syntax.Call():
            if _is_declared(checker, node.function.name):
                with suppress(Problem):
                    checker.expression(syntax.Call(node.span, node.function, []))
            if checker.lookup(node.function.name) is BROKEN:
                _resolve(checker, node.function)
        case syntax.MethodCall():
            checker.expression(syntax.MethodCall(node.span, node.owner, node.method, []))
        case syntax.Member() | syntax.Function():
            checker.expression(node)
        case syntax.TypeName() if node.name != "var":
            declarations.named_type(checker.home, node)


def _is_declared(checker: Checker, name: str) -> bool:
    is_method = checker.receiver is not None and name in checker.receiver.definitions
    return is_method or bool(checker.lookup(name) or checker.home.function(name)) or builtins.is_builtin(name)
