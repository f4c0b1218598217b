"""The two encoders that serve an archive: one makes its members' code, and one the shared runtime.

The engine takes longer over the runtime's functions than over an ordinary program's. So a process that compiles often
has it compile all of them once, as a module of their own, and each program's module imports what it needs from that.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..abi.layout import CELLS, SHARED_RUNTIME
from ..base.source import SourceMap
from ..ir.archive import Member
from ..ir.linked import Linked
from ..ir.model import Callee, Function
from .bodies import padded
from .encoding import name, sized
from .module import ModuleEncoder, cell_export, custom_section

_MODULE_NAME = b"\x00"  # The first part of the name section.


class MemberEncoder(ModuleEncoder):
    """Its `encode_function` gives relocatable code. A function's index in `linked` is its number in the archive."""

    def function_number(self, callee: Callee) -> bytes:
        """A placeholder, which `Body.relocate` fills in."""
        return padded(0)

    def relocations(self, calls: Iterable[tuple[int, Callee]]) -> list[tuple[int, int]]:
        index = self.linked.index
        return [(offset + 1, index[callee]) for offset, callee in calls if isinstance(callee, Function)]


class SharedRuntimeEncoder(ModuleEncoder):
    """Exports each member under its number, the memory, and the cells."""

    def __init__(self, members: Sequence[Member]) -> None:
        super().__init__(Linked([], {}, False, SourceMap()), copied=members)
        self.exports = {str(member.number): member for member in members}

    def export_rows(self) -> list[bytes]:
        return [*super().export_rows(), *map(cell_export, CELLS)]

    def encode(self) -> bytes:
        """The module has a name, which tells its frames from the program's in a call stack."""
        return super().encode() + custom_section("name", _MODULE_NAME + sized(name(SHARED_RUNTIME)))
