"""Limits, threads, signals, forks and lifetimes: the promises of docs/sandbox.md."""

import _thread
import contextlib
import gc
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cinbox

SOURCE = """
extern function back(int n) -> int
struct Node { string text  int[] numbers }
Node[] nodes
int counter

function add(int a, int b) -> int { return a + b }
function bump() -> int { int seen = counter  back(0)  counter = seen + 1  return counter }
function spin() { while (true) {} }
function first(int[] numbers) -> int { return numbers[0] }
function work(int n) -> int { int x = 0  for (int i = 0; i < n; i++) x = x * 3 + i  return x }
function nest(int n) -> int { return n == 0 ? 0 : 1 + back(n - 1) }
function repeat(int n) { while (true) back(n) }
function depth(int n) -> int { return n == 0 ? 0 : depth(n - 1) * 3 % 5 + 1 }
function endless(int n) -> int { return endless(n + 1) * 3 + endless(n + 2) }
function say(int n) { for (int i = 0; i < n; i++) print("x") }
function hoard() -> int { string[] all = new string[100000]  for (int i = 0; ; i++) all[i] = "x" + i + all[i / 2] }
function read() -> int { return read_int() }
function peek() -> string { return file_read("secret") }
function roll() -> int { return rand() }
function fill(int n) { nodes = new Node[n]  for (int i = 0; i < n; i++) renew(i) }
function renew(int i) { nodes[i].text = "n" + i  nodes[i].numbers = new int[300]  nodes[i].numbers[1] = i }
function churn() { for (int i = 0; ; i++) renew(i % nodes.length) }
function is_whole() -> bool {
    for (int i = 0; i < nodes.length; i++) {
        if (nodes[i].text != "n" + i || nodes[i].numbers[1] % max(i, 1) != 0) return false
    }
    return true
}
function unfold(int n) -> int[][] {
    int[] row = new int[n]
    int[][] rows = new int[n][1]
    for (int i = 0; i < n; i++) rows[i] = row
    return rows
}
function main() -> int { int n = read_int()  if (n < 0) repeat(0)  return depth(n) }
"""


@pytest.fixture(scope="module")
def program():
    return cinbox.compile(SOURCE)


@pytest.fixture
def new_vm(program):
    return lambda back=int, **options: cinbox.VM(program, host={"back": back}, **options)


def on_thread(work, stack_bytes=0):
    usual = threading.stack_size(stack_bytes)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()
    finally:
        threading.stack_size(usual)


def resident():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.mark.parametrize(
    ("options", "call", "error"),
    [
        ({"timeout": 0.02}, ("spin",), cinbox.TimeLimitError),
        ({"timeout": 0.02, "back": lambda n: time.sleep(0.01) or 0}, ("repeat", 0), cinbox.TimeLimitError),
        ({"max_instructions": 10_000}, ("spin",), cinbox.InstructionLimitError),
        ({"max_output": 10}, ("say", 11), cinbox.OutputLimitError),
        ({}, ("endless", 0), cinbox.StackOverflowError),
        ({"mem_size": 1 << 22}, ("hoard",), cinbox.HeapExhaustedError),
        ({"mem_size": 1 << 24}, ("unfold", 100_000), cinbox.HeapExhaustedError),
        ({}, ("peek",), cinbox.RunError),
    ],
)
def test_a_limit_ends_the_call_and_the_next_starts_afresh(new_vm, options, call, error):
    vm = new_vm(**options)
    for _ in range(2):
        with pytest.raises(error) as raised:
            vm.call(*call)
        assert raised.value.file == "<source>"
        assert (vm.call("work", 3), vm.call("say", 10), vm.read_stdout()[-10:]) == (5, None, b"x" * 10)


def test_a_loop_that_a_limit_stops_keeps_the_strings_that_it_has_stored():
    program = cinbox.compile("""
        string[] names
        string other
        int spun
        function make(int count) { names = new string[count] }
        function fill(int n) {
            for (int i = 0; i < 40000000; i++) spun = spun * 3 + i  // So that the limit leaves room to collect.
            string text = "young " + n
            for (int i = 0; i < names.length; i++) names[i] = text
        }
        function allocate(int n) { other = "other " + n }
        function first() -> string { return names[0] }
    """)
    measuring = cinbox.VM(program, collect_always=True)
    measuring.call("make", 500_000)
    made = measuring.snapshot()
    measuring.restore(made)  # So that both collect alike.
    measuring.call("fill", 1)
    vm = cinbox.VM(program, collect_always=True, max_instructions=measuring.instructions - 300_000)
    vm.restore(made)
    with pytest.raises(cinbox.InstructionLimitError):
        vm.call("fill", 1)
    vm.call("allocate", 2)
    assert vm.call("first") == "young 1"


def test_the_count_of_steps_is_the_same_every_time(new_vm):
    vm = new_vm()
    vm.call("work", 10**6)
    new_vm(max_instructions=vm.instructions).call("work", 10**6)
    with pytest.raises(cinbox.InstructionLimitError):
        new_vm(max_instructions=vm.instructions - 1).call("work", 10**6)


@pytest.mark.parametrize(
    ("mem_size", "max_output", "most"),
    [(1 << 16, None, 1 << 20), (3 << 20, None, 3 << 20), (1 << 16, 2 << 20, 2 << 20)],
)
def test_captured_output_is_bounded(new_vm, mem_size, max_output, most):
    vm = new_vm(mem_size=mem_size, max_output=max_output)
    with pytest.raises(cinbox.OutputLimitError, match="read_stdout"):
        for _ in range(100):
            vm.call("say", 100_000)
    assert vm.read_stdout() == b"x" * most
    vm.call("say", 3)
    assert vm.stdout == b"xxx"


def test_the_timeout_holds_while_input_is_awaited(new_vm):
    source, sink = os.pipe()
    with open(source, "rb") as stdin:
        vm = new_vm(stdin=stdin, timeout=0.2)
        with pytest.raises(cinbox.TimeLimitError):
            vm.call("read")
        os.write(sink, b"7 ")
        os.close(sink)
        assert vm.call("read") == 7


@pytest.mark.parametrize("collector", ["mark-sweep", "refcount"])
def test_the_heap_is_whole_wherever_a_limit_strikes(new_vm, collector):
    filled = new_vm(gc=collector, mem_size=1 << 22)
    filled.call("fill", 200)
    state = filled.snapshot()
    for steps in range(400_000, 600_000, 1_999):
        vm = new_vm(gc=collector, mem_size=1 << 22, max_instructions=steps)
        vm.restore(state)
        with pytest.raises(cinbox.InstructionLimitError):
            vm.call("churn")
        state = vm.snapshot()
        filled.restore(state)
        assert filled.call("is_whole")


def test_a_forged_collection_gains_little_and_a_snapshot_repairs_it(new_vm):
    vm = new_vm(max_instructions=1000)
    clean = vm.snapshot()
    vm._instance.words[cinbox.abi.layout.CONTROL["heap_busy"]] = 1
    with pytest.raises(cinbox.InstructionLimitError):
        vm.call("spin")
    with pytest.raises(cinbox.RunError, match="damaged"):
        vm.call("add", 1, 2)
    vm.restore(clean)
    assert vm.call("add", 1, 2) == 3


def test_no_file_is_reached_by_default(new_vm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CIN_PATH", str(tmp_path))
    (tmp_path / "secret").write_text("42")
    (tmp_path / "part.cin").write_text("function f() -> int { return 1 }")
    for path in ("./part.cin", tmp_path / "part.cin", "./../" + tmp_path.name + "/part.cin"):
        with pytest.raises(cinbox.CompileError, match="not found"):
            cinbox.compile(f'import "{path}"')
        assert cinbox.compile(f'import "{path}"', folders=[tmp_path]).functions == ("f",)
    with pytest.raises(cinbox.RunError, match="capability disabled"):
        new_vm().call("peek")
    assert new_vm(allow=["files"]).call("peek") == "42"


def test_a_program_is_fixed_when_it_is_loaded_and_its_pickle_is_portable(tmp_path):
    (tmp_path / "part.cin").write_text("function f() -> int { return 7 }")
    (tmp_path / "main.cin").write_text('import "./part.cin"\nfunction main() -> int { return f() }')
    program = cinbox.load(tmp_path / "main.cin")
    (tmp_path / "part.cin").unlink()
    assert program.run().exit_code == 7
    assert len(packed := pickle.dumps(program)) < 2000
    assert pickle.loads(packed).run(gc="arena").exit_code == 7


def test_a_host_function_calls_back(new_vm):
    vm = new_vm(lambda n: vm.call("nest", n))
    assert vm.call("nest", 50) == 50
    for _ in range(2):
        with pytest.raises((cinbox.StackOverflowError, RecursionError)):
            vm.call("nest", 10**6)
    assert vm.call("nest", 50) == 50


def test_calls_back_share_the_limits(new_vm):
    vm = new_vm(lambda n: vm.call("work", n), max_instructions=100_000)
    with pytest.raises(cinbox.InstructionLimitError):
        vm.call("repeat", 1000)


def test_a_host_function_may_catch_the_error_of_its_call(new_vm):
    def back(n):
        with pytest.raises(cinbox.StackOverflowError):
            vm.call("endless", 0)
        return 4

    vm = new_vm(back)
    assert vm.call("nest", 1) == 5


def test_only_a_host_function_may_call_back(new_vm):
    class Meddler(io.BytesIO):
        def write(self, data):
            vm.call("add", 1, 2)

    vm = new_vm(lambda n: vm.close(), stdout=Meddler())
    for call in (("say", 100_000), ("nest", 1)):
        with pytest.raises(RuntimeError):
            vm.call(*call)


def test_instances_nest_deeper_than_the_threads_stack(new_vm):
    def back(n):
        vm = new_vm(back)
        with pytest.raises(cinbox.StackOverflowError):
            vm.call("endless", 0)
        return vm.call("nest", n)

    assert back(12) == 12


def test_a_call_at_the_edge_of_pythons_recursion_limit(new_vm):
    nest, results = new_vm().function("nest"), []

    def descend():
        try:
            descend()
        except RecursionError:
            results.append(nest(1))

    nest(1)
    descend()
    assert results == [1]


@pytest.mark.parametrize("stack_bytes", [1 << 16, 1 << 20, 1 << 23])
def test_deep_recursion_on_any_thread_is_an_exception(stack_bytes):
    def work():
        vm = cinbox.VM(cinbox.compile(SOURCE, cache=stack_bytes > 1 << 16), host={"back": lambda n: vm.call("nest", n)})
        assert (vm.call("depth", 10_000), vm.call("nest", 3)) == (5, 3)
        vm.call("endless", 0)

    with pytest.raises(cinbox.StackOverflowError):
        on_thread(work, stack_bytes)


def test_a_million_calls_deep(program, new_vm):
    assert program.run(stdin=b"1000000", host={"back": int}).exit_code == 5
    assert new_vm(stack_size=1 << 27).call("depth", 10**6) == 5


def test_threads_take_turns(new_vm):
    vm = new_vm(lambda n: time.sleep(0) or 0)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: vm.call("bump"), range(400))) == list(range(1, 401))


def test_python_runs_while_a_guest_does_and_closing_stops_the_guest(new_vm):
    started = threading.Event()
    vm = new_vm(lambda n: started.set() or vm.call("spin"))
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(vm.call, "nest", 1)
        started.wait()
        vm.close()
        with pytest.raises(cinbox.RunError, match="closed"):
            call.result()


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("way", ["call", "deep call", "run"])
@pytest.mark.usefixtures("ctrl_c_works")
def test_ctrl_c_stops_the_guest(program, new_vm, way):
    def interrupt():
        time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    def back(n):
        if not calls:
            _thread.start_new_thread(interrupt, ())  # `Thread.start` waits on a lock, which the signal could spoil.
        calls.append(n)
        return 0

    calls, vm = [], new_vm(back, stack_size=1 << 27 if way == "deep call" else None)
    with pytest.raises(KeyboardInterrupt):
        program.run(stdin=b"-1", host={"back": back}) if way == "run" else (back(0), vm.call("spin"))
    count = len(calls)
    time.sleep(0.02)
    assert (len(calls), vm.call("add", 1, 2)) == (count, 3)


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_an_instance_works_in_a_forked_child():
    script = f"""if True:
        import os, cinbox
        vm = cinbox.VM(cinbox.compile({SOURCE!r}), host={{"back": int}}, timeout=0.2)
        vm.call("bump")
        if not os.fork():
            try:
                vm.call("spin")
            except cinbox.TimeLimitError:
                fresh = cinbox.compile("function main() -> int {{ return 5 }}", cache=False)
                os._exit(10 * vm.call("bump") + fresh.run().exit_code)
        print(os.waitstatus_to_exitcode(os.wait()[1]), vm.call("bump"))
    """
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"25 2\n"


@pytest.mark.skipif(os.name != "posix", reason="needs a timer's signal")
def test_ctrl_c_at_any_moment_leaves_the_vm_free(new_vm):
    def work():
        assert (vm.call("nest", 2), vm.call("first", [4]), vm.call("fill", 3)) == (2, 4, None)

    vm = new_vm(lambda n: vm.call("nest", n), mem_size=1 << 22)
    work()
    usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for microseconds in range(1, 1000):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, (microseconds % 100 + 1) / 1e6)
                while True:
                    work()
            assert not vm._instance.calls.lock._is_owned()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
    work()


def test_python_exits_cleanly_while_a_read_of_its_input_waits():
    script = "import cinbox, sys, time; cinbox.Channel.from_stream(sys.stdin.buffer); time.sleep(0.1)"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as child:
        assert child.wait(60) == 0


def test_instances_share_nothing(new_vm):
    first, second = new_vm(seed=1), new_vm(seed=1, gc="refcount")
    rolls = [first.call("roll"), first.call("bump"), first.call("roll")]
    assert [second.call("roll"), second.call("bump"), second.call("roll")] == rolls


@on_linux
@pytest.mark.parametrize("keeps_a_view", [False, True])
def test_closing_frees_the_memory_at_once_and_a_view_outlives_it(new_vm, keeps_a_view):
    vm = new_vm()
    add, memory, view = vm.function("add"), vm.memory, np.asarray(vm.array("int", 3)) if keeps_a_view else np.zeros(3)
    view[1] = 7
    vm.call("fill", 20_000)
    before = resident()
    vm.close()
    vm.close()
    assert before - resident() > 30 << 20
    for use in (lambda: add(1, 2), lambda: add.map([1], [2]), lambda: memory.read_byte(0), vm.snapshot):
        with pytest.raises(cinbox.Error, match="closed"):
            use()
    vm = add = memory = use = None
    gc.collect()
    view[2] = 8
    assert view.tolist() == [0, 7, 8]


def test_a_function_keeps_its_vm_and_nothing_else_does(new_vm):
    vm = new_vm()
    add, guest = vm.function("add"), weakref.ref(vm._instance.guest)
    vm.call("bump")
    del vm
    assert add(1, 2) == 3
    del add
    assert guest() is None


def test_handles(new_vm):
    class Thing(list):
        pass

    vm, thing = new_vm(lambda handle: len(vm.borrowed(handle))), Thing("ab")
    handle, watched = vm.lend(thing), weakref.ref(thing)
    assert (vm.call("nest", handle + 1), vm.release(handle)) == (3, thing)
    assert vm.lend(thing) != handle
    with pytest.raises(cinbox.RunError, match="Unknown handle"):
        vm.call("nest", handle + 1)
    del thing
    vm.close()
    assert watched() is None


def test_a_child_inherits_narrows_and_closes(new_vm):
    parent = new_vm(allow=iter(["files", "sleep"]), max_instructions=100_000)
    child = parent.child(allow=["sleep"], gc="arena")
    grandchild = child.child(cinbox.compile("function spin() { while (true) {} }"))
    assert (parent.call("bump"), child.call("bump"), parent.child().call("peek")) == (1, 1, "")
    with pytest.raises(cinbox.InstructionLimitError):
        grandchild.call("spin")
    with pytest.raises(cinbox.RunError, match="capability"):
        child.child().call("peek")
    for wider in ({"allow": ["files"]}, {"trusted": True}):
        with pytest.raises(ValueError, match="A child cannot"):
            child.child(**wider)
    parent.close()
    with pytest.raises(cinbox.Error, match="closed"):
        grandchild.call("spin")


@pytest.mark.parametrize("mem_size", [1 << 24, 1 << 40])
def test_snapshots(new_vm, mem_size):
    vm = new_vm(mem_size=mem_size)
    vm.call("fill", 10)
    early, dropped, handle = vm.array("int", 1), vm.array("int", 1), vm.lend("kept")
    vm.call("roll")
    state, used = vm.snapshot(), vm.resident_bytes
    assert state.size < 1 << 18
    del dropped
    after = []
    for _ in range(2):
        early[0] = 5
        vm.release(handle)
        vm.call("fill", 1000)
        vm.memory.write_byte(1 << 22, 1)
        after.append((vm.call("bump"), vm.call("roll")))
        vm.restore(state)
        assert (early[0], vm.memory.read_byte(1 << 22), vm.borrowed(handle)) == (0, 0, "kept")
        assert vm.call("is_whole") and vm.resident_bytes <= used + 8192
    assert after[0] == after[1]
    with pytest.raises(ValueError, match="another"):
        new_vm(mem_size=1 << 23).restore(state)


def test_an_array_made_after_the_snapshot_is_refused(new_vm):
    vm = new_vm()
    state, late = vm.snapshot(), vm.array("int", 1)
    vm.restore(state)
    with pytest.raises(ValueError, match="after the snapshot"):
        vm.call("first", late)
