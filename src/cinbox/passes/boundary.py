"""Crossing to and from Python. There is one way in and one way out, and values go through the mailbox.

That keeps instances cheap to make, and lets every engine share the host's code.
"""

from __future__ import annotations

from collections.abc import Callable

from ..abi.layout import MAILBOX, MAILBOX_WORDS, text_slots
from ..abi.signatures import NO_VALUES, PLAIN_KINDS, STRING
from ..abi.transfer import EXPORT_BITS
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import read_mailbox, read_word, write_mailbox, write_word
from ..ir.model import Block, Const, Function, Import, Operand, Reg, glue, integer
from ..ir.types import BOOL, I64, KIND_WORDS, REF, STR, VOID


def can_cross(function: Function) -> bool:
    """Whether the mailbox can hold all of the function's arguments."""
    return len(function.parameters) <= MAILBOX_WORDS


def _has_second_result(callee: Function | Import) -> bool:
    return callee.signature is not None and len(KIND_WORDS[callee.signature.result.name]) == 2


class TransferHooks:
    """The functions of guest/runtime/transfer/steps.cin."""

    def __init__(self, begin: Function, finish: Function) -> None:
        self.begin = begin
        self.finish = finish


def entry_function(exports: list[Function], counted: bool, hooks: TransferHooks | None = None) -> Function:
    """The function that the host enters. It calls the export that the control word `export_number` names.

    With `hooks`, that word may also hold a transfer (abi/transfer.py), which converts the arguments and the result.
    """
    entry = glue("<entry>", [])
    b = Builder(entry)
    blocks, choose, done, leave = [b.new_block() for _ in exports], b.new_block(), b.new_block(), b.new_block()
    if counted:
        b.call(ops.SET_FUEL, read_word(b, "fuel"))
    number = read_word(b, "export_number")
    if hooks:
        transfer = b.call(ops.UINT_SHR, number, integer(EXPORT_BITS))
        number = b.call(ops.INT_AND, number, integer((1 << EXPORT_BITS) - 1))
        _if_transfer(b, transfer, otherwise=choose)
        b.branch(_call_uncounted(b, hooks.begin, transfer, counted), choose, leave)
    else:
        b.jump(choose)

    b.block = choose
    b.switch(number, blocks, done)
    for block, function in zip(blocks, exports, strict=True):
        b.block = block
        result = b.call(function, *read_mailbox(b, function.parameter_types))
        results = [result, b.call(ops.GET_SECOND)] if _has_second_result(function) else [result]
        write_mailbox(b, results if function.result is not VOID else [])
        b.jump(done)

    b.block = done
    if hooks:
        _if_transfer(b, transfer, otherwise=leave)
        _call_uncounted(b, hooks.finish, transfer, counted)
    b.continue_in(leave)
    if counted:
        write_word(b, "fuel", b.call(ops.GET_FUEL))
    b.ret()
    return entry


def _if_transfer(b: Builder, transfer: Reg, otherwise: Block) -> None:
    present = b.new_block()
    b.branch(b.call(ops.INT_NE, transfer, integer(0)), present, otherwise)
    b.block = present


def _call_uncounted(b: Builder, hook: Function, transfer: Reg, counted: bool) -> Reg:
    """The steps of a call must not depend on the way in which its values happen to cross."""
    address = b.call(ops.INT_TO_REF, transfer)
    if not counted:
        return b.call(hook, address)
    fuel = b.call(ops.GET_FUEL)
    write_word(b, "transferring", b.call(ops.INT_ADD, b.call(ops.INT_ADD, fuel, fuel), integer(1)))
    result = b.call(hook, address)
    write_word(b, "transferring", integer(0))
    b.call(ops.SET_FUEL, fuel)
    return result


def texts_function(function: Function, name: str, new_text: Function) -> Function | None:
    """A wrapper that makes the function's string arguments, which saves the host a crossing for each.

    It is None if the function takes no string, or if any of its values is not plain.
    """
    signature = function.signature or NO_VALUES
    if STRING not in signature.parameters or not set(signature.kinds) <= PLAIN_KINDS:
        return None
    wrapper = glue(name, [I64 if type is STR else type for type in function.parameter_types], function.result)
    b, slots = Builder(wrapper), iter(text_slots(signature.parameters.count(STRING)))
    arguments = [
        b.call(new_text, Const(REF, next(slots)), given) if kind is STRING else given
        for kind, given in zip(signature.parameters, wrapper.parameters, strict=True)
    ]
    result = b.call(function, *arguments)
    b.ret(None if function.result is VOID else result)
    return wrapper


class HostCalls:
    """Gives each import a number, and a *stub*: a function that asks the host for it."""

    def __init__(self, runtime: Callable[[str], Function], first_number: int) -> None:
        self._runtime = runtime
        self._first_number = first_number  # The precompiled code has those below.
        self.numbers: dict[Import, int] = {}
        self.stubs: dict[Import, Function] = {}

    def redirect(self, function: Function) -> None:
        """Makes the function call stubs in place of imports."""
        for instr in function.instrs():
            if type(instr.op) is Import:
                instr.op = self.stub(instr.op)

    def stub(self, imported: Import) -> Function:
        """The import's stub, which is made on first use."""
        return self.stubs.get(imported) or self._new_stub(imported)

    def _new_stub(self, imported: Import) -> Function:
        number = self.numbers[imported] = self._first_number + len(self.stubs)
        stub = self.stubs[imported] = glue(imported.name, imported.parameter_types, imported.result)
        stub.reenters = imported.is_extern
        b = Builder(stub)
        write_mailbox(b, stub.parameters)
        write_word(b, "import_number", integer(number))
        b.call(ops.HOST)
        b.fail_if(read_word(b, "host_failed", BOOL), "host")
        result: Operand | None = None
        if imported.result is STR:  # The host gives the length, and holds the bytes until there is room for them.
            result = b.call(self._runtime("string#receive"), read_word(b, MAILBOX))
        elif _has_second_result(imported):
            result, second = read_mailbox(b, (imported.result, I64))
            b.call(ops.SET_SECOND, second)
        elif imported.result is not VOID:
            result = read_word(b, MAILBOX, imported.result)
        if stub.reenters:  # The host writes to its arrays afterwards.
            for parameter in stub.parameters:
                if parameter.type is REF:
                    b.call(ops.KEEP, parameter)
        b.ret(result)
        return stub
