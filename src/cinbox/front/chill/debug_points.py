"""Lowering for the debug variant: the same code, with a point before each of the user's forms that is a statement.

A variable's registers hold only what the program reads from it, in whatever form suits. So each variable also has a
*shadow*, a dynamic value in memory that every assignment updates. The shadow of a cell is the UPVALUE that leads to it.
"""

from __future__ import annotations

from collections.abc import Iterable

from ...abi.dynamic import PAYLOAD, VALUE_BYTES, VALUES_LAYOUT
from ...ir import debug_info, model, ops
from ...ir.debug_info import DebugInfo, PointWriter
from ...ir.model import Operand, Slot, integer
from . import tree
from .declarations import Declarer
from .dispatch import Lowering
from .lower import CELL_TAG, LazyLowering, Lowerer, capture_offset
from .program import Program
from .tree import Function, Node, Scope, Variable
from .values import Value


def prepare_for_debugging(program: Program, lowering: LazyLowering, info: DebugInfo) -> None:
    """Makes the functions get points. Lists the globals, whose homes are their shadows, and the function values."""
    lowering.lowerer = DebugLowerer
    info.chill_functions = [target.name.removeprefix("chill#") for target in lowering.numbers]
    declarers = [step for _, step in program.loader.steps if isinstance(step, Declarer)]
    prefixes: dict[Scope, str] = {}
    for declarer in declarers:
        prefixes |= {module: f"{name}." for name, module in declarer.scope.modules.items()}
    for declarer in declarers:
        shadows: dict[Variable, Operand] = {}
        for variable in declarer.variables:
            shadows[variable] = datum = lowering.home(variable)[0]
            datum.layout = VALUES_LAYOUT
            program.unit.module.data.append(datum)
        info.globals += _described(shadows, prefixes.get(declarer.scope, ""))


def _described(shadows: dict[Variable, Operand], prefix: str = "") -> list[debug_info.Variable]:
    """Those of the variables that have names."""
    described = {
        variable: debug_info.Variable(prefix + variable.name, None, [shadow], is_in_memory=True, number=variable.span)
        for variable, shadow in shadows.items()
    }
    for variable, description in described.items():
        description.link = described.get(variable.link) if variable.link else None
    return [description for variable, description in described.items() if variable.name]


class DebugLowerer(Lowerer):
    """Builds the body of one function, with its points and shadows."""

    def __init__(self, program: Lowering, function: Function, target: model.Function) -> None:
        super().__init__(program, function, target)
        assert self.unit.debug
        self._points = PointWriter(self.unit.debug, self.b)
        self._open_loops: list[tree.Loop] = []
        is_users = self.unit.debug.place(function.span) is not None
        variables: Iterable[Variable] = (*function.captures, *function.locals) if is_users else ()
        self._shadows: dict[Variable, Operand] = {each: Slot(each.name, VALUE_BYTES, True) for each in variables}
        self._in_sight = _described({each: slot for each, slot in self._shadows.items() if each is not function.itself})

    def value(self, node: Node) -> Value:
        if node is self.function.body:
            self._start_shadows()
        loop = self._open_loops[-1] if self._open_loops else None
        if loop and isinstance(loop.body, tree.Sequence):  # The loops that follow references have another body.
            if node is loop.body:
                self._points.start_trip()
            elif node is loop.step:
                self._points.add(loop.span, self._in_sight)
        if isinstance(node, tree.Sequence) and node.statements:
            return self._yielded(node, self._statements(node, node.statements))
        if not isinstance(node, tree.Loop):
            return super().value(node)
        self._open_loops.append(node)
        try:
            return super().value(node)
        finally:
            self._open_loops.pop()

    def _statements(self, node: tree.Sequence, spans: dict[int, int]) -> Value:
        for position, each in enumerate(node.nodes):
            if position in spans:
                self._points.add(spans[position], self._in_sight)
            value = self.value(each)
        return value

    def _yielded(self, node: Node, value: Value) -> Value:
        if not node.kinds:
            raise self.stop()
        return self.convert(value, node.kinds)

    def _start_shadows(self) -> None:
        """The others start as nil, because the debug variant clears a frame's references."""
        b, captures = self.b, self.function.captures
        for variable, shadow in self._shadows.items():
            if variable in captures:
                offset = capture_offset(captures[variable])
                tag = b.call(ops.LOAD_REF, self._closure_object, integer(offset))
                payload = b.call(ops.LOAD_INT, self._closure_object, integer(offset + PAYLOAD))
                b.call(ops.STORE_REF, shadow, integer(0), tag)
                b.call(ops.STORE_INT, shadow, integer(PAYLOAD), payload)
            elif variable.in_memory:
                b.call(ops.STORE_REF, shadow, integer(0), b.call(ops.REF_ADD, self._cell(variable), integer(CELL_TAG)))

    def _set(self, variable: Variable, value: Value) -> None:
        if not variable.in_memory and variable.is_global:
            self.store(self.program.home(variable)[0], value)
        elif not variable.in_memory and variable in self._shadows:
            self.store(self._shadows[variable], value)
        super()._set(variable, value)
