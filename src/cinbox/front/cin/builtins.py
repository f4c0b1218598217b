"""The functions that need no declaration. A program's own function of the same name hides one.

Most are a row in a table here, or in `abi/host_calls.py`, that names an intrinsic or a function of the runtime. Those
that take several types have a function that builds the call.
"""

from __future__ import annotations

from ...abi.host_calls import HOST_CALLS
from ...base.source import RUNTIME, USER, Span
from ...ir import ops
from ...ir.intrinsics import INTRINSICS
from ...ir.model import Callee
from ..unit import Problem, Unit
from . import habits, typed
from .conversions import apply, arithmetic, convert, pieces, text
from .typed import Expression
from .types import FLOAT, INT, NUMBERS, OF_IR, OF_KIND, STRING, VOID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# These take their signature from the intrinsic or the runtime function.
_PLAIN: dict[str, Callee | str] = {
    "input": "input#read_line_int",
    "read_all": "input#read_all",
    "read_word": "input#read_word",
    "read_int": "input#read_int",
    "read_float": "input#read_float",
    "at_eof": "input#at_eof",
    "exit": "process#exit",
    "time": "process#time",
    "sqrt": ops.FLOAT_SQRT,
    "floor": ops.FLOAT_FLOOR,
    "ceil": ops.FLOAT_CEIL,
    "round": ops.FLOAT_ROUND,
    "pow": "power#pow",
    **{name: f"power#{name}" for name in ("exp", "log", "log2", "log10")},
    **{name: f"angles#{name}" for name in ("asin", "acos", "atan", "atan2", "hypot")},
    "gcd": "divisors#gcd",
    "sin": "trigonometry#sin",
    "cos": "trigonometry#cos",
    "tan": "trigonometry#tan",
    "int_to_str": "digits#int_text",
    "itoa": "digits#int_text",
    "float_to_str": "float_text#float_text",
    "ftoa": "float_text#float_text",
    "bool_to_str": "string#bool_text",
    "atoi": "digits#atoi",
    "chr": "unicode#chr",
    "ord": "unicode#ord",
    "strlen": ops.STRING_SIZE,
    "strcmp": "string#compare",
    "strcpy": "string#not_null",
    "rand": "random#rand",
    "srand": "random#srand",
}
# Here a number will do for a string, in this many parameters from the first.
TEXT_PARAMETERS = {"substr": 1, "indexof": 2, "upper": 1, "lower": 1, "trim": 1, "ltrim": 1, "rtrim": 1}
_OF_TEXT = {name: f"text#{name}" for name in TEXT_PARAMETERS}
# Each has a function that fails, and one that takes a fallback.
_PARSERS = {"parse_int": ("parsing#int_of", "parsing#int_or"), "parse_float": ("parsing#float_of", "parsing#float_or")}

_ALIASES = {row.alias: row for row in INTRINSICS.values() if row.alias}


def any_text(unit: Unit, value: Expression) -> Expression:
    """The text of a value of any type."""
    if value.type is STRING or value.type in NUMBERS:
        return text(unit, value)
    from .value_text import shown

    return shown(unit, value)


def any_pieces(unit: Unit, value: Expression) -> list[Expression]:
    """`pieces` for a value of any type."""
    return pieces(unit, value if value.type in NUMBERS else any_text(unit, value))


def check_count(span: Span, name: str, wanted: int, given: int, declared: object = None) -> None:
    """Raises unless a call has the right number of arguments. The hint shows `declared`."""
    if wanted != given:
        message = f"{name}() expects {wanted} argument{'' if wanted == 1 else 's'}, got {given}"
        raise Problem(span, message, f"it is declared as {declared}" if declared else None)


def check_builtin_count(span: Span, name: str, wanted: int, given: int) -> None:
    """The same for a builtin or a collection's method, whose hint says how it is used."""
    try:
        check_count(span, name, wanted, given)
    except Problem as problem:
        problem.hint = habits.USAGE.get(name)
        raise


def _extreme(span: Span, name: str, a: Expression, b: Expression) -> Expression:
    if STRING in (a.type, b.type):
        raise Problem(span, f"{name}() does not accept string operands")
    return arithmetic(span, name, a, b)


def _idiv(span: Span, name: str, a: Expression, b: Expression) -> Expression:
    for value in (a, b):
        if value.type in (FLOAT, STRING):
            raise Problem(value.span, f"idiv() requires integer operands, not {value.type}")
    return arithmetic(span, "/", a, b)


def _to_number(span: Span, name: str, value: Expression) -> Expression:
    if value.type not in NUMBERS:
        hint = "parse_int(s) and parse_float(s) read a number from a string" if value.type is STRING else None
        raise Problem(value.span, f"{name}() expects a numeric argument, not {value.type}", hint)
    return convert(value, INT if name == "to_int" else FLOAT)


# These take ints or floats. Each has its number of arguments, and a function that builds the call.
_GENERIC: dict[str, tuple[int, Callable[..., Expression]]] = {
    "abs": (1, arithmetic),
    "min": (2, _extreme),
    "max": (2, _extreme),
    "idiv": (2, _idiv),
    "to_int": (1, _to_number),
    "to_float": (1, _to_number),
}


_NAMES = dict.fromkeys(("print", "println", *_PLAIN, *_OF_TEXT, *_PARSERS, *_GENERIC, *HOST_CALLS))


def names() -> list[str]:
    """Every builtin that a user's program can call."""
    from . import channels

    return [*_NAMES, *channels.ARGUMENT_COUNTS]


def is_builtin(name: str) -> bool:
    """Whether a user's program can call this name without declaring it."""
    return name in _NAMES or (name.startswith("channel_") and name in names())


def signature(unit: Unit, name: str) -> tuple[list[str], str]:
    """The parameters and the result of a builtin, as an editor shows them. The result is empty if no table has it."""
    if name in HOST_CALLS:
        return [" ".join(each) for each in HOST_CALLS[name].parameters], HOST_CALLS[name].result
    if name in _GENERIC:
        result = {"idiv": INT, "to_int": INT, "to_float": FLOAT}.get(name, "number")
        return ["number"] * _GENERIC[name][0], str(result)
    callee = unit.require(_PARSERS[name][0]) if name in _PARSERS else _plain_callee(unit, USER, name)
    if not callee:
        return ["..."], ""
    return [str(OF_IR[word]) for word in callee.parameter_types], str(OF_IR[callee.result])


def call_builtin(unit: Unit, owner: str, span: Span, name: str, arguments: list[Expression]) -> Expression | None:
    """The call of a builtin with checked arguments; None if a file of this owner has no builtin of that name."""
    if name in ("print", "println"):
        groups = [any_pieces(unit, argument) for argument in arguments]
        if name == "println" or not arguments:
            groups.append([typed.Literal(span, STRING, b"\n")])
        return typed.Print(span, VOID, groups)
    if name in _GENERIC:
        count, build = _GENERIC[name]
        check_builtin_count(span, name, count, len(arguments))
        return build(span, name, *arguments)
    if name.startswith("channel_"):
        from . import channels

        if name in channels.ARGUMENT_COUNTS:
            check_count(span, name, channels.ARGUMENT_COUNTS[name], len(arguments))
            return channels.call_channel(unit, span, name, *arguments)
    if name in HOST_CALLS:
        host_call = HOST_CALLS[name]
        types = [OF_KIND[kind.name] for kind in host_call.signature.parameters]
        check_count(span, name, len(types), len(arguments), host_call.declaration)
        return apply(span, unit.require(f"host#{name}"), *map(convert, arguments, types))
    if name in _PARSERS:
        failing, with_fallback = _PARSERS[name]
        callee: Callee | None = unit.require(with_fallback if len(arguments) > 1 else failing)
    else:
        callee = _plain_callee(unit, owner, name)
    if not callee:
        return None
    check_builtin_count(span, name, len(callee.parameter_types), len(arguments))
    converted = []
    for argument, word in zip(arguments, callee.parameter_types, strict=True):
        if name in _OF_TEXT and OF_IR[word] is STRING:
            converted.append(text(unit, argument))
        else:
            converted.append(convert(argument, OF_IR[word]))
    return apply(span, callee, *converted)


def _plain_callee(unit: Unit, owner: str, name: str) -> Callee | None:
    """The intrinsic or the export of the runtime that a name stands for."""
    target = _PLAIN.get(name) or _OF_TEXT.get(name)
    if target:
        return unit.require(target) if isinstance(target, str) else target
    if "#" in name:  # Only a bundled file can spell such a name.
        return unit.callee(name)
    return _ALIASES.get(name) if owner == RUNTIME else None
