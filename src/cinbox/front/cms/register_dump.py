"""`db_opreg`, in code whose size follows the text and not the count of registers.

The registers lie in a row in one area of the frame, and one helper function prints the area with a loop for each type.
Usually each `db_opreg` copies the registers there first. If that would take too much code, they live there all along.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...abi.layout import RAW_WORDS
from ...base.source import NO_SPAN
from ...ir import ops
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.model import Function, Operand, Reg, integer
from ..unit import Unit
from .functions import Definition
from .registers import Registers
from .text import Mistake
from .types import ANY, Type
from .values import Emitter

_MOST_REGISTERS = 4096
_FREE_COPIES = 256  # A function may copy this many registers, and one more for each of its characters.


class RegisterDump:
    """All the `db_opreg` instructions of one function. It must be made before the function names a register."""

    def __init__(self, definition: Definition) -> None:
        self._registers = registers = definition.registers
        self._count = registers.dynamic_count + registers.static_count
        self._printer: Function | None = None
        start, end = definition.body_start, definition.section.end
        dumps = definition.file.text.text.count("db_opreg", start, end)
        if self._count <= _MOST_REGISTERS and dumps * self._count > _FREE_COPIES + end - start:
            registers.live_in_area = True
            definition.file.program.unit.module.stack_layout = RAW_WORDS  # The area holds pointers.

    def emit(self, e: Emitter) -> None:
        """Writes each register to standard error."""
        registers = self._registers
        if self._count > _MOST_REGISTERS:
            raise Mistake(f"Number too large: db_opreg shows at most {_MOST_REGISTERS} registers")
        area = registers.area()
        if not registers.live_in_area:
            for index in (*range(-registers.dynamic_count, 0), *range(1, registers.static_count + 1)):
                e.store(area, registers[index].read(e), registers.offset_in_area(index))
        self._printer = self._printer or _printer(e.unit, registers)
        e.b.call(self._printer, area)


def _rows(registers: Registers) -> Iterator[tuple[Type, int, int]]:
    """The type, the first index and the length of each row of like registers."""
    if registers.dynamic_count:
        yield ANY, -1, registers.dynamic_count
    for type, first, last in registers.runs():
        yield type, first, last - first + 1


def _printer(unit: Unit, registers: Registers) -> Function:
    area = Reg(ir.REF, "area")
    function = Function("db_opreg", [area], ir.VOID, NO_SPAN)
    function.cold = True
    e = Emitter(unit, Builder(function))
    for type, first, length in _rows(registers):
        start = e.offset_by(area, registers.offset_in_area(first))
        with e.b.count(integer(length)) as at:
            place = e.call(ops.REF_ADD, start, e.call(ops.INT_MUL, at, type.size_in_frame))
            name = _name(e, e.call(ops.INT_ADD, at, abs(first)), "d" if type is ANY else "s")
            if type is ANY:
                e.call("cms#printing#show_value", name, *e.load(ANY, place).words)
            else:
                e.call("cms#printing#show_bytes", name, e.string(type.name), place, type.size)
    e.b.ret()
    return function


def _name(e: Emitter, number: Operand, suffix: str) -> Operand:
    numbered = e.call("string#concat", e.string("%"), e.call("digits#int_text", number))
    return e.call("string#concat", numbered, e.string(suffix))
