"""The report's table of debugging: `cinbox dap` running to a breakpoint beside level 0, and then stepping back.

Each program of debugged/ has a comment, `stop` or `stop if CONDITION`, on the line of its breakpoint. Both runs are
timed from the start of the process, with compiling, in processor time.
"""

import os
import re
import sys
import time
from pathlib import Path

from timing import HERE, Failure, Settings, run, table

sys.path.append(str(HERE.parent / "tests"))
from dap_client import Client

STEPS_BACK = 5


def breakpoint_of(program: Path) -> tuple[int, str | None]:
    text = program.read_text()
    [mark] = re.finditer(r"(?://|;) stop(?: if (.*))?$", text, re.MULTILINE)
    return text.count("\n", 0, mark.start()) + 1, mark[1]


def processor_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def debug(program: Path) -> tuple[float, float, float]:
    """The seconds to reach the breakpoint, the milliseconds of the slowest step back from there, and the peak MiB."""
    with Client() as client:
        if client.start(program, breakpoint_of(program)).get("reason") != "breakpoint":
            raise Failure(f"{program.name} did not stop at its breakpoint")
        seconds, slowest = processor_seconds(client.process.pid), 0.0
        for _ in range(STEPS_BACK):
            start = time.perf_counter()
            client.move("stepBack")
            slowest = max(slowest, time.perf_counter() - start)
        status = Path(f"/proc/{client.process.pid}/status").read_text()
        return seconds, slowest * 1000, int(status.split("VmHWM:")[1].split()[0]) / 1024


def debugging(settings: Settings) -> str:
    rows = []
    for program in sorted((HERE / "debugged").iterdir())[: 1 if settings.small else None]:
        command = [sys.executable, "-m", "cinbox", "--optimize", "0", "--no-cache", program]
        plain = min(run(command).processor_seconds for _ in range(settings.runs))
        seconds, back, peak = map(min, zip(*[debug(program) for _ in range(settings.runs)], strict=True))
        rows.append([f"`{program.name}`", plain, seconds, seconds / plain, back, peak])
    return table(["Program", "Level 0, s", "To the breakpoint, s", "Ratio", "Step back, ms", "Peak, MiB"], rows)
