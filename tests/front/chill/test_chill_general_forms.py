"""A built-in's general form must agree with the cases that are built in place, in its results and in its errors."""

import itertools
import random

import pytest

import cinbox

NUMBERS = "0 3 -7 -1 9223372036854775807 -9223372036854775808 3.0 -0.5 (/ 1.0 0) (/ 0.0 0) 7/2"
OTHERS = '"ab" "" :ab nil T [1 2.0 "ab" [3]] {3 1 "ab" [2] 7/2 0} Integer inc'
FORMS = [f"({name} a b)" for name in "+ - * / mod rem min max < <= > >= = at has".split()]
FORMS += ["(floor (/ a b))", "(inc a)", "(size a)", "(at a b 5)", "(do (set a b 5) a)", "(for x in a (set b x))"]
VALUE_COUNT = 20

# `once` calls the general form, `often` tries the fast paths first, and `known` has a single case under each guard.
PROGRAM = """
(defunc value [index] (at [{values}] index))
(defunc once [i j] (let a (value i)) (let b (value j)) (->String {form} b))
(defunc often [i j] (let a (value i)) (let b (value j)) (loop (return (->String {form} b))))
(defunc known [i j] (let a (value i)) (let b (value j)) (loop {guarded} (return (once i j))))
"""
CLASSES = [("Integer", "Float"), ("Float", "Integer"), ("Integer", "Integer"), ("String", "String"), ("Map", "String")]
CLASSES += [("List", "List"), ("List", "Integer"), ("String", "Integer"), ("Map", "Integer")]


def outcome(vm, name, *arguments):
    try:
        return vm.call(name, *arguments)
    except cinbox.RunError as error:
        return error.message.partition(", free")[0]  # How much of the heap is free varies.


def machine(source):
    return cinbox.VM(cinbox.compile(source, language="chill", optimize=0, cache=False), mem_size=1 << 22)


@pytest.mark.parametrize("form", FORMS)
def test_general_form_agrees(form):
    guarded = " ".join(f"(if (and (is a {a}) (is b {b})) (return (->String {form} b)))" for a, b in CLASSES)
    vm = machine(PROGRAM.format(values=f"{NUMBERS} {OTHERS}", form=form, guarded=guarded))
    for pair in itertools.product(range(VALUE_COUNT), repeat=2):
        assert outcome(vm, "once", *pair) == outcome(vm, "often", *pair) == outcome(vm, "known", *pair), pair


def test_sorting_is_stable_at_every_size():
    vm = machine("(defunc rising [l] (sort l)) (defunc by-first [l] (sort l (function [a b] (< (at a 0) (at b 0)))))")
    chance = random.Random(1)
    for size in [*range(40), 257, 1000]:
        pairs = [[chance.randrange(20), index] for index in range(size)]
        assert vm.call("by-first", pairs) == sorted(pairs)
        numbers = [chance.choice([int, float])(first) for first, _ in pairs]
        assert repr(vm.call("rising", numbers)) == repr(sorted(numbers))
