"""How long the command takes to end after Ctrl-C."""

import signal
import subprocess
import tempfile
import time
from pathlib import Path

from whole_process import heading, row

LONG = "".join(f"for (int i = 0; i < arg_count(); i++) println(i * {n})\n" for n in range(4000))
BUSY = {  # The program, and how long it is given.
    "Computing": ("while (true) { }", [0.5] * 5),
    "Waiting for input": ("input_str()", [0.5] * 5),
    "Sleeping": ("sleep_ms(600000)", [0.5] * 5),
    "Writing to a full pipe": ('while (true) println("more")', [0.5] * 5),
    "Compiling": (LONG + "while (true) { }", [0.2, 0.5, 1, 1.5, 2, 3]),
}


def milliseconds_to_end(path, delay):
    with subprocess.Popen(["cinbox", "--no-cache", path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        time.sleep(delay)
        start = time.perf_counter()
        child.send_signal(signal.SIGINT)
        assert child.wait() == 130
        return (time.perf_counter() - start) * 1000


heading("While", "Longest wait in milliseconds")
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "busy.cin")
    for title, (body, delays) in BUSY.items():
        path.write_text(f"function main() -> int {{\n{body}\nreturn 0 }}")
        row(title, max(milliseconds_to_end(path, delay) for delay in delays))
