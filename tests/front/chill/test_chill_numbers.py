"""Arithmetic against Python's, on values whose types the compiler cannot know."""

import math
import operator
import random
from fractions import Fraction

import pytest

import cinbox


def remainder(a, b):
    return math.fmod(a, b) if isinstance(a, float) else a - math.trunc(a / b) * b


def divide(a, b):
    return (
        a / b if b or not isinstance(a, float) else math.copysign(math.inf, a) * math.copysign(1, b) if a else math.nan
    )


OPERATORS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": divide, "mod": operator.mod, "rem": remainder},
    **{"<": operator.lt, ">=": operator.ge, "=": operator.eq},
}


def number(chance):
    def whole():
        return max(
            -(2**63),
            min(
                chance.choice([-1, 1]) * 2 ** chance.choice([0, 3, 31, 32, 53, 62, 63]) + chance.randint(-2, 2),
                2**63 - 1,
            ),
        )

    kind = chance.randrange(4)
    return (
        whole()
        if kind < 2
        else Fraction(whole(), abs(whole()) % 2**63 or 1)
        if kind == 2
        else whole() / chance.choice([3, 1e-200, 1e300])
    )


def expected(function, a, b):
    convert = float if float in (type(a), type(b)) else Fraction
    if not b and function in (operator.mod, remainder) or not b and function is divide and convert is Fraction:
        return "Division by zero"
    result = function(convert(a), convert(b))
    if not isinstance(result, Fraction):
        return repr(result)
    if not -(2**63) <= result.numerator < 2**63 or result.denominator >= 2**63:
        return "Integer overflow"
    return repr(result.numerator if result.denominator == 1 else result)


@pytest.fixture(scope="module")
def vm():
    source = "".join(f"(defunc do{name} [a b] ({name} a b))" for name in OPERATORS)
    return cinbox.VM(cinbox.compile(source + "(defunc reread [n] (->Number (->String n)))", language="chill"))


@pytest.mark.parametrize("name", OPERATORS)
def test_operator(vm, name):
    chance = random.Random(name)
    for _ in range(1500):
        a, b = number(chance), number(chance)
        try:
            result = repr(vm.call(f"do{name}", a, b))
        except cinbox.RunError as error:
            result = error.message
        assert result == expected(OPERATORS[name], a, b), (a, b)


def test_numbers_read_back(vm):
    chance = random.Random(1)
    for value in (number(chance) for _ in range(1000)):
        assert vm.call("reread", value) == value
