"""Code that runs once is data: long straight runs of a function become records, and one small loop plays them.

A shape is code with holes for registers and constants, and is compiled once. A record is a row of fields: its shape,
how far it moves the source position, and the home of each register in a file in the function's frame. Constants lie in
a pool, in the order of their use. Shape 0 ends a run.

The player writes the source position to a word, and its instructions have a negative span that tells the host which.
"""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterable

from ..abi.layout import WORD
from ..base.source import NO_SPAN
from . import ops
from .builder import Builder
from .control import load_word, store_bits
from .model import Block, Const, Datum, Exit, Function, FunctionRef, Module, Operand, Reg, Slot, integer
from .types import I64, REF, VOID, Type

SHORTEST_RUN = 64  # Of instructions; entering a run costs a few.
SHORTEST_TAPE = 1000  # Below this, compiling the player would cost more than it saves.
MOST_TAPES = 2048

_FARTHEST_MOVE = 1 << 30
_MOST_PRIVATE_BYTES = 1 << 16  # Tapes up to here take none of the program's memory.

Constant = int | Datum | FunctionRef  # The bits of a word, or what the linker makes one.


class Run:
    """Code that is added to `before` and `after` moves registers into the file and out of it."""

    __slots__ = ("after", "before", "end", "start")

    def __init__(self, before: Block, after: Block, start: int) -> None:
        self.before = before
        self.after = after
        self.start = self.end = start  # In fields.


class Tape:
    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        self.file = Slot("registers", WORD, traced=True)
        self.runs: list[Run] = []
        self.fields = array("I")
        self._open: Run | None = None
        self._position = 0
        self._pool = array("q")
        self._records, self._constants = (Datum(name, 0, False, writable=False) for name in ("records", "constants"))
        # How wide a field is depends on the largest, so these constants get their values last.
        self._mask = integer(0)
        self._distances: list[Const] = []
        self._start_player(function)

    def _start_player(self, function: Function) -> None:
        parameters = [Reg(REF, "file"), Reg(I64, "record"), Reg(I64, "constant"), Reg(I64, "position")]
        self._played_file, self._record, self._constant, position = parameters
        self.player = Function(function.name, parameters, VOID, function.span)
        self.player.runtime = True  # So its loop makes nothing seem worth optimising.
        self.b = b = Builder(self.player)
        word = Datum("position", WORD, private=True)
        self.module.positions.append(word)
        b.span = -len(self.module.positions)
        self._dispatch, self._done = b.new_block(), b.new_block()
        self._done.end(Exit.RETURN)
        b.continue_in(self._dispatch)
        folded = self._field(1)  # The sign is its lowest bit.
        sign = b.call(ops.INT_SUB, integer(0), b.call(ops.INT_AND, folded, integer(1)))
        move = b.call(ops.INT_XOR, b.call(ops.UINT_SHR, folded, integer(1)), sign)
        b.call_into(position, ops.INT_ADD, position, move)
        store_bits(b, word, 0, position)
        b.switch(self._field(0), [self._done], self._done)

    def _fields_on(self, count: int) -> Const:
        self._distances.append(integer(count))
        return self._distances[-1]

    def _field(self, number: int) -> Operand:
        record = self.b.call(ops.REF_ADD, self._records, self._record)
        bits = self.b.call(ops.LOAD_UINT32, record, self._fields_on(number))
        return self.b.call(ops.INT_AND, bits, self._mask)

    def begin_shape(self) -> None:
        """Build it with `b`, and ask for its holes in the order in which records fill them."""
        self.b.block = self.b.new_block()
        self._dispatch.targets.insert(-1, self.b.block)
        self._shape_fields, self._shape_constants = 2, 0

    def register_hole(self) -> Operand:
        """The address of its home."""
        self._shape_fields += 1
        offset = self.b.call(ops.INT_SHL, self._field(self._shape_fields - 1), integer(3))
        return self.b.call(ops.REF_ADD, self._played_file, offset)

    def constant_hole(self, type: Type) -> Operand:
        self._shape_constants += 1
        first = self.b.call(ops.REF_ADD, self._constants, self._constant)
        return load_word(self.b, type, first, integer(WORD * (self._shape_constants - 1)))

    def end_shape(self) -> int:
        b = self.b
        b.call_into(self._record, ops.INT_ADD, self._record, self._fields_on(self._shape_fields))
        if self._shape_constants:
            b.call_into(self._constant, ops.INT_ADD, self._constant, integer(WORD * self._shape_constants))
        b.jump(self._dispatch)
        return len(self._dispatch.targets) - 2

    def add(self, b: Builder, shape: int, position: int, homes: Iterable[int], constants: Iterable[Constant]) -> None:
        """Starts a run where `b` stands, unless one is open. A home is the number of a word in the file."""
        move = position - self._position
        if not self._open or abs(move) >= _FARTHEST_MOVE:
            self._begin_run(b, position)
            move = 0
        self._position = position
        self.fields.extend((shape, move << 1 ^ move >> 63, *homes))
        for constant in constants:
            if not isinstance(constant, int):
                self._constants.links[WORD * len(self._pool)] = (constant, 0)
            self._pool.append(constant if isinstance(constant, int) else 0)

    def _begin_run(self, b: Builder, position: int) -> None:
        self.end_run()
        self._open = Run(b.block, b.new_block(b.block.cold), len(self.fields))
        self.runs.append(self._open)
        b.continue_in(self._open.after)
        b.span, b.inlined = NO_SPAN, None  # The player stands for the function in a call stack.
        first_record, first_constant = self._fields_on(len(self.fields)), integer(WORD * len(self._pool))
        b.call(self.player, self.file, first_record, first_constant, integer(position))
        b.continue_in(b.new_block(b.block.cold))

    def end_run(self) -> None:
        if self._open:
            self._open.end, self._open = len(self.fields), None
            self.fields.extend((0, 0))

    def finish(self, file_words: int) -> None:
        self.end_run()
        self.file.size = WORD * file_words
        width = max(1, -(-max(self.fields, default=0).bit_length() // 8))
        self._mask.value = (1 << 8 * width) - 1
        for distance in self._distances:
            distance.value *= width
        if sys.byteorder == "big":
            self.fields.byteswap()
            self._pool.byteswap()
        records, whole = bytearray(width * len(self.fields) + 3), memoryview(self.fields).cast("B")
        for byte in range(width):
            records[byte:-3:width] = whole[byte :: self.fields.itemsize]
        whole.release()
        del self.fields[:]
        for datum, content in ((self._records, bytes(records)), (self._constants, self._pool.tobytes())):
            datum.size, datum.content[0] = len(content), content
            datum.private = self.module.private_tape_bytes + datum.size <= _MOST_PRIVATE_BYTES
            self.module.private_tape_bytes += datum.size * datum.private
        del self._pool[:]
