"""Only what the callee wrote reaches the caller's value, in both directions, and all of it or none."""

import datetime
import itertools
import math
import sys
from collections import UserDict, deque
from decimal import Decimal
from fractions import Fraction
from functools import cache
from types import MappingProxyType

import numpy as np
import pytest

import cinbox
from cinbox.abi.layout import CONTROL

SOURCE = """
struct Point { float x  float y }
struct Item { string sku  float price  Point at  int sizes[2]  string[] tags }
extern function meanwhile()
extern function edit(Item item, float[] xs, float[] same)
extern function shuffle(int[][] rows)
class Job { int state  Job next }
extern function extend(list<Item> items)
list<Item> stock
Item kept
float[] numbers

function count(Item[] items) -> int { return items.length }
function move(Item[] items) { items[1].at.y = 5  items[1].tags[1] = "new"  meanwhile() }
function set_first(float[] xs, float to) { xs[0] = to }
function set_row(float[] xs, int row, float to) { xs[row] = to }
function set_and_call(float[] xs) { xs[0] = 7  meanwhile() }
function set_both(float[] a, float[] b) { a[0] = 1  b[1] = 2 }
function set_all(int[] a, int[] b, int to) { a[0] = to  b[0] = to }
function set_and_fail(float[] xs) { xs[0] = 1  xs[xs.length] = 1 }
function set_points(Point[] points) { points[0].x = 1  points[1].y = 2 }
function swap(int[][] rows) { rows[0][0] = 9  int[] first = rows[0]  rows[0] = rows[1]  rows[1] = first }
function rename(string[] names, string to) { names[0] = ""  names[0] = to + "!" }
function renew(int[][] rows) { rows[0] = new int[1]  rows[0] = new int[1]  rows[0] = new int[1]  rows[0][0] = 3 }
function finish(list<Job> jobs) { for (Job job : jobs) { job.state += 10  meanwhile() } }
function next_of(Job job) -> Job { meanwhile()  return job.next }
function tally(map<string, int> counts, string key) { meanwhile()  counts[key]++ }

function keep_tag_twice(string tag) { kept.tags = new string[2]  kept.tags[0] = tag + "!"  kept.tags[1] = tag + "!" }
function clear_tags() { kept.tags[0] = ""  kept.tags[1] = "" }
function add_items() { extend(stock) }
function stock_length() -> int { return stock.length }
function keep(Item item, float[] xs) { kept = item  numbers = xs }
function edit_kept() { edit(kept, numbers, numbers) }
function kept_item() -> Item { return kept }
function kept_numbers() -> float[] { return numbers }
function poke() { kept.price = 8  numbers[1] = 8 }
function keeps_its_tags() -> bool { string[] tags = kept.tags  edit_kept()  tags[0] = "z"  return kept.tags[0] == "z" }
function shuffled(int[][] rows) -> int[][] { int[] first = rows[0]  shuffle(rows)  first[0] = 7  return rows }
"""
LARGE = 70_000


class Sku(str):
    pass


class Positive(UserDict):
    def __setitem__(self, key, value):
        if key == "y" and value == 2:
            raise ValueError("refused")
        super().__setitem__(key, value)


@cache
def program():
    return cinbox.compile(SOURCE)


def machine(gc="mark-sweep", **host):
    idle = dict.fromkeys(["meanwhile", "edit", "shuffle", "extend"], lambda *arguments: None)
    return cinbox.VM(program(), host=idle | host, gc=gc, collect_always=True)


def item(price=1.5):
    at = {"x": np.float32(1), "y": 2}
    return {"sku": Sku("a"), "price": price, "at": at, "sizes": [np.int8(1), True], "tags": [Sku("t"), "u"]}


def objects(value, path=()):
    """Every object in a value, by its path."""
    found = {path: value}
    if isinstance(value, list | dict):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            found |= objects(part, (*path, key))
    return found


def replaced(before, value):
    return {path: part for path, part in objects(value).items() if part is not before[path]}


@pytest.mark.parametrize("price", [Decimal("19.99"), Fraction(1, 3), 10**6, np.float32(0.1), math.nan], ids=repr)
def test_what_the_program_did_not_write_stays_the_same_object(price):
    vm, items, prices = machine(), [item(price), item(price)], [price, price]
    before = objects(items)
    vm.call("count", items)
    assert replaced(before, items) == {}
    vm.call("move", items)
    assert replaced(before, items) == {(1, "at", "y"): 5.0, (1, "tags", 1): "new"}
    vm.call("set_first", prices, 2)
    assert prices[0] == 2.0 and prices[1] is price


def test_a_zero_keeps_the_sign_that_was_written():
    numbers = [0.0]
    machine().call("set_first", numbers, -0.0)
    assert repr(numbers) == "[-0.0]"


@pytest.mark.parametrize("length", [3, LARGE])
@pytest.mark.parametrize("make", [list, deque, np.array, np.float32, lambda x: np.repeat(x, 2)[::2]])
def test_a_change_made_during_the_call_is_kept(make, length):
    numbers = make([0.0] * length)
    machine(meanwhile=lambda: numbers.__setitem__(1, 3)).call("set_and_call", numbers)
    assert list(numbers)[:3] == [7, 3, 0]


def test_a_list_may_change_its_length_during_the_call():
    items = [item(), item()]
    second = items[1]
    machine(meanwhile=lambda: items.insert(0, None)).call("move", items)
    assert items[0] is None and items[2] is second and second["at"]["y"] == 5
    numbers = [0.0]
    with pytest.raises(ValueError, match="removed during the call"):
        machine(meanwhile=numbers.clear).call("set_and_call", numbers)


@pytest.mark.parametrize("rearrange", [list.pop, list.reverse, lambda jobs: jobs.insert(0, dict(jobs.pop(0)))])
@pytest.mark.parametrize("states", [[0, 1, 2], [0, 0, 0]])
def test_a_write_follows_an_object_that_a_host_function_moves(rearrange, states):
    jobs = [{"state": state, "next": None} for state in states]
    passed = list(jobs)
    machine(meanwhile=lambda: rearrange(jobs)).call("finish", jobs)
    assert [job["state"] for job in passed] == [state + 10 for state in states]


@pytest.mark.parametrize("state", [2, 99])
def test_a_result_is_the_object_that_was_passed_and_not_one_that_took_its_place(state):
    second = {"state": 2, "next": None}
    first = {"state": 1, "next": second}
    vm = machine(meanwhile=lambda: first.update(next={"state": state, "next": None}))
    assert vm.call("next_of", first) is second


@pytest.mark.parametrize("key", [Decimal("1.5"), datetime.date(2020, 1, 2)], ids=str)
@pytest.mark.parametrize("writer", ["host function", "thread"])
def test_a_write_finds_a_key_that_passed_as_its_text(key, writer, monkeypatch):
    if writer == "thread":  # No copies are made before a thread writes.
        monkeypatch.setattr("cinbox.machine.transfer.guest_call.shallow_copies", lambda values: {})
    counts = {key: 1, "other": 1}
    machine(meanwhile=lambda: counts.update(other=5)).call("tally", counts, str(key))
    assert counts == {key: 2, "other": 5}


@pytest.mark.parametrize("length", [3, LARGE])
def test_arguments_that_share_memory_each_keep_their_writes(length):
    vm, numbers = machine(), np.zeros(length)
    vm.call("set_both", np.asarray(memoryview(numbers)), numbers[:])
    assert numbers[:3].tolist() == [1, 2, 0]
    inside = np.asarray(vm.array("float", 2 * length))
    vm.call("set_both", inside, inside[::2])
    assert inside[:3].tolist() == [1, 0, 2]


def test_one_dict_twice_gets_both_writes():
    point = {"x": 0, "y": 0}
    machine().call("set_points", [point, point])
    assert point == {"x": 1, "y": 2}


def test_two_writes_to_one_slot_are_refused():
    vm = cinbox.VM(
        cinbox.compile("""
        struct Line { int count }
        function bump(Line first, Line[] lines) { first.count++  lines[0].count++  lines[1].count++ }
        function add(int[] a, int[] b) { a[1] += 1  b[0] += 10 }
    """)
    )
    line, other, numbers = {"count": 0}, {"count": 0}, np.zeros(3, int)
    for call in [("bump", other, [line, line]), ("bump", line, [other, line]), ("add", numbers, numbers[1:])]:
        with pytest.raises(ValueError, match="two copies"):
            vm.call(*call)
    assert (line, other, numbers.tolist()) == ({"count": 0}, {"count": 0}, [0, 0, 0])


def test_rows_that_moved_are_still_the_callers():
    vm, first, second = machine(), [1, 2], [3, 4]
    rows, matrix = [first, second], np.array([first, second])
    vm.call("swap", rows)
    assert rows[0] is second and rows[1] is first and first == [9, 2]
    vm.call("swap", matrix)
    assert matrix.tolist() == rows


@pytest.mark.parametrize("gc", ["mark-sweep", "refcount"])
def test_a_new_object_is_not_taken_for_one_that_was_dropped(gc):
    vm, row, names = machine(gc), [1], ["ab"]
    rows = [row]
    vm.call("renew", rows)
    vm.call("rename", names, "c")
    assert (row, rows, names) == ([1], [[3]], ["c!"])


def test_a_part_that_cannot_change_is_replaced_in_its_holder():
    untouched = Decimal(3)
    points = [MappingProxyType({"x": 0, "y": untouched}), {"x": 0, "y": 0}]
    machine().call("set_points", points)
    assert points[0] == {"x": 1, "y": 3} and points[0]["y"] is untouched


@pytest.mark.parametrize(
    ("name", "make", "error"),
    [
        ("set_all", lambda: ([1], np.array([1], np.int8), 300), OverflowError),
        ("set_all", lambda: (np.array([1]), np.array([True]), 2), OverflowError),
        ("set_first", lambda: (np.zeros(1, np.float32), 1e300), OverflowError),
        ("rename", lambda: (np.array(["ab"]), "long"), OverflowError),
        ("set_points", lambda: ([{"x": 0, "y": 0}, Positive(x=0, y=0)],), ValueError),
        ("set_and_fail", lambda: ([0.0],), cinbox.RunError),
    ],
)
def test_a_write_that_does_not_fit_changes_nothing(name, make, error):
    arguments = make()
    with pytest.raises(error):
        machine().call(name, *arguments)
    assert repr(arguments) == repr(make())


def test_dynamic_values_are_never_written_back():
    vm = cinbox.VM(cinbox.compile("(defunc grow [l] (push (at l 0) 1) l)", language="chill"))
    value = [[np.int8(1)], Sku("a"), Fraction(4, 2)]
    before = objects(value)
    assert vm.call("grow", value) == [[1, 1], "a", 2]
    assert objects(value).keys() == before.keys() and replaced(before, value) == {}


def editing(edit, gc="mark-sweep"):
    vm = machine(gc, edit=edit)
    vm.call("keep", item(), [0.0, math.nan, 0.0])
    return vm


def test_a_host_function_writes_only_what_it_changed():
    def edit(item, xs, same):
        vm.call("poke")
        item["at"]["x"], xs[0], same[2] = 4, -0.0, 6

    vm = editing(edit)
    assert vm.call("keeps_its_tags")
    assert vm.call("kept_item") == item(8) | {"at": {"x": 4, "y": 2}, "tags": ["z", "u"]}
    assert repr(vm.call("kept_numbers")) == "[-0.0, 8.0, 6.0]"


def test_equal_long_strings_do_not_count_as_a_host_functions_writes():
    def edit(item, numbers, same):
        item["price"] = 2.0
        vm.call("clear_tags")

    vm = editing(edit)
    vm.call("keep_tag_twice", "x" * 300)
    vm.call("edit_kept")
    assert vm.call("kept_item") == item(price=2) | {"tags": ["", ""]}


@pytest.mark.parametrize("gc", ["mark-sweep", "refcount"])
def test_a_host_function_may_resize_and_move_inner_arrays(gc):
    vm = editing(lambda item, xs, same: item["tags"].append("v"), gc)
    vm.call("edit_kept")
    assert vm.call("kept_item")["tags"] == ["t", "u", "v"]
    assert machine(gc, shuffle=list.reverse).call("shuffled", [[1], [2]]) == [[2], [7]]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda item, xs: xs.__setitem__(2, None),
        lambda item, xs: xs.append(1.0),
        lambda item, xs: item["sizes"].pop(),
        lambda item, xs: item.pop("price"),
        lambda item, xs: item.update(tags=["a", 1]),
    ],
)
def test_a_host_functions_bad_write_changes_nothing(spoil):
    def edit(item, xs, same):
        item["sku"], item["at"]["x"], xs[0] = "b", 3, 3
        spoil(item, xs)

    vm = editing(edit)
    with pytest.raises(TypeError, match="changed its arguments"):
        vm.call("edit_kept")
    assert (vm.call("kept_item"), vm.call("kept_numbers")[0]) == (item(), 0)


def test_a_limit_leaves_no_half_made_row_of_a_host_functions():
    rows = [item(), item() | {"tags": [""] * 300_000}, item()]
    host = dict.fromkeys(["meanwhile", "edit", "shuffle"], print) | {"extend": lambda items: items.extend(rows)}
    vm = cinbox.VM(program(), host=host, mem_size=1 << 22)
    with pytest.raises(cinbox.HeapExhaustedError):
        vm.call("add_items")
    assert vm.call("stock_length") == 0


def test_a_program_that_spoils_a_transfer_gets_a_run_error(monkeypatch):
    """The host function stands in for a program that can store anywhere."""

    def edit(item, numbers, same):
        item["price"] = 2.0
        stack = vm._instance.bytes[vm._instance.words[CONTROL["stack_pointer"]] :][:4096]
        stack[bytes(stack).index(b"price")] = ord("P")

    vm = editing(edit)
    monkeypatch.setattr(vm._instance.executable.compiled, "forges_references", True)
    with pytest.raises(cinbox.RunError, match="not of its type"):
        vm.call("edit_kept")


def test_a_thread_that_writes_at_any_moment_loses_nothing():
    """A profiler stands in for the thread. It runs around each Python call, which is where a switch can happen."""
    set_first = machine().function("set_first")

    def after_a_write_at(moment):
        numbers, moments = np.zeros(2), itertools.count()
        sys.setprofile(lambda *event: next(moments) == moment and numbers.put(1, 3))
        try:
            set_first(numbers, 7)
        finally:
            sys.setprofile(None)
        return numbers.tolist() if next(moments) > moment else None

    outcomes = list(itertools.takewhile(bool, map(after_a_write_at, itertools.count())))
    assert outcomes and outcomes == [[7, 3]] * len(outcomes)


def test_a_large_array_gets_the_programs_writes():
    vm, first, second = machine(), np.zeros(LARGE), np.zeros(2 * LARGE)
    vm.call("set_both", first, second[::-2])
    assert (first.sum(), first[0], second.sum(), second[-3]) == (1, 1, 2, 2)
    vm.call("set_both", first[1:], first[::-1])
    assert (first.sum(), first[1], first[-2]) == (4, 1, 2)


@pytest.mark.parametrize("make", [list, np.array, np.float32])
def test_a_write_beyond_the_first_batch_is_copied(make):
    numbers = make(np.arange(float(LARGE)).tolist())
    machine().call("set_row", numbers, LARGE - 2, 0)
    assert list(numbers) == [*range(LARGE - 2), 0, LARGE - 1]
