"""The built-ins of numbers, comparison and logic: their cases, and their general forms.

Integers and floats are computed in place, and an integer that overflows is an error. Where an operand is a constant,
the check for that is one comparison. Rationals are left to guest/runtime/chill/rational.cin.
"""

from __future__ import annotations

from ...abi.layout import STRING_HEADER, WORD
from ...ir import ops
from ...ir.intrinsics.numbers import INT_MAX, INT_MIN
from ...ir.model import FALSE, TRUE, Callee, Const, Datum, Operand, integer
from ...ir.types import F64, I64, wrap64
from . import kinds as k
from .cases import Case, Emit, General, in_runtime, passing
from .kinds import BOOLEAN, EXACT, FLOAT, INTEGER, NUMBER, RATIONAL, STRING, Kinds
from .values import Emitter, Value, registers

_ORDERINGS = ("<", "<=", ">", ">=")
_INTEGERS, _FLOATS = (INTEGER, INTEGER), (FLOAT, FLOAT)


def _constant(value: Value) -> int | None:
    """The integer, if it is a constant."""
    return int(value.word.value) if isinstance(value.word, Const) else None


def _int(e: Emitter, op: Callee, a: Operand, b: Operand | int) -> Operand:
    return e.b.call(op, a, integer(b) if isinstance(b, int) else b)


def _require_within(e: Emitter, value: Operand, low: int, high: int) -> None:
    """Fails with an overflow unless the value lies from `low` to `high`."""
    if low > INT_MIN and high < INT_MAX:
        e.b.fail_if(_int(e, ops.UINT_GT, _int(e, ops.INT_SUB, value, low), wrap64(high - low)), "chill_overflow")
    elif low > INT_MIN:
        e.b.fail_if(_int(e, ops.INT_LT, value, low), "chill_overflow")
    elif high < INT_MAX:
        e.b.fail_if(_int(e, ops.INT_GT, value, high), "chill_overflow")


def _add(e: Emitter, a: Value, b: Value) -> Value:
    if _constant(a) is not None:
        a, b = b, a
    if (known := _constant(b)) is not None:
        _require_within(e, a.word, INT_MIN - known, INT_MAX - known)
    total = _int(e, ops.INT_ADD, a.word, b.word)
    if known is None:
        signs = _int(e, ops.INT_AND, _int(e, ops.INT_XOR, a.word, total), _int(e, ops.INT_XOR, b.word, total))
        e.b.fail_if(_int(e, ops.INT_LT, signs, 0), "chill_overflow")
    return Value(INTEGER, total)


def _subtract(e: Emitter, a: Value, b: Value) -> Value:
    if (known := _constant(b)) is not None:
        _require_within(e, a.word, INT_MIN + known, INT_MAX + known)
    difference = _int(e, ops.INT_SUB, a.word, b.word)
    if known is None:
        signs = _int(e, ops.INT_AND, _int(e, ops.INT_XOR, a.word, b.word), _int(e, ops.INT_XOR, a.word, difference))
        e.b.fail_if(_int(e, ops.INT_LT, signs, 0), "chill_overflow")
    return Value(INTEGER, difference)


def _multiply(e: Emitter, a: Value, b: Value) -> Value:
    if _constant(a) is not None:
        a, b = b, a
    product = Value(INTEGER, _int(e, ops.INT_MUL, a.word, b.word))
    if (known := _constant(b)) is not None and known > 0:
        _require_within(e, a.word, -(-INT_MIN // known), INT_MAX // known)
        return product
    # Factors of 32 bits cannot overflow. With larger ones, a product that wrapped is far from the float one.
    either = _int(e, ops.INT_OR, _int(e, ops.INT_ADD, a.word, 1 << 31), _int(e, ops.INT_ADD, b.word, 1 << 31))
    with e.b.when(_int(e, ops.UINT_GE, either, 1 << 32), cold=True):
        rough = e.b.call(ops.FLOAT_MUL, as_float(e, a), as_float(e, b))
        error = e.b.call(ops.FLOAT_ABS, e.b.call(ops.FLOAT_SUB, rough, as_float(e, product)))
        e.b.fail_if(e.b.call(ops.FLOAT_GT, error, Const(F64, 2.0**62)), "chill_overflow")
    return product


def _divide(e: Emitter, a: Value, b: Value) -> Value:
    if _constant(b) in (None, -1):
        wraps = e.b.call(ops.BOOL_AND, _int(e, ops.INT_EQ, a.word, INT_MIN), _int(e, ops.INT_EQ, b.word, -1))
        e.b.fail_if(wraps, "chill_overflow")
    return Value(INTEGER, _int(e, ops.INT_DIV, a.word, b.word))


def _ratio(e: Emitter, a: Value, b: Value) -> Value:
    """The exact quotient of two integers, which allocates only if it is no integer."""
    quotient = _divide(e, a, b)
    result = registers(EXACT)
    e.move(result, quotient)
    with e.b.when(_int(e, ops.INT_NE, _int(e, ops.INT_MUL, quotient.word, b.word), a.word)):
        e.move(result, e.call(e.unit.require("chill#rational#ratio"), [a.word, b.word], EXACT))
    return result


def _is_power_of_two(known: int | None) -> bool:
    return known is not None and known > 0 and known.bit_count() == 1


def _floor_correction(e: Emitter, rest: Operand, b: Value) -> Operand:
    """-1 if a quotient that leaves this remainder was rounded up, else 0."""
    if (_constant(b) or 0) > 0:
        return _int(e, ops.INT_SHR, rest, 63)
    return e.b.select(
        _int(e, ops.INT_EQ, rest, 0), integer(0), _int(e, ops.INT_SHR, _int(e, ops.INT_XOR, rest, b.word), 63)
    )


def _modulo(e: Emitter, a: Value, b: Value) -> Value:
    if _is_power_of_two(known := _constant(b)) and known:
        return Value(INTEGER, _int(e, ops.INT_AND, a.word, known - 1))
    rest = _int(e, ops.INT_REM, a.word, b.word)
    return Value(INTEGER, _int(e, ops.INT_ADD, rest, _int(e, ops.INT_AND, _floor_correction(e, rest, b), b.word)))


def _floor_quotient(e: Emitter, a: Value, b: Value) -> Value:
    if _is_power_of_two(known := _constant(b)) and known:
        return Value(INTEGER, _int(e, ops.INT_SHR, a.word, known.bit_length() - 1))
    quotient = _divide(e, a, b).word
    rest = _int(e, ops.INT_SUB, a.word, _int(e, ops.INT_MUL, quotient, b.word))
    return Value(INTEGER, _int(e, ops.INT_ADD, quotient, _floor_correction(e, rest, b)))


def _negate(e: Emitter, a: Value) -> Value:
    _require_within(e, a.word, -INT_MAX, INT_MAX)
    return Value(INTEGER, _int(e, ops.INT_SUB, integer(0), a.word))


def _magnitude(e: Emitter, a: Value) -> Value:
    _require_within(e, a.word, -INT_MAX, INT_MAX)
    return Value(INTEGER, e.b.call(ops.INT_ABS, a.word))


def as_float(e: Emitter, number: Value) -> Operand:
    """The nearest float to a number of any kinds."""
    if number.kinds == FLOAT:
        return number.word
    if number.kinds == INTEGER:
        return e.b.call(ops.INT_TO_FLOAT, number.word)
    if number.kinds & RATIONAL:
        return e.runtime("chill#arithmetic#to_float", *e.boxed(number))
    converted = as_float(e, e.narrow(number, INTEGER))
    return e.b.select(e.test(number, FLOAT), e.narrow(number, FLOAT).word, converted)


def _in_floats(callee: Callee | str, result: Kinds) -> Emit:
    """Converts the arguments to floats, for an intrinsic or a function of the runtime."""

    def emit(e: Emitter, *numbers: Value) -> Value:
        floats = [as_float(e, number) for number in numbers]
        return e.call(e.unit.require(callee) if isinstance(callee, str) else callee, floats, result)

    return emit


def _truncate(e: Emitter, number: Value) -> Value:
    above_least = e.b.call(ops.FLOAT_GE, number.word, Const(F64, -(2.0**63)))
    below_most = e.b.call(ops.FLOAT_LT, number.word, Const(F64, 2.0**63))
    e.fail_unless(e.all_of([above_least, below_most]), "chill_overflow")
    return Value(INTEGER, e.b.call(ops.FLOAT_TO_INT, number.word))


def _round(e: Emitter, number: Value) -> Value:
    return _truncate(e, Value(FLOAT, e.b.call(ops.FLOAT_ROUND, number.word)))


def _floor(e: Emitter, number: Value) -> Value:
    return _truncate(e, Value(FLOAT, e.b.call(ops.FLOAT_FLOOR, number.word)))


def _numeric(integers: Case, floats: Callee | str, exact: Emit | str, result: Kinds = 0) -> list[Case]:
    """The cases of a binary operator, the likeliest first. It yields a number, or else `result`."""
    in_floats = _in_floats(floats, result or FLOAT)
    pairs = [_FLOATS, (FLOAT, INTEGER), (INTEGER, FLOAT), (FLOAT, RATIONAL), (RATIONAL, FLOAT)]
    return [
        integers,
        *(Case(pair, result or FLOAT, in_floats) for pair in pairs),
        Case((EXACT, EXACT), result or EXACT, exact),
    ]


def _arithmetic(integers: Emit | Callee, floats: Callee | str, exact: str) -> list[Case]:
    return _numeric(Case(_INTEGERS, INTEGER, integers), floats, f"chill#rational#{exact}")


def _by_sign(callee: str, operator: str) -> Emit:
    """Compares by the sign of what a function of the runtime returns."""

    def emit(e: Emitter, a: Value, b: Value) -> Value:
        words = [*a.words, *b.words] if a.kinds == STRING else [*e.boxed(a), *e.boxed(b)]
        return Value(BOOLEAN, _int(e, ops.OPERATORS[I64][operator], e.runtime(callee, *words), 0))

    return emit


def _comparison(operator: str) -> list[Case]:
    integers = Case(_INTEGERS, BOOLEAN, ops.OPERATORS[I64][operator])
    return _numeric(integers, ops.OPERATORS[F64][operator], _by_sign("chill#rational#compare", operator), BOOLEAN)


def _constantly(truth: bool) -> Emit:
    return lambda e, *values: Value(BOOLEAN, TRUE if truth else FALSE)


def _ordering(operator: str) -> list[Case]:
    strings = Case((STRING, STRING), BOOLEAN, _by_sign("string#compare", operator))
    return [*_comparison(operator), strings, Case((NUMBER | STRING,), k.TRUE, _constantly(True))]


def _short_text(value: Value) -> bytes | None:
    """The bytes of a constant string or symbol that fits a word, and is not empty."""
    text = value.word.content.get(STRING_HEADER, b"") if isinstance(value.word, Datum) else b""
    return text if 0 < len(text) <= WORD else None


def _same_text(e: Emitter, a: Value, b: Value) -> Value:
    if _short_text(a):
        a, b = b, a
    if text := _short_text(b):
        bits = integer(int.from_bytes(text.rjust(WORD, b"\0"), "little", signed=True))
        return Value(BOOLEAN, e.runtime("chill#strings#spells", a.word, integer(len(text)), bits))
    return Value(BOOLEAN, e.runtime("chill#strings#same", a.word, b.word))


def _same_bits(e: Emitter, a: Value, b: Value) -> Value:
    return Value(BOOLEAN, _int(e, ops.INT_EQ, e.boxed(a)[1], e.boxed(b)[1]))


def _equality() -> list[Case]:
    integers, *numbers = _comparison("=")
    return [
        integers,
        *(Case((each, each), BOOLEAN, _same_text) for each in (STRING, k.SYMBOL)),
        *numbers,
        *(Case((each, each), BOOLEAN, _same_bits) for each in (BOOLEAN, k.NIL, k.TYPE, k.HANDLE)),
        Case((k.FUNCTION, k.FUNCTION), BOOLEAN, ops.REF_EQ),
        Case((k.LIST, k.LIST), BOOLEAN),
        Case((k.MAP, k.MAP), BOOLEAN),
        Case((k.ANY, k.ANY), k.FALSE, _constantly(False)),
        Case((k.ANY,), k.TRUE, _constantly(True)),
    ]


def _extreme(integers: Callee, floats: Callee, beats: Callee) -> list[Case]:
    """The cases of `min` or `max`. Of numbers of two classes, the second is chosen if it `beats` the first."""

    def mixed(e: Emitter, a: Value, b: Value) -> Value:
        return e.choose(e.b.call(beats, as_float(e, b), as_float(e, a)), b, a)

    return [
        Case(_INTEGERS, INTEGER, integers),
        Case(_FLOATS, FLOAT, floats),
        Case((FLOAT, INTEGER), INTEGER | FLOAT, mixed),
        Case((INTEGER, FLOAT), INTEGER | FLOAT, mixed),
        Case((NUMBER, NUMBER), NUMBER, rule=lambda contents, a, b: a | b),
        passing(NUMBER),
    ]


def _general_ordering(operator: str) -> General:
    def emit(e: Emitter, a: Value, b: Value) -> Value:
        order = e.call_general("chill#arithmetic#order", [e.string(e.label)], [a, b], FLOAT)
        return Value(BOOLEAN, e.b.call(ops.OPERATORS[F64][operator], order.word, Const(F64, 0.0)))

    return General(2, emit)


def _general_equality(e: Emitter, a: Value, b: Value) -> Value:
    return e.call_general("chill#equality#are_equal", [], [a, b], BOOLEAN)


def _random(e: Emitter, limit: Value) -> Value:
    e.b.fail_if(
        _int(e, ops.INT_LT, limit.word, 1), "chill_domain", e.string("rand"), e.string("the limit must be 1 or more")
    )
    return Value(INTEGER, e.runtime("wide#multiply_high", e.runtime("random#random_bits"), limit.word))


def _not_a_condition(e: Emitter, value: Value) -> Value:
    raise e.fail("chill_condition", e.tag_bits(value))


def _integer(value: int) -> Emit:
    return lambda e: Value(INTEGER, integer(value))


def _mathematical(function: str, count: int) -> list[Case]:
    """The case of a function of the runtime that takes `count` floats and gives one."""
    return [Case((NUMBER,) * count, FLOAT, _in_floats(function, FLOAT))]


_SUMS = _arithmetic(_add, ops.FLOAT_ADD, "add")
_DIFFERENCES = _arithmetic(_subtract, ops.FLOAT_SUB, "subtract")
_POWER = _in_floats("power#pow", FLOAT)

CASES: dict[str, list[Case]] = {
    "+": [*_SUMS, passing(NUMBER), Case((), INTEGER, _integer(0))],
    "-": [
        *_DIFFERENCES,
        Case((INTEGER,), INTEGER, _negate),
        Case((FLOAT,), FLOAT, ops.FLOAT_NEG),
        Case((RATIONAL,), RATIONAL, "chill#rational#negation"),
    ],
    "*": [*_arithmetic(_multiply, ops.FLOAT_MUL, "multiply"), passing(NUMBER), Case((), INTEGER, _integer(1))],
    "/": [
        *_numeric(Case(_INTEGERS, EXACT, _ratio), ops.FLOAT_DIV, "chill#rational#divide"),
        passing(NUMBER),
    ],
    "mod": _arithmetic(_modulo, "remainder#mod", "mod"),
    "rem": _arithmetic(ops.INT_REM, "remainder#rem", "rem"),
    **dict.fromkeys(("inc", "++"), _SUMS),
    **dict.fromkeys(("dec", "--"), _DIFFERENCES),
    "iadd": [Case(_INTEGERS, INTEGER, _add)],
    "isub": [Case(_INTEGERS, INTEGER, _subtract)],
    "imul": [Case(_INTEGERS, INTEGER, _multiply)],
    "idiv": [Case(_INTEGERS, INTEGER, _divide)],
    "abs": [
        Case((INTEGER,), INTEGER, _magnitude),
        Case((FLOAT,), FLOAT, ops.FLOAT_ABS),
        Case((RATIONAL,), RATIONAL, "chill#rational#absolute"),
    ],
    "gcd": [Case(_INTEGERS, INTEGER, "chill#rational#gcd")],
    "=": _equality(),
    **{operator: _ordering(operator) for operator in _ORDERINGS},
    "xor": [Case((BOOLEAN, BOOLEAN), BOOLEAN, ops.BOOL_XOR), passing(BOOLEAN)],
    "min": _extreme(ops.INT_MIN, ops.FLOAT_MIN, ops.FLOAT_LT),
    "max": _extreme(ops.INT_MAX, ops.FLOAT_MAX, ops.FLOAT_GT),
    "floor": [
        Case((FLOAT,), INTEGER, _floor),
        passing(INTEGER),
        Case((RATIONAL,), INTEGER, "chill#rational#floored"),
    ],
    "round": [
        Case((FLOAT,), INTEGER, _round),
        passing(INTEGER),
        Case((RATIONAL,), INTEGER, "chill#rational#rounded"),
    ],
    "->Integer": [
        Case((FLOAT,), INTEGER, _truncate),
        passing(INTEGER),
        Case((RATIONAL,), INTEGER, "chill#rational#truncated"),
    ],
    "->Float": [Case((NUMBER,), FLOAT, lambda e, number: Value(FLOAT, as_float(e, number)))],
    "sqrt": [Case((NUMBER,), FLOAT, _in_floats(ops.FLOAT_SQRT, FLOAT))],
    **{name: _mathematical(f"power#{name}", 1) for name in ("exp", "log", "log2", "log10")},
    **{name: _mathematical(f"trigonometry#{name}", 1) for name in ("sin", "cos", "tan")},
    **{name: _mathematical(f"angles#{name}", 1) for name in ("asin", "acos", "atan")},
    **{name: _mathematical(f"angles#{name}", 2) for name in ("atan2", "hypot")},
    "pow": [
        Case((EXACT, INTEGER), EXACT, "chill#rational#pow"),
        Case((FLOAT, NUMBER), FLOAT, _POWER),
        Case((EXACT, FLOAT | RATIONAL), FLOAT, _POWER),
    ],
    "numerator": [Case((EXACT,), INTEGER, "chill#rational#numerator")],
    "denominator": [Case((EXACT,), INTEGER, "chill#rational#denominator")],
    "rand": [Case((INTEGER,), INTEGER, _random)],
    "%condition": [passing(BOOLEAN), Case((k.ANY,), 0, _not_a_condition)],
    "%both": [Case((BOOLEAN, BOOLEAN), BOOLEAN, ops.BOOL_AND)],
    "%integer": [passing(INTEGER)],
    "%next": [Case((INTEGER,), INTEGER, lambda e, index: Value(INTEGER, _int(e, ops.INT_ADD, index.word, 1)))],
    "%floored/": _arithmetic(_floor_quotient, ops.FLOAT_DIV, "divide"),
    "%stored-as-float": [
        Case((NUMBER,), FLOAT, lambda e, number: Value(FLOAT, as_float(e, number))),
        passing(k.ANY & ~NUMBER),
    ],
}

GENERAL: dict[str, list[General]] = {
    "+": [in_runtime(2, "chill#arithmetic#plus")],
    **dict.fromkeys(("inc", "++"), [in_runtime(2, "chill#arithmetic#sum")]),
    **dict.fromkeys(("-", "dec", "--"), [in_runtime(2, "chill#arithmetic#minus")]),
    "*": [in_runtime(2, "chill#arithmetic#times")],
    "/": [in_runtime(2, "chill#arithmetic#quotient")],
    "%floored/": [in_runtime(2, "chill#arithmetic#floored_quotient")],
    "mod": [in_runtime(2, "chill#arithmetic#modulo")],
    "rem": [in_runtime(2, "chill#arithmetic#residue")],
    "min": [in_runtime(2, "chill#arithmetic#least")],
    "max": [in_runtime(2, "chill#arithmetic#greatest")],
    "=": [General(2, _general_equality)],
    **{operator: [_general_ordering(operator)] for operator in _ORDERINGS},
}
