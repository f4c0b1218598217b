"""Generic structs, classes and functions: their instances, and the inference of type arguments.

A generic is kept as syntax. An instance is that syntax declared and checked again in `Bindings`, a namespace in which
the type parameters name the type arguments. So no later stage knows of generics. A method of an instance is declared
and checked only when something calls it.
"""

from __future__ import annotations

from ...base.source import USER, Span
from ..unit import Hint, Problem
from . import declarations, syntax
from .symbols import Constant, Definition, Function, GenericFunction, Global, Namespace
from .types import (
    FLOAT,
    INT,
    NULL,
    NUMBERS,
    VOID,
    Array,
    Class,
    Collection,
    FunctionType,
    Record,
    Sequence,
    Struct,
    Type,
    cell_of,
    innermost,
    shortened,
)

MAX_EXPANSION = 64  # Levels of type arguments inside each other.
MAX_INSTANCES = 10_000


class Request:
    """The code that asks for an instance: its place, and the namespace that it is checked in."""

    def __init__(self, asker: Namespace, span: Span) -> None:
        outer = asker.request if isinstance(asker, Bindings) else None
        self.first: Span = outer.first if outer else span  # Outside every generic.
        self.last_of_user: Span = outer.last_of_user if outer and asker.owner != USER else span


class Bindings(Namespace):
    """The names that one instance sees: its type parameters, and then those of `outer`."""

    is_generic = True

    def __init__(self, outer: Namespace, types: dict[str, Type], title: str, request: Request) -> None:
        super().__init__(outer.unit, outer.owner)
        self.outer = outer
        self.types = types
        self.values, self.functions = outer.values, outer.functions  # For spelling hints.
        self.title = title
        self.request = request

    def value(self, name: str) -> Constant | Global | None:
        return self.outer.value(name)

    def type(self, name: str) -> Type | None:
        return self.types.get(name) or self.outer.type(name)

    def function(self, name: str) -> Function | None:
        return self.outer.function(name)

    def report(self, problem: Problem) -> None:
        """Adds the line that asked for the instance. An error in a bundled generic is shown at the user's line."""
        span = problem.span if self.owner == USER else self.request.last_of_user
        note = f"in {self.title}"
        if span != self.request.first and (place := self.unit.sources.locate(self.request.first)):
            note += f", which {place.file}:{place.line} asks for"
        hint = f"{problem.hint} ({note})" if problem.hint else note
        if isinstance(problem.hint, Hint):
            hint = problem.hint.reworded(hint)
        self.unit.report(Problem(span, problem.message, hint))


class Template(Type):
    """A generic struct or class. It stands among the types of its namespace, but only its instances have values."""

    is_template = True

    def __init__(self, home: Namespace, node: syntax.Struct) -> None:
        super().__init__(node.name)
        self.home = home
        self.node = node
        self.definitions = home.methods_of(node)
        self.instances: dict[tuple[Type, ...], Record] = {}

    def instance(self, arguments: tuple[Type, ...], asker: Namespace, span: Span) -> Record:
        """The type for these arguments, which code in `asker` names at `span`."""
        if arguments not in self.instances:
            home = _bind(self.home, self.name, self.node.type_parameters, arguments, asker, span)
            record = self.instances[arguments] = Class(home.title) if self.node.is_class else Struct(home.title)
            record.template, record.arguments = self, arguments
            record.expansion = max(argument.expansion for argument in arguments) + 1
            record.home, record.definitions = home, self.definitions
            record.body.declare_fields = lambda: declarations.declare_fields(record, self.node)
            home.shared.unfinished.append(record.body)
        return self.instances[arguments]


def function_instance(generic: GenericFunction, arguments: tuple[Type, ...], asker: Namespace, span: Span) -> Function:
    """The function for these type arguments, with its body not yet checked. Code in `asker` names it at `span`."""
    if arguments not in generic.instances:
        parameters = generic.definition.header.type_parameters
        home = _bind(generic.home, generic.name, parameters, arguments, asker, span)
        function = generic.instances[arguments] = instance_signature(home, generic.definition, generic.receiver)
        function.name = f"{generic.receiver}.{home.title}" if generic.receiver else home.title
    return generic.instances[arguments]


def instance_signature(home: Bindings, definition: Definition, receiver: Record | None) -> Function:
    """Declares one instance of a function or a method. An error in its types is reported as the instance's."""
    try:
        return declarations.signature(home, definition, receiver)
    except Problem as problem:
        home.report(problem)
        raise Problem(problem.span, "") from None


def check_type_arguments(
    name: str, parameters: list[str], arguments: tuple[Type, ...], asker: Namespace, span: Span
) -> None:
    """Counts a new instance of a generic, and raises if it cannot have these arguments."""
    if len(arguments) != len(parameters):
        message = f"{name} expects {len(parameters)} type argument{'s' * (len(parameters) != 1)}, got {len(arguments)}"
        raise Problem(span, message, f"it is declared as {name}<{', '.join(parameters)}>")
    if any(innermost(argument) is VOID for argument in arguments):
        raise Problem(span, "Type mismatch: void is only a return type")
    asker.shared.instance_count += 1
    if max(argument.expansion for argument in arguments) >= MAX_EXPANSION:
        _give_up(asker, span, f"The generic {name} expands without end: its types nest {MAX_EXPANSION} levels deep")
    if asker.shared.instance_count > MAX_INSTANCES:
        _give_up(asker, span, f"The generic {name} expands without end: the limit is {MAX_INSTANCES} instances")


def _bind(
    outer: Namespace, name: str, parameters: list[str], arguments: tuple[Type, ...], asker: Namespace, span: Span
) -> Bindings:
    check_type_arguments(name, parameters, arguments, asker, span)
    types = dict(zip(parameters, arguments, strict=True))
    return Bindings(outer, types, f"{name}<{shortened(arguments)}>", Request(asker, span))


def _give_up(asker: Namespace, span: Span, message: str) -> None:
    """Ends the compilation, since every other branch of the expansion would fail too."""
    request, hint = Request(asker, span), "a generic must not use itself with ever larger types"
    if place := asker.unit.sources.locate(request.first):
        hint += f" (the expansion starts at {place.file}:{place.line})"
    asker.unit.report(Problem(request.last_of_user, message, hint))
    asker.unit.stop_if_failed()


class Inference:
    """Finds a generic function's type arguments, by matching its written types against those of the arguments."""

    def __init__(self, generic: GenericFunction) -> None:
        self.header = generic.definition.header
        self._home = generic.home
        self._exact: dict[str, Type] = {}  # From inside a type, such as the T of list<T>.
        self._loose: dict[str, Type] = {}  # From a whole argument, which a conversion may adapt.

    def match_argument(self, parameter: syntax.Declarator, given: Type) -> None:
        """Learns from the type of one argument."""
        written = parameter.type
        dimensions = written.views + len(parameter.dimensions)
        if dimensions or written.arguments:
            self.match(written, given, dimensions)
        elif given is not NULL:
            given = given.element.view if isinstance(given, Array) else given
            earlier = self._loose.setdefault(written.name, given)
            if earlier is not given and earlier in NUMBERS and given in NUMBERS:
                self._loose[written.name] = FLOAT if FLOAT in (earlier, given) else INT

    def match(self, written: syntax.TypeName, given: Type, dimensions: int) -> None:
        """Learns from a type that `written`, with that many dimensions, must be. A mismatch shows in the call."""
        for _ in range(dimensions):
            if not (isinstance(given, Sequence) or (isinstance(given, Collection) and given.noun == "list")):
                return
            given = given.element
        given = cell_of(given)  # A fixed array of any depth converts to a flat view.
        parts: tuple[Type, ...] = ()
        if isinstance(given, FunctionType) and written.name == "function":
            parts = (*given.parameters, given.result)
        elif isinstance(given, (Collection, Record)) and written.arguments and self._names_generic_of(written, given):
            parts = given.arguments
        elif not written.arguments:
            self._exact.setdefault(written.name, given)
        for inner, part in zip(written.arguments, parts, strict=False):
            self.match(inner, part, inner.views)

    def _names_generic_of(self, written: syntax.TypeName, given: Collection | Record) -> bool:
        if isinstance(given, Collection):
            return given.noun == written.name
        return given.template is self._home.type(written.name)

    def arguments(self, span: Span) -> tuple[Type, ...]:
        """The type arguments. Raises at `span` if one is still unknown."""
        known = self._loose | self._exact
        for name in self.header.type_parameters:
            if name not in known:
                example = ", ".join(str(known.get(each, "int")) for each in self.header.type_parameters)
                hint = f"write it in the call, as in {self.header.name}<{example}>(...)"
                raise Problem(span, f"Cannot infer the type {name} of {self.header.name}", hint)
        return tuple(known[name] for name in self.header.type_parameters)
