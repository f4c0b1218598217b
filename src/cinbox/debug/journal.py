"""The record of what the host has told the program, which makes a replay the same as the first run.

A host call is made once. Its result and what it wrote to memory are kept, and a replay gets those instead, so it
repeats no effect. Output is not kept but counted: only bytes beyond the most that were ever written are passed on.

The record would grow with all that the program ever reads, so the timeline has its oldest part forgotten.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from ..abi.layout import CONTROL, MAILBOX, OUTPUT_BUFFER, WORD
from ..abi.tables import HostImport
from ..base.errors import RunError
from ..ir.types import KIND_WORDS
from .machine import Machine, control_word, read_word, write_word

# These depend on nothing outside the instance, so a replay makes them again.
_REPEATED = frozenset({"system#discard", "system#expect_filled", "system#measure_depth"})
_MOST_BYTES = 1 << 28
_BYTES_PER_WRITE = 256  # What Python takes to hold one, beside its data.


class Mark(NamedTuple):
    """How far a run has got."""

    calls: int
    output: int  # In bytes, without those that are still in the program's buffer.


class Journal:
    """Serves a program's imports: by the host the first time, and from the record after that."""

    def __init__(self, machine: Machine, on_output: Callable[[bytes], None]) -> None:
        self._machine = machine
        self._on_output = on_output
        self._forgotten = 0  # How many calls came before those that are still on record.
        self._results = array("q")  # Of each of those.
        self._writes: dict[int, list[tuple[int, bytes]]] = {}  # Addresses and bytes, by the call's number.
        self._failures: dict[int, RunError] = {}
        self._calls = self._output = self._shown = 0
        self.size = 0  # About how many bytes the record takes.

    @property
    def mark(self) -> Mark:
        return Mark(self._calls, self._output)

    @property
    def output_size(self) -> int:
        """How many bytes the program has printed up to the present step."""
        return self._output + control_word(self._machine, "output_used")

    @property
    def is_full(self) -> bool:
        """Whether the record is too large, and no replay is still reading it."""
        return self.size > _MOST_BYTES and self._calls == self._forgotten + len(self._results)

    def return_to(self, mark: Mark) -> None:
        """Goes with restoring the memory as it was at the mark."""
        self._calls, self._output = mark

    def forget_before(self, mark: Mark) -> None:
        """Drops the record of the calls up to a mark. No replay may then start before it."""
        for call in [*takewhile(lambda call: call < mark.calls, self._writes)]:
            self.size -= _size_of(self._writes.pop(call))
        count = mark.calls - self._forgotten
        del self._results[:count]
        self._forgotten = mark.calls
        self.size -= count * WORD

    def serve(self, number: int, imported: HostImport) -> None:
        """Answers the import whose arguments are in the mailbox. Raises a RunError if the call fails, or once did."""
        machine = self._machine
        if imported.name in _REPEATED:
            machine.serve(number)
            return
        if imported.name == "system#write":
            self._print(self._argument(0), self._argument(1))
            return
        if used := control_word(machine, "output_used"):  # Or the host would flush, and a replay would not.
            self._print(OUTPUT_BUFFER, used)
            write_word(machine, CONTROL["output_used"] * WORD, 0)
        if self._calls in self._failures:
            raise self._failures[self._calls]
        position = self._calls - self._forgotten
        if position == len(self._results):
            self._record(number, imported)
        else:
            for address, data in self._writes.get(self._calls, ()):
                machine.write(address, data)
            write_word(machine, MAILBOX * WORD, self._results[position])
        self._calls += 1

    def show_buffered_output(self) -> None:
        """Passes on what the program has printed and not yet flushed. Its buffer stays as it is."""
        self._show(OUTPUT_BUFFER, control_word(self._machine, "output_used"))

    def _print(self, address: int, count: int) -> None:
        self._show(address, count)
        self._output += count

    def _show(self, address: int, count: int) -> None:
        known = self._shown - self._output
        if count > known:
            self._shown = self._output + count
            self._on_output(self._machine.read(address + known, count - known))

    def _argument(self, position: int) -> int:
        return read_word(self._machine, (MAILBOX + position) * WORD)

    def _record(self, number: int, imported: HostImport) -> None:
        machine, first = self._machine, self._argument(0)
        buffers = self._buffers(imported)
        try:
            machine.serve(number)
        except RunError as error:
            self._failures[self._calls] = error
            raise
        result = self._argument(0)
        writes = [(address, now) for address, old in buffers if (now := machine.read(address, len(old))) != old]
        if imported.name == "system#read":
            writes.append((first, machine.read(first, result)))
        elif imported.name == "system#take_string":  # The call before has given the length.
            writes.append((first, machine.read(first, self._results[-1])))
        if writes:
            self._writes[self._calls] = writes
        self._results.append(result)
        self.size += WORD + _size_of(writes)

    def _buffers(self, imported: HostImport) -> list[tuple[int, bytes]]:
        """The address and the content of each argument that a host builtin may write to."""
        buffers, position = [], 0
        for kind in imported.signature.parameters:
            if kind.name == "buffer":
                address = self._argument(position)
                buffers.append((address, self._machine.read(address, self._argument(position + 1))))
            position += len(KIND_WORDS[kind.name])
        return buffers


def _size_of(writes: list[tuple[int, bytes]]) -> int:
    return sum(_BYTES_PER_WRITE + len(data) for _, data in writes)
