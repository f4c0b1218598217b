"""The machine as one instruction sees it: its operands, the flags and the stack.

Each effect is written once against `Core`, and serves both forms of the code: the `State` behind it decides whether
registers lie in memory or in the IR. The flags are never computed. What is kept is the subtraction that set them, so a
conditional jump becomes one comparison.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ...abi.layout import WORD
from ...abi.registers import (
    FLAGS_BORROW,
    FLAGS_LEFT,
    FLAGS_RIGHT,
    GUARD_LINE,
    REGISTER_FILE,
    STACK_REGISTER,
    STACK_START,
)
from ...ir import ops
from ...ir.builder import Builder
from ...ir.model import FALSE, TRUE, Const, Operand, integer
from ...ir.types import I64, REF, Type
from ..unit import Unit
from . import operands
from .operands import CONDITION, CONDITIONS, LANE, MEMORY, VECTOR
from .values import Values

_FILE = Const(REF, REGISTER_FILE)

# The comparison of left with right that each condition is: without a borrow, and with one.
_COMPARISONS = {
    "CS": (ops.UINT_GE, ops.UINT_GT),
    "CC": (ops.UINT_LT, ops.UINT_LE),
    "GE": (ops.INT_GE, ops.INT_GT),
    "LT": (ops.INT_LT, ops.INT_LE),
}
_WITHOUT_BORROW = {
    "EQ": ops.INT_EQ,
    "NE": ops.INT_NE,
    "HI": ops.UINT_GT,
    "LS": ops.UINT_LE,
    "GT": ops.INT_GT,
    "LE": ops.INT_LE,
}


def load_word(b: Builder, offset: Operand, type: Type = I64) -> Operand:
    """The word at a byte offset in the register file."""
    return b.call(ops.LOAD[type], _FILE, offset)


def store_word(b: Builder, offset: Operand, value: Operand) -> None:
    """Writes the word at a byte offset in the register file."""
    b.call(ops.STORE[value.type], _FILE, offset, value)


class Jump(NamedTuple):
    """What an effect returns if it may send control elsewhere."""

    target: Operand
    condition: Operand = TRUE


class State(Protocol):
    """Where the registers are, and how the constants of an instruction are known. Operands go by their position."""

    values: Values

    def get(self, word: int) -> Operand:
        """A word of the register file."""

    def set(self, word: int, value: Operand) -> None:
        """Writes a word of the register file."""

    def get_named(self, position: int, lane: int) -> Operand:
        """The register that an operand names, or the base of its address. `lane` counts words from there."""

    def set_named(self, position: int, lane: int, value: Operand) -> None:
        """Writes the register that an operand names."""

    def number(self, position: int) -> Operand:
        """The constant in an operand."""

    def next_index(self) -> Operand:
        """The index of the following instruction."""


class Core:
    """Builds the IR of one instruction. Operands go by their position.

    An effect may look only at the kinds of the operands, at conditions and at a SYS number, so like instructions can
    share code. `borrows` says whether any instruction of the program sets the flags with a carry.
    """

    def __init__(self, unit: Unit, state: State, written: Sequence[operands.Operand], borrows: bool) -> None:
        self.unit = unit
        self.state = state
        self.operands = written
        self.values = state.values
        self.b = state.values.b
        self.op = state.values.op
        self._borrows = borrows

    def kind(self, position: int) -> int:
        """The kind of an operand."""
        return self.operands[position].kind

    def runtime(self, name: str, *args: Operand) -> Operand:
        """Calls an export of the runtime."""
        return self.b.call(self.unit.require(name), *args)

    def source(self, position: int, only_if: Operand = TRUE) -> Operand:
        """An operand as an integer. Unless `only_if` holds, the value is of no use, and reading it cannot fail."""
        kind = self.kind(position)
        if kind == MEMORY:
            return self.values.load(self.values.select(only_if, self.address(position), integer(0)))
        if kind in (VECTOR, LANE):
            return self.op(ops.FLOAT_TRUNCATE, self.lane(position))
        if kind == CONDITION:
            return self.op(ops.BOOL_TO_INT, self.condition(position))
        return self.state.get_named(position, 0) if kind == operands.REGISTER else self.state.number(position)

    def address(self, position: int) -> Operand:
        """The address that a memory operand names. Any other operand gives its value."""
        if self.kind(position) == MEMORY:
            return self.op(ops.INT_ADD, self.state.get_named(position, 0), self.state.number(position))
        return self.source(position)

    def lane(self, position: int, lane: int = 0) -> Operand:
        """A float of a vector register."""
        return self.state.get_named(position, lane)

    def write(self, position: int, value: Operand, lane: int = 0) -> None:
        """Writes the register that an operand names."""
        self.state.set_named(position, lane, value)

    def jump(self, position: int, condition: Operand = TRUE) -> Jump:
        """A jump to the index in an operand."""
        return Jump(self.source(position, condition), condition)

    def push(self, value: Operand) -> None:
        """Pushes a word, and fails if the stack meets the heap."""
        top = self.op(ops.INT_SUB, self.state.get(STACK_REGISTER), WORD)
        if self.values.is_new("collision", top):
            self.b.fail_if(self.op(ops.UINT_LT, top, load_word(self.b, integer(GUARD_LINE * WORD))), "collision")
        self.values.store(top, value)
        self.state.set(STACK_REGISTER, top)

    def pop(self) -> Operand:
        """Pops a word, and fails if the stack is empty."""
        top = self.state.get(STACK_REGISTER)
        if self.values.is_new("underflow", top):
            self.b.fail_if(self.op(ops.UINT_GE, top, load_word(self.b, integer(STACK_START * WORD))), "underflow")
        value = self.values.load(top)
        self.state.set(STACK_REGISTER, self.op(ops.INT_ADD, top, WORD))
        return value

    def set_flags(self, left: Operand, right: Operand, borrow: Operand | None = None) -> None:
        """Sets the flags to those of `left - right - borrow`."""
        self.state.set(FLAGS_LEFT, left)
        self.state.set(FLAGS_RIGHT, right)
        if self._borrows:
            self.state.set(FLAGS_BORROW, borrow or integer(0))

    def condition(self, position: int) -> Operand:
        """Whether the condition in an operand holds."""
        return self.holds(CONDITIONS[self.operands[position].value])

    def holds(self, name: str) -> Operand:
        """Whether a condition such as `GE` holds."""
        if name in ("AL", "NV"):
            return TRUE if name == "AL" else FALSE
        op, left, right = self.op, self.state.get(FLAGS_LEFT), self.state.get(FLAGS_RIGHT)
        borrow = self.state.get(FLAGS_BORROW) if self._borrows else integer(0)
        is_plain = type(borrow) is Const and not borrow.value
        if name in _COMPARISONS:
            plain, borrowed = _COMPARISONS[name]
            if is_plain:
                return op(plain, left, right)
            return self.values.select(op(ops.INT_NE, borrow, 0), op(borrowed, left, right), op(plain, left, right))
        if is_plain and name in _WITHOUT_BORROW:
            return op(_WITHOUT_BORROW[name], left, right)
        if CONDITIONS.index(name) % 2:  # Each odd condition is the opposite of the one before.
            return op(ops.BOOL_NOT, self.holds(CONDITIONS[CONDITIONS.index(name) - 1]))
        result = op(ops.INT_SUB, op(ops.INT_SUB, left, right), borrow)
        if name in ("HI", "GT"):
            return op(ops.BOOL_AND, self.holds("CS" if name == "HI" else "GE"), op(ops.INT_NE, result, 0))
        if name == "VS":
            return op(ops.INT_LT, op(ops.INT_AND, op(ops.INT_XOR, left, right), op(ops.INT_XOR, left, result)), 0)
        return op(ops.INT_EQ if name == "EQ" else ops.INT_LT, result, 0)
