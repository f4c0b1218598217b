"""Guest memory as the host sees it while it converts the values of one call.

That is done in Python, where the guest's step counter cannot stop it, on values that the guest may have forged.
So it goes through a `Crossing`, which checks each address, keeps the clock and a budget of host memory, and roots
the objects that it makes.
"""

from __future__ import annotations

import codecs
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..abi.layout import CONTROL, MAILBOX, WORD
from ..abi.transfer import SHORT_TEXT_BYTES
from ..base.errors import HeapExhaustedError, RunError
from ..base.source import encode

if TYPE_CHECKING:
    from .instance import Instance

_STACK_POINTER, _STACK_FLOOR = CONTROL["stack_pointer"], CONTROL["stack_floor"]

OBJECT_BYTES = 40  # About what Python needs for a number in a list.
BATCH = 1 << 11  # How many values are converted between two looks at the clock.
COPY_BATCH = 1 << 16  # The same, for words that are only copied.
_LEAST_BUDGET = 1 << 26
_TEXT_BATCH_BYTES = 1 << 18


def _character_bytes(text: str) -> int:
    """Python gives every character of a string the size of the widest: 1, 2 or 4 bytes."""
    return 1 if text.isascii() else sys.getsizeof(text + "ab") - sys.getsizeof(text + "a")


class Budget:
    """The time and the host memory that one conversion may use, under the limits of an instance's call."""

    __slots__ = ("_unclocked", "instance", "spent")

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.spent = 0
        self._unclocked = 0  # Values converted since the last look at the clock.

    def spend(self, host_bytes: int) -> None:
        """Pays for Python objects before they are made. A small value that shares its parts can unfold without end."""
        self.spent += host_bytes
        if self.spent > _LEAST_BUDGET and self.spent > self.instance.map.mem_size:
            budget = max(self.instance.map.mem_size, _LEAST_BUDGET)
            raise HeapExhaustedError(f"Heap exhausted: a value needs more than {budget} bytes in Python")

    def count_work(self, values: int) -> None:
        """Notes the work of converting that many values. Now and then it raises for a timeout or Ctrl-C."""
        self._unclocked += values
        if self._unclocked >= BATCH:
            self._unclocked = 0
            self.instance.limits.check_time()

    def batches(self, count: int, size: int = BATCH) -> Iterator[range]:
        """Splits `range(count)` into runs, and counts the work of each."""
        for first in range(0, count, size):
            rows = range(first, min(first + size, count))
            self.count_work(len(rows))
            yield rows


class Crossing(Budget):
    """Every address or length that comes from guest memory must pass `region` before it is used."""

    __slots__ = ("_long_strings", "_long_texts", "words")

    def __init__(self, instance: Instance) -> None:
        super().__init__(instance)
        self.words = instance.words
        # A long string crosses once, however many values refer to it.
        self._long_texts: dict[int, str] = {}  # By reference.
        self._long_strings: dict[str, int] = {}

    def region(self, address: int, count: int) -> memoryview:
        """That many bytes of guest memory. Raises RunError unless they are aligned and in bounds."""
        if address % WORD:
            raise RunError(f"The program passed a misaligned reference: 0x{address:x}")
        return self.instance.checked(address, count)

    def text(self, reference: int) -> str:
        """A guest's string. Bytes that are not UTF-8 become surrogates, as in file names."""
        content = self.instance.string_bytes(reference)
        if reference in self._long_texts:
            return self._long_texts[reference]
        if len(content) <= _TEXT_BATCH_BYTES:
            text = str(content, "utf-8", "surrogateescape")
            self.spend(text.__sizeof__())
        else:
            text = self._decode_in_batches(content)
        if len(content) > SHORT_TEXT_BYTES:
            self.count_work(len(content) // SHORT_TEXT_BYTES)
            self._long_texts[reference] = text
            if self._long_strings:
                self._long_strings.setdefault(text, reference)
        return text

    def long_string(self, text: str) -> int:
        """The reference of a string of this text, which lasts until the call ends."""
        if not self._long_strings:
            self._long_strings = {known: reference for reference, known in self._long_texts.items()}
        if text not in self._long_strings:
            self._long_strings[text] = self.new_string(self.push(WORD), encode(text))
        return self._long_strings[text]

    def _decode_in_batches(self, content: memoryview) -> str:
        decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        pieces, width = [], 1
        for part in self.batches(len(content), _TEXT_BATCH_BYTES):
            piece = decoder.decode(bytes(content[part.start : part.stop]), final=part.stop == len(content))
            self.spend(sys.getsizeof(piece))
            pieces.append(piece)
            width = max(width, _character_bytes(piece))
        self.spend(width * sum(map(len, pieces)))
        return "".join(pieces)

    def push(self, size: int, traced: bool = True) -> int:
        """The address of that many bytes on the guest's stack, until the call ends.

        Traced bytes start as zeros, and the collector keeps alive whatever they refer to.
        """
        record = reserve(self.instance, size + WORD)
        if traced:
            self.instance.bytes[record : record + size + WORD] = bytes(size + WORD)
        self.words[record // WORD] = size if traced else -size
        return record + WORD

    def new_object(self, slot: int, size: int, layout: int) -> int:
        """Makes a cleared object, and returns its address. The word at `slot` must be rooted, and refers to it."""
        self._allocate("<put_object>", slot, min(max(size, WORD), 1 << 62), layout)
        address = self.words[slot // WORD]
        self.region(address, size)
        return address

    def new_string(self, slot: int, text: bytes) -> int:
        """Makes a string, as `new_object` makes an object."""
        self.count_work(len(text) // SHORT_TEXT_BYTES)
        self._allocate("<put_string>", slot, len(text))
        address = self.words[slot // WORD]
        self.instance.string_bytes(address)[:] = text
        return address

    def new_pin(self) -> int:
        """A slot that is rooted for good."""
        self._allocate("<new_pin>")
        slot = self.words[MAILBOX]
        self.region(slot, WORD)
        return slot

    def deepen(self, size: int) -> None:
        """Makes room for that many more bytes on the guest's stack."""
        self._allocate("<deepen>", size)

    def _allocate(self, helper: str, *arguments: int) -> None:
        """Asks the runtime for memory. That is a part of converting, which takes no steps."""
        self.instance.limits.enter_transfer()
        try:
            self.ask(helper, *arguments)
        finally:
            self.instance.limits.leave_transfer()

    def ask(self, helper: str, *arguments: int) -> None:
        """Calls one of the program's helpers, such as those of guest/runtime/embedding.cin."""
        for position, word in enumerate(arguments, MAILBOX):
            self.words[position] = word
        self.instance.enter(self.instance.executable.compiled.exports[helper].number)


def reserve(instance: Instance, size: int) -> int:
    """Lowers the guest's stack pointer by that many bytes, and returns it. The caller writes whole records there."""
    words = instance.words
    start: int = words[_STACK_POINTER] - size
    if start < words[_STACK_FLOOR]:
        Crossing(instance).deepen(size)
    if instance.executable.compiled.forges_references:
        Crossing(instance).region(start, size)
    words[_STACK_POINTER] = start
    return start


def load_text(instance: Instance, reference: int) -> str:
    """A guest's string. Only a long one takes enough time and memory to need the limits."""
    content = instance.string_bytes(reference)
    if len(content) <= SHORT_TEXT_BYTES:
        return str(content, "utf-8", "surrogateescape")
    return Crossing(instance).text(reference)


def message_cost(instance: Instance, part: memoryview, weight: int) -> int:
    """The host's memory for a part of a message, and for its values: `weight` numbers, unless that may be forged."""
    if instance.executable.compiled.forges_references:
        weight = 2 * len(part)
    return 2 * len(part) + weight * OBJECT_BYTES


class Spill:
    """The parts of a long message that a guest has handed over so far."""

    def __init__(self, instance: Instance) -> None:
        self.budget = Budget(instance)
        self.parts: list[bytes] = []

    def add(self, part: memoryview, weight: int) -> None:
        """Keeps a copy of the next part. Raises if the message has grown too large, or the time is up."""
        self.budget.spend(message_cost(self.budget.instance, part, weight))
        self.budget.instance.limits.check_time()
        self.parts.append(bytes(part))
