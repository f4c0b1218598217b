"""Numbers a function's locals. The fewer there are, the faster the engine compiles.

A *temporary* is a register that is written once, and read only in the same block. Its local is free again after its
last read. Each other register has a local of its own, unless there are very many; then lifetimes.py lets them share.
"""

from __future__ import annotations

from ..ir.model import Block, Function, Reg
from .encoding import VALUE_TYPES, unsigned, vector
from .structure import Step

_MOST_UNSHARED = 500


class Locals:
    """The locals of one function. The encoder must call `read` and `write` in the order of the code."""

    def __init__(self, function: Function, steps: list[tuple[Step, Block, Block | None]]) -> None:
        self._types = [parameter.type.machine for parameter in function.parameters]
        self._parameters = len(self._types)
        self._numbers = {parameter: unsigned(number) for number, parameter in enumerate(function.parameters)}
        self._spare: dict[str, list[bytes]] = {machine: [] for machine in VALUE_TYPES}
        self._reads_left: dict[Reg, int] = {}  # Only of temporaries.
        written_in: dict[Reg, Block] = {}
        lasting = set(function.parameters)
        reads = self._reads_left
        for block in function.blocks:
            for instr in (*block.instrs, None):
                for arg in instr.args if instr else (block.value,):
                    if type(arg) is Reg:
                        if written_in.get(arg) is block:
                            reads[arg] += 1
                        else:
                            lasting.add(arg)
                if instr and (dst := instr.dst):
                    if dst in written_in:
                        lasting.add(dst)
                    written_in[dst] = block
                    reads[dst] = 0
        for reg in lasting:
            reads.pop(reg, None)
        if len(lasting) > _MOST_UNSHARED:
            self._share(steps, lasting.difference(function.parameters))

    def _share(self, steps: list[tuple[Step, Block, Block | None]], lasting: set[Reg]) -> None:
        """Lets registers whose lifetimes do not overlap have the same local, as linear scan does."""
        from heapq import heappop, heappush

        from .lifetimes import lifetimes

        taken: dict[str, list[tuple[int, bytes]]] = {machine: [] for machine in VALUE_TYPES}
        for reg, first, last in lifetimes(steps, lasting):
            by_end = taken[reg.type.machine]
            if by_end and by_end[0][0] < first:
                self._numbers[reg] = heappop(by_end)[1]
            heappush(by_end, (last, self.write(reg)))

    def __len__(self) -> int:
        return len(self._types)

    def is_unread(self, reg: Reg) -> bool:
        """Whether it is a temporary that nothing reads."""
        return self._reads_left.get(reg) == 0

    def is_last_read(self, reg: Reg) -> bool:
        """Whether it is a temporary with one read left."""
        return self._reads_left.get(reg) == 1

    def write(self, reg: Reg) -> bytes:
        """The encoded number of the register's local, which is allocated now if it has none."""
        if reg not in self._numbers:
            spare = self._spare[reg.type.machine]
            if spare and reg in self._reads_left:
                self._numbers[reg] = spare.pop()
            else:
                self._numbers[reg] = unsigned(len(self._types))
                self._types.append(reg.type.machine)
        return self._numbers[reg]

    def read(self, reg: Reg) -> bytes:
        """The encoded number of the register's local. A temporary's last read frees that local."""
        number = self._numbers.get(reg) or self.write(reg)
        if reg in self._reads_left:
            self._reads_left[reg] -= 1
            if not self._reads_left[reg]:
                self._spare[reg.type.machine].append(number)
        return number

    def declarations(self) -> bytes:
        """The start of the function's body, once all of its code is encoded."""
        return vector(b"\x01" + VALUE_TYPES[machine] for machine in self._types[self._parameters :])
