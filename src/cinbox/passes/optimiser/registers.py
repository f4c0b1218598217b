"""Moves memory into registers: small structs that no call sees, and globals while a loop runs."""

from __future__ import annotations

from ...abi.layout import WORD
from ...base.source import NO_SPAN
from ...ir.flow import Flow
from ...ir.intrinsics import MOVE
from ...ir.model import Const, Function, Instr, Operand, Reg, Slot
from ...ir.types import Type
from .aliasing import Aliasing
from .editing import preheader
from .ssa import definitions, to_ssa

_LARGEST_SLOT = 16 * WORD
_MOST_GLOBALS = 4

_Word = tuple[Operand, int]


def _word(instr: Instr) -> _Word | None:
    """The base and offset, if this reads or writes a whole word at a constant offset."""
    access = instr.op.access
    if access and access.reads_back and type(instr.args[1]) is Const and not instr.args[1].value % WORD:
        return instr.args[0], int(instr.args[1].value)
    return None


def promote_slots(function: Function) -> bool:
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
            instr.op = MOVE
            if instr.dst:
                instr.args = [words[word]]
            else:
                instr.dst, instr.args = words[word], [instr.args[2]]
    entry = function.blocks[0].instrs
    for reg in words.values():  # So that even a word that is never stored has a value.
        entry[:0] = [Instr(MOVE, reg, [Const(reg.type, 0.0 if reg.type.machine == "f64" else 0)], NO_SPAN)]
    to_ssa(function)
    return True


def carry_globals(function: Function, aliasing: Aliasing) -> bool:
    """An innermost loop reads the globals that it changes from registers. The stores stay, for it may stop anywhere."""
    flow, made = Flow(function), definitions(function)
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
                        instr.op, instr.args = MOVE, [carried[word]]
                    else:
                        block.instrs.insert(position, Instr(MOVE, carried[word], [instr.args[2]], NO_SPAN))
        changed = True
    if changed:
        to_ssa(function)
    return changed


def _carried_loads(
    body: list[Instr], aliasing: Aliasing, made: dict[Operand, Instr]
) -> dict[_Word, tuple[Instr, Type]]:
    """For each global word that only the body's own stores change: a load of it, and the type that is stored."""
    stores = [each for each in body if not each.dst and _word(each) and type(each.args[0]) is not Reg]
    loads = {word: each for each in body if each.dst and (word := _word(each))}
    carried: dict[_Word, tuple[Instr, Type]] = {}
    for store in stores:
        if len(carried) == _MOST_GLOBALS:
            break
        word, region = _word(store), aliasing.region(store, made)
        if word in loads and word not in carried and aliasing.is_private(region[0]):
            own = [each for each in body if _word(each) == word]
            others = aliasing.written_by((each for each in body if each not in own), made)
            if not aliasing.clobbers(others, region) and len({each.op.access for each in own}) == 1:
                carried[word] = loads[word], store.args[2].type
    return carried
