"""Rewrites each indexed access as base + (index << shift) + displacement, which the processor computes in one step.

    load %a, ((%row + %j + 1) << 3)   →   before the loop:  %start = %a + (%row << 3)
                                          in it:            load (element %start, %j, 3, 0), 8

wasmtime finds neither form by itself: it does not reassociate, and it shifts in 64 bits before it narrows. Addresses
wrap, so the terms of one may be summed in any order. Neighbours such as a[j] and a[j + 1] share one address.

A start may lie outside its object, and so keep nothing alive. Starts are therefore made only for loops that call
nothing, and this pass comes last, so that no other moves or shares one.
"""

from __future__ import annotations

from collections.abc import Iterable

from ...abi.layout import RUNTIME_DATA
from ...base.source import NO_SPAN
from ...ir import ops
from ...ir.builder import Builder
from ...ir.flow import Flow, Loop
from ...ir.intrinsics import Intrinsic
from ...ir.intrinsics.memory import REFERENCE_STORES
from ...ir.model import Block, Const, Function, Instr, Operand, Reg, integer
from ...ir.types import REF, wrap64
from .aliasing import is_of_element
from .dead_code import drop_dead_code
from .editing import preheader
from .ssa import definitions

_DEEPEST_SUM = 6
_MOST_TERMS = 4
# An access's own offset does not wrap, so the address that neighbours share must not be below 0. No element lies lower.
_FURTHEST_SHARED = RUNTIME_DATA // 2
_MARKING = frozenset(REFERENCE_STORES)  # passes/cards.py needs their base to lie in the object.
_CALLS = (ops.CALL, ops.HOST, ops.COLLECTS)

_Terms = tuple[tuple[Operand, int], ...]  # Integers, each with its factor.
_Row = tuple[Operand, _Terms, Operand, int]  # A base, the terms that are added before the loop, an index and its shift.


def select_addresses(function: Function) -> None:
    """Rewrites the accesses on the hot paths of loops. The function must be in SSA form."""
    flow = Flow.of(function)
    loops = [loop for loop in flow.loops if not loop.header.cold]
    made = definitions(function) if loops else {}
    changed = [_Selector(function, flow, loop, made).run() for loop in loops]
    if any(changed):
        drop_dead_code(function)


def calls_nothing(loop: Loop) -> bool:
    """Whether it is an innermost loop during which no collection can happen."""
    called = (instr.op for block in loop.blocks for instr in block.instrs)
    return not loop.children and all(type(op) is Intrinsic and op not in _CALLS for op in called)


def add_terms(b: Builder, base: Operand, terms: Iterable[tuple[Operand, int]]) -> Operand:
    """The base, moved by each integer times its factor."""
    for value, factor in terms:
        base = b.call(ops.REF_ADD, base, b.call(ops.INT_MUL, value, integer(factor)))
    return base


def _shared_displacements(constants: set[int]) -> dict[int, int]:
    """For each of a row's constants, the displacement that it shares with its neighbours: the least of them."""
    displacements, least = {}, min(constants)
    for constant in sorted(constants):
        if constant - least > _FURTHEST_SHARED:
            least = constant
        displacements[constant] = least
    return displacements


def _shift_of(factor: int) -> int | None:
    return factor.bit_length() - 1 if 0 < factor < 1 << 32 and not factor & (factor - 1) else None


class Address:
    """An address as a base, plus integers with their factors, plus a constant."""

    def __init__(self, access: Instr, made: dict[Operand, Instr], opens_sums: bool) -> None:
        """Unless it `opens_sums`, an index that is the sum of two registers stays one term."""
        self._made = made
        self._opens_sums = opens_sums
        self.factors: dict[Operand, int] = {}
        self.constant = 0
        self.base = access.args[0]
        self._add(access.args[1], 1, _DEEPEST_SUM)
        for _ in range(_MOST_TERMS):
            moved = made.get(self.base)
            if not moved or moved.op is not ops.REF_ADD:
                break
            self.base = moved.args[0]
            self._add(moved.args[1], 1, _DEEPEST_SUM)

    def distance_from(self, other: Address) -> int | None:
        """How many bytes further it is, if that is a constant."""
        return self.constant - other.constant if (self.base, self.factors) == (other.base, other.factors) else None

    def _add(self, value: Operand, factor: int, depth: int) -> None:
        if type(value) is Const:
            self.constant = wrap64(self.constant + factor * int(value.value))
            return
        instr = self._made.get(value)
        if instr and depth and len(instr.args) == 2:
            op, (left, right) = instr.op, instr.args
            if op in (ops.INT_ADD, ops.INT_SUB) and (self._opens_sums or type(right) is Const):
                self._add(left, factor, depth - 1)
                return self._add(right, factor if op is ops.INT_ADD else -factor, depth - 1)
            if op is ops.INT_SHL and type(right) is Const:
                return self._add(left, factor << (int(right.value) & 63), depth - 1)
            if op is ops.INT_MUL and type(right) is Const and self._opens_sums:
                return self._add(left, factor * int(right.value), depth - 1)
        self.factors[value] = wrap64(self.factors.get(value, 0) + factor)


class _Selector:
    """Rewrites the accesses of one loop, without those of its inner loops."""

    def __init__(self, function: Function, flow: Flow, loop: Loop, made: dict[Operand, Instr]) -> None:
        self._function = function
        self._flow = flow
        self._made = made
        self._loop = loop if calls_nothing(loop) else None  # The one to make starts for.
        self._blocks = [block for block in loop.blocks if not block.cold]
        self._varying = {step.dst for block in self._loop.blocks for step in block.steps()} if self._loop else set()
        self._starts: dict[tuple[Operand, _Terms], Operand] = {}
        self._entry: Block | None = None

    def run(self) -> bool:
        """Returns whether it changed anything."""
        found: dict[Instr, tuple[_Row, int]] = {}
        constants: dict[_Row, set[int]] = {}
        for block in self._blocks:
            for instr in block.instrs:
                if instr.op.width and instr.op not in _MARKING and (place := self._place_of(instr)):
                    row, constant = found[instr] = place
                    constants.setdefault(row, {0}).add(constant)
        shared = {row: _shared_displacements(each) for row, each in constants.items()}
        for block in self._blocks if found else ():
            instrs, block.instrs = block.instrs, []
            for instr in instrs:
                if instr in found:
                    row, constant = found[instr]
                    displacement = shared[row][constant] if is_of_element(instr) else constant
                    address = self._element(block, row, displacement)
                    instr.args = [address, integer(constant - displacement), *instr.args[2:]]
                block.instrs.append(instr)
        return bool(found)

    def _place_of(self, access: Instr) -> tuple[_Row, int] | None:
        """The access as a row and a constant, if one term of its address moves, by a power of two."""
        base, offset = access.args[:2]
        if type(offset) is Const and not ((moved := self._made.get(base)) and moved.op is ops.REF_ADD):
            return None
        for opens_sums in (True, False) if self._loop else (False,):
            address = Address(access, self._made, opens_sums)
            terms = address.factors.items()
            can_start = self._loop and address.base not in self._varying
            fixed = tuple(term for term in terms if can_start and term[0] not in self._varying)
            moving = [term for term in terms if term not in fixed]
            if len(moving) == 1 and len(fixed) <= _MOST_TERMS and (shift := _shift_of(moving[0][1])) is not None:
                return (address.base, fixed, moving[0][0], shift), address.constant
        return self._place_in_row(access)

    def _place_in_row(self, access: Instr) -> tuple[_Row, int] | None:
        """Where several terms move, only the last shift joins the address."""
        scaled = self._made.get(access.args[1])
        if scaled and scaled.op is ops.INT_SHL and type(shift := scaled.args[1]) is Const and 0 < shift.value < 32:
            return (access.args[0], (), scaled.args[0], int(shift.value)), 0
        return None

    def _element(self, block: Block, row: _Row, displacement: int) -> Reg:
        base, fixed, index, shift = row
        args = [self._start(base, fixed), index, integer(shift), integer(displacement)]
        address = Reg(REF)
        block.instrs.append(Instr(ops.ELEMENT, address, args, NO_SPAN))
        return address

    def _start(self, base: Operand, terms: _Terms) -> Operand:
        if not terms:
            return base
        if (base, terms) not in self._starts:
            assert self._loop
            self._entry = self._entry or preheader(self._function, self._flow, self._loop)
            self._starts[base, terms] = add_terms(Builder(self._function, self._entry), base, terms)
        return self._starts[base, terms]
