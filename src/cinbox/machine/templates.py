"""Crossings of plain values are written out for their signature, because a loop over converters costs microseconds.

Only the names of kinds and positions go into the source; nothing that a program chose does.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from textwrap import indent
from typing import TYPE_CHECKING, Any

from ..abi.dynamic import INTEGER
from ..abi.layout import MAILBOX
from ..abi.signatures import DYNAMIC, PLAIN_KINDS
from .numbers import NUMBERS

if TYPE_CHECKING:
    from ..abi.signatures import Kind, Signature
    from .instance import Instance

Constants = tuple[tuple[str, object], ...]

_READS = {
    "int": "words[{}]",
    "float": "floats[{}]",
    "bool": "words[{}] != 0",
    "string": "str(instance.string_bytes(words[{}]), 'utf-8', 'surrogateescape')",
    "void": "None",
    "dynamic": f"(words[{{0}} + 1] if words[{{0}}] == {INTEGER} else load_dynamic(instance, {{0}}))",
}


def is_plain(signature: Signature) -> bool:
    kinds = {*signature[0], signature[1]}
    return kinds <= PLAIN_KINDS or kinds == {DYNAMIC}


def read_mailbox(kind: Kind, position: int) -> str:
    """Among dynamic values, every position is two words."""
    return _READS[kind[0]].format(MAILBOX + position * (2 if kind[0] == "dynamic" else 1))


def convert(kind: str, variable: str) -> str:
    """A statement that makes the variable a number of this kind, or raises."""
    fits = f" and {variable}.bit_length() < 64" if kind == "int" else ""
    return f"{variable} = {variable} if type({variable}) is {kind}{fits} else as_{kind}({variable})"


def make(source: str, constants: Constants, instance: Instance, **variables: Any) -> Callable[..., Any]:
    """The function `call` that the source defines, closed over these variables and the instance's memory."""
    maker = _maker(source, constants, *variables)
    function: Callable[..., Any] = maker(instance, instance.bytes, instance.words, instance.floats, **variables)
    return function


@lru_cache(256)
def _maker(source: str, constants: Constants, *variables: str) -> Any:
    space = {function.__name__: function for _, function, _ in NUMBERS.values()} | dict(
        constants, __package__=__package__
    )
    if "dynamic" in source:
        from .dynamic_values import QUICK_NAMES

        space |= QUICK_NAMES
    header = f"def maker(instance, memory, words, floats, {', '.join(variables)}):"
    exec(compile(f"{header}{indent(source, '    ')}    return call", "<cinbox>", "exec"), space)
    return space["maker"]
