"""The tree that the parser builds: the program as written."""

from __future__ import annotations

from ...base.source import Span
from ..nodes import node


@node
class Node:
    span: Span


@node
class Literal(Node):
    value: int | float | bool | bytes


@node
class Name(Node):
    name: str


@node
class Unary(Node):
    operator: str
    operand: Node


@node
class Binary(Node):
    operator: str
    left: Node
    right: Node


@node
class Conditional(Node):
    condition: Node
    if_true: Node
    if_false: Node


@node
class Assignment(Node):
    operator: str  # Without its "=": "" for a plain one.
    target: Node
    value: Node


@node
class Step(Node):
    operator: str  # "+" or "-".
    target: Node
    postfix: bool


@node
class Index(Node):
    array: Node
    index: Node


@node
class Member(Node):
    owner: Node
    field: Name


@node
class Call(Node):
    function: Name
    arguments: list[Node]


@node
class TypeName(Node):
    name: str
    views: int  # How many [] follow it.


@node
class New(Node):
    element: TypeName
    sizes: list[Node]


@node
class Braces(Node):
    items: list[Node]


@node
class Declarator(Node):
    """One variable, constant, field or parameter."""

    type: TypeName
    name: str
    dimensions: list[Node | None]
    value: Node | None


@node
class Variables(Node):
    declarators: list[Declarator]
    keyword: str  # "", "const" or "extern".


@node
class Block(Node):
    statements: list[Node]


@node
class If(Node):
    arms: list[tuple[Node, Node]]  # A whole else-if chain: each condition with its body.
    otherwise: Node | None


@node
class Loop(Node):
    start: Node | None
    condition: Node | None
    step: Node | None
    body: Node
    tests_first: bool


@node
class RangeFor(Node):
    variable: Declarator
    array: Node
    body: Node


@node
class Group(Node):
    labels: list[tuple[Node, Node]]  # Both ends of each range; none for `default`.
    statements: list[Node]


@node
class Switch(Node):
    subject: Node
    groups: list[Group]


@node
class Leave(Node):
    keyword: str  # "break", "continue" or "return".
    value: Node | None


@node
class Assert(Node):
    condition: Node
    message: Node | None


@node
class Function(Node):
    name: str
    parameters: list[Declarator]
    result: TypeName | None
    body: Block | None  # None for an extern.


@node
class Struct(Node):
    name: str
    fields: list[Declarator]


@node
class Enum(Node):
    name: str
    members: list[tuple[Name, Node | None]]


@node
class Import(Node):
    path: str


def left_spine(expression: Binary) -> list[Binary]:
    """The operators of `a + b + c ...`, innermost first, so that a long chain needs no recursion."""
    spine = [expression]
    while isinstance(spine[-1].left, Binary):
        spine.append(spine[-1].left)
    return spine[::-1]
