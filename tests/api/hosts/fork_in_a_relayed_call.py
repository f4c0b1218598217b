"""With greenlets, a guest that needs a deep stack runs on another thread, which a forked child does not have."""

import os
import signal

import greenlet  # noqa: F401

import cinbox

children = []


def split():
    children.append(os.fork())
    signal.alarm(60)


program = cinbox.compile("extern function split()  function go() -> int { split()  return 1 }")
vm = cinbox.VM(program, host={"split": split}, stack_size=1 << 27)
try:
    outcome = vm.call("go")
except cinbox.RunError as error:
    outcome = error.message

if children == [0]:
    assert "forked" in outcome
    vm.close()
else:
    assert (outcome, os.wait()[1]) == (1, 0)
