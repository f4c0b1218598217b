"""cinbox inside other people's processes. A script in hosts/ may kill or hang its process, so each gets its own."""

import contextvars
import copy
import os
import pickle
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import cinbox

HOSTS = Path(__file__).parent / "hosts"
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and forks")


@on_posix
@pytest.mark.parametrize(
    "line",
    [
        *sorted(path.name for path in HOSTS.glob("*.py")),
        "greenlets.py before",
        "greenlets.py after",
        "greenlet_waits.py patched",
    ],
)
def test_the_host_survives(line):
    for package in re.findall(r"^(?:import|from) (gevent|greenlet)", (HOSTS / line.split()[0]).read_text(), re.M):
        pytest.importorskip(package)
    done = subprocess.run([sys.executable, *line.split()], cwd=HOSTS, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


@on_posix
def test_the_command_stops_a_wild_access_though_its_parent_blocks_signals(command, tmp_path):
    (tmp_path / "wild.cin").write_text("int a[2]\nfunction main() { a[arg_count() + 400000000] = 1 }")
    done = command(
        "--no-bounds-check", "wild.cin", preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGSEGV])
    )
    assert done.returncode == 1 and b"out of bounds" in done.stderr


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_an_instance_cannot_be_copied(duplicate):
    program = cinbox.compile("function main() -> int { return 1 }")
    vm, process = cinbox.VM(program), cinbox.Process(program)
    for sandbox in (vm, process):
        with pytest.raises(TypeError, match="cannot be copied"):
            duplicate(sandbox)
    assert (vm.call("main"), process.run().exit_code) == (1, 1)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_programs_functions_and_snapshots_can_be_copied(duplicate):
    vm = cinbox.VM(duplicate(cinbox.compile("int n\nfunction next() -> int { n++  return n }")))
    state, function = duplicate(vm.snapshot()), duplicate(vm.function("next"))
    assert function() == 1
    vm.restore(state)
    assert function() == 1


@pytest.mark.parametrize("stack_size", [1 << 18, 1 << 27])
def test_host_functions_share_the_callers_context_variables(stack_size):
    tenant, seen = contextvars.ContextVar("tenant"), contextvars.ContextVar("seen")
    tenant.set("acme")
    program = cinbox.compile("""
        extern function name() -> string
        extern function see(string text)
        function main() { see(name()) }
    """)
    program.run(host={"name": tenant.get, "see": seen.set}, stack_size=stack_size)
    assert seen.get() == "acme"


async def coroutine(*arguments):
    pass


def generator(*arguments):
    yield


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("function", "phrase"),
    [(coroutine, "is async"), (lambda *_: coroutine(), "is async"), (generator, "is a generator")],
)
@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("cin", "extern function audit(int x)  function f() { audit(1) }"),
        ("cin", "extern function audit(int x) -> bool  function f() { audit(1) }"),
        ("cin", "extern function audit(int[] x)  function f() { audit(new int[1]) }"),
        ("chill", "(defunc f [] (audit 1))"),
    ],
)
def test_a_host_function_that_would_not_run_is_refused(function, phrase, language, source):
    vm = cinbox.VM(cinbox.compile(source, language=language, host_names=["audit"]), host={"audit": function})
    with pytest.raises(TypeError, match=f"audit {phrase}"):
        vm.call("f")
