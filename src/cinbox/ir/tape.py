"""The recorder of tapes. Code that runs once is data: straight runs become records, and one small loop plays them.

A *shape* is straight IR with holes for its registers and constants. It is compiled once, as a case of the *player*.
A *record* is one use of a shape. It is a row of fields: the shape's number, how far it moves the source position, and
the *home* of each register, which is a word of a register file in the function's frame. Constants lie in a pool, in
the order of their use. A *run* is the records between two pieces of compiled code, and shape 0 ends it.

    x = f(x, 5)          shape 1:  A = f(B, K)        records:  1 0 x x,  1 12 y x,  0 0
    y = f(x, 7)                                       pool:     5 7

The player writes the source position to a word, and its instructions have a negative span that tells the host which.

`passes/run_once.py` feeds the recorder from IR. `front/cms/streaming.py` feeds it from lines that never become IR.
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

_MOST_TAPES = 2048
_FARTHEST_MOVE = 1 << 30
_MOST_PRIVATE_BYTES = 1 << 16  # Tapes up to here take none of the program's memory.
_SHAPE_FIELD, _MOVE_FIELD, _FIRST_HOME_FIELD = range(3)
_END_OF_RUN = (0, 0)

Constant = int | Datum | FunctionRef  # The bits of a word, or what the linker makes one.


def is_worth_a_tape(module: Module, length: int) -> bool:
    """Whether runs that add up to this many instructions should get a tape."""
    return length >= SHORTEST_TAPE and len(module.positions) < _MOST_TAPES


class Shape:
    """Straight code in `block`, in which some registers are holes. Records fill them in the order of their making.

    All holes are read before the code runs, and written after it.
    """

    def __init__(self) -> None:
        self.block = Block()
        self.register_holes: list[tuple[Reg, ...]] = []
        self.constant_holes: list[Reg] = []

    def register_hole(self, *types: Type) -> tuple[Reg, ...]:
        """A hole for a value of these words, which lie in a row from its home."""
        self.register_holes.append(tuple(Reg(type, "hole") for type in types))
        return self.register_holes[-1]

    def constant_hole(self, type: Type) -> Reg:
        """A hole for the next word of the pool."""
        self.constant_holes.append(Reg(type, "hole"))
        return self.constant_holes[-1]


class Run:
    """One call of the player. Whoever feeds the tape lists the registers that the run shares with compiled code."""

    __slots__ = ("before", "end", "function", "inputs", "outputs", "playing", "start")

    def __init__(self, function: Function, before: Block, playing: Block, start: int) -> None:
        self.function = function
        self.before = before
        self.playing = playing
        self.start = self.end = start  # In fields.
        self.inputs: dict[int, Operand] = {}  # By home: what is stored in the file before the run.
        self.outputs: dict[int, Reg] = {}  # By home: what is loaded from the file after it.


class _Player:
    """The function that plays a run: a loop around a switch, with a case for each shape."""

    def __init__(self, module: Module, owner: Function) -> None:
        self.records = Datum("records", 0, private=False, writable=False)
        self.constants = Datum("constants", 0, private=False, writable=False)
        # How wide a field is depends on the largest, so these constants get their values last.
        self._mask = integer(0)
        self._distances: list[Const] = []
        self._file, self._record, self._constant = Reg(REF, "file"), Reg(I64, "record"), Reg(I64, "constant")
        position = Reg(I64, "position")
        self.function = Function(owner.name, [self._file, self._record, self._constant, position], VOID, owner.span)
        self.function.runtime = True  # So its loop makes nothing seem worth optimising.

        position_word = Datum("position", WORD, private=True)
        module.positions.append(position_word)
        self._b = b = Builder(self.function)
        b.span = -len(module.positions)
        self._dispatch, done = b.new_block(), b.new_block()
        done.end(Exit.RETURN)
        b.continue_in(self._dispatch)
        zigzag = self._field(_MOVE_FIELD)  # The sign is its lowest bit.
        sign = b.call(ops.INT_SUB, integer(0), b.call(ops.INT_AND, zigzag, integer(1)))
        move = b.call(ops.INT_XOR, b.call(ops.UINT_SHR, zigzag, integer(1)), sign)
        b.call_into(position, ops.INT_ADD, position, move)
        store_bits(b, position_word, 0, position)
        b.switch(self._field(_SHAPE_FIELD), [done], done)

    def bytes_in(self, fields: int) -> Const:
        """The size of that many fields. It is right once `set_field_width` has been called."""
        self._distances.append(integer(fields))
        return self._distances[-1]

    def set_field_width(self, width: int) -> None:
        self._mask.value = (1 << 8 * width) - 1
        for distance in self._distances:
            distance.value *= width

    def _field(self, number: int) -> Operand:
        record = self._b.call(ops.REF_ADD, self.records, self._record)
        bits = self._b.call(ops.LOAD_UINT32, record, self.bytes_in(number))
        return self._b.call(ops.INT_AND, bits, self._mask)

    def add_case(self, shape: Shape) -> int:
        """Compiles a shape, and returns its number."""
        b = self._b
        b.block = b.new_block()
        self._dispatch.targets.insert(-1, b.block)
        read = {arg for instr in shape.block.instrs for arg in instr.args}
        written = {instr.dst for instr in shape.block.instrs}

        places: dict[Reg, tuple[Operand, int]] = {}  # Of each hole: an address and an offset.
        for field, words in enumerate(shape.register_holes, _FIRST_HOME_FIELD):
            home = b.call(ops.REF_ADD, self._file, b.call(ops.INT_SHL, self._field(field), integer(3)))
            places |= {word: (home, WORD * number) for number, word in enumerate(words)}
        if shape.constant_holes:
            pool = b.call(ops.REF_ADD, self.constants, self._constant)
            places |= {hole: (pool, WORD * number) for number, hole in enumerate(shape.constant_holes)}
            b.call_into(self._constant, ops.INT_ADD, self._constant, integer(WORD * len(shape.constant_holes)))

        for hole, (address, offset) in places.items():
            if hole in read:
                b.move(hole, load_word(b, hole.type, address, integer(offset)))
        for instr in shape.block.instrs:
            b.call_into(instr.dst, instr.op, *instr.args)
        for hole, (address, offset) in places.items():
            if hole in written:
                store_bits(b, address, offset, hole)
        record_size = self.bytes_in(_FIRST_HOME_FIELD + len(shape.register_holes))
        b.call_into(self._record, ops.INT_ADD, self._record, record_size)
        b.jump(self._dispatch)
        return len(self._dispatch.targets) - 2  # The last target is the default.


class Tape:
    """A tape that is being recorded. A call stack shows its player under the name of `owner`."""

    def __init__(self, module: Module, owner: Function) -> None:
        self.file = Slot("registers", WORD, traced=True)  # It is not cleared.
        self.runs: list[Run] = []
        self._module = module
        self._player = _Player(module, owner)
        self._fields = array("I")
        self._pool = array("q")
        self._open: Run | None = None
        self._position = 0

    def add_shape(self, shape: Shape) -> int:
        """Returns the number that records give for it, which is never 0."""
        return self._player.add_case(shape)

    def add(self, b: Builder, shape: int, position: int, homes: Iterable[int], constants: Iterable[Constant]) -> Run:
        """Adds a record, and returns its run. If none is open, one starts where `b` stands, and `b` moves past it."""
        run, move = self._open, position - self._position
        if not run or abs(move) >= _FARTHEST_MOVE:
            run, move = self._begin_run(b, position), 0
        self._position = position
        self._fields.extend((shape, (move << 1) ^ (move >> 63), *homes))
        for constant in constants:
            if isinstance(constant, int):
                self._pool.append(constant)
            else:
                self._player.constants.links[WORD * len(self._pool)] = (constant, 0)
                self._pool.append(0)
        return run

    def _begin_run(self, b: Builder, position: int) -> Run:
        self.end_run()
        run = self._open = Run(b.function, b.block, b.new_block(b.block.cold), len(self._fields))
        self.runs.append(run)
        b.continue_in(run.playing)
        b.span, b.inlined = NO_SPAN, None  # The player stands for the function in a call stack.
        first_record, first_constant = self._player.bytes_in(run.start), integer(WORD * len(self._pool))
        b.call(self._player.function, self.file, first_record, first_constant, integer(position))
        b.continue_in(b.new_block(b.block.cold))
        return run

    def end_run(self) -> None:
        """Ends the open run, if there is one. Call it before compiled code follows."""
        if self._open:
            self._open.end = len(self._fields)
            self._open = None
            self._fields.extend(_END_OF_RUN)

    def fields_of(self, run: Run) -> memoryview:
        """The fields of a run that has ended. Every home that it uses is among them."""
        return memoryview(self._fields)[run.start : run.end]

    def finish(self, file_words: int) -> None:
        """Moves the shared registers in and out around each run, and turns the records into data."""
        self.end_run()
        self.file.size = WORD * file_words
        for run in self.runs:
            before, after = Builder(run.function, run.before), Builder(run.function, run.playing)
            for home, value in run.inputs.items():
                store_bits(before, self.file, WORD * home, value)
            for home, register in run.outputs.items():
                after.move(register, load_word(after, register.type, self.file, integer(WORD * home)))

        width = max(1, (max(self._fields, default=0).bit_length() + 7) // 8)
        self._player.set_field_width(width)
        if sys.byteorder == "big":
            self._fields.byteswap()
            self._pool.byteswap()
        records = _narrowed(self._fields, width)
        del self._fields[:]
        self._fill(self._player.records, bytes(records))
        self._fill(self._player.constants, self._pool.tobytes())
        del self._pool[:]

    def _fill(self, datum: Datum, content: bytes) -> None:
        datum.size, datum.content[0] = len(content), content
        if self._module.private_tape_bytes + datum.size <= _MOST_PRIVATE_BYTES:
            datum.private = True
            self._module.private_tape_bytes += datum.size


def _narrowed(fields: array[int], width: int) -> bytearray:
    """The low `width` bytes of each field. Three more follow, because the player loads four bytes at a time."""
    narrow = bytearray(width * len(fields) + 3)
    with memoryview(fields).cast("B") as wide:
        for byte in range(width):
            narrow[byte:-3:width] = wide[byte :: fields.itemsize]
    return narrow
