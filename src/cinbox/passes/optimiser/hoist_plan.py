"""Decides what hoist.py takes out of a loop. It changes nothing."""

from __future__ import annotations

from ...ir import ops
from ...ir.flow import Flow, Loop
from ...ir.model import Block, Const, Exit, Instr, Operand, Phi, integer
from .aliasing import Aliasing, Region
from .dead_code import is_pure
from .induction import Counter, counter_of, step_of

# With fewer trips than this and a stride below that, an index cannot wrap between its first value and its last.
MOST_TRIPS, _LONGEST_STRIDE, LONGEST_VARIABLE_STRIDE = 1 << 33, 1 << 29, 1 << 24
_MOST_ATTEMPTS = 3
_LINEAR = (ops.INT_ADD, ops.INT_SUB, ops.INT_MUL, ops.INT_SHL)
_UPPER_LIMITS = (ops.UINT_GE, ops.UINT_GT)


def plan_loop(flow: Flow, loop: Loop, aliasing: Aliasing, made: dict[Operand, Instr]) -> Plan:
    """What can be hoisted from an innermost loop.

    It first assumes that guards will remove the cold blocks, then plans again with the stores of those that stay.
    """
    blocks = [block for block in loop.blocks if not block.cold]
    for _ in range(_MOST_ATTEMPTS):
        written = aliasing.written_by((instr for block in blocks for instr in block.instrs), made)
        plan = Plan(flow, loop, aliasing, made, written)
        if set(plan.blocks) <= set(blocks):
            return plan
        blocks = list({*blocks, *plan.blocks})
    written = aliasing.written_by((instr for block in loop.blocks for instr in block.instrs), made)
    return Plan(flow, loop, aliasing, made, written)


class Plan:
    """What moves out of one loop, given the regions that its `stores` may write."""

    def __init__(
        self, flow: Flow, loop: Loop, aliasing: Aliasing, made: dict[Operand, Instr], stores: set[Region]
    ) -> None:
        self.loop = loop
        self.made = made
        self.written = [each.dst for block in loop.blocks for each in block.steps() if each.dst]
        self.varying: set[Operand] = set(self.written)
        self.steps: list[Instr | Phi | Block] = []  # In order: what is hoisted, and the branches that become guards.
        self.expected: dict[Block, bool] = {}  # How each guarded branch goes in the fast copy.
        self.blocks: list[Block] = []  # Those that stay in the fast copy.
        self.sources: dict[Block, list[Block]] = {loop.header: []}
        self.counter: Counter | None = None
        self.strides: dict[Operand, Const] = {}  # Of the counter and the phis that step with it.
        for block in loop.blocks:
            if block in self.sources:
                self._visit(block, aliasing, stores)
        if loop.latches[0] in self.sources:
            self._find_moving_checks(flow)

    def is_invariant(self, *operands: Operand) -> bool:
        """Whether they are the same on every trip, counting what has been hoisted so far."""
        return self.varying.isdisjoint(operands)

    def _visit(self, block: Block, aliasing: Aliasing, stores: set[Region]) -> None:
        self.blocks.append(block)
        for phi in block.phis if len(self.sources[block]) == 1 else ():
            if self.is_invariant(phi.values[self.sources[block][0]]):
                self._hoist(phi)
        for instr in block.instrs:
            if instr.op.fault:
                is_movable = self.is_invariant(instr.args[0]) and type(instr.args[0]) is not Const
            elif not self.is_invariant(*instr.args) or not instr.dst:
                continue
            elif instr.op.access:
                is_movable = not aliasing.clobbers(stores, aliasing.region(instr, self.made))
            else:
                is_movable = is_pure(instr)
            if is_movable:
                self._hoist(instr)
        targets = block.targets
        has_cold_arm = block.exit is Exit.BRANCH and targets[0].cold != targets[1].cold
        if has_cold_arm and block.value and self.is_invariant(block.value):
            self.steps.append(block)
            self.expected[block] = not targets[0].cold
            targets = [block.target_if(self.expected[block])]
        for target in dict.fromkeys(targets):
            if target is not self.loop.header:
                self.sources.setdefault(target, []).append(block)

    def _hoist(self, step: Instr | Phi) -> None:
        self.steps.append(step)
        self.varying.discard(step.dst)

    def _find_moving_checks(self, flow: Flow) -> None:
        header, latch = self.loop.header, self.loop.latches[0]
        counters = filter(None, (counter_of(phi, header, latch, self.made) for phi in header.phis))
        self.counter = counter = next((each for each in counters if self.is_invariant(each.bound, each.step)), None)
        if not counter:
            return
        self.strides[counter.phi.dst] = integer(1)
        if counter.steps_by_one:
            for phi in header.phis:
                if phi is not counter.phi and type(step := step_of(phi, latch, self.made)) is Const:
                    self.strides[phi.dst] = step
        for block in self.blocks:
            if flow.dominates(block, latch):
                self.steps += [
                    each for each in block.instrs if self._is_moving_mark(each) or self._is_moving_check(each)
                ]

    def _is_moving_check(self, check: Instr) -> bool:
        test = self.made.get(check.args[0]) if check.op.fault and check.args[0] in self.varying else None
        if not test or test.op not in _UPPER_LIMITS:
            return False
        return self.is_invariant(test.args[1]) and self._stride(test.args[0]) <= _LONGEST_STRIDE

    def _is_moving_mark(self, mark: Instr) -> bool:
        """Its address has then passed a bounds check that is hoisted too."""
        unit = self.made.get(mark.args[1]) if mark.op is ops.MARK_DIRTY else None
        if not unit or unit.op is not ops.UINT_SHR:
            return False
        return self.is_invariant(mark.args[0], unit.args[1]) and self._stride(unit.args[0]) <= _LONGEST_STRIDE

    def _stride(self, value: Operand, depth: int = 8) -> float:
        """The most that it can move when the counter moves by 1; infinite unless it is linear in the counter."""
        if self.is_invariant(value):
            return 0
        if value in self.strides:
            return abs(self.strides[value].value)
        instr = self.made.get(value)
        if not instr or not depth or instr.op not in _LINEAR:
            return float("inf")
        left, right = (self._stride(arg, depth - 1) for arg in instr.args)
        if instr.op in (ops.INT_ADD, ops.INT_SUB):
            return left + right
        factor = instr.args[0] if right else instr.args[1]
        if (left and right) or (instr.op is ops.INT_SHL and (right or type(factor) is not Const)):
            return float("inf")
        if type(factor) is not Const:
            return (left + right) * LONGEST_VARIABLE_STRIDE
        return (left + right) * (abs(factor.value) if instr.op is ops.INT_MUL else 1 << (int(factor.value) & 63))
