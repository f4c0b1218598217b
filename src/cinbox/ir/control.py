"""Code that reads and writes values as whole words, such as those shared with the host."""

from __future__ import annotations

from collections.abc import Sequence

from ..abi.layout import CONTROL, MAILBOX, WORD
from . import ops
from .builder import Builder
from .model import Const, Operand, Reg, integer
from .types import BOOL, I64, REF, STR, Type


def read_word(b: Builder, word: str | int, type: Type = I64) -> Reg:
    """A control word by its name, or any word by its index."""
    index = CONTROL[word] if isinstance(word, str) else word
    return load_word(b, type, Const(REF, index * WORD), integer(0))


def write_word(b: Builder, word: str | int, value: Operand) -> None:
    """Stores to a control word by its name, or to any word by its index."""
    index = CONTROL[word] if isinstance(word, str) else word
    store_bits(b, Const(REF, index * WORD), 0, value)


def fixed_word(b: Builder, name: str) -> Operand:
    """A control word that is set once, before the program starts."""
    return b.call(ops.LOAD_FIXED, Const(REF, CONTROL[name] * WORD), integer(0))


def load_word(b: Builder, type: Type, address: Operand, offset: Operand) -> Reg:
    """Loads a word as a value of any type. A bool is true unless the word is 0."""
    word = b.call(ops.LOAD[I64 if type is BOOL else type], address, offset)
    return b.call(ops.INT_NE, word, integer(0)) if type is BOOL else word


def to_bits(b: Builder, value: Operand) -> Operand:
    """A string or a reference as an integer, which keeps nothing alive. Other values stay as they are."""
    if value.type is STR:
        value = b.call(ops.STRING_TO_REF, value)
    return b.call(ops.REF_TO_INT, value) if value.type is REF else value


def store_bits(b: Builder, address: Operand, offset: int, value: Operand) -> None:
    """Stores any value as a word, without telling the collector."""
    word = b.call(ops.BOOL_TO_INT, value) if value.type is BOOL else to_bits(b, value)
    b.call(ops.STORE[word.type], address, integer(offset), word)


def add_to_word(b: Builder, address: Operand, offset: Operand, amount: Operand) -> None:
    """Adds to an integer in memory."""
    b.call(ops.STORE[I64], address, offset, b.call(ops.INT_ADD, load_word(b, I64, address, offset), amount))


def read_mailbox(b: Builder, types: Sequence[Type]) -> list[Reg]:
    """The values that the host left in the mailbox, a word for each."""
    return [read_word(b, MAILBOX + position, type) for position, type in enumerate(types)]


def write_mailbox(b: Builder, values: Sequence[Operand]) -> None:
    """Leaves values in the mailbox for the host, a word for each."""
    for position, value in enumerate(values):
        write_word(b, MAILBOX + position, value)
