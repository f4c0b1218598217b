"""What the debugger needs of an engine. All addresses are the engine's: program address `a` is at `ORIGIN + a`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from ..abi.compiled import Compiled
from ..abi.layout import CONTROL, WORD, MemoryMap

Range = tuple[int, int]  # A start and an end.


class Machine(Protocol):
    """One instance of a module, with its memory and its host calls."""

    def load(self, compiled: Compiled, on_import: Callable[[int], None]) -> MemoryMap:
        """Makes a new instance, with its initial memory, in place of any earlier one. What the host holds open stays.

        From then on `on_import` is called, with the import's number, whenever the code asks the host for something.
        """

    def run(self, export: int) -> None:
        """Calls an export, and changes nothing in memory afterwards.

        It raises `Exited` or a `RunError` if the program does so. If `on_import` raises, the call ends with that.
        """

    def serve(self, number: int) -> None:
        """Inside `on_import`, really does what the import asks, as in an ordinary run."""

    def read(self, address: int, count: int) -> bytes:
        """A copy of part of the memory. It is short if the range goes past the end."""

    def write(self, address: int, data: bytes) -> None:
        """Stores bytes in the memory."""

    def clear(self, address: int, count: int) -> None:
        """Makes a range zero."""

    def written(self, ranges: list[Range]) -> list[Range]:
        """The parts of some ascending ranges that may hold anything but zeros. It may return them all."""


def read_word(machine: Machine, address: int) -> int:
    """The signed word at an address."""
    return int.from_bytes(machine.read(address, WORD), "little", signed=True)


def write_word(machine: Machine, address: int, value: int) -> None:
    """Stores a signed word."""
    machine.write(address, value.to_bytes(WORD, "little", signed=True))


def control_word(machine: Machine, name: str) -> int:
    """One of the control words of abi/layout.py."""
    return read_word(machine, CONTROL[name] * WORD)
