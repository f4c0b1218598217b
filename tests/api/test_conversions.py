"""A conversion never changes a value in silence, and never outruns a limit."""

import copy
import io
import pickle
import struct
from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cinbox
from cinbox import Channel
from cinbox.machine.limits import Limits
from cinbox.memory import FastMemory

CIN = """
struct Point { float x  float y }
extern function take(int[] xs)
function cents(float x) -> int { return x * 100 }
function next(int n) -> int { return n + 1 }
function negate(bool b) -> bool { return !b }
function floats(float[] xs) -> int { return xs.length }
function ints(int[] xs) -> int { return xs.length }
function bools(bool[] xs) -> int { return xs.length }
function strings(string[] xs) -> int { return xs.length }
function rows(int[][] xs) -> int { return xs.length }
function zeros(int n) -> int[] { return new int[n] }
function points(int n) -> Point[] { return new Point[n] }
function give(int n) { take(new int[n]) }
function repeated(string text, int n) -> string[] {
    string[] all = new string[n]
    for (int i = 0; i < n; i++) all[i] = text
    return all
}
"""
CHILL = """
(defunc same [v] v)
(defunc size [v] 0)
(defunc times [v n] (* [v] n))
(defunc keyed [n] (let m {}) (for i in 1 to n (set m (/ i 7) i)) m)
(defunc unfold [n] (let l ["0123456789"]) (for i in 1 to n (let l [l l])) l)
(defunc send [n] (channel-send "out" (unfold n)))
(defunc send-deep [] (let l []) (for i in 1 to 200 (let l [l])) (channel-send "out" l))
(defunc receive [] (channel-receive "in") nil)
"""
MANY = 100_000


@cache
def program(language):
    return cinbox.compile({"cin": CIN, "chill": CHILL}[language], language=language)


def machine(language="cin", **options):
    return cinbox.VM(program(language), host={"take": len}, **options)


FUNCTIONS = {"float": ("cents", "floats"), "int": ("next", "ints"), "bool": ("negate", "bools")}
DATES_WITH_A_NULL = ("float", pd.Series(pd.to_datetime(["2020-01-01", None])))
WITH_A_NULL = [
    ("float", [1.0, None]),
    ("float", (1.0, pd.NA)),
    ("float", [1.0, np.ma.masked]),
    ("float", [1.0, np.timedelta64("NaT", "ns")]),
    ("float", [1.0, pd.NaT]),
    ("float", list(pa.array([1.0, None]))),
    ("float", np.array([1.0, None])),
    ("float", np.ma.array([1.0, 2.0], mask=[0, 1])),
    ("float", pa.array([1.0, None])),
    ("float", pa.array([1, None])),
    ("float", pa.array([None, 1.0, None])[1:]),
    ("float", pa.chunked_array([[1.0], [None]], pa.float64())),
    ("float", pa.DictionaryArray.from_arrays([0, 1], [1.0, None])),
    ("float", pa.RunEndEncodedArray.from_arrays([1, 2], [1.0, None])),
    ("float", pd.Series([1.0, None], dtype="Float64")),
    ("float", pd.Series([1.0, None], dtype="float64[pyarrow]")),
    ("float", pd.Series([1.0, None], dtype="category")),
    ("int", np.ma.array([1, 2], mask=[0, 1])),
    ("int", [1, np.ma.array(2, mask=True)]),
    ("int", pa.array([1, None])),
    ("int", pd.array([1, None], dtype="Int64")),
    ("int", pd.Index([1, None], dtype="Int64")),
    ("bool", pa.array([True, None])),
    ("bool", pd.array([True, None], dtype="boolean")),
]


@pytest.mark.parametrize(("kind", "column"), [*WITH_A_NULL, DATES_WITH_A_NULL], ids=lambda value: type(value).__name__)
def test_a_null_is_refused_with_its_row(kind, column):
    vm, (_, of_many) = machine(), FUNCTIONS[kind]
    with pytest.raises(TypeError, match=r"argument 1(: row 1|\[1\])"):
        vm.call(of_many, column)


@pytest.mark.parametrize(("kind", "column"), WITH_A_NULL, ids=lambda value: type(value).__name__)
def test_a_null_maps_to_a_null(kind, column):
    of_one, _ = FUNCTIONS[kind]
    assert machine().function(of_one).map(column).is_null().tolist() == [False, True]


@pytest.mark.parametrize(
    "column",
    [pa.array([1.0, 2.0]), pa.chunked_array([[1], [2]]), pd.Series([1, 2], dtype="Int64"), np.ma.array([1.0, 2.0])]
    + [np.array([1, Decimal(2)]), pd.Series([1.0, 2.0], index=[5, 0])],
    ids=lambda value: type(value).__name__,
)
def test_a_column_without_nulls_passes(column):
    assert machine().function("cents").map(column).tolist() == [100, 200]


def test_a_nan_is_a_number_and_a_dynamic_null_is_nil():
    assert machine().call("floats", pd.Series([np.nan])) == 1
    for column in (np.ma.array([1, 2], mask=[0, 1]), pa.array([1, None])):
        assert machine("chill").call("same", column) == [1, None]


@pytest.mark.parametrize(
    ("language", "name", "argument", "error"),
    [
        ("cin", "cents", Decimal("1e400"), OverflowError),
        ("cin", "next", np.ma.array(2, mask=True), TypeError),
        ("cin", "cents", np.complex64(1j), TypeError),
        ("cin", "cents", np.timedelta64(1, "ns"), TypeError),
        ("cin", "rows", np.ma.array([[1], [2]], mask=[[0], [1]]), TypeError),
        ("cin", "rows", pa.array([[1], [None]]), TypeError),
        ("cin", "strings", pd.Series(["a", None]), TypeError),
        ("cin", "strings", pd.DataFrame({"name": ["a"]}), TypeError),
        ("cin", "strings", ["\ud800"], ValueError),
        ("chill", "same", np.array([1], "M8[ns]"), TypeError),
        ("chill", "same", {"é": 1, "\udcc3\udca9": 2}, ValueError),
    ],
    ids=range(11),
)
def test_a_value_that_would_change_is_refused(language, name, argument, error):
    with pytest.raises(error, match="argument 1"):
        machine(language).call(name, argument)


def test_a_dict_is_no_column():
    with pytest.raises(TypeError, match="a list or an array"):
        machine().function("next").map({0: 5})


def test_large_values_cross_whole():
    text = "é\udcff\0😀" * MANY
    first, second = machine().call("repeated", text, 2)
    assert first == text and second is first
    for value in (list(range(5000)), [*range(5000), 0.5, "a"], dict.fromkeys(range(5000), "a")):
        assert machine("chill").call("same", value) == value
    matrix = np.arange(6000).reshape(2, -1)
    assert machine("chill").call("same", matrix) == matrix.tolist()


def frame(body):
    return struct.pack("<I", len(body)) + body


def list_frame(item, count):
    return frame(b"l" + struct.pack("<I", count) + item * count)


@pytest.fixture
def clock_runs_out(monkeypatch):
    """Ends a call at its twentieth look at the clock, which only a conversion that keeps looking reaches."""
    looks = iter(range(20))

    def check_time(self):
        if next(looks, None) is None:
            raise cinbox.TimeLimitError("time limit reached")

    return lambda: monkeypatch.setattr(Limits, "check_time", check_time)


@pytest.mark.parametrize(
    ("language", "call"),
    [
        ("cin", lambda vm: vm.call("zeros", 30 * MANY)),
        ("cin", lambda vm: vm.call("points", MANY)),
        ("cin", lambda vm: vm.call("give", MANY)),
        ("cin", lambda vm: vm.call("ints", range(MANY))),
        ("cin", lambda vm: vm.call("floats", np.zeros(20 * MANY, np.float32))),
        ("cin", lambda vm: vm.call("strings", ["a"] * MANY)),
        ("cin", lambda vm: vm.call("repeated", "a" * (1 << 23), 1)),
        ("cin", lambda vm: vm.function("next").map(range(MANY))),
        ("chill", lambda vm: vm.call("times", Fraction(1, 3), MANY)),
        ("chill", lambda vm: vm.call("times", 1, MANY)),
        ("chill", lambda vm: vm.call("keyed", 5000)),
        ("chill", lambda vm: vm.call("size", [None] * MANY)),
        ("chill", lambda vm: vm.call("size", np.zeros(MANY))),
        ("chill", lambda vm: vm.call("send", 60)),
        ("chill", lambda vm: vm.call("receive")),
    ],
)
def test_a_conversion_keeps_the_time_limit(language, call, clock_runs_out):
    channels = {"in": Channel.from_stream(io.BytesIO(list_frame(b"n", MANY))), "out": Channel.to_stream(io.BytesIO())}
    vm = machine(language, channels=channels, timeout=60)
    clock_runs_out()
    with pytest.raises(cinbox.TimeLimitError), channels["out"]:
        call(vm)


def test_an_array_that_repeats_one_element_is_bounded_by_the_guests_memory():
    endless = np.broadcast_to(1, 10**9)
    for language, name in (("cin", "ints"), ("chill", "size")):
        with pytest.raises(cinbox.HeapExhaustedError):
            machine(language, mem_size=1 << 20).call(name, endless)


def test_a_frame_is_decoded_within_the_receivers_memory(monkeypatch):
    monkeypatch.setattr("cinbox.machine.crossing._LEAST_BUDGET", 0)
    incoming = Channel.from_stream(io.BytesIO(list_frame(b"l\0\0\0\0", 20_000)))
    with pytest.raises(cinbox.HeapExhaustedError, match="in Python"):
        machine("chill", mem_size=1 << 20, channels={"in": incoming}).call("receive")


def test_a_channel_does_not_unfold_shared_parts():
    channel = Channel()
    channel.send(machine("chill").call("unfold", 60))
    left, right = channel.receive()
    assert left is right


def test_the_sender_learns_what_a_stream_cannot_carry(tmp_path):
    with Channel.to_stream((tmp_path / "stream").open("wb")) as outgoing:
        with pytest.raises(cinbox.RunError, match="nests at most"):
            machine("chill", channels={"out": outgoing}).call("send-deep")
        with pytest.raises(ValueError, match="at most 64 MiB"):
            outgoing.send(["a" * (1 << 20)] * 100_000)
        outgoing.send(1)
    with (tmp_path / "stream").open("rb") as file:
        assert list(Channel.from_stream(file)) == [1]


def map_frame(keys):
    return frame(b"m" + struct.pack("<I", len(keys)) + b"".join(key + b"n" for key in keys))


def colliding_fractions(count):
    """Their hashes are all 2, because Python works modulo this prime."""
    prime = 2**61 - 1
    return [b"r" + struct.pack("<qq", 2 * n + prime, n) for n in range(2, count + 2)]


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [([b"t", b"i" + struct.pack("<q", 1)], "two keys"), (colliding_fractions(300), "the same hash")],
    ids=range(2),
)
def test_keys_that_merge_or_collide_end_a_stream(keys, phrase):
    channel = Channel.from_stream(io.BytesIO(map_frame(keys) + frame(b"n")))
    for _ in range(2):
        with pytest.raises(cinbox.Error, match=phrase):
            channel.receive()


def test_a_failed_stream_does_not_look_finished():
    class CutArchive(io.RawIOBase):
        def read(self, count):
            raise EOFError("the archive is cut")

    with pytest.raises(cinbox.Error, match="the archive is cut"):
        list(Channel.from_stream(CutArchive()))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_channel_and_a_vms_memory_cannot_be_copied(duplicate):
    vm = machine()
    for value in (Channel(), vm.memory):
        with pytest.raises(TypeError, match="cannot be copied"):
            duplicate(value)


def test_the_memory_of_a_dropped_vm_is_an_error():
    memory = machine().memory
    with pytest.raises(cinbox.Error, match="closed"):
        memory.read_byte(0)


def test_a_long_string_is_read_whole_from_memory():
    memory = FastMemory()
    memory.write_string(1, "a" * 10_000)
    assert memory.read_string(1) == "a" * 10_000


def test_a_handle_names_nothing_in_another_vm():
    program = cinbox.compile(
        '(defunc give [v] (channel-send "c" v)) (defunc take [] (channel-receive "c"))', language="chill"
    )
    channels = {"c": Channel()}
    sender, receiver = cinbox.VM(program, channels=channels), cinbox.VM(program, channels=channels)
    receiver.lend("the receiver's")
    sender.call("give", sender.lend("the sender's"))
    handle = receiver.call("take")
    with pytest.raises(cinbox.RunError, match="Unknown handle"):
        receiver.borrowed(handle)
    assert sender.borrowed(handle) == "the sender's"


@pytest.mark.parametrize(
    ("kind", "column", "last"),
    [
        ("string", pa.array(["a", "b"]), "b"),
        ("string", pa.chunked_array([["a"], ["b"]]), "b"),
        ("string", pa.array(["a", "b"]).dictionary_encode(), "b"),
        ("float", pa.array([Decimal("1.25"), Decimal("2.50")]), 2.5),
        ("int[]", pa.array([[1], [2, 3]]), [2, 3]),
    ],
)
def test_an_arrow_column_of_any_type_passes(kind, column, last):
    program = cinbox.compile(f"function last({kind}[] items) -> {kind} {{ return items[1] }}")
    assert cinbox.VM(program).call("last", column) == last
