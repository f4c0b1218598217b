"""The report's tables of first runs: start-up, and the time from new source to its first result. Needs lupa.

The edited programs are examples and test cases of 30 to 100 lines, none of which was written for this. Their runs take
turns with Code CIN's hello world, so that a busy moment hurts both alike.
"""

import itertools
import os
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from lupa.lua54 import LuaRuntime
from timing import CINBOX, CODECIN_FLAGS, HELLO, HERE, Settings, best, run, table

import cinbox
from cinbox.api.session import Session

FOLDERS = [HERE.parent / name for name in ("examples", "tests/cases/cin/programs", "tests/cases/chill")]
MOST_PROGRAMS = 20
ITEMS = [{"sku": "ab1", "qty": 3, "price": 1.5}]
edits = itertools.count()


def start_up(settings: Settings) -> str:
    commands = {
        "`python -c pass`": [sys.executable, "-c", "pass"],
        "`cinbox`, cached": [CINBOX, HELLO],
        "`cinbox --no-cache`": [CINBOX, "--no-cache", HELLO],
        "`cinbox --optimize 3`, cached": [CINBOX, "--optimize", 3, HELLO],
        "Code CIN": [settings.codecin, *CODECIN_FLAGS, HELLO],
    }
    rounds = [
        {title: run(command, with_peak=False) for title, command in commands.items()}
        for _ in range(2 if settings.small else 20)
    ]
    seconds = {title: best([each[title] for each in rounds]).seconds for title in commands}
    bare = seconds["`python -c pass`"]
    rows = [[title, 1000 * taken, taken / bare, run(commands[title]).peak_mib] for title, taken in seconds.items()]
    return table(["Hello world", "Milliseconds", "Times bare Python", "Peak MiB"], rows)


def edited(path: Path) -> str:
    """The file's text, with a comment that no cache has seen."""
    comment = ";" if path.suffix == ".chl" else "//"
    return f"{path.read_text()}\n{comment} Edit {next(edits)}.\n"


def short_programs(suffix: str, count: int) -> list[Path]:
    """At most `count` programs that need no options or other files, evenly spread over all that there are."""
    found = []
    for path in sorted(each for folder in FOLDERS for each in folder.glob(f"*{suffix}")):
        text = path.read_text()
        is_plain = not any(word in text for word in ("exit:", "flags:", "argv:", "(import", '"./'))
        if is_plain and 30 <= text.count("\n") <= 100:
            found.append(path)
    count = min(count, len(found))
    return [found[place * len(found) // count] for place in range(count)]


def time_edits(path: Path, flags: list[str], settings: Settings) -> tuple[float, float]:
    """The median seconds of a run after an edit, and that over the time of Code CIN's hello world."""
    stdin = path.with_suffix(".in") if path.with_suffix(".in").exists() else None
    copy = settings.scratch / path.name
    ours, theirs = [], []
    for _ in range(3):
        copy.write_text(edited(path))
        ours.append(run([CINBOX, *flags, copy], stdin=stdin, with_peak=False).seconds)
        theirs.append(run([settings.codecin, *CODECIN_FLAGS, HELLO], with_peak=False).seconds)
    return median(ours), median(ours) / median(theirs)


def after_an_edit(settings: Settings) -> str:
    rows = []
    for title, suffix, flags in (
        ("CIN", ".cin", []),
        ("Chill", ".chl", []),
        ("CIN, `--no-cache`", ".cin", ["--no-cache"]),
    ):
        paths = short_programs(suffix, 2 if settings.small else MOST_PROGRAMS)
        times, ratios = zip(*(time_edits(path, flags, settings) for path in paths), strict=True)
        rows.append([title, len(paths), 1000 * geometric_mean(times), geometric_mean(ratios), max(ratios)])
    titles = ["After an edit", "Programs", "Mean, ms", "Mean ratio to Code CIN's hello world", "Largest ratio"]
    return table(titles, rows)


def in_a_warm_process(settings: Settings) -> str:
    def ours(suffix: str, language: str) -> None:
        program = cinbox.compile(edited(HERE / f"scripts/invoice{suffix}"), language=language)
        cinbox.VM(program).call("total", ITEMS, "SAVE")

    def theirs() -> None:
        lua = LuaRuntime()
        lua.execute((HERE / "scripts/invoice.lua").read_text())
        lua.globals().total(lua.table_from(ITEMS, recursive=True), "SAVE")

    def milliseconds(work: Callable[[], object]) -> float:
        return 1000 * median(timeit.repeat(work, "gc.enable()", number=1, repeat=3 if settings.small else 41))

    with open(os.devnull, "wb") as nowhere:
        session = Session(settings.scratch, stdout=nowhere)
        session.run("(let names [])")
        taken = {
            "lupa, Lua 5.4": milliseconds(theirs),
            "CIN": milliseconds(partial(ours, ".cin", "cin")),
            "Chill": milliseconds(partial(ours, ".chl", "chill")),
            "A REPL entry": milliseconds(lambda: session.run(f'(push names (+ "name " (->String {next(edits)})))')),
        }
    rows = [[title, each, each / taken["lupa, Lua 5.4"]] for title, each in taken.items()]
    return table(["In a warm process", "Milliseconds", "Times lupa's"], rows)
