"""What instructions do, as builders of IR. The table in `instructions.py` gives each instruction its effect.

An *effect* emits one instruction through a `Core`, which is called `m` for machine. A *formula* makes a value from
others, and `assigns` or `updates` turns it into an effect. Many functions here make an effect for a whole family.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from ...abi.layout import WORD
from ...ir import ops
from ...ir.intrinsics import Intrinsic
from ...ir.model import TRUE, Const, Operand, integer
from ...ir.types import F64
from .core import Core, Jump
from .operands import CONDITION, FLOAT, LANE, MEMORY, REGISTER, STRING, VECTOR

Effect = Callable[[Core], Jump | None]
Formula = Callable[..., Operand]  # Of the core and some values.

_SINGLE = 4


def _formula(formula: Intrinsic | Formula) -> Formula:
    """An operation of the IR will do for a formula."""
    return (lambda m, *values: m.op(formula, *values)) if isinstance(formula, Intrinsic) else formula


def updates(formula: Intrinsic | Formula) -> Effect:
    """The first operand becomes the formula of all the operands."""
    return lambda m: m.write(0, _formula(formula)(m, *map(m.source, range(len(m.operands)))))


def assigns(formula: Intrinsic | Formula) -> Effect:
    """The first operand becomes the formula of the others."""
    return lambda m: m.write(0, _formula(formula)(m, *map(m.source, range(1, len(m.operands)))))


def incremented(m: Core, value: Operand) -> Operand:
    """`value + 1`."""
    return m.op(ops.INT_ADD, value, 1)


def decremented(m: Core, value: Operand) -> Operand:
    """`value - 1`."""
    return m.op(ops.INT_SUB, value, 1)


def negated(m: Core, value: Operand) -> Operand:
    """`-value`."""
    return m.op(ops.INT_SUB, 0, value)


def with_second_inverted(operation: Intrinsic) -> Formula:
    """The operation of the first value and the inverse of the second."""
    return lambda m, first, second: m.op(operation, first, inverse(m, second))


def low_bits(bits: int) -> Formula:
    """The low bits, extended with zeros."""
    return lambda m, value: m.op(ops.INT_AND, value, (1 << bits) - 1)


def leading_sign_bits(m: Core, value: Operand) -> Operand:
    """How many bits below the sign repeat it."""
    sign = m.op(ops.INT_SHR, value, 63)
    return m.op(ops.INT_SUB, m.op(ops.INT_CLZ, m.op(ops.INT_XOR, value, sign)), 1)


def nothing(m: Core) -> None:
    """No effect."""
    pass


def same(m: Core, value: Operand) -> Operand:
    """The value itself."""
    return value


def inverse(m: Core, value: Operand) -> Operand:
    """`~value`."""
    return m.op(ops.INT_XOR, value, -1)


def truth_of(comparison: Intrinsic) -> Formula:
    """1 if the comparison holds, else 0."""
    return lambda m, left, right: m.op(ops.BOOL_TO_INT, m.op(comparison, left, right))


def signed(bits: int) -> Formula:
    """The low bits, extended by their sign."""
    return lambda m, value: m.op(ops.INT_SHR, m.op(ops.INT_SHL, value, 64 - bits), 64 - bits)


def upper_immediate(m: Core, value: Operand) -> Operand:
    """The low 20 bits, moved up by 12."""
    return m.op(ops.INT_SHL, m.op(ops.INT_AND, value, 0xFFFFF), 12)


def rotated(m: Core, value: Operand, count: Operand) -> Operand:
    """The value, rotated right."""
    return m.op(ops.INT_OR, m.op(ops.UINT_SHR, value, count), m.op(ops.INT_SHL, value, m.op(ops.INT_SUB, 0, count)))


def reversed_in(bits: int) -> Formula:
    """Reverses the order of the groups of that many bits."""

    def reverse(m: Core, value: Operand) -> Operand:
        for width in (width for width in (32, 16, 8, 4, 2, 1) if width >= bits):
            mask = (1 << 64) // ((1 << width) + 1)
            lower, upper = m.op(ops.INT_AND, value, mask), m.op(ops.INT_AND, m.op(ops.UINT_SHR, value, width), mask)
            value = m.op(ops.INT_OR, m.op(ops.INT_SHL, lower, width), upper)
        return value

    return reverse


def with_flags(adds: bool, carries: bool) -> Effect:
    """An addition or subtraction that sets the flags. `n + s + carry` is `n - ~s - (1 - carry)`."""

    def effect(m: Core) -> None:
        left, right = m.source(1), m.source(2)
        right = inverse(m, right) if adds else right
        borrow = m.op(ops.BOOL_TO_INT, m.holds("CC")) if carries else integer(int(adds))
        m.set_flags(left, right, borrow)
        m.write(0, m.op(ops.INT_SUB, m.op(ops.INT_SUB, left, right), borrow))

    return effect


def selects(otherwise: Formula) -> Effect:
    """The first operand becomes the second if the condition holds, and else that formula of the third."""

    def effect(m: Core) -> None:
        holds = m.condition(3)
        m.write(0, m.values.select(holds, m.source(1), otherwise(m, m.source(2, m.op(ops.BOOL_NOT, holds)))))

    return effect


def loads(width: int, extend: Formula = same) -> Effect:
    """Loads `width` bytes into the first operand."""
    return lambda m: m.write(0, extend(m, m.values.load(m.address(1), width)))


def stores(width: int) -> Effect:
    """Stores the low `width` bytes of the first operand."""
    return lambda m: m.values.store(m.address(1), m.source(0), width)


def load_pair(m: Core) -> None:
    """Loads two words, and only then writes the two registers."""
    address = m.address(2)
    for position, value in enumerate([m.values.load(m.op(ops.INT_ADD, address, offset)) for offset in (0, WORD)]):
        m.write(position, value)


def store_pair(m: Core) -> None:
    """Stores two registers side by side."""
    address = m.address(2)
    for position in (0, 1):
        m.values.store(m.op(ops.INT_ADD, address, WORD * position), m.source(position))


def jumps_if(condition: str) -> Effect:
    """Jumps if the flags meet a condition."""
    return lambda m: m.jump(0, m.holds(condition))


def compares(comparison: Intrinsic) -> Effect:
    """Jumps to the last operand if the first compares so with the second, or with 0."""

    def effect(m: Core) -> Jump:
        left = m.source(0)
        right = m.source(1) if len(m.operands) > 2 else integer(0)
        return m.jump(-1, m.op(comparison, left, right))

    return effect


def tests_bit(comparison: Intrinsic) -> Effect:
    """Jumps if one bit of a register compares so with 0."""

    def effect(m: Core) -> Jump:
        bit = m.op(ops.INT_AND, m.op(ops.UINT_SHR, m.source(0), m.source(1)), 1)
        return m.jump(2, m.op(comparison, bit, 0))

    return effect


def branch(m: Core) -> Jump:
    """`B`, which has no condition, or one on either side of its target."""
    if len(m.operands) == 1:
        return m.jump(0, TRUE)
    return m.jump(1, m.condition(0)) if m.kind(0) == CONDITION else m.jump(0, m.condition(1))


def call(m: Core) -> Jump:
    """Pushes the next index, and jumps."""
    m.push(m.state.next_index())
    return m.jump(0)


def jump_and_link(m: Core) -> Jump:
    """Jumps, and puts the next index in a register."""
    jump = m.jump(1)
    m.write(0, m.state.next_index())
    return jump


def jump_and_link_register(m: Core) -> Jump:
    """Jumps to the sum of the operands. If a second register is named, the first gets the next index."""
    links = len(m.operands) > 1 and m.kind(1) in (REGISTER, MEMORY)
    parts = [m.address(position) for position in range(1 if links else 0, len(m.operands))]
    target = reduce(lambda base, offset: m.op(ops.INT_ADD, base, offset), parts)
    if links:
        m.write(0, m.state.next_index())
    return Jump(target)


def output(m: Core) -> None:
    """Prints an operand as its kind asks."""
    if m.kind(0) in (VECTOR, LANE):
        m.runtime("output#write_float", m.lane(0))
    elif m.kind(0) == FLOAT:
        m.runtime("output#write_float", m.op(ops.BITS_TO_FLOAT, m.source(0)))
    else:
        m.runtime("ucpu#console#print_string" if m.kind(0) == STRING else "ucpu#console#print_word", m.source(0))


def in_lanes(operation: Intrinsic, count: int, zero_divisor: str = "") -> Effect:
    """A float operation in the first `count` lanes. `zero_divisor` names the fault for a 0 in the last operand."""

    def effect(m: Core) -> None:
        sources = [[m.lane(position, lane) for position in range(1, len(m.operands))] for lane in range(count)]
        if zero_divisor:
            for _, divisor in sources:
                m.b.fail_if(m.op(ops.FLOAT_EQ, divisor, Const(F64, 0.0)), zero_divisor)
        for lane, values in enumerate(sources):
            m.write(0, m.op(operation, *values), lane)

    return effect


def compare_floats(m: Core) -> None:
    """Finds integers with the same flags: 0 - 1 for less, 0 - 0 for equal, 1 - 0 for greater, 1 - -1 for a NaN."""
    x, y = m.lane(0), m.lane(1)
    above, is_less = m.op(ops.BOOL_NOT, m.op(ops.FLOAT_LE, x, y)), m.op(ops.FLOAT_LT, x, y)
    unless_less = m.values.select(m.op(ops.FLOAT_GE, x, y), integer(0), integer(-1))
    m.set_flags(m.op(ops.BOOL_TO_INT, above), m.values.select(is_less, integer(1), unless_less))


def convert(m: Core) -> None:
    """An integer to a float or back, as the kinds of the operands ask."""
    m.write(0, m.op(ops.INT_TO_FLOAT, m.source(1)) if m.kind(0) == VECTOR else m.source(1))


def loads_singles(count: int) -> Effect:
    """Loads 4-byte floats into the first `count` lanes."""

    def effect(m: Core) -> None:
        address = m.address(1)
        m.values.reference(address, _SINGLE * count, writing=False)
        for lane in range(count):
            bits = m.values.load(m.op(ops.INT_ADD, address, _SINGLE * lane), _SINGLE)
            m.write(0, m.op(ops.FLOAT_OF_SINGLE_BITS, bits), lane)

    return effect


def stores_singles(count: int) -> Effect:
    """Stores the first `count` lanes as 4-byte floats."""

    def effect(m: Core) -> None:
        address = m.address(1)
        m.values.reference(address, _SINGLE * count, writing=True)
        for lane in range(count):
            m.values.store(
                m.op(ops.INT_ADD, address, _SINGLE * lane), m.op(ops.FLOAT_SINGLE_BITS, m.lane(0, lane)), _SINGLE
            )

    return effect
