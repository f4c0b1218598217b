"""The intrinsics that are stated in CMS's own types, such as `cms#uint8#+`.

Each is a row of a table, which `docs/intrinsics.md` is made from too. A row emits operations of the IR or calls the
runtime. The IR's own intrinsics and the runtime's exports are visible beside these; `files.py` finds them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial

from ...ir import ops
from ...ir import types as ir
from ...ir.intrinsics.numbers import INT_MIN
from ...ir.model import Callee, Const, Operand, integer
from .routines import Routine
from .types import (
    ANY,
    BOOL,
    FLOAT,
    FUNCTION,
    INT64,
    INTEGERS,
    NOTHING,
    POINTER,
    STORABLE,
    STRING,
    UINT64,
    VOID,
    Integer,
    Type,
    Value,
)
from .values import Emitter

COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
_NUMBERS = (*INTEGERS, FLOAT, BOOL)
_UNSIGNED = {
    "/": ops.UINT_DIV,
    "%": ops.UINT_REM,
    ">>": ops.UINT_SHR,
    "<": ops.UINT_LT,
    "<=": ops.UINT_LE,
    ">": ops.UINT_GT,
    ">=": ops.UINT_GE,
}

Build = Callable[..., Operand | None]


class Row:
    """One intrinsic. `family` is the name, and `shape` the signature, that the reference lists it under."""

    def __init__(
        self,
        name: str,
        types: tuple[Type, ...],
        build: Build,
        doc: str,
        family: str = "",
        shape: str = "",
        code: str = "",
    ) -> None:
        self.name = name
        self.types = types  # The parameters', then the result's.
        self.build = build  # Takes an Emitter and the values, and gives the result's word.
        self.doc = doc
        self.family = family or name
        self.shape = shape
        self.code = code  # Of a variadic one: the function of the runtime that is the code of its value.

    def routine(self) -> Routine:
        """What `call` needs of it."""

        def build(e: Emitter, *values: Value) -> Value:
            word = self.build(e, *values)
            return Value(result, word) if word and result is not VOID else NOTHING

        *parameters, result = self.types
        return Routine(self.name, parameters, result, build, bool(self.code), self.code)


def _plain(callee: Callee | str) -> Build:
    """Passes the words of the arguments on to an operation of the IR or a function of the runtime."""
    return lambda e, *values: e.call(callee, *(word for value in values for word in value.words))


def _integer_operation(type: Type, operator: str) -> Callee:
    """The operation for the last part of an intrinsic's name. Narrower unsigned values are never negative as int64."""
    if type in (UINT64, POINTER) and operator in _UNSIGNED:
        return _UNSIGNED[operator]
    return ops.OPERATORS[ir.I64][operator]


def _arithmetic(type: Integer, operator: str, e: Emitter, left: Value, right: Value) -> Operand:
    operand = right.word
    if operator in ("<<", ">>") and type.bits < 64:
        operand = e.call(ops.INT_AND, operand, type.bits - 1)
    word = e.call(_integer_operation(type, operator), left.word, operand)
    return e.wrap(type, word) if operator in ("+", "-", "*", "/", "<<") else word


def _negate(type: Integer, operator: str, e: Emitter, value: Value) -> Operand:
    return e.wrap(type, e.call(ops.INT_SUB, 0 if operator == "neg" else -1, value.word))


def _compare(operator: str, e: Emitter, left: Value, right: Value) -> Operand:
    type, words = left.type, [left.word, right.word]
    if type is FLOAT:
        return e.call(ops.OPERATORS[ir.F64][operator], *words)
    if type is BOOL:
        differ = e.call(ops.BOOL_XOR, *words)
        return differ if operator == "!=" else e.call(ops.BOOL_NOT, differ)
    if type is STRING and operator in ("=", "!="):
        are_equal = e.call("string#equal", *words)
        return are_equal if operator == "=" else e.call(ops.BOOL_NOT, are_equal)
    if type is STRING:
        words = [e.call("string#compare", *words), integer(0)]
    elif type is POINTER:
        words = [e.address_of(word) for word in words]
    return e.call(_integer_operation(type, operator), *words)


def _convert(target: Type, e: Emitter, value: Value) -> Operand:
    source, word = value.type, value.word
    if source is target:
        return word
    if target is BOOL:
        return e.call(ops.FLOAT_TO_BOOL if source is FLOAT else ops.INT_TO_BOOL, word)
    if source is BOOL:
        word = e.call(ops.BOOL_TO_INT, word)
    if isinstance(target, Integer):
        return _saturate(e, word, target) if source is FLOAT else e.wrap(target, word)
    if source is not UINT64:
        return e.call(ops.INT_TO_FLOAT, word)
    # The lost bit stays in the lowest place, so the half rounds as the whole would.
    odd_half = e.call(ops.INT_OR, e.call(ops.UINT_SHR, word, 1), e.call(ops.INT_AND, word, 1))
    half = e.call(ops.INT_TO_FLOAT, odd_half)
    is_large = e.call(ops.INT_LT, word, 0)
    return e.b.select(is_large, e.call(ops.FLOAT_ADD, half, half), e.call(ops.INT_TO_FLOAT, word))


def _saturate(e: Emitter, x: Operand, target: Integer) -> Operand:
    """A float as an integer: truncated, and held within the range of `target`."""
    word = e.call(ops.FLOAT_TO_INT, x)
    if target is INT64:
        return word
    word = e.call(ops.INT_MAX, word, target.least)
    if target is not UINT64:
        return e.call(ops.INT_MIN, word, target.most)
    middle = Const(ir.F64, 2.0**63)
    upper = e.call(ops.INT_XOR, e.call(ops.FLOAT_TO_INT, e.call(ops.FLOAT_SUB, x, middle)), INT_MIN)
    return e.b.select(e.call(ops.FLOAT_GE, x, middle), upper, word)


def _load(type: Type, e: Emitter, pointer: Value) -> Operand:
    return e.load(type, e.readable(pointer.word, type.size)).word


def _store(e: Emitter, pointer: Value, value: Value) -> None:
    e.store(e.writable(pointer.word, value.type.size), value)


def _print(ending: bytes, e: Emitter, *values: Value) -> None:
    """A value whose type is known links only the code for that type."""
    for value in values:
        if value.type is STRING:
            e.call("output#write_string", value.word)
        elif isinstance(value.type, Integer) and value.type is not UINT64:
            e.call("output#write_int", value.word)
        elif value.type is POINTER:
            e.call("cms#printing#write_pointed_text", value.word)
        elif value.type is FLOAT or value.type is BOOL:
            text = "float_text#float_repr" if value.type is FLOAT else "cms#printing#truth_text"
            e.call("output#write_string", e.call(text, value.word))
        else:
            e.call("cms#printing#write_value", *e.transfer(value, ANY).words)
    for byte in ending:
        e.call("output#write_byte", byte)


def _allocate(e: Emitter, size: Value) -> Operand:
    block = e.call("cms#values#new_block", size.word)
    e.call(ops.DECLARE_BLOCK, block, size.word)
    return block


def _bind(e: Emitter, function: Value, *values: Value) -> Operand:
    return e.call("cms#functions#bind", function.word, *e.argument_row(list(values)))


def _integer_rows(type: Integer) -> Iterator[Row]:
    for operators, doc in {
        "+ - *": "Wraps.",
        "/ %": "Truncates toward zero; the remainder has the dividend's sign. A zero divisor is an error.",
        "and or xor": "Bitwise.",
        "<< >>": "The count is taken modulo the width. `>>` keeps the sign of a signed type.",
    }.items():
        for each in operators.split():
            yield Row(f"{type}#{each}", (type,) * 3, partial(_arithmetic, type, each), doc, f"cms#I#{each}", "I I → I")
    for each in ("neg", "not"):
        yield Row(f"{type}#{each}", (type,) * 2, partial(_negate, type, each), "Wraps.", f"cms#I#{each}", "I → I")


def _generic_rows() -> Iterator[Row]:
    for integer_type in INTEGERS:
        yield from _integer_rows(integer_type)
    doc = "T is a number type, `pointer` (unsigned) or `string` (bytewise). With a NaN, only `!=` holds."
    for type in (*INTEGERS, FLOAT, POINTER, STRING):
        for each in COMPARISONS:
            yield Row(f"{type}#{each}", (type, type, BOOL), partial(_compare, each), doc, f"cms#T#{each}", "T T → bool")
    doc = (
        "A and B are number types or `bool`. Integers extend by A's sign, then wrap. A float truncates and saturates, "
        "and NaN gives 0. To `bool`: not zero."
    )
    for source in _NUMBERS:
        for target in _NUMBERS:
            name = f"{source}#->{target.name.removeprefix('cms#')}"
            yield Row(name, (source, target), partial(_convert, target), doc, "cms#A#->B", "A → B")
    doc = "T is any built-in type but `void` and `ref`."
    for type in STORABLE:
        yield Row(f"{type}#load", (POINTER, type), partial(_load, type), doc, "cms#T#load", "pointer → T")
        yield Row(f"{type}#store", (POINTER, type, VOID), _store, doc, "cms#T#store", "pointer T → void")


def _single_rows() -> Iterator[Row]:
    for each in "+-*/":
        yield Row(name := f"cms#float64#{each}", (FLOAT,) * 3, _plain(name), "IEEE 754; never an error.")
    for each in ("neg", "abs", "sqrt", "floor"):
        yield Row(name := f"cms#float64#{each}", (FLOAT,) * 2, _plain(name), "IEEE 754.")
    for each in ("and", "or", "xor", "=", "!="):
        name = f"cms#bool#{each}"
        yield Row(name, (BOOL,) * 3, partial(_compare, each) if each in COMPARISONS else _plain(name), "Logic.")
    yield Row("cms#bool#not", (BOOL, BOOL), _plain(ops.BOOL_NOT), "Logic.")
    yield Row("cms#pointer#->int64", (POINTER, INT64), lambda e, p: e.address_of(p.word), "The same bits.")
    yield Row("cms#int64#->pointer", (INT64, POINTER), lambda e, n: e.pointer_to(n.word), "The same bits.")
    yield Row("cms#pointer#+", (POINTER, INT64, POINTER), _plain(ops.REF_ADD), "That many bytes further.")
    yield Row(
        "cms#pointer#-",
        (POINTER, POINTER, INT64),
        lambda e, *pair: e.call(ops.INT_SUB, *(e.call(ops.REF_TO_INT, each.word) for each in pair)),
        "The distance in bytes.",
    )
    yield Row("cms#alloc", (INT64, POINTER), _allocate, "That many zeros, 8-aligned, collected.")
    yield Row("cms#collect", (VOID,), _plain("heap#collect_now"), "Collects garbage now.")
    for name in ("cms#string#+", "Chill#Core#String#+"):
        yield Row(name, (STRING,) * 3, _plain("string#concat"), "Both strings, joined.")
    yield Row("cms#string#size", (STRING, INT64), _plain(ops.STRING_SIZE), "The length in bytes.")
    yield Row(
        "cms#string#of", (ANY, STRING), _plain("cms#printing#text_of"), "The text that `Chill#Core#print` writes."
    )
    yield Row("cms#typeof", (ANY, STRING), _plain("cms#values#type_name"), "The type's name, never an alias.")
    doc = "A function that puts copies of these values before its own arguments."
    yield Row("cms#function#bind", (FUNCTION, FUNCTION), _bind, doc, code="cms#functions#bind_all")
    yield Row("cms#exit", (INT64, VOID), _plain("process#exit"), "Ends the program with the low 8 bits as its status.")
    yield Row(
        "cms#error", (STRING, VOID), lambda e, text: e.b.fail("error", text.word), "A run-time error with this text."
    )
    for name in ("print_int64", "print_int64x"):
        yield Row(name, (INT64, VOID), partial(_print, b"\n"), "Writes it in decimal, and a newline.")
    yield Row("print_string", (POINTER, VOID), partial(_print, b""), "Writes the bytes up to the first 0.")
    for verb, ending, doc in (("print", b"", "Writes each value."), ("println", b"\n", "The same, then a newline.")):
        for name in (f"Chill#Core#{verb}", f"Chill#Core#Console#{verb}"):
            yield Row(name, (VOID,), partial(_print, ending), doc, code=f"cms#printing#{verb}_all")


@cache
def rows() -> dict[str, Row]:
    """All rows, by name."""
    return {row.name: row for row in (*_generic_rows(), *_single_rows())}
