"""The channel builtins. Each use is an import with the signature that its type needs."""

from __future__ import annotations

from ...abi.signatures import Signature
from ...base.source import USER, Span
from ...ir.model import Import
from ..unit import Problem, Unit
from . import typed
from .conversions import convert
from .lower import host_signature
from .symbols import Function, Local, Namespace
from .typed import Expression
from .types import BOOL, FLOAT, INT, NULL, STRING, VOID, Class, Collection, FunctionType, Sequence, Struct, Type

_RECEIVED = {
    **{f"channel_receive_{type}": type for type in (INT, FLOAT, BOOL, STRING)},
    **{f"channel_receive_{type}s": type.view for type in (INT, FLOAT, BOOL, STRING)},
}
ARGUMENT_COUNTS = {
    "channel_send": 2,
    "channel_receive_into": 2,
    **dict.fromkeys(("channel_wait", "channel_close", *_RECEIVED), 1),
}


def call_channel(unit: Unit, span: Span, name: str, channel: Expression, value: Expression | None = None) -> Expression:
    """The call of one of ARGUMENT_COUNTS. `value` is what is sent, or what is received into."""
    channel = convert(channel, STRING)
    if not value:
        result = _RECEIVED.get(name, BOOL if name == "channel_wait" else VOID)
        return _call(unit, span, name.split("_")[1], _RECEIVED.get(name), [channel], result)
    if name == "channel_receive_into":
        return _receive_into(unit, span, channel, value)
    if value.type in (VOID, NULL):
        raise Problem(value.span, f"Type mismatch: channel_send() needs a value, not {value.type}")
    if isinstance(value.type, FunctionType):
        hint = "it is code of this program, which no other can call"
        raise Problem(value.span, "Type mismatch: channel_send() cannot send a function value", hint)
    carried = value.type.element.view if isinstance(value.type, Sequence) else value.type
    return _call(unit, span, "send", carried, [channel, convert(value, carried)], VOID)


def _receive_into(unit: Unit, span: Span, channel: Expression, target: Expression) -> Expression:
    """A struct or a collection is filled where it is. A variable of a class gets a new object."""
    type = target.type
    if isinstance(type, Class):
        return typed.Assign(span, type, target, _call(unit, span, "receive", type, [channel], type))
    if isinstance(type, Collection):
        return _call(unit, span, "fill", type, [target, channel], VOID)
    if not isinstance(type, Struct):
        hint = "other types have their own, such as channel_receive_int(name)"
        message = f"Type mismatch: channel_receive_into() needs a struct, an object or a collection, not {type}"
        raise Problem(target.span, message, hint)
    # A struct is returned through a hidden first argument, which here is the variable itself.
    return _call(unit, span, "receive", type, [target, channel], VOID, host_signature(unit, [STRING], type))


def _call(
    unit: Unit,
    span: Span,
    verb: str,
    carried: Type | None,
    arguments: list[Expression],
    result: Type,
    signature: Signature | None = None,
) -> Expression:
    types = [each.type for each in arguments]
    name = f"channel#{verb}#{_spelling(unit, carried)}" if carried else f"channel#{verb}"
    function = Function(name, span, [Local("", type, 0) for type in types], result, Namespace(unit, USER))
    function.callee = unit.share(Import(f"extern#{name}", signature or host_signature(unit, types, result)))
    return typed.Call(span, result, function, arguments, None)


def _spelling(unit: Unit, type: Type) -> str:
    """The type as part of an import's name: `int_array`, `map_string_int`. No two types of a program have the same."""
    name = str(type).replace("[", "_array").replace("]", "")
    words = "".join(character if character.isalnum() or character == "_" else " " for character in name).split()
    spelling = "_".join(words)
    alike: list[Type] = unit.shared.setdefault("CIN's types on channels", {}).setdefault(spelling, [])
    if type not in alike:
        alike.append(type)
    return spelling if type is alike[0] else f"{spelling}#{alike.index(type) + 1}"
