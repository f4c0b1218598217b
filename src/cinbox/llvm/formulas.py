"""Turns Python's arithmetic into LLVM's, so that a C library lays out its memory by the very code of `MemoryMap`."""

from __future__ import annotations

from typing import cast

from ..abi.layout import MemoryMap


class Formula:
    """A 64-bit integer that is known only at run time. Each operation on it appends an instruction to `lines`."""

    def __init__(self, name: str, lines: list[str]) -> None:
        self._name = name
        self._lines = lines

    def __str__(self) -> str:
        return self._name

    def _apply(self, instruction: str, other: Formula | int) -> Formula:
        result = Formula(f"%formula{len(self._lines)}", self._lines)
        self._lines.append(f"  {result} = {instruction} i64 {self}, {other}")
        return result

    def __add__(self, other: Formula | int) -> Formula:
        return self._apply("add", other)

    __radd__ = __add__

    def __sub__(self, other: Formula | int) -> Formula:
        return self._apply("sub", other)

    def __mul__(self, other: int) -> Formula:
        return self._apply("mul", other)

    def __neg__(self) -> Formula:
        return self * -1

    def __and__(self, other: int) -> Formula:
        return self._apply("and", other)

    def __rshift__(self, bits: int) -> Formula:
        return self._apply("ashr", bits)

    def __floordiv__(self, power_of_two: int) -> Formula:
        assert power_of_two.bit_count() == 1
        return self >> power_of_two.bit_length() - 1


def memory_map_for(mem_size: str, lines: list[str]) -> MemoryMap:
    """The map for the size that this LLVM value holds. Its numbers print as the values that `lines` compute."""
    return MemoryMap(cast(int, Formula(mem_size, lines)))
