"""Runs a simple loop over arrays two elements at a time, and several times to a trip.

    for (i = 0; i < n; i++) a[i] += b[i]   →   for (; i < n - 8; i += 8) a[i..i+8] += b[i..i+8]; then the original

The loop must be one block with no check or call left, whose counter steps by 1. The wide loop comes first and leaves
the last trips to the original. It is skipped if the arrays overlap so that one element would depend on its neighbour,
or if a store would reach a word that every trip reads, as `a[i][k]` in `a[i][j] -= a[i][k] * a[k][j]`.
A loop that only sets bytes to a constant becomes one bulk fill instead.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...abi.layout import WORD
from ...ir import ops
from ...ir.builder import Builder
from ...ir.control import to_bits
from ...ir.flow import Flow, Loop
from ...ir.intrinsics.vectors import LANES, WIDENED
from ...ir.model import Block, Const, Function, Instr, Operand, Phi, Reg, integer
from ...ir.types import BOOL, F64, I64
from .addresses import Address
from .budget import Growth
from .editing import preheader
from .induction import Counter, counter_of
from .ssa import definitions

_SHORTEST_FILL = 32
_UNROLLED_SIZE = 40
_MOST_OVERLAP_TESTS = 12
_LARGEST_LOOP = 250
_GROWTH = 80  # Roughly the guards and the unrolling, in instructions.


def vectorise_loops(function: Function, loops: list[Loop], growth: Growth) -> None:
    """Vectorises those of these one-block loops that it can, the deepest first while the function may grow."""
    flow, made = Flow.of(function), definitions(function)
    for loop in sorted(loops, key=lambda loop: -loop.depth):
        body = loop.header
        counter = next(filter(None, (counter_of(phi, body, body, made) for phi in body.phis)), None)
        if not counter or not counter.steps_by_one or len(body.instrs) > _LARGEST_LOOP:
            continue
        if (widener := _Widener(body, counter)).fills_bytes():
            build = widener.build_fill
        elif (widener := _Widener(body, counter)).is_possible() and not _depends_on_neighbour(body, made):
            build = widener.build
        else:
            continue
        if growth.grant(function, len(body.instrs) + _GROWTH):
            build(Builder(function, preheader(function, flow, loop)))


def _depends_on_neighbour(body: Block, made: dict[Operand, Instr]) -> bool:
    """Whether it stores one word away from another access, so that the guard against overlap would always fail."""
    addresses = {instr: Address(instr, made, opens_sums=True) for instr in body.instrs if instr.op.access}
    stored = [address for instr, address in addresses.items() if not instr.dst]
    return any(other.distance_from(store) in (WORD, -WORD) for store in stored for other in addresses.values())


class _Widener:
    """Sorts a loop's instructions into `scalars`, which compute addresses, and `vectors`; then builds the wide loop."""

    def __init__(self, body: Block, counter: Counter) -> None:
        self.body = body
        self.counter = counter
        self.direction = 1 if counter.upward else -1
        self.sums = [phi for phi in body.phis if phi is not counter.phi]
        self.moves: dict[Operand, int] = {counter.phi.dst: 1}  # How far a scalar moves when the counter does by 1.
        self.wide: set[Operand] = {phi.dst for phi in self.sums}
        self.scalars: list[Instr] = []
        self.vectors: list[Instr] = []
        self.fixed_loads: list[Instr] = []  # Of one word on every trip. They stayed in case a store changes it.

    def fills_bytes(self) -> bool:
        """Whether the loop does nothing but store one constant to consecutive bytes."""
        rest = [each for each in self.body.instrs if each.dst is not self.body.value and not self._take_scalar(each)]
        if self.sums or not self.counter.upward or self.counter.bound in self.moves or len(rest) != 1:
            return False
        self.vectors = rest
        args = rest[0].args
        return rest[0].op is ops.STORE_UINT8 and type(args[2]) is Const and sum(self.moves.get(a, 0) for a in args) == 1

    def build_fill(self, b: Builder) -> None:
        """All but the last trip become one bulk operation, if they are enough to pay for it."""
        counter, entry, store = self.counter, b.block, self.vectors[0]
        b.span, b.inlined = store.span, store.inlined
        first, start = counter.phi.values.pop(entry), Reg(I64)
        last = b.call(ops.INT_ADD, counter.bound, integer(counter.last_from_bound))
        count = b.call(ops.INT_SUB, last, first)
        is_long = b.call(ops.UINT_LT, b.call(ops.INT_ADD, count, integer(-_SHORTEST_FILL)), integer(1 << 40))
        with b.when(b.call(ops.BOOL_AND, is_long, b.call(ops.INT_LT, first, counter.bound))):
            b.call(ops.MEMORY_FILL, self._addresses(b, first)[store], store.args[2], count)
            filled = b.block
        b.block.phis.append(Phi(start, {entry: first, filled: last}))
        counter.phi.values[b.block] = start
        b.jump(self.body)

    def is_possible(self) -> bool:
        """Whether every instruction has a wide form, and every phi but the counter is a sum."""
        inside = {each.dst for each in self.body.steps()}
        if self.counter.bound in inside:
            return False
        for instr in self.body.instrs:
            if instr.dst is not self.body.value and not (self._take_scalar(instr) or self._take_vector(instr)):
                return False
        accesses = [instr for instr in self.vectors if instr.op.access]
        stores = sum(not instr.dst for instr in accesses)
        reads = [arg for instr in self.body.instrs for arg in instr.args]
        are_sums = all(self._is_sum(phi, reads) for phi in self.sums)
        has_few_overlaps = stores * (len(accesses) + len(self.fixed_loads)) <= _MOST_OVERLAP_TESTS
        return bool(accesses) and are_sums and has_few_overlaps and self.body.value not in reads

    def _is_sum(self, phi: Phi, reads: list[Operand]) -> bool:
        total = phi.values[self.body]
        adds = any(each.dst is total and each.op is ops.INT_ADD and phi.dst in each.args for each in self.vectors)
        others = [value for other in self.sums if other is not phi for value in other.values.values()]
        return adds and reads.count(phi.dst) == 1 and total not in reads and phi.dst not in others

    def _take_scalar(self, instr: Instr) -> bool:
        if not instr.dst or not self.wide.isdisjoint(instr.args) or len(instr.args) != 2:
            return False
        (left, right), factor = (self.moves.get(arg, 0) for arg in instr.args), instr.args[1]
        if instr.op in (ops.INT_ADD, ops.REF_ADD, ops.INT_SUB):
            self.moves[instr.dst] = left - right if instr.op is ops.INT_SUB else left + right
        elif instr.op is ops.INT_SHL and type(factor) is Const:
            self.moves[instr.dst] = left << (int(factor.value) & 63)
        else:
            return False
        self.scalars.append(instr)
        return True

    def _take_vector(self, instr: Instr) -> bool:
        if instr.op is ops.LOAD_FIXED:
            return False
        if instr.op.access:
            address = instr.args[:2]
            stride = sum(self.moves.get(arg, 0) for arg in address)
            if not self.wide.isdisjoint(address):
                return False
            if not stride and instr.dst and instr.dst.type in (I64, F64) and instr.op.width == WORD:
                self.wide.add(instr.dst)
                self.fixed_loads.append(instr)
                return True
            if stride != WORD:
                return False
        if instr.op.primitive not in WIDENED:
            return False
        if any(type(each) is Reg and each.type.traced for each in (instr.dst, *_values(instr))):
            return False  # A wide store marks no card, and a limit may strike before the original loop does.
        if any(arg in self.moves or (arg.type is BOOL and arg not in self.wide) for arg in _values(instr)):
            return False
        if instr.dst:
            self.wide.add(instr.dst)
        self.vectors.append(instr)
        return True

    def build(self, b: Builder) -> None:
        """Builds the guards and the wide loop, from the loop's preheader on."""
        counter, body, entry = self.counter, self.body, b.block
        b.span, b.inlined = self.vectors[0].span, self.vectors[0].inlined
        copies = 4 if 4 * len(self.vectors) <= _UNROLLED_SIZE else 1
        start = {phi: phi.values.pop(entry) for phi in body.phis}
        narrow, wide = b.new_block(), b.new_block()
        wide.span, wide.inlined = body.span, body.inlined
        for phi, value in start.items():
            phi.values[narrow] = value
        narrow.end(entry.exit, None, [body])

        # The wide loop runs while the counter is short of `stop`, which leaves the original a trip at least.
        ahead = ops.INT_LT if counter.upward else ops.INT_GT
        stop = b.call(
            ops.INT_ADD, counter.bound, integer(counter.last_from_bound - self.direction * (LANES * copies - 1))
        )
        for condition in (b.call(ahead, start[counter.phi], stop), b.call(ahead, stop, counter.bound)):
            b.guard(condition, narrow)
        first_addresses = self._addresses(b, start[counter.phi])
        fixed = {load: first_addresses.pop(load) for load in self.fixed_loads}
        self._guard_overlaps(b, first_addresses, narrow)
        self._guard_fixed_loads(b, list(fixed.values()), first_addresses, start[counter.phi], narrow)
        values = [arg for instr in self.vectors for arg in _values(instr)]
        lanes = {arg: _in_both_lanes(b, arg) for arg in values if arg not in self.wide}
        for load, address in fixed.items():
            assert load.dst
            lanes[load.dst] = _in_both_lanes(b, b.call(load.op, address, integer(0)))
        zero = b.call(ops.VECTOR_OF_INT, integer(0))
        index = Phi(Reg(I64), {b.block: start[counter.phi]})
        totals = {phi: Phi(Reg(zero.type), {b.block: zero}) for phi in self.sums}
        wide.phis = [index, *totals.values()]
        b.continue_in(wide)

        addresses = self._addresses(
            b, b.call(ops.INT_ADD, index.dst, integer(0 if counter.upward else 1 - LANES * copies))
        )
        lanes |= {phi.dst: total.dst for phi, total in totals.items()}
        for copy in range(copies)[:: self.direction]:
            for instr in self.vectors:
                self._widen(b, instr, lanes, addresses, copy)
            lanes |= {phi.dst: lanes[phi.values[body]] for phi in self.sums}
        stepped = index.values[wide] = b.call(ops.INT_ADD, index.dst, integer(self.direction * LANES * copies))
        done = b.new_block()
        b.branch(b.call(ahead, stepped, stop), wide, done)
        b.block = done
        counter.phi.values[done] = stepped
        for phi, total in totals.items():
            total.values[wide] = lanes[phi.dst]
            halves = [b.call(lane, lanes[phi.dst]) for lane in (ops.VECTOR_LANE_0, ops.VECTOR_LANE_1)]
            phi.values[done] = b.call(ops.INT_ADD, start[phi], b.call(ops.INT_ADD, *halves))
        b.jump(body)

    def _addresses(self, b: Builder, counter: Operand) -> dict[Instr, Operand]:
        values: dict[Operand | None, Operand] = {self.counter.phi.dst: counter}
        for instr in self.scalars:
            values[instr.dst] = b.call(instr.op, *[values.get(arg, arg) for arg in instr.args])
        accesses = (instr for instr in (*self.vectors, *self.fixed_loads) if instr.op.access)
        return {each: b.call(ops.REF_ADD, *[values.get(arg, arg) for arg in each.args[:2]]) for each in accesses}

    def _guard_overlaps(self, b: Builder, addresses: dict[Instr, Operand], otherwise: Block) -> None:
        """Words are aligned alike, so only accesses exactly one word apart share a vector without sharing a lane."""
        for store in (instr for instr in addresses if not instr.dst):
            for other in (instr for instr in addresses if list(instr.args[:2]) != list(store.args[:2])):
                bits = [b.call(ops.REF_TO_INT, addresses[each]) for each in (store, other)]
                distance = b.call(ops.INT_SUB, *bits)
                apart = b.call(ops.UINT_GT, b.call(ops.INT_ADD, distance, integer(2 * WORD - 1)), integer(4 * WORD - 2))
                b.guard(b.call(ops.BOOL_OR, apart, b.call(ops.INT_EQ, distance, integer(0))), otherwise)

    def _guard_fixed_loads(
        self, b: Builder, words: list[Operand], addresses: dict[Instr, Operand], first: Operand, otherwise: Block
    ) -> None:
        """No store may reach one of these words between the counter's `first` value and its bound."""
        for word in words:
            for store in (instr for instr in addresses if not instr.dst):
                bits = [b.call(ops.REF_TO_INT, each) for each in (word, addresses[store])]
                ahead = b.call(ops.INT_ADD, b.call(ops.INT_SUB, *bits[:: self.direction]), integer(WORD - 1))
                trips = b.call(ops.INT_SUB, *[self.counter.bound, first][:: self.direction])
                b.guard(b.call(ops.UINT_GT, b.call(ops.UINT_SHR, ahead, integer(3)), trips), otherwise)

    def _widen(
        self, b: Builder, instr: Instr, lanes: dict[Operand, Reg], addresses: dict[Instr, Operand], copy: int
    ) -> None:
        place = [addresses[instr], integer(copy * LANES * WORD)] if instr in addresses else []
        result = b.call(WIDENED[instr.op.primitive], *place, *(lanes[arg] for arg in _values(instr)))
        if instr.dst:
            lanes[instr.dst] = result


def _in_both_lanes(b: Builder, value: Operand) -> Reg:
    return b.call(ops.VECTOR_OF_FLOAT if value.type is F64 else ops.VECTOR_OF_INT, to_bits(b, value))


def _values(instr: Instr) -> Sequence[Operand]:
    """The operands that are no part of an address."""
    return instr.args[2:] if instr.op.access else instr.args
