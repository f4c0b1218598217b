"""The call test of CVM's author, and two kernels in CMS beside the same in CIN."""

import json
import tempfile
from pathlib import Path

from whole_process import heading, measure, row

PROGRAMS = Path(__file__).parent / "programs"
HEAD = """.program
    .entry main

.func Math#add
    .stvarb 2, cms#int64
    .arg 2
    call %res, cms#int64#+, %1 %2
    ret

.func main
    .stvarb {registers}, cms#int64
    load %1, 5, cms#int64
    load %2, 6, cms#int64
"""
STRIDES = {"the same": 0, "one new a line": 1, "three new a line": 3}


def call_test(folder, calls, stride):
    lines = (f"    call %{at * stride + 3}, Math#add, %{at * stride + 1} %{at * stride + 2}\n" for at in range(calls))
    path = Path(folder, "calls.cms")
    path.write_text(HEAD.format(registers=(calls - 1) * stride + 3) + "".join(lines) + "    ret\n")
    return measure("cinbox", "--no-cache", path), measure("cinbox", path, runs=9)


with tempfile.TemporaryDirectory() as folder:
    one = call_test(folder, 1, 0)
    columns = (
        f"{way}: {figure}" for way in ("Uncached", "Cached") for figure in ("MiB", "over one", "ms", "times one")
    )
    heading("Calls", "Registers", *columns)
    for calls, name in [(1, "the same"), *((calls, name) for calls in (40_000, 400_000) for name in STRIDES)]:
        cells = []
        for run, base in zip(call_test(folder, calls, STRIDES[name]) if calls > 1 else one, one, strict=True):
            seconds = run.processor_seconds
            cells += [run.peak_mib, run.peak_mib - base.peak_mib, 1000 * seconds, seconds / base.processor_seconds]
        row(f"{calls:,}", name, *cells)
print("\nTimes are processor time. The goals for 40,000 calls: 4.5 MiB over one, 4 times uncached, 1.5 times cached.")
print("For 400,000: 45 MiB over one.\n")

sizes = json.loads((PROGRAMS / "sizes.json").read_text())
heading("Kernel", "CIN, s", "CMS, s", "CMS / CIN")
for name in ("fib", "sieve"):
    cin, cms = (measure("cinbox", PROGRAMS / f"{name}.{suffix}", sizes[name]["full"]) for suffix in ("cin", "cms"))
    assert cin.output == cms.output
    row(name, cin.processor_seconds, cms.processor_seconds, cms.processor_seconds / cin.processor_seconds)
