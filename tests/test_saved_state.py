"""`VM.save` and `VM.load`: within one program, into edited ones, and from data that no `save` wrote."""

import pickle
import struct
import zlib
from pathlib import Path

import msgspec
import pytest
from msgspec.msgpack import Ext

import cinbox
from cinbox import StateError
from cinbox.abi.state import SAVED_TYPE_NAMES
from cinbox.front.chill.kinds import TYPES

SAMPLES = Path(__file__).parent / "saved"


def vm_of(source, **options):
    language = "chill" if source.lstrip().startswith("(") else "cin"
    return cinbox.VM(cinbox.compile(source, language=language), **options)


def saved_after_change(source):
    vm = vm_of(source)
    if "change" in vm.program.functions:
        vm.call("change")
    return vm.save()


def sample_vm(name, optimize=2, **options):
    return cinbox.VM(cinbox.load(SAMPLES / name, optimize=optimize), **options)


def report_of(vm):
    vm.call("report")
    return vm.read_stdout().decode()


@pytest.mark.parametrize("name", ["sample.cin", "sample.chl"])
@pytest.mark.parametrize(
    "options",
    [{}, {"optimize": 0, "mem_size": 1 << 20, "collect_always": True}, {"gc": "refcount", "collect_always": True}],
    ids=["default", "small", "refcount"],
)
def test_the_stored_samples_load_and_save_again(name, options):
    """The `.state` files are of version 1. They must never be written again: every release has to read them."""
    expected = (SAMPLES / f"{name}.out").read_text()
    first, second = sample_vm(name, **options), sample_vm(name, **options)
    first.load((SAMPLES / f"{name}.state").read_bytes())
    second.call("build")
    second.load(first.save())
    assert report_of(first) == expected
    assert report_of(second) == expected


@pytest.mark.parametrize("name", ["sample.cin", "sample.chl"])
def test_the_samples_report_the_same_without_a_load(name):
    vm = sample_vm(name, seed=7)
    vm.call("build")
    vm.save()
    assert report_of(vm) == (SAMPLES / f"{name}.out").read_text()


def test_the_format_numbers_types_as_chill_does():
    assert tuple(type.name for type in TYPES) == SAVED_TYPE_NAMES


ZOO = "(let zoo []) (defunc change [] (push zoo {}) (push zoo {}) nil) (defunc show [] zoo)"
TABLES = """(define n {0}) (define minutes (* n 60)) (define rates {{:fr {0} :exempt []}})
(define by-n {{n minutes}}) (define rules [(function [] {0})])
(defunc show [] [minutes rates by-n ((at rules 0))])"""
CHANGED_TABLES = """(define deep {{:all [{0}]}})
(define by-value [{0}]) (define by-name [{0}]) (define record {{:n {0}}})
(let base {0}) (define derived (* base 1)) (defunc add [xs] (push xs 9))
(defunc change [] (add (at deep :all)) (foreach push [by-value] [9]) (push by-name 9) (set record :n 9))
(defunc show [] [deep by-value by-name record derived])"""

# The program that saves after `change`, the one that loads, and what `show` then gives.
EDITS = {
    "globals come and go": (
        "int a = 1\nstring gone\nfunction change() { a = 5 }",
        "int fresh = 7\nint a = 2\nfunction show() -> int { return a * 10 + fresh }",
        57,
    ),
    "a global that no code names": (
        "int a = 4",
        "int a\nfunction show() -> int { return a }",
        4,
    ),
    "fields come, go and move": (
        "struct S { int a; string gone; float b }\nS s\nfunction change() { s.a = 3; s.b = 0.5 }",
        "struct S { float b; int fresh; int a }\nS s = {1.0, 9, 1}\n"
        'function show() -> string { return f"{s.a} {s.b} {s.fresh}" }',
        "3 0.5 9",
    ),
    "an object gains a collection": (
        "class C { int a }\nC c\nfunction change() { c = new C; c.a = 2 }",
        "class C { list<int> xs[2]; int a }\nC c\nfunction show() -> int { c.xs[1].push(c.a); return c.xs[1][0] }",
        2,
    ),
    "a node that a dropped global named first": (
        "list<int> gone, kept\nfunction change() { gone.push(8); kept = gone }",
        "list<int> kept\nfunction show() -> int { return kept[0] }",
        8,
    ),
    "an enum is renumbered": (
        "enum E { A, B }\nE e\nmap<E, list<E>> m\nint plain\nfunction change() { e = B; m[A].push(B); plain = 1 }",
        "enum E { Z, B = 5, A }\nE e\nmap<E, list<E>> m\nint plain\n"
        "function show() -> bool { return e == B && m[A][0] == B && plain == 1 }",
        True,
    ),
    "a view of a field that has moved": (
        "class C { int xs[3] }\nC c\nint[] v\nfunction change() { c = new C; v = c.xs }",
        "class C { int before; int xs[3] }\nint[] v\nC c\nfunction show() -> int { v[1] = 4; return c.xs[1] }",
        4,
    ),
    "a view of a global that is gone": (
        "int xs[2]\nint[] v\nfunction change() { xs[1] = 6; v = xs }",
        "int[] v\nfunction show() -> int { return v[1] }",
        6,
    ),
    "a view of a global whose address is no longer taken": (
        "int xs[2]\nint[] v\nfunction change() { v = xs }",
        "int xs[2]\nint[] v\n"
        "function show() -> int { int sum = 0; for (int i = 0; i < 5000; i++) { v[0] = i; sum += xs[0] } return sum }",
        sum(range(5000)),
    ),
    "a closure's body is edited": (
        "function() -> int f\nfunction change() { int n = 3; f = function() -> int { return n } }",
        "function() -> int f\nfunction change() { int n = 0; f = function() -> int { return n * 2 } }\n"
        "function show() -> int { return f() }",
        6,
    ),
    "a closure gains a sibling before it": (
        "function() -> int f\nfunction change() { f = function() -> int { return 1 } }",
        "function() -> int f\n"
        "function change() { f = function() -> int { return 2 }; f = function() -> int { return 1 } }\n"
        "function show() -> int { return f() }",
        1,
    ),
    "a Chill global that is now never assigned": (
        "(let n 0) (let on false) (defunc change [] (set n 5) (set on true))",
        "(let n 0) (let on false) (defunc show [] (if on n else -1))",
        5,
    ),
    "a Chill global that only the top level used": (
        "(let n (+ 2 3))",
        "(let n 0) (defunc show [] n)",
        5,
    ),
    "a Chill list that is now never filled": (
        '(let xs []) (let best nil) (defunc change [] (push xs "a") (set best [1]))',
        "(let xs []) (let best nil) (defunc show [] [(at xs 0) best])",
        ["a", [1]],
    ),
    "a Chill list that now never grows": (
        "(let xs [1 2]) (defunc change [] (push xs 3))",
        "(let xs [1 2]) (defunc show [] (+ (at xs 2) (size xs)))",
        6,
    ),
    "a Chill record's fields come, go and move": (
        "(let ps []) (defunc change [] (push ps {:gone 0 :x 1.5 :y 2}))",
        "(let ps []) (defunc add [] (push ps {:y 0 :tags [7] :x 0.0}))"
        "(defunc show [] (let r (at ps 0)) [(at r :x) (at r :y) (at r :tags) (size r)])",
        [1.5, 2, [7], 3],
    ),
    "a Chill map gains a new field, and not one that was removed": (
        "(let m {:a 1 :b 2}) (defunc change [] (remove m :b))",
        "(let m {:a 0 :b 2 :c 3}) (defunc put [k v] (set m k v)) (defunc show [] (values m))",
        [1, 3],
    ),
    "Chill records with the same keys gain the fields of their own literals": (
        ZOO.format("{:kind :dog}", "{:kind :cat}"),
        ZOO.format("{:kind :dog :bark 5}", "{:kind :cat :lives 9}"),
        [{"kind": "dog", "bark": 5}, {"kind": "cat", "lives": 9}],
    ),
    "only one of two such records gains a field": (
        ZOO.format('{:kind "dog"}', '{:kind "cat"}'),
        ZOO.format('{:kind "dog" :bark 5}', '{:kind "cat"}'),
        [{"kind": "dog", "bark": 5}, {"kind": "cat"}],
    ),
    "a Chill record does not gain the fields of a larger one": (
        ZOO.format("{:x 1}", "{:x 2 :y 3}"),
        ZOO.format("{:x 1 :z 0}", "{:x 2 :y 3 :z 0}"),
        [{"x": 1, "z": 0}, {"x": 2, "y": 3, "z": 0}],
    ),
    "an enum's member has a second name": (
        "enum E { A, B }\nE e = B",
        "enum E { A, C, B = C }\nE e\nfunction show() -> bool { return e == C }",
        True,
    ),
    "computed constants and unchanged tables are the new program's": (
        TABLES.format(1),
        TABLES.format(2),
        [120, {"fr": 2, "exempt": []}, {2: 120}, 2],
    ),
    "a defined table that the program changes is saved": (
        CHANGED_TABLES.format(1),
        CHANGED_TABLES.format(2),
        [{"all": [1, 9]}, [1, 9], [1, 9], {"n": 9}, 1],
    ),
    "a defined map that is now never filled": (
        "(define seen {}) (defunc change [] (set seen 1 2))",
        "(define seen {}) (defunc show [] seen)",
        {1: 2},
    ),
    "a literal Chill constant is the new program's": (
        "(define rate 1) (let n 2)",
        "(define rate 5) (let n 0) (defunc show [] (* rate n))",
        10,
    ),
}


@pytest.mark.parametrize(("before", "after", "expected"), EDITS.values(), ids=EDITS)
def test_an_edited_program_takes_the_state(before, after, expected):
    vm = vm_of(after)
    vm.load(saved_after_change(before))
    assert vm.call("show") == expected


def test_a_table_that_was_once_changed_stays_in_the_state():
    data = saved_after_change("(define totals {:n 0}) (defunc change [] (set totals :n 7))")
    for _ in range(2):
        vm = vm_of("(define totals {:n 0}) (defunc show [] (at totals :n))")
        vm.load(data)
        assert vm.call("show") == 7
        data = vm.save()


ORDERED = """
heap<int> h
function first(int a, int b) -> bool {{ return a {} b }}
function change() {{ h = new heap<int>(first); h.push(1) }}
"""
REFUSED_EDITS = [
    ("int a\nint b", "int a\nfloat b", "b: its type was int, and is now float"),
    ("int a[2][3]", "int a[4][3]", "a: its type was int[2][3], and is now int[4][3]"),
    (
        "class C { list<int> xs }\nmap<string, C> m",
        "class C { list<string> xs }\nmap<string, C> m",
        "m[].xs[]: its type was int, and is now string",
    ),
    ("enum E { A, B }\nE e = B", "enum E { A }\nE e", "a value of the enum E: it is B, which is gone"),
    (
        "function f() {}\nlist<function()> fs\nfunction change() { fs.push(f) }",
        "list<function()> fs",
        "fs[0]: it is the function f, and the program has no such",
    ),
    (
        "function() f\nfunction change() { int n = 1; f = function() { println(n) } }",
        'function() f\nfunction change() { string n = ""; f = function() { println(n) } }',
        "f: it is the function change/function, and it captures n: its type was int, and is now string",
    ),
    (ORDERED.format("<"), ORDERED.format(">"), "h: the order of this heap has changed"),
    (
        "struct K { int a; int b }\nset<K> s\nfunction change() { s.add({1, 1}); s.add({1, 2}) }",
        "struct K { int a }\nset<K> s",
        "s: two of its keys are now the same",
    ),
    ('(let n "a")', "(let n 0) (defunc f [] (+ n 1))", "n: its type was String, and is now Integer"),
    (
        "(let ps [{:x 1}])",
        "(let ps [{:x 1.0}]) (defunc f [] ps)",
        "ps[0]: the type of :x in it was Integer, and is now Float",
    ),
    ("(let n 300)", "(dim n Int8) (defunc f [] n)", "n: it is 300, and its type is now Int8"),
    (  # A store through one name would break what the code assumes of the other.
        "(let a [1]) (let b a)",
        '(let a [1]) (let b [2]) (defunc f [] (push b "text") (+ (at a 0) 1))',
        "a: the program never has such a list there now",
    ),
    ("enum E { A, B }\nE e = B", "enum E { A, C }\nE e", "a value of the enum E: it is B, which is gone"),
    (
        ZOO.format("{:id 1 :balance 500}", "{:id 2 :y 3}"),
        ZOO.format("nil", "{:id 2 :y 3}"),
        "zoo[0]: the program's maps there have just :id :y",
    ),
    (
        ZOO.format("{:hp 1}", "{:hp 2}"),
        ZOO.format("{:hp 1 :bark 5}", "{:hp 2 :lives 9}"),
        "zoo[0]: it could be the record {:hp :bark} or the record {:hp :lives}",
    ),
    ("int n", "(let n 0)", "n: its type was int, and is now a Chill value"),
]


@pytest.mark.parametrize(("before", "after", "message"), REFUSED_EDITS)
def test_a_changed_type_is_named_and_changes_nothing(before, after, message):
    vm = vm_of(after)
    was = vm.save()
    with pytest.raises(StateError) as raised:
        vm.load(saved_after_change(before))
    assert raised.value.message.startswith(f"Cannot load {message}")
    assert vm.save() == was


def test_what_cannot_be_saved_is_named_by_its_path():
    vm = vm_of('(let users {}) (defunc keep [h] (set users "ann" {:files [1 h]}))')
    vm.call("keep", vm.lend(object()))
    with pytest.raises(StateError, match=r'Cannot save users\["ann"\]\[:files\]\[1\]: it is a handle'):
        vm.save()


def test_cms_has_no_state_to_save():
    vm = cinbox.VM(cinbox.compile(".func f\n", language="cms"))
    with pytest.raises(StateError, match="raw memory"):
        vm.save()


def test_a_generator_without_a_seed_goes_on_alike():
    vm, other = (vm_of("function roll() -> int { return rand() }") for _ in range(2))
    other.load(vm.save())
    assert [vm.call("roll") for _ in range(3)] == [other.call("roll") for _ in range(3)]


def test_floats_keep_their_bits():
    source = "float x\nfunction put(float value) { x = value }\nfunction get() -> float { return x }"
    vm, other = vm_of(source), vm_of(source, mem_size=4096)
    for bits in (1 << 63, 1, 0x7FF8_0000_0000_BEEF, 0xFFF0 << 48):
        vm.call("put", *struct.unpack("<d", struct.pack("<Q", bits)))
        other.load(vm.save())
        assert struct.pack("<d", other.call("get")) == struct.pack("<Q", bits)


def test_a_pickled_snapshot_points_to_save():
    with pytest.raises(TypeError, match=r"vm\.save\(\)"):
        pickle.dumps(vm_of("int n").snapshot())


CHAIN = """
class Link { int value; Link next }
Link head
function grow(int count) { for (int i = 0; i < count; i++) { Link link = new Link; link.next = head; head = link } }
function length() -> int { int count = 0; for (Link link = head; link; link = link.next) count++; return count }
"""


@pytest.mark.parametrize(
    ("options", "error"),
    [({"mem_size": 1 << 20}, cinbox.LimitError), ({"timeout": 0.002}, cinbox.TimeLimitError)],
)
def test_a_load_that_meets_a_limit_changes_nothing(options, error):
    large, small = vm_of(CHAIN), vm_of(CHAIN, **options)
    large.call("grow", 200_000)
    small.call("grow", 3)
    with pytest.raises(error):
        small.load(large.save())
    assert small.call("length") == 3


def test_loads_leave_a_heap_that_can_be_collected():
    vm = vm_of(CHAIN, mem_size=1 << 21, max_instructions=1_000_000)
    vm.call("grow", 5000)
    data = vm.save()
    for _ in range(30):
        vm.load(data)
        vm.call("grow", 100)
    assert vm.call("length") == 5100


def sealed(body, version=1):
    return struct.pack("<8sII", b"CINSTATE", version, zlib.crc32(body)) + body


def with_parts(data, **parts):
    return sealed(msgspec.msgpack.encode(msgspec.msgpack.decode(data[16:]) | parts))


def node(code, number):
    return Ext(code, struct.pack("<I", number))


RAW = msgspec.Raw
TYPED = "list<int> xs\nstring s\nint a[2]\nint[] v\nfunction change() { xs.push(1); v = a }"
DYNAMIC = "(let xs [1]) (let n 1/2) (defunc change [] (push xs (* 2 (at xs 0))) (set n (/ n 3)))"
HOSTILE = [
    (TYPED, lambda data: b"", "not from VM.save"),
    (TYPED, lambda data: pickle.dumps(data), "not from VM.save"),
    (TYPED, lambda data: data[:10], "cut short"),
    (TYPED, lambda data: data[:-1], "checksum"),
    (TYPED, lambda data: sealed(data[16:], version=2), "version 2"),
    (TYPED, lambda data: with_parts(data, nodes=RAW(b"\xdd\xff\xff\xff\xff")), "damaged"),
    (TYPED, lambda data: with_parts(data, nodes=RAW(b"\x91" * 100_000 + b"\0")), "damaged"),
    (TYPED, lambda data: with_parts(data, globals={"xs": 99}), "damaged"),
    (TYPED, lambda data: with_parts(data, values={"xs": node(1, 99)}), "damaged"),
    (TYPED, lambda data: with_parts(data, values={"s": Ext(7, struct.pack("<q", 64))}), "damaged"),
    (TYPED, lambda data: with_parts(data, values={"xs": node(1, 0), "v": node(1, 0)}), "damaged"),
    (TYPED, lambda data: with_parts(data, nodes=[[1], [1, 2, 3]]), "damaged"),  # The view is longer than its base.
    (DYNAMIC, lambda data: with_parts(data, nodes=[[1, "two"]]), "was String"),
    (DYNAMIC, lambda data: with_parts(data, values={"n": Ext(17, struct.pack("<qq", 1, 0))}), "lowest terms"),
    (DYNAMIC, lambda data: with_parts(data, values={"xs": [1]}), "damaged"),
]


@pytest.mark.parametrize(("source", "spoil", "message"), HOSTILE)
def test_hostile_data_is_refused_and_changes_nothing(source, spoil, message):
    vm = vm_of(source)
    was = vm.save()
    with pytest.raises(StateError, match=message):
        vm.load(spoil(saved_after_change(source)))
    assert vm.save() == was
