"""cinbox beside gcc and LuaJIT, as tables and as docs/speed.svg. Name Code CIN's command as an argument to add it."""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

from race import CODECIN_FLAGS, race
from whole_process import heading, measure, row

import cinbox

HERE = Path(__file__).parent
TOOLS = {
    "gcc": ["gcc"],
    "luajit": ["luajit"],
    "default": ["cinbox", "--sandbox"],
    "with limits": ["cinbox", "--sandbox", "--timeout", "100", "--max-instructions", str(10**15)],
    "level 3": ["cinbox", "--optimize", "3"],
}
COLOURS = {"luajit": "#999", "default": "#2b7bba", "level 3": "#e07b00"}
BOUND_BY_INPUT_OR_OUTPUT = ("print", "readints")


def speeds(folder):
    """Prints the table, and returns each tool's speed as a multiple of gcc's."""
    heading(folder.name.replace("_", " ").capitalize(), *TOOLS)
    found = {}
    for name, sizes in json.loads((folder / "sizes.json").read_text()).items():
        with tempfile.TemporaryDirectory() as scratch:
            figures, problems = race(folder / name, sizes["full"], sizes["stdin"], TOOLS, 3, Path(scratch))
        assert not problems, problems
        row(name, *(f"{figures[tool]['wall']:.2f}" for tool in TOOLS))
        found[name] = {tool: figures["gcc"]["wall"] / figures[tool]["wall"] for tool in TOOLS}
    means = {tool: geometric_mean(each[tool] for each in found.values()) for tool in TOOLS}
    for peer in ("gcc", "luajit"):
        row(f"**Speed, {peer} = 1**", *(f"**{means[tool] / means[peer]:.2f}**" for tool in TOOLS))
    print()
    return found


def chart(found):
    left, unit, pitch = 90, 110, 26
    height = 50 + pitch * len(found)
    parts = [f'<rect width="640" height="{height}" fill="white"/>']
    for place, (tool, colour) in enumerate(COLOURS.items()):
        parts.append(f'<text x="{left + 90 * place}" y="16" fill="{colour}">■ {tool}</text>')
    for multiple in range(1, 5):
        x = left + unit * multiple
        parts.append(f'<path d="M{x} 26V{height - 20}" stroke="{"#000" if multiple == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x}" y="{height - 6}" text-anchor="middle">{multiple}x gcc -O2</text>')
    for place, (name, speed) in enumerate(found.items()):
        y = 30 + pitch * place
        parts.append(f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{name}</text>')
        for bar, (tool, colour) in enumerate(COLOURS.items()):
            parts.append(
                f'<rect x="{left}" y="{y + 7 * bar}" width="{unit * speed[tool]:.0f}" height="6" fill="{colour}"/>'
            )
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" style="font:12px sans-serif">'
    return "\n".join([svg, *parts, "</svg>\n"])


def run_time(path, size, level):
    program = cinbox.load(path, optimize=level)
    times = []
    for _ in range(4):
        start = time.perf_counter()
        program.run(args=[str(size)], trusted=level == 3, interruptible=False)
        times.append(time.perf_counter() - start)
    return min(times)


def beside_code_cin(command):
    """At the small size, start-up aside."""
    heading("Times faster than Code CIN", "default", "level 3")
    idle = measure(command, *CODECIN_FLAGS, HERE / "memory/hello.cin").seconds
    ratios = []
    for name, sizes in json.loads((HERE / "programs/sizes.json").read_text()).items():
        if name not in BOUND_BY_INPUT_OR_OUTPUT:
            path = HERE / f"programs/{name}.cin"
            theirs = measure(command, *CODECIN_FLAGS, path, "--", sizes["small"], runs=1).seconds - idle
            ratios.append([theirs / run_time(path, sizes["small"], level) for level in (2, 3)])
            row(name, *ratios[-1])
    row("**Geometric mean**", *map(geometric_mean, zip(*ratios, strict=True)))


if __name__ == "__main__":
    every = speeds(HERE / "programs") | speeds(HERE / "other_programs")
    (HERE.parent / "docs/speed.svg").write_text(chart(every), "utf-8")
    if sys.argv[1:]:
        beside_code_cin(sys.argv[1])
