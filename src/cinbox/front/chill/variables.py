"""Resolves the reading and assigning of names. It is the first of three layers; calls.py and resolve.py extend it.

References, restrictions and static types become ordinary tests of hidden variables. A variable's number is its span.
A reference has a hidden link, which holds the number of the variable that it stands for. So after `(ref x y)`,
reading x follows the links to a number, and then is `(if (= number y's) y else x)`.

That repeats the tests at each use, so a reference that may stand for many variables is *indirect*. Each of its `ref`
forms makes a closure, the *accessor*, which reads and assigns that form's referent. A use only calls the latest one.
"""

from __future__ import annotations

from ...abi.compiled import SESSION
from ...base.source import NO_SPAN, Span
from ..unit import Problem, Unit, did_you_mean
from . import kinds as k
from . import tree
from .builtins import BUILTINS
from .cases import Builtin
from .declarations import RESERVED, cannot_assign, describe, is_member
from .dropped import DroppedValues
from .foreign import ChannelFunction, HostFunction
from .kinds import Type
from .reader import Form, syntax_error
from .tree import Apply, Assign, Function, If, Is, Literal, Logical, Node, Read, Scope, Sequence, Symbol, Variable

MAX_LINKED = 100
_MOST_TESTED = 5  # A reference that may stand for more variables, itself included, is indirect.

# What an accessor is asked about the variable at the end of the links. The last two yield what a link to it needs.
_READ, _ASSIGN, _NUMBER, _ACCESSOR = range(4)

_NIL = k.NAMED["Nil"]
_ZEROS = ((k.INTEGER, 0), (k.FLOAT, 0.0), (k.FALSE, 0), (k.STRING, b""))
_HINTS_FOR_OTHER_LISPS = {
    **dict.fromkeys(("def", "defn", "define-function"), "a function is defined with defunc"),
    **dict.fromkeys(("lambda", "fn"), "write (function [x] ...)"),
    **dict.fromkeys(("len", "length", "count"), "write (size x)"),
    "==": "write =",
    "%": "write mod or rem",
    "map": "write (foreach f list)",
    "null": "write nil",
    "cond": "write (if ... elsif ... else ...)",
    "setq": "write let or set",
    "append": "write push",
}


class Context:
    """What the resolvers of one program share."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.since = 0  # The number of the REPL entry in hand.
        self.values: dict[Function | Builtin, int] = {}  # The functions that are values, each with its number.
        self.waiting: list[Function] = []  # Top-level functions that have been named, and may need resolving.
        self.newly_assigned: list[Variable] = []  # Globals that the top-level form in hand is certain to assign.
        self.literals: dict[tuple[str, int], Builtin] = {}
        self.dropped = DroppedValues(unit)
        self.linked: dict[tuple[Variable, int], list[Variable]] = {}  # What a reference may stand for, by REPL entry.

    def number(self, target: Function | Builtin) -> int:
        """Notes that a function is used as a value, and returns its number."""
        return self.values.setdefault(target, len(self.values))


class Names:
    """Builds the nodes that use names, in one scope of one function. Errors are raised as Problems."""

    def __init__(self, context: Context, function: Function, scope: Scope) -> None:
        self.context = context
        self.function = function
        self.scope = scope
        self.branches = 0  # How many forms around this one may skip it.

    def apply(self, span: Span, name: str, *arguments: Node, label: str = "") -> Node:
        """One step of the built-in of this name. Its errors name `label`, if there is one."""
        return Apply(span, BUILTINS[name], list(arguments), self.scope.label or label or name)

    def temporary(self, value: Node, steps: list[Node]) -> Node:
        """Adds the evaluation to `steps`, and returns what yields the value afterwards."""
        if isinstance(value, Literal):
            return value
        variable = Variable("", self.function)
        variable.role = "temporary"
        steps.append(Assign(value.span, variable, value))
        return Read(value.span, variable)

    def find(self, form: Form, scope: Scope | None = None) -> Symbol | None:
        """What the form names, or None if it is no name or an unknown one."""
        symbol = (scope or self.scope).lookup(form.name, self.context.since) if form.name else None
        if isinstance(symbol, HostFunction):
            self.context.unit.module.externs.setdefault(symbol.name, form.span)
        self.context.unit.calls_embedder |= isinstance(symbol, ChannelFunction)
        return symbol

    def symbol(self, form: Form) -> Symbol:
        """What a name means. Raises a Problem if it means nothing."""
        name = form.name
        if name in RESERVED:
            raise syntax_error(form.span, f"{name} cannot stand here", "it is a reserved word")
        if symbol := self.find(form):
            return symbol
        if self.scope.module(name):
            raise Problem(form.span, f"Undefined name: {name} is a module, not a value", f"its names are {name}.x")
        hint = self.context.unit.why_not_imported(name) or _HINTS_FOR_OTHER_LISPS.get(name)
        hint = hint or did_you_mean(name, self.scope.visible_names())
        raise Problem(form.span, f"Undefined name: {name}", hint)

    def value_of(self, span: Span, symbol: Symbol) -> Node:
        """The node that yields what a name means. It follows a reference."""
        if isinstance(symbol, Type):
            return tree.type_value(span, symbol)
        if isinstance(symbol, Variable):
            if not symbol.link:
                return self.read(span, symbol)
            if self._is_indirect(span, symbol):
                return self._ask_if_linked(span, symbol, tree.integer(span, _READ), self.read(span, symbol))
            return self._at_end(span, symbol, [], [self.read(span, each) for each in self._linked(span, symbol)])
        if isinstance(symbol, Function):
            symbol.is_result_used = True
            self.context.waiting.append(symbol)
        self.context.number(symbol)
        return tree.Closure(span, symbol)

    def _use(self, variable: Variable) -> None:
        """Notes that this function uses the variable, which those between it and the owner then capture."""
        function: Function | None = self.function
        if variable.is_global:
            variable.owner = variable.owner or function
            variable.is_shared |= variable.owner is not function or not self.function.is_top_level
            return
        while function and function is not variable.owner:
            function.captures.setdefault(variable, len(function.captures))
            variable.is_shared = True
            variable.is_read_early |= not variable.is_assigned
            function = function.parent

    def read(self, span: Span, variable: Variable) -> Read:
        """Reads the variable itself, even if it is a reference."""
        self._use(variable)
        return Read(span, variable, not variable.is_assigned)

    def write(self, span: Span, variable: Variable, value: Node) -> Node:
        """Writes the variable itself, without a check of its type."""
        self._use(variable)
        variable.values.append(value)
        if not self.branches and variable.is_global and self.function.is_top_level:
            self.context.newly_assigned.append(variable)
        elif not self.branches and not variable.is_global and variable.owner is self.function:
            variable.is_assigned = True
        return Assign(span, variable, value)

    def assignable(self, form: Form, span: Span) -> Variable:
        """The variable that a `set` names."""
        is_module = self.scope.module(form.name) and not self.find(form)
        symbol = None if is_module else self.symbol(form)
        if not isinstance(symbol, Variable) or symbol.role == "constant":
            raise cannot_assign(span, form.name, f"it is {describe(symbol) if symbol else 'a module'}")
        if not self._owns(symbol):
            raise cannot_assign(span, form.name, "only the code of its own module can")
        return symbol

    def _owns(self, variable: Variable) -> bool:
        return any(scope is variable.scope for scope in self.scope.outward())

    def declared(self, form: Form, span: Span) -> Variable:
        """The variable that a `let` or its like names."""
        if is_member(form.name):
            return self.assignable(form, span)
        variable = self.scope.names.get(form.name)
        if not isinstance(variable, Variable):
            raise Problem(span, "")
        return variable

    def let(self, span: Span, variable: Variable, value: Node) -> Node:
        """Assigns the variable itself, which ends its being a reference."""
        assignment = self._checked_write(span, variable, value)
        if not variable.link:
            return assignment
        return Sequence(span, [assignment, self.write(span, variable.link, tree.nil(span))])

    def assign(self, span: Span, variable: Variable, value: Node) -> Node:
        """Assigns the variable, or the one that it stands for."""
        if not variable.link:
            return self._checked_write(span, variable, value)
        steps: list[Node] = []
        value, linked = self.temporary(value, steps), self._linked(span, variable)
        if foreign := [each.name for each in linked if not self._owns(each)]:
            raise cannot_assign(span, variable.name, f"it may stand for {foreign[0]}, which another module owns")
        if self._is_indirect(span, variable):
            (write,) = self._conditional_writes(span, [variable], value)
            request = tree.integer(span, _ASSIGN)
            return Sequence(span, [*steps, self._ask_if_linked(span, variable, request, write, value)])
        return self._at_end(span, variable, steps, self._conditional_writes(span, linked, value))

    def _conditional_writes(self, span: Span, variables: list[Variable], value: Node) -> list[Node]:
        """A checked write of each variable, none of which is certain to run."""
        self.branches += 1
        writes = [self._checked_write(span, each, value) for each in variables]
        self.branches -= 1
        return writes

    def _checked_write(self, span: Span, variable: Variable, value: Node) -> Node:
        """Writes a value that must pass the variable's static type and its restriction."""
        if type := variable.static_type:
            converted = self.apply(span, "%stored-as-float", value) if type.kinds == k.FLOAT else value
            value = tree.Check(span, converted, type, variable.name)
        if restriction := variable.restriction:
            steps: list[Node] = []
            held = self.temporary(value, steps)
            types = {self.find(form, variable.scope) for form in variable.restrictions}
            known = types.pop()
            if isinstance(known, Type) and not types:
                checked: Node = tree.Check(span, held, known, variable.name)
            else:
                checked = self.check(span, held, self.read(span, restriction), variable.name)
            is_free = Is(span, self.read(span, restriction), _NIL)
            value = Sequence(span, [*steps, If(span, [(is_free, held)], checked)])
        return self.write(span, variable, value)

    def check(self, span: Span, value: Node, type: Node, subject: str) -> Node:
        """Yields the value if it is of the type that `type` yields. An error calls it `subject`."""
        if isinstance(type, Literal) and type.kinds == k.TYPE and isinstance(type.value, int):
            return tree.Check(span, value, k.TYPES[type.value], subject)
        steps: list[Node] = []
        value = self.temporary(value, steps)
        type = self.temporary(self.apply(span, "%type", type, label="is"), steps)
        refusal = self.apply(span, "%wrong-type", tree.text(span, subject), type, value)
        return Sequence(span, [*steps, If(span, [(self.apply(span, "is", value, type), value)], refusal)])

    def static_type(self, variable: Variable, form: Form) -> Type:
        """The type that a `dim` gives the variable."""
        type = self.symbol(form) if form.name else None
        if not isinstance(type, Type) or type.kinds & ~(k.NUMBER | k.BOOLEAN | k.STRING):
            raise syntax_error(form.span, "dim needs the name of a number type, Boolean or String")
        if variable.static_type not in (None, type):
            raise cannot_assign(form.span, variable.name, "its type is fixed, and another dim gives a different one")
        return type

    def reset(self, span: Span, variable: Variable) -> Node:
        """Gives a static variable the zero of its type."""
        if not (type := variable.static_type):
            raise Problem(span, "")
        zero = next(Literal(span, kinds, value) for kinds, value in _ZEROS if kinds & type.kinds)
        return self.write(span, variable, zero)

    def refer(self, span: Span, variable: Variable, referent: Variable) -> Node:
        """Links the variable to the end of the referent's links, unless that is the variable itself."""
        assert variable.link
        steps: list[Node] = []
        end = Variable("", self.function)
        steps.append(self.write(span, end, tree.integer(span, referent.span)))
        links: dict[Variable, Node] = {variable.link: self.read(span, end)}
        if self._is_indirect(span, variable):
            assert variable.accessor
            accessor = self.temporary(self._new_accessor(span, referent), steps)
            last_accessor = self._ask(span, accessor, tree.integer(span, _ACCESSOR), end)
            links[variable.accessor] = self.temporary(last_accessor, steps)
            steps.append(self.write(span, end, self._ask(span, accessor, tree.integer(span, _NUMBER), end)))
        else:
            steps.append(self._follow(span, end, self._linked(span, referent)))
        self.branches += 1
        link = Sequence(span, [self.write(span, hidden, value) for hidden, value in reversed(links.items())])
        self.branches -= 1
        return Sequence(span, [*steps, If(span, [(self._is_at(span, end, variable), tree.nil(span))], link)])

    def _is_indirect(self, span: Span, variable: Variable) -> bool:
        """Never in a REPL session, where a later entry may add referents to a link that is already set."""
        return self.context.unit.program.language != SESSION and len(self._linked(span, variable)) > _MOST_TESTED

    def _ask(self, span: Span, accessor: Node, request: Node, number: Variable, value: Node | None = None) -> Node:
        """Calls an accessor, which starts at the variable whose number `number` holds."""
        return tree.Call(span, accessor, [request, self.read(span, number), value or tree.nil(span)])

    def _ask_if_linked(
        self, span: Span, variable: Variable, request: Node, otherwise: Node, value: Node | None = None
    ) -> Node:
        """Passes a request on to the accessor of an indirect reference, or runs `otherwise` if it has no link now."""
        assert variable.link and variable.accessor
        call = self._ask(span, self.read(span, variable.accessor), request, variable.link, value)
        return If(span, [(Is(span, self.read(span, variable.link), _NIL), otherwise)], call)

    def _new_accessor(self, span: Span, referent: Variable) -> Node:
        """A closure of (request, number, value). It has no place in the source, so its errors are its caller's."""
        function = Function("<reference>", NO_SPAN, self.function)
        function.is_result_used = True
        self.context.number(function)
        function.body = Names(self.context, function, self.scope)._accessor_body(span, referent)
        return tree.Closure(span, function)

    def _accessor_body(self, span: Span, referent: Variable) -> Node:
        function, is_indirect = self.function, self._is_indirect(span, referent)
        request, number, value = function.parameters = [Variable("", function) for _ in range(3)]
        for parameter in function.parameters:
            parameter.role, parameter.is_assigned = "temporary", True
        itself = function.itself = Variable("", function)
        itself.values, itself.is_assigned = [None], True

        end = Variable("", function)
        steps = [self.write(NO_SPAN, end, self.read(NO_SPAN, number))]
        served = [referent] if is_indirect else self._linked(span, referent)
        reads: list[Node] = [self.read(NO_SPAN, each) for each in served]
        writes = self._conditional_writes(NO_SPAN, served, self.read(NO_SPAN, value))
        answers = {
            _READ: self._choose(NO_SPAN, end, served, reads),
            _ASSIGN: self._choose(NO_SPAN, end, served, writes),
            _NUMBER: self.read(NO_SPAN, end),
        }
        arms = [(self._holds(NO_SPAN, request, code), answer) for code, answer in answers.items()]
        answer = If(NO_SPAN, arms, self.read(NO_SPAN, itself))
        if is_indirect:
            passed_on = self._ask_if_linked(
                NO_SPAN, referent, self.read(NO_SPAN, request), answer, self.read(NO_SPAN, value)
            )
            return Sequence(NO_SPAN, [*steps, passed_on])
        return Sequence(NO_SPAN, [*steps, self._follow(NO_SPAN, end, served), answer])

    def _linked(self, span: Span, variable: Variable) -> list[Variable]:
        """The variable, and all that it may stand for."""
        key = (variable, self.context.since)
        if key in self.context.linked:
            return self.context.linked[key]
        linked, seen = [variable], {variable}
        for each in linked:
            for form in each.referents:
                found = self.find(form, each.scope)
                if isinstance(found, Variable) and found.role != "constant" and found not in seen:
                    linked.append(found)
                    seen.add(found)
            if len(linked) > MAX_LINKED:
                raise Problem(span, f"{variable.name} may refer to too many variables: the limit is {MAX_LINKED}")
        self.context.linked[key] = linked
        return linked

    def _follow(self, span: Span, end: Variable, linked: list[Variable]) -> Node:
        """Follows the links among these variables. `end` holds the number of the first, and then that of the last."""
        arms: list[tuple[Node, Node]] = []
        for each in linked:
            if each.link:
                is_linked = Logical(span, "not", [Is(span, self.read(span, each.link), _NIL)])
                follow = self.write(span, end, self.apply(span, "%integer", self.read(span, each.link)))
                arms.append((Logical(span, "and", [self._is_at(span, end, each), is_linked]), follow))
        body = If(span, arms, tree.Leave(span, "break", tree.nil(span)))
        return tree.Loop(span, Literal(span, k.TRUE, 1), body, tree.nil(span))

    def _holds(self, span: Span, variable: Variable, number: int) -> Node:
        return self.apply(span, "=", self.read(span, variable), tree.integer(span, number))

    def _is_at(self, span: Span, end: Variable, variable: Variable) -> Node:
        return self._holds(span, end, variable.span)

    def _choose(self, span: Span, end: Variable, variables: list[Variable], choices: list[Node]) -> Node:
        """Runs the choice for the variable whose number `end` holds."""
        arms = [(self._is_at(span, end, each), choice) for each, choice in zip(variables[1:], choices[1:], strict=True)]
        return If(span, arms, choices[0])

    def _at_end(self, span: Span, variable: Variable, steps: list[Node], choices: list[Node]) -> Node:
        """Runs `steps`, and then the choice for the variable at the end of the links. They are in `_linked`'s order."""
        end, linked = Variable("", self.function), self._linked(span, variable)
        start = self.write(span, end, tree.integer(span, variable.span))
        return Sequence(
            span, [*steps, start, self._follow(span, end, linked), self._choose(span, end, linked, choices)]
        )
