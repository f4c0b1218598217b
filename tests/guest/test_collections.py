"""CIN's collections against Python's on seeded operations, and under limits and orders that misbehave."""

import heapq
import random
import re

import pytest

import cinbox

COLLECTORS = ["mark-sweep", "refcount"]

# Each element type T holds a number: `wrap` makes one, and `number` reads it back.
# The last is too long for a layout mask.
TYPES = {
    "int": ("", "n", "v"),
    "string": ("", 'f"{n:05}"', "atoi(v)"),
    "Cell": ("struct Cell { int row; int column }", "{n >> 3, n & 7}", "v.row * 8 + v.column"),
    "Named": ("struct Named { string name; bool odd }", '{f"{n:05}", n & 1}', "atoi(v.name)"),
    "Wide": ("struct Wide { int pad[30]; string[] texts }", '{{}, {"", "" + n}}', "atoi(v.texts[1])"),
}
KEYS = ["int", "string", "Cell", "Named"]


def vm_for(type, source, **options):
    declaration, wrapped, number = TYPES[type]
    prelude = f"""
        {declaration}
        function wrap(int n) -> T {{ return {wrapped} }}
        function number(T v) -> int {{ return {number} }}
        function numbers(T[] items) -> int[] {{
            int[] found = new int[items.length]
            for (int i = 0; i < items.length; i++) found[i] = number(items[i])
            return found
        }}
    """
    return cinbox.VM(cinbox.compile(re.sub(r"\bT\b", type, prelude + source), cache=False), **options)


LIST = """
    list<T> xs
    function append(int n) { xs.push(wrap(n)) }
    function prepend(int n) { xs.push_front(wrap(n)) }
    function insert(int at, int n) { xs.insert(at, wrap(n)) }
    function pop() -> int { return number(xs.pop()) }
    function shift() -> int { return number(xs.pop_front()) }
    function remove(int at) -> int { return number(xs.remove_at(at)) }
    function resize(int length, int n) { xs.resize(length, wrap(n)) }
    function reverse() { xs.reverse() }
    function sort() { xs.sort(function(T a, T b) -> bool { return number(a) % 7 < number(b) % 7 }) }
    function all() -> int[] { return numbers(xs) }
"""


@pytest.mark.parametrize("gc", COLLECTORS)
@pytest.mark.parametrize("type", TYPES)
def test_a_list_agrees_with_python(type, gc):
    vm, model, rng = vm_for(type, LIST, gc=gc, collect_always=True), [], random.Random(1)
    for turn in range(1200):
        n, at = rng.randrange(1000), rng.randrange(len(model) + 1)
        is_growing = turn // 150 % 2 == 0 or not model
        operation = rng.choice(["append", "prepend", "insert"] if is_growing else ["pop", "shift", "remove", "append"])
        match rng.choice(["resize", "reverse", "sort"]) if turn % 23 == 0 else operation:
            case "append":
                vm.call("append", n)
                model.append(n)
            case "prepend":
                vm.call("prepend", n)
                model.insert(0, n)
            case "insert":
                vm.call("insert", at, n)
                model.insert(at, n)
            case "pop":
                assert vm.call("pop") == model.pop()
            case "shift":
                assert vm.call("shift") == model.pop(0)
            case "remove":
                assert vm.call("remove", at % len(model)) == model.pop(at % len(model))
            case "resize":
                vm.call("resize", 2 * at, n)
                model = (model + [n] * 2 * at)[: 2 * at]
            case "reverse":
                vm.call("reverse")
                model.reverse()
            case "sort":
                vm.call("sort")
                model.sort(key=lambda n: n % 7)
        assert list(vm.call("all")) == model


MAP = """
    map<T, T> m
    function put(int k, int v) { m[wrap(k)] = wrap(v) }
    function get(int k) -> int { return number(m.get(wrap(k), wrap(9999))) }
    function remove(int k) -> bool { return m.remove(wrap(k)) }
    function keys() -> int[] { return numbers(m.copy().keys()) }
    function values() -> int[] {
        list<int> found
        for (var k, v : m) found.push(number(v))
        return found
    }
"""


@pytest.mark.parametrize("gc", COLLECTORS)
@pytest.mark.parametrize("type", KEYS)
def test_a_map_agrees_with_python(type, gc):
    vm, model, rng = vm_for(type, MAP, gc=gc, collect_always=True), {}, random.Random(2)
    for turn in range(2400):
        key = rng.randrange(700)
        if turn // 600 % 2 == 0 or turn % 10 == 0:
            vm.call("put", key, turn)
            model[key] = turn
        else:
            key = next(iter(model), key) if turn % 4 else key
            assert vm.call("remove", key) == (model.pop(key, None) is not None)
        assert vm.call("get", turn % 700) == model.get(turn % 700, 9999)
        if turn % 40 == 0:
            assert (list(vm.call("keys")), list(vm.call("values"))) == (list(model), list(model.values()))


@pytest.mark.parametrize("type", KEYS)
def test_a_heap_agrees_with_python(type):
    source = "heap<T> h\nfunction push(int n) { h.push(wrap(n)) }\nfunction pop() -> int { return number(h.pop()) }"
    vm, model, rng = vm_for(type, source), [], random.Random(3)
    for turn in range(1500):
        if not model or rng.random() < (0.7 if turn < 700 else 0.3):
            vm.call("push", n := rng.randrange(300))
            heapq.heappush(model, n)
        else:
            assert vm.call("pop") == heapq.heappop(model)


SORTS = """
    function sorted_by(int[] given, int manner) -> int[] {
        list<T> xs
        for (int n : given) xs.push(wrap(n))
        xs.sort(function(T a, T b) -> bool {
            if (manner == 0) return number(a) % 10 < number(b) % 10
            return manner == 1 || (manner == 2 ? rand() % 2 == 0 : number(a) <= number(b))
        })
        return numbers(xs)
    }
    function naturally(int[] given) -> int[] {
        list<T> xs
        for (int n : given) xs.push(wrap(n))
        xs.sort()
        return numbers(xs)
    }
"""


@pytest.mark.parametrize("type", KEYS)
def test_a_sort_is_stable_and_keeps_its_elements_whatever_the_order_says(type):
    vm, rng = vm_for(type, SORTS, seed=1), random.Random(4)
    for length in [*range(40), 255, 256, 257, 511, 513, 1025, 3000]:
        given = [rng.randrange(length + 1) for _ in range(length)]
        assert list(vm.call("naturally", given)) == sorted(given)
        nearly = sorted(given[1:], key=lambda n: n % 10)
        nearly[length // 3 : length // 3] = given[:1]
        assert list(vm.call("sorted_by", nearly, 0)) == sorted(nearly, key=lambda n: n % 10)
        assert list(vm.call("sorted_by", given, 0)) == sorted(given, key=lambda n: n % 10)
        for manner in (1, 2, 3):
            assert sorted(vm.call("sorted_by", given, manner)) == sorted(given)


CHURN = """
    list<T> xs, fixed
    map<string, T> m
    heap<T> h
    int turn

    function meddle(T a, T b) -> bool {
        if (rand() % 9 == 0 && xs.length > 0) xs.pop_front()
        if (rand() % 9 == 0) xs.push(wrap(7))
        if (rand() % 50 == 0) h.clear()
        return rand() % 2 == 0
    }
    function start() {
        h = new heap<T>(meddle)
        for (int i = 0; i < 12; i++) fixed.push(wrap(i))
    }
    function churn() {
        while (true) {
            int n = turn++ % 1000
            xs.insert(rand() % (xs.length + 1), wrap(n))
            xs.push_front(wrap(n))
            while (xs.length > 20) xs.remove_at(rand() % xs.length)
            m["k" + n] = wrap(n)
            m.remove("k" + (n + 990) % 1000)
            h.push(wrap(n))
            if (n % 3 == 0 && h.length > 0) h.pop()
            if (n % 5 == 0) xs.sort(meddle)
            fixed.sort(function(T a, T b) -> bool { return rand() % 2 == 0 })
            fixed.reverse()
        }
    }
    function survivors() -> int[] { return numbers(fixed) }
    function is_whole() -> bool {
        for (var k, v : m) if (!m.has(k)) return false
        return m.keys().length == m.length && xs.copy() == xs
    }
"""


@pytest.mark.parametrize("gc", COLLECTORS)
@pytest.mark.parametrize("type", ["string", "Wide"])
@pytest.mark.parametrize("collect_always", [False, True])  # With it, most stops strike in a collection.
def test_stops_and_meddling_orders_leave_the_heap_whole(type, gc, collect_always):
    # The memory is small, so that no collection can use up the steps of the calls that only look.
    steps = 3_000_000 if collect_always else 1_000_000
    vm = vm_for(type, CHURN, gc=gc, collect_always=collect_always, seed=5, max_instructions=steps, mem_size=1 << 19)
    vm.call("start")
    for _ in range(40 if collect_always else 150):
        with pytest.raises(cinbox.InstructionLimitError):
            vm.call("churn")
        assert sorted(vm.call("survivors")) == list(range(12))
        assert vm.call("is_whole")


def test_colliding_keys_stay_under_the_limit():
    source = """
        function main() {
            set<int> s
            // Each key cancels what its upper bits add to the hash.
            for (int high = 1; ; high++) {
                int added = (high * 0x9E3779B97F4A7C15) >> 32
                s.add((high << 31) | (-added & 0x7FFFFFFF))
                if (high == 100000) return
            }
        }
    """
    with pytest.raises(cinbox.InstructionLimitError):
        cinbox.VM(cinbox.compile(source, cache=False), max_instructions=100_000_000).call("main")
