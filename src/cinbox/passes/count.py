"""Makes code pay for its steps, so that limits and Ctrl-C can stop it.

The steps left are in the `fuel` cell, or in a register while a loop without calls runs. They are tested on entry and
once per trip of a loop; when they run out, `refuel` asks the host, which grants more or stops the program.
"""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.control import read_word, write_word
from ..ir.flow import Flow
from ..ir.intrinsics import CALL, INTRINSICS, MOVE
from ..ir.model import Block, Callee, Const, Exit, Function, Instr, Operand, Reg, integer
from ..ir.types import I64

# Neighbouring blocks share one charge up to this many steps, which bounds how far the count strays from the truth.
_SHARED_STEPS = 64
_BULK = (INTRINSICS["cms#ref#copy"], INTRINSICS["cms#ref#fill"])
_HOST = INTRINSICS["rt#host"]
_EXIT = INTRINSICS["fail#exit"]

# Where a front end states its own steps, each block pays its own, and the other operations weigh this little.
_STATED = INTRINSICS["rt#steps"]
_OPERATIONS_PER_STEP = 64


def count_steps(functions: list[Function], refuel: Function) -> None:
    flows = {function: Flow(function) for function in functions}
    stated = any(instr.op is _STATED for function in functions for instr in function.instrs())
    fixed = {each: _steps(each.blocks, {}) for each, flow in flows.items() if _is_short_leaf(each, flow)}
    for function, flow in flows.items():
        if function not in fixed:
            _Counter(function, flow, fixed, refuel).run(stated)


def _is_short_leaf(function: Function, flow: Flow) -> bool:
    """Its callers pay for it, so it does no counting of its own."""
    ops = [instr.op for instr in function.instrs()]
    is_plain = not any(isinstance(op, Function) or op in (CALL, _HOST, _EXIT, _STATED, *_BULK) for op in ops)
    return is_plain and not flow.loops and len(ops) < 3 * _SHARED_STEPS


def _steps(blocks: list[Block], fixed: dict[Function, int]) -> int:
    ops = (instr.op for block in blocks for instr in block.instrs if instr.op is not MOVE)
    return len(blocks) + sum(fixed.get(op, 1) if type(op) is Function else 1 for op in ops)


class _Counter:
    def __init__(self, function: Function, flow: Flow, fixed: dict[Function, int], refuel: Function) -> None:
        self.function = function
        self.flow = flow
        self.fixed = fixed
        self.refuel = refuel
        self.left = Reg(I64, "fuel")
        self.in_register = self._blocks_of_loops_without_calls()

    def run(self, stated: bool) -> None:
        tested = {loop.header for loop in self.flow.loops if not loop.header.brief}
        for loop in (loop for loop in self.flow.loops if loop.header.brief):
            tested.update({target for block in loop.blocks for target in block.targets} - set(loop.blocks))
        if any(self._counts_for_itself(instr.op) for instr in self.function.instrs()):
            tested.add(self.flow.order[0])
        charges = self._stated_charges() if stated else self._charges()
        if stated and not self.function.runtime:  # A limit should strike before a dispatcher, which has no line.
            returning = (block for block in self.flow.order if block.exit is Exit.RETURN)
            tested.update(returning if self.function.span else filter(charges.get, charges))
        for block in list(self.flow.order):
            self._rebuild(block, charges.get(block, 0), block in tested)

    def _counts_for_itself(self, op: Callee) -> bool:
        return op is CALL or (type(op) is Function and op not in self.fixed)

    def _blocks_of_loops_without_calls(self) -> set[Block]:
        blocks: set[Block] = set()
        for loop in self.flow.loops:
            calls = any(self._counts_for_itself(i.op) for block in loop.blocks if not block.cold for i in block.instrs)
            if not calls and all(inner.header in blocks or inner.header.cold for inner in loop.children):
                blocks.update(loop.blocks)
        return blocks

    def _charges(self) -> dict[Block, int]:
        charges: dict[Block, int] = {}
        payer: dict[Block, Block] = {}
        flow = self.flow
        for block in flow.order:
            steps = _steps([block], self.fixed)
            above = flow.idom[block]
            while flow.depth(above) > flow.depth(block):
                above = flow.idom[flow.loop_of[above].header]
            shared, loop = payer.get(above), flow.loop_of.get(block)
            apart = block.cold != above.cold or loop is not flow.loop_of.get(above)
            payer[block] = block if not shared or apart or charges[shared] + steps > _SHARED_STEPS else shared
            charges[payer[block]] = charges.get(payer[block], 0) + steps
        return charges

    def _stated_charges(self) -> dict[Block, int]:
        charges = {}
        loops = self.flow.loops
        headers = {loop.header for loop in loops if self.function.span or any(each.span for each in loop.header.instrs)}
        for block in self.flow.order:
            amounts = [instr.args[0] for instr in block.instrs if instr.op is _STATED]
            stated = sum(int(amount.value) for amount in amounts if type(amount) is Const)
            least = 1 if block in headers else 0
            charges[block] = stated or max(_steps([block], {}) // _OPERATIONS_PER_STEP, least)
        return charges

    def _rebuild(self, block: Block, charge: int, tested: bool) -> None:
        instrs, (exit, value, targets) = block.instrs, (block.exit, block.value, block.targets)
        block.instrs = []
        b = Builder(self.function, block)
        placed = next((instr for instr in instrs if instr.span), None) if block is not self.flow.order[0] else None
        b.span, b.inlined = (placed.span, placed.inlined) if placed else (block.span or b.span, None)
        is_held = block in self.in_register
        if charge or tested:
            self._charge(b, integer(charge), tested, is_held)
        for instr in instrs:
            self._around(b, instr, is_held)
        crossings = {each: self._crossing(block, each) for each in targets if (each in self.in_register) != is_held}
        b.block.end(exit, value, [crossings.get(target, target) for target in targets])

    def _crossing(self, source: Block, target: Block) -> Block:
        b = Builder(self.function)
        edge, b.block.cold = b.block, source.cold or target.cold
        if target in self.in_register:
            b.call_into(self.left, "rt#fuel#get")
        else:
            b.call("rt#fuel#set", self.left)
        edge.end(Exit.JUMP, None, [target])
        return edge

    def _charge(self, b: Builder, steps: Operand, tested: bool, is_held: bool) -> None:
        left = self.left if is_held else b.call("rt#fuel#get")
        b.call_into(left, "cms#int64#-", left, steps)
        if tested:
            with b.when(b.call("cms#int64#<", left, integer(0)), cold=True):
                b.call_into(left, self.refuel, left)
        if not is_held:
            b.call("rt#fuel#set", left)

    def _around(self, b: Builder, instr: Instr, is_held: bool) -> None:
        op = instr.op
        if op in _BULK:
            b.span, b.inlined, size = instr.span, instr.inlined, instr.args[2]
            self._charge(b, b.call("cms#int64#>>>", size, integer(3)), True, is_held)
        elif is_held and (op is _HOST or op is _EXIT or self._counts_for_itself(op)):
            b.call("rt#fuel#set", self.left)
        if op is _HOST or op is _EXIT:
            write_word(b, "fuel", b.call("rt#fuel#get"))
        b.block.instrs.append(instr)
        if op is _HOST:
            b.call("rt#fuel#set", read_word(b, "fuel"))
        if is_held and (op is _HOST or self._counts_for_itself(op)):
            b.call_into(self.left, "rt#fuel#get")
