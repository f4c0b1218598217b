"""The shortcuts for a dynamic value (abi/dynamic.py) that has no parts. Any other needs a transfer."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Any

from ..abi import dynamic as d
from ..abi.layout import MAILBOX, REFERENCE_MASK
from .crossing import Budget, load_text

if TYPE_CHECKING:
    from .instance import Instance

_WORD, _FLOAT = struct.Struct("q"), struct.Struct("d")
SIMPLE_TYPES = frozenset((int, float, bool, type(None)))


def dynamic_words(value: object) -> tuple[int, int]:
    """The tag and the payload of a float, a bool or None. Raises TypeError for any other value."""
    if type(value) is float:
        return d.FLOAT, _WORD.unpack(_FLOAT.pack(value))[0]
    if value is None:
        return d.NIL, 0
    if type(value) is bool:
        return d.BOOLEAN, int(value)
    raise TypeError


def load_dynamic(instance: Instance, word: int) -> Any:
    """The value whose tag is that word of memory."""
    tag = instance.words[word]
    if tag == d.FLOAT:
        return instance.floats[word + 1]
    if tag == d.NIL:
        return None
    if tag == d.BOOLEAN:
        return instance.words[word + 1] != 0
    if tag >> d.KIND_SHIFT == d.STRING:
        return load_text(instance, tag & REFERENCE_MASK)
    from .transfer.steps import load_dynamic_value

    return load_dynamic_value(Budget(instance), word)


def return_dynamic(instance: Instance, value: Any) -> None:
    """Leaves a host function's result in the mailbox. Raises TypeError or OverflowError unless it is simple."""
    words = instance.words
    if type(value) is not int:
        words[MAILBOX], words[MAILBOX + 1] = dynamic_words(value)
    elif value.bit_length() < 64:
        words[MAILBOX], words[MAILBOX + 1] = d.INTEGER, value
    else:
        raise OverflowError


# For the crossings of templates.py.
QUICK_NAMES: dict[str, object] = {each.__name__: each for each in (dynamic_words, load_dynamic, return_dynamic)}
QUICK_NAMES["SIMPLE_TYPES"] = SIMPLE_TYPES
