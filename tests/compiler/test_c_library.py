"""Libraries from --build-lib, called from C and through ctypes."""

import ctypes
import random
import shutil
import struct
import subprocess
import sys
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

import needs
import pytest
from msgspec import Raw
from msgspec.msgpack import Ext, decode, encode

import cinbox
from cinbox.abi import c_library as abi
from cinbox.abi.layout import ORIGIN, WORD
from cinbox.compiler.c_names import bare_name, distinct, identifier, library_name
from cinbox.ir.types import wrap64

pytestmark = [needs.linux, needs.executables, pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")]

SOURCES = Path(__file__).parent / "c_library"


def build(folder, file, *flags):
    command = [sys.executable, "-m", "cinbox", "--no-warnings", "--build-lib", file, "-o", folder, *flags]
    subprocess.run(command, cwd=SOURCES, check=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("c_library")


@pytest.fixture(scope="module")
def host(folder):
    build(folder, "shop.cin")
    flags = ["-std=c99", "-pthread", f"-I{folder}", f"-L{folder}", f"-Wl,-rpath,{folder}"]
    subprocess.run(["cc", *flags, SOURCES / "host.c", "-lshop", "-o", folder / "host"], check=True)
    return lambda scenario: subprocess.check_output([folder / "host", scenario], timeout=120).decode().splitlines()


def python_vm(**options):
    program = cinbox.compile((SOURCES / "shop.cin").read_text(), name="shop.cin")
    externs = dict.fromkeys(["rate", "again", "greeting", "readings"], print)
    return cinbox.VM(program, host=externs, allow="sleep", **options)


def test_values_pass_directly(host):
    assert host("values") == ["output: Zoë", "output: hello, Zoë!", str(python_vm(seed=5).call("dice"))]


def test_errors_read_as_pythons(host):
    vm, expected = python_vm(mem_size=1 << 20, max_instructions=50_000_000), []
    for call in [("price", -1, "DE"), ("pick", [1], 1), ("forever", 0), ("spin",), ("leave",), ("hoard", 10**6)]:
        with pytest.raises(cinbox.RunError) as raised:
            vm.call(*call)
        expected.append(f"{raised.value.file}:{raised.value.line}: {raised.value.message}")
    expected += [
        "-",
        "shop.cin:13: The host function rate() failed with status 42",
        "shop.cin:16: pick() argument 1: the pointer is NULL, but the size is not 0",
        "shop.cin:32: instruction limit reached (50000000 steps)",
        "shop.cin:36: Stack overflow: calls through host functions nest too deeply",
        "shop.cin:13: Undefined label: rate (the host does not define it)",
        "shop.cin:50: Unknown channel: out (the host's channels.close is NULL)",
        "output: shop.cin: mem_size must be at least",
    ]
    found = host("errors")[: len(expected)]
    found[-1] = found[-1][: len(expected[-1])]
    assert [line.partition(", free")[0] for line in found] == [line.partition(", free")[0] for line in expected]


@pytest.mark.parametrize("scenario", ["collections", "threads", "cycles", "signals"])
def test_the_hosts_own_assertions_hold(host, scenario):
    assert host(scenario) == []


GIVE = CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, POINTER(c_char_p), POINTER(c_size_t))
SEND = CFUNCTYPE(c_int, c_void_p, c_char_p, c_void_p, c_size_t)
RECEIVE = CFUNCTYPE(c_int, c_void_p, c_char_p, POINTER(c_char_p), POINTER(c_size_t))
CLOSE = CFUNCTYPE(c_int, c_void_p, c_char_p)


class Failed(Exception):
    pass


class Instance:
    """An instance of a library whose values are all messages, and which has one extern."""

    def __init__(self, folder, name, extern, **options):
        self.library, self.name = ctypes.CDLL(str(folder / f"lib{name}.so")), name
        self.incoming, self.outgoing = [], []
        self.callbacks = [
            SEND(lambda _, channel, value, size: self.outgoing.append(decode(ctypes.string_at(value, size))) or 0),
            RECEIVE(lambda _, channel, *to: self.give(self.incoming.pop(0), *to) if self.incoming else closed),
            CLOSE(lambda _, channel: self.outgoing.append(channel) or 0),
            GIVE(lambda _, value, size, *to: self.give(extern(decode(ctypes.string_at(value, size))), *to)),
        ]
        closed = abi.ERROR_CHANNEL_CLOSED
        words = [options.get(option, 0) for option in abi.OPTIONS]
        words += [ctypes.cast(each, c_void_p).value for each in self.callbacks]
        self.vm = c_void_p(self.function("open", c_void_p)((c_uint64 * len(words))(*words)))

    def function(self, name, result=c_int):
        function = self.library[f"{self.name}_{name}"]
        function.restype = result
        return function

    def give(self, value, result, size):
        self.given = encode(value)
        result[0], size[0] = self.given, len(self.given)
        return 0

    def call(self, name, *values):
        """The bytes of the result. Raises Failed with the code and the text."""
        result, size = c_void_p(), c_size_t()
        arguments = [word for message in map(encode, values) for word in (message, c_size_t(len(message)))]
        if code := self.function(f"call_{name}")(self.vm, *arguments, byref(result), byref(size)):
            raise Failed(code, self.function("error", c_char_p)(self.vm).decode(errors="replace"))
        return ctypes.string_at(result, size.value)


@pytest.fixture(scope="module")
def instances(folder):
    build(folder, "values.cin")
    build(folder, "odd-names.chl", "--host-name", "ask-host")
    cin = Instance(folder, "values", lambda item: item | {"price": item["price"] / 2})
    chill = Instance(folder, "odd_names", lambda arguments: {"got": arguments})
    yield lambda name: chill if name in ("same", "is_empty", "is_empty_2", "u4ef7u683c", "x2a2f") else cin
    for each in (cin, chill):
        each.function("close")(each.vm)


def pairs(*items):
    """A map that may repeat a key, or have any keys."""
    return Raw(bytes([0x80 + len(items) // 2]) + b"".join(map(encode, items)))


def chain(length):
    return Raw(b"\x82\xa3key\x01\xa4next" * length + b"\xc0")


ITEM = {"sku": "tea", "price": 2.5, "pair": [1, -2], "counts": [2**63 - 1]}
LEAF = {"key": 1, "next": None}
MIXED = [None, True, -1, 0.5, "é\0", {"a": [], 1: {}, "b": Ext(1, b"symbol")}]
NARROW = {"extra": [{}], "counts": [Raw(b"\xd3" + bytes(8))], "price": Raw(b"\xca" + struct.pack(">f", 2.5))}
FITS = [
    ("items", [[ITEM] * 5000], [ITEM] * 5000),
    ("items", [[ITEM | NARROW | {"sku": b"tea"}]], [ITEM | {"counts": [0]}]),
    (
        "items",
        [[{"price": 3, "pair": [0, 0], "counts": []}]],
        [{"sku": "", "price": 3.0, "pair": [0, 0], "counts": []}],
    ),
    (
        "sorted",
        [{"tags": ["b", "a", "b"], "queue": [5, 1, 9, 3], "marks": {(1, 2): True}}],
        {"tags": ["b", "a"], "queue": [1, 2, 3, 5, 9], "marks": {(1, 2): True}},
    ),
    ("node", [None], None),
    ("node", [chain(1000)], chain(1000)),
    ("twice", [LEAF], [LEAF, LEAF]),
    ("discount", [ITEM], ITEM | {"price": 1.25}),
    ("same", [MIXED], MIXED),
    ("same", [{str(key): key for key in range(100)}], {str(key): key for key in range(100)}),
    ("is_empty_2", [[], None], True),
    ("is_empty", [1, "b"], {"got": [1, "b"]}),
    ("u4ef7u683c", [0], {"got": []}),
]
MISFITS = [
    ("items", [[ITEM, ITEM | {"price": "2"}]], 'items() argument 1[1]["price"]: expected float, not a string'),
    ("items", [[ITEM | {"pair": [1]}]], 'argument 1[0]["pair"]: expected an array of 2, not an array of 1'),
    ("items", [[ITEM | {"counts": [1, 2**63]}]], '[0]["counts"][1]: expected int, not an integer of 2^63 or more'),
    ("items", [[{}, ITEM]], 'argument 1[0]: the field "price" is missing'),
    ("items", [[pairs("price", 1, "price", 2, "pair", [1, 2])]], 'argument 1[0]: the field "price" occurs twice'),
    ("items", [[pairs(None, 1)]], "argument 1[0] (key 0): expected a string or an integer as the key, not nil"),
    ("items", [{}], "values.cin:8: items() argument 1: expected an array, not a map"),
    ("items", [Raw(b"\xdd\xff\xff\xff\xff")], "argument 1: the bytes are not one whole MessagePack value"),
    ("items", [Raw(b"\x90\x90")], "argument 1: 1 byte(s) follow the MessagePack value"),
    ("sorted", [{"marks": pairs([1, 2], True, [1, 2], False)}], 'argument 1["marks"]: a key occurs twice'),
    ("node", [{"next": Ext(9, bytes(24))}], '["next"]: expected a map or nil, not an extension value of type 9'),
    ("node", [chain(100_000)], "node() argument 1: it nests more than 1000 deep"),
    ("ring", [LEAF], "the result of ring(): it contains itself, or nests more than 1000 deep"),
    ("same", [[pairs("a", 1, "a", 2)]], "same() argument 1[0]: a key occurs twice"),
    ("same", [pairs(1.5, 1)], "argument 1 (key 0): expected a string or an integer as the key, not a float"),
    ("x2a2f", [], "the result of */(): a function or a type cannot pass from a program to its host"),
]


@pytest.mark.parametrize(("name", "arguments", "result"), FITS, ids=range(len(FITS)))
def test_a_plain_tree_passes(instances, name, arguments, result):
    assert instances(name).call(name, *arguments) == encode(result)


@pytest.mark.parametrize(("name", "arguments", "ending"), MISFITS, ids=range(len(MISFITS)))
def test_a_misfit_is_explained(instances, name, arguments, ending):
    with pytest.raises(Failed) as raised:
        instances(name).call(name, *arguments)
    code, text = raised.value.args
    assert (code, text[-len(ending) :]) == (abi.ERROR_BAD_VALUE, ending)


def test_damaged_messages_fit_or_are_refused(instances):
    chance, codes = random.Random(1), set()
    for _ in range(5000):
        name, (value,), _ = chance.choice([FITS[1], FITS[3], FITS[6], FITS[8]])
        message = bytearray(encode(value))
        for _ in range(chance.randint(1, 3)):
            message[chance.randrange(len(message))] = chance.choice([chance.randrange(256), *message])
        try:
            instances(name).call(name, Raw(message))
        except Failed as failure:
            codes.add(failure.args[0])
    assert codes == {abi.ERROR_BAD_VALUE}


@pytest.fixture(scope="module")
def greedy_library(folder):
    build(folder, "greedy.cin")


@pytest.fixture
def limited(folder, greedy_library):
    instance = Instance(folder, "greedy", lambda texts: [], mem_size=1 << 24, max_instructions=1_000_000)
    yield instance
    instance.function("close")(instance.vm)


def failure_of(instance, name, *arguments):
    with pytest.raises(Failed) as raised:
        instance.call(name, *arguments)
    return raised.value.args


def test_a_result_that_fills_the_heap_is_let_go(limited):
    assert failure_of(limited, "tree", [60])[0] == abi.ERROR_HEAP_EXHAUSTED
    assert limited.call("filled", [700_000]) == encode({"row": 1, "column": 700_000})


@pytest.mark.parametrize("count", [1, 2], ids=["extern", "channel"])
def test_a_callbacks_arguments_take_steps(limited, count):
    assert failure_of(limited, "flood", ["x" * 100_000] * count)[0] == abi.ERROR_INSTRUCTION_LIMIT


def test_only_a_message_whose_keys_collide_takes_steps(limited):
    rows, golden = range(30_000), 0x9E3779B97F4A7C15  # Of hashing.cin.
    assert limited.call("cells", [[row, row] for row in rows]) == encode({"row": len(rows), "column": 0})
    colliding = [[row, wrap64(-row * golden)] for row in rows]
    assert failure_of(limited, "cells", colliding)[0] == abi.ERROR_INSTRUCTION_LIMIT


def test_a_deep_misfit_is_found_in_one_pass(limited):
    message = Raw(b"\x82\xa7numbers\x90\xa4left" * 900 + encode({"numbers": [0] * 200_000 + [None]}))
    _, text = failure_of(limited, "root", message)
    assert text.endswith('["left"]["numbers"][200000]: expected int, not nil')


def test_channels_are_callbacks(instances):
    cin = instances("relay")
    cin.incoming += [[40], [1, 3, 2], {"new": 5}, {"x": 1, "y": 2}, 1.5, 2]
    with pytest.raises(Failed) as raised:
        cin.call("relay")
    assert cin.outgoing == [{"new": 5, "sum": 42}, [3, 2, 1], 3.0, 4.0, b"out"]
    assert raised.value.args == (abi.ERROR_CHANNEL_CLOSED, "values.cin:31: The channel is closed")


@pytest.mark.parametrize("compiler", [["cc", "-xc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]])
def test_headers_are_strictly_valid_together(folder, host, instances, compiler):
    if not shutil.which(compiler[0]):
        pytest.skip(f"{compiler[0]} is not installed")
    text = "".join(f"#include <{name}.h>\n" for name in ("errno", "stdio", "shop", "values", "odd_names", "shop"))
    flags = ["-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-I{folder}", "-"]
    subprocess.run([*compiler, *flags], input=text.encode(), check=True)


def test_the_header_describes_the_program(folder, host, instances):
    shop, values = (folder / "shop.h").read_text(), (folder / "values.h").read_text()
    assert "int shop_call_price(shop_vm *vm, int64_t cents, const char *country, double *result);" in shop
    assert "shop_call_pick(shop_vm *vm, const int64_t *items, size_t items_count," in shop
    assert "shop_call_scale(shop_vm *vm, double *items, size_t items_count," in shop
    assert "int (*rate)(void *context, const char *country, bool is_retail, double *result);" in shop
    assert "const void *int_, size_t int_size, const void *class_," in (folder / "odd_names.h").read_text()
    assert "Item { string sku; float price; int[2] pair; list<int> counts }" in values
    assert "such as a function value: apply." in values


def test_wild_stores_reach_nothing_of_the_hosts(tmp_path):
    source = "int table[1]\nfunction spoil(int at, int value) -> string { table[at] = value; return int_to_str(at) }"
    cinbox.compile(source, bounds_check=False).to_library("wild", max_instructions=10**5, mem_size=1 << 20).write(
        tmp_path
    )
    library, codes = ctypes.CDLL(str(tmp_path / "libwild.so")), set()
    library.wild_open.restype = c_void_p
    first_word = -ORIGIN // WORD
    for at in range(first_word - 200, first_word + 500):  # From the native stack to the runtime's data.
        vm = c_void_p(library.wild_open(None))
        for place, value in [(at, 1 << 40), (1 << 50, 0), (at, -1), (0, 0)]:
            text = c_char_p()
            code = library.wild_call_spoil(vm, c_int64(place), c_int64(value), byref(text))
            assert (code == 0) == (text.value is not None)
            codes.add(code)
        library.wild_close(vm)
    assert {0, abi.ERROR_RUN_ERROR} <= codes <= set(range(abi.ERROR_MISUSE + 1))


def test_names_become_identifiers():
    names = ["a-b", "a_b", "a.b", "a_b_2", "+"]
    assert distinct(names, list(map(identifier, names))) == ["a_b_3", "a_b", "a_b_4", "a_b_2", "x2b"]
    assert list(map(library_name, ["my rules", "2048", "sem", "_x"])) == ["my_rules", "cin_2048", "cin_sem", "cin_x"]
    assert library_name("sched") == "cin_sched"
    assert list(map(bare_name, ["new", "EOF", "size_t", "_1"])) == ["new_", "EOF_", "size_t_", "x1"]


def test_a_builtin_that_needs_python_is_refused():
    program = cinbox.compile('function f() -> string {\n return file_read("x") }', name="p.cin")
    with pytest.raises(cinbox.CompileError, match=r"p.cin:2:9: A C library cannot call file_read\(\)"):
        program.to_library()
