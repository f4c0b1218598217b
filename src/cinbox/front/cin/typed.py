"""The tree that the checker builds, and that lowering translates to IR.

Every name is resolved to its symbol, every expression has its type, and every implicit conversion is a node. So
lowering decides nothing about the language, and reports no errors. `syntax.py` says why the classes are written out.
"""

from __future__ import annotations

from ...base.source import Span
from ...ir.intrinsics import Intrinsic
from ...ir.model import Callee
from .symbols import Change, Function, Global, Local
from .types import Type, in_memory


class Statement:
    """Any checked code, with its place in the source."""

    __slots__ = ("span",)

    def __init__(self, span: Span) -> None:
        self.span = span


class Expression(Statement):
    """Code that gives a value. It is a statement too."""

    __slots__ = ("type",)

    def __init__(self, span: Span, type: Type) -> None:
        self.span = span
        self.type = type


Items = list[tuple[int, Expression]]  # Values by their offset in an object that is otherwise default.


class Literal(Expression):
    __slots__ = ("value",)

    def __init__(self, span: Span, type: Type, value: int | float | bytes | None) -> None:
        self.span = span
        self.type = type
        self.value = value  # None is the type's default.


class Zero(Literal):
    """`null`, or the integer 0 as written, which is also the null string and the null view."""

    __slots__ = ()


class Read(Expression):
    """A variable, as a value or as the target of an assignment."""

    __slots__ = ("variable",)

    def __init__(self, span: Span, type: Type, variable: Local | Global) -> None:
        self.span = span
        self.type = type
        self.variable = variable


class Element(Expression):
    __slots__ = ("array", "index")

    def __init__(self, span: Span, type: Type, array: Expression, index: Expression) -> None:
        self.span = span
        self.type = type
        self.array = array  # Or a string.
        self.index = index


class Member(Expression):
    __slots__ = ("offset", "struct")

    def __init__(self, span: Span, type: Type, struct: Expression, offset: int) -> None:
        self.span = span
        self.type = type
        self.struct = struct
        self.offset = offset


class Apply(Expression):
    """An intrinsic, or a function of the runtime or the host."""

    __slots__ = ("arguments", "callee")

    def __init__(self, span: Span, type: Type, callee: Callee, arguments: list[Expression]) -> None:
        self.span = span
        self.type = type
        self.callee = callee
        self.arguments = arguments


class Call(Expression):
    """A call of a CIN function."""

    __slots__ = ("arguments", "function", "result")

    def __init__(
        self, span: Span, type: Type, function: Function, arguments: list[Expression], result: Local | None
    ) -> None:
        self.span = span
        self.type = type
        self.function = function
        self.arguments = arguments
        self.result = result  # Where a struct result goes.


class ValueCall(Expression):
    """A call of a function value."""

    __slots__ = ("arguments", "callee", "result")

    def __init__(
        self, span: Span, type: Type, callee: Expression, arguments: list[Expression], result: Local | None
    ) -> None:
        self.span = span
        self.type = type
        self.callee = callee
        self.arguments = arguments
        self.result = result  # Where a struct result goes.


class Closure(Expression):
    """A function as a value, with the variables that it captures."""

    __slots__ = ("function",)

    def __init__(self, span: Span, type: Type, function: Function) -> None:
        self.span = span
        self.type = type
        self.function = function


class Dereference(Expression):
    """The object behind a reference. Its type is the class's `body`, or for a method's receiver the class itself."""

    __slots__ = ("failure", "reference")

    def __init__(self, span: Span, type: Type, reference: Expression, failure: str) -> None:
        self.span = span
        self.type = type
        self.reference = reference
        self.failure = failure  # What the error says if the reference is null. Empty if it cannot be.


class NewObject(Expression):
    """An object of a class."""

    __slots__ = ("items",)

    def __init__(self, span: Span, type: Type, items: Items) -> None:
        self.span = span
        self.type = type
        self.items = items


class Compound(Expression):
    """A struct or fixed array that braces make in a temporary."""

    __slots__ = ("items", "temporary")

    def __init__(self, span: Span, type: Type, temporary: Local, items: Items) -> None:
        self.span = span
        self.type = type
        self.temporary = temporary
        self.items = items


class Quotient(Expression):
    """`/` on two ints. Its type is float, unless it goes straight into an int: then it is exact, and truncated."""

    __slots__ = ("dividend", "divisor")

    def __init__(self, span: Span, type: Type, dividend: Expression, divisor: Expression) -> None:
        self.span = span
        self.type = type
        self.dividend = dividend
        self.divisor = divisor


class Address(Expression):
    """Where an array's first element lies."""

    __slots__ = ("array",)

    def __init__(self, span: Span, type: Type, array: Expression) -> None:
        self.span = span
        self.type = type
        self.array = array


class Length(Expression):
    __slots__ = ("array",)

    def __init__(self, span: Span, type: Type, array: Expression) -> None:
        self.span = span
        self.type = type
        self.array = array


class Recast(Expression):
    """The memory of an array or string seen another way, `scale` units to each of its elements."""

    __slots__ = ("array", "scale")

    def __init__(self, span: Span, type: Type, array: Expression, scale: int) -> None:
        self.span = span
        self.type = type
        self.array = array
        self.scale = scale


class Table(Expression):
    """A new array that holds `converted` for each `row` of an array."""

    __slots__ = ("array", "converted", "row")

    def __init__(self, span: Span, type: Type, array: Expression, row: Local, converted: Expression) -> None:
        self.span = span
        self.type = type
        self.array = array
        self.row = row
        self.converted = converted


class New(Expression):
    """An array on the heap, with a size for each dimension."""

    __slots__ = ("items", "sizes")

    def __init__(self, span: Span, type: Type, sizes: list[Expression], items: Items) -> None:
        self.span = span
        self.type = type
        self.sizes = sizes
        self.items = items

    @property
    def written_length(self) -> int:
        """The length of an array that an initialiser made."""
        size = self.sizes[0]
        assert isinstance(size, Literal) and isinstance(size.value, int)
        return size.value


class Logical(Expression):
    """A whole chain of `&&`, or of `||`."""

    __slots__ = ("is_and", "operands")

    def __init__(self, span: Span, type: Type, is_and: bool, operands: list[Expression]) -> None:
        self.span = span
        self.type = type
        self.is_and = is_and
        self.operands = operands


class Choice(Expression):
    """`condition ? if_true : if_false`."""

    __slots__ = ("condition", "if_false", "if_true")

    def __init__(
        self, span: Span, type: Type, condition: Expression, if_true: Expression, if_false: Expression
    ) -> None:
        self.span = span
        self.type = type
        self.condition = condition
        self.if_true = if_true
        self.if_false = if_false


class Join(Expression):
    """A whole chain of `+` that makes a string."""

    __slots__ = ("pieces",)

    def __init__(self, span: Span, type: Type, pieces: list[Expression]) -> None:
        self.span = span
        self.type = type
        self.pieces = pieces  # Strings, ints, and void calls that add to the runtime's text buffer.


class Print(Expression):
    __slots__ = ("groups",)

    def __init__(self, span: Span, type: Type, groups: list[list[Expression]]) -> None:
        self.span = span
        self.type = type
        self.groups = groups  # Each is evaluated whole, then written.


class SameFields(Expression):
    """`==` on two structs."""

    __slots__ = ("left", "right")

    def __init__(self, span: Span, type: Type, left: Expression, right: Expression) -> None:
        self.span = span
        self.type = type
        self.left = left
        self.right = right


class Stored(Expression):
    """The place at an address and an offset, inside a collection."""

    __slots__ = ("address", "offset")

    def __init__(self, span: Span, type: Type, address: Expression, offset: int) -> None:
        self.span = span
        self.type = type
        self.address = address
        self.offset = offset


class MapValue(Expression):
    """`table[key]`, as a value or as a place."""

    __slots__ = ("change", "is_replaced", "key", "key_text", "sought", "table")

    def __init__(
        self, span: Span, type: Type, table: Expression, key: Expression, sought: Local, key_text: Expression
    ) -> None:
        self.span = span
        self.type = type
        self.table = table
        self.key = key
        self.sought = sought  # Holds the key for `key_text`,
        self.key_text = key_text  # which the error for a missing key shows.
        self.change = Change()  # If the value changes, a missing key is added.
        self.is_replaced = False  # As a whole, so that it needs no default.


class OfCollection(Expression):
    """The base of the nodes that `lower_collections.py` evaluates."""

    __slots__ = ()


class Elements(OfCollection):
    """A view of a list's elements, as they lie now."""

    __slots__ = ("change", "collection", "is_taken_last")

    def __init__(self, span: Span, type: Type, collection: Expression) -> None:
        self.span = span
        self.type = type
        self.collection = collection
        self.is_taken_last = False  # As a receiver: after the arguments, which may change the list.
        self.change = Change()  # If an element changes and is a null view, it gets a row.


class ViewAt(OfCollection):
    """A view of `count` elements from an address on."""

    __slots__ = ("count", "first")

    def __init__(self, span: Span, type: Type, first: Expression, count: Expression) -> None:
        self.span = span
        self.type = type
        self.first = first
        self.count = count


class NewCollection(OfCollection):
    """A new collection, with the items of an array that braces have made."""

    __slots__ = ("items", "order")

    def __init__(self, span: Span, type: Type, items: New | None) -> None:
        self.span = span
        self.type = type
        self.items = items
        self.order: Expression | None = None  # Of a heap.


class Search(OfCollection):
    """The address of a key's entry in a map or a set. A missing key gives null, unless the search `adds` it."""

    __slots__ = ("adds", "key", "table")

    def __init__(self, span: Span, type: Type, table: Expression, key: Expression, adds: bool) -> None:
        self.span = span
        self.type = type
        self.table = table
        self.key = key
        self.adds = adds


class SameElements(OfCollection):
    """`==` on two collections."""

    __slots__ = ("left", "right")

    def __init__(self, span: Span, type: Type, left: Expression, right: Expression) -> None:
        self.span = span
        self.type = type
        self.left = left
        self.right = right


class GiveCollections(OfCollection):
    """Gives each collection in some cleared elements a new, empty one."""

    __slots__ = ("count", "element", "first")

    def __init__(self, span: Span, type: Type, element: Type, first: Expression, count: Expression) -> None:
        self.span = span
        self.type = type
        self.element = element
        self.first = first
        self.count = count


class HeapOrder(OfCollection):
    """The function that orders a heap, or null."""

    __slots__ = ("heap",)

    def __init__(self, span: Span, type: Type, heap: Expression) -> None:
        self.span = span
        self.type = type
        self.heap = heap


class ByOrder(OfCollection):
    """One of two calls, by whether a heap has an order of its own."""

    __slots__ = ("heap", "natural", "ordered")

    def __init__(
        self, span: Span, type: Type, heap: Expression, ordered: Expression, natural: Expression | None
    ) -> None:
        self.span = span
        self.type = type
        self.heap = heap
        self.ordered = ordered
        self.natural = natural  # None if its elements have no `<`.


class Assign(Expression):
    __slots__ = ("target", "value")

    def __init__(self, span: Span, type: Type, target: Expression, value: Expression) -> None:
        self.span = span
        self.type = type
        self.target = target
        self.value = value


class Update(Expression):
    """Locates `target`, evaluates `operand` into `given`, reads the target into `old`, and stores `combined`.

    A target that may move is located after the operand.
    """

    __slots__ = ("combined", "given", "old", "operand", "target", "yields_old")

    def __init__(
        self,
        span: Span,
        type: Type,
        target: Expression,
        operand: Expression | None,
        given: Local | None,
        old: Local,
        combined: Expression,
        yields_old: bool,
    ) -> None:
        self.span = span
        self.type = type
        self.target = target
        self.operand = operand
        self.given = given
        self.old = old
        self.combined = combined
        self.yields_old = yields_old


class Declare(Statement):
    __slots__ = ("items", "variable")

    def __init__(self, span: Span, variable: Local, items: Items) -> None:
        self.span = span
        self.variable = variable
        self.items = items


class If(Statement):
    __slots__ = ("arms", "otherwise")

    def __init__(self, span: Span, arms: list[tuple[Expression, list[Statement]]], otherwise: list[Statement]) -> None:
        self.span = span
        self.arms = arms
        self.otherwise = otherwise


class Loop(Statement):
    __slots__ = ("body", "condition", "step", "tests_first")

    def __init__(
        self, span: Span, condition: Expression, body: list[Statement], step: list[Statement], tests_first: bool
    ) -> None:
        self.span = span
        self.condition = condition
        self.body = body
        self.step = step
        self.tests_first = tests_first


class Switch(Statement):
    __slots__ = ("covers_enum", "default", "group_spans", "groups", "labels", "subject")

    def __init__(
        self,
        span: Span,
        subject: Expression,
        labels: list[tuple[int, int, int]],
        default: int,
        groups: list[list[Statement]],
    ) -> None:
        self.span = span
        self.subject = subject
        self.labels = labels  # Low, high and the number of the group; the first match wins.
        self.default = default  # One past the groups if there is none.
        self.groups = groups
        # For warnings, in the user's code.
        self.group_spans: list[Span] = []
        self.covers_enum = False  # Whether the labels name every member of one.


class Leave(Statement):
    __slots__ = ("keyword", "value")

    def __init__(self, span: Span, keyword: str, value: Expression | None) -> None:
        self.span = span
        self.keyword = keyword
        self.value = value


class Assert(Statement):
    __slots__ = ("condition", "message")

    def __init__(self, span: Span, condition: Expression, message: Expression | None) -> None:
        self.span = span
        self.condition = condition
        self.message = message


def local_of(value: Expression) -> Local | None:
    """The local that an expression names, if it is nothing more than that."""
    return value.variable if isinstance(value, Read) and isinstance(value.variable, Local) else None


def may_move(place: Expression) -> bool:
    """Whether a place lies inside a collection, so that a change of the collection may move it."""
    while isinstance(place, (Member, Element)):
        place = place.struct if isinstance(place, Member) else place.array
    return isinstance(place, (Elements, MapValue))


def may_be_moved_by(place: Expression, operands: list[Expression]) -> bool:
    """Whether a struct or a fixed array lies in the storage of a collection, which the operands may change."""
    while in_memory(place.type) and isinstance(place, (Member, Element)):
        place = place.struct if isinstance(place, Member) else place.array
        if isinstance(place, Elements):
            return not _only_read(operands)
    return in_memory(place.type) and isinstance(place, MapValue) and not _only_read(operands)


def _only_read(operands: list[Expression]) -> bool:
    """Whether expressions are sure to change no collection. In doubt they are not."""
    waiting = [*operands]
    while waiting:
        match value := waiting.pop():
            case Literal() | Read():
                pass
            case Apply() if isinstance(value.callee, Intrinsic):
                waiting += value.arguments
            case Element():
                waiting += (value.array, value.index)
            case Member():
                waiting.append(value.struct)
            case Elements():
                waiting.append(value.collection)
            case Dereference():
                waiting.append(value.reference)
            case _:
                return False
    return True
