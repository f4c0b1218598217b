"""The library against Python's own, on seeded inputs. Each check feeds all its rows through one run of a program."""

import base64
import csv
import io
import json
import math
import posixpath
import random
import statistics
import string
import unicodedata
import urllib.parse
from decimal import Decimal
from fractions import Fraction

import pytest

import cinbox

LEAST, MOST = -(1 << 63), (1 << 63) - 1
READERS = {"int": "read_int()", "float": "read_float()", "string": "base64_decode(read_word())", "int[]": "read_ints()"}
HARNESS = """
function read_ints() -> int[] {
    int[] a = new int[read_int()]
    for (int i = 0; i < a.length; i++) a[i] = read_int()
    return a
}
function listed(int[] a, int n) -> string {
    string text = "["
    for (int i = 0; i < n; i++) text = text + (i > 0 ? ", " : "") + a[i]
    return text + "]"
}
function show(string text) {
    println(base64_encode(text))
}
"""


def as_bytes(value):
    return value if isinstance(value, bytes) else str(int(value) if isinstance(value, bool) else value).encode()


def as_words(value):
    if isinstance(value, list):
        return b" ".join(map(as_bytes, [len(value), *value]))
    return (base64.b64encode(as_bytes(value)) or b"-") if isinstance(value, str | bytes) else as_bytes(value)


def check(module, parameters, rows, oracles):
    """`oracles` maps CIN to a function of a row. The CIN is an expression, after any statements and `;`."""
    body = [f"{each} = {READERS[each.split()[0]]}" for each in parameters.split(", ")]
    for code in oracles:
        statements, _, expression = code.rpartition(";")
        body.append(f'{{ {statements}; show("" + ({expression})) }}')
    source = f'import "{module}.cin"\n{HARNESS}function main() {{ while (!at_eof()) {{ {"; ".join(body)} }} }}'
    stdin = b"\n".join(as_words(value) for row in rows for value in row)
    printed = iter(cinbox.compile(source, cache=False, lazy=True).run(stdin=stdin).stdout.splitlines())
    for row in rows:
        for code, oracle in oracles.items():
            assert base64.b64decode(next(printed)) == as_bytes(oracle(*row)), (code, row)


class Inputs(random.Random):
    def integer(self, bits=64):
        near_a_power = self.choice([-1, 1]) * (1 << self.randrange(bits)) + self.randint(-2, 2)
        width = self.randrange(bits)
        choices = [near_a_power, self.randint(-(1 << width), 1 << width), self.randint(-9, 9)]
        return max(LEAST, min(self.choice(choices + [LEAST, MOST][: self.randrange(3) * (bits == 64)]), MOST))

    def text(self, alphabet, longest=8):
        return "".join(self.choices(alphabet, k=self.randint(0, longest)))

    def rows(self, make, count=400):
        return [make() for _ in range(count)]


@pytest.fixture
def r():
    return Inputs(2024)


def wrapped(value):
    return (value - LEAST) % (1 << 64) + LEAST


def or_zero(value):
    return value if value <= MOST else 0


def order(a, b):
    return (a > b) - (a < b)


def test_json_members(r):
    def text():
        return r.text('ab"\\/\n\t\x01{}[]:, é中😀', 5)

    def value(depth):
        scalars = [text(), r.integer(), r.uniform(-1, 1) * 10 ** r.randint(-300, 300), None, True, False]
        return r.choice(scalars + ([members(depth - 1), [value(depth - 1)]] if depth else []))

    def members(depth):
        return {text(): value(depth) for _ in range(r.randint(1, 4))}

    def row():
        document = members(2)
        return json.dumps(document, ensure_ascii=r.random() < 0.5, indent=r.choice([None, 1])), r.choice([*document])

    def as_text(json_text, key):
        member = json.loads(json_text)[key]
        return member if isinstance(member, str) else json.dumps(member)

    def as_number(json_text, key):
        member = json.loads(json_text)[key]
        return member if type(member) in (int, float) else 0

    rows = [each for each in r.rows(row, 600) if "\\" not in each[1]]  # Such a key might also match as written.
    scalars = [each for each in rows if not isinstance(json.loads(each[0])[each[1]], dict | list)]
    oracles = {
        "j_str(json, key)": lambda text, key, number: as_text(text, key),
        "j_int(json, key)": lambda text, key, number: int(number) if LEAST <= number <= MOST else 0,
        "j_bool(json, key)": lambda text, key, number: as_text(text, key) in ("true", "1"),
        "j_float(json, key) == number": lambda *_: "true",
    }
    check("json", "string json, string key, float number", [(*each, as_number(*each)) for each in scalars], oracles)
    compact = [(json.dumps(json.loads(text)), key) for text, key in rows]
    oracles = {"j_str(json, key)": as_text, 'j_has(json, key) + j_has(json, key + "?")': lambda *_: 1}
    check("json", "string json, string key", compact, oracles)


def test_csv_records(r):
    def written(fields):
        csv.writer(out := io.StringIO(), quoting=r.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])).writerow(fields)
        return out.getvalue()

    def fields_of(line):
        return next(csv.reader(io.StringIO(line, newline="")))

    def rewritten(line):
        needs_quotes = [field != field.strip(" \t") or set(field) & set(',"\r\n') for field in fields_of(line)]
        pairs = zip(fields_of(line), needs_quotes, strict=True)
        return ",".join('"' + field.replace('"', '""') + '"' if quoted else field for field, quoted in pairs)

    each_field = "for (int i = 0; csv_has(line, i); i++)"
    oracles = {
        "csv_count(line)": lambda line: len(fields_of(line)),
        f'string all; {each_field} all += csv_get(line, i) + "|"; all': lambda line: "|".join([*fields_of(line), ""]),
        f"csv_line_start(); {each_field} csv_line_add(csv_get(line, i)); csv_line_get()": rewritten,
    }
    rows = r.rows(lambda: [written([r.text('a",\r\n \té', 5) for _ in range(r.randint(1, 5))])])
    check("csv", "string line", rows, oracles)


def test_encodings(r):
    oracles = {
        "codec_hex_encode(s)": bytes.hex,
        "codec_base64_encode(s)": base64.b64encode,
        "codec_url_encode(s)": lambda s: urllib.parse.quote_from_bytes(s, safe=""),
        'codec_xor_cipher(s, "x")': lambda s: bytes(byte ^ ord("x") for byte in s),
        **{f"codec_{name}_decode(codec_{name}_encode(s))": bytes for name in ("hex", "base64", "url", "rle")},
    }
    rows = r.rows(lambda: [b"".join(bytes([r.randrange(256)]) * r.choice([1, 1, 2]) for _ in range(r.randrange(12)))])
    check("codec", "string s", [*rows, [b"a\0"], [b"\0\0a"], [b"7" * 999], [b"x" * 1000], [b"x" * 2001]], oracles)


def test_decoders_refuse_what_python_refuses(r):
    def strictly(decode):
        def oracle(text):
            try:
                return decode(text)
            except ValueError:
                return b""

        return oracle

    def base64_in_fours(text):
        return b"" if len(text) % 4 or text.endswith("===") else base64.b64decode(text, validate=True)

    oracles = {
        "codec_hex_decode(s)": strictly(lambda text: base64.b16decode(text, casefold=True)),
        "codec_base64_decode(s)": strictly(base64_in_fours),
    }
    check("codec", "string s", r.rows(lambda: [r.text("0044aAfF/+= ")], 3000), oracles)


def test_morse():
    codes = (
        ".- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- -..- -.-- --.."
    )
    codes += " ----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----."
    oracles = {"codec_morse_encode(s)": lambda s, m: m, "codec_morse_decode(m)": lambda s, m: s}
    check("codec", "string s, string m", [(string.ascii_uppercase + string.digits, codes)], oracles)


def test_big_integers(r):
    def number():
        size = 10 ** r.choice([0, 1, 8, 19, 32, 63, 64, 65, 72, 73, 128, 500, 770, 1600, 2100])
        return r.choice([-1, 1]) * r.choice([r.randrange(size), size - 1, size // 10])

    def as_text(operation):
        return lambda a, b, k: f"{Decimal(operation(int(a), int(b), k)):f}"  # str() refuses so many digits.

    operations = {
        "bi_add_into(a, b, a)": lambda a, b, k: a + b,
        "bi_sub_into(a, b, b); a = b": lambda a, b, k: a - b,
        "bi_mul_into(a, a, a)": lambda a, b, k: a * a,
        "a = bi_mul(a, b)": lambda a, b, k: a * b,
        "bi_mul_small_into(a, k, a)": lambda a, b, k: a * k,
        "a = bi_pow(a, k & 7)": lambda a, b, k: a ** (k & 7),
        "a = bi_fact(k & 1023)": lambda a, b, k: math.factorial(k & 1023),
        "a = bi_from_int(bi_cmp(a, b))": lambda a, b, k: order(a, b),
    }
    start = "BigInt a = bi_from_str(x), b = bi_from_str(y)"
    oracles = {f"{start}; {code}; bi_to_str(a)": as_text(f) for code, f in operations.items()}
    check("bigint", "string x, string y, int k", r.rows(lambda: (str(number()), str(number()), r.integer())), oracles)


def test_tree_shapes(r):
    def split(keys):
        return [key for key in keys if key < keys[0]], [key for key in keys if key > keys[0]]

    def preorder(keys):
        return keys and [keys[0], *(key for side in split(keys) for key in preorder(side))]

    def postorder(keys):
        return keys and [*(key for side in split(keys) for key in postorder(side)), keys[0]]

    def height(keys):
        return 1 + max(map(height, split(keys))) if keys else 0

    def leaves(keys):
        return sum(map(leaves, split(keys))) or 1 if keys else 0

    oracles = {
        "tree_reset(); for (int key : a) tree_insert(key); tree_size()": lambda a: len({*a}),
        "tree_preorder_str()": lambda a: " ".join(map(str, preorder(a))),
        "tree_postorder_str()": lambda a: " ".join(map(str, postorder(a))),
        "tree_inorder_str()": lambda a: " ".join(map(str, sorted({*a}))),
        "tree_height()": height,
        "tree_count_leaves()": leaves,
        "tree_min()": lambda a: min(a, default=0),
        "tree_max()": lambda a: max(a, default=0),
        "tree_contains(3)": lambda a: 3 in a,
    }
    check("tree", "int[] a", r.rows(lambda: [[r.integer() for _ in range(r.randrange(150))]], 100), oracles)


def test_set_algebra(r):
    def members():
        return [r.randrange(128) for _ in range(r.randrange(200))]

    def described(operation):
        def oracle(a, b, low, high):
            made = sorted(operation({*a}, {*b}))
            figures = len(made), min(made, default=-1), max(made, default=-1), sum(low <= v <= high for v in made)
            return "{" + ", ".join(map(str, made)) + "} " + " ".join(map(str, figures))

        return oracle

    def description(n):
        figures = f"set_size({n})", f"set_min({n})", f"set_max_value({n})", f"set_count_range({n}, low, high)"
        return ' + " " + '.join([f"set_to_str({n})", *figures])

    start = "set_reset_all(); for (int v : a) set_add(0, v); for (int v : b) set_add(1, v)"
    operations = {"union": set.union, "intersect": set.intersection, "diff": set.difference}
    oracles = {
        f"{start}; set_{name}_into({to}, 0, 1); {description(to)}": described(operation)
        for name, operation in operations.items()
        for to in range(3)
    }
    oracles[f"{start}; for (int v : b) set_remove(0, v); {description(0)}"] = described(set.difference)
    oracles[f"{start}; set_is_subset(0, 1)"] = lambda a, b, low, high: {*a} <= {*b}
    rows = r.rows(lambda: (members(), members(), r.integer(), r.integer()), 60)
    check("set", "int[] a, int[] b, int low, int high", [*rows, ([5], [5, 99], 0, 9)], oracles)


@pytest.mark.parametrize(
    ("module", "get", "count", "split"),
    [
        ("token", 'tok_get(s, ",", i)', 'tok_count(s, ",")', lambda s: s.split(",")),
        ("token", "tok_word_get(s, i)", "tok_word_count(s)", str.split),
        ("csv", "csv_get(s, i)", "csv_count(s)", lambda s: s.split(",")),
        ("csv", "csv_raw_get(s, ' ', i)", "csv_raw_count(s, ' ')", lambda s: s.split(" ")),
    ],
)
def test_pieces_of_long_texts_in_any_order(r, module, get, count, split):
    def pieces(text, numbers):
        parts = split(text)
        return "".join(f"{parts[i] if 0 <= i < len(parts) else ''}|{len(parts)}|" for i in numbers)

    def row():
        numbers = [r.randint(-1, 150) for _ in range(12)]
        return "a" + r.text("ab, ", 700), r.choice([numbers, sorted(numbers)])

    ask = f'string all; for (int i : numbers) all += {get} + "|" + {count} + "|"; all'
    oracles = {ask: pieces, f's += ", b"; {ask}': lambda text, numbers: pieces(text + ", b", numbers)}
    check(module, "string s, int[] numbers", r.rows(row, 100), oracles)


def test_fractions(r):
    def exactly(operation):
        def oracle(p, q, s, t):
            try:
                exact = operation(Fraction(p, q), Fraction(s, t))
            except ZeroDivisionError:
                return "0/1 1"
            fits = LEAST <= exact.numerator <= MOST and exact.denominator <= MOST
            return f"{exact.numerator}/{exact.denominator} 0" if fits else "0/1 1"

        return oracle

    def row():
        shared = r.choice([1, abs(r.integer(40)) + 1])
        q, t = (min(abs(r.integer(r.choice([20, 64]))) * shared, MOST) or 1 for _ in range(2))
        return r.integer(), q, r.integer(), t

    operations = {
        "fr_add(a, b)": lambda a, b: a + b,
        "fr_sub(a, b)": lambda a, b: a - b,
        "fr_mul(a, b)": lambda a, b: a * b,
        "fr_div(a, b)": lambda a, b: a / b,
        "fr_neg(a)": lambda a, b: -a,
        "fr_abs(a)": lambda a, b: abs(a),
        "fr_make(fr_cmp(a, b), 1)": order,
    }
    start, result = "fr_reset_error(); Frac a = {p, q}, b = {s, t}", 'c.num + "/" + c.den + " " + fr_error()'
    oracles = {f"{start}; Frac c = {code}; {result}": exactly(each) for code, each in operations.items()}
    oracles[f"{start}; Frac c = fr_make(p, s); {result}"] = lambda p, q, s, t: exactly(lambda a, b: a)(p, s, 0, 1)
    check("frac", "int p, int q, int s, int t", r.rows(row, 1500), oracles)


def test_formatting(r):
    def fixed(v, width, x):
        if abs(x) * 10**width >= 2**52:
            return f"{x:.{width}f}"
        units = math.floor(Fraction(abs(x) * 10**width) + Fraction(1, 2))
        return "-" * (x < 0) + f"{Decimal(units).scaleb(-width):.{width}f}"

    oracles = {
        "fmt_int_width(v, width)": lambda v, width, x: f"{v:{width}}",
        "fmt_int_zero(v, width)": lambda v, width, x: f"{v:0{width}}",
        "fmt_thousands(v)": lambda v, width, x: f"{v:,}",
        "fmt_hex(v, width)": lambda v, width, x: f"{v % 2**64:0{width}X}",
        "fmt_bin(v, width)": lambda v, width, x: f"{v % 2**64:0{width}b}",
        "fmt_center(itoa(v), width)": lambda v, width, x: f"{v:^{width}}",
        "fmt_float_dec(x, width)": fixed,
    }
    rows = r.rows(lambda: (r.integer(), r.randrange(24), round(r.uniform(-1, 1) * 10 ** r.randint(0, 8), 3)))
    check("fmt", "int v, int width, float x", rows, oracles)


def test_number_theory(r):
    oracles = {
        "comb_mod_pow(a, b, m)": lambda a, b, m: pow(a, b, m) if m > 0 and b >= 0 else 0,
        "comb_lcm(a, b)": lambda a, b, m: or_zero(math.lcm(a, b)),
        "comb_choose(a, b & 63)": lambda a, b, m: or_zero(math.comb(a, b & 63)) if a >= 0 else 0,
        "comb_perm(a, b & 7)": lambda a, b, m: or_zero(math.perm(a, b & 7)) if a >= 0 else 0,
        "comb_is_palindrome(a)": lambda a, b, m: str(abs(a)) == str(abs(a))[::-1],
        "comb_from_base(comb_to_base(a, 2 + (b & 31)), 2 + (b & 31))": lambda a, b, m: a,
    }
    check("combin", "int a, int b, int m", r.rows(lambda: (r.integer(), r.integer(), r.integer()), 1500), oracles)


def test_primes_and_divisors():
    def divisors(n):
        return {each for d in range(1, math.isqrt(n) + 1) if n % d == 0 for each in (d, n // d)}

    primes = [n for n in range(9000) if len(divisors(n)) == 2]
    oracles = {
        "comb_is_prime(n)": lambda n: len(divisors(n)) == 2,
        "comb_divisor_sum(n)": lambda n: sum(divisors(n)),
        "comb_divisor_count(n)": lambda n: len(divisors(n)),
        "comb_is_perfect(n)": lambda n: n > 1 and sum(divisors(n)) == 2 * n,
        "comb_prime_at(comb_sieve(n) - 1)": lambda n: max((p for p in primes if p <= n), default=-1),
    }
    check("combin", "int n", [[n] for n in [*range(600), *range(8000, 8200)]], oracles)
    # Strong pseudoprimes to the first 4, 6 and 9 prime bases, a prime's square, and primes.
    verdicts = {3215031751: 0, 3474749660383: 0, 3825123056546413051: 0, 3037000493**2: 0, 2**61 - 1: 1, 2**63 - 25: 1}
    check("combin", "int n", [[n] for n in verdicts], {"comb_is_prime(n)": verdicts.get})


def test_statistics(r):
    def row():
        centre, bits = r.integer(), r.randint(1, 27)
        return [[max(LEAST, min(centre + r.integer(bits), MOST)) for _ in range(r.randint(1, 9))]]

    def variance(a):
        return statistics.pvariance(map(Fraction, a))

    oracles = {
        "stat_mean(a, a.length)": lambda a: int(Fraction(sum(a), len(a))),
        "stat_mode(a, a.length)": lambda a: min(statistics.multimode(a)),
        "stat_variance_x1000(a, a.length)": lambda a: int(variance(a) * 1000),
        "stat_stdev_x100(a, a.length)": lambda a: math.isqrt(int(variance(a) * 10000)),
    }
    check("stat", "int[] a", [*r.rows(row), [[-96_000_000, 96_000_000]]], oracles)


def test_determinants(r):
    def determinant(rows):
        minors = ([row[:j] + row[j + 1 :] for row in rows[1:]] for j in range(len(rows)))
        return sum((-1) ** j * rows[0][j] * determinant(minor) for j, minor in enumerate(minors)) if rows else 1

    def row():
        n, bits = r.randint(1, 5), r.choice([2, 64])
        return [r.integer(bits) for _ in range(n * n)], n

    oracle = {"mat_det(a, n)": lambda a, n: wrapped(determinant([a[i : i + n] for i in range(0, n * n, n)]))}
    check("matrix", "int[] a, int n", r.rows(row), oracle)


def test_sorting(r):
    def row():
        n, step = r.choice([r.randrange(40), r.randrange(1500)]), r.randint(1, 50)
        shapes = [lambda i: r.integer(), lambda i: i % step, lambda i: min(i, n - i), lambda i: -(i // step)]
        return [list(map(r.choice(shapes), range(n)))]

    oracle = {"sort_quick_all(a, a.length); listed(a, a.length)": sorted}
    check("sort", "int[] a", [*r.rows(row, 120), [[0] + [MOST] * 50 + [0]], [against_the_pivots(600)]], oracle)


def against_the_pivots(n):
    """An order on which each pivot is among the least of what is left, so that heapsort has to take over."""
    places, values, start = list(range(n)), {}, 0
    while n - start >= 128:
        middle, step = start + (n - start) // 2, (n - start) // 9
        for i in range(-4, 5):
            values.setdefault(places[middle + i * step], len(values))
        groups = [sorted(values[places[middle + (i + 3 * j) * step]] for j in (-1, 0, 1))[1] for i in (-1, 0, 1)]
        for i in range(start, n):
            places[i], places[start] = places[start], places[i]
            start += values.get(places[start], n) < sorted(groups)[1]
    return [values.get(place, 2 * n - place) for place in range(n)]


def test_graph_searches(r):
    def arcs(directed, edges):
        weights = {}
        for u, v, w in zip(edges[::3], edges[1::3], edges[2::3], strict=True):
            for arc in [(u, v), (v, u)][: 2 - directed]:
                weights.setdefault(arc, w)
        return weights

    def preorder(n, directed, edges):
        ascending, order = sorted(arcs(directed, edges)), []

        def visit(node):
            order.append(node)
            for u, v in ascending:
                if u == node and v not in order:
                    visit(v)

        visit(0)
        return order

    def distances(n, directed, edges):
        weights = arcs(directed, edges)
        best = {0: 0}
        for _ in range(n):
            for (u, v), w in weights.items():
                if u in best:
                    best[v] = min(best.get(v, math.inf), best[u] + w)
        return [best.get(node, -1) for node in range(n)]

    def row():
        n = r.randint(1, 25)
        return n, r.randrange(2), [r.randrange(most) for _ in range(r.randrange(3 * n)) for most in (n, n, 20)]

    build = "graph_reset(n, directed); for (int i = 0; i < e.length; i += 3) graph_add_edge(e[i], e[i + 1], e[i + 2])"
    oracle = {f"{build}; int[] dist; graph_dijkstra(0, dist); listed(dist, n)": distances}
    oracle[f"{build}; int[] order; listed(order, graph_dfs(0, order))"] = preorder
    check("graph", "int n, int directed, int[] e", r.rows(row, 150), oracle)


def test_searching_and_editing(r):
    oracles = {
        "go_strings_last_index(s, t)": str.rfind,
        "go_strings_count(s, t)": str.count,
        'go_strings_replace_all(s, t, "<>")': lambda s, t: s.replace(t, "<>") if t else s,
        "go_strings_trim_left(s, t)": str.lstrip,
        "go_strings_trim_right(s, t)": str.rstrip,
        "go_strings_has_suffix(s, t)": str.endswith,
    }
    repetitive = [(start + "a" * 300, "a" * 40 + "b") for start in ("", "a" * 50 + "b")]
    check("gostd", "string s, string t", r.rows(lambda: (r.text("aab", 12), r.text("aab", 3))) + repetitive, oracles)


def test_case_folding_beyond_ascii():
    letters = [chr(code) for code in range(0x80, 0x10500) if len(chr(code).upper()) == 1]
    settled = [each for each in letters if unicodedata.ucd_3_2_0.category(each.upper()) == "Lu"]
    rows = [(each, other) for each in settled for other in (each.upper(), chr(ord(each.upper()) + 2).upper()[0])]
    rows = [(a, b) for a, b in rows if unicodedata.ucd_3_2_0.category(b) == "Lu"]
    check("gostd", "string a, string b", rows, {"go_strings_equal_fold(a, b)": lambda a, b: a.upper() == b})


def test_palindromes(r):
    def longest(s):
        return max(j - i for j in range(len(s) + 1) for i in range(j + 1) if s[i:j] == s[i:j][::-1])

    check("dp", "string s", r.rows(lambda: [r.text("aab", 16)]), {"dp_longest_palindrome(s)": longest})


def test_normal_paths(r):
    oracle = {"path_normalize(p)": lambda p: posixpath.normpath(p).replace("//", "/")}
    check("path", "string p", r.rows(lambda: [r.text(["/", "/", ".", "..", "a"], 12)]), oracle)
