"""An error tells a beginner what to write."""

from pathlib import Path

import pytest

import cinbox
from cinbox.front.unit import did_you_mean

_, *CASES = Path(__file__).with_name("cin_beginners.txt").read_text("utf-8").split("\n=== ")


def errors_of(source):
    with pytest.raises(cinbox.Error) as failure:
        cinbox.compile(source, cache=False).run()
    return getattr(failure.value, "errors", [failure.value])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.partition("\n")[0])
def test_a_mistake_is_explained(case):
    source, *rows = case.partition("\n")[2].split("\n==> ")
    errors = errors_of(source)
    assert rows
    for row in rows:
        line, text = row.strip().split(": ", 1)
        assert any(error.line == int(line) and text in str(error) for error in errors), list(map(str, errors))


@pytest.mark.parametrize(
    ("written", "known", "is_near"),
    [
        ("totl", "total", True),
        ("sqtr", "sqrt", True),
        ("lenght", "length", True),
        ("coumt", "count", True),
        ("readInt", "read_int", True),
        ("sort", "sqrt", False),
        ("qsort", "sqrt", False),
        ("gcd", "cwd", False),
        ("range", "rand", False),
        ("list", "dir_list", False),
        ("y", "xy", False),
    ],
)
def test_a_spelling_hint_needs_a_near_miss(written, known, is_near):
    assert did_you_mean(written, [known]) == (f"did you mean {known}?" if is_near else None)


@pytest.mark.parametrize(
    "source",
    [
        "NAME",
        'import "NAME"',
        "function main() { NAME(1) }",
        "function main() { list<int> xs; xs.NAME() }",
        "extern function NAME()\nfunction main() { NAME() }",
        "class NAME { int NAME }\nfunction main() { NAME x; x.NAME = 1 }",
        "class NAME { int x }\nfunction main() { heap<NAME> h; h.push(new NAME) }",
    ],
)
def test_a_huge_name_is_not_quoted_whole(source):
    [error] = errors_of(source.replace("NAME", "a" * 100_000))
    assert "a...a" in str(error)
    assert len(str(error)) < 1000
