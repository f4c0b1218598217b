"""Operands, as the bytecode holds them."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from ...abi.registers import FIRST_LANE, LANES, ZERO_REGISTER

REGISTER, IMMEDIATE, VECTOR, LANE, MEMORY, CONDITION, FLOAT, STRING = range(8)
NO_BASE = -1

CONDITIONS = "EQ NE CS CC MI PL VS VC HI LS GE LT GT LE AL NV".split()


class Operand(NamedTuple):
    """An operand of an instruction. The assembler has already worked out its symbols."""

    kind: int
    value: int  # A number, the bits of a float, or the number of a register, a base or a condition.
    extra: int = 0  # A lane, or an offset.

    @property
    def word(self) -> int | None:
        """The word of the register file that it names: the first lane of a V register, or the base of an address."""
        if self.kind in (VECTOR, LANE):
            return FIRST_LANE + LANES * self.value + (self.extra if self.kind == LANE else 0)
        if self.kind in (REGISTER, MEMORY):
            return ZERO_REGISTER if self.value == NO_BASE else self.value
        return None

    @property
    def number(self) -> int | None:
        """The constant in it: its value, or the offset of an address."""
        if self.kind == MEMORY:
            return self.extra
        return self.value if self.kind in (IMMEDIATE, FLOAT, STRING) else None


class Admitted(NamedTuple):
    """The kinds that a letter of the instruction table admits, and how an error asks for them."""

    kinds: Container[int]
    description: str


LETTERS = {
    **dict.fromkeys(("s", "t", "a"), Admitted(range(STRING + 1), "anything")),
    **dict.fromkeys(("d", "n", "m"), Admitted((REGISTER,), "a register")),
    **dict.fromkeys(("vd", "vn", "vm"), Admitted((VECTOR,), "a vector register")),
    "c": Admitted((CONDITION,), "a condition"),
    "lane": Admitted((LANE,), "a vector register"),
    "immediate": Admitted((IMMEDIATE, STRING), "an immediate"),
    "memory": Admitted((MEMORY,), "a register"),
}
