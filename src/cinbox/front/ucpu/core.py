"""What the instruction table builds its effects from: the operands of one instruction, the flags and the stack."""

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
_COMPARISONS = {"CS": ("u>=", "u>"), "CC": ("u<", "u<="), "GE": (">=", ">"), "LT": ("<", "<=")}
_WITHOUT_BORROW = {"EQ": "=", "NE": "!=", "HI": "u>", "LS": "u<=", "GT": ">", "LE": "<="}


def load_word(b: Builder, offset: Operand, type: Type = I64) -> Operand:
    return b.call(ops.LOAD[type], _FILE, offset)


def store_word(b: Builder, offset: Operand, value: Operand) -> None:
    b.call(ops.STORE[value.type], _FILE, offset, value)


class Jump(NamedTuple):
    target: Operand
    condition: Operand = TRUE


class State(Protocol):
    """Where the registers are, and how the constants of an instruction are known. Operands go by their position."""

    values: Values

    def get(self, word: int) -> Operand: ...
    def set(self, word: int, value: Operand) -> None: ...
    def get_named(self, position: int, lane: int) -> Operand: ...
    def set_named(self, position: int, lane: int, value: Operand) -> None: ...
    def number(self, position: int) -> Operand: ...
    def next_index(self) -> Operand: ...


class Core:
    """It reads only the kinds of the operands, the conditions and a SYS number, so like instructions can share code.

    `borrows` says whether any instruction of the program sets the flags with a carry.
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
        return self.operands[position].kind

    def runtime(self, name: str, *args: Operand) -> Operand:
        return self.b.call(self.unit.require(name), *args)

    def source(self, position: int, only_if: Operand = TRUE) -> Operand:
        """Unless `only_if` holds, the value is of no use, and reading it cannot fail."""
        kind = self.kind(position)
        if kind == MEMORY:
            return self.values.load(self.values.select(only_if, self.address(position), integer(0)))
        if kind in (VECTOR, LANE):
            return self.values.call(ops.FLOAT_TRUNCATE, self.lane(position))
        if kind == CONDITION:
            return self.op("->int64", self.condition(position))
        return self.state.get_named(position, 0) if kind == operands.REGISTER else self.state.number(position)

    def address(self, position: int) -> Operand:
        if self.kind(position) == MEMORY:
            return self.op("+", self.state.get_named(position, 0), self.state.number(position))
        return self.source(position)

    def lane(self, position: int, lane: int = 0) -> Operand:
        return self.state.get_named(position, lane)

    def write(self, position: int, value: Operand, lane: int = 0) -> None:
        self.state.set_named(position, lane, value)

    def jump(self, position: int, condition: Operand = TRUE) -> Jump:
        return Jump(self.source(position, condition), condition)

    def push(self, value: Operand) -> None:
        top = self.op("-", self.state.get(STACK_REGISTER), WORD)
        if self.values.is_new("collision", top):
            self.b.fail_if(self.op("u<", top, load_word(self.b, integer(GUARD_LINE * WORD))), "collision")
        self.values.store(top, value)
        self.state.set(STACK_REGISTER, top)

    def pop(self) -> Operand:
        top = self.state.get(STACK_REGISTER)
        if self.values.is_new("underflow", top):
            self.b.fail_if(self.op("u>=", top, load_word(self.b, integer(STACK_START * WORD))), "underflow")
        value = self.values.load(top)
        self.state.set(STACK_REGISTER, self.op("+", top, WORD))
        return value

    def set_flags(self, left: Operand, right: Operand, borrow: Operand | None = None) -> None:
        """To those of `left - right - borrow`."""
        self.state.set(FLAGS_LEFT, left)
        self.state.set(FLAGS_RIGHT, right)
        if self._borrows:
            self.state.set(FLAGS_BORROW, borrow or integer(0))

    def condition(self, position: int) -> Operand:
        return self.holds(CONDITIONS[self.operands[position].value])

    def holds(self, name: str) -> Operand:
        if name in ("AL", "NV"):
            return TRUE if name == "AL" else FALSE
        op, left, right = self.op, self.state.get(FLAGS_LEFT), self.state.get(FLAGS_RIGHT)
        borrow = self.state.get(FLAGS_BORROW) if self._borrows else integer(0)
        is_plain = type(borrow) is Const and not borrow.value
        if name in _COMPARISONS:
            plain, borrowed = _COMPARISONS[name]
            if is_plain:
                return op(plain, left, right)
            return self.values.select(op("!=", borrow, 0), op(borrowed, left, right), op(plain, left, right))
        if is_plain and name in _WITHOUT_BORROW:
            return op(_WITHOUT_BORROW[name], left, right)
        if CONDITIONS.index(name) % 2:  # Each odd condition is the opposite of the one before.
            return op("not", self.holds(CONDITIONS[CONDITIONS.index(name) - 1]))
        result = op("-", op("-", left, right), borrow)
        if name in ("HI", "GT"):
            return op("and", self.holds("CS" if name == "HI" else "GE"), op("!=", result, 0))
        if name == "VS":
            return op("<", op("and", op("xor", left, right), op("xor", left, result)), 0)
        return op("=" if name == "EQ" else "<", result, 0)
