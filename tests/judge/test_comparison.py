import tracemalloc

import pytest

from cinbox.judge.comparison import compare
from cinbox.judge.excerpts import Place, excerpt
from cinbox.judge.records import Comparison, Excerpt

LONG = b" ".join(b"%d" % n for n in range(100))


@pytest.fixture
def difference(tmp_path, monkeypatch):
    """The message for two contents, which must be the same however the files are cut into blocks."""

    def find(got, expected, rule):
        (tmp_path / "got").write_bytes(got)
        (tmp_path / "expected").write_bytes(expected)
        found = set()
        for size in (1, 3, 1 << 16):
            monkeypatch.setattr("cinbox.judge.excerpts.BLOCK_BYTES", size)
            found.add(compare(tmp_path / "got", tmp_path / "expected", rule))
        (only,) = found
        return only.message if only else ""

    return find


@pytest.mark.parametrize(
    ("got", "expected", "tolerance", "message"),
    [
        (b"", b"\n\n", None, ""),
        (b"1 \t\r\n2\r\n\r\n \n", b"1\n2", None, ""),
        (b"1\n2", b"1\r2\r", None, ""),
        (b"6\n", b"7\n", None, "line 1: got 6, expected 7"),
        (b"1\n\n2\n", b"1\n2\n", None, "line 2: got an empty line, expected 2"),
        (b"1\n", b"1\n\n2\n", None, "line 3: got the end of the output, expected 2"),
        (b"1\n\n\n2", b"1\n", None, "line 4: got 2, expected the end of the output"),
        (b" 1  2", b"1 2", None, 'line 1: got " 1  2", expected 1 2'),
        (b"\xff", "é".encode(), None, "line 1: got \\xff, expected é"),
        (b"1.0", b"1", None, "line 1: got 1.0, expected 1"),
        (LONG[:-1], LONG, None, "line 1: got ...94 95 96 97 98 9, expected ...94 95 96 97 98 99"),
        (b"x=1.0000001 1e9 -0", b"x=1 1000000100 0.0000001", 1e-6, ""),
        (b"1.001", b"1", 1e-3, ""),
        (b"1.01", b"1", 1e-3, "line 1: got 1.01, expected 1"),
        (b"y=1", b"x=1", 1e-3, "line 1: got y=1, expected x=1"),
        (b"1 2", b"1", 1e-3, "line 1: got 1 2, expected 1"),
        (b"1", b"1 0", 1e-3, "line 1: got 1, expected 1 0"),
        (b"nan", b"1", 1e-3, "line 1: got nan, expected 1"),
        (b"5", b"1e999", 1e-3, "line 1: got 5, expected 1e999"),
        (b"50000000000000001", b"50000000000000000", 0, "line 1: got 50000000000000001, expected 50000000000000000"),
        (b"50000000000000001", b"50000000000000000", 1e-9, ""),
        (b"1000001", b"1000000", 1e-6, ""),
        (b"1000002", b"1000000", 1e-6, "line 1: got 1000002, expected 1000000"),
        (b"0.25 2", b"0.250000 2.0", 0, ""),
        (b"+Inf -Inf x=NaN", b"inf -Infinity x=-nan", None, ""),
        (b"inf", b"+Inf", 1e-6, ""),
        (b"+Inf", b"-inf", 1e-6, "line 1: got +Inf, expected -inf"),
        (b"Nan", b"nan", None, "line 1: got Nan, expected nan"),
        (b"NaNo", b"nano", 1e-6, "line 1: got NaNo, expected nano"),
        (b"NaN 1.0", b"nan 1", None, "line 1: got NaN 1.0, expected nan 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_lines(difference, got, expected, tolerance, message):
    assert difference(got, expected, Comparison(absolute=tolerance, relative=tolerance)) == message


TOKENS = Comparison("tokens")


@pytest.mark.parametrize(
    ("got", "expected", "rule", "message"),
    [
        (b" 1\n\n2  3", b"1 2\r\n3\n", TOKENS, ""),
        (b"1\n\n2 1", b"1 2 12", TOKENS, "line 3: got 1, expected 12"),
        (b"1 23", b"12 3", TOKENS, "line 1: got 1, expected 12"),
        (b"1", b"1\n2", TOKENS, "line 2: got the end of the output, expected 2"),
        (b"1 2", b"1", TOKENS, "line 1: got 2, expected the end of the output"),
        (b"Yes", b"YES", TOKENS, "line 1: got Yes, expected YES"),
        (b"Yes", b"YES", TOKENS._replace(ignores_case=True), ""),
        (b"3.14e-2", b"0.0314", TOKENS._replace(absolute=0), ""),
        (b"x=1.0", b"x=1", TOKENS._replace(absolute=1), "line 1: got x=1.0, expected x=1"),
        (b"101.0", b"100", TOKENS._replace(absolute=0.1), "line 1: got 101.0, expected 100"),
        (b"101.0", b"100", TOKENS._replace(relative=0.1), ""),
        (b"0.01", b"0", TOKENS._replace(relative=0.1), "line 1: got 0.01, expected 0"),
        (b"1  2\n", b"1 2\n", Comparison("spaces"), 'line 1: got "1  2", expected 1 2'),
        (b"1 \n", b"1\n", Comparison("spaces"), "line 1: got 1, expected other white space after it"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_tokens(difference, got, expected, rule, message):
    assert difference(got, expected, rule) == message


@pytest.mark.parametrize("unit", ["lines", "tokens"])
@pytest.mark.parametrize("filler", [b"x", b" "])
def test_a_long_line_needs_little_memory(tmp_path, unit, filler):
    (tmp_path / "got").write_bytes(filler * (4 << 20) + b" 1")
    (tmp_path / "expected").write_bytes(filler * (4 << 20) + b" 2")
    tracemalloc.start()
    try:
        found = compare(tmp_path / "got", tmp_path / "expected", Comparison(unit))
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
    assert found.actual == Place(1, (4 << 20) + 1)


def test_an_excerpt_is_around_the_place_and_bounded(tmp_path):
    (tmp_path / "file").write_text("".join(f"{n}\n" for n in range(1, 100)) + "a" * 1000 + "b" * 1000)
    assert excerpt(tmp_path / "file", Place(50, 0)) == Excerpt(tuple(map(str, range(47, 59))), 47, has_more=True)
    assert excerpt(tmp_path / "file", Place(100, 1000)).lines[-1] == f"...{'a' * 53}{'b' * 107}..."
