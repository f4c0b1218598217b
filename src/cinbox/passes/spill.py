"""Moves long-lived registers into the frame when a function has too many.

The engines take time and memory for each live register times each block, so a long function with thousands of
variables would otherwise stall them.
"""

from __future__ import annotations

from collections import Counter

from ..abi.layout import WORD
from ..ir.builder import Builder
from ..ir.control import load_word, store_bits
from ..ir.flow import Flow
from ..ir.model import Function, Operand, Reg, Slot, integer
from ..ir.types import VECTOR

_LONG_LIFE = 1000  # Instructions from a register's first mention to its last.
_MOST_LONG_LIVED = 256

# In a deep nest of loops, each live register also costs the engine a value at every loop's header, so fewer may stay.
_DEEP_NEST = 32
_LONG_LIFE_IN_A_NEST, _MOST_LONG_LIVED_IN_A_NEST = 200, 8


def spill_long_lived(function: Function) -> None:
    """Keeps the most used of the function's long-lived registers, and gives the others slots."""
    if sum(len(block.instrs) for block in function.blocks) < _LONG_LIFE + _MOST_LONG_LIVED:
        return
    homes = {reg: Slot(reg.name, WORD, reg.type.traced) for reg in _least_used(function)}
    if not homes:
        return
    for block in function.blocks:
        instrs, block.instrs = block.instrs, []
        b = Builder(function, block)
        for instr in instrs:
            instr.args = [_fetch(b, arg, homes) for arg in instr.args]
            block.instrs.append(instr)
            if instr.dst in homes:
                home, instr.dst = homes[instr.dst], Reg(instr.dst.type)
                store_bits(b, home, 0, instr.dst)
        block.value = block.value and _fetch(b, block.value, homes)


def _least_used(function: Function) -> list[Reg]:
    flow = Flow(function)
    long_life, most = _LONG_LIFE, _MOST_LONG_LIVED
    if any(loop.depth > _DEEP_NEST for loop in flow.loops):
        long_life, most = _LONG_LIFE_IN_A_NEST, _MOST_LONG_LIVED_IN_A_NEST
    first: dict[Reg, int] = {}
    uses: Counter[Reg] = Counter()
    long_lived: dict[Reg, None] = {}
    position = 0
    for block in flow.order:
        weight = 8 ** min(flow.depth(block), 4)
        for instr in block.instrs:
            position += 1
            for reg in (*instr.args, instr.dst):
                if type(reg) is Reg and position - first.setdefault(reg, position) > long_life:
                    long_lived[reg] = None
                    uses[reg] += weight
    movable = [reg for reg in long_lived if reg.type is not VECTOR and reg not in function.parameters]
    return sorted(movable, key=uses.__getitem__, reverse=True)[most:]


def _fetch(b: Builder, operand: Operand, homes: dict[Reg, Slot]) -> Operand:
    if type(operand) is not Reg or operand not in homes:
        return operand
    return load_word(b, operand.type, homes[operand], integer(0))
