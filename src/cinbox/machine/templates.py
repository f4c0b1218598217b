"""Converters of plain values are written out for their signature, because a loop over the values costs microseconds.

A template is the source of a function `convert`. It only moves values between Python and the mailbox. Only the names of
kinds and positions go into the source; nothing that a program chose does.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from textwrap import indent
from typing import TYPE_CHECKING, Any

from ..abi.dynamic import INTEGER
from ..abi.layout import MAILBOX
from ..abi.signatures import DYNAMIC, PLAIN_KINDS
from .crossing import load_text
from .numbers import NUMBERS

if TYPE_CHECKING:
    from ..abi.signatures import Kind, Signature
    from .instance import Instance

Constants = tuple[tuple[str, object], ...]

_READS = {
    "int": "words[{}]",
    "float": "floats[{}]",
    "bool": "words[{}] != 0",
    "string": "load_text(instance, words[{}])",
    "void": "None",
    "dynamic": f"(words[{{0}} + 1] if words[{{0}}] == {INTEGER} else load_dynamic(instance, {{0}}))",
}


def is_plain(signature: Signature) -> bool:
    """Whether its values can cross without the guest's help, as long as they are simple."""
    kinds = set(signature.kinds)
    return kinds <= PLAIN_KINDS or kinds == {DYNAMIC}


def read_mailbox(kind: Kind, position: int) -> str:
    """An expression for the value at this position. Among dynamic values, every position is two words."""
    return _READS[kind.name].format(MAILBOX + position * (2 if kind is DYNAMIC else 1))


def convert(kind: str, variable: str) -> str:
    """A statement that makes the variable a number of this kind, or raises."""
    fits = f" and {variable}.bit_length() < 64" if kind == "int" else ""
    return f"{variable} = {variable} if type({variable}) is {kind}{fits} else as_{kind}({variable})"


def instantiate(source: str, constants: Constants, instance: Instance, **variables: Any) -> Callable[..., Any]:
    """The function `convert` that the source defines, closed over these variables and the instance's memory."""
    maker = _compile_maker(source, constants, *variables)
    function: Callable[..., Any] = maker(instance, instance.bytes, instance.words, instance.floats, **variables)
    return function


@lru_cache(256)
def _compile_maker(source: str, constants: Constants, *variables: str) -> Any:
    """Wraps the source in a function of its variables, so that it is compiled once for all instances."""
    names: dict[str, Any] = {function.__name__: function for _, function, _ in NUMBERS.values()}
    names.update(constants, load_text=load_text, __package__=__package__)  # Tracebacks leave out this package.
    if "dynamic" in source:
        from .dynamic_values import QUICK_NAMES

        names |= QUICK_NAMES
    header = f"def maker(instance, memory, words, floats, {', '.join(variables)}):"
    exec(compile(f"{header}{indent(source, '    ')}    return convert", "<cinbox>", "exec"), names)
    return names["maker"]
