"""The program as a tree, with its names resolved and its many forms reduced to a few nodes.

`for` is a `Loop` over hidden variables, `(+ a b c)` is two `Apply` nodes, and a reference is an `If` over the variables
that it may stand for, if they are few. Scopes map names to the variables and functions here.
Inference fills in each node's `kinds`.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...base.source import Span
from .cases import Builtin
from .kinds import INTEGER, NIL, STRING, TYPE, Kinds, Type
from .reader import Constant, Form


class KindSet:
    """All that may ever be in one place, and the functions whose inference depends on it."""

    __slots__ = ("kinds", "readers")

    def __init__(self) -> None:
        self.kinds: Kinds = 0
        self.readers: dict[Function, None] = {}


class Variable:
    """A variable of the program, or a hidden one.

    It lives in registers unless a second function uses it. Then it is a global, a cell, or a closure's copy.
    """

    def __init__(self, name: str = "", owner: Function | None = None, scope: Scope | None = None) -> None:
        self.name = name
        self.owner = owner  # At the top level: the first function that uses it.
        self.scope = scope
        self.is_global = owner is None
        self.span: Span = 0
        self.role = "variable"  # Or "constant", "static", "temporary"; "parameter" and "restricted" may yet change.
        self.static_type: Type | None = None
        self.link: Variable | None = None  # Of a reference: the number of the variable that it stands for, or nil.
        self.accessor: Variable | None = None  # Of an indirect reference: the closure that reaches that variable.
        self.referents: list[Form] = []  # What its `ref` forms name.
        self.restriction: Variable | None = None  # Holds the type that `restrict` gave it, or nil.
        self.restrictions: list[Form] = []  # What its `restrict` forms name.
        self.since = 0  # The first entry of a REPL session that sees it.

        self.is_shared = False  # More than one function uses it.
        self.holds_new_literal = False  # A temporary for a list or a map that is being filled with its items.
        self.may_be_loaded = False  # `VM.load` may assign it too.
        self.is_assigned = False  # Certain to have been assigned, by the point that resolving has reached.
        self.is_read_early = False  # By another function, before it is settled.
        self.values: list[Node | None] = []  # What is assigned to it; None for an argument.

        self.stored = KindSet()  # All that it may hold, where inference does not follow the flow.
        self.read_kinds: Kinds = 0  # What its registers must be able to hold.

    @property
    def is_copied(self) -> bool:
        """Whether closures hold copies of it, because it never changes once one sees it."""
        return self.is_shared and not self.is_global and len(self.values) == 1 and not self.is_read_early

    @property
    def in_memory(self) -> bool:
        """Whether it is a global's datum or a cell."""
        return self.is_shared and not self.is_copied


class Function:
    """A function of the program or of the library, or a run of top-level forms."""

    def __init__(self, name: str, span: Span, parent: Function | None = None) -> None:
        self.name = name
        self.span = span
        self.parent = parent
        self.parameters: list[Variable] = []
        self.parameter_names: list[str] = []  # As the source has them. The variables above are hidden ones.
        self.itself: Variable | None = None  # Holds the closure, if the body names it.
        self.locals: list[Variable] = []
        self.captures: dict[Variable, int] = {}  # Each with its position in the closure.
        self.body: Node = Literal(span, NIL, 0)
        self.source: tuple[Form, Scope] | None = None  # Of a top-level function, until it is resolved.
        self.is_static = parent is None  # Its value exists from the start.
        self.is_top_level = False  # It is a run of top-level forms.
        self.since = 0
        self.is_result_used = False
        self.tail_calls: list[Function] = []  # Their results are used if this one's is.

        self.arguments: list[KindSet] = []
        self.result = KindSet()
        self.is_hot = False  # It may be called often.
        self.may_repeat = False  # It, or something that it calls, has a loop or recurses.
        self.is_untyped = False  # Inference gave up on it; see budget.py.

    @property
    def takes_closure(self) -> bool:
        """Whether it needs its own closure, as a hidden first argument."""
        return bool(self.captures or self.itself)


Symbol = Variable | Function | Builtin | Type  # What a name may stand for.


class Scope:
    """A file, a module or a function body. `since` counts the entries of a REPL session, and is 0 elsewhere."""

    def __init__(self, parent: Scope | None, function: Function | None = None) -> None:
        self.parent = parent
        self.function = function
        self.names: dict[str, Symbol] = {}
        self.modules: dict[str, Scope] = {}
        self.imports: list[tuple[Scope, int]] = []
        self.label = ""  # In the prelude: the built-in that errors name.

    def outward(self) -> Iterator[Scope]:
        """This scope and those around it, the innermost first."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def own(self, name: str) -> Symbol | None:
        """What this scope itself declares under the name."""
        return self.names.get(name)

    def lookup(self, name: str, since: int) -> Symbol | None:
        """What a name, or `Module.name`, means here in the REPL entry `since`."""
        for scope in self.outward():
            symbol = scope.own(name)
            if symbol and not (isinstance(symbol, Variable | Function) and symbol.since > since):
                return symbol
            for imported, imported_since in reversed(scope.imports):
                if imported_since <= since and (symbol := imported.own(name)):
                    return symbol
        module, _, member = name.partition(".")
        found = self.module(module) if member else None
        return found.own(member) if found else None

    def module(self, name: str) -> Scope | None:
        """The module that a name means here."""
        for scope in self.outward():
            for each in (scope, *(imported for imported, _ in reversed(scope.imports))):
                if name in each.modules:
                    return each.modules[name]
        return None

    def visible_names(self) -> list[str]:
        """All that could be named here, for the hint of an error."""
        scopes = [each for scope in self.outward() for each in (scope, *(imported for imported, _ in scope.imports))]
        members = [
            f"{name}.{member}" for each in scopes for name, module in each.modules.items() for member in module.names
        ]
        return [name for name in (*(name for each in scopes for name in each.names), *members) if name[0] != "%"]


class Node:
    """An expression. Its kinds are 0 if it is never reached, or never yields."""

    __slots__ = ("kinds", "span")

    def __init__(self, span: Span) -> None:
        self.span = span
        self.kinds: Kinds = 0

    def children(self) -> list[Node]:
        """The nodes directly inside this one, in the order in which they are first evaluated."""
        return []


class Literal(Node):
    """A constant. Its kinds are known from the start."""

    __slots__ = ("value",)

    def __init__(self, span: Span, kinds: Kinds, value: Constant) -> None:
        self.span = span
        self.kinds = kinds
        self.value = value


class Read(Node):
    """The value of a variable. If it `is_early`, it may come before the first assignment."""

    __slots__ = ("is_early", "variable")

    def __init__(self, span: Span, variable: Variable, is_early: bool = False) -> None:
        super().__init__(span)
        self.variable, self.is_early = variable, is_early


class Assign(Node):
    """Stores into a variable, and yields nil."""

    __slots__ = ("value", "variable")

    def __init__(self, span: Span, variable: Variable, value: Node) -> None:
        super().__init__(span)
        self.variable, self.value = variable, value

    def children(self) -> list[Node]:
        return [self.value]


class Sequence(Node):
    """Evaluates its nodes in order, and yields the last."""

    __slots__ = ("nodes", "statements")

    def __init__(self, span: Span, nodes: list[Node]) -> None:
        super().__init__(span)
        self.nodes = nodes
        self.statements: dict[int, Span] | None = None  # For the debug variant: the forms' spans, by position.

    def children(self) -> list[Node]:
        return self.nodes


class If(Node):
    """Yields the body of the first arm whose condition holds, or else `otherwise`."""

    __slots__ = ("arms", "otherwise")

    def __init__(self, span: Span, arms: list[tuple[Node, Node]], otherwise: Node) -> None:
        super().__init__(span)
        self.arms, self.otherwise = arms, otherwise

    def children(self) -> list[Node]:
        return [*(part for arm in self.arms for part in arm), self.otherwise]


class Logical(Node):
    """`and`, `or`, or `not` of one operand."""

    __slots__ = ("operands", "operator")

    def __init__(self, span: Span, operator: str, operands: list[Node]) -> None:
        super().__init__(span)
        self.operator, self.operands = operator, operands

    def children(self) -> list[Node]:
        return self.operands


class Is(Node):
    """Whether the value is of a type that is known."""

    __slots__ = ("type", "value")

    def __init__(self, span: Span, value: Node, type: Type) -> None:
        super().__init__(span)
        self.value, self.type = value, type

    def children(self) -> list[Node]:
        return [self.value]


class Check(Node):
    """The value, which must be of the type. `subject` says what it is, for the error."""

    __slots__ = ("subject", "type", "value")

    def __init__(self, span: Span, value: Node, type: Type, subject: str) -> None:
        super().__init__(span)
        self.value, self.type, self.subject = value, type, subject

    def children(self) -> list[Node]:
        return [self.value]


class Loop(Node):
    """While the condition holds, runs the body and then the step. `continue` goes to the step."""

    __slots__ = ("body", "condition", "head", "may_peel", "step")

    def __init__(self, span: Span, condition: Node, body: Node, step: Node) -> None:
        super().__init__(span)
        self.condition, self.body, self.step = condition, body, step
        self.head: dict[Variable, Kinds] | None = None  # What the variables may hold when a trip starts.
        self.may_peel = True

    def children(self) -> list[Node]:
        return [self.condition, self.body, self.step]


class Leave(Node):
    """`break`, `continue` or `return`."""

    __slots__ = ("keyword", "value")

    def __init__(self, span: Span, keyword: str, value: Node) -> None:
        super().__init__(span)
        self.keyword, self.value = keyword, value

    def children(self) -> list[Node]:
        return [self.value]


class Apply(Node):
    """One step of a built-in. An error names it by `label`."""

    __slots__ = ("arguments", "arguments_assign", "builtin", "label", "site")

    def __init__(self, span: Span, builtin: Builtin, arguments: list[Node], label: str) -> None:
        super().__init__(span)
        self.builtin, self.arguments, self.label = builtin, arguments, label
        self.arguments_assign = False  # Whether evaluating them may change a variable in registers.
        self.site = 0  # Numbers the places that make lists and maps, or need a prelude of their own.

    @property
    def builds_literal(self) -> bool:
        """Whether it adds an item to a literal that is not yet complete."""
        target = self.arguments[0] if self.arguments else None
        return isinstance(target, Read) and target.variable.holds_new_literal

    def children(self) -> list[Node]:
        return self.arguments


class Call(Node):
    """A call of a function or of a value. If it spreads, its one argument is the list of them."""

    __slots__ = ("arguments", "arguments_assign", "head", "is_untyped", "spreads")

    def __init__(self, span: Span, head: Node, arguments: list[Node], spreads: bool = False) -> None:
        super().__init__(span)
        self.head, self.arguments, self.spreads = head, arguments, spreads
        self.arguments_assign = False  # As of an Apply.
        self.is_untyped = False  # It may call any function, and passes each argument as a value of any kind.

    @property
    def static_target(self) -> Function | Builtin | None:
        """The top-level function or the built-in that the head names, if it does."""
        return self.head.target if isinstance(self.head, Closure) and self.head.target.is_static else None

    def children(self) -> list[Node]:
        return [self.head, *self.arguments]


class Closure(Node):
    """A function or a built-in as a value."""

    __slots__ = ("target",)

    def __init__(self, span: Span, target: Function | Builtin) -> None:
        super().__init__(span)
        self.target = target


class Result(Node):
    """The last thing that a function does, which matters only if something uses that function's result."""

    __slots__ = ("function", "value")

    def __init__(self, span: Span, function: Function, value: Node) -> None:
        super().__init__(span)
        self.function, self.value = function, value

    def children(self) -> list[Node]:
        return [self.value]


def walk(root: Node) -> Iterator[Node]:
    """The node and all inside it, but not the bodies of closures."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += node.children()


def nil(span: Span) -> Literal:
    """The literal nil."""
    return Literal(span, NIL, 0)


def integer(span: Span, value: int) -> Literal:
    """An integer literal."""
    return Literal(span, INTEGER, value)


def text(span: Span, value: str) -> Literal:
    """A string literal."""
    return Literal(span, STRING, value.encode())


def type_value(span: Span, type: Type) -> Literal:
    """A type as a value."""
    return Literal(span, TYPE, type.number)
