"""The tree that the checker builds. Names, types and conversions are settled, so lowering only translates."""

from __future__ import annotations

from ...base.source import Span
from ...ir.model import Callee
from ..nodes import node
from .symbols import Function, Global, Local
from .types import Type


@node
class Statement:
    span: Span


@node
class Expression(Statement):
    type: Type


Items = list[tuple[int, Expression]]  # Values by their offset in an object that is otherwise default.


@node
class Literal(Expression):
    value: int | float | bytes | None  # None is the type's default.


@node
class Zero(Literal):
    """The integer 0 as written, which is also the null string and the null view."""


@node
class Read(Expression):
    variable: Local | Global


@node
class Element(Expression):
    array: Expression  # Or a string.
    index: Expression


@node
class Member(Expression):
    struct: Expression
    offset: int


@node
class Apply(Expression):
    """An intrinsic, or a function of the runtime or the host."""

    callee: Callee
    arguments: list[Expression]


@node
class Call(Expression):
    function: Function
    arguments: list[Expression]
    result: Local | None  # Where a struct result goes.


@node
class Word(Expression):
    """An array's address (0) or its length (1)."""

    array: Expression
    number: int


@node
class Recast(Expression):
    """The memory of an array or string seen another way, `scale` units to each of its elements."""

    array: Expression
    scale: int


@node
class Table(Expression):
    """A new array that holds `converted` for each `row` of an array."""

    array: Expression
    row: Local
    converted: Expression


@node
class New(Expression):
    sizes: list[Expression]
    items: Items


@node
class Logical(Expression):
    is_and: bool
    operands: list[Expression]


@node
class Choice(Expression):
    condition: Expression
    if_true: Expression
    if_false: Expression


@node
class Join(Expression):
    pieces: list[Expression]  # Strings and ints.


@node
class Print(Expression):
    groups: list[list[Expression]]  # Each is evaluated whole, then written.


@node
class SameFields(Expression):
    left: Expression
    right: Expression


@node
class Assign(Expression):
    target: Expression
    value: Expression


@node
class Update(Expression):
    """Locates `target`, evaluates `operand` into `given`, reads the target into `old`, and stores `combined`."""

    target: Expression
    operand: Expression | None
    given: Local | None
    old: Local
    combined: Expression
    yields_old: bool


@node
class Declare(Statement):
    variable: Local
    items: Items


@node
class If(Statement):
    arms: list[tuple[Expression, list[Statement]]]
    otherwise: list[Statement]


@node
class Loop(Statement):
    condition: Expression
    body: list[Statement]
    step: list[Statement]
    tests_first: bool


@node
class Switch(Statement):
    subject: Expression
    labels: list[tuple[int, int, int]]  # Low, high and the number of the group; the first match wins.
    default: int  # One past the groups if there is none.
    groups: list[list[Statement]]


@node
class Leave(Statement):
    keyword: str
    value: Expression | None


@node
class Assert(Statement):
    condition: Expression
    message: Expression | None
