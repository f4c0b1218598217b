"""The report's tables of memory: the collectors, and the most that a program can take under a limit."""

from timing import CINBOX, HELLO, HERE, Command, Settings, in_turns, run, table

from cinbox.base.options import COLLECTORS

FOLDER = HERE / "memory"
GREEDY = {
    "recursion": "Endless recursion",
    "frames": "Endless recursion with local arrays",
    "objects": "Live objects without end",
    "text": "A string that doubles",
    "all": "Data, heap, then endless recursion",
}


def collectors(settings: Settings) -> str:
    strings, depth = (100_000, 12) if settings.small else (10_000_000, 20)
    rows = []
    for title, name, size in (
        (f"{strings:,} short-lived strings", "short_strings", strings),
        (f"A live tree of depth {depth}", "live_tree", depth),
    ):
        commands: dict[str, Command] = {gc: [CINBOX, "--gc", gc, FOLDER / f"{name}.cin", size] for gc in COLLECTORS}
        commands["LuaJIT"] = ["luajit", FOLDER / f"{name}.lua", size]
        for who, figures in in_turns(commands, settings.runs, warm=COLLECTORS).items():
            rows.append([title, who, figures.seconds, figures.peak_mib])
    return table(["Program", "Collector", "Seconds", "Peak MiB"], rows)


def cached_peak(*words: object, status: int = 0) -> float:
    command = [CINBOX, "--sandbox", *words]
    run(command, status=status)
    return run(command, status=status).peak_mib


def under_a_limit(settings: Settings) -> str:
    limits = ["64M"] if settings.small else ["64M", "1G"]
    hello = cached_peak(HELLO)
    rows = []
    for way, title in GREEDY.items():
        peaks = [cached_peak("--mem-size", limit, FOLDER / "greedy.cin", way, status=1) for limit in limits]
        rows.append([title, *(peak - hello for peak in peaks)])
    return table(["MiB over hello world", *(f"`--mem-size {limit}`" for limit in limits)], rows)
