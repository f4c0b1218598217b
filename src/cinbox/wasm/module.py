"""Assembles a module from the bodies of its functions.

A program's module exports `enter`, and an empty `memory` that the host grows and fills. Its first imports take no
arguments: `host` serves what the control words ask for, `stop` unwinds the guest, and `mark_stack` lets the host see
where the native stack stands. Its functions are numbered in this order:

    the host's imports | members that the shared runtime provides | the program's own | members that are copied in

A module that imports from the shared runtime takes its memory and its cells from there too.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..abi.layout import CELLS, SHARED_RUNTIME
from ..abi.tables import ANYWHERE_IN_FUNCTION, pack_sites
from ..base.errors import CompileError
from ..ir.archive import Member
from ..ir.linked import Linked
from ..ir.model import Callee, Function
from ..ir.types import VOID
from .bodies import Body, padded
from .encoding import OPCODES, VALUE_TYPES, function_type, name, section, signed, sized, unsigned, vector
from .function import IMPORTS, FunctionEncoder

_MOST_BODY_BYTES, _MOST_LOCALS = 7_654_321, 50_000  # The engine's limits.
_CUSTOM, _TYPE, _IMPORT, _FUNCTION, _TABLE, _MEMORY, _GLOBAL, _EXPORT, _START, _ELEMENT, _CODE = range(11)
_A_FUNCTION, _A_MEMORY, _A_GLOBAL = b"\x00", b"\x02", b"\x03"  # What an import or an export is.
_CELL_TYPE = VALUE_TYPES["i64"] + b"\x01"  # Mutable.


class ModuleEncoder:
    """Encodes a hosted program's module. Subclasses replace its imports, its exports and its memory."""

    def __init__(self, linked: Linked, copied: Sequence[Member] = (), imported: Sequence[Member] = ()) -> None:
        """Every member that the code calls must be among those that are `copied` in, or `imported`."""
        self.linked = linked
        self._copied = copied
        self._is_shared = bool(imported)
        self._types: dict[bytes, bytes] = {}
        self.imports = [self._function_import("cinbox", each, function_type((), VOID)) for each in IMPORTS]
        for member in imported:
            self.imports.append(self._function_import(SHARED_RUNTIME, str(member.number), Body(*member.code).type))
        self._member_numbers = {member.number: padded(n) for n, member in enumerate(imported, len(IMPORTS))}
        first_copied = len(self.imports) + len(linked.functions)
        self._member_numbers |= {member.number: padded(n) for n, member in enumerate(copied, first_copied)}

        self.exports: dict[str, Function] = {"enter": linked.functions[0]} if linked.functions else {}
        self.memory = b"\x04\x00" if linked.wide else b"\x00\x00"  # Its limits.
        self.adapters: list[Body] = []  # Functions that are not in the IR. They come last.
        self.start: int | None = None  # The number of a function that runs when an instance is made.
        self.sites: dict[int, bytes] = {}  # After `encode`: those of each function, by its number.

    def type_number(self, type: bytes) -> bytes:
        """The encoded number of a function type, which is added to the module if it is new."""
        return self._types.setdefault(type, unsigned(len(self._types)))

    def function_number(self, callee: Callee) -> bytes:
        """The encoded number of a function in this module."""
        if isinstance(callee, Member):
            return self._member_numbers[callee.number]
        assert isinstance(callee, Function), callee
        return unsigned(len(self.imports) + self.linked.index[callee])

    def encode(self) -> bytes:
        """The module. It empties the functions as it goes, to save memory."""
        bodies = [self.encode_function(function) for function in self.linked.functions]
        for member in self._copied:
            body = Body(*member.code)
            body.relocate(self._member_numbers)
            bodies.append(body)
        numbered = list(enumerate([*bodies, *self.adapters], len(self.imports)))
        self.sites = {number: body.sites for number, body in numbered}

        types = [self.type_number(body.type) for _, body in numbered]
        hints = vector([unsigned(number) + body.hints for number, body in numbered if body.hints])
        return b"".join(
            [
                b"\0asm\1\0\0\0",
                *self._sections_before_code(types),
                custom_section("metadata.code.branch_hint", hints),
                section(_CODE, [sized(body.code) for _, body in numbered]),
            ]
        )

    def encode_function(self, function: Function) -> Body:
        """Encodes a function, and empties it. Raises a CompileError if it passes the engine's limits."""
        encoder = FunctionEncoder(self, function)
        declarations = encoder.locals.declarations()
        start = len(declarations)
        if start + len(encoder.code) > _MOST_BODY_BYTES or len(encoder.locals) > _MOST_LOCALS:
            limits = f"{_MOST_BODY_BYTES} bytes of code and {_MOST_LOCALS} variables in use at once"
            place = self.linked.sources.locate(function.span)
            raise CompileError(f"Function too large: the limits are {limits}", place, "split it into several")

        sites = {start + offset: self.linked.site(function, instr) for offset, instr in encoder.sites}
        sites[ANYWHERE_IN_FUNCTION] = self.linked.own_site(function)
        hints = [unsigned(start + offset) + bytes((1, is_likely)) for offset, is_likely in encoder.hints]
        relocations = self.relocations((start + offset, instr.op) for offset, instr in encoder.sites)
        while function.blocks:  # Without their cycles, blocks are freed now and not by a slow collection.
            function.blocks.pop().targets = []
        type = function_type(function.parameter_types, function.result)
        return Body(type, declarations + encoder.code, vector(hints) if hints else b"", pack_sites(sites), relocations)

    def relocations(self, calls: Iterable[tuple[int, Callee]]) -> list[tuple[int, int]]:
        """Where calls must be patched, given each site's offset and callee. A program's own code never moves."""
        return []

    def _function_import(self, module: str, field: str, type: bytes) -> bytes:
        return name(module) + name(field) + _A_FUNCTION + self.type_number(type)

    def _sections_before_code(self, types: list[bytes]) -> list[bytes]:
        if self._is_shared:
            source = name(SHARED_RUNTIME)
            state = [source + name("memory") + _A_MEMORY + self.memory]
            state += [source + name(cell) + _A_GLOBAL + _CELL_TYPE for cell in CELLS]
            memories, cells = [], []
        else:
            state, memories = [], [self.memory]
            cells = [_CELL_TYPE + OPCODES["i64.const"] + signed(0) + OPCODES["end"]] * len(CELLS)

        numbered = self.linked.numbered
        table_size = unsigned(len(numbered) + 1)
        from_one = b"\x00" + OPCODES["i32.const"] + signed(1) + OPCODES["end"]
        return [
            section(_TYPE, self._types),
            section(_IMPORT, [*self.imports, *state]),
            section(_FUNCTION, types),
            section(_TABLE, [b"\x70\x01" + table_size + table_size]),
            section(_MEMORY, memories),
            section(_GLOBAL, cells),
            section(_EXPORT, self.export_rows()),
            b"" if self.start is None else bytes((_START,)) + sized(unsigned(self.start)),
            section(_ELEMENT, [from_one + vector(map(self.function_number, numbered))] if numbered else []),
        ]

    def export_rows(self) -> list[bytes]:
        """The items of the export section."""
        rows = [name(text) + _A_FUNCTION + self.function_number(function) for text, function in self.exports.items()]
        return [*rows, name("memory") + _A_MEMORY + unsigned(0)]


def cell_export(cell: str) -> bytes:
    """The item of the export section for a cell."""
    return name(cell) + _A_GLOBAL + unsigned(CELLS.index(cell))


def custom_section(title: str, content: bytes) -> bytes:
    """A section that the engine knows by its title."""
    return bytes((_CUSTOM,)) + sized(name(title) + content)
