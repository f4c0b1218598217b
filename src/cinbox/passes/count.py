"""Makes code pay for its steps, so that limits and Ctrl-C can stop it.

The steps left are in a register, and in the `fuel` cell across calls. They are tested on entry and once per trip of a
loop; when they run out, `refuel` asks the host, which grants more or stops the program.
"""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.control import read_word, write_word
from ..ir.flow import Flow
from ..ir.intrinsics import CALL, INTRINSICS, MOVE
from ..ir.model import Block, Callee, Const, Exit, Function, Instr, Reg, integer
from ..ir.types import I64

# Neighbouring blocks share one charge up to this many steps, which bounds how far the count strays from the truth.
_SHARED_STEPS = 48
_BULK = (INTRINSICS["cms#ref#copy"], INTRINSICS["cms#ref#fill"])
_HOST = INTRINSICS["rt#host"]
_EXIT = INTRINSICS["fail#exit"]


def count_steps(functions: list[Function], refuel: Function) -> None:
    flows = {function: Flow(function) for function in functions}
    fixed = {
        function: _steps(function.blocks, {}) for function, flow in flows.items() if _is_short_leaf(function, flow)
    }
    for function, flow in flows.items():
        if function not in fixed:
            _Counter(function, flow, fixed, refuel).run()


def _is_short_leaf(function: Function, flow: Flow) -> bool:
    """Its callers pay for it, so it does no counting of its own."""
    ops = [instr.op for instr in function.instrs()]
    is_plain = not any(isinstance(op, Function) or op in (CALL, _HOST, _EXIT, *_BULK) for op in ops)
    return is_plain and not flow.loops and len(ops) < 4 * _SHARED_STEPS


def _steps(blocks: list[Block], fixed: dict[Function, int]) -> int:
    costs = (
        fixed.get(each.op, 1) if type(each.op) is Function else each.op is not MOVE for b in blocks for each in b.instrs
    )
    return len(blocks) + sum(costs)


class _Counter:
    def __init__(self, function: Function, flow: Flow, fixed: dict[Function, int], refuel: Function) -> None:
        self.function = function
        self.flow = flow
        self.fixed = fixed
        self.refuel = refuel
        self.left = Reg(I64, "fuel")

    def run(self) -> None:
        entry = self.flow.order[0]
        tested = {loop.header for loop in self.flow.loops}
        if any(self._counts_for_itself(instr.op) for instr in self.function.instrs()):
            tested.add(entry)
        charges = self._charges(tested)
        for block in list(self.flow.order):
            self._rebuild(block, charges.get(block, 0), block in tested)
        entry.instrs.insert(0, Instr(INTRINSICS["rt#fuel#get"], self.left, (), self.function.span))

    def _counts_for_itself(self, op: Callee) -> bool:
        return op is CALL or (type(op) is Function and op not in self.fixed)

    def _charges(self, tested: set[Block]) -> dict[Block, int]:
        charges: dict[Block, int] = {}
        payer: dict[Block, Block] = {}
        loop_of = self.flow.loop_of
        for block in self.flow.order:
            steps = _steps([block], self.fixed)
            above = self.flow.idom[block]
            while (
                block not in tested
                and above is not self.flow.order[0]
                and self.flow.depth(above) > self.flow.depth(block)
            ):
                above = self.flow.idom[loop_of[above].header]
            shared = payer.get(above)
            apart = block in tested or block.cold != above.cold or loop_of.get(block) is not loop_of.get(above)
            payer[block] = block if not shared or apart or charges[shared] + steps > _SHARED_STEPS else shared
            charges[payer[block]] = charges.get(payer[block], 0) + steps
        return charges

    def _rebuild(self, block: Block, charge: int, tested: bool) -> None:
        instrs, ending = block.instrs, (block.exit, block.value, block.targets)
        block.instrs = []
        b = Builder(self.function, block)
        if instrs and block is not self.flow.order[0]:
            b.span, b.inlined = instrs[0].span, instrs[0].inlined
        elif block.span:
            b.span = block.span
        if charge:
            b.call_into(self.left, "cms#int64#-", self.left, integer(charge))
        if tested:
            self._test(b)
        for instr in instrs:
            self._around(b, instr)
        if ending[0] is Exit.RETURN:
            b.call("rt#fuel#set", self.left)
        b.block.end(*ending)

    def _around(self, b: Builder, instr: Instr) -> None:
        op = instr.op
        if op in _BULK:
            b.span, b.inlined = instr.span, instr.inlined
            size = instr.args[2]
            words = (
                integer(int(size.value) >> 3) if isinstance(size, Const) else b.call("cms#int64#>>>", size, integer(3))
            )
            b.call_into(self.left, "cms#int64#-", self.left, words)
            self._test(b)
        elif op is _HOST or op is _EXIT:
            write_word(b, "fuel", self.left)
        elif self._counts_for_itself(op):
            b.call("rt#fuel#set", self.left)
        b.block.instrs.append(instr)
        if op is _HOST:
            b.move(self.left, read_word(b, "fuel"))
        elif self._counts_for_itself(op):
            b.call_into(self.left, "rt#fuel#get")

    def _test(self, b: Builder) -> None:
        with b.when(b.call("cms#int64#<", self.left, integer(0)), cold=True):
            b.call_into(self.left, self.refuel, self.left)
