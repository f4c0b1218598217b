#!/usr/bin/env python3
"""Regenerate the tables of docs/performance.md: all of them, or those of the named sections.

A section's tables lie between the lines `<!-- NAME -->` and `<!-- end -->`. Each is written as soon as it is measured.
Run this on a quiet machine. It needs gcc, g++, luajit, liblua5.4-dev, GNU time, Code CIN, lupa, google-re2 and
cinbox's `test` extra.
"""

import argparse
import compileall
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import columns
import first_result
import footprint
import speed
import tools
from awaiting import awaiting
from debugging import debugging
from editor import editor
from embedding import embedding
from from_c import from_c
from host_calls import host_calls
from judging import coursework, judging
from records import records
from regular_expressions import regular_expressions
from saved_state import saved_state
from similar import similar
from timing import HERE, Failure, Settings

import cinbox

PAGE = HERE.parent / "docs/performance.md"
SECTIONS: dict[str, list[Callable[[Settings], str]]] = {
    "ordinary": [partial(speed.ordinary, "ordinary")],
    "ordinary-held-out": [partial(speed.ordinary, "held_out")],
    "kernels": [partial(speed.kernels, "programs", speed.KERNELS)],
    "other-kernels": [partial(speed.kernels, "other_programs", [])],
    "kernels-held-out": [partial(speed.kernels, "held_out_kernels", [])],
    "c-library": [partial(speed.kernels, "programs", speed.BOUND_BY_C_LIBRARY)],
    "code-cin": [speed.beside_code_cin],
    "chill": [speed.chill],
    "first-runs": [first_result.start_up, first_result.after_an_edit, first_result.in_a_warm_process],
    "embedding": [embedding],
    "from-c": [from_c],
    "records": [records],
    "columns": [columns.columns, columns.arrays],
    "asyncio": [awaiting],
    "saved-state": [saved_state],
    "judging": [judging, coursework],
    "debugging": [debugging],
    "editor": [editor],
    "similar": [similar],
    "memory": [footprint.collectors, footprint.under_a_limit],
    "host-calls": [host_calls],
    "regex": [regular_expressions],
    "tools": [tools.formatting, tools.measuring],
}


def measure(name: str, small: bool, runs: int, codecin: str) -> str:
    """One section's tables, measured from an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CINBOX_CACHE_DIR"] = os.path.join(scratch, "cache")
        settings = Settings(small, runs, codecin, Path(scratch))
        return "\n\n".join(make_table(settings) for make_table in SECTIONS[name])


def with_section(page: str, name: str, tables: str) -> str:
    """The page, with `tables` between the section's markers."""
    start, end = f"<!-- {name} -->\n", "<!-- end -->\n"
    page, count = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n{tables}\n\n{end}", page, flags=re.DOTALL)
    if count != 1:
        raise Failure(f"{PAGE} must have the markers of {name} once")
    return page


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--runs", type=int, default=2, help="timed runs of each program (default 2)")
    parser.add_argument("--codecin", default="codecin", metavar="CMD", help="Code CIN's command")
    parser.add_argument("--print", action="store_true", help="only print the tables, and leave the page as it is")
    parser.add_argument(
        "--small", action="store_true", help="try the script on little work and no held-out program; implies --print"
    )
    options = parser.parse_args()

    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if found := shutil.which(options.codecin):
        options.codecin = os.path.abspath(found)
    elif set(options.sections or SECTIONS) & {"code-cin", "first-runs", "judging", "host-calls"}:
        parser.error("name Code CIN's command with --codecin, or choose sections that do not need it")
    return options


def main() -> int:
    options = parse_options()
    compileall.compile_dir(cinbox.__path__[0], quiet=1)  # As an installation has it.
    status = 0
    for name in options.sections or SECTIONS:
        if options.small and name.endswith("held-out"):
            continue
        start = time.perf_counter()
        try:
            tables = measure(name, options.small, options.runs, options.codecin)
            print(f"## {name} ({time.perf_counter() - start:.0f} s)\n\n{tables}\n", flush=True)
            if not (options.print or options.small):
                PAGE.write_text(with_section(PAGE.read_text("utf-8"), name, tables), "utf-8")
        except Failure as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
