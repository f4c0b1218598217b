"""Assembles a self-contained module, which imports WASI preview 1 and the program's externs and holds its own data."""

from __future__ import annotations

from ..abi.layout import ENGINE_PAGE, MemoryMap
from ..ir.linked import Linked
from ..ir.model import Callee, Function, Import
from ..ir.types import BOOL, I64, VOID, Type
from .encoding import OPCODES, name, section, signed, sized, unsigned
from .module import ModuleEncoder

_DATA = 11
_WASI = "system#wasi_"
_FEW_PAGES, _MANY_PAGES = (24 << 20) // ENGINE_PAGE, (2176 << 20) // ENGINE_PAGE
_I32 = BOOL
_WIDE_PARAMETERS = {("clock_time_get", 1)}  # WASI takes every other value that we pass as an i32.


class WasiEncoder(ModuleEncoder):
    """Each WASI call goes through an adapter, which narrows the runtime's integers. They follow the functions."""

    def __init__(
        self, linked: Linked, exports: dict[str, Function], where: MemoryMap, segments: list[tuple[int, bytes]]
    ) -> None:
        super().__init__(linked)
        imports = linked.imports()
        self._segments = segments
        self._numbers = {imported: number for number, imported in enumerate(imports)}
        self.exports = exports
        self.memory = b"\x01" + unsigned(_declared_pages(where.engine_pages)) * 2
        self.imports = [self._import(imported) for imported in imports]
        for imported in imports:
            if imported.name.startswith(_WASI):
                self._add_adapter(imported)

    def function_number(self, callee: Callee) -> bytes:
        return unsigned(self._numbers[callee]) if isinstance(callee, Import) else super().function_number(callee)

    def _import(self, imported: Import) -> bytes:
        if imported.name.startswith(_WASI):
            place = name("wasi_snapshot_preview1") + name(imported.name.removeprefix(_WASI))
            type = self.type_number(_wasi_parameters(imported), VOID if imported.result is VOID else _I32)
        else:
            place = name("env") + name(imported.name.partition("#")[2])
            type = self.type_number(imported.parameter_types, imported.result)
        return place + b"\x00" + type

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
        self._numbers[imported] = len(self.imports) + len(self.linked.functions) + len(self.adapters)
        self.adapters.append((self.type_number(imported.parameter_types, imported.result), sized(code)))

    def encode_with_data(self) -> bytes:
        def segment(address: int, content: bytes) -> bytes:
            start = OPCODES["i32.const"] + signed(address - (address >> 31 << 32)) + OPCODES["end"]
            return b"\x00" + start + sized(content)

        return self.encode()[0] + section(_DATA, [segment(*each) for each in self._segments])


def _declared_pages(pages: int) -> int:
    """Node.js can crash if V8 finishes a collection inside a WASI call, and a memory of middling size starts one.

    A small memory starts none, and one above 2 GiB has it done at once. The extra pages are never touched.
    See https://github.com/nodejs/node/issues/46777.
    """
    return pages if pages <= _FEW_PAGES else max(pages, _MANY_PAGES)


def _wasi_parameters(imported: Import) -> list[Type]:
    call = imported.name.removeprefix(_WASI)
    return [I64 if (call, position) in _WIDE_PARAMETERS else _I32 for position in range(len(imported.parameter_types))]
