"""The table of all built-ins, and the cases of those for printing, types and errors.

A name that starts with % is private: only the resolver and the prelude can use it.
"""

from __future__ import annotations

from itertools import chain

from ...abi import dynamic
from ...ir import ops
from ...ir.model import Operand, integer, zero
from ...ir.types import REF
from . import containers, numbers, regex
from . import kinds as k
from .cases import Builtin, Case, Emit, General, passing
from .kinds import ANY, BOOLEAN, FLOAT, INTEGER, LIST, NIL, STRING, TYPE, Kinds
from .statics import TYPE_BYTES, TYPE_HIGH, TYPE_LOW, TYPE_NAME, TYPE_TAGS
from .values import Emitter, Value

# Types


def _type_row(e: Emitter, type: Value) -> Operand:
    return e.b.call(ops.REF_ADD, e.statics.types, e.b.call(ops.INT_MUL, type.word, integer(TYPE_BYTES)))


def _dynamic_kind(e: Emitter, value: Value) -> Operand:
    """The value's kind as abi/dynamic.py numbers it."""
    tag = e.tag_bits(value)
    of_object = e.b.call(ops.UINT_SHR, tag, integer(dynamic.KIND_SHIFT))
    return e.b.select(e.b.call(ops.INT_EQ, of_object, integer(0)), tag, of_object)


def _is(e: Emitter, value: Value, type: Value) -> Value:
    b, row = e.b, _type_row(e, type)
    tags, low, high = (b.call(ops.LOAD_INT, row, integer(offset)) for offset in (TYPE_TAGS, TYPE_LOW, TYPE_HIGH))
    tag_bit = b.call(ops.INT_AND, b.call(ops.UINT_SHR, tags, _dynamic_kind(e, value)), integer(1))
    _, payload = e.boxed(value)
    tests = [b.call(ops.INT_TO_BOOL, tag_bit), b.call(ops.INT_GE, payload, low), b.call(ops.INT_LE, payload, high)]
    return Value(BOOLEAN, e.all_of(tests))


def _type_of(e: Emitter, value: Value) -> Value:
    type = k.type_of(value.kinds)
    if not value.kinds & ~type.kinds:
        return Value(TYPE, integer(type.number))
    return Value(TYPE, e.b.call(ops.LOAD_UINT8, e.statics.type_numbers, _dynamic_kind(e, value)))


# Text


def _names(e: Emitter, value: Value) -> Operand:
    """The table of names that printing.cin takes first."""
    found = e.statics.names(value.kinds)
    if not found:
        return zero(REF)
    table, middle = found
    return e.b.call(ops.REF_ADD, table, integer(middle)) if middle else table


def _printing(name: str, result: Kinds) -> General:
    """Making a text takes so long that no case is worth a test in place."""

    def emit(e: Emitter, value: Value) -> Value:
        return e.call_general(f"chill#printing#{name}", [_names(e, value)], [value], result)

    return General(1, emit, fast_paths=0)


def _join(e: Emitter, items: Value, separator: Value) -> Value:
    return Value(STRING, e.runtime("chill#printing#join", _names(e, items), items.word, separator.word))


def _format(e: Emitter, value: Value, spec: Value) -> Value:
    return Value(STRING, e.runtime("chill#format#formatted", _names(e, value), *e.boxed(value), spec.word))


# Errors and settings


def _nothing(e: Emitter, value: Value) -> Value:
    return Value(NIL)


def _failure(fault: str) -> Emit:
    def emit(e: Emitter, *values: Value) -> Value:
        raise e.fail(fault, *[value.word for value in values])

    return emit


def _wrong_type(e: Emitter, subject: Value, type: Value, value: Value) -> Value:
    type_name = e.b.call(ops.LOAD_STRING, _type_row(e, type), integer(TYPE_NAME))
    raise e.fail("chill_restricted", subject.word, type_name, e.tag_bits(value))


def _exit_with_zero(e: Emitter) -> Value:
    raise e.fail("exit", integer(0))


_SETTINGS = ("SetDebugMode", "SetPrintIntervalTime", "PrintAST", "PrintOrder")

_CASES: dict[str, list[Case]] = {
    "%write": [
        Case((STRING,), NIL, "output#write_string"),
        Case((INTEGER,), NIL, "output#write_int"),
        Case((ANY,), NIL),
    ],
    "%write-byte": [Case((INTEGER,), NIL, "output#write_byte")],
    "%text": [
        passing(STRING),
        Case((INTEGER,), STRING, "digits#int_text"),
        Case((FLOAT,), STRING, "float_text#float_repr"),
        Case((ANY,), STRING),
    ],
    "%begin": [Case((), NIL, "builder#begin")],
    "%add": [
        Case((STRING,), NIL, "builder#add_string"),
        Case((INTEGER,), NIL, "builder#add_int"),
        Case((ANY,), NIL),
    ],
    "%finish": [Case((), STRING, "builder#finish")],
    "join": [Case((LIST, STRING), STRING, _join)],
    "format": [Case((ANY, STRING), STRING, _format)],
    "gets": [Case((), STRING | NIL, "chill#strings#next_line")],
    "type": [Case((ANY,), TYPE, _type_of)],
    "is": [Case((ANY, TYPE), BOOLEAN, _is)],
    "%type": [passing(TYPE)],
    "%wrong-type": [Case((STRING, TYPE, ANY), 0, _wrong_type)],
    "%wrong-count": [Case((STRING, INTEGER), 0, _failure("chill_count"))],
    "%wrong-arguments": [Case((STRING, INTEGER, INTEGER), 0, _failure("chill_arguments"))],
    "%status": [passing(INTEGER), Case((ANY,), INTEGER, lambda e, value: Value(INTEGER, integer(0)))],
    "exit": [Case((INTEGER,), 0, _failure("exit")), Case((), 0, _exit_with_zero)],
    "error": [Case((STRING,), 0, _failure("error"))],
    **{f"Config.{name}": [Case((BOOLEAN,), NIL, _nothing)] for name in _SETTINGS},
}

_GENERAL = {
    **numbers.GENERAL,
    **containers.GENERAL,
    "%write": [_printing("write_value", NIL)],
    "%text": [_printing("text_of", STRING)],
    "%add": [_printing("add_value", NIL)],
}

# How calls.py turns a call with any number of arguments into steps.
_SHAPES = {
    **dict.fromkeys(("+", "-", "*", "/", "min", "max", "xor"), "fold"),
    **dict.fromkeys(("=", "<", "<=", ">", ">="), "chain"),
    **dict.fromkeys(("inc", "++", "dec", "--"), "step"),
    **dict.fromkeys(("->String", "error"), "text"),
    **{name: name for name in ("print", "println", "list", "call", "dcall", "foreach", "not", "!=", "is", "floor")},
}

_TABLES = (numbers.CASES, containers.CASES, regex.CASES, _CASES)


def _builtin(name: str) -> Builtin:
    cases = [case for table in _TABLES for case in table.get(name, ())]
    return Builtin(name, cases, _SHAPES.get(name, ""), _GENERAL.get(name, ()))


BUILTINS = {name: _builtin(name) for name in [*chain(*_TABLES), *_SHAPES]}
