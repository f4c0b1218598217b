"""Takes out of an innermost loop what can be settled before it: invariant values, loads and checks, and the checks of
indexes that move with its counter.

The loop is copied. Guards before the fast copy test all that it no longer does; if one fails, the original runs
instead, so every error still happens at its turn.

    for (i = 0; i < n; i++) a[i] += g[k]   →   if (k u< g.length && n - 1 u< a.length) fast loop else original
"""

from __future__ import annotations

from ...abi.layout import ORIGIN, WORD
from ...ir.builder import Builder
from ...ir.flow import Flow, Loop
from ...ir.intrinsics import INTRINSICS, MOVE, Intrinsic
from ...ir.intrinsics.memory import ACCESSES
from ...ir.intrinsics.raw import MARK, fixed_word
from ...ir.model import Block, Const, Datum, Exit, Function, Instr, Operand, Phi, Reg, Slot, integer
from .aliasing import Aliasing, Region
from .dead_code import is_pure
from .editing import copy_blocks, preheader, size
from .induction import Counter, counter_of, step_of
from .ssa import definitions, to_ssa

_LARGEST_LOOP = 250

# With fewer trips than this and a stride below that, an index cannot wrap between its first value and its last.
_MOST_TRIPS, _LONGEST_STRIDE, _LONGEST_VARIABLE_STRIDE = 1 << 33, 1 << 29, 1 << 24
_BITS, _KEEP = INTRINSICS["cms#ref#->int64"], INTRINSICS["rt#keep"]
_UPPER_LIMITS = (INTRINSICS["cms#int64#u>="], INTRINSICS["cms#int64#u>"])


def hoist_from_loops(function: Function, aliasing: Aliasing) -> bool:
    flow, made = Flow(function), definitions(function)
    plans = [
        plan
        for loop in flow.loops
        if not loop.children and len(loop.latches) == 1 and not loop.header.cold and size(loop.blocks) <= _LARGEST_LOOP
        if (plan := _settled_plan(flow, loop, aliasing, made)).steps
    ]
    if not plans:
        return False
    readers: dict[Operand | None, set[Loop | None]] = {}
    for block in flow.order:
        joined = [value for phi in block.phis for value in phi.values.values()]
        for operand in (*joined, *(arg for instr in block.instrs for arg in instr.args), block.value):
            readers.setdefault(operand, set()).add(flow.loop_of.get(block))
    for plan, entry in [(plan, preheader(function, flow, plan.loop)) for plan in plans]:
        outliving = [reg for reg in plan.written if readers.get(reg, set()) - {plan.loop}]
        _Versioner(function, plan, entry).run(outliving)
    to_ssa(function)
    return True


def _settled_plan(flow: Flow, loop: Loop, aliasing: Aliasing, made: dict[Operand, Instr]) -> _Plan:
    """Hopes that the cold blocks will be guarded away, and takes in the stores of those that are not."""
    blocks = [block for block in loop.blocks if not block.cold]
    while True:
        written = aliasing.written_by((instr for block in blocks for instr in block.instrs), made)
        plan = _Plan(flow, loop, aliasing, made, written)
        if set(plan.blocks) <= set(blocks):
            return plan
        blocks = list({*blocks, *plan.blocks})


class _Plan:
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
        self.strides: dict[Operand, Operand] = {}  # Of the counter and the phis that step with it.
        for block in loop.blocks:
            if block in self.sources:
                self._visit(block, aliasing, stores)
        if loop.latches[0] in self.sources:
            self._find_moving_checks(flow)

    def is_invariant(self, *operands: Operand) -> bool:
        return self.varying.isdisjoint(operands)

    def _visit(self, block: Block, aliasing: Aliasing, stores: set[Region]) -> None:
        self.blocks.append(block)
        for phi in block.phis if len(self.sources[block]) == 1 else ():
            if self.is_invariant(phi.values[self.sources[block][0]]):
                self._hoist(phi)
        for instr in block.instrs:
            if _is_check(instr):
                is_movable = self.is_invariant(instr.args[0]) and type(instr.args[0]) is not Const
            elif not self.is_invariant(*instr.args) or not instr.dst:
                continue
            elif instr.op in ACCESSES:
                is_movable = not aliasing.clobbers(stores, aliasing.region(instr, self.made))
            else:
                is_movable = is_pure(instr)
            if is_movable:
                self._hoist(instr)
        targets = block.targets
        if (
            block.exit is Exit.BRANCH
            and block.value
            and self.is_invariant(block.value)
            and targets[0].cold != targets[1].cold
        ):
            self.steps.append(block)
            self.expected[block] = not targets[0].cold
            targets = [targets[targets[0].cold]]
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
        for phi in header.phis if type(counter.step) is Const and abs(counter.step.value) == 1 else ():
            if phi is not counter.phi and type(step := step_of(phi, latch, self.made)) is Const:
                self.strides[phi.dst] = step
        for block in self.blocks:
            for instr in block.instrs if flow.dominates(block, latch) else ():
                test = self.made.get(instr.args[0]) if _is_check(instr) and instr.args[0] in self.varying else None
                is_limit = test and test.op in _UPPER_LIMITS and self.is_invariant(test.args[1])
                if self._is_moving_mark(instr) or (test and is_limit and self._stride(test.args[0]) <= _LONGEST_STRIDE):
                    self.steps.append(instr)

    def _is_moving_mark(self, mark: Instr) -> bool:
        """Its address has then passed a bounds check that is hoisted too."""
        unit = self.made.get(mark.args[1]) if mark.op is MARK else None
        if not unit or unit.op.name != "cms#int64#>>>":
            return False
        return self.is_invariant(mark.args[0], unit.args[1]) and self._stride(unit.args[0]) <= _LONGEST_STRIDE

    def _stride(self, value: Operand, depth: int = 8) -> float:
        """The most that it can move when the counter moves by 1; infinite unless it is linear in the counter."""
        if self.is_invariant(value):
            return 0
        if value in self.strides:
            return abs(getattr(self.strides[value], "value", 0))
        instr = self.made.get(value)
        operator = instr.op.name.removeprefix("cms#int64#") if instr and depth else ""
        if not instr or operator not in ("+", "-", "*", "<<"):
            return float("inf")
        left, right = (self._stride(arg, depth - 1) for arg in instr.args)
        if operator in "+-":
            return left + right
        factor = instr.args[not right]
        if (left and right) or (operator == "<<" and (right or type(factor) is not Const)):
            return float("inf")
        if type(factor) is not Const:
            return (left + right) * _LONGEST_VARIABLE_STRIDE
        return (left + right) * (abs(factor.value) if operator == "*" else 1 << (int(factor.value) & 63))


def _is_check(instr: Instr) -> bool:
    return type(instr.op) is Intrinsic and instr.op.primitive == "fail"


class _Versioner:
    def __init__(self, function: Function, plan: _Plan, entry: Block) -> None:
        self.function = function
        self.plan = plan
        self.header = plan.loop.header
        self.b = Builder(function, entry)
        self.start: dict[Operand, Operand] = {phi.dst: phi.values[entry] for phi in self.header.phis}
        self.hoisted: dict[Operand, Operand] = {}
        self.ends: list[dict[Operand, Operand]] = []  # Values on the first trip and on the last.
        self.fallback = self.b.new_block(cold=True)
        self.fallback.end(Exit.JUMP, None, [self.header])
        for phi in self.header.phis:
            phi.values[self.fallback] = phi.values.pop(entry)

    def run(self, outliving: list[Reg]) -> None:
        plan = self.plan
        for step in plan.steps:
            self._before_loop(step)
        values: dict[Operand, Operand] = {reg: reg for reg in outliving}
        copies = copy_blocks(plan.loop.blocks, values)
        steps = set(plan.steps)
        has_calls = any(type(each.op) is not Intrinsic for block in plan.blocks for each in block.instrs)
        for block, copy in copies.items():
            pairs = list(zip(block.instrs, copy.instrs, strict=True))
            copy.instrs = [each for old, new in pairs for each in self._in_loop(old, new, old in steps, has_calls)]
            if block in steps:
                copy.end(Exit.JUMP, None, [copy.targets[not plan.expected[block]]])
            block.cold = True
        for phi in copies[self.header].phis:
            phi.values[self.b.block] = phi.values.pop(self.fallback)
        copies[self.header].finite |= bool(self.ends and plan.counter and getattr(plan.counter.step, "value", 0))
        self.b.jump(copies[self.header])
        self.function.blocks += copies.values()

    def _in_loop(self, old: Instr, new: Instr, is_hoisted: bool, has_calls: bool) -> list[Instr]:
        if not is_hoisted:
            return [new]
        kept = [Instr(_KEEP, None, new.args, new.span)] if old.op is _BITS and has_calls else []
        return [*kept, Instr(MOVE, new.dst, [self.hoisted[old.dst]], new.span)] if old.dst else []

    def _outside(self, operand: Operand) -> Operand:
        return self.hoisted.get(operand, operand)

    def _guard(self, condition: Operand, expected: bool = True) -> None:
        following = self.b.new_block()
        self.b.branch(condition, *((following, self.fallback) if expected else (self.fallback, following)))
        self.b.block = following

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
            if not is_pure(step) or step.op.name.startswith("cms#string#"):
                self._guard_address(step, args)
            self.hoisted[step.dst] = args[0] if step.op is MOVE else self.b.call(step.op, *args)
        elif step.op is MARK:
            self._mark_all(step)
        elif plan.is_invariant(step.args[0]):
            self._guard(self._outside(step.args[0]), False)
        else:
            for end in self.ends or self._first_and_last():
                self._guard(self._at(end, step.args[0]), False)

    def _mark_all(self, mark: Instr) -> None:
        b, dirty_map = self.b, self._outside(mark.args[0])
        first, last = (self._at(end, mark.args[1]) for end in self.ends or self._first_and_last())
        b.call(MARK, dirty_map, first, mark.args[2])
        with b.when(b.call("cms#int64#!=", first, last), cold=True):
            is_upward = b.call("cms#int64#<", first, last)
            low, high = b.select(is_upward, first, last), b.select(is_upward, last, first)
            units = b.call("cms#int64#+", b.call("cms#int64#-", high, low), integer(1))
            with b.count(units) as unit:  # A bulk fill is a call, which would cost the loops around their registers.
                b.block.cold = b.block.brief = b.block.finite = True
                b.call(MARK, dirty_map, b.call("cms#int64#+", low, unit), mark.args[2])
            b.block.cold = True

    def _guard_address(self, load: Instr, args: list[Operand]) -> None:
        """The load may be one that the loop would never have reached, so it must be harmless."""
        b, base, offset = self.b, args[0], args[1] if args[1:] else integer(WORD)
        is_static = type(base) in (Datum, Slot, Const) and type(offset) is Const
        if not is_static and load not in self.header.instrs:
            address = b.call(
                "cms#int64#+", b.call(_BITS, base if args[1:] else b.call("cms#string#->ref", base)), offset
            )
            end = b.call("cms#int64#+", fixed_word(b, "memory_size"), integer(ORIGIN))
            self._guard(b.call("cms#int64#u<", address, end))

    def _first_and_last(self) -> list[dict[Operand, Operand]]:
        b, counter = self.b, self.plan.counter
        assert counter
        first, step = self.start[counter.phi.dst], self._outside(counter.step)
        last = b.call("cms#int64#+", self._outside(counter.bound), integer(counter.last_from_bound))
        low, high = (first, last) if counter.upward else (last, first)
        distance = b.call("cms#int64#-", high, low)
        self._guard(b.call("cms#int64#u<", distance, integer(_MOST_TRIPS)))
        self._guard(
            b.call("cms#int64#u<", b.call("cms#int64#+", first, integer(_MOST_TRIPS)), integer(2 * _MOST_TRIPS))
        )
        self._guard(
            b.call(
                "cms#int64#u<", b.call("cms#int64#*", step, integer(1 if counter.upward else -1)), integer(_MOST_TRIPS)
            )
        )
        ends: dict[Operand, Operand] = {
            reg: b.call("cms#int64#+", self.start[reg], b.call("cms#int64#*", distance, stride))
            for reg, stride in self.plan.strides.items()
        }
        self.ends = [dict(self.start), {**ends, counter.phi.dst: last}]
        return self.ends

    def _at(self, end: dict[Operand, Operand], value: Operand) -> Operand:
        if self.plan.is_invariant(value):
            return self._outside(value)
        if value not in end:
            instr = self.plan.made[value]
            for arg in instr.args if instr.op.name == "cms#int64#*" else ():
                if self.plan.is_invariant(arg) and type(arg) is not Const:
                    self._guard(self.b.call("cms#int64#u<", self._outside(arg), integer(_LONGEST_VARIABLE_STRIDE)))
            end[value] = self.b.call(instr.op, *[self._at(end, arg) for arg in instr.args])
        return end[value]
