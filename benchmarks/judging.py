"""`cinbox judge` with one worker and an empty cache. Name Code CIN's command as an argument to include it.

Code CIN needs a process for each test; every twentieth is run, and the time is scaled up.
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from whole_process import heading, row

from cinbox.judge import Rules, find_submissions, find_tests, judge

# Only builtins that Code CIN has too.
SUBMISSION = """
int numbers[1000]

function sort_{n}(int count) {{
    for (int i = 1; i < count; i++) {{
        int value = numbers[i]
        int j = i - 1
        while (j >= 0 && numbers[j] > value) {{
            numbers[j + 1] = numbers[j]
            j--
        }}
        numbers[j + 1] = value
    }}
}}

function main() -> int {{
    int count = input()
    for (int i = 0; i < count; i++) {{ numbers[i] = input() + {n} }}
    sort_{n}(count)
    int sum = 0
    for (int i = 0; i < count; i++) {{ sum += numbers[i] - {n} }}
    println("median " + int_to_str(numbers[idiv(count, 2)] - {n}))
    println(sum)
    return 0
}}
"""


def write_class(folder, submissions):
    (folder / "class").mkdir()
    (folder / "tests").mkdir()
    for n in range(submissions):
        (folder / f"class/{n}.cin").write_text(SUBMISSION.format(n=n))
    chance = random.Random(1)
    for n in range(10):
        numbers = [chance.randrange(10**6) for _ in range(20 * n + 1)]
        (folder / f"tests/{n}.in").write_text("".join(f"{each}\n" for each in [len(numbers), *numbers]))
        (folder / f"tests/{n}.out").write_text(f"median {sorted(numbers)[len(numbers) // 2]}\n{sum(numbers)}\n")


def timed(work):
    """Seconds on the clock, and of processor time in child processes."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(folder):
    def ours():
        command = ["cinbox", "judge", "class", "--tests", "tests", "--jobs", "1"]
        assert subprocess.check_output(command, cwd=folder).endswith(b"100 AC\n")

    def theirs():
        for n in range(0, 100, 2):
            test = folder / f"tests/{n // 10}"
            command = [sys.argv[1], "--log-level", "ERROR", "--sandbox", folder / f"class/{n}.cin"]
            printed = subprocess.check_output(command, input=test.with_suffix(".in").read_bytes())
            assert printed == test.with_suffix(".out").read_bytes()

    write_class(folder, 100)
    seconds, processor_seconds = timed(ours)
    heading("100 submissions, 10 tests", "Seconds", "Processor seconds", "Times cinbox's")
    row("`cinbox judge`", seconds, processor_seconds, 1.0)
    if sys.argv[1:]:
        other = [20 * each for each in timed(theirs)]
        row("Code CIN", *other, other[1] / processor_seconds)


def mebibytes(process):
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * resource.getpagesize() / (1 << 20)


def memory(folder):
    def note(report):
        done.append(report.verdict)
        if len(done) in (100, 500, 1000, 2000):
            (worker,) = "".join(each.read_text() for each in Path("/proc/self/task").glob("*/children")).split()
            row(str(len(done)), mebibytes("self"), mebibytes(worker))

    done = []
    write_class(folder, 2000)
    print()
    heading("Submissions judged", "Judge, MiB", "Worker, MiB")
    judge(find_submissions([folder / "class"]), find_tests(folder / "tests"), Rules(), jobs=1, on_report=note)
    assert set(done) == {"AC"}


for part in (speed, memory):
    with tempfile.TemporaryDirectory() as name:
        os.environ["CINBOX_CACHE_DIR"] = os.path.join(name, "cache")
        part(Path(name))
