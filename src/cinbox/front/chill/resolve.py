"""Forms to the tree: checks the shape of each special form, and resolves every name.

A top-level function is resolved after the first form that names it. What has been assigned by then is certain to be
assigned when it runs, so its reads of those globals need not allow for nil.

Each special form has a method, which takes the form and its `Use`. An error is reported, and resolving goes on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..unit import Problem
from . import kinds as k
from . import tree
from .calls import MAX_PARAMETERS, Calls, Spread, Use
from .cases import Builtin
from .declarations import RESERVED, Declarer, is_member, plain_name
from .reader import Form, syntax_error
from .tree import Function, If, Leave, Literal, Loop, Node, Scope, Sequence, Variable
from .variables import Context


def _expect(form: Form, counts: range | tuple[int, ...], shape: str) -> list[Form]:
    """The operands of a form, whose number must be one of `counts`. `shape` shows how it is written."""
    if len(form.items) - 1 not in counts:
        raise syntax_error(form.span, f"this form is written {shape}")
    return form.items[1:]


def _at_least(count: int) -> range:
    return range(count, 1 << 62)


def resolve_waiting(context: Context) -> None:
    """Resolves each top-level function that has been named. Until then nothing can have called it."""
    for function in context.waiting:
        if function.source:
            (form, scope), function.source = function.source, None
            try:
                define(context, function, scope, None, form.items[2:])
            except Problem as problem:
                context.unit.report(problem)
    context.waiting.clear()


def define(context: Context, function: Function, outer: Scope, name: Form | None, forms: list[Form]) -> None:
    """Resolves a function inside the scope `outer`. `forms` are its parameters, perhaps a result type, and its body."""
    if not forms or forms[0].bracket != "[":
        raise syntax_error(function.span, "a function needs its parameters in brackets, as in [a b]")
    if len(forms[0].items) > MAX_PARAMETERS:
        raise syntax_error(forms[0].span, f"too many parameters: the limit is {MAX_PARAMETERS}")
    has_type = len(forms) > 1 and forms[1].name == "->"
    if has_type and len(forms) < 3:
        raise syntax_error(forms[1].span, "a type must follow ->")
    if context.unit.coverage:
        context.unit.coverage.list_function(function.span, function.name)
    scope = Scope(outer, function)
    scope.label = outer.label
    resolver = Resolver(context, function, scope)
    if has_type:
        resolver.define(name, forms[0].items, forms[2], forms[3:])
    else:
        resolver.define(name, forms[0].items, None, forms[1:])


class Resolver(Calls):
    """Resolves the forms of one function, in one scope."""

    def __init__(self, context: Context, function: Function, scope: Scope) -> None:
        super().__init__(context, function, scope)
        self._loops = 0
        self._result_type: Node | None = None

    def define(self, name: Form | None, parameters: list[Form], result: Form | None, body: list[Form]) -> None:
        """Gives the function its parameters and its body. The body sees the function itself as `name`."""
        function, declarer = self.function, Declarer(self.context.unit, self.scope)
        written = [_parameter(form) for form in parameters]
        outside = Resolver(self.context, function, self.scope.parent or self.scope)  # A type is not a parameter.
        types = [outside.form(type) if type else None for _, type in written]
        steps: list[Node] = []
        self._result_type = self.temporary(outside.form(result), steps) if result else None
        variables = []
        for form, _ in written:
            if plain_name(form) in self.scope.names or is_member(form.name):
                raise syntax_error(form.span, f"{form.name} cannot be this parameter's name")
            variables.append(declarer.variable(form.name, form.span))
            variables[-1].role = "parameter"
        declarer.declare(body)
        if name and name.name not in self.scope.names:
            function.itself = declarer.variable(name.name, name.span)
            function.itself.values, function.itself.is_assigned = [None], True
        function.locals = declarer.variables
        function.parameter_names = [variable.name for variable in variables]
        steps += self.start_statics(declarer, variables)
        for form, variable, type in zip(parameters, variables, types, strict=True):
            value = self.parameter()
            if type:
                value = self.check(form.span, value, type, f"The parameter {variable.name} of {function.name}")
            steps.append(self.let(form.span, variable, value))
        last = body[-1].span if body else function.span
        steps.append(self._returned(last, self.body(last, body, self._result_use)))
        function.body = Sequence(function.span, steps)

    def parameter(self) -> Node:
        """Adds a parameter to the function, and returns what yields its argument."""
        variable = Variable("", self.function)
        variable.role = "temporary"
        self.function.parameters.append(variable)
        return tree.Read(self.function.span, variable)

    def start_statics(self, declarer: Declarer, given: list[Variable]) -> list[Node]:
        """The steps that zero the static variables of a scope as it starts, except those `given` as parameters."""
        steps = []
        for variable, form in declarer.statics:
            try:
                is_first = not variable.static_type
                variable.static_type = self.static_type(variable, form)
                if is_first and variable not in given:
                    steps.append(self.reset(form.span, variable))
            except Problem as problem:
                self.context.unit.report(problem)
        return steps

    @property
    def _result_use(self) -> Use:
        return True if self._result_type else self.function

    def _returned(self, span: int, value: Node) -> Node:
        if not self._result_type:
            return value
        return self.check(span, value, self._result_type, f"The result of {self.function.name}")

    def body(self, span: int, forms: list[Form], use: Use, may_lack_else: bool = False) -> Sequence:
        """The forms in order, with the value of the last. `may_lack_else` chooses the hint for a dropped value."""
        nodes = [self.statement(form, may_lack_else) for form in forms[:-1]]
        if forms and use:
            nodes.append(self._covered(forms[-1], use))
        elif forms and forms[-1].kinds != k.NIL:  # A last `nil` says that there is nothing to do, as in (? c (f) nil).
            nodes += [self.statement(forms[-1], may_lack_else), tree.nil(span)]
        else:
            nodes.append(tree.nil(span))
        body = Sequence(span, nodes)
        for position, form in enumerate(forms) if self.context.unit.debug else ():
            self.note_statement(body, position, form)
        return body

    def note_statement(self, body: Sequence, position: int, form: Form) -> None:
        """For the debug variant, records that a node of the body is this form."""
        if debug := self.context.unit.debug:
            debug.note_statement(form.span)
            body.statements = body.statements or {}
            body.statements[position] = form.span

    def statement(self, form: Form, may_lack_else: bool = False) -> Node:
        """A form whose value is dropped. It is an error if the form does nothing else."""
        node = self._covered(form, False)
        named = self.find(form.items[0] if form.head else form)
        self.context.dropped.check(form, named, may_lack_else)
        return node

    def _covered(self, form: Form, use: Use = True) -> Node:
        """A form of a body, or a condition. If coverage is counted, it gets a counter."""
        node = self.form(form, use)
        if coverage := self.context.unit.coverage:
            coverage.list_statement(form.span)
            coverage.note_start(node, form.span)
        return node

    def form(self, form: Form, use: Use = True) -> Node:
        """Resolves any form. An error is reported here, so that the forms around it are still checked."""
        try:
            if form.kinds:
                return Literal(form.span, form.kinds, form.value)
            if form.name in ("break", "continue"):
                if not self._loops:
                    raise syntax_error(form.span, f"{form.name} is outside a loop")
                return Leave(form.span, form.name, tree.nil(form.span))
            if form.name:
                return self.value_of(form.span, self.symbol(form))
            if form.bracket == "[":
                return self.make_list(form.span, [self._argument(item) for item in form.items])
            if form.bracket == "{":
                if len(form.items) % 2:
                    raise syntax_error(form.span, "a map needs a value after each key")
                return self.make_map(form.span, [self.form(item) for item in form.items])
            return _SPECIAL_FORMS.get(form.head, Resolver._call)(self, form, use)
        except Problem as problem:
            self.context.unit.report(problem)
            return tree.nil(form.span)

    @contextmanager
    def _branching(self, loops: int = 0) -> Iterator[None]:
        """What is resolved inside may be skipped, and is within that many more loops."""
        self.branches += 1
        self._loops += loops
        yield
        self._loops -= loops
        self.branches -= 1

    def _argument(self, form: Form) -> Node:
        if form.head == "disp":
            return Spread(form.span, self.form(_expect(form, (1,), "(disp list)")[0]))
        return self.form(form)

    def _call(self, form: Form, use: Use) -> Node:
        if form.head in RESERVED:
            hint = f"write {form.head} without brackets" if form.head in ("break", "continue") else None
            raise syntax_error(form.span, f"({form.head} ...) cannot stand here", hint)
        symbol = self.find(form.items[0])
        head = symbol if isinstance(symbol, Function | Builtin) else self._argument(form.items[0])
        return self.call(form.span, head, [self._argument(item) for item in form.items[1:]], use)

    def _named(self, form: Form, shape: str) -> tuple[Variable, Form]:
        name, operand = _expect(form, (2,), shape)
        plain_name(name)
        return self.declared(name, form.span), operand

    def _let(self, form: Form, use: Use) -> Node:
        variable, value = self._named(form, "(let name value)")
        return self.let(form.span, variable, self.form(value))

    def _set(self, form: Form, use: Use) -> Node:
        items = _expect(form, (2, 3), "(set name value) or (set container key value)")
        if len(items) == 3:
            return self.apply(form.span, "%set", *[self.form(item) for item in items], label="set")
        if items[0].head == "at":
            parts = [self.form(item) for item in (*_expect(items[0], (2,), "(at container key)"), items[1])]
            return Sequence(form.span, [self.apply(form.span, "%set", *parts, label="set"), tree.nil(form.span)])
        plain_name(items[0])
        return self.assign(form.span, self.assignable(items[0], form.span), self.form(items[1]))

    def _cpy(self, form: Form, use: Use) -> Node:
        shape = "(cpy value) or (cpy name value)"
        operands = _expect(form, (1, 2), shape)
        copy = self.apply(form.span, "%cpy", self.form(operands[-1]))
        if len(operands) == 1:
            return copy
        variable, _ = self._named(form, shape)
        return self.let(form.span, variable, copy)

    def _ref(self, form: Form, use: Use) -> Node:
        variable, operand = self._named(form, "(ref name variable)")
        referent = self.find(operand)
        if isinstance(referent, Variable) and referent.role != "constant" and variable.link:
            return self.refer(form.span, variable, referent)
        return self.let(form.span, variable, self.form(operand))

    def _restrict(self, form: Form, use: Use) -> Node:
        variable, type = self._named(form, "(restrict name type)")
        if not variable.restriction:
            raise Problem(form.span, "")
        return self.write(
            form.span, variable.restriction, self.apply(form.span, "%type", self.form(type), label="restrict")
        )

    def _dim(self, form: Form, use: Use) -> Node:
        variable, _ = self._named(form, "(dim name type)")
        return self.reset(form.span, variable)

    def _define(self, form: Form, use: Use) -> Node:
        if not self.function.is_top_level or self._loops:
            raise syntax_error(form.span, "define stands only at the top level or in a module, and in no loop")
        variable, value = self._named(form, "(define name value)")
        return self.write(form.span, variable, self.form(value))

    def _closure(self, form: Form, name: Form | None, forms: list[Form]) -> Node:
        function = Function(plain_name(name) if name else "function", form.span, self.function)
        function.is_result_used = True
        self.context.number(function)
        define(self.context, function, self.scope, name, forms)
        return tree.Closure(form.span, function)

    def _function(self, form: Form, use: Use) -> Node:
        items = _expect(form, _at_least(1), "(function [parameters] body)")
        if items[0].bracket:
            return self._closure(form, None, items)
        return self._closure(form, items[0], items[1:])

    def _defunc(self, form: Form, use: Use) -> Node:
        name, *rest = _expect(form, _at_least(2), f"({form.head} name [parameters] body)")
        closure = self._closure(form, name, rest)
        return self.let(form.span, self.declared(name, form.span), closure)

    def _return(self, form: Form, use: Use) -> Node:
        items = _expect(form, (0, 1), "(return value) or (return)")
        if self.function.is_top_level:
            raise syntax_error(form.span, "return is outside a function")
        return Leave(form.span, "return", self._returned(form.span, self.body(form.span, items, self._result_use)))

    def _do(self, form: Form, use: Use) -> Node:
        return self.body(form.span, form.items[1:], use)

    def _choice(self, form: Form, use: Use) -> Node:
        condition, *arms = _expect(form, (2, 3), "(? condition value) or (? condition value otherwise)")
        test = self.form(condition)
        with self._branching():
            return If(form.span, [(test, self.body(form.span, arms[:1], use))], self.body(form.span, arms[1:], use))

    def _if(self, form: Form, use: Use) -> Node:
        clauses: list[list[Form]] = []
        for item in form.items:
            if item.name in ("elsif", "else") and clauses[-1][0].name == "else":
                raise syntax_error(form.span, f"{item.name} cannot follow else")
            if item.name in ("elsif", "else") or not clauses:
                clauses.append([])
            clauses[-1].append(item)
        otherwise = clauses.pop()[1:] if clauses[-1][0].name == "else" else []
        if any(len(clause) < 2 for clause in clauses):
            raise syntax_error(form.span, "if and elsif need a condition")
        with self._branching():
            arms = [self._arm(form.span, clause, use, not otherwise and clause is clauses[-1]) for clause in clauses]
            return If(form.span, arms, self.body(form.span, otherwise, use))

    def _arm(self, span: int, clause: list[Form], use: Use, is_last: bool) -> tuple[Node, Node]:
        """The condition and the body of an `if` or `elsif` clause. No branch follows one that `is_last`."""
        _, test, *forms = clause
        if forms and forms[0].name == "then":
            del forms[0]
        condition = self._covered(test)
        if self.context.unit.debug and clause[0].name == "elsif":  # It is a step of its own.
            condition = Sequence(test.span, [condition])
            self.note_statement(condition, 0, test)
        body = self.body(span, forms, use, may_lack_else=len(forms) > 1)
        if is_last and len(forms) == 2:  # The shape of other Lisps' (if c a b).
            first, second = forms
            self.context.dropped.check_reached(first, self.find(first.items[0]) if first.head else None, second)
            if use and first.head and first.head not in RESERVED:
                self.context.dropped.suspect(first, body.nodes[0])
        return condition, body

    def _logical(self, form: Form, use: Use) -> Node:
        with self._branching():
            return tree.Logical(form.span, form.head, [self.form(item) for item in form.items[1:]])

    def _loop(self, form: Form, use: Use) -> Node:
        span = form.span
        with self._branching(loops=1):
            return Loop(span, Literal(span, k.TRUE, 1), self.body(span, form.items[1:], False), tree.nil(span))

    def _while(self, form: Form, use: Use) -> Node:
        span = form.span
        if len(form.items) < 2:
            raise syntax_error(span, "while needs a condition")
        _, test, *body = form.items
        with self._branching(loops=1):
            return Loop(span, self._covered(test), self.body(span, body, False), tree.nil(span))

    def _for(self, form: Form, use: Use) -> Node:
        span, items = form.span, form.items
        is_range = len(items) > 4 and items[4].name == "to"
        if len(items) < (6 if is_range else 4) or items[2].name != "in":
            shapes = "(for name in first to last body) or (for name in items body)"
            raise syntax_error(span, f"this form is written {shapes}")
        plain_name(items[1])
        variable = self.declared(items[1], span)
        if is_range:
            return self._for_range(span, variable, (items[3], items[5]), items[6:])
        return self._for_each(span, variable, items[3], items[4:])

    def _for_range(self, span: int, variable: Variable, ends: tuple[Form, Form], forms: list[Form]) -> Node:
        steps: list[Node] = []
        values = [self.temporary(self.form(end), steps) for end in ends]
        first, last = (self.temporary(self.apply(span, "%integer", value, label="for"), steps) for value in values)
        steps.append(self.let(span, variable, first))
        with self._branching(loops=1):
            test = self.apply(span, "<=", self.value_of(span, variable), last, label="for")
            body = self.body(span, forms, False)
            following = self.apply(span, "inc", self.value_of(span, variable), tree.integer(span, 1), label="for")
            return Sequence(span, [*steps, Loop(span, test, body, self.let(span, variable, following))])

    def _for_each(self, span: int, variable: Variable, container: Form, forms: list[Form]) -> Node:
        steps: list[Node] = []
        sequence = self.temporary(self.apply(span, "%sequence", self.form(container), label="for"), steps)
        index = Variable("", self.function)
        steps.append(self.write(span, index, tree.integer(span, 0)))
        with self._branching(loops=1):
            test = self.apply(span, "<", self.read(span, index), self.apply(span, "size", sequence))
            fetch = self.let(span, variable, self.apply(span, "at", sequence, self.read(span, index)))
            body = Sequence(span, [fetch, self.body(span, forms, False)])
            step = self.write(span, index, self.apply(span, "%next", self.read(span, index)))
        return Sequence(span, [*steps, Loop(span, test, body, step)])

    def _p(self, form: Form, use: Use) -> Node:
        span = form.span
        steps: list[Node] = []
        for item in form.items[1:]:
            symbol = None if is_member(item.name) else self.find(item)
            is_named = isinstance(symbol, Variable) and symbol.role != "constant"
            value = self.temporary(self.form(item), steps)
            if is_named:
                steps += self.writes(span, [tree.text(span, f"{item.name}("), value, tree.text(span, ")\n")])
            else:
                steps += self.writes(span, [value, tree.text(span, "\n")])
        return Sequence(span, [*steps, tree.nil(span)])


def _parameter(form: Form) -> tuple[Form, Form | None]:
    if form.bracket != "(":
        return form, None
    if len(form.items) != 3 or form.items[1].name != ":":
        raise syntax_error(form.span, "a parameter with a type is written (name : Type)")
    return form.items[0], form.items[2]


_SPECIAL_FORMS: dict[str, Callable[[Resolver, Form, Use], Node]] = {
    "let": Resolver._let,
    "set": Resolver._set,
    "cpy": Resolver._cpy,
    "ref": Resolver._ref,
    "restrict": Resolver._restrict,
    "dim": Resolver._dim,
    "define": Resolver._define,
    "function": Resolver._function,
    "defunc": Resolver._defunc,
    "defun": Resolver._defunc,
    "return": Resolver._return,
    "do": Resolver._do,
    "?": Resolver._choice,
    "if": Resolver._if,
    "and": Resolver._logical,
    "or": Resolver._logical,
    "loop": Resolver._loop,
    "while": Resolver._while,
    "for": Resolver._for,
    "p": Resolver._p,
}
