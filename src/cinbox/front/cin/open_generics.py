"""Checks each of the user's generics, for an editor, with its type parameters left open.

The compiler checks only instances, so it never sees a generic or a method that nothing uses yet. Here each type
parameter stands for a class without members. Most of the errors that follow say nothing about the generic, and are
dropped. But a name that nothing declares is wrong in every instance, and becomes a warning.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from ..unit import Problem
from . import declarations
from .check import Checker
from .generics import Template, function_instance
from .symbols import Function, GenericFunction, Namespace
from .types import Class, Type


class OpenType(Class):
    """A type parameter that has no argument."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.body.complete = True


def check_open_generics(program: Namespace, functions: list[Function]) -> None:
    """Indexes the generics among the program's `functions` and types. Every instance must have been checked."""
    index, unit = program.index, program.unit
    assert index
    already_unknown = set(index.unknown)
    of_instances, index.accesses = index.accesses, {}
    index.shows_open_types = True
    with unit.without_reports():
        for function in functions:
            if isinstance(function, GenericFunction):
                with suppress(Problem):
                    _check(program, function)
        for template in program.types.values():
            if isinstance(template, Template) and template.home is program:
                _check_methods(program, template)
    index.shows_open_types = False
    for span, problem in index.unknown.items():
        access = index.accesses.get(span)
        if span not in already_unknown and not (access and isinstance(access.owner, OpenType)):
            unit.warn(span, problem.message, problem.hint or "it will be an error once this generic is used")
    index.accesses |= of_instances  # An instance's type has members to offer.


def _check_methods(program: Namespace, template: Template) -> None:
    span = template.node.span
    record = template.instance(_open_types(template.node.type_parameters), program, span)
    record.body.laid_out()
    for name in template.definitions:
        with suppress(Problem):
            if method := declarations.method(record, name, program, span):
                _check(program, method)


def _check(program: Namespace, function: Function) -> None:
    """Checks one body, but not the instances that it asks for."""
    if isinstance(function, GenericFunction):
        arguments = _open_types(function.definition.header.type_parameters)
        function = function_instance(function, arguments, program, function.span)
    assert function.source and not callable(function.source)
    Checker(function).check_body(function.source)


def _open_types(names: Iterable[str]) -> tuple[Type, ...]:
    return tuple(map(OpenType, names))
