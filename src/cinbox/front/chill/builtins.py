"""The table of built-ins, and those of printing, types and errors. A name that starts with % is the compiler's own."""

from __future__ import annotations

from ...abi import dynamic
from ...abi.layout import WORD
from ...ir.model import Datum, Operand, integer
from . import containers, numbers
from . import kinds as k
from .cases import Builtin, Case, Emit, passing, prelude
from .kinds import ANY, BOOLEAN, FLOAT, FUNCTION, INTEGER, LIST, MAP, NIL, RATIONAL, STRING, SYMBOL, TYPE
from .values import Emitter, Value, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .dispatch import Dispatcher

# A row of the table of types.
_NAME, _TAGS, _LOW, _HIGH, _ROW_BYTES = range(0, 5 * WORD, WORD)


def _type_table(e: Emitter) -> Datum:
    table = Datum("types", _ROW_BYTES * len(k.TYPES), private=False, writable=False)
    for type in k.TYPES:
        tags = sum(1 << k.TAG_OF[each] for each in k.classes(type.kinds))
        table.links[_ROW_BYTES * type.number + _NAME] = (e.string(type.name), 0)
        table.content[_ROW_BYTES * type.number + _TAGS] = word(tags) + word(type.low) + word(type.high)
    return table


def _type_row(e: Dispatcher, type: Value) -> Operand:
    table = e.program.shared("types", lambda: _type_table(e))
    return e.b.call("cms#ref#+", table, e.b.call("cms#int64#*", type.word, integer(_ROW_BYTES)))


def _type_name(e: Dispatcher, type: Value) -> Value:
    return Value(STRING, e.b.call("cms#ref#load#string", _type_row(e, type), integer(_NAME)))


def _is(e: Dispatcher, value: Value, type: Value) -> Value:
    b, row, (tag, payload) = e.b, _type_row(e, type), e.boxed(value)
    tags, low, high = (b.call("cms#ref#load#int64", row, integer(offset)) for offset in (_TAGS, _LOW, _HIGH))
    bits = b.call("cms#ref#->int64", tag)
    kind = b.call("cms#int64#>>>", bits, integer(dynamic.KIND_SHIFT))
    kind = b.select(b.call("cms#int64#=", kind, integer(0)), bits, kind)
    has_tag = b.call("cms#int64#->bool", b.call("cms#int64#and", b.call("cms#int64#>>>", tags, kind), integer(1)))
    within = [b.call("cms#int64#>=", payload, low), b.call("cms#int64#<=", payload, high)]
    return Value(BOOLEAN, e.combine("and", [has_tag, *within]))


def _type_of(type: k.Type) -> Case:
    return Case((type.kinds,), TYPE, lambda e, value: Value(TYPE, integer(type.number)))


def _function_name(e: Dispatcher, function: Value) -> Value:
    number = e.b.call("cms#ref#load#uint32", function.word, integer(dynamic.CLOSURE_NUMBER))
    offset = e.b.call("cms#int64#*", number, integer(WORD))
    return Value(STRING, e.b.call("cms#ref#load#string", e.program.function_names(), offset))


def _fixed_text(text: str) -> Emit:
    return lambda e, value: Value(STRING, e.string(text))


def _truth_text(e: Emitter, truth: Value) -> Value:
    return Value(STRING, e.b.select(truth.word, e.string("T"), e.string("F")))


def _nothing(e: Emitter, value: Value) -> Value:
    return Value(NIL)


def _failure(fault: str) -> Emit:
    def emit(e: Emitter, *values: Value) -> Value:
        raise e.fail(fault, *[value.word for value in values])

    return emit


def _wrong_type(e: Dispatcher, subject: Value, type: Value, value: Value) -> Value:
    raise e.fail("chill_restricted", subject.word, _type_name(e, type).word, e.tag_bits(value))


_COMPOUND = {RATIONAL: "rational", SYMBOL: "symbol", LIST: "list", MAP: "map", FUNCTION: "function"}
_SETTINGS = ("SetDebugMode", "SetPrintIntervalTime", "PrintAST", "PrintOrder")

_CASES: dict[str, list[Case]] = {
    "%write": [
        Case((STRING,), NIL, "output#write_string"),
        Case((INTEGER,), NIL, "output#write_int"),
        prelude("write-text", ANY & ~STRING & ~INTEGER),
    ],
    "%write-byte": [Case((INTEGER,), NIL, "output#write_byte")],
    "%text": [
        passing(STRING),
        Case((INTEGER,), STRING, "digits#int_text"),
        Case((FLOAT,), STRING, "float_text#float_repr"),
        Case((BOOLEAN,), STRING, _truth_text),
        Case((NIL,), STRING, _fixed_text("nil")),
        Case((k.HANDLE,), STRING, _fixed_text("<handle>")),
        Case((TYPE,), STRING, _type_name),
        prelude("built-text", sum(_COMPOUND)),
    ],
    "%begin": [Case((), NIL, "chill#strings#begin")],
    "%add": [
        Case((STRING,), NIL, "chill#strings#add"),
        Case((INTEGER,), NIL, "chill#strings#add_integer"),
        *(prelude(f"add-{name}", kinds) for kinds, name in _COMPOUND.items()),
        prelude("add-text", FLOAT | BOOLEAN | NIL | TYPE | k.HANDLE),
    ],
    "%finish": [Case((), STRING, "chill#strings#finish")],
    "%name": [
        Case((SYMBOL,), STRING, lambda e, name: Value(STRING, name.word)),
        Case((FUNCTION,), STRING, _function_name),
    ],
    "%read-line": [Case((), STRING, "input#read_whole_line")],
    "gets": [prelude("next-line")],
    "type": [_type_of(type) for type in k.TYPES[: k.NAMED["Integer"].number]],
    "is": [Case((ANY, TYPE), BOOLEAN, _is)],
    "%type": [passing(TYPE)],
    "%wrong-type": [Case((STRING, TYPE, ANY), 0, _wrong_type)],
    "%wrong-count": [Case((STRING, INTEGER), 0, _failure("chill_count"))],
    "%wrong-arguments": [Case((STRING, INTEGER, INTEGER), 0, _failure("chill_arguments"))],
    "%status": [passing(INTEGER), Case((ANY,), INTEGER, lambda e, value: Value(INTEGER, integer(0)))],
    "exit": [Case((INTEGER,), 0, _failure("exit")), Case((), 0, lambda e: _failure("exit")(e, Value(0, integer(0))))],
    "error": [Case((STRING,), 0, _failure("error"))],
    **{f"Config.{name}": [Case((BOOLEAN,), NIL, _nothing)] for name in _SETTINGS},
    **dict.fromkeys(("inc", "++"), numbers.SUMS),
    **dict.fromkeys(("dec", "--"), numbers.DIFFERENCES),
}

_SHAPES = {
    **dict.fromkeys(("+", "-", "*", "/", "min", "max", "xor"), "fold"),
    **dict.fromkeys(("=", "<", "<=", ">", ">="), "chain"),
    **dict.fromkeys(("inc", "++", "dec", "--"), "step"),
    **dict.fromkeys(("->String", "error"), "text"),
    **{name: name for name in ("print", "println", "list", "call", "dcall", "foreach", "not", "!=", "is", "floor")},
}
_COPIED = (
    "%map-of-list",
    "sort",
    "foreach",
    "%foreach-many",
    "filter",
    "reduce",
    "%extend",
    "->List",
    "min",
    "max",
)
_TABLES = (numbers.CASES, containers.CASES, _CASES)

BUILTINS = {
    name: Builtin(
        name, [case for table in _TABLES for case in table.get(name, ())], _SHAPES.get(name, ""), name in _COPIED
    )
    for name in {**numbers.CASES, **containers.CASES, **_CASES, **_SHAPES}
}
