"""The effects of instructions, as builders of IR. instructions.py gives each instruction its own."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from ...abi.layout import WORD
from ...ir import ops
from ...ir.model import TRUE, Const, Operand, integer
from ...ir.types import F64
from .core import Core, Jump
from .operands import CONDITION, FLOAT, LANE, MEMORY, REGISTER, STRING, VECTOR

Effect = Callable[[Core], Jump | None]
Formula = Callable[..., Operand]  # Of the core and some values.

_SINGLE = 4


def _formula(formula: str | Formula) -> Formula:
    """The name of an intrinsic will do for a formula."""
    return (lambda m, *values: m.op(formula, *values)) if isinstance(formula, str) else formula


def updates(formula: str | Formula) -> Effect:
    """The first operand becomes the formula of all the operands."""
    return lambda m: m.write(0, _formula(formula)(m, *map(m.source, range(len(m.operands)))))


def assigns(formula: str | Formula) -> Effect:
    """The first operand becomes the formula of the others."""
    return lambda m: m.write(0, _formula(formula)(m, *map(m.source, range(1, len(m.operands)))))


def nothing(m: Core) -> None:
    pass


def same(m: Core, value: Operand) -> Operand:
    return value


def inverse(m: Core, value: Operand) -> Operand:
    return m.op("xor", value, -1)


def truth_of(comparison: str) -> Formula:
    return lambda m, left, right: m.op("->int64", m.op(comparison, left, right))


def signed(bits: int) -> Formula:
    return lambda m, value: m.op(">>", m.op("<<", value, 64 - bits), 64 - bits)


def upper_immediate(m: Core, value: Operand) -> Operand:
    return m.op("<<", m.op("and", value, 0xFFFFF), 12)


def rotated(m: Core, value: Operand, count: Operand) -> Operand:
    return m.op("or", m.op(">>>", value, count), m.op("<<", value, m.op("-", 0, count)))


def reversed_in(bits: int) -> Formula:
    """Reverses the order of the groups of that many bits."""

    def reverse(m: Core, value: Operand) -> Operand:
        for width in (width for width in (32, 16, 8, 4, 2, 1) if width >= bits):
            mask = (1 << 64) // ((1 << width) + 1)
            lower, upper = m.op("and", value, mask), m.op("and", m.op(">>>", value, width), mask)
            value = m.op("or", m.op("<<", lower, width), upper)
        return value

    return reverse


def with_flags(adds: bool, carries: bool) -> Effect:
    """`n + s + carry` is `n - ~s - (1 - carry)`."""

    def effect(m: Core) -> None:
        left, right = m.source(1), m.source(2)
        right = inverse(m, right) if adds else right
        borrow = m.op("->int64", m.holds("CC")) if carries else integer(int(adds))
        m.set_flags(left, right, borrow)
        m.write(0, m.op("-", m.op("-", left, right), borrow))

    return effect


def selects(otherwise: Formula) -> Effect:
    def effect(m: Core) -> None:
        holds = m.condition(3)
        m.write(0, m.values.select(holds, m.source(1), otherwise(m, m.source(2, m.op("not", holds)))))

    return effect


def loads(width: int, extend: Formula = same) -> Effect:
    return lambda m: m.write(0, extend(m, m.values.load(m.address(1), width)))


def stores(width: int) -> Effect:
    return lambda m: m.values.store(m.address(1), m.source(0), width)


def load_pair(m: Core) -> None:
    address = m.address(2)
    for position, value in enumerate([m.values.load(m.op("+", address, offset)) for offset in (0, WORD)]):
        m.write(position, value)


def store_pair(m: Core) -> None:
    address = m.address(2)
    for position in (0, 1):
        m.values.store(m.op("+", address, WORD * position), m.source(position))


def jumps_if(condition: str) -> Effect:
    return lambda m: m.jump(0, m.holds(condition))


def compares(comparison: str) -> Effect:
    """Jumps to the last operand if the first compares so with the second, or with 0."""
    return lambda m: m.jump(-1, m.op(comparison, m.source(0), m.source(1) if len(m.operands) > 2 else 0))


def tests_bit(comparison: str) -> Effect:
    return lambda m: m.jump(2, m.op(comparison, m.op("and", m.op(">>>", m.source(0), m.source(1)), 1), 0))


def branch(m: Core) -> Jump:
    if len(m.operands) == 1:
        return m.jump(0, TRUE)
    return m.jump(1, m.condition(0)) if m.kind(0) == CONDITION else m.jump(0, m.condition(1))


def call(m: Core) -> Jump:
    m.push(m.state.next_index())
    return m.jump(0)


def jump_and_link(m: Core) -> Jump:
    jump = m.jump(1)
    m.write(0, m.state.next_index())
    return jump


def jump_and_link_register(m: Core) -> Jump:
    links = len(m.operands) > 1 and m.kind(1) in (REGISTER, MEMORY)
    parts = [m.address(position) for position in range(links, len(m.operands))]
    target = reduce(lambda base, offset: m.op("+", base, offset), parts)
    if links:
        m.write(0, m.state.next_index())
    return Jump(target)


def output(m: Core) -> None:
    if m.kind(0) in (VECTOR, LANE):
        m.runtime("output#write_float", m.lane(0))
    elif m.kind(0) == FLOAT:
        m.runtime("output#write_float", m.values.call(ops.BITS_TO_FLOAT, m.source(0)))
    else:
        m.runtime("ucpu#console#print_string" if m.kind(0) == STRING else "ucpu#console#print_word", m.source(0))


def in_lanes(name: str, count: int, zero_divisor: str = "") -> Effect:
    def effect(m: Core) -> None:
        sources = [[m.lane(position, lane) for position in range(1, len(m.operands))] for lane in range(count)]
        for values in sources if zero_divisor else ():
            m.b.fail_if(m.op("=", values[1], Const(F64, 0.0)), zero_divisor)
        for lane, values in enumerate(sources):
            m.write(0, m.op(name, *values), lane)

    return effect


def compare_floats(m: Core) -> None:
    """Finds integers with the same flags: 0 - 1 for less, 0 - 0 for equal, 1 - 0 for greater, 1 - -1 for a NaN."""
    x, y = m.lane(0), m.lane(1)
    above, is_less = m.op("not", m.op("<=", x, y)), m.op("<", x, y)
    unless_less = m.values.select(m.op(">=", x, y), integer(0), integer(-1))
    m.set_flags(m.op("->int64", above), m.values.select(is_less, integer(1), unless_less))


def convert(m: Core) -> None:
    m.write(0, m.op("->float64", m.source(1)) if m.kind(0) == VECTOR else m.source(1))


def loads_singles(count: int) -> Effect:
    def effect(m: Core) -> None:
        address = m.address(1)
        m.values.reference(address, _SINGLE * count, writing=False)
        for lane in range(count):
            bits = m.values.load(m.op("+", address, _SINGLE * lane), _SINGLE)
            m.write(0, m.values.call(ops.FLOAT_OF_SINGLE_BITS, bits), lane)

    return effect


def stores_singles(count: int) -> Effect:
    def effect(m: Core) -> None:
        address = m.address(1)
        m.values.reference(address, _SINGLE * count, writing=True)
        for lane in range(count):
            m.values.store(m.op("+", address, _SINGLE * lane), m.op("single_bits", m.lane(0, lane)), _SINGLE)

    return effect
