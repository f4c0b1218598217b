"""The channel builtins. Each use is an import with the signature that its type needs."""

from __future__ import annotations

from ...abi.signatures import Signature
from ...base.source import USER, Span
from ...ir.model import Import
from ..unit import Problem, Unit
from . import typed
from .conversions import convert
from .symbols import Function, Local, Namespace
from .typed import Expression
from .types import BOOL, FLOAT, INT, STRING, VOID, Sequence, Struct, Type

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
    """The call of one of ARGUMENT_COUNTS. `value` is what is sent, or the struct that is received into."""
    arguments = [convert(channel, STRING)]
    result: Type = _RECEIVED.get(name, BOOL if name == "channel_wait" else VOID)
    carried = _RECEIVED.get(name)
    kinds, result_kind = [STRING.kind], result.kind
    if value and name == "channel_send":
        if value.type is VOID:
            raise Problem(value.span, "Type mismatch: channel_send() needs a value, not void")
        carried = value.type.element.view if isinstance(value.type, Sequence) else value.type
        arguments.append(convert(value, carried))
        kinds.append(carried.kind)
    elif value:  # A struct is returned through a hidden first argument, which here is the variable itself.
        if not isinstance(value.type, Struct):
            hint = "other types have their own, such as channel_receive_int(name)"
            raise Problem(value.span, f"Type mismatch: {name}() needs a struct, not {value.type}", hint)
        carried, result_kind = value.type, value.type.kind
        arguments.insert(0, value)
    suffix = "#" + str(carried).replace("[", "_array").replace("]", "") if carried else ""
    function = Function(name, span, [Local("", each.type, 0) for each in arguments], result, Namespace(unit, USER))
    function.callee = unit.share(Import(f"extern#channel#{name.split('_')[1]}{suffix}", Signature(kinds, result_kind)))
    return typed.Call(span, result, function, arguments, None)
