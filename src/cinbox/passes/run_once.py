"""Puts the long straight runs of a function that is called once on a tape. Its loops stay as they are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator

from ..abi.layout import WORD
from ..base.source import span_start
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import load_word, store_bits
from ..ir.flow import reverse_postorder
from ..ir.graphs import Reach, components
from ..ir.intrinsics import MOVE
from ..ir.intrinsics.numbers import float_bits
from ..ir.model import Block, Const, Datum, Function, FunctionRef, Instr, Module, Operand, Reg, Slot, integer
from ..ir.tape import MOST_TAPES, SHORTEST_RUN, SHORTEST_TAPE, Constant, Tape
from ..ir.types import F64, STR

_SET_SECOND, _GET_SECOND = ops.SET_SECOND, ops.GET_SECOND
_FEWEST_USES_OF_A_SHAPE = 4  # On average.
_MOST_NAMED_DATA = 32  # A shape names these itself: in the pool their addresses would be taken, which slows loops.

_Step = list[Instr]  # A call stays with the instruction that fetches its second result.


def put_on_tapes(module: Module, roots: list[Function], exports: Iterable[Function]) -> None:
    """The start functions of one name are the parts of a top level, and share a tape."""
    starts = set(module.start)
    groups: dict[object, list[Function]] = {}
    for function in _called_once(roots, exports):
        groups.setdefault(function.name if function in starts else function, []).append(function)
    for group in groups.values():
        straight = {block: function for function in group for block in reversed(_outside_loops(function))}
        long = {block: function for block, function in straight.items() if len(block.instrs) >= SHORTEST_RUN}
        length = sum(len(block.instrs) for block in long)
        if length >= SHORTEST_TAPE and len(module.positions) < MOST_TAPES:
            recorder = _Recorder(group, long, straight)
            shapes = {recorder.key(step) for block in long for step in recorder.steps(block)}
            if len(shapes) * _FEWEST_USES_OF_A_SHAPE <= length:
                recorder.record(Tape(module, group[0]))


def _called_once(roots: list[Function], exports: Iterable[Function]) -> list[Function]:
    """The functions that one call of each root enters at most once."""
    reach = Reach(exports)
    calls = Counter(instr.op for function in reach.functions for instr in function.instrs())
    calls.update([*roots, *reach.numbered, *reach.numbered])
    once = [function for function in roots if calls[function] == 1]
    for function in once:
        called = (instr.op for block in _outside_loops(function) for instr in block.instrs)
        once += [callee for callee in called if type(callee) is Function and calls[callee] == 1]
    return once


def _outside_loops(function: Function) -> list[Block]:
    cycles = components(function.blocks[:1], lambda block: block.targets)
    return [block for block, *others in cycles if not others and block not in block.targets]


def _mentions(block: Block) -> Iterator[Operand | None]:
    for instr in block.instrs:
        yield instr.dst
        yield from instr.args


class _Recorder:
    def __init__(self, group: list[Function], long: dict[Block, Function], straight: Container[Block]) -> None:
        """`long` has each block before those that it leads to, so that a home is free after its last mention."""
        self.long = long
        self.shapes: dict[tuple[object, ...], int] = {}
        self.homes: dict[Operand, int] = {}
        self.free_homes: list[int] = []
        self.file_words = 0
        self.inputs: dict[Operand, None] = {}  # Of the open run.
        self.outputs: dict[Operand, None] = {}
        blocks = [block for function in group for block in reverse_postorder(function)]
        # Other code reads and writes these in registers, so they are moved in and out of the file around each run.
        self.native: set[Operand | None] = {block.value for block in blocks}
        self.native.update(parameter for function in group for parameter in function.parameters)
        self.native.update(each for block in blocks if block not in long for each in _mentions(block))
        self.in_loops = {each for block in blocks if block not in straight for each in _mentions(block)}
        self.mentions_left = Counter(each for block in long for each in _mentions(block))
        self.native.update(i.args[0] for block in long for i in block.instrs if i.op is _SET_SECOND)
        data = [each for each in self.mentions_left if type(each) is Datum and each.type is not STR]
        self.named = set(data) if len(data) <= _MOST_NAMED_DATA else self.in_loops.intersection(data)

    def steps(self, block: Block) -> Iterator[_Step]:
        step: _Step = []
        for instr in block.instrs:
            if step and (instr.op is not _GET_SECOND or step[0].op is _SET_SECOND):
                yield step
                step = []
            step.append(instr)
        yield step

    def key(self, step: _Step) -> tuple[object, ...]:
        key: list[object] = []
        for instr in step:
            key += (instr.op, instr.dst and instr.dst.type)
            key += [arg if arg in self.named else (arg.type, type(arg) in (Reg, Slot)) for arg in instr.args]
        return tuple(key)

    def record(self, tape: Tape) -> None:
        for block, function in self.long.items():
            steps, ending = list(self.steps(block)), (block.exit, block.value, block.targets)
            staying, block.instrs = self._staying(block), []
            b = Builder(function, block)
            for step in steps:
                if step[0] in staying:
                    self._end_run(tape, function)
                    b.block.instrs += step
                else:
                    self._add(tape, b, step)
            self._end_run(tape, function)
            b.block.end(*ending)
        tape.finish(self.file_words)

    def _staying(self, block: Block) -> set[Instr]:
        """A second result is set right before the return, and a loop is faster for knowing its constants."""
        last_writes = {instr.dst: instr for instr in block.instrs if instr.dst and instr.dst in self.in_loops}
        constants = (instr for instr in last_writes.values() if instr.op is MOVE and type(instr.args[0]) is Const)
        return {*constants, *(instr for instr in block.instrs if instr.op is _SET_SECOND)}

    def _add(self, tape: Tape, b: Builder, step: _Step) -> None:
        key = self.key(step)
        shape = self.shapes.get(key) or self.shapes.setdefault(key, self._shape(tape, step))
        homes: list[int] = []
        constants: list[Constant] = []
        for instr in step:
            for arg in instr.args:
                if type(arg) is Reg or type(arg) is Slot:
                    homes.append(self._home(arg, is_written=False))
                elif type(arg) is Const:
                    constants.append(float_bits(arg.value) if arg.type is F64 else int(arg.value))
                elif isinstance(arg, Datum | FunctionRef) and arg not in self.named:
                    constants.append(arg)
            if instr.dst:
                homes.append(self._home(instr.dst, is_written=True))
        tape.add(b, shape, span_start(step[0].span), homes, constants)

    def _home(self, operand: Operand, is_written: bool) -> int:
        if operand not in self.homes:
            is_shared = operand in self.native or type(operand) is Slot
            if self.free_homes and not is_shared:
                self.homes[operand] = self.free_homes.pop()
            else:
                self.homes[operand] = self.file_words
                self.file_words += 1
        if operand in self.native or type(operand) is Slot:
            if is_written:
                self.outputs[operand] = None
            elif operand not in self.outputs:
                self.inputs[operand] = None
        self.mentions_left[operand] -= 1
        if not self.mentions_left[operand] and operand not in self.native and type(operand) is Reg:
            self.free_homes.append(self.homes[operand])
            return self.homes.pop(operand)
        return self.homes[operand]

    def _end_run(self, tape: Tape, function: Function) -> None:
        tape.end_run()
        for operand in self.inputs:
            store_bits(Builder(function, tape.runs[-1].before), tape.file, WORD * self.homes[operand], operand)
        for operand in self.outputs:
            assert isinstance(operand, Reg)
            b = Builder(function, tape.runs[-1].after)
            b.move(operand, load_word(b, operand.type, tape.file, integer(WORD * self.homes[operand])))
        self.inputs.clear()
        self.outputs.clear()

    def _shape(self, tape: Tape, step: _Step) -> int:
        b = tape.b
        tape.begin_shape()
        calls = []
        for instr in step:
            args = [self._hole(tape, arg) for arg in instr.args]
            calls.append((instr.op, args, (Reg(instr.dst.type), tape.register_hole()) if instr.dst else None))
        for op, args, result in calls:
            b.call_into(result[0] if result else None, op, *args)
        for word, home in filter(None, (result for _, _, result in calls)):
            store_bits(b, home, 0, word)
        return tape.end_shape()

    def _hole(self, tape: Tape, operand: Operand) -> Operand:
        if isinstance(operand, Reg | Slot):
            return load_word(tape.b, operand.type, tape.register_hole(), integer(0))
        return operand if operand in self.named else tape.constant_hole(operand.type)
