"""Checks statements, and through them whole functions: a syntax tree goes in, and a typed tree comes out.

Scopes end here. A block becomes a flat list of statements, in which each variable is its own `Local`, and every kind
of loop becomes one `typed.Loop`. An error drops its statement, and checking goes on with the next.
"""

from __future__ import annotations

from ...base.source import USER
from ...ir import ops
from ...ir.types import wrap64
from ..unit import Problem
from . import constants, declarations, habits, syntax, typed
from .check_expressions import BROKEN, ExpressionChecker
from .conversions import apply, convert, initialise, mismatch, number, text
from .escapes import bind, propagate_reach
from .symbols import Constant, Function, Local, Namespace, Scope
from .typed import Expression, Statement
from .types import (
    BOOL,
    DEFAULT_VIEW_LENGTH,
    INT,
    NULL,
    STRING,
    VOID,
    Array,
    Collection,
    FunctionType,
    Sequence,
    View,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def check_functions(functions: Iterable[Function]) -> None:
    """Gives each function its typed body, unless it has one, and reports its errors.

    A callee that is lent a local array or struct is checked too, since its body says whether that outlives the call.
    So is each instance of a generic. Those go depth first, so that an expansion without end soon meets its limit.
    """
    waiting = list(functions)[::-1]
    while waiting:
        function = waiting.pop()
        source, function.source = function.source, None
        if source:
            checker = Checker(function)
            block = source() if callable(source) else source
            checker.check_body(block)
            if checker.warner:
                checker.warner.finish()
            propagate_reach(checker.variables)
            function.home.shared.finish()
            waiting += [*function.home.shared.unchecked, *reversed(checker.needed)]
            function.home.shared.unchecked.clear()


class Checker(ExpressionChecker):
    """Checks the body of one function."""

    def __init__(self, function: Function, outer: ExpressionChecker | None = None) -> None:
        super().__init__(function, outer)
        self.result = function.result
        self._hidden: list[dict[str, Local | Constant | None]] = [{}]  # What each open scope's names meant outside.
        self._exits: tuple[str, ...] = ()  # Which of "break" and "continue" have somewhere to go.
        self.loop_depth = 0

    def check_body(self, body: syntax.Block) -> None:
        """Gives the function its typed body."""
        if self.index:
            self.index.open_function(self.function, body)
        self.function.body = self.statements(body.statements)
        if self.index:
            self.index.close_scope()
        if self.warner:
            self.warner.functions.append(self.function)

    def _report(self, problem: Problem, node: syntax.Node) -> None:
        """Reports the error that has ended the check of a statement or a condition."""
        if self.warner:
            self.warner.has_failed = True
        self.home.report(problem)
        if self.index:
            from .salvage import salvage

            salvage(self, node)

    def nested(self, function: Function) -> Checker:
        return Checker(function, self)

    def statements(self, nodes: list[syntax.Node]) -> list[Statement]:
        """Checks a list of statements, and reports their errors. A user's list is left empty, but for an editor."""
        checked = []
        is_noted = self.unit.coverage or self.unit.debug
        if self.warner:
            self.warner.layout(nodes)
        if self.home.owner != USER or self.home.is_generic or self.index:
            nodes = [*nodes]  # Compilations share the bundled files' syntax, and instances share a generic's.
        nodes.reverse()
        while nodes:  # Popping frees the syntax of a long function as it is checked.
            node = nodes.pop()
            try:
                checked += self._noted_statement(node) if is_noted else self._statement(node)
            except Problem as problem:
                self._report(problem, node)
        return checked

    def _noted_statement(self, node: syntax.Node) -> list[Statement]:
        in_sight = self._in_sight()
        checked = self._statement(node)
        if checked:
            self._note_start(checked[0], node, in_sight)
        return checked

    def _in_sight(self) -> list[tuple[str, Local | Constant]]:
        """For the debug variant: the local names, after those that they hide."""
        if not self.unit.debug:
            return []
        hidden = [(name, symbol) for names in self._hidden for name, symbol in names.items() if symbol]
        outer = self.outer._in_sight() if isinstance(self.outer, Checker) else []
        return [*outer, *hidden, *self.locals.items()]

    def _note_start(self, first: Statement, node: syntax.Node, in_sight: list[tuple[str, Local | Constant]]) -> None:
        """Tells the coverage or the debug variant where the code of a statement or a condition starts."""
        if self.unit.coverage:
            self.unit.coverage.note_start(first, node.span)
        scopes = self.home.shared.scopes
        if self.unit.debug and self.home.owner == USER and first not in scopes:  # A block's first statement is there.
            scopes[first] = Scope(node.span, in_sight)
            self.unit.debug.note_statement(node.span)

    def open_scope(self, node: syntax.Node) -> None:
        """Opens a scope that ends with `node`."""
        if self.index:
            self.index.open_scope(node)
        self._hidden.append({})
        self.depth += 1

    def close_scope(self) -> None:
        """Closes the innermost scope."""
        if self.index:
            self.index.close_scope()
        self.depth -= 1
        for name, outer in self._hidden.pop().items():
            if outer:
                self.locals[name] = outer
            else:
                del self.locals[name]
                self.ended.add(name)

    def define(self, name: str, symbol: Local | Constant) -> None:
        """Enters a name in the innermost scope."""
        if self.index and symbol is not BROKEN:
            self.index.declare_local(name, symbol)
        if self.warner and name in self.locals and isinstance(symbol, Local) and symbol is not BROKEN:
            self.warner.hides(self.function, symbol, self.locals[name], in_same_block=name in self._hidden[-1])
        self._hidden[-1].setdefault(name, self.locals.get(name))
        self.locals[name] = symbol
        if isinstance(symbol, Local):
            self.variables.append(symbol)

    def scoped(self, node: syntax.Node | None) -> list[Statement]:
        """Checks a body in a scope of its own."""
        if not node:
            return []
        self.open_scope(node)
        checked = self.statements(node.statements if isinstance(node, syntax.Block) else [node])
        self.close_scope()
        return checked

    def _condition(self, node: syntax.Node) -> Expression:
        """An error here still lets the body be checked."""
        if self.warner:
            self.warner.condition(node)
        try:
            condition = self.truth(node)
        except Problem as problem:
            self._report(problem, node)
            return typed.Literal(node.span, BOOL, 0)
        if self.unit.coverage or self.unit.debug:
            self._note_start(condition, node, self._in_sight())
        return condition

    def _statement(self, node: syntax.Node) -> list[Statement]:
        match node:
            case syntax.Assignment() | syntax.Call():  # The commonest need no further test.
                pass
            case syntax.Variables() if self._is_comparison(node):
                return self._last_operand(node)
            case syntax.Variables():
                declared = []
                for declarator in node.declarators:
                    declared += self._declare(declarator, node.keyword)
                return declared
            case syntax.If():
                arms = [(self._condition(test), self.scoped(body)) for test, body in node.arms]
                return [typed.If(node.span, arms, self.scoped(node.otherwise))]
            case syntax.Leave():
                return self._leave(node)
            case syntax.Block():
                return self.scoped(node)
            case syntax.Loop() | syntax.RangeFor() | syntax.Switch():
                return self._breakable(node)
            case syntax.Assert():
                message = text(self.unit, self.expression(node.message)) if node.message else None
                return [typed.Assert(node.span, self._condition(node.condition), message)]
            case syntax.Lost():
                raise Problem(node.span, "")
        value = self.expression(node, is_statement=True)
        if self.warner:
            self.warner.dropped(node, value, self.loop_depth)
        return [value]

    def _is_comparison(self, node: syntax.Variables) -> bool:
        """Whether what was parsed as the declaration `a<b> c` compares three values."""
        first = node.declarators[0]
        written = first.type
        if len(written.arguments) != 1 or len(node.declarators) != 1 or first.value or None in first.dimensions:
            return False
        second = written.arguments[0].name
        return all(map(self.lookup, (written.name, second, first.name))) and not self.home.type(second)

    def _last_operand(self, node: syntax.Variables) -> list[Statement]:
        """Of such a comparison, only an index in the last operand can have an effect."""
        declarator = node.declarators[0]
        if self.index:
            for written in (declarator.type, *declarator.type.arguments):
                self.index.use_as_value(written, self.lookup, self.receiver)
        operand: syntax.Node = syntax.Name(declarator.span, declarator.name)
        for index in filter(None, declarator.dimensions):
            operand = syntax.Index(declarator.span, operand, index)
        return [self.expression(operand)]

    def _declare(self, node: syntax.Declarator, keyword: str) -> list[Statement]:
        symbol: Local | Constant = BROKEN
        self.declaring = node.name
        try:
            if keyword == "const":
                if node.name in self._hidden[-1] and isinstance(self.locals[node.name], Constant):
                    raise Problem(node.span, f"Duplicate const: {node.name}")
                symbol = declarations.constant(self.home, self.lookup, node)
                return []
            if self._is_inferred(node):
                if not node.value:
                    raise Problem(node.span, f"var {node.name} needs a value", f"or name its type: int {node.name}")
                value = self.expression(node.value)
                symbol = self.new_variable(node, value)
                return [initialise(node, symbol, value)]
            symbol = self.new_variable(node)
            if node.value is None:
                return [_default(node, symbol)]
            if isinstance(node.value, syntax.Braces):
                return [typed.Declare(node.span, symbol, self.braced_items(symbol.type, node.value))]
            return [initialise(node, symbol, self.expecting(node.value, symbol.type))]
        finally:
            self.declaring = ""
            self.define(node.name, symbol)
            if self.warner and isinstance(symbol, Local) and symbol is not BROKEN:
                self.warner.declared(node, symbol)

    def _is_inferred(self, node: syntax.Declarator) -> bool:
        return node.type.name == "var" and not self.home.type("var")

    def new_variable(self, node: syntax.Declarator, value: Expression | None = None) -> Local:
        """The local that a declarator makes, not yet in scope. One that is declared `var` takes the type of `value`."""
        if not (value and self._is_inferred(node)):
            return Local(node.name, declarations.declared_type(self.home, self.lookup, node), self.depth, node.span)
        if node.dimensions or node.type.views or node.type.arguments:
            raise Problem(node.span, "var stands for the whole type", f"write var {node.name}, or name the type")
        if value.type is VOID:
            raise mismatch(value, "a value")
        if value.type is NULL:
            raise Problem(value.span, f"Cannot infer the type of {node.name} from null", "name the type instead of var")
        type = value.type.element.view if isinstance(value.type, Array) else value.type
        return Local(node.name, type, self.depth, node.span)

    def _leave(self, node: syntax.Leave) -> list[Statement]:
        if node.keyword != "return":
            if node.keyword not in self._exits:
                raise Problem(node.span, f"{node.keyword} outside loop")
        elif node.value:
            value = self.expecting(node.value, self.result)
            if self.warner:
                self.warner.returned(self.function, node, value)
            if self.result is VOID:
                return [value, typed.Leave(node.span, "return", None)]
            return [typed.Leave(node.span, "return", bind(None, convert(value, self.result)))]
        elif self.warner:
            self.warner.returned(self.function, node, None)
        return [typed.Leave(node.span, node.keyword, None)]

    def _breakable(self, node: syntax.Loop | syntax.RangeFor | syntax.Switch) -> list[Statement]:
        self.open_scope(node)
        outer_exits, was_in_loop, outer_depth = self._exits, self.in_loop, self.loop_depth
        try:
            if isinstance(node, syntax.Switch):
                self._exits = outer_exits or ("break",)
                return self._switch(node)
            self._exits, self.in_loop = ("break", "continue"), True
            self.loop_depth += 1
            return self._loop(node) if isinstance(node, syntax.Loop) else self._range_for(node)
        finally:
            self._exits, self.in_loop, self.loop_depth = outer_exits, was_in_loop, outer_depth
            self.close_scope()

    def _loop(self, node: syntax.Loop) -> list[Statement]:
        start = self.statements([node.start] if node.start else [])
        if self.warner:
            self.warner.exempt(start)
        test = self._condition(node.condition) if node.condition else typed.Literal(node.span, BOOL, 1)
        step = self.statements([node.step] if node.step else [])
        return [*start, typed.Loop(node.span, test, self.scoped(node.body), step, node.tests_first)]

    def _range_for(self, node: syntax.RangeFor) -> list[Statement]:
        """Rewrites the loop with a hidden copy of the view or string, and a hidden index."""
        span = node.span
        if isinstance(node.array, syntax.Braces) and not self._is_inferred(node.variable):
            array = self.expecting(node.array, self.new_variable(node.variable).type.view)
        else:
            array = self.expression(node.array)
        if isinstance(array.type, Collection):
            from .check_collections import loop_over

            return loop_over(self, node, array)
        if not isinstance(array.type, Sequence) and array.type is not STRING:
            hint = {INT: habits.COUNTING, VOID: habits.NO_VALUE}.get(array.type)
            raise Problem(array.span, f"range-for needs an array, a collection or a string, not {array.type}", hint)
        if node.second:
            raise Problem(
                node.second.span,
                f"Only a loop over a map has two variables, not one over {array.type}",
                habits.COUNTING,
            )
        element = array.type.element if isinstance(array.type, Sequence) else INT
        if self.warner:
            self.warner.measured(array, may_repeat=True)
        held = Local("", STRING if array.type is STRING else element.view, self.depth)
        index = Local("", INT, self.depth)
        self.variables.append(held)
        items, position = typed.Read(span, held.type, held), typed.Read(span, INT, index)
        current = typed.Element(span, element, items, position)
        variable = self.new_variable(node.variable, current)
        if isinstance(element, Array) and not isinstance(variable.type, Sequence):
            hint = f"take each row in turn: for (var row : ...) for ({variable.type} {variable.name} : row)"
            raise Problem(array.span, "range-for over a multi-dimensional array gives its rows", hint)
        if array.type is STRING is variable.type:
            hint = f"for its characters as strings, write for (string {variable.name} : s.chars())"
            raise Problem(node.variable.span, "Type mismatch: a loop over a string gives its bytes, as ints", hint)
        if array.type is STRING and self.warner and self._is_inferred(node.variable):
            self.home.shared.characters.add(variable.span)
        fetch = self.start_turn(node.variable, variable, current)
        step = typed.Assign(span, INT, position, apply(span, ops.INT_ADD, position, number(span, 1)))
        count = _written_length(array)
        test = apply(span, ops.INT_LT, position, number(span, count) if count else typed.Length(span, INT, items))
        loop = typed.Loop(span, test, [fetch, *self.scoped(node.body)], [step], tests_first=not count)
        return [initialise(node, held, array), typed.Declare(span, index, []), loop]

    def start_turn(self, node: syntax.Declarator, variable: Local, item: Expression) -> Statement:
        """Declares a variable of a range-for, as a copy of an item."""
        declaration = initialise(node, variable, item)
        if self.unit.coverage:
            self.unit.coverage.note_start(declaration, node.span)
        self.define(variable.name, variable)
        if self.warner:
            self.warner.loop_variable(variable, self.loop_depth)
        return declaration

    def _switch(self, node: syntax.Switch) -> list[Statement]:
        subject = self.expression(node.subject)
        if subject.type not in (INT, BOOL):
            hint = "compare it with == in a chain of if and else if"
            raise Problem(subject.span, f"Switch expression must be integer, not {subject.type}", hint)
        switch = typed.Switch(node.span, convert(subject, INT), [], len(node.groups), [])
        declared: list[tuple[Local, int]] = []  # Each variable of the body, and its uses within its own group.
        for position, group in enumerate(node.groups):
            if not group.labels:
                if switch.default < position:
                    self.home.report(Problem(group.span, "Duplicate default"))
                switch.default = position
            for first, last in group.labels:
                low, high = self._label(first), self._label(last)
                if low > high:
                    raise Problem(first.span, f"Empty case range: {low}..{high}")
                switch.labels.append((low, high, position))
            switch.groups.append(self.statements(group.statements))
            variables = [each.variable for each in switch.groups[-1] if isinstance(each, typed.Declare)]
            declared += [(variable, variable.uses) for variable in variables]
            if self.warner:
                self.warner.of_earlier_groups.update(variables)
        if self.warner:
            self.warner.switch(node, switch, self)
        # A jump may pass the declaration of a variable that a later group uses, or that a debugger shows there.
        passed = [variable for variable, uses in declared if variable.uses > uses or self.unit.debug]
        for variable in passed:
            variable.is_assigned = True
        return [*(_default(node, variable) for variable in passed), switch]

    def _label(self, node: syntax.Node) -> int:
        try:
            if isinstance(value := declarations.evaluate(self.home, node, self.lookup), int):
                return wrap64(value)
        except constants.NotConstant:
            pass
        raise Problem(node.span, "A case value must be an integer constant")


def _written_length(array: Expression) -> int:
    """The length of a fixed array, or the size that a parameter is written with; else 0."""
    if isinstance(array.type, Array):
        return array.type.length
    local = typed.local_of(array)
    return local.declared_length if local else 0


def _default(node: syntax.Node, variable: Local) -> Statement:
    """Declares a variable without a value: it is zero, except that a view gets a new array."""
    if isinstance(variable.type, View):
        array = typed.New(node.span, variable.type, [number(node.span, DEFAULT_VIEW_LENGTH)], [])
        return typed.Declare(node.span, variable, [(0, array)])
    return typed.Declare(node.span, variable, [])


def constant_function(home: Namespace, node: syntax.Node, wanted: FunctionType) -> typed.Expression:
    """The function value that initialises a global. It has no local in sight, so it captures nothing."""
    checker = Checker(Function("", node.span, [], VOID, home))
    value = convert(checker.expecting(node, wanted), wanted)
    if checker.warner:
        checker.warner.finish()
    propagate_reach(checker.variables)
    home.shared.unchecked += checker.needed
    return value
