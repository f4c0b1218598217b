import os
import signal
import subprocess
import sys

import pytest
from in_process import run_in_process

import cinbox


@pytest.fixture(autouse=True, scope="session")
def private_cache_and_verified_ir(tmp_path_factory):
    os.environ["CINBOX_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["CINBOX_VERIFY_IR"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of hundreds of commands would compile cinbox anew.


@pytest.fixture
def short_loops_are_optimised(monkeypatch):
    """Without this, a program whose loops run only a few times never reaches the optimiser."""
    monkeypatch.setattr("cinbox.passes.optimiser.heat.FEW_RUNS", 1)


@pytest.fixture
def ctrl_c_works():
    """A background job starts with SIGINT ignored, and its children inherit that unless it sets a handler."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def command(tmp_path):
    """Runs `cinbox` with these arguments in the test's own folder."""

    def run(*arguments, stdin=b"", **options):
        line = [sys.executable, "-m", "cinbox", *map(str, arguments)]
        return subprocess.run(line, input=stdin, capture_output=True, **{"cwd": tmp_path, "timeout": 120, **options})

    return run


@pytest.fixture
def quick_command(tmp_path):
    """As `command`, but in this process. Use it unless the test is about the process itself."""

    def run(*arguments, stdin=b"", cwd=tmp_path):
        return run_in_process(arguments, stdin, cwd)

    return run


@pytest.fixture
def run_main(tmp_path, monkeypatch):
    """Runs CIN statements in this process, in the test's own folder, and returns what they print."""
    monkeypatch.chdir(tmp_path)

    def run(statements, **options):
        program = cinbox.compile(f"function main() {{\n{statements}\n}}", optimize=0, cache=False, lazy=True)
        return program.run(**options).stdout.decode(errors="surrogateescape")

    return run
