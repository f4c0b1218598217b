"""`function.map` gives what a call for each row would, whichever library holds the columns."""

import array
import datetime
import enum
import pickle
import tracemalloc
from collections import deque
from decimal import Decimal
from fractions import Fraction
from functools import cache
from pathlib import PurePosixPath
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cinbox
from cinbox import Symbol

try:
    import polars as pl
except ImportError:  # It has no wheel for free-threaded Python. The other libraries are still tested.
    pl = None

CIN = """extern function ask(int n) -> int
function share(string name, int n) -> int {
    return strlen(name) / n
}
function same_int(int x) -> int { return x }
function same_float(float x) -> float { return x }
function same_bool(bool x) -> bool { return x }
function same_string(string x) -> string { return x }
function label(string name, int n) -> string { return name + ":" + n }
function is_long(string name, float n, bool b) -> bool { return b && strlen(name) > n }
function half(string name) -> float { return strlen(name) / 2.0 }
function first_byte(string name) -> string { return substr(name, 0, 1) }
function doubled(int times) -> string { string s = "x"  for (int i = 0; i < times; i++) s += s  return s }
function asked(string name, int n) -> string { return name + ask(n) }
function spin(int n) -> int { while (n == 7) {}  return n }
function quotient(int a, int b) -> int { return a / b }
list<string> kept
function keep(string name) -> int { kept.push(name)  return kept.length }
function all_kept() -> list<string> { return kept }
"""
CHILL = """(defunc same [x] x)
(defunc share [name n]
  (/ (size name) n))
(defunc label [name n] (+ name ":" (format n "")))
(defunc pick [n] (at [nil 1 2.5 (/ 1 4) "a" :b T [1 2] {"k" 1} 9007199254740993] n))
"""
LONG = "a string that is too long to lie in its view"
TEXTS = ["é😀", None, "", LONG, "twelve bytes", "é😀", LONG + "!"]
DAY, NOON = datetime.date(2024, 2, 29), datetime.datetime(2024, 2, 29, 12, 0, 0, 500)


@cache
def program(language):
    return cinbox.compile({"cin": CIN, "chill": CHILL}[language], language=language, name="rules")


def machine(language="cin", ask=abs, **options):
    return cinbox.VM(program(language), host={"ask": ask}, **options)


def mapped(name, *columns, language="cin", **options):
    return machine(language, **options).function(name).map(*columns)


class OnlyStream:
    def __init__(self, column):
        self.__arrow_c_stream__ = pa.chunked_array([column]).__arrow_c_stream__


def layouts(values, type):
    """The same values in every way that Arrow can hold them."""
    plain = pa.array(values, type)
    padded = pa.array(values[:3] * 3 + values + values, type)
    rows = pa.array([None if value is None else row for row, value in enumerate(values)], pa.int8())
    return [
        plain,
        padded[9:][: len(values)],
        pa.chunked_array([plain[:1], plain[:0], plain[1:]]),
        OnlyStream(plain),
        pa.table({"x": plain}),
        pa.record_batch({"x": padded}).to_struct_array()[9:][: len(values)],
        pa.DictionaryArray.from_arrays(rows, plain),
        pa.DictionaryArray.from_arrays(pa.array(range(8, 9 + len(values)), pa.uint16()), padded)[1:],
        pa.RunEndEncodedArray.from_arrays(range(2, len(values) + 2), plain)[1:],
        *([pl.Series(plain), pl.DataFrame({"x": plain})] if pl else []),
        pd.Series(plain, dtype=pd.ArrowDtype(type)),
        values,
        tuple(values),
        np.array(values, object),
        list(plain),
    ]


INTEGERS = "int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()


@pytest.mark.parametrize(
    ("kind", "values", "type"),
    [("string", TEXTS, type) for type in ("string", "large_string", "string_view")]
    + [("int", [1, None, 127, 0], type) for type in INTEGERS]
    + [("float", [1.5, None, -0.25, float("inf")], type) for type in ("float16", "float32", "float64")]
    + [("bool", [True, None, False, True] * 3, "bool"), ("int", [None] * 3, "null")],
)
def test_every_layout_of_arrow(kind, values, type):
    functions = machine().function(f"same_{kind}"), machine("chill").function("same")
    for number, column in enumerate(layouts(values, pa.type_for_alias(type))):
        for function in functions:
            result = function.map(column)
            assert repr(result.tolist()) == repr(values), number
            assert pa.array(result).to_pylist() == values, number
            assert not pl or pl.Series(result).to_list() == values, number


PARIS = NOON.replace(tzinfo=ZoneInfo("Europe/Paris"))
CASES = [
    ("string", np.array(["é", "bc"]), ["é", "bc"]),
    ("string", np.array(["a", "b"], "T")[::-1], ["b", "a"]),
    ("string", np.array(["a", None], np.dtypes.StringDType(na_object=None)), ["a", None]),
    ("string", np.array(["a", np.nan], np.dtypes.StringDType(na_object=np.nan)), ["a", None]),
    ("string", np.ma.array(["a", "b"], mask=[0, 1]), ["a", None]),
    ("string", ["\udcff", "a\0", np.str_("b"), pd.NA], ["\udcff", "a\0", "b", None]),
    ("string", deque("ab"), ["a", "b"]),
    ("string", pd.Series(TEXTS), TEXTS),
    ("string", pd.Series(TEXTS, dtype="string[python]"), TEXTS),
    ("string", pd.Series(TEXTS, dtype="category"), TEXTS),
    ("string", pd.Series(["b", np.nan, "a"], dtype=object).astype("category"), ["b", None, "a"]),
    ("string", pd.Series(["a", np.nan], dtype=object), ["a", None]),
    ("string", pd.Series([None], dtype="category"), [None]),
    ("string", pd.DataFrame({"x": ["a", "b"]}, index=[7, 3]), ["a", "b"]),
    ("string", pd.Index(["a", None]), ["a", None]),
    ("string", pa.array([DAY, None]), ["2024-02-29", None]),
    ("string", pa.array([DAY], pa.date64()), ["2024-02-29"]),
    ("string", pa.array([NOON, None]), [NOON.isoformat(), None]),
    ("string", pa.array([PARIS]), [PARIS.isoformat()]),
    ("string", pa.array([0], pa.timestamp("s", "+02:00")), ["1970-01-01T02:00:00+02:00"]),
    ("string", pa.array([1], pa.timestamp("ns")), ["1970-01-01T00:00:00.000000001"]),
    ("string", pd.Series([NOON, None]), [NOON.isoformat(), None]),
    ("string", pd.Series([PARIS, None]), [PARIS.isoformat(), None]),
    ("string", np.array([DAY, "NaT", "12000-01-01"], "M8[D]"), ["2024-02-29", None, "12000-01-01"]),
    ("string", pa.array([Decimal("-1.50"), None]), ["-1.50", None]),
    ("int", np.array([1, 2, 3], ">i2")[::2], [1, 3]),
    ("int", np.ma.array(np.array([1, 2**64 - 1], "u8"), mask=[0, 1]), [1, None]),
    ("int", pd.array([2**62 + 1, None], dtype="Int64"), [2**62 + 1, None]),
    ("int", pd.Series([5, None, 5], dtype="Int8").astype("category"), [5, None, 5]),
    ("int", pd.RangeIndex(2), [0, 1]),
    ("int", array.array("h", [1, -2]), [1, -2]),
    ("int", range(2), [0, 1]),
    ("int", [np.int8(1), np.ma.masked, True], [1, None, 1]),
    ("int", pa.array([Decimal(2**60), None], pa.decimal128(38)), [2**60, None]),
    ("int", pa.chunked_array([], pa.int64()), []),
    ("float", pd.Series([np.nan]), [np.nan]),
    ("float", pd.Series([1.5, None], dtype="Float32"), [1.5, None]),
    ("float", pa.array([-(2**63), 2**60, None]), [-(2.0**63), 2.0**60, None]),
    ("float", [1, 0.5, Decimal("0.1"), None], [1.0, 0.5, 0.1, None]),
    ("float", pa.array([Decimal("0.1"), None], pa.decimal32(5, 2)), [0.1, None]),
    ("float", pa.array([Decimal("-1e40")], pa.decimal256(60, 2)), [-1e40]),
    ("bool", pd.Series([True, None], dtype="boolean"), [True, None]),
    ("chill", pa.array([Decimal("-1.50"), Decimal(2), None]), [Fraction(-3, 2), 2, None]),
    ("chill", pa.array([b"\xff"]), ["\udcff"]),
    ("chill", [1, 0.5, "a", Symbol("b"), True, None, Fraction(1, 3)], None),
]
if pl:
    CASES += [
        ("string", pl.Series(TEXTS, dtype=pl.Categorical), TEXTS),
        ("string", pl.Series(["b", None], dtype=pl.Enum(["a", "b"])), ["b", None]),
        (
            "string",
            pl.concat([pl.Series(TEXTS), pl.Series([LONG * 2])], rechunk=True).reverse(),
            [LONG * 2, *TEXTS[::-1]],
        ),
        ("chill", pl.Series([Decimal("0.25")], dtype=pl.Decimal(38, 30)), [Fraction(1, 4)]),
    ]


@pytest.mark.parametrize(("kind", "column", "expected"), CASES, ids=range(len(CASES)))
def test_a_column_passes(kind, column, expected):
    result = mapped("same", column, language="chill") if kind == "chill" else mapped(f"same_{kind}", column)
    assert repr(result.tolist()) == repr(column if expected is None else expected)


def test_two_relations_of_one_connection():
    connection = duckdb.connect()
    table = connection.sql("select nullif('n' || i, 'n1') as name, sum(i) as n from range(3) t(i) group by i")
    table = table.order("n")
    assert mapped("label", table.select("name"), table.select("n")).tolist() == ["n0:0", None, "n2:2"]


@pytest.mark.parametrize("language", ["cin", "chill"])
def test_a_scalar_stands_for_every_row(language):
    label = machine(language).function("label").map
    assert label("a", [1, None, 3]).tolist() == ["a:1", None, "a:3"]
    for one in (1, np.int8(1), np.array(1), pa.scalar(1)):
        assert label(pa.array(["a", "b"]), one).tolist() == ["a:1", "b:1"]
    assert label(None, [1, 2]).tolist() == [None, None]


@pytest.mark.parametrize("language", ["cin", "chill"])
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (40_000, {}),
        (300, {"mem_size": 1 << 16}),
        (100, {"collect_always": True}),
        (100, {"collect_always": True, "gc": "refcount"}),
    ],
)
def test_many_batches(language, rows, options):
    names = [None if row % 7 == 0 else "é" * (row % 40) for row in range(rows)]
    names[5] = "x" * (1500 if options else 3_000_000)
    numbers = [None if row % 11 == 0 else row for row in range(rows)]
    expected = [None if None in (name, n) else f"{name}:{n}" for name, n in zip(names, numbers, strict=True)]
    chunked = pa.chunked_array([numbers[:33], numbers[33:]])
    label = machine(language, **options).function("label")
    for column in (names, pa.array(names), (pl.Series if pl else tuple)(names), pa.array(names).dictionary_encode()):
        result = pa.array(label.map(column, chunked))
        result.validate(full=True)
        assert result.to_pylist() == expected


def test_memory_does_not_grow_with_the_input():
    names, half = pa.repeat(LONG, 500_000), machine(mem_size=1 << 22).function("half")
    half.map(names[:1])
    tracemalloc.start()
    result = half.map(names)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result[-1] == len(LONG) / 2
    assert peak < np.asarray(result).nbytes + 1_000_000


def test_a_program_may_keep_its_arguments():
    vm = machine(collect_always=True)
    assert vm.function("keep").map(pa.array(TEXTS)).tolist() == [1, None, 2, 3, 4, 5, 6]
    assert vm.call("all_kept") == [text for text in TEXTS if text is not None]


def test_a_host_function_may_map_too():
    vm = machine(ask=lambda n: sum(vm.function("share").map(["abcd"] * n, 2)))
    assert vm.function("asked").map(["a", "b"], [1, 3]).tolist() == ["a2", "b6"]


@pytest.mark.skipif(not pl, reason="needs Polars")
def test_a_column_is_shared_without_a_copy():
    with machine() as vm:
        numbers, texts = vm.function("same_int").map([1, 2]), vm.function("same_string").map([LONG, None])
    address = np.asarray(numbers).ctypes.data
    assert pa.array(numbers).buffers()[1].address == pl.Series(numbers).to_numpy().ctypes.data == address
    first, second = pa.array(texts), pa.array(texts)
    assert [each.address for each in first.buffers()] == [each.address for each in second.buffers()]
    del texts, second
    assert first.equals(pa.array([LONG, None]))


def test_a_column_is_a_sequence_and_an_argument():
    column = mapped("is_long", ["abc", "a", None], 2, True)
    assert (len(column), column[0], column[-1], column[:2], column.null_count) == (3, True, None, [True, False], 1)
    assert list(pickle.loads(pickle.dumps(column))) == np.asarray(column).tolist() == [True, False, None]
    assert mapped("same_bool", column).tolist() == [True, False, None]
    assert repr(np.asarray(mapped("half", ["a", None])).tolist()) == "[0.5, nan]"
    assert mapped("same_string", mapped("same_string", ["\udcff"])).tolist() == ["\udcff"]


def test_chills_results_keep_their_kinds():
    vm = machine("chill")
    pick = vm.function("pick")
    assert repr(pick.map(range(10)).tolist()) == repr(list(map(pick, range(10))))
    assert pa.array(pick.map([0, 1, 2, 3])).equals(pa.array([None, 1.0, 2.5, 0.25]))
    assert pa.array(pick.map([4, 0, 5])).equals(pa.array(["a", None, "b"]))
    assert vm.function("same").map(pick.map(range(7))).tolist() == list(map(pick, range(7)))
    assert pa.array(pick.map([0])).type == pa.null()
    assert pa.array(pick.map([0, 1]), pa.float32()).equals(pa.array([None, 1], pa.float32()))
    assert vm.borrowed(vm.function("same").map([vm.lend(len)])[0]) is len


@pytest.mark.parametrize(
    ("language", "name", "column", "error", "phrase"),
    [
        ("chill", "pick", [0, 1, 4], TypeError, "row 2 gave str, and row 1 gave int"),
        ("chill", "pick", [0, 7], TypeError, "row 1 gave list"),
        ("chill", "pick", [2, 9], OverflowError, "row 1"),
        ("cin", "first_byte", ["a", "é", "b"], ValueError, "row 1"),
        ("cin", "same_string", ["a", "\udcc3", "\udca9"], ValueError, "row 1"),
    ],
)
def test_a_result_that_arrow_cannot_hold(language, name, column, error, phrase):
    result = mapped(name, column, language=language)
    with pytest.raises(error, match=phrase):
        pa.array(result)


REFUSED = [
    ("same_int", [*range(5000), "a"], TypeError, "column 1: row 5000"),
    ("same_int", [1, 2**63], OverflowError, "row 1"),
    ("same_int", pa.chunked_array([[1], [2**63]], pa.uint64()), OverflowError, "row 1"),
    ("same_int", pa.array([Decimal("1.5")]), TypeError, "Decimal"),
    ("same_int", pa.array([1.0]), TypeError, "column of int, not of float64"),
    ("same_int", pd.Series([1, None]), TypeError, "nulls in pandas, use astype"),
    ("same_int", pa.array(["1"]), TypeError, "not of string"),
    ("same_int", pa.array([DAY]), TypeError, "dates"),
    ("same_int", pa.array(pd.period_range("2020", periods=1, freq="D")), TypeError, "extension"),
    ("same_int", pa.array([[1]]), TypeError, "format"),
    ("same_int", pa.table({"a": [1], "b": [1]}), TypeError, "table of 2"),
    ("same_int", pd.DataFrame({"a": [1], "b": [1]}), TypeError, "table of 2"),
    ("same_int", np.zeros((1, 1), int), TypeError, "one dimension"),
    ("same_int", iter([1]), TypeError, "a list or an array"),
    ("same_int", 1, TypeError, "needs a column"),
    ("same_float", np.array([0, 2**53 + 1]), OverflowError, "row 1"),
    ("same_float", np.zeros(1, complex), TypeError, "complex"),
    ("same_bool", np.array([1]), TypeError, "column of bool"),
    ("same_string", ["a", 1], TypeError, "row 1"),
    ("same_string", ["a", "\ud800"], ValueError, "row 1"),
    ("same_string", np.array([1]), TypeError, "column of string"),
]


@pytest.mark.parametrize(("name", "column", "error", "phrase"), REFUSED, ids=range(len(REFUSED)))
def test_a_column_is_refused(name, column, error, phrase):
    with pytest.raises(error, match=phrase):
        mapped(name, column)


@pytest.mark.parametrize(
    ("language", "name", "first", "line"),
    [("cin", "share", "abc", 3), ("chill", "share", "abc", 3), ("cin", "quotient", 1, 16)],
)
def test_an_error_names_its_row(language, name, first, line):
    numbers = np.ones(50_000, int)
    numbers[[3, 43_210]] = 0
    function = machine(language).function(name)
    with pytest.raises(cinbox.RunError, match="row 43210: .*zero") as raised:
        function.map(first, np.ma.array(numbers, mask=np.arange(len(numbers)) == 3))
    error = raised.value
    assert (error.row, error.file, error.line) == (43_210, "rules", line)
    assert [frame.function for frame in error.stack] == [name]
    assert len(function.map(first, [1])) == 1


def test_a_host_functions_error_is_itself_with_a_note():
    with pytest.raises(KeyError) as raised:
        mapped("asked", "a", [1, 2], ask={1: 1}.__getitem__)
    assert (raised.value.args, raised.value.__notes__) == ((2,), ["in row 1 of a map"])


def test_one_limit_covers_the_whole_map():
    with pytest.raises(cinbox.TimeLimitError, match="row 7"):
        mapped("spin", range(10), timeout=0.05)
    for name, column in (("spin", np.zeros(200_000, int)), ("half", pa.repeat("a", 200_000))):
        with pytest.raises(cinbox.InstructionLimitError):
            mapped(name, column, max_instructions=150_000)
    with pytest.raises(cinbox.HeapExhaustedError, match="in Python"):
        mapped("doubled", [20] * 100, mem_size=1 << 25)


def test_a_program_that_can_read_anywhere_is_given_only_its_own_rows():
    vm = cinbox.VM(
        cinbox.compile("function same(string x) -> string { return x }", bounds_check=False), mem_size=1 << 20
    )
    for type in (pa.string(), pa.string_view()):
        column = pa.DictionaryArray.from_arrays([2, 0], pa.array([LONG, "another tenant's secret", LONG + "!"], type))
        assert vm.function("same").map(column).tolist() == [LONG + "!", LONG]
    memory = vm.memory.read_block(0, 1 << 20)
    assert LONG.encode() in memory and b"secret" not in memory


def test_a_row_may_be_an_enums_member_or_a_type_that_convert_knows():
    tier = enum.Enum("Tier", {"GOLD": "gold"})
    same = cinbox.VM(program("chill"), convert=str).function("same")
    assert same.map([tier.GOLD, PurePosixPath("a"), pd.NA]).tolist() == ["gold", "a", None]
