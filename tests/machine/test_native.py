"""Level 3 outside wasmtime. The conformance cases cover the languages; these cover the engine."""

import platform
import subprocess
import sys
import threading

import needs
import pytest

import cinbox
from cinbox.machine.native import NativeGuest

pytestmark = needs.native_code

SOURCE = """
extern function ask(int n) -> int
int total
int table[4]
function add(int n) -> int { total += n; return total }
function pick(int i) -> int { return table[i] }
function through(int i) -> int { return pick(i) + 1 }
function descend(int n, int i) -> int { return n == 0 ? through(i) : descend(n - 1, i) + 1 }
function forever(int n) -> int { return forever(n + 1) }
function spin() { while (true) {} }
function relay(int n) -> int { return ask(n) + 1 }
function join(string a, int n) -> string { return a + int_to_str(n) }
function shift(int[] a, int by, int last) { for (int i = 0; i <= last; i++) a[i + by] = a[i] + 1 }
function fill(int[] a, int last) -> int { for (int i = 0; i <= last; i++) a[i] = i + table[0]; return table[0] }
function fill_table() -> int { table[0] = 7; table[1] = 0; return fill(table, 3) + table[3] }
"""


@pytest.fixture(scope="module")
def program():
    return cinbox.compile(SOURCE, optimize=3)


def native(program, ask=abs, **options):
    vm = cinbox.VM(program, host={"ask": ask}, trusted=True, **options)
    assert isinstance(vm._instance.guest, NativeGuest)
    return vm


def failure(vm, *call):
    with pytest.raises(cinbox.RunError) as raised:
        vm.call(*call)
    return type(raised.value), str(raised.value), [(each.function, str(each.location)) for each in raised.value.stack]


def test_untrusted_code_stays_on_wasmtime(program):
    assert not isinstance(cinbox.VM(program, host={"ask": abs})._instance.guest, NativeGuest)


def test_instances_share_nothing_and_run_on_threads(program):
    machines = [native(program) for _ in range(200)]
    threads = [threading.Thread(target=vm.call, args=("add", n)) for n, vm in enumerate(machines[:8])]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [vm.call("add", 1) for vm in machines[:10]] == [1, 2, 3, 4, 5, 6, 7, 8, 1, 1]


@pytest.mark.parametrize("call", [("pick", -1), ("through", 4), ("descend", 3, 9)])
def test_a_fault_reads_as_on_wasmtime_and_the_instance_lives_on(program, call):
    vm = native(program)
    assert failure(vm, *call) == failure(cinbox.VM(program, host={"ask": abs}), *call)
    assert vm.call("join", "n", 5) == "n5"


def test_limits(program):
    assert failure(native(program), "forever", 0)[0] is cinbox.StackOverflowError
    assert failure(native(program, timeout=0.01), "spin")[0] is cinbox.TimeLimitError
    assert failure(native(program, max_instructions=1000), "spin")[0] is cinbox.InstructionLimitError


def test_a_fault_in_a_call_back_ends_only_that_call(program):
    vm = native(program, ask=lambda n: len(failure(vm, "through", n)[2]))
    assert vm.call("relay", 99) == 3


def test_endless_recursion_through_the_host(program):
    vm = native(program, ask=lambda n: vm.call("relay", n), mem_size=1 << 19)
    with pytest.raises((cinbox.StackOverflowError, RecursionError)):
        vm.call("relay", 0)


@pytest.mark.parametrize("counted", [False, True])
def test_loops_respect_overlap(program, counted):
    vm = native(program, interruptible=counted)
    for by in (0, 1, 3, 40):
        numbers, expected = list(range(300)), list(range(300))
        for i in range(250):
            expected[i + by] = expected[i] + 1
        vm.call("shift", numbers, by, 249)
        assert numbers == expected
    assert vm.call("fill_table") == 7 + 10


def test_wild_accesses_stay_inside():
    source = """int a[4]
        function poke(int i) { a[i] = 1 }
        function sweep(int last) { for (int i = 0; i <= last; i++) a[i + 4] = a[i] | 1 }
        function peek(int i) -> int { return a[i] }"""
    vm = cinbox.VM(cinbox.compile(source, optimize=3, bounds_check=False), trusted=True, mem_size=1 << 20)
    for index in (1 << 20, 1 << 40, -(1 << 16) - 100, -(1 << 44), (1 << 63) - 1 >> 4):
        for name in ("poke", "peek"):
            assert "Memory access out of bounds" in failure(vm, name, index)[1]
    vm.call("poke", 5)
    assert vm.call("peek", 5) == 1
    assert "Memory access out of bounds" in failure(vm, "sweep", 1 << 30)[1]


def test_llvm_loads_the_code_where_we_cannot_link_it(monkeypatch):
    monkeypatch.setattr("cinbox.llvm.hosted._SELF_LINKED", ())
    source = "int a[2]\nfunction f(int i) -> float { return floor(a[i] + 2.5) }"
    vm = cinbox.VM(cinbox.compile(source, optimize=3, cache=False), trusted=True)
    assert vm.call("f", 1) == 2.0
    assert failure(vm, "f", 2)[2] == [("f", "<source>:2:43")]


def run_with(prelude, tmp_path, *flags):
    """Runs hello world at level 3, and reports whether that loaded LLVM or ran natively."""
    (tmp_path / "a.cin").write_text('function main() { println("hi") }')
    script = f"""import sys\n{prelude}
from cinbox.cli.main import run_command
run_command(["--optimize", "3", "a.cin", *{flags}])
print(sorted({{"llvmlite", "cinbox.machine.native"}} & set(sys.modules)))"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    return done.stdout, done.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="elsewhere LLVM loads the code")
def test_only_the_first_trusted_run_loads_llvm(tmp_path):
    assert run_with("", tmp_path, "--sandbox") == ("hi\n[]\n", "")
    assert run_with("", tmp_path) == ("hi\n['cinbox.machine.native', 'llvmlite']\n", "")
    assert run_with("", tmp_path) == ("hi\n['cinbox.machine.native']\n", "")


HIDE_LLVMLITE = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "llvmlite" else find(name, *rest)
"""


def test_without_llvmlite(tmp_path):
    output, errors = run_with(HIDE_LLVMLITE, tmp_path)
    assert output.startswith("hi\n")
    assert errors.count("\n") == 1 and "pip install 'cinbox[native]'" in errors
    assert "pip install 'cinbox[native]'" in run_with(HIDE_LLVMLITE, tmp_path, "--build-exe")[1]
