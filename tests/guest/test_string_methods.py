"""The methods of strings, `chr`, `ord` and the parsers of numbers, against Python on seeded texts."""

import random
import re

import pytest

import cinbox

PIECES = [
    "a",
    "b",
    "ab",
    ",",
    ",,",
    " ",
    "\t",
    "\n",
    "\r\n",
    "\r",
    "\x1c",
    "\xa0",
    "\u2003",
    "é",
    "中",
    "😀",
    "a long run",
]


def listed(texts):
    return "[" + ", ".join('"' + text.replace("\n", r"\n").replace("\t", r"\t") + '"' for text in texts) + "]"


# Each is an expression of the strings s and t, with its type and what Python gives.
CASES = {
    "s.contains(t)": ("bool", lambda s, t: t in s),
    "s.starts_with(t)": ("bool", str.startswith),
    "s.ends_with(t)": ("bool", str.endswith),
    's.replace(t + "a", t)': ("string", lambda s, t: s.replace(t + "a", t)),
    "s.repeat(t.length - 2)": ("string", lambda s, t: s * (len(t.encode()) - 2)),
    'f"{s.split()}"': ("string", lambda s, t: listed(s.split())),
    'f"{s.split(",")}"': ("string", lambda s, t: listed(s.split(","))),
    'f"{s.split("," + t)}"': ("string", lambda s, t: listed(s.split("," + t))),
    'f"{s.lines()}"': ("string", lambda s, t: listed(re.split("\r?\n", re.sub(r"\r?\n\Z", "", s)) if s else [])),
    "s.chars().join(t)": ("string", lambda s, t: t.join(s)),
    'ord(s + "x")': ("int", lambda s, t: ord((s + "x")[0])),
    'chr(ord(s + "x"))': ("string", lambda s, t: (s + "x")[0]),
}


@pytest.fixture(scope="module")
def vm():
    lines = [
        f"function case{number}(string s, string t) -> {type} {{ return {code} }}"
        for number, (code, (type, _)) in enumerate(CASES.items())
    ]
    with cinbox.VM(cinbox.compile("\n".join(lines), cache=False)) as vm:
        yield vm


@pytest.mark.parametrize(("number", "code"), [*enumerate(CASES)])
def test_methods_agree_with_python(vm, number, code):
    chance = random.Random(number)
    for _ in range(1000):
        s, t = ("".join(chance.choices(PIECES, k=chance.randint(0, most))) for most in (14, 2))
        assert vm.call(f"case{number}", s, t) == CASES[code][1](s, t), (s, t)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("chr(0)", "No character has the code 0"),
        ("chr(0xD800)", "No character has the code"),
        ("chr(0x110000)", "No character has the code"),
        ('ord("")', "the string is empty"),
        ('"a".replace("", "b")', "empty string"),
        ('"ab".repeat(INT_MAX)', "Heap exhausted"),
        ('parse_int("9223372036854775808")', "expected a number"),
        ('parse_int("1.5")', 'expected a number, found "1.5"'),
        ('parse_float("")', "expected a number"),
        ('parse_float("1", 2, 3)', "expects 2 arguments"),
        ('"a".contains(1)', "expected string"),
        ('"a".upper()', r"write upper\(s\)"),
        ('"a".startswith("a")', "did you mean starts_with"),
        ('"a".length()', "without brackets"),
    ],
)
def test_errors(run_main, expression, message):
    with pytest.raises(cinbox.Error, match=message):
        run_main(f"print({expression})")
