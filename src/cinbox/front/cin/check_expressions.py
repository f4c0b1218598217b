"""Checks expressions: it resolves their names, and gives each its type.

Types flow only upwards, from operands to results. `conversions.py` says what an operator means for given types, and
`builtins.py` handles a call of a name that nothing declares. An error is raised as `Problem`.
"""

from __future__ import annotations

from ...abi.host_calls import NOT_PROVIDED
from ...base.source import USER
from ...ir import ops
from ...ir.types import wrap64
from ..unit import Problem, Unit, did_you_mean
from . import builtins, constants, habits, syntax, typed
from .conversions import apply, arithmetic, binary, condition, convert, mismatch, number
from .declarations import check_element, named_type, within_limits
from .escapes import bind, lend
from .symbols import Constant, Function, Global, Local, Namespace
from .typed import Expression
from .types import ADDRESS, FLOAT, INT, NUMBERS, STRING, Sequence, Struct, Type, in_memory

# A local whose declaration was in error: its uses report nothing further.
BROKEN = Local("", INT, 0)


class ExpressionChecker:
    """Checks the expressions of one function. Its subclass in `check.py` keeps the scopes up to date."""

    def __init__(self, unit: Unit, home: Namespace) -> None:
        self.unit = unit
        self.home = home
        self.depth = 0  # How many scopes are open.
        self.locals: dict[str, Local | Constant] = {}  # What each name means here, if it is not of the top level.
        self.ended: set[str] = set()  # Names whose scopes have closed.
        self.borrowers: list[Function] = []  # The callees that were lent a local array or struct.

    def lookup(self, name: str) -> Local | Constant | Global | None:
        """What the name of a value means here."""
        return self.locals.get(name) or self.home.value(name)

    def expression(self, node: syntax.Node, is_statement: bool = False) -> Expression:
        """The typed form of an expression. `is_statement` says that its value is not used."""
        match node:
            case syntax.Name():
                return self._name(node)
            case syntax.Literal():
                type = constants.type_of(node.value)
                if type is INT and not node.value:
                    return typed.Zero(node.span, INT, 0)
                return _literal(node, type, node.value)
            case syntax.Binary():
                spine = syntax.left_spine(node)
                value = self.expression(spine[0].left)
                for each in spine:
                    value = binary(self.unit, each, each.operator, value, self.expression(each.right))
                return value
            case syntax.Index():
                return self._index(node)
            case syntax.Assignment():
                target = self._target(node.target, is_statement)
                value = self.expression(node.value)
                if node.operator:
                    return self._update(node, node.operator, target, value, yields_old=False)
                return self._assign(node, target, value)
            case syntax.Call():
                return self._call(node)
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

                return interpolation(self.unit, node, self.expression)
            case syntax.New():
                type = named_type(self.home, node.element)
                for _ in node.sizes:
                    type = within_limits(node, type.view)
                sizes = [convert(self.expression(size), INT) for size in node.sizes]
                return typed.New(node.span, check_element(node, type), sizes, [])
        raise Problem(node.span, "Unexpected token: braces give values only to variables")

    def _name(self, node: syntax.Name) -> Expression:
        symbol = self.lookup(node.name)
        if isinstance(symbol, Local) and symbol is not BROKEN:
            symbol.uses += 1
            return typed.Read(node.span, symbol.type, symbol)
        if symbol is None:
            raise Problem(node.span, f"Undefined variable: {node.name}", self._variable_hint(node.name))
        if symbol is BROKEN:
            raise Problem(node.span, "")
        if isinstance(symbol, Constant):
            return _literal(node, symbol.type, symbol.value)
        if isinstance(symbol, Global) and not symbol.defined:
            raise Problem(node.span, f"Undefined label: {node.name}", "it is declared extern, but never defined")
        return typed.Read(node.span, symbol.type, symbol)

    def _variable_hint(self, name: str) -> str | None:
        if name in self.ended:
            return f"the {name} declared earlier is visible only inside its own block or loop"
        if name in self.home.functions:
            return f"{name} is a function: call it as {name}(...)"
        if name in self.home.types:
            return f"{name} is a type: declare a variable as {name} x. A member of an enum needs no prefix"
        return habits.VARIABLES.get(name) or did_you_mean(name, [*self.locals, *self.home.values])

    def _index(self, node: syntax.Index) -> Expression:
        array = self.expression(node.array)
        if array.type is not STRING and not isinstance(array.type, Sequence):
            raise Problem(node.array.span, f"Indexing non-array type {array.type}")
        element = array.type.element if isinstance(array.type, Sequence) else INT
        return typed.Element(node.span, element, array, convert(self.expression(node.index), INT))

    def _member(self, node: syntax.Member) -> Expression:
        owner, name = self.expression(node.owner), node.field.name
        if name == "length" and owner.type is STRING:
            return apply(node.span, ops.STRING_SIZE, owner)
        if isinstance(owner.type, Sequence) and name == "length":
            return typed.Length(node.span, INT, owner)
        if not isinstance(owner.type, Struct):
            raise Problem(node.span, f"Member access on non-struct type {owner.type}", habits.FIELDS.get(name))
        if name not in owner.type.fields:
            hint = did_you_mean(name, owner.type.fields) or f"its fields are: {', '.join([*owner.type.fields][:20])}"
            raise Problem(node.field.span, f"Struct {owner.type} has no field '{name}'", hint)
        field = owner.type.fields[name]
        return typed.Member(node.span, field.type, owner, field.offset)

    def _unary(self, node: syntax.Unary) -> Expression:
        value = self.expression(node.operand)
        if node.operator == "!":
            return apply(node.span, ops.BOOL_NOT, condition(value))
        if node.operator == "-":
            return arithmetic(node.span, "-", number(node.span, 0), value)
        if value.type in (FLOAT, STRING):
            raise Problem(node.span, f"Bitwise NOT needs an integer, not {value.type}")
        return arithmetic(node.span, "xor", value, number(node.span, -1))

    def _conditional(self, node: syntax.Conditional) -> Expression:
        test = condition(self.expression(node.condition))
        first, second = self.expression(node.if_true), self.expression(node.if_false)
        types = (first.type, second.type)
        if first.type in NUMBERS and second.type in NUMBERS:
            type = FLOAT if FLOAT in types else INT
        elif STRING in types and (first.type in NUMBERS or second.type in NUMBERS):
            raise Problem(node.span, "Cannot mix string and numeric values in '?:'")
        elif isinstance(first.type, Sequence) and isinstance(second.type, Sequence):
            type = first.type.element.view
        elif first.type is second.type and first.type.words:
            type = first.type
        else:
            raise Problem(node.span, f"Type mismatch: '?:' cannot choose between {first.type} and {second.type}")
        return typed.Choice(node.span, type, test, convert(first, type), convert(second, type))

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
        if not is_place or not isinstance(place, (typed.Read, typed.Element, typed.Choice)):
            hint = None if is_statement else "a comparison is written =="
            raise Problem(node.span, "Invalid assignment target", hint)
        if not is_statement and (local := typed.local_of(target)):
            local.assigned_in_expression = True
        return target

    def _assign(self, node: syntax.Assignment, target: Expression, value: Expression) -> Expression:
        if value.type is not target.type and isinstance(value.type, Struct):
            raise Problem(node.span, f"Cannot assign struct {value.type} to {target.type}")
        if value.type is not target.type and isinstance(target.type, Struct):
            raise Problem(node.span, f"Cannot assign value of type {value.type} to struct {target.type}")
        value = bind(typed.local_of(target), convert(value, target.type))
        return typed.Assign(node.span, target.type, target, value)

    def _update(
        self, node: syntax.Node, operator: str, target: Expression, value: Expression, yields_old: bool
    ) -> Expression:
        """A compound assignment such as `+=`, or a `++` or `--`."""
        type, span = target.type, node.span
        old = Local("", type, self.depth)
        before = typed.Read(span, type, old)
        if type in (STRING, ADDRESS) and operator == "+":
            joined = binary(self.unit, node, "+", before, value)
            return typed.Update(span, type, target, None, None, old, joined, yields_old=False)
        if type not in NUMBERS or (type is FLOAT and operator not in "+-*/"):
            raise Problem(span, f"Cannot apply '{operator}=' to {type}")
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
        name = node.function.name
        function = self.home.function(name)
        if not function:
            return self._call_builtin(node)
        arguments = [self.expression(argument) for argument in node.arguments]
        builtins.check_count(node.span, name, len(function.parameters), len(arguments), function)
        for position, parameter in enumerate(function.parameters):
            arguments[position] = convert(arguments[position], parameter.type)
            if lend(parameter, arguments[position]):
                self.borrowers.append(function)
        if function.is_extern and self.home.owner == USER:
            self.unit.module.externs.setdefault(name, node.function.span)
        # A result outlasts its expression only on the heap: a loop's step would overwrite one in the frame.
        result = Local("", function.result, self.depth + 1) if in_memory(function.result) else None
        return typed.Call(node.span, function.result, function, arguments, result)

    def _call_builtin(self, node: syntax.Call) -> Expression:
        name, name_span = node.function.name, node.function.span
        if name in habits.FUNCTIONS:
            raise Problem(name_span, f"Unknown function: {name}", habits.FUNCTIONS[name])
        if name in NOT_PROVIDED:
            hint = "Code CIN's builtins for windows, keys, sound, the desktop and Android are absent"
            raise Problem(name_span, f"Unknown function: {name}: cinbox does not provide it", hint)
        arguments = [self.expression(argument) for argument in node.arguments]
        if call := builtins.call_builtin(self.unit, self.home.owner, node.span, name, arguments):
            return call
        known = [*self.home.functions, *builtins.names()]
        raise Problem(name_span, f"Unknown function: {name}", did_you_mean(name, known))


def _literal(node: syntax.Node, type: Type, value: constants.Value) -> Expression:
    return typed.Literal(node.span, type, wrap64(value) if isinstance(value, int) else value)
