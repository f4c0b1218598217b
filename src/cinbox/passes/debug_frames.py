"""Makes a running program nothing but memory, so that a debugger can stop it, copy it and resume it at any step.

Each function that leads to a point gets a frame on the guest's stack, with a copy of every variable and of every other
register that is live across a step or a call. The frame also says at which site the function stands.

    x = f(y); point         →   store what is dirty; frame.site = 7; x = f(y)
                                clock += 1
                                if clock >= limits[3]:      # Rare: a breakpoint, or the end of a slice.
                                    store what is dirty; frame.site = 8; ask the host; load what is live

Registers stay registers. A number is stored only when something could look at the frame, and until then it is *dirty*.
So a loop without calls stores nothing. A reference is stored as it is assigned. Then what the collector sees does not
depend on where the program has stopped, and a replay allocates at the same addresses.

To stop, the host simply fails the call, which throws the native stack away. To resume, debug_entry.py calls the
innermost frame's function with a negative clock, and that jumps to the *landing* of its site, which loads the live
registers. A jump into a loop goes by way of the loop's header, so that the control flow stays reducible.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from ..abi.layout import WORD
from ..ir import ops
from ..ir.builder import Builder
from ..ir.control import load_word, read_word, store_bits
from ..ir.debug_info import (
    CLOCK,
    FILTERED_LIMIT,
    FRAME_MARK,
    FRAME_SITE,
    LIMITS,
    RESULT,
    DebugInfo,
    Filter,
    FrameLayout,
    Point,
    Site,
    Variable,
)
from ..ir.flow import Flow, Loop, live_in, maybe_unset
from ..ir.model import TRUE, Block, Callee, Exit, Function, Instr, Operand, Reg, Slot, integer, zero
from ..ir.types import I64, REF
from .frames import Framer
from .rewrite import rewrite

# Each site has code to store what is dirty and to load what is live, so these keep the code in proportion.
_MOST_DIRTY, _MOST_DIRTY_IN_A_LOOP = 4, 16
_FEW_VARIABLES = 12  # In a function with more, those that no loop uses live in the frame alone.
_MOST_VARIABLES_IN_REGISTERS = 64
_MOST_WORDS_CLEARED_SINGLY = 16
_RESUMING = -2  # A clock that is still negative after a step has been counted.


@dataclass
class Setting:
    """What the functions of one program share."""

    info: DebugInfo
    resumable: Container[Callee]  # The callees during which the program may stop at a step.
    collecting: Container[Callee]
    at_step: Function  # Asks the host.
    deepen: Function  # Grows the stack.
    filter: Filter | None


@dataclass
class _Landing:
    """Where a function resumes at one of its sites."""

    site: int
    loop: Loop | None
    following: Block  # The code after the site.
    result: Reg | None = None  # Of the call, if the site is one.
    asking: Block | None = None  # Of a step: the block that asks the host.


def add_debug_frame(function: Function, number: int, setting: Setting) -> None:
    """Gives the function its frame, steps and landings, in place of what passes/frames.py gives other functions."""
    _Instrumenter(function, number, setting).run()


def _is_call(op: Callee) -> bool:
    return isinstance(op, Function) or op is ops.CALL


def _starts_with_step(block: Block) -> bool:
    return any(isinstance(instr.op, Point) and instr.op.number is not None for instr in block.instrs[:1])


class _Instrumenter:
    """Rewrites one function."""

    def __init__(self, function: Function, number: int, setting: Setting) -> None:
        self.function = function
        self.number = number
        self.setting = setting
        self.info = setting.info
        self.flow = Flow(function)
        self.points = [instr.op for instr in function.instrs() if isinstance(instr.op, Point)]
        variables = dict.fromkeys(chain.from_iterable(point.variables for point in self.points))
        words = [word for variable in variables for word in variable.words]
        self.variables = {word: None for word in words if isinstance(word, Reg)}
        self.own_slots = list(dict.fromkeys([*function.slots(), *(word for word in words if isinstance(word, Slot))]))

        self.clock, self.started = Reg(I64, "clock"), Reg(I64, "started")
        self.head = Slot("site", WORD, traced=False)
        self.homes: dict[Reg, Slot] = {}  # The copy in the frame of each register that has one.
        for reg in (self.started, *self.variables):
            self._give_home(reg)
        self.layout = FrameLayout(function.name, bool(self.points), self.homes[self.started])
        self.landings: list[_Landing] = []
        # A negative clock is past any limit. So where a loop starts with a step, its cold path can test for resuming.
        self.stepping_headers = {loop.header for loop in self.flow.loops if _starts_with_step(loop.header)}
        self.detours: dict[Block, Block] = {}  # That path, by the header.

        # Of the block in hand.
        self.dirty: dict[Reg, None] = {}
        self.in_sight: Sequence[Variable] = ()
        self.loop: Loop | None = None

    def run(self) -> None:
        evicted = self._least_used_variables()  # Before the filters, which must not change the frame.
        self._add_filters()
        self._keep_in_frame(evicted)
        live = live_in(self.function.blocks, lambda reg: True)
        live_after = self._live_across_sites(live)
        self._rewrite_blocks(live, live_after, evicted)

        slots = [self.head, *self.homes.values(), *self.own_slots]
        self.head.traced = any(slot.traced for slot in slots)  # It must come first, and traced slots do.
        framer = Framer(self.function, self.setting.deepen, {}, {}, slots)
        resuming = self._add_landings(framer.frame)
        framer.run()
        self._add_entry(resuming)
        self.layout.size = framer.size
        self.layout.offsets = dict(framer.offsets.items())
        self.layout.offsets |= {reg: framer.offsets[home] for reg, home in self.homes.items()}

    def _give_home(self, reg: Reg) -> None:
        if reg not in self.homes:
            self.homes[reg] = Slot(reg.name, WORD, reg.type.traced)

    # Preparing

    def _least_used_variables(self) -> set[Reg]:
        """The named registers that are to live in the frame alone."""
        uses_in_loops: Counter[Reg] = Counter()
        for block in self.flow.order:
            depth = self.flow.depth(block)
            for instr in block.instrs:
                for reg in (*instr.args, instr.dst):
                    if isinstance(reg, Reg) and reg.name:
                        uses_in_loops[reg] += 8 ** min(depth, 4) if depth else 0
        if len(uses_in_loops) <= _FEW_VARIABLES:
            return set()
        kept = {reg for reg, uses in uses_in_loops.most_common(_MOST_VARIABLES_IN_REGISTERS) if uses}
        for reg in uses_in_loops:
            self._give_home(reg)
        return uses_in_loops.keys() - kept

    def _add_filters(self) -> None:
        build_filter = self.setting.filter
        if not build_filter:
            return

        def with_filter(b: Builder, instr: Instr) -> None:
            assert isinstance(instr.op, Point)
            outcome = build_filter(b, instr.op, self.info)
            instr.args = [outcome] if outcome else []
            b.block.instrs.append(instr)

        rewrite(self.function, {point for point in self.points if point.number is not None}, with_filter)

    def _keep_in_frame(self, evicted: set[Reg]) -> None:
        """Loads these registers at each use, and stores them at each assignment."""

        def fetched(b: Builder, operand: Operand) -> Operand:
            return self._load(b, operand) if isinstance(operand, Reg) and operand in evicted else operand

        for block in self.function.blocks if evicted else ():
            instrs, block.instrs = block.instrs, []
            b = Builder(self.function, block)
            for instr in instrs:
                instr.args = [fetched(b, arg) for arg in instr.args]
                block.instrs.append(instr)
                if instr.dst and instr.dst in evicted:
                    home, instr.dst = self.homes[instr.dst], Reg(instr.dst.type)
                    store_bits(b, home, 0, instr.dst)
            block.value = block.value and fetched(b, block.value)

    def _live_across_sites(self, live: dict[Block, set[Reg]]) -> dict[Instr, set[Reg]]:
        """What is live after each point and each call that may stop. All that must outlast a site gets a home."""
        live_after: dict[Instr, set[Reg]] = {}
        lasting: set[Reg] = set()
        for block in self.function.blocks:
            needed = {reg for target in block.targets for reg in live[target]}
            if isinstance(block.value, Reg):
                needed.add(block.value)
            for instr in reversed(block.instrs):
                needed.discard(instr.dst)
                if isinstance(instr.op, Point) or instr.op in self.setting.resumable:
                    live_after[instr] = set(needed)
                    lasting |= needed
                elif instr.op in self.setting.collecting:
                    lasting.update(reg for reg in needed if reg.type.traced)
                needed.update(arg for arg in instr.args if isinstance(arg, Reg))
        for reg in (*self.function.parameters, *(instr.dst for instr in self.function.instrs())):
            if reg and reg in lasting:
                self._give_home(reg)
        return live_after

    # Keeping the frame up to date

    def _rewrite_blocks(
        self, live: dict[Block, set[Reg]], live_after: dict[Instr, set[Reg]], evicted: set[Reg]
    ) -> None:
        entry = self.flow.order[0]
        dirty_at = {loop.header: self._carried(loop, live[loop.header]) for loop in self.flow.loops}
        headers = set(dirty_at)
        in_sight_at: dict[Block, Sequence[Variable]] = {entry: ()}
        for block in self.flow.order:
            instrs, (exit, value, targets) = block.instrs, (block.exit, block.value, block.targets)
            block.instrs = []
            b = Builder(self.function, block)
            self.dirty, self.in_sight = dict(dirty_at.get(block, {})), in_sight_at[block]
            self.loop = self.flow.loop_of.get(block)
            if block is entry:
                self._start_frame(b, evicted)
            for instr in instrs:
                b.span, b.inlined = instr.span, instr.inlined
                self._instruction(b, instr, live_after)

            self._forget_all_but({reg for target in targets for reg in live[target]}, self.variables)
            for header in headers.intersection(targets):
                self._flush(b, [reg for reg in self.dirty if reg not in dirty_at[header]])
            for target in targets:
                in_sight_at.setdefault(target, self.in_sight)
                if target not in headers:
                    dirty_at.setdefault(target, {}).update(self.dirty)
            if exit is Exit.RETURN:
                self._store_clock(b)
            b.block.end(exit, value, targets)

    def _carried(self, loop: Loop, live: set[Reg]) -> dict[Reg, None]:
        """The registers that may stay dirty from one trip of a loop to the next."""
        if loop.children or not self.layout.is_users:
            return {}
        assigned = (instr.dst for block in loop.blocks for instr in block.instrs)
        carried = {reg: None for reg in assigned if reg in live and reg in self.homes and not reg.type.traced}
        return {self.started: None, **carried} if len(carried) < _MOST_DIRTY_IN_A_LOOP else {}

    def _start_frame(self, b: Builder, evicted: set[Reg]) -> None:
        """The collector must find nothing of an earlier call in the frame."""
        site = self._new_site(b)
        store_bits(b, self.head, 0, integer((FRAME_MARK + self.number) << 32 | site))
        parameters = self.function.parameters
        for slot in (*(home for reg, home in self.homes.items() if reg not in parameters), *self.own_slots):
            if slot.traced and slot.size > _MOST_WORDS_CLEARED_SINGLY * WORD:
                b.call(ops.MEMORY_FILL, slot, integer(0), integer(slot.size))
            elif slot.traced:
                for offset in range(0, slot.size, WORD):
                    store_bits(b, slot, offset, integer(0))
        for parameter in parameters:
            self._assigned(b, parameter)
        self._flush(b, [reg for reg in self.dirty if reg in evicted])
        if self.layout.is_users:
            b.move(self.started, integer(0))
            self._assigned(b, self.started)

    def _instruction(self, b: Builder, instr: Instr, live_after: dict[Instr, set[Reg]]) -> None:
        op = instr.op
        if isinstance(op, Point):
            self.in_sight = op.variables
            shown = {word for variable in op.variables for word in variable.words} if self.loop else self.variables
            self._forget_all_but(live_after[instr], shown)  # A loop's own variables need not outlast a trip.
            if op.number is not None:
                self._step(b, op.number, instr.args)
        elif op in self.setting.resumable:
            self._forget_all_but(live_after[instr], self.variables)
            self._resumable_call(b, instr)
        elif op.fault and self.layout.is_users:
            self._check(b, instr)
        else:
            if _is_call(op) and self.layout.is_users:  # It may fail.
                self._flush(b, [reg for reg in self.dirty if reg in self.variables or reg is self.started])
                self._stand_at(b, self._new_site(b))
            b.block.instrs.append(instr)
        if instr.dst:
            self._assigned(b, instr.dst)

    def _step(self, b: Builder, step_number: int, filtered: Sequence[Operand]) -> None:
        if len(self.dirty) > (_MOST_DIRTY_IN_A_LOOP if self.loop else _MOST_DIRTY):
            self._flush(b, list(self.dirty))
        number = self._new_site(b)
        site = self.info.sites[number]
        site.step_number, site.is_filtered = step_number, bool(filtered)

        b.call_into(self.clock, ops.INT_ADD, self.clock, integer(1))
        limit = self._state(b, LIMITS + WORD * step_number)
        if filtered:
            limit = b.select(filtered[0], self._state(b, FILTERED_LIMIT), limit)
        asking, following = b.new_block(cold=True), b.new_block(b.block.cold)
        if b.block in self.stepping_headers:
            self.detours[b.block] = asking
        b.branch(b.call(ops.UINT_GE, self.clock, limit), asking, following)
        b.block = asking
        self._publish(b, number)
        b.call(self.setting.at_step)
        self.landings.append(_Landing(number, self.loop, following, asking=asking))
        b.block = following
        b.move(self.started, self.clock)
        self._assigned(b, self.started)

    def _resumable_call(self, b: Builder, instr: Instr) -> None:
        site = self._new_site(b)
        self._publish(b, site)
        self.dirty.clear()
        b.block.instrs.append(instr)
        b.continue_in(b.new_block(b.block.cold))
        self.landings.append(_Landing(site, self.loop, b.block, result=instr.dst))
        b.move(self.clock, self._state(b, CLOCK))

    def _check(self, b: Builder, instr: Instr) -> None:
        failing, following = b.new_block(cold=True), b.new_block(b.block.cold)
        b.branch(instr.args[0], failing, following)
        b.block = failing
        self._publish(b, self._new_site(b), [reg for reg in self.dirty if reg in self.variables or reg is self.started])
        b.call(instr.op, TRUE, *instr.args[1:])
        b.block = following

    def _new_site(self, b: Builder) -> int:
        place = self.info.place(b.span) or self.info.place(self.function.span)
        self.info.sites.append(Site(self.layout, place, self.in_sight))
        return len(self.info.sites) - 1

    def _stand_at(self, b: Builder, site: int) -> None:
        b.call(ops.STORE_UINT32, self.head, integer(0), integer(site))

    def _publish(self, b: Builder, site: int, regs: Iterable[Reg] | None = None) -> None:
        """Stores the site, the clock, and these registers or else all the dirty ones, which stay dirty."""
        for reg in self.dirty if regs is None else regs:
            store_bits(b, self.homes[reg], 0, reg)
        self._stand_at(b, site)
        self._store_clock(b)

    def _assigned(self, b: Builder, reg: Reg) -> None:
        if reg in self.homes and reg.type.traced:
            store_bits(b, self.homes[reg], 0, reg)
        elif reg in self.homes:
            self.dirty[reg] = None

    def _flush(self, b: Builder, regs: list[Reg]) -> None:
        for reg in regs:
            store_bits(b, self.homes[reg], 0, reg)
            del self.dirty[reg]

    def _forget_all_but(self, live: Container[Reg], shown: Container[Operand]) -> None:
        """What is neither live nor shown need never be stored."""
        self.dirty = {reg: None for reg in self.dirty if reg in live or reg in shown or reg is self.started}

    def _load(self, b: Builder, reg: Reg) -> Reg:
        return load_word(b, reg.type, self.homes[reg], integer(0))

    def _state(self, b: Builder, offset: int) -> Reg:
        return b.call(ops.LOAD_INT, self.info.state, integer(offset))

    def _store_clock(self, b: Builder) -> None:
        store_bits(b, self.info.state, CLOCK, self.clock)

    # Resuming

    def _add_landings(self, frame: Reg) -> Block:
        """Returns the block that leads to the landing of the frame's site."""
        live = live_in(self.function.blocks, lambda reg: reg in self.homes)
        order = {reg: position for position, reg in enumerate(self.homes)}
        routes: dict[Loop | None, dict[int, Block]] = {loop: {} for loop in (*self.flow.loops, None)}
        for landing in self.landings:
            b = self._cold_builder()
            routes[landing.loop][landing.site] = b.block
            regs = sorted(live[landing.following] - {landing.result}, key=order.__getitem__)
            self.info.sites[landing.site].live = regs
            self._land(b, landing, frame, regs)
            if landing.asking:
                self._land(Builder(self.function, landing.asking), landing, frame, regs)

        for loop in self.flow.loops:  # Inner loops come first.
            if routes[loop]:
                self._route_from(self.detours.get(loop.header, loop.header), self._router(routes[loop]))
                b = self._cold_builder()
                routes[loop.parent] |= dict.fromkeys(routes[loop], b.block)
                for reg in (frame, *sorted(live[loop.header], key=order.__getitem__)):
                    b.move(reg, zero(reg.type))  # Or it would seem live all the way from the entry.
                b.move(self.clock, integer(_RESUMING))
                b.jump(loop.header)
        return self._router(routes[None])

    def _land(self, b: Builder, landing: _Landing, frame: Reg, live: list[Reg]) -> None:
        """Loads the live registers, and goes on after the site.

        A step that has asked the host does so too, or they would be live across a call, which keeps them out of the
        processor's registers. It has a copy of this code, because the engine would lay a shared one in the hot path.
        """
        b.move(frame, read_word(b, "stack_pointer", REF))
        if landing.asking:
            b.move(self.clock, self._state(b, CLOCK))
        for reg in live:
            b.move(reg, self._load(b, reg))
        if landing.result:
            b.move(landing.result, load_word(b, landing.result.type, self.info.state, integer(RESULT)))
        b.jump(landing.following)

    def _cold_builder(self) -> Builder:
        b = Builder(self.function)
        b.block.cold = True
        return b

    def _router(self, routes: dict[int, Block]) -> Block:
        """A block that goes on to the route for the frame's site."""
        b = self._cold_builder()
        start = b.block
        if routes:
            first, last = min(routes), max(routes)
            site = b.call(ops.LOAD_UINT32, read_word(b, "stack_pointer", REF), integer(FRAME_SITE))
            targets = [routes.get(number, routes[last]) for number in range(first, last)]
            b.switch(b.call(ops.INT_SUB, site, integer(first)), targets, routes[last])
        return start

    def _route_from(self, block: Block, router: Block) -> None:
        """Makes the block start by going to the router if the function is resuming."""
        b = Builder(self.function)
        rest = b.block
        rest.instrs, rest.cold = block.instrs, block.cold
        rest.end(block.exit, block.value, block.targets)
        block.instrs = []
        b.block = block
        b.branch(b.call(ops.INT_LT, self.clock, integer(0)), router, rest)

    def _add_entry(self, router: Block) -> None:
        """Puts the test for resuming before the push of the frame."""
        function, fresh = self.function, self.function.blocks[0]
        entry = Block()
        function.blocks.insert(0, entry)
        b = Builder(function, entry)
        resuming = b.new_block(cold=True)
        b.move(self.clock, self._state(b, CLOCK))
        b.branch(b.call(ops.INT_LT, self.clock, integer(0)), resuming, fresh)
        b.block = resuming
        store_bits(b, self.info.state, CLOCK, b.call(ops.INT_XOR, self.clock, integer(-1)))
        b.jump(router)
        # A register that is dirty on one path is stored after all of them, even where it has never been assigned.
        entry.instrs[:0] = [Instr(ops.MOVE, reg, (zero(reg.type),), function.span) for reg in maybe_unset(function)]
