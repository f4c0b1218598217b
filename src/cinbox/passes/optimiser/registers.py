"""Moves memory into registers: small structs that no call sees, and globals while a loop runs."""

from __future__ import annotations

from ...abi.layout import WORD
from ...base.source import NO_SPAN
from ...ir.flow import Flow
from ...ir.intrinsics import MOVE
from ...ir.intrinsics.memory import ACCESSES
from ...ir.model import Callee, Const, Function, Instr, Operand, Reg, Slot
from .aliasing import Aliasing
from .editing import preheader
from .ssa import definitions, to_ssa

_LARGEST_SLOT = 16 * WORD
_MOST_GLOBALS = 4


def _word(instr: Instr) -> tuple[Operand, int] | None:
    """The base and offset, if this reads or writes a whole word at a constant offset."""
    access = ACCESSES.get(instr.op)
    if access and access.reads_back and type(instr.args[1]) is Const and not instr.args[1].value % WORD:
        return instr.args[0], int(instr.args[1].value)
    return None


def promote_slots(function: Function) -> bool:
    words: dict[tuple[Operand, int], Reg] = {}
    refused = {value for block in function.blocks for phi in block.phis for value in phi.values.values()}
    for block in function.blocks:
        refused.update([block.value] if block.value else [])
        for instr in block.instrs:
            word = _word(instr) if instr.args and type(instr.args[0]) is Slot else None
            refused.update([arg for arg in instr.args[word is not None :] if type(arg) is Slot])
            if word:
                value_type = instr.dst.type if instr.dst else instr.args[-1].type
                if words.setdefault(word, Reg(value_type)).type is not value_type:
                    refused.add(word[0])
    words = {
        word: reg
        for word, reg in words.items()
        if word[0] not in refused and getattr(word[0], "size", 0) <= _LARGEST_SLOT
    }
    if not words:
        return False
    for instr in function.instrs():
        if (word := _word(instr)) in words:
            instr.op, instr.dst, instr.args = (
                MOVE,
                instr.dst or words[word],
                [words[word] if instr.dst else instr.args[2]],
            )
    entry = function.blocks[0].instrs
    for reg in words.values():  # Twice, so that even a word that is never stored has a value.
        entry[:0] = [Instr(MOVE, reg, [Const(reg.type, 0.0 if reg.type.machine == "f64" else 0)], NO_SPAN)]
    to_ssa(function)
    return True


def carry_globals(function: Function, aliasing: Aliasing) -> bool:
    """An innermost loop reads the globals that it changes from registers. The stores stay, for it may stop anywhere."""
    flow, made = Flow(function), definitions(function)
    changed = False
    for loop in flow.loops:
        instrs = [instr for block in loop.blocks for instr in block.instrs] if not loop.children else []
        stores = [each for each in instrs if not each.dst and _word(each) and type(each.args[0]) is not Reg]
        loads: dict[tuple[Operand, int], tuple[Callee, Instr]] = {
            word: (each.op, each) for each in instrs if each.dst and (word := _word(each))
        }
        carried: dict[tuple[Operand, int], Reg] = {}
        for store in stores:
            word, region = _word(store), aliasing.region(store, made)
            if (
                word in loads
                and word not in carried
                and aliasing.is_private(region[0])
                and len(carried) < _MOST_GLOBALS
            ):
                own = [each for each in instrs if _word(each) == word]
                others = aliasing.written_by((each for each in instrs if each not in own), made)
                if not aliasing.clobbers(others, region) and len({ACCESSES[each.op].reads_back for each in own}) == 1:
                    carried[word] = Reg(store.args[2].type)
        if not carried:
            continue
        entry = preheader(function, flow, loop)
        entry.instrs = [
            Instr(loads[word][0], reg, loads[word][1].args, loads[word][1].span) for word, reg in carried.items()
        ]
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
