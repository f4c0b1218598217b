import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

import cinbox
from cinbox.abi.compiled import Compiled, Sources
from cinbox.machine import cache

# What a cached run must do without. Each of the standard modules costs it milliseconds.
HEAVY = "argparse collections dataclasses enum functools hashlib logging re rich threading typing wasmtime"
NOT_YET_NEEDED = "compiler front host ir passes wasm llvm judge machine.faults machine.extents cli.render"
SHARD_BYTES = 16 << 20


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CINBOX_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "main.cin").write_text('import "./part.cin"\nfunction main() -> int { println("hi")\n return part() }')
    (tmp_path / "part.cin").write_text("function part() -> int { return 1 }")
    return tmp_path / "cache"


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.name != cache._TALLY]


def run(folder, **settings):
    """The exit status, and whether the program was compiled."""
    program, phases = cinbox.load(folder.parent / "main.cin", lazy=True, **settings), []
    program.prepare(phases.append)
    return program.run().exit_code, bool(phases)


def test_a_changed_import_or_setting_is_a_miss(folder):
    assert [run(folder), run(folder), run(folder, optimize=0)] == [(1, True), (1, False), (1, True)]
    part = folder.parent / "part.cin"
    before = part.stat()
    part.write_text("function part() -> int { return 2 }")
    os.utime(part, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [run(folder), run(folder)] == [(2, True), (2, False)]
    part.unlink()
    with pytest.raises(cinbox.CompileError):
        run(folder)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-900] + b"?" * 900])
def test_a_damaged_entry_is_replaced(damage, folder):
    run(folder)
    for path in entries(folder):
        path.write_bytes(damage(path.read_bytes()))
    assert [run(folder), run(folder)] == [(1, True), (1, False)]


def test_processes_may_race(folder, command):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(command, ["main.cin"] * 4))
    assert {(done.returncode, done.stdout, done.stderr) for done in results} == {(1, b"hi\n", b"")}
    assert len(entries(folder)) == 1


def test_a_folder_that_cannot_be_written_is_harmless(folder):
    folder.write_text("A file in its place stops root too.")
    assert [run(folder), run(folder)] == [(1, True), (1, True)]


def test_no_cache_neither_reads_nor_writes(folder):
    assert run(folder, cache=False) == (1, True) and not folder.exists()
    assert [run(folder), run(folder, cache=False)] == [(1, True), (1, True)]


@pytest.mark.skipif(sys.platform != "linux", reason="the usual folder differs")
@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({}, None),
        ({"HOME": ""}, None),
        ({"HOME": "relative"}, None),
        ({"XDG_CACHE_HOME": "relative"}, None),
        ({"CINBOX_CACHE_DIR": "~/mine"}, None),
        ({"CINBOX_CACHE_DIR": "~/mine", "HOME": "/home"}, "/home/mine"),
        ({"XDG_CACHE_HOME": "relative", "HOME": "/home"}, "/home/.cache/cinbox"),
        ({"XDG_CACHE_HOME": "/caches"}, "/caches/cinbox"),
    ],
)
def test_the_folder_of_an_account_with_no_home(variables, place, folder, monkeypatch):
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    monkeypatch.chdir(folder.parent)
    for name in ("HOME", "XDG_CACHE_HOME", "CINBOX_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert cache._folder() == place
    if place is None:
        assert run(folder) == (1, True)
        assert sorted(os.listdir()) == ["main.cin", "part.cin"]


def test_the_key_covers_every_bundled_file(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_PACKAGE", str(tmp_path))
    (tmp_path / "guest").mkdir()
    (tmp_path / "guest/prelude.chl").write_text("old")
    before = cache._installation()
    (tmp_path / "guest/prelude.chl").write_text("newer")
    assert cache._installation() != before


def test_old_entries_make_room(folder):
    for shard in "0123456789abcdef":
        (folder / shard).mkdir(parents=True)
        (folder / shard / "notes.txt").write_text("not ours")
        with open(folder / shard / (shard * 40), "wb") as old:
            old.truncate(SHARD_BYTES)
        os.utime(old.name, (0, 0))
    assert [run(folder), run(folder)] == [(1, True), (1, False)]
    sizes = [path.stat().st_size for path in entries(folder)]
    assert len(sizes) == 32 and sum(sizes) < 16 * SHARD_BYTES


def test_a_full_cache_keeps_its_size_and_is_seldom_listed(folder, monkeypatch):
    monkeypatch.setattr(cache, "_SHARD_BLOCKS", 80)
    monkeypatch.setattr(cache, "_BLOCKS_BETWEEN_SWEEPS", 10)
    written = [cache.Entry(Sources("a.cin", "cin", b"%d" % number, None), None) for number in range(1600)]
    with mock.patch("os.scandir", wraps=os.scandir) as scandir:
        for entry in written:
            entry.write(Compiled(), b"")
    assert scandir.call_count <= 16 + len(written) / 10
    assert 16 * 60 < len(entries(folder)) <= 16 * 80
    assert all(entry.read() for entry in written[-100:])


def test_a_warm_process_does_not_look_at_the_package_again(folder, monkeypatch):
    run(folder)
    monkeypatch.setattr(cache, "_PACKAGE", "nowhere")
    assert run(folder) == (1, False)


@pytest.mark.parametrize("action", [["--check"], ["--emit", "cms"], ["--emit", "wasm"]], ids=" ".join)
def test_the_command_checks_and_translates_without_the_engine(action, folder, command):
    done = command(*action, "main.cin", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0 and b"cinbox.machine.cache" in done.stderr
    assert b"wasmtime" not in done.stderr


def test_a_cached_run_imports_little(folder, command):
    command("main.cin")
    script = (  # From Python 3.13, `ctypes` itself imports `threading`.
        "import ctypes, sys; before = set(sys.modules); from cinbox.cli.main import run_command;"
        "run_command(['main.cin']); print(*set(sys.modules) - before)"
    )
    bare = {**os.environ, "PYTHONPATH": os.pathsep.join([os.path.dirname(cinbox.__path__[0]), *sys.path])}
    done = subprocess.run([sys.executable, "-S", "-c", script], cwd=folder.parent, env=bare, capture_output=True)
    loaded = set(done.stdout.decode().split())
    assert {"hi", "cinbox.machine.cache"} <= loaded
    assert not loaded & {*HEAVY.split(), *(f"cinbox.{name}" for name in NOT_YET_NEEDED.split())}
