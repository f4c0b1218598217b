"""Function values to IR.

A function value is a reference to a closure: the number of its code, and then what it has captured.

    a local that is never assigned    its value
    any other number or reference     the address of its cell on the heap
    a struct or a fixed array         its address, which the escape analysis has put on the heap

The code takes the closure before its own parameters. A closure that captures nothing is static data. That of a named
function leads to an adapter, which drops the closure and calls the function.
"""

from __future__ import annotations

from ...abi.layout import WORD
from ...base.source import NO_SPAN
from ...ir import model, ops
from ...ir import types as ir
from ...ir.model import Datum, FunctionRef, Operand, Reg, integer
from . import typed
from .symbols import Function, Local
from .types import ADDRESS, INT, VOID, Field, Struct, in_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .lower import Lowering
    from .lower_expressions import ExpressionLowerer
    from .lower_memory import Words


def make_closure(lowerer: ExpressionLowerer, node: typed.Closure) -> Operand:
    """The value of an anonymous function, or of a function's name."""
    function = node.function
    if not function.captures:
        return static_closure(lowerer.lowering, function)
    lowerer.b.span = node.span
    struct, fields = closure_layout(function.captures)
    closure = lowerer.new_object(struct)
    lowerer.store(INT, (closure, integer(0)), [_number(lowerer.lowering, function, function)], is_field=True)
    for local, field in zip(function.captures, fields, strict=True):
        lowerer.store(field.type, (closure, integer(field.offset)), lowerer.storage[local], is_field=True)
    return closure


def static_closure(lowering: Lowering, function: Function) -> Datum:
    """The one closure of a function that captures nothing."""
    if not function.closure:
        function.closure = Datum(function.name, WORD, lowering.module.private, writable=False)
        code = _adapter(function) if function.captures is None else function
        function.closure.links[0] = (_number(lowering, function, code), 0)
    return function.closure


def open_closure(lowerer: ExpressionLowerer, captures: dict[Local, None], closure: Operand) -> None:
    """At the start of an anonymous function, loads what it has captured."""
    _, fields = closure_layout(captures)
    for local, field in zip(captures, fields, strict=True):
        words = lowerer.load(field.type, (closure, integer(field.offset)), is_field=True)
        lowerer.storage[local] = [Reg(word.type, local.name) for word in words]
        lowerer.set_registers(lowerer.storage[local], words)


def call_value(lowerer: ExpressionLowerer, node: typed.ValueCall) -> Words:
    """Calls a function value: directly if the function is known, else by its number."""
    b = lowerer.b
    assert isinstance(node.callee, typed.Dereference)
    known = lowerer.known_function(node.callee.reference)
    closure = lowerer.one(node.callee.reference if known else node.callee)
    words = [word for argument in node.arguments for word in lowerer.words(argument)]
    b.span = node.span

    def call(*destination: Operand) -> Operand:
        if known:
            hidden = destination if known.captures is None else (*destination, closure)
            return b.call(lowerer.lowering.callee(known), *hidden, *words)
        [number] = lowerer.load(INT, (closure, integer(0)), is_field=True)
        result = Reg(ir.VOID if destination or node.type is VOID else node.type.words[0])
        b.call_into(None if result.type is ir.VOID else result, ops.CALL, number, *destination, closure, *words)
        return result

    return lowerer.finish_call(node, call)


def closure_layout(captures: dict[Local, None]) -> tuple[Struct, list[Field]]:
    """How a closure lies in memory, and the field for each capture."""
    struct = Struct("closure")
    struct.add_field("code", INT)
    for position, local in enumerate(captures):
        struct.add_field(str(position), ADDRESS if local.is_boxed or in_memory(local.type) else local.type)
    return struct, list(struct.fields.values())[1:]


def _number(lowering: Lowering, function: Function, code: Function) -> FunctionRef:
    """The number by which the function's closures name their code."""
    callee = lowering.callee(code)
    assert isinstance(callee, model.Function)
    if not lowering.module.private:
        function.home.shared.closures[function] = callee
    return FunctionRef(callee)


def _adapter(function: Function) -> Function:
    """An anonymous function that calls a named one. It has no place in the source, so no call stack shows it."""
    parameters = [Local(parameter.name, parameter.type, 0) for parameter in function.parameters]
    adapter = Function(f"<{function.name}>", NO_SPAN, parameters, function.result, function.home)
    adapter.captures = {}
    arguments: list[typed.Expression] = [typed.Read(NO_SPAN, each.type, each) for each in parameters]
    result = Local("", function.result, 0) if in_memory(function.result) else None
    call = typed.Call(NO_SPAN, function.result, function, arguments, result)
    adapter.body = [call] if function.result is VOID else [typed.Leave(NO_SPAN, "return", call)]
    return adapter
