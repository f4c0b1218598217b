"""Loop versioning: takes out of an innermost loop its invariant values, loads and checks, and the checks of indexes
that move with its counter.

    for (i = 0; i < n; i++) a[i] += g[k]   →   if (k u< g.length && n - 1 u< a.length) fast loop else original

The loop is copied. Guards before the fast copy test all that it no longer does; if one fails, the original runs
instead, so every error still happens at its turn. hoist_plan.py decides what moves.

The copy also leaves to the original a trip that finds a row of a table missing, so that it holds no allocation.
"""

from __future__ import annotations

from ...abi.layout import ORIGIN, RUNTIME_DATA, WORD
from ...base.source import NO_SPAN
from ...ir import ops
from ...ir.builder import Builder
from ...ir.control import fixed_word
from ...ir.flow import Flow, Loop
from ...ir.intrinsics import Intrinsic
from ...ir.model import Block, Const, Datum, Exit, Function, Instr, Operand, Phi, Reg, Slot, integer
from ...ir.types import STR
from .aliasing import Aliasing, is_of_element
from .budget import Growth, full_size
from .editing import copy_blocks, preheader, read_outside, size
from .hoist_plan import LONGEST_VARIABLE_STRIDE, MOST_TRIPS, Plan, plan_loop
from .ssa import definitions, to_ssa

_LARGEST_LOOP, _LARGEST_WITH_COLD_BLOCKS = 250, 1000
# What these read never changes, but their address must still be sound.
_PURE_LOADS = {ops.STRING_SIZE, ops.STRING_BYTES, ops.LOAD_FIXED}


def hoist_from_loops(function: Function, loops: list[Loop], aliasing: Aliasing, growth: Growth) -> bool:
    """Versions those of the loops that have something to hoist, the deepest first while the function may grow."""
    flow, made = Flow.of(function), definitions(function)
    loops = sorted(filter(_is_worth_copying, loops), key=lambda loop: -loop.depth)
    plans = [plan_loop(flow, loop, aliasing, made) for loop in loops]
    plans = [plan for plan in plans if (plan.steps or plan.restarts) and growth.grant(function, _growth_of(plan))]
    if not plans:
        return False
    escaping = read_outside(flow, {reg: plan.loop for plan in plans for reg in plan.written})
    for plan, entry in [(plan, preheader(function, flow, plan.loop)) for plan in plans]:
        _Versioner(function, plan, entry).run([reg for reg in plan.written if reg in escaping])
    to_ssa(function)
    return True


def _is_worth_copying(loop: Loop) -> bool:
    if loop.children or len(loop.latches) > 1 or loop.header.cold:
        return False
    return size(loop.blocks) <= _LARGEST_LOOP and full_size(loop.blocks) <= _LARGEST_WITH_COLD_BLOCKS


def _growth_of(plan: Plan) -> int:
    """Roughly: the copy, and a few instructions of guard for each step."""
    return full_size(plan.loop.blocks) + 4 * len(plan.steps)


class _Versioner:
    """Carries out the plan for one loop, building the guards in its preheader."""

    def __init__(self, function: Function, plan: Plan, entry: Block) -> None:
        self.function = function
        self.plan = plan
        self.header = plan.loop.header
        self.b = Builder(function, entry)
        self.b.span = NO_SPAN  # A guard stands for no line: if it fails, the original loop finds the error.
        self.start: dict[Operand, Operand] = {phi.dst: phi.values[entry] for phi in self.header.phis}
        self.hoisted: dict[Operand, Operand] = {}
        self.ends: list[dict[Operand, Operand]] = []  # Values on the first trip and on the last.
        self._before_last: dict[Operand, Operand] = {}  # Values on the trip before the last.
        self.fallback = self.b.new_block(cold=True)
        self.fallback.end(Exit.JUMP, None, [self.header])
        for phi in self.header.phis:
            phi.values[self.fallback] = phi.values.pop(entry)

    def run(self, escaping: list[Reg]) -> None:
        """Builds the guards and the fast copy. Both copies write the `escaping` registers, which `to_ssa` joins."""
        plan = self.plan
        for step in plan.steps:
            self._before_loop(step)
        values: dict[Operand, Operand] = {reg: reg for reg in escaping}
        copies = copy_blocks(plan.loop.blocks, values)
        steps = set(plan.steps)
        has_calls = any(type(each.op) is not Intrinsic for block in plan.blocks for each in block.instrs)
        for block, copy in copies.items():
            pairs = list(zip(block.instrs, copy.instrs, strict=True))
            copy.instrs = [each for old, new in pairs for each in self._in_loop(old, new, old in steps, has_calls)]
            if block in steps:
                copy.end(Exit.JUMP, None, [copy.target_if(plan.expected[block])])
            elif block in plan.restarts:
                copy.targets[0] = self._restart(values)
            block.cold = True
        for phi in copies[self.header].phis:
            phi.values[self.b.block] = phi.values.pop(self.fallback)
        if self.ends and plan.counter and type(plan.counter.step) is Const and plan.counter.step.value:
            copies[self.header].finite = True
        self.b.jump(copies[self.header])
        self.function.blocks += copies.values()

    def _restart(self, values: dict[Operand, Operand]) -> Block:
        """A block that has the original run the copy's present trip again, and those after it."""
        block = self.b.new_block(cold=True)
        block.end(Exit.JUMP, None, [self.header])
        for phi in self.header.phis:
            phi.values[block] = values[phi.dst]
        return block

    def _in_loop(self, old: Instr, new: Instr, is_hoisted: bool, has_calls: bool) -> list[Instr]:
        if not is_hoisted:
            return [new]
        kept = (
            [Instr(ops.KEEP, None, new.args, new.span, new.inlined)] if old.op is ops.REF_TO_INT and has_calls else []
        )
        return [*kept, Instr(ops.MOVE, new.dst, [self.hoisted[old.dst]], NO_SPAN)] if old.dst else []

    def _outside(self, operand: Operand) -> Operand:
        return self.hoisted.get(operand, operand)

    def _guard(self, condition: Operand, expected: bool = True) -> None:
        self.b.guard(condition, self.fallback, expected)

    def _guard_below(self, value: Operand, limit: int) -> None:
        self._guard(self.b.call(ops.UINT_LT, value, integer(limit)))

    def _before_loop(self, step: Instr | Phi | Block) -> None:
        plan = self.plan
        if isinstance(step, Block):
            assert step.value
            self._guard(self._outside(step.value), plan.expected[step])
        elif isinstance(step, Phi):
            block = next(block for block in plan.blocks if step in block.phis)
            self.hoisted[step.dst] = self._outside(step.values[plan.sources[block][0]])
        elif step.dst:
            self.b.span, self.b.inlined = step.span, step.inlined
            args = [self._outside(arg) for arg in step.args]
            if step.op.access or step.op in _PURE_LOADS:
                self._guard_address(step, args)
            self.hoisted[step.dst] = args[0] if step.op is ops.MOVE else self.b.call(step.op, *args)
        elif step.op is ops.MARK_DIRTY:
            self._mark_all(step)
        elif plan.is_invariant(step.args[0]):
            self._guard(self._outside(step.args[0]), False)
        else:
            first, last = self.ends or self._first_and_last()
            for end in (first, self._before_last if step in plan.checks_after_test else last):
                self._guard(self._at(end, step.args[0]), False)

    def _mark_all(self, mark: Instr) -> None:
        b, dirty_map = self.b, self._outside(mark.args[0])
        first, last = (self._at(end, mark.args[1]) for end in self.ends or self._first_and_last())
        b.call(ops.MARK_DIRTY, dirty_map, first, mark.args[2])
        with b.when(b.call(ops.INT_NE, first, last), cold=True):
            is_upward = b.call(ops.INT_LT, first, last)
            low, high = b.select(is_upward, first, last), b.select(is_upward, last, first)
            units = b.call(ops.INT_ADD, b.call(ops.INT_SUB, high, low), integer(1))
            with b.count(units) as unit:  # A bulk fill is a call, which would cost the loops around their registers.
                b.block.cold = b.block.few_trips = b.block.finite = True
                b.call(ops.MARK_DIRTY, dirty_map, b.call(ops.INT_ADD, low, unit), mark.args[2])
            b.block.cold = True

    def _guard_address(self, load: Instr, args: list[Operand]) -> None:
        """The load may be one that the loop would never have reached, so it must be harmless."""
        b, base = self.b, args[0]
        is_of_string = base.type is STR
        offset = integer(WORD) if is_of_string else args[1]
        is_static = type(base) in (Datum, Slot, Const) and type(offset) is Const
        if not is_static and not any(load in block.instrs for block in self.plan.opening):
            reference = b.call(ops.STRING_TO_REF, base) if is_of_string else base
            address = b.call(ops.INT_ADD, b.call(ops.REF_TO_INT, reference), offset)
            end = b.call(ops.INT_ADD, fixed_word(b, "memory_size"), integer(ORIGIN))
            self._guard(b.call(ops.UINT_LT, address, end))
            if is_of_element(load):
                self._guard(b.call(ops.UINT_GE, address, integer(RUNTIME_DATA)))

    def _first_and_last(self) -> list[dict[Operand, Operand]]:
        b, counter = self.b, self.plan.counter
        assert counter
        first, step = self.start[counter.phi.dst], self._outside(counter.step)
        last = b.call(ops.INT_ADD, self._outside(counter.bound), integer(counter.last_from_bound))
        low, high = (first, last) if counter.upward else (last, first)
        distance = b.call(ops.INT_SUB, high, low)
        self._guard_below(distance, MOST_TRIPS)
        if counter.inclusive or not counter.steps_by_one:  # Otherwise it meets its bound, even by wrapping.
            self._guard_below(b.call(ops.INT_ADD, first, integer(MOST_TRIPS)), 2 * MOST_TRIPS)
        self._guard_below(b.call(ops.INT_MUL, step, integer(1 if counter.upward else -1)), MOST_TRIPS)
        ends: dict[Operand, Operand] = {
            reg: b.call(ops.INT_ADD, self.start[reg], b.call(ops.INT_MUL, distance, stride))
            for reg, stride in self.plan.strides.items()
        }
        self.ends = [dict(self.start), {**ends, counter.phi.dst: last}]
        if self.plan.after_test:
            for reg, value in self.ends[1].items():
                stride = step if reg is counter.phi.dst else self.plan.strides[reg]
                self._before_last[reg] = b.call(ops.INT_SUB, value, stride)
        return self.ends

    def _at(self, end: dict[Operand, Operand], value: Operand) -> Operand:
        if self.plan.is_invariant(value):
            return self._outside(value)
        if value not in end:
            instr = self.plan.made[value]
            for arg in instr.args if instr.op is ops.INT_MUL else ():
                if self.plan.is_invariant(arg) and type(arg) is not Const:
                    self._guard_below(self._outside(arg), LONGEST_VARIABLE_STRIDE)
            end[value] = self.b.call(instr.op, *[self._at(end, arg) for arg in instr.args])
        return end[value]
