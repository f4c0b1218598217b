"""Implicit conversions and operators: which intrinsic or runtime function each use of them means.

The functions take typed expressions and return a new one, or raise `Problem` if the types do not fit. An operation on
literals is folded at once.
"""

from __future__ import annotations

from ...base.source import Span
from ...ir import ops
from ...ir.intrinsics import Intrinsic
from ...ir.model import Callee
from ..unit import Problem, Unit
from . import syntax, typed
from .changes import note_binding
from .constants import integers_only
from .escapes import bind, escape
from .habits import NO_VALUE
from .symbols import Local
from .typed import Expression, Statement
from .types import (
    ADDRESS,
    BOOL,
    BUFFER,
    BYTES,
    FLOAT,
    INT,
    NULL,
    NUMBERS,
    OF_IR,
    STRING,
    VOID,
    Array,
    Class,
    Collection,
    FunctionType,
    Sequence,
    Struct,
    Type,
    View,
)

_NUMBER_CONVERSIONS = {
    (INT, FLOAT): [ops.INT_TO_FLOAT],
    (INT, BOOL): [ops.INT_TO_BOOL],
    (FLOAT, INT): [ops.FLOAT_TRUNCATE],
    (FLOAT, BOOL): [ops.FLOAT_TO_BOOL],
    (BOOL, INT): [ops.BOOL_TO_INT],
    (BOOL, FLOAT): [ops.BOOL_TO_INT, ops.INT_TO_FLOAT],
    (INT, ADDRESS): [ops.INT_TO_REF],
}
_COMPARISONS = {"==": "=", "!=": "!=", "<": "<", ">": ">", "<=": "<=", ">=": ">="}
_INTEGER_OPERATORS = {"%": "%", "&": "and", "|": "or", "^": "xor", "<<": "<<", ">>": ">>"}
_ON_INTS = {
    operator: ops.OPERATORS[INT.words[0]][name]
    for operator, name in {"+": "+", "-": "-", "*": "*", **_COMPARISONS, **_INTEGER_OPERATORS}.items()
}
_CHARACTERS = "A character such as 'a' or s[i] is an int: write \"a\" or chr(c) for its string"
_PRINTABLE = "a string or a number"
_TO_TEXT = {INT: "digits#int_text", FLOAT: "float_text#float_text", BOOL: "string#bool_text"}


def apply(span: Span, op: Callee, *arguments: Expression) -> Expression:
    """A call of `op`, or its result if that can be folded. The arguments must have the types that it takes."""
    if isinstance(op, Intrinsic) and op.fold and isinstance(arguments[0], typed.Literal):
        values = [each.value for each in arguments if isinstance(each, typed.Literal) and each.value is not None]
        if len(values) == len(arguments) and (folded := op.fold(*values)) is not None:
            return typed.Literal(span, OF_IR[op.result], folded)
    return typed.Apply(span, OF_IR[op.result], op, list(arguments))


def number(span: Span, value: int) -> Expression:
    """An int that the source does not spell."""
    return typed.Literal(span, INT, value)


def is_null(value: Expression) -> bool:
    """Whether the value is `null`, or a written 0, which may stand for the null string or view."""
    return isinstance(value, typed.Zero)


def is_reference(type: Type) -> bool:
    """Whether the type's values are objects or functions, which are compared by identity and may be null."""
    return isinstance(type, (Class, FunctionType))


def mismatch(value: Expression, wanted: object) -> Problem:
    """The error for a value that is not what is `wanted`: a type, or a description of one."""
    hint = None
    if value.type is STRING and wanted in NUMBERS:
        hint = "parse_int(s) reads a number from a string, and 'a' in single quotes is a character's code"
    elif wanted is STRING and isinstance(value, typed.Apply) and value.callee.name.endswith("read_line_int"):
        hint = "input() reads an int: input_str() reads a line of text"
    elif value.type is INT and wanted is STRING:
        hint = f'write "" + x for the text of a number. {_CHARACTERS}'
    elif value.type in NUMBERS and wanted is STRING:
        hint = 'write "" + x for the text of a number'
    elif value.type is STRING and isinstance(wanted, Sequence):
        hint = "text is held in a string, not in an array of char"
    elif is_null(value) and value.type is INT and isinstance(wanted, Type) and is_reference(wanted):
        hint = "write null"
    elif isinstance(value, typed.Closure) and value.function.captures is None and not isinstance(wanted, FunctionType):
        hint = f"{value.function.name} is a function: call it as {value.function.name}(...)"
    elif is_null(value) and isinstance(wanted, Collection):
        hint = f"a {wanted.noun} is never null: {{}} is an empty one"
    elif isinstance(value.type, Sequence) and isinstance(wanted, Collection) and wanted.noun == "list":
        hint = "a.slice(0, a.length) copies an array into a list"
    elif isinstance(value.type, Collection) and isinstance(wanted, Collection):
        hint = "a collection does not convert to another type: copy its items in a loop"
    elif isinstance(value.type, Collection) and wanted == "a condition":
        hint = f"a {value.type.noun} is never null: test its length"
    elif value.type is VOID:
        hint = NO_VALUE
    elif isinstance(value.type, FunctionType) and isinstance(wanted, FunctionType):
        hint = _result_hint(value.type.result, wanted.result)
    elif isinstance(wanted, Struct):
        hint = null_hint(value.type, wanted)
    elif wanted == "a number":
        hint = operator_hint(value.type)
    elif wanted == "a condition":
        hint = null_hint(NULL, value.type)
    elif wanted == _PRINTABLE:
        hint = 'f"{x}" gives the text of any value'
    return Problem(value.span, f"Type mismatch: expected {wanted}, found {value.type}", hint)


def _result_hint(given: Type, wanted: Type) -> str | None:
    if given is VOID and wanted is not VOID:
        return f"write -> {wanted} after the function's parameters"
    if given is INT and wanted is BOOL:
        return "an order says whether a goes before b: write -> bool { return a < b }"
    return None


def null_hint(*types: Type) -> str | None:
    """The hint for an error between these types, if one is a struct and the other is that of `null`."""
    struct = next((each for each in types if isinstance(each, Struct)), None)
    return f"a struct is never null: declare {struct} as a class" if struct and NULL in types else None


def operator_hint(type: Type) -> str | None:
    """The hint for arithmetic on a value of this type, which is no number."""
    if type is STRING:
        return 'parse_int(s) reads a number from a string, s.repeat(n) repeats one, and f"{x}" formats a value'
    if isinstance(type, Collection) and type.noun == "list":
        return "a list has no arithmetic: push(v) adds an element, and resize(n, v) makes many"
    if isinstance(type, Collection) and type.noun == "set":
        return "a set has no operators: loop over one set, and call has(x) or add(x) on the other"
    return None


def convert(value: Expression, target: Type) -> Expression:
    """The value as one of the type `target`, by an implicit conversion."""
    if isinstance(value, typed.Quotient) and value.type is FLOAT:
        value = _settled(value, target)
    source = value.type
    if source is target:
        return value
    if steps := _NUMBER_CONVERSIONS.get((source, target)):
        for step in steps:
            value = apply(value.span, step, value)
        return value
    if is_null(value) and (target in (STRING, BUFFER, BYTES) or isinstance(target, View)):
        return typed.Literal(value.span, target, None)
    if source is NULL and (target is ADDRESS or is_reference(target)):
        return typed.Literal(value.span, target, None)
    if ADDRESS in (source, target) and (isinstance(source, Collection) or isinstance(target, Collection)):
        return typed.Dereference(value.span, target, value, "")  # Only the runtime has addresses.
    if target is ADDRESS and isinstance(source, Struct):
        return typed.Dereference(value.span, target, value, "")
    if isinstance(source, Collection) and source.noun == "list":
        elements = typed.Elements(value.span, source.element.view, value)
        if view := elements if target is elements.type else _as_view(elements, source.element.view, target):
            return view
    if isinstance(source, Sequence):
        if target is ADDRESS:
            return typed.Address(value.span, ADDRESS, value)
        if view := _as_view(value, source, target):
            return view
    if source is STRING and target is BYTES:
        return typed.Recast(value.span, target, value, 1)
    raise mismatch(value, "an array of numbers" if target in (BUFFER, BYTES) else target)


def _settled(quotient: typed.Quotient, target: Type) -> Expression:
    """The division that suits the type which the quotient goes into."""
    span, dividend, divisor = quotient.span, quotient.dividend, quotient.divisor
    if target is not INT:
        return _float_division(span, dividend, divisor)
    if isinstance(dividend, typed.Literal) and isinstance(divisor, typed.Literal) and divisor.value:
        return apply(span, ops.INT_DIV, dividend, divisor)
    return typed.Quotient(span, INT, dividend, divisor)


def _float_division(span: Span, dividend: Expression, divisor: Expression) -> Expression:
    return apply(span, ops.CHECKED_FLOAT_DIV, convert(dividend, FLOAT), convert(divisor, FLOAT))


def _as_view(array: Expression, source: Sequence, target: Type) -> Expression | None:
    """An array as the view or buffer `target`, sharing its elements; None if they do not match."""
    wanted = target.element if isinstance(target, View) else None
    element, scale = source.element, 1
    while element is not wanted and isinstance(element, Array):
        scale *= element.length
        element = element.element
    if element is wanted or (element is BOOL and wanted is INT):
        return typed.Recast(array.span, target, array, scale)
    if target in (BUFFER, BYTES) and element in NUMBERS:
        return typed.Recast(array.span, target, array, source.element.size)
    if isinstance(wanted, View) and isinstance(source.element, Array):
        row = Local("", source.element, 0)
        if converted := _as_view(typed.Read(array.span, row.type, row), source.element, wanted):
            escape(array)
            return typed.Table(array.span, target, array, row, converted)
    return None


def _bits(value: Expression) -> Expression:
    """The address that a string, an array or a reference holds."""
    if is_reference(value.type):
        return value
    if value.type is STRING:
        value = apply(value.span, ops.STRING_TO_REF, value)
    return convert(value, ADDRESS)


def _may_be_null(type: Type) -> bool:
    return type in (STRING, ADDRESS, NULL) or isinstance(type, Sequence) or is_reference(type)


def _negate(value: Expression) -> Expression:
    return apply(value.span, ops.BOOL_NOT, value)


def condition(value: Expression) -> Expression:
    """The value as a bool: whether it is neither zero nor null."""
    if value.type in NUMBERS:
        return convert(value, BOOL)
    if _may_be_null(value.type):
        return _negate(apply(value.span, ops.REF_EQ, _bits(value), typed.Literal(value.span, ADDRESS, None)))
    raise mismatch(value, "a condition")


def written_condition(value: Expression) -> Expression:
    """A condition of the source. A function's name is refused there, as a call that lacks its brackets."""
    if isinstance(value, typed.Closure):
        raise mismatch(value, "a condition")
    return condition(value)


def text(unit: Unit, value: Expression) -> Expression:
    """A string or a number as a string."""
    if value.type is STRING:
        return value
    if value.type not in NUMBERS:
        raise mismatch(value, _PRINTABLE)
    return apply(value.span, unit.require(_TO_TEXT[value.type]), value)


def pieces(unit: Unit, value: Expression) -> list[Expression]:
    """A value's text as strings and ints, which the runtime joins or writes without making a string of each."""
    if isinstance(value, typed.Join):
        return value.pieces
    value = unwrapped(unit, value, INT)
    return [value if value.type is INT else text(unit, value)]


def unwrapped(unit: Unit, piece: Expression, type: Type) -> Expression:
    """The number of this type whose text a piece is, which can be written without making a string; else the piece."""
    if not isinstance(piece, typed.Apply) or piece.type is not STRING or len(piece.arguments) != 1:
        return piece
    [argument] = piece.arguments
    return argument if argument.type is type and piece.callee is unit.require(_TO_TEXT[type]) else piece


def common_number(*values: Expression) -> Type:
    """The type that numbers are computed in: float if any of them is one, else int."""
    common = INT
    for value in values:
        if value.type not in NUMBERS:
            raise mismatch(value, "a number")
        if value.type is FLOAT:
            common = FLOAT
    return common


def arithmetic(span: Span, name: str, *values: Expression) -> Expression:
    """Applies the float intrinsic of that name if any value is a float, else the int one."""
    type = common_number(*values)
    return apply(span, ops.OPERATORS[type.words[0]][name], *[convert(value, type) for value in values])


def binary(unit: Unit, node: syntax.Node, operator: str, left: Expression, right: Expression) -> Expression:
    """`left OPERATOR right`. It may take over the parts of its operands, so those must not be used again."""
    span = node.span
    if left.type is INT is right.type and operator in _ON_INTS:  # The usual case, by the shortest way.
        return apply(span, _ON_INTS[operator], left, right)
    if operator in ("&&", "||"):
        is_and = operator == "&&"
        if not (isinstance(left, typed.Logical) and left.is_and == is_and):
            left = typed.Logical(span, BOOL, is_and, [written_condition(left)])
        left.operands.append(written_condition(right))
        left.span = span
        return left
    if operator in _COMPARISONS:
        return compare(unit, span, operator, left, right)
    if operator in _INTEGER_OPERATORS:
        for side in (left, right):
            if side.type is FLOAT or (side.type is STRING and operator != "%"):
                raise integers_only(node, operator, side.type)
        return arithmetic(span, _INTEGER_OPERATORS[operator], left, right)
    if operator == "+" and STRING in (left.type, right.type):
        return typed.Join(span, STRING, _concatenated(pieces(unit, left), pieces(unit, right)))
    if operator == "+" and left.type is ADDRESS:
        return apply(span, ops.REF_ADD, left, convert(right, INT))
    if operator == "/":
        if common_number(left, right) is INT:
            return typed.Quotient(span, FLOAT, convert(left, INT), convert(right, INT))
        return _float_division(span, left, right)
    return arithmetic(span, operator, left, right)


def _concatenated(first: list[Expression], second: list[Expression]) -> list[Expression]:
    """Reuses the longer list, so that a long chain of `+` is not copied at each step."""
    if len(first) >= len(second):
        first += second
        return first
    second[:0] = first
    return second


def compare(unit: Unit, span: Span, operator: str, left: Expression, right: Expression) -> Expression:
    """`left OPERATOR right`, for one of the six comparisons."""
    if left.type in NUMBERS and right.type in NUMBERS:
        return arithmetic(span, _COMPARISONS[operator], left, right)
    both_strings = left.type is STRING is right.type
    if operator not in ("==", "!="):
        if isinstance(left.type, Struct) and left.type is right.type:
            from .ordering import compare_by_order

            return compare_by_order(unit, span, operator, left, right)
        if not both_strings:
            raise Problem(span, f"Type mismatch: '{operator}' cannot compare {left.type} with {right.type}")
        difference = apply(span, unit.require("string#compare"), left, right)
        return arithmetic(span, operator, difference, number(span, 0))
    if both_strings:
        same = apply(span, unit.require("string#equal"), left, right)
    elif isinstance(left.type, Struct) and left.type is right.type:
        same = typed.SameFields(span, BOOL, left, right)
    elif isinstance(left.type, Collection) and left.type is right.type:
        same = typed.SameElements(span, BOOL, left, right)
    elif _have_addresses(left, right) or _have_addresses(right, left):
        same = apply(span, ops.REF_EQ, _bits(left), _bits(right))
    else:
        hint = null_hint(left.type, right.type)
        if {left.type, right.type} == {INT, STRING}:
            hint = f"parse_int(s) reads a number from a string. {_CHARACTERS}"
        elif isinstance(left, typed.MapValue) and right.type is NULL and not hint:
            hint = "a missing key is not null: test it with has(key)"
        raise Problem(span, f"Type mismatch: '{operator}' cannot compare {left.type} with {right.type}", hint)
    return same if operator == "==" else _negate(same)


def _have_addresses(one: Expression, other: Expression) -> bool:
    """Whether `==` may compare the two by their addresses."""
    if is_null(other):
        return _may_be_null(one.type) and (other.type is NULL or not is_reference(one.type))
    if isinstance(one.type, Sequence) and isinstance(other.type, Sequence):
        return _as_view(one, one.type, other.type.element.view) is not None
    return one.type is other.type and (one.type is ADDRESS or is_reference(one.type))


def initialise(node: syntax.Node, variable: Local, value: Expression) -> Statement:
    """Declares a variable with a value, which is converted to its type."""
    if isinstance(variable.type, Struct) and value.type is not variable.type:
        hint = null_hint(value.type, variable.type)
        raise Problem(value.span, f"Cannot initialize struct {variable.type} from {value.type}", hint)
    note_binding(value, variable)
    return typed.Declare(node.span, variable, [(0, bind(variable, convert(value, variable.type)))])
