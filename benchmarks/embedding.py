"""The report's table of embedding, beside lupa's LuaJIT in the same run. Needs numpy and lupa."""

import multiprocessing
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
from lupa.luajit21 import LuaRuntime
from timing import Settings, resident_bytes, table

import cinbox

SOURCE = """
    extern function echo(int n) -> int
    function add(int a, int b) -> int { return a + b }
    function length(string text) -> int { return strlen(text) }
    function call_host(int times) -> int {
        int sum = 0
        for (int i = 0; i < times; i++) sum += echo(i)
        return sum
    }
"""
LUA_ADD = "function(a, b) return a + b end"
LUA_CALL_HOST = "function(f, n) local s = 0 for i = 1, n do s = s + f(i) end return s end"
ROWS = 1_000_000


@cache
def program() -> cinbox.Program:
    return cinbox.compile(SOURCE)


def new_vm() -> cinbox.VM:
    return cinbox.VM(program(), host={"echo": lambda n: n}, timeout=60)


def used_instance(engine: str) -> object:
    """An instance that has been called once."""
    if engine == "lupa":
        lua = LuaRuntime()
        lua.eval(LUA_ADD)(1, 2)
        return lua
    vm = new_vm()
    vm.call("add", 1, 2)
    return vm


def kib_each(engine: str, count: int) -> float:
    """The resident memory of each of many instances that are alive at once."""
    used_instance(engine)
    before = resident_bytes()
    alive = [used_instance(engine) for _ in range(count)]
    return (resident_bytes() - before) / len(alive) / 1024


def kib_each_in_new_process(engine: str, count: int) -> float:
    """A new process has no freed memory that the instances could take unseen."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(kib_each, engine, count).result()


def embedding(settings: Settings) -> str:
    rounds, instances = (2, 100) if settings.small else (40, 10_000)

    def nanoseconds(statement: str, number: int, each: int = 1, **names: object) -> float:
        """The least of many short rounds, so that some miss the machine's other work."""
        return 1e9 * min(timeit.repeat(statement, number=number, repeat=rounds, globals=names)) / number / each

    vm, lua = new_vm(), LuaRuntime()
    add, lua_add = vm.function("add"), lua.eval(LUA_ADD)
    lua_call = nanoseconds("f(1, 2)", 2000, f=lua_add)
    column, listed = np.arange(ROWS), list(range(10_000))
    rows = [
        ("Python to guest, ns", nanoseconds("f(1, 2)", 2000, f=add), lua_call),
        ("The same through `vm.call`, ns", nanoseconds("vm.call('add', 1, 2)", 2000, vm=vm), lua_call),
        (
            "Python to guest with a string, ns",
            nanoseconds("f('hello')", 500, f=vm.function("length")),
            nanoseconds("f('hello')", 500, f=lua.eval("function(s) return #s end")),
        ),
        (
            "Guest to Python, ns",
            nanoseconds("f(2000)", 1, 2000, f=vm.function("call_host")),
            nanoseconds("f(echo, 2000)", 1, 2000, f=lua.eval(LUA_CALL_HOST), echo=lambda n: n),
        ),
        (
            "A row through `map`, ns",
            nanoseconds("f.map(a, b)", 1, ROWS, f=add, a=column, b=column + 1),
            nanoseconds("list(map(f, a, a))", 1, len(listed), f=lua_add, a=listed),
        ),
        (
            "An instance made and closed, µs",
            nanoseconds("new().close()", 20, new=new_vm) / 1000,
            nanoseconds("new()", 20, new=LuaRuntime) / 1000,
        ),
        (
            f"Each of {instances:,} instances, KiB",
            kib_each_in_new_process("cinbox", instances),
            kib_each_in_new_process("lupa", instances),
        ),
    ]
    return table(["Cost", "cinbox", "lupa"], rows)
