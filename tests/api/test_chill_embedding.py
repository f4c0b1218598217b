import threading
from fractions import Fraction
from functools import cache

import pytest

import cinbox

SOURCE = """
(let calls 0)
(defunc same [v] (set calls (inc calls)) v)
(defunc count [] calls)
(defunc text [v] (->String v))
(defunc through [v] (host v))
(defunc several [a] (host a "b" [a] (disp [1 2])))
(defunc lookup [m k] (at m k))
(defunc churn [m n]
  (for i in 1 to n (set m (->String "k" i) [i]) (remove m (at (keys m) 0)))
  m)
(defunc shares [pair] (push (at pair 0) 1) pair)
(defunc cycle [] (let l []) (push l {:self l}) l)
(defunc nest [n] (let l []) (for i in 1 to n (let l [l])) l)
(defunc unfold [n] (let l [1]) (for i in 1 to n (let l [l l])) l)
(defunc a-function [] same)
(defunc clash [] {1 :int T :bool})
(defunc spin [] (loop))
(defunc hoard [] (let l []) (loop (push l [1 2 3])))
(defunc dive [n] (inc (dive n)))
(defunc double [] (while (channel-wait "in") (channel-send "out" (* (channel-receive "in") 2))) (channel-close "out"))
(module Inner (defunc twice [n] (* 2 n)))
"""
VALUES = [
    *[None, True, False, 0, -(2**63), 2**63 - 1, 2.5, "", "né\udcff", Fraction(-3, 4), cinbox.Symbol("red")],
    *[[], {}, [1, 2, 3], [0.5] * 20, list(range(100)), [None, [True, "x"], {"a": [Fraction(1, 3)]}]],
    {1: "int", "1": "text", Fraction(1, 2): "half", False: None},
    {f"key{n}": [n] for n in range(50)},
]


@cache
def program():
    return cinbox.compile(SOURCE, language="chill", host_names=["host"])


def machine(host=lambda *values: values[0] if len(values) == 1 else values, **options):
    return cinbox.VM(program(), host={"host": host}, **options)


@pytest.mark.parametrize("gc", ["mark-sweep", "refcount"])
def test_values_cross_both_ways(gc):
    vm = machine(gc=gc, collect_always=True)
    for value in VALUES:
        for name in ("same", "through"):
            assert repr(vm.call(name, value)) == repr(value)
    assert vm.call("count") == len(VALUES)
    assert vm.call("several", 0.5) == [0.5, "b", [0.5], 1, 2]
    assert vm.call("churn", {n: n for n in range(12)}, 30) == {f"k{n}": [n] for n in range(19, 31)}


def test_the_guest_sees_its_own_types():
    vm = machine()
    assert vm.call("text", (1, Fraction(4, 2), {cinbox.Symbol("k"): b"bytes"}, None)) == "[1 2 {:k bytes} nil]"
    assert vm.call("lookup", {f"key{n}": n for n in range(1000)}, "key567") == 567
    assert vm.call("Inner.twice", Fraction(1, 2)) == 1


def test_shared_parts_stay_shared_and_nesting_has_no_limit():
    vm, shared = machine(), []
    assert vm.call("shares", [shared, shared]) == [[1], [1]]
    assert shared == []
    unfolded = vm.call("unfold", 200)
    assert unfolded[0] is unfolded[1]
    nested, depth = vm.call("same", vm.call("nest", 5000)), 0
    while nested:
        nested, depth = nested[0], depth + 1
    assert depth == 5000


def test_what_cannot_cross_is_refused():
    vm, loop = machine(), []
    loop.append({"self": loop})
    for value in (loop, object(), {1.5: 1}, {None: 1}):
        with pytest.raises(TypeError, match="argument 1"):
            vm.call("same", value)
    for value in (2**63, [1, 2**63], Fraction(1, 2**63)):
        with pytest.raises(OverflowError):
            vm.call("same", value)
    with pytest.raises(TypeError):
        vm.call("same")
    for name, phrase in (("cycle", "contains itself"), ("a-function", "Function cannot"), ("clash", "two of its keys")):
        with pytest.raises(cinbox.RunError, match=phrase):
            vm.call(name)
    with pytest.raises(TypeError, match="result of host"):
        machine(lambda value: loop).call("through", 1)
    assert vm.call("same", 1) == 1


def test_a_handle_is_opaque():
    vm, thing = machine(), object()
    assert vm.borrowed(vm.call("through", [vm.lend(thing)])[0]) is thing
    with pytest.raises(cinbox.RunError, match="cannot take Integer and Handle"):
        vm.call("Inner.twice", vm.lend(thing))


def test_limits_hold():
    vm = machine(max_instructions=10**8, mem_size=1 << 20)
    for call, error in (
        (("spin",), cinbox.InstructionLimitError),
        (("hoard",), cinbox.HeapExhaustedError),
        (("dive", 1), cinbox.StackOverflowError),
        (("same", ["x" * 1000 + str(n) for n in range(2000)]), cinbox.HeapExhaustedError),
    ):
        with pytest.raises(error):
            vm.call(*call)
        assert vm.call("same", ["well"]) == ["well"]


def test_channels():
    given, taken = cinbox.Channel(1), cinbox.Channel(4)
    worker = threading.Thread(target=machine(channels={"in": given, "out": taken}).call, args=["double"])
    worker.start()
    for value in (21, "ab", [None]):
        given.send(value)
    given.close()
    worker.join()
    assert [taken.receive() for _ in range(3)] == [42, "abab", [None, None]]
