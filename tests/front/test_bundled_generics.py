"""A library module may export classes and generics, whose methods are parsed only when they are called."""

import os

import pytest

import cinbox
from cinbox.front.cin import bundled
from cinbox.front.unit import GUEST

MODULE = """
export class Stack<T> {
    Cell<T> top

    // A comment between methods.
    inline function push(T value) {
        top = new Cell<T>{value, top}
    }

    function product() -> T {
        return top.value * top.below.value
    }

    function unused() { not even parsed ) }
}

class Cell<T> { T value; Cell<T> below }

export struct Tally {
    int count
    function bump() -> int { return count += step() }
}

function step() -> int { return 2 }

export function fresh<T>() -> Stack<T> { return new Stack<T> }
"""


@pytest.fixture(autouse=True)
def module(monkeypatch):
    monkeypatch.setitem(bundled._outlines, os.path.join(GUEST, "lib/probe.cin"), bundled._Outline(MODULE))


def compiled(body):
    return cinbox.compile(f'import "probe.cin"\nstruct P {{ }}\nfunction main() {{\n{body}\n}}', cache=False)


def test_a_program_uses_a_modules_generics_and_methods():
    body = "var s = fresh<int>(); Tally t; s.push(t.bump()); s.push(t.bump()); print(s.product())"
    assert compiled(body).run().stdout == b"8"


def test_an_error_in_a_modules_generic_is_shown_at_the_programs_line():
    with pytest.raises(cinbox.CompileError, match=r"<source>:5:1: .*found P .*in Stack<P>.product"):
        compiled("var s = fresh<P>()\ns.product()").check()
