"""Crossing to and from Python. There is one way in and one way out, and values go through the mailbox.

That keeps instances cheap to make, and lets every engine share the host's code.
"""

from __future__ import annotations

from collections.abc import Callable

from ..abi.layout import MAILBOX, MAILBOX_WORDS
from ..ir.builder import Builder
from ..ir.control import read_mailbox, read_word, write_mailbox, write_word
from ..ir.model import Function, Import, Operand, Reg, integer
from ..ir.types import BOOL, I64, KIND_WORDS, REF, STR, VOID


def can_cross(function: Function) -> bool:
    return len(function.parameters) <= MAILBOX_WORDS


def _has_second_result(callee: Function | Import) -> bool:
    return callee.signature is not None and len(KIND_WORDS[callee.signature[1][0]]) == 2


def entry_function(exports: list[Function], counted: bool) -> Function:
    """Calls the export that `export_number` names."""
    entry = Function("<entry>", [], VOID)
    entry.runtime = True
    b = Builder(entry)
    blocks, done = [b.new_block() for _ in exports], b.new_block()
    if counted:
        b.call("rt#fuel#set", read_word(b, "fuel"))
    b.switch(read_word(b, "export_number"), blocks, done)
    for block, function in zip(blocks, exports, strict=True):
        b.block = block
        result = b.call(function, *read_mailbox(b, function.parameter_types))
        results = [result, b.call("cms#second#get")] if _has_second_result(function) else [result]
        write_mailbox(b, results if function.result is not VOID else [])
        b.jump(done)
    b.block = done
    if counted:
        write_word(b, "fuel", b.call("rt#fuel#get"))
    b.ret()
    return entry


class HostCalls:
    """Gives each import a number, and a function that asks the host for it."""

    def __init__(self, runtime: Callable[[str], Function]) -> None:
        self._runtime = runtime
        self.stubs: dict[Import, Function] = {}

    def redirect(self, function: Function) -> None:
        for instr in function.instrs():
            if type(instr.op) is Import:
                instr.op = self.stubs.get(instr.op) or self._stub(instr.op)

    def _stub(self, imported: Import) -> Function:
        number = len(self.stubs)
        stub = Function(imported.name, [Reg(type) for type in imported.parameter_types], imported.result)
        self.stubs[imported] = stub
        stub.runtime, stub.reenters = True, imported.name.startswith("extern#")
        b = Builder(stub)
        write_mailbox(b, stub.parameters)
        write_word(b, "import_number", integer(number))
        b.call("rt#host")
        b.fail_if(read_word(b, "host_failed", BOOL), "host")
        result: Operand | None = None
        if imported.result is STR:  # The host gives the length, and holds the bytes until there is room for them.
            result = b.call(self._runtime("string#receive"), read_word(b, MAILBOX))
        elif _has_second_result(imported):
            result, second = read_mailbox(b, (imported.result, I64))
            b.call("cms#second#set", second)
        elif imported.result is not VOID:
            result = read_word(b, MAILBOX, imported.result)
        if stub.reenters:  # The host writes to its arrays afterwards.
            for parameter in stub.parameters:
                if parameter.type is REF:
                    b.call("rt#keep", parameter)
        b.ret(result)
        return stub
