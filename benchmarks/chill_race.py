"""Chill beside LuaJIT's interpreter, its compiler and Lua 5.4. Name programs of chill/ to run only those.

Times are processor seconds of the whole process. Memory is the peak above that of the same command's hello world.
"""

import os
import sys
from pathlib import Path
from statistics import geometric_mean

from whole_process import heading, measure, row

import cinbox

FOLDER = Path(__file__).parent / "chill"
COMMANDS = {"cinbox": ".chl", "luajit -joff": ".lua", "luajit": ".lua", "lua5.4": ".lua"}
PEERS = list(COMMANDS)[1:]
LEAST_MIB = 0.25  # Below this, peaks differ by chance.


def run_all(name):
    found = {who: measure(*who.split(), FOLDER / (name + suffix), runs=2) for who, suffix in COMMANDS.items()}
    assert len({each.output for each in found.values()}) == 1, (name, found)
    return found


def race(names):
    hello = run_all("hello")
    heading("Program", "cinbox, s", *(f"`{who}`, times as long" for who in PEERS), "cinbox, MiB", "`lua5.4`, MiB")
    rows = []
    for name in names:
        found = run_all(name)
        seconds = found["cinbox"].processor_seconds
        memory = [max(found[who].peak_mib - hello[who].peak_mib, LEAST_MIB) for who in ("cinbox", "lua5.4")]
        rows.append([seconds, *(found[who].processor_seconds / seconds for who in PEERS), *memory])
        row(name, *rows[-1])
    row("Geometric mean", *map(geometric_mean, zip(*rows, strict=True)))


def start_up():
    heading("Program", "Cached, ms", "Peak MiB", "`--no-cache`, ms", "Peak MiB")
    for path in (FOLDER.parent / "memory/hello.cin", FOLDER / "hello.chl", FOLDER / "sum.chl"):
        both = [measure("cinbox", *flags, path, runs=15) for flags in ([], ["--no-cache"])]
        row(path.name, *(figure for each in both for figure in (each.processor_seconds * 1000, each.peak_mib)))


def resident_kib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1024


def instances(count=500):
    program = cinbox.compile('(defunc greet [name] [name (+ "Hello, " name) {:size (size name)}])', language="chill")
    cinbox.VM(program).call("greet", "first")
    before, machines = resident_kib(), [cinbox.VM(program) for _ in range(count)]
    for machine in machines:
        machine.call("greet", "world")
    print(f"An instance that has made a list, a string and a map takes {(resident_kib() - before) / count:.1f} KiB.")


race(sys.argv[1:] or sorted(path.stem for path in FOLDER.glob("*.lua") if path.stem != "hello"))
if not sys.argv[1:]:
    print()
    start_up()
    print()
    instances()
