"""Finds how often a loop runs where constants say so. It works before SSA form, and changes nothing.

It knows one shape, `for (i = 0; i < 10; i++)`: a counter that starts at a constant, moves by a constant on every trip,
and is compared with a constant on every trip.
"""

from __future__ import annotations

from ...ir import ops
from ...ir.flow import Flow, Loop
from ...ir.intrinsics import Intrinsic
from ...ir.model import Block, Const, Exit, Function, Instr, Operand
from ...ir.types import I64

# A value as what a register held at the start of the block, plus a constant. Without a register it is the constant.
Sum = tuple[Operand | None, int]


class TripCounts:
    """Answers for the loops of one function, and reads only the blocks that it needs."""

    def __init__(self, function: Function, flow: Flow) -> None:
        self._flow = flow
        self._writers: dict[Operand | None, list[Block]] = {each: [flow.order[0]] for each in function.parameters}
        self._parameters = set(function.parameters)
        for block in flow.order:
            for instr in block.instrs:
                self._writers.setdefault(instr.dst, []).append(block)
        self._sums: dict[Block, dict[Operand, Sum]] = {}
        self._tests: dict[Block, tuple[Instr, Sum, Sum]] = {}

    def at_most(self, loop: Loop) -> int | None:
        """A bound on the trips each time that the loop is entered, or None if it knows none."""
        if len(loop.latches) > 1:
            return None
        return self._by_test(loop, loop.latches[0]) or self._by_test(loop, loop.header)

    def _by_test(self, loop: Loop, block: Block) -> int | None:
        if block.exit is not Exit.BRANCH:
            return None
        self._sums_after(block)
        if block not in self._tests:
            return None
        test, (counter, offset), right = self._tests[block]
        if counter is None or not isinstance(test.op, Intrinsic) or not test.op.fold:
            return None
        start, step, bound = self._start(loop, counter), self._step(loop, counter), self._constant(right)
        if start is None or bound is None or not step:
            return None
        trips = abs(bound - start - offset) // abs(step) + 2
        following = block.target_if(test.op.fold(start + offset + trips * step, bound))
        return None if self._flow.contains(loop, following) else trips

    def _start(self, loop: Loop, counter: Operand) -> int | None:
        entries = [block for block in self._flow.predecessors[loop.header] if block not in loop.latches]
        return self._constant(self._sums_after(entries[0]).get(counter, (counter, 0))) if len(entries) == 1 else None

    def _step(self, loop: Loop, counter: Operand) -> int | None:
        flow = self._flow
        inside = {block for block in self._writers.get(counter, ()) if flow.contains(loop, block)}
        if len(inside) != 1:
            return None
        block, latch = inside.pop(), loop.latches[0]
        base, step = self._sums_after(block)[counter]
        return step if base is counter and flow.loop_of[block] is loop and flow.dominates(block, latch) else None

    def _constant(self, value: Sum) -> int | None:
        """Looks through a register that is written once, with a constant."""
        base, offset = value
        if base is None:
            return offset
        if base in self._parameters or len(self._writers.get(base, ())) != 1:
            return None
        base, constant = self._sums_after(self._writers[base][0])[base]
        return constant + offset if base is None else None

    def _sums_after(self, block: Block) -> dict[Operand, Sum]:
        """What the block leaves in each register that it writes. It also notes the comparison that it branches on."""
        if block in self._sums:
            return self._sums[block]
        sums = self._sums[block] = {}

        def read(operand: Operand) -> Sum:
            if type(operand) is Const and operand.type is I64:
                return None, int(operand.value)
            return sums.get(operand, (operand, 0))

        for instr in block.instrs:
            op, dst, args = instr.op, instr.dst, instr.args
            if dst is None:
                continue
            if dst is block.value and op.parameter_types == (I64, I64):
                self._tests[block] = (instr, read(args[0]), read(args[1]))
            if op is ops.MOVE:
                sums[dst] = read(args[0])
            elif (op is ops.INT_ADD or op is ops.INT_SUB) and type(args[1]) is Const:
                base, offset = read(args[0])
                sums[dst] = base, offset + int(args[1].value if op is ops.INT_ADD else -args[1].value)
            else:
                sums[dst] = _UNKNOWN, 0
        return sums


_UNKNOWN = Operand()  # Stands for a register that nothing writes, so it is neither a counter nor a constant.
