"""What a `call` can name, and how each is made into a function value.

A function value is [code][name][count], then that many captured dynamic values. Its code takes the value itself, a row
of dynamic arguments and their count, checks them, and returns a dynamic value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...abi import signatures
from ...abi.dynamic import FUNCTION_CODE, FUNCTION_HEADER, FUNCTION_NAME
from ...abi.layout import WORD
from ...ir import ops
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.model import Callee, Datum, Function, FunctionRef, Import, Operand, Reg, integer
from ..unit import Unit
from .text import Mistake
from .types import ANY, FUNCTION, NOTHING, OF_IR, STRING, VOID, Type, Value
from .values import Emitter

_MOST_HOST_ARGUMENTS = 32
_MOST_THROUGH_A_VALUE = 8  # Each count of arguments to a host function is an import of its own.


class Routine:
    """Anything that `call` can name.

    `build` emits the call. It gets an `Emitter` and the arguments, which already have the parameters' types. If the
    routine `is_variadic`, any more follow, each of its own type.
    """

    def __init__(
        self,
        name: str,
        parameters: Sequence[Type],
        result: Type,
        build: Callable[..., Value],
        is_variadic: bool = False,
        code: str = "",
    ) -> None:
        self.name = name
        self.parameters = parameters
        self.result = result
        self.build = build
        self.is_variadic = is_variadic
        self.code = code  # The function of the runtime that is the code of its value, if one is.
        self._value: Datum | None = None

    def call(self, e: Emitter, values: Sequence[Value], words: Sequence[str] = ()) -> Value:
        """Checks the arguments and emits the call. `words` spell the arguments, for errors."""
        wanted, given = len(self.parameters), len(values)
        if given < wanted or (given > wanted and not self.is_variadic):
            takes = f"at least {wanted}" if self.is_variadic else wanted
            raise Mistake(f"Wrong number of arguments: {self.name} takes {takes}, not {given}")
        fixed = map(e.transfer, values, self.parameters, words or [""] * wanted)
        return self.build(e, *fixed, *map(e.with_default_type, values[wanted:]))

    def as_value(self, unit: Unit) -> Value:
        """The function value, which is constant data."""
        if not self._value:
            code = unit.runtime_export(self.code) if self.code else self._adapter(unit)
            assert code
            self._value = Datum(self.name, FUNCTION_HEADER + WORD, private=False, writable=False)
            self._value.links[FUNCTION_CODE] = (FunctionRef(code), 0)
            self._value.links[FUNCTION_NAME] = (unit.module.string(self.name.encode()), 0)
        return Value(FUNCTION, self._value)

    def _adapter(self, unit: Unit) -> Function:
        """The code of its value. It has no place in the source, so what it refuses is reported at the call."""
        value, row, count = Reg(ir.REF, "self"), Reg(ir.REF, "row"), Reg(ir.I64, "count")
        adapter = Function(f"{self.name}@value", [value, row, count], ir.REF)
        e = Emitter(unit, Builder(adapter))
        counts = range(_MOST_THROUGH_A_VALUE + 1) if self.is_variadic else [len(self.parameters)]
        given = e.call("cms#functions#count_with_captured", value, count)
        for each in counts:
            with e.b.when(e.call(ops.INT_EQ, given, each)):
                values = [e.load(ANY, e.call("cms#functions#argument_at", value, row, at)) for at in range(each)]
                e.leave(e.transfer(self.call(e, values), ANY))
        e.call("cms#functions#wrong_count", value, counts[-1], given)
        e.leave(e.zeros(ANY))
        return adapter


def of_callee(name: str, callee: Callee) -> Routine:
    """The routine for an intrinsic of the IR, a function of the runtime or an import."""
    result = OF_IR[callee.result]

    def build(e: Emitter, *values: Value) -> Value:
        word = e.b.call(callee, *(value.word for value in values))
        return NOTHING if result is VOID else Value(result, word)

    return Routine(name, [OF_IR[type] for type in callee.parameter_types], result, build)


def of_channel(name: str, imported: Callee) -> Routine:
    """The routine that sends any value on a channel, or receives one."""

    def build(e: Emitter, *values: Value) -> Value:
        word = e.b.call(imported, *(word for value in values for word in value.words))
        return NOTHING if sends else e.dynamic_result(word)

    sends = imported.result is ir.VOID
    if sends:
        return Routine(name, (STRING, ANY), VOID, build)
    return Routine(name, (STRING,), ANY, build)


def of_host(name: str) -> Routine:
    """The routine for a function of the embedder, which takes and gives any values."""
    imports: dict[int, Import] = {}

    def build(e: Emitter, *values: Value) -> Value:
        if len(values) > _MOST_HOST_ARGUMENTS:
            raise Mistake(f"Wrong number of arguments: a host function takes at most {_MOST_HOST_ARGUMENTS}")
        signature = signatures.dynamic_signature(len(values))
        imported = imports.setdefault(len(values), Import(f"extern#{name}", signature))
        e.unit.module.externs.setdefault(name, e.b.span)
        return e.dynamic_result(e.b.call(imported, *(word for each in values for word in e.transfer(each, ANY).words)))

    return Routine(name, (), ANY, build, is_variadic=True)


def call_value(e: Emitter, function: Value, values: list[Value]) -> Value:
    """Calls a function value. If it is not one, that is an error only at run time."""
    target: Operand
    if function.type is FUNCTION:
        target = function.word
    else:
        target = e.call("cms#functions#function_in", *e.transfer(function, ANY).words)
    row, count = e.argument_row(values)
    tag = Reg(ir.REF)
    e.b.call_into(tag, ops.CALL, e.call("cms#functions#code_of", target), target, row, integer(count))
    return e.dynamic_result(tag)
