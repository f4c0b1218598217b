import io

import pytest

from cinbox.judge.comparison import Comparison

LONG = b" ".join(b"%d" % n for n in range(100))


@pytest.mark.parametrize("chunk", [1, 3, 1 << 16])
@pytest.mark.parametrize(
    ("got", "expected", "tolerance", "difference"),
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
    ],
    ids=lambda value: str(value)[:20],
)
def test_comparison(got, expected, tolerance, difference, chunk):
    comparison = Comparison(io.BytesIO(expected), tolerance)
    for at in range(0, len(got), chunk):
        comparison.write(got[at : at + chunk])
    assert comparison.finish() == difference
