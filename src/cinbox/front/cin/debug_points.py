"""Lowering for the debug variant: the same code, with a point before each of the user's statements.

The typed tree has no scopes, and has statements that nobody wrote. So the checker leaves in `Shared.scopes` the
statements and conditions that are written, each with the names in sight there.
"""

from __future__ import annotations

from collections.abc import Iterable

from ...base.source import USER
from ...ir import model
from ...ir import types as ir
from ...ir.debug_info import DebugInfo, PointWriter, Variable
from ...ir.model import Block, Const, Operand, Reg
from ..unit import Unit
from . import typed
from .analysis import Analysis
from .lower import LOWERER, Lowerer, Lowering
from .lower_memory import global_address
from .symbols import BUILTIN_CONSTANTS, Constant, Local, Shared
from .types import Type, in_memory


def prepare_for_debugging(analysis: Analysis, lowering: Lowering, info: DebugInfo) -> None:
    """Makes the unit's functions get points. Lists the globals and constants, and gives every global its memory."""
    unit = analysis.unit
    unit.shared[LOWERER] = DebugLowerer
    for name, symbol in (BUILTIN_CONSTANTS | analysis.program.values).items():
        if isinstance(symbol, Constant):
            info.constants.append(_constant(unit, name, symbol))
    for each in analysis.globals:
        datum = global_address(lowering, each)
        assert isinstance(datum, model.Datum)
        unit.module.data.append(datum)
        info.globals.append(Variable(each.name, each.type, [datum], is_in_memory=True))


def _constant(unit: Unit, name: str, constant: Constant) -> Variable:
    word: Operand
    if isinstance(constant.value, bytes):
        word = unit.module.string(constant.value)
        if word not in unit.module.data:
            unit.module.data.append(word)
    elif constant.type.words[0] is ir.F64:
        word = Const(ir.F64, constant.value)
    else:
        word = Const(ir.I64, ir.wrap64(int(constant.value)))
    return Variable(name, constant.type, [word], is_in_memory=False)


class DebugLowerer(Lowerer):
    """Builds the body of one function, with its points."""

    def __init__(self, lowering: Lowering, target: model.Function, result: Type, owner: str) -> None:
        super().__init__(lowering, target, result, owner)
        assert self.unit.debug
        self._points = PointWriter(self.unit.debug, self.b)
        self._is_users = owner == USER
        self._scopes = Shared.of(self.unit).scopes
        self._described: dict[tuple[Local | Constant, Operand | None], Variable] = {}
        # As they were at the last point.
        self._in_sight: list[Variable] = []
        self._names: list[tuple[str, Local | Constant]] = []
        self._being_built: dict[Local, Reg] = {}

        self._loops: list[tuple[typed.Loop, list[Variable]]] = []  # Those that are open, and what each started with.

    def statements(self, nodes: list[typed.Statement]) -> None:
        if self._loops and self._is_users:
            self._before_part_of_loop(nodes)
        for node in nodes:
            self._add_point(node)
            super().statements([node])

    def _test(self, condition: typed.Expression, holds: Block, fails: Block) -> None:
        self._add_point(condition)
        super()._test(condition, holds, fails)

    def _loop(self, node: typed.Loop) -> None:
        self._loops.append((node, self._in_sight))
        super()._loop(node)
        self._loops.pop()

    def _before_part_of_loop(self, nodes: list[typed.Statement]) -> None:
        loop, in_sight = self._loops[-1]
        if nodes is loop.body:
            self._points.start_trip()
        elif nodes is loop.step and not any(each in self._scopes for each in (*nodes, loop.condition)):
            self._points.add(loop.span, in_sight)  # It has no written step or test, so its head stands for them.

    def _add_point(self, node: typed.Statement) -> None:
        """A scope usually extends the one before. Describing only what is new keeps a long function quick."""
        if scope := self._scopes.get(node):
            known = len(self._names)
            if scope.names[:known] != self._names or self._used_bytes != self._being_built:
                known, self._in_sight = 0, []
            if known < len(scope.names):
                self._in_sight = self._in_sight + self._variables(scope.names[known:])
            self._names, self._being_built = scope.names, dict(self._used_bytes)
            self._points.add(scope.span, self._in_sight)

    def _variables(self, names: Iterable[tuple[str, Local | Constant]]) -> list[Variable]:
        """An anonymous function has in sight more locals than it captures, and those have no storage."""
        variables = []
        for name, symbol in names:
            if isinstance(symbol, Constant) or symbol in self.storage:
                key = (symbol, self._used_bytes.get(symbol) if isinstance(symbol, Local) else None)
                if key not in self._described:
                    self._described[key] = self._describe(name, symbol)
                variables.append(self._described[key])
        return variables

    def _describe(self, name: str, symbol: Local | Constant) -> Variable:
        """A string that a loop is building in place has a second word: how many of its bytes count."""
        if isinstance(symbol, Constant):
            return _constant(self.unit, name, symbol)
        words = [*self.storage[symbol]]
        if symbol in self._used_bytes:
            words.append(self._used_bytes[symbol])
        return Variable(name, symbol.type, words, is_in_memory=symbol.is_boxed or in_memory(symbol.type))
