"""The tree that the parser builds: the program as written, with no name or type resolved.

The nodes are plain classes with slots. Generating their `__init__`, even without `dataclasses`, would add 1.5 ms to
each compilation for this tree and the typed one. Each sets its inherited fields itself, which saves a call per node.
"""

from __future__ import annotations

from ...base.source import Span


class Node:
    """Any part of the program, with its place in the source."""

    __slots__ = ("span",)

    def __init__(self, span: Span) -> None:
        self.span = span


class Literal(Node):
    __slots__ = ("value",)

    def __init__(self, span: Span, value: int | float | bool | bytes) -> None:
        self.span = span
        self.value = value


class Interpolation(Node):
    """`f"..."`."""

    __slots__ = ("parts",)

    def __init__(self, span: Span, parts: list[Node]) -> None:
        self.span = span
        self.parts = parts  # Each is a Literal or a Formatted.


class Formatted(Node):
    """`{value:spec}` in `f"..."`."""

    __slots__ = ("sizes", "spec", "value")

    def __init__(self, span: Span, value: Node, spec: str, sizes: list[Node]) -> None:
        self.span = span
        self.value = value
        self.spec = spec
        self.sizes = sizes  # The expressions that are nested in the spec.


class Name(Node):
    __slots__ = ("name",)

    def __init__(self, span: Span, name: str) -> None:
        self.span = span
        self.name = name


class Unary(Node):
    __slots__ = ("operand", "operator")

    def __init__(self, span: Span, operator: str, operand: Node) -> None:
        self.span = span
        self.operator = operator
        self.operand = operand


class Binary(Node):
    __slots__ = ("left", "operator", "right")

    def __init__(self, span: Span, operator: str, left: Node, right: Node) -> None:
        self.span = span
        self.operator = operator
        self.left = left
        self.right = right


class Conditional(Node):
    __slots__ = ("condition", "if_false", "if_true")

    def __init__(self, span: Span, condition: Node, if_true: Node, if_false: Node) -> None:
        self.span = span
        self.condition = condition
        self.if_true = if_true
        self.if_false = if_false


class Assignment(Node):
    __slots__ = ("operator", "target", "value")

    def __init__(self, span: Span, operator: str, target: Node, value: Node) -> None:
        self.span = span
        self.operator = operator  # Without its "=": "" for a plain one.
        self.target = target
        self.value = value


class Step(Node):
    """`++` or `--`."""

    __slots__ = ("operator", "postfix", "target")

    def __init__(self, span: Span, operator: str, target: Node, postfix: bool) -> None:
        self.span = span
        self.operator = operator  # "+" or "-".
        self.target = target
        self.postfix = postfix


class Index(Node):
    __slots__ = ("array", "index")

    def __init__(self, span: Span, array: Node, index: Node) -> None:
        self.span = span
        self.array = array
        self.index = index


class Member(Node):
    __slots__ = ("field", "owner")

    def __init__(self, span: Span, owner: Node, field: Name) -> None:
        self.span = span
        self.owner = owner
        self.field = field


class Call(Node):
    """`name(arguments)`, or `name<type_arguments>(arguments)`."""

    __slots__ = ("arguments", "function", "type_arguments")

    def __init__(
        self, span: Span, function: Name, arguments: list[Node], type_arguments: tuple[TypeName, ...] = ()
    ) -> None:
        self.span = span
        self.function = function
        self.arguments = arguments
        self.type_arguments = type_arguments


class MethodCall(Node):
    """`owner.name(arguments)`: a call of a method, or of a field that holds a function."""

    __slots__ = ("arguments", "method", "owner", "type_arguments")

    def __init__(
        self, span: Span, owner: Node, method: Name, arguments: list[Node], type_arguments: tuple[TypeName, ...] = ()
    ) -> None:
        self.span = span
        self.owner = owner
        self.method = method
        self.arguments = arguments
        self.type_arguments = type_arguments


class ValueCall(Node):
    """A call of what an expression gives, such as `steps[i](x)`."""

    __slots__ = ("arguments", "callee")

    def __init__(self, span: Span, callee: Node, arguments: list[Node]) -> None:
        self.span = span
        self.callee = callee
        self.arguments = arguments


class TypeName(Node):
    """A type as it is written before a name.

    A function type has the name "function". Its `arguments` are the types of its parameters, and then its result's.
    """

    __slots__ = ("arguments", "is_char", "name", "views")

    def __init__(self, span: Span, name: str, views: int, arguments: tuple[TypeName, ...] = ()) -> None:
        self.span = span
        self.name = name
        self.views = views  # How many [] follow it.
        self.arguments = arguments  # Those in <>.
        self.is_char = False  # Whether an int is written `char`.


class NewObject(Node):
    """`new T`, `new T{items}` or `new T(arguments)`."""

    __slots__ = ("arguments", "braces", "type")

    def __init__(self, span: Span, type: TypeName, braces: Braces | None, arguments: list[Node]) -> None:
        self.span = span
        self.type = type
        self.braces = braces
        self.arguments = arguments


class New(Node):
    """`new T[n][m]`."""

    __slots__ = ("element", "sizes")

    def __init__(self, span: Span, element: TypeName, sizes: list[Node]) -> None:
        self.span = span
        self.element = element
        self.sizes = sizes


class Braces(Node):
    """Items in braces, such as `{1, 2}`. They take their type from the place where they stand."""

    __slots__ = ("items",)

    def __init__(self, span: Span, items: list[Node]) -> None:
        self.span = span
        self.items = items


class Declarator(Node):
    """One variable, constant, field or parameter."""

    __slots__ = ("dimensions", "name", "type", "value")

    def __init__(
        self, span: Span, type: TypeName, name: str, dimensions: list[Node | None], value: Node | None
    ) -> None:
        self.span = span
        self.type = type
        self.name = name
        self.dimensions = dimensions
        self.value = value


class Variables(Node):
    """A declaration of one or more variables or constants."""

    __slots__ = ("declarators", "keyword")

    def __init__(self, span: Span, declarators: list[Declarator], keyword: str) -> None:
        self.span = span
        self.declarators = declarators
        self.keyword = keyword  # "", "const" or "extern".


class Block(Node):
    __slots__ = ("closing", "statements")

    def __init__(self, span: Span, statements: list[Node], closing: Span) -> None:
        self.span = span
        self.statements = statements
        self.closing = closing  # Its `}`, or where that is missing.


class If(Node):
    __slots__ = ("arms", "otherwise")

    def __init__(self, span: Span, arms: list[tuple[Node, Node]], otherwise: Node | None) -> None:
        self.span = span
        self.arms = arms  # A whole else-if chain: each condition with its body.
        self.otherwise = otherwise


class Loop(Node):
    """A `while`, a `do`, or a `for` of three parts."""

    __slots__ = ("body", "condition", "start", "step", "tests_first")

    def __init__(
        self, span: Span, start: Node | None, condition: Node | None, step: Node | None, body: Node, tests_first: bool
    ) -> None:
        self.span = span
        self.start = start
        self.condition = condition
        self.step = step
        self.body = body
        self.tests_first = tests_first


class RangeFor(Node):
    """`for (T x : array)`, or with a `second` variable `for (K k, V v : map)`."""

    __slots__ = ("array", "body", "second", "variable")

    def __init__(self, span: Span, variable: Declarator, second: Declarator | None, array: Node, body: Node) -> None:
        self.span = span
        self.variable = variable
        self.second = second
        self.array = array
        self.body = body


class Group(Node):
    """The statements after one `case` or `default`."""

    __slots__ = ("labels", "statements")

    def __init__(self, span: Span, labels: list[tuple[Node, Node]], statements: list[Node]) -> None:
        self.span = span
        self.labels = labels  # Both ends of each range; none for `default`.
        self.statements = statements


class Switch(Node):
    __slots__ = ("closing", "groups", "subject")

    def __init__(self, span: Span, subject: Node, groups: list[Group], closing: Span) -> None:
        self.span = span
        self.subject = subject
        self.groups = groups
        self.closing = closing


class Leave(Node):
    __slots__ = ("keyword", "value")

    def __init__(self, span: Span, keyword: str, value: Node | None) -> None:
        self.span = span
        self.keyword = keyword  # "break", "continue" or "return".
        self.value = value


class Assert(Node):
    __slots__ = ("condition", "message")

    def __init__(self, span: Span, condition: Node, message: Node | None) -> None:
        self.span = span
        self.condition = condition
        self.message = message


class Lost(Node):
    """What `tolerant.py` has made of a statement with a syntax error. Only an editor's tree has these."""

    __slots__ = ("statements",)

    def __init__(self, span: Span, statements: list[Node]) -> None:
        self.span = span
        self.statements = statements


class Function(Node):
    """A function or a method. In an expression it is anonymous, and its name is empty."""

    __slots__ = ("body", "name", "parameters", "result", "type_parameters")

    def __init__(
        self, span: Span, name: str, type_parameters: list[str], parameters: list[Declarator], result: TypeName | None
    ) -> None:
        self.span = span
        self.name = name
        self.type_parameters = type_parameters
        self.parameters = parameters
        self.result = result
        self.body: Block | None = None  # An extern has none.


class Struct(Node):
    """A struct or a class."""

    __slots__ = ("closing", "fields", "is_class", "methods", "name", "type_parameters")

    def __init__(self, span: Span, name: str, is_class: bool, type_parameters: list[str]) -> None:
        self.span = span
        self.name = name
        self.is_class = is_class
        self.type_parameters = type_parameters
        self.fields: list[Declarator] = []
        self.methods: list[Function] = []
        self.closing = span  # Its `}`, once that is parsed.


class Enum(Node):
    __slots__ = ("closing", "members", "name")

    def __init__(self, span: Span, name: str, members: list[tuple[Name, Node | None]], closing: Span) -> None:
        self.span = span
        self.name = name
        self.members = members
        self.closing = closing


class Import(Node):
    __slots__ = ("path",)

    def __init__(self, span: Span, path: str) -> None:
        self.span = span
        self.path = path


def left_spine(expression: Binary) -> list[Binary]:
    """The operators of `a + b + c ...`, innermost first, so that a long chain needs no recursion."""
    spine = [expression]
    while isinstance(spine[-1].left, Binary):
        spine.append(spine[-1].left)
    return spine[::-1]
