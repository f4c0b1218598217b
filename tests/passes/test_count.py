"""The work between two tests of the limits is bounded, whatever shape the program has."""

import random

import pytest

import cinbox
from cinbox.machine.limits import Limits

LIMIT, SLACK = 1_000_000, 140_000

STIR = "x = idiv(x * x + 99991, x % 7 + 8)\n"
MIX = f"function mix(int x) -> int {{\n{STIR * 12}return x }}\n"
MIXES = "x = mix(mix(mix(mix(x))))\n"


def recursion(after, call="f(n - 1)"):
    return f"function f(int n) -> int {{ if (n == 0) return 1\nint x = {call}\n{after}return x }}\n"


def tree(leaf):
    """No loop and no recursion: each level calls the one below 20 times."""
    bodies = [leaf, *(f"x = t{below}(x)\n" * 20 for below in range(4))]
    levels = [f"function t{n}(int x) -> int {{\n{each}return x }}\n" for n, each in enumerate(bodies)]
    return "".join(levels) + body("x = t4(x)\n")


def body(statements):
    return f"function f(int x) -> int {{\n{statements}return x }}"


SHAPES = {
    "leaves after a recursive call": MIX + recursion(MIXES * 5),
    "straight code after a recursive call": recursion(STIR * 40),
    "branches after a recursive call": recursion(f"if (x % 3 != 7) {STIR}" * 40),
    "mutual recursion": MIX + "function g(int n) -> int { return f(n) }\n" + recursion(MIXES * 5, "g(n - 1)"),
    "a tree of calls": tree(STIR * 40),
    "a tree of brief loops": tree(f"for (int i = 0; i < 1000; i++) {STIR}"),
    "a loop of known length": body(f"for (int i = 0; i < 600000; i++) {STIR}"),
    "leaves in a brief loop": MIX.replace(STIR, STIR * 30, 1) + body(f"for (int i = 0; i < 5000; i++) {MIXES}"),
    "a row of long leaves": MIX.replace(STIR, STIR * 200, 1) + body(MIXES * 300),
    "a long copy": "struct Big { int cells[4000000] }\nBig a, b\n" + body("a = b\n"),
    "a long fill": body("int[] cells = new int[4000000]\nint few[4000000]\nx += few[x] + cells[x]\n" * 2 + "f(x)\n"),
}


@pytest.mark.parametrize("level", [0, 2, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_limit_strikes_soon(shape, level):
    program = cinbox.compile(SHAPES[shape], optimize=level, lazy=True)
    with cinbox.VM(program, max_instructions=LIMIT, trusted=True) as vm:
        with pytest.raises(cinbox.InstructionLimitError):
            vm.call("f", 2000 if "leaves" in shape or "mutual" in shape else 10000)
        assert vm.instructions < LIMIT + SLACK


@pytest.fixture
def ticks(monkeypatch):
    """Grows whenever the guest lets the host read the clock."""
    seen, tick = [], Limits.tick

    def counted(self):
        seen.append(None)
        tick(self)

    monkeypatch.setattr(Limits, "tick", counted)
    return seen


def test_the_clock_is_read_while_a_recursion_returns(ticks):
    source = "extern function bottom() -> int\n" + recursion(STIR * 40).replace("return 1", "return bottom()")
    with cinbox.VM(cinbox.compile(source), host={"bottom": lambda: ticks.clear() or 1}) as vm:
        vm.call("f", 40_000)
    assert len(ticks) >= 5


def test_the_clock_is_read_during_arithmetic_that_takes_no_steps(ticks):
    source = "mov x1, 30000\ntop: mov x0, 2.5e-300\nsys 23\ndec x1\ncbnz x1, top"
    result = cinbox.compile(source, language="asm").run(timeout=100)
    assert result.instructions < 200_000 and len(ticks) >= 10


def test_a_limit_strikes_soon_while_chill_closures_return():
    source = f"(defunc f [n] (let x (if (= n 0) 1 else (again (- n 1)))) {'(set x (mod (+ (* x x) n) 9973)) ' * 40} x)"
    source = f"(let again (function [n] n))\n{source}\n(set again f)"
    with cinbox.VM(cinbox.compile(source, language="chill"), max_instructions=LIMIT) as vm:
        with pytest.raises(cinbox.InstructionLimitError):
            vm.call("f", 5000)
        assert vm.instructions < LIMIT + SLACK


MOVE_AND_FILL = """
.func move
    .arg %1 %2 %3, cms#int64
    .stvarb %4 %5, cms#ref
    call %4, cms#memory#write, %1 %3
    call %5, cms#memory#read, %2 %3
    call %0, cms#ref#copy, %4 %5 %3
    call %0, cms#ref#fill, %5 7 600001
"""


@pytest.mark.parametrize("level", [2, 3])
@pytest.mark.parametrize(("to", "source"), [(0, 1000), (1000, 0), (0, 1_500_001), (1_500_001, 0)])
def test_a_long_copy_and_fill_give_the_right_bytes(to, source, level):
    start, size = 1 << 20, 1_500_001
    expected = bytearray(random.Random(1).randbytes(2 * size))
    with cinbox.VM(cinbox.compile(MOVE_AND_FILL, language="cms", optimize=level), trusted=True) as vm:
        vm.memory.write_block(start, expected)
        vm.call("move", start + to, start + source, size)
        expected[to : to + size] = expected[source : source + size]
        expected[source : source + 600_001] = b"\7" * 600_001
        assert vm.memory.read_block(start, len(expected)) == expected


def test_a_stop_leaves_a_long_list_whole():
    source = """
        (let items [])
        (defunc fill [] (for i in 1 to 10000 (push items i)))
        (defunc spin [] (while T (insert items 1 0) (remove items 1)))
        (defunc total [] (reduce + 0 items))
    """
    with cinbox.VM(cinbox.compile(source, language="chill"), max_instructions=30 * LIMIT) as vm:
        for _ in range(20):
            vm.call("fill")
        with pytest.raises(cinbox.InstructionLimitError):
            vm.call("spin")
        assert vm.call("total") == 20 * sum(range(10001))
