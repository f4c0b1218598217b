"""Crossings of plain numbers are written out for their signature, because a loop over converters costs microseconds.

Only the names of kinds and positions go into the source; nothing that a program chose does.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from textwrap import indent
from typing import TYPE_CHECKING, Any

from ..abi.layout import MAILBOX
from .numbers import NUMBERS

if TYPE_CHECKING:
    from ..abi.signatures import Kind
    from .instance import Instance

_READS = {
    "int": "words[{}]",
    "float": "floats[{}]",
    "bool": "words[{}] != 0",
    "string": "str(instance.string_bytes(words[{}]), 'utf-8', 'surrogateescape')",
    "void": "None",
}


def is_plain(written: tuple[Kind, ...], *read: Kind) -> bool:
    """Whether Python can write those kinds to the mailbox, and read these, without the guest's help."""
    return all(kind[0] in NUMBERS for kind in written) and all(kind[0] in _READS for kind in read)


def read_mailbox(kind: Kind, position: int) -> str:
    return _READS[kind[0]].format(MAILBOX + position)


def write_mailbox(kind: Kind, position: int, variable: str) -> tuple[str, str]:
    """A statement that converts the variable, and one that stores it."""
    fits = f" and {variable}.bit_length() < 64" if kind[0] == "int" else ""
    conversion = f"{variable} = {variable} if type({variable}) is {kind[0]}{fits} else as_{kind[0]}({variable})"
    return conversion, f"{'floats' if kind[0] == 'float' else 'words'}[{MAILBOX + position}] = {variable}"


def make(source: str, instance: Instance, **variables: Any) -> Callable[..., Any]:
    """The function `call` that the source defines, closed over these variables."""
    function: Callable[..., Any] = _maker(source, *variables)(instance, instance.words, instance.floats, **variables)
    return function


@lru_cache(256)
def _maker(source: str, *variables: str) -> Any:
    space = {convert.__name__: convert for _, convert, _ in NUMBERS.values()}
    header = f"def maker(instance, words, floats, {', '.join(variables)}):"
    exec(compile(f"{header}{indent(source, '    ')}    return call", "<cinbox>", "exec"), space)
    return space["maker"]
