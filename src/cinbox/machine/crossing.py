"""Guest memory as the converters of one call see it.

A converter runs in Python, where the guest's step counter cannot stop it, on values that the guest may have forged.
So it goes through a `Crossing`, which checks each address, keeps the clock and a budget of host memory, and roots
the objects that it makes.
"""

from __future__ import annotations

import codecs
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..abi.layout import CONTROL, MAILBOX, WORD
from ..base.errors import HeapExhaustedError, RunError

if TYPE_CHECKING:
    from array import array

    from .instance import Instance
    from .mirrors import Mirror, Mirrors

_STACK_POINTER, _STACK_FLOOR = CONTROL["stack_pointer"], CONTROL["stack_floor"]

OBJECT_BYTES = 40  # About what Python needs for a number in a list.
BATCH = 1 << 11  # How many values are converted between two looks at the clock.
COPY_BATCH = 1 << 16  # The same, for words that are only copied.
_LEAST_BUDGET = 1 << 26
SHORT_TEXT_BYTES = 256  # A longer string is decoded once, however many values refer to it.
_TEXT_BATCH_BYTES = 1 << 18


def _character_bytes(text: str) -> int:
    """Python gives every character of a string the size of the widest: 1, 2 or 4 bytes."""
    return 1 if text.isascii() else sys.getsizeof(text + "ab") - sys.getsizeof(text + "a")


class Budget:
    """The time and the host memory that one conversion may use, under the limits of an instance's call."""

    __slots__ = ("_spent", "_unclocked", "instance")

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self._spent = 0
        self._unclocked = 0  # Values converted since the last look at the clock.

    def spend(self, host_bytes: int) -> None:
        """Pays for Python objects before they are made. A small value that shares its parts can unfold without end."""
        self._spent += host_bytes
        if self._spent > _LEAST_BUDGET and self._spent > self.instance.map.mem_size:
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

    __slots__ = ("_long_texts", "mirrors", "shared", "words")

    def __init__(self, instance: Instance, mirrors: Mirrors | None = None) -> None:
        super().__init__(instance)
        self.words = instance.words
        self.mirrors = mirrors  # Where containers are recorded, if their changes are to be copied back.
        self.shared: dict[tuple[int, object], Any] = {}  # By id and converter: an object passed twice is one.
        self._long_texts: dict[int, str] = {}  # By reference.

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
        return text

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
        words = self.words
        if words[_STACK_POINTER] - size - WORD < words[_STACK_FLOOR]:
            self.ask("<deepen>", size + WORD)
        record = words[_STACK_POINTER] - size - WORD
        room = self.region(record, size + WORD)
        if traced:
            room[:] = bytes(size + WORD)
        words[record // WORD] = size if traced else -size
        words[_STACK_POINTER] = record
        return record + WORD

    def keep_alive(self, references: array[int]) -> None:
        """Roots these objects until the call ends, so that no other object can take their addresses."""
        if references:
            first = self.push(len(references) * WORD) // WORD
            self.words[first : first + len(references)] = references

    def new_object(self, slot: int, size: int, layout: int) -> int:
        """Makes a cleared object, and returns its address. The word at `slot` must be rooted, and refers to it."""
        self.ask("<put_object>", slot, min(max(size, WORD), 1 << 62), layout)
        address = self.words[slot // WORD]
        self.region(address, size)
        return address

    def new_string(self, slot: int, text: bytes) -> int:
        """Makes a string, as `new_object` makes an object."""
        self.count_work(len(text) // SHORT_TEXT_BYTES)
        self.ask("<put_string>", slot, len(text))
        address = self.words[slot // WORD]
        self.instance.string_bytes(address)[:] = text
        return address

    def refer(self, slot: int, address: int) -> None:
        """Stores a reference as the collector needs it done."""
        self.ask("<put_reference>", slot, address)

    def new_pin(self) -> int:
        """A slot that is rooted for good."""
        self.ask("<new_pin>")
        slot = self.words[MAILBOX]
        self.region(slot, WORD)
        return slot

    def finish(self, root: Mirror | None = None) -> None:
        """Completes the values that were just loaded, or stored with this mirror. Only links.py puts any work off."""

    def ask(self, helper: str, *arguments: int) -> None:
        """Calls one of the program's helpers, such as those of guest/runtime/embedding.cin."""
        for position, word in enumerate(arguments, MAILBOX):
            self.words[position] = word
        self.instance.enter(self.instance.executable.compiled.exports[helper].number)
