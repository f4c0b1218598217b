import subprocess
import sys

import pytest

fuzzing = pytest.importorskip("fuzzing", reason="needs the limits and timers of POSIX")


@pytest.mark.parametrize("target", fuzzing.TARGETS)
def test_a_short_run_finds_nothing(target, tmp_path):
    line = [sys.executable, fuzzing.__file__, target, "--seed", "1", "--inputs", "100", "--folder", tmp_path]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
