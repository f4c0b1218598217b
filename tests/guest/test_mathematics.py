"""The runtime's mathematics against exact values: the bound of 1 ulp, exact cases and special values."""

import itertools
import math
import random
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy
import pytest

import cinbox

UNARY = ["log", "log2", "log10", "exp", "asin", "acos", "atan"]
BINARY = ["pow", "atan2", "hypot"]
MAGNITUDES = [0.0, 5e-324, 0.5, 1.0, 2.0, 3.0, 2.0**53 + 2, 1e19, 1e308, math.inf]
EDGES = [*MAGNITUDES, *(-each for each in MAGNITUDES), math.nan]


@pytest.fixture(scope="module")
def call():
    lines = [f"function of_{name}(float x) -> float {{ return {name}(x) }}" for name in UNARY]
    lines += [f"function of_{name}(float x, float y) -> float {{ return {name}(x, y) }}" for name in BINARY]
    lines.append("function of_gcd(int a, int b) -> int { return gcd(a, b) }")
    with cinbox.VM(cinbox.compile("\n".join(lines), cache=False)) as vm:
        yield lambda name, *arguments: vm.call(f"of_{name}", *arguments)


def arctangent(x):
    for _ in range(4):  # Each turn halves the angle.
        x /= 1 + (1 + x * x).sqrt()
    return 16 * sum((-1) ** n * x ** (2 * n + 1) / (2 * n + 1) for n in range(20))


def angle(y, x):
    return 2 * arctangent(y / (x + length(x, y)) if x > 0 else (length(x, y) - x) / y)


def length(x, y):
    return (x * x + y * y).sqrt()


EXACT = {
    "log": Decimal.ln,
    "log2": lambda x: x.ln() / Decimal(2).ln(),
    "log10": Decimal.log10,
    "exp": Decimal.exp,
    "asin": lambda x: angle(x, (1 - x * x).sqrt()),
    "acos": lambda x: angle((1 - x * x).sqrt(), x),
    "atan": arctangent,
    "atan2": angle,
    "hypot": length,
    "pow": lambda x, y: (+x) ** y,
}


def arguments_for(name, chance):
    sign = chance.choice([-1, 1])
    any_size = math.ldexp(chance.uniform(1, 2), chance.randint(-1074, 1022))
    small = chance.uniform(0.5, 1) * 2.0 ** -chance.randint(1, 50)
    positive = chance.choice([any_size, 1 + sign * small, chance.uniform(0, 4), chance.uniform(0.95, 1.05)])
    if name.startswith("log"):
        return [positive]
    if name == "exp":
        return [chance.choice([chance.uniform(-745, 709.7), sign * small, chance.uniform(-3, 3)])]
    if name in ("asin", "acos"):
        return [sign * chance.choice([chance.random(), small, 1 - small, min(any_size, 0.7)])]
    if name == "atan":
        return [sign * positive]
    if name == "pow":
        exponent = chance.uniform(-744, 709) / math.log(positive)
        moderate = chance.uniform(-9, 9), chance.randint(-70, 70)
        return chance.choice([(positive, exponent), (sign * positive, float(int(exponent))), moderate])
    other = chance.choice([positive * chance.uniform(0.5, 2), positive * small, any_size]) or 1.0
    return chance.sample([sign * positive, chance.choice([-1, 1]) * other], 2)


@pytest.mark.parametrize("name", EXACT)
def test_results_are_rounded_almost_correctly(call, name):
    chance = random.Random(name)
    for _ in range(600):
        arguments = arguments_for(name, chance)
        with localcontext(prec=60):
            exact = EXACT[name](*map(Decimal, arguments))
            error = abs(Decimal(call(name, *arguments)) - exact) / Decimal(math.ulp(float(exact)))
        is_subnormal = abs(exact) < 2.0**-1022  # Such a result is rounded twice.
        assert error < (0.76 if is_subnormal else 0.53), arguments


EXACT_CASES = [
    *(("log2", [2.0**n], n) for n in range(-1074, 1024)),
    *(("log10", [float(10**n)], n) for n in range(23)),
    *(("pow", [2, n], 2.0**n) for n in range(-1074, 1024)),
    *(("pow", [base, n], float(Fraction(base) ** n)) for base in (-3, 1.5, 7, 10, 0.75) for n in range(64)),
    *(("pow", [root**4, n / 4], root**n) for root in range(2, 40) for n in range(1, 10)),
    *(("hypot", [3 * 2.0**n, 4 * 2.0**n], 5 * 2.0**n) for n in range(-1074, 1021, 7)),
    *(("hypot", [n * n - 1, 2 * n], n * n + 1) for n in range(2, 90_000_000, 499_979)),
    ("log", [1], 0),
    ("exp", [0], 1),
    ("exp", [1], math.e),
    ("acos", [1], 0),
    ("acos", [-1], math.pi),
    ("atan", [1], math.pi / 4),
]


def test_exact_results(call):
    assert [case for case in EXACT_CASES if call(case[0], *case[1]) != case[2]] == []


NUMPY_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2", "pow": "float_power"}


@pytest.mark.parametrize("name", EXACT)
def test_special_values_follow_c99(call, name):
    for arguments in itertools.product(EDGES, repeat=1 if name in UNARY else 2):
        with numpy.errstate(all="ignore"):
            wanted = float(getattr(numpy, NUMPY_NAMES.get(name, name))(*arguments))
        found = call(name, *arguments)
        assert repr(found) == repr(wanted) or (wanted and math.isclose(found, wanted, rel_tol=1e-15)), arguments


def test_gcd(call):
    chance = random.Random(1)
    numbers = [0, 1, -1, 2**62, 2**63 - 1, *(chance.randint(-(2**40), 2**40) * 6**n for n in range(9) for _ in "abc")]
    for a, b in [*itertools.product(numbers, numbers), *((-(2**63), each) for each in numbers[1:])]:
        assert call("gcd", a, b) == math.gcd(a, b)
    with pytest.raises(cinbox.RunError, match="Integer overflow"):
        call("gcd", -(2**63), 0)
