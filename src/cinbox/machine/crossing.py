"""Guest memory as the converters of one call see it: checked, within a budget, and with roots for what they make."""

from __future__ import annotations

from ..abi.layout import CONTROL, MAILBOX, WORD
from ..base.errors import HeapExhaustedError, RunError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .instance import Instance

_SP, _FLOOR = CONTROL["stack_pointer"], CONTROL["stack_floor"]
_LEAST_BUDGET = 1 << 26
_CLOCK_BITS = 18


class Crossing:
    """Every address or length that comes from guest memory must pass `region` before it is used."""

    __slots__ = ("_spent", "copies", "instance", "shared", "words")

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.words = instance.words
        self.shared: dict[tuple[int, object], tuple[Any, int, int]] = {}  # An object passed twice is one in the guest.
        self.copies: list[Any] = []  # Buffers that are yet to be written back.
        self._spent = 0

    def region(self, address: int, count: int) -> memoryview:
        if address % WORD:
            raise RunError(f"The program passed a misaligned reference: 0x{address:x}")
        return self.instance.checked(address, count)

    def spend(self, host_bytes: int) -> None:
        """Pays for Python objects before they are made. A small value that shares its parts can unfold without end."""
        before = self._spent
        self._spent += host_bytes
        if self._spent >> _CLOCK_BITS != before >> _CLOCK_BITS:
            if self._spent > (budget := max(self.instance.map.mem_size, _LEAST_BUDGET)):
                raise HeapExhaustedError(f"Heap exhausted: a value needs more than {budget} bytes in Python")
            self.instance.limits.check_time()

    def push(self, size: int, traced: bool = True) -> int:
        """The address of that many bytes on the guest's stack, until the call ends. Traced ones start as zeros."""
        words = self.words
        if words[_SP] - size - WORD < words[_FLOOR]:
            self._ask("<deepen>", size + WORD)
        record = words[_SP] - size - WORD
        room = self.region(record, size + WORD)
        if traced:
            room[:] = bytes(size + WORD)
        words[record >> 3], words[_SP] = size if traced else -size, record
        return record + WORD

    def new_object(self, slot: int, size: int, layout: int) -> int:
        """Makes a cleared object, and returns its address. The word at `slot` must be rooted, and refers to it."""
        self._ask("<put_object>", slot, min(max(size, WORD), 1 << 62), layout)
        address = self.words[slot >> 3]
        self.region(address, size)
        return address

    def new_string(self, slot: int, text: bytes) -> int:
        self._ask("<put_string>", slot, len(text))
        address = self.words[slot >> 3]
        self.instance.string_bytes(address)[:] = text
        return address

    def refer(self, slot: int, address: int) -> None:
        """Stores a reference as the collector needs it done."""
        self._ask("<put_reference>", slot, address)

    def new_pin(self) -> int:
        """A slot that is rooted for good."""
        self._ask("<new_pin>")
        self.region(slot := self.words[MAILBOX], WORD)
        return slot

    def _ask(self, helper: str, *arguments: int) -> None:
        for position, word in enumerate(arguments, MAILBOX):
            self.words[position] = word
        self.instance.enter(self.instance.executable.compiled.exports[helper][0])
