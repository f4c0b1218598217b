"""The SYS calls: those of the machine itself, and the host builtins by their numbers.

Arguments are in x0, x1 and so on, and a result replaces x0. A float travels as its bits, and a string as the address of
bytes that end in 0. The table here also makes the manual's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ...abi.host_calls import HOST_CALLS, NOT_PROVIDED, HostCall, blocked_message
from ...abi.registers import STACK_REGISTER
from ...ir import ops
from ...ir.model import TRUE, Callee, Const, Module, Operand, integer
from ...ir.types import F64, I64, VOID, Type
from .core import Core


class SystemCall(NamedTuple):
    """A row of the table. `arguments` and `doc` are for the manual."""

    name: str
    arguments: str
    build: Callable[[Core], Operand | None]  # Gives the new x0, if there is one.
    doc: str


def _argument(m: Core, number: int, type: Type = I64) -> Operand:
    return m.op(ops.BITS_TO_FLOAT, m.state.get(number)) if type is F64 else m.state.get(number)


def _calls(name: Callee | str) -> Callable[[Core], Operand | None]:
    """An intrinsic, or a function of the runtime that changes no memory."""

    def build(m: Core) -> Operand | None:
        callee = m.unit.require(name)
        result = m.b.call(callee, *(_argument(m, *numbered) for numbered in enumerate(callee.parameter_types)))
        return None if callee.result is VOID else result

    return build


def _writes(name: str) -> Callable[[Core], Operand | None]:
    """A function of the runtime that may change memory."""

    def build(m: Core) -> Operand | None:
        m.values.forget_memory()
        return _calls(name)(m)

    return build


def _allocates(name: str) -> Callable[[Core], Operand]:
    """A function of the runtime that takes SP last."""

    def build(m: Core) -> Operand:
        m.values.forget_memory()
        callee = m.unit.require(name)
        arguments = map(m.state.get, range(len(callee.parameter_types) - 1))
        return m.b.call(callee, *arguments, m.state.get(STACK_REGISTER))

    return build


def _divide_floats(m: Core) -> Operand:
    divisor = _argument(m, 1, F64)
    m.b.fail_if(m.op(ops.FLOAT_EQ, divisor, Const(F64, 0.0)), "system_division")
    return m.op(ops.FLOAT_DIV, _argument(m, 0, F64), divisor)


def _order_floats(m: Core) -> Operand:
    x, y = _argument(m, 0, F64), _argument(m, 1, F64)
    return m.op(
        ops.INT_SUB, m.op(ops.BOOL_TO_INT, m.op(ops.FLOAT_GT, x, y)), m.op(ops.BOOL_TO_INT, m.op(ops.FLOAT_LT, x, y))
    )


def _allocate_frame(m: Core) -> Operand:
    size, top = m.state.get(0), m.state.get(STACK_REGISTER)
    m.runtime("ucpu#memory#check_frame", size, top)
    m.state.set(STACK_REGISTER, bottom := m.op(ops.INT_SUB, top, size))
    return bottom


_FLOATS, _STRINGS = "float, float", "string, string"
SYSTEM_CALLS = {
    0: SystemCall("SQRT", "float", _calls(ops.FLOAT_SQRT), "the square root"),
    1: SystemCall("POW", _FLOATS, _calls("power#pow"), "x0 to the power x1"),
    2: SystemCall("ABS", "int", _calls(ops.INT_ABS), "the absolute value; -2^63 stays"),
    3: SystemCall("SIN", "float", _calls("trigonometry#sin"), "the sine"),
    4: SystemCall("COS", "float", _calls("trigonometry#cos"), "the cosine"),
    5: SystemCall("TAN", "float", _calls("trigonometry#tan"), "the tangent"),
    6: SystemCall("FADD", _FLOATS, _calls(ops.FLOAT_ADD), "x0 + x1"),
    7: SystemCall("FSUB", _FLOATS, _calls(ops.FLOAT_SUB), "x0 - x1"),
    8: SystemCall("FMUL", _FLOATS, _calls(ops.FLOAT_MUL), "x0 * x1"),
    9: SystemCall("FDIV", _FLOATS, _divide_floats, "x0 / x1; x1 = 0 is `Float division by zero (SYS)`"),
    10: SystemCall("FCMP", _FLOATS, _order_floats, "-1 if less, 1 if greater, else 0"),
    11: SystemCall("FTOI", "float", _calls(ops.FLOAT_TRUNCATE), "an int, as by `FCVT`"),
    12: SystemCall("ITOF", "int", _calls(ops.INT_TO_FLOAT), "a float"),
    13: SystemCall("RAND", "", _calls("random#rand"), "an int from 0 to 2^31 - 1"),
    14: SystemCall("SRAND", "int", _calls("random#srand"), "none; restarts the generator"),
    15: SystemCall("TIME", "", _calls("process#time"), "Unix time in seconds"),
    16: SystemCall("STRLEN", "string", _calls("ucpu#strings#length"), "its length in bytes"),
    17: SystemCall("STRCMP", _STRINGS, _calls("ucpu#strings#order"), "the difference of the first unequal bytes"),
    18: SystemCall(
        "STRCPY", "address, string", _writes("ucpu#strings#copy_to"), "none; copies byte by byte, with the NUL"
    ),
    19: SystemCall("STRCAT", _STRINGS, _writes("ucpu#strings#append"), "none; copies x1 onto the end of x0"),
    20: SystemCall("MALLOC", "size", _allocates("ucpu#memory#new_block"), "a heap block, not cleared"),
    21: SystemCall("PRINT_FLOAT", "float", _calls("output#write_float"), "none; prints it"),
    22: SystemCall("ITOA", "int", _writes("ucpu#buffers#of_int"), "buffer: signed decimal"),
    23: SystemCall("FTOA", "float", _writes("ucpu#buffers#of_float"), "buffer: as printed"),
    24: SystemCall("PRINT_STR", "string", _calls("ucpu#console#print_string"), "none; prints it"),
    25: SystemCall("STR_CONCAT", _STRINGS, _allocates("ucpu#strings#join"), "new: both, joined"),
    26: SystemCall("BOOL_STR", "int", _writes("ucpu#buffers#of_bool"), "buffer: `false` for 0, else `true`"),
    27: SystemCall("ABORT", "string", _calls("ucpu#strings#abort"), "the error `Runtime abort: TEXT`"),
    28: SystemCall("SUBSTR", "string, start, count", _allocates("ucpu#strings#part"), "new: clamped to the string"),
    29: SystemCall("INDEXOF", _STRINGS, _calls("ucpu#strings#position"), "the offset of x1 in x0, or -1"),
    30: SystemCall("TOUPPER", "string", _allocates("ucpu#strings#to_upper"), "new: ASCII letters in upper case"),
    31: SystemCall("TOLOWER", "string", _allocates("ucpu#strings#to_lower"), "new: ASCII letters in lower case"),
    32: SystemCall("FLOOR", "float", _calls(ops.FLOAT_FLOOR), "a float, rounded down"),
    33: SystemCall("CEIL", "float", _calls(ops.FLOAT_CEIL), "a float, rounded up"),
    34: SystemCall("ROUND", "float", _calls(ops.FLOAT_ROUND), "a float: the nearest whole number, with halves up"),
    35: SystemCall("ATOI", "string", _calls("ucpu#strings#to_number"), "the decimal int that it spells, or 0"),
    36: SystemCall("TRIM", "string", _allocates("ucpu#strings#trim_both"), "new: without spaces at either end"),
    37: SystemCall("LTRIM", "string", _allocates("ucpu#strings#trim_start"), "new: without ASCII blanks at the start"),
    38: SystemCall("RTRIM", "string", _allocates("ucpu#strings#trim_end"), "new: without ASCII blanks at the end"),
    137: SystemCall("ALLOCFRAME", "size", _allocate_frame, "the new SP, that much lower; the frame is not cleared"),
}

_HOSTED = {call.number: call for call in HOST_CALLS.values()}
_ABSENT = dict(NOT_PROVIDED.values())
# The runtime's own would put their results on the collected heap.
_RAW_VERSIONS = {
    "input_str": _allocates("ucpu#console#read_text"),
    "arg": _allocates("ucpu#host#argument_text"),
    "path_join": _allocates("ucpu#paths#joined_path"),
    "path_basename": _allocates("ucpu#paths#last_segment"),
    "path_dirname": _allocates("ucpu#paths#parent_path"),
    "sha256": _allocates("ucpu#encoding#sha256_text"),
    "base64_encode": _allocates("ucpu#encoding#to_base64"),
    "base64_decode": _allocates("ucpu#encoding#from_base64"),
}


def system_call(m: Core) -> None:
    """The effect of SYS. An unknown number is an error only when it is run."""
    number = m.operands[0].value
    result = None
    if number in SYSTEM_CALLS:
        result = SYSTEM_CALLS[number].build(m)
    elif call := _HOSTED.get(number):
        result = _RAW_VERSIONS[call.name](m) if call.name in _RAW_VERSIONS else _host_call(m, call)
    elif number in _ABSENT:
        message = f"SYS {number} ({_ABSENT[number]}) is not provided by cinbox"
        if m.unit.program.confine_to is not None:
            message = f"{blocked_message(number, _ABSENT[number])}, and not provided by cinbox"
        m.b.fail_if(TRUE, "error", Module(private=True).string(message.encode()))
    else:
        m.b.fail_if(TRUE, "system_call", integer(number))
    if result:
        m.state.set(0, m.op(ops.FLOAT_TO_BITS, result) if result.type is F64 else result)


def _host_call(m: Core, call: HostCall) -> Operand | None:
    kinds, result = [kind.name for kind in call.signature.parameters], call.signature.result.name
    arguments = []
    for number, kind in enumerate(kinds):
        value = _argument(m, number, F64 if kind == "float" else I64)
        if kind == "string":
            arguments.append(m.runtime("ucpu#strings#view", integer(number), value))
        elif kind in ("buffer", "bytes"):
            is_counted = number + 1 < len(kinds)  # Address 0 is a buffer like any other, unless it may be left out.
            room = m.runtime("ucpu#host#room_at", value, integer(kind == "buffer"), integer(is_counted))
            arguments += [m.b.call(ops.READABLE, value, room), room]
        else:
            arguments.append(value)
    m.values.forget_memory()
    if result == "string":  # The host holds the bytes until there is room for them on the machine's heap.
        length = m.runtime(f"held#{call.name}", *arguments)
        return m.runtime("ucpu#host#take_result", length, m.state.get(STACK_REGISTER))
    given = m.runtime(f"host#{call.name}", *arguments)
    return None if result == "void" else given
