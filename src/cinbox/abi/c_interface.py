"""The functions and the callbacks of a C library, from which both its header and its C functions are made."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Form(Enum):
    """How a value passes in C."""

    INT = "int"
    UNSIGNED = "unsigned"
    FLOAT = "float"
    BOOL = "bool"
    STRING = "string"
    INTS = "int[]"
    FLOATS = "float[]"
    MESSAGE = "MessagePack"

    @property
    def is_array(self) -> bool:
        return self in (Form.INTS, Form.FLOATS)

    @property
    def has_size(self) -> bool:
        """Whether C passes a count after the pointer."""
        return self.is_array or self is Form.MESSAGE

    @property
    def incoming_slots(self) -> int:
        """A string comes in with its length."""
        return 2 if self.has_size or self is Form.STRING else 1

    @property
    def outgoing_slots(self) -> int:
        return 2 if self.has_size else 1


class Value(NamedTuple):
    """A parameter or a result."""

    name: str  # As the program has it, if it has one.
    form: Form
    type_name: str
    is_written: bool = False  # Of an array: whether the callee may change its elements.


class Prototype(NamedTuple):
    """A function of the program, or a callback."""

    name: str  # As the program has it.
    parameters: list[Value]
    result: Value | None


_CHANNEL, _ANY_VALUE = Value("channel", Form.STRING, "string"), Value("value", Form.MESSAGE, "any")
CHANNEL_CALLBACKS = (  # In the order of their numbers in c_library.py.
    Prototype("send", [_CHANNEL, _ANY_VALUE], None),
    Prototype("receive", [_CHANNEL], _ANY_VALUE),
    Prototype("close", [_CHANNEL], None),
)


class Interface:
    """All that a library offers, and all that it asks of its host."""

    def __init__(self) -> None:
        self.functions: list[Prototype] = []  # In the order of their numbers.
        self.callbacks = list(CHANNEL_CALLBACKS)
        self.records: dict[str, None] = {}  # The structs and classes in messages, each as a line of text.
        self.left_out: list[str] = []  # The functions that have a type that cannot pass.

    @property
    def externs(self) -> list[Prototype]:
        return self.callbacks[len(CHANNEL_CALLBACKS) :]
