"""Decides where a function pays for its steps, and where it tests whether they have run out.

A block pays in advance, often for its neighbours too. A test costs more than a charge, so there are only as many as it
takes to bound the work between two of them, on every path:

- on entry to a function that calls others, and on each trip of a loop, or after a loop that is known to be brief;
- wherever straight code, with what its callees leave untested, would pass `_MOST_UNTESTED` steps;
- where a recursive call returns, unless all that is left to do is about as cheap as the return itself.

A long block is split, so that every test stands at the start of one.
"""

from __future__ import annotations

from ..ir import ops
from ..ir.archive import Member, Summary
from ..ir.flow import Flow
from ..ir.intrinsics import CALL, MOVE
from ..ir.model import Block, Callee, Const, Exit, Function, Instr

HOST, EXIT = ops.HOST, ops.FAIL_EXIT

# Neighbouring blocks share one charge up to this many steps, which bounds how far the count strays from the truth.
_SHARED_STEPS = 64
_LONGEST_SHORT_LEAF = 3 * _SHARED_STEPS
_MOST_UNTESTED = 4096

# What may follow a recursive call without a test. Accesses, checks and divisions weigh more than plain arithmetic.
_CHEAP_RETURN, _WEIGHT_OF_AN_EFFECT = 24, 3

# Where a front end states its own steps, each block pays its own, and the other operations weigh this little.
STATED = ops.STEPS
_OPERATIONS_PER_STEP = 64


class Costs:
    """What callers know of the functions that have been planned."""

    def __init__(self, members: list[Member]) -> None:
        self.short_leaves: dict[Callee, int] = {}  # They count nothing: their callers pay this many steps.
        self.tested_on_entry: set[Callee] = set()
        # The most steps since the last test, or since the entry. For a call by number it is a guess.
        self.untested_at_return: dict[Callee, int] = {CALL: _MOST_UNTESTED // 8}
        for member in members:
            summary = member.summary
            if summary.fixed_steps is not None:
                self.short_leaves[member] = summary.fixed_steps
            if summary.tests_on_entry:
                self.tested_on_entry.add(member)
            self.untested_at_return[member] = summary.untested_at_return

    def summarise(self, function: Function, summary: Summary) -> None:
        """Records what will be known of the function as a member of an archive."""
        summary.fixed_steps = self.short_leaves.get(function)
        summary.tests_on_entry = function in self.tested_on_entry
        summary.untested_at_return = self.untested_at_return.get(function, 0)

    def counts_for_itself(self, op: Callee) -> bool:
        """Whether a call to it uses the fuel, as opposed to being paid for by its caller."""
        return op is CALL or (isinstance(op, Function) and op not in self.short_leaves)

    def steps(self, block: Block) -> int:
        """What a block costs, without the callees that count for themselves."""
        return 1 + sum(self.short_leaves.get(instr.op, 1) for instr in block.instrs if instr.op is not MOVE)

    def untested_after(self, instr: Instr, before: int) -> int:
        """The most steps since the last test, given the most before the instruction."""
        op = instr.op
        if op is MOVE:
            return before
        if op in self.tested_on_entry:
            before = 0
        return before + self.short_leaves.get(op, 1) + self.untested_at_return.get(op, 0)


def is_short_leaf(function: Function, flow: Flow) -> bool:
    """Whether its callers can pay for it, so that it does no counting of its own."""
    called = [instr.op for instr in function.instrs()]
    is_plain = not any(isinstance(op, Function) or op in (CALL, HOST, EXIT, STATED, *ops.BULK) for op in called)
    return is_plain and not flow.loops and len(called) < _LONGEST_SHORT_LEAF


class Plan:
    """The `charges` and the `tested` blocks of one function. Making it adds the function to `costs`.

    `recursive` holds the callees that may lead back to the function. `stated` says that the front end gives the steps.
    """

    def __init__(self, function: Function, flow: Flow, costs: Costs, recursive: set[Callee], stated: bool) -> None:
        self.function = function
        self.flow = flow
        self._costs = costs
        self._recursive = recursive
        self._pieces: set[Block] = set()  # Split from the end of another block.
        self._resumptions: set[Block] = set()  # The pieces that start where a recursive call returns.
        self.tested = self._tests_of_loops()
        if any(costs.counts_for_itself(instr.op) for instr in function.instrs()):
            self.tested.add(flow.order[0])
        if stated:
            self.charges = self._stated_charges()
            self._test_before_dispatch()
        else:
            self._split_blocks()
            self.charges = self._charges()
        self._test_long_paths()
        if self.flow.order[0] in self.tested:
            costs.tested_on_entry.add(function)

    def _tests_of_loops(self) -> set[Block]:
        tested: set[Block] = set()
        for loop in self.flow.loops:
            if loop.header.few_trips:
                tested |= {target for block in loop.blocks for target in block.targets} - set(loop.blocks)
            else:
                tested.add(loop.header)
        return tested

    def _test_before_dispatch(self) -> None:
        """Assembly returns to a dispatcher, which has no line to report. A limit should strike before it."""
        if self.function.runtime:
            return
        if self.function.span:
            self.tested.update(block for block in self.flow.order if block.exit is Exit.RETURN)
        else:
            self.tested.update(block for block, charge in self.charges.items() if charge)

    def _split_blocks(self) -> None:
        costly_calls = self._calls_with_costly_return() if self._recursive else set()
        for block in self.flow.order[:]:
            instrs, ending = block.instrs, (block.exit, block.value, block.targets)
            block.instrs, untested = [], 0
            for instr in instrs:
                untested = self._costs.untested_after(instr, untested)
                if untested > _MOST_UNTESTED and block.instrs:
                    block, untested = self._next_piece(block), self._costs.untested_after(instr, 0)
                block.instrs.append(instr)
                if instr in costly_calls:
                    block, untested = self._next_piece(block), 0
                    self._resumptions.add(block)
            block.end(*ending)
        if self._pieces:
            self.flow = Flow(self.function)

    def _next_piece(self, block: Block) -> Block:
        piece = Block(block.cold)
        block.end(Exit.JUMP, None, [piece])
        self._pieces.add(piece)
        return piece

    def _calls_with_costly_return(self) -> set[Instr]:
        """The recursive calls that much work follows, before the function returns or meets another test."""
        costly = set()
        ahead: dict[Block, int] = {}  # The most such work from the start of each block.
        for block in reversed(self.flow.order):
            work = max((ahead.get(target, 0) for target in block.targets), default=0)
            for instr in reversed(block.instrs):
                op = instr.op
                if op in self._recursive:
                    if work > _CHEAP_RETURN:
                        costly.add(instr)
                    work = 0
                elif isinstance(op, Function):
                    work += self._costs.short_leaves.get(op, _MOST_UNTESTED)
                elif op is not MOVE:
                    work += _WEIGHT_OF_AN_EFFECT if op.effect else 1
            ahead[block] = 0 if block in self.tested else work
        return costly

    def _charges(self) -> dict[Block, int]:
        charges: dict[Block, int] = {}
        payer: dict[Block, Block] = {}
        flow = self.flow
        for block in flow.order:
            steps = self._costs.steps(block)
            above = flow.idom[block]
            while flow.depth(above) > flow.depth(block):
                above = flow.idom[flow.loop_of[above].header]
            shared, loop = payer.get(above), flow.loop_of.get(block)
            apart = block.cold != above.cold or loop is not flow.loop_of.get(above) or block in self._pieces
            payer[block] = block if not shared or apart or charges[shared] + steps > _SHARED_STEPS else shared
            charges[payer[block]] = charges.get(payer[block], 0) + steps
        for block in self._resumptions:  # What follows may be paid already, but the fuel must fall for time to be read.
            charges[block] = max(charges[block], _CHEAP_RETURN // _WEIGHT_OF_AN_EFFECT)
        return charges

    def _stated_charges(self) -> dict[Block, int]:
        charges = {}
        loops = self.flow.loops
        headers = {loop.header for loop in loops if self.function.span or any(each.span for each in loop.header.instrs)}
        for block in self.flow.order:
            amounts = [instr.args[0] for instr in block.instrs if instr.op is STATED]
            stated = sum(int(amount.value) for amount in amounts if type(amount) is Const)
            operations = 1 + sum(instr.op is not MOVE for instr in block.instrs)
            least = 1 if block in headers else 0
            charges[block] = stated or max(operations // _OPERATIONS_PER_STEP, least)
        return charges

    def _test_long_paths(self) -> None:
        """Also tests the first charge after a recursive call, which each frame of a deep recursion may repeat."""
        untested: dict[Block, int] = {}  # The most steps since a test, at the end of each block.
        returning: set[Block] = set()  # At their end, a recursive call may have returned since the last test.
        for block in self.flow.order:
            predecessors = self.flow.predecessors[block]
            before = max((untested.get(each, 0) for each in predecessors), default=0)
            is_returning = not returning.isdisjoint(predecessors)
            untested[block] = self._untested_at_end(block, before)
            if untested[block] > _MOST_UNTESTED or (is_returning and self.charges.get(block)):
                self.tested.add(block)
            if block in self.tested:
                untested[block], is_returning = self._untested_at_end(block, 0), False
            if is_returning or any(instr.op in self._recursive for instr in block.instrs):
                returning.add(block)
        at_returns = (steps for block, steps in untested.items() if block.exit is Exit.RETURN)
        self._costs.untested_at_return[self.function] = max(at_returns, default=0)

    def _untested_at_end(self, block: Block, untested: int) -> int:
        for instr in block.instrs:
            untested = self._costs.untested_after(instr, untested)
        return untested + 1
