"""The functions through which a program is started, and through which Python and other languages call it.

They see only plain kinds: int64, float, bool, string and dynamic values. A function that uses no other type is exported
as it is. Any other gets a wrapper that converts.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...abi import signatures
from ...base.source import NO_SPAN
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.graphs import components
from ...ir.model import Function, Reg, machine_signature
from ..unit import Unit
from .functions import Definition
from .routines import Routine
from .types import ANY, BOOL, FLOAT, INT64, INTEGERS, NOTHING, POINTER, STRING, VOID, Integer, Type, Value
from .values import Emitter

_PLAIN = {
    INT64: signatures.INT,
    FLOAT: signatures.FLOAT,
    BOOL: signatures.BOOL,
    STRING: signatures.STRING,
    VOID: signatures.VOID,
    ANY: signatures.DYNAMIC,
}
_KINDS: dict[Type, signatures.Kind] = {
    **{type: signatures.RangeKind(type.least, type.most) for type in INTEGERS},
    POINTER: signatures.INT,
    **_PLAIN,
}


def _wrapper(definition: Definition, types: list[ir.Type], result: ir.Type) -> tuple[Function, Emitter]:
    wrapper = Function(definition.name, [*map(Reg, types)], result, definition.span)
    e = Emitter(definition.file.program.unit, Builder(wrapper))
    e.b.span = NO_SPAN  # It stays out of call stacks.
    return wrapper, e


def stack_opener(unit: Unit) -> Function:
    """A start function that makes the data stack."""
    opener = Function("<data stack>", [], ir.VOID)
    e = Emitter(unit, Builder(opener))
    e.call("cms#stack#open")
    e.b.ret()
    return opener


def entry_function(definition: Definition) -> Function:
    """The function to start a definition by. Its result, if it has one, is the exit status."""
    result = definition.result
    if result in (VOID, INT64) or not definition.gives_result:
        return definition.function
    wrapper, e = _wrapper(definition, [], ir.I64)
    value = definition.call(e, [])
    if result is ANY:
        e.b.ret(e.call("cms#values#exit_status", *value.words))
    else:
        e.b.ret(value.word if isinstance(result, Integer) else e.zeros(INT64).word)
    return wrapper


def exported_function(definition: Definition, inferred: Mapping[Routine, Type], wants_static: bool) -> Function | None:
    """The function to export a definition as, with a signature; None if one of its types cannot cross.

    For a caller that `wants_static` types, a result that is not declared has its `inferred` type.
    """
    function, result = definition.function, definition.result
    if function.signature:
        return function
    if result is ANY and (wants_static or not definition.sets_result):
        result = inferred[definition]
    if any(type not in _KINDS for type in (*definition.parameters, result)) or VOID in definition.parameters:
        return None
    signature = signatures.Signature([_KINDS[type] for type in definition.parameters], _KINDS[result])
    is_plain = all(type in _PLAIN for type in (*definition.parameters, result))
    if is_plain and (result is definition.result or not definition.sets_result):
        function.signature = signature
        return function
    wrapper, e = _wrapper(definition, *machine_signature(signature))
    wrapper.signature = signature
    given = iter(wrapper.parameters)
    values = [_from_plain(e, type, [next(given) for _ in type.words]) for type in definition.parameters]
    value = definition.call(e, values)
    value = NOTHING if result is VOID else e.transfer(value, result)
    e.leave(Value(INT64, e.address_of(value.word)) if result is POINTER else value)
    return wrapper


def _from_plain(e: Emitter, type: Type, words: list[Reg]) -> Value:
    if isinstance(type, Integer):
        return Value(type, e.wrap(type, words[0]))
    return Value(type, e.pointer_to(words[0])) if type is POINTER else Value(type, *words)


def infer_results(definitions: Iterable[Definition]) -> dict[Routine, Type]:
    """For each function, the one type that it writes to %res or passes on from a call: VOID if none, ANY if several."""
    written: dict[Routine, set[Type]] = {}
    for group in components(definitions, _passes_on_from):
        found: set[Type] = set()
        for definition in group:
            for source in definition.result_sources:
                if isinstance(source, Definition):
                    found |= written.get(source, set())  # One of this group adds its own.
                else:
                    found.add(source if isinstance(source, Type) else source.result)
        written |= dict.fromkeys(group, {ANY} if len(found) > 1 else found)
    return {definition: next(iter(found), VOID) for definition, found in written.items()}


def _passes_on_from(definition: Definition) -> list[Definition]:
    return [source for source in definition.result_sources if isinstance(source, Definition)]
