"""CMS through the API, as an honest program and as one that lies."""

import re
from pathlib import Path

import pytest

import cinbox

SOURCE = """
.func twice
    .arg %1, cms#int8
    .res cms#int8
    call %res, cms#int8#+, %1 %1
    ret
.func widest
    .arg %1, cms#uint64
    .res cms#uint64
    call %res, cms#uint64#+, %1 1
    ret
.func ask
    .dyvarb 1
    .arg 1
    call %res, lookup, %1 2.5
    ret
.func relay
    .dyvarb 1
    .stvarb 1, cms#bool
    call %2, channel#wait, "in"
    call %1, channel#receive, "in"
    call %0, channel#send, "out" %1
    call %0, channel#close, "out"
    ret
"""


def test_cms_has_host_functions_channels_and_exact_integers():
    channels = {"in": cinbox.Channel(), "out": cinbox.Channel()}
    program = cinbox.compile(SOURCE, language="cms", host_names=["lookup"])
    vm = cinbox.VM(program, host={"lookup": lambda key, n: f"{key} {n}"}, channels=channels, collect_always=True)
    channels["in"].send({"a": [1, None]})
    vm.call("relay")
    assert (vm.call("ask", "x"), list(channels["out"])) == ("x 2.5", [{"a": [1, None]}])
    assert (vm.call("twice", -64), vm.call("widest", 2**64 - 2)) == (-128, 2**64 - 1)
    for name, number in (("twice", 128), ("twice", -129), ("widest", -1), ("widest", 2**64)):
        with pytest.raises(OverflowError):
            vm.call(name, number)
        with pytest.raises(OverflowError):
            vm.function(name).map([1, number])
    assert vm.function("widest").map([2**63]).tolist() == [2**63 + 1]


FORGER = """
.externs
    .func "take", {kind} -> void
.func give
    .arg %1, cms#int64
    .arg %2, cms#int64
    .stvarb 1, cms#ref
    call %3, cms#int64#->ref, %1
    call %0, extern#take, %3 {length}
    ret
"""


@pytest.mark.parametrize(
    ("kind", "address", "length"),
    [
        ("view int", 0, -1),
        ("view int", -8, 1),
        ("view int", 1 << 19, 1 << 60),
        ("view int", 1 << 19, 1 << 26),
        ("view string", -64, 8),
        ("view array 0 int", 0, 1 << 60),
        ('view struct "S" 8 1 "f" 800000000000 int', 0, 1),
        ('struct "S" 8 1 "f" 0 int', -8, None),
        ("buffer", 0, 8),
    ],
)
def test_forged_values_are_errors(kind, address, length):
    program = cinbox.compile(
        FORGER.format(kind=kind, length="" if length is None else "%2"), language="cms", optimize=0
    )
    with pytest.raises(cinbox.RunError):
        cinbox.VM(program, host={"take": pytest.fail}).call("give", address, length or 0)


def test_each_promise_of_the_sandbox_names_a_test():
    tests = Path(__file__).parents[1]
    defined = "".join(path.read_text("utf-8") for path in tests.glob("*/test_*.py"))
    named = re.findall(r"`(test_\w+)`", (tests.parent / "docs/sandbox.md").read_text("utf-8"))
    assert named and [name for name in named if f"def {name}(" not in defined] == []
