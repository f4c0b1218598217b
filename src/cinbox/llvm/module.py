"""Writes a linked program as LLVM's text. Its first function is `@entry`; whoever runs it adds the way in."""

from __future__ import annotations

import re

from ..abi.layout import ORIGIN
from ..ir.linked import Linked
from ..ir.model import Datum, Function, Import, Instr
from ..ir.types import REF
from .aliases import Aliases, Path
from .function import OWN_C_FUNCTIONS, FunctionWriter, type_name
from .inlining import Inlining

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..abi.tables import Site

# A call stack is read from the frame pointers, and a call that became a jump would hide endless recursion.
ATTRIBUTES = 'nounwind "frame-pointer"="non-leaf" "disable-tail-calls"="true"'
# Sites are known by their offset in one section, so rare code must not be moved to another.
ONE_SECTION = 'section ".text"'


class ModuleWriter:
    """Without `aliases`, nothing is assumed about references. `traced` code records a site at each call."""

    def __init__(self, linked: Linked, aliases: Aliases | None, traced: bool) -> None:
        self.linked = linked
        self.aliases = aliases
        self.inlining = Inlining(linked.functions)
        self.sites: dict[int, Site] = {}
        self._traced = traced
        self._declarations: dict[str, str] = {}
        self._metadata = ['!0 = !{!"memory"}']
        self._nodes: dict[Path, int] = {(): 0}

    def name(self, function: Function) -> str:
        """The function's symbol."""
        index = self.linked.index[function]
        return f"@f{index}.{re.sub(r'[^a-zA-Z0-9]', '_', function.name[:40])}" if index else "@entry"

    def c_function(self, imported: Import) -> str:
        """The symbol of a C function, which is declared if need be."""
        name = "@" + imported.name.removeprefix("system#c_")
        parameters = ", ".join("ptr" if type is REF else type_name(type) for type in imported.parameter_types)
        if not imported.name.startswith(OWN_C_FUNCTIONS):
            self._declarations[name] = f"declare {type_name(imported.result)} {name}({parameters})"
        return name

    def site(self, function: Function, instr: Instr) -> str:
        """LLVM joins these bundles when it inlines, and lists each call's in a stack map by its return address."""
        if not self._traced:
            return ""
        self.sites[len(self.sites)] = self.linked.site(function, instr)
        return f' ["deopt"(i32 {len(self.sites) - 1})]'

    def alias_tag(self, path: Path) -> str:
        """What to append to an access so that LLVM knows its path (see aliases.py)."""
        return f", !tbaa !{self._node(path) + 1}"

    def loop_tag(self, hints: list[str]) -> str:
        """What to append to each back edge of a new loop with these hints."""
        number = len(self._metadata)
        listed = "".join(f', !{{!"llvm.loop.{name}"}}' for name in hints)
        self._metadata.append(f"!{number} = distinct !{{!{number}{listed}}}")
        return f", !llvm.loop !{number}"

    def _node(self, path: Path) -> int:
        """A type, which the tag that names it follows."""
        if path not in self._nodes:
            parent = self._node(path[:-1])
            number = self._nodes[path] = len(self._metadata)
            self._metadata.append(f'!{number} = !{{!"{path[-1]}", !{parent}, i64 0}}')
            self._metadata.append(f"!{number + 1} = !{{!{number}, !{number}, i64 0}}")
        return self._nodes[path]

    def write(self) -> str:
        """Returns the text of the whole module. Afterwards `sites` is complete."""
        functions = self.linked.functions
        data = (operand for function in functions for operand in function.operands() if isinstance(operand, Datum))
        static_end = max((datum.address + datum.size for datum in data), default=0)
        memory = f"ptr noundef align 64 dereferenceable({max(static_end, ORIGIN)}) %memory"
        pieces = [self._definition(function, memory) for function in functions]
        return "\n".join([*pieces, *self._declarations.values(), *self._metadata, ""])

    def _definition(self, function: Function, memory: str) -> str:
        parameters = [f"{type_name(each.type)} %p{number}" for number, each in enumerate(function.parameters)]
        inlining = self.inlining.attributes[function]
        head = f"{type_name(function.result)} {self.name(function)}({', '.join([memory, *parameters])})"
        body = "\n".join(FunctionWriter(self, function).lines)
        section = ONE_SECTION if self._traced else ""
        return f"define internal fastcc {head} {inlining} {ATTRIBUTES} {section} {{\n{body}\n}}"
