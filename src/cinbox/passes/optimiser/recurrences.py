"""Hands an element from the trip that stores it to the next one, which would load it again.

    for (j = 1; j < n; j++) a[j] = a[j - 1] + b[j]   →   x = a[0]; for (j = 1; j < n; j++) a[j] = x = x + b[j]

Through memory, each trip waits several cycles for the one before. Tables of dynamic programming are full of this.
"""

from __future__ import annotations

from ...abi.layout import WORD
from ...base.source import NO_SPAN
from ...ir import ops
from ...ir.builder import Builder
from ...ir.flow import Flow, Loop
from ...ir.model import FAILS, WRITES, Block, Const, Function, Instr, Operand, Reg, integer
from .addresses import Address, add_terms, calls_nothing
from .aliasing import Aliasing
from .editing import preheader, size
from .induction import step_of
from .ssa import definitions, to_ssa

_LARGEST_LOOP = 100


def carry_elements(function: Function, loops: list[Loop], aliasing: Aliasing) -> None:
    """Carries one element around each of these innermost loops that has such a recurrence."""
    flow, made = Flow.of(function), definitions(function)
    found = [_Recurrence(flow, loop, aliasing, made) for loop in loops if _runs_whole_trips(flow, loop)]
    found = [each for each in found if each.find()]
    for recurrence in found:
        recurrence.carry(function)
    if found:
        to_ssa(function)


def _runs_whole_trips(flow: Flow, loop: Loop) -> bool:
    """Whether only its latch can end it. Its first trip then stores, so the word beside that one is safe to load."""
    if len(loop.latches) > 1 or size(loop.blocks) > _LARGEST_LOOP or not calls_nothing(loop):
        return False
    inner = [block for block in loop.blocks if block is not loop.latches[0]]
    can_fail = any(instr.op.effect & FAILS for block in loop.blocks for instr in block.instrs)
    return not can_fail and all(flow.contains(loop, target) for block in inner for target in block.targets)


class _Recurrence:
    """Looks in one loop for `stores` to one word, and `loads` of the word that the trip before stored."""

    def __init__(self, flow: Flow, loop: Loop, aliasing: Aliasing, made: dict[Operand, Instr]) -> None:
        self.flow = flow
        self.loop = loop
        self.aliasing = aliasing
        self.made = made
        self.body = [instr for block in loop.blocks for instr in block.instrs]
        self.stores: list[Instr] = []
        self.loads: list[Instr] = []

    def find(self) -> bool:
        """Whether there is a recurrence that nothing else in the loop can disturb."""
        writes = [instr for instr in self.body if instr.op.effect & WRITES]
        for store in writes:
            load_op = store.op.access and store.op.access.reads_back
            loads = [instr for instr in self.body if instr.op is load_op]
            place = self._address(store) if loads else None
            stride = self._stride(place) if place else 0
            if not place or abs(stride) != WORD:
                continue
            self.loads = [each for each in loads if self._address(each).distance_from(place) == -stride]
            self.stores = [
                each for each in writes if each.op is store.op and self._address(each).distance_from(place) == 0
            ]
            if self.loads and self._is_undisturbed(writes) and self._stores_on_every_trip():
                return True
        return False

    def _address(self, access: Instr) -> Address:
        return Address(access, self.made, opens_sums=True)

    def _stride(self, place: Address) -> int:
        """How far the address moves on each trip, or 0 unless that is a constant."""
        varying: set[Operand | None] = {step.dst for block in self.loop.blocks for step in block.steps()}
        moving = [value for value in (place.base, *place.factors) if value in varying]
        for phi in self.loop.header.phis:
            if moving == [phi.dst] and type(step := step_of(phi, self.loop.latches[0], self.made)) is Const:
                return int(step.value) * place.factors.get(phi.dst, 0)
        return 0

    def _is_undisturbed(self, writes: list[Instr]) -> bool:
        others = self.aliasing.written_by([each for each in writes if each not in self.stores], self.made)
        is_one_type = all(load.op.result is store.args[2].type for load in self.loads for store in self.stores)
        return is_one_type and not self.aliasing.clobbers(others, self.aliasing.region(self.stores[0], self.made))

    def _stores_on_every_trip(self) -> bool:
        stored: set[Block] = set()  # By their end, every path has stored.
        for block in self.loop.blocks:
            is_late = block is not self.loop.header and stored.issuperset(self.flow.predecessors[block])
            if is_late or any(instr in self.stores for instr in block.instrs):
                stored.add(block)
        return self.loop.latches[0] in stored

    def carry(self, function: Function) -> None:
        """Replaces the loads. It writes registers twice, which `to_ssa` joins."""
        header, load = self.loop.header, self.loads[0]
        latest, previous = Reg(load.op.result), Reg(load.op.result)
        b = Builder(function, preheader(function, self.flow, self.loop))
        b.span, b.inlined = load.span, load.inlined
        first: dict[Operand, Operand] = {phi.dst: phi.values[b.block] for phi in header.phis}
        place = self._address(load)
        terms = [(first.get(value, value), factor) for value, factor in place.factors.items()]
        b.call_into(latest, load.op, add_terms(b, place.base, [*terms, (integer(1), place.constant)]), integer(0))
        header.instrs.insert(0, Instr(ops.MOVE, previous, [latest], NO_SPAN))
        for each in self.loads:
            each.op, each.args = ops.MOVE, [previous]
        for block in self.loop.blocks:
            stored = [each.args[2] for each in block.instrs if each in self.stores]
            block.instrs += [Instr(ops.MOVE, latest, [value], NO_SPAN) for value in stored[-1:]]
