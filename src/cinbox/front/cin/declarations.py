"""Resolves written types, constants and signatures, and enters top-level declarations in a namespace.

`Declarer` makes three passes. The first enters the names of types, the second declares everything in the order of the
text, and the third evaluates the initialisers of globals, when every struct has its size. The checker uses the plain
functions here for local declarations too.
"""

from __future__ import annotations

from ...base.source import MAX_SOURCE_BYTES, USER, Span
from ...ir.types import wrap64
from ..unit import Problem, Unit
from . import constants, syntax, typed
from .conversions import convert, mismatch
from .symbols import Constant, Definition, Function, GenericFunction, Global, Local, Namespace
from .types import (
    COLLECTION_NOUNS,
    FLOAT,
    INT,
    NAMED,
    NULL,
    NUMBERS,
    STRING,
    VOID,
    Array,
    Class,
    FunctionType,
    Record,
    Struct,
    Type,
    View,
    cell_of,
    innermost,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from .symbols import FunctionEntry

    Lookup = Callable[[str], object]  # What a name stands for in some scope.
    FunctionValue = Callable[[Namespace, syntax.Node, FunctionType], typed.Expression]

MAX_PARAMETERS = 255
MAX_OBJECT_BYTES = 1 << 52
MAX_TYPE_DEPTH = 100
_EXACT_IN_FLOATS = 1 << 50


def named_type(home: Namespace, written: syntax.TypeName) -> Type:
    """The type that is written before a name."""
    type = _function_type(home, written) if written.name == "function" else _base_type(home, written)
    for _ in range(written.views):
        type = within_limits(written, type.view)
    return type


def _base_type(home: Namespace, written: syntax.TypeName) -> Type:
    type = NAMED.get(written.name) or home.type(written.name)
    if home.shared.index and home.owner == USER:
        home.shared.index.use_type(home, written)
    if written.name in home.shared.damaged_types and home.owner == USER:
        raise Problem(written.span, "")
    if not type and written.name in COLLECTION_NOUNS:
        from .collection_types import collection_type

        arguments = tuple(named_type(home, each) for each in written.arguments)
        return collection_type(home, written.span, written.name, arguments)
    if not type:
        problem = Problem(written.span, f"Unknown type: {written.name}", _type_hint(home, written.name))
        raise home.unless_lost(written.name, problem)
    if type.is_template or written.arguments:
        from .generics import Template

        if not isinstance(type, Template):
            raise Problem(written.span, f"{written.name} is not generic, and takes no type arguments")
        return type.instance(tuple(named_type(home, each) for each in written.arguments), home, written.span)
    return type


def _function_type(home: Namespace, written: syntax.TypeName) -> Type:
    *parameters, result = written.arguments
    _check_parameter_count(written, len(parameters))
    types = [check_element(each, named_type(home, each)) for each in parameters]
    return home.function_type(types, _result_type(home, result))


def _result_type(home: Namespace, written: syntax.TypeName | None) -> Type:
    if not written:
        return VOID
    type = named_type(home, written)
    return type if type is VOID else check_element(written, type)


def _check_parameter_count(node: syntax.Node, count: int) -> None:
    if count > MAX_PARAMETERS:
        raise Problem(node.span, f"Too many parameters: the limit is {MAX_PARAMETERS}")


def _type_hint(home: Namespace, name: str) -> str | None:
    from .foreign_names import type_hint

    return type_hint(name, [*NAMED, *COLLECTION_NOUNS, *home.types])


def within_limits(node: syntax.Node, type: Type) -> Type:
    """Returns the type, or raises at `node` if it is too large or nests too deeply."""
    if type.depth > MAX_TYPE_DEPTH:
        raise Problem(node.span, f"Nesting is too deep: the limit for a type is {MAX_TYPE_DEPTH} levels")
    if type.size > MAX_OBJECT_BYTES:
        noun = "A struct's size" if isinstance(type, Struct) else "An array size"
        raise Problem(node.span, f"{noun} must be at most {MAX_OBJECT_BYTES} bytes")
    return type


def check_element(node: syntax.Node, type: Type) -> Type:
    """Returns the type, or raises at `node` if no variable can have it."""
    if innermost(type) is VOID:
        raise Problem(node.span, "Type mismatch: void is only a return type")
    return type


def evaluate(home: Namespace, node: syntax.Node, lookup: Lookup, for_float: bool = False) -> constants.Value:
    """`constants.evaluate` for an expression that stands in `home`."""
    if index := home.index:
        index.use_constants(node, lookup)
    try:
        return constants.evaluate(node, lookup, for_float)
    except constants.NotConstant as problem:
        if problem.unknown_name:
            raise home.unless_lost(problem.unknown_name, problem) from None
        raise


def declared_type(home: Namespace, lookup: Lookup, declarator: syntax.Declarator) -> Type:
    """A variable's whole type, with the dimensions after its name. `lookup` finds the constants in those."""
    type = named_type(home, declarator.type)
    if declarator.type.is_char and home.owner == USER:
        home.shared.characters.add(declarator.span)
    if home.shared.index and home.owner == USER:
        home.shared.index.note_declarator(declarator)
    if home.shared.enums and home.owner == USER:
        home.shared.written_types[declarator.span] = declarator.type
    for dimension in reversed(declarator.dimensions):
        length = evaluate(home, dimension, lookup) if dimension else 0
        if not isinstance(length, int) or length < 0:
            raise Problem((dimension or declarator).span, "An array size must be an integer of 0 or more")
        type = within_limits(declarator, _array_of(home.unit, type, length) if length else type.view)
    return check_element(declarator, type)


def _array_of(unit: Unit, element: Type, length: int) -> Array:
    """The type of a fixed array. It is interned for one compilation only, since there is no end to the lengths."""
    arrays: dict[tuple[Type, int], Array] = unit.shared.setdefault("array types", {})
    return arrays.get((element, length)) or arrays.setdefault((element, length), Array(element, length))


def constant(home: Namespace, lookup: Lookup, declarator: syntax.Declarator) -> Constant:
    """Evaluates the declaration of a `const`."""
    type = named_type(home, declarator.type)
    if declarator.dimensions or (type not in NUMBERS and type is not STRING):
        raise Problem(declarator.span, "A const needs a scalar type: int, float, bool or string")
    assert declarator.value
    value = constants.convert(evaluate(home, declarator.value, lookup, type is FLOAT), type)
    if value is None:
        wanted = "string" if type is STRING else "number"
        raise Problem(declarator.value.span, f"const {declarator.name} must be initialized with a {wanted}")
    return Constant(type, _counted(home, declarator, value), declarator.span)


def _counted(home: Namespace, node: syntax.Node, value: constants.Value) -> constants.Value:
    """A few short lines can join strings into very long ones."""
    if isinstance(value, bytes):
        home.string_bytes += len(value)
        if home.string_bytes > MAX_SOURCE_BYTES:
            raise Problem(node.span, f"Constant too large: the limit for all strings is {MAX_SOURCE_BYTES >> 20} MiB")
    return value


def declare_function(home: Namespace, definition: Definition, receiver: Record | None = None) -> Function:
    """The symbol for a function, or for a method of `receiver`. It may be generic."""
    header = definition.header
    if not header.type_parameters:
        return signature(home, definition, receiver)
    if not definition.source:
        raise Problem(header.span, "An extern function cannot be generic")
    generic = GenericFunction(definition, home, receiver)
    generic.modifiers = definition.modifiers
    return generic


def method(record: Record, name: str, asker: Namespace, span: Span) -> Function | None:
    """The method of this name, which is declared now if code in `asker` is the first to use it, at `span`."""
    if name in record.definitions and name not in record.methods:
        definition = record.definitions[name]()
        if record.home.is_generic and not definition.header.type_parameters:
            from .generics import Bindings, Request, instance_signature

            home = Bindings(record.home, {}, f"{record}.{name}", Request(asker, span))
            record.methods[name] = instance_signature(home, definition, record)
        else:
            record.methods[name] = declare_function(record.home, definition, record)
    return record.methods.get(name)


def signature(home: Namespace, definition: Definition, receiver: Record | None = None) -> Function:
    """The symbol for a function whose type parameters, if any, `home` binds. Its body is not yet checked."""
    node = definition.header
    parameters = {"this": Local("this", receiver, 0)} if receiver else {}
    for declarator in node.parameters:
        if declarator.name in parameters:
            raise Problem(declarator.span, f"Duplicate parameter: {declarator.name}")
        type = declared_type(home, home.value, declarator)
        local = parameters[declarator.name] = Local(declarator.name, type, 0, declarator.span)
        if isinstance(type, Array):
            local.type = type.element.view
            local.declared_length = type.length
    _check_parameter_count(node, len(parameters))
    name = f"{receiver}.{node.name}" if receiver else node.name
    function = Function(name, node.span, list(parameters.values()), _result_type(home, node.result), home)
    function.source, function.modifiers = definition.source, definition.modifiers
    function.is_extern = definition.source is None
    function.receiver = receiver
    if node.body:
        function.end = node.body.closing
    return function


def declare_fields(record: Record, node: syntax.Struct) -> None:
    """Gives a struct or class its fields, and reports their errors."""
    struct = record.body
    try:
        for field in node.fields:
            type = _field_type(record.home, field)
            if field.name in record.definitions:
                raise Problem(field.span, f"Duplicate field: {field.name}", "a method has this name too: rename one")
            if field.name in struct.fields:
                raise Problem(field.span, f"Duplicate field: {field.name}")
            struct.add_field(field.name, type, field.span)
            within_limits(field, struct)
    except Problem as problem:
        record.home.shared.doubtful.update(field.name for field in node.fields if field.name not in struct.fields)
        if not node.type_parameters:
            record.home.shared.damaged_types.add(node.name)
        record.home.report(problem)
        if struct.depth > MAX_TYPE_DEPTH or struct.size > MAX_OBJECT_BYTES:
            record.home.unit.stop_if_failed()  # Every struct that holds it would be refused too.
    struct.complete = True


def _field_type(home: Namespace, field: syntax.Declarator) -> Type:
    written = field.type
    if not (written.arguments or written.name in (*NAMED, *COLLECTION_NOUNS) or home.type(written.name)):
        message = f"Struct field of unknown type: {written.name}"
        hint = _type_hint(home, written.name) or "no struct has that name"
        raise home.unless_lost(written.name, Problem(written.span, message, hint))
    type = declared_type(home, home.value, field)
    held = cell_of(type)
    if isinstance(held, Struct) and not held.laid_out().complete:
        hint = f"a struct holds only structs above it: for a link, declare {held} as a class, or hold a view"
        raise Problem(written.span, f"Struct field of unknown type: {held}", hint)
    return type


class Imported(syntax.Node):
    """Stands in the place of an import of a library module or a CMS file, and holds what that exports."""

    __slots__ = ("data", "functions", "home")

    def __init__(
        self, span: Span, home: Namespace, data: list[syntax.Node], functions: Mapping[str, FunctionEntry]
    ) -> None:
        self.span = span
        self.home = home
        self.data = data  # The declarations of its constants, globals and types, which `home` has entered.
        self.functions = functions


class Declarer:
    """Enters declarations in `home`: `announce` each, then `declare` each, then `finish`. Errors go to `unit`."""

    def __init__(self, unit: Unit, home: Namespace, function_value: FunctionValue) -> None:
        """`function_value` checks a function that initialises a global, which takes the checker."""
        self._function_value = function_value
        self.unit = unit
        self.home = home
        self.functions: list[Function] = []  # Replaced ones too: they are still checked.
        self._classes: list[Class] = []
        self._globals: list[tuple[Global, syntax.Declarator]] = []

    def announce(self, node: syntax.Node) -> None:
        """Enters the name of a struct, class or enum, so that declarations before it can use the type."""
        if isinstance(node, syntax.Struct):
            self._add_type(node, self._new_record(node))
        elif isinstance(node, syntax.Enum):
            self._add_type(node, INT)
            self.home.shared.enums[node.name] = node.span
        elif isinstance(node, Imported):
            for each in node.data:
                if isinstance(each, (syntax.Struct, syntax.Enum)):
                    self._add_type(each, node.home.types[each.name])

    def declare(self, node: syntax.Node) -> None:
        """Enters one declaration. A function replaces an earlier one of its name."""
        try:
            match node:
                case syntax.Function():
                    self._function(node)
                case syntax.Struct():
                    self._struct(node)
                case syntax.Enum():
                    self._enum(node)
                case syntax.Variables():
                    for declarator in node.declarators:
                        self._variable(declarator, node.keyword)
                case Imported():
                    self._adopt(node)
        except Problem as problem:
            self.home.shared.doubtful.update(_declared_names(node))
            if isinstance(node, syntax.Function):
                self.home.shared.lost_functions.add(node.name)
            self.unit.report(problem)

    def finish(self) -> None:
        """Gives the classes their fields, and the globals their initial values."""
        for each in self._classes:
            each.body.laid_out()
        for variable, declarator in self._globals:
            try:
                within_limits(declarator, variable.type)  # Its struct may have been defined after it.
                if declarator.value:
                    variable.initial, variable.computed = self._static_items(variable.type, declarator.value), None
                if not _is_static(variable.type, variable.initial) and variable.computed is None:
                    variable.initial, variable.computed = [], variable.initial
            except Problem as problem:
                self.unit.report(problem)

    def own_globals(self) -> list[Global]:
        """Those defined here, and not only adopted from a library module."""
        return list(dict.fromkeys(variable for variable, _ in self._globals if variable.defined))

    def _new_record(self, node: syntax.Struct) -> Type:
        if node.type_parameters:
            from .generics import Template

            return Template(self.home, node)
        record = Class(node.name) if node.is_class else Struct(node.name)
        record.home, record.definitions, record.span = self.home, self.home.methods_of(node), node.span
        if isinstance(record, Class):
            record.body.declare_fields = lambda: declare_fields(record, node)
            self._classes.append(record)
        return record

    def _add_type(self, node: syntax.Struct | syntax.Enum, type: Type) -> None:
        if node.name in self.home.types:
            if isinstance(node, syntax.Struct):
                self.unit.report(Problem(node.span, f"Duplicate {'class' if node.is_class else 'struct'}: {node.name}"))
            else:
                self.unit.report(Problem(node.span, f"Invalid enum name: {node.name} is already a type"))
            self.unit.stop_if_failed()
        self.home.types[node.name] = type

    def _adopt(self, imported: Imported) -> None:
        """Shares the functions, constants and globals that another file exports."""
        self.home.functions.update(imported.functions)
        if self.home.index:
            self.home.index.imported_functions.update(imported.functions)
        values = [node for node in imported.data if not isinstance(node, syntax.Struct)]
        for name in (name for node in values for name in _declared_names(node)):
            try:
                imported.home.values[name] = self._add_value(imported, name, imported.home.values[name])
            except Problem as problem:
                self.unit.report(problem)

    def _add_value(self, node: syntax.Node, name: str, symbol: Constant | Global) -> Constant | Global:
        """Returns what the name now stands for: two globals of one type are one variable."""
        old = self.home.values.setdefault(name, symbol)
        if old is symbol:
            return symbol
        if isinstance(old, Global) and isinstance(symbol, Global):
            if old.type is not symbol.type:
                raise Problem(node.span, f"Type mismatch: global {name} is already declared as {old.type}")
            old.defined |= symbol.defined
            return old
        raise Problem(node.span, _describe_clash(name, old, symbol))

    def _function(self, node: syntax.Function) -> None:
        function = declare_function(self.home, Definition(node, node.body, []))
        self.functions.append(function)
        earlier = self.home.functions.get(node.name)
        if node.body and isinstance(earlier, Function) and earlier.home is self.home and not earlier.is_extern:
            message = f"The function {node.name} is defined again, and this definition serves every call"
            self.unit.warn(node.span, message, "CIN has no overloading: rename or delete one of them")
        if node.body or node.name not in self.home.functions:
            self.home.functions[node.name] = function

    def _struct(self, node: syntax.Struct) -> None:
        record = self.home.types[node.name]
        if isinstance(record, Struct):
            declare_fields(record, node)
        names = set()
        for each in node.methods:
            try:
                if each.name in names:
                    raise Problem(each.span, f"Duplicate method: {each.name}", "CIN has no overloading")
                names.add(each.name)
                if isinstance(record, Record) and (declared := method(record, each.name, self.home, each.span)):
                    self.functions.append(declared)
            except Problem as problem:
                self.unit.report(problem)

    def _enum(self, node: syntax.Enum) -> None:
        number = -1
        values: list[int] = []
        for name, written in node.members:
            try:
                value = evaluate(self.home, written, self.home.value) if written else number + 1
            except constants.NotConstant as problem:
                message = f"An enum initializer must be an integer constant: {problem.message}"
                raise Problem(problem.span, message) from None
            if not isinstance(value, int):
                raise Problem(name.span, "An enum initializer must be an integer constant")
            if not -(1 << 63) <= value < 1 << 63:
                raise Problem(name.span, f"Enum member {name.name} is out of 64-bit range")
            number = int(value)
            values.append(number)
            self.home.shared.enum_members.setdefault(node.name, {})[name.name] = number
            member = Constant(INT, number, name.span)
            member.enum_values = values
            self._add_value(name, name.name, member)

    def _variable(self, declarator: syntax.Declarator, keyword: str) -> None:
        if keyword == "const":
            self._add_value(declarator, declarator.name, constant(self.home, self.home.value, declarator))
            return
        type = declared_type(self.home, self.home.value, declarator)
        fresh = Global(declarator.name, type, declarator.span)
        fresh.defined = keyword != "extern"
        variable = self._add_value(declarator, declarator.name, fresh)
        if isinstance(variable, Global):
            self._globals.append((variable, declarator))
        if variable is not fresh and self.home.index:
            self.home.index.use(syntax.Name(declarator.span, declarator.name), variable)

    def _static_items(self, type: Type, written: syntax.Node) -> typed.Items:
        if not isinstance(written, syntax.Braces):
            return [(0, self._static_value(written, type))]
        from .initialisers import Initialiser

        return Initialiser(lambda item: None, self._static_value).items(type, written)

    def _static_value(self, item: syntax.Node, type: Type) -> typed.Expression:
        if isinstance(item, syntax.Name) and item.name == "null" and not self.home.value("null"):
            return convert(typed.Zero(item.span, NULL, None), type)
        names_function = isinstance(item, syntax.Name) and not self.home.value(item.name)
        if isinstance(type, FunctionType) and (names_function or isinstance(item, syntax.Function)):
            return self._function_value(self.home, item, type)
        try:
            exact = evaluate(self.home, item, self.home.value, type is FLOAT)
        except constants.NotConstant as problem:
            raise Problem(problem.span, "Non-constant global initializer", "assign it at the start of main") from None
        value = constants.convert(_counted(self.home, item, exact), type)
        if type is INT and isinstance(value, int) and self.home.owner == USER and constants.divides(item):
            _warn_of_dropped_remainder(self.home, item, value)
        if isinstance(type, Struct):
            raise Problem(item.span, f"Cannot initialize struct {type} from {constants.type_of(exact)}")
        is_null = isinstance(item, syntax.Literal) and constants.type_of(exact) is INT and exact == 0
        if value is None and not (is_null and (type is STRING or isinstance(type, View))):
            raise mismatch(typed.Literal(item.span, constants.type_of(exact), exact), type)
        return typed.Literal(item.span, type, wrap64(value) if isinstance(value, int) else value)


def _declared_names(node: syntax.Node) -> list[str]:
    """The values or the function that a declaration makes."""
    if isinstance(node, syntax.Enum):
        return [member.name for member, _ in node.members]
    if isinstance(node, syntax.Variables):
        return [declarator.name for declarator in node.declarators]
    return [node.name] if isinstance(node, syntax.Function) else []


def _warn_of_dropped_remainder(home: Namespace, initialiser: syntax.Node, value: int) -> None:
    """Warns if an int global gets a `value` that its initialiser would not give in a function."""
    try:
        in_function = constants.convert(constants.evaluate(initialiser, home.value, for_float=True), INT)
    except Problem:  # A function could not hold this line at all.
        return
    if in_function != value and abs(value) < _EXACT_IN_FLOATS:
        message = f"This constant's '/' drops a remainder: it gives {value}, but {in_function!r} in a function"
        hint = "to keep the fraction, divide last. To drop it, give the quotient a const of its own"
        home.unit.warn(initialiser.span, message, hint)


def _is_static(type: Type, items: typed.Items) -> bool:
    """Whether a global's value can be data, which it cannot if there is a collection anywhere in it."""
    arrays = [item for _, item in items if isinstance(item, typed.New)]
    return not type.holds_collections and all(
        isinstance(array.type, View) and _is_static(array.type.element, array.items) for array in arrays
    )


def _describe_clash(name: str, old: Constant | Global, new: Constant | Global) -> str:
    if isinstance(old, Global):
        return f"{name} is already a global variable"
    if isinstance(new, Global):
        return f"{name} is already used as an enum member" if old.is_member else f"{name} is already a const"
    if old.is_member:
        return f"Duplicate enum member: {name}" if new.is_member else f"{name} is already an enum member"
    return f"{name} is already a const" if new.is_member else f"Duplicate const: {name}"
