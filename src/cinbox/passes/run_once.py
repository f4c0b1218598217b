"""Puts the long straight blocks of a function that is called once on a tape. Its loops stay as they are.

The recorder is `ir/tape.py`. This pass chooses the blocks, groups their instructions by shape, and gives each register
a home in the tape's register file. A home is used again after its register's last mention.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from ..base.source import span_start
from ..ir import ops
from ..ir.builder import Builder
from ..ir.flow import reverse_postorder
from ..ir.graphs import Reach
from ..ir.intrinsics.numbers import float_bits
from ..ir.model import Block, Const, Datum, Function, FunctionRef, Instr, Module, Operand, Reg, Slot
from ..ir.once import blocks_in_loops, called_once
from ..ir.tape import SHORTEST_RUN, Constant, Shape, Tape, is_worth_a_tape
from ..ir.types import F64, STR

_FEWEST_USES_OF_A_SHAPE = 4  # On average.
_MOST_NAMED_DATA = 32  # A shape names these itself: in the pool their addresses would be taken, which slows loops.

_Step = list[Instr]  # What one record does: an instruction, and the fetch of its second result if one follows.


def put_on_tapes(module: Module, roots: list[Function], exports: Iterable[Function]) -> None:
    """Tapes what runs once when each of `roots` is called once. `exports` lead to all of the program's code."""
    starts = set(module.start)
    groups: dict[str | Function, list[Function]] = {}
    for function in called_once(roots, _count_uses(roots, exports)):
        # The start functions of one name are the parts of a top level, and share a tape.
        groups.setdefault(function.name if function in starts else function, []).append(function)
    for group in groups.values():
        blocks = {block: function for function in group for block in reverse_postorder(function)}
        in_loops = {block for function in group for block in blocks_in_loops(function)}
        long = [block for block in blocks if len(block.instrs) >= SHORTEST_RUN and block not in in_loops]
        length = sum(len(block.instrs) for block in long)
        if is_worth_a_tape(module, length):
            feeder = _BlockFeeder(blocks, long, in_loops)
            if feeder.count_shapes() * _FEWEST_USES_OF_A_SHAPE <= length:
                feeder.feed(Tape(module, group[0]))


def _count_uses(roots: list[Function], exports: Iterable[Function]) -> Counter[Function]:
    # The runtime names no function of the program. A tape's player counts as runtime, but it does, and has blocks.
    reach = Reach(exports, lambda function: bool(function.blocks) or not function.is_of_runtime)
    callees = (instr.op for function in reach.functions for instr in function.instrs())
    uses = Counter(callee for callee in callees if type(callee) is Function)
    uses.update(roots)
    uses.update(dict.fromkeys(reach.numbered, 2))  # A function value may be called any number of times.
    return uses


def _mentions(blocks: Iterable[Block]) -> Iterator[Operand]:
    for block in blocks:
        for instr in block.instrs:
            if instr.dst:
                yield instr.dst
            yield from instr.args


def _steps(block: Block) -> list[_Step]:
    steps: list[_Step] = []
    for instr in block.instrs:
        if instr.op is ops.GET_SECOND and steps and steps[-1][0].op is not ops.SET_SECOND:
            steps[-1].append(instr)
        else:
            steps.append([instr])
    return steps


class _BlockFeeder:
    """Replaces the `long` blocks among `blocks` with runs of one tape.

    Each long block must come before those that it leads to, so that a home is free after its last mention.
    """

    def __init__(self, blocks: dict[Block, Function], long: list[Block], in_loops: set[Block]) -> None:
        self._long = {block: blocks[block] for block in long}
        self._shapes: dict[tuple[object, ...], int] = {}
        self._homes: dict[Operand, int] = {}
        self._free_homes: list[int] = []
        self._file_words = 0
        self._mentions_left = Counter(_mentions(long))
        self._used_in_loops = set(_mentions(in_loops))

        # Compiled code uses these too, so they are moved in and out of the file around each run.
        self._shared = set(_mentions(block for block in blocks if block not in self._long))
        self._shared.update(block.value for block in blocks if block.value)
        self._shared.update(parameter for function in set(blocks.values()) for parameter in function.parameters)
        self._shared.update(instr.args[0] for block in long for instr in block.instrs if instr.op is ops.SET_SECOND)
        self._shared.update(operand for operand in self._mentions_left if type(operand) is Slot)

        data = {operand for operand in self._mentions_left if type(operand) is Datum and operand.type is not STR}
        self._named_data = data if len(data) <= _MOST_NAMED_DATA else data & self._used_in_loops

    def count_shapes(self) -> int:
        """How many shapes the tape would need."""
        return len({self._shape_key(step) for block in self._long for step in _steps(block)})

    def feed(self, tape: Tape) -> None:
        """Records the blocks, and finishes the tape."""
        for block, function in self._long.items():
            steps, compiled = _steps(block), self._kept_compiled(block)
            exit, value, targets = block.exit, block.value, block.targets
            block.instrs = []
            b = Builder(function, block)
            for step in steps:
                if step[0] in compiled:
                    tape.end_run()
                    b.block.instrs += step
                else:
                    self._record(tape, b, step)
            tape.end_run()
            b.block.end(exit, value, targets)
        tape.finish(self._file_words)

    def _kept_compiled(self, block: Block) -> set[Instr]:
        """A second result is set right before the return, and a loop is faster for knowing its constants."""
        last_writes = {instr.dst: instr for instr in block.instrs if instr.dst in self._used_in_loops}
        constants = {instr for instr in last_writes.values() if instr.op is ops.MOVE and type(instr.args[0]) is Const}
        return constants | {instr for instr in block.instrs if instr.op is ops.SET_SECOND}

    def _shape_key(self, step: _Step) -> tuple[object, ...]:
        """Steps with equal keys have the same shape."""
        key: list[object] = []
        for instr in step:
            key += (instr.op, instr.dst.type if instr.dst else None)
            key += [arg if arg in self._named_data else (arg.type, type(arg) in (Reg, Slot)) for arg in instr.args]
        return tuple(key)

    def _shape_of(self, step: _Step) -> Shape:
        shape = Shape()
        for instr in step:
            args: list[Operand] = []
            for arg in instr.args:
                if isinstance(arg, Reg | Slot):
                    args += shape.register_hole(arg.type)
                elif arg in self._named_data:
                    args.append(arg)
                else:
                    args.append(shape.constant_hole(arg.type))
            dst = shape.register_hole(instr.dst.type)[0] if instr.dst else None
            shape.block.instrs.append(Instr(instr.op, dst, args, instr.span))
        return shape

    def _record(self, tape: Tape, b: Builder, step: _Step) -> None:
        key = self._shape_key(step)
        if key not in self._shapes:
            self._shapes[key] = tape.add_shape(self._shape_of(step))
        homes: list[int] = []
        constants: list[Constant] = []
        for instr in step:
            for arg in instr.args:
                if type(arg) is Reg or type(arg) is Slot:
                    homes.append(self._home(arg))
                elif type(arg) is Const:
                    constants.append(float_bits(arg.value) if arg.type is F64 else int(arg.value))
                elif isinstance(arg, Datum | FunctionRef) and arg not in self._named_data:
                    constants.append(arg)
            if instr.dst:
                homes.append(self._home(instr.dst))
        run = tape.add(b, self._shapes[key], span_start(step[0].span), homes, constants)
        for instr in step:
            for arg in instr.args:
                if arg in self._shared and arg in self._homes and self._homes[arg] not in run.outputs:
                    run.inputs[self._homes[arg]] = arg
            if instr.dst and instr.dst in self._shared:
                run.outputs[self._homes[instr.dst]] = instr.dst

    def _home(self, operand: Operand) -> int:
        """The home for one mention. A shared register keeps its own for good."""
        is_shared = operand in self._shared
        if operand not in self._homes:
            if self._free_homes and not is_shared:
                self._homes[operand] = self._free_homes.pop()
            else:
                self._homes[operand] = self._file_words
                self._file_words += 1
        home = self._homes[operand]
        self._mentions_left[operand] -= 1
        if not self._mentions_left[operand] and not is_shared:
            del self._homes[operand]
            self._free_homes.append(home)
        return home
