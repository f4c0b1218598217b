"""From new source to its first result: `python first_result.py CODECIN`. Needs lupa.

The programs are the examples and the test cases of 30 to 100 lines, none of which was written for this. Each run by the
command sees a fresh edit. Runs take turns with Code CIN's hello world, so that a busy moment hurts both alike.
"""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median

from lupa.lua54 import LuaRuntime
from whole_process import heading, row

import cinbox
from cinbox.api.session import Session

HERE = Path(__file__).parent
FOLDERS = [HERE.parent / name for name in ("examples", "tests/cases/cin/programs", "tests/cases/chill")]
ROUNDS = int(os.environ.get("ROUNDS", 9))
ITEMS = [{"sku": "ab1", "qty": 3, "price": 1.5}]
edits = itertools.count()


def edited(path):
    return f"{path.read_text()}\n{';' if path.suffix == '.chl' else '//'} Edit {next(edits)}.\n"


def seconds(*command, stdin=b""):
    start = time.perf_counter()
    subprocess.run(command, input=stdin, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def ordinary_programs(suffix):
    for path in sorted(each for folder in FOLDERS for each in folder.glob(f"*{suffix}")):
        text = path.read_text()
        is_plain = not any(word in text for word in ("exit:", "flags:", "argv:", "(import", '"./'))
        if is_plain and 30 <= text.count("\n") <= 100:
            yield path


def ratio_to_peer(path, scratch, peer, flags):
    stdin = path.with_suffix(".in").read_bytes() if path.with_suffix(".in").exists() else b""
    ours, theirs = [], []
    for _ in range(ROUNDS):
        (scratch / path.name).write_text(edited(path))
        ours.append(seconds(shutil.which("cinbox"), *flags, scratch / path.name, stdin=stdin))
        theirs.append(seconds(peer, "--log-level", "ERROR", HERE / "memory/hello.cin"))
    return median(ours), median(ours) / median(theirs)


def by_the_command(scratch, peer):
    heading("After an edit", "Programs", "Mean, ms", "Times Code CIN's hello world", "Worst")
    for title, suffix, flags in (
        ("CIN", ".cin", []),
        ("Chill", ".chl", []),
        ("CIN, `--no-cache`", ".cin", ["--no-cache"]),
    ):
        found = [ratio_to_peer(path, scratch, peer, flags) for path in ordinary_programs(suffix)]
        times, ratios = zip(*found, strict=True)
        row(title, str(len(found)), 1000 * geometric_mean(times), geometric_mean(ratios), max(ratios))


def milliseconds(work):
    times = []
    for _ in range(41):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


def in_a_warm_process(scratch):
    def ours(suffix, language):
        program = cinbox.compile(edited(HERE / f"scripts/invoice{suffix}"), language=language)
        cinbox.VM(program).call("total", ITEMS, "SAVE")

    def theirs():
        lua = LuaRuntime()
        lua.execute((HERE / "scripts/invoice.lua").read_text())
        lua.globals().total(lua.table_from(ITEMS, recursive=True), "SAVE")

    session = Session(scratch, stdout=open(os.devnull, "wb"))  # noqa: SIM115
    session.run("(let names [])")
    lupa = milliseconds(theirs)
    heading("In a warm process", "Milliseconds", "Times lupa's")
    for title, work in {
        "lupa, Lua 5.4": theirs,
        "CIN": lambda: ours(".cin", "cin"),
        "Chill": lambda: ours(".chl", "chill"),
        "A REPL entry": lambda: session.run(f'(push names (+ "name " (->String {next(edits)})))'),
    }.items():
        taken = milliseconds(work)
        row(title, taken, taken / lupa)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ["CINBOX_CACHE_DIR"] = os.path.join(name, "cache")
        if sys.argv[1:]:
            by_the_command(Path(name), sys.argv[1])
            print()
        in_a_warm_process(Path(name))
