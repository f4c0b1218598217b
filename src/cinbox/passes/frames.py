"""Gives slots their place on the guest's stack, and shows the collector the references that registers hold.

A function with slots pushes a frame on entry. Around a call that may collect, the references that are needed afterwards
are pushed and popped again; objects never move, so nothing is reloaded. `guest/runtime/stack.cin` gives the format.

    s = concat(a, b); use(t)   →   push(t); s = concat(a, b); pop(); use(t)

A push checks that the stack has room. A function with several pushes checks once instead, on entry, for the largest.
"""

from __future__ import annotations

from collections import Counter

from ..abi.layout import CONTROL, WORD, round_up
from ..ir import ops
from ..ir.archive import Member
from ..ir.builder import Builder
from ..ir.control import read_word, store_bits, to_bits, write_word
from ..ir.flow import live_in, reverse_postorder
from ..ir.graphs import callees, components
from ..ir.intrinsics import CALL
from ..ir.intrinsics.memory import ACCESSES
from ..ir.model import Callee, Const, Exit, Function, Instr, Operand, Reg, Slot, integer, zero
from ..ir.types import I64, REF, wrap64

# A reference that outlives more calls than this gets a slot, or a long function would grow quadratically.
_MOST_PUSHES = 48
# The heap may grow after the check on entry, but it leaves more than this free: STACK_RESERVE in stack.cin.
_MOST_RESERVED_BYTES = 512
_BEYOND_ANY_STACK = 1 << 62
_STACK_POINTER, _NO_OFFSET = Const(REF, CONTROL["stack_pointer"] * WORD), integer(0)


def collecting(functions: list[Function], members: list[Member]) -> set[Callee]:
    """The callees during which a collection may happen. The host may call back into the program."""
    found: set[Callee] = {ops.COLLECTS, *(member for member in members if member.summary.collects)}
    if len(found) == 1 and not any(instr.op in found for function in functions for instr in function.instrs()):
        return set()
    found.add(CALL)
    for group in components(functions, callees):
        if any(function.reenters or any(instr.op in found for instr in function.instrs()) for function in group):
            found.update(group)
    return found


def add_frames(function: Function, collects: set[Callee], deepen: Function) -> None:
    """Gives the function its frame, and its pushes around the calls in `collects`. `deepen` grows the stack."""
    if function.reenters and collects:
        collects = {*collects, ops.HOST}
    function.blocks = reverse_postorder(function)
    roots, spilled = _roots(function, collects) if any(each.op in collects for each in function.instrs()) else ({}, {})
    slots = function.slots()
    if roots or slots or spilled:
        Framer(function, deepen, roots, spilled, slots).run()


def _roots(function: Function, collects: set[Callee]) -> tuple[dict[Instr, list[Reg]], dict[Reg, Slot]]:
    """The references to push around each call, and those that live in the frame instead."""
    live = live_in(function.blocks, lambda reg: reg.type.traced)
    order: dict[Operand, int] = {}  # Sets of registers iterate differently from run to run.
    for operand in function.operands():
        order.setdefault(operand, len(order))
    roots: dict[Instr, list[Reg]] = {}
    pushes: Counter[Reg] = Counter()
    spilled: set[Reg] = set()
    for block in function.blocks:
        needed = {reg for target in block.targets for reg in live[target]} - spilled
        if type(block.value) is Reg and block.value.type.traced:
            needed.add(block.value)
        for instr in reversed(block.instrs):
            needed.discard(instr.dst)
            if needed and instr.op in collects:
                roots[instr] = list(needed)
                pushes.update(needed)
                spilled.update(reg for reg in needed if pushes[reg] > _MOST_PUSHES)
                needed -= spilled
            needed.update(arg for arg in instr.args if type(arg) is Reg and arg.type.traced and arg not in spilled)
    kept = {instr: sorted(set(regs) - spilled, key=order.__getitem__) for instr, regs in roots.items()}
    homes = {reg: Slot(reg.name, WORD, True) for reg in sorted(spilled, key=order.__getitem__)}
    return {instr: regs for instr, regs in kept.items() if regs}, homes


def _record_size(roots: list[Reg]) -> int:
    return WORD * (len(roots) + 1)


class Framer:
    """Rewrites one function. Its frame has a record for the slots that may hold references, and one for the rest."""

    def __init__(
        self,
        function: Function,
        deepen: Function,
        roots: dict[Instr, list[Reg]],
        spilled: dict[Reg, Slot],
        slots: list[Slot],
    ) -> None:
        self.function = function
        self.deepen = deepen
        self.roots = roots
        self.spilled = spilled
        self.offsets: dict[Slot, int] = {}
        self.headers: dict[int, int] = {}
        self.size = 0
        for traced in (True, False):
            if group := [slot for slot in (*spilled.values(), *slots) if slot.traced is traced]:
                self._place(group, 1 if traced else -1)
        self.frame = Reg(REF, "frame")
        sizes = [_record_size(regs) for regs in roots.values() if _record_size(regs) <= _MOST_RESERVED_BYTES]
        self.reserved = max(sizes) if len(sizes) > 1 else 0  # The check on entry covers a push of this many bytes.

    def _place(self, slots: list[Slot], sign: int) -> None:
        header = self.size
        self.size += WORD
        for slot in slots:
            self.offsets[slot] = self.size
            self.size = min(self.size + round_up(slot.size, WORD), _BEYOND_ANY_STACK)
        self.headers[header] = sign * (self.size - header - WORD)

    def run(self) -> None:
        entry = self.function.blocks[0]
        for block in list(self.function.blocks):
            instrs, (exit, value, targets) = block.instrs, (block.exit, block.value, block.targets)
            block.instrs = []
            b = Builder(self.function, block)
            if block is entry and self.size:
                self._enter(b)
            if block is entry and self.reserved:
                self._check_room(b, self._below_stack_pointer(b, self.reserved), self.reserved)
            for instr in instrs:
                b.span, b.inlined = instr.span, instr.inlined
                self._instruction(b, instr)
            value = self._address(b, value) if value else None
            if exit is Exit.RETURN and self.size:
                write_word(b, "stack_pointer", b.call(ops.REF_ADD, self.frame, integer(self.size)))
            b.block.end(exit, value, targets)

    def _below_stack_pointer(self, b: Builder, size: int) -> Reg:
        return b.call(ops.REF_ADD, read_word(b, "stack_pointer", REF), integer(-size))

    def _check_room(self, b: Builder, bottom: Reg, size: int) -> None:
        with b.when(b.call(ops.INT_LT, to_bits(b, bottom), read_word(b, "stack_floor")), cold=True):
            b.call(self.deepen, integer(size))

    def _push(self, b: Builder, size: int, is_reserved: bool = False) -> Reg:
        """The check comes before the stack pointer moves."""
        bottom = self._below_stack_pointer(b, size)
        if not is_reserved:
            self._check_room(b, bottom, size)
        b.call(ops.STORE_REF, _STACK_POINTER, _NO_OFFSET, bottom)
        return bottom

    def _enter(self, b: Builder) -> None:
        b.move(self.frame, self._push(b, self.size))
        for offset, header in self.headers.items():
            store_bits(b, self.frame, offset, integer(header))
        for reg, slot in self.spilled.items():
            store_bits(b, self.frame, self.offsets[slot], reg if reg in self.function.parameters else zero(I64))

    def _address(self, b: Builder, operand: Operand) -> Operand:
        return b.call(ops.REF_ADD, self.frame, integer(self.offsets[operand])) if type(operand) is Slot else operand

    def _instruction(self, b: Builder, instr: Instr) -> None:
        if self.offsets:
            if instr.op in ACCESSES and type(slot := instr.args[0]) is Slot and type(offset := instr.args[1]) is Const:
                instr.args = [self.frame, integer(wrap64(self.offsets[slot] + int(offset.value))), *instr.args[2:]]
            instr.args = [self._address(b, arg) for arg in instr.args]
        if roots := self.roots.get(instr):
            size = _record_size(roots)
            record = self._push(b, size, is_reserved=size <= self.reserved)
            for position, value in enumerate([integer(size - WORD), *roots]):
                b.call(ops.STORE[value.type], record, integer(position * WORD), value)  # The barriers are in already.
        b.block.instrs.append(instr)
        if roots:
            write_word(b, "stack_pointer", b.call(ops.INT_ADD, read_word(b, "stack_pointer"), integer(size)))
        if instr.dst and instr.dst in self.spilled:
            store_bits(b, self.frame, self.offsets[self.spilled[instr.dst]], instr.dst)
