"""Tells LLVM which accesses cannot touch the same bytes. To it, all of memory is one array.

Each access gets a path in a tree, and two may overlap only if one path starts with the other:

    word N, a private word         by its constant address
    datum D                        if its address goes nowhere but into accesses, and the collector does not scan it
    any                            what the runtime reaches through a reference
    any / datum D                  as above, but scanned
    any / text                     headers and bytes, which only the runtime writes
    any / KIND                     what CIN reaches through a reference: it never reads a word as another kind
    any / KIND / datum D           what CIN reaches through the name of a global that it also passes around

None of this holds for a program that can forge a reference.
"""

from __future__ import annotations

from ..abi.layout import FAULT_OPERANDS, WORD
from ..ir import ops
from ..ir.graphs import Reach
from ..ir.model import Const, Datum, Function, Instr, Operand, Reg
from ..ir.types import REF

Path = tuple[str, ...]
Origin = Datum | str

_ANYWHERE, _STRING = "anywhere", "text"
ANY: Path = ("any",)
STRINGS: Path = (*ANY, _STRING)


class Aliases:
    """Where the references of a whole program come from, and which data's addresses escape."""

    def __init__(self, functions: list[Function]) -> None:
        linked_to = (target for datum in Reach(functions).data for target, _ in datum.links.values())
        self._escaped: set[object] = set(linked_to)
        self._origins = {function: self._trace(function) for function in functions}

    def path(self, function: Function, instr: Instr) -> Path:
        """The path of a load or a store of this function."""
        base, offset = instr.args[:2]
        if isinstance(base, Const):
            word = int(base.value + offset.value) // WORD if isinstance(offset, Const) else FAULT_OPERANDS
            return (f"word {word}",) if word < FAULT_OPERANDS else ANY
        origin = self._origins[function].get(base, _ANYWHERE) if isinstance(base, Reg) else base
        name = (f"datum {origin.address}",) if isinstance(origin, Datum) else ()
        if name and origin not in self._escaped:
            return (*ANY, *name) if isinstance(origin, Datum) and origin.layout else name
        if instr.op.access and (kind := instr.op.access.kind):
            return (*ANY, kind, *name)
        return STRINGS if origin is _STRING else ANY

    def _trace(self, function: Function) -> dict[Reg, Origin]:
        """Finds the object that each reference points into, and notes the data whose addresses get away."""
        origins: dict[Reg, Origin] = {}
        derived: dict[Reg, list[Reg]] = {}
        waiting: list[tuple[Reg, Origin]] = [(parameter, _ANYWHERE) for parameter in function.parameters]
        for instr in function.instrs():
            if instr.dst and instr.dst.type is REF:
                sources = _sources(instr)
                for source in sources:
                    if isinstance(source, Reg):
                        derived.setdefault(source, []).append(instr.dst)
                    else:
                        waiting.append((instr.dst, source if isinstance(source, Datum) else _ANYWHERE))
                if not sources:
                    waiting.append((instr.dst, _STRING if instr.op is ops.STRING_BYTES else _ANYWHERE))
        while waiting:
            reg, origin = waiting.pop()
            joined = origin if origins.get(reg, origin) is origin else _ANYWHERE
            if origins.get(reg) is not joined:
                origins[reg] = joined
                waiting += [(other, joined) for other in derived.get(reg, ())]
        self._note_escapes(function, origins)
        return origins

    def _note_escapes(self, function: Function, origins: dict[Reg, Origin]) -> None:
        def origin_of(operand: Operand | None) -> object:
            return origins.get(operand) if isinstance(operand, Reg) else operand

        for block in function.blocks:
            self._escaped.add(origin_of(block.value))
            for instr in block.instrs:
                for arg in instr.args[1:] if instr.op.width else instr.args:
                    if arg.type.traced and not (arg in _sources(instr) and origin_of(arg) is origin_of(instr.dst)):
                        self._escaped.add(origin_of(arg))


def _sources(instr: Instr) -> list[Operand]:
    """The references that the result is derived from."""
    if instr.op in (ops.MOVE, ops.REF_SELECT, ops.REF_ADD):
        return [arg for arg in instr.args if arg.type is REF]
    return []
