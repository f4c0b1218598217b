"""The arithmetic that CMS states for each of its types, against Python's own integers."""

import math
import operator

import pytest

import cinbox
from cinbox.front.cms.types import INTEGERS

FLOATS = [0.0, -0.9, 127.5, -129.0, 2.0**31, 2.0**63, 1.5 * 2.0**63, 1e30, -1e30, math.inf, math.nan]
COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}


def edges(type):
    return sorted({0, 1, 3, type.bits + 1, type.most, type.most - 1, type.least, type.least // 2, type.most // 2 + 1})


def wrap(type, value):
    return (value - type.least) % (1 << type.bits) + type.least


def truncated(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def calls_and_results(type):
    binary = {
        **{"+": operator.add, "-": operator.sub, "*": operator.mul, "and": operator.and_, "or": operator.or_},
        **{"xor": operator.xor, "<<": lambda a, b: a << b % type.bits, ">>": lambda a, b: a >> b % type.bits},
        **{"/": truncated, "%": lambda a, b: a - b * truncated(a, b)},
    }
    values = edges(type) + [-1] * type.signed
    for a in values:
        for b in values:
            for name, function in binary.items():
                if b or name not in "/%":
                    yield f"{type}#{name}, {a} {b}", wrap(type, function(a, b))
            for name, function in COMPARISONS.items():
                yield f"{type}#{name}, {a} {b}", "FT"[function(a, b)]
        yield from ((f"{type}#neg, {a}", wrap(type, -a)), (f"{type}#not, {a}", wrap(type, ~a)))
        yield from ((f"{type}#->{other.name[4:]}, {a}", wrap(other, a)) for other in INTEGERS)
        yield from ((f"{type}#->float64, {a}", float(a)), (f"{type}#->bool, {a}", "FT"[bool(a)]))
    for x in FLOATS:
        spelled = x if math.isfinite(x) else f"cms#float64#{x}"
        yield f"cms#float64#->{type.name[4:]}, {spelled}", 0 if x != x else int(max(type.least, min(x, type.most)))


@pytest.mark.parametrize("type", INTEGERS, ids=str)
def test_integer_type(type):
    calls, results = zip(*calls_and_results(type), strict=True)
    lines = "".join(f"    call %1, {call}\n    call %0, Chill#Core#println, %1\n" for call in calls)
    program = cinbox.compile(".func main\n    .dyvarb 1\n" + lines, language="cms", cache=False, lazy=True)
    printed = program.run().stdout.decode().split()
    assert dict(zip(calls, printed, strict=True)) == dict(zip(calls, map(str, results), strict=True))
