"""`acall`: async host functions, cancelling, limits and turns."""

import asyncio
import contextvars
import functools
import gc
import threading
import time
import weakref

import pytest

import cinbox

pytestmark = pytest.mark.filterwarnings("error")

SOURCE = """
    struct Point { int x; int y }
    extern function ask(int n) -> int
    extern function note(string text)
    extern function moved(Point point) -> Point
    int count
    function add(int a, int b) -> int { return a + b }
    function relay(int n) -> int { return ask(n) + 1 }
    function tell(string text) { note(text) }
    function move(Point point) -> Point { return moved(point) }
    function counted() -> int { int seen = count  ask(0)  count = seen + 1  return count }
    function spin() { note("spinning")  while (true) {} }
    function churn() {
        note("churning")
        list<string> all
        while (true) { all.push(f"{all.length}")  if (all.length > 99999) all.clear() }
    }
    function nap() { note("napping")  sleep_ms(60000) }
    function divide(int n) -> int { return 1 % n }
    function total(int[] xs) -> int { return xs[0] + xs[1] }
"""


@pytest.fixture(scope="module")
def new_vm():
    program = cinbox.compile(SOURCE)

    def new(ask=abs, note=len, moved=dict, **options):
        return cinbox.VM(program, host={"ask": ask, "note": note, "moved": moved}, allow=["sleep"], **options)

    return new


def in_loop(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(asyncio.wait_for(test(*arguments, **fixtures), 30))

    return run


class Gate:
    """An async host function that waits until it is opened."""

    def __init__(self):
        self.reached, self.opened, self.was_cancelled = asyncio.Event(), asyncio.Event(), False

    async def __call__(self, value):
        self.reached.set()
        try:
            await self.opened.wait()
        except asyncio.CancelledError:
            self.was_cancelled = True
            raise
        return value

    async def start(self, call):
        """The task of the call, once that has come here."""
        task = asyncio.create_task(call)
        await self.reached.wait()
        return task


async def doubled(n):
    await asyncio.sleep(0)
    return 2 * n


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@pytest.mark.parametrize("stack_size", [None, 1 << 27])
@in_loop
async def test_a_call_gives_its_result_or_error(new_vm, stack_size):
    vm = new_vm(stack_size=stack_size)
    assert await vm.acall("add", 1, 2) == await vm.function("add").acall(2, 1) == 3
    with pytest.raises(cinbox.RunError) as raised:
        await vm.acall("divide", 0)
    assert raised.value.stack[0].function == "divide"
    with pytest.raises(cinbox.NoSuchFunctionError):
        await vm.acall("subtract")
    with pytest.raises(TypeError, match="argument 2"):
        await vm.acall("add", 1, "2")


@in_loop
async def test_host_functions_of_any_signature_are_awaited(new_vm):
    notes, future = asyncio.Queue(), asyncio.ensure_future(doubled(4))

    async def moved(point):
        return {"x": await doubled(point["x"]), "y": 0}

    vm = new_vm(doubled, notes.put, moved)
    assert await vm.acall("relay", 5) == 11
    assert await vm.acall("move", {"x": 1, "y": 2}) == {"x": 2, "y": 0}
    await vm.acall("tell", "hello")
    assert notes.get_nowait() == "hello"
    assert await new_vm(lambda n: future).acall("relay", 0) == 9
    chill = cinbox.compile("(defunc twice [n] (ask (ask n)))", language="chill", host_names=["ask"])
    assert await cinbox.VM(chill, host={"ask": doubled}).acall("twice", 3) == 12


@in_loop
async def test_what_a_host_function_does_wrong_reaches_the_caller(new_vm):
    async def ask(n):
        return {1: "text"}[n]

    vm = new_vm(ask)
    with pytest.raises(KeyError):
        await vm.acall("relay", 0)
    with pytest.raises(TypeError, match=r"the result of ask\(\)"):
        await vm.acall("relay", 1)
    with pytest.raises(TypeError, match="use acall"):
        vm.call("relay", 1)


@in_loop
async def test_host_functions_have_the_callers_context(new_vm):
    variable, tasks = contextvars.ContextVar("variable"), []

    async def ask(n):
        tasks.append(asyncio.current_task())
        return variable.get()

    variable.set(7)
    assert await new_vm(ask).acall("relay", 0) == await new_vm(lambda n: variable.get()).acall("relay", 0) == 8
    assert tasks == [asyncio.current_task()]


@in_loop
async def test_a_plain_host_function_does_not_block_the_loop(new_vm):
    released = threading.Event()
    asyncio.get_running_loop().call_later(0.01, released.set)
    assert await new_vm(lambda n: int(released.wait(10))).acall("relay", 0) == 2


@in_loop
async def test_a_host_function_may_call_the_vm_again(new_vm):
    async def ask(n):
        if n:
            return sum(await asyncio.gather(vm.acall("relay", n - 1), vm.acall("relay", n - 1)))
        with pytest.raises(RuntimeError, match="in a call"):
            vm.snapshot()
        return vm.call("total", vm.array("int", 2)) + await asyncio.to_thread(vm.call, "add", 0, 0)

    vm = new_vm(ask)
    assert await vm.acall("relay", 3) == 15


@in_loop
async def test_a_task_that_outlives_its_host_function_takes_a_turn(new_vm):
    tasks = []

    async def note(text):
        tasks.append(asyncio.create_task(vm.acall("counted")))

    vm = new_vm(note=note)
    await vm.acall("tell", "")
    assert await tasks[0] == 1


@pytest.mark.parametrize("name", ["spin", "churn", "nap"])
@in_loop
async def test_cancelling_stops_the_program(new_vm, name):
    gate = Gate()
    gate.opened.set()
    vm = new_vm(note=gate)
    task = await gate.start(vm.acall(name))
    await asyncio.sleep(0.02)
    await cancel(task)
    assert vm.call("add", 1, 2) == await vm.acall("add", 1, 2) == 3
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(vm.acall(name), 0.01)
    assert await vm.acall("counted") == 1


@in_loop
async def test_cancelling_stops_a_host_function_and_the_vms_that_it_calls(new_vm):
    vm = new_vm(gate := Gate())
    await cancel(await gate.start(vm.acall("counted")))
    gate.opened.set()
    assert gate.was_cancelled and await vm.acall("counted") == 1

    inner = new_vm()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(new_vm(lambda n: inner.call("spin")).acall("relay", 0), 0.02)
    assert await inner.acall("add", 1, 2) == 3


@in_loop
async def test_a_host_function_cannot_swallow_the_cancellation(new_vm):
    async def ask(n):
        try:
            return await gate(n)
        except asyncio.CancelledError:
            return 0

    gate = Gate()
    await cancel(await gate.start(new_vm(ask).acall("relay", 0)))


@pytest.mark.parametrize("name", ["spin", "churn"])
@in_loop
async def test_a_host_function_may_cancel_its_own_call(new_vm, name):
    async def ask(n):
        for _ in range(10):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(vm.acall(name), 0.005)
        return n

    vm = new_vm(ask)
    assert await vm.acall("relay", 1) == 2


@in_loop
async def test_a_call_that_is_cancelled_before_its_turn_disturbs_no_other(new_vm):
    vm = new_vm(gate := Gate())
    first = await gate.start(vm.acall("counted"))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(vm.acall("counted"), 0.01)
    gate.opened.set()
    assert [await first, await vm.acall("counted")] == [1, 2]

    entered, released = threading.Event(), threading.Event()
    vm = new_vm(lambda n: entered.set() or int(released.wait(10)))
    on_thread = asyncio.create_task(asyncio.to_thread(vm.call, "counted"))
    await asyncio.to_thread(entered.wait)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(vm.acall("counted"), 0.02)
    released.set()
    assert [await on_thread, await vm.acall("counted")] == [1, 2]


@in_loop
async def test_the_timeout_holds_while_a_host_function_is_awaited(new_vm):
    vm = new_vm(gate := Gate(), timeout=0.2)
    with pytest.raises(cinbox.TimeLimitError) as raised:
        await vm.acall("relay", 0)
    assert gate.was_cancelled and raised.value.stack[0].function == "relay"
    assert asyncio.current_task().cancelling() == 0 and await vm.acall("add", 1, 2) == 3


@in_loop
async def test_only_the_programs_processor_time_counts(new_vm):
    async def ask(n):
        until = time.thread_time() + 0.06
        while time.thread_time() < until:
            await asyncio.sleep(0)
        return await vm.acall("spin") if n else 0

    vm = new_vm(ask, cpu_timeout=0.05)
    assert await vm.acall("relay", 0) == 1
    with pytest.raises(cinbox.TimeLimitError, match="processor time"):
        await vm.acall("relay", 1)


@in_loop
async def test_calls_on_one_vm_take_turns_in_order(new_vm):
    vm = new_vm(doubled)
    assert await asyncio.gather(*(vm.acall("counted") for _ in range(100))) == list(range(1, 101))


def test_several_loops_may_share_a_vm(new_vm):
    async def count():
        await asyncio.gather(*(vm.acall("counted") for _ in range(20)))

    vm = new_vm(doubled)
    threads = [threading.Thread(target=asyncio.run, args=[count()]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert asyncio.run(vm.acall("counted")) == 61


@in_loop
async def test_many_vms_wait_at_once(new_vm):
    barrier = asyncio.Barrier(200)
    results = await asyncio.gather(*(new_vm(lambda n: barrier.wait()).acall("relay", 0) for _ in range(200)))
    assert sorted(results) == list(range(1, 201))


@in_loop
async def test_a_call_that_gets_no_thread_fails_and_holds_up_no_other(new_vm, monkeypatch):
    def no_room(work, stack):
        raise MemoryError

    vm = new_vm(stack_size=1 << 25)  # No idle thread has this size.
    with monkeypatch.context() as patch:
        patch.setattr("cinbox.machine.workers.start_deep", no_room)
        for _ in range(20):
            with pytest.raises(MemoryError):
                await vm.acall("add", 1, 2)
    assert await vm.acall("add", 1, 2) == 3


@in_loop
async def test_what_would_deadlock_is_an_error(new_vm):
    vm = new_vm(gate := Gate())
    task = await gate.start(vm.acall("relay", 1))
    for blocking in (lambda: vm.call("add", 1, 2), vm.snapshot, lambda: vm.array("int", 1)):
        with pytest.raises(RuntimeError, match="awaiting a host function"):
            blocking()
    gate.opened.set()
    assert await task == 2

    vm = new_vm(lambda n: asyncio.run(vm.acall("add", 1, 2)))
    with pytest.raises(RuntimeError, match="cannot await its own VM"):
        await vm.acall("relay", 1)


@in_loop
async def test_closing_stops_a_call(new_vm):
    vm = new_vm(gate := Gate())
    task = await gate.start(vm.acall("relay", 1))
    queued = asyncio.create_task(vm.acall("add", 1, 2))
    await asyncio.sleep(0.01)
    vm.close()
    for call in (task, queued, vm.acall("add", 1, 2)):
        with pytest.raises(cinbox.Error, match="closed"):
            await call
    assert gate.was_cancelled


@in_loop
async def test_a_vm_is_freed_when_it_is_dropped(new_vm):
    gc.disable()
    try:
        vm = new_vm(doubled)
        await vm.acall("relay", 1)
        reference = weakref.ref(vm)
        del vm
        async with asyncio.timeout(10):  # Without the GIL, the worker may still be letting go of it.
            while reference() is not None:
                await asyncio.sleep(0.001)
    finally:
        gc.enable()


def test_a_loop_that_is_closed_during_a_call_leaves_the_vm_usable(new_vm):
    loop, vm = asyncio.new_event_loop(), new_vm(gate := Gate())
    loop.set_exception_handler(lambda loop, context: None)
    loop.run_until_complete(gate.start(vm.acall("relay", 1)))
    loop.close()
    assert vm.call("add", 1, 2) == 3
