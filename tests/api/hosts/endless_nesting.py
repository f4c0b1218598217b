"""Recursion through new VMs ends. It has its own process, because importing greenlets changes how calls move."""

import cinbox

program = cinbox.compile("extern function deeper(int n)\nfunction enter(int n) { deeper(n + 1) }")
depths = []


def deeper(n):
    assert n < 300
    depths.append(n)
    with root.child() as child:
        child.call("enter", n)


root = cinbox.VM(program, host={"deeper": deeper})
try:
    root.call("enter", 0)
except cinbox.StackOverflowError as error:
    assert error.line == 2
assert max(depths) == 256, max(depths)
