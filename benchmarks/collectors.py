"""The three collectors, and LuaJIT's, on short-lived strings and on a large live tree."""

import shutil
from pathlib import Path

from whole_process import heading, measure, row

from cinbox.base.options import COLLECTORS

FOLDER = Path(__file__).parent / "memory"
WORK = {
    "10 million short-lived strings": ("short_strings", 10_000_000),
    "A live tree of 2 million nodes": ("live_tree", 20),
}

heading("Program", "Collector", "Seconds", "Processor seconds", "Peak MiB")
for title, (name, size) in WORK.items():
    found = {gc: measure("cinbox", "--gc", gc, FOLDER / f"{name}.cin", size) for gc in COLLECTORS}
    if shutil.which("luajit"):
        found["LuaJIT"] = measure("luajit", FOLDER / f"{name}.lua", size, runs=1)
    assert len({figures.output for figures in found.values()}) == 1
    for who, figures in found.items():
        row(title, who, *figures[:3])
