import importlib
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile

import pytest

import cinbox
from cinbox.cli.main import run_command


@pytest.fixture(autouse=True, scope="session")
def private_cache_and_verified_ir(tmp_path_factory):
    os.environ["CINBOX_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["CINBOX_VERIFY_IR"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of thousands of commands would compile cinbox anew.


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


@pytest.fixture(scope="session")
def imported_compiler():
    for module in pkgutil.walk_packages(cinbox.__path__, "cinbox."):
        if module.name.split(".")[1] in ("api", "cli", "compiler", "front", "passes") and "native" not in module.name:
            importlib.import_module(module.name)


@pytest.fixture
def forked_command(command, tmp_path, imported_compiler):
    """As `command`, in a copy of this process: starting Python and importing are most of what a small case costs."""

    def run(*arguments, stdin=b""):
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            given.write(stdin)
            given.seek(0)
            if not (child := os.fork()):
                try:
                    signal.signal(signal.SIGALRM, signal.SIG_DFL)
                    signal.alarm(120)
                    os.chdir(tmp_path)
                    for number, file in enumerate((given, out, errors)):
                        os.dup2(file.fileno(), number)
                    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
                    os._exit(run_command([*map(str, arguments)]))
                finally:
                    os.abort()
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            out.seek(0)
            errors.seek(0)
            return subprocess.CompletedProcess(arguments, status, out.read(), errors.read())

    return run if sys.platform == "linux" else command


@pytest.fixture
def run_main(tmp_path, monkeypatch):
    """Runs CIN statements in this process, in the test's own folder, and returns what they print."""
    monkeypatch.chdir(tmp_path)

    def run(statements, **options):
        program = cinbox.compile(f"function main() {{\n{statements}\n}}", optimize=0, cache=False, lazy=True)
        return program.run(**options).stdout.decode(errors="surrogateescape")

    return run
