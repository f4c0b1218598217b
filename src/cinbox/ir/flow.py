"""Analyses of a function's control flow. None of them recurses, so flat code of any length is safe."""

from __future__ import annotations

from collections.abc import Callable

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
    found: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for target in block.targets if len(block.targets) < 2 else dict.fromkeys(block.targets):
            found[target].append(block)
    return found


class Loop:
    __slots__ = ("blocks", "children", "depth", "header", "latches", "parent")

    def __init__(self, header: Block, latches: list[Block]) -> None:
        self.header = header
        self.latches = latches  # The blocks that jump back to the header.
        self.parent: Loop | None = None
        self.children: list[Loop] = []
        self.blocks: list[Block] = []  # Not those of inner loops.
        self.depth = 1

    def all_blocks(self) -> list[Block]:
        blocks, loops = [], [self]
        for loop in loops:
            blocks += loop.blocks
            loops += loop.children
        return blocks


class Flow:
    """Order, dominators and natural loops. Making one drops the function's unreachable blocks."""

    def __init__(self, function: Function) -> None:
        self.order = function.blocks = reverse_postorder(function)
        self.number = {block: number for number, block in enumerate(self.order)}
        self.predecessors = predecessors(self.order)
        self.idom = self._immediate_dominators()
        self.dominated: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order[1:]:
            self.dominated[self.idom[block]].append(block)
        self._extent = self._number_dominator_tree()
        self.reducible = True
        self.loop_of: dict[Block, Loop] = {}
        self.loops = self._find_loops()  # Inner loops come before outer ones.

    def dominates(self, above: Block, below: Block) -> bool:
        first, size = self._extent[above]
        return first <= self._extent[below][0] < first + size

    def depth(self, block: Block) -> int:
        return self.loop_of[block].depth if block in self.loop_of else 0

    def contains(self, loop: Loop, block: Block) -> bool:
        inner = self.loop_of.get(block)
        while inner and inner.depth > loop.depth:
            inner = inner.parent
        return inner is loop

    def _immediate_dominators(self) -> dict[Block, Block]:
        """Cooper, Harvey and Kennedy's iteration. Latest predecessors first keeps long else-if chains linear."""
        number = self.number
        idom = {self.order[0]: self.order[0]}
        changed = True
        while changed:
            changed = has_back_edge = False
            for block in self.order[1:]:
                common = None
                for other in reversed(self.predecessors[block]):
                    if other not in idom:
                        has_back_edge = True
                        continue
                    while common is not None and common is not other:
                        if number[common] > number[other]:
                            common = idom[common]
                        else:
                            other = idom[other]
                    common = other
                assert common is not None
                changed |= idom.get(block, common) is not common
                idom[block] = common
            changed |= has_back_edge
        return idom

    def _number_dominator_tree(self) -> dict[Block, tuple[int, int]]:
        size = dict.fromkeys(self.order, 1)
        for block in reversed(self.order[1:]):
            size[self.idom[block]] += size[block]
        extent = {self.order[0]: (0, len(self.order))}
        for block in self.order:
            first = extent[block][0] + 1
            for child in self.dominated[block]:
                extent[child] = (first, size[child])
                first += size[child]
        return extent

    def _find_loops(self) -> list[Loop]:
        loops = []
        for header in reversed(self.order):
            before = self.predecessors[header]  # In order, so a back edge comes last.
            if not before or self.number[before[-1]] < self.number[header]:
                continue
            retreating = [block for block in before if self.number[block] >= self.number[header]]
            latches = [block for block in retreating if self.dominates(header, block)]
            self.reducible &= len(latches) == len(retreating)
            if latches:
                loops.append(self._grow_loop(header, latches))
        for loop in reversed(loops):
            if loop.parent:
                loop.depth = loop.parent.depth + 1
                loop.parent.children.append(loop)
        for block in self.order:
            if block in self.loop_of:
                self.loop_of[block].blocks.append(block)
        return loops

    def _grow_loop(self, header: Block, latches: list[Block]) -> Loop:
        loop = self.loop_of[header] = Loop(header, latches)
        waiting = list(latches)
        while waiting:
            block = waiting.pop()
            inner = self.loop_of.get(block)
            if inner is None:
                self.loop_of[block] = loop
                waiting += self.predecessors[block]
                continue
            while inner.parent:
                inner = inner.parent
            if inner is not loop:
                inner.parent = loop
                waiting += self.predecessors[inner.header]
        return loop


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
