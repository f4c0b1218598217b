"""Choosing at run time: among the cases of a built-in, and among the functions that a value may be.

A built-in whose arguments may fit several cases is one call to its general form. Code that runs often tries the
likeliest cases in place first. For `(+ x 1)`, where x may be anything:

    if x is an integer:    add, and check for overflow
    elif x is a float:     add
    else:                  chill#arithmetic#plus("+", x, 1)

Inference has listed the functions that each call may reach, so every call is direct. Where there are several, the
places with the same candidates share one function that switches on the closure's number.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import takewhile

from ...abi.dynamic import CLOSURE_NUMBER, VALUE_BYTES, VALUES_LAYOUT
from ...ir import model, ops
from ...ir.builder import Builder
from ...ir.model import Block, Datum, Operand, Reg, integer
from ...ir.types import VOID
from ..switches import build_switch
from . import kinds as k
from . import tree
from .cases import Builtin, Case, Field, General
from .infer import Inference
from .kinds import Kinds, Unreachable, widened
from .sites import field_of, fixed_position
from .statics import Statics
from .tree import Function, Variable
from .values import Emitter, Value, registers, variable_registers, word_types

_MISMATCHES = {1: "chill_type", 2: "chill_types", 3: "chill_three_types"}  # By the number of arguments shown.


def new_function(name: str, parameters: Sequence[Value], result: Kinds, span: int = 0) -> model.Function:
    """An IR function without a body, which takes these registers and returns a value of those kinds."""
    words = [word for value in parameters for word in value.words if isinstance(word, Reg)]
    return model.Function(name, words, (*word_types(result), VOID)[0], span)


class Lowering:
    """What the IR functions of one program share. lower.py supplies their bodies."""

    def __init__(self, inference: Inference) -> None:
        self.inference = inference
        self.library = inference.library
        self.unit = inference.library.context.unit
        self.numbers = inference.library.context.values
        self.statics = Statics(self.unit.module, [target.name for target in self.numbers], inference.stored)
        self.homes: dict[Variable, tuple[Datum, int]] = {}
        self.choosers: dict[Hashable, model.Function] = {}  # The functions that switch on a closure's number.

    def function(self, function: Function) -> model.Function:
        """The IR function, whose body is built only when something reaches it."""
        raise NotImplementedError

    def home(self, variable: Variable) -> tuple[Datum, int]:
        """The datum that holds a global, and its offset there."""
        if variable not in self.homes:
            datum = Datum(variable.name, VALUE_BYTES, private=False)
            datum.layout = VALUES_LAYOUT if variable.stored.kinds & k.OBJECT else 0
            self.homes[variable] = (datum, 0)
        return self.homes[variable]

    def static_closure(self, target: Function | Builtin) -> Value:
        """The value of a top-level function or of a built-in."""
        return Value(k.FUNCTION, self.statics.closure(self.numbers[target]))

    def glue(
        self, name: str, parameters: list[Value], result: Kinds, build: Callable[[Dispatcher], Value]
    ) -> model.Function:
        """A function that is not in the source, and so in no call stack. It returns what `build` yields."""
        function = new_function(name, parameters, result)

        def build_body() -> None:
            e = Dispatcher(self, function)
            with suppress(Unreachable):
                e.ret(e.convert(build(e), result))

        function.pending = build_body
        return function


class Join:
    """Where paths meet, each bringing a value. It has a block once one arrives."""

    def __init__(self, e: Emitter, kinds: Kinds = k.NIL) -> None:
        self.e = e
        self.value = variable_registers(kinds)
        self.is_cold = e.b.block.cold
        self._block: Block | None = None

    @property
    def block(self) -> Block:
        """The block to jump to. Asking for it counts as arriving."""
        self._block = self._block or self.e.b.new_block(self.is_cold)
        return self._block

    def arrive(self, value: Value | None = None) -> None:
        """Ends the current path here."""
        if value:
            self.e.move(self.value, value)
        self.e.b.jump(self.block)

    def enter(self) -> Value:
        """Goes on building here, and returns the value. Raises Unreachable if no path has arrived."""
        if not self._block:
            raise Unreachable
        self.e.b.block = self._block
        return self.value


def _fast_paths(general: General, cases: list[Case], arguments: list[Value], is_hot: bool) -> list[Case]:
    """The first cases, which are built in place. The general form serves the others."""
    buildable = list(takewhile(lambda case: case.how is not None, cases))
    if all(len(argument.words) < 2 for argument in arguments):
        return buildable  # The classes are known, so there is one case at most.
    if not is_hot:
        return []
    are_machine_numbers = not any(argument.kinds & ~(k.INTEGER | k.FLOAT) for argument in arguments)
    return buildable if are_machine_numbers and general.fast_paths else buildable[: general.fast_paths]


class Dispatcher(Emitter):
    """Builds the calls of one IR function. Each method raises Unreachable if its call cannot return."""

    def __init__(self, program: Lowering, function: model.Function) -> None:
        super().__init__(program.unit, program.statics, Builder(function))
        self.program = program
        self._field: Field | None = None  # The second argument of the built-in that is being applied.

    def fixed_position(self, container: Value) -> int | None:
        if not self._field:
            return None
        return fixed_position(self.program.inference.sites_of(container.kinds), self._field)

    def may_hold(self, containers: Kinds) -> Kinds:
        return k.union(site.items.kinds | site.keys.kinds for site in self.program.inference.sites_of(containers))

    def apply(self, node: tree.Apply, arguments: list[Value], is_hot: bool) -> Value:
        """Applies a built-in. `is_hot` says that this place may run often."""
        self.label, self.expected = node.label, node.kinds
        self._field = field_of(node.arguments[1]) if len(arguments) > 1 else None
        cases = node.builtin.matching([argument.kinds for argument in arguments])
        general = node.builtin.general.get(len(arguments))
        fast = _fast_paths(general, cases, arguments, is_hot) if general else cases
        arguments = list(arguments)
        for position, value in enumerate(arguments):
            if any(value.kinds & ~case.parameters[position] for case in fast):
                arguments[position] = self.for_tests(value)
        if general and len(fast) < len(cases):
            return self._try_cases(node, fast, arguments, lambda: general.emit(self, *arguments), is_last_rare=True)
        return self._try_cases(node, cases[:-1], arguments, lambda: self._last_case(node, cases, arguments))

    def _try_cases(
        self,
        node: tree.Apply,
        cases: list[Case],
        arguments: list[Value],
        last: Callable[[], Value],
        is_last_rare: bool = False,
    ) -> Value:
        """Builds a test and a branch for each case, and then what `last` builds."""
        if not cases:
            return last()
        b, after = self.b, Join(self, node.kinds)
        for case in cases:
            inside, following = b.new_block(b.block.cold), b.new_block(b.block.cold)
            tests = [self.test(value, kinds) for value, kinds in zip(arguments, case.parameters, strict=True)]
            b.branch(self.all_of(tests), inside, following)
            b.block = inside
            with suppress(Unreachable):
                after.arrive(self._case(node, case, arguments))
            b.block = following
        b.block.cold |= is_last_rare
        with suppress(Unreachable):
            after.arrive(last())
        return after.enter()

    def _last_case(self, node: tree.Apply, cases: list[Case], arguments: list[Value]) -> Value:
        """Builds the last of the cases, which fails if the arguments do not fit it."""
        if not cases:
            self._fail_mismatch(model.TRUE, node, arguments)
        case = cases[-1]
        misfits = [self.test(value, ~kinds) for value, kinds in zip(arguments, case.parameters, strict=True)]
        self._fail_mismatch(self.any_of(misfits), node, arguments)
        return self._case(node, case, arguments)

    def _fail_mismatch(self, condition: Operand, node: tree.Apply, arguments: list[Value]) -> None:
        if condition is not model.FALSE:
            shown = arguments[-1:] if node.label == "disp" else arguments[: len(_MISMATCHES)]
            self.fail_if(condition, _MISMATCHES[len(shown)], self.string(node.label), *map(self.tag_bits, shown))

    def _case(self, node: tree.Apply, case: Case, arguments: list[Value]) -> Value:
        given = [self.narrow(value, kinds) for value, kinds in zip(arguments, case.parameters, strict=True)]
        if case.prelude:
            return self.call_function(self.program.library.prelude(case.prelude, node), None, given)
        assert case.how
        if callable(case.how):
            return case.how(self, *given)
        callee = self.unit.require(case.how) if isinstance(case.how, str) else case.how
        words: list[Operand] = []
        for value, kinds in zip(given, case.parameters, strict=True):
            words += self.convert(value, kinds).words
        return self.call(callee, words, case.result)

    def call_function(self, function: Function, closure: Value | None, arguments: list[Value]) -> Value:
        """Calls a function that is known, and takes this many arguments."""
        if len(function.parameters) > len(arguments) and closure:  # It spreads a list into a call of the closure.
            arguments = [closure, *arguments]
        given = [self.convert(value, each.kinds) for value, each in zip(arguments, function.arguments, strict=True)]
        hidden = [closure] if closure and function.takes_closure else []
        return self._invoke(self.program.function(function), hidden + given, function.result.kinds)

    def _invoke(self, function: model.Function, arguments: list[Value], result: Kinds) -> Value:
        value = self.call(function, [word for argument in arguments for word in argument.words], result)
        if not result:
            raise self.stop()
        return value

    def call_target(
        self, node: tree.Call, target: Function | Builtin, closure: Value | None, arguments: list[Value]
    ) -> Value:
        """Calls a function or a built-in that is known. It fails if that takes another number of arguments."""
        if callee := self.program.library.callee(target, len(arguments), node.spreads):
            return self.call_function(callee, closure, arguments)
        assert isinstance(target, Function)
        counts = integer(len(target.parameters)), integer(len(arguments))
        raise self.fail("chill_arguments", self.string(target.name), *counts)

    def call_value(self, node: tree.Call, head: Value, arguments: list[Value]) -> Value:
        """Calls a value. It fails if that is no function."""
        self.fail_if(self.test(head, ~k.FUNCTION), "chill_callee", self.tag_bits(head))
        closure = self.narrow(head, k.FUNCTION)
        if node.is_untyped:
            arguments = [self.convert(argument, k.ANY) for argument in arguments]
        key = (closure.kinds, node.spreads, node.kinds, *(widened(argument.kinds) for argument in arguments))
        if isinstance(node.head, tree.Closure) or key not in self.program.choosers:
            targets = self.program.inference.targets_of(node.head)
            if len(targets) == 1:
                return self.call_target(node, targets[0], closure, arguments)
            parameters = [registers(widened(value.kinds)) for value in (closure, *arguments)]
            self.program.choosers[key] = self.program.glue(
                "chill#call", parameters, node.kinds, lambda e: e._switch(node, targets, parameters[0], parameters[1:])
            )
        return self._invoke(self.program.choosers[key], [closure, *arguments], node.kinds)

    def _switch(
        self, node: tree.Call, targets: list[Function | Builtin], closure: Value, arguments: list[Value]
    ) -> Value:
        b, numbers, after = self.b, self.program.numbers, Join(self, node.kinds)
        if not targets:
            raise self.stop()
        blocks = {target: b.new_block() for target in targets}
        cases = [(numbers[target], numbers[target], blocks[target]) for target in targets[:-1]]
        build_switch(b, b.call(ops.LOAD_UINT32, closure.word, integer(CLOSURE_NUMBER)), cases, blocks[targets[-1]])
        for target, block in blocks.items():
            b.block = block
            with suppress(Unreachable):
                after.arrive(self.call_target(node, target, closure, arguments))
        return after.enter()
