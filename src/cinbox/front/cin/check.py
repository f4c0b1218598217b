"""Checks statements, and through them whole functions."""

from __future__ import annotations

from ...base.source import USER
from ...ir import ops
from ...ir.types import wrap64
from ..unit import Problem, Unit
from . import constants, declarations, syntax, typed
from .check_expressions import BROKEN, ExpressionChecker
from .conversions import apply, bind, condition, convert, number, text
from .initialisers import Initialiser
from .symbols import Constant, Function, Local
from .typed import Expression, Statement
from .types import BOOL, INT, VOID, Array, Sequence, Struct, Type, View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

DEFAULT_VIEW_LENGTH = 64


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
            waiting += checker.borrowers


class _Checker(ExpressionChecker, Initialiser):
    def __init__(self, unit: Unit, function: Function) -> None:
        super().__init__(unit, function.home)
        self.result = function.result
        self.locals = {parameter.name: parameter for parameter in function.parameters}
        self._hidden: list[dict[str, Local | Constant | None]] = [{}]  # What each open scope's names meant outside.
        self._enclosing: list[syntax.Node] = []  # Loops and switches.
        self._peeked: tuple[syntax.Node, Expression] | None = None

    def statements(self, nodes: list[syntax.Node]) -> list[Statement]:
        checked = []
        nodes = nodes if self.home.owner == USER else [*nodes]  # Compilations share the bundled files' syntax.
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
                return [each for one in node.declarators for each in self._declare(one, node.keyword)]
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
            symbol = Local(node.name, declarations.declared_type(self.home, self.lookup, node), self.depth)
            if node.value is None:
                return [_default(node, symbol)]
            if isinstance(node.value, syntax.Braces):
                return [typed.Declare(node.span, symbol, self.items(symbol.type, node.value))]
            return [_initialise(node, symbol, self.expression(node.value))]
        finally:
            self._define(node.name, symbol)

    def type_of(self, item: syntax.Node) -> Type:
        return self._item(item).type

    def value(self, item: syntax.Node, type: Type) -> Expression:
        return bind(None, convert(self._item(item), type))

    def _item(self, item: syntax.Node) -> Expression:
        if not self._peeked or self._peeked[0] is not item:
            self._peeked = (item, self.expression(item))
        return self._peeked[1]

    def _leave(self, node: syntax.Leave) -> list[Statement]:
        if node.keyword != "return":
            if not any(node.keyword == "break" or not isinstance(each, syntax.Switch) for each in self._enclosing):
                raise Problem(node.span, f"{node.keyword} outside loop")
        elif node.value:
            value = self.expression(node.value)
            if self.result is VOID:
                return [value, typed.Leave(node.span, "return", None)]
            return [typed.Leave(node.span, "return", bind(None, convert(value, self.result)))]
        return [typed.Leave(node.span, node.keyword, None)]

    def _breakable(self, node: syntax.Loop | syntax.RangeFor | syntax.Switch) -> list[Statement]:
        self._open_scope()
        self._enclosing.append(node)
        try:
            if isinstance(node, syntax.Loop):
                return self._loop(node)
            return self._switch(node) if isinstance(node, syntax.Switch) else self._range_for(node)
        finally:
            self._enclosing.pop()
            self._close_scope()

    def _loop(self, node: syntax.Loop) -> list[Statement]:
        start = self.statements([node.start] if node.start else [])
        test = self._condition(node.condition) if node.condition else typed.Literal(node.span, BOOL, 1)
        step = self.statements([node.step] if node.step else [])
        return [*start, typed.Loop(node.span, test, self._scoped(node.body), step, node.tests_first)]

    def _range_for(self, node: syntax.RangeFor) -> list[Statement]:
        span, array = node.span, self.expression(node.array)
        count = array.type.length if isinstance(array.type, Array) else 0
        if isinstance(array, typed.Read) and isinstance(array.variable, Local):
            count = count or array.variable.range_count
        if not count or not isinstance(array.type, Sequence):
            hint = "loop over the indexes: for (int i = 0; i < a.length; i++)"
            raise Problem(array.span, f"range-for requires a fixed-size array, not {array.type}", hint)
        element = array.type.element
        if isinstance(element, Array):
            raise Problem(array.span, "range-for over multi-dimensional arrays is not supported", "take one row: m[i]")
        view, index = Local("", element.view, self.depth), Local("", INT, self.depth)
        variable = Local(
            node.variable.name, declarations.declared_type(self.home, self.lookup, node.variable), self.depth
        )
        position = typed.Read(span, INT, index)
        fetch = _initialise(
            node.variable, variable, typed.Element(span, element, typed.Read(span, view.type, view), position)
        )
        self._define(variable.name, variable)
        step = typed.Assign(span, INT, position, apply(span, ops.INT_ADD, position, number(span, 1)))
        test = apply(span, ops.INT_LT, position, number(span, count))
        loop = typed.Loop(span, test, [fetch, *self._scoped(node.body)], [step], False)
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
        return [*(_default(node, variable) for variable, uses in declared if variable.uses > uses), switch]

    def _label(self, node: syntax.Node) -> int:
        try:
            if isinstance(value := constants.evaluate(node, self.lookup), int):
                return wrap64(value)
        except constants.NotConstant:
            pass
        raise Problem(node.span, "A case value must be an integer constant")


def _default(node: syntax.Node, variable: Local) -> Statement:
    if isinstance(variable.type, View):
        array = typed.New(node.span, variable.type, [number(node.span, DEFAULT_VIEW_LENGTH)], [])
        return typed.Declare(node.span, variable, [(0, array)])
    return typed.Declare(node.span, variable, [])


def _initialise(node: syntax.Node, variable: Local, value: Expression) -> Statement:
    if isinstance(variable.type, Struct) and value.type is not variable.type:
        raise Problem(value.span, f"Cannot initialize struct {variable.type} from {value.type}")
    return typed.Declare(node.span, variable, [(0, bind(variable, convert(value, variable.type)))])
