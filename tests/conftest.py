import os
import subprocess
import sys

import pytest


@pytest.fixture(autouse=True, scope="session")
def private_cache_and_verified_ir(tmp_path_factory):
    os.environ["CINBOX_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["CINBOX_VERIFY_IR"] = "1"


@pytest.fixture
def command(tmp_path):
    """Runs `cinbox` with these arguments in the test's own folder."""

    def run(*arguments, stdin=b"", **options):
        line = [sys.executable, "-m", "cinbox", *map(str, arguments)]
        return subprocess.run(line, input=stdin, capture_output=True, **{"cwd": tmp_path, "timeout": 120, **options})

    return run
