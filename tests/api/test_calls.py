"""Values between Python and a program, both ways."""

import array
import ctypes
import io
import pickle
import traceback

import numpy as np
import pytest

import cinbox

SOURCE = """
struct Point { float x  float y }
struct Order {
    string name
    int sizes[3]
    Point at
    string[] tags
    bool paid
}
extern function rate(string country) -> float
extern function fetch(int id) -> Order
extern function edit(Order order, int[] numbers)
extern function words(string text) -> string[]
extern function shout(string text) -> string
int calls = 40
int[] kept

function add(int a, int b) -> int { return a + b }
function half(float x) -> float { return x / 2 }
function negate(bool b) -> bool { return !b }
function is_odd(int n) -> bool { return n % 2 != 0 }
function pick(bool first, float a, int b) -> float { return first ? a : b }
function count() -> int { calls++  return calls }
function say(string text) { println(text) }
function join(string a, string b) -> string { return a + b }
function price(int cents, string country) -> float { return cents * rate(country) }
function divide(int a, int b) -> int {
    return idiv(a, b)
}
function outer(int b) -> int { return divide(1, b) + 1 }
function leave() { exit(3) }
function total(float[] xs) -> float {
    float sum = 0
    for (int i = 0; i < xs.length; i++) sum += xs[i]
    return sum
}
function scale(int[] xs, int by) { for (int i = 0; i < xs.length; i++) xs[i] *= by }
function flip(bool[] xs) { for (int i = 0; i < xs.length; i++) xs[i] = !xs[i] }
function set_first(int[] to, int[] from) -> int { to[0] = from[1] + 10  return from[0] }
function corner(int m[][2]) -> int { m[0][0] = 9  return m[1][1] }
function keep(int[] xs) { kept = xs }
function kept_values() -> int[] { return kept }
function mark(string[][] rows) -> string[][] { rows[1][0] += "!"  return rows }
function settle(Order order) -> Order {
    order.paid = true
    order.tags[0] = order.name + "?"
    order.sizes[2] = 7
    return order
}
function through_host(int id) -> string {
    Order order = fetch(id)
    int numbers[2] = {1, 2}
    edit(order, numbers)
    string[] parts = words(shout(order.name))
    return parts[1] + order.tags[0] + numbers[1] + order.at.y
}
function churn(int n) { for (int i = 0; i < n; i++) { string[] waste = new string[100]  waste[0] = "x" + i } }
function read() -> int { return read_int() }
"""


def order():
    return {"name": "a b", "sizes": [1, 2, 3], "at": {"x": 1.0, "y": 2.5}, "tags": ["t"], "paid": False}


def edit(order, numbers):
    order["tags"] = ["edited"]
    numbers[1] = 5


HOST = {"rate": {"FR": 1.2}.__getitem__, "fetch": lambda id: order(), "edit": edit, "words": str.split}
HOST["shout"] = str.upper


@pytest.fixture(scope="module")
def program():
    return cinbox.compile(SOURCE, name="shop.cin")


@pytest.fixture
def vm(program):
    with cinbox.VM(program, host=HOST) as vm:
        yield vm


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("add", (2**63 - 1, 0), 2**63 - 1),
        ("add", (-(2**63), True), 1 - 2**63),
        ("add", (np.int32(2), np.uint64(3)), 5),
        ("half", (3,), 1.5),
        ("half", (np.float32(3),), 1.5),
        ("negate", (np.True_,), False),
        ("count", (), 41),
        ("say", ("",), None),
        ("join", ("né\0", "中\udcff"), "né\0中\udcff"),
        ("join", ("a" * 32_768, "b" * 32_769), "a" * 32_768 + "b" * 32_769),
        ("price", (1000, "FR"), 1200.0),
        ("total", ((1, 2.5),), 3.5),
        ("total", ([],), 0.0),
        ("total", (np.zeros(0),), 0.0),
        ("total", (range(4),), 6.0),
        ("total", (np.arange(6.0)[::-2],), 9.0),
        ("total", (np.arange(6.0).reshape(3, 2)[:, 1],), 9.0),
        ("total", (np.broadcast_to(2.0, 3),), 6.0),
        ("total", (np.array([1.5, 2], np.float32),), 3.5),
        ("total", ((ctypes.c_double * 2)(1, 2),), 3.0),
        ("kept_values", (), []),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values_convert_by_the_declared_types(vm, name, arguments, result):
    given = vm.call(name, *arguments)
    assert (given, type(given)) == (result, type(result))


@pytest.mark.parametrize(
    ("name", "arguments", "error", "phrase"),
    [
        ("add", (1,), TypeError, "add.. takes 2 arguments, not 1"),
        ("total", (), TypeError, "takes 1 argument, not 0"),
        ("add", (1, 2.0), TypeError, "argument 2: expected int, not float"),
        ("add", (2**63, 0), OverflowError, "argument 1"),
        ("add", (-(2**63) - 1, 0), OverflowError, "64 bits"),
        ("half", (2**53 + 1,), OverflowError, "no exact float"),
        ("half", (10**400,), OverflowError, "too large"),
        ("half", ("1",), TypeError, "expected float"),
        ("negate", (None,), TypeError, "expected bool"),
        ("join", ("a", b"b"), TypeError, "expected str"),
        ("total", ("ab",), TypeError, "a list or an array"),
        ("total", ([1, None],), TypeError, "expected float"),
        ("total", (np.arange(3),), TypeError, "float64"),
        ("total", (np.zeros(3, complex),), TypeError, "float64"),
        ("total", (np.zeros(3, "M8[s]"),), TypeError, "array of numbers"),
        ("total", (np.zeros((2, 2)),), TypeError, "one dimension"),
        ("scale", (np.zeros(3), 1), TypeError, "int64"),
        ("scale", ([2**63], 1), OverflowError, "64 bits"),
        ("scale", (np.array([2**63], np.uint64), 1), OverflowError, "64 bits"),
        ("scale", (np.array([100], np.int8), 2), OverflowError, "cannot hold"),
        ("corner", ([[1, 2], [3]],), TypeError, "expected 2 elements"),
        ("settle", ({"name": ""},), TypeError, "Order needs this field"),
        ("settle", (order() | {"paid": "no"},), TypeError, r'1\["paid"\]'),
        ("ad", (), LookupError, "did you mean add"),
        ("<new_pin>", (), cinbox.Error, "Unknown function"),
    ],
)
def test_other_values_are_refused(vm, name, arguments, error, phrase):
    with pytest.raises(error, match=phrase):
        vm.call(name, *arguments)
    assert vm.call("add", 1, 2) == 3


@pytest.mark.parametrize(
    "make",
    [list, np.array, lambda x: array.array("q", x), lambda x: array.array("h", x), lambda x: np.repeat(x, 2)[::2]],
)
def test_writes_show_in_the_argument(vm, make):
    numbers = make([1, 2, 3])
    vm.call("scale", numbers, -2)
    assert list(numbers) == [-2, -4, -6]


def test_writes_show_in_flags_and_rows(vm):
    flags, rows = np.array([True, False]), np.array([[1, 2], [3, 4]])
    vm.call("flip", flags)
    assert (flags.tolist(), vm.call("corner", rows), rows[0, 0]) == ([False, True], 4, 9)


def test_a_read_only_array_is_left_alone(vm):
    numbers = np.arange(3)
    numbers.flags.writeable = False
    vm.call("scale", numbers, 2)
    assert numbers.tolist() == [0, 1, 2]


def test_overlapping_arguments_keep_their_writes(vm):
    same, numbers = [1, 2], np.array([1, 2])
    assert vm.call("set_first", same, same) == 12
    vm.call("set_first", numbers[:1], numbers[:])
    assert same == numbers.tolist() == [12, 2]


@pytest.mark.parametrize("gc", ["mark-sweep", "refcount", "arena"])
def test_what_the_host_makes_survives_every_collection(program, gc):
    vm = cinbox.VM(program, host=HOST, gc=gc, collect_always=True)
    given, rows, shared = order(), [["a"], ["b", "c"]], vm.array("int", 3)
    settled = order() | {"paid": True, "tags": ["a b?"], "sizes": [1, 2, 7]}
    shared[1] = 4
    vm.call("keep", [5, 6])
    assert vm.call("settle", given) == given == settled
    assert vm.call("mark", rows) == rows == [["a"], ["b!", "c"]]
    assert vm.call("through_host", 1) == "Bedited52.5"
    vm.call("churn", 10)
    assert (vm.call("kept_values"), shared.tolist()) == ([5, 6], [0, 4, 0])


def test_an_array_in_guest_memory_is_shared(vm):
    numbers = np.asarray(vm.array("int", 4))
    vm.call("keep", numbers[1:])
    numbers[:] = [1, 2, 3, 4]
    assert vm.call("kept_values") == [2, 3, 4]
    vm.call("scale", numbers[::2], 10)
    assert vm.call("kept_values") == [2, 30, 4]


def test_dropped_arrays_are_collected(program):
    vm = cinbox.VM(program, host=HOST, mem_size=1 << 20)
    for _ in range(100):
        assert not any(vm.array(float, 20_000))
    with pytest.raises(cinbox.HeapExhaustedError):
        vm.array(float, 10**18)


def test_a_program_of_numbers_alone_has_arrays_too():
    vm = cinbox.VM(cinbox.compile("function next(int n) -> int { return n + 1 }"))
    assert vm.function("next").map(vm.array("int", 2)).tolist() == [1, 1]
    with pytest.raises(cinbox.HeapExhaustedError):
        vm.array("int", 1 << 40)


def test_map(vm):
    many = np.arange(600_000)
    assert (np.asarray(vm.function("add").map(many, many[::-1])) == len(many) - 1).all()
    assert (np.asarray(vm.function("is_odd").map(many)) == (many % 2 == 1)).all()
    assert vm.function("pick").map([True, False], np.array([1, 2]), array.array("i", [3, 4])).tolist() == [1.0, 4.0]
    assert vm.function("half").map([]).tolist() == []


@pytest.mark.parametrize(
    ("name", "columns", "error"),
    [
        ("add", ([1], [1, 2]), ValueError),
        ("add", ([1],), TypeError),
        ("add", (1, 2), TypeError),
        ("add", ([1], np.ones(1)), TypeError),
        ("total", ([[1.0]],), TypeError),
        ("divide", ([1, 1], [1, 0]), cinbox.RunError),
    ],
)
def test_map_refuses(vm, name, columns, error):
    with pytest.raises(error):
        vm.function(name).map(*columns)


def test_the_guests_frames_show_as_data_and_in_the_traceback(vm):
    with pytest.raises(cinbox.RunError, match="Division by zero") as raised:
        vm.call("outer", 0)
    line = SOURCE.split("\n").index("    return idiv(a, b)") + 1
    calls = [("shop.cin", line + 2, "outer"), ("shop.cin", line, "divide")]
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.file, error.line) == ("shop.cin", line)
    assert [(each.location.file, each.location.line, each.function) for each in error.stack] == calls[::-1]
    assert [tuple(each)[:3] for each in traceback.extract_tb(raised.tb)][-2:] == calls


@pytest.mark.parametrize("kind", [KeyError, StopIteration, GeneratorExit, SystemExit, KeyboardInterrupt])
def test_a_host_functions_exception_comes_back_as_itself(program, kind):
    def rate(country):
        raise thrown

    thrown, vm = kind("no"), cinbox.VM(program, host=HOST | {"rate": rate})
    for _ in range(2):
        with pytest.raises(kind) as raised:
            vm.call("price", 1, "XX")
        assert raised.value is thrown
    assert "price" in [frame.name for frame in traceback.extract_tb(raised.tb)]


@pytest.mark.parametrize(("host", "call"), [("rate", ("price", 1, "")), ("words", ("through_host", 1))])
def test_a_host_functions_result_is_checked(program, host, call):
    with pytest.raises(TypeError, match=f"the result of {host}"):
        cinbox.VM(program, host=HOST | {host: lambda _: None}).call(*call)


def test_a_missing_extern_fails_at_once_and_a_missing_main_at_run(program):
    with pytest.raises(cinbox.CompileError, match="Undefined label: rate"):
        cinbox.VM(program)
    with pytest.raises(cinbox.CompileError, match="has no main function"):
        program.run(host=HOST)


def test_exit_is_an_error_of_the_call(vm):
    with pytest.raises(cinbox.ExitError) as raised:
        vm.call("leave")
    assert (raised.value.exit_code, vm.call("count")) == (3, 41)


def test_streams(program, vm):
    vm.call("say", "é")
    assert (vm.stdout, vm.read_stdout(), vm.stdout) == ("é\n".encode(), "é\n".encode(), b"")
    for file, written in ((io.BytesIO(), "é\n".encode()), (io.StringIO(), "é\n")):
        cinbox.VM(program, host=HOST, stdout=file).call("say", "é")
        assert file.getvalue() == written
    for stdin in (b"4 5", "4 5", io.BytesIO(b"4 5"), io.StringIO("4 5")):
        reader = cinbox.VM(program, host=HOST, stdin=stdin)
        assert (reader.call("read"), reader.call("read")) == (4, 5)


@pytest.mark.parametrize(
    "options",
    [{"gc": "x"}, {"allow": ["disk"]}, {"timeout": -1}, {"mem_size": "1M"}, {"host": {"f": 1}}, {"time": 1}]
    + [{"channels": {"c": []}}, {"stdout": 1}, {"stdin": 0}, {"args": "one"}],
    ids=str,
)
def test_bad_options(program, options):
    with pytest.raises((TypeError, ValueError)):
        cinbox.VM(program, **{"host": HOST, **options})
