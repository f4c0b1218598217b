"""The loops of `function.map`, which call a function for each row of a batch. abi/columns.py gives the layout.

Every program that Python can call gets them, whether or not it is ever mapped, so they are as small as can be. A
function of numbers has a loop of its own, into which the optimiser can inline it:

    for row in range(batch.count):
        batch.row = row
        if not nulls[row]: results[row] = function(words[0][row], ...)

Any other function shares a loop with those of its signature. guest/runtime/columns.cin does most of the work:

    while group := next_group(batch):
        for slot in group:
            batch.row = slot.row
            if not put(function(slot[0], ...)): return
"""

from __future__ import annotations

from collections.abc import Callable

from ..abi import columns, dynamic
from ..abi.layout import WORD
from ..abi.signatures import DYNAMIC, NUMBER_NAMES, STRING, Kind
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import load_word
from ..ir.model import Block, Function, Operand, Reg, glue, integer
from ..ir.types import BOOL, I64, KIND_WORDS, REF, Type

_RESULT_WORDS = columns.BATCH_RESULTS + columns.COLUMN_WORDS

Numbered = list[tuple[int, Function]]  # Functions of one signature, in the order of the numbers of their exports.


def rows_function(name: str, functions: Numbered, runtime: Callable[[str], Function]) -> Function:
    """The loop for these functions. It takes the address of a batch's header."""
    _, first = functions[0]
    signature = first.signature
    assert signature
    if columns.is_of_numbers(signature):
        return _loop_of_numbers(name, first)

    loop = glue(f"columns#{name}", [I64])  # By its name it is the runtime's, whose loops make nothing look hot.
    b, [batch] = Builder(loop), loop.parameters
    groups, body, following, done = (b.new_block() for _ in range(4))
    b.continue_in(groups)
    slot = b.call(runtime("columns#next_group"), batch)
    b.branch(b.call(ops.INT_NE, slot, integer(0)), body, done)

    b.block = body
    values = b.call(ops.INT_TO_REF, slot)
    row = b.call(ops.LOAD_INT, values, integer(0))
    b.call(ops.STORE_INT, b.call(ops.INT_TO_REF, batch), integer(columns.BATCH_ROW), row)
    arguments = [word for each in enumerate(signature.parameters) for word in _argument(b, values, *each)]
    results = [Reg(type) for type in KIND_WORDS[signature.result.name]]
    _call_chosen(b, batch, functions, arguments, results)
    if signature.result is DYNAMIC:
        _put_if_plain(b, batch, row, results, following)
    if signature.result.name in NUMBER_NAMES:
        _put_number(b, _field(b, batch, _RESULT_WORDS, REF), row, results[0])
    else:
        b.guard(b.call(runtime(f"columns#put_{signature.result.name}"), batch, slot, *results), done)

    b.continue_in(following)
    b.call_into(slot, ops.INT_ADD, slot, integer(columns.argument_in_slot(len(signature.parameters))))
    b.branch(b.call(ops.INT_LT, slot, _field(b, batch, columns.BATCH_SLOTS_END)), body, groups)
    b.block = done
    b.ret()
    return loop


def _field(b: Builder, batch: Operand, offset: int, type: Type = I64) -> Reg:
    """A word of the header. That is held as an integer, since a reference would be saved around every call."""
    return load_word(b, type, b.call(ops.INT_TO_REF, batch), integer(offset))


def _put_number(b: Builder, words: Operand, row: Operand, number: Operand) -> None:
    if number.type is BOOL:
        b.call(ops.STORE_UINT8, words, row, b.call(ops.BOOL_TO_INT, number))
    else:
        b.call(ops.STORE[number.type], words, b.call(ops.INT_MUL, row, integer(WORD)), number)


def _put_if_plain(b: Builder, batch: Operand, row: Operand, value: list[Reg], then: Block) -> None:
    """Keeps a dynamic value that is nil, a bool, an integer or a float, and goes to `then`. Any other falls through."""
    tag, payload = value
    kind = b.call(ops.REF_TO_INT, tag)
    with b.when(b.call(ops.UINT_LE, kind, integer(dynamic.FLOAT))):
        b.call(ops.STORE_UINT8, _field(b, batch, columns.BATCH_RESULTS + columns.COLUMN_KINDS, REF), row, kind)
        _put_number(b, _field(b, batch, _RESULT_WORDS, REF), row, payload)
        b.jump(then)


def _argument(b: Builder, slot: Operand, position: int, kind: Kind) -> list[Operand]:
    """The words that pass one parameter, from its dynamic value in a slot."""
    tag_at = columns.argument_in_slot(position)
    payload_at = integer(tag_at + dynamic.PAYLOAD)
    if kind is not DYNAMIC and kind is not STRING:
        return [load_word(b, KIND_WORDS[kind.name][0], slot, payload_at)]
    tag = b.call(ops.LOAD_REF, slot, integer(tag_at))
    if kind is DYNAMIC:
        return [tag, b.call(ops.LOAD_INT, slot, payload_at)]
    untagged = b.call(ops.REF_ADD, tag, integer(-(dynamic.STRING << dynamic.KIND_SHIFT)))
    return [b.call(ops.REF_TO_STRING, untagged)]


def _call_chosen(b: Builder, batch: Operand, functions: Numbered, arguments: list[Operand], results: list[Reg]) -> None:
    """Calls the one of these functions that the header names, which is found by halves."""
    if len(functions) == 1:
        [(_, function)] = functions
        b.call_into(results[0], function, *arguments)
        for second in results[1:]:
            b.call_into(second, ops.GET_SECOND)
        return
    middle, upper, called = len(functions) // 2, b.new_block(), b.new_block()
    middle_number, _ = functions[middle]
    chosen = _field(b, batch, columns.BATCH_FUNCTION)
    b.guard(b.call(ops.INT_LT, chosen, integer(middle_number)), upper)
    _call_chosen(b, batch, functions[:middle], arguments, results)
    b.jump(called)
    b.block = upper
    _call_chosen(b, batch, functions[middle:], arguments, results)
    b.continue_in(called)


def _loop_of_numbers(name: str, function: Function) -> Function:
    loop = glue(name, [I64])
    b, [batch] = Builder(loop), loop.parameters
    header, count = b.call(ops.INT_TO_REF, batch), _field(b, batch, columns.BATCH_COUNT)
    nulls, results = _field(b, batch, columns.BATCH_NULLS, REF), _field(b, batch, _RESULT_WORDS, REF)
    positions = range(len(function.parameters))
    planes = [_field(b, batch, columns.argument_column(each) + columns.COLUMN_WORDS, REF) for each in positions]
    with b.count(count) as row, b.when(b.call(ops.INT_EQ, b.call(ops.LOAD_UINT8, nulls, row), integer(0))):
        b.call(ops.STORE_INT, header, integer(columns.BATCH_ROW), row)
        offset = b.call(ops.INT_MUL, row, integer(WORD))
        typed_planes = zip(planes, function.parameter_types, strict=True)
        arguments = [load_word(b, type, words, offset) for words, type in typed_planes]
        _put_number(b, results, row, b.call(function, *arguments))
    b.call(ops.STORE_INT, header, integer(columns.BATCH_ROW), count)
    b.ret()
    return loop
