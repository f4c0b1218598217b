"""A function's finished code, with all that a module needs to hold it, in a form that can move to another module."""

from __future__ import annotations

from collections.abc import Mapping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..base.record import Plain

# WebAssembly allows a number to be padded. So a call can be relocated without moving the code or the sites after it.
_PADDED_BYTES = 3


def padded(number: int) -> bytes:
    """A function's number, in the fixed width that a relocation has."""
    return bytes((number & 0x7F | 0x80, number >> 7 & 0x7F | 0x80, number >> 14))


class Body:
    """One function's code and tables. Offsets count from the start of `code`, which declares the locals first."""

    __slots__ = ("code", "hints", "relocations", "sites", "type")

    def __init__(
        self, type: bytes, code: bytes, hints: bytes, sites: bytes, relocations: list[tuple[int, int]]
    ) -> None:
        self.type = type  # As the type section has it.
        self.code = code
        self.hints = hints  # Its row of the section of branch hints, if it has any.
        self.sites = sites  # As `pack_sites` gives them.
        self.relocations = relocations  # For a member of an archive: the offset and the member's number, of each call.

    def relocate(self, numbers: Mapping[int, bytes]) -> None:
        """Makes the calls go to the functions of a module. `numbers` holds the padded number of each member there."""
        code = bytearray(self.code)
        for offset, member in self.relocations:
            code[offset : offset + _PADDED_BYTES] = numbers[member]
        self.code = bytes(code)

    def to_plain(self) -> Plain:
        """The arguments that make this body again."""
        return self.type, self.code, self.hints, self.sites, self.relocations
