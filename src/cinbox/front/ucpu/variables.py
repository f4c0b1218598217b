"""Keeps the words of the register file in registers of the IR, within one function.

Where control arrives, it loads the words that may be read. Where control leaves, it stores those that may have changed.
A set of words is an integer with a bit for each.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...abi.layout import WORD
from ...abi.registers import FIRST_LANE, LANES, STACK_REGISTER
from ...ir.builder import Builder
from ...ir.flow import predecessors
from ...ir.model import Block, Operand, Reg, integer
from ...ir.types import F64, I64
from .core import load_word, store_word


class Variables:
    """The IR registers that stand for words of the register file.

    In a block, reads come first, then writes, then the store. A block that loads does nothing else.
    """

    def __init__(self, b: Builder) -> None:
        self._b = b
        self._registers: dict[int, Reg] = {}
        self._reads: defaultdict[Block, int] = defaultdict(int)
        self._writes: defaultdict[Block, int] = defaultdict(int)
        self._loads: dict[Block, None] = {}
        self._stores: dict[Block, tuple[int, int]] = {}  # A position in the block, and a span.

    def _register(self, word: int) -> Reg:
        if word not in self._registers:
            self._registers[word] = Reg(F64 if word >= FIRST_LANE else I64, _name(word))
        return self._registers[word]

    def read(self, word: int) -> Operand:
        """A copy of a word, which later writes leave alone."""
        self._reads[self._b.block] |= 1 << word
        return self._b.copy(self._register(word))

    def write(self, word: int, value: Operand) -> None:
        """Gives a word a new value."""
        self._writes[self._b.block] |= 1 << word
        self._b.move(self._register(word), value)

    def load_here(self) -> None:
        """Marks the current block as one where control arrives. It must end in a jump."""
        self._loads[self._b.block] = None

    def store_here(self) -> None:
        """Marks the current place as one where control leaves."""
        self._stores[self._b.block] = len(self._b.block.instrs), self._b.span

    def add_loads_and_stores(self) -> None:
        """Fills in the marked places, once the whole function has been built."""
        b, changed = self._b, self._changed()
        needed = self._needed(changed)
        for block in self._loads:
            b.block = block
            for word in _words(needed[block.targets[0]]):
                register = self._register(word)
                b.move(register, load_word(b, integer(word * WORD), register.type))
        for block, (position, span) in self._stores.items():
            b.block, b.span = block, span
            following = block.instrs[position:]
            del block.instrs[position:]
            for word in _words(changed[block]):
                store_word(b, integer(word * WORD), self._register(word))
            block.instrs += following

    def _changed(self) -> dict[Block, int]:
        """The words that may differ from the register file after the writes of each block."""
        changed = self._writes.copy()
        waiting = list(changed)
        while waiting:
            if (block := waiting.pop()) not in self._stores:
                for target in block.targets:
                    if changed[block] & ~changed[target]:
                        changed[target] |= changed[block]
                        waiting.append(target)
        return changed

    def _needed(self, changed: dict[Block, int]) -> dict[Block, int]:
        """The words that each block needs in their registers when it starts."""
        needed = self._reads.copy()
        for block in self._stores:
            needed[block] |= changed[block] & ~self._writes[block]
        before = predecessors(self._b.function.blocks)
        waiting = list(needed)
        while waiting:
            block = waiting.pop()
            for other in before[block]:
                if other not in self._loads and (more := needed[block] & ~self._writes[other] & ~needed[other]):
                    needed[other] |= more
                    waiting.append(other)
        return needed


def _words(bits: int) -> Iterator[int]:
    return (word for word in range(bits.bit_length()) if (bits >> word) & 1)


def _name(word: int) -> str:
    if word >= FIRST_LANE:
        return "v{}.{}".format(*divmod(word - FIRST_LANE, LANES))
    if word < STACK_REGISTER:
        return f"x{word}"
    return "sp" if word == STACK_REGISTER else "flags"
