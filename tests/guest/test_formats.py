"""Format specs against Python's `format`, on seeded specs and values, and the errors of `f"..."`."""

import math
import random
import struct

import pytest

import cinbox

INTS = [0, 1, -1, 65, 999, 1000, -1000, 0x4E2D, 123456, 99999999, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.5, 1.5, 2.5, 0.125, 2.675, -0.001, 9.995, 99.5, 999999.5, 0.0001, 0.00009999999, 1e15, 1e16]
FLOATS += [
    2.0**52 - 0.5,
    1e22,
    1e23,
    5e-324,
    2.0**-1022 - 5e-324,
    1.7976931348623157e308,
    math.inf,
    -math.inf,
    math.nan,
]
STRINGS = ["", "a", "Ada", "héé", "中文😀", "a longer text", "eight ascii then é and more"]


def any_value(kind, chance):
    if kind == "string":
        return chance.choice(STRINGS)
    whole = chance.randint(-(2**63), 2**63 - 1) >> chance.randrange(64)
    if kind == "int":
        return chance.choice([whole, chance.choice(INTS)])
    any_bits = struct.unpack("d", chance.randbytes(8))[0]
    near_a_tie = (whole // 10 * 10 + 5) / 10 ** chance.randint(0, 12)
    return chance.choice([chance.choice(FLOATS), any_bits, near_a_tie, whole / 2 ** chance.randint(0, 70)])


def any_spec(chance):
    def sometimes(choices, share):
        return chance.choice(choices) if chance.random() < share else ""

    align = sometimes("<>^=", 0.5)
    fill = sometimes("*0 <é中😀", 0.5) if align else ""
    flags = sometimes("+- ", 0.3) + sometimes("z", 0.15) + sometimes("0", 0.3)
    width = sometimes(["1", "7", "12", "{w}", "{w}"], 0.8)
    precision = sometimes([".0", ".2", ".17", ".{p}", ".{p}"], 0.5)
    return fill + align + flags + width + sometimes(",", 0.3) + precision + sometimes("bcdefgosxX%", 0.85)


def python_accepts(kind, spec):
    try:
        format({"int": 1, "float": 1.0, "string": ""}[kind], spec.format(w=1, p=1))
    except ValueError:
        return False
    return True


@pytest.mark.parametrize("kind", ["int", "float", "string"])
def test_specs_agree_with_python(kind):
    chance, specs = random.Random(kind), []
    while len(specs) < 150:
        spec = any_spec(chance)
        is_usual_text = kind == "float" and "." not in spec and not spec.endswith(tuple("efg%"))
        if python_accepts(kind, spec) and not is_usual_text and not spec.endswith("c"):
            specs.append(spec)
    fields = "|".join(f"{{x:{spec}}}" for spec in specs)
    source = f'function show({kind} x, int w, int p) -> string {{ return f"{fields}" }}'
    with cinbox.VM(cinbox.compile(source, cache=False)) as vm:
        for _ in range(400):
            x, w = any_value(kind, chance), chance.randint(1, 30)
            p = chance.choice([chance.randint(0, 20)] * 19 + [chance.randint(0, 1100)])
            wanted = [(spec, format(x, spec.format(w=w, p=p))) for spec in specs]
            assert list(zip(specs, vm.call("show", x, w, p).split("|"), strict=True)) == wanted, (x, w, p)


def test_chill_agrees_with_python_and_refuses_what_it_does():
    chance = random.Random(5)
    with cinbox.VM(cinbox.compile("(defunc show [v spec] (format v spec))", language="chill", cache=False)) as vm:
        for _ in range(4000):
            value = any_value(chance.choice(["int", "float", "string"]), chance)
            spec = any_spec(chance).format(w=chance.randint(1, 30), p=chance.randint(0, 20))
            try:
                wanted = format(value, spec)
                wanted.encode()  # A surrogate is no character.
            except (ValueError, OverflowError):
                with pytest.raises(cinbox.RunError, match=r"the spec|No character"):
                    vm.call("show", value, spec)
            else:
                assert vm.call("show", value, spec) == wanted, (value, spec)


def test_specs_that_python_refuses_are_compile_errors():
    chance = random.Random(3)
    for _ in range(300):
        kind, spec = chance.choice(["int", "float", "string"]), any_spec(chance)
        source = f'function show({kind} x, int w, int p) {{ print(f"{{x:{spec}}}") }}'
        if not python_accepts(kind, spec):
            with pytest.raises(cinbox.CompileError, match="does not suit"):
                cinbox.compile(source, cache=False)


@pytest.mark.parametrize(
    ("literal", "text"),
    [
        ('f"{1234.5:,} {1e6:+} {-2.5:07} {1e999:6} {-1e999:<6}|"', "1,234.5 +1e+06 -0002.5   +Inf -Inf  |"),
        ('f"{true:6}{false:<6}{true:d} {true:.1f}"', "  truefalse 1 1.0"),
        ('f"{65:c}{0x4E2D:^3c}{0x1F600:03c}"', "A 中 00😀"),
        ('f"{7:{-3}}{7:{INT_MIN}}{7:}"', "777"),
        ("f\"{'}'} {':':c} {'\"':c} \\{\"", '125 : " {'),
        ('f"<{f"{f"{1:02}":>3}":*<4}>"', "< 01*>"),
        ('"a" + f"{1:2}" + 3 + f"{4.5}"', "a 134.5"),
        ('f"{1:300}{2:<900}".length', "1200"),
    ],
)
def test_text(run_main, literal, text):
    assert run_main(f'print({literal}); string kept = "" + {literal}; print(kept)') == text * 2


@pytest.mark.parametrize(
    ("literal", "message"),
    [
        ('f"{1"', "Expected '}' to close"),
        ('f"{1:5"', "Expected '}' to close"),
        ('f"a } b"', "Unexpected '}'"),
        ('f"{ }"', "Expected an expression"),
        ('f"{1 +}"', "found '}'"),
        ('f"{1 2}"', "Expected '}'"),
        ('f"{true ? 1 : 2}"', "needs brackets"),
        ('1 f"{2}"', "found a formatted string"),
        ('f"{1:5.}"', "Invalid format spec"),
        ('f"{1:#x}"', "Invalid format spec"),
        ('f"{1:' + "9" * 5000 + '}"', "too large"),
        ('f"{1:{"a"}}"', "expected int"),
        ('f"{missing}"', "Undefined variable"),
        ('f"{exit(0)}"', "found void"),
        ('f"open', "closing quote"),
        ('f"{' * 5000, "too deep"),
        ('f"{1.5:.{-1}f}"', "precision must be 0 or more"),
        ('f"{-1:c}"', "No character has the code -1"),
        ('f"{1:é>{INT_MAX}}"', "Heap exhausted"),
        ('f"{1:0{INT_MAX},.{INT_MAX}f}"', "Heap exhausted"),
    ],
    ids=lambda text: text[:30],
)
def test_errors(run_main, literal, message):
    with pytest.raises(cinbox.Error, match=message):
        run_main(f"print({literal})")
