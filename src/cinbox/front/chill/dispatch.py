"""Choosing at run time: among the cases of a built-in, and among the functions that a value may be.

Inference has listed the candidates, so every call is direct. Where there are several, places with the same
candidates share one function that chooses.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress

from ...abi.dynamic import CLOSURE_NUMBER
from ...ir import model
from ...ir.builder import Builder
from ...ir.model import TRUE, Block, Operand, Reg, integer
from ...ir.types import VOID
from ..switches import build_switch
from . import kinds as k
from . import tree
from .cases import Builtin, Case
from .kinds import Kinds, widened
from .tree import Function
from .values import Emitter, Unreachable, Value, registers, variable_registers, word_types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .lower import Lowering

_INLINE_CASES = 2
_MISMATCHES = {1: "chill_type", 2: "chill_types", 3: "chill_three_types"}


def new_function(name: str, parameters: Sequence[Value], result: Kinds, span: int = 0) -> model.Function:
    words = [word for value in parameters for word in value.words if isinstance(word, Reg)]
    return model.Function(name, words, (*word_types(result), VOID)[0], span)


class Join:
    """Where paths meet, each bringing a value. It has a block once one arrives."""

    def __init__(self, e: Emitter, kinds: Kinds = k.NIL) -> None:
        self.e = e
        self.value = variable_registers(kinds)
        self.is_cold = e.b.block.cold
        self._block: Block | None = None

    @property
    def block(self) -> Block:
        self._block = self._block or self.e.b.new_block(self.is_cold)
        return self._block

    def arrive(self, value: Value | None = None) -> None:
        if value:
            self.e.move(self.value, value)
        self.e.b.jump(self.block)

    def enter(self) -> Value:
        if not self._block:
            raise Unreachable
        self.e.b.block = self._block
        return self.value


class Dispatcher(Emitter):
    def __init__(self, program: Lowering, function: model.Function) -> None:
        super().__init__(program.unit, Builder(function))
        self.program = program

    def _outlined(
        self,
        key: Hashable,
        name: str,
        arguments: list[Value],
        result: Kinds,
        build: Callable[[Dispatcher, list[Value]], Value],
    ) -> Value:
        def define() -> model.Function:
            parameters = [registers(widened(argument.kinds)) for argument in arguments]
            function = new_function(name, parameters, result)

            def body() -> None:
                e = Dispatcher(self.program, function)
                with suppress(Unreachable):
                    e.ret(e.convert(build(e, parameters), result))

            function.pending = body
            return function

        function = self.program.shared((key, result, *(widened(argument.kinds) for argument in arguments)), define)
        return self._invoke(function, arguments, result)

    def _invoke(self, function: model.Function, arguments: list[Value], result: Kinds) -> Value:
        value = self.call(function, [word for argument in arguments for word in argument.words], result)
        if not result:
            raise self.stop()
        return value

    def call_function(self, function: Function, closure: Value | None, arguments: list[Value]) -> Value:
        if len(function.parameters) > len(arguments) and closure:
            arguments = [closure, *arguments]
        given = [self.convert(value, pool.kinds) for value, pool in zip(arguments, function.arguments, strict=True)]
        hidden = [closure] if closure and function.takes_closure else []
        return self._invoke(self.program.function(function), hidden + given, function.result.kinds)

    def apply(self, node: tree.Apply, arguments: list[Value]) -> Value:
        cases = node.builtin.matching([argument.kinds for argument in arguments])
        if len(cases) <= _INLINE_CASES + 1 or not any(each.kinds & ~(k.INTEGER | k.FLOAT) for each in arguments):
            return self._choose(node, cases, arguments, None)

        def rest(e: Dispatcher, values: list[Value]) -> Value:
            return e._choose(node, cases[_INLINE_CASES:], values, None)

        key = (node.builtin, node.label, node.site)
        name = f"chill#{node.builtin.name}"
        return self._choose(
            node, cases[:_INLINE_CASES], arguments, lambda: self._outlined(key, name, arguments, node.kinds, rest)
        )

    def _choose(
        self, node: tree.Apply, cases: list[Case], arguments: list[Value], otherwise: Callable[[], Value] | None
    ) -> Value:
        b = self.b
        if len(cases) == 1 and not otherwise:
            self._require(node, cases, arguments)
            return self._case(node, cases[0], arguments)
        after = Join(self, node.kinds)
        for case in cases if otherwise else cases[:-1]:
            inside, following = b.new_block(b.block.cold), b.new_block(b.block.cold)
            b.branch(self._fits(case, arguments), inside, following)
            b.block = inside
            with suppress(Unreachable):
                after.arrive(self._case(node, case, arguments))
            b.block = following
        with suppress(Unreachable):
            if otherwise:
                b.block.cold = True
                after.arrive(otherwise())
            else:
                self._require(node, cases[-1:], arguments)
                after.arrive(self._case(node, cases[-1], arguments))
        return after.enter()

    def _fits(self, case: Case, arguments: list[Value]) -> Operand:
        return self.combine("and", [self.test(*pair) for pair in zip(arguments, case.parameters, strict=True)])

    def _require(self, node: tree.Apply, last: list[Case], arguments: list[Value]) -> None:
        fits = self._fits(last[0], arguments) if last else model.FALSE
        if fits is not TRUE:
            shown = arguments[-1:] if node.label == "disp" else arguments[: len(_MISMATCHES)]
            self.fail_unless(fits, _MISMATCHES[len(shown)], self.string(node.label), *map(self.tag_bits, shown))

    def _case(self, node: tree.Apply, case: Case, arguments: list[Value]) -> Value:
        pairs = list(zip(arguments, case.parameters, strict=True))
        given = [self.narrow(*pair) for pair in pairs]
        if case.prelude:
            return self.call_function(self.program.library.prelude(case.prelude, node), None, given)
        if callable(case.how):
            self.expected = node.kinds
            return case.how(self, *given)
        callee = self.unit.require(case.how) if isinstance(case.how, str) else case.how
        words = [
            word for value, (_, kinds) in zip(given, pairs, strict=True) for word in self.convert(value, kinds).words
        ]
        return self.call(callee, words, case.result)

    def call_value(self, node: tree.Call, head: Value, arguments: list[Value]) -> Value:
        self.fail_unless(self.test(head, k.FUNCTION), "chill_callee", self.tag_bits(head))
        closure, targets = self.narrow(head, k.FUNCTION), self.program.inference.callable(node.head)
        if len(targets) == 1:
            return self.call_target(node, targets[0], closure, arguments)

        def choose(e: Dispatcher, values: list[Value]) -> Value:
            numbers, after = self.program.library.context.values, Join(e, node.kinds)
            cases = [(numbers[target], numbers[target], e.b.new_block()) for target in targets]
            number = e.b.call("cms#ref#load#uint32", values[0].word, integer(CLOSURE_NUMBER))
            build_switch(e.b, number, cases[:-1], cases[-1][2])
            for target, (_, _, block) in zip(targets, cases, strict=True):
                e.b.block = block
                with suppress(Unreachable):
                    after.arrive(e.call_target(node, target, values[0], values[1:]))
            return after.enter()

        return self._outlined((closure.kinds, node.spreads), "chill#call", [closure, *arguments], node.kinds, choose)

    def call_target(
        self, node: tree.Call, target: Function | Builtin, closure: Value | None, arguments: list[Value]
    ) -> Value:
        if callee := self.program.library.callee(target, len(arguments), node.spreads):
            return self.call_function(callee, closure, arguments)
        assert isinstance(target, Function)
        counts = integer(len(target.parameters)), integer(len(arguments))
        raise self.fail("chill_arguments", self.string(target.name), *counts)
