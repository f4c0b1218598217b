"""`--similar`: what it is blind to, what it discounts, and where it finds the matches."""

import json
import re
import runpy
from pathlib import Path

import pytest

from cinbox.judge.records import Lines, Passage, SourceFile
from cinbox.judge.similarity import find_similar

ROOT = Path(__file__).parents[2]
CLASS = runpy.run_path(str(ROOT / "benchmarks/similar_class.py"))
ORIGINAL = """\
function digits(int n) -> int {
    int sum = 0
    while (n > 0) {
        sum += n % 10
        n = idiv(n, 10)
    }
    return sum
}

function main() {
    list<int> found
    for (int i = 0; i < 255; i++) {
        if (digits(i) == 7) found.push(i)
    }
    println(f"{found.length} numbers")
}
"""
DIGITS, MAIN = ORIGINAL.split("\n\n")
OTHER = (ROOT / "examples/queens.cin").read_text()
DISGUISES = {
    "names": ORIGINAL.replace("digits", "sqrt").replace("sum", "time").replace("found", "größe"),
    "one line": re.sub(r"(?<![{}\n])\n", ";", ORIGINAL).replace("\n", " "),
    "more lines": ORIGINAL.replace("(", "(\n").replace("+=", "+=\n").replace(" {\n", "\n{\n"),
    "braces": ORIGINAL.replace("found.push(i)", "{ found.push(i); }"),
    "comments": ORIGINAL.replace("\n", " // while (x)\n").replace("(", "(/* 1 */"),
    "order": MAIN + DIGITS,
    "literals": ORIGINAL.replace("255", "0xFF").replace(" numbers", " in {0} all").replace("int sum", "var sum"),
    "dead code": ORIGINAL.replace("{\n", '{\nint unused = 3\nif (false) print("x")\n') + OTHER,
    "a lost brace": ORIGINAL.replace("    }\n    return", "    return"),
}


def similar(sources, starter="", language="cin"):
    work = {name: [SourceFile(name, language, text)] for name, text in sources.items()}
    return find_similar(work, [SourceFile("starter", language, starter)])


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguise_hides_nothing(disguise):
    (pair,) = similar({"ann": ORIGINAL, "bob": DISGUISES[disguise]})
    assert pair.similarity == 1


@pytest.mark.parametrize(
    ("name", "language", "renamed"),
    [
        ("change.chl", "chill", "chances|known|throw"),
        ("calculator.cms", "cms", "binary|found|next"),
        ("primes.asm", "asm", "show|strike|next"),
    ],
)
def test_the_other_languages(name, language, renamed):
    original = (ROOT / "examples" / name).read_text()
    parts = re.split(r"\n\n(?=[;(.])", re.sub(rf"\b({renamed})\b", r"my_\1", original))
    (pair,) = similar({"ann": original, "bob": "\n".join(reversed(parts))}, language=language)
    assert pair.similarity > 0.9 and pair.passages


def test_different_programs_and_stubs_are_not_listed():
    stub = "function main() { println(1) }"
    assert similar({"a": ORIGINAL, "b": OTHER, "c": "", "d": "", "e": '\0"\udcff', "f": stub, "g": stub}) == ()
    assert similar({}) == similar({"alone": ORIGINAL}) == similar({"a": "", "b": ""}, language="bin") == ()


def test_starter_code_does_not_count():
    sources = {"ann": OTHER + DIGITS, "bob": OTHER + MAIN}
    assert similar(sources) and not similar(sources, starter=OTHER)


def test_what_most_of_a_class_has_does_not_count():
    sources = {str(n): OTHER for n in range(20)} | {"ann": OTHER + ORIGINAL, "bob": ORIGINAL + OTHER}
    assert [(pair.first, pair.second) for pair in similar(sources)] == [("ann", "bob")]


def test_the_passages():
    (pair,) = similar({"ann": ORIGINAL, "bob": MAIN + "\n" * 10 + DIGITS})
    assert pair.passages == (Passage(Lines(0, 1, 7), Lines(0, 18, 24)), Passage(Lines(0, 10, 15), Lines(0, 1, 6)))


def test_copies_come_first_in_a_class():
    pairs = similar(CLASS["make_class"](students=40, copies=3, seed=1))
    assert {frozenset(pair[:2]) for pair in pairs[:3]} == {frozenset((f"student-{n}", f"copy-{n}")) for n in range(3)}


def test_the_command(command, tmp_path):
    for name, text in {"1.in": "", "1.out": "", "ann.cin": ORIGINAL, "bob.cin": DISGUISES["a lost brace"]}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "given").mkdir()
    (tmp_path / "given/start.cin").write_text(ORIGINAL)
    words = "judge ann.cin bob.cin --tests . --similar".split()
    assert b"100%  ann  and  bob" in command(*words, "--report", "pages").stdout
    assert "lines 1 to" in (tmp_path / "pages/similar/1.html").read_text(encoding="utf-8")
    done = command(*words, "--json", "--starter", "given")
    assert len(json.loads(done.stdout)) == 2 and b"No two programs" in done.stderr
    assert b"100%  ann  and  bob" in command("judge", "ann.cin", "bob.cin", "--similar").stdout
