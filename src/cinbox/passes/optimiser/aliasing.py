"""Which stores and calls can change what a load reads.

Two accesses are apart if they are in different globals or slots, at different offsets from one base, or of different
kinds of CIN value. A global whose address is never taken is apart from every access that does not name it.
"""

from __future__ import annotations

from collections.abc import Iterable

from ...abi.layout import ORIGIN, RUNTIME_DATA, WORD
from ...ir import ops
from ...ir.archive import Member
from ...ir.model import WRITES, Callee, Const, Datum, Function, Import, Instr, Operand, Slot

# The roots that are not operands: any address that has been taken; the runtime's buffers; the control words;
# all that there is.
ANYWHERE, _BUFFERS, _CONTROL, EVERYTHING = "anywhere", "buffers", "control", "everything"


_KINDS_OF_ELEMENTS = {"int", "float", "view", "length", "tag", "payload"}
_MOST_REGIONS = 128  # A function that writes more is taken to write everything.
_LONGEST_DERIVATION = 32  # A reference that is moved more often than this may point anywhere.

Region = tuple[object, str]  # A root and a kind of value; the kind "" is any.


def is_of_element(access: Instr) -> bool:
    """Whether a load or a store is of a kind that arrays hold. Its address is then `RUNTIME_DATA` at least."""
    kind = access.op.access.kind if access.op.access else ""
    return kind in _KINDS_OF_ELEMENTS or access.op in (ops.VECTOR_LOAD, ops.VECTOR_STORE)


class Aliasing:
    """Which data's addresses are taken in a whole program, and which regions each function writes."""

    def __init__(self, functions: list[Function], data: list[Datum], exposed: list[Datum]) -> None:
        self._taken: set[object] = {*exposed, *(target for datum in data for target, _ in datum.links.values())}
        for function in functions:
            for block in function.blocks:
                self._taken.add(block.value)
                for instr in block.instrs:
                    for arg in instr.args[1:] if instr.op.access else instr.args:
                        if type(arg) is Datum:
                            self._taken.add(arg)
        self._written: dict[Callee, set[Region]] = {}

    def summarise(self, group: list[Function], definitions: dict[Operand, Instr]) -> None:
        """Notes what a call to any of these functions may write. They call only each other, and those noted before."""
        written: set[Region] = {(EVERYTHING, "")} if any(function.reenters for function in group) else set()
        self._written.update(dict.fromkeys(group, set()))
        for function in group:
            written |= self.written_by(function.instrs(), definitions)
        written = {region for region in written if type(region[0]) is not Slot}
        if len(written) > _MOST_REGIONS or (EVERYTHING, "") in written:
            written = {(EVERYTHING, "")}
        self._written.update(dict.fromkeys(group, written))

    def region(self, instr: Instr, definitions: dict[Operand, Instr]) -> Region:
        """Where a load, a store or a bulk operation falls."""
        base, offset = instr.args[0], instr.args[1]
        kind = instr.op.access.kind if instr.op.access else ""
        if type(base) is Const and type(offset) is Const and base.value + offset.value < RUNTIME_DATA:
            return int(base.value + offset.value) // WORD, ""
        moves = 0
        while (made := definitions.get(base)) and made.op is ops.REF_ADD and moves < _LONGEST_DERIVATION:
            base, moves = made.args[0], moves + 1
        if type(base) is Const:
            return (_BUFFERS if RUNTIME_DATA <= base.value < ORIGIN else ANYWHERE), kind
        return (base if type(base) in (Datum, Slot) else ANYWHERE), kind

    def written_by(self, instrs: Iterable[Instr], definitions: dict[Operand, Instr]) -> set[Region]:
        """The regions that the instructions may write, with all that they call."""
        written: set[Region] = set()
        for instr in instrs:
            op = instr.op
            if not op.effect & WRITES:
                continue
            if op.access or op in ops.BULK:
                written.add(self.region(instr, definitions))
            elif op is ops.HOST or (type(op) is Import and op.is_system):
                written |= {(ANYWHERE, ""), (_CONTROL, "")}
            elif op is ops.CALL or isinstance(op, Function | Import):
                written |= self.written_by_call(op)
        return written

    def written_by_call(self, callee: Callee) -> set[Region]:
        """What a function's summary says that it may write; without one, everything."""
        if type(callee) is Member and callee not in self._written:
            self._written[callee] = set(callee.written_regions())
        return self._written.get(callee, {(EVERYTHING, "")})

    def is_private(self, root: object) -> bool:
        """Whether only the accesses that name this root can reach it."""
        return type(root) is int or root == _CONTROL or (type(root) is Datum and not self._is_taken(root))

    def _is_taken(self, datum: Datum) -> bool:
        return datum.is_address_taken or datum in self._taken

    def clobbers(self, written: Iterable[Region], read: Region) -> bool:
        """Whether a write to one of these regions may change what is read."""
        root, kind = read
        if type(root) is Datum and not root.writable:
            return False
        for other, other_kind in written:
            if other == EVERYTHING or (other == _CONTROL and type(root) is int):
                return True
            if kind and other_kind and kind != other_kind:
                continue
            if other == root:
                return True
            if ANYWHERE in (root, other) and not self.is_private(root) and not self.is_private(other):
                return True
        return False
