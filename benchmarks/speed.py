"""The report's tables of running speed: CIN beside gcc, LuaJIT and Code CIN, and Chill beside LuaJIT."""

import timeit
from collections.abc import Iterable
from functools import partial
from statistics import geometric_mean

from race import race, sizes_in
from timing import CINBOX, CODECIN_FLAGS, HELLO, HERE, Figures, Settings, best, in_turns, run, table

import cinbox

TOOLS = {
    "gcc": ["gcc"],
    "luajit": ["luajit"],
    "sandboxed": [CINBOX, "--sandbox"],
    "with limits": [CINBOX, "--sandbox", "--timeout", 100, "--max-instructions", 10**15],
    "level 3": [CINBOX, "--optimize", 3],
}
BOUND_BY_C_LIBRARY = ["strings", "print", "readints"]
KERNELS = [name for name in sizes_in(HERE / "programs") if name not in BOUND_BY_C_LIBRARY]

Results = dict[str, dict[str, Figures]]  # By program, then by tool.


def race_all(folder: str, names: Iterable[str], settings: Settings) -> Results:
    """Races the named programs of a folder, or all if none is named."""
    size = "small" if settings.small else "full"
    return {name: race(HERE / folder, name, size, TOOLS, settings.runs) for name in names or sizes_in(HERE / folder)}


def speed_table(results: Results, compiler: str, peaks: dict[str, str]) -> str:
    """Seconds and mean speeds, then the peak memory of each tool in `peaks`, which gives its column's title."""
    rows: list[list[object]] = []
    for name, found in results.items():
        seconds = [f"{found[tool].seconds:.2f}" for tool in TOOLS]
        rows.append([name, *seconds, *(found[tool].peak_mib for tool in peaks)])
    means = {tool: geometric_mean(found[tool].seconds for found in results.values()) for tool in TOOLS}
    for peer, title in (("gcc", compiler), ("luajit", "LuaJIT")):
        speeds = [f"**{means[peer] / means[tool]:.2f}**" for tool in TOOLS]
        rows.append([f"**Speed, {title} = 1**", *speeds, *[""] * len(peaks)])
    return table(["Seconds", compiler, "LuaJIT", "Sandboxed", "With limits", "Level 3", *peaks.values()], rows)


def ordinary(folder: str, settings: Settings) -> str:
    peaks = {"gcc": "g++, MiB", "luajit": "LuaJIT, MiB", "sandboxed": "Sandboxed, MiB"}
    return speed_table(race_all(folder, [], settings), "g++", peaks)


def kernels(folder: str, names: Iterable[str], settings: Settings) -> str:
    return speed_table(race_all(folder, names, settings), "gcc", {})


def beside_code_cin(settings: Settings) -> str:
    """The kernels at their small size, which takes Code CIN about a second each. Start-up is left out of both."""
    peer = [settings.codecin, *CODECIN_FLAGS]
    idle = best([run([*peer, HELLO]) for _ in range(3)]).seconds
    ratios = {}
    for name in KERNELS[:1] if settings.small else KERNELS:
        path, size = HERE / f"programs/{name}.cin", sizes_in(HERE / "programs")[name]["small"]
        theirs = run([*peer, path, "--", size]).seconds - idle
        ours = partial(cinbox.load(path).run, args=[str(size)], interruptible=False)
        ratios[name] = theirs / min(timeit.repeat(ours, number=1, repeat=4))
    rows = [*ratios.items(), ("**Geometric mean**", geometric_mean(ratios.values()))]
    return table(["Kernel", "Times as fast as Code CIN"], rows)


def chill(settings: Settings) -> str:
    """These programs take no size, so the small report runs only the first."""
    paths = sorted(HERE.glob("chill/*.chl"))
    rows, speeds = [], []
    for path in paths[:1] if settings.small else paths:
        commands = {"cinbox": [CINBOX, "--sandbox", path], "luajit": ["luajit", path.with_suffix(".lua")]}
        ours, theirs = in_turns(commands, settings.runs, warm=["cinbox"]).values()
        speeds.append(theirs.seconds / ours.seconds)
        rows.append([path.stem, ours.seconds, theirs.seconds, speeds[-1], ours.peak_mib, theirs.peak_mib])
    rows.append(["**Geometric mean**", "", "", f"**{geometric_mean(speeds):.2f}**", "", ""])
    return table(["Program", "Chill, s", "LuaJIT, s", "Speed, LuaJIT = 1", "Chill, MiB", "LuaJIT, MiB"], rows)
