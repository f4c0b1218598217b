"""`cpu_timeout` counts the program's own processor time, and nothing else."""

import math
import os
import subprocess
import sys
import threading
import time

import pytest

import cinbox

SOURCE = """
    extern function outside()
    function spin() { while (true) {} }
    function ask() -> int { outside()  outside()  return 1 }
    function ask_then_spin() { outside()  spin() }
    function nap() -> int { sleep_ms(120)  return 1 }
    function nap_then_spin() { sleep_ms(1)  spin() }
    function receive() -> int { return channel_receive_int("in") }
    function read() -> int { return read_int() }
    function main() { spin() }
"""
LIMIT = 0.05


@pytest.fixture(scope="module")
def program():
    return cinbox.compile(SOURCE)


def new_vm(program, outside=lambda: None, **options):
    return cinbox.VM(program, host={"outside": outside}, allow=["sleep"], cpu_timeout=LIMIT, timeout=20, **options)


def compute():
    until = time.thread_time() + LIMIT
    while time.thread_time() < until:
        pass


@pytest.mark.parametrize("stack_size", [None, 1 << 27])
@pytest.mark.parametrize("name", ["spin", "ask_then_spin", "nap_then_spin"])
def test_a_loop_is_stopped_and_the_next_call_starts_afresh(program, name, stack_size):
    vm = new_vm(program, stack_size=stack_size)
    with pytest.raises(cinbox.TimeLimitError, match=r"0\.05 s of processor time") as raised:
        vm.call(name)
    assert raised.value.line == 3 and vm.cpu_time >= LIMIT
    assert vm.call("ask") == 1 and vm.cpu_time < LIMIT


@pytest.mark.parametrize("outside", [compute, lambda: time.sleep(LIMIT)])
def test_a_host_function_is_not_counted(program, outside):
    assert new_vm(program, outside).call("ask") == 1


def test_a_call_back_is_counted(program):
    vm = new_vm(program, lambda: vm.call("spin"))
    with pytest.raises(cinbox.TimeLimitError, match="processor time"):
        vm.call("ask")


def test_waiting_is_not_counted(program):
    channel, (reading, writing) = cinbox.Channel(1), os.pipe()
    with open(reading, "rb") as stdin, open(writing, "wb", buffering=0) as peer:
        vm = new_vm(program, channels={"in": channel}, stdin=stdin)
        assert vm.call("nap") == 1
        threading.Timer(2 * LIMIT, channel.send, [2]).start()
        assert vm.call("receive") == 2
        threading.Timer(2 * LIMIT, peer.write, [b"3\n"]).start()
        assert vm.call("read") == 3


def test_a_run_has_the_limit_and_reports_its_time(program):
    process = cinbox.Process(program, host={"outside": print}, cpu_timeout=LIMIT)
    with pytest.raises(cinbox.TimeLimitError):
        process.run()
    assert process.cpu_time >= LIMIT
    short = cinbox.compile("function main() {}")
    assert short.run(cpu_timeout=math.inf).cpu_time >= 0
    assert short.run().cpu_time is None


def test_a_negative_limit_is_refused(program):
    with pytest.raises(ValueError, match="cpu_timeout must be 0 or more"):
        cinbox.VM(program, cpu_timeout=-1)


GREENLETS = f"""
import time, gevent, cinbox

def compute():
    until = time.thread_time() + 0.1
    while time.thread_time() < until:
        pass

for stack_size in (None, 1 << 27):
    options = dict(allow=["sleep"], cpu_timeout=0.05, timeout=20, stack_size=stack_size)
    vm = cinbox.VM(cinbox.compile({SOURCE!r}), host=dict(outside=gevent.sleep), **options)
    gevent.sleep(0)
    for name in ("ask", "nap"):
        other = gevent.spawn(compute)
        print(vm.call(name), other.dead)
    try:
        vm.call("nap_then_spin")
    except cinbox.TimeLimitError as error:
        print(error.message)
"""


def test_other_greenlets_are_not_counted():
    pytest.importorskip("gevent")
    ended = subprocess.run([sys.executable, "-c", GREENLETS], capture_output=True, text=True)
    assert ended.stdout == "1 True\n1 True\ntime limit reached (0.05 s of processor time)\n" * 2, ended.stderr
