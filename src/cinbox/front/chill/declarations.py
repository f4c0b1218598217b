"""Finds the names that each scope declares.

A name holds from the start of its scope, so all are known before any form is resolved. The form that declares a
variable gives it its role, which decides what may assign it.
"""

from __future__ import annotations

from ...base.source import Span
from ..unit import Problem, Unit
from .reader import Form, syntax_error
from .tree import Function, Scope, Symbol, Variable

RESERVED = frozenset(
    "let set cpy ref dim restrict define defunc defun function return do ? if then elsif else and or loop while for "
    "in to break continue disp p module import -> :".split()
)
DEFINERS = ("defunc", "defun")
_ROLES = {
    **dict.fromkeys(("let", "cpy", "ref", "for", *DEFINERS), "variable"),
    **{"dim": "static", "define": "constant", "restrict": "restricted"},
}
_DESCRIPTIONS = {
    "variable": "a variable",
    "static": "a static variable, which only set assigns",
    "constant": "a constant",
}


def cannot_assign(span: Span, name: str, reason: str) -> Problem:
    """The problem to raise for a name that cannot be declared or assigned."""
    return Problem(span, f"Cannot assign {name}: {reason}")


def plain_name(form: Form) -> str:
    """The name that the form is. Raises a Problem if it is none, or is reserved."""
    if not form.name:
        raise syntax_error(form.span, "a name is needed here")
    if form.name in RESERVED:
        raise syntax_error(form.span, f"{form.name} is a reserved word, so it cannot be a name")
    return form.name


def is_member(name: str) -> bool:
    """Whether the name is written `Module.name`."""
    return "." in name[1:-1]


class Declarer:
    """Finds the names that forms give to a scope. A malformed form is left for the resolver to report."""

    def __init__(self, unit: Unit, scope: Scope, since: int = 0) -> None:
        self.unit = unit
        self.scope = scope
        self.since = since
        self.variables: list[Variable] = []  # Hidden ones too.
        self.functions: list[Function] = []  # Those that are hoisted.
        self.statics: list[tuple[Variable, Form]] = []  # With the type of each.

    def hoist(self, form: Form) -> Function:
        """Declares a top-level function, which exists from the start. Its body is resolved later."""
        name = form.items[1]
        function = Function(plain_name(name), form.span)
        function.source, function.since = (form, self.scope), self.since
        self.refuse_taken(name)
        self.scope.names[name.name] = function
        self.functions.append(function)
        return function

    def refuse_taken(self, name: Form) -> None:
        """Raises a Problem unless the name is free in this scope."""
        if is_member(name.name):
            raise cannot_assign(name.span, name.name, "a name with a dot is a member of a module")
        if name.name in self.scope.modules:
            raise cannot_assign(name.span, name.name, "it is a module")
        if symbol := self.scope.names.get(name.name):
            raise cannot_assign(name.span, name.name, f"it is already {describe(symbol)}")

    def declare(self, forms: list[Form]) -> None:
        """Declares the variables of these forms, but not those of the functions and modules inside them."""
        waiting = forms[::-1]
        while waiting:
            form = waiting.pop()
            head, items = form.head, form.items
            if head in _ROLES and len(items) > 2 and items[1].name and items[1].name not in RESERVED:
                try:
                    self._name(head, items[1], items[2])
                except Problem as problem:
                    self.unit.report(Problem(form.span, problem.message))
            if head not in ("function", "module", *DEFINERS):
                waiting += [item for item in reversed(items) if item.bracket]

    def variable(self, name: str = "", span: Span = 0) -> Variable:
        """A new variable of the scope. One without a name is hidden."""
        variable = Variable(name, self.scope.function, self.scope)
        variable.span, variable.since = span, self.since
        self.variables.append(variable)
        if name:
            self.scope.names[name] = variable
        return variable

    def _name(self, head: str, name: Form, operand: Form) -> None:
        if is_member(name.name) and head in ("let", "cpy", "for"):
            return
        role, variable = _ROLES[head], self.scope.names.get(name.name)
        if not isinstance(variable, Variable) or not _agree(variable, role):
            self.refuse_taken(name)
            variable = self.variable(name.name, name.span)
            variable.role = role
        elif variable.role in ("restricted", "parameter") and role != "restricted":
            variable.role = role
        if head == "dim":
            self.statics.append((variable, operand))
        elif head == "ref":
            variable.link = variable.link or self.variable()
            variable.accessor = variable.accessor or self.variable()
            variable.referents.append(operand)
        elif head == "restrict":
            variable.restriction = variable.restriction or self.variable()
            variable.restrictions.append(operand)


def _agree(variable: Variable, role: str) -> bool:
    """Whether a form that gives this role may name the existing variable."""
    if "constant" in (variable.role, role):
        return False
    return variable.role in (role, "restricted", "parameter") or role == "restricted"


def describe(symbol: Symbol) -> str:
    """What an error calls the symbol."""
    if isinstance(symbol, Variable):
        return _DESCRIPTIONS.get(symbol.role, "a variable")
    return "a function" if isinstance(symbol, Function) else "built in"
