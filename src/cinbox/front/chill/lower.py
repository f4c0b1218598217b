"""The tree, with its kinds, to IR. A body is built only when something reaches its function.

A variable lives in registers that fit all the kinds that are read from it. One that a closure shares is a cell on the
heap, unless it never changes: then the closure has a copy. A global that two functions use is a datum.

Each method that lowers a node returns its value, or raises Unreachable if control cannot get past it.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from ...abi import dynamic
from ...abi.dynamic import CLOSURE_HEADER, KIND_SHIFT, VALUE_BYTES, VALUES_LAYOUT
from ...ir import model, ops
from ...ir.model import FALSE, TRUE, Const, Operand, Reg, integer, zero
from ...ir.types import F64, REF
from . import kinds as k
from . import tree
from .cases import Builtin
from .dispatch import Dispatcher, Join, Lowering, new_function
from .infer import Inference
from .kinds import Unreachable
from .tree import Function, Node, Variable
from .values import NIL, Value, registers, variable_registers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CELL_TAG = dynamic.UPVALUE << KIND_SHIFT
_MOST_INHERITED_IN_PLACE = 8


def capture_offset(position: int) -> int:
    """Where a captured variable lies in its closure."""
    return CLOSURE_HEADER + position * VALUE_BYTES


class LazyLowering(Lowering):
    """Lowers each function of an inferred program once, on demand."""

    def __init__(self, inference: Inference) -> None:
        super().__init__(inference)
        self.lowerer = Lowerer  # What builds the bodies.
        self._lowered: dict[Function, model.Function] = {}

    def function(self, function: Function) -> model.Function:
        if function not in self._lowered:
            closure = [registers(k.FUNCTION, "closure")] if function.takes_closure else []
            arguments = [registers(argument.kinds) for argument in function.arguments]
            target = new_function(function.name, closure + arguments, function.result.kinds, function.span)
            target.pending = lambda: self.lowerer(self, function, target).run(closure, arguments)
            self._lowered[function] = target
        return self._lowered[function]


class Lowerer(Dispatcher):
    """Builds the body of one function."""

    def __init__(self, program: Lowering, function: Function, target: model.Function) -> None:
        super().__init__(program, target)
        self.function = function
        self._held: dict[Variable, Value] = {}  # In registers.
        self._mutable: set[Operand] = set()  # The registers of the variables that may change after a read.
        self._cells: dict[Variable, Reg] = {}
        self._closure_object: Operand = zero(REF)
        self._loops: list[dict[str, Join]] = []
        self._is_in_loop_test = False
        self._last_lookup: list[Variable | Node] = []

    def run(self, closure: list[Value], arguments: list[Value]) -> None:
        """Builds the body, and then the entry block, which depends on the variables that the body has used."""
        b, function = self.b, self.function
        entry = b.block
        b.block = start = b.new_block()
        if self.unit.coverage and not function.is_top_level:
            self.unit.coverage.count_call(b, function.span)
        self._held.update(zip(function.parameters, arguments, strict=True))
        if closure:
            self._closure_object = closure[0].word
        for variable in function.locals:
            if variable.in_memory:
                self._cells[variable] = self._allocate(VALUE_BYTES)
        if function.itself and closure:
            self._set(function.itself, closure[0])
        with suppress(Unreachable):
            self._return(self.value(function.body))
        b.block, b.span = entry, function.span
        self._initialise_registers()
        b.jump(start)

    def _initialise_registers(self) -> None:
        """Loads the captured variables that the body has used, and sets to nil the others that it may read as nil."""
        b, captures = self.b, self.function.captures
        for variable, held in self._held.items():
            if variable in captures:
                self.move(
                    held, self.load(self._closure_object, variable.stored.kinds, capture_offset(captures[variable]))
                )
            elif variable.role != "temporary" and variable.read_kinds & k.NIL:
                self.move(held, NIL)
        for variable, cell in self._cells.items():
            if variable in captures:
                tag = b.call(ops.LOAD_REF, self._closure_object, integer(capture_offset(captures[variable])))
                b.call_into(cell, ops.REF_ADD, tag, integer(-CELL_TAG))

    def _cell(self, variable: Variable) -> Reg:
        if variable not in self._cells:  # It is captured.
            self._cells[variable] = Reg(REF, variable.name)
        return self._cells[variable]

    def _allocate(self, size: int) -> Reg:
        return self.runtime("heap#new_object", integer(size), integer(VALUES_LAYOUT))

    def _return(self, value: Value) -> None:
        self.ret(self.convert(value, self.function.result.kinds))

    def value(self, node: Node) -> Value:
        """Lowers a node, and returns its value in the registers that its kinds call for."""
        if self.unit.coverage:
            self.unit.coverage.count_node(self.b, node)
        value = _VISITORS[type(node)](self, node)
        if not node.kinds:
            raise self.stop()
        return value if value.kinds == node.kinds else self.convert(value, node.kinds)

    def _arguments(self, node: tree.Apply | tree.Call) -> list[Value]:
        values = []
        for argument in node.arguments:
            value = self.value(argument)
            values.append(self._snapshot(value) if node.arguments_assign else value)
        self.b.span = node.span
        return values

    def _snapshot(self, value: Value) -> Value:
        """A value that no later assignment changes. A read yields its variable's own registers."""
        return value if self._mutable.isdisjoint(value.operands) else self.copy(value)

    def branch(self, node: Node, holds: Join, fails: Join, span: int, is_negated: bool = False) -> None:
        """Lowers a condition as a jump to `holds` or `fails`. `is_negated` says that it is the operand of `not`."""
        if isinstance(node, tree.Logical):
            if self.unit.coverage:
                self.unit.coverage.count_node(self.b, node)
            self._branch_logical(node, holds, fails)
            return
        value = self.value(node)
        self.b.span = span
        is_no_boolean = self.test(value, ~k.BOOLEAN)
        if is_no_boolean is not FALSE and is_negated:
            self.fail_if(is_no_boolean, "chill_type", self.string("not"), self.tag_bits(value))
        elif is_no_boolean is not FALSE:
            self.fail_if(is_no_boolean, "chill_condition", self.tag_bits(value))
        if (value.kinds & k.BOOLEAN) == k.BOOLEAN:
            self.b.branch(self.convert(value, k.BOOLEAN).word, holds.block, fails.block)
        else:
            (holds if value.kinds & k.TRUE else fails).arrive()

    def _branch_logical(self, node: tree.Logical, holds: Join, fails: Join) -> None:
        if node.operator == "not":
            self.branch(node.operands[0], fails, holds, node.span, is_negated=True)
            return
        for operand in node.operands:
            following = Join(self)
            with suppress(Unreachable):
                if node.operator == "and":
                    self.branch(operand, following, fails, node.span)
                else:
                    self.branch(operand, holds, following, node.span)
            following.enter()
        (holds if node.operator == "and" else fails).arrive()

    def _literal(self, node: tree.Literal) -> Value:
        kinds, value = node.kinds, node.value
        if isinstance(value, bytes):
            return Value(kinds, self.unit.module.string(value))
        if isinstance(value, tuple):
            return Value(kinds, self.statics.rational(*value))
        if isinstance(value, float):
            return Value(kinds, Const(F64, value))
        if kinds & k.BOOLEAN:
            return Value(kinds, TRUE if value else FALSE)
        return NIL if kinds == k.NIL else Value(kinds, integer(value))

    def _place(self, variable: Variable) -> tuple[Operand, int]:
        return self.program.home(variable) if variable.is_global else (self._cell(variable), 0)

    def _registers(self, variable: Variable) -> Value:
        if variable not in self._held:
            held = self._held[variable] = variable_registers(variable.read_kinds, variable.name)
            if len(variable.values) > 1 or variable.read_kinds & k.NIL:
                self._mutable.update(held.operands)
        return self._held[variable]

    def _read(self, node: tree.Read) -> Value:
        variable = node.variable
        if variable.role == "temporary":
            return self._held[variable]
        only = variable.values[0] if len(variable.values) == 1 else None
        is_loaded = variable.may_be_loaded and not self.function.is_top_level
        if isinstance(only, tree.Literal) and only.kinds == node.kinds and not is_loaded:  # It has no other value.
            return self._literal(only)
        if variable.in_memory:
            address, offset = self._place(variable)
            return self.load(address, node.kinds, offset)
        return self.convert(self._registers(variable), node.kinds)

    def _assign(self, node: tree.Assign) -> Value:
        value = self.value(node.value)
        self.b.span = node.span
        self._set(node.variable, value)
        return NIL

    def _set(self, variable: Variable, value: Value) -> None:
        if variable.role == "temporary":
            self._held[variable] = self._snapshot(value)
        elif variable.in_memory:
            address, offset = self._place(variable)
            self.store(address, value, offset)
        else:
            self.move(self._registers(variable), value)

    def _sequence(self, node: tree.Sequence) -> Value:
        for each in node.nodes[:-1]:
            self.value(each)
        return self.value(node.nodes[-1])

    def _if(self, node: tree.If) -> Value:
        after = Join(self, node.kinds)
        with suppress(Unreachable):
            for condition, body in node.arms:
                holds, fails = Join(self), Join(self)
                with suppress(Unreachable):
                    self.branch(condition, holds, fails, node.span)
                with suppress(Unreachable):
                    holds.enter()
                    after.arrive(self.value(body))
                fails.enter()
            after.arrive(self.value(node.otherwise))
        return after.enter()

    def _logical(self, node: tree.Logical) -> Value:
        after, holds, fails = Join(self, k.BOOLEAN), Join(self), Join(self)
        with suppress(Unreachable):
            self._branch_logical(node, holds, fails)
        for outcome, truth in ((holds, TRUE), (fails, FALSE)):
            with suppress(Unreachable):
                outcome.enter()
                after.arrive(Value(k.BOOLEAN, truth))
        return after.enter()

    def _is(self, node: tree.Is) -> Value:
        return Value(k.BOOLEAN, self.is_of(self.value(node.value), node.type))

    def _check(self, node: tree.Check) -> Value:
        value = self.value(node.value)
        self.b.span = node.span
        if (fits := self.is_of(value, node.type)) is not TRUE:
            words = self.string(node.subject), self.string(node.type.name), self.tag_bits(value)
            self.fail_unless(fits, "chill_restricted", *words)
        return value

    def _loop(self, node: tree.Loop) -> Value:
        """The test stands before the loop and again at its end, unless this is itself inside such a test."""
        top, body, step, after = Join(self), Join(self), Join(self), Join(self)
        is_rotated = not self._is_in_loop_test
        self._loops.append({"break": after, "continue": step})
        if not is_rotated:
            top.arrive()
            top.enter()
        self._test(node, body, after)
        with suppress(Unreachable):
            body.enter()
            self.b.block.span = node.span
            self.value(node.body)
            step.arrive()
        with suppress(Unreachable):
            step.enter()
            self.value(node.step)
            if is_rotated:
                self._test(node, body, after)
            else:
                top.arrive()
        self._loops.pop()
        return after.enter()

    def _test(self, node: tree.Loop, body: Join, after: Join) -> None:
        was_in_loop_test, self._is_in_loop_test = self._is_in_loop_test, True
        with suppress(Unreachable):
            self.branch(node.condition, body, after, node.span)
        self._is_in_loop_test = was_in_loop_test

    def _leave(self, node: tree.Leave) -> Value:
        value = self.value(node.value)
        if node.keyword == "return":
            self._return(value)
        else:
            self._loops[-1][node.keyword].arrive()
        raise Unreachable

    def _apply(self, node: tree.Apply) -> Value:
        arguments = self._arguments(node)
        if len(arguments) > 1 and arguments[0].kinds & k.MAP:
            named = [each.variable if isinstance(each, tree.Read) else each for each in node.arguments[:2]]
            self.repeats_key = named == self._last_lookup
            self._last_lookup = named
        is_hot = self.function.is_hot or bool(self._loops)
        return self.apply(node, arguments, is_hot and not self.function.is_untyped)

    def _call(self, node: tree.Call) -> Value:
        if target := node.static_target:
            closure = self.program.static_closure(target) if node.spreads else None
            return self.call_target(node, target, closure, self._arguments(node))
        head = self.value(node.head)
        if node.arguments_assign:
            head = self._snapshot(head)
        return self.call_value(node, head, self._arguments(node))

    def _closure(self, node: tree.Closure) -> Value:
        b, target = self.b, node.target
        if isinstance(target, Builtin) or target.is_static:
            return self.program.static_closure(target)
        b.span = node.span
        closure = self._allocate(capture_offset(len(target.captures)))
        header = (len(target.captures) << 32) | self.program.numbers[target]
        b.call(ops.STORE_INT, closure, integer(dynamic.CLOSURE_NUMBER), integer(header))
        inherited = [variable for variable in target.captures if variable in self.function.captures]
        if len(inherited) > _MOST_INHERITED_IN_PLACE:
            self._inherit(closure, target, inherited)
            own = [variable for variable in target.captures if variable not in self.function.captures]
        else:
            own = list(target.captures)
        for variable in own:
            offset = capture_offset(target.captures[variable])
            if variable.is_copied:
                self.store(closure, self._registers(variable), offset)
            else:
                tag = b.call(ops.REF_ADD, self._cell(variable), integer(CELL_TAG))
                b.call(ops.STORE_REF, closure, integer(offset), tag)
        return Value(k.FUNCTION, closure)

    def _inherit(self, closure: Operand, target: Function, variables: list[Variable]) -> None:
        """Hands captured variables on to an inner closure by a table, or the code of a deep nest would be quadratic."""
        offsets = [
            capture_offset(function.captures[each]) for each in variables for function in (target, self.function)
        ]
        table = self.statics.uint32_table(offsets)
        self.runtime("chill#closure#inherit", closure, self._closure_object, table, integer(len(variables)))

    def _result(self, node: tree.Result) -> Value:
        return self.value(node.value) if node.function.is_result_used else NIL


_VISITORS: dict[type, Callable[[Lowerer, Any], Value]] = {
    tree.Literal: Lowerer._literal,
    tree.Read: Lowerer._read,
    tree.Assign: Lowerer._assign,
    tree.Sequence: Lowerer._sequence,
    tree.If: Lowerer._if,
    tree.Logical: Lowerer._logical,
    tree.Is: Lowerer._is,
    tree.Check: Lowerer._check,
    tree.Loop: Lowerer._loop,
    tree.Leave: Lowerer._leave,
    tree.Apply: Lowerer._apply,
    tree.Call: Lowerer._call,
    tree.Closure: Lowerer._closure,
    tree.Result: Lowerer._result,
}
