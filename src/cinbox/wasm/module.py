"""Assembles the module. It exports `enter` and an empty `memory` that the host grows and fills.

Its imports take no arguments: `host` serves what the control words ask for, `stop` unwinds the guest, and `mark_stack`
lets the host see where the native stack stands.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..abi.tables import Site, SourceCall
from ..base.errors import CompileError
from ..ir.intrinsics.control import CELLS
from ..ir.linked import Linked
from ..ir.model import Callee, Function
from ..ir.types import VOID, Type
from .encoding import OPCODES, VALUE_TYPES, name, section, signed, sized, unsigned, vector
from .function import IMPORTS, FunctionEncoder

_MOST_BODY_BYTES, _MOST_LOCALS = 7_654_321, 50_000  # The engine's limits.
_TYPE, _IMPORT, _FUNCTION, _TABLE, _MEMORY, _GLOBAL, _EXPORT, _ELEMENT, _CODE = 1, 2, 3, 4, 5, 6, 7, 9, 10


class ModuleEncoder:
    """wasi.py replaces what faces outwards: the imports, the exports and the memory."""

    def __init__(self, linked: Linked) -> None:
        self.linked = linked
        self._types: dict[bytes, bytes] = {}
        self.imports = [name("cinbox") + name(each) + b"\x00" + self.type_number((), VOID) for each in IMPORTS]
        self.exports = {"enter": linked.functions[0]}
        self.memory = b"\x04\x00" if linked.wide else b"\x00\x00"
        self.adapters: list[tuple[bytes, bytes]] = []  # Functions that are not in the IR, each a type and a body.

    def type_number(self, parameters: Sequence[Type], result: Type) -> bytes:
        taken = vector(VALUE_TYPES[each.machine] for each in parameters)
        encoded = b"\x60" + taken + sized(VALUE_TYPES[result.machine])
        return self._types.setdefault(encoded, unsigned(len(self._types)))

    def function_number(self, callee: Callee) -> bytes:
        assert isinstance(callee, Function), callee
        return unsigned(len(self.imports) + self.linked.index[callee])

    def encode(self) -> tuple[bytes, dict[int, Site]]:
        """The module, and the site at each of its offsets. A function's own site is at minus its number."""
        bodies, hints, sites = [], [], []
        length = 0
        for function in self.linked.functions:
            encoder = FunctionEncoder(self, function)
            declarations = encoder.locals.declarations()
            bodies.append(sized(declarations + encoder.code))
            if len(bodies[-1]) > _MOST_BODY_BYTES or len(encoder.locals) > _MOST_LOCALS:
                limits = f"{_MOST_BODY_BYTES} bytes of code and {_MOST_LOCALS} variables in use at once"
                place = self.linked.sources.locate(function.span)
                raise CompileError(f"Function too large: the limits are {limits}", place, "split it into several")
            length += len(bodies[-1])
            start = length - len(encoder.code)
            sites += [(start + offset, self.linked.site(function, instr)) for offset, instr in encoder.sites]
            if encoder.hints:
                rows = (unsigned(len(declarations) + at) + bytes((1, likely)) for at, likely in encoder.hints)
                hints.append(self.function_number(function) + vector(rows))
            while function.blocks:  # Without their cycles, blocks are freed now and not by a slow collection.
                function.blocks.pop().targets = []
        bodies += [body for _, body in self.adapters]
        hint_section = b"\x00" + sized(name("metadata.code.branch_hint") + vector(hints))
        module = self._header() + hint_section + section(_CODE, bodies)
        table = {len(module) - length + offset: site for offset, site in sites}
        for function, index in self.linked.index.items():
            table[-len(self.imports) - index] = Site((SourceCall(function.name, function.span),), index)
        return module, table

    def _header(self) -> bytes:
        linked = self.linked
        types = [self.type_number(function.parameter_types, function.result) for function in linked.functions]
        table_size = unsigned(len(linked.numbered) + 1)
        from_one = b"\x00" + OPCODES["i32.const"] + signed(1) + OPCODES["end"]
        cell = VALUE_TYPES["i64"] + b"\x01" + OPCODES["i64.const"] + signed(0) + OPCODES["end"]
        exports = [name(text) + b"\x00" + self.function_number(function) for text, function in self.exports.items()]
        elements = [from_one + vector(map(self.function_number, linked.numbered))] if linked.numbered else []
        return b"".join(
            [
                b"\0asm\1\0\0\0",
                section(_TYPE, self._types),
                section(_IMPORT, self.imports),
                section(_FUNCTION, [*types, *(type for type, _ in self.adapters)]),
                section(_TABLE, [b"\x70\x01" + table_size + table_size]),
                section(_MEMORY, [self.memory]),
                section(_GLOBAL, [cell] * len(CELLS)),
                section(_EXPORT, [*exports, name("memory") + b"\x02\x00"]),
                section(_ELEMENT, elements),
            ]
        )
