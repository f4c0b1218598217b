"""The cost of embedding, beside lupa's LuaJIT in the same run. Every VM has a timeout. Needs numpy and lupa."""

import gc
import hashlib
import os
import subprocess
import sys
import threading
import time
import timeit
import tracemalloc
from functools import partial

import numpy as np
from lupa.luajit21 import LuaRuntime

import cinbox

PROGRAM = cinbox.compile("""
    extern function echo(int n) -> int
    function add(int a, int b) -> int { return a + b }
    function length(string text) -> int { return strlen(text) }
    function call_host(int times) -> int {
        int sum = 0
        for (int i = 0; i < times; i++) sum += echo(i)
        return sum
    }
    function double_all(float[] xs) { for (int i = 0; i < xs.length; i++) xs[i] *= 2 }
    function spin(int times) -> int {
        int x = 1
        for (int i = 0; i < times; i++) x = x * 31 + (x >> 7)
        return x
    }
""")
ROWS = 1_000_000


def new_vm():
    return cinbox.VM(PROGRAM, host={"echo": lambda n: n}, timeout=60)


def best(statement, number, each=1, **names):
    """Seconds. Many short rounds, so that some miss the machine's other work."""
    return min(timeit.repeat(statement, number=number, repeat=40, globals=globals() | names)) / number / each


def resident():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def footprint(engine):
    """Bytes for each of 10,000 instances that are alive at once and have each been called."""

    def lua():
        runtime = LuaRuntime()
        return runtime, runtime.eval("function(a, b) return a + b end")(1, 2)

    make = lua if engine == "lupa" else lambda: (vm := new_vm(), vm.call("add", 1, 2))
    make()
    before = resident()
    alive = [make() for _ in range(10_000)]
    return (resident() - before) / len(alive)


def in_new_process(engine):
    return float(subprocess.check_output([sys.executable, __file__, engine]))


def growth(work, times):
    """KiB of resident memory, after a tenth as many have warmed the allocators up."""
    for count in (times // 10, times):
        gc.collect()
        before = resident()
        for _ in range(count):
            work()
    return (resident() - before) // 1024


def scaling(new_work):
    one, two = (min(wall_seconds(new_work, threads) for _ in range(9)) for threads in (1, 2))
    return f"{2 * one / two:.2f}"


def wall_seconds(new_work, threads):
    workers = [threading.Thread(target=new_work()) for _ in range(threads)]
    start = time.perf_counter()
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return time.perf_counter() - start


def main():
    vm, lua = new_vm(), LuaRuntime()
    add, lua_add = vm.function("add"), lua.eval("function(a, b) return a + b end")
    lua_host = lua.eval("function(f, n) local s = 0 for i = 1, n do s = s + f(i) end return s end")
    lua_call = best("f(1, 2)", 2000, f=lua_add)
    column, listed = np.arange(ROWS), list(range(10_000))
    rows = [
        ("Python to guest, ns", 1e9 * best("f(1, 2)", 2000, f=add), 1e9 * lua_call),
        ("The same through `vm.call`, ns", 1e9 * best("vm.call('add', 1, 2)", 2000, vm=vm), 1e9 * lua_call),
        (
            "Python to guest with a string, ns",
            1e9 * best("f('hello')", 500, f=vm.function("length")),
            1e9 * best("f('hello')", 500, f=lua.eval("function(s) return #s end")),
        ),
        (
            "Guest to Python, ns",
            1e9 * best("f(2000)", 1, 2000, f=vm.function("call_host")),
            1e9 * best("f(echo, 2000)", 1, 2000, f=lua_host, echo=lambda n: n),
        ),
        (
            "A row through `map`, ns",
            1e9 * best("f.map(a, b)", 1, ROWS, f=add, a=column, b=column + 1),
            1e9 * best("list(map(f, a, a))", 1, len(listed), f=lua_add, a=listed),
        ),
        ("An instance made and closed, µs", 1e6 * best("new_vm().close()", 20), 1e6 * best("LuaRuntime()", 20)),
        ("Each of 10,000 instances, KiB", in_new_process("cinbox") / 1024, in_new_process("lupa") / 1024),
    ]
    print("| | cinbox | lupa | cinbox / lupa |\n|---|--:|--:|--:|")
    for name, ours, theirs in rows:
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.3f} |")

    outside, inside, double = np.zeros(ROWS), np.asarray(vm.array("float", ROWS)), vm.function("double_all")
    tracemalloc.start()
    double(outside)
    temporary = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    figures = {
        "Growth over a million calls, KiB": growth(lambda: add(1, 2), 1_000_000),
        "Growth over a million calls with a string, KiB": growth(lambda: vm.call("length", "hello"), 1_000_000),
        "Growth over 100,000 instances made and closed, KiB": growth(lambda: new_vm().close(), 100_000),
        "Throughput of two threads over one": scaling(lambda: partial(new_vm().call, "spin", 50_000_000)),
        "The same for `hashlib`, which shows what the machine can do now": scaling(
            lambda: partial(hashlib.pbkdf2_hmac, "sha256", b"", b"", 200_000)
        ),
        "Doubling a million floats of NumPy's, ms": f"{1e3 * best('f(a)', 1, f=double, a=outside):.2f}",
        "The most that Python allocates meanwhile, KiB": temporary // 1024,
        "The same array from `vm.array`, ms": f"{1e3 * best('f(a)', 1, f=double, a=inside):.2f}",
    }
    print("\n| | cinbox |\n|---|--:|", *(f"| {name} | {figure} |" for name, figure in figures.items()), sep="\n")


if __name__ == "__main__":
    print(footprint(sys.argv[1])) if sys.argv[1:] else main()
