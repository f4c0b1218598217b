"""Checks `f"..."` and the methods of strings.

A formatted string becomes a `typed.Join`, as a chain of `+` does. A field with a spec is a piece of the type void:
a call that adds to the runtime's text buffer, so that it needs no string of its own.
"""

from __future__ import annotations

from ...base.source import Span
from ..unit import Problem, Unit
from . import syntax, typed
from .builtins import any_pieces, any_text, check_count
from .conversions import apply, convert, number
from .typed import Expression
from .types import ADDRESS, BOOL, FLOAT, INT, NUMBERS, OF_IR, STRING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Arguments
    from .check_expressions import ExpressionChecker

# These take their signature from the runtime's function, whose first parameter is the string. A result
# that is an address is a `list<string>`.
METHODS = {
    "contains": "text#contains",
    "starts_with": "text#starts_with",
    "ends_with": "text#ends_with",
    "replace": "edits#replace",
    "repeat": "edits#repeat",
    "split": "splitting#split",
    "lines": "splitting#lines",
    "chars": "splitting#chars",
}


def interpolation(checker: ExpressionChecker, node: syntax.Interpolation) -> Expression:
    """The string of `f"..."`."""
    unit, check = checker.unit, checker.expression
    pieces: list[Expression] = []
    for part in node.parts:
        if not isinstance(part, syntax.Formatted):
            pieces.append(check(part))
        elif part.spec:
            pieces.append(_formatted(unit, part, check(part.value), [check(size) for size in part.sizes]))
        else:
            value = check(part.value)
            if checker.warner:
                checker.warner.as_text(part.value, value)
            pieces += any_pieces(unit, value)
    if not pieces:
        return typed.Literal(node.span, STRING, b"")
    if len(pieces) == 1 and isinstance(node.parts[0], syntax.Literal):
        return pieces[0]
    return typed.Join(node.span, STRING, pieces)


def _formatted(unit: Unit, field: syntax.Formatted, value: Expression, sizes: list[Expression]) -> Expression:
    """The call that adds a value's text by its spec. `sizes` are the spec's nested expressions."""
    from .format_specs import FLOAT_TYPES, INT_TYPES, Spec
    from .parse_interpolation import COMPUTED

    span = field.span
    spec = Spec(field.spec, span)
    if value.type is FLOAT or (value.type in NUMBERS and spec.type in FLOAT_TYPES):
        shown_as = "float"
    elif value.type is INT or (value.type is BOOL and spec.type in INT_TYPES):
        shown_as = "int"
    else:
        shown_as = "string" if value.type is STRING else "text"
    if objection := spec.objection(shown_as):
        raise Problem(span, f"The format spec '{spec.shown}' does not suit {value.type}", objection)

    def size(written: str, default: int, checker: str) -> Expression:
        if written == COMPUTED:
            return apply(span, unit.require(checker), convert(sizes.pop(0), INT))
        return number(span, int(written or default))

    style = number(span, spec.style(is_number=value.type in NUMBERS))
    width = size(spec.width, 0, "format#given_width")
    precision = size(spec.precision, -1, "format#given_precision")
    if shown_as == "int":
        return apply(span, unit.require("format#add_int"), convert(value, INT), style, width)
    if shown_as != "float":
        return apply(span, unit.require("format#add_string"), any_text(unit, value), style, width, precision)
    if spec.type or spec.precision:
        return apply(span, unit.require("format#add_float"), convert(value, FLOAT), style, width, precision)
    return apply(span, unit.require("format#add_usual_float"), value, style, width)


def call_string_method(
    checker: ExpressionChecker, span: Span, string: Expression, name: syntax.Name, arguments: Arguments
) -> Expression:
    """`string.name(arguments)`."""
    if name.name not in METHODS:
        raise Problem(name.span, f"string has no method '{name.name}'", _method_hint(name.name))
    if checker.warner:
        checker.warner.reading_calls.add(span)
    splits_at_spaces = name.name == "split" and not arguments
    callee = checker.unit.require("splitting#words" if splits_at_spaces else METHODS[name.name])
    types = [OF_IR[word] for word in callee.parameter_types[1:]]
    check_count(span, name.name, len(types), len(arguments))
    given = [each if isinstance(each, Expression) else checker.expression(each) for each in arguments]
    call = apply(span, callee, string, *map(convert, given, types))
    if call.type is ADDRESS:
        from .collection_types import collection_type

        call.type = collection_type(checker.home, span, "list", (STRING,))
    return call


def _method_hint(name: str) -> str | None:
    from .foreign_names import member_hint

    if name in ("upper", "lower", "trim", "ltrim", "rtrim"):
        return f"{name} is a function: write {name}(s)"
    return member_hint(name, "methods", METHODS, "string")
