"""Checks statements, and through them whole functions: a syntax tree goes in, and a typed tree comes out.

Scopes end here. A block becomes a flat list of statements, in which each variable is its own `Local`, and every kind
of loop becomes one `typed.Loop`. An error drops its statement, and checking goes on with the next.
"""

from __future__ import annotations

from ...base.source import USER
from ...ir import ops
from ...ir.types import wrap64
from ..unit import Problem, Unit
from . import constants, declarations, syntax, typed
from .check_expressions import BROKEN, ExpressionChecker
from .conversions import apply, condition, convert, number, text
from .escapes import bind, propagate_reach
from .symbols import Constant, Function, Local
from .typed import Expression, Statement
from .types import BOOL, DEFAULT_VIEW_LENGTH, INT, VOID, Array, Sequence, Struct, Type, View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def check_functions(unit: Unit, functions: Iterable[Function]) -> None:
    """Gives each function its typed body, unless it has one. Errors are reported to `unit`.

    A callee that is lent a local array or struct is checked too, since its body says whether that outlives the call.
    """
    waiting = list(functions)
    for function in waiting:
        source, function.source = function.source, None
        if source:
            checker = _Checker(unit, function)
            block = source() if callable(source) else source
            function.body = checker.statements(block.statements)
            propagate_reach(checker.variables)
            waiting += checker.borrowers


class _Checker(ExpressionChecker):
    """Checks the body of one function."""

    def __init__(self, unit: Unit, function: Function) -> None:
        super().__init__(unit, function.home)
        self.result = function.result
        self.locals = {parameter.name: parameter for parameter in function.parameters}
        self.variables = [*function.parameters]  # All that it has declared, in any scope.
        self._hidden: list[dict[str, Local | Constant | None]] = [{}]  # What each open scope's names meant outside.
        self._exits: tuple[str, ...] = ()  # Which of "break" and "continue" have somewhere to go.

    def statements(self, nodes: list[syntax.Node]) -> list[Statement]:
        """Checks a list of statements, and reports their errors. A user's list is left empty."""
        checked = []
        if self.home.owner != USER:
            nodes = [*nodes]  # Compilations share the bundled files' syntax.
        nodes.reverse()
        while nodes:  # Popping frees the syntax of a long function as it is checked.
            try:
                checked += self._statement(nodes.pop())
            except Problem as problem:
                self.unit.report(problem)
        return checked

    def _open_scope(self) -> None:
        self._hidden.append({})
        self.depth += 1

    def _close_scope(self) -> None:
        self.depth -= 1
        for name, outer in self._hidden.pop().items():
            if outer:
                self.locals[name] = outer
            else:
                del self.locals[name]
                self.ended.add(name)

    def _define(self, name: str, symbol: Local | Constant) -> None:
        self._hidden[-1].setdefault(name, self.locals.get(name))
        self.locals[name] = symbol
        if isinstance(symbol, Local):
            self.variables.append(symbol)

    def _scoped(self, node: syntax.Node | None) -> list[Statement]:
        if not node:
            return []
        self._open_scope()
        checked = self.statements(node.statements if isinstance(node, syntax.Block) else [node])
        self._close_scope()
        return checked

    def _condition(self, node: syntax.Node) -> Expression:
        """An error here still lets the body be checked."""
        try:
            return condition(self.expression(node))
        except Problem as problem:
            self.unit.report(problem)
            return typed.Literal(node.span, BOOL, 0)

    def _statement(self, node: syntax.Node) -> list[Statement]:
        match node:
            case syntax.Assignment() | syntax.Call():  # The commonest need no further test.
                pass
            case syntax.Variables():
                declared = []
                for declarator in node.declarators:
                    declared += self._declare(declarator, node.keyword)
                return declared
            case syntax.If():
                arms = [(self._condition(test), self._scoped(body)) for test, body in node.arms]
                return [typed.If(node.span, arms, self._scoped(node.otherwise))]
            case syntax.Leave():
                return self._leave(node)
            case syntax.Block():
                return self._scoped(node)
            case syntax.Loop() | syntax.RangeFor() | syntax.Switch():
                return self._breakable(node)
            case syntax.Assert():
                message = text(self.unit, self.expression(node.message)) if node.message else None
                return [typed.Assert(node.span, self._condition(node.condition), message)]
        return [self.expression(node, is_statement=True)]

    def _declare(self, node: syntax.Declarator, keyword: str) -> list[Statement]:
        symbol: Local | Constant = BROKEN
        try:
            if keyword == "const":
                if node.name in self._hidden[-1] and isinstance(self.locals[node.name], Constant):
                    raise Problem(node.span, f"Duplicate const: {node.name}")
                symbol = declarations.constant(self.home, self.lookup, node)
                return []
            symbol = self._new_variable(node)
            if node.value is None:
                return [_default(node, symbol)]
            if isinstance(node.value, syntax.Braces):
                return [typed.Declare(node.span, symbol, self._braced_items(symbol.type, node.value))]
            return [_initialise(node, symbol, self.expression(node.value))]
        finally:
            self._define(node.name, symbol)

    def _new_variable(self, node: syntax.Declarator) -> Local:
        return Local(node.name, declarations.declared_type(self.home, self.lookup, node), self.depth)

    def _braced_items(self, type: Type, braces: syntax.Braces) -> typed.Items:
        from .initialisers import Initialiser

        checked: dict[syntax.Node, Expression] = {}  # The items whose type was asked for: each is checked only once.

        def type_of(item: syntax.Node) -> Type:
            if item not in checked:
                checked[item] = self.expression(item)
            return checked[item].type

        def value(item: syntax.Node, wanted: Type) -> Expression:
            given = checked.pop(item, None) or self.expression(item)
            return bind(None, convert(given, wanted))

        return Initialiser(type_of, value).items(type, braces)

    def _leave(self, node: syntax.Leave) -> list[Statement]:
        if node.keyword != "return":
            if node.keyword not in self._exits:
                raise Problem(node.span, f"{node.keyword} outside loop")
        elif node.value:
            value = self.expression(node.value)
            if self.result is VOID:
                return [value, typed.Leave(node.span, "return", None)]
            return [typed.Leave(node.span, "return", bind(None, convert(value, self.result)))]
        return [typed.Leave(node.span, node.keyword, None)]

    def _breakable(self, node: syntax.Loop | syntax.RangeFor | syntax.Switch) -> list[Statement]:
        self._open_scope()
        outer_exits = self._exits
        try:
            if isinstance(node, syntax.Switch):
                self._exits = outer_exits or ("break",)
                return self._switch(node)
            self._exits = ("break", "continue")
            return self._loop(node) if isinstance(node, syntax.Loop) else self._range_for(node)
        finally:
            self._exits = outer_exits
            self._close_scope()

    def _loop(self, node: syntax.Loop) -> list[Statement]:
        start = self.statements([node.start] if node.start else [])
        test = self._condition(node.condition) if node.condition else typed.Literal(node.span, BOOL, 1)
        step = self.statements([node.step] if node.step else [])
        return [*start, typed.Loop(node.span, test, self._scoped(node.body), step, node.tests_first)]

    def _range_for(self, node: syntax.RangeFor) -> list[Statement]:
        """Rewrites the loop with a hidden view of the array, and a hidden index."""
        span, array = node.span, self.expression(node.array)
        count = array.type.length if isinstance(array.type, Array) else 0
        if not count and (local := typed.local_of(array)):
            count = local.declared_length
        if not count or not isinstance(array.type, Sequence):
            hint = "loop over the indexes: for (int i = 0; i < a.length; i++)"
            raise Problem(array.span, f"range-for requires a fixed-size array, not {array.type}", hint)
        element = array.type.element
        if isinstance(element, Array):
            raise Problem(array.span, "range-for over multi-dimensional arrays is not supported", "take one row: m[i]")
        view, index = Local("", element.view, self.depth), Local("", INT, self.depth)
        self.variables.append(view)
        variable = self._new_variable(node.variable)
        position = typed.Read(span, INT, index)
        current = typed.Element(span, element, typed.Read(span, view.type, view), position)
        fetch = _initialise(node.variable, variable, current)
        self._define(variable.name, variable)
        step = typed.Assign(span, INT, position, apply(span, ops.INT_ADD, position, number(span, 1)))
        test = apply(span, ops.INT_LT, position, number(span, count))
        loop = typed.Loop(span, test, [fetch, *self._scoped(node.body)], [step], tests_first=False)
        return [_initialise(node, view, array), typed.Declare(span, index, []), loop]

    def _switch(self, node: syntax.Switch) -> list[Statement]:
        subject = self.expression(node.subject)
        if subject.type not in (INT, BOOL):
            raise Problem(subject.span, f"Switch expression must be integer, not {subject.type}")
        switch = typed.Switch(node.span, convert(subject, INT), [], len(node.groups), [])
        declared: list[tuple[Local, int]] = []  # Each variable of the body, and its uses within its own group.
        for position, group in enumerate(node.groups):
            if not group.labels:
                if switch.default < position:
                    self.unit.report(Problem(group.span, "Duplicate default"))
                switch.default = position
            for first, last in group.labels:
                low, high = self._label(first), self._label(last)
                if low > high:
                    raise Problem(first.span, f"Empty case range: {low}..{high}")
                switch.labels.append((low, high, position))
            switch.groups.append(self.statements(group.statements))
            variables = [each.variable for each in switch.groups[-1] if isinstance(each, typed.Declare)]
            declared += [(variable, variable.uses) for variable in variables]
        # A jump may pass the declaration of a variable that a later group uses.
        defaults = [_default(node, variable) for variable, uses in declared if variable.uses > uses]
        return [*defaults, switch]

    def _label(self, node: syntax.Node) -> int:
        try:
            if isinstance(value := constants.evaluate(node, self.lookup), int):
                return wrap64(value)
        except constants.NotConstant:
            pass
        raise Problem(node.span, "A case value must be an integer constant")


def _default(node: syntax.Node, variable: Local) -> Statement:
    """Declares a variable without a value: it is zero, except that a view gets a new array."""
    if isinstance(variable.type, View):
        array = typed.New(node.span, variable.type, [number(node.span, DEFAULT_VIEW_LENGTH)], [])
        return typed.Declare(node.span, variable, [(0, array)])
    return typed.Declare(node.span, variable, [])


def _initialise(node: syntax.Node, variable: Local, value: Expression) -> Statement:
    if isinstance(variable.type, Struct) and value.type is not variable.type:
        raise Problem(value.span, f"Cannot initialize struct {variable.type} from {value.type}")
    return typed.Declare(node.span, variable, [(0, bind(variable, convert(value, variable.type)))])
