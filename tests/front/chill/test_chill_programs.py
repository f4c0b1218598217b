import re
from pathlib import Path

import pytest

import cinbox
from cinbox.front.chill.builtins import BUILTINS

ROOT = Path(__file__).parents[3]
CASES = (Path(__file__).parent / "programs.txt").read_text("utf-8").rstrip("\n").split("\n\n")[1:]


def run(source, optimize=0, **options):
    program = cinbox.compile(source, language="chill", optimize=optimize, cache=False, lazy=True)
    return program.run(**{"mem_size": 1 << 22, **options}).stdout.decode()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[:50])
def test_program(case):
    source, sign, expected = re.split(r"\n([=!])> ", case)
    if sign == "=":
        assert run(source, gc="refcount", collect_always=True).rstrip("\n") == expected
        return
    with pytest.raises(cinbox.Error, match=re.escape(expected)) as raised:
        run(source.replace("@", ""))
    is_compile_error = expected.startswith(("Syntax", "Undefined", "Cannot"))
    assert isinstance(raised.value, cinbox.CompileError) == is_compile_error
    assert raised.value.location.column == source.index("@") + 1


def test_imports_of_every_language(tmp_path):
    files = {
        "main.chl": '(import shapes) (import bits) (print (area 2) (shapes.name "a") (bits.twice 4) (tiny))',
        "shapes.cin": "function area(float r) -> float { return r * r }\n"
        'function name(string s) -> string { return s + "!" }',
        "bits.cms": ".exports\n .func twice\n .func tiny\n"
        ".func twice\n .arg %1, cms#int64\n call %res, cms#int64#+, %1 %1\n.func tiny\n load %res, 7, cms#int8\n",
        "round.chl": "(import about)",
        "about.chl": "\n(import round)",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cinbox.load(tmp_path / "main.chl").run().stdout == b"4.0a!87"
    with pytest.raises(cinbox.CompileError, match="about.chl:2.*Import cycle"):
        cinbox.load(tmp_path / "round.chl")


def test_only_what_is_reached_is_compiled():
    listing = cinbox.compile(
        '(defunc main [] (let n 0) (for i in 1 to 9 (set n (+ n i))) (println "n " n))', language="chill"
    ).to_cms()
    assert set(re.findall(r"call %\w+, (?!cms#|fail#)([^,\n]+)", listing)) == {
        "main",
        "output#write_string",
        "output#write_int",
        "output#write_byte",
    }
    assert "cms#ref" not in listing


@pytest.mark.parametrize("opening", ["(+ 1 ", "(if T ", "(for i in 1 to 1 ", "((function [] ", "(while (do "])
def test_forms_nest_up_to_the_limit(opening):
    closing = {"((function [] ": "))", "(while (do ": " F))"}.get(opening, ")")
    count = 990 // opening.count("(")
    assert run(f"(let x {opening * count}(rand 1){closing * count}) (print 1)") == "1"
    with pytest.raises(cinbox.CompileError, match="nest too deeply"):
        run(opening * 1001)


def test_the_example():
    printed = cinbox.load(ROOT / "examples/change.chl").run().stdout.decode()
    assert "in 4562 ways" in printed
    assert "10 with chance 1/8" in printed


def test_the_reference_lists_every_built_in():
    listed = set(re.findall(r"`\(([^ )]+)", (ROOT / "docs/chill-reference.md").read_text("utf-8")))
    assert {name for name in BUILTINS if name[0] != "%"} <= listed
