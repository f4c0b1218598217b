"""Collections and objects cross the boundary, with their sharing, and only what the callee wrote comes back."""

import copy
import io
from array import array
from collections import OrderedDict, UserDict, deque
from decimal import Decimal
from functools import cache
from types import MappingProxyType

import numpy as np
import pytest

import cinbox

TYPES = """
struct Point { int x; int y }
struct Label { string text; Point at; bool bold }
struct Item { string sku; float price; int sizes[2]; list<string> tags; int[] codes }
struct Tree { int key; list<Tree> children }
struct Bush { int key; Bush[] children }
struct Pair<A, B> { A first; B second }
struct Board { Point cells[2][2] }
class Node { int key; Node next }
class Person { string name; list<Person> friends; map<string, Person> family }
class Box<T> { T content }
class Button { function() action }
"""
POINT, OTHER = {"x": 1, "y": 2}, {"x": 3, "y": 4}
VALUES = [
    ("list<int>", [3, -1, 1 << 62]),
    ("list<float>", []),
    ("list<list<string>>", [["a", "é"], [], [""]]),
    ("list<int[]>", [[1], [], [2, 3]]),
    ("list<Item>", [{"sku": "a", "price": 1.5, "sizes": [1, 2], "tags": ["t"], "codes": [7]}]),
    ("map<string, int>", {f"key {n}": n for n in range(40, 0, -1)}),
    ("map<bool, list<Point>>", {True: [POINT], False: []}),
    ("map<Point, string>", {(1, 2): "a", (2, 1): "b"}),
    ("map<Label, Point>", {("a", (1, 2), True): POINT}),
    ("set<int>", {1, -5, 1 << 40}),
    ("set<Point>", {(1, 2), (3, 4)}),
    ("heap<string>", ["a", "b", "b", "c"]),
    ("heap<Point>", [POINT, OTHER]),
    ("Node", None),
    ("Node", {"key": 1, "next": {"key": 2, "next": None}}),
    ("Node[]", [None, {"key": 1, "next": None}]),
    ("Tree", {"key": 1, "children": [{"key": 2, "children": [{"key": 3, "children": []}]}]}),
    ("Bush", {"key": 1, "children": [{"key": 2, "children": [{"key": 3, "children": []}]}]}),
    ("Pair<string, set<string>>", {"first": "a", "second": {"b", "c"}}),
    ("Box<Pair<int, float>>", {"content": {"first": 1, "second": 2.5}}),
    ("Board", {"cells": [[POINT, OTHER], [dict(OTHER), dict(POINT)]]}),
    ("Point[][]", [[POINT], [OTHER, dict(POINT)]]),
]
ECHOES = TYPES + "".join(
    f"""
    extern function host{n}({type} value) -> {type}
    extern function make{n}() -> {type}
    {type} kept{n}
    function keep{n}({type} value) {{ kept{n} = value }}
    function give{n}() -> {type} {{ return kept{n} }}
    function ask{n}() -> {type} {{ return host{n}(make{n}()) }}
    function relay{n}() {{ {"" if type.endswith("]") else f'channel_receive_into("in", kept{n})'}
        channel_send("out", kept{n}) }}
    """
    for n, (type, _) in enumerate(VALUES)
)
SOURCE = (
    TYPES
    + """
extern function meanwhile()
extern function edit(list<Item> items, map<string, list<int>> table, set<int> keys, heap<int> queue, Node node)
extern function pick(Node node) -> Node
list<Item> items = {{"a", 1.5, {1, 2}, {"t"}, {7}}}
map<string, list<int>> table = {{"a", {1}}, {"b", {2}}}
set<int> keys = {5, 1}
heap<int> queue
Node head

function find(map<Point, int> m, map<string, int> n, set<int> s) -> int { return m[{1, 2}] + n["b"] + s.has(7) }
function in_order(set<string> s) -> list<string> { return s.items() }
function push(list<float> xs) { xs.push(9) }
function set_second(list<float> xs) { xs[1] = 9 }
function drop_first(list<float> xs) { xs.pop_front() }
function push_and_call(list<float> xs) { xs.push(9)  meanwhile() }
function pop_and_call(list<float> xs) { xs.pop()  meanwhile() }
function push_and_fail(list<float> xs) { xs.push(9)  xs[99] = 1 }
function push_both(list<float> xs, list<float> ys) -> int { xs.push(1)  ys.push(2)  return xs.length }
function push_and_write(list<float> xs, float[] ys) { xs.push(1)  ys[0] = 5 }
function push_inner(list<list<float>> rows, map<string, list<float>> named) { rows[1].push(9)  named["a"].push(9) }
function restock(list<Item> xs) { xs[0].sizes[1] = 5  xs[0].codes[0] = 6  for (int i = 0; i < 9; i++) xs.push({"n"}) }
function by_x(list<Point> points) { points.sort()  points.pop() }
function update(map<string, float> m) { m["b"] = 5  m.remove("c")  m["new"] = 1  meanwhile() }
function touch(map<string, float> m) { m.remove("a")  m["a"] = 1 }
function move(map<int, Point> m) { m[1].y = 9  for (int i = 2; i < 20; i++) m[i].x = i }
function change_all(list<float> xs, set<int> s, map<string, float> m) { xs.pop()  s.remove(1)  s.add(9)  m["bad"] = 1 }
function peek(heap<int> h) -> int { return h.top() }
function take(heap<int> h) -> int { h.push(4)  return h.pop() }
function largest_first() -> heap<int> {
    var h = new heap<int>(function(int a, int b) -> bool { return f"{a}" > f"{b}" })
    h.push(1)  h.push(3)  h.push(2)
    return h
}
function unordered(heap<Node> h) {}
function chain(int n) -> Node { Node first  for (int i = 0; i < n; i++) first = new Node{i, first}  return first }
function reverse(Node node) -> Node {
    Node done
    while (node) { Node next = node.next  node.next = done  done = node  node = next }
    return done
}
function ring() -> Node { var one = new Node{1}  one.next = new Node{2, one}  return one }
function same(Node a, list<Node> b) -> bool { return a == b[0] && a.next == a }
function befriend(Person p) { p.friends.push(new Person{"new"})  p.friends.last().family["mother"] = p }
function depth(Bush bush) -> int {
    int n = 0
    for (Bush[] level = bush.children; level.length > 0; level = level[0].children) level[0].key = ++n
    return n
}
function grow(Tree tree) { tree.children[0].children.push({5}) }
function edited() -> string {
    queue = new heap<int>(function(int a, int b) -> bool { return a > b })
    queue.push(1)
    head = new Node{1, new Node{2}}
    edit(items, table, keys, queue, head)
    return state()
}
function state() -> string { return f"{items} {table} {keys} {queue} {head}" }
function poke() { table["z"].push(1)  items[0].price = 8 }
function picks_its_own() -> bool { var node = ring()  return pick(node) == node.next }
function receive_queue() -> int { var h = largest_first()  channel_receive_into("in", h)  return h.top() }
function send_ring() { channel_send("out", ring()) }
function send_twice() { var node = new Node  list<Node> both = {node, node}  channel_send("out", both) }
function call(function(int) -> int f) -> int { return f(1) }
function button() -> Button { return null }
function visited(set<Node> nodes) {}
"""
)
COLLECTORS = ["mark-sweep", "refcount", "arena"]


@cache
def program(source=SOURCE, form="cin"):
    if form == "cms":
        return cinbox.compile(program(source).to_cms(), language="cms")
    return cinbox.compile(source, optimize=3 if form == "native" else 2)


def machine(host=(), **options):
    idle = dict.fromkeys(["meanwhile", "edit", "pick"], lambda *arguments: None)
    return cinbox.VM(program(), host=idle | dict(host), **{"collect_always": True} | options)


@pytest.fixture(params=COLLECTORS)
def vm(request):
    return machine(gc=request.param)


def chain(length, last_key=0):
    node = {"key": last_key, "next": None}
    for key in range(1, length):
        node = {"key": key, "next": node}
    return node


@pytest.mark.parametrize(
    ("form", "gc"), [*(("cin", gc) for gc in COLLECTORS), ("cms", "refcount"), ("native", "refcount")]
)
def test_values_cross_in_every_way(form, gc):
    host, channels = {}, {"in": cinbox.Channel(), "out": cinbox.Channel()}
    for n, (_, value) in enumerate(VALUES):
        host |= {f"host{n}": copy.deepcopy, f"make{n}": lambda value=value: value}
    options = {"host": host, "channels": channels, "gc": gc, "trusted": form == "native"}
    vm = cinbox.VM(program(ECHOES, form), collect_always=True, **options)
    empty = vm.snapshot()
    for n, (_, value) in enumerate(VALUES):
        vm.call(f"keep{n}", value)
    full = vm.snapshot()
    vm.restore(empty)
    for n, (type, value) in enumerate(VALUES):
        assert vm.call(f"ask{n}") == value, type
        if not type.endswith("]"):
            channels["in"].send(value)
            vm.call(f"relay{n}")
            assert channels["out"].receive() == value, type
    vm.restore(full)
    for n, (type, value) in enumerate(VALUES):
        given = vm.call(f"give{n}")
        assert given == value, type
        assert not isinstance(value, dict) or list(given) == list(value)
    assert all("#" not in name for name in vm.program.functions)


def test_the_program_finds_the_keys_that_python_gave(vm):
    assert vm.call("find", {(2, 1): 1, (1, 2): 10}, {"a": 1, "b": 100}, frozenset([7])) == 111
    assert vm.call("in_order", set("hello")) == ["e", "h", "l", "o"]
    assert vm.call("in_order", dict.fromkeys("hello").keys()) == ["h", "e", "l", "o"]


@pytest.mark.parametrize("container", [list, deque])
@pytest.mark.parametrize(
    ("name", "rows"), [("push", [0, 1, 2, 9.0]), ("set_second", [0, 9.0, 2]), ("drop_first", [1, 2])]
)
def test_elements_that_were_not_written_stay_the_same_objects(vm, container, name, rows):
    given = [Decimal("0.1"), Decimal("0.2"), Decimal("0.3")]
    xs = container(given)
    vm.call(name, xs)
    assert list(xs) == [given[row] if type(row) is int else row for row in rows]


def test_structs_in_a_list_keep_their_dicts_as_they_move(vm):
    item = {"sku": "a", "price": Decimal("0.1"), "sizes": [1, 2], "tags": ["t"], "codes": [7]}
    items, parts = [item], dict(item)
    vm.call("restock", items)
    assert items[0] is item and all(item[name] is part for name, part in parts.items())
    assert (item["sizes"], item["codes"], len(items), items[9]["sku"]) == ([1, 5], [6], 10, "n")
    points = [{"x": x, "y": 0} for x in (3, 1, 2)]
    three, one, two = points
    vm.call("by_x", points)
    assert list(map(id, points)) == [id(one), id(two)] and [each["x"] for each in (one, two, three)] == [1, 2, 3]


def test_a_map_gets_only_its_changes():
    table = {"a": Decimal("0.1"), "b": 2, "c": 3, "d": 4}
    machine({"meanwhile": lambda: table.update(d=40, other=0)}).call("update", table)
    assert list(table.items()) == [("a", Decimal("0.1")), ("b", 5), ("d", 40), ("other", 0), ("new", 1)]
    recent = OrderedDict(a=1, b=2)
    machine().call("touch", recent)
    assert list(recent) == ["b", "a"]
    point = {"x": True, "y": 0}
    points = {1: point}
    machine().call("move", points)
    assert points[1] is point and point["x"] is True and (point["y"], points[19]) == (9, {"x": 19, "y": 0})


def test_a_heap_is_least_first_by_its_own_order(vm):
    numbers = [5, 1, 3]
    assert (vm.call("peek", numbers), numbers) == (1, [5, 1, 3])
    assert (vm.call("take", numbers), numbers) == (1, [3, 4, 5])
    assert vm.call("largest_first") == [3, 2, 1]
    with pytest.raises(cinbox.RunError, match="order"):
        vm.call("unordered", [None])


def test_what_cannot_change_is_replaced_inside_a_container(vm):
    rows, named = [(1,), (2,)], {"a": (), "b": (3,)}
    vm.call("push_inner", rows, named)
    assert (rows, named) == ([(1,), [2, 9]], {"a": [9], "b": (3,)})
    tree = {"key": 1, "children": ({"key": 2, "children": ()},)}
    vm.call("grow", tree)
    assert tree["children"] == ({"key": 2, "children": [{"key": 5, "children": []}]},)
    frozen = MappingProxyType({"key": 1, "next": {"key": 2, "next": None}})
    assert vm.call("reverse", frozen) == {"key": 2, "next": {"key": 1, "next": None}}


@pytest.mark.parametrize("xs", [np.array([1.0, 2.0]), array("d", [1, 2])], ids=["numpy", "array"])
def test_an_array_takes_writes_but_no_other_length(xs):
    vm = machine()
    vm.call("set_second", xs)
    with pytest.raises(ValueError, match="an array cannot take"):
        vm.call("push", xs)
    assert list(xs) == [1, 9]


def test_all_changes_are_made_or_none():
    class Fussy(UserDict):
        def __setitem__(self, key, value):
            if key == "bad":
                raise KeyError(key)
            super().__setitem__(key, value)

    xs, keys, table = [1.0, 2.0], {1, 2}, Fussy(a=1)
    with pytest.raises(KeyError):
        machine().call("change_all", xs, keys, table)
    with pytest.raises(cinbox.RunError):
        machine().call("push_and_fail", xs)
    with pytest.raises(ValueError, match="two copies"):
        machine().call("push_and_write", xs, xs)
    assert (xs, keys, table) == ([1, 2], {1, 2}, {"a": 1})
    machine().call("change_all", xs, keys, {})
    assert (xs, keys) == ([1], {2, 9})


def test_changes_made_meanwhile_stay():
    xs = [1.0]
    vm = machine({"meanwhile": lambda: xs.append(5)})
    vm.call("push_and_call", xs)
    assert xs == [1, 5, 9]
    with pytest.raises(ValueError, match="changed during the call"):
        vm.call("pop_and_call", xs)


def test_sharing_and_cycles_are_kept(vm):
    one = vm.call("ring")
    assert one["next"]["next"] is one and one["next"]["key"] == 2
    one["next"] = one
    assert vm.call("same", one, [one])
    xs = []
    assert (vm.call("push_both", xs, xs), xs) == (2, [1, 2])
    person = {"name": "Ada", "friends": [], "family": {}}
    vm.call("befriend", person)
    assert person["friends"][0]["family"]["mother"] is person


def test_depth_meets_no_recursion_limit():
    vm = machine(collect_always=False)
    first = vm.call("chain", 5000)
    last = vm.call("reverse", first)
    assert (first["next"], last["key"], last["next"]["key"]) == (None, 0, 1)
    bush = leaf = {"key": 0, "children": []}
    for _ in range(3000):
        bush = {"key": 0, "children": [bush]}
    assert (vm.call("depth", bush), leaf["key"]) == (3000, 3000)
    channel = cinbox.Channel()
    channel.send(last)
    assert vm.call("reverse", channel.receive())["key"] == 4999


@pytest.mark.parametrize("gc", COLLECTORS)
def test_a_host_functions_writes_reach_the_program(gc):
    def edit(items, table, keys, queue, node):
        items[0]["sizes"][0] = 9
        items[0]["codes"].append(8)
        items[0]["tags"].append("u")
        items.append({"sku": "b", "price": 2, "sizes": [0, 0], "tags": [], "codes": []})
        table["a"].append(3)
        table["c"] = table.pop("b")
        keys.add(3)
        queue += [7, 4]
        node["next"]["next"] = {"key": 3, "next": node}

    vm = machine({"edit": edit, "pick": lambda node: node["next"]}, gc=gc)
    assert vm.call("edited") == (
        '[Item{sku: "a", price: 1.5, sizes: [9, 2], tags: ["t", "u"], codes: [7, 8]}, '
        'Item{sku: "b", price: 2, sizes: [0, 0], tags: [], codes: []}] {"a": [1, 3], "c": [2]} {5, 1, 3} [7, 4, 1] '
        "Node{key: 1, next: Node{key: 2, next: Node{key: 3, next: ...}}}"
    )
    assert vm.call("picks_its_own")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table, node: table.update(c=["x"]), r'argument 2\["c"\]\[0\]: expected int'),
        (lambda table, node: node["next"].pop("key"), "Node needs this field"),
        (lambda table, node: node.update(next=5), "a dict or an object for Node"),
    ],
)
def test_a_host_functions_misfit_changes_nothing(spoil, message):
    def edit(items, table, keys, queue, node):
        items[0]["price"] = 0
        keys.clear()
        spoil(table, node)

    vm = machine({"edit": edit})
    with pytest.raises(TypeError, match=message):
        vm.call("edited")
    assert vm.call("state") == machine().call("edited")


def test_a_host_function_that_calls_back_loses_no_write():
    def edit(items, table, keys, queue, node):
        vm.call("poke")
        items[0]["sku"] = "b"
        table.update(additions)

    vm, additions = machine({"edit": edit}), {}
    state = vm.call("edited")
    assert 'sku: "b", price: 8' in state and '"z": [1]' in state
    vm, additions = machine({"edit": edit}), {"y": []}
    with pytest.raises(ValueError, match="changed the same map meanwhile"):
        vm.call("edited")


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("push", [{1: 1.0}], "push() argument 1: expected a list or an array, not dict"),
        ("push", [None], "push() argument 1: expected a list or an array, not NoneType"),
        ("push_inner", [[], {"a": [1, "x"]}], 'argument 2["a"][1]: expected float, not str'),
        ("find", [{(1, "x"): 1}, {}, set()], "argument 1: the key (1, 'x') itself: field y: expected int, not str"),
        ("find", [{(1,): 1}, {}, set()], "Point has the fields ['x', 'y'], not 1 values"),
        ("find", [{}, {}, "1"], "argument 3: expected a list or an array, not str"),
        ("find", [{}, {"é": 1, "\udcc3\udca9": 2}, set()], "itself: it has the same bytes as 'é'"),
        ("reverse", [chain(3, "x")], 'argument 1["next"]["next"]["key"]: expected int, not str'),
        ("reverse", [chain(2000, "x")], '["next"][... 1988 more steps]["next"]'),
        (
            "grow",
            [{"key": 1, "children": [{"key": 1, "children": [{}]}]}],
            '["children"][0]["children"][0]["key"]: Tree needs this field',
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_misfit_is_named_by_its_place(name, arguments, message):
    with pytest.raises((TypeError, ValueError)) as caught:
        machine(collect_always=False).call(name, *arguments)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("name", "cause"), [("call", "a function value"), ("button", "a function value"), ("visited", "cannot be a key")]
)
def test_what_cannot_cross_says_why(name, cause):
    with pytest.raises(cinbox.RunError, match=f"cannot pass between Python and a program: .*{cause}"):
        machine().call(name)


def test_limits_cover_the_conversion():
    with pytest.raises(cinbox.HeapExhaustedError):
        machine(collect_always=False, mem_size=1 << 24).call("chain", 100_000)
    with pytest.raises(cinbox.HeapExhaustedError):
        machine().call("push", range(10**12))
    with pytest.raises(cinbox.TimeLimitError):
        machine(collect_always=False, timeout=0.01).call("reverse", chain(100_000))


@pytest.mark.parametrize("type", ["list<string>", "map<string, int>", "heap<int>", "Box<list<int>>"])
def test_a_reference_beyond_the_memory_is_an_error(type):
    source = f"{TYPES} struct Both {{ int word; {type} real }} function forge(int word) -> Both {{ return {{word}} }}"
    listing = program(source).to_cms().replace('"real" 8', '"real" 0')
    with pytest.raises(cinbox.RunError):
        cinbox.VM(cinbox.compile(listing, language="cms")).call("forge", -8)


def test_channels_keep_a_heaps_order_and_a_cycle():
    channels = {"in": cinbox.Channel(), "out": cinbox.Channel()}
    vm = machine(channels=channels)
    channels["in"].send([4, 9, 5])
    assert vm.call("receive_queue") == 9
    channels["in"].send([4, "x"])
    with pytest.raises(cinbox.RunError, match=r"does not fit: value\[1\]"):
        vm.call("receive_queue")
    vm.call("send_ring")
    ring = channels["out"].receive()
    assert ring["next"]["next"] is ring


def test_a_stream_carries_sets_and_struct_keys_but_no_shared_object(tmp_path):
    value = [{1, "a", (1, ("b", True))}, {(1, 2): [set()]}]
    with cinbox.Channel.to_stream((tmp_path / "stream").open("wb")) as channel:
        for name in ("send_ring", "send_twice"):
            with pytest.raises(cinbox.RunError, match="one object or collection twice"):
                machine(channels={"out": channel}).call(name)
        with pytest.raises(ValueError, match="nests at most"):
            channel.send(machine().call("ring"))
        channel.send(value)
    assert list(cinbox.Channel.from_stream(io.BytesIO((tmp_path / "stream").read_bytes()))) == [value]


@pytest.mark.parametrize(
    ("name", "text"),
    [("main.chl", "(import sums) (sums.total 1)"), ("main.cin", 'import "./listed.cms"\nfunction main() { total(1) }')],
)
def test_another_language_is_told_why_it_lacks_a_function(tmp_path, name, text):
    source = "function total(list<int> xs) -> int { return xs.length }"
    (tmp_path / "sums.cin").write_text(source)
    (tmp_path / "listed.cms").write_text(program(source).to_cms())
    (tmp_path / name).write_text(text)
    with pytest.raises(cinbox.CompileError, match="only numbers, Booleans and strings pass between languages"):
        cinbox.load(tmp_path / name)


def test_a_wasi_module_exports_only_what_its_host_can_call():
    import wasmtime

    source = TYPES + "function a(list<int> xs) {}\nfunction b() -> Node { return null }\nfunction c(Bush bush) {}"
    exports = wasmtime.Module(wasmtime.Engine(), program(source).to_wasm()).exports
    assert {each.name for each in exports if len(each.name) == 1 or "#" in each.name} == {"c"}
