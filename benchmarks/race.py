#!/usr/bin/env python3
"""Time cinbox against other implementations on the benchmark programs in a folder.

FOLDER holds sizes.json and, for each name in it, NAME.cin, NAME.c or NAME.cpp, and NAME.lua. The contestants
run in turn, as whole processes, and must print the same; if they do not, or one fails, the exit
status is 1. Each column gives the least wall time and processor time in seconds, the peak resident
memory, and the wall time divided by cinbox's: above 1, cinbox is faster.
"""

import argparse
import json
import random
import shlex
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from statistics import geometric_mean

from timing import CINBOX, CODECIN_FLAGS, Command, Failure, Figures, in_turns, run

PEERS = ["gcc", "luajit", "codecin"]


def sizes_in(folder: Path) -> dict[str, dict[str, int]]:
    """For each program, its `full` and `small` argument, and whether it reads that many numbers from `stdin`."""
    return json.loads((folder / "sizes.json").read_text())


def prepare(who: str, tool: Command, stem: Path, size: int, scratch: Path) -> Command:
    """The command that runs one program, which is built first if need be."""
    if who == "gcc":
        program = scratch / "program"
        source = [f"{stem}.c"] if Path(f"{stem}.c").exists() else ["-std=c++17", f"{stem}.cpp", "-lstdc++"]
        run([*tool, "-O2", "-ffp-contract=off", *source, "-o", program, "-lm"])
        return [program, size]
    if who == "luajit":
        return [*tool, f"{stem}.lua", size]
    return [*tool, *(CODECIN_FLAGS if who == "codecin" else []), f"{stem}.cin", "--", size]


def race(folder: Path, name: str, size: str, tools: Mapping[str, Command], runs: int) -> dict[str, Figures]:
    """Each tool's figures for one program. A tool that is not among PEERS is a cinbox, and runs from its cache."""
    sizes = sizes_in(folder)[name]
    with tempfile.TemporaryDirectory() as scratch:
        stdin = Path(scratch, "in")
        bits = random.Random(1).getrandbits
        with stdin.open("w") as file:
            if sizes["stdin"]:
                file.writelines(f"{bits(24) - 2**23}\n" for _ in range(sizes[size]))
        commands = {who: prepare(who, tool, folder / name, sizes[size], Path(scratch)) for who, tool in tools.items()}
        return in_turns(commands, runs, warm=[who for who in tools if who not in PEERS], stdin=stdin)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", default=[], metavar="NAME", help="default: all")
    parser.add_argument("--size", choices=["full", "small"], default="full")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--with", dest="peers", default="gcc,luajit", help=f"any of {','.join(PEERS)}")
    parser.add_argument("--cinbox", default=shlex.quote(str(CINBOX)), metavar="CMD")
    parser.add_argument("--codecin", default="codecin", metavar="CMD")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_intermixed_args()

    if not (options.folder / "sizes.json").is_file():
        parser.error(f"no sizes.json in {options.folder}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    known = list(sizes_in(options.folder))
    options.names = options.names or known
    options.peers = options.peers.replace(",", " ").split()
    if unknown := (set(options.names) - set(known)) | (set(options.peers) - set(PEERS)):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    return options


def main() -> int:
    options = parse_options()
    tools = {who: shlex.split(getattr(options, who, who)) for who in [*options.peers, "cinbox"]}

    def show(label: str, cells: list[str]) -> None:
        if not options.json:
            print(f"{label:12}" + "".join(f"{text:>32}" for text in cells), flush=True)

    show("", list(tools))
    show("", ["wall     cpu   MiB    ratio"] * len(tools))
    results, problems = {}, []
    for name in options.names:
        try:
            found = race(options.folder, name, options.size, tools, options.runs)
        except Failure as failure:
            problems.append(f"{name}: {failure}")
            print(problems[-1], file=sys.stderr)
            continue
        results[name] = {
            who: {
                "wall": figures.seconds,
                "cpu": figures.processor_seconds,
                "rss_mib": figures.peak_mib,
                "ratio": figures.seconds / found["cinbox"].seconds,
            }
            for who, figures in found.items()
        }
        cell = "{wall:.3f} {cpu:7.3f} {rss_mib:5.0f} {ratio:7.2f}x"
        show(name, [cell.format(**figures) for figures in results[name].values()])

    means = {}
    if not problems:
        means = {who: geometric_mean(row[who]["ratio"] for row in results.values()) for who in tools}
        show("geomean", [f"{mean:.2f}x" for mean in means.values()])
    if options.json:
        report = {"size": options.size, "programs": results, "geomean": means, "problems": problems}
        print(json.dumps(report, indent=2))
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
