"""Finds the code that may run many times, cuts it into regions, and lists where control may enter each.

This decides only how fast a program runs. Whatever it misses is still reached, an instruction at a time.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from ...abi.registers import ZERO_REGISTER
from .code import Code
from .instructions import Instruction
from .operands import CONDITION, IMMEDIATE, MEMORY, REGISTER, STRING

_ALWAYS_LEAVE = {"JMP", "RET", "HALT", "BR", "JAL", "JALR"}
_SHORTEST_GAP = 48  # Less code than this between two regions joins them.
# A long region ends at the next place outside any loop. The longer it gets, the more loops that place may be in.
_LONG_REGION = 600
_LENGTH_PER_LOOP = 400
_LONGEST_REGION = 2000


class Transfer(NamedTuple):
    """Where an instruction may send control."""

    goes_on: bool  # To the next instruction, perhaps after a call.
    target: int | None
    is_call: bool
    is_computed: bool  # To a target that is not known, and not as a return.


PLAIN = Transfer(goes_on=True, target=None, is_call=False, is_computed=False)


class _Edge(NamedTuple):
    """A jump or call whose target is known, and lies in the program."""

    source: int
    target: int
    is_call: bool


def _target_position(instruction: Instruction) -> int | None:
    """Which operand says where the instruction jumps, if one does."""
    opcode, operands, _ = instruction
    if opcode.mnemonic == "B":
        return 1 if len(operands) == 2 and operands[0].kind == CONDITION else 0
    return -1 if opcode.forms[0][-1:] == ["t"] else None


def direct_target(instruction: Instruction) -> int | None:
    """The index that an instruction jumps to or calls, if it is a constant."""
    position = _target_position(instruction)
    if position is not None and instruction.operands[position].kind in (IMMEDIATE, STRING):
        return instruction.operands[position].value
    return None


def transfer_of(instruction: Instruction) -> Transfer:
    """Where an instruction may send control. It is PLAIN itself for one that only goes on."""
    name, operands = instruction.opcode.mnemonic, instruction.operands
    if _target_position(instruction) is None and name not in _ALWAYS_LEAVE:
        return PLAIN
    has_link = name == "JAL" or (name == "JALR" and len(operands) > 1 and operands[1].kind in (REGISTER, MEMORY))
    is_call = name in ("CALL", "BL") or (has_link and operands[0].value != ZERO_REGISTER)
    leaves = name in _ALWAYS_LEAVE or (name == "B" and len(operands) == 1)
    target = direct_target(instruction)
    is_computed = target is None and name not in ("RET", "HALT")
    return Transfer(is_call or not leaves, target, is_call, is_computed)


class Region:
    """A range of instructions that becomes one function."""

    def __init__(self, start: int, end: int) -> None:
        self.indexes = range(start, end)
        self.entries: list[int] = []  # Where calls and jumps from other regions arrive.
        self.side_entries: list[int] = []  # Loop heads and the places after calls, for control that has been away.
        self.landings: list[int] = []  # Likely targets of computed jumps.


class Plan:
    """The regions of a program, and the `Transfer` of each instruction.

    `borrows` says whether any instruction sets the flags with a carry.
    """

    def __init__(self, code: Code) -> None:
        self.length = len(code.instructions)
        self.transfers = [transfer_of(instruction) for instruction in code.instructions]
        self.borrows = any(each.opcode.mnemonic in ("ADDS", "ADDC", "SUBC") for each in code.instructions)
        self._leaving = [(index, each) for index, each in enumerate(self.transfers) if each is not PLAIN]
        self._direct = [
            _Edge(index, each.target, each.is_call)
            for index, each in self._leaving
            if each.target is not None and 0 <= each.target < self.length
        ]
        self._calls = Counter(target for _, target, is_call in self._direct if is_call)
        # By the index of each loop's head: the last jump back to it.
        self._loops = {target: index for index, target, is_call in self._direct if target <= index and not is_call}
        self._landings = self._likely_landings(code)
        self.regions = self._cut(self._repeatable())
        self.region_at = {index: region for region in self.regions for index in region.indexes}
        self._find_entries()

    def _likely_landings(self, code: Code) -> set[int]:
        """The labels used as values and, if some jump is computed, the code that nothing else leads to."""
        landings = set(code.mentioned)
        if any(each.is_computed for _, each in self._leaving):
            not_fallen_into = {0, *(index + 1 for index, each in self._leaving if not each.goes_on)}
            landings |= not_fallen_into - {edge.target for edge in self._direct} - {code.entry}
        return {index for index in landings if index < self.length}

    def _within(self, loops: Iterable[tuple[int, int]]) -> list[int]:
        """For each instruction, how many of these ranges it is in, both ends included."""
        changes = [0] * (self.length + 1)
        for first, last in loops:
            changes[first] += 1
            changes[last + 1] -= 1
        return list(accumulate(changes[:-1]))

    def _repeatable(self) -> list[bool]:
        """What lies in a loop, and all that follows from a call that may be made more than once."""
        depths = self._within(self._loops.items())
        waiting = [
            *self._landings,
            *(target for index, target, is_call in self._direct if is_call and depths[index]),
            *(target for target, count in self._calls.items() if count > 1),
        ]
        reached = [False] * self.length
        while waiting:
            if 0 <= (index := waiting.pop()) < self.length and not reached[index]:
                reached[index] = True
                transfer = self.transfers[index]
                if transfer.goes_on:
                    waiting.append(index + 1)
                if transfer.target is not None:
                    waiting.append(transfer.target)
        return [is_reached or depth > 0 for is_reached, depth in zip(reached, depths, strict=True)]

    def _cut(self, repeatable: list[bool]) -> list[Region]:
        """A function starts a region, unless that would cut a loop. A jump back to a function may be a tail call."""
        loops_cut = self._within((head + 1, end) for head, end in self._loops.items() if head not in self._calls)
        ranges = []
        start, end = -_LONGEST_REGION, 0  # Of the latest range; so far back that the first index starts one.
        for index in filter(repeatable.__getitem__, range(self.length)):
            is_due = index in self._calls or index - start >= _LONG_REGION or index - end >= _SHORTEST_GAP
            allowed = max(0, index - start - _LONG_REGION) // _LENGTH_PER_LOOP
            if (is_due and loops_cut[index] <= allowed) or index - start >= _LONGEST_REGION:
                ranges.append((start, end))
                start = index
            end = index + 1
        ranges.append((start, end))
        return [Region(start, end) for start, end in ranges[1:]]

    def _find_entries(self) -> None:
        region_at = self.region_at.get
        entries = {
            *self._calls,
            *self._landings,
            *(target for index, target, _ in self._direct if region_at(index) not in (None, region_at(target))),
            *(region.indexes.stop for region in self.regions if self.transfers[region.indexes[-1]].goes_on),
        }
        side_entries = {*self._loops, *(index + 1 for index, each in self._leaving if each.is_call)}
        for index in sorted(entries | side_entries):
            if region := region_at(index):
                if index in entries:
                    region.entries.append(index)
                else:
                    region.side_entries.append(index)
                if index in self._landings:
                    region.landings.append(index)
