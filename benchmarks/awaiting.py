"""The report's tables of asyncio: many VMs that wait at once, the cost of an `acall`, and stalls while compiling."""

import asyncio
from collections.abc import Awaitable, Callable
from time import perf_counter

from timing import Settings, table

import cinbox

SOURCE = """
    extern function query(int n) -> int
    function add(int a, int b) -> int { return a + b }
    function ask(int n) -> int { return query(n) }
    function ask_often(int times) { for (int i = 0; i < times; i++) query(i) }
"""
QUERY_SECONDS = 0.2
TICK_SECONDS = 0.001
CALLS = 1000


async def slow_query(n: int) -> int:
    await asyncio.sleep(QUERY_SECONDS)
    return n


async def quick_query(n: int) -> int:
    return n


async def seconds_together(program: cinbox.Program, count: int) -> float:
    """The time that so many VMs take to await one slow query each. It includes starting their threads."""
    vms = [cinbox.VM(program, host={"query": slow_query}, timeout=60) for _ in range(count)]
    start = perf_counter()
    answers = await asyncio.gather(*(vm.acall("ask", number) for number, vm in enumerate(vms)))
    seconds = perf_counter() - start
    assert answers == list(range(count))
    return seconds


async def least_seconds(work: Callable[[], Awaitable[object]], times: int, rounds: int) -> float:
    """The time of one `work`, in the best of some rounds."""
    least = float("inf")
    for _ in range(rounds):
        start = perf_counter()
        for _ in range(times):
            await work()
        least = min(least, (perf_counter() - start) / times)
    return least


async def calls_table(settings: Settings) -> str:
    program, rounds = await cinbox.acompile(SOURCE), 1 if settings.small else 10
    rows = [
        [f"{count:,} VMs that each await {QUERY_SECONDS} s, s", await seconds_together(program, count)]
        for count in ([20] if settings.small else [200, 2000])
    ]
    vm = cinbox.VM(program, host={"query": quick_query}, timeout=60)
    awaited = await least_seconds(lambda: vm.acall("add", 1, 2), CALLS, rounds)
    on_thread = await least_seconds(lambda: asyncio.to_thread(vm.call, "add", 1, 2), CALLS, rounds)
    host_call = await least_seconds(lambda: vm.acall("ask_often", CALLS), 1, rounds) / CALLS
    rows += [
        ["A short `acall`, µs", awaited * 1e6],
        ["The same call through `asyncio.to_thread`, µs", on_thread * 1e6],
        ["An async host function, µs", host_call * 1e6],
    ]
    return table(["Work", "Time"], rows)


async def stalls(work: Awaitable[object]) -> list[float]:
    """The seconds that the work takes, and the longest that a timer is late meanwhile, in milliseconds."""
    task, start, latest = asyncio.ensure_future(work), perf_counter(), 0.0
    while not task.done():
        due = perf_counter() + TICK_SECONDS
        await asyncio.sleep(TICK_SECONDS)
        latest = max(latest, perf_counter() - due)
    task.result()
    return [perf_counter() - start, latest * 1e3]


async def compiling_table(settings: Settings) -> str:
    count = 20 if settings.small else 2000
    function = "function f{0}(int n) -> int {{ int s\nfor (int i = 0; i < n; i++) s += i * {0} % 7\nreturn s }}\n"
    source = "".join(map(function.format, range(count)))

    async def awaited() -> cinbox.VM:
        return cinbox.VM(await cinbox.acompile(source, cache=False))

    on_thread = asyncio.to_thread(lambda: cinbox.VM(cinbox.compile(source, cache=False)))
    rows = [["`acompile`", *await stalls(awaited())], ["`compile` on a thread", *await stalls(on_thread)]]
    return table([f"{count:,} functions, and a VM", "Seconds", "The loop's longest stall, ms"], rows)


def awaiting(settings: Settings) -> str:
    return "\n\n".join(asyncio.run(make_table(settings)) for make_table in (calls_table, compiling_table))
