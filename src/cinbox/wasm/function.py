"""Selects the instructions for one function.

Each register is a local, and most operations are one opcode. A result that only the next instruction reads stays on
WebAssembly's stack. structure.py nests the blocks, and locals.py numbers the locals.
"""

from __future__ import annotations

import struct
from collections.abc import Callable

from ..abi.layout import CELLS, FAULT_OPERANDS, STRING_BYTES_OFFSET, WORD
from ..ir.flow import Flow
from ..ir.intrinsics import Intrinsic
from ..ir.model import Block, Const, Datum, Exit, Function, FunctionRef, Instr, Operand, Reg, integer
from ..ir.types import F64, REF, VECTOR, VOID
from .encoding import OPCODES, function_type, signed, unsigned, vector
from .locals import Locals
from .structure import Step, structure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .module import ModuleEncoder

_GET, _SET, _END, _WRAP = (OPCODES[name] for name in ("local.get", "local.set", "end", "i32.wrap_i64"))
IMPORTS = ("host", "stop", "mark_stack")
_NO_RESULT = b"\x40"
# The engine checks no bounds while an instruction's own offset stays inside its guard region.
_LONGEST_OFFSET = 1 << 24
_CALL, _DROP = OPCODES["call"], OPCODES["drop"]
_CONSTANT_OF = {machine: OPCODES[f"{machine}.const"] for machine in ("i32", "i64")}


class FunctionEncoder:
    """Making one encodes the function into `code`. The offsets of `sites` and `hints` count from its start."""

    def __init__(self, module: ModuleEncoder, function: Function) -> None:
        self.module = module
        self.function = function
        self.code = bytearray()
        self.sites: list[tuple[int, Instr]] = []
        self.hints: list[tuple[int, bool]] = []  # Whether the branch at each offset is likely.
        self._wide = module.linked.wide
        self._labels: dict[Block, int] = {}
        self._just_set: tuple[Reg | None, int, int] = (None, 0, 0)  # The latest `local.set`: register, start, end.
        self._flow = Flow.of(function) if len(function.blocks) > 1 else None
        steps = structure(function, self._flow)
        self.locals = Locals(function, steps)
        for step, block, following in steps:
            if step is Step.CODE:
                for instr in block.instrs:
                    self._instruction(instr)
                self._exit(block, following)
            elif step is Step.CLOSE:
                del self._labels[block]
                self.code += _END
            else:
                self._labels[block] = len(self._labels)
                self.code += OPCODES["block" if step is Step.OPEN_BLOCK else "loop"] + _NO_RESULT
        self.code += OPCODES["unreachable"] + _END

    def _push(self, operand: Operand) -> None:
        if type(operand) is Reg:
            reg, start, end = self._just_set
            if reg is operand and end == len(self.code) and self.locals.is_last_read(operand):
                del self.code[start:]  # The value stays on the stack.
                self._just_set = (None, 0, 0)
                self.locals.read(operand)
            else:
                self.code += _GET + self.locals.read(operand)
        elif operand.type is F64:
            assert isinstance(operand, Const)
            self.code += OPCODES["f64.const"] + struct.pack("<d", operand.value)
        else:
            self.code += _CONSTANT_OF[operand.type.machine] + signed(self._constant(operand))

    def _constant(self, operand: Operand) -> int:
        if isinstance(operand, Const):
            return int(operand.value)
        if isinstance(operand, Datum):
            return operand.address
        assert isinstance(operand, FunctionRef), operand
        return self.module.linked.numbered[operand.function]

    def _push_narrowed(self, operand: Operand) -> None:
        """An address or a size, as wide as the memory wants it."""
        if self._wide:
            self._push(operand)
        elif type(operand) is Reg:
            self._push(operand)
            self.code += _WRAP
        else:
            self.code += OPCODES["i32.const"] + signed((self._constant(operand) + (1 << 31)) % (1 << 32) - (1 << 31))

    def _access(self, opcode: str, base: Operand, offset: Operand, value: Operand | None = None) -> None:
        immediate = 0
        if type(offset) is Reg:
            self._push_narrowed(offset)
            self._push_narrowed(base)
            self.code += OPCODES["i64.add" if self._wide else "i32.add"]
        elif type(base) is not Reg:
            self._push_narrowed(integer(self._constant(base) + self._constant(offset)))
        elif 0 <= self._constant(offset) < _LONGEST_OFFSET:
            self._push_narrowed(base)
            immediate = self._constant(offset)
        else:
            return self._access(opcode, offset, base, value)
        if value:
            self._push(value)
        self.code += OPCODES[opcode] + b"\x00" + unsigned(immediate)

    def _element(self, instr: Instr) -> None:
        """It is computed as narrow as the memory's addresses, where the engine makes one instruction of it."""
        base, index, shift, displacement = instr.args
        machine = "i64" if self._wide else "i32"
        self._push_narrowed(index)
        self._push_narrowed(shift)
        self.code += OPCODES[f"{machine}.shl"]
        for term in (base, displacement):
            self._push_narrowed(term)
            self.code += OPCODES[f"{machine}.add"]
        if not self._wide:
            self.code += OPCODES["i64.extend_i32_u"]

    def _instruction(self, instr: Instr) -> None:
        op = instr.op
        if type(op) is not Intrinsic:
            self._push_all(instr)
            self._call(instr, _CALL + self.module.function_number(op))
        elif special := _SPECIAL.get(op.primitive):
            special(self, instr)
        elif op.width:
            self._access(op.primitive, *instr.args)
        else:
            for arg in instr.args:
                self._push(arg)
            self.code += OPCODES.get(op.primitive) or b"".join([OPCODES[part] for part in op.primitive.split()])
        dst = instr.dst
        if dst and not self.locals.is_unread(dst):
            start = len(self.code)
            self.code += _SET + self.locals.write(dst)
            self._just_set = (dst, start, len(self.code))
        elif dst or op.result is not VOID:
            self.code += _DROP

    def _push_all(self, instr: Instr) -> None:
        for arg in instr.args:
            self._push(arg)

    def _call(self, instr: Instr, code: bytes) -> None:
        self.sites.append((len(self.code), instr))
        self.code += code

    def _call_indirect(self, instr: Instr) -> None:
        for arg in (*instr.args[1:], instr.args[0]):
            self._push(arg)
        self.code += _WRAP
        parameters, result = [arg.type for arg in instr.args[1:]], instr.dst.type if instr.dst else VOID
        type = self.module.type_number(function_type(parameters, result))
        self._call(instr, OPCODES["call_indirect"] + type + b"\x00")

    def _select(self, instr: Instr) -> None:
        for arg in (*instr.args[1:], instr.args[0]):
            self._push(arg)
        self.code += OPCODES["v128.bitselect" if instr.op.result is VECTOR else "select"]

    def _bulk(self, instr: Instr) -> None:
        to, source, count = instr.args
        self._push_narrowed(to)
        if source.type is REF:
            self._push_narrowed(source)
        else:
            self._push(source)
            self.code += _WRAP
        self._push_narrowed(count)
        self._call(instr, OPCODES["memory.copy" if source.type is REF else "memory.fill"])

    def _cell(self, instr: Instr) -> None:
        self._push_all(instr)
        self.code += OPCODES["global.set" if instr.args else "global.get"]
        self.code += unsigned(CELLS.index(instr.op.cell))

    def _fail(self, instr: Instr) -> None:
        """The host finds the cause by the offset of the call to `stop`. Constant operands are recorded there too."""
        self._push(instr.args[0])
        self.hints.append((len(self.code), False))
        self.code += OPCODES["if"] + _NO_RESULT
        for position, operand in enumerate(instr.args[1:]):
            if type(operand) is not Const:
                self._access("i64.store", integer((FAULT_OPERANDS + position) * WORD), integer(0), operand)
        self._call_import(instr, "stop")
        self.code += OPCODES["unreachable"] + _END

    def _call_import(self, instr: Instr, name: str) -> None:
        self._call(instr, OPCODES["call"] + unsigned(IMPORTS.index(name)))

    def _depth(self, target: Block, inside: int = 0) -> bytes:
        """The target's label, from `inside` so many `if` instructions."""
        return unsigned(len(self._labels) + inside - 1 - self._labels[target])

    def _exit(self, block: Block, following: Block | None) -> None:
        target = block.targets[-1] if block.targets else None
        if block.value:
            self._push(block.value)
        if block.exit is Exit.SWITCH:
            assert block.value
            self._switch(block, block.value)
            return
        if block.exit is Exit.BRANCH:
            taken, target = block.targets
            if taken is target:
                self.code += OPCODES["drop"]
            else:
                if taken is following:
                    self.code += OPCODES["i32.eqz"]
                    taken, target = target, taken
                self._branch(block, taken, target)
        if not target:
            self.code += OPCODES["return" if block.exit is Exit.RETURN else "unreachable"]
        elif target is not following:
            self.code += OPCODES["br"] + self._depth(target)

    def _branch(self, block: Block, taken: Block, other: Block) -> None:
        if taken.cold != other.cold:
            self.hints.append((len(self.code), other.cold))
        elif self._leaves_loop_early(block, taken):
            return self._branch_out_of_line(taken)
        self.code += OPCODES["br_if"] + self._depth(taken)

    def _leaves_loop_early(self, block: Block, target: Block) -> bool:
        loop = self._flow.loop_of.get(block) if self._flow and not block.cold else None
        if not self._flow or not loop or loop.children:
            return False
        return block not in loop.latches and not self._flow.contains(loop, target)

    def _branch_out_of_line(self, target: Block) -> None:
        """A rare branch to a block that is not cold. The engine would put the moves of its edge in the hot path."""
        self.hints.append((len(self.code), False))
        self.code += OPCODES["if"] + _NO_RESULT + OPCODES["br"] + self._depth(target, inside=1) + _END

    def _switch(self, block: Block, number: Operand) -> None:
        """`br_table` takes 32 bits, so a number beyond them goes to the default first."""
        held = self.locals.write(Reg(number.type))
        self.code += OPCODES["local.tee"] + held + OPCODES["i64.const"] + signed(len(block.targets) - 1)
        self.code += OPCODES["i64.ge_u"]
        self._branch_out_of_line(block.targets[-1])
        self.code += _GET + held + _WRAP + OPCODES["br_table"]
        self.code += vector(map(self._depth, block.targets[:-1])) + self._depth(block.targets[-1])


_SPECIAL: dict[str, Callable[[FunctionEncoder, Instr], None]] = {
    "move": FunctionEncoder._push_all,
    "cast": FunctionEncoder._push_all,
    "element": FunctionEncoder._element,
    "select": FunctionEncoder._select,
    "fail": FunctionEncoder._fail,
    "call_indirect": FunctionEncoder._call_indirect,
    "memory.copy": FunctionEncoder._bulk,
    "memory.fill": FunctionEncoder._bulk,
    "cell.get": FunctionEncoder._cell,
    "cell.set": FunctionEncoder._cell,
    "nop": lambda self, instr: None,
    "host": lambda self, instr: self._call_import(instr, "host"),
    "mark_stack": lambda self, instr: self._call_import(instr, "mark_stack"),
    "string.size": lambda self, instr: self._access("i64.load", instr.args[0], integer(0)),
    "string.bytes": lambda self, instr: self._access("i64.load", instr.args[0], integer(STRING_BYTES_OFFSET)),
}
