"""The runtime's numbers, text and input against Python, on seeded inputs."""

import io
import math
import random
import re
import struct
from decimal import Context, Decimal
from functools import reduce

import pytest

import cinbox

BLANKS = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 3.0, -3.0, 5e-324, 1e308, 2.0**53 + 2, 1e19, math.inf, -math.inf]


@pytest.fixture
def chance():
    return random.Random(7)


def spelt(value):
    return repr(value).replace("inf", "1e999")


def any_float(chance):
    value = struct.unpack("d", chance.randbytes(8))[0]
    return value if math.isfinite(value) else 1.0


def text_of(value):
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "+Inf" if value > 0 else "-Inf"
    exact = Decimal(repr(value)).normalize()
    if -4 <= exact.adjusted() < 6:
        return f"{exact:f}"
    return f"{exact:e}".partition("e")[0] + f"e{exact.adjusted():+03}"


def each_line(run_main, statement, rows):
    printed = run_main(f"while (!at_eof()) {{ {statement} }}", stdin="\n".join(rows).encode()).splitlines()
    assert len(printed) == len(rows)
    return printed


def test_floats_read_and_print(run_main, chance):
    values = [any_float(chance) for _ in range(4000)] + [2.0**n for n in range(-1074, 1024)] + EDGES
    values += [chance.randrange(10 ** chance.randint(1, 17)) / 10 ** chance.randint(0, 9) for _ in range(2000)]
    rows = [spelt(value) for value in values] + [f"1e{n}" for n in range(-330, 312)] + ["+.5", "5.", "0e99999999999"]
    for value in values[:400]:  # Halfway between two floats, and a hair beyond.
        halfway = f"{Decimal(value).fma(1, Decimal(math.ulp(value) / 2), Context(prec=2000)):f}"
        rows += [halfway, f"{halfway}{'' if '.' in halfway else '.'}{'0' * 800}1"]
    assert each_line(run_main, "println(read_float())", rows) == [text_of(float(row)) for row in rows]


S = [1.58962301576546568060e-10, -2.50507477628578072866e-8, 2.75573136213857245213e-6]
S += [-1.98412698295895385996e-4, 8.33333333332211858878e-3, -1.66666666666666307295e-1]
K = [-1.13585365213876817300e-11, 2.08757008419747316778e-9, -2.75573141792967388112e-7]
K += [2.48015872888517045348e-5, -1.38888888888730564116e-3, 4.16666666666665929218e-2]
P = [-1.30936939181383777646e4, 1.15351664838587416140e6, -1.79565251976484877988e7]
Q = [1, 1.36812963470692954678e4, -1.32089234440210967447e6, 2.50083801823357915839e7, -5.38695755929454629881e7]


def cephes(x):
    def horner(coefficients):
        return reduce(lambda total, coefficient: total * w + coefficient, coefficients)

    j = (int(abs(x) * 1.2732395447351628) + 1) & ~1
    z = abs(x) - j * 7.85398125648498535156e-1 - j * 3.77489470793079817668e-8 - j * 2.69515142907905952645e-15
    w, sign, column = z * z, math.copysign(1, x), j % 8 // 2
    s, c = z + z * w * horner(S), 1 - 0.5 * w + w * w * horner(K)
    t = z + z * (w * horner(P) / horner(Q)) if w > 1e-14 else z
    return [sign * (s, c, -s, -c)[column], (c, -s, -c, s)[column], sign * (-1 / t if column % 2 else t)]


def test_trigonometry(run_main, chance):
    angles = [chance.uniform(-1, 1) * 2.0 ** chance.randint(-30, 29) for _ in range(3000)] + [0.0, -0.0]
    angles += [n * math.pi / 4 for n in range(-20, 20)] + [any_float(chance) for _ in range(2000)] + [2.0**29]
    statement = 'float x = read_float(); println(sin(x), " ", cos(x), " ", tan(x))'
    for x, line in zip(angles, each_line(run_main, statement, [*map(repr, angles)]), strict=True):
        if abs(x) < 2**29:
            assert line.split() == [*map(text_of, cephes(x))], x
        else:
            sine, cosine, tangent = map(float, line.split())
            assert max(abs(sine - math.sin(x)), abs(cosine - math.cos(x))) < 1e-15, x
            assert abs(tangent - math.tan(x)) < 1e-15 * (1 + tangent**2), x
    assert each_line(run_main, statement, ["1e999"]) == ["NaN NaN NaN"]


def atoi(text):
    match = re.fullmatch(r"[-+]?[0-9]+", text.strip(BLANKS))
    return int(match[0]) if match and -(2**63) <= int(match[0]) < 2**63 else 0


def scraps(chance, count):
    numbers = [str(2**63 - 1), str(2**63), str(2**64 + 5), "0" * 25, *("1234567890123456789"[:n] for n in range(1, 20))]
    pieces = [*numbers, *"--+_.xé\u200b\u180e\ufeff", *BLANKS.replace("\n", "")]
    return ["".join(chance.choices(pieces, k=chance.randint(0, 3))) for _ in range(count)]


def test_atoi_and_trimming(run_main, chance):
    rows = [f"<{text}>" for text in scraps(chance, 5000)] + [f"<-{2**63}>", f"<-{2**63 + 1}>"]
    statements = """while (!at_eof()) { string s = input_str(); s = substr(s, 1, strlen(s) - 2)
        println(atoi(s), "|", trim(s), "|", ltrim(s), "|", rtrim(s)) }"""
    printed = run_main(statements, stdin="\n".join(rows).encode()).split("\n")[:-1]
    texts = [row[1:-1] for row in rows]
    assert printed == [f"{atoi(t)}|{t.strip(BLANKS)}|{t.lstrip(BLANKS[:6])}|{t.rstrip(BLANKS[:6])}" for t in texts]


class Trickle(io.RawIOBase):
    """Input that arrives a few bytes at a time, as from a pipe."""

    def __init__(self, data, chance):
        self.rest, self.chance = io.BytesIO(data), chance

    def readinto(self, buffer):
        return self.rest.readinto(memoryview(buffer)[: self.chance.choice([1, 2, 7, 50, 5000])])


def test_input_is_the_same_however_it_arrives(run_main, chance):
    lines = ["0", *scraps(chance, 3000)]
    stdin = Trickle("".join(line + chance.choice(["\n", "\r\n"]) for line in lines).encode(), chance)
    printed = run_main(f"for (int i = 0; i <= {len(lines)}; i++) println(input())", stdin=stdin)
    assert [*map(int, printed.split())] == [*map(atoi, lines), 0]

    numbers = [chance.randint(-(2**63), 2**63 - 1) >> chance.randrange(64) for _ in range(6000)]
    stdin = Trickle("".join(chance.choice([" ", "\r", "\r\n", "\t \n"]) + str(n) for n in numbers).encode(), chance)
    printed = run_main('while (!at_eof()) println(read_int(), " ", read_word())', stdin=stdin)
    assert [*map(int, printed.split())] == numbers


def test_read_all_gives_the_rest_as_it_stands(run_main, chance):
    rest = "\n  indented é\r\n\n" * 9000 + " "
    stdin = Trickle(f"7{rest}".encode(), chance)
    assert run_main('print(read_int(), "|", read_all(), "|", read_all())', stdin=stdin) == f"7|{rest}|"


@pytest.mark.parametrize("word", ["", "-", "1x", "1,5", "0x10", "1e", ".", "１"])
@pytest.mark.parametrize("reader", ["read_int", "read_float"])
def test_anything_else_is_not_a_number(reader, word, run_main):
    with pytest.raises(cinbox.RunError, match=f"expected a number, found .*{re.escape(word)}"):
        run_main(f"{reader}()", stdin=word.encode())


@pytest.mark.parametrize(
    ("stdin", "printed"),
    [(b"3\ra b\r\r4\r", "3[a b][]4"), (b"3\r\na\rb\r\r\nc\r", "3[a\rb\r][c]0"), (b"3\r4\na\rb", "0[a\rb][]0")],
)
def test_lone_crs_end_lines_only_if_there_is_no_lf(stdin, printed, run_main):
    statement = 'print(input(), "[", input_str(), "][", input_str(), "]", input())'
    for given in (stdin, Trickle(stdin, random.Random(1))):
        assert run_main(statement, stdin=given) == printed
