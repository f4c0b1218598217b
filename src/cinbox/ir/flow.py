"""Analyses of a function's control flow: block order, dominators, loops and liveness.

None of them recurses, so flat code of any length is safe. Order, dominators and loops take time that follows the size
of the graph, whatever its shape.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from .model import Block, Function, Reg

_SEARCH_STEPS, _SHORT_LIFE = 200_000, 32  # In edges: for all of a function's registers, and for each.


def reverse_postorder(function: Function) -> list[Block]:
    """The reachable blocks, each after its predecessors, back edges aside. First targets come first."""
    entry = function.blocks[0]
    seen = {entry}
    order = []
    path = [(entry, reversed(entry.targets))]
    while path:
        block, targets = path[-1]
        for target in targets:
            if target not in seen:
                seen.add(target)
                path.append((target, reversed(target.targets)))
                break
        else:
            order.append(block)
            path.pop()
    order.reverse()
    return order


def predecessors(blocks: list[Block]) -> dict[Block, list[Block]]:
    """The blocks that jump to each block, each named once and in the order given."""
    found: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for target in block.targets if len(block.targets) < 2 else dict.fromkeys(block.targets):
            found[target].append(block)
    return found


class Loop:
    """A natural loop: the blocks that its header dominates and that lead back to it."""

    __slots__ = ("blocks", "children", "depth", "header", "latches", "parent")

    def __init__(self, header: Block, latches: list[Block]) -> None:
        self.header = header
        self.latches = latches  # The blocks that jump back to the header.
        self.parent: Loop | None = None
        self.children: list[Loop] = []
        self.blocks: list[Block] = []  # Not those of inner loops.
        self.depth = 1

    def all_blocks(self) -> list[Block]:
        """Its own blocks and those of its inner loops."""
        blocks, loops = [], [self]
        for loop in loops:
            blocks += loop.blocks
            loops += loop.children
        return blocks


class Flow:
    """The order, loops and dominators of a function's blocks, as they were when it was made.

    Making one drops the function's unreachable blocks, and puts the rest in order. Unless the graph is `reducible`,
    which it is when every cycle has one way in, there are no loops and no dominators to ask for.
    """

    def __init__(self, function: Function) -> None:
        self.order = reverse_postorder(function)
        function.blocks = self.order.copy()
        self.number = {block: number for number, block in enumerate(self.order)}
        self.predecessors = predecessors(self.order)
        self.reducible = True
        self.loops: list[Loop] = []  # Inner loops come before outer ones.
        self.loop_of: dict[Block, Loop] = {}  # The innermost loop around each block that is in one.
        self._edges = [block.targets.copy() for block in self.order]
        self._find_loops()

    @staticmethod
    def of(function: Function) -> Flow:
        """As `Flow(function)`, but gives the last one again if no edge has changed, which is far cheaper to check."""
        flow = function.last_flow
        is_current = (
            isinstance(flow, Flow)
            and flow.order[0] is function.blocks[0]
            and flow._edges == [block.targets for block in flow.order]
        )
        if not is_current:
            function.last_flow = flow = Flow(function)
        assert isinstance(flow, Flow)
        function.blocks = flow.order.copy()
        return flow

    def depth(self, block: Block) -> int:
        """The number of loops around the block."""
        return self.loop_of[block].depth if block in self.loop_of else 0

    def contains(self, loop: Loop, block: Block) -> bool:
        """Whether the block is in the loop, or in one of its inner loops."""
        inner = self.loop_of.get(block)
        while inner and inner.depth > loop.depth:
            inner = inner.parent
        return inner is loop

    def dominates(self, above: Block, below: Block) -> bool:
        """Whether every path from the entry to `below` passes `above`. A block dominates itself."""
        if above is below:
            return True
        first, size = self._subtrees[above]
        return first <= self._subtrees[below][0] < first + size

    @cached_property
    def idom(self) -> dict[Block, Block]:
        """Each block's immediate dominator; the entry's is itself.

        Back edges change no dominators, so one round of Cooper, Harvey and Kennedy's iteration finds them. Each block
        also gets one of Myers's jump pointers, so that a climb up a deep tree takes a logarithm of its length.
        """
        assert self.reducible
        number, entry = self.number, self.order[0]
        idom, far, depth = {entry: entry}, {entry: entry}, {entry: 0}
        for block in self.order[1:]:
            sources = self.predecessors[block]
            common = sources[0]
            for other in sources[1:]:
                while other in idom and other is not common:
                    if number[common] > number[other]:
                        common, other = other, common
                    other = far[other] if number[far[other]] >= number[common] else idom[other]
            idom[block], depth[block] = common, depth[common] + 1
            jump = far[common]
            far[block] = far[jump] if depth[common] - depth[jump] == depth[jump] - depth[far[jump]] else common
        return idom

    @cached_property
    def dominated(self) -> dict[Block, list[Block]]:
        """Each block's children in the dominator tree, in order."""
        idom = self.idom
        children: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order[1:]:
            children[idom[block]].append(block)
        return children

    @cached_property
    def _subtrees(self) -> dict[Block, tuple[int, int]]:
        """Each block's number in a preorder of the dominator tree, and the size of its subtree."""
        size = dict.fromkeys(self.order, 1)
        for block in reversed(self.order[1:]):
            size[self.idom[block]] += size[block]
        subtrees = {self.order[0]: (0, len(self.order))}
        for block in self.order:
            first = subtrees[block][0] + 1
            for child in self.dominated[block]:
                subtrees[child] = (first, size[child])
                first += size[child]
        return subtrees

    def _find_loops(self) -> None:
        number = self.number
        enclosing: dict[Loop, Loop] = {}
        for header, sources in reversed(self.predecessors.items()):
            if sources and number[sources[-1]] >= number[header]:  # They are in order, so a back edge comes last.
                loop = Loop(header, [block for block in sources if number[block] >= number[header]])
                self.loops.append(loop)
                if not self._grow_loop(loop, enclosing):
                    self.reducible, self.loops, self.loop_of = False, [], {}
                    return
        for loop in reversed(self.loops):
            if loop.parent:
                loop.depth = loop.parent.depth + 1
                loop.parent.children.append(loop)
        for block in self.order if self.loops else ():
            if block in self.loop_of:
                self.loop_of[block].blocks.append(block)

    def _grow_loop(self, loop: Loop, enclosing: dict[Loop, Loop]) -> bool:
        """Walks back from the latches to the header. Returns False if it finds another way into the loop.

        `enclosing` leads from each inner loop towards the outermost one that is known to be around it.
        """
        self.loop_of[loop.header] = loop
        first = self.number[loop.header]
        waiting = loop.latches.copy()
        while waiting:
            block = waiting.pop()
            inner = self.loop_of.get(block)
            if inner is None:
                if self.number[block] < first:
                    return False
                self.loop_of[block] = loop
                waiting += self.predecessors[block]
                continue
            while inner in enclosing:
                outer = enclosing[inner]
                enclosing[inner] = loop
                inner = outer
            if inner is not loop:
                inner.parent = enclosing[inner] = loop
                waiting += self.predecessors[inner.header]
        return True


def _reads_and_writes(
    blocks: list[Block], wanted: Callable[[Reg], bool]
) -> tuple[list[tuple[Block, Reg]], dict[Block, set[Reg]]]:
    """Each read of a wanted register that its block has not written before, and what each block writes."""
    written: dict[Block, set[Reg]] = {}
    reads = []
    for block in blocks:
        written[block] = writes = set()
        for instr in block.instrs:
            for arg in instr.args:
                if type(arg) is Reg and arg not in writes and wanted(arg):
                    reads.append((block, arg))
            if instr.dst is not None:
                writes.add(instr.dst)
        if type(block.value) is Reg and block.value not in writes and wanted(block.value):
            reads.append((block, block.value))
    return reads, written


def live_in(blocks: list[Block], wanted: Callable[[Reg], bool]) -> dict[Block, set[Reg]]:
    """The wanted registers that each block may read before it writes them."""
    live: dict[Block, set[Reg]] = {block: set() for block in blocks}
    waiting, written = _reads_and_writes(blocks, wanted)
    before = predecessors(blocks)
    while waiting:
        block, reg = waiting.pop()
        if reg not in live[block]:
            live[block].add(reg)
            waiting += [(other, reg) for other in before[block] if reg not in written[other]]
    return live


def maybe_unset(function: Function) -> list[Reg]:
    """The registers that may be read before they are written. To stay linear, it counts the long-lived among them."""
    blocks = reverse_postorder(function)
    reads, written = _reads_and_writes(blocks, lambda reg: True)
    before = predecessors(blocks)
    readers: dict[Reg, list[Block]] = {}
    for block, reg in reads:
        readers.setdefault(reg, []).append(block)
    longest = _SEARCH_STEPS // max(len(readers), 1) + _SHORT_LIFE

    def reaches_entry(reg: Reg) -> bool:
        live, waiting, steps = set(), readers[reg], -len(readers[reg])
        while waiting:
            if (block := waiting.pop()) not in live:
                steps += len(before[block])
                if block is blocks[0] or steps > longest:
                    return True
                live.add(block)
                waiting += [other for other in before[block] if reg not in written[other]]
        return False

    parameters = set(function.parameters)
    return [reg for reg in readers if reg not in parameters and reaches_entry(reg)]
