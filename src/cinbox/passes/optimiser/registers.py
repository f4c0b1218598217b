"""Moves memory into registers: small structs whose address goes nowhere, and globals while a loop runs.

promote_slots    store $p, 8, %x; %y = load $p, 8        →   %y = %x
carry_globals    loop { store @n, 0, (load @n, 0) + 1 }  →   %n = load @n, 0; loop { %n = %n + 1; store @n, 0, %n }
"""

from __future__ import annotations

from ...abi.layout import WORD
from ...base.source import NO_SPAN
from ...ir import ops
from ...ir.flow import Flow
from ...ir.model import Const, Function, Instr, Operand, Reg, Slot, zero
from ...ir.types import Type
from .aliasing import Aliasing
from .editing import preheader
from .ssa import definitions, to_ssa

_LARGEST_SLOT = 16 * WORD
_MOST_GLOBALS, _MOST_CANDIDATES = 4, 16  # For one loop.

_Word = tuple[Operand, int]


def _word(instr: Instr) -> _Word | None:
    """The base and offset, if this reads or writes a whole word at a constant offset."""
    access = instr.op.access
    if access and access.reads_back and type(instr.args[1]) is Const and not instr.args[1].value % WORD:
        return instr.args[0], int(instr.args[1].value)
    return None


def promote_slots(function: Function) -> bool:
    """Gives each word of a small slot a register, if the slot is only ever loaded and stored a whole word at a time."""
    if not any(type(each.args[0]) is Slot for block in function.blocks for each in block.instrs if each.op.access):
        return False
    words: dict[_Word, Reg] = {}
    refused = {value for block in function.blocks for phi in block.phis for value in phi.values.values()}
    for block in function.blocks:
        if block.value:
            refused.add(block.value)
        for instr in block.instrs:
            word = _word(instr) if instr.args and type(instr.args[0]) is Slot else None
            escaping = instr.args[1:] if word else instr.args
            refused.update([arg for arg in escaping if type(arg) is Slot])
            if word:
                value_type = instr.dst.type if instr.dst else instr.args[-1].type
                if words.setdefault(word, Reg(value_type)).type is not value_type:
                    refused.add(word[0])
    refused.update(slot for slot, _ in words if type(slot) is Slot and slot.size > _LARGEST_SLOT)
    words = {word: reg for word, reg in words.items() if word[0] not in refused}
    if not words:
        return False
    for instr in function.instrs():
        if (word := _word(instr)) in words:
            instr.op = ops.MOVE
            if instr.dst:
                instr.args = [words[word]]
            else:
                instr.dst, instr.args = words[word], [instr.args[2]]
    # So that even a word that is never stored has a value.
    function.blocks[0].instrs[:0] = [Instr(ops.MOVE, reg, [zero(reg.type)], NO_SPAN) for reg in words.values()]
    to_ssa(function)
    return True


def carry_globals(function: Function, aliasing: Aliasing) -> bool:
    """An innermost loop reads the globals that it changes from registers. The stores stay, for it may stop anywhere."""
    flow = Flow.of(function)
    made = definitions(function) if flow.loops else {}
    changed = False
    for loop in flow.loops:
        if loop.children:
            continue
        loads = _carried_loads([instr for block in loop.blocks for instr in block.instrs], aliasing, made)
        if not loads:
            continue
        carried = {word: Reg(type) for word, (_, type) in loads.items()}
        entry = preheader(function, flow, loop)
        entry.instrs = [Instr(load.op, carried[word], load.args, NO_SPAN) for word, (load, _) in loads.items()]
        for block in loop.blocks:
            for position, instr in reversed(list(enumerate(block.instrs))):
                if (word := _word(instr)) in carried:
                    if instr.dst:
                        instr.op, instr.args = ops.MOVE, [carried[word]]
                    else:
                        block.instrs.insert(position, Instr(ops.MOVE, carried[word], [instr.args[2]], NO_SPAN))
        changed = True
    if changed:
        to_ssa(function)
    return changed


def _carried_loads(
    body: list[Instr], aliasing: Aliasing, made: dict[Operand, Instr]
) -> dict[_Word, tuple[Instr, Type]]:
    """For each global word that only the body's own stores change: a load of it, and the type that is stored."""
    stores = {word: each for each in body if not each.dst and (word := _word(each)) and type(word[0]) is not Reg}
    if not stores:
        return {}
    loads = {word: each for each in body if each.dst and (word := _word(each))}
    regions = {word: aliasing.region(store, made) for word, store in stores.items() if word in loads}
    candidates = [word for word, region in regions.items() if aliasing.is_private(region[0])]
    carried: dict[_Word, tuple[Instr, Type]] = {}
    for word in candidates[:_MOST_CANDIDATES]:
        own = {each for each in body if _word(each) == word}
        others = aliasing.written_by([each for each in body if each not in own], made)
        if not aliasing.clobbers(others, regions[word]) and len({each.op.access for each in own}) == 1:
            carried[word] = loads[word], stores[word].args[2].type
            if len(carried) == _MOST_GLOBALS:
                break
    return carried
