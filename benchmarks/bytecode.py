"""What Code CIN compiles to `.bin`, on Code CIN and on cinbox: `python bytecode.py CODECIN [NAME ...]`.

Times are processor time, less that of the same command with nothing to do.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from whole_process import heading, row

PROGRAMS = Path(__file__).parent / "programs"
SIZES = json.loads((PROGRAMS / "sizes.json").read_text())
CODECIN = [sys.argv[1], "--log-level", "ERROR", "--max-instructions", 10**12]
FUNCTION = """function f{0}(int n) -> int {{
    int sum = {0}
    for (int i = 0; i < n; i++) {{ if (i % 3 == 1) {{ sum += i * {0} }} else {{ sum = sum ^ (i + {0}) }} }}
    return sum
}}
"""


def timed(command, stdin=b"", runs=1):
    times = []
    for _ in range(runs):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        output = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, check=True).stdout
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times), output


def working_time(command, name, runs):
    size = SIZES[name]["small"]
    idle = timed([*command, "--", 0], runs=5)[0]
    stdin = b"123456\n" * size if SIZES[name]["stdin"] else b""
    busy, output = timed([*command, "--", size], stdin, runs)
    return busy - idle, output


with tempfile.TemporaryDirectory() as folder:
    binary, source = Path(folder, "program.bin"), Path(folder, "large.cin")
    heading("Program", "Code CIN, ms", "cinbox, ms", "Times faster", "Uncached start, ms")
    for name in sys.argv[2:] or [name for name in SIZES if (PROGRAMS / f"{name}.cin").exists()]:
        timed([*CODECIN, "--compile-only", PROGRAMS / f"{name}.cin", "-o", binary])
        theirs, wanted = working_time([*CODECIN, binary], name, runs=1)
        ours, output = working_time(["cinbox", binary], name, runs=5)
        assert output == wanted, name
        row(name, theirs * 1000, ours * 1000, theirs / ours, timed(["cinbox", "--no-cache", binary, 0])[0] * 1000)

    print()
    heading("Instructions, all in functions with loops", "Uncached, s", "Microseconds each", "Cached, s")
    for count in (50, 500):
        calls = "".join(f"    println(f{number}(20))\n" for number in range(count))
        source.write_text("".join(map(FUNCTION.format, range(count))) + f"function main() {{\n{calls}}}\n")
        timed([*CODECIN, "--compile-only", source, "-o", binary])
        length = timed(["cinbox", "--disasm", binary])[1].count(b"\n") - 2
        uncached = timed(["cinbox", "--no-cache", binary])[0]
        row(str(length), uncached, uncached / length * 1e6, timed(["cinbox", binary], runs=3)[0])
