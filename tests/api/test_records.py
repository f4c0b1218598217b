"""Python's records and other types pass as structs and strings, the same by the quick way and the careful one."""

import copy
import dataclasses
import datetime
import enum
import random
import subprocess
import sys
import uuid
from collections import OrderedDict, namedtuple
from decimal import Decimal
from fractions import Fraction
from functools import cache
from types import SimpleNamespace

import attrs
import numpy as np
import pydantic
import pytest

import cinbox
from cinbox.machine.transfer.trees import TreeEncoder

SOURCE = """
struct Item { string sku; float price; int count }
class Customer { string name; Customer referrer }
struct Order { Customer customer; list<Item> items }
struct Private { string __doc__ }
extern function fetch() -> Order
extern function counts() -> map<string, int>
extern function label() -> string
extern function look(Order order)

function show(Order order) -> string { return f"{order}" }
function fetched() -> string { return show(fetch()) }
function raise(Order order) { order.items[0].price *= 2  order.customer.name += "!" }
function customer_of(Order order) -> Customer { order.customer.name = "new"  return order.customer }
function nulls(Customer customer) -> list<bool> { return {!customer.name, !customer.referrer} }
function keeps_nulls() -> bool { Order order = {new Customer, {{null, 1, 1}}}  look(order)  return !order.items[0].sku }
function text(string value) -> string { return value }
function texts(string[] values) -> string { return values[0] }
function labelled() -> string { return label() }
function private(Private value) -> string { string was = value.__doc__  value.__doc__ = "mine"  return was }
function repeated(string text, int count) -> string[] {
    string[] texts = new string[count]
    for (int row = 0; row < count; row++) texts[row] = text
    return texts
}
function respell(Customer customer, string[] texts) {
    customer.name = upper(customer.name)
    texts[0] = upper(texts[0])
}
function linked(Customer customer) {}
function count(Item[] items) -> int { return items.length }
function spin(int turns) -> int { label()  int n = 0  for (int i = 0; i < turns; i++) n = n * 3 + i  return n }

struct Cell { int key; string name; float pair[2]; int[] codes }
class Part { int key; list<Cell> cells; map<string, list<int>> table; Part next }
function change(Part part, int choice) -> Part {
    switch (choice) {
        case 1: part.key++  break
        case 2:
            for (int i = 0; i < part.cells.length; i++) { part.cells[i].pair[1] += 0.5  part.cells[i].name += "é" }
            break
        case 3: part.cells.reverse()  break
        case 4: part.cells.push({7, "new", {1, 2}, {3}})  break
        case 5: for (string key, list<int> numbers : part.table) if (numbers.length > 0) numbers[0] = 99  break
        case 6: part.table["added"].push(1)  break
        case 7: for (Cell cell : part.cells) if (cell.codes.length > 0) cell.codes[0]--  break
        case 8: if (part.next) part.next = part.next.next  break
    }
    return part.next ? part.next : part
}
function keys_of(Part part) -> string { part.table["a"].push(9)  return f"{part.table}" }
function fetched_keys() -> string { return f"{counts()}" }
"""
SHOWN = 'Order{customer: Customer{name: "Ada", referrer: null}, items: [Item{sku: "tea", price: 2.5, count: 3}]}'


@cache
def program(language="cin"):
    return cinbox.compile(SOURCE if language == "cin" else "(defunc same [v] v)", language=language)


def machine(host=(), **options):
    return cinbox.VM(program(), host=dict.fromkeys(["fetch", "counts", "label", "look"], print) | dict(host), **options)


@pytest.fixture(params=["quick", "careful"])
def way(request, monkeypatch):
    if request.param == "careful":
        monkeypatch.setattr(TreeEncoder, "encode", lambda self, value, route: None)


def dataclass(frozen=False, **fields):
    return dataclasses.make_dataclass("Record", fields, frozen=frozen)(**fields)


def model(**fields):
    return pydantic.create_model("Record", **dict.fromkeys(fields, (object, ...)))(**fields)


MUTABLE = {
    "dict": dict,
    "dataclass": dataclass,
    "pydantic": model,
    "attrs": lambda **fields: attrs.make_class("Record", list(fields), slots=True)(**fields),
    "object": SimpleNamespace,
}
FROZEN = {
    "named tuple": lambda **fields: namedtuple("Record", reversed(fields))(**fields),
    "frozen dataclass": lambda **fields: dataclass(frozen=True, **fields),
    "frozen attrs": lambda **fields: attrs.make_class("Record", list(fields), frozen=True)(**fields),
}


def order_of(record):
    item = record(count=3, extra=sys.stdout, price=Decimal("2.5"), sku="tea")
    return record(id=7, items=[item], customer=record(name="Ada", tags=["a", {"b": None}]))


def get(record, name):
    return record[name] if isinstance(record, dict) else getattr(record, name)


@pytest.mark.parametrize("record", (MUTABLE | FROZEN).values(), ids=MUTABLE | FROZEN)
def test_any_record_passes_as_an_argument_or_a_result(record, way):
    vm = machine({"fetch": lambda: order_of(record)}, collect_always=True)
    assert vm.call("show", order_of(record)) == vm.call("fetched") == SHOWN


@pytest.mark.parametrize("record", MUTABLE.values(), ids=MUTABLE)
def test_writes_reach_a_records_attributes(record, way):
    order = order_of(record)
    item, customer = get(order, "items")[0], get(order, "customer")
    machine().call("raise", order)
    assert get(order, "items")[0] is item and (get(item, "price"), get(customer, "name")) == (5.0, "Ada!")
    assert machine().call("customer_of", order) is customer


@pytest.mark.parametrize("record", FROZEN.values(), ids=FROZEN)
def test_a_frozen_record_stays_as_it_was(record, way):
    order = order_of(record)
    machine().call("raise", order)
    assert machine().call("customer_of", order) == {"name": "new", "referrer": None}
    assert (order.items[0].price, order.customer.name) == (Decimal("2.5"), "Ada")


def test_a_missing_string_or_object_is_null(way):
    vm = machine()
    assert vm.call("nulls", {}) == vm.call("nulls", {"name": None, "referrer": None}) == [True, True]
    assert vm.call("nulls", {"name": "", "referrer": {}}) == [False, False]


def test_a_property_is_a_field_but_a_private_attribute_is_not(way):
    @dataclasses.dataclass
    class Person:
        first: str
        name = property(lambda self: self.first)

    assert machine().call("nulls", Person("Ada")) == [False, True]
    plain = SimpleNamespace()
    assert machine().call("private", plain) == "" and vars(plain) == {}
    for machinery in (sys, print, Person, sys._getframe(), (each for each in ())):
        with pytest.raises(TypeError, match="expected a dict or an object for Customer"):
            machine().call("nulls", {"referrer": machinery})


def test_a_null_string_outlasts_a_host_functions_write():
    assert machine({"look": lambda order: order["items"][0].update(count=2)}).call("keeps_nulls")


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda item: item.update(price="1"), TypeError, '1["items"][3]["price"]: expected float, not str'),
        (lambda item: item.update(price=None), TypeError, '1["items"][3]["price"]: expected float, not NoneType'),
        (lambda item: item.pop("count"), TypeError, '1["items"][3]["count"]: Item needs this field'),
        (lambda item: item.update(count=1 << 63), OverflowError, '1["items"][3]["count"]: the integer does not fit'),
        (lambda item: item.update(count=Decimal(1)), TypeError, '1["items"][3]["count"]: expected int, not Decimal'),
        (lambda item: item.update(price=(1 << 53) + 1), OverflowError, "the integer has no exact float"),
        (lambda item: item.update(sku=b"tea"), TypeError, '1["items"][3]["sku"]: expected str, not bytes'),
    ],
)
def test_an_error_gives_the_path(spoil, error, message):
    items = [{"sku": "tea", "price": 1.5, "count": row} for row in range(5)]
    spoil(items[3])
    with pytest.raises(error) as caught:
        machine().call("show", {"items": items})
    assert message in str(caught.value)


class Colour(enum.Enum):
    RED = "red"


MOMENT = datetime.datetime(2024, 2, 29, 13, 5, 0, 250)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (MOMENT, "2024-02-29T13:05:00.000250"),
        (MOMENT.replace(tzinfo=datetime.timezone(datetime.timedelta(hours=2))), "2024-02-29T13:05:00.000250+02:00"),
        (MOMENT.date(), "2024-02-29"),
        (MOMENT.time(), "13:05:00.000250"),
        (datetime.timedelta(days=1, seconds=5), "P1DT5S"),
        (uuid.UUID(int=255), "00000000-0000-0000-0000-0000000000ff"),
        (Colour.RED, "red"),
        (Decimal("19.90"), "19.90"),
    ],
    ids=str,
)
def test_a_string_takes_a_standard_text(value, text, way):
    vm = machine({"label": lambda: value})
    assert vm.call("text", value) == vm.call("texts", [value]) == vm.call("labelled") == text
    in_chill = Fraction(value) if isinstance(value, Decimal) else text
    assert cinbox.VM(program("chill")).call("same", [value]) == [in_chill]


def test_chill_takes_declared_records_and_exact_numbers(way):
    same = cinbox.VM(program("chill")).function("same")
    for name in ("dataclass", "pydantic", "attrs"):
        assert same(MUTABLE[name](price=Decimal("0.1"), n=np.int8(2))) == {"price": Fraction(1, 10), "n": 2}
    assert type(same(Decimal("2.00"))) is int
    with pytest.raises(TypeError, match=r'1\["user"\]: expected None, .* not SimpleNamespace'):
        same({"user": SimpleNamespace(secret=1)})
    for number in ("1e999999999", "1e-30", "NaN"):
        with pytest.raises((OverflowError, ValueError), match=r"argument 1\[0\]"):
            same([Decimal(number)])


def test_convert_is_asked_about_other_types(way):
    class Money:
        pass

    def convert(value):
        return "1 EUR" if isinstance(value, Money) else NotImplemented

    vm = machine({"label": Money}, convert=convert)
    assert vm.call("text", Money()) == vm.call("texts", [Money()]) == vm.call("labelled") == "1 EUR"
    assert vm.call("show", order_of(SimpleNamespace)) == SHOWN
    assert cinbox.VM(program("chill"), convert=convert).call("same", {"due": Money()}) == {"due": "1 EUR"}


def test_converting_takes_no_steps(way):
    vm = machine(max_instructions=100)
    assert vm.call("count", []) == 0
    steps = vm.instructions
    assert vm.call("count", [{"sku": "a", "price": 1.0, "count": row} for row in range(30_000)]) == 30_000
    assert vm.instructions == steps
    for texts in (["a" * 1_000_000 + "\udc80"], ["a"] * 1_000_000):
        assert vm.call("texts", texts) == texts[0]


def test_a_call_back_that_fails_while_converting_leaves_the_steps_counted():
    def label():
        with pytest.raises(cinbox.HeapExhaustedError):
            vm.call("texts", [""] * 400_000)
        return ""

    vm = machine({"label": label}, max_instructions=100_000, mem_size=1 << 22)
    vm.call("spin", 0)
    assert vm.instructions > 0
    with pytest.raises(cinbox.InstructionLimitError):
        vm.call("spin", 10_000_000)


def test_a_value_that_would_unfold_without_end_passes_whole():
    value, text = [], "a" * (1 << 20)
    for _ in range(80):
        value = [value, value]
    vm = cinbox.VM(program("chill"), mem_size=1 << 24)
    left, right = vm.call("same", value)
    assert left is right
    assert len({id(each) for each in vm.call("same", [text] * 10_000)}) == 1


def test_a_long_string_that_occurs_many_times_takes_little_room():
    assert machine(mem_size=1 << 24).call("repeated", "x" * 300, 100_000) == ["x" * 300] * 100_000


def test_writing_the_same_text_is_no_change(way):
    day, price = datetime.date(2020, 1, 2), Decimal("1.50")
    customer, texts = {"name": day, "referrer": None}, [price]
    machine().call("respell", customer, texts)
    assert customer["name"] is day and texts[0] is price


def test_attributes_that_never_end_are_refused():
    class Endless:
        referrer = property(lambda self: Endless())

    with pytest.raises(cinbox.HeapExhaustedError):
        machine(mem_size=1 << 22).call("linked", Endless())


def test_an_ordered_dict_keeps_its_own_order(way):
    def reordered(**pairs):
        table = OrderedDict(pairs)
        table.move_to_end("a")
        return table

    vm, table = machine({"counts": lambda: reordered(a=1, b=2)}), reordered(a=[1], b=[2])
    assert vm.call("keys_of", {"key": 0, "cells": [], "table": table, "next": None}) == '{"b": [2], "a": [1, 9]}'
    assert list(table.items()) == [("b", [2]), ("a", [1, 9])]
    assert vm.call("fetched_keys") == '{"b": 2, "a": 1}'
    assert list(cinbox.VM(program("chill")).call("same", reordered(a=1, b=2))) == ["b", "a"]


def random_part(chance, depth=0):
    def numbers():
        return [chance.choice([0, 1, -40, 300, 70_000, -(1 << 40)]) for _ in range(chance.randrange(3))]

    def cell():
        name = chance.choice(["", "a", "né", "x" * 40, "y" * 300])
        return {"key": chance.randrange(3), "name": name, "pair": [0.0, chance.random()], "codes": numbers()}

    return {
        "key": chance.randrange(3),
        "cells": [cell() for _ in range(chance.choice([0, 1, 3, 20]))],
        "table": {f"key {n}": numbers() for n in range(chance.choice([0, 2, 17]))},
        "next": random_part(chance, depth + 1) if chance.random() < 0.6 and depth < 3 else None,
    }


def change_in_python(part, choice):
    cells = part["cells"]
    if choice == 1:
        part["key"] += 1
    for cell in cells if choice == 2 else ():
        cell["pair"][1] += 0.5
        cell["name"] += "é"
    if choice == 3:
        cells.reverse()
    if choice == 4:
        cells.append({"key": 7, "name": "new", "pair": [1.0, 2.0], "codes": [3]})
    for numbers in filter(None, part["table"].values()) if choice == 5 else ():
        numbers[0] = 99
    if choice == 6:
        part["table"]["added"] = [1]
    for cell in cells if choice == 7 else ():
        cell["codes"][:1] = [code - 1 for code in cell["codes"][:1]]
    if choice == 8 and part["next"]:
        part["next"] = part["next"]["next"]


@pytest.mark.parametrize("gc", ["mark-sweep", "refcount"])
def test_random_writes_come_back_as_python_would_make_them(gc, way):
    chance, vm = random.Random(1), machine(gc=gc, collect_always=True)
    for turn in range(90):
        part, choice = random_part(chance), turn % 9
        expected, cells = copy.deepcopy(part), set(map(id, part["cells"]))
        change_in_python(expected, choice)
        result = vm.call("change", part, choice)
        assert repr(part) == repr(expected) and result is (part["next"] or part)
        assert cells <= set(map(id, part["cells"]))


def test_a_call_with_plain_values_does_not_import_msgspec():
    script = """
import sys, cinbox
vm = cinbox.VM(cinbox.compile("function f(int n, string s) -> string { return s }  function g(int[] xs) {}"))
vm.call("f", 1, "a" * 100_000)
cinbox.VM(cinbox.compile("(defunc f [x] (+ x 1))", language="chill")).call("f", 1.5)
assert "msgspec" not in sys.modules
vm.call("g", [1])
assert "msgspec" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
