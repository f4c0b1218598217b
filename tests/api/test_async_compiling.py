"""`acompile`, `aload` and `VM.acreate`, which compile in other processes."""

import asyncio
import os
import subprocess
import sys

import pytest

import cinbox
from cinbox.api import compile_pool

SOURCE = """
    function add(int a, int b) -> int { int spare = 1  return a + b }
    function name(int n) -> string { return f"n{n}" }
"""
LONG_SOURCE = "function main() { int x\n" + "x += 1\n" * 1_000_000 + "}"


@pytest.fixture
def no_compiler_here(monkeypatch):
    monkeypatch.setattr("cinbox.api.executables.Executables.run_compiler", None)


def test_the_program_is_the_same_as_a_plain_one():
    plain, awaited = cinbox.compile(SOURCE), asyncio.run(cinbox.acompile(SOURCE))
    assert awaited.functions == plain.functions
    assert list(map(str, awaited.warnings)) == list(map(str, plain.warnings)) != []
    assert awaited.to_cms() == plain.to_cms()


@pytest.mark.parametrize("cache", [True, False])
def test_no_number_of_vms_makes_this_process_compile(no_compiler_here, cache):
    program = asyncio.run(cinbox.acompile(SOURCE, cache=cache))
    assert program.functions == ("add", "name")
    assert {cinbox.VM(program, timeout=5).call("name", 1) for _ in range(210)} == {"n1"}


def test_a_cached_program_needs_no_worker(no_compiler_here, monkeypatch):
    asyncio.run(cinbox.acompile(SOURCE))
    monkeypatch.setattr(compile_pool._Job, "compile", None)
    assert cinbox.VM(asyncio.run(cinbox.acompile(SOURCE))).call("add", 1, 2) == 3


def test_errors_keep_their_places():
    with pytest.raises(cinbox.CompileError) as raised:
        asyncio.run(cinbox.acompile("function f() { a = 1 }\nfunction g() { b = 2 }", name="rules.cin"))
    assert [(error.file, error.line) for error in raised.value.errors] == [("rules.cin", 1), ("rules.cin", 2)]
    with pytest.raises(TypeError, match="optimise"):
        asyncio.run(cinbox.acompile(SOURCE, optimise=1))
    assert asyncio.run(cinbox.acompile("function {", lazy=True)).name == "<source>"


def test_a_loaded_program_keeps_its_imports(no_compiler_here, tmp_path):
    (tmp_path / "main.cin").write_text('import "./part.cin"\nfunction f(int n) -> int { return part(n) }')
    (tmp_path / "part.cin").write_text("\nfunction part(int n) -> int { return 1 % n }")
    program = asyncio.run(cinbox.aload(tmp_path / "main.cin"))
    (tmp_path / "part.cin").unlink()
    with pytest.raises(cinbox.RunError, match=r"part\.cin:2"):
        cinbox.VM(program).call("f", 0)


def test_acreate_compiles_what_the_options_need_and_awaits_the_globals(no_compiler_here):
    async def rate():
        return 7

    async def main():
        source = "(let factor (rate))\n(defunc scale [n] (* n factor))"
        program = await cinbox.acompile(source, language="chill", host_names=["rate"])
        vm = await cinbox.VM.acreate(program, host={"rate": rate}, gc="arena")
        return await vm.acall("scale", 6)

    assert asyncio.run(main()) == 42


def test_a_long_compilation_ends_at_its_limit_or_when_it_is_cancelled(monkeypatch):
    workers, take = [], compile_pool._pool.take
    monkeypatch.setattr(compile_pool._pool, "take", lambda: workers.append(take()) or workers[-1])
    with pytest.raises(cinbox.CompileError, match="took more than") as raised:
        asyncio.run(cinbox.acompile(LONG_SOURCE, compile_timeout=0.05))
    assert raised.value.is_timeout
    asyncio.run(cinbox.acompile(SOURCE, cache=False))
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(cinbox.acompile(LONG_SOURCE), 0.5))
    assert all(worker.process.wait(5) != 0 for worker in workers)


def test_a_worker_that_dies_is_an_error_and_is_replaced(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(compile_pool._Worker, "send", lambda worker, request: worker.process.kill())
        with pytest.raises(cinbox.CompileError, match="process ended"):
            asyncio.run(cinbox.acompile(SOURCE, cache=False))
    assert asyncio.run(cinbox.acompile(SOURCE, cache=False)).functions


@pytest.mark.parametrize("executable", ["", "uwsgi", "python-that-is-missing"])
def test_a_thread_compiles_where_no_worker_can_start(monkeypatch, tmp_path, executable):
    compile_pool._pool.end_idle()
    monkeypatch.setattr(sys, "executable", executable and str(tmp_path / executable))
    assert cinbox.VM(asyncio.run(cinbox.acompile(SOURCE, cache=False))).call("add", 1, 2) == 3


UNGUARDED = f"""
import asyncio, os, cinbox

async def main():
    program = await cinbox.acompile({SOURCE!r}, cache=False)
    print(await cinbox.VM(program).acall("add", 1, 2), flush=True)

asyncio.run(main())
if hasattr(os, "fork"):
    if os.fork():
        os.wait()
    asyncio.run(main())
"""


def test_a_script_needs_no_main_guard_and_may_fork(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    command = [sys.executable, "-W", "default::ResourceWarning", "-W", "ignore::DeprecationWarning", "script.py"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (ended.stdout, ended.stderr) == ("3\n" * (3 if hasattr(os, "fork") else 1), "")
