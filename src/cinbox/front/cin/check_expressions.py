"""Checks expressions: it resolves their names, and gives each its type.

Types flow upwards, from operands to results. Only braces and the names of generic functions take theirs from the place
where they stand, through `expecting`. `conversions.py` says what an operator means for given types, `calls.py` checks
calls, and `builtins.py` handles a call of a name that nothing declares. An error is raised as `Problem`.
"""

from __future__ import annotations

from ...abi.host_calls import NOT_PROVIDED
from ...base.source import RUNTIME, USER, Span
from ...ir import ops
from ...ir.types import wrap64
from ..unit import Problem
from . import builtins, calls, constants, syntax, typed
from .changes import note_binding, note_store
from .conversions import (
    apply,
    arithmetic,
    binary,
    convert,
    mismatch,
    null_hint,
    number,
    operator_hint,
    text,
    written_condition,
)
from .declarations import check_element, named_type, within_limits
from .escapes import bind
from .symbols import FOREVER, Constant, Function, GenericFunction, Global, Local
from .typed import Expression
from .types import (
    ADDRESS,
    BOOL,
    FLOAT,
    INT,
    NULL,
    NUMBERS,
    STRING,
    Class,
    Collection,
    Field,
    FunctionType,
    Record,
    Sequence,
    Struct,
    Type,
    View,
    in_memory,
)
from .warner import Warner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .check import Checker

# A local whose declaration was in error: its uses report nothing further.
BROKEN = Local("", INT, 0)

_PLACES = (typed.Read, typed.Element, typed.Choice, typed.Dereference, typed.MapValue)


class ExpressionChecker:
    """Checks the expressions of one function. Its subclass in `check.py` keeps the scopes up to date."""

    def __init__(self, function: Function, outer: ExpressionChecker | None = None) -> None:
        """`outer` is checking the function around this one, if this one is anonymous."""
        self.function = function
        self.home = function.home
        self.unit = function.home.unit
        self.outer = outer
        self.depth = 0  # How many scopes are open.
        self.receiver: Record | None = outer.receiver if outer else function.receiver
        self.this: Local | None = outer.this if outer else function.parameters[0] if function.receiver else None
        # What each name means here, if it is of this function.
        self.locals: dict[str, Local | Constant] = {parameter.name: parameter for parameter in function.parameters}
        self.variables = [*function.parameters]  # All that it has declared, in any scope.
        self.declaring = ""  # The variable whose initial value is being checked.
        self.ended: set[str] = set()  # Names whose scopes have closed.
        self.needed: list[Function] = []  # The callees to check before anything is lowered.
        self.in_loop = outer is not None  # Whether this code may run again after later lines have run.
        self.warner: Warner | None = None
        if self.home.owner == USER:
            self.warner = outer.warner if outer else Warner(function)
        self.index = self.home.index

    def lookup(self, name: str) -> Local | Constant | Global | Field | None:
        """What the name of a value means here: a local, else a field of `this`, else a name of the top level."""
        if name in self.locals:
            return self.locals[name]
        if self.outer:
            return self.outer.lookup(name)
        return (self.receiver and self.receiver.fields.get(name)) or self.home.value(name)

    def nested(self, function: Function) -> Checker:
        """A checker for an anonymous function that stands here. Its body holds statements, so `check.py` makes it."""
        raise NotImplementedError

    def temporary(self, type: Type) -> Local:
        """Room for a value. It outlasts its expression only on the heap: a loop's step would overwrite the frame."""
        return Local("", type, self.depth + 1)

    def needs_a_type(self, node: syntax.Node) -> bool:
        """Whether an expression has no type but the one that it is expected to have."""
        if isinstance(node, syntax.Conditional):
            return self.needs_a_type(node.if_true) or self.needs_a_type(node.if_false)
        if isinstance(node, syntax.Name) and not self.lookup(node.name):
            return isinstance(self.home.function(node.name), GenericFunction)
        return isinstance(node, syntax.Braces)

    def expecting(self, node: syntax.Node, wanted: Type) -> Expression:
        """The typed form of an expression that is about to be converted to the `wanted` type."""
        if isinstance(node, syntax.Braces):
            return self._braces(node, wanted)
        if isinstance(node, syntax.Name):
            return self._name(node, wanted)
        if isinstance(node, syntax.Conditional):
            return self._conditional(node, wanted)
        return self.expression(node)

    def _braces(self, node: syntax.Braces, type: Type) -> Expression:
        if in_memory(type):
            return typed.Compound(node.span, type, self.temporary(type), self.braced_items(type, node))
        if isinstance(type, (View, Collection)):
            [(_, made)] = self.braced_items(type, node)
            return made
        hint = f"write new {type}{{...}}" if isinstance(type, Class) else None
        raise Problem(node.span, f"Type mismatch: braces cannot give a value of type {type}", hint)

    def braced_items(self, type: Type, braces: syntax.Braces) -> typed.Items:
        """The values that braces give to the parts of an object of this type."""
        from .initialisers import Initialiser

        checked: dict[syntax.Node, Expression] = {}  # The items whose type was asked for: each is checked only once.

        def type_of(item: syntax.Node) -> Type | None:
            if item not in checked and not self.needs_a_type(item):
                checked[item] = self.expression(item)
            return checked[item].type if item in checked else None

        def value(item: syntax.Node, wanted: Type) -> Expression:
            given = checked.pop(item, None) or self.expecting(item, wanted)
            return bind(None, convert(given, wanted))

        return Initialiser(type_of, value).items(type, braces)

    def expression(self, node: syntax.Node, is_statement: bool = False) -> Expression:
        """The typed form of an expression. `is_statement` says that its value is not used."""
        match node:
            case syntax.Name():
                return self._name(node)
            case syntax.Literal():
                type = constants.type_of(node.value)
                if type is INT and not node.value:
                    return typed.Zero(node.span, INT, 0)
                if self.warner and isinstance(node.value, bytes):
                    self.warner.string(node, node.value, self)
                return _literal(node, type, node.value)
            case syntax.Binary():
                spine = syntax.left_spine(node)
                value = self.expression(spine[0].left)
                for each in spine:
                    right = self.expression(each.right)
                    if self.warner:
                        self.warner.binary(each, value, right)
                    value = binary(self.unit, each, each.operator, value, right)
                return value
            case syntax.Index():
                return self._index(node)
            case syntax.Assignment():
                if isinstance(node.target, syntax.Name) and not (node.operator or self.lookup(node.target.name)):
                    self._refuse_undeclared(node.target, is_statement)
                target = self._target(node.target, is_statement)
                if node.operator:
                    value = self.expression(node.value)
                    if self.warner and target.type is STRING:
                        self.warner.as_text(node.value, value)
                    elif self.warner:
                        self.warner.stored(node, target, value)
                    return self._update(node, node.operator, target, value, yields_old=False)
                value = self.expecting(node.value, target.type)
                if self.warner:
                    self.warner.assigned(target)
                    self.warner.stored(node, target, value)
                return self._assign(node, target, value)
            case syntax.Call():
                value = self._call(node)
                return calls.with_result_dropped(value) if is_statement and self.home.owner == USER else value
            case syntax.Member():
                return self._member(node)
            case syntax.Step():
                target = self._target(node.target, is_statement)
                if target.type not in NUMBERS:
                    raise Problem(node.span, f"Type mismatch: Cannot apply '{node.operator * 2}' to {target.type}")
                return self._update(node, node.operator, target, number(node.span, 1), node.postfix)
            case syntax.Unary():
                return self._unary(node)
            case syntax.Conditional():
                return self._conditional(node)
            case syntax.Interpolation():
                from .text import interpolation

                return interpolation(self, node)
            case syntax.New():
                type = named_type(self.home, node.element)
                for _ in node.sizes:
                    type = within_limits(node, type.view)
                sizes = [convert(self.expression(size), INT) for size in node.sizes]
                return typed.New(node.span, check_element(node, type), sizes, [])
            case syntax.MethodCall():
                owner = self.expression(node.owner)
                if self.index:
                    self.index.use_member(node, node.method, owner.type)
                return self._method_call(node, owner)
            case syntax.ValueCall():
                return calls.call_value(self, node.span, self.expression(node.callee), "the function", node.arguments)
            case syntax.NewObject():
                return self._new_object(node)
            case syntax.Function():
                from .closures import anonymous_function

                return anonymous_function(self, node)
        hint = "name the type in a declaration, as in list<int> xs = {1, 2}"
        raise Problem(node.span, "The type of these braces is not known here", hint)

    def truth(self, node: syntax.Node) -> Expression:
        """The typed form of a condition."""
        value = self.expression(node)
        if self.warner:
            self.warner.tested(value)
        return written_condition(value)

    def _method_call(self, node: syntax.MethodCall, owner: Expression) -> Expression:
        if owner.type is STRING and not node.type_arguments:
            from .text import call_string_method

            return call_string_method(self, node.span, owner, node.method, node.arguments)
        if isinstance(owner.type, (Collection, Sequence)) and not node.type_arguments:
            from .check_collections import call_method

            return call_method(self, node.span, owner, node.method, node.arguments)
        return calls.call_method(self, node.span, owner, node.method, node.arguments, node.type_arguments)

    def _new_object(self, node: syntax.NewObject) -> Expression:
        type = named_type(self.home, node.type)
        if isinstance(type, Collection):
            from .check_collections import new_collection

            return new_collection(self, node, type)
        if not isinstance(type, Class):
            hint = f"an array is new {type}[n]"
            if isinstance(type, Struct):
                hint = f"a struct needs no new: write {type} x = {{...}}, or declare {node.type.name} as a class"
            raise Problem(node.span, f"Type mismatch: new needs a class, not {type}", hint)
        if node.arguments:
            raise Problem(node.span, "CIN has no constructors", f"new {type}{{...}} fills the fields in order")
        return typed.NewObject(node.span, type, self.braced_items(type.body, node.braces) if node.braces else [])

    def _name(self, node: syntax.Name, wanted: Type | None = None) -> Expression:
        symbol = self.lookup(node.name)
        if self.index and symbol and symbol is not BROKEN:
            self.index.use(node, symbol, self.receiver)
        if isinstance(symbol, Local) and symbol is not BROKEN:
            return self._read(node.span, symbol)
        if symbol is None:
            return self._name_of_no_variable(node, wanted)
        if isinstance(symbol, Field):
            return self.field(node.span, self._read_this(node.span), node)
        if symbol is BROKEN:
            raise Problem(node.span, "")
        if isinstance(symbol, Constant):
            return _literal(node, symbol.type, symbol.value)
        if isinstance(symbol, Global) and not symbol.defined:
            raise Problem(node.span, f"Undefined label: {node.name}", "it is declared extern, but never defined")
        return typed.Read(node.span, symbol.type, symbol)

    def _read(self, span: Span, local: Local) -> Expression:
        local.uses += 1
        checker = self
        while checker.outer and checker.locals.get(local.name) is not local:
            captures = checker.function.captures
            assert captures is not None
            if local not in captures:
                captures[local] = None
                local.is_captured = True
                local.outlive(FOREVER)
            checker = checker.outer
        return typed.Read(span, local.type, local)

    def _read_this(self, span: Span) -> Expression:
        assert self.this
        return self._read(span, self.this)

    def _name_of_no_variable(self, node: syntax.Name, wanted: Type | None) -> Expression:
        name = node.name
        if self.receiver and name in self.receiver.definitions:
            raise _method_as_value(node)
        if function := self.home.function(name):
            from .closures import named_function

            if self.index:
                self.index.use(node, function)
            return named_function(self, node.span, function, wanted)
        if name == "null":
            return typed.Zero(node.span, NULL, None)
        raise self.home.unless_lost(name, Problem(node.span, f"Undefined variable: {name}", self._variable_hint(name)))

    def _variable_hint(self, name: str) -> str | None:
        from .foreign_names import variable_hint

        if name in self.ended:
            return f"the {name} declared earlier is visible only inside its own block or loop"
        if (type := self.home.type(name)) is INT:
            return f"{name} is an enum, whose members need no prefix"
        if type:
            return f"{name} is a type: declare a variable as {name} x. CIN has no pointers and no static members"
        if builtins.is_builtin(name):
            return f"{name} is a builtin: call it as {name}(...). To pass it, wrap it in a function of your own"
        return variable_hint(name, self._names_in_sight())

    def _names_in_sight(self) -> list[str]:
        if self.outer:
            return [*self.locals, *self.outer._names_in_sight()]
        return [*self.locals, *(self.receiver.fields if self.receiver else ()), *self.home.values]

    def _index(self, node: syntax.Index) -> Expression:
        array = self.expression(node.array)
        if isinstance(array.type, Collection):
            from .check_collections import index

            return index(self, node, array)
        if array.type is not STRING and not isinstance(array.type, Sequence):
            raise Problem(node.array.span, f"Indexing non-array type {array.type}")
        element = array.type.element if isinstance(array.type, Sequence) else INT
        return typed.Element(node.span, element, array, convert(self.expression(node.index), INT))

    def _member(self, node: syntax.Member) -> Expression:
        owner, name = self.expression(node.owner), node.field.name
        if self.index:
            self.index.use_member(node, node.field, owner.type)
        if name == "length" and owner.type is STRING:
            return apply(node.span, ops.STRING_SIZE, owner)
        if isinstance(owner.type, Sequence) and name == "length":
            if self.warner:
                self.warner.measured(owner, self.in_loop)
            return typed.Length(node.span, INT, owner)
        if isinstance(owner.type, Collection):
            from .check_collections import member

            return member(node, owner)
        return self.field(node.span, owner, node.field)

    def field(self, span: Span, owner: Expression, name: syntax.Name) -> Expression:
        """A field of a struct, or of the object that a reference leads to."""
        record = owner.type
        if not isinstance(record, Record):
            raise Problem(span, f"Member access on non-struct type {record}", _field_hint(name.name, record))
        if name.name in record.definitions:
            raise _method_as_value(name)
        if name.name not in record.fields:
            hint = _field_hint(name.name, record)
            noun = "Class" if isinstance(record, Class) else "Struct"
            problem = Problem(name.span, f"{noun} {record} has no field '{name.name}'", hint)
            raise self.home.unless_lost(name.name, problem)
        if isinstance(record, Class):
            owner = self.dereference(
                span, owner, record.body, f"cannot reach the field '{name.name}' of a null {record}"
            )
        field = record.fields[name.name]
        if self.index:
            self.index.use(name, field, record)
        return typed.Member(span, field.type, owner, field.offset)

    def dereference(self, span: Span, reference: Expression, type: Type, failure: str) -> Expression:
        """The object behind a reference. It is tested for null, except in the runtime and where it is `this`."""
        is_this = self.this is not None and typed.local_of(reference) is self.this
        return typed.Dereference(span, type, reference, "" if is_this or self.home.owner == RUNTIME else failure)

    def _unary(self, node: syntax.Unary) -> Expression:
        if node.operator == "!":
            return apply(node.span, ops.BOOL_NOT, self.truth(node.operand))
        value = self.expression(node.operand)
        if node.operator == "-":
            return arithmetic(node.span, "-", number(node.span, 0), value)
        if value.type in (FLOAT, STRING):
            raise Problem(node.span, f"Bitwise NOT needs an integer, not {value.type}")
        return arithmetic(node.span, "xor", value, number(node.span, -1))

    def _conditional(self, node: syntax.Conditional, wanted: Type | None = None) -> Expression:
        test = self.truth(node.condition)
        if wanted:
            first, second = self.expecting(node.if_true, wanted), self.expecting(node.if_false, wanted)
        else:
            first, second = self.expression(node.if_true), self.expression(node.if_false)
        types = (first.type, second.type)
        if first.type is BOOL is second.type:
            type = BOOL
        elif first.type in NUMBERS and second.type in NUMBERS:
            type = FLOAT if FLOAT in types else INT
        elif NULL in types:
            type = second.type if first.type is NULL else first.type
            if isinstance(type, Sequence):
                type = type.element.view
            elif type is NULL and wanted:
                type = wanted
        elif STRING in types and (first.type in NUMBERS or second.type in NUMBERS):
            raise Problem(node.span, "Cannot mix string and numeric values in '?:'")
        elif isinstance(first.type, Sequence) and isinstance(second.type, Sequence):
            type = first.type.element.view
        elif first.type is second.type and first.type.words:
            type = first.type
        else:
            raise Problem(node.span, f"Type mismatch: '?:' cannot choose between {first.type} and {second.type}")
        return typed.Choice(node.span, type, test, convert(first, type), convert(second, type))

    def _printed(self, argument: syntax.Node) -> Expression:
        """An argument of print or println, where an unknown name may be text without its quotes."""
        try:
            return self.expression(argument)
        except Problem as problem:
            if isinstance(argument, syntax.Name) and not problem.hint:
                problem.hint = f'to print the word itself, put it in double quotes: "{argument.name}"'
            raise

    def _refuse_undeclared(self, target: syntax.Name, is_statement: bool) -> None:
        """Raises for `name = value`, unless the name is that of a function, which has an error of its own."""
        name = target.name
        try:
            self._name(target)
        except Problem as problem:
            if is_statement:
                problem.hint = problem.hint or f"declare it where it gets its first value: var {name} = ..."
                self.locals[name] = BROKEN  # One error serves for all its uses.
            elif name in ("end", "sep", "key", "reverse"):
                problem.hint = "CIN has no named arguments; print(x) writes no newline, and sort(less) takes an order"
            raise

    def _target(self, node: syntax.Node, is_statement: bool) -> Expression:
        """Checks what is assigned to."""
        if isinstance(node, syntax.Name) and isinstance(symbol := self.lookup(node.name), Constant):
            raise Problem(node.span, f"Cannot assign to {'enum member' if symbol.is_member else 'const'} {node.name}")
        target = self.expression(node)
        if isinstance(target, typed.Element) and target.array.type is STRING:
            raise Problem(node.span, "Cannot assign to string element", "strings never change: build a new one")
        place = target
        while isinstance(place, typed.Member):
            place = place.struct
        is_place = isinstance(node, (syntax.Name, syntax.Index, syntax.Member))
        if not (isinstance(place, typed.Stored) or (is_place and isinstance(place, _PLACES))):
            hint = None if is_statement else "a comparison is written =="
            if isinstance(node, syntax.Member) and node.field.name == "length":
                hint = "a length is only read: resize(n) and clear() change a list's"
            elif isinstance(place, (typed.Call, typed.ValueCall)) and place is not target:
                hint = "the call gives a copy of the struct: change it where it is stored, as in xs[i].field = value"
            raise Problem(node.span, "Invalid assignment target", hint)
        if local := typed.local_of(target):
            if local is self.this and isinstance(local.type, Class):
                raise Problem(node.span, "Cannot assign to this", "assign to its fields")
            local.is_assigned = True
            local.stores += is_statement
            local.assigned_in_expression |= not is_statement
        note_store(target)
        return target

    def _assign(self, node: syntax.Assignment, target: Expression, value: Expression) -> Expression:
        if value.type is not target.type and isinstance(value.type, Struct):
            raise Problem(node.span, f"Cannot assign struct {value.type} to {target.type}")
        if value.type is not target.type and isinstance(target.type, Struct):
            raise Problem(
                node.span,
                f"Cannot assign value of type {value.type} to struct {target.type}",
                null_hint(value.type, target.type),
            )
        local = typed.local_of(target)
        note_binding(value, local)
        value = bind(local, convert(value, target.type))
        if isinstance(target, typed.MapValue):
            target.is_replaced = True
        return typed.Assign(node.span, target.type, target, value)

    def _update(
        self, node: syntax.Node, operator: str, target: Expression, value: Expression, yields_old: bool
    ) -> Expression:
        """A compound assignment such as `+=`, or a `++` or `--`."""
        type, span = target.type, node.span
        old = Local("", type, self.depth)
        before = typed.Read(span, type, old)
        if type is STRING and operator == "+" and typed.may_move(target):  # The value must come before the place.
            suffix = Local("", STRING, self.depth)
            joined = binary(self.unit, node, "+", before, typed.Read(span, STRING, suffix))
            return typed.Update(span, type, target, text(self.unit, value), suffix, old, joined, yields_old=False)
        if type in (STRING, ADDRESS) and operator == "+":
            joined = binary(self.unit, node, "+", before, value)
            return typed.Update(span, type, target, None, None, old, joined, yields_old=False)
        if type not in NUMBERS or (type is FLOAT and operator not in "+-*/"):
            raise Problem(span, f"Cannot apply '{operator}=' to {type}", operator_hint(type))
        if value.type not in NUMBERS:
            raise mismatch(value, "a number")
        in_floats = type is FLOAT or (value.type is FLOAT and operator in "*/")
        operand = value = convert(value, FLOAT if in_floats else INT)
        given = None
        if not isinstance(operand, typed.Literal):  # It may change the target, so it is evaluated before that is read.
            given = Local("", operand.type, self.depth)
            value = typed.Read(span, operand.type, given)
        if operator == "/" and not in_floats:
            combined = arithmetic(span, "/", before, value)
        else:
            combined = binary(self.unit, node, operator, before, value)
        if type is not FLOAT:
            combined = convert(combined, INT)
        return typed.Update(span, type, target, operand, given, old, convert(combined, type), yields_old)

    def _call(self, node: syntax.Call) -> Expression:
        """A call by a plain name: of a variable that holds a function, else a method, else a function or builtin."""
        name = node.function.name
        variable = self.lookup(name)
        is_method = self.receiver is not None and name in self.receiver.definitions
        if variable is BROKEN and not (is_method or self.home.function(name)):
            raise Problem(node.span, "")
        holds_function = variable is not None and isinstance(variable.type, FunctionType)
        if holds_function and not node.type_arguments and not (is_method and isinstance(variable, Global)):
            return calls.call_value(self, node.span, self._name(node.function), name, node.arguments)
        if is_method:
            return self._call_own_method(node)
        if function := self.home.function(name):
            if self.index:
                self.index.use(node.function, function)
            return calls.call_function(self, node.span, function, node.arguments, node.type_arguments)
        return self._call_builtin(node)

    def _call_own_method(self, node: syntax.Call) -> Expression:
        """A call of a method of `this`. If it does not fit, the function that the method hides may have been meant."""
        name, this = node.function.name, self._read_this(node.function.span)
        try:
            return calls.call_method(self, node.span, this, node.function, node.arguments, node.type_arguments)
        except Problem as problem:
            if problem.span == node.span and (self.home.function(name) or builtins.is_builtin(name)):
                problem.hint = f"here the method {name} hides the function {name}: to call that, rename the method"
            raise

    def _call_builtin(self, node: syntax.Call) -> Expression:
        name, name_span = node.function.name, node.function.span
        if self.home.owner == USER and name in self.home.shared.lost_functions:
            raise Problem(name_span, "")
        if self.home.owner == USER and not builtins.is_builtin(name):
            raise self.home.unless_lost(name, self._unknown_function(node.function))
        if self.index:
            self.index.use_builtin(node.function)
        if node.type_arguments:
            raise Problem(name_span, f"{name} is not generic, and takes no type arguments")
        check = self._printed if name in ("print", "println") else self.expression
        arguments = [check(argument) for argument in node.arguments]
        if name == "channel_receive_into" and len(arguments) == 2 and isinstance(arguments[1].type, Class):
            arguments[1] = self._target(node.arguments[1], is_statement=False)
        if self.home.owner == RUNTIME and self.home.is_generic:
            from .collection_intrinsics import INTRINSICS

            if name in INTRINSICS:
                return INTRINSICS[name](self, node.span, *arguments)
        if self.warner and name in ("print", "println"):
            self.warner.printed(node.arguments, arguments)
        elif self.warner:
            for position in range(min(builtins.TEXT_PARAMETERS.get(name, 0), len(arguments))):
                self.warner.as_text(node.arguments[position], arguments[position])
        if call := builtins.call_builtin(self.unit, self.home.owner, node.span, name, arguments):
            return call
        raise self._unknown_function(node.function)

    def _unknown_function(self, node: syntax.Name) -> Problem:
        if node.name in NOT_PROVIDED:
            hint = "Code CIN's builtins for windows, keys, sound, the desktop and Android are absent"
            return Problem(node.span, f"Unknown function: {node.name}: cinbox does not provide it", hint)
        return Problem(node.span, f"Unknown function: {node.name}", self._function_hint(node.name))

    def _function_hint(self, name: str) -> str | None:
        from .foreign_names import function_hint

        if variable := self.lookup(name):
            return f"{name} is a variable of type {variable.type}"
        if self.outer and self.outer.declaring == name:
            return f"to call itself it needs two steps: function(...) {name}, with its type, and then {name} = ..."
        if isinstance(type := self.home.type(name), Record):
            made = f"new {name}{{...}}" if isinstance(type, Class) else f"{name} x = {{...}}"
            return f"CIN has no constructors: {made} fills the fields in order"
        methods = self.receiver.definitions if self.receiver else ()
        return self.unit.why_not_imported(name) or function_hint(
            name, [*self.home.functions, *methods, *builtins.names()]
        )


def _field_hint(name: str, type: Type) -> str | None:
    from .foreign_names import member_hint

    if isinstance(type, Record):
        return member_hint(name, "fields", type.fields)
    if name in ("first", "second", "key", "value"):
        return "a loop over a map gives its keys: for (var key, value : m) gives both"
    return member_hint(name, "fields", ())


def _method_as_value(name: syntax.Name) -> Problem:
    hint = f"call it as {name.name}(...). To pass it, wrap the call in an anonymous function"
    return Problem(name.span, f"{name.name} is a method, not a value", hint)


def _literal(node: syntax.Node, type: Type, value: constants.Value) -> Expression:
    return typed.Literal(node.span, type, wrap64(value) if isinstance(value, int) else value)
