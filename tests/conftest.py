import os
import subprocess
import sys

import pytest

import cinbox


@pytest.fixture(autouse=True, scope="session")
def private_cache_and_verified_ir(tmp_path_factory):
    os.environ["CINBOX_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["CINBOX_VERIFY_IR"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of thousands of commands would compile cinbox anew.


@pytest.fixture
def command(tmp_path):
    """Runs `cinbox` with these arguments in the test's own folder."""

    def run(*arguments, stdin=b"", **options):
        line = [sys.executable, "-m", "cinbox", *map(str, arguments)]
        return subprocess.run(line, input=stdin, capture_output=True, **{"cwd": tmp_path, "timeout": 120, **options})

    return run


@pytest.fixture
def run_main(tmp_path, monkeypatch):
    """Runs CIN statements in this process, in the test's own folder, and returns what they print."""
    monkeypatch.chdir(tmp_path)

    def run(statements, **options):
        program = cinbox.compile(f"function main() {{\n{statements}\n}}", optimize=0, cache=False, lazy=True)
        return program.run(**options).stdout.decode(errors="surrogateescape")

    return run
