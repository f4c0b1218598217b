"""Assembles a self-contained module, which imports WASI preview 1 and the program's externs and holds its own data.

The module declares a small memory, so that it loads under an engine that limits memory. Its start function runs as it
is instantiated, grows the memory to the first layout that the engine allows, and sets the control words to match.
"""

from __future__ import annotations

from ..abi.layout import CONTROL, ENGINE_PAGE, WORD, MemoryMap
from ..ir.linked import Linked
from ..ir.model import Callee, Function, Import
from ..ir.types import BOOL, I64, VOID, Type
from .bodies import Body
from .encoding import OPCODES, function_type, name, section, signed, sized, unsigned
from .module import ModuleEncoder

_DATA = 11
_GROW_MEMORY, _REFUSED = b"\x40\x00", -1
_WASI = "system#wasi_"
_FEW_PAGES, _MANY_PAGES = (24 << 20) // ENGINE_PAGE, (2176 << 20) // ENGINE_PAGE
_I32 = BOOL
_WIDE_PARAMETERS = {("clock_time_get", 1)}  # WASI takes every other value that we pass as an i32.


class WasiEncoder(ModuleEncoder):
    """Each WASI call goes through an adapter, which narrows the runtime's integers. They follow the functions."""

    def __init__(
        self, linked: Linked, exports: dict[str, Function], layouts: list[MemoryMap], segments: list[tuple[int, bytes]]
    ) -> None:
        """`layouts` go from the one that is wanted, which `segments` are made for, down to the smallest."""
        super().__init__(linked)
        imports = linked.imports()
        self._segments = segments
        self._numbers = {imported: number for number, imported in enumerate(imports)}
        self.exports = exports
        self.imports = [self._import(imported) for imported in imports]
        for imported in imports:
            if imported.name.startswith(_WASI):
                self._add_adapter(imported)
        self._add_start(layouts)

    def function_number(self, callee: Callee) -> bytes:
        return unsigned(self._numbers[callee]) if isinstance(callee, Import) else super().function_number(callee)

    def _import(self, imported: Import) -> bytes:
        if imported.name.startswith(_WASI):
            place = name("wasi_snapshot_preview1") + name(imported.name.removeprefix(_WASI))
            type = function_type(_wasi_parameters(imported), VOID if imported.result is VOID else _I32)
        else:
            place = name("env") + name(imported.name.partition("#")[2])
            type = function_type(imported.parameter_types, imported.result)
        return place + b"\x00" + self.type_number(type)

    def _add_adapter(self, imported: Import) -> None:
        code = b"\x00"
        for position, type in enumerate(_wasi_parameters(imported)):
            code += OPCODES["local.get"] + unsigned(position)
            if type is _I32:
                code += OPCODES["i32.wrap_i64"]
        code += OPCODES["call"] + self.function_number(imported)
        if imported.result is not VOID:
            code += OPCODES["i64.extend_i32_u"]
        code += OPCODES["end"]
        self._numbers[imported] = self._add_function(function_type(imported.parameter_types, imported.result), code)

    def _add_start(self, layouts: list[MemoryMap]) -> None:
        sizes = _sizes_to_try(layouts)
        least, most = sizes[-1][0], sizes[0][0]
        self.memory = b"\x01" + unsigned(least) + unsigned(most)
        wanted = layouts[0].control_words()
        code = b"\x00"
        for pages, layout in sizes:
            code += OPCODES["i32.const"] + signed(pages - least) + _GROW_MEMORY
            code += OPCODES["i32.const"] + signed(_REFUSED) + OPCODES["i32.ne"] + OPCODES["if"] + b"\x40"
            for word, value in layout.control_words().items():
                if value != wanted[word]:
                    code += _store_word(CONTROL[word] * WORD, value)
            code += OPCODES["return"] + OPCODES["end"]
        self.start = self._add_function(function_type((), VOID), code + OPCODES["end"])

    def _add_function(self, type: bytes, code: bytes) -> int:
        """Returns its number."""
        self.adapters.append(Body(type, code, b"", b"", []))
        return len(self.imports) + len(self.linked.functions) + len(self.adapters) - 1

    def encode_with_data(self) -> bytes:
        """The whole module, with its initial memory."""

        def segment(address: int, content: bytes) -> bytes:
            start = OPCODES["i32.const"] + signed(address - (address >> 31 << 32)) + OPCODES["end"]
            return b"\x00" + start + sized(content)

        return self.encode() + section(_DATA, [segment(*each) for each in self._segments])


def _sizes_to_try(layouts: list[MemoryMap]) -> list[tuple[int, MemoryMap]]:
    """Each is a number of pages, and the layout to use with it.

    Node.js crashes if V8 finishes a collection inside a WASI call, and a memory of middling size starts one. A small
    memory starts none, and one above 2 GiB has it done at once. So that size is tried first; its extra pages are never
    touched. See https://github.com/nodejs/node/issues/46777.
    """
    sizes = [(layout.engine_pages, layout) for layout in layouts]
    is_middling = _FEW_PAGES < layouts[0].engine_pages < _MANY_PAGES
    return [(_MANY_PAGES, layouts[0]), *sizes] if is_middling else sizes


def _store_word(address: int, value: int) -> bytes:
    operands = OPCODES["i32.const"] + signed(address) + OPCODES["i64.const"] + signed(value)
    return operands + OPCODES["i64.store"] + b"\x00\x00"


def _wasi_parameters(imported: Import) -> list[Type]:
    call = imported.name.removeprefix(_WASI)
    return [I64 if (call, position) in _WIDE_PARAMETERS else _I32 for position in range(len(imported.parameter_types))]
