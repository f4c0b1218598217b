"""Makes Python callables of a program's functions.

A function of plain values gets a shortcut that is written out for its signature (see templates.py). Whatever that does
not take, a wrong argument included, goes the general way. Either is only the work inside a call: calls.py has
the protocol.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ..abi.compiled import texts_export
from ..abi.dynamic import INTEGER
from ..abi.layout import CONTROL, MAILBOX, WORD, text_slots
from .dispatch import check_recursion
from .instance import Instance
from .plain_calls import call_plain
from .templates import convert, instantiate, is_plain, read_mailbox

if TYPE_CHECKING:
    from ..abi.signatures import Signature

Work = Callable[[tuple[Any, ...]], Any]

_CONVERTER = """
def convert(arguments):
    try:
        [{names}] = arguments
        {statements}
        pack(memory, {start}, export, {words})
    except (TypeError, ValueError, OverflowError, StructError):
        return NotImplemented
    check_recursion()
    if stop := instance.guest.enter():
        raise instance.dispatcher.explain(stop)
    return {result}
"""
_CONSTANTS = (("StructError", struct.error), ("check_recursion", check_recursion))
_EXPORT = CONTROL["export_number"]
_PACKED_AS = {"float": "d", "dynamic": "qq"}  # Every other kind is one integer.


class _Converter(NamedTuple):
    source: str
    pack: Callable[..., None]  # Writes the export's number and the mailbox, and refuses an int that does not fit.


def guest_function(instance: Instance, name: str) -> Callable[..., Any]:
    """A callable for the export of this name."""
    exports = instance.executable.compiled.exports
    export, signature = exports[name].number, exports[name].signature
    general: Work
    if not signature.has_parts:
        general = partial(call_plain, instance, name, export, signature)
    elif is_plain(signature):
        general = _when_needed(partial(_transferring, instance, name, export, signature))
    else:
        return instance.calls.bind(_transferring(instance, name, export, signature))
    if not is_plain(signature):
        return instance.calls.bind(general)

    if texts_export(name) in exports:
        export = exports[texts_export(name)].number
    source, pack = _converter(signature)
    return instance.calls.bind(general, instantiate(source, _CONSTANTS, instance, export=export, pack=pack))


def _transferring(instance: Instance, name: str, export: int, signature: Signature) -> Work:
    from .transfer.guest_call import GuestCall

    return GuestCall(instance, name, export, signature).cross


def _when_needed(make: Callable[[], Work]) -> Work:
    """Dynamic values may all turn out simple, and then no call has to import msgspec."""
    made = cache(make)
    return lambda arguments: made()(arguments)


@lru_cache(256)
def _converter(signature: Signature) -> _Converter:
    kinds = [kind.name for kind in signature.parameters]
    names = [f"argument{number + 1}" for number in range(len(kinds))]
    slots = text_slots(kinds.count("string"))
    free_slots = iter(slots)

    statements: list[str] = []
    words: list[str] = []
    for kind, name in zip(kinds, names, strict=True):
        if kind == "dynamic":
            statements += [
                f"if type({name}) is int: {name}_tag = {INTEGER}",
                f"elif type({name}) in SIMPLE_TYPES: {name}_tag, {name} = dynamic_words({name})",
                "else: return NotImplemented",
            ]
            words.append(f"{name}_tag")
        elif kind == "string":  # Its bytes go to a slot, and its length to the mailbox.
            slot = next(free_slots)
            statements += [
                f"text = str.encode({name})",
                f"{name} = len(text)",
                f"if {name} > {slots.step}: raise ValueError",
                f"memory[{slot} : {slot} + {name}] = text",
            ]
        elif kind == "int":  # `pack` checks its size, but would take anything with `__index__`, even if masked.
            statements.append(f"if type({name}) is not int: {name} = as_int({name})")
        else:
            statements.append(convert(kind, name))
        words.append(name)

    source = _CONVERTER.format(
        names=", ".join(names),
        statements="\n        ".join(statements),
        start=_EXPORT * WORD,
        words=", ".join(words),
        result=read_mailbox(signature.result, 0),
    )
    gap = (MAILBOX - _EXPORT - 1) * WORD
    layout = f"q{gap}x" + "".join(_PACKED_AS.get(kind, "q") for kind in kinds)
    return _Converter(source, struct.Struct(layout).pack_into)
