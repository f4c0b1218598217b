"""Decides what hoist.py takes out of a loop. It changes nothing."""

from __future__ import annotations

from functools import cached_property

from ...ir import ops
from ...ir.flow import Flow, Loop
from ...ir.intrinsics.memory import OF_KIND
from ...ir.model import WRITES, Block, Const, Exit, Instr, Operand, Phi, integer
from .aliasing import Aliasing, Region
from .dead_code import is_pure
from .induction import Counter, counter_of, step_of

# With fewer trips than this and a stride below that, an index cannot wrap between its first value and its last.
MOST_TRIPS, _LONGEST_STRIDE, LONGEST_VARIABLE_STRIDE = 1 << 33, 1 << 29, 1 << 24
_MOST_ATTEMPTS = 3
_LOAD_VIEW = OF_KIND["view"][0]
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
        self._flow = flow
        self.loop = loop
        self.made = made
        self.written = [each.dst for block in loop.blocks for each in block.steps() if each.dst]
        self.varying: set[Operand] = set(self.written)
        self.steps: list[Instr | Phi | Block] = []  # In order: what is hoisted, and the branches that become guards.
        self.expected: dict[Block, bool] = {}  # How each guarded branch goes in the fast copy.
        self.restarts: dict[Block, Instr] = {}  # Tests for a missing row, with its load. The original makes the row.
        self._has_written: set[Block] = set()  # By their end, the trip may have changed memory.
        self.opening = [loop.header]  # The blocks that the first trip runs one after another, if the guards hold.
        self.blocks: list[Block] = []  # Those that stay in the fast copy.
        self.sources: dict[Block, list[Block]] = {loop.header: []}
        self.counter: Counter | None = None
        self.after_test: Block | None = None  # The latch, if the counter is tested before it: the last trip skips it.
        self.checks_after_test: list[Instr] = []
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
        if any(each.op.effect & WRITES for each in block.instrs) or self._has_written.intersection(self.sources[block]):
            self._has_written.add(block)
        targets = block.targets
        has_cold_arm = block.exit is Exit.BRANCH and targets[0].cold != targets[1].cold
        if has_cold_arm and block.value and self.is_invariant(block.value):
            self.steps.append(block)
            self.expected[block] = not targets[0].cold
            targets = [block.target_if(self.expected[block])]
        elif has_cold_arm and (row := self._row_tested_by(block)) and self._may_restart(block, row, aliasing, stores):
            self.restarts[block] = row
            targets = targets[1:]
        if block is self.opening[-1] and len(targets) == 1 and block not in self.restarts:
            self.opening += targets
        for target in dict.fromkeys(targets):
            if target is not self.loop.header:
                self.sources.setdefault(target, []).append(block)

    def _row_tested_by(self, block: Block) -> Instr | None:
        """The load of a view, if the cold arm is for when that is null. The arm makes a row, so it runs once."""
        test = self.made.get(block.value) if block.value and block.targets[0].cold else None
        if not test or test.op is not ops.REF_EQ or type(test.args[1]) is not Const:
            return None
        view = self.made.get(test.args[0])
        return view if view and view.op is _LOAD_VIEW else None

    def _may_restart(self, block: Block, row: Instr, aliasing: Aliasing, stores: set[Region]) -> bool:
        """A trip may run again if it has changed nothing. And it never will if it has found this row before."""
        if block not in self._has_written:
            return True
        if aliasing.clobbers(stores, aliasing.region(row, self.made)):
            return False
        tests = (earlier for earlier, load in self.restarts.items() if list(load.args) == list(row.args))
        return any(self._flow.dominates(earlier, block) for earlier in tests)

    def _hoist(self, step: Instr | Phi) -> None:
        self.steps.append(step)
        self.varying.discard(step.dst)

    def _find_moving_checks(self, flow: Flow) -> None:
        header, latch = self.loop.header, self.loop.latches[0]
        self.counter = counter = self._counter_tested_in(latch) or self._counter_tested_before(latch, flow)
        if not counter:
            return
        self.strides[counter.phi.dst] = integer(1)
        if counter.steps_by_one:
            for phi in header.phis:
                if phi is not counter.phi and type(step := step_of(phi, latch, self.made)) is Const:
                    self.strides[phi.dst] = step
        for block in self.blocks:
            if block is self.after_test:
                self.checks_after_test = list(filter(self._is_moving_check, block.instrs))
                self.steps += self.checks_after_test
            elif flow.dominates(block, latch):
                self.steps += [
                    each for each in block.instrs if self._is_moving_mark(each) or self._is_moving_check(each)
                ]
            elif not block.cold and (checks := list(filter(self._checks_the_counter, block.instrs))):
                self.steps += [] if self._branches_on_counter else checks

    def _counter_tested_in(self, block: Block) -> Counter | None:
        header, latch = self.loop.header, self.loop.latches[0]
        counters = filter(None, (counter_of(phi, header, latch, self.made, block) for phi in header.phis))
        return next((each for each in counters if self.is_invariant(each.bound, each.step)), None)

    def _counter_tested_before(self, latch: Block, flow: Flow) -> Counter | None:
        """That of a loop such as `while (i < n && a[i] != 0)`, whose latch has the second test."""
        tester, *others = flow.predecessors[latch]
        if latch is self.loop.header or others or all(flow.contains(self.loop, each) for each in tester.targets):
            return None
        counter = self._counter_tested_in(tester)
        if not counter or not counter.steps_by_one:
            return None
        self.after_test = latch
        return counter

    def _checks_the_counter(self, check: Instr) -> bool:
        """Whether its index is the rising counter or just behind it.

        A check that only some trips reach may be there because others would fail it, and then the guard would always
        fail. That is unlikely for these, unless a branch tests the counter.
        """
        if not (self.counter and self.counter.upward and self._is_moving_check(check)):
            return False
        index, phi = self.made[check.args[0]].args[0], self.counter.phi
        behind = self.made.get(index)
        if not behind or behind.op is not ops.INT_ADD or behind.args[0] is not phi.dst:
            return index is phi.dst
        offset = behind.args[1]
        starts = [value for source, value in phi.values.items() if source not in self.loop.latches]
        return type(offset) is Const and all(type(at) is Const and -at.value <= offset.value <= 0 for at in starts)

    @cached_property
    def _branches_on_counter(self) -> bool:
        tests = [self.made.get(block.value) for block in self.blocks if block.value and block not in self.loop.latches]
        return any(0 < self._stride(arg) <= _LONGEST_STRIDE for test in tests if test for arg in test.args)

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
