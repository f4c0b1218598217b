"""The report's table of a C host, with a library from --build-lib and with Lua 5.4. It needs Debian's liblua5.4-dev."""

from timing import HERE, Settings, run, table

import cinbox

SOURCES = HERE / "from_c"
# The title, the job of measure.c, and its rounds.
JOBS = [
    ("A call with two integers, ns", "add", 10_000_000),
    ("A call with an integer and a string, ns", "price", 10_000_000),
    ("A call that calls the host back, ns", "convert", 10_000_000),
    ("Open and close, µs", "open", 10_000),
    ("Open, load the program, call and close, µs", "open-used", 10_000),
    ("A new instance, KiB", "resident", 2_000),
    ("An instance after a call with a string, KiB", "resident-used", 2_000),
    ("The kernel's page tables for a new instance, KiB", "tables", 2_000),
    ("The kernel's page tables after that call, KiB", "tables-used", 2_000),
    ("The host's peak after one call, MiB", "process", 1),
    ("The host's peak after a million calls, MiB", "process", 1_000_000),
]


def from_c(settings: Settings) -> str:
    scratch = settings.scratch
    cinbox.load(SOURCES / "rules.cin").to_library().write(scratch)
    flags = {
        "cinbox": [f"-I{scratch}", f"-L{scratch}", f"-Wl,-rpath,{scratch}", "-lrules"],
        "lua": ["-I/usr/include/lua5.4", "-llua5.4"],
    }
    for name, own in flags.items():
        run(["cc", "-O2", f'-DJOBS="with_{name}.h"', "-o", scratch / name, SOURCES / "measure.c", *own])

    rows = []
    for title, job, full_rounds in JOBS:
        rounds = min(full_rounds, 100) if settings.small else full_rounds
        turns = [[float(run([scratch / name, job, rounds]).tail) for name in flags] for _ in range(settings.runs)]
        rows.append([title, *map(min, zip(*turns, strict=True))])
    return table(["From C", "cinbox", "Lua 5.4"], rows)
