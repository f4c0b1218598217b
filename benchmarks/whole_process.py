"""Measures whole processes, for the scripts beside this one."""

import compileall
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cinbox

compileall.compile_dir(cinbox.__path__[0], quiet=1)  # As an installation has it.


class Figures(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_mib: float
    output: bytes


def measure(*command, runs=3, status=0):
    """The least times and the peak resident memory, after a run that fills the caches."""
    command = [shutil.which(command[0]), *map(str, command[1:])]
    _run(command, status)
    times = [_run(command, status) for _ in range(runs)]
    with tempfile.NamedTemporaryFile("r") as peak:  # A direct child would inherit this script's peak as its own.
        done = subprocess.run(["time", "-f", "%M", "-o", peak.name, *command], capture_output=True)
        return Figures(
            *map(min, zip(*times, strict=True)), int(Path(peak.name).read_text().split()[-1]) / 1024, done.stdout
        )


def _run(command, status):
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, ended, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(ended)
    assert child.returncode == status, f"{command} ended with status {child.returncode}"
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def row(*cells):
    shown = (format(cell, ".3g" if cell < 100 else ".0f") if isinstance(cell, float) else cell for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def heading(*titles):
    row(*titles)
    print("|---" * len(titles) + "|")
