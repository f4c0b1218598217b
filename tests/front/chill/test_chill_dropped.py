"""A value that is dropped is a compile error, with a hint that fits. In each program, @ marks the form at fault."""

import pytest

import cinbox

DEFINITIONS = """
(let c T) (let a 1) (let b 2) (let xs [1])
(defunc half [n] (/ n 2))
(defunc total [items] (let sum 0) (for item in items (set sum (+ sum (half item)))) (->String sum "!"))
"""


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ('(println (if c @"yes" "no"))', "else"),
        ("(println (if c then @a b))", "else"),
        ("(println (if c @nil b))", "else"),
        ("(println (if c 1 elsif c @a b))", "else"),
        ("(println (if c @a (not c) b else 3))", "else"),
        ("(println (if c @(+ a 1) b))", "else"),
        ("(println (if c @(inc a) b))", "else"),
        ("(println (if c @[a] []))", "else"),
        ("(println (if c @{a b} nil))", "else"),
        ("(println (if c @half total))", "else"),
        ("(println (if c @(half a) (total xs)))", "else"),
        ("(println (if c @(total xs) b))", "else"),
        ("(println (if c @(foreach half xs) xs))", "else"),
        ("(defunc down [n] (if (> n 0) @(down (- n 1)) n))", "else"),
        ('(if c (println "yes") @"no")', "else"),
        ("(defunc f [] (if c (return a) @(return b)))", "else"),
        ('(println (if c (error "no") @(sqrt a)))', "else"),
        ("(loop (if c break @(println a)))", "else"),
        ("(println (if c 1 else @a b))", "delete it"),
        ("(? c @a (println))", "delete it"),
        ("(println (do @:a 1))", "delete it"),
        ("(defunc f [] @a b)", "return"),
        ("(defunc f [] (if c @a) b)", "return"),
        ("(let f (function [] @(cpy xs) b))", "store it"),
        ('(defunc f [] @"Gives one." 1)', "comment"),
        ("(loop @a)", "delete it"),
        ("(for x in xs @(* x 2))", "store it"),
        ("(while (< a 9) @(++ a))", "(set a (++ a))"),
        ("(module M @1.5)", "delete it"),
        ("@Integer", "delete it"),
        ("@a = 5", "(let a value)"),
        ("@println a b", "(println ...)"),
        ("@half(a)", "(half ...)"),
        ("(defunc apply [f] @f(a))", "(f ...)"),
        ("@(function f [] 1)", "defunc"),
    ],
)
def test_a_dropped_value_is_one_error(source, hint):
    with pytest.raises(cinbox.CompileError, match="is never (used|reached)") as raised:
        cinbox.compile(source.replace("@", "") + DEFINITIONS, language="chill", cache=False)
    assert (raised.value.location.line, raised.value.location.column) == (1, source.index("@") + 1)
    assert hint in raised.value.hint
    assert not raised.value.others


def test_a_host_function_may_have_an_effect_whatever_its_name():
    calls = []
    source = "(defunc f [] (size 1) (if T (list 2) 3))"
    program = cinbox.compile(source, language="chill", host_names=["size", "list"], cache=False)
    with cinbox.VM(program, host={"size": calls.append, "list": calls.append}) as vm:
        assert vm.call("f") == 3
    assert calls == [1, 2]
