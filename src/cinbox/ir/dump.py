"""A readable text of a function at any stage of the compiler, for `--dump-after` and for tests.

Unlike the printer's CMS it does not parse back, and so it can show phis, slots and the compiler's own operations.
Blocks and registers are numbered as they first appear, so equal functions give equal text.

    function sum(%n: int64) -> int64
    b0:
      jump b1
    b1:  ; finite
      %i = phi b0: 0, b1: %i.1
      %i.1 = cms#int64#+ %i, 1
      ...
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..abi.layout import STRING_HEADER
from .flow import predecessors, reverse_postorder
from .model import Block, Const, Datum, Function, FunctionRef, Operand, Reg, Slot
from .types import BOOL, F64, I64, STR, Type


def dump(function: Function) -> str:
    """Returns the text of the function's reachable blocks, ending in a newline. It changes nothing."""
    return "".join(f"{line}\n" for line in _Dumper(function).lines())


class _Dumper:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.blocks = reverse_postorder(function) if function.blocks else []
        self.predecessors = predecessors(self.blocks)
        self.labels = {block: f"b{number}" for number, block in enumerate(self.blocks)}
        self.names: dict[Operand, str] = {}
        self.namesakes: Counter[str] = Counter()

    def lines(self) -> Iterator[str]:
        function = self.function
        parameters = ", ".join(f"{self._operand(each)}: {_type(each.type)}" for each in function.parameters)
        yield f"function {function.name}({parameters}) -> {_type(function.result)}"
        for slot in function.slots():
            yield f"  slot {self._operand(slot)}: {slot.size} bytes{', traced' if slot.traced else ''}"
        for block in self.blocks:
            yield from self._block(block)

    def _block(self, block: Block) -> Iterator[str]:
        flags = {"cold": block.cold, "finite": block.finite, "few trips": block.few_trips}
        notes = ", ".join(name for name, is_set in flags.items() if is_set)
        yield f"{self.labels[block]}:  ; {notes}" if notes else f"{self.labels[block]}:"
        for phi in block.phis:
            result = self._operand(phi.dst)
            sources = [source for source in self.predecessors[block] if source in phi.values]
            values = ", ".join(f"{self.labels[source]}: {self._operand(phi.values[source])}" for source in sources)
            yield f"  {result} = phi {values}"
        for instr in block.instrs:
            arguments = ", ".join(map(self._operand, instr.args))
            result = f"{self._operand(instr.dst)} = " if instr.dst else ""
            yield f"  {result}{instr.op.name} {arguments}".rstrip()
        value = [self._operand(block.value)] if block.value else []
        targets = [self.labels[target] for target in block.targets]
        yield f"  {block.exit.value} {', '.join(value + targets)}".rstrip()

    def _operand(self, operand: Operand) -> str:
        if isinstance(operand, Const):
            return _constant(operand)
        if isinstance(operand, FunctionRef):
            return f"&{operand.function.name}"
        if isinstance(operand, Datum) and operand.type is STR and STRING_HEADER in operand.content:
            return repr(operand.content[STRING_HEADER]).removeprefix("b")
        assert isinstance(operand, Reg | Slot | Datum)
        if operand not in self.names:
            sigil = {Reg: "%", Slot: "$", Datum: "@"}[type(operand)]
            self.names[operand] = self._unique(sigil, operand.name.lstrip("%"))
        return self.names[operand]

    def _unique(self, sigil: str, name: str) -> str:
        """`%0`, `%1` and so on without a name; `%i`, `%i.1` and so on with one."""
        if name.isdigit():
            name = ""
        number = self.namesakes[sigil + name]
        self.namesakes[sigil + name] += 1
        if not name:
            return f"{sigil}{number}"
        return f"{sigil}{name}.{number}" if number else f"{sigil}{name}"


def _type(type: Type) -> str:
    return type.name.removeprefix("cms#")


def _constant(constant: Const) -> str:
    if constant.type is BOOL:
        return "true" if constant.value else "false"
    return repr(constant.value) if constant.type in (I64, F64) else f"{_type(constant.type)}({constant.value})"
