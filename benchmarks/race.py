#!/usr/bin/env python3
"""Time cinbox against other implementations on the benchmark programs in a folder.

FOLDER holds sizes.json and, for each name in it, NAME.cin, NAME.c or NAME.cpp, and NAME.lua. The contestants
run in turn, as whole processes, and must print the same; if they do not, or one fails, the exit
status is 1. Each column gives the least wall time and user time in seconds, the peak resident
memory, and the wall time divided by cinbox's (gcc's, without cinbox): above 1, cinbox is faster.
"""

import argparse
import hashlib
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

PEERS = ["gcc", "luajit", "codecin"]
CODECIN_FLAGS = ["--log-level", "ERROR", "--max-instructions", "1000000000000"]
# A direct child inherits this script's peak memory as its own; under GNU time it does not.
GNU_TIME = shutil.which("time") if sys.platform == "linux" else None


class Failure(Exception):
    pass


def prepare(who, tool, stem, size, scratch):
    """Return the command that runs one program, building it first if need be."""
    if who == "gcc":
        program = scratch / "program"
        source = [f"{stem}.c"] if Path(f"{stem}.c").exists() else ["-std=c++17", f"{stem}.cpp", "-lstdc++"]
        build = [*tool, "-O2", "-ffp-contract=off", *source, "-o", program, "-lm"]
        if subprocess.run(build).returncode:
            raise Failure("does not build")
        return [program, size]
    if who == "luajit":
        return [*tool, f"{stem}.lua", size]
    return [*tool, *(CODECIN_FLAGS if who == "codecin" else []), f"{stem}.cin", "--", size]


def measure(command, scratch):
    """Run a command once. Return its wall time, user time and peak MiB, and what it printed."""
    if GNU_TIME:
        command = [GNU_TIME, "-f", "%M", "-o", scratch / "peak", *command]
    with open(scratch / "in", "rb") as stdin, open(scratch / "out", "w+b") as stdout:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=stdin, stdout=stdout)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        digest = hashlib.file_digest(stdout, "sha256").hexdigest()
        stdout.seek(max(0, stdout.tell() - 60))
        printed = f"{stdout.read()!r} (sha256 {digest[:12]})"
    if child.returncode:
        raise Failure(f"exit status {child.returncode}, output ends {printed}")
    peak = int((scratch / "peak").read_text()) if GNU_TIME else usage.ru_maxrss
    return (wall, usage.ru_utime, peak / (2**20 if sys.platform == "darwin" else 2**10)), printed


def race(stem, size, wants_input, tools, runs, scratch):
    """Return the figures of the contestants that ran one program correctly, and the problems."""
    with open(scratch / "in", "w") as file:
        bits = random.Random(1).getrandbits
        file.writelines(f"{bits(24) - 2**23}\n" for _ in range(size if wants_input else 0))
    commands, samples, problems, expected = {}, {who: [] for who in tools}, [], None
    for _ in range(runs):
        for who in list(samples):
            try:
                if who not in commands:
                    commands[who] = prepare(who, tools[who], stem, str(size), scratch)
                sample, printed = measure(commands[who], scratch)
                expected = expected or (who, printed)
                first, wanted = expected
                if printed != wanted:
                    raise Failure(f"output ends {printed}, but {first}'s ends {wanted}")
                samples[who].append(sample)
            except Failure as failure:
                problems.append(f"{stem.name}: {who}: {failure}")
                del samples[who]
    figures = {}
    for who, taken in samples.items():
        wall, user, peak = zip(*taken, strict=True)
        figures[who] = {"wall": min(wall), "user": min(user), "rss_mib": max(peak)}
    return figures, problems


def times(ratio):
    return f"{ratio:.{2 if ratio >= 0.1 else 4}f}x" if ratio else "-"


def cell(figures):
    if not figures:
        return "FAILED"
    return "{wall:.3f} {user:7.3f} {rss_mib:5.0f} ".format(**figures) + times(figures.get("ratio")).rjust(8)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", default=[], metavar="NAME", help="default: all")
    parser.add_argument("--size", choices=["full", "small"], default="full")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--with", dest="peers", help="default: gcc,luajit, and codecin at the small size")
    parser.add_argument("--cinbox", default="cinbox", metavar="CMD")
    parser.add_argument("--codecin", default="codecin", metavar="CMD")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_intermixed_args()

    if not (options.folder / "sizes.json").is_file():
        parser.error(f"no sizes.json in {options.folder}")
    sizes = json.loads((options.folder / "sizes.json").read_text())
    peers = PEERS if options.size == "small" else PEERS[:2]
    if options.peers is not None:
        peers = options.peers.replace(",", " ").split()
    if unknown := (set(options.names) - set(sizes)) | (set(peers) - set(PEERS)):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")

    tools = {}
    for who in [*peers, "cinbox"]:  # cinbox goes last, so that a peer sets the expected output
        tool = shlex.split(getattr(options, who, who))
        if tool and shutil.which(tool[0]):
            tools[who] = tool
        else:
            print(f"note: {who} is not installed and is left out", file=sys.stderr)
    if not tools or options.runs < 1:
        parser.error("nothing to run")
    base = next(who for who in ["cinbox", *PEERS] if who in tools)

    def show(label, cells):
        if not options.json:
            print(f"{label:12}" + "".join(f"{text:>32}" for text in cells), flush=True)

    show("", tools)
    show("", ["wall    user   MiB    ratio"] * len(tools))
    results, problems = {}, []
    for name in options.names or sizes:
        size, wants_input = sizes[name][options.size], sizes[name]["stdin"]
        with tempfile.TemporaryDirectory() as scratch:
            row, found = race(options.folder / name, size, wants_input, tools, options.runs, Path(scratch))
        for figures in row.values() if base in row else []:
            figures["ratio"] = figures["wall"] / row[base]["wall"]
        results[name] = row
        problems += found
        show(name, [cell(row.get(who)) for who in tools])

    means = {}
    for who in tools:
        ratios = [row.get(who, {}).get("ratio") for row in results.values()]
        means[who] = geometric_mean(ratios) if all(ratios) else None
    for problem in problems:
        print(problem, file=sys.stderr)
    show("geomean", map(times, means.values()))
    if options.json:
        report = {"size": options.size, "base": base, "programs": results, "geomean": means}
        print(json.dumps({**report, "problems": problems}, indent=2))
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
