"""Induction variables: the phis that a loop steps by the same amount on every trip, and the test that ends it.

It looks for the test at the end of the loop, where rotate.py puts it. It changes no instruction.
"""

from __future__ import annotations

from ...ir import ops
from ...ir.flow import Loop
from ...ir.intrinsics import Intrinsic
from ...ir.intrinsics.numbers import INT_MAX, INT_MIN
from ...ir.model import Block, Const, Exit, Instr, Operand, Phi
from .ranges import ANY, COMPARISONS, LESS, Range, relation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .simplify import Simplifier

# From within this distance of 0, steps this small would take years to wrap.
_FAR_FROM_WRAPPING, _SMALL_STEP = 1 << 62, 16
_FEW_STEPS = 1 << 16


def step_of(phi: Phi, latch: Block, definitions: dict[Operand, Instr]) -> Operand | None:
    """What each trip adds to the phi, if it adds to it."""
    instr = definitions.get(phi.values[latch])
    if instr and instr.op is ops.MOVE:  # Chill adds into a temporary, and simplify.py has yet to reach the latch.
        instr = definitions.get(instr.args[0])
    if instr and instr.op is ops.INT_SUB and instr.args[0] is phi.dst and type(instr.args[1]) is Const:
        return Const(phi.dst.type, -instr.args[1].value)
    return instr.args[1] if instr and instr.op is ops.INT_ADD and instr.args[0] is phi.dst else None


class Counter:
    """The loop goes on while the stepped value is short of `bound`, or at it if `inclusive`."""

    def __init__(self, phi: Phi, step: Operand, bound: Operand, upward: bool, inclusive: bool) -> None:
        self.phi = phi
        self.step = step
        self.bound = bound
        self.upward = upward
        self.inclusive = inclusive

    @property
    def steps_by_one(self) -> bool:
        return type(self.step) is Const and abs(self.step.value) == 1

    @property
    def last_from_bound(self) -> int:
        """What to add to the bound for the furthest value that a later trip can have."""
        if self.inclusive:
            return 0
        return -1 if self.upward else 1


def counter_of(
    phi: Phi, header: Block, latch: Block, definitions: dict[Operand, Instr], tester: Block | None = None
) -> Counter | None:
    """The phi as the loop's counter, if the latch tests its stepped value, or else the `tester` before the latch."""
    step, tester = step_of(phi, latch, definitions), tester or latch
    test = definitions.get(tester.value) if tester.exit is Exit.BRANCH and tester.value else None
    if not step or not test or test.op not in COMPARISONS or tester.targets[0] is tester.targets[1]:
        return None
    (kind, left, right), holds = relation(test)
    is_less = holds == (tester.targets[0] is (header if tester is latch else latch))
    if kind != LESS or phi.values[latch] not in (left, right):
        return None
    upward = is_less == (left is phi.values[latch])
    if (type(step) is Const and (step.value > 0) != upward) or (type(step) is not Const and not upward):
        return None
    return Counter(phi, step, right if left is phi.values[latch] else left, upward, not is_less)


def _has_few_trips(loop: Loop, most_trips: int) -> bool:
    """Whether all its trips together are too little work to need a test of the limits. A call may be any amount."""
    if loop.children:
        return False
    called = [instr.op for block in loop.blocks for instr in block.instrs]
    has_calls = any(op is ops.CALL or type(op) is not Intrinsic for op in called)
    return not has_calls and most_trips * (len(called) + len(loop.blocks)) < _FEW_STEPS


def induction_range(s: Simplifier, phi: Phi, header: Block, latches: list[Block], start: Range) -> Range:
    """The values that a phi of a loop's header takes. If they are few, the header is marked `few_trips`."""
    step = step_of(phi, latches[0], s.definitions) if len(latches) == 1 else None
    if not step:
        return ANY
    least, most = s.ranges.of(s.resolve(step))
    low, high = start
    if counter := counter_of(phi, header, latches[0], s.definitions):
        bound = s.ranges.of(s.resolve(counter.bound))
        if counter.upward:
            reach = low, max(high, bound[1] + counter.last_from_bound)
        else:
            reach = min(low, bound[0] + counter.last_from_bound), high
        cannot_wrap = reach[0] + min(least, 0) >= INT_MIN and reach[1] + max(most, 0) <= INT_MAX
        if cannot_wrap and (least >= 0 or not counter.upward):
            if least != 0:
                header.finite = True
                header.few_trips |= _has_few_trips(s.flow.loop_of[header], most_trips=reach[1] - reach[0] + 1)
            return reach
    if 0 <= least <= most <= _SMALL_STEP and high <= _FAR_FROM_WRAPPING:
        return low, _FAR_FROM_WRAPPING * 3 // 2
    if -_SMALL_STEP <= least <= most <= 0 and low >= -_FAR_FROM_WRAPPING:
        return -_FAR_FROM_WRAPPING * 3 // 2, high
    return ANY
