"""The careful way to pass numbers and strings, for what the shortcuts of templates.py do not take.

It needs no transfer, so a program whose functions have only such values is compiled without that code.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..abi.layout import MAILBOX, WORD
from ..abi.signatures import STRING, VOID, Kind, RangeKind, Signature
from ..base.source import encode
from .crossing import Crossing
from .numbers import MISFITS, concerning
from .scalars import converted, scalar_converter

if TYPE_CHECKING:
    from .instance import Instance


def check_count(name: str, wanted: int, given: int, what: str) -> None:
    """Raises TypeError unless a function was given as many arguments or columns as it takes."""
    if given != wanted:
        plural = "" if wanted == 1 else "s"
        raise TypeError(f"{name}() takes {wanted} {what}{plural}, not {given}")


def _fitted(instance: Instance, kind: Kind, value: object) -> Any:
    fitted = scalar_converter(kind)(converted(value, instance.options.convert))
    return encode(fitted) if kind is STRING else fitted


def _store_number(instance: Instance, word: int, number: Any) -> None:
    memory = instance.floats if isinstance(number, float) else instance.words
    memory[word] = number


def load_plain(crossing: Crossing, kind: Kind, word: int) -> Any:
    """The number or the string in that word of memory."""
    if kind is VOID:
        return None
    if kind.name == "float":
        return crossing.instance.floats[word]
    bits = crossing.words[word]
    if kind is STRING:
        return crossing.text(bits)
    if isinstance(kind, RangeKind) and kind.least >= 0:
        return bits % (1 << 64)
    return bits != 0 if kind.name == "bool" else bits


def call_plain(instance: Instance, name: str, export: int, signature: Signature, arguments: tuple[Any, ...]) -> Any:
    """The work of one call. The arguments are laid out on the guest's stack, which roots the strings."""
    check_count(name, len(signature.parameters), len(arguments), "argument")
    crossing = Crossing(instance)
    first = crossing.push(len(arguments) * WORD) // WORD
    for position, kind in enumerate(signature.parameters):
        try:
            value = _fitted(instance, kind, arguments[position])
        except MISFITS as error:
            raise concerning(f"{name}() argument {position + 1}", error) from None
        if kind is STRING:
            crossing.new_string((first + position) * WORD, value)
        else:
            _store_number(instance, first + position, value)
    instance.words[MAILBOX : MAILBOX + len(arguments)] = instance.words[first : first + len(arguments)]
    instance.enter(export)
    return load_plain(crossing, signature.result, MAILBOX)


def return_plain(instance: Instance, kind: Kind, value: object) -> None:
    """Makes a number or a string the result of a host function."""
    if kind is STRING:
        instance.return_string(_fitted(instance, kind, value))
    elif kind is not VOID:
        _store_number(instance, MAILBOX, _fitted(instance, kind, value))
